// Reads the polygons of a Wavefront OBJ file into one mesh, and puts the camera in front of it.
#include "mtl.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_POLYGON_CORNERS = 4096 };

// The scene is scaled to reach about 2 to this power. The fourth powers of its lengths are then far from both ends of a
// float's range.
enum { REACH_EXPONENT = 16 };

typedef LIST(Point) Vectors;

// A corner of a polygon, as the file has it.
typedef struct Mention {
    uint32_t position, uv, normal; // each counts from 1, and is 0 for none
} Mention;

typedef struct Polygon {
    uint32_t corner_count, material;
} Polygon;

typedef struct Reader {
    Lines lines;
    Library library;
    Vectors positions, normals, uvs;
    LIST(Mention) mentions;
    LIST(Polygon) polygons;
    uint32_t material;
} Reader;

// Exporters write a NaN, in their C library's spelling, for the normal or uv of a face with no area.
static bool has_nan(const char *text) { return strcasestr(text, "nan") || strstr(text, "#IND"); }

static void read_vector(Reader *r, Vectors *list, int least) {
    Point vector = {0};
    if (list == &r->positions || !has_nan(r->lines.rest)) lines_numbers(&r->lines, vector.xyz, least, 3);
    APPEND(*list, vector);
}

// Takes one index of "v/vt/vn", with its slash. They count from 1, or back from the last so far.
static uint32_t take_index(Reader *r, char **text, const Vectors *list, const char *kind) {
    char *start = *text;
    long long index = strtoll(start, text, 10), place = index < 0 ? list->count + index : index - 1;
    bool is_given = *text != start, is_known = place >= 0 && place < list->count;
    if ((**text && **text != '/') || (!is_given && list == &r->positions))
        lines_fail(&r->lines, "'%.40s' is not the index of a %s", start, kind);
    else if (is_given && !is_known)
        lines_fail(&r->lines, "there is no %s %lld: the file has %u so far", kind, index, list->count);
    *text += **text == '/';
    return is_given && is_known ? (uint32_t)place + 1 : 0;
}

static void read_face(Reader *r) {
    uint32_t count = 0;
    for (char *word; (word = lines_word(&r->lines)); count++) {
        Mention mention = {.position = take_index(r, &word, &r->positions, "vertex")};
        mention.uv = take_index(r, &word, &r->uvs, "texture coordinate");
        mention.normal = take_index(r, &word, &r->normals, "normal");
        APPEND(r->mentions, mention);
    }
    if (count < 3 || count > MOST_POLYGON_CORNERS)
        lines_fail(&r->lines, "a face has 3 to %d corners, not %u", MOST_POLYGON_CORNERS, count);
    APPEND(r->polygons, (Polygon){count, r->material});
}

// The origin goes to the mean of the corners, which is where the detail is, even beside a vast floor.
static void choose_frame(const Reader *r, Scene *scene) {
    double reach = 0;
    for (int axis = 0; axis < 3; axis++) {
        double sum = 0, low = INFINITY, high = -INFINITY;
        for (uint32_t i = 0; i < r->mentions.count; i++) {
            double x = r->positions.items[r->mentions.items[i].position - 1].xyz[axis];
            sum += x;
            low = fmin(low, x);
            high = fmax(high, x);
        }
        scene->origin.xyz[axis] = fmin(fmax(sum / r->mentions.count, low), high);
        reach = fmax(reach, high - low);
    }
    scene->exponent = reach > 0 ? REACH_EXPONENT - ilogb(reach) : 0;
}

static float3 vector_at(const Vectors *list, uint32_t number) {
    Point p = number ? list->items[number - 1] : (Point){0};
    return xyz((float)p.xyz[0], (float)p.xyz[1], (float)p.xyz[2]);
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

static void add_polygons(const Reader *r, Scene *scene) {
    Corner *corners = allocate(MOST_POLYGON_CORNERS, sizeof *corners);
    const Mention *mention = r->mentions.items;
    for (const Polygon *polygon = r->polygons.items; polygon < r->polygons.items + r->polygons.count; polygon++) {
        for (uint32_t i = 0; i < polygon->corner_count; i++, mention++) {
            float3 uv = vector_at(&r->uvs, mention->uv);
            corners[i] = (Corner){.position = scene_place(scene, r->positions.items[mention->position - 1]),
                                  .normal = vector_at(&r->normals, mention->normal),
                                  .uv = weft_float2_make(uv.x, uv.y),
                                  .material = polygon->material};
        }
        add_polygon(scene, corners, polygon->corner_count);
    }
    free(corners);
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
    scene->horizon = xyz(0.14F, 0.15F, 0.17F); // dark, or a grey surface would match it
    scene->zenith = xyz(1.9F, 1.95F, 2.05F);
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
        if (strcmp(keyword, "f") == 0) read_face(&r);
        if (strcmp(keyword, "mtllib") == 0) library_read(&r.library, scene, &r.lines);
        if (strcmp(keyword, "usemtl") == 0) r.material = library_material(&r.library, scene, lines_rest(&r.lines));
        if (strcmp(keyword, "surf") == 0) lines_warn(&r.lines, "a free-form surface is left out");
    }
    bool is_read = lines_close(&r.lines);
    if (is_read && r.polygons.count) {
        library_check(&r.library, path);
        choose_frame(&r, scene);
        add_polygons(&r, scene);
    }
    library_free(&r.library);
    free(r.positions.items);
    free(r.normals.items);
    free(r.uvs.items);
    free(r.mentions.items);
    free(r.polygons.items);
    if (is_read && !scene->corners.count) fprintf(stderr, "%s: error: there are no faces in it\n", path);
    if (!is_read || !scene->corners.count) return false;

    APPEND(scene->instances, (Instance){.transform = weft_float4x4_identity(), .mesh = scene_end_mesh(scene)});
    set_stage(scene);
    return true;
}
