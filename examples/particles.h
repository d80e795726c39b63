// Both particles.c and particles.weft include this, so the host and the kernels agree on the layout.
#ifndef PARTICLES_H
#define PARTICLES_H

#include <weft/kernel_types.h>

typedef struct Particle {
    float3 position, velocity;
} Particle;

#endif
