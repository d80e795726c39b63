// What PTX's arithmetic gives, also where that differs from the IR's.
#include "base/number.h"
#include "simulator.h"

#include <math.h>

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

// For a result that the reference leaves open.
static const uint64_t unspecified = 0xBAD0BAD0BAD0BAD0;

// A long double holds any of these exactly.
static long double number_of(sim_type type, uint64_t bits) {
    if (type.kind == 's') return (int64_t)sim_extend(type, bits);
    if (type.kind != 'f') return sim_extend(type, bits);
    if (type.bits == 16) return weft__half_to_float((uint16_t)bits);
    return type.bits == 32 ? weft__bits_float((uint32_t)bits) : weft__bits_double(bits);
}

static uint64_t float_bits(sim_type type, long double x) {
    if (type.bits == 16) return weft__double_to_half((double)x);
    return type.bits == 32 ? weft__float_bits((float)x) : weft__double_bits((double)x);
}

static uint64_t convert(const sim_instr *instr, uint64_t a) {
    sim_type to = instr->type;
    if (to.kind != 'f' && instr->from.kind != 'f') return sim_extend(instr->from, a);
    long double x = number_of(instr->from, a);
    if (sim_has(instr, SIM_rmi)) x = floorl(x);
    if (sim_has(instr, SIM_rpi)) x = ceill(x);
    if (sim_has(instr, SIM_rzi)) x = truncl(x);
    if (sim_has(instr, SIM_rni)) x = rintl(x);
    if (to.kind == 'f') return float_bits(to, x);

    uint64_t top_bit = (uint64_t)1 << (to.bits - 1);
    if (isnan(x)) return to.bits == 32 && instr->from.bits == 32 ? 0 : top_bit;
    if (to.kind == 's') return (uint64_t)(int64_t)fminl(fmaxl(x, -(long double)top_bit), top_bit - 1);
    return (uint64_t)fminl(fmaxl(x, 0), top_bit - 1 + top_bit);
}

static bool compare(const sim_instr *instr, long double x, long double y) {
    if (isnan(x) || isnan(y)) return sim_has(instr, SIM_nan) || sim_has(instr, SIM_neu);
    if (sim_has(instr, SIM_ne) || sim_has(instr, SIM_neu)) return x != y;
    if (x == y) return sim_has(instr, SIM_eq) || sim_has(instr, SIM_le) || sim_has(instr, SIM_ge);
    return x < y ? sim_has(instr, SIM_lt) || sim_has(instr, SIM_le) : sim_has(instr, SIM_gt) || sim_has(instr, SIM_ge);
}

// A float's + - * / and sqrt are still correctly rounded by way of a double.
static double compute_real(const sim_instr *instr, double x, double y, double z) {
    switch (instr->opcode) {
    case SIM_add: return x + y;
    case SIM_sub: return x - y;
    case SIM_mul: return x * y;
    case SIM_div: return x / y;
    case SIM_rcp: return 1 / x;
    case SIM_sqrt: return sqrt(x);
    case SIM_fma: return instr->type.bits == 32 ? fmaf((float)x, (float)y, (float)z) : fma(x, y, z);
    case SIM_neg: return -x;
    case SIM_abs: return fabs(x);
    case SIM_min: return isnan(x) || y < x || (y == x && signbit(y)) ? y : x;
    case SIM_max: return isnan(x) || y > x || (y == x && !signbit(y)) ? y : x;
    case SIM_copysign: return copysign(y, x);
    case SIM_rsqrt: return 1 / sqrt(x);
    case SIM_ex2: return exp2(x);
    case SIM_lg2: return log2(x);
    case SIM_sin: return sin(x);
    case SIM_cos: return cos(x);
    default: return NAN;
    }
}

static uint64_t reverse_bits(uint64_t x, unsigned bits) {
    uint64_t reversed = 0;
    for (unsigned i = 0; i < bits; i++) reversed = reversed << 1 | (x >> i & 1);
    return reversed;
}

static uint64_t compute_integer(const sim_instr *instr, uint64_t a, uint64_t b, uint64_t c) {
    sim_type type = instr->type;
    uint32_t shift = (uint32_t)b < type.bits ? (uint32_t)b : type.bits;
    a = sim_extend(type, a), b = sim_extend(type, b);
    int128 x = type.kind == 's' ? (int128)(int64_t)a : (int128)a, y = type.kind == 's' ? (int128)(int64_t)b : (int128)b;
    switch (instr->opcode) {
    case SIM_add: return a + b;
    case SIM_sub: return a - b;
    case SIM_mul: return sim_has(instr, SIM_hi) ? (uint64_t)((uint128)x * (uint128)y >> type.bits) : a * b;
    case SIM_mad: return a * b + c;
    case SIM_div: return y ? (uint64_t)(x / y) : unspecified;
    case SIM_rem: return y ? (uint64_t)(x % y) : unspecified;
    case SIM_neg: return 0 - a;
    case SIM_abs: return x < 0 ? 0 - a : a;
    case SIM_min: return x < y ? a : b;
    case SIM_max: return x < y ? b : a;
    case SIM_and: return a & b;
    case SIM_or: return a | b;
    case SIM_xor: return a ^ b;
    case SIM_not: return ~a;
    case SIM_shl: return (uint64_t)((uint128)a << shift);
    case SIM_shr: return (uint64_t)(x >> shift);
    case SIM_clz: return a ? __builtin_clzll(a) - (64 - type.bits) : type.bits;
    case SIM_popc: return (uint64_t)__builtin_popcountll(a);
    case SIM_brev: return reverse_bits(a, type.bits);
    default: return unspecified;
    }
}

uint64_t sim_compute(const sim_instr *instr, uint64_t a, uint64_t b, uint64_t c) {
    sim_type type = instr->type;
    switch (instr->opcode) {
    case SIM_mov:
    case SIM_cvta: return sim_extend(type, a);
    case SIM_selp: return sim_extend(type, c & 1 ? a : b);
    case SIM_setp: return compare(instr, number_of(type, a), number_of(type, b));
    case SIM_cvt: return sim_extend(type, convert(instr, a));
    default: break;
    }
    if (type.kind == 'f') {
        double x = (double)number_of(type, a), y = (double)number_of(type, b), z = (double)number_of(type, c);
        return float_bits(type, compute_real(instr, x, y, z));
    }
    uint64_t result = compute_integer(instr, a, b, c);
    return sim_has(instr, SIM_wide) ? result : sim_extend(type, result);
}
