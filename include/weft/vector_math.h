// The kernels' operators and built-in functions on the host. Header-only, not part of weft.h, and needs libm.
// docs/host.md lists the functions, and says which give the kernels' bits.
//
//     weft_float3_dot(a, b)      weft_TYPE_NAME, for every scalar, vector and matrix that NAME fits
//     weft_vdot(a, b)            weft_vNAME picks the type from its argument
//     dot(a, b), a * 2 + b       in C++
//
// Define WEFT_HOST_PRECISE first to leave multiply-adds unfused, as `precise` kernels and the builder do.
#ifndef WEFT_VECTOR_MATH_H
#define WEFT_VECTOR_MATH_H

#include <math.h>
#include <weft/vector.h>

// Doubles. Cast one to float for the kernels' `pi`, and so on.
#define WEFT_PI 3.14159265358979323846
#define WEFT_PI_OVER_2 1.57079632679489661923
#define WEFT_PI_OVER_4 0.78539816339744830962
#define WEFT_TWO_PI 6.28318530717958647693
#define WEFT_INV_PI 0.31830988618379067154
#define WEFT_E 2.71828182845904523536

// Each of these starts the definition of TYPE_name(), whose parameters are a, b and c. In C++ it also adds an overload
// of weft::name(). That is a template so that it costs nothing unless it is used, and yields to ::sin(float).
#ifdef __cplusplus
#define WEFT__OVERLOAD(Result, name, parameters, call)                                                                 \
    namespace weft {                                                                                                   \
    template <class = void> static inline Result(name) parameters { return call; }                                     \
    }
#define WEFT__DEFINE(Result, function, name, parameters, arguments)                                                    \
    static inline Result function parameters;                                                                          \
    WEFT__OVERLOAD(Result, name, parameters, function arguments) static inline Result function parameters
#else
#define WEFT__OVERLOAD(Result, name, parameters, call)
#define WEFT__DEFINE(Result, function, name, parameters, arguments) static inline Result function parameters
#endif
#define WEFT__UNARY(Result, TYPE, name, A) WEFT__DEFINE(Result, TYPE##_##name, name, (A a), (a))
#define WEFT__BINARY(Result, TYPE, name, A) WEFT__DEFINE(Result, TYPE##_##name, name, (A a, A b), (a, b))
#define WEFT__TERNARY(Result, TYPE, name, A) WEFT__DEFINE(Result, TYPE##_##name, name, (A a, A b, A c), (a, b, c))

// The names of what works per component, by the types that have them. F1, F2 and F3 get those with that many operands.
// clang-format off
#define WEFT__COMPARISONS(F2, ...)                                                                                     \
    F2(eq, __VA_ARGS__) F2(ne, __VA_ARGS__) F2(lt, __VA_ARGS__) F2(le, __VA_ARGS__) F2(gt, __VA_ARGS__)                \
    F2(ge, __VA_ARGS__)
#define WEFT__FLOAT_TESTS(F1, ...) F1(isnan, __VA_ARGS__) F1(isinf, __VA_ARGS__) F1(isfinite, __VA_ARGS__)
#define WEFT__ON_BITS(F1, F2, ...)                                                                                     \
    F1(bit_not, __VA_ARGS__) F2(bit_and, __VA_ARGS__) F2(bit_or, __VA_ARGS__) F2(bit_xor, __VA_ARGS__)
#define WEFT__ON_NUMBERS(F1, F2, F3, ...)                                                                              \
    F1(neg, __VA_ARGS__) F1(abs, __VA_ARGS__) F1(sign, __VA_ARGS__) F2(add, __VA_ARGS__) F2(sub, __VA_ARGS__)          \
    F2(mul, __VA_ARGS__) F2(div, __VA_ARGS__) F2(min, __VA_ARGS__) F2(max, __VA_ARGS__) F3(clamp, __VA_ARGS__)
#define WEFT__ON_INTEGERS(F1, F2, ...)                                                                                 \
    F1(clz, __VA_ARGS__) F1(ctz, __VA_ARGS__) F1(popcount, __VA_ARGS__) F1(reverse, __VA_ARGS__)                       \
    F2(rem, __VA_ARGS__) F2(shift_left, __VA_ARGS__) F2(shift_right, __VA_ARGS__) F2(mulhi, __VA_ARGS__)
#define WEFT__FROM_LIBM(F1, F2, ...)                                                                                   \
    F1(floor, __VA_ARGS__) F1(ceil, __VA_ARGS__) F1(round, __VA_ARGS__) F1(rint, __VA_ARGS__) F1(trunc, __VA_ARGS__)   \
    F1(sqrt, __VA_ARGS__) F1(cbrt, __VA_ARGS__) F1(exp, __VA_ARGS__) F1(exp2, __VA_ARGS__) F1(expm1, __VA_ARGS__)      \
    F1(log, __VA_ARGS__) F1(log2, __VA_ARGS__) F1(log10, __VA_ARGS__) F1(log1p, __VA_ARGS__) F1(erf, __VA_ARGS__)      \
    F1(sin, __VA_ARGS__) F1(cos, __VA_ARGS__) F1(tan, __VA_ARGS__) F1(asin, __VA_ARGS__) F1(acos, __VA_ARGS__)         \
    F1(atan, __VA_ARGS__) F1(sinh, __VA_ARGS__) F1(cosh, __VA_ARGS__) F1(tanh, __VA_ARGS__) F1(asinh, __VA_ARGS__)     \
    F1(acosh, __VA_ARGS__) F1(atanh, __VA_ARGS__) F2(copysign, __VA_ARGS__) F2(fmod, __VA_ARGS__)                      \
    F2(atan2, __VA_ARGS__) F2(pow, __VA_ARGS__) F2(hypot, __VA_ARGS__)
#define WEFT__ON_FLOATS(F1, F2, F3, ...)                                                                               \
    WEFT__FROM_LIBM(F1, F2, __VA_ARGS__)                                                                               \
    F1(fract, __VA_ARGS__) F1(saturate, __VA_ARGS__) F1(radians, __VA_ARGS__) F1(degrees, __VA_ARGS__)                 \
    F1(rsqrt, __VA_ARGS__) F1(exp10, __VA_ARGS__) F2(mod, __VA_ARGS__) F2(step, __VA_ARGS__)                           \
    F3(lerp, __VA_ARGS__) F3(smoothstep, __VA_ARGS__)

// F for each component of a vector, with its index, between commas.
#define WEFT__COMPONENTS2(F, ...) F(x, 0, __VA_ARGS__), F(y, 1, __VA_ARGS__)
#define WEFT__COMPONENTS3(F, ...) WEFT__COMPONENTS2(F, __VA_ARGS__), F(z, 2, __VA_ARGS__)
#define WEFT__COMPONENTS4(F, ...) WEFT__COMPONENTS3(F, __VA_ARGS__), F(w, 3, __VA_ARGS__)
#define WEFT__PARAMETER(k, i, Type) Type k
#define WEFT__EXPRESSION(k, i, expression) expression
#define WEFT__YIELD(Type, ...) { Type result = {__VA_ARGS__}; return result; }

// In their macros, T is the prefix of a scalar (weft_int), C its type in C (int32_t), and N a count of components.
#include <weft/vector_math/scalars.h>
#include <weft/vector_math/vectors.h>
#include <weft/vector_math/matrices.h>
#include <weft/vector_math/overloads.h>
#include <weft/vector_math/generic.h>
// clang-format on

#undef WEFT__OVERLOAD
#undef WEFT__DEFINE
#undef WEFT__UNARY
#undef WEFT__BINARY
#undef WEFT__TERNARY
#undef WEFT__COMPARISONS
#undef WEFT__FLOAT_TESTS
#undef WEFT__ON_BITS
#undef WEFT__ON_NUMBERS
#undef WEFT__ON_INTEGERS
#undef WEFT__FROM_LIBM
#undef WEFT__ON_FLOATS
#undef WEFT__COMPONENTS2
#undef WEFT__COMPONENTS3
#undef WEFT__COMPONENTS4
#undef WEFT__PARAMETER
#undef WEFT__EXPRESSION
#undef WEFT__YIELD

#endif
