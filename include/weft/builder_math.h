// The builder's operators and built-in functions. docs/builtins.md gives each one's exact meaning.
//
// They work per component, and a scalar operand is broadcast. Scalar integers narrower than int promote to int, and
// then mixed operands convert to the one of higher rank. A function of floats takes integers as float.
#ifndef WEFT_BUILDER_MATH_H
#define WEFT_BUILDER_MATH_H

#include <weft/builder.h>

// Calls a built-in by its name in the C dialect: those below from weft_abs() on, "size", the thread queries with
// their one-component forms ("dispatch_id", "thread_x"), "kernel_id", the functions of builder_block.h but
// weft_shared(), and "assert", "assume" and "unreachable" without a message. One that has no result yields 0.
WEFT_API weft_value weft_builtin(weft_builder *b, const char *name, uint32_t count, const weft_value *arguments);
WEFT_API weft_bool weft_builtin_exists(const char *name);

// "pi", "pi_over_2", "pi_over_4", "two_pi", "inv_pi" or "e", rounded to a float `type`. Any other name yields 0, and
// is no error.
WEFT_API weft_value weft_named_constant(weft_builder *b, const char *name, const weft_type *type);

// ---- Operators ----

// Integers wrap, x / 0 is x and x % 0 is 0. A pointer plus or minus an integer moves by elements, and two pointers
// subtract to a long. Matrices add, subtract, multiply matrices and vectors, and scale by a scalar.
WEFT_API weft_value weft_add(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_sub(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_mul(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_div(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_rem(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_neg(weft_builder *b, weft_value x);

// A shift has the promoted type of its left operand, and takes its count modulo that type's width.
WEFT_API weft_value weft_bit_and(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_bit_or(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_bit_xor(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_bit_not(weft_builder *b, weft_value x);
WEFT_API weft_value weft_shift_left(weft_builder *b, weft_value x, weft_value count);
WEFT_API weft_value weft_shift_right(weft_builder *b, weft_value x, weft_value count);

// Vectors compare to a bool vector. Pointers compare too.
WEFT_API weft_value weft_eq(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_ne(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_lt(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_le(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_gt(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_ge(weft_builder *b, weft_value x, weft_value y);

// Both sides are already evaluated: nothing is short-circuited.
WEFT_API weft_value weft_and(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_or(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_not(weft_builder *b, weft_value x);

// ---- Common functions ----

WEFT_API weft_value weft_abs(weft_builder *b, weft_value x);
WEFT_API weft_value weft_sign(weft_builder *b, weft_value x);
WEFT_API weft_value weft_floor(weft_builder *b, weft_value x);
WEFT_API weft_value weft_ceil(weft_builder *b, weft_value x);
WEFT_API weft_value weft_round(weft_builder *b, weft_value x);
WEFT_API weft_value weft_rint(weft_builder *b, weft_value x);
WEFT_API weft_value weft_trunc(weft_builder *b, weft_value x);
WEFT_API weft_value weft_fract(weft_builder *b, weft_value x);
WEFT_API weft_value weft_saturate(weft_builder *b, weft_value x);
WEFT_API weft_value weft_radians(weft_builder *b, weft_value x);
WEFT_API weft_value weft_degrees(weft_builder *b, weft_value x);
WEFT_API weft_value weft_isnan(weft_builder *b, weft_value x);
WEFT_API weft_value weft_isinf(weft_builder *b, weft_value x);
WEFT_API weft_value weft_isfinite(weft_builder *b, weft_value x);
WEFT_API weft_value weft_min(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_max(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_fmod(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_mod(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_copysign(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_step(weft_builder *b, weft_value edge, weft_value x);
WEFT_API weft_value weft_clamp(weft_builder *b, weft_value x, weft_value low, weft_value high);
WEFT_API weft_value weft_lerp(weft_builder *b, weft_value from, weft_value to, weft_value t);
WEFT_API weft_value weft_smoothstep(weft_builder *b, weft_value low, weft_value high, weft_value x);
WEFT_API weft_value weft_fma(weft_builder *b, weft_value x, weft_value y, weft_value addend);

// The condition is a bool or an integer, or a vector of them. With a scalar one, the choices may be of any one type.
WEFT_API weft_value weft_select(weft_builder *b, weft_value if_false, weft_value if_true, weft_value condition);
WEFT_API weft_value weft_ite(weft_builder *b, weft_value condition, weft_value if_true, weft_value if_false);

// ---- Roots and transcendental functions ----

WEFT_API weft_value weft_sqrt(weft_builder *b, weft_value x);
WEFT_API weft_value weft_rsqrt(weft_builder *b, weft_value x);
WEFT_API weft_value weft_cbrt(weft_builder *b, weft_value x);
WEFT_API weft_value weft_exp(weft_builder *b, weft_value x);
WEFT_API weft_value weft_exp2(weft_builder *b, weft_value x);
WEFT_API weft_value weft_exp10(weft_builder *b, weft_value x);
WEFT_API weft_value weft_expm1(weft_builder *b, weft_value x);
WEFT_API weft_value weft_log(weft_builder *b, weft_value x);
WEFT_API weft_value weft_log2(weft_builder *b, weft_value x);
WEFT_API weft_value weft_log10(weft_builder *b, weft_value x);
WEFT_API weft_value weft_log1p(weft_builder *b, weft_value x);
WEFT_API weft_value weft_sin(weft_builder *b, weft_value x);
WEFT_API weft_value weft_cos(weft_builder *b, weft_value x);
WEFT_API weft_value weft_tan(weft_builder *b, weft_value x);
WEFT_API weft_value weft_asin(weft_builder *b, weft_value x);
WEFT_API weft_value weft_acos(weft_builder *b, weft_value x);
WEFT_API weft_value weft_atan(weft_builder *b, weft_value x);
WEFT_API weft_value weft_sinh(weft_builder *b, weft_value x);
WEFT_API weft_value weft_cosh(weft_builder *b, weft_value x);
WEFT_API weft_value weft_tanh(weft_builder *b, weft_value x);
WEFT_API weft_value weft_asinh(weft_builder *b, weft_value x);
WEFT_API weft_value weft_acosh(weft_builder *b, weft_value x);
WEFT_API weft_value weft_atanh(weft_builder *b, weft_value x);
WEFT_API weft_value weft_erf(weft_builder *b, weft_value x);
WEFT_API weft_value weft_atan2(weft_builder *b, weft_value y, weft_value x);
WEFT_API weft_value weft_pow(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_hypot(weft_builder *b, weft_value x, weft_value y);

// Stores through two pointers, and yields 0.
WEFT_API weft_value weft_sincos(weft_builder *b, weft_value x, weft_value sine, weft_value cosine);

// ---- Bits and random numbers ----

WEFT_API weft_value weft_clz(weft_builder *b, weft_value x);
WEFT_API weft_value weft_ctz(weft_builder *b, weft_value x);
WEFT_API weft_value weft_popcount(weft_builder *b, weft_value x);
WEFT_API weft_value weft_reverse(weft_builder *b, weft_value x);
WEFT_API weft_value weft_mulhi(weft_builder *b, weft_value x, weft_value y);

// Philox2x32-10 of three uints: its first word, or that word's top 24 bits as a float in [0, 1).
WEFT_API weft_value weft_random_uint(weft_builder *b, weft_value seed, weft_value stream, weft_value counter);
WEFT_API weft_value weft_random_float(weft_builder *b, weft_value seed, weft_value stream, weft_value counter);

// ---- Vectors ----

WEFT_API weft_value weft_any(weft_builder *b, weft_value x);
WEFT_API weft_value weft_all(weft_builder *b, weft_value x);
WEFT_API weft_value weft_none(weft_builder *b, weft_value x);
WEFT_API weft_value weft_reduce_sum(weft_builder *b, weft_value x);
WEFT_API weft_value weft_reduce_product(weft_builder *b, weft_value x);
WEFT_API weft_value weft_reduce_min(weft_builder *b, weft_value x);
WEFT_API weft_value weft_reduce_max(weft_builder *b, weft_value x);
WEFT_API weft_value weft_length(weft_builder *b, weft_value x);
WEFT_API weft_value weft_length_squared(weft_builder *b, weft_value x);
WEFT_API weft_value weft_normalize(weft_builder *b, weft_value x);
WEFT_API weft_value weft_dot(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_cross(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_distance(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_reflect(weft_builder *b, weft_value incident, weft_value normal);
WEFT_API weft_value weft_faceforward(weft_builder *b, weft_value normal, weft_value incident, weft_value reference);

// ---- Matrices ----

WEFT_API weft_value weft_transpose(weft_builder *b, weft_value m);
WEFT_API weft_value weft_inverse(weft_builder *b, weft_value m);
WEFT_API weft_value weft_determinant(weft_builder *b, weft_value m);
WEFT_API weft_value weft_outer_product(weft_builder *b, weft_value x, weft_value y);
WEFT_API weft_value weft_component_product(weft_builder *b, weft_value x, weft_value y);

// Each is a float4x4. By name, "translation" and "scaling" also take three scalars.
WEFT_API weft_value weft_translation(weft_builder *b, weft_value offset);
WEFT_API weft_value weft_scaling(weft_builder *b, weft_value factors);
WEFT_API weft_value weft_rotation(weft_builder *b, weft_value axis, weft_value angle);

#endif
