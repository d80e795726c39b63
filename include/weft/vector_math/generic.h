// Part of vector_math.h: weft_vNAME(a, ...) calls weft_TYPE_NAME for the type of `a`, and evaluates each argument once.
// The plain weft_NAME belongs to the builder.
// clang-format off

#define weft_veq(a, b) WEFT__FOR(a, ORDERED, eq)(a, b)
#define weft_vne(a, b) WEFT__FOR(a, ORDERED, ne)(a, b)
#define weft_vlt(a, b) WEFT__FOR(a, ORDERED, lt)(a, b)
#define weft_vle(a, b) WEFT__FOR(a, ORDERED, le)(a, b)
#define weft_vgt(a, b) WEFT__FOR(a, ORDERED, gt)(a, b)
#define weft_vge(a, b) WEFT__FOR(a, ORDERED, ge)(a, b)
#define weft_vselect(a, b, c) WEFT__FOR(a, ORDERED, select)(a, b, c)

#define weft_vget(a, b) WEFT__FOR(a, VECTORS, get)(a, b)
#define weft_vany(a) WEFT__FOR(a, VECTORS, any)(a)
#define weft_vall(a) WEFT__FOR(a, VECTORS, all)(a)
#define weft_vnone(a) WEFT__FOR(a, VECTORS, none)(a)

#define weft_vbit_not(a) WEFT__FOR(a, BITS, bit_not)(a)
#define weft_vbit_and(a, b) WEFT__FOR(a, BITS, bit_and)(a, b)
#define weft_vbit_or(a, b) WEFT__FOR(a, BITS, bit_or)(a, b)
#define weft_vbit_xor(a, b) WEFT__FOR(a, BITS, bit_xor)(a, b)

#define weft_vdiv(a, b) WEFT__FOR(a, NUMBERS, div)(a, b)
#define weft_vabs(a) WEFT__FOR(a, NUMBERS, abs)(a)
#define weft_vsign(a) WEFT__FOR(a, NUMBERS, sign)(a)
#define weft_vmin(a, b) WEFT__FOR(a, NUMBERS, min)(a, b)
#define weft_vmax(a, b) WEFT__FOR(a, NUMBERS, max)(a, b)
#define weft_vclamp(a, b, c) WEFT__FOR(a, NUMBERS, clamp)(a, b, c)

#define weft_vneg(a) WEFT__FOR(a, ARITHMETIC, neg)(a)
#define weft_vadd(a, b) WEFT__FOR(a, ARITHMETIC, add)(a, b)
#define weft_vsub(a, b) WEFT__FOR(a, ARITHMETIC, sub)(a, b)
#define weft_vmul(a, b) WEFT__FOR(a, ARITHMETIC, mul)(a, b)

#define weft_vscale(a, b) WEFT__FOR(a, SCALABLE, scale)(a, b)

#define weft_vrem(a, b) WEFT__FOR(a, INTEGERS, rem)(a, b)
#define weft_vshift_left(a, b) WEFT__FOR(a, INTEGERS, shift_left)(a, b)
#define weft_vshift_right(a, b) WEFT__FOR(a, INTEGERS, shift_right)(a, b)
#define weft_vmulhi(a, b) WEFT__FOR(a, INTEGERS, mulhi)(a, b)
#define weft_vclz(a) WEFT__FOR(a, INTEGERS, clz)(a)
#define weft_vctz(a) WEFT__FOR(a, INTEGERS, ctz)(a)
#define weft_vpopcount(a) WEFT__FOR(a, INTEGERS, popcount)(a)
#define weft_vreverse(a) WEFT__FOR(a, INTEGERS, reverse)(a)

#define weft_vfloor(a) WEFT__FOR(a, FLOATS, floor)(a)
#define weft_vceil(a) WEFT__FOR(a, FLOATS, ceil)(a)
#define weft_vround(a) WEFT__FOR(a, FLOATS, round)(a)
#define weft_vrint(a) WEFT__FOR(a, FLOATS, rint)(a)
#define weft_vtrunc(a) WEFT__FOR(a, FLOATS, trunc)(a)
#define weft_vfract(a) WEFT__FOR(a, FLOATS, fract)(a)
#define weft_vsaturate(a) WEFT__FOR(a, FLOATS, saturate)(a)
#define weft_vradians(a) WEFT__FOR(a, FLOATS, radians)(a)
#define weft_vdegrees(a) WEFT__FOR(a, FLOATS, degrees)(a)
#define weft_visnan(a) WEFT__FOR(a, FLOATS, isnan)(a)
#define weft_visinf(a) WEFT__FOR(a, FLOATS, isinf)(a)
#define weft_visfinite(a) WEFT__FOR(a, FLOATS, isfinite)(a)
#define weft_vcopysign(a, b) WEFT__FOR(a, FLOATS, copysign)(a, b)
#define weft_vfmod(a, b) WEFT__FOR(a, FLOATS, fmod)(a, b)
#define weft_vmod(a, b) WEFT__FOR(a, FLOATS, mod)(a, b)
#define weft_vstep(a, b) WEFT__FOR(a, FLOATS, step)(a, b)
#define weft_vlerp(a, b, c) WEFT__FOR(a, FLOATS, lerp)(a, b, c)
#define weft_vsmoothstep(a, b, c) WEFT__FOR(a, FLOATS, smoothstep)(a, b, c)
#define weft_vfma(a, b, c) WEFT__FOR(a, FLOATS, fma)(a, b, c)
#define weft_vsqrt(a) WEFT__FOR(a, FLOATS, sqrt)(a)
#define weft_vrsqrt(a) WEFT__FOR(a, FLOATS, rsqrt)(a)
#define weft_vcbrt(a) WEFT__FOR(a, FLOATS, cbrt)(a)
#define weft_vexp(a) WEFT__FOR(a, FLOATS, exp)(a)
#define weft_vexp2(a) WEFT__FOR(a, FLOATS, exp2)(a)
#define weft_vexp10(a) WEFT__FOR(a, FLOATS, exp10)(a)
#define weft_vexpm1(a) WEFT__FOR(a, FLOATS, expm1)(a)
#define weft_vlog(a) WEFT__FOR(a, FLOATS, log)(a)
#define weft_vlog2(a) WEFT__FOR(a, FLOATS, log2)(a)
#define weft_vlog10(a) WEFT__FOR(a, FLOATS, log10)(a)
#define weft_vlog1p(a) WEFT__FOR(a, FLOATS, log1p)(a)
#define weft_vpow(a, b) WEFT__FOR(a, FLOATS, pow)(a, b)
#define weft_vhypot(a, b) WEFT__FOR(a, FLOATS, hypot)(a, b)
#define weft_verf(a) WEFT__FOR(a, FLOATS, erf)(a)
#define weft_vsin(a) WEFT__FOR(a, FLOATS, sin)(a)
#define weft_vcos(a) WEFT__FOR(a, FLOATS, cos)(a)
#define weft_vtan(a) WEFT__FOR(a, FLOATS, tan)(a)
#define weft_vasin(a) WEFT__FOR(a, FLOATS, asin)(a)
#define weft_vacos(a) WEFT__FOR(a, FLOATS, acos)(a)
#define weft_vatan(a) WEFT__FOR(a, FLOATS, atan)(a)
#define weft_vatan2(a, b) WEFT__FOR(a, FLOATS, atan2)(a, b)
#define weft_vsinh(a) WEFT__FOR(a, FLOATS, sinh)(a)
#define weft_vcosh(a) WEFT__FOR(a, FLOATS, cosh)(a)
#define weft_vtanh(a) WEFT__FOR(a, FLOATS, tanh)(a)
#define weft_vasinh(a) WEFT__FOR(a, FLOATS, asinh)(a)
#define weft_vacosh(a) WEFT__FOR(a, FLOATS, acosh)(a)
#define weft_vatanh(a) WEFT__FOR(a, FLOATS, atanh)(a)

#define weft_vreduce_sum(a) WEFT__FOR(a, NUMBER_VECTORS, reduce_sum)(a)
#define weft_vreduce_product(a) WEFT__FOR(a, NUMBER_VECTORS, reduce_product)(a)
#define weft_vreduce_min(a) WEFT__FOR(a, NUMBER_VECTORS, reduce_min)(a)
#define weft_vreduce_max(a) WEFT__FOR(a, NUMBER_VECTORS, reduce_max)(a)
#define weft_vdot(a, b) WEFT__FOR(a, NUMBER_VECTORS, dot)(a, b)
#define weft_vlength_squared(a) WEFT__FOR(a, NUMBER_VECTORS, length_squared)(a)

#define weft_vcross(a, b) WEFT__FOR(a, NUMBER_TRIPLES, cross)(a, b)

#define weft_vlength(a) WEFT__FOR(a, FLOAT_VECTORS, length)(a)
#define weft_vdistance(a, b) WEFT__FOR(a, FLOAT_VECTORS, distance)(a, b)
#define weft_vnormalize(a) WEFT__FOR(a, FLOAT_VECTORS, normalize)(a)
#define weft_vreflect(a, b) WEFT__FOR(a, FLOAT_VECTORS, reflect)(a, b)
#define weft_vfaceforward(a, b, c) WEFT__FOR(a, FLOAT_VECTORS, faceforward)(a, b, c)
#define weft_vouter_product(a, b) WEFT__FOR(a, FLOAT_VECTORS, outer_product)(a, b)
#define weft_vmul_matrix(a, b) WEFT__FOR(a, FLOAT_VECTORS, mul_matrix)(a, b)

#define weft_vmul_vector(a, b) WEFT__FOR(a, MATRICES, mul_vector)(a, b)
#define weft_vdiv_scalar(a, b) WEFT__FOR(a, MATRICES, div_scalar)(a, b)
#define weft_vcomponent_product(a, b) WEFT__FOR(a, MATRICES, component_product)(a, b)
#define weft_vtranspose(a) WEFT__FOR(a, MATRICES, transpose)(a)
#define weft_vdeterminant(a) WEFT__FOR(a, MATRICES, determinant)(a)
#define weft_vinverse(a) WEFT__FOR(a, MATRICES, inverse)(a)

#define weft_vite(condition, a, b) WEFT__FOR(a, ORDERED, ite)(condition, a, b)

// weft_vswizzle3(v, z, y, x)
#define weft_vswizzle2(a, i, j) WEFT__FOR(a, VECTORS, swizzle2)(a, WEFT__AT_##i, WEFT__AT_##j)
#define weft_vswizzle3(a, i, j, k) WEFT__FOR(a, VECTORS, swizzle3)(a, WEFT__AT_##i, WEFT__AT_##j, WEFT__AT_##k)
#define weft_vswizzle4(a, i, j, k, l)                                                                                  \
    WEFT__FOR(a, VECTORS, swizzle4)(a, WEFT__AT_##i, WEFT__AT_##j, WEFT__AT_##k, WEFT__AT_##l)

// weft_vcast(int3, v) converts a scalar, vector or matrix to another of the same shape.
#ifdef __cplusplus
#define weft_vcast(type, a) weft_##type##__narrow(weft::detail::widen(a))
#else
#define weft_vcast(type, a) weft_##type##__narrow(WEFT__FOR(a, ALL, _widen)(a))
#endif

// The rest serves those macros.
#define WEFT__AT_x 0
#define WEFT__AT_y 1
#define WEFT__AT_z 2
#define WEFT__AT_w 3

#ifdef __cplusplus
#define WEFT__FOR(a, set, name) (weft::name)
#else
#define WEFT__FOR(a, set, name) _Generic((a), WEFT__IN_##set(_##name))

#define WEFT__CASES_3(T, C, f) T##3: T##3##f
#define WEFT__CASES_VECTOR(T, C, f) T##2: T##2##f, T##3: T##3##f, T##4: T##4##f
#define WEFT__CASES_ANY(T, C, f) C: T##f, WEFT__CASES_VECTOR(T, C, f)
#define WEFT__CASES_MATRIX(T, C, f) T##2x2: T##2x2##f, T##3x3: T##3x3##f, T##4x4: T##4x4##f

#define WEFT__OF_INTEGERS(CASES, f)                                                                                    \
    CASES(weft_byte, int8_t, f), CASES(weft_ubyte, uint8_t, f), CASES(weft_short, int16_t, f),                         \
    CASES(weft_ushort, uint16_t, f), CASES(weft_int, int32_t, f), CASES(weft_uint, uint32_t, f),                       \
    CASES(weft_long, int64_t, f), CASES(weft_ulong, uint64_t, f)
#define WEFT__OF_FLOATS(CASES, f)                                                                                      \
    CASES(weft_half, weft_half, f), CASES(weft_float, float, f), CASES(weft_double, double, f)
#define WEFT__OF_NUMBERS(CASES, f) WEFT__OF_INTEGERS(CASES, f), WEFT__OF_FLOATS(CASES, f)

#define WEFT__IN_INTEGERS(f) WEFT__OF_INTEGERS(WEFT__CASES_ANY, f)
#define WEFT__IN_FLOATS(f) WEFT__OF_FLOATS(WEFT__CASES_ANY, f)
#define WEFT__IN_NUMBERS(f) WEFT__OF_NUMBERS(WEFT__CASES_ANY, f)
#define WEFT__IN_FLOAT_VECTORS(f) WEFT__OF_FLOATS(WEFT__CASES_VECTOR, f)
#define WEFT__IN_NUMBER_VECTORS(f) WEFT__OF_NUMBERS(WEFT__CASES_VECTOR, f)
#define WEFT__IN_NUMBER_TRIPLES(f) WEFT__OF_NUMBERS(WEFT__CASES_3, f)
#define WEFT__IN_MATRICES(f) WEFT__OF_FLOATS(WEFT__CASES_MATRIX, f)
#define WEFT__IN_BITS(f) WEFT__CASES_ANY(weft_bool, bool, f), WEFT__IN_INTEGERS(f)
#define WEFT__IN_ORDERED(f) WEFT__CASES_ANY(weft_bool, bool, f), WEFT__IN_NUMBERS(f)
#define WEFT__IN_VECTORS(f) WEFT__CASES_VECTOR(weft_bool, bool, f), WEFT__IN_NUMBER_VECTORS(f)
#define WEFT__IN_ARITHMETIC(f) WEFT__IN_NUMBERS(f), WEFT__IN_MATRICES(f)
#define WEFT__IN_SCALABLE(f) WEFT__IN_NUMBER_VECTORS(f), WEFT__IN_MATRICES(f)
#define WEFT__IN_ALL(f) WEFT__IN_ORDERED(f), WEFT__IN_MATRICES(f)
#endif
