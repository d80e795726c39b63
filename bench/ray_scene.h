// The scene and the rays of the ray tracing section, and what those should hit.
#ifndef WEFT_BENCH_RAY_SCENE_H
#define WEFT_BENCH_RAY_SCENE_H

#include "peers/embree.h"

// One mesh of spheres with 1,024 triangles each, of radius 0.03, with random centres in the unit cube.
typedef struct ray_scene {
    triangle_mesh mesh;
    float (*centres)[3];
    uint32_t sphere_count;
} ray_scene;

ray_scene make_ray_scene(uint32_t sphere_count);
void free_ray_scene(ray_scene *scene);

// Each gives `side` squared rays, to be released with free(). `side` is a power of two.
weft_ray *make_camera_rays(uint32_t side); // the cube fills the picture
weft_ray *make_random_rays(uint32_t side); // from anywhere in the cube, in any direction

// Reports them as wrong unless a sample of the hits is what brute force finds, and all agree with `others`, if given.
void check_hits(const char *who, const ray_scene *scene, const weft_ray *rays, const weft_surface_hit *hits,
                const weft_surface_hit *others, size_t count);

#endif
