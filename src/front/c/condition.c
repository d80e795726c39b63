// The conditions of #if and #elif: C's integer operators, in 64 bits.
#include "front/c/preprocessor.h"

typedef struct integer {
    uint64_t bits;
    bool is_unsigned;
} integer;

typedef struct reader {
    c_preprocessor *p;
    c_token token;
} reader;

static integer conditional(reader *r, bool evaluated);

// The TOKEN_END stays, so that nothing is read from beyond the line.
static void advance(reader *r) {
    if (r->token.kind != TOKEN_END) weft__c_next_expanded(r->p, &r->token);
}

static void expect(reader *r, int kind) {
    if (r->token.kind != kind) FAIL(r->p->c, r->token.position, "expected '%c' in this condition", kind);
    advance(r);
}

// 'defined' (name | '(' name ')')
static integer defined(reader *r) {
    weft__c_next_unexpanded(r->p, &r->token);
    bool parenthesized = r->token.kind == '(';
    if (parenthesized) weft__c_next_unexpanded(r->p, &r->token);
    if (r->token.kind != TOKEN_NAME) FAIL(r->p->c, r->token.position, "'defined' needs a macro's name");
    integer result = {r->token.kind == TOKEN_NAME && weft__c_is_defined(r->token.name), false};
    advance(r);
    if (parenthesized) expect(r, ')');
    return result;
}

static integer primary(reader *r) {
    integer result = {0};
    if (r->token.kind == TOKEN_NAME) {
        if (r->token.name->word == WORD_DEFINED) return defined(r);
        result.bits = r->token.name->word == WORD_TRUE;
    } else if (r->token.kind == TOKEN_NUMBER || r->token.kind == TOKEN_CHARACTER) {
        c_number number = weft__c_read_number(r->p->c, &r->token);
        if (number.scalar > WEFT_SCALAR_ULONG) FAIL(r->p->c, r->token.position, "#if works only on integers");
        result.bits = number.integer;
        result.is_unsigned = number.integer > INT64_MAX && r->token.kind == TOKEN_NUMBER;
        for (size_t i = 0; r->token.kind == TOKEN_NUMBER && i < r->token.length; i++)
            result.is_unsigned |= (r->token.text[i] | 0x20) == 'u';
    } else {
        FAIL(r->p->c, r->token.position, "expected a value in this condition");
    }
    advance(r);
    return result;
}

static integer unary(reader *r, bool evaluated) {
    int kind = r->token.kind;
    if (kind != '(' && kind != '+' && kind != '-' && kind != '~' && kind != '!') return primary(r);
    if (!weft__c_enter(r->p->c, r->token.position)) return (integer){0};
    advance(r);
    integer x = kind == '(' ? conditional(r, evaluated) : unary(r, evaluated);
    leave(r->p->c);
    if (kind == '(') expect(r, ')');
    if (kind == '-') x.bits = 0 - x.bits;
    if (kind == '~') x.bits = ~x.bits;
    return kind == '!' ? (integer){!x.bits, false} : x;
}

static bool is_negative(integer x) { return !x.is_unsigned && x.bits > INT64_MAX; }

static integer divide(int op, integer x, integer y) {
    if (!y.bits) return x;
    uint64_t dividend = is_negative(x) ? 0 - x.bits : x.bits, divisor = is_negative(y) ? 0 - y.bits : y.bits;
    uint64_t magnitude = op == '/' ? dividend / divisor : dividend % divisor;
    bool negative = is_negative(x) != (op == '/' && is_negative(y));
    return (integer){negative ? 0 - magnitude : magnitude, x.is_unsigned};
}

static integer shift(int op, integer x, uint64_t count) {
    uint64_t fill = op == TOKEN_SHIFT_RIGHT && is_negative(x) ? UINT64_MAX : 0;
    if (count > 63) return (integer){fill, x.is_unsigned};
    return (integer){op == TOKEN_SHIFT_LEFT ? x.bits << count : ((x.bits ^ fill) >> count) ^ fill, x.is_unsigned};
}

static integer apply(int op, integer x, integer y) {
    if (op == TOKEN_SHIFT_LEFT || op == TOKEN_SHIFT_RIGHT) return shift(op, x, y.bits);
    x.is_unsigned = y.is_unsigned = x.is_unsigned || y.is_unsigned;
    bool less = is_negative(x) == is_negative(y) ? x.bits < y.bits : is_negative(x), equal = x.bits == y.bits;
    switch (op) {
    case '+': return (integer){x.bits + y.bits, x.is_unsigned};
    case '-': return (integer){x.bits - y.bits, x.is_unsigned};
    case '*': return (integer){x.bits * y.bits, x.is_unsigned};
    case '&': return (integer){x.bits & y.bits, x.is_unsigned};
    case '|': return (integer){x.bits | y.bits, x.is_unsigned};
    case '^': return (integer){x.bits ^ y.bits, x.is_unsigned};
    case '<': return (integer){less, false};
    case '>': return (integer){!less && !equal, false};
    case TOKEN_LESS_EQUAL: return (integer){less || equal, false};
    case TOKEN_GREATER_EQUAL: return (integer){!less, false};
    case TOKEN_EQUAL: return (integer){equal, false};
    case TOKEN_NOT_EQUAL: return (integer){!equal, false};
    case TOKEN_AND: return (integer){x.bits && y.bits, false};
    case TOKEN_OR: return (integer){x.bits || y.bits, false};
    default: return divide(op, x, y);
    }
}

// Takes the operators that bind more tightly than `floor`.
static integer binary(reader *r, int floor, bool evaluated) {
    integer x = unary(r, evaluated);
    while (weft__c_precedence(r->token.kind) > floor && weft__c_enter(r->p->c, r->token.position)) {
        int op = r->token.kind;
        c_position position = r->token.position;
        advance(r);
        bool decided = (op == TOKEN_AND && !x.bits) || (op == TOKEN_OR && x.bits);
        integer y = binary(r, weft__c_precedence(op), evaluated && !decided);
        leave(r->p->c);
        if ((op == '/' || op == '%') && !y.bits && evaluated) FAIL(r->p->c, position, "division by zero in #if");
        x = apply(op, x, y);
    }
    return x;
}

static integer conditional(reader *r, bool evaluated) {
    integer condition = binary(r, 0, evaluated);
    if (r->token.kind != '?' || !weft__c_enter(r->p->c, r->token.position)) return condition;
    advance(r);
    integer x = conditional(r, evaluated && condition.bits);
    expect(r, ':');
    integer y = conditional(r, evaluated && !condition.bits);
    leave(r->p->c);
    return (integer){condition.bits ? x.bits : y.bits, x.is_unsigned || y.is_unsigned};
}

bool weft__c_condition(c_preprocessor *p) {
    reader r = {.p = p};
    weft__c_next_expanded(p, &r.token);
    integer result = conditional(&r, true);
    if (r.token.kind != TOKEN_END)
        FAIL(p->c, r.token.position, "unexpected '%.*s' in this condition", SPELLED(&r.token));
    return result.bits != 0;
}
