#include "model.h"

#include <math.h>

// ---- Storages ----

typedef enum number { UNORM, SIGNED_FLOAT, UNSIGNED_FLOAT, SRGB, BLOCKS } number;

typedef struct format {
    number number;
    int bits[4]; // of each channel, from the low end
    int spare_bits;
} format;

static const format formats[] = {
    [WEFT_STORAGE_BYTE1] = {UNORM, {8}, 0},
    [WEFT_STORAGE_BYTE2] = {UNORM, {8, 8}, 0},
    [WEFT_STORAGE_BYTE4] = {UNORM, {8, 8, 8, 8}, 0},
    [WEFT_STORAGE_SHORT1] = {UNORM, {16}, 0},
    [WEFT_STORAGE_SHORT2] = {UNORM, {16, 16}, 0},
    [WEFT_STORAGE_SHORT4] = {UNORM, {16, 16, 16, 16}, 0},
    [WEFT_STORAGE_INT1] = {UNORM, {32}, 0},
    [WEFT_STORAGE_INT2] = {UNORM, {32, 32}, 0},
    [WEFT_STORAGE_INT4] = {UNORM, {32, 32, 32, 32}, 0},
    [WEFT_STORAGE_HALF1] = {SIGNED_FLOAT, {16}, 0},
    [WEFT_STORAGE_HALF2] = {SIGNED_FLOAT, {16, 16}, 0},
    [WEFT_STORAGE_HALF4] = {SIGNED_FLOAT, {16, 16, 16, 16}, 0},
    [WEFT_STORAGE_FLOAT1] = {SIGNED_FLOAT, {32}, 0},
    [WEFT_STORAGE_FLOAT2] = {SIGNED_FLOAT, {32, 32}, 0},
    [WEFT_STORAGE_FLOAT4] = {SIGNED_FLOAT, {32, 32, 32, 32}, 0},
    [WEFT_STORAGE_R10G10B10A2] = {UNORM, {10, 10, 10, 2}, 0},
    [WEFT_STORAGE_R11G11B10] = {UNSIGNED_FLOAT, {11, 11, 10}, 0},
    [WEFT_STORAGE_BC4] = {BLOCKS, {8}, 0},
    [WEFT_STORAGE_BC5] = {BLOCKS, {8, 8}, 0},
    [WEFT_STORAGE_BYTE4_SRGB] = {SRGB, {8, 8, 8, 8}, 0},
    [WEFT_STORAGE_D24S8] = {UNORM, {24}, 8},
};

static uint32_t get_bits(const uint8_t *bytes, size_t first, int count) {
    uint32_t value = 0;
    for (int i = 0; i < count; i++) value |= (uint32_t)(bytes[(first + i) / 8] >> (first + i) % 8 & 1) << i;
    return value;
}

static void put_bits(uint8_t *bytes, size_t first, int count, uint32_t value) {
    for (int i = 0; i < count; i++) {
        uint8_t *byte = &bytes[(first + i) / 8], bit = (uint8_t)(1 << (first + i) % 8);
        *byte = value >> i & 1 ? *byte | bit : *byte & ~bit;
    }
}

static double largest(int bits) { return ldexp(1, bits) - 1; }
static int fraction_bits(number n, int bits) { return bits - 5 - (n == SIGNED_FLOAT); }

// With 5 bits of exponent and no sign. The first pattern of infinity is taken as the next power of two.
static double small_float(uint32_t code, int fraction) {
    int exponent = (int)(code >> fraction);
    double part = ldexp(code & ((1U << fraction) - 1), -fraction);
    return exponent ? ldexp(1 + part, exponent - 15) : ldexp(part, -14);
}

// By bisection, as the values rise with their codes.
static uint32_t nearest_small_float(double x, int fraction) {
    uint32_t low = 0, high = 31U << fraction;
    while (high - low > 1) *(small_float((low + high) / 2, fraction) <= x ? &low : &high) = (low + high) / 2;
    double middle = (small_float(low, fraction) + small_float(high, fraction)) / 2;
    return x < middle || (x == middle && low % 2 == 0) ? low : high;
}

static double from_srgb(double c) { return c <= 0.04045 ? c / 12.92 : pow((c + 0.055) / 1.055, 2.4); }
static double to_srgb(double x) { return x <= 0.0031308 ? 12.92 * x : 1.055 * pow(x, 1 / 2.4) - 0.055; }

static float decode(number n, int channel, int bits, uint32_t code) {
    if (n == SRGB && channel < 3) return (float)from_srgb(code / 255.0);
    if (n != SIGNED_FLOAT && n != UNSIGNED_FLOAT) return (float)(code / largest(bits));
    int fraction = fraction_bits(n, bits);
    uint32_t magnitude = code & ((32U << fraction) - 1), infinity = 31U << fraction;
    float x = magnitude > infinity ? NAN : magnitude == infinity ? INFINITY : (float)small_float(magnitude, fraction);
    return code == magnitude ? x : -x;
}

static uint32_t encode(number n, int channel, int bits, float x) {
    if (n == UNORM || n == SRGB) {
        double scaled = n == SRGB && channel < 3 ? to_srgb(x) * 255 : x * (float)largest(bits);
        return isnan(x) ? 0 : (uint32_t)fmin(fmax(floor(scaled + 0.5), 0), largest(bits));
    }
    int fraction = fraction_bits(n, bits);
    uint32_t infinity = 31U << fraction, code = nearest_small_float(fabsf(x), fraction);
    if (isnan(x)) return infinity | 1U << (fraction - 1);
    if (n == SIGNED_FLOAT) return signbit(x) ? code | 0x8000 : code;
    return x < 0 ? 0 : code == infinity && isfinite(x) ? infinity - 1 : code;
}

double model_halfway(weft_storage storage, int channel, uint32_t random) {
    const format *f = &formats[storage];
    int bits = f->bits[channel] && f->bits[channel] < 32 ? f->bits[channel] : 16;
    if (f->number == SIGNED_FLOAT || f->number == UNSIGNED_FLOAT) {
        int fraction = fraction_bits(f->number, bits);
        uint32_t code = random % (31U << fraction);
        return (small_float(code, fraction) + small_float(code + 1, fraction)) / 2;
    }
    double x = (random % (uint32_t)largest(bits) + 0.5) / largest(bits);
    return f->number == SRGB && channel < 3 ? from_srgb(x) : x;
}

double model_step(weft_storage storage, double x) {
    const format *f = &formats[storage];
    return f->number == SIGNED_FLOAT ? ldexp(fabs(x), f->bits[0] == 16 ? -10 : -23) : 1 / largest(f->bits[0]);
}

static bool is_inside(const mip *l, const int64_t at[3]) {
    for (int axis = 0; axis < 3; axis++)
        if (at[axis] < 0 || at[axis] >= l->extent[axis]) return false;
    return true;
}

static size_t first_bit(const mip *l, const int64_t at[3]) {
    const format *f = &formats[l->storage];
    size_t size = f->bits[0] + f->bits[1] + f->bits[2] + f->bits[3] + f->spare_bits;
    return size * (size_t)((at[2] * l->extent[1] + at[1]) * l->extent[0] + at[0]);
}

static uint32_t block_channel(const mip *l, const int64_t at[3], int channel) {
    int64_t columns = (l->extent[0] + 3) / 4, rows = (l->extent[1] + 3) / 4;
    int64_t index = (at[2] * rows + at[1] / 4) * columns + at[0] / 4;
    const uint8_t *block = l->bytes + 8 * (l->storage == WEFT_STORAGE_BC5 ? 2 * index + channel : index);
    uint32_t code = get_bits(block, (size_t)(16 + 3 * (at[1] % 4 * 4 + at[0] % 4)), 3);
    if (code < 2) return block[code];
    if (block[0] > block[1]) return (block[0] * (8 - code) + block[1] * (code - 1)) / 7;
    return code == 6 ? 0 : code == 7 ? 255 : (block[0] * (6 - code) + block[1] * (code - 1)) / 5;
}

texel model_read(const mip *l, weft_scalar scalar, const int64_t at[3]) {
    if (!is_inside(l, at)) return (texel){0};
    const format *f = &formats[l->storage];
    texel t = scalar == WEFT_SCALAR_FLOAT ? (texel){.floats = {0, 0, 0, 1}} : (texel){.bits = {0, 0, 0, 1}};
    size_t next = first_bit(l, at);
    for (int c = 0; c < 4 && f->bits[c]; next += f->bits[c++]) {
        int bits = f->bits[c];
        t.bits[c] = f->number == BLOCKS ? block_channel(l, at, c) : get_bits(l->bytes, next, bits);
        if (bits == 32) continue;
        if (scalar == WEFT_SCALAR_INT && t.bits[c] >> (bits - 1)) t.bits[c] -= 1U << bits;
        if (scalar == WEFT_SCALAR_FLOAT) t.floats[c] = decode(f->number, c, bits, t.bits[c]);
    }
    return t;
}

void model_write(const mip *l, weft_scalar scalar, const int64_t at[3], texel value) {
    const format *f = &formats[l->storage];
    if (!is_inside(l, at) || f->number == BLOCKS) return;
    size_t next = first_bit(l, at);
    for (int c = 0; c < 4 && f->bits[c]; next += f->bits[c++]) {
        bool is_raw = scalar != WEFT_SCALAR_FLOAT || f->bits[c] == 32;
        put_bits(l->bytes, next, f->bits[c],
                 is_raw ? value.bits[c] : encode(f->number, c, f->bits[c], value.floats[c]));
    }
}

// ---- Sampling ----

static int64_t address_texel(weft_address address, int64_t i, int64_t n) {
    int64_t turn = (i % (2 * n) + 2 * n) % (2 * n);
    switch (address) {
    case WEFT_ADDRESS_EDGE: return i < 0 ? 0 : i >= n ? n - 1 : i;
    case WEFT_ADDRESS_REPEAT: return turn % n;
    case WEFT_ADDRESS_MIRROR: return turn < n ? turn : 2 * n - 1 - turn;
    default: return i;
    }
}

static void add_level(sample *s, const texture *t, int index, weft_sampler sampler, const double uv[3], double share) {
    const mip *l = &t->levels[index];
    bool is_linear = WEFT_SAMPLER_FILTER(sampler) != WEFT_FILTER_POINT;
    for (uint32_t corner = 0; corner < (is_linear ? 1U << t->dimensions : 1); corner++) {
        int64_t at[3] = {0};
        double weight = share;
        for (uint32_t axis = 0; axis < 3 && axis < t->dimensions; axis++) {
            double p = uv[axis] * l->extent[axis] - (is_linear ? 0.5 : 0), fraction = p - floor(p);
            bool is_high = corner >> axis & 1;
            at[axis] = address_texel(WEFT_SAMPLER_ADDRESS(sampler), (int64_t)floor(p) + is_high, l->extent[axis]);
            if (is_linear) weight *= is_high ? fraction : 1 - fraction;
        }
        texel value = model_read(l, WEFT_SCALAR_FLOAT, at);
        for (int c = 0; c < 4; c++) {
            s->color[c] += weight * value.floats[c];
            s->least[c] = fmin(s->least[c], value.floats[c]);
            s->most[c] = fmax(s->most[c], value.floats[c]);
        }
    }
}

static void add_probe(sample *s, const texture *t, weft_sampler sampler, const double uv[3], double lod, double share) {
    lod = fmin(fmax(lod, 0), t->level_count - 1);
    double fraction = lod - floor(lod);
    if (WEFT_SAMPLER_FILTER(sampler) < WEFT_FILTER_LINEAR_LINEAR) {
        s->is_tied |= fabs(fraction - 0.5) < 1e-4;
        add_level(s, t, (int)round(lod), sampler, uv, share);
        return;
    }
    add_level(s, t, (int)lod, sampler, uv, share * (1 - fraction));
    if (fraction > 0) add_level(s, t, (int)lod + 1, sampler, uv, share * fraction);
}

static const sample no_sample = {.least = {INFINITY, INFINITY, INFINITY, INFINITY},
                                 .most = {-INFINITY, -INFINITY, -INFINITY, -INFINITY}};

sample model_sample(const texture *t, weft_sampler sampler, const float uv[3], double level) {
    sample s = no_sample;
    add_probe(&s, t, sampler, (double[]){uv[0], uv[1], uv[2]}, level, 1);
    return s;
}

static double length_in_texels(const texture *t, const float gradient[3]) {
    const uint32_t *n = t->levels[0].extent;
    double flat = hypot((double)gradient[0] * n[0], (double)gradient[1] * n[1]);
    return t->dimensions == 2 ? flat : hypot(flat, (double)gradient[2] * n[2]);
}

sample model_sample_gradients(const texture *t, weft_sampler sampler, const float uv[3], const float ddx[3],
                              const float ddy[3], double lowest) {
    double x = length_in_texels(t, ddx), y = length_in_texels(t, ddy), longer = fmax(x, y);
    if (WEFT_SAMPLER_FILTER(sampler) != WEFT_FILTER_ANISOTROPIC)
        return model_sample(t, sampler, uv, fmax(log2(longer), lowest));

    double stretch = longer / fmax(fmin(x, y), 1), ratio = fmin(fmax(stretch, 1), 16);
    int count = (int)ceil(ratio);
    sample s = no_sample;
    s.is_tied = fabs(stretch - round(stretch)) < 1e-4;
    for (int i = 0; i < count; i++) {
        double along = count > 1 ? (1 - 1 / ratio) * ((double)i / (count - 1) - 0.5) : 0, probe[3];
        for (int axis = 0; axis < 3; axis++) probe[axis] = uv[axis] + along * (x >= y ? ddx : ddy)[axis];
        add_probe(&s, t, sampler, probe, fmax(log2(longer / ratio), lowest), 1.0 / count);
    }
    return s;
}
