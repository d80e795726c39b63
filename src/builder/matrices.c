// Matrices, whose parts are their columns in order. docs/builtins.md has each function's formula.
#include "builder/operands.h"

typedef struct matrix {
    weft_scalar working;
    uint32_t side;
    weft__part parts[16];
} matrix;

static const weft__value *use_matrix(weft_builder *b, const char *action, weft_value id) {
    const weft__value *m = weft__value_use(b, id);
    if (!m || m->type->kind == WEFT_KIND_MATRIX) return m;
    weft__operands_refuse(b, action, 1, &id);
    return NULL;
}

static matrix prepare(weft_builder *b, weft_scalar scalar, const weft__value *x) {
    matrix m = {.working = weft__working_scalar(scalar), .side = x->type->count};
    weft__operands_prepare(b, scalar, x, m.parts);
    return m;
}

static weft_scalar higher_scalar(const weft__value *x, const weft__value *y) {
    return x->type->scalar > y->type->scalar ? x->type->scalar : y->type->scalar;
}

// ---- Arithmetic ----

// Either side may be a scalar.
static weft_value per_element(weft_builder *b, weft__op op, const weft__value *x, const weft__value *y) {
    weft_scalar scalar = higher_scalar(x, y);
    matrix left = prepare(b, scalar, x), right = prepare(b, scalar, y);
    const weft_type *type = weft_matrix_type(scalar, left.side > right.side ? left.side : right.side);
    weft__part results[16];
    for (uint32_t i = 0; i < type->part_count; i++)
        results[i] = weft__part_op2(b, op, left.parts[left.side > 1 ? i : 0], right.parts[right.side > 1 ? i : 0]);
    return weft__operands_result(b, type, results);
}

// A vector is a row on the left and a column on the right.
static weft_value product(weft_builder *b, const weft__value *x, const weft__value *y) {
    weft_scalar scalar = higher_scalar(x, y);
    matrix left = prepare(b, scalar, x), right = prepare(b, scalar, y);
    size_t side = left.side, rows = x->type->part_count / side, columns = y->type->part_count / side;
    weft__part results[16];
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++) {
            const weft__part *factors = &right.parts[column * side];
            weft__part sum = weft__part_op2(b, OP_MUL, left.parts[row], factors[0]);
            for (size_t k = 1; k < side; k++)
                sum = weft__part_multiply_add(b, left.working, left.parts[k * rows + row], factors[k], sum);
            results[column * rows + row] = sum;
        }
    return weft__operands_result(b, (rows == columns ? weft_matrix_type : weft_vector_type)(scalar, left.side),
                                 results);
}

weft_value weft__matrix_arithmetic(weft_builder *b, const char *action, weft__op op, weft_value x, weft_value y) {
    const weft__value *left = weft__value_use(b, x), *right = weft__value_use(b, y);
    if (!left || !right) return 0;
    const weft_type *l = left->type, *r = right->type;
    bool sides_match = l->scalar && r->scalar && l->count == r->count;
    if (op == OP_MUL && sides_match) return product(b, left, right);
    bool adds = (op == OP_ADD || op == OP_SUB) && sides_match && l->kind == r->kind;
    bool scales = (op == OP_MUL && l->kind == WEFT_KIND_SCALAR) ||
                  ((op == OP_MUL || op == OP_DIV) && r->kind == WEFT_KIND_SCALAR);
    return adds || scales ? per_element(b, op, left, right) : weft__operands_refuse(b, action, 2, (weft_value[]){x, y});
}

weft_value weft_component_product(weft_builder *b, weft_value x, weft_value y) {
    const weft__value *left = weft__value_use(b, x), *right = weft__value_use(b, y);
    if (!left || !right) return 0;
    if (left->type->kind != WEFT_KIND_MATRIX || right->type->kind != WEFT_KIND_MATRIX ||
        left->type->count != right->type->count)
        return weft__operands_refuse(b, "apply component_product() to", 2, (weft_value[]){x, y});
    return per_element(b, OP_MUL, left, right);
}

weft_value weft_outer_product(weft_builder *b, weft_value x, weft_value y) {
    const char *action = "apply outer_product() to";
    const weft_value values[] = {x, y};
    weft__operands o;
    if (!weft__operands_gather(b, action, DOMAIN_FLOATS, 2, values, &o)) return 0;
    if (weft_value_type(b, x)->count == 1 || weft_value_type(b, y)->count == 1)
        return weft__operands_refuse(b, action, 2, values);
    weft__part results[16];
    for (uint32_t column = 0; column < o.count; column++)
        for (uint32_t row = 0; row < o.count; row++)
            results[column * o.count + row] = weft__part_op2(b, OP_MUL, o.parts[0][row], o.parts[1][column]);
    return weft__operands_result(b, weft_matrix_type(o.result, o.count), results);
}

weft_value weft_transpose(weft_builder *b, weft_value m) {
    const weft__value *x = use_matrix(b, "apply transpose() to", m);
    if (!x) return 0;
    uint32_t side = x->type->count;
    weft__part results[16];
    for (uint32_t column = 0; column < side; column++)
        for (uint32_t row = 0; row < side; row++) results[column * side + row] = x->parts[row * side + column];
    return weft__value_copy(b, x->type, results);
}

// ---- Determinants ----

// The determinant of the columns and rows whose bits are set, expanded along its first column and never fused. The
// passes share the minors that several expansions have in common.
static weft__part minor_of(weft_builder *b, const matrix *m, uint32_t columns, uint32_t rows) {
    uint32_t column = 0, terms = 0;
    while (!(columns >> column & 1)) column++;
    columns &= columns - 1;
    weft__part sum = {0};
    for (uint32_t row = 0; row < m->side; row++) {
        if (!(rows >> row & 1)) continue;
        weft__part term = m->parts[column * m->side + row];
        if (columns) term = weft__part_op2(b, OP_MUL, term, minor_of(b, m, columns, rows & ~(1U << row)));
        sum = terms ? weft__part_op2(b, terms % 2 ? OP_SUB : OP_ADD, sum, term) : term;
        terms++;
    }
    return sum;
}

weft_value weft_determinant(weft_builder *b, weft_value m) {
    const weft__value *x = use_matrix(b, "apply determinant() to", m);
    if (!x) return 0;
    matrix working = prepare(b, x->type->scalar, x);
    uint32_t all = (1U << working.side) - 1;
    weft__part determinant = minor_of(b, &working, all, all);
    return weft__operands_result(b, weft_scalar_type(x->type->scalar), &determinant);
}

weft_value weft_inverse(weft_builder *b, weft_value m) {
    const weft__value *x = use_matrix(b, "apply inverse() to", m);
    if (!x) return 0;
    matrix working = prepare(b, x->type->scalar, x);
    uint32_t side = working.side, all = (1U << side) - 1;
    weft__part results[16], scales[2];
    scales[0] = weft__part_op2(b, OP_DIV, weft__part_number(b, working.working, 1), minor_of(b, &working, all, all));
    scales[1] = weft__part_op1(b, OP_NEG, scales[0]);
    for (uint32_t column = 0; column < side; column++)
        for (uint32_t row = 0; row < side; row++) {
            weft__part minor = minor_of(b, &working, all & ~(1U << row), all & ~(1U << column));
            results[column * side + row] = weft__part_op2(b, OP_MUL, minor, scales[(column + row) % 2]);
        }
    return weft__operands_result(b, x->type, results);
}

// ---- Transforms ----

static bool is_vector3(const weft_builder *b, weft_value value) {
    const weft_type *type = weft_value_type(b, value);
    return weft_type_kind(type) == WEFT_KIND_VECTOR && type->count == 3;
}

static bool is_scalar(const weft_builder *b, weft_value value) {
    return weft_type_kind(weft_value_type(b, value)) == WEFT_KIND_SCALAR;
}

// The identity, with the three components of `vector` at `first` and every `stride` parts on.
static weft_value identity_with(weft_builder *b, weft_value vector, uint32_t first, uint32_t stride) {
    const weft__value *x = weft__value_use(b, weft_convert(b, WEFT_FLOAT3, vector));
    if (!x) return 0;
    weft__part parts[16];
    for (uint32_t i = 0; i < 16; i++) parts[i] = weft__part_number(b, WEFT_SCALAR_FLOAT, i % 5 == 0);
    for (uint32_t k = 0; k < 3; k++) parts[first + k * stride] = x->parts[k];
    return weft__value_copy(b, WEFT_FLOAT4X4, parts);
}

weft_value weft_translation(weft_builder *b, weft_value offset) {
    if (!is_vector3(b, offset)) return weft__operands_refuse(b, "apply translation() to", 1, &offset);
    return identity_with(b, offset, 12, 1);
}

weft_value weft_scaling(weft_builder *b, weft_value factors) {
    if (!is_vector3(b, factors) && !is_scalar(b, factors))
        return weft__operands_refuse(b, "apply scaling() to", 1, &factors);
    return identity_with(b, factors, 0, 5);
}

// Rodrigues' formula.
weft_value weft_rotation(weft_builder *b, weft_value axis, weft_value angle) {
    if (!is_vector3(b, axis) || !is_scalar(b, angle))
        return weft__operands_refuse(b, "apply rotation() to", 2, (weft_value[]){axis, angle});
    angle = weft_convert(b, WEFT_FLOAT, angle);
    const weft__value *unit = weft__value_use(b, weft_normalize(b, weft_convert(b, WEFT_FLOAT3, axis)));
    const weft__value *sine = weft__value_use(b, weft_sin(b, angle));
    const weft__value *cosine = weft__value_use(b, weft_cos(b, angle));
    if (!unit || !sine || !cosine) return 0;
    const weft__part *u = unit->parts;
    weft__part parts[9],
        versine = weft__part_op2(b, OP_SUB, weft__part_number(b, WEFT_SCALAR_FLOAT, 1), cosine->parts[0]);
    for (uint32_t column = 0; column < 3; column++)
        for (uint32_t row = 0; row < 3; row++) {
            weft__part along = weft__part_op2(b, OP_MUL, weft__part_op2(b, OP_MUL, versine, u[column]), u[row]);
            weft__part around =
                row == column ? cosine->parts[0] : weft__part_op2(b, OP_MUL, sine->parts[0], u[3 - column - row]);
            parts[column * 3 + row] = weft__part_op2(b, row == (column + 2) % 3 ? OP_SUB : OP_ADD, along, around);
        }
    weft_value rotation = weft__value_copy(b, WEFT_FLOAT3X3, parts);
    return weft_make(b, WEFT_FLOAT4X4, 1, &rotation);
}
