// Arrays to steps. Arithmetic is lowered once for each type and size in which some expression computes it, and anything
// else once. Graphs can be any depth, so the walk keeps its own stack.
#include "array/plan.h"
#include "base/number.h"
#include "runtime/runtime.h"

#include <math.h>

// How an array is wanted. Zero is its own value.
typedef struct context {
    weft_dtype dtype;
    uint32_t size;
    bool is_padding; // for arithmetic: its one lane is any of those past the array's own
    bool saturates;  // for a literal that is a bound: it is clamped to the type, and not wrapped
} context;

static const context own = {0};

// An array's `scratch` is a list of these.
typedef struct lowered {
    context context;
    weft__step *step;
    struct lowered *next;
} lowered;

typedef struct frame {
    weft_array *array;
    context context;
    uint32_t next; // dependency
} frame;

// ---- Contexts ----

static weft__step *find(const weft__plan *plan, const weft_array *array, context c) {
    for (const lowered *l = array->visit == plan->visit ? array->scratch : NULL; l; l = l->next)
        if (l->context.dtype == c.dtype && l->context.size == c.size && l->context.is_padding == c.is_padding &&
            l->context.saturates == c.saturates)
            return l->step;
    return NULL;
}

// How an expression that is computed as `outer` wants this part of it.
static context inner_context(const weft_array *array, context outer) {
    if (array->is_uniform) outer = (context){.dtype = outer.dtype, .size = 1};
    return outer.dtype == array->dtype && outer.size == array->size && !outer.is_padding ? own : outer;
}

static bool feeds_every_lane(const weft_array *leaf) { return leaf->size == 1 && leaf->op != WEFT__ARRAY_LIST; }

// Its own value is that of its 32-bit steps, wrapped.
static bool needs_wrapping(const weft_array *array, context c) {
    return !c.dtype && weft__is_arithmetic(array->op) && weft__dtype_widened(array->dtype) != array->dtype;
}

static bool is_bound(weft__array_op op) {
    return op == WEFT__ARRAY_MIN || op == WEFT__ARRAY_MAX || op == WEFT__ARRAY_CLAMP;
}

static uint32_t dependency_count(const frame *f) { return needs_wrapping(f->array, f->context) ? 1 : f->array->count; }

// With no array, for a leaf that gives only padding.
static frame dependency(const frame *f, uint32_t index) {
    weft_array *array = f->array;
    if (needs_wrapping(array, f->context))
        return (frame){
            array, inner_context(array, (context){.dtype = weft__dtype_widened(array->dtype), .size = array->size}), 0};
    if (array->is_view) return (frame){weft__array_source(array, index), own, 0};
    weft__link link = array->operands[index];
    weft_dtype dtype = f->context.dtype ? f->context.dtype : array->dtype;
    context c = own;
    if (link.is_inner)
        c = inner_context(link.array, f->context.dtype ? f->context : (context){.dtype = dtype, .size = array->size});
    else if (f->context.is_padding && !feeds_every_lane(link.array))
        link.array = NULL;
    else if (weft__is_literal(link.array) && weft__is_arithmetic(array->op) && dtype != WEFT_DTYPE_FLOAT32)
        c = (context){.dtype = dtype, .saturates = is_bound(array->op)};
    return (frame){link.array, c, 0};
}

// ---- Making steps ----
// Each yields NULL if memory ran out, or if it was given NULL.

static weft__step *add_step(weft__plan *plan, weft__step shape, uint32_t count, weft__step *const *operands) {
    for (uint32_t i = 0; i < count; i++)
        if (!operands[i]) return NULL;
    weft__step *step = weft__arena_allocate(&plan->arena, 1, sizeof *step + count * sizeof(weft__step *));
    if (!step || !WEFT__PUSH(&plan->arena, plan->steps, step)) return NULL;
    *step = shape;
    step->index = plan->steps.count - 1;
    step->count = count;
    step->operands = (weft__step **)(step + 1);
    for (uint32_t i = 0; i < count; i++) step->operands[i] = operands[i];
    return step;
}

static weft__step shape_of(const weft_array *array, weft__array_op op) {
    return (weft__step){.op = op,
                        .dtype = array->dtype,
                        .size = array->size,
                        .length = array->length,
                        .is_normalized = array->is_normalized,
                        .is_constant = array->is_constant,
                        .option = array->option,
                        .payload = array->function ? (const void *)array->function : array->payload};
}

// A step whose rows are those of its operands.
static weft__step *add_rowwise(weft__plan *plan, weft__step shape, uint32_t count, weft__step *const *operands) {
    shape.is_constant = true;
    shape.length = 1;
    for (uint32_t i = 0; i < count; i++)
        if (operands[i] && !operands[i]->is_constant) {
            shape.is_constant = false;
            shape.length = operands[i]->length;
        }
    return add_step(plan, shape, count, operands);
}

// It keeps `bits`.
static weft__step *add_constant(weft__plan *plan, weft_dtype dtype, uint32_t size, const void *bits) {
    weft__step shape = {.op = WEFT__ARRAY_CONSTANT, .dtype = dtype, .size = size, .payload = bits};
    return bits ? add_rowwise(plan, shape, 0, NULL) : NULL;
}

static weft__step *add_integers(weft__plan *plan, uint32_t count, const void *integers) {
    return add_constant(plan, WEFT_DTYPE_SINT32, count,
                        weft__arena_copy(&plan->arena, integers, count * sizeof(int32_t)));
}

// Not inlined, so that no conversion can move out of the floating-point mode.
__attribute__((noinline)) static uint32_t literal_bits(double number, context c) {
    if (!c.dtype) return weft__float_bits((float)number);
    if (c.saturates)
        number = fmax(fmin(number, (double)weft__dtype_greatest(c.dtype)), (double)weft__dtype_least(c.dtype));
    return (uint32_t)(int64_t)fmod(number, 0x1p32);
}

static weft__step *lower_constant(weft__plan *plan, const weft_array *array, context c) {
    uint32_t *bits = WEFT__NEW(&plan->arena, uint32_t, array->size), width = weft_dtype_width(array->dtype);
    if (!bits) return NULL;
    for (size_t i = 0; i < array->size; i++)
        bits[i] = weft__is_literal(array) ? literal_bits(((const double *)array->payload)[i], c)
                                          : weft__dtype_load(array->dtype, (const char *)array->payload + i * width);
    weft__step shape = shape_of(array, WEFT__ARRAY_CONSTANT);
    shape.payload = bits;
    if (c.dtype) shape.dtype = c.dtype;
    return add_step(plan, shape, 0, NULL);
}

// Folds from the left, two at a time.
static weft__step *add_chain(weft__plan *plan, weft__step shape, uint32_t count, weft__step *const *operands) {
    weft__step *result = operands[0];
    for (uint32_t i = 1; i < count && result && operands[i]; i++) {
        uint32_t left = result->size, right = operands[i]->size;
        shape.size = shape.op == WEFT__ARRAY_INTERLEAVE ? left + right : left > right ? left : right;
        result = add_rowwise(plan, shape, 2, (weft__step *[]){result, operands[i]});
    }
    return plan->arena.failed ? NULL : result;
}

static weft__step *lower_arithmetic(weft__plan *plan, const frame *f, weft__step **operands) {
    const weft_array *array = f->array;
    weft__step shape = {.op = array->op, .dtype = array->dtype, .size = array->size};
    if (f->context.dtype) {
        shape.dtype = f->context.dtype;
        shape.size = f->context.size;
    }
    for (uint32_t i = 0; i < array->count; i++) {
        weft__step *x = operands[i];
        if (x->size == shape.size || feeds_every_lane(array->operands[i].array)) continue;
        weft__step pad = {
            .op = WEFT__ARRAY_PAD, .dtype = x->dtype, .size = shape.size, .is_normalized = x->is_normalized};
        if (!(operands[i] = add_rowwise(plan, pad, 1, &x))) return NULL;
    }
    return weft__array_ops[array->op].most == UINT32_MAX ? add_chain(plan, shape, array->count, operands)
                                                         : add_rowwise(plan, shape, array->count, operands);
}

// The whole number that compares with every integer as `number` does, on that side of `op`. Infinite if there is none.
static double whole_equivalent(weft__array_op op, bool is_on_left, double number) {
    if (op == WEFT__ARRAY_EQUAL || op == WEFT__ARRAY_NOT_EQUAL) return number == trunc(number) ? number : INFINITY;
    bool rounds_up_on_right = op == WEFT__ARRAY_LESS || op == WEFT__ARRAY_GREATER_EQUAL;
    return rounds_up_on_right != is_on_left ? ceil(number) : floor(number);
}

static bool holds_for(weft__array_op op, double x, double y) {
    switch (op) {
    case WEFT__ARRAY_EQUAL: return x == y;
    case WEFT__ARRAY_NOT_EQUAL: return x != y;
    case WEFT__ARRAY_LESS: return x < y;
    case WEFT__ARRAY_LESS_EQUAL: return x <= y;
    case WEFT__ARRAY_GREATER: return x > y;
    default: return x >= y;
    }
}

// Integers meet a literal in their own type, so that it keeps all its bits. One that is out of their range gives all of
// them the same answer. The end of the range cannot always stand for that, since `x < c` fails and `x <= c` holds for
// some x whatever c is, so a second constant can force the missing answer. One kernel then serves every number.
static weft__step *compare_with_literal(weft__plan *plan, const weft_array *array, uint32_t side,
                                        weft__step **operands) {
    const weft_array *literal = array->operands[side].array;
    weft_dtype dtype = weft__dtype_widened(operands[1 - side]->dtype);
    double least = (double)weft__dtype_least(dtype), greatest = (double)weft__dtype_greatest(dtype);
    bool holds_for_equals = holds_for(array->op, 0, 0);
    uint32_t *numbers = WEFT__NEW(&plan->arena, uint32_t, literal->size);
    uint32_t *limits = WEFT__NEW(&plan->arena, uint32_t, literal->size);
    if (!numbers || !limits) return NULL;
    for (uint32_t i = 0; i < literal->size; i++) {
        double number = whole_equivalent(array->op, side == 0, ((const double *)literal->payload)[i]);
        double nearest = fmax(fmin(number, greatest), least);
        numbers[i] = (uint32_t)(int64_t)nearest;
        limits[i] = side ? holds_for(array->op, nearest, number) : holds_for(array->op, number, nearest);
    }
    operands[side] = add_constant(plan, dtype, literal->size, numbers);
    weft__step *parts[2];
    parts[0] = add_step(plan, shape_of(array, array->op), 2, operands);
    parts[1] = add_constant(plan, array->dtype, literal->size, limits);
    return add_step(plan, shape_of(array, holds_for_equals ? WEFT__ARRAY_MIN : WEFT__ARRAY_MAX), 2, parts);
}

static weft__step *lower_comparison(weft__plan *plan, const weft_array *array, weft__step **operands) {
    for (uint32_t side = 0; side < 2; side++) {
        const weft__step *other = operands[1 - side];
        if (weft__is_literal(array->operands[side].array) &&
            !weft__dtype_is_float(weft__dtype_as_read(other->dtype, other->is_normalized)))
            return compare_with_literal(plan, array, side, operands);
    }
    return add_step(plan, shape_of(array, array->op), 2, operands);
}

// Reductions work on 32 bits, so a narrow extent takes one more step.
static weft__step *lower_reduction(weft__plan *plan, const weft_array *array, weft__step *x) {
    weft__step shape = shape_of(array, array->op);
    if (!x->length) return add_step(plan, shape_of(array, WEFT__ARRAY_ZERO), 0, NULL);
    shape.dtype = weft__dtype_widened(array->dtype);
    shape.is_stored = true;
    weft__step *step = add_step(plan, shape, 1, &x);
    if (step && step->dtype != array->dtype) step = add_step(plan, shape_of(array, WEFT__ARRAY_WRAP), 1, &step);
    if (!step) return NULL;
    step->is_stored = true;
    step->is_kept = array->op != WEFT__ARRAY_PREFIX_SUM; // which is as large as its operand, so the splitter decides
    return step;
}

static weft__step *lower_segmented_map(weft__plan *plan, weft_array *array, weft__step *starts) {
    const weft_array *given = array->operands[0].array;
    const unsigned char *known = given->op == WEFT__ARRAY_CONSTANT ? given->payload
                                 : given->host                     ? given->host->first_row
                                                                   : NULL;
    const char *problem =
        known ? weft__check_starts(known, given->stride, given->dtype, given->length, array->length) : NULL;
    if (problem) {
        weft__fail(plan->error, WEFT_ERR_INVALID_ARGUMENT, "segmentedMap: for a length of %u, the starts in %s %s",
                   array->length, weft__title_of(given).text, problem);
        return NULL;
    }
    if (!known) {
        if (!weft__is_loaded(starts)) starts->is_stored = true;
        weft__step check = {
            .op = WEFT__ARRAY_CHECK_STARTS, .size = 1, .option = array->length, .payload = given, .is_stored = true};
        if (!add_step(plan, check, 1, &starts)) return NULL;
    }
    return add_step(plan, shape_of(array, array->op), 2,
                    (weft__step *[]){starts, add_integers(plan, 1, &starts->length)});
}

static void want_result(weft__step *step) {
    bool is_there = step->op == WEFT__ARRAY_INPUT || (!step->is_inner && step->array->is_evaluated);
    if (!is_there) step->is_stored = step->is_kept = true;
}

// A whole chain of views is one step. If they are all swizzles it takes lanes of the base, and so fuses.
static weft__step *lower_view(weft__plan *plan, const weft_array *array, weft__step *base) {
    weft__view_path path = weft__array_path(array);
    if (path.stride) {
        want_result(base);
        return add_step(plan, shape_of(array, WEFT__ARRAY_VIEW), 0, NULL);
    }
    uint32_t *columns = WEFT__NEW(&plan->arena, uint32_t, array->size);
    if (!columns) return NULL;
    for (uint32_t i = 0; i < array->size; i++)
        columns[i] = (uint32_t)(path.offset / weft_dtype_width(array->dtype)) + i;
    weft__step shape = shape_of(array, WEFT__ARRAY_SWIZZLE);
    shape.payload = columns;
    return add_step(plan, shape, 1, &base);
}

static weft__step *lower_operation(weft__plan *plan, const frame *f, weft__step **operands) {
    weft_array *array = f->array;
    weft__step shape = shape_of(array, array->op);
    if (array->is_view) return lower_view(plan, array, operands[0]);
    if (needs_wrapping(array, f->context)) return add_step(plan, shape_of(array, WEFT__ARRAY_WRAP), 1, operands);
    if (weft__is_arithmetic(array->op)) return lower_arithmetic(plan, f, operands);
    if (weft__array_ops[array->op].class == WEFT__CLASS_REDUCTION) return lower_reduction(plan, array, operands[0]);
    if (weft__array_ops[array->op].class == WEFT__CLASS_COMPARISON) return lower_comparison(plan, array, operands);
    switch (array->op) {
    case WEFT__ARRAY_INTERLEAVE: return add_chain(plan, shape, array->count, operands);
    case WEFT__ARRAY_SEGMENTED_MAP: return lower_segmented_map(plan, array, operands[0]);
    case WEFT__ARRAY_SEQUENCE: return add_step(plan, shape, 1, (weft__step *[]){add_integers(plan, 2, array->payload)});
    case WEFT__ARRAY_GATHER:
        return add_step(plan, shape, 3,
                        (weft__step *[]){operands[0], operands[1], add_integers(plan, 1, &operands[1]->length)});
    default: return add_step(plan, shape, array->count, operands);
    }
}

// ---- What is there already ----

static weft_status check_owner(const weft__plan *plan, const weft_array *array, const weft__store *store,
                               const char *how) {
    const weft_device *owner = store ? store->buffer->storage->device : NULL,
                      *device = weft_stream_device(plan->stream);
    if (!owner || owner == device) return WEFT_OK;
    return weft__fail(plan->error, WEFT_ERR_INVALID_ARGUMENT, "%s %s on another device (%s) than the stream's (%s)",
                      weft__title_of(array).text, how, weft_device_backend(owner), weft_device_backend(device));
}

static weft_status check_own_result(const weft__plan *plan, const weft_array *array) {
    if (!weft__plan_may_use(plan, array->result_journal))
        return weft__fail(plan->error, WEFT_ERR_INVALID_ARGUMENT,
                          "%s was evaluated on a recording that has not been submitted", weft__title_of(array).text);
    return check_owner(plan, array, array->result.store, "lies");
}

static bool is_host_constant(const weft_array *array) {
    return weft__is_literal(array) || array->op == WEFT__ARRAY_CONSTANT;
}

static const weft__inner_result *find_inner(const weft__plan *plan, const weft_array *array, context c) {
    const weft__inner_result *inner = array->inner;
    while (inner && (inner->dtype != c.dtype || inner->size != c.size || inner->is_padding != c.is_padding ||
                     !weft__plan_may_use(plan, inner->journal)))
        inner = inner->next;
    return inner;
}

// `inner` is NULL for its own result.
static weft__step *load_result(weft__plan *plan, const weft_array *array, const weft__inner_result *inner) {
    weft__step shape = shape_of(array, WEFT__ARRAY_INPUT);
    shape.rows = array->result;
    if (inner) {
        shape.dtype = inner->dtype;
        shape.size = inner->size;
        shape.is_constant = inner->is_constant;
        shape.length = inner->is_constant ? 1 : array->length;
        shape.rows = (weft__rows){inner->store, 0, weft__step_row_bytes(&shape)};
    }

    if (inner ? check_owner(plan, array, inner->store, "was computed") : check_own_result(plan, array)) return NULL;
    return add_step(plan, shape, 0, NULL);
}

// For arithmetic that was kept in every way, in an expression with more lanes.
static weft__step *load_widened(weft__plan *plan, const weft_array *array, context c,
                                const weft__inner_result *padding) {
    weft__step spread = {.op = WEFT__ARRAY_SWIZZLE, .dtype = c.dtype, .size = c.size - array->size};
    if (!(spread.payload = WEFT__NEW(&plan->arena, uint32_t, spread.size))) return NULL;
    weft__step *parts[2];
    parts[0] = load_result(plan, array, find_inner(plan, array, (context){.dtype = c.dtype, .size = array->size}));
    parts[1] = add_rowwise(plan, spread, 1, (weft__step *[]){load_result(plan, array, padding)});
    return add_rowwise(plan, (weft__step){.op = WEFT__ARRAY_INTERLEAVE, .dtype = c.dtype, .size = c.size}, 2, parts);
}

// Sets `*step` if the array needs no operands. False after an error.
static bool lower_leaf(weft__plan *plan, const frame *f, weft__step **step) {
    weft_array *array = f->array;
    context c = f->context;

    if (array->is_destroyed)
        return !weft__fail(plan->error, WEFT_ERR_INVALID_ARGUMENT, "%s was destroyed, so it cannot be evaluated",
                           weft__title_of(array).text);
    if (is_host_constant(array)) return (*step = lower_constant(plan, array, c));
    if (!c.dtype && (array->is_evaluated || array->op == WEFT__ARRAY_INPUT))
        return (*step = load_result(plan, array, NULL));
    const weft__inner_result *inner = c.dtype ? find_inner(plan, array, c) : NULL;
    if (inner) return (*step = load_result(plan, array, inner));
    inner = find_inner(plan, array, (context){.dtype = c.dtype, .size = 1, .is_padding = true});
    if (inner && array->is_retired && weft__plan_may_use(plan, array->retiring))
        return (*step = load_widened(plan, array, c, inner));
    if (array->hold > WEFT__HOLD_RECIPE)
        return !weft__fail(plan->error, WEFT_ERR_INVALID_ARGUMENT,
                           "an outer expression must compute %s again in its own type and size, but a clean evaluation "
                           "destroyed the operands, or a target overwrote them",
                           weft__title_of(array).text);
    return !check_owner(plan, array, array->target, "has its target");
}

// ---- The walk ----

static bool remember(weft__plan *plan, const frame *f, weft__step *step) {
    weft_array *array = f->array;
    lowered *l = step ? WEFT__NEW(&plan->arena, lowered, 1) : NULL;
    if (!l) return false;
    *l = (lowered){f->context, step, array->visit == plan->visit ? array->scratch : NULL};
    array->visit = plan->visit;
    array->scratch = l;
    step->array = array;
    step->is_inner = f->context.dtype;
    step->is_padding = f->context.is_padding;
    if (array->hold <= WEFT__HOLD_RECIPE) step->generation = array->generation;
    // Whoever gave it a target expects it there, once anything needs it.
    if (array->target && !step->is_inner) want_result(step);
    return true;
}

static bool finish(weft__plan *plan, const frame *f) {
    uint32_t count = dependency_count(f);
    weft__step **operands = WEFT__NEW(&plan->arena, weft__step *, count);
    if (!operands) return false;
    for (uint32_t i = 0; i < count; i++) {
        frame needed = dependency(f, i);
        weft__step zero = {.op = WEFT__ARRAY_ZERO, .dtype = f->context.dtype, .size = 1};
        operands[i] = needed.array ? find(plan, needed.array, needed.context) : add_rowwise(plan, zero, 0, NULL);
        if (!operands[i]) return false;
    }
    return remember(plan, f, lower_operation(plan, f, operands));
}

static bool walk(weft__plan *plan, weft_array *root, context c) {
    WEFT__LIST(frame) stack = {0};
    for (frame entered = {root, c, 0};;) {
        if (entered.array && !find(plan, entered.array, entered.context)) {
            weft__step *leaf = NULL;
            if (!lower_leaf(plan, &entered, &leaf)) return false;
            if (leaf ? !remember(plan, &entered, leaf) : !WEFT__PUSH(&plan->arena, stack, entered)) return false;
        }
        if (!stack.count) return true;
        frame *top = &stack.items[stack.count - 1];
        if (top->next < dependency_count(top)) {
            entered = dependency(top, top->next++);
            continue;
        }
        if (!finish(plan, top)) return false;
        stack.count--;
        entered.array = NULL;
    }
}

static void lower_root(weft__plan *plan, weft_array *root, context c) {
    if (*plan->error) return;
    if (walk(plan, root, c))
        want_result(find(plan, root, c));
    else if (plan->arena.failed)
        weft__fail_memory(plan->error);
}

void weft__plan_lower(weft__plan *plan, weft_array *root) {
    weft_array *base = weft__array_base(root);
    lower_root(plan, base, own);
    if (base->is_evaluated) check_own_result(plan, base);
}

void weft__plan_lower_every_way(weft__plan *plan, weft_array *root) {
    static const weft_dtype outer_types[] = {WEFT_DTYPE_UINT32, WEFT_DTYPE_SINT32, WEFT_DTYPE_FLOAT32};
    lower_root(plan, root, own);
    for (size_t i = 0; i < WEFT__COUNT_OF(outer_types); i++) {
        weft_dtype dtype = outer_types[i];
        if (weft__dtype_promote(root->dtype, dtype) != dtype) continue;
        lower_root(plan, root, inner_context(root, (context){.dtype = dtype, .size = root->size}));
        lower_root(plan, root, inner_context(root, (context){.dtype = dtype, .size = 1, .is_padding = true}));
    }
}
