// Seeded generators, which give the same numbers on every machine.
#ifndef WEFT_TESTS_SUPPORT_RANDOM_H
#define WEFT_TESTS_SUPPORT_RANDOM_H

#include <stdint.h>

// SplitMix64. Every bit is good, even from neighbouring seeds.
static inline uint64_t test_random(uint64_t *state) {
    uint64_t z = *state += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

// One step of Knuth's linear congruential generator. Only the high bits are good.
static inline uint64_t test_congruential(uint64_t *state) {
    return *state = *state * 6364136223846793005U + 1442695040888963407U;
}

#endif
