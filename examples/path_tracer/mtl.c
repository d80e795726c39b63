#include "mtl.h"

#include <errno.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_TEXTURE = 16384 };

// What the file says of one material. The finish follows from all of it.
typedef struct Description {
    Material material;
    float3 specular;
    float opacity, metalness, model;
    bool has_color;
} Description;

static char *copy_of(const char *text) {
    size_t size = strlen(text) + 1;
    return memcpy(allocate(size, 1), text, size);
}

static Material grey(void) { return plain_material(FINISH_MATTE, weft_float3_splat(0.7F)); }

uint32_t library_material(Library *library, Scene *scene, const char *name) {
    for (uint32_t i = 0; i < library->materials.count; i++)
        if (strcmp(library->materials.items[i], name) == 0) return i;
    APPEND(library->materials, copy_of(name));
    return APPEND(scene->materials, grey());
}

// The file's name, after any options. Each of those is a dash and a word, with its values.
static const char *texture_name(Lines *lines) {
    char *name = lines_rest(lines);
    while (*name == '-') {
        lines->rest = name;
        const char *option = lines_word(lines);
        if (strcmp(option, "-bm") != 0) lines_warn(lines, "the option %.40s is ignored", option);
        lines_word(lines);
        for (char *end; strtof(lines->rest, &end), end != lines->rest && (*end == ' ' || *end == '\t');)
            lines->rest = end;
        name = lines_rest(lines);
    }
    return name;
}

static uint32_t read_texture(Library *library, Scene *scene, Lines *lines) {
    char *path = lines_neighbour(lines, texture_name(lines));
    for (uint32_t i = 0; i < library->textures.count; i++)
        if (strcmp(library->textures.items[i], path) == 0) return free(path), i;

    png_image image = {.version = PNG_IMAGE_VERSION};
    uint8_t *texels = NULL;
    if (png_image_begin_read_from_file(&image, path) && image.width <= LARGEST_TEXTURE &&
        image.height <= LARGEST_TEXTURE) {
        image.format = PNG_FORMAT_RGBA;
        image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
        texels = allocate((size_t)image.width * image.height, 4);
        if (png_image_finish_read(&image, NULL, texels, -4 * (int)image.width, NULL)) { // v runs upward
            APPEND(library->textures, path);
            return APPEND(scene->textures, (Texture){image.width, image.height, texels});
        }
    }
    lines_warn(lines, "going on without %s, which must be a PNG of at most %d x %d: %s", path, LARGEST_TEXTURE,
               LARGEST_TEXTURE, *image.message ? image.message : "it is larger");
    png_image_free(&image);
    free(texels);
    free(path);
    return NO_TEXTURE;
}

static float3 read_color(Lines *lines) {
    float rgb[3] = {0};
    int count = lines_numbers(lines, rgb, 1, 3);
    if (count == 2) lines_fail(lines, "a color is 1 number or 3");
    return weft_float3_max(count == 1 ? weft_float3_splat(rgb[0]) : xyz(rgb[0], rgb[1], rgb[2]), weft_float3_zero());
}

static float read_number(Lines *lines) {
    float number = 0;
    lines_numbers(lines, &number, 1, 1);
    return number;
}

static Material material_of(const Description *d) {
    Material m = d->material;
    int model = d->model >= 0 && d->model <= 10 ? (int)d->model : 2;
    float shine = weft_float3_reduce_max(d->specular), dye = weft_float3_reduce_max(m.color);
    if (m.texture != NO_TEXTURE && (!d->has_color || dye == 0)) m.color = weft_float3_one();
    if (d->opacity < 1 || model == 6 || model == 7) {
        m.finish = FINISH_GLASS;
        m.color = dye > 0 ? weft_float3_scale(m.color, 1 / dye) : weft_float3_one();
    } else if (d->metalness > 0.5F) {
        m.finish = FINISH_METAL;
    } else if ((model == 3 || model == 5) && shine > dye) {
        m.finish = FINISH_METAL;
        m.color = d->specular;
    } else if (shine > 0 && model >= 2) {
        m.finish = FINISH_VARNISH;
    }
    m.color = weft_float3_min(m.color, weft_float3_one());
    if (m.refraction < 1) m.refraction = 1;
    return m;
}

static void read_materials(Library *library, Scene *scene, Lines *lines) {
    Description d = {0};
    int64_t current = -1;
    for (const char *keyword; (keyword = lines_next(lines));) {
        if (strcmp(keyword, "newmtl") == 0) {
            current = library_material(library, scene, lines_rest(lines));
            d = (Description){.material = grey(), .opacity = 1, .model = 2};
        }
        if (current < 0) continue;
        if (strcmp(keyword, "Kd") == 0) d.material.color = read_color(lines), d.has_color = true;
        if (strcmp(keyword, "Ke") == 0) d.material.emission = read_color(lines);
        if (strcmp(keyword, "Ks") == 0) d.specular = read_color(lines);
        if (strcmp(keyword, "Ni") == 0) d.material.refraction = read_number(lines);
        if (strcmp(keyword, "d") == 0) d.opacity = read_number(lines);
        if (strcmp(keyword, "Pm") == 0) d.metalness = read_number(lines);
        if (strcmp(keyword, "illum") == 0) d.model = read_number(lines);
        if (strcmp(keyword, "map_Kd") == 0) d.material.texture = read_texture(library, scene, lines);
        scene->materials.items[current] = material_of(&d);
    }
}

// False if it cannot be opened.
static bool read_file(Library *library, Scene *scene, Lines *from, const char *name) {
    char *path = lines_neighbour(from, name);
    Lines lines;
    bool is_open = lines_open(&lines, path);
    if (is_open) {
        read_materials(library, scene, &lines);
        from->has_failed |= !lines_close(&lines);
    }
    free(path);
    return is_open;
}

// Spaces may part several names, or lie within one.
void library_read(Library *library, Scene *scene, Lines *from) {
    char *names = lines_rest(from);
    if (!*names || read_file(library, scene, from, names)) return;
    from->rest = names;
    for (const char *name; (name = lines_word(from));)
        if (!read_file(library, scene, from, name)) lines_warn(from, "going on without %s: %s", name, strerror(errno));
}

void library_free(Library *library) {
    for (uint32_t i = 0; i < library->materials.count; i++) free(library->materials.items[i]);
    for (uint32_t i = 0; i < library->textures.count; i++) free(library->textures.items[i]);
    free(library->materials.items);
    free(library->textures.items);
}
