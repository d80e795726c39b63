// A texture unit, as the CUDA programming guide describes it: it blends with weights of 8 bits.
#include "base/number.h"
#include "simulator.h"

#include <math.h>
#include <string.h>

enum { WRAP, CLAMP, MIRROR, BORDER };
enum { FORMAT_U8 = 1, FORMAT_U16 = 2, FORMAT_F16 = 0x10, FORMAT_F32 = 0x20 };

// -1 for the border.
static int64_t address(int mode, int64_t index, int64_t extent) {
    int64_t period = mode == MIRROR ? 2 * extent : extent, wrapped = (index % period + period) % period;
    if (mode == WRAP || mode == MIRROR) return wrapped < extent ? wrapped : period - 1 - wrapped;
    if (index >= 0 && index < extent) return index;
    return mode == BORDER ? -1 : index < 0 ? 0 : extent - 1;
}

static float fetch(const sim_texture *texture, int64_t x, int64_t y, unsigned channel) {
    x = address(texture->address_mode, x, texture->extent[0]);
    y = address(texture->address_mode, y, texture->extent[1]);
    if (x < 0 || y < 0) return 0;
    size_t size = texture->format == FORMAT_U8 ? 1 : texture->format == FORMAT_F32 ? 4 : 2;
    uint32_t bits = 0;
    memcpy(&bits, texture->texels + y * texture->pitch + (x * texture->channels + channel) * size, size);
    if (texture->format == FORMAT_F16) return weft__half_to_float((uint16_t)bits);
    return texture->format == FORMAT_F32 ? weft__bits_float(bits) : (float)bits / (size == 1 ? 255.0f : 65535.0f);
}

void sim_sample(const sim_texture *texture, float u, float v, float texel[4]) {
    int64_t first[2];
    double weights[2];
    for (int axis = 0; axis < 2; axis++) {
        double place = (double)(axis ? v : u) * (double)texture->extent[axis] - (texture->linear ? 0.5 : 0);
        place = isnan(place) ? 0 : fmin(fmax(place, -1e15), 1e15);
        first[axis] = (int64_t)floor(place);
        weights[axis] = texture->linear ? rint((place - floor(place)) * 256) / 256 : 0;
    }
    for (unsigned channel = 0; channel < 4; channel++) {
        double sum = channel < texture->channels ? 0 : NAN;
        for (int corner = 0; corner < 4 && channel < texture->channels; corner++) {
            int dx = corner % 2, dy = corner / 2;
            double weight = (dx ? weights[0] : 1 - weights[0]) * (dy ? weights[1] : 1 - weights[1]);
            if (weight > 0) sum += weight * fetch(texture, first[0] + dx, first[1] + dy, channel);
        }
        texel[channel] = (float)sum;
    }
}
