// The library's functions of bits: half conversion and random numbers.
#include <math.h>

#include "suite.h"

// Most targets convert in hardware, so the library's own forms are included as source and run beside the casts.
static const char conversions[] = "#include \"half.weft\"\n" WEFT_SOURCE(
    kernel void convert(const float *x, ushort2 *narrowed, float2 *widened) {
        uint i = dispatch_id().x;
        narrowed[i] = ushort2(as<ushort>((half)x[i]), (ushort)to_half_i32(x[i]));
        widened[i] = float2((float)as<half>((ushort)i), from_half_f32(i));
    }
);

void half_conversions_round_to_even(void **state) {
    enum { HALVES = 1 << 16, COUNT = 5 * HALVES };
    static float x[COUNT], widened[COUNT][2];
    static uint16_t narrowed[COUNT][2];
    const format *half = &formats[HALF];

    // Every half, the tie above it, that tie's neighbours, and arbitrary floats.
    uint64_t seed = 1;
    for (size_t i = 0; i < HALVES; i++) {
        float value = (float)decode(half, i);
        float tie = isfinite(value) ? value + copysignf((float)spacing(half, value) / 2, value) : value;
        x[5 * i] = value;
        x[5 * i + 1] = tie;
        x[5 * i + 2] = nextafterf(tie, 0);
        x[5 * i + 3] = nextafterf(tie, 2 * tie);
        x[5 * i + 4] = (float)decode(&formats[FLOAT], random_bits(&seed));
    }

    weft_device *device = *state;
    weft_kernel *kernel =
        test_compile_desc(device, WEFT_KERNEL_DESC(.source = conversions, .path = "src/kernels/math/conversions"));
    weft_buffer *halves = test_buffer(device, NULL, sizeof narrowed),
                *floats = test_buffer(device, NULL, sizeof widened);
    test_run(device, kernel, WEFT_GRID(COUNT), WEFT_ARGS(TEST_BUFFER(device, x), halves, floats));
    test_read(halves, narrowed, sizeof narrowed);
    test_read(floats, widened, sizeof widened);

    for (size_t i = 0; i < COUNT; i++) {
        double rounded = round_to(half, x[i]), exact = decode(half, i % HALVES);
        for (size_t way = 0; way < 2; way++) {
            const char *by = way ? "the library" : "a cast";
            if (!same_number(decode(half, narrowed[i][way]), rounded))
                fail_msg("%s narrows %a to 0x%04x", by, x[i], narrowed[i][way]);
            if (!same_number(widened[i][way], exact)) fail_msg("%s widens 0x%zx to %a", by, i, widened[i][way]);
        }
    }
}

// The known-answer vectors for philox2x32-10 that come with Random123, by D. E. Shaw Research.
void philox_gives_the_published_answers(void **state) {
    const uint32_t counter_stream_seed[] = {0, 0, 0, ~0U, ~0U, ~0U, 0x243f6a88, 0x85a308d3, 0x13198a2e};
    const uint32_t words[] = {0xff1dae59, 0x2c3f628b, 0xdd7ce038};
    const float fractions[] = {0xff1dae * 0x1p-24F, 0x2c3f62 * 0x1p-24F, 0xdd7ce0 * 0x1p-24F};

    weft_device *device = *state;
    weft_kernel *kernel = test_compile(device, WEFT_SOURCE(
        kernel void philox(const uint *in, uint *words, float *fractions) {
            uint i = dispatch_id().x;
            words[i] = random_uint(in[3 * i + 2], in[3 * i + 1], in[3 * i]);
            fractions[i] = random_float(in[3 * i + 2], in[3 * i + 1], in[3 * i]);
        }
    ));
    weft_buffer *uints = test_buffer(device, NULL, sizeof words), *floats = test_buffer(device, NULL, sizeof fractions);
    test_run(device, kernel, WEFT_GRID(3), WEFT_ARGS(TEST_BUFFER(device, counter_stream_seed), uints, floats));
    TEST_EXPECT(uints, words);
    TEST_EXPECT(floats, fractions);
}
