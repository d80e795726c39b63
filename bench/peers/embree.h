// Embree, called directly. It is loaded at run time, so that the benchmark also runs where it is missing.
#ifndef WEFT_BENCH_PEERS_EMBREE_H
#define WEFT_BENCH_PEERS_EMBREE_H

#include <stdbool.h>
#include <weft/ray.h>

typedef struct triangle_mesh {
    float (*vertices)[3]; // with one to spare, since Embree reads past the last
    uint32_t (*triangles)[3];
    uint32_t vertex_count, triangle_count;
} triangle_mesh;

typedef enum embree_way { SINGLE_RAYS, PACKETS, COHERENT_PACKETS, WAY_COUNT } embree_way;

typedef struct embree_scene embree_scene;

// The name of the library that was loaded; or NULL, and why not.
const char *embree_load(uint32_t thread_count, const char **reason);
void embree_unload(void);

// One mesh, with no instance above it.
embree_scene *embree_build(const triangle_mesh *mesh, bool watertight);
void embree_release(embree_scene *scene);

// On OpenMP's threads. `count` is a multiple of 16.
void embree_trace(const embree_scene *scene, embree_way way, const weft_ray *rays, weft_surface_hit *hits,
                  size_t count);

#endif
