// The C++ face of the host's math. test_headers.py builds and runs it.
#include <algorithm>
#include <cstdio>
#include <utility>
#include <weft/kernel_types.h>
#include <weft/vector_math.h>
#include <weft/weft.h>

static int failures;
#define CHECK(...) (void)((__VA_ARGS__) || (failures++, std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__)))

template <class A, class B> auto multiplies(int) -> decltype(std::declval<A>() * std::declval<B>(), std::true_type());
template <class A, class B> std::false_type multiplies(...);

static_assert(sizeof(bool3) == 4 && alignof(half3) == 8 && sizeof(double3) == 32 && alignof(double3) == 16, "layout");
static_assert(sizeof(float3x3) == 48 && alignof(float2x2) == 8, "layout");
static_assert(std::is_trivial<float4x4>::value && std::is_standard_layout<float4x4>::value, "plain data");
static_assert(decltype(multiplies<int3, int>(0))::value, "a scalar is broadcast");
static_assert(!decltype(multiplies<int3, float>(0))::value, "0.5 must not become 0");
static_assert(!decltype(multiplies<float3, int3>(0))::value, "nor is a vector converted");
static_assert(!decltype(multiplies<float3, float4>(0))::value, "or resized");

static void operators() {
    float3 a = {1, 2, 3}, b = {4, 5, 6};
    CHECK(all(2 * a + b / 2.0 - 1 == float3{3, 5.5F, 8}));
    CHECK(all((a < 2 || b >= 6) == bool3{true, false, true}) && none(!(a <= b) && a != b) && all(-a < 0));
    a *= b;
    a[1] -= 1;
    CHECK(all(a == float3{4, 9, 18}));
    int2 i = {-7, 12};
    CHECK(all(i % 5 == int2{-2, 2}) && all(i / 0 == i) && all((~i & 3) == int2{2, 3}) &&
          all((1 << i) == int2{1 << 25, 4096}));
    i >>= 1;
    i ^= int2{0, 1};
    CHECK(all(i == int2{-4, 7}));
    half h = weft::cast<half>(1.5);
    CHECK(weft::cast<float>(h * h + h) == 3.75F && all(weft::make<half2>(h) * 2 == weft::make<half2>(3)));

    float2x2 m = weft_float2x2_make(1, 2, 3, 4);
    CHECK(all(m * float2{1, 10} == float2{21, 43}) && all(float2{1, 10} * m == float2{31, 42}));
    CHECK((m * m)[1][0] == 10 && (2 * m - m / 2 + m * 3)[0].y == 13.5F && determinant(-m) == -2);
    half2x2 halves = weft::cast<half2x2>(m);
    halves *= 2U;
    CHECK(weft::cast<float2x2>(2 * halves - halves / 4 + halves * 3)[0].y == 28.5F);
    m *= inverse(m);
    CHECK(m[0][0] == 1 && m[0][1] == 0);
}

static void functions() {
    using weft::make;
    float3 a = {1, -2, 3};
    CHECK(all(clamp(a, 0, 2) == float3{1, 0, 2}) && all(lerp(a, a * 3, 0.5F) == a * 2) && dot(a, a) == 14);
    CHECK(all(select(a, -a, a < 0) == abs(a)) && all(swizzle2(a, 2, 0) == float2{3, 1}));
    CHECK(all(make<int4>(int2{1, 2}, 3.9, true) == int4{1, 2, 3, 1}) && all(make<float2>(a) == float2{1, -2}));
    CHECK(all(weft::cast<uint3>(a) == uint3{1, 0, 3}));
    CHECK(all(weft::translation(1, 2, 3) * weft::scaling(2) * make<float4>(a, 1) == float4{3, -2, 9, 1}));
    CHECK(weft_vdot(a, weft_vswizzle3(a, z, y, x)) == 10 && weft_vcast(int3, a).y == -2 && weft_vsign(0.0F) == 1);
}

static void beside_the_standard_library() {
    using namespace std;
    using namespace weft;
    enum { ONE = 1 };
    CHECK(sin(0.0F) == 0 && abs(-2) == 2 && min(1, 2) == 1 && ONE + ONE == 2);
    CHECK(all(max(int2{1, 4}, int2{3, 2}) == int2{3, 4}));
}

int main() {
    operators();
    functions();
    beside_the_standard_library();
    return failures;
}
