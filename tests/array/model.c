#include "array/model.h"

#include <math.h>
#include <string.h>

static const double least[] = {0, 0, INT8_MIN, 0, INT16_MIN, 0, INT32_MIN};
static const double greatest[] = {0, UINT8_MAX, INT8_MAX, UINT16_MAX, INT16_MAX, UINT32_MAX, INT32_MAX};

bool model_is(const model *m, const char *operation) { return strcmp(m->operation, operation) == 0; }
static bool is_float(weft_dtype dtype) { return dtype >= WEFT_DTYPE_FLOAT16; }
static bool is_literal(const model *m) { return model_is(m, "number") || model_is(m, "list"); }
static bool is_bound(const model *m) { return model_is(m, "min") || model_is(m, "max") || model_is(m, "clamp"); }

static bool is_arithmetic(const model *m) {
    static const char *const names[] = {"add", "subtract", "multiply", "divide", "negate", "abs", "floor", "sqrt"};
    for (size_t i = 0; i < TEST_COUNT(names); i++)
        if (model_is(m, names[i])) return true;
    return is_bound(m);
}

static double rounded(weft_dtype dtype, double number) {
    unsigned char element[sizeof(double)];
    store_number(dtype, number, element);
    return load_number(dtype, element);
}

// NaN passes through.
static double clamped(double x, double low, double high) { return x < low ? low : x > high ? high : x; }

static double stored_at(const model *m, uint32_t row, uint32_t lane) {
    return m->stored[m->is_constant ? 0 : row][m->size == 1 ? 0 : lane];
}

static double number_at(const model *m, uint32_t row, uint32_t lane) {
    double stored = stored_at(m, row, lane);
    return m->is_normalized ? fmax((float)(stored / greatest[m->dtype]), -1) : is_literal(m) ? (float)stored : stored;
}

// ---- Types ----

static weft_dtype promote(uint32_t count, const model *const *operands, bool skips_literals) {
    uint32_t signed_bits = 0, unsigned_bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        const model *x = operands[i];
        if (skips_literals && is_literal(x)) continue;
        if (is_float(x->dtype) || x->is_normalized) return WEFT_DTYPE_FLOAT32;
        uint32_t *bits = least[x->dtype] < 0 ? &signed_bits : &unsigned_bits;
        if (8 * weft_dtype_width(x->dtype) > *bits) *bits = 8 * weft_dtype_width(x->dtype);
    }
    uint32_t bits = !signed_bits ? unsigned_bits : signed_bits > 2 * unsigned_bits ? signed_bits : 2 * unsigned_bits;
    if (!bits || bits > 32) return WEFT_DTYPE_FLOAT32;
    return (bits == 8 ? WEFT_DTYPE_UINT8 : bits == 16 ? WEFT_DTYPE_UINT16 : WEFT_DTYPE_UINT32) + (signed_bits != 0);
}

static weft_dtype widened(weft_dtype dtype) {
    return is_float(dtype) ? WEFT_DTYPE_FLOAT32 : least[dtype] < 0 ? WEFT_DTYPE_SINT32 : WEFT_DTYPE_UINT32;
}

// ---- Arithmetic ----

static double expression_at(const model *m, weft_dtype dtype, uint32_t row, uint32_t lane);

static double operand_at(const model *user, const model *x, weft_dtype dtype, uint32_t row, uint32_t lane) {
    if (is_arithmetic(x)) return expression_at(x, dtype, row, lane);
    if (lane >= x->size && (x->size > 1 || model_is(x, "list"))) return 0;
    double number = is_literal(x) ? stored_at(x, row, lane) : number_at(x, row, lane);
    if (!is_float(dtype) && is_bound(user)) number = clamped(number, least[dtype], greatest[dtype]);
    return rounded(dtype, number);
}

static double lesser(double x, double y) { return x == y ? (signbit(x) ? x : y) : fmin(x, y); }
static double larger(double x, double y) { return x == y ? (signbit(x) ? y : x) : fmax(x, y); }

static double step(const model *m, weft_dtype dtype, double x, double y) {
    if (model_is(m, "add")) return x + y;
    if (model_is(m, "subtract")) return x - y;
    if (model_is(m, "multiply")) return is_float(dtype) ? x * y : (uint32_t)(int64_t)x * (uint32_t)(int64_t)y;
    if (model_is(m, "divide")) return is_float(dtype) ? x / y : y == 0 ? 0 : trunc(x / y);
    return model_is(m, "min") ? lesser(x, y) : larger(x, y);
}

static double expression_at(const model *m, weft_dtype dtype, uint32_t row, uint32_t lane) {
    double x[3] = {0};
    for (uint32_t i = 0; i < m->count; i++) x[i] = operand_at(m, m->operands[i], dtype, row, lane);
    if (model_is(m, "clamp")) return lesser(larger(x[0], x[1]), x[2]);
    if (model_is(m, "negate")) return rounded(dtype, -x[0]);
    if (model_is(m, "abs")) return rounded(dtype, fabs(x[0]));
    if (model_is(m, "floor")) return floor(x[0]);
    if (model_is(m, "sqrt")) return (float)sqrt(x[0]);
    for (uint32_t i = 1; i < m->count; i++) x[0] = rounded(dtype, step(m, dtype, x[0], x[i]));
    return x[0];
}

// ---- The others ----

static double converted(const model *m, double number) {
    bool is_cast = model_is(m, "castData");
    if (m->dtype == WEFT_DTYPE_FLOAT16 && is_cast) return clamped(number, -65504, 65504);
    if (is_float(m->dtype)) return number;
    if (isnan(number)) return 0;
    double high = greatest[m->dtype], low = is_cast && high <= INT16_MAX && least[m->dtype] ? -high : least[m->dtype];
    return is_cast ? floor(clamped(number * (m->is_normalized ? high : 1), low, high) + 0.5)
                   : trunc(clamped(number, low, high));
}

static double fold_at(const model *m, uint32_t row) {
    const model *x = m->operands[0], *y = m->operands[m->count - 1];
    if (model_is(m, "length") && x->size == 1) return fabs(number_at(x, row, 0));
    float total = 0;
    bool are_equal = true;
    for (uint32_t k = 0; k < x->size; k++) {
        float product = (float)number_at(x, row, k) * (float)number_at(y, row, k);
        total = k || x->size > 16 ? total + product : product;
        are_equal &= number_at(x, row, k) == number_at(y, row, k);
    }
    return model_is(m, "equalAll") ? are_equal : model_is(m, "dot") ? total : sqrtf(total);
}

static double reduction_at(const model *m, uint32_t row, uint32_t lane) {
    const model *x = m->operands[0];
    bool is_extent = model_is(m, "extent");
    double result = is_extent ? x->stored[0][row] : 0;
    for (uint32_t r = 0; r < (model_is(m, "prefixSum") ? row + 1 : x->length); r++)
        result = !is_extent ? result + x->stored[r][lane]
                 : lane     ? fmax(result, x->stored[r][row])
                            : fmin(result, x->stored[r][row]);
    return result;
}

static double value_at(const model *m, uint32_t row, uint32_t lane) {
    const model *x = m->operands[0], *y = m->operands[m->count > 1];
    if (is_arithmetic(m)) return expression_at(m, widened(m->dtype), row, lane);
    if (model_is(m, "less")) return number_at(x, row, lane) < number_at(y, row, lane);
    if (model_is(m, "equal")) return number_at(x, row, lane) == number_at(y, row, lane);
    if (model_is(m, "select")) return number_at(m->operands[number_at(x, row, lane) != 0 ? 1 : 2], row, lane);
    if (model_is(m, "swizzle") || model_is(m, "view")) return stored_at(x, row, m->columns[lane]);
    if (model_is(m, "copy")) return stored_at(x, row, lane);
    if (model_is(m, "castData") && x->is_normalized && m->is_normalized)
        return converted(m, fmax(stored_at(x, row, lane) / greatest[x->dtype], -1));
    if (model_is(m, "castData") || model_is(m, "convert")) return converted(m, number_at(x, row, lane));
    if (model_is(m, "gather")) {
        double id = number_at(x, row, 0);
        return id >= 0 && id < y->length && id == floor(id) ? y->stored[(int)id][lane] : 0;
    }
    if (model_is(m, "interleave")) {
        const model *const *part = m->operands;
        while (lane >= (*part)->size) lane -= (*part++)->size;
        return number_at(*part, row, lane);
    }
    return model_is(m, "sum") || model_is(m, "prefixSum") || model_is(m, "extent") ? reduction_at(m, row, lane)
                                                                                   : fold_at(m, row);
}

static bool spreads(const model *x, uint32_t size) { return x->size == 1 || x->size == size; }
static void inherit_type(model *m, const model *x) {
    m->dtype = x->dtype;
    m->is_normalized = x->is_normalized;
}

static bool find_shape(model *m) {
    const model *x = m->operands[0], *y = m->operands[m->count > 1], *last = m->operands[m->count - 1];
    uint32_t widest = 0, total = 0;
    m->is_constant = true;
    for (uint32_t i = 0; i < m->count; i++) {
        m->is_constant &= m->operands[i]->is_constant;
        total += m->operands[i]->size;
        if (m->operands[i]->size > widest) widest = m->operands[i]->size;
    }
    if (!model_is(m, "swizzle") && !model_is(m, "view")) m->size = widest;

    if (is_arithmetic(m)) {
        m->dtype = model_is(m, "sqrt") ? WEFT_DTYPE_FLOAT32 : promote(m->count, m->operands, true);
    } else if (model_is(m, "less") || model_is(m, "equal")) {
        m->dtype = WEFT_DTYPE_UINT32;
        return spreads(x, widest) && spreads(y, widest);
    } else if (model_is(m, "select")) {
        m->dtype = promote(2, m->operands + 1, false);
        return (y->size == widest || last->size == widest) && spreads(x, widest) && spreads(y, widest) &&
               spreads(last, widest);
    } else if (model_is(m, "swizzle") || model_is(m, "view") || model_is(m, "copy")) {
        inherit_type(m, x);
    } else if (model_is(m, "gather")) {
        inherit_type(m, y);
        m->is_constant = x->is_constant;
        return x->size == 1;
    } else if (model_is(m, "interleave")) {
        m->dtype = promote(m->count, m->operands, false);
        m->size = total;
    } else if (model_is(m, "sum") || model_is(m, "prefixSum")) {
        // Only integers, whose sum does not depend on its order.
        m->dtype = widened(x->dtype);
        m->is_constant = model_is(m, "sum");
        return !is_float(x->dtype) && !x->is_normalized && !x->is_constant;
    } else if (model_is(m, "extent")) {
        inherit_type(m, x);
        m->size = 2;
        m->is_constant = false;
        return !is_float(x->dtype) && x->size == MODEL_ROWS;
    } else if (model_is(m, "castData")) {
        return x->size <= 4;
    } else if (!model_is(m, "convert")) {
        m->dtype = model_is(m, "equalAll") ? WEFT_DTYPE_UINT32 : WEFT_DTYPE_FLOAT32;
        m->size = 1;
        return x->size == y->size;
    }
    return true;
}

bool model_compute(model *m) {
    if (!find_shape(m) || m->size > MODEL_LANES) return false;
    m->length = m->is_constant ? 1 : MODEL_ROWS;
    for (uint32_t row = 0; row < m->length; row++)
        for (uint32_t lane = 0; lane < m->size; lane++)
            m->stored[row][lane] = rounded(m->dtype, value_at(m, row, lane));
    return true;
}
