#include "backends/cpu/x86.h"

#include <stdio.h>
#include <string.h>

#ifdef __x86_64__

#include <cpuid.h>

// Parts of the register state that the system saves.
enum { STATE_AVX = 0x6, STATE_AVX512 = 0xE6 };

typedef struct registers {
    unsigned eax, ebx, ecx, edx;
} registers;

// Zeros for a leaf that the processor lacks.
static registers cpuid(unsigned leaf) {
    registers r = {0};
    __get_cpuid_count(leaf, 0, &r.eax, &r.ebx, &r.ecx, &r.edx);
    return r;
}

static bool has_all(unsigned word, unsigned bits) { return (word & bits) == bits; }

static unsigned saved_state(void) {
    unsigned low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}

// The features are those by which the psABI defines x86-64-v2, v3 and v4.
bool weft__x86_detect(weft__x86_level *level) {
    unsigned basic = cpuid(1).ecx, structured = cpuid(7).ebx, extended = cpuid(0x80000001).ecx;
    if (!has_all(basic, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B) ||
        !has_all(extended, bit_LAHF_LM))
        return false;
    bool avx2 = has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE) &&
                has_all(structured, bit_AVX2 | bit_BMI | bit_BMI2) && has_all(extended, bit_LZCNT) &&
                has_all(saved_state(), STATE_AVX);
    bool avx512 = avx2 &&
                  has_all(structured, bit_AVX512F | bit_AVX512BW | bit_AVX512CD | bit_AVX512DQ | bit_AVX512VL) &&
                  has_all(saved_state(), STATE_AVX512);
    *level = avx512 ? X86_AVX512 : avx2 ? X86_AVX2 : X86_SSE4;
    return true;
}

// The bytes are `rdsspq %rax`, which does nothing where there is none.
bool weft__x86_has_shadow_stack(void) {
    uint64_t top = 0;
    __asm__ volatile(".byte 0xF3, 0x48, 0x0F, 0x1E, 0xC8" : "+a"(top));
    return top != 0;
}

void weft__x86_name(weft__device_name *name) {
    registers brand[4] = {cpuid(0x80000002), cpuid(0x80000003), cpuid(0x80000004)};
    const char *start = (const char *)brand;
    start += strspn(start, " ");
    int length = (int)strlen(start);
    while (length && start[length - 1] == ' ') length--;
    if (length)
        snprintf(name->text, sizeof name->text, "%.*s", length, start);
    else
        snprintf(name->text, sizeof name->text, "x86-64 processor");
}

#else

bool weft__x86_detect(weft__x86_level *level) {
    (void)level;
    return false;
}

bool weft__x86_has_shadow_stack(void) { return false; }

void weft__x86_name(weft__device_name *name) { snprintf(name->text, sizeof name->text, "unknown processor"); }

#endif
