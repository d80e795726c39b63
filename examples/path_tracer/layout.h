// The host and path_tracer.weft both include this, so they agree on what the buffers hold.
#ifndef PATH_TRACER_LAYOUT_H
#define PATH_TRACER_LAYOUT_H

#include <weft/kernel_types.h>

enum Finish {
    FINISH_MATTE,
    FINISH_VARNISH, // matte, under a clear coat
    FINISH_METAL,
    FINISH_GLASS,
};

#define NO_TEXTURE 0xFFFFFFFFU

typedef struct Material {
    float3 color;
    float3 emission; // from both faces
    uint finish;
    uint texture; // multiplies the color
    float refraction;
    uint padding;
} Material;

// Triangle t has the corners 3t to 3t + 2.
typedef struct Corner {
    float3 position;
    float3 normal; // zero for a flat triangle
    float2 uv;
    uint material; // counted from the instance's first. Only a triangle's first corner has it
    uint padding;
} Corner;

// An emitting triangle, in world space.
typedef struct Light {
    float3 corners[3];
    float3 emission;
    float power_so_far; // of the lights up to this one, as area times brightness
    float padding[3];
} Light;

typedef struct View {
    float3 eye, forward, right, up; // the last two reach the picture's edges
    float3 horizon, zenith;         // the sky's radiance
    uint2 size;                     // in pixels
    uint light_count;
    float light_power;
} View;

#endif
