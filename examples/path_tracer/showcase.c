// The built-in scene: a knot and two large balls in a spiral of small ones, on a woven cloth, under two lamps.
#include "scene.h"

#include <math.h>

#define TURN 6.2831853F

enum { CLOTH_TEXELS = 128, CLOTH_REPEATS = 160, BEAD_COUNT = 900, BEAD_MATERIALS = 8 };

typedef Corner surface_function(float u, float v);

// Where the surface closes on itself, the function must give the same point for 0 and 1.
static uint32_t add_surface(Scene *scene, surface_function *surface, int columns, int rows) {
    static const int steps[6][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}, {0, 1}};
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < columns; column++)
            for (int i = 0; i < 6; i++) {
                float u = (float)(column + steps[i][0]) / columns, v = (float)(row + steps[i][1]) / rows;
                APPEND(scene->corners, surface(u, v));
            }
    return scene_end_mesh(scene);
}

static float angle_of(float turns) { return TURN * (turns - floorf(turns)); }

static Corner square(float u, float v) {
    return (Corner){.position = xyz(2 * u - 1, 0, 2 * v - 1), .uv = {CLOTH_REPEATS * u, CLOTH_REPEATS * v}};
}

static Corner ball(float u, float v) {
    float ring = v < 1 ? sinf(v * TURN / 2) : 0;
    float3 point = xyz(ring * cosf(angle_of(u)), cosf(v * TURN / 2), ring * sinf(angle_of(u)));
    return (Corner){.position = point, .normal = point, .uv = {u, v}};
}

static float3 trefoil(float t) {
    return xyz(sinf(t) + 2 * sinf(2 * t), cosf(t) - 2 * cosf(2 * t), -1.2F * sinf(3 * t));
}

static Corner knot(float u, float v) {
    float t = angle_of(u);
    float3 along = weft_float3_normalize(weft_float3_sub(trefoil(t + 0.01F), trefoil(t - 0.01F)));
    float3 side = weft_float3_normalize(weft_float3_cross(along, xyz(0, 0, 1)));
    float3 normal = weft_float3_add(weft_float3_scale(side, cosf(angle_of(v))),
                                    weft_float3_scale(weft_float3_cross(along, side), sinf(angle_of(v))));
    return (Corner){.position = weft_float3_add(trefoil(t), weft_float3_scale(normal, 0.6F)), .normal = normal};
}

// Threads that pass over and under each other. With `is_striped`, every other band of them is dyed.
static uint32_t add_cloth(Scene *scene, int threads, bool is_striped) {
    static const uint8_t dyes[3][3] = {{236, 228, 212}, {214, 204, 188}, {30, 86, 160}};
    Texture cloth = {CLOTH_TEXELS, CLOTH_TEXELS, allocate(CLOTH_TEXELS * CLOTH_TEXELS, 4)};
    for (int i = 0; i < CLOTH_TEXELS * CLOTH_TEXELS; i++) {
        int x = i % CLOTH_TEXELS * threads, y = i / CLOTH_TEXELS * threads;
        bool is_weft = (x / CLOTH_TEXELS + y / CLOTH_TEXELS) % 2;
        float across = (float)((is_weft ? y : x) % CLOTH_TEXELS + threads / 2.0F) / CLOTH_TEXELS;
        float shade = 0.7F + 0.3F * sqrtf(fabsf(sinf(across * TURN / 2)));
        const uint8_t *dye = dyes[is_weft ? 1 + is_striped : 0];
        for (int c = 0; c < 4; c++) cloth.texels[4 * i + c] = c < 3 ? (uint8_t)(dye[c] * shade) : 255;
    }
    return APPEND(scene->textures, cloth);
}

static void place(Scene *scene, uint32_t mesh, uint32_t material, float3 at, float size, float4x4 turn) {
    float4x4 shape = weft_float4x4_mul(turn, weft_float4x4_scaling(weft_float3_splat(size)));
    APPEND(scene->instances, (Instance){weft_float4x4_mul(weft_float4x4_translation(at), shape), mesh, material});
}

static uint32_t add_material(Scene *scene, enum Finish finish, float3 color, uint32_t texture) {
    Material material = plain_material(finish, color);
    material.texture = texture;
    return APPEND(scene->materials, material);
}

static uint32_t add_lamp(Scene *scene, float3 emission) {
    Material material = plain_material(FINISH_MATTE, weft_float3_zero());
    material.emission = emission;
    return APPEND(scene->materials, material);
}

static void add_beads(Scene *scene, uint32_t mesh) {
    uint32_t first = add_material(scene, FINISH_GLASS, weft_float3_one(), NO_TEXTURE);
    add_material(scene, FINISH_METAL, xyz(0.9F, 0.9F, 0.92F), NO_TEXTURE);
    static const float colors[BEAD_MATERIALS - 2][3] = {{0.75F, 0.05F, 0.04F}, {0.9F, 0.35F, 0.02F},
                                                        {0.85F, 0.8F, 0.7F},   {0.02F, 0.35F, 0.3F},
                                                        {0.02F, 0.1F, 0.45F},  {0.02F, 0.02F, 0.03F}};
    for (int i = 0; i < BEAD_MATERIALS - 2; i++)
        add_material(scene, FINISH_VARNISH, xyz(colors[i][0], colors[i][1], colors[i][2]), NO_TEXTURE);

    for (int i = 0; i < BEAD_COUNT; i++) {
        // The golden angle spreads them as a sunflower does its seeds.
        float angle = angle_of(0.381966F * i), reach = 0.42F * sqrtf(i + 70.0F), radius = 0.1F + 0.015F * (i * 7 % 9);
        float3 at = xyz(reach * cosf(angle), radius, reach * sinf(angle));
        place(scene, mesh, first + (i * 2654435761U >> 9) % BEAD_MATERIALS, at, radius, weft_float4x4_identity());
    }
}

void scene_make_showcase(Scene *scene) {
    uint32_t flat = add_surface(scene, square, 1, 1), round = add_surface(scene, ball, 64, 32);
    uint32_t knotted = add_surface(scene, knot, 256, 24);
    float3 white = weft_float3_one(), x_axis = xyz(1, 0, 0), y_axis = xyz(0, 1, 0), z_axis = xyz(0, 0, 1);

    place(scene, flat, add_material(scene, FINISH_MATTE, white, add_cloth(scene, 4, false)), xyz(0, 0, 0), 80,
          weft_float4x4_rotation(y_axis, 0.5F));
    place(scene, knotted, add_material(scene, FINISH_METAL, xyz(1, 0.72F, 0.3F), NO_TEXTURE), xyz(0, 1.22F, -0.4F),
          0.46F, weft_float4x4_rotation(z_axis, TURN / 2));
    place(scene, round, add_material(scene, FINISH_GLASS, white, NO_TEXTURE), xyz(-2.2F, 0.85F, 0.9F), 0.85F,
          weft_float4x4_identity());
    place(scene, round, add_material(scene, FINISH_VARNISH, white, add_cloth(scene, 16, true)), xyz(2.2F, 0.85F, 0.9F),
          0.85F, weft_float4x4_rotation(x_axis, 0.6F));
    add_beads(scene, round);
    place(scene, flat, add_lamp(scene, xyz(5.6F, 5, 4.2F)), xyz(-5.5F, 8, 3), 3.2F,
          weft_float4x4_rotation(z_axis, 0.6F));
    place(scene, flat, add_lamp(scene, xyz(1.8F, 2.2F, 3)), xyz(7, 6, -3), 3, weft_float4x4_rotation(z_axis, -0.9F));

    scene->eye = xyz(0.8F, 3.9F, 7.6F);
    scene->target = xyz(0, 0.9F, 0);
    scene->horizon = xyz(0.3F, 0.29F, 0.28F);
    scene->zenith = xyz(0.1F, 0.14F, 0.24F);
}
