// Reads the polygons of a Wavefront OBJ file into one mesh, and puts the camera in front of it.
#include "mtl.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_POLYGON_CORNERS = 4096 };

typedef LIST(float3) Vectors;

typedef struct Reader {
    Lines lines;
    Library library;
    Vectors positions, normals, uvs;
    LIST(Corner) polygon;
    uint32_t material;
} Reader;

static void read_vector(Reader *r, Vectors *list, int least) {
    float numbers[3] = {0};
    lines_numbers(&r->lines, numbers, least, 3);
    APPEND(*list, xyz(numbers[0], numbers[1], numbers[2]));
}

// Takes one index of "v/vt/vn", with its slash. They count from 1, or back from the last so far. None gives zeros.
static float3 take_indexed(Reader *r, char **text, const Vectors *list, const char *kind) {
    char *start = *text;
    long long index = strtoll(start, text, 10), place = index < 0 ? list->count + index : index - 1;
    bool is_given = *text != start, is_known = place >= 0 && place < list->count;
    if ((**text && **text != '/') || (!is_given && list == &r->positions))
        lines_fail(&r->lines, "'%.40s' is not the index of a %s", start, kind);
    else if (is_given && !is_known)
        lines_fail(&r->lines, "there is no %s %lld: the file has %u so far", kind, index, list->count);
    *text += **text == '/';
    return is_given && is_known ? list->items[place] : weft_float3_zero();
}

// Positive if a, b and c turn about `normal` as the polygon does.
static float turn(float3 normal, float3 a, float3 b, float3 c) {
    return weft_float3_dot(normal, weft_float3_cross(weft_float3_sub(b, a), weft_float3_sub(c, a)));
}

// Whether the triangle at corner `at` lies inside the polygon.
static bool is_ear(const Corner *corners, uint32_t count, uint32_t at, float3 normal) {
    float3 a = corners[(at + count - 1) % count].position, b = corners[at].position;
    float3 c = corners[(at + 1) % count].position;
    if (turn(normal, a, b, c) <= 0) return false;
    for (uint32_t i = 2; i < count - 1; i++) {
        float3 p = corners[(at + i) % count].position;
        if (turn(normal, a, b, p) > 0 && turn(normal, b, c, p) > 0 && turn(normal, c, a, p) >= 0) return false;
    }
    return true;
}

// Cuts off one corner at a time, since a fan would cover a polygon's hollows.
static void add_polygon(Scene *scene, Corner *corners, uint32_t count) {
    float3 normal = weft_float3_zero(), first = corners[0].position;
    for (uint32_t i = 2; i < count; i++)
        normal = weft_float3_add(normal, weft_float3_cross(weft_float3_sub(corners[i - 1].position, first),
                                                           weft_float3_sub(corners[i].position, first)));
    bool has_ears = true; // one that is flat or crosses itself may have none
    for (uint32_t at = 1; count >= 3; at %= --count) {
        for (uint32_t tries = 0; count > 3 && has_ears && !is_ear(corners, count, at, normal); at = (at + 1) % count)
            has_ears = ++tries < count;
        for (uint32_t i = 0; i < 3; i++) APPEND(scene->corners, corners[(at + count - 1 + i) % count]);
        memmove(corners + at, corners + at + 1, (count - at - 1) * sizeof *corners);
    }
}

static void read_face(Reader *r, Scene *scene) {
    r->polygon.count = 0;
    for (char *word; (word = lines_word(&r->lines));) {
        Corner corner = {.position = take_indexed(r, &word, &r->positions, "vertex"), .material = r->material};
        float3 uv = take_indexed(r, &word, &r->uvs, "texture coordinate");
        corner.uv = weft_float2_make(uv.x, uv.y);
        corner.normal = take_indexed(r, &word, &r->normals, "normal");
        APPEND(r->polygon, corner);
    }
    if (r->polygon.count < 3 || r->polygon.count > MOST_POLYGON_CORNERS)
        lines_fail(&r->lines, "a face has 3 to %d corners, not %u", MOST_POLYGON_CORNERS, r->polygon.count);
    else
        add_polygon(scene, r->polygon.items, r->polygon.count);
}

// The camera looks along -z at the whole mesh. The sky is dark if the scene has lamps.
static void set_stage(Scene *scene) {
    float3 low = scene->corners.items[0].position, high = low;
    bool has_lamps = false;
    for (uint32_t i = 0; i < scene->corners.count; i++) {
        const Corner *corner = &scene->corners.items[i];
        low = weft_float3_min(low, corner->position);
        high = weft_float3_max(high, corner->position);
        has_lamps |= weft_float3_reduce_sum(scene->materials.items[corner->material].emission) > 0;
    }
    float3 radii = weft_float3_scale(weft_float3_sub(high, low), 0.5F);
    float reach = fmaxf(radii.x, radii.y) > 0 ? fmaxf(radii.x, radii.y) : 1;
    scene->target = weft_float3_add(low, radii);
    scene->eye = weft_float3_add(scene->target, xyz(0, 0, radii.z + 1.1F * reach / HALF_VIEW));
    if (has_lamps) return;
    scene->horizon = xyz(0.45F, 0.47F, 0.5F);
    scene->zenith = xyz(1.4F, 1.45F, 1.55F);
}

bool scene_read_obj(Scene *scene, const char *path) {
    Reader r = {0};
    if (!lines_open(&r.lines, path)) {
        fprintf(stderr, "path_tracer: cannot read %s: %s\n", path, strerror(errno));
        return false;
    }
    library_material(&r.library, scene, "");
    for (const char *keyword; (keyword = lines_next(&r.lines));) {
        if (strcmp(keyword, "v") == 0) read_vector(&r, &r.positions, 3);
        if (strcmp(keyword, "vn") == 0) read_vector(&r, &r.normals, 3);
        if (strcmp(keyword, "vt") == 0) read_vector(&r, &r.uvs, 1);
        if (strcmp(keyword, "f") == 0) read_face(&r, scene);
        if (strcmp(keyword, "mtllib") == 0) library_read(&r.library, scene, &r.lines);
        if (strcmp(keyword, "usemtl") == 0) r.material = library_material(&r.library, scene, lines_rest(&r.lines));
        if (strcmp(keyword, "surf") == 0) lines_warn(&r.lines, "a free-form surface is left out");
    }
    bool is_read = lines_close(&r.lines);
    library_free(&r.library);
    free(r.positions.items);
    free(r.normals.items);
    free(r.uvs.items);
    free(r.polygon.items);
    if (is_read && !scene->corners.count) fprintf(stderr, "%s: error: there are no faces in it\n", path);
    if (!is_read || !scene->corners.count) return false;

    APPEND(scene->instances, (Instance){.transform = weft_float4x4_identity(), .mesh = scene_end_mesh(scene)});
    set_stage(scene);
    return true;
}
