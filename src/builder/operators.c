// The operators of C, on scalars, vectors, matrices and pointers.
#include "builder/memory.h"
#include "builder/operands.h"

static weft_kind kind_of(const weft_builder *b, weft_value value) { return weft_type_kind(weft_value_type(b, value)); }

static weft_value binary(weft_builder *b, const char *action, weft__domain domain, weft__op op, weft_value x,
                         weft_value y) {
    return weft__operands_map(b, action, domain, weft__formula_binary, op, 2, (weft_value[]){x, y});
}

static bool are_like_pointers(const weft_type *x, const weft_type *y) {
    return x->kind == WEFT_KIND_POINTER && y->kind == WEFT_KIND_POINTER && x->element == y->element;
}

// ---- Arithmetic ----

static weft_value arithmetic(weft_builder *b, const char *action, weft__op op, weft_value x, weft_value y) {
    if (kind_of(b, x) == WEFT_KIND_MATRIX || kind_of(b, y) == WEFT_KIND_MATRIX)
        return weft__matrix_arithmetic(b, action, op, x, y);
    return binary(b, action, DOMAIN_NUMBERS, op, x, y);
}

weft_value weft_add(weft_builder *b, weft_value x, weft_value y) {
    const weft__value *left = weft__value_use(b, x), *right = weft__value_use(b, y);
    if (!left || !right) return 0;
    if (left->type->kind == WEFT_KIND_POINTER && weft__type_is_integer(right->type))
        return weft__pointer_move(b, left, right, false);
    if (right->type->kind == WEFT_KIND_POINTER && weft__type_is_integer(left->type))
        return weft__pointer_move(b, right, left, false);
    return arithmetic(b, "add", OP_ADD, x, y);
}

weft_value weft_sub(weft_builder *b, weft_value x, weft_value y) {
    const weft__value *left = weft__value_use(b, x), *right = weft__value_use(b, y);
    if (!left || !right) return 0;
    if (left->type->kind == WEFT_KIND_POINTER && weft__type_is_integer(right->type))
        return weft__pointer_move(b, left, right, true);
    if (!are_like_pointers(left->type, right->type)) return arithmetic(b, "subtract", OP_SUB, x, y);
    weft__part bytes = weft__part_op2(b, OP_SUB, left->parts[POINTER_OFFSET], right->parts[POINTER_OFFSET]);
    weft__part elements = weft__part_with(b, OP_DIV, bytes, left->type->element->size);
    return weft__value_copy(b, WEFT_LONG, &elements);
}

weft_value weft_mul(weft_builder *b, weft_value x, weft_value y) { return arithmetic(b, "multiply", OP_MUL, x, y); }
weft_value weft_div(weft_builder *b, weft_value x, weft_value y) { return arithmetic(b, "divide", OP_DIV, x, y); }

weft_value weft_rem(weft_builder *b, weft_value x, weft_value y) {
    const weft__value *left = weft__value_use(b, x), *right = weft__value_use(b, y);
    if (!left || !right) return 0;
    if (weft__scalar_is_float(left->type->scalar) || weft__scalar_is_float(right->type->scalar))
        return weft__builder_refuse(b, "cannot apply %% to %s and %s: use fmod()", left->type->name, right->type->name);
    return binary(b, "apply % to", DOMAIN_INTEGERS, OP_REM, x, y);
}

weft_value weft_neg(weft_builder *b, weft_value x) {
    if (kind_of(b, x) != WEFT_KIND_MATRIX)
        return weft__operands_map(b, "negate", DOMAIN_NUMBERS, weft__formula_unary, OP_NEG, 1, &x);
    const weft_type *type = weft_value_type(b, x);
    weft_value columns[4];
    for (uint32_t i = 0; i < type->count; i++) columns[i] = weft_neg(b, weft_member(b, x, i));
    return weft_make(b, type, type->count, columns);
}

// ---- Bits ----

weft_value weft_bit_and(weft_builder *b, weft_value x, weft_value y) {
    return binary(b, "apply & to", DOMAIN_BITS, OP_AND, x, y);
}

weft_value weft_bit_or(weft_builder *b, weft_value x, weft_value y) {
    return binary(b, "apply | to", DOMAIN_BITS, OP_OR, x, y);
}

weft_value weft_bit_xor(weft_builder *b, weft_value x, weft_value y) {
    return binary(b, "apply ^ to", DOMAIN_BITS, OP_XOR, x, y);
}

weft_value weft_bit_not(weft_builder *b, weft_value x) {
    return weft__operands_map(b, "apply ~ to", DOMAIN_BITS, weft__formula_unary, OP_NOT, 1, &x);
}

static weft_value shift(weft_builder *b, const char *action, weft__op op, weft_value x, weft_value count) {
    const weft__value *left = weft__value_use(b, x), *right = weft__value_use(b, count);
    if (!left || !right) return 0;
    const weft_type *type = left->type, *count_type = right->type;
    uint32_t length = type->count > count_type->count ? type->count : count_type->count;
    if (!weft__type_is_componentwise(type) || !weft__type_is_componentwise(count_type) ||
        weft__scalar_is_float(type->scalar) || weft__scalar_is_float(count_type->scalar) ||
        (type->count > 1 && count_type->count > 1 && type->count != count_type->count))
        return weft__operands_refuse(b, action, 2, (weft_value[]){x, count});
    bool promotes = type->kind == WEFT_KIND_SCALAR || type->scalar == WEFT_SCALAR_BOOL;
    type = weft_vector_type(promotes ? weft__scalar_promoted(type->scalar) : type->scalar, length);
    x = weft_convert(b, type, x);
    return binary(b, action, DOMAIN_INTEGERS, op, x, weft_convert(b, type, count));
}

weft_value weft_shift_left(weft_builder *b, weft_value x, weft_value count) {
    return shift(b, "apply << to", OP_SHL, x, count);
}

weft_value weft_shift_right(weft_builder *b, weft_value x, weft_value count) {
    return shift(b, "apply >> to", OP_SHR, x, count);
}

// ---- Comparisons ----

static weft__part swapped(weft_builder *b, weft__op op, weft_scalar scalar, const weft__part *x) {
    return weft__part_binary(b, op, scalar, x[1], x[0]);
}

static weft_value compare(weft_builder *b, weft__formula *formula, weft__op op, weft_value x, weft_value y) {
    const weft__value *left = weft__value_use(b, x), *right = weft__value_use(b, y);
    if (!left || !right) return 0;
    if (!are_like_pointers(left->type, right->type))
        return weft__operands_map(b, "compare", DOMAIN_ORDERED, formula, op, 2, (weft_value[]){x, y});
    weft__part holds =
        formula(b, op, WEFT_SCALAR_LONG, (weft__part[]){left->parts[POINTER_OFFSET], right->parts[POINTER_OFFSET]});
    if (op == OP_EQ || op == OP_NE) {
        weft__part roots = weft__part_op2(b, op, left->parts[POINTER_ROOT], right->parts[POINTER_ROOT]);
        holds = weft__part_op2(b, op == OP_EQ ? OP_AND : OP_OR, roots, holds);
    }
    return weft__value_copy(b, WEFT_BOOL, &holds);
}

weft_value weft_eq(weft_builder *b, weft_value x, weft_value y) {
    return compare(b, weft__formula_binary, OP_EQ, x, y);
}
weft_value weft_ne(weft_builder *b, weft_value x, weft_value y) {
    return compare(b, weft__formula_binary, OP_NE, x, y);
}
weft_value weft_lt(weft_builder *b, weft_value x, weft_value y) {
    return compare(b, weft__formula_binary, OP_LT, x, y);
}
weft_value weft_le(weft_builder *b, weft_value x, weft_value y) {
    return compare(b, weft__formula_binary, OP_LE, x, y);
}
weft_value weft_gt(weft_builder *b, weft_value x, weft_value y) { return compare(b, swapped, OP_LT, x, y); }
weft_value weft_ge(weft_builder *b, weft_value x, weft_value y) { return compare(b, swapped, OP_LE, x, y); }

// ---- Logic ----

// A scalar, vector or pointer as bools. Anything else is left for the operator to refuse.
static weft_value to_bools(weft_builder *b, weft_value value) {
    const weft_type *type = weft_value_type(b, value);
    if (type && type->kind == WEFT_KIND_POINTER) return weft_cast(b, WEFT_BOOL, value);
    if (!type || !weft__type_is_componentwise(type)) return value;
    return weft_convert(b, weft_vector_type(WEFT_SCALAR_BOOL, type->count), value);
}

static weft_value logic(weft_builder *b, const char *action, weft__op op, weft_value x, weft_value y) {
    x = to_bools(b, x);
    return binary(b, action, DOMAIN_ORDERED, op, x, to_bools(b, y));
}

weft_value weft_and(weft_builder *b, weft_value x, weft_value y) { return logic(b, "apply && to", OP_AND, x, y); }
weft_value weft_or(weft_builder *b, weft_value x, weft_value y) { return logic(b, "apply || to", OP_OR, x, y); }

weft_value weft_not(weft_builder *b, weft_value x) {
    x = to_bools(b, x);
    return weft__operands_map(b, "apply ! to", DOMAIN_ORDERED, weft__formula_unary, OP_NOT, 1, &x);
}

// ---- Choices ----

// The type that both choices convert to, with at least `length` components. NULL if there is none.
static const weft_type *choice_type(weft_builder *b, const weft_type *x, const weft_type *y, uint32_t length) {
    if (are_like_pointers(x, y) && length == 1) return weft_pointer_type(b, x->element, x->qualifiers | y->qualifiers);
    if (x == y && length == 1) return x;
    weft_scalar scalar = x->scalar > y->scalar ? x->scalar : y->scalar;
    if (x->kind == WEFT_KIND_MATRIX && y->kind == WEFT_KIND_MATRIX && x->count == y->count && length == 1)
        return weft_matrix_type(scalar, x->count);
    if (!weft__type_is_componentwise(x) || !weft__type_is_componentwise(y)) return NULL;
    if (length == 1) length = x->count > y->count ? x->count : y->count;
    if ((x->count > 1 && x->count != length) || (y->count > 1 && y->count != length)) return NULL;
    if (x->scalar != y->scalar && (x->count == 1 || y->count == 1)) scalar = weft__scalar_promoted(scalar);
    return weft_vector_type(scalar, length);
}

weft_value weft_ite(weft_builder *b, weft_value condition, weft_value if_true, weft_value if_false) {
    const weft__value *test = weft__value_use(b, condition);
    const weft__value *x = weft__value_use(b, if_true), *y = weft__value_use(b, if_false);
    if (!test || !x || !y) return 0;
    if (!weft__type_is_componentwise(test->type) || weft__scalar_is_float(test->type->scalar))
        return weft__builder_refuse(b, "a choice is made by a bool or a bool vector, not by %s", test->type->name);
    uint32_t length = test->type->count;
    const weft_type *type = choice_type(b, x->type, y->type, length);
    if (!type)
        return weft__builder_refuse(b, "cannot choose between %s and %s%s%s", x->type->name, y->type->name,
                                    length > 1 ? " by " : "", length > 1 ? test->type->name : "");
    test = weft__value_use(b, to_bools(b, condition));
    x = weft__value_use(b, weft_convert(b, type, if_true));
    y = weft__value_use(b, weft_convert(b, type, if_false));
    weft__part *parts = weft__value_allocate(b, type);
    if (!test || !x || !y || !parts) return 0;
    for (uint32_t i = 0; i < type->part_count; i++)
        parts[i] = weft__part_select(b, test->parts[length > 1 ? i : 0], x->parts[i], y->parts[i]);
    return weft__value_adopt(b, type, parts);
}

weft_value weft_select(weft_builder *b, weft_value if_false, weft_value if_true, weft_value condition) {
    return weft_ite(b, condition, if_true, if_false);
}
