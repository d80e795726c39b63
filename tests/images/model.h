// The rules of docs/images.md in plain C, bit by bit and in double precision, sharing nothing with the library.
#ifndef WEFT_TESTS_IMAGES_MODEL_H
#define WEFT_TESTS_IMAGES_MODEL_H

#include <stdbool.h>
#include <weft/pixel.h>

// One level as the host has it.
typedef struct mip {
    weft_storage storage;
    uint32_t extent[3];
    uint8_t *bytes;
} mip;

typedef struct texture {
    uint32_t dimensions, level_count;
    mip levels[8];
} texture;

// Four floats, ints or uints.
typedef union texel {
    float floats[4];
    uint32_t bits[4];
} texel;

// Of the compressed storages, these know BC4 and BC5. test_blocks.py has the others.
texel model_read(const mip *l, weft_scalar scalar, const int64_t at[3]);
void model_write(const mip *l, weft_scalar scalar, const int64_t at[3], texel value);

// A value on the line between two that the storage has, for a channel of it.
double model_halfway(weft_storage storage, int channel, uint32_t random);

// The distance between the storage's values near `x`.
double model_step(weft_storage storage, double x);

typedef struct sample {
    double color[4];
    double least[4], most[4]; // of the texels that were blended
    bool is_tied;             // so close to a choice of level or of a number of probes that either would be right
} sample;

sample model_sample(const texture *t, weft_sampler sampler, const float uv[3], double level);
sample model_sample_gradients(const texture *t, weft_sampler sampler, const float uv[3], const float ddx[3],
                              const float ddy[3], double lowest);

#endif
