#include "scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

void *or_exit(void *memory) {
    if (memory) return memory;
    fputs("path_tracer: out of memory\n", stderr);
    exit(1);
}

void *allocate(size_t count, size_t size) { return or_exit(calloc(count ? count : 1, size)); }

void *make_room(void *items, uint32_t count, uint32_t *capacity, size_t size) {
    if (count < *capacity) return items;
    *capacity = count ? 2 * count : 16;
    return or_exit(*capacity > count ? realloc(items, *capacity * size) : NULL);
}

Material plain_material(enum Finish finish, float3 color) {
    return (Material){.color = color, .finish = finish, .texture = NO_TEXTURE, .refraction = 1.5F};
}

float3 scene_place(const Scene *scene, Point point) {
    float placed[3];
    for (int i = 0; i < 3; i++) placed[i] = (float)ldexp(point.xyz[i] - scene->origin.xyz[i], scene->exponent);
    return xyz(placed[0], placed[1], placed[2]);
}

uint32_t scene_end_mesh(Scene *scene) {
    const Mesh *last = scene->meshes.count ? &scene->meshes.items[scene->meshes.count - 1] : NULL;
    uint32_t first = last ? last->first_corner + last->corner_count : 0;
    return APPEND(scene->meshes, (Mesh){first, scene->corners.count - first});
}

void scene_make_furnace(Scene *scene) {
    scene->horizon = scene->zenith = weft_float3_splat(0.5F);
    for (uint32_t i = 0; i < scene->materials.count; i++) {
        Material *material = &scene->materials.items[i];
        bool is_lamp = weft_float3_reduce_sum(material->emission) > 0;
        *material = plain_material(is_lamp ? FINISH_MATTE : material->finish, weft_float3_splat(is_lamp ? 0 : 1));
        if (is_lamp) material->emission = scene->horizon;
    }
}

void scene_free(Scene *scene) {
    for (uint32_t i = 0; i < scene->textures.count; i++) free(scene->textures.items[i].texels);
    free(scene->textures.items);
    free(scene->materials.items);
    free(scene->instances.items);
    free(scene->meshes.items);
    free(scene->corners.items);
}
