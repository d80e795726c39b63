// Puts a scene on a device, and renders it.
#ifndef PATH_TRACER_RENDER_H
#define PATH_TRACER_RENDER_H

#include "scene.h"

#include <weft/weft.h>

typedef struct Frame {
    uint32_t width, height, samples;
    float4 *sums; // of each pixel's samples, from the top left
    void (*on_progress)(double share_done, double seconds);
} Frame;

// Yields the seconds that the samples took.
double render(weft_device *device, const Scene *scene, const Frame *frame, weft_error **error);

#endif
