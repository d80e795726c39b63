#ifndef WEFT_TESTS_GLES_GLES_H
#define WEFT_TESTS_GLES_GLES_H

// What libfaulty_egl.so does wrong, as its variable `fault` says. It counts `draws`, and in `flushed_draws` the flushes
// of any. `live_textures` are those that are not deleted, and `array_bytes` is the most that a shader's variables have
// taken.
typedef enum egl_fault {
    NO_FAULT,
    NO_DEVICES,
    NO_TEXTURE_STORAGE, // the function is missing
    SMALLEST_DEVICE,    // it has WebGL 2's least limits, and reads texels only as words
    OUT_OF_MEMORY,      // for every texture, and another error comes first
    LOST_AT_DRAW,       // likewise
    SHADER_TOO_LONG,    // no program links, with NVIDIA's message
    NAMED_AS_A_GPU,     // so Weft does not know that it may be llvmpipe
} egl_fault;

enum { SMALLEST_SIDE = 2048, FEWEST_UNITS = 16, FEWEST_VECTORS = 224 };

void transfers_keep_the_bytes_round_them(void **state);
int run_driver_tests(void);

#endif
