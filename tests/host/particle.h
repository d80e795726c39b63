// Included by a test and by its kernel.
#ifndef WEFT_TESTS_HOST_PARTICLE_H
#define WEFT_TESTS_HOST_PARTICLE_H

#include <weft/kernel_types.h>

typedef struct __attribute__((aligned(16))) tag {
    ubyte kind;
} tag;

typedef struct particle {
    bool alive;
    half3 colour;
    float3 position;
    float mass;
    float2x2 spin;
    tag tags[2];
    bool3 walls;
    ulong id;
    double3 origin;
} particle;

#endif
