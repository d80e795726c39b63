// Uses what the lists beside it cannot hold. It stands for programs that exist, so it never changes.
#include <cstdio>
#include <weft/vector_math.h>
#include <weft/weft.h>

// These bodies are compiled into programs.
static_assert(WEFT_STORAGE_BIT(0) == 1 && WEFT_STORAGE_BIT(21) == 0x200000, "a storage's bit");
static_assert(WEFT_SAMPLER(3, 1) == 13 && WEFT_SAMPLER_FILTER(14) == 3 && WEFT_SAMPLER_ADDRESS(14) == 2, "a sampler");

#define EXPECT(condition) ((condition) || std::puts(#condition))

int main() {
    const weft::int3 a = {6, -7, 12}, two = weft::make<weft::int3>(2);
    const weft_float4 v = weft::make<weft::float4>(weft::cast<weft::float3>(a), 0.5);
    EXPECT(v.x == 6 && v[1] == -7 && v.w == 0.5F);
    EXPECT((a + two).x == 8 && (a - 1).y == -8 && (3 * a).z == 36 && (a / two).y == -3 && (a % two).y == -1);
    EXPECT((a & 3).x == 2 && (a | 1).x == 7 && (a ^ two).x == 4 && (a << 1).x == 12 && (a >> 1).y == -4);
    EXPECT((-a).x == -6 && (~a).x == -7);
    EXPECT((a == 6).x && (a != 6).y && (a < 6).y && (a <= 6).x && (a > 6).z && (a >= 6).x);
    EXPECT((!(a > 0)).y && !(a > 0 && a < 7).z && (a < 0 || a > 7).z);
    EXPECT(dot(a, two) == 22 && min(a, 0).x == 0 && clamp(v, 0, 1).w == 0.5F && any(a < 0) && !all(a < 0));

    weft::int3 b = a;
    b += 4, b -= two, b *= 3, b /= 2, b %= 7; // 6 becomes 10, 8, 24, 12 and 5
    b <<= 2, b >>= 1, b |= 1, b &= 7, b ^= 6; // and 20, 10, 11, 3 and 5
    EXPECT(b.x == 5);

    const weft::float2x2 m = {{{1, 2}, {3, 4}}};
    EXPECT(m[1][0] == 3 && (m * weft::float2{1, 1}).y == 6 && determinant(m) == -2);
    return 0;
}
