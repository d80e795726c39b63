// A scene on the host, and the ways to fill one. All is in world units, with y up.
#ifndef PATH_TRACER_SCENE_H
#define PATH_TRACER_SCENE_H

#include "layout.h"

#include <stdbool.h>
#include <weft/vector_math.h>

#define LIST(type)                                                                                                     \
    struct {                                                                                                           \
        type *items;                                                                                                   \
        uint32_t count, capacity;                                                                                      \
    }
#define APPEND(list, ...)                                                                                              \
    ((list).items = make_room((list).items, (list).count, &(list).capacity, sizeof *(list).items),                     \
     (list).items[(list).count] = (__VA_ARGS__), (list).count++)

typedef struct Mesh {
    uint32_t first_corner, corner_count;
} Mesh;

typedef struct Instance {
    float4x4 transform;
    uint32_t mesh, first_material;
} Instance;

typedef struct Texture {
    uint32_t width, height;
    uint8_t *texels; // sRGB and alpha. Row 0 is at v = 0
} Texture;

typedef struct Point {
    double xyz[3];
} Point;

typedef struct Scene {
    LIST(Corner) corners;
    LIST(Mesh) meshes;
    LIST(Instance) instances;
    LIST(Material) materials;
    LIST(Texture) textures;
    float3 eye, target;
    float3 horizon, zenith;

    // A file's scene is moved and scaled to where floats are at their best, since it may be in any unit, or on a map.
    Point origin; // in the file
    int exponent; // the scale is 2 to this power
} Scene;

// The tangent of half the camera's angle across the picture's shorter side.
#define HALF_VIEW 0.3F

static inline float3 xyz(float x, float y, float z) { return weft_float3_make(x, y, z); }

// These end the program if memory runs out.
void *or_exit(void *memory);
void *allocate(size_t count, size_t size);
void *make_room(void *items, uint32_t count, uint32_t *capacity, size_t size);

Material plain_material(enum Finish finish, float3 color);

// Where a point of the file is in the world.
float3 scene_place(const Scene *scene, Point point);

// Makes a mesh of the corners that belong to none yet, and yields its number.
uint32_t scene_end_mesh(Scene *scene);

// The white furnace: nothing absorbs light but the lamps, which glow as the sky does. The picture must be uniform.
void scene_make_furnace(Scene *scene);

void scene_free(Scene *scene);

// texture.c. Reads a PNG or JPEG file, or else writes the reason.
enum { REASON_BYTES = 200 };
bool texture_read(Texture *texture, const char *path, char reason[REASON_BYTES]);

// showcase.c
void scene_make_showcase(Scene *scene);

// obj.c. False after a message.
bool scene_read_obj(Scene *scene, const char *path);

#endif
