// The thread queries, and every built-in by its name in the C dialect.
#include "builder/parts.h"
#include "builder/resources.h"

#include <stddef.h>
#include <string.h>
#include <weft/builder_block.h>

// ---- Where a thread is ----

typedef struct query {
    const char *name;
    const char *stem; // of the one-component forms, before x, y or z
    weft__op op;
} query;

static const query queries[] = {
    {"dispatch_id", "dispatch_", OP_DISPATCH_ID}, {"dispatch_size", "dispatch_size_", OP_DISPATCH_SIZE},
    {"thread_id", "thread_", OP_THREAD_ID},       {"block_id", "block_", OP_BLOCK_ID},
    {"block_size", "block_size_", OP_BLOCK_SIZE},
};

enum { EVERY_AXIS = 3 };

static weft_value ask(weft_builder *b, weft__op op, uint32_t axis) {
    if (!weft__builder_ready(b)) return 0;
    uint32_t count = axis == EVERY_AXIS ? 3 : 1;
    weft__writer *w = weft__builder_writer(b, count);
    if (!w) return 0;
    weft__part parts[3];
    for (uint32_t k = 0; k < count; k++)
        parts[k] = weft__part_of(TYPE_I32, weft__write_axis(w, op, axis == EVERY_AXIS ? k : axis));
    return weft__value_copy(b, weft_vector_type(WEFT_SCALAR_UINT, count), parts);
}

weft_value weft_dispatch_id(weft_builder *b) { return ask(b, OP_DISPATCH_ID, EVERY_AXIS); }
weft_value weft_dispatch_size(weft_builder *b) { return ask(b, OP_DISPATCH_SIZE, EVERY_AXIS); }
weft_value weft_thread_id(weft_builder *b) { return ask(b, OP_THREAD_ID, EVERY_AXIS); }
weft_value weft_block_id(weft_builder *b) { return ask(b, OP_BLOCK_ID, EVERY_AXIS); }
weft_value weft_block_size(weft_builder *b) { return ask(b, OP_BLOCK_SIZE, EVERY_AXIS); }

weft_value weft_kernel_id(weft_builder *b) {
    if (!weft__builder_ready(b)) return 0;
    weft__part id = weft__part_argument(b, TYPE_I32, offsetof(weft__launch, kernel_id));
    return weft__value_copy(b, WEFT_UINT, &id);
}

static const query *find_query(const char *name, uint32_t *axis) {
    for (const query *q = queries; q < queries + WEFT__COUNT_OF(queries); q++) {
        *axis = EVERY_AXIS;
        if (strcmp(name, q->name) == 0) return q;
        size_t length = strlen(q->stem);
        if (strncmp(name, q->stem, length) != 0 || name[length] < 'x' || name[length] > 'z' || name[length + 1])
            continue;
        *axis = (uint32_t)(name[length] - 'x');
        return q;
    }
    return NULL;
}

// ---- By name ----

// One of the functions is set.
typedef struct builtin {
    const char *name;
    void (*statement)(weft_builder *);
    void (*check)(weft_builder *, weft_value, const char *);
    weft_value (*nullary)(weft_builder *);
    weft_value (*unary)(weft_builder *, weft_value);
    weft_value (*binary)(weft_builder *, weft_value, weft_value);
    weft_value (*ternary)(weft_builder *, weft_value, weft_value, weft_value);
} builtin;

static void unreachable_with_no_message(weft_builder *b) { weft_unreachable(b, NULL); }

// clang-format off
#define NULLARY(id) {#id, .nullary = weft_##id}
#define UNARY(id) {#id, .unary = weft_##id}
#define BINARY(id) {#id, .binary = weft_##id}
#define TERNARY(id) {#id, .ternary = weft_##id}
// clang-format on

static const builtin builtins[] = {
    UNARY(abs),
    UNARY(sign),
    UNARY(floor),
    UNARY(ceil),
    UNARY(round),
    UNARY(rint),
    UNARY(trunc),
    UNARY(fract),
    UNARY(saturate),
    UNARY(radians),
    UNARY(degrees),
    UNARY(isnan),
    UNARY(isinf),
    UNARY(isfinite),
    UNARY(sqrt),
    UNARY(rsqrt),
    UNARY(cbrt),
    UNARY(exp),
    UNARY(exp2),
    UNARY(exp10),
    UNARY(expm1),
    UNARY(log),
    UNARY(log2),
    UNARY(log10),
    UNARY(log1p),
    UNARY(sin),
    UNARY(cos),
    UNARY(tan),
    UNARY(asin),
    UNARY(acos),
    UNARY(atan),
    UNARY(sinh),
    UNARY(cosh),
    UNARY(tanh),
    UNARY(asinh),
    UNARY(acosh),
    UNARY(atanh),
    UNARY(erf),
    UNARY(clz),
    UNARY(ctz),
    UNARY(popcount),
    UNARY(reverse),
    UNARY(any),
    UNARY(all),
    UNARY(none),
    UNARY(reduce_sum),
    UNARY(reduce_product),
    UNARY(reduce_min),
    UNARY(reduce_max),
    UNARY(length),
    UNARY(length_squared),
    UNARY(normalize),
    UNARY(transpose),
    UNARY(inverse),
    UNARY(determinant),
    UNARY(translation),
    UNARY(scaling),
    UNARY(size),
    BINARY(min),
    BINARY(max),
    BINARY(fmod),
    BINARY(mod),
    BINARY(copysign),
    BINARY(step),
    BINARY(atan2),
    BINARY(pow),
    BINARY(hypot),
    BINARY(mulhi),
    BINARY(dot),
    BINARY(cross),
    BINARY(distance),
    BINARY(reflect),
    BINARY(outer_product),
    BINARY(component_product),
    BINARY(rotation),
    TERNARY(clamp),
    TERNARY(lerp),
    TERNARY(smoothstep),
    TERNARY(fma),
    TERNARY(select),
    TERNARY(ite),
    TERNARY(sincos),
    TERNARY(random_uint),
    TERNARY(random_float),
    TERNARY(faceforward),
    {"sync_block", .statement = weft_sync_block},
    {"memory_fence", .statement = weft_memory_fence},
    {"unreachable", .statement = unreachable_with_no_message},
    {"assert", .check = weft_assert},
    {"assume", .check = weft_assume},
    NULLARY(kernel_id),
    NULLARY(warp_lane_count),
    NULLARY(warp_lane_id),
    NULLARY(warp_first_active_lane),
    NULLARY(warp_is_first_active_lane),
    UNARY(warp_active_count_bits),
    UNARY(warp_active_bit_mask),
    UNARY(warp_prefix_count_bits),
    UNARY(warp_active_all),
    UNARY(warp_active_any),
    UNARY(warp_active_all_equal),
    UNARY(warp_active_sum),
    UNARY(warp_active_product),
    UNARY(warp_active_min),
    UNARY(warp_active_max),
    UNARY(warp_active_bit_and),
    UNARY(warp_active_bit_or),
    UNARY(warp_active_bit_xor),
    UNARY(warp_prefix_sum),
    UNARY(warp_prefix_product),
    UNARY(warp_read_first_active_lane),
    BINARY(warp_read_lane),
    BINARY(atomic_fetch_add),
    BINARY(atomic_fetch_sub),
    BINARY(atomic_fetch_min),
    BINARY(atomic_fetch_max),
    BINARY(atomic_fetch_and),
    BINARY(atomic_fetch_or),
    BINARY(atomic_fetch_xor),
    BINARY(atomic_exchange),
    TERNARY(atomic_compare_exchange),
};

static const builtin *find_builtin(const char *name) {
    for (const builtin *f = builtins; f < builtins + WEFT__COUNT_OF(builtins); f++)
        if (f->name[0] == name[0] && strcmp(f->name, name) == 0) return f;
    return NULL;
}

// These have optional arguments.
static const weft__method *find_ray_function(const char *name) {
    for (const weft__method *f = weft__ray_functions; f->name; f++)
        if (f->name[0] == name[0] && strcmp(f->name, name) == 0) return f;
    return NULL;
}

static weft_value call_ray_function(weft_builder *b, const weft__method *f, uint32_t count,
                                    const weft_value *arguments) {
    if (count < f->least_count || count > f->most_count)
        return f->least_count == f->most_count
                   ? weft__builder_refuse(b, "%s() takes %u arguments, not %u", f->name, f->most_count, count)
                   : weft__builder_refuse(b, "%s() takes %u to %u arguments, not %u", f->name, f->least_count,
                                          f->most_count, count);
    for (uint32_t i = 0; i < count; i++)
        if (!weft__value_use(b, arguments ? arguments[i] : 0)) return 0;
    return f->write(b, &(weft__method_call){.count = count, .arguments = arguments});
}

weft_bool weft_builtin_exists(const char *name) {
    uint32_t axis;
    return name && (find_builtin(name) || find_query(name, &axis) || find_ray_function(name));
}

weft_value weft_builtin(weft_builder *b, const char *name, uint32_t count, const weft_value *arguments) {
    if (!weft__builder_ready(b)) return 0;
    if (!name) name = "";
    uint32_t axis;
    const query *q = find_query(name, &axis);
    if (q) return count ? weft__builder_refuse(b, "%s() takes no arguments", name) : ask(b, q->op, axis);
    const builtin *f = find_builtin(name);
    const weft__method *of_rays = f ? NULL : find_ray_function(name);
    if (of_rays) return call_ray_function(b, of_rays, count, arguments);
    if (!f) return weft__builder_refuse(b, "there is no built-in function '%s'", name);

    bool takes_components = f->unary == weft_translation || f->unary == weft_scaling;
    if (takes_components && count == 3) return f->unary(b, weft_make(b, WEFT_FLOAT3, count, arguments));
    uint32_t arity = f->ternary ? 3 : f->binary ? 2 : f->unary || f->check ? 1 : 0;
    if (count != arity)
        return weft__builder_refuse(b, "%s() takes %u%s, not %u", name, arity,
                                    takes_components ? " or 3 arguments"
                                    : arity == 1     ? " argument"
                                                     : " arguments",
                                    count);
    if (f->nullary) return f->nullary(b);
    if (f->statement) {
        f->statement(b);
        return 0;
    }
    if (!arguments) return weft__builder_refuse(b, "%s() was given no arguments", name);
    if (f->unary) return f->unary(b, arguments[0]);
    if (f->binary) return f->binary(b, arguments[0], arguments[1]);
    if (f->ternary) return f->ternary(b, arguments[0], arguments[1], arguments[2]);
    if (f->check) f->check(b, arguments[0], NULL);
    return 0;
}
