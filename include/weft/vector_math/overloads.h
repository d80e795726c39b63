// Part of vector_math.h: for C++, conversions, constructors, broadcasting and the operators.
// clang-format off
#ifdef __cplusplus

#include <type_traits>

namespace weft {
namespace detail {

// `element` is a vector's scalar. `is_ours` leaves out the built-in types, whose operators must stay as they are.
template <class Type> struct traits { enum { is_ours = false, count = 0 }; };

#define WEFT__TRAITS(Type, prefix, Any, C, N)                                                                          \
    template <> struct traits<Type> {                                                                                  \
        typedef C element;                                                                                             \
        enum { is_ours = std::is_class<Type>::value, count = N };                                                      \
    };                                                                                                                 \
    static inline Any widen(Type a) { return prefix##__widen(a); }                                                     \
    static inline Type narrow(Any a, Type *) { return prefix##__narrow(a); }
#define WEFT__VECTOR_TRAITS(T, C)                                                                                      \
    WEFT__TRAITS(C, T, weft__any, C, 1) WEFT__TRAITS(T##2, T##2, weft__any2, C, 2)                                     \
    WEFT__TRAITS(T##3, T##3, weft__any3, C, 3) WEFT__TRAITS(T##4, T##4, weft__any4, C, 4)
#define WEFT__FLOAT_TRAITS(T, C)                                                                                       \
    WEFT__VECTOR_TRAITS(T, C) WEFT__TRAITS(T##2x2, T##2x2, weft__any2x2, C, 0)                                         \
    WEFT__TRAITS(T##3x3, T##3x3, weft__any3x3, C, 0) WEFT__TRAITS(T##4x4, T##4x4, weft__any4x4, C, 0)

WEFT__VECTOR_TRAITS(weft_bool, bool)
WEFT__VECTOR_TRAITS(weft_byte, int8_t)
WEFT__VECTOR_TRAITS(weft_ubyte, uint8_t)
WEFT__VECTOR_TRAITS(weft_short, int16_t)
WEFT__VECTOR_TRAITS(weft_ushort, uint16_t)
WEFT__VECTOR_TRAITS(weft_int, int32_t)
WEFT__VECTOR_TRAITS(weft_uint, uint32_t)
WEFT__VECTOR_TRAITS(weft_long, int64_t)
WEFT__VECTOR_TRAITS(weft_ulong, uint64_t)
WEFT__FLOAT_TRAITS(weft_half, weft_half)
WEFT__FLOAT_TRAITS(weft_float, float)
WEFT__FLOAT_TRAITS(weft_double, double)

template <class Type, class From> static inline Type convert(From a) { return narrow(widen(a), (Type *)nullptr); }

// Stores the components of one argument of a constructor, as far as they fit.
template <class V, class A, typename std::enable_if<traits<A>::count == 1, int>::type = 0>
static inline void append(V &vector, size_t &filled, A a) {
    if (filled < (size_t)traits<V>::count) vector[filled++] = convert<typename traits<V>::element>(a);
}
template <class V, class A, typename std::enable_if<(traits<A>::count > 1), int>::type = 0>
static inline void append(V &vector, size_t &filled, A a) {
    for (size_t i = 0; i < (size_t)traits<A>::count; i++) append(vector, filled, a[i]);
}

template <class... A> struct total { enum { count = 0 }; };
template <class A, class... B> struct total<A, B...> { enum { count = (int)traits<A>::count + total<B...>::count }; };

} // namespace detail

// A scalar, vector or matrix of another element type.
template <class Type, class From> static inline Type cast(From a) { return detail::convert<Type>(a); }

// A vector, as a kernel's constructor makes it: from one scalar, from one vector that is long enough, or from scalars
// and vectors with as many components in all.
template <class V, class... A> static inline V make(A... arguments) {
    const size_t count = detail::traits<V>::count, given = detail::total<A...>::count;
    static_assert(given == count || (sizeof...(A) == 1 && (given == 1 || given > count)), "wrong count of components");
    V result;
    size_t filled = 0;
    const int in_order[] = {(detail::append(result, filled, arguments), 0)...};
    (void)in_order;
    for (; filled < count; filled++) result[filled] = result[0];
    return result;
}

namespace detail {

// The first of the types that is a vector, if any is.
template <class... A> struct first_vector {};
template <class A> struct itself { typedef A type; };
template <class A, class... B>
struct first_vector<A, B...> : std::conditional<(traits<A>::count > 1), itself<A>, first_vector<B...>>::type {};

// A scalar takes the vector's type. One that a kernel would not convert that way, as in int3 * 0.5, is refused.
template <class V> static inline V broadcast(V a, V *) { return a; }
template <class V, class A, class C = typename traits<V>::element,
          class = typename std::enable_if<traits<A>::count == 1 &&
                                          (std::is_same<A, C>::value || std::is_floating_point<C>::value ||
                                           (std::is_integral<A>::value && !std::is_same<C, bool>::value))>::type>
static inline V broadcast(A a, V *) { return make<V>(a); }

} // namespace detail

#define WEFT__SKIP(...)
#define WEFT__BROADCAST(name, ...)                                                                                     \
    template <class... A, class V = typename detail::first_vector<A...>::type>                                         \
    static inline auto (name)(A... a) -> decltype((weft::name)(detail::broadcast(a, (V *)nullptr)...)) {               \
        return (weft::name)(detail::broadcast(a, (V *)nullptr)...);                                                    \
    }

WEFT__COMPARISONS(WEFT__BROADCAST, )
WEFT__ON_BITS(WEFT__SKIP, WEFT__BROADCAST, )
WEFT__ON_NUMBERS(WEFT__SKIP, WEFT__BROADCAST, WEFT__BROADCAST, )
WEFT__ON_INTEGERS(WEFT__SKIP, WEFT__BROADCAST, )
WEFT__ON_FLOATS(WEFT__SKIP, WEFT__BROADCAST, WEFT__BROADCAST, )
WEFT__BROADCAST(fma, )

// Nothing converts to a half by itself, so its matrices take here the integers that its vectors take.
#define WEFT__SCALING                                                                                                  \
    template <class M, class A, class C = typename detail::traits<M>::element,                                         \
              class = typename std::enable_if<!detail::traits<M>::count && std::is_same<C, weft_half>::value &&        \
                                              std::is_integral<A>::value>::type>                                       \
    static inline M
WEFT__SCALING mul(M a, A b) { return scale(a, cast<C>(b)); }
WEFT__SCALING mul(A a, M b) { return scale(b, cast<C>(a)); }
WEFT__SCALING div(M a, A b) { return div_scalar(a, cast<C>(b)); }

#define WEFT__IF_OURS(A, B)                                                                                            \
    class = typename std::enable_if<detail::traits<A>::is_ours || detail::traits<B>::is_ours>::type
#define WEFT__PREFIX(symbol, name)                                                                                     \
    template <class A, WEFT__IF_OURS(A, A)>                                                                            \
    static inline auto operator symbol(A a) -> decltype(weft::name(a)) { return weft::name(a); }
#define WEFT__INFIX(symbol, name)                                                                                      \
    template <class A, class B, WEFT__IF_OURS(A, B)>                                                                   \
    static inline auto operator symbol(A a, B b) -> decltype(weft::name(a, b)) { return weft::name(a, b); }
#define WEFT__ASSIGNING(symbol, name)                                                                                  \
    WEFT__INFIX(symbol, name)                                                                                          \
    template <class A, class B, WEFT__IF_OURS(A, A)>                                                                   \
    static inline auto operator symbol##=(A &a, B b) -> decltype(a = weft::name(a, b)) { return a = weft::name(a, b); }
#define WEFT__LOGIC(V)                                                                                                 \
    static inline V operator!(V a) { return bit_not(a); }                                                              \
    static inline V operator&&(V a, V b) { return bit_and(a, b); }                                                     \
    static inline V operator||(V a, V b) { return bit_or(a, b); }

WEFT__PREFIX(-, neg) WEFT__PREFIX(~, bit_not)
WEFT__INFIX(==, eq) WEFT__INFIX(!=, ne) WEFT__INFIX(<, lt) WEFT__INFIX(<=, le) WEFT__INFIX(>, gt) WEFT__INFIX(>=, ge)
WEFT__ASSIGNING(+, add) WEFT__ASSIGNING(-, sub) WEFT__ASSIGNING(*, mul) WEFT__ASSIGNING(/, div) WEFT__ASSIGNING(%, rem)
WEFT__ASSIGNING(&, bit_and) WEFT__ASSIGNING(|, bit_or) WEFT__ASSIGNING(^, bit_xor)
WEFT__ASSIGNING(<<, shift_left) WEFT__ASSIGNING(>>, shift_right)
WEFT__LOGIC(bool2) WEFT__LOGIC(bool3) WEFT__LOGIC(bool4)

} // namespace weft

#undef WEFT__TRAITS
#undef WEFT__VECTOR_TRAITS
#undef WEFT__FLOAT_TRAITS
#undef WEFT__SKIP
#undef WEFT__BROADCAST
#undef WEFT__SCALING
#undef WEFT__IF_OURS
#undef WEFT__PREFIX
#undef WEFT__INFIX
#undef WEFT__ASSIGNING
#undef WEFT__LOGIC

#endif
