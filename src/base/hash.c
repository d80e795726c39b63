// SipHash, as Aumasson and Bernstein specify it. The key is the one of their test vectors: nothing here is a secret.
#include "base/hash.h"

#include <string.h>

typedef struct state {
    uint64_t v0, v1, v2, v3;
} state;

static uint64_t rotate(uint64_t x, int count) { return x << count | x >> (64 - count); }

static inline void mix(state *s, int rounds) {
    for (int round = 0; round < rounds; round++) {
        s->v0 += s->v1;
        s->v2 += s->v3;
        s->v1 = rotate(s->v1, 13) ^ s->v0;
        s->v3 = rotate(s->v3, 16) ^ s->v2;
        s->v0 = rotate(s->v0, 32) + s->v3;
        s->v2 += s->v1;
        s->v1 = rotate(s->v1, 17) ^ s->v2;
        s->v3 = rotate(s->v3, 21) ^ s->v0;
        s->v2 = rotate(s->v2, 32);
    }
}

static inline void absorb_word(state *s, uint64_t word, int rounds) {
    s->v3 ^= word;
    mix(s, rounds);
    s->v0 ^= word;
}

// `variant` sets the two output sizes apart.
static inline state absorb(const unsigned char *bytes, size_t size, int rounds, uint64_t variant) {
    const uint64_t key0 = 0x0706050403020100, key1 = 0x0F0E0D0C0B0A0908;
    state s = {key0 ^ 0x736F6D6570736575, key1 ^ 0x646F72616E646F6D ^ variant, key0 ^ 0x6C7967656E657261,
               key1 ^ 0x7465646279746573};
    size_t at = 0;
    for (uint64_t word; size - at >= sizeof word; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        absorb_word(&s, word, rounds);
    }
    uint64_t last = (uint64_t)size << 56;
    for (int shift = 0; at < size; shift += 8) last |= (uint64_t)bytes[at++] << shift;
    absorb_word(&s, last, rounds);
    return s;
}

static inline uint64_t squeeze(state *s, int rounds) {
    mix(s, rounds);
    return s->v0 ^ s->v1 ^ s->v2 ^ s->v3;
}

uint64_t weft__hash(const void *data, size_t size) {
    state s = absorb(data, size, 1, 0);
    s.v2 ^= 0xFF;
    return squeeze(&s, 3);
}

weft__digest weft__digest_of(const void *data, size_t size) {
    state s = absorb(data, size, 2, 0xEE);
    s.v2 ^= 0xEE;
    uint64_t low = squeeze(&s, 4);
    s.v1 ^= 0xDD;
    return (weft__digest){low, squeeze(&s, 4)};
}
