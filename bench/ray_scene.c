#include "ray_scene.h"

#include "bench.h"

#include <math.h>
#include <stdlib.h>

enum {
    MERIDIANS = 32,
    PARALLELS = 16,
    SPHERE_VERTICES = MERIDIANS * PARALLELS + 2,
    SPHERE_TRIANGLES = 2 * MERIDIANS * PARALLELS,
    TILE_BITS = 6, // a tile is 8 x 8 pixels
    SAMPLED_RAYS = 4096,
};

static const double radius = 0.03;

static float next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (float)(*state >> 40) * 0x1p-24f;
}

// ---- The scene ----

static void add_vertex(triangle_mesh *mesh, const float *centre, double latitude, double longitude) {
    double way[3] = {sin(latitude) * cos(longitude), cos(latitude), sin(latitude) * sin(longitude)};
    for (int axis = 0; axis < 3; axis++)
        mesh->vertices[mesh->vertex_count][axis] = (float)(centre[axis] + radius * way[axis]);
    mesh->vertex_count++;
}

static void add_triangle(triangle_mesh *mesh, uint32_t a, uint32_t b, uint32_t c) {
    uint32_t *triangle = mesh->triangles[mesh->triangle_count++];
    triangle[0] = a, triangle[1] = b, triangle[2] = c;
}

static void add_sphere(triangle_mesh *mesh, const float *centre) {
    uint32_t north = mesh->vertex_count, south = north + 1;
    add_vertex(mesh, centre, 0, 0);
    add_vertex(mesh, centre, M_PI, 0);
    for (uint32_t parallel = 0; parallel < PARALLELS; parallel++) {
        for (uint32_t meridian = 0, first = mesh->vertex_count; meridian < MERIDIANS; meridian++) {
            add_vertex(mesh, centre, M_PI * (parallel + 1) / (PARALLELS + 1), 2 * M_PI * meridian / MERIDIANS);
            uint32_t here = first + meridian, east = first + (meridian + 1) % MERIDIANS;
            add_triangle(mesh, here, east, parallel ? here - MERIDIANS : north);
            add_triangle(mesh, east, here, parallel + 1 < PARALLELS ? east + MERIDIANS : south);
        }
    }
}

ray_scene make_ray_scene(uint32_t sphere_count) {
    triangle_mesh mesh = {.vertices = allocate_zeros((size_t)sphere_count * SPHERE_VERTICES + 1, sizeof *mesh.vertices),
                          .triangles = allocate_zeros((size_t)sphere_count * SPHERE_TRIANGLES, sizeof *mesh.triangles)};
    float(*centres)[3] = allocate_zeros(sphere_count, sizeof *centres);
    uint64_t random = 1;
    for (uint32_t i = 0; i < sphere_count; i++) {
        for (int axis = 0; axis < 3; axis++) centres[i][axis] = next_random(&random);
        add_sphere(&mesh, centres[i]);
    }
    return (ray_scene){mesh, centres, sphere_count};
}

void free_ray_scene(ray_scene *scene) {
    free(scene->mesh.vertices);
    free(scene->mesh.triangles);
    free(scene->centres);
}

// ---- Rays ----

// Pixels go tile by tile, and in a tile in Z order, so that a packet, a gang or a warp of any width is a compact patch.
weft_ray *make_camera_rays(uint32_t side) {
    weft_ray *rays = allocate_zeros((size_t)side * side, sizeof *rays);
    uint32_t tile_side = 1 << TILE_BITS / 2, tiles = side / tile_side;
    for (uint32_t i = 0; i < side * side; i++) {
        uint32_t x = (i >> TILE_BITS) % tiles * tile_side, y = (i >> TILE_BITS) / tiles * tile_side;
        for (uint32_t bit = 0; bit < TILE_BITS / 2; bit++) {
            x |= (i >> 2 * bit & 1) << bit;
            y |= (i >> (2 * bit + 1) & 1) << bit;
        }
        float u = ((float)x + 0.5f) / (float)side, v = ((float)y + 0.5f) / (float)side;
        rays[i] = (weft_ray){{0.5f, 0.5f, -1}, 0, {u - 0.5f, v - 0.5f, 1}, INFINITY};
    }
    return rays;
}

weft_ray *make_random_rays(uint32_t side) {
    weft_ray *rays = allocate_zeros((size_t)side * side, sizeof *rays);
    uint64_t random = 2;
    for (weft_ray *ray = rays; ray < rays + (size_t)side * side; ray++) {
        float z = 2 * next_random(&random) - 1, angle = 2 * (float)M_PI * next_random(&random), flat = sqrtf(1 - z * z);
        *ray = (weft_ray){.direction = {flat * cosf(angle), flat * sinf(angle), z}, .t_max = INFINITY};
        for (int axis = 0; axis < 3; axis++) ray->origin[axis] = next_random(&random);
    }
    return rays;
}

// ---- Checking ----

typedef struct vector {
    double x, y, z;
} vector;

static vector between(const float *from, const float *to) {
    return (vector){(double)to[0] - from[0], (double)to[1] - from[1], (double)to[2] - from[2]};
}

static double dot(vector a, vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static vector cross(vector a, vector b) {
    return (vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static weft_surface_hit brute_force(const ray_scene *scene, const weft_ray *ray) {
    weft_surface_hit hit = {.inst = WEFT_NO_INSTANCE, .committed_ray_t = INFINITY};
    vector way = {ray->direction[0], ray->direction[1], ray->direction[2]};
    for (uint32_t sphere = 0; sphere < scene->sphere_count; sphere++) {
        vector aside = cross(between(ray->origin, scene->centres[sphere]), way);
        if (dot(aside, aside) > 1.01 * radius * radius * dot(way, way)) continue;
        for (uint32_t i = sphere * SPHERE_TRIANGLES; i < (sphere + 1) * SPHERE_TRIANGLES; i++) {
            const uint32_t *corners = scene->mesh.triangles[i];
            const float *first = scene->mesh.vertices[corners[0]];
            vector a = between(first, scene->mesh.vertices[corners[1]]), from = between(first, ray->origin);
            vector b = between(first, scene->mesh.vertices[corners[2]]), p = cross(way, b), q = cross(from, a);
            double volume = dot(a, p), u = dot(from, p) / volume, v = dot(way, q) / volume, t = dot(b, q) / volume;
            if (u >= 0 && v >= 0 && u + v <= 1 && t >= 0 && t < hit.committed_ray_t)
                hit = (weft_surface_hit){0, i, {(float)u, (float)v}, (float)t, 0};
        }
    }
    return hit;
}

// On an edge, either triangle is right.
static bool agree(const weft_surface_hit *a, const weft_surface_hit *b) {
    if (a->inst != b->inst || a->inst == WEFT_NO_INSTANCE) return a->inst == b->inst;
    float margin = fminf(fminf(a->bary[0], a->bary[1]), 1 - a->bary[0] - a->bary[1]);
    bool is_same_point = a->prim == b->prim && fabsf(a->bary[0] - b->bary[0]) + fabsf(a->bary[1] - b->bary[1]) < 0.01f;
    return fabsf(a->committed_ray_t - b->committed_ray_t) < 1e-4f && (is_same_point || margin < 0.01f);
}

// Rounding may decide for a ray that grazes an outline, starts on a surface or meets two spheres where they cross.
void check_hits(const char *who, const ray_scene *scene, const weft_ray *rays, const weft_surface_hit *hits,
                const weft_surface_hit *others, size_t count) {
    size_t wrong = 0, different = 0;
    for (size_t i = 0; i < SAMPLED_RAYS; i++) {
        size_t at = i * 2654435761u % count;
        weft_surface_hit expected = brute_force(scene, &rays[at]);
        wrong += !agree(&expected, &hits[at]);
    }
    for (size_t i = 0; others && i < count; i++) different += !agree(&others[i], &hits[i]);
    if (wrong > 1) report_wrong("%s: %zu of %d hits are not those of brute force", who, wrong, SAMPLED_RAYS);
    if (different > 1 + count / 10000) report_wrong("%s: %zu of %zu hits are not Embree's", who, different, count);
}
