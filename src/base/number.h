// Floats as bits, and the floating-point mode that Weft computes in.
#ifndef WEFT_BASE_NUMBER_H
#define WEFT_BASE_NUMBER_H

#include <stdint.h>
#include <string.h>

#ifndef __x86_64__
#include <fenv.h>
#endif

static inline uint32_t weft__float_bits(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline uint64_t weft__double_bits(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline float weft__bits_float(uint32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline double weft__bits_double(uint64_t bits) {
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

// IEEE binary16, rounded once to nearest even. Neither depends on the floating-point mode.
uint16_t weft__double_to_half(double x);
float weft__half_to_float(uint16_t bits);

typedef struct weft__float_mode {
#ifdef __x86_64__
    uint32_t sse;
    uint16_t x87;
#else
    fenv_t environment;
#endif
} weft__float_mode;

// Rounds to nearest, keeps subnormals and masks traps on this thread, whatever the host program set, and returns the
// mode to go back to. Anything that computes, parses or converts a kernel's numbers runs between these two.
weft__float_mode weft__float_mode_enter(void);
void weft__float_mode_leave(weft__float_mode saved);

// strtod() and strtof() in that mode, with a decimal point in every locale.
double weft__parse_double(const char *text, char **end);
float weft__parse_float(const char *text, char **end);

#endif
