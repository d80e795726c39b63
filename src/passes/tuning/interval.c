#include "passes/tuning/interval.h"

typedef weft__interval interval;

#define WRAP ((int64_t)1 << 32)

static int64_t least(int64_t x, int64_t y) { return x < y ? x : y; }
static int64_t greatest(int64_t x, int64_t y) { return x < y ? y : x; }
static bool is_single(interval x) { return x.low == x.high; }

interval weft__interval_any(weft__type type) {
    return type == TYPE_BOOL  ? (interval){0, 1}
           : type == TYPE_I32 ? (interval){INT32_MIN, INT32_MAX}
                              : (interval){INT64_MIN, INT64_MAX};
}

interval weft__interval_between(weft__type type, int64_t low, int64_t high) {
    if (type != TYPE_I32) return (interval){low, high};
    uint64_t width = (uint64_t)high - (uint64_t)low;
    if (width >= UINT32_MAX) return weft__interval_any(type);
    low = weft__signed(TYPE_I32, (uint64_t)low);
    return (interval){low, low + (int64_t)width};
}

bool weft__interval_read(weft__type type, bool is_signed, interval x, interval *numbers) {
    *numbers = x;
    if (type != TYPE_I32) return is_signed || x.low >= 0;
    if (is_signed) {
        if (x.high > INT32_MAX) *numbers = weft__interval_any(type);
    } else if (x.high < 0) {
        *numbers = (interval){x.low + WRAP, x.high + WRAP};
    } else if (x.low < 0 || x.high > UINT32_MAX) {
        *numbers = (interval){0, UINT32_MAX};
    }
    return true;
}

interval weft__interval_union(weft__type type, interval x, interval y) {
    return weft__interval_between(type, least(x.low, y.low), greatest(x.high, y.high));
}

static interval sum(weft__type type, interval x, interval y) {
    int64_t low, high;
    if (__builtin_add_overflow(x.low, y.low, &low) || __builtin_add_overflow(x.high, y.high, &high))
        return weft__interval_any(type);
    return weft__interval_between(type, low, high);
}

static interval difference(weft__type type, interval x, interval y) {
    int64_t low, high;
    if (__builtin_sub_overflow(x.low, y.high, &low) || __builtin_sub_overflow(x.high, y.low, &high))
        return weft__interval_any(type);
    return weft__interval_between(type, low, high);
}

static interval product(weft__type type, interval x, interval y) {
    int64_t low = INT64_MAX, high = INT64_MIN, corner;
    for (int i = 0; i < 4; i++) {
        if (__builtin_mul_overflow(i & 1 ? x.high : x.low, i & 2 ? y.high : y.low, &corner))
            return weft__interval_any(type);
        low = least(low, corner);
        high = greatest(high, corner);
    }
    return weft__interval_between(type, low, high);
}

// From here on, `x` and `y` are read as the op reads them.

static interval divide(weft__op op, weft__type type, interval x, interval y, uint8_t *verdict) {
    bool remainder = op == OP_REM || op == OP_UREM;
    if (y.low < 1) return weft__interval_any(type);
    if (x.low < 0)
        return remainder ? weft__interval_between(type, 1 - y.high, y.high - 1)
                         : weft__interval_between(type, x.low / y.low, greatest(x.high, 0) / y.low);
    if (op == OP_DIV || op == OP_REM) *verdict = VERDICT_NO_SIGN;
    if (!remainder) return weft__interval_between(type, x.low / y.high, x.high / y.low);
    if (x.high < y.low) {
        *verdict |= VERDICT_FIRST;
        return weft__interval_between(type, x.low, x.high);
    }
    if (x.low >= y.high && x.high - y.low < y.low) {
        *verdict |= VERDICT_DIFFERENCE;
        return difference(type, x, y);
    }
    return weft__interval_between(type, 0, least(x.high, y.high - 1));
}

static interval extreme(bool is_min, weft__type type, interval x, interval y, uint8_t *verdict) {
    if (x.high <= y.low) *verdict |= is_min ? VERDICT_FIRST : VERDICT_SECOND;
    if (y.high <= x.low) *verdict |= is_min ? VERDICT_SECOND : VERDICT_FIRST;
    return is_min ? weft__interval_between(type, least(x.low, y.low), least(x.high, y.high))
                  : weft__interval_between(type, greatest(x.low, y.low), greatest(x.high, y.high));
}

static interval decided(bool always, bool never, uint8_t *verdict) {
    *verdict = always ? VERDICT_TRUE : never ? VERDICT_ZERO : 0;
    return (interval){always, !never};
}

static bool keeps_all_of(interval mask, interval x) {
    return is_single(mask) && !((uint64_t)mask.low & ((uint64_t)mask.low + 1)) && x.high <= mask.low;
}

static interval bitwise(weft__op op, weft__type type, interval x, interval y, uint8_t *verdict) {
    if (is_single(x) && is_single(y)) {
        int64_t bits = op == OP_AND ? x.low & y.low : op == OP_OR ? x.low | y.low : x.low ^ y.low;
        return weft__interval_between(type, bits, bits);
    }
    if (op != OP_AND) {
        uint64_t either = (uint64_t)(x.high | y.high);
        return weft__interval_between(type, op == OP_OR ? greatest(x.low, y.low) : 0,
                                      (int64_t)(UINT64_MAX >> __builtin_clzll(either)));
    }
    if (keeps_all_of(y, x) || keeps_all_of(x, y)) {
        if (type != TYPE_BOOL) *verdict = is_single(y) ? VERDICT_FIRST : VERDICT_SECOND;
        return is_single(y) ? weft__interval_between(type, x.low, x.high) : weft__interval_between(type, y.low, y.high);
    }
    return weft__interval_between(type, 0, least(x.high, y.high));
}

static int64_t shift_down(int64_t x, int64_t count) { return x < 0 ? ~(~x >> count) : x >> count; }

static interval shift(weft__op op, weft__type type, interval x, interval count) {
    if (!is_single(count))
        return op == OP_SHL ? weft__interval_any(type)
                            : weft__interval_between(type, least(x.low, 0), greatest(x.high, 0));
    int64_t by = count.low & (type == TYPE_I32 ? 31 : 63);
    if (op != OP_SHL) return weft__interval_between(type, shift_down(x.low, by), shift_down(x.high, by));
    return by < 63 ? product(type, x, (interval){(int64_t)1 << by, (int64_t)1 << by}) : weft__interval_any(type);
}

static bool reads_signs(weft__op op) {
    switch (op) {
    case OP_DIV:
    case OP_REM:
    case OP_MIN:
    case OP_MAX:
    case OP_ABS:
    case OP_SHL:
    case OP_SHR:
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_SEXT: return true;
    default: return false;
    }
}

static interval apply_to_numbers(weft__op op, weft__type type, interval x, interval y, uint8_t *verdict) {
    bool equal = is_single(x) && is_single(y) && x.low == y.low, apart = x.high < y.low || y.high < x.low;
    switch (op) {
    case OP_DIV:
    case OP_UDIV:
    case OP_REM:
    case OP_UREM: return divide(op, type, x, y, verdict);
    case OP_MIN:
    case OP_UMIN: return extreme(true, type, x, y, verdict);
    case OP_MAX:
    case OP_UMAX: return extreme(false, type, x, y, verdict);
    case OP_ABS:
        if (x.low >= 0) *verdict = VERDICT_FIRST;
        return x.low == INT64_MIN ? weft__interval_any(type)
                                  : weft__interval_between(type, greatest(x.low, 0), greatest(-x.low, x.high));
    case OP_AND:
    case OP_OR:
    case OP_XOR: return bitwise(op, type, x, y, verdict);
    case OP_SHL:
    case OP_SHR:
    case OP_USHR: return shift(op, type, x, y);
    case OP_EQ: return decided(equal, apart, verdict);
    case OP_NE: return decided(apart, equal, verdict);
    case OP_LT:
    case OP_ULT: return decided(x.high < y.low, x.low >= y.high, verdict);
    case OP_LE:
    case OP_ULE: return decided(x.high <= y.low, x.low > y.high, verdict);
    case OP_SEXT:
    case OP_ZEXT: return x;
    default: return weft__interval_any(type);
    }
}

interval weft__interval_apply(weft__op op, weft__type type, weft__type from, const interval args[3], uint8_t *verdict) {
    interval x = args[0], y = args[1];
    *verdict = 0;
    if (weft__is_float(from)) return weft__interval_any(type);
    switch (op) {
    case OP_ADD: return sum(type, x, y);
    case OP_SUB: return difference(type, x, y);
    case OP_NEG: return difference(type, (interval){0, 0}, x);
    case OP_NOT: return difference(type, type == TYPE_BOOL ? (interval){1, 1} : (interval){-1, -1}, x);
    case OP_MUL: return product(type, x, y);
    case OP_NARROW: return weft__interval_between(type, x.low, x.high);
    case OP_SELECT: return !is_single(x) ? weft__interval_union(type, y, args[2]) : x.low ? y : args[2];
    case OP_CLZ:
    case OP_CTZ:
    case OP_POPCOUNT: return (interval){0, 8 * (int64_t)weft__type_bytes(from)};
    default: break;
    }
    bool is_signed = reads_signs(op);
    bool x_known = weft__interval_read(from, is_signed, x, &x), y_known = weft__interval_read(from, is_signed, y, &y);
    if (x_known && y_known) return apply_to_numbers(op, type, x, y, verdict);
    // One i64 that is small is enough for these.
    if ((op == OP_AND || op == OP_UMIN) && (x_known || y_known)) return (interval){0, x_known ? x.high : y.high};
    return op == OP_UREM && y_known && y.low > 0 ? (interval){0, y.high - 1} : weft__interval_any(type);
}
