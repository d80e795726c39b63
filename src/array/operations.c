// The rules of each operation: what it refuses, and the type, size and length that it gives. Conversions are apart.
#include "array/node.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define INVALID WEFT_ERR_INVALID_ARGUMENT
#define OPERANDS(...) sizeof((weft_array *[]){__VA_ARGS__}) / sizeof(weft_array *), ((weft_array *[]){__VA_ARGS__})

static const char *name_of(weft__array_op op) { return weft__array_ops[op].name; }
static weft_dtype as_read(const weft_array *x) { return weft__dtype_as_read(x->dtype, x->is_normalized); }

// ---- What all operations share ----

weft_array *weft__array_unusable(weft__array_op op, uint32_t count, weft_array *const *operands) {
    for (uint32_t i = 0; i < count; i++) {
        weft_array *operand = operands ? operands[i] : NULL;
        if (!operand) return weft__array_refuse(INVALID, "%s: operand %u is NULL", name_of(op), i + 1);
        if (operand->error) {
            weft_array_retain(operand);
            return operand;
        }
        if (operand->is_doubles && op != WEFT__ARRAY_FROUND && op != WEFT__ARRAY_COPY)
            return weft__array_refuse(INVALID, "%s: only fround reads float64 data, such as %s: convert it to float32",
                                      name_of(op), weft__title_of(operand).text);
    }
    return NULL;
}

weft_array *weft__array_mismatch(weft__array_op op, const char *problem, const weft_array *x, const weft_array *y) {
    if (!y)
        return weft__array_refuse(INVALID, "%s: %s, but the operand is %s", name_of(op), problem,
                                  weft__title_of(x).text);
    return weft__array_refuse(INVALID, "%s: %s, but the operands are %s and %s", name_of(op), problem,
                              weft__title_of(x).text, weft__title_of(y).text);
}

weft_array *weft__array_make_rowwise(weft_array *shape, uint32_t count, weft_array *const *operands) {
    const weft_array *first = NULL;
    for (uint32_t i = 0; i < count; i++) {
        if (operands[i]->is_constant) continue;
        if (!first) first = operands[i];
        if (operands[i]->length != first->length)
            return weft__array_mismatch(shape->op, "lengths must be equal", first, operands[i]);
    }
    shape->is_constant = !first;
    return weft__array_make(shape, first ? first->length : 1, count, operands);
}

// A literal alone is a float32 constant.
static weft_array *alone(weft_array *x) {
    if (weft__is_literal(x)) return weft_array_copy(x);
    weft_array_retain(x);
    return x;
}

// ---- Lane by lane ----

static weft_array *arithmetic(weft__array_op op, uint32_t count, weft_array *const *operands) {
    if (count == 1 && weft__array_ops[op].most > 1) return alone(operands[0]);
    weft_array shape = {.op = op};
    for (uint32_t i = 0; i < count; i++) {
        shape.size = weft__max(shape.size, operands[i]->size);
        if (!weft__is_literal(operands[i])) shape.dtype = weft__dtype_promote(shape.dtype, as_read(operands[i]));
    }
    if (!shape.dtype || weft__array_ops[op].class == WEFT__CLASS_REAL) shape.dtype = WEFT_DTYPE_FLOAT32;
    return weft__array_make_rowwise(&shape, count, operands);
}

static bool spreads_to(const weft_array *x, uint32_t size) { return x->size == 1 || x->size == size; }

static weft_array *comparison(weft__array_op op, weft_array *const *operands) {
    const weft_array *x = operands[0], *y = operands[1];
    weft_array shape = {.op = op, .dtype = WEFT_DTYPE_UINT32, .size = weft__max(x->size, y->size)};
    if (!spreads_to(x, shape.size) || !spreads_to(y, shape.size))
        return weft__array_mismatch(op, "sizes must be equal, or one must be 1", x, y);
    return weft__array_make_rowwise(&shape, 2, operands);
}

static weft_array *selection(weft_array *const *operands) {
    const weft_array *condition = operands[0], *x = operands[1], *y = operands[2];
    weft_array shape = {.op = WEFT__ARRAY_SELECT,
                        .dtype = weft__dtype_promote(as_read(x), as_read(y)),
                        .size = weft__max(x->size, y->size)};
    if (!spreads_to(x, shape.size) || !spreads_to(y, shape.size))
        return weft__array_mismatch(shape.op, "the choices must have equal sizes, or one must have size 1", x, y);
    if (!spreads_to(condition, shape.size))
        return weft__array_mismatch(shape.op, "the condition must have size 1 or that of the choices", condition,
                                    x->size == shape.size ? x : y);
    return weft__array_make_rowwise(&shape, 3, operands);
}

// ---- Across lanes and down rows ----

static weft_array *fold(weft__array_op op, uint32_t count, weft_array *const *operands) {
    if (count == 2 && operands[0]->size != operands[1]->size)
        return weft__array_mismatch(op, "sizes must be equal", operands[0], operands[1]);
    weft_array shape = {
        .op = op, .dtype = op == WEFT__ARRAY_EQUAL_ALL ? WEFT_DTYPE_UINT32 : WEFT_DTYPE_FLOAT32, .size = 1};
    return weft__array_make_rowwise(&shape, count, operands);
}

static weft_array *reduction(weft__array_op op, weft_array *x) {
    if (!x->length && (op == WEFT__ARRAY_MEAN || op == WEFT__ARRAY_EXTENT))
        return weft__array_mismatch(op, "there must be at least one row", x, NULL);
    if (op == WEFT__ARRAY_EXTENT) {
        weft_array shape = {.op = op, .dtype = x->dtype, .size = 2, .is_normalized = x->is_normalized};
        return weft__array_make(&shape, x->size, 1, &x);
    }
    weft_array shape = {.op = op,
                        .dtype = op == WEFT__ARRAY_MEAN ? WEFT_DTYPE_FLOAT32 : weft__dtype_widened(as_read(x)),
                        .size = x->size,
                        .is_constant = op != WEFT__ARRAY_PREFIX_SUM};
    return weft__array_make(&shape, shape.is_constant ? 1 : x->length, 1, &x);
}

// ---- Rearranging ----

static weft_array *gather(weft_array *const *operands) {
    const weft_array *ids = operands[0], *x = operands[1];
    if (ids->size != 1) return weft__array_mismatch(WEFT__ARRAY_GATHER, "the ids must have size 1", ids, x);
    weft_array shape = {.op = WEFT__ARRAY_GATHER,
                        .dtype = x->dtype,
                        .size = x->size,
                        .is_normalized = x->is_normalized,
                        .is_constant = ids->is_constant};
    return weft__array_make(&shape, ids->length, 2, operands);
}

static weft_array *interleave(uint32_t count, weft_array *const *operands) {
    if (count == 1) return alone(operands[0]);
    weft_array shape = {.op = WEFT__ARRAY_INTERLEAVE};
    for (uint32_t i = 0; i < count; i++) {
        shape.dtype = weft__dtype_promote(shape.dtype, as_read(operands[i]));
        if ((shape.size += operands[i]->size) > WEFT__MOST_ELEMENTS) break;
    }
    return weft__array_make_rowwise(&shape, count, operands);
}

weft_array *weft__array_labelled_swizzle(weft_array *x, uint32_t count, const uint32_t *columns, const char *label) {
    weft_array *unusable = weft__array_unusable(WEFT__ARRAY_SWIZZLE, 1, &x);
    if (unusable) return unusable;
    if (!count || !columns)
        return weft__array_refuse(INVALID, "swizzle: no columns of %s are listed", weft__title_of(x).text);
    weft_array shape = {.op = WEFT__ARRAY_SWIZZLE,
                        .dtype = x->dtype,
                        .size = count,
                        .is_normalized = x->is_normalized,
                        .is_view = true,
                        .label = label,
                        .payload = (void *)columns,
                        .payload_size = count * sizeof *columns};
    for (uint32_t i = 0; i < count; i++) {
        if (columns[i] >= x->size)
            return weft__array_refuse(INVALID, "swizzle: there is no column %u in %s", columns[i],
                                      weft__title_of(x).text);
        shape.is_view &= columns[i] == columns[0] + i;
    }
    if (shape.is_view) shape.offset = (uint64_t)columns[0] * weft_dtype_width(x->dtype);
    return weft__array_make_rowwise(&shape, 1, &x);
}

weft_array *weft_array_swizzle(weft_array *x, uint32_t count, const uint32_t *columns) {
    return weft__array_labelled_swizzle(x, count, columns, NULL);
}

weft_array *weft_array_sequence(uint64_t length, int32_t start, int32_t step) {
    if (!step) return weft__array_refuse(INVALID, "sequence: the step must not be 0");
    int32_t terms[] = {start, step};
    weft_array shape = {.op = WEFT__ARRAY_SEQUENCE,
                        .dtype = WEFT_DTYPE_SINT32,
                        .size = 1,
                        .payload = terms,
                        .payload_size = sizeof terms};
    return weft__array_make(&shape, length, 0, NULL);
}

weft_array *weft_array_segmented_map(weft_array *starts, uint64_t length) {
    weft_array shape = {.op = WEFT__ARRAY_SEGMENTED_MAP, .dtype = WEFT_DTYPE_UINT32, .size = 2};
    weft_array *unusable = weft__array_unusable(shape.op, 1, &starts);
    if (unusable) return unusable;
    if (weft__dtype_is_float(as_read(starts)) || starts->size != 1 || !starts->length)
        return weft__array_mismatch(shape.op, "the starts must be integers, of size 1 and with at least one row",
                                    starts, NULL);
    return weft__array_make(&shape, length, 1, &starts);
}

const char *weft__check_starts(const unsigned char *rows, uint64_t stride, weft_dtype dtype, uint32_t count,
                               uint32_t length) {
    int64_t previous = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t bits = weft__dtype_load(dtype, rows + i * stride);
        int64_t start = weft__dtype_is_signed(dtype) ? (int64_t)(int32_t)bits : (int64_t)bits;
        if (!i && start) return "must begin with 0";
        if (start < previous) return "must never decrease";
        previous = start;
    }
    return previous > length ? "must end at the length or below" : NULL;
}

// ---- Operations whose arguments are literals ----

static bool is_whole(double number, double least, double greatest) {
    return number >= least && number <= greatest && number == (double)(int64_t)number;
}

static bool read_whole(const weft_array *x, double least, double greatest, int64_t *number) {
    if (x->op != WEFT__ARRAY_NUMBER || !is_whole(*(const double *)x->payload, least, greatest)) return false;
    *number = (int64_t) * (const double *)x->payload;
    return true;
}

static weft_array *refuse_count(weft__array_op op, const weft_array *x) {
    return weft__array_refuse(INVALID, "%s: the length must be a whole number, 0 or more, but it is %s", name_of(op),
                              weft__title_of(x).text);
}

static weft_array *apply_sequence(uint32_t count, weft_array *const *operands) {
    int64_t numbers[] = {0, 0, 1};
    if (!read_whole(operands[0], 0, 0x1p62, &numbers[0])) return refuse_count(WEFT__ARRAY_SEQUENCE, operands[0]);
    for (uint32_t i = 1; i < count && i < WEFT__COUNT_OF(numbers); i++)
        if (!read_whole(operands[i], -0x1p62, 0x1p62, &numbers[i]))
            return weft__array_refuse(INVALID, "sequence: the %s must be a whole number, but it is %s",
                                      i == 1 ? "start" : "step", weft__title_of(operands[i]).text);
    return weft_array_sequence((uint64_t)numbers[0], (int32_t)numbers[1], (int32_t)numbers[2]);
}

static weft_array *apply_segmented_map(weft_array *const *operands) {
    int64_t length;
    return read_whole(operands[1], 0, 0x1p62, &length) ? weft_array_segmented_map(operands[0], (uint64_t)length)
                                                       : refuse_count(WEFT__ARRAY_SEGMENTED_MAP, operands[1]);
}

static weft_array *apply_swizzle(weft_array *x, const weft_array *list) {
    if (list->op != WEFT__ARRAY_LIST)
        return weft__array_mismatch(WEFT__ARRAY_SWIZZLE, "the columns must be a list, such as [2, 0]", x, list);
    const double *numbers = list->payload;
    for (uint32_t i = 0; i < list->size; i++)
        if (!is_whole(numbers[i], 0, UINT32_MAX))
            return weft__array_refuse(INVALID, "swizzle: there is no column %g in %s", numbers[i],
                                      weft__title_of(x).text);
    uint32_t *columns = weft__allocate(list->size * sizeof *columns);
    if (!columns) return weft__array_failed(NULL);
    for (uint32_t i = 0; i < list->size; i++) columns[i] = (uint32_t)numbers[i];
    weft_array *result = weft_array_swizzle(x, list->size, columns);
    weft__free(columns);
    return result;
}

// ---- Ways in ----

static weft_array *refuse_arity(weft__array_op op, uint32_t count) {
    const weft__array_op_info *info = &weft__array_ops[op];
    if (op == WEFT__ARRAY_MIN || op == WEFT__ARRAY_MAX)
        return weft__array_refuse(INVALID, "%s takes two or more operands, not %u: extent(x) reduces the rows of one",
                                  info->name, count);
    if (info->most == UINT32_MAX)
        return weft__array_refuse(INVALID, "%s takes one or more operands, not 0", info->name);
    if (info->least != info->most)
        return weft__array_refuse(INVALID, "%s takes %u to %u operands, not %u", info->name, info->least, info->most,
                                  count);
    return weft__array_refuse(INVALID, "%s takes %u operand%s, not %u", info->name, info->least,
                              info->least == 1 ? "" : "s", count);
}

static weft_array *apply(weft__array_op op, uint32_t count, weft_array *const *operands) {
    if (count < weft__array_ops[op].least || count > weft__array_ops[op].most) return refuse_arity(op, count);
    weft_array *unusable = weft__array_unusable(op, count, operands);
    if (unusable) return unusable;
    switch (weft__array_ops[op].class) {
    case WEFT__CLASS_ARITHMETIC:
    case WEFT__CLASS_REAL: return arithmetic(op, count, operands);
    case WEFT__CLASS_COMPARISON: return comparison(op, operands);
    case WEFT__CLASS_FOLD: return fold(op, count, operands);
    case WEFT__CLASS_REDUCTION: return reduction(op, operands[0]);
    default: break;
    }
    switch (op) {
    case WEFT__ARRAY_SELECT: return selection(operands);
    case WEFT__ARRAY_GATHER: return gather(operands);
    case WEFT__ARRAY_INTERLEAVE: return interleave(count, operands);
    case WEFT__ARRAY_SWIZZLE: return apply_swizzle(operands[0], operands[1]);
    case WEFT__ARRAY_SEQUENCE: return apply_sequence(count, operands);
    case WEFT__ARRAY_SEGMENTED_MAP: return apply_segmented_map(operands);
    case WEFT__ARRAY_FROUND: return weft_array_fround(operands[0]);
    default: return weft_array_copy(operands[0]);
    }
}

weft_array *weft_array_apply(const char *name, uint32_t count, weft_array *const *operands) {
    if (!name) return weft__array_refuse(INVALID, "%s was given no name", __func__);
    for (weft__array_op op = 0; op < WEFT__ARRAY_OP_COUNT; op++)
        if (weft__array_ops[op].most && !strcmp(name_of(op), name)) return apply(op, count, operands);
    return weft__array_refuse(WEFT_ERR_NOT_FOUND, "there is no operation '%.64s'", name);
}

#define UNARY(name, id)                                                                                                \
    weft_array *weft_array_##name(weft_array *x) { return apply(WEFT__ARRAY_##id, 1, &x); }
#define BINARY(name, id)                                                                                               \
    weft_array *weft_array_##name(weft_array *x, weft_array *y) { return apply(WEFT__ARRAY_##id, OPERANDS(x, y)); }

BINARY(add, ADD)
BINARY(subtract, SUBTRACT)
BINARY(multiply, MULTIPLY)
BINARY(divide, DIVIDE)
BINARY(min, MIN)
BINARY(max, MAX)
UNARY(negate, NEGATE)
UNARY(abs, ABS)
UNARY(floor, FLOOR)
UNARY(sqrt, SQRT)
UNARY(sin, SIN)
UNARY(cos, COS)
UNARY(tan, TAN)
UNARY(exp, EXP)
UNARY(log, LOG)
BINARY(equal, EQUAL)
BINARY(not_equal, NOT_EQUAL)
BINARY(less, LESS)
BINARY(less_equal, LESS_EQUAL)
BINARY(greater, GREATER)
BINARY(greater_equal, GREATER_EQUAL)
BINARY(dot, DOT)
UNARY(norm, LENGTH)
BINARY(equal_all, EQUAL_ALL)
UNARY(sum, SUM)
UNARY(mean, MEAN)
UNARY(prefix_sum, PREFIX_SUM)
UNARY(extent, EXTENT)

weft_array *weft_array_pow(weft_array *base, weft_array *exponent) {
    return apply(WEFT__ARRAY_POW, OPERANDS(base, exponent));
}

weft_array *weft_array_clamp(weft_array *x, weft_array *low, weft_array *high) {
    return apply(WEFT__ARRAY_CLAMP, OPERANDS(x, low, high));
}

weft_array *weft_array_select(weft_array *condition, weft_array *if_true, weft_array *if_false) {
    return apply(WEFT__ARRAY_SELECT, OPERANDS(condition, if_true, if_false));
}

weft_array *weft_array_gather(weft_array *ids, weft_array *x) { return apply(WEFT__ARRAY_GATHER, OPERANDS(ids, x)); }

weft_array *weft_array_interleave(uint32_t count, weft_array *const *operands) {
    return apply(WEFT__ARRAY_INTERLEAVE, count, operands);
}
