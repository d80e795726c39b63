// Operators, from the comma down to the postfix ones.
#include "front/c/glsl.h"
#include "front/c/parser.h"

static c_node *parse_unary(c_compiler *c);

static void inherit(c_compiler *c, c_node *node, const c_node *operand, unsigned extra_height) {
    if (!(operand->flags & IS_CONSTANT)) node->flags &= ~IS_CONSTANT;
    node->flags |= operand->flags & HAS_EFFECTS;
    unsigned cost = node->cost + (is_literal(operand) ? 0U : operand->cost);
    node->cost = (uint8_t)(cost < COSTLY ? cost : COSTLY);
    if (operand->height + extra_height > node->height) node->height = (uint16_t)(operand->height + extra_height);
    weft__c_check_depth(c, node->height, node->position);
}

c_node *weft__c_new_node(c_compiler *c, c_node_kind kind, c_position position, c_node *left, c_node *right) {
    c_node *node = NEW(c, c_node);
    if (!node) return NULL;
    *node = (c_node){
        .kind = kind, .cost = left != NULL, .flags = IS_CONSTANT, .position = position, .left = left, .right = right};
    // Lowering walks a chain of binary operators in a loop, but for where it stops being flexible.
    for (const c_node *operand = left; operand; operand = operand->next)
        inherit(c, node, operand, kind != NODE_BINARY || operand->kind != NODE_BINARY || operand->flags & IS_FLEXIBLE);
    if (right) inherit(c, node, right, 1);
    return c->stopped ? NULL : node;
}

c_node *weft__c_new_call(c_compiler *c, c_node_kind kind, c_position position, c_node *arguments) {
    c_node *node = weft__c_new_node(c, kind, position, arguments, NULL);
    if (!node) return NULL;
    node->cost = COSTLY;
    node->flags = HAS_EFFECTS;
    return node;
}

c_node *weft__c_number_node(c_compiler *c, c_position position, c_number number) {
    c_node *node = weft__c_new_node(c, NODE_NUMBER, position, NULL, NULL);
    if (!node) return NULL;
    node->number = number;
    node->flags |= number.flexible ? IS_FLEXIBLE : number.scalar < WEFT_SCALAR_HALF ? IS_INTEGER : 0;
    return node;
}

// IS_INTEGER if both are, and IS_FLEXIBLE if the rest are that.
static uint16_t literal_flags(const c_node *x, const c_node *y) {
    const uint16_t either = IS_INTEGER | IS_FLEXIBLE;
    if (!(x->flags & either) || !(y->flags & either)) return 0;
    return (x->flags | y->flags) & IS_FLEXIBLE ? IS_FLEXIBLE : IS_INTEGER;
}

void weft__c_need_place(c_node *node) {
    const c_node *whole = node;
    while (node->kind == NODE_MEMBER || node->kind == NODE_INDEX) node = node->left;
    if (node->kind != NODE_SYMBOL || (node != whole && is_pointer(node->symbol->type))) return;
    node->flags |= NEEDS_PLACE;
    node->symbol->in_memory = true;
}

static c_node *memory_access(c_compiler *c, c_node_kind kind, c_position position, c_node *left, c_node *right) {
    c_node *node = weft__c_new_node(c, kind, position, left, right);
    if (node) node->cost = COSTLY;
    return node;
}

static c_node *assignment(c_compiler *c, c_position position, int op, c_node *target, c_node *value) {
    c_node *node = memory_access(c, NODE_ASSIGN, position, target, value);
    if (!node) return NULL;
    node->op = (uint8_t)op;
    node->flags = HAS_EFFECTS;
    weft__c_need_place(target);
    return node;
}

static c_node *increment(c_compiler *c, const c_token *token, c_node *target) {
    c_node *one = weft__c_number_node(c, token->position, (c_number){.integer = 1, .scalar = WEFT_SCALAR_INT});
    return assignment(c, token->position, token->kind == TOKEN_INCREMENT ? '+' : '-', target, one);
}

c_node *weft__c_member_node(c_compiler *c, c_position position, c_node *object, const c_name *name) {
    c_node *node = weft__c_new_node(c, NODE_MEMBER, position, object, NULL);
    if (!node) return NULL;
    node->name = name;
    node->cost = object->kind == NODE_SYMBOL && object->symbol->kind != SYMBOL_SHARED ? 0 : object->cost;
    return node;
}

// After `object.name`, a `<` compares unless a type follows it or the name is a member template's.
static bool at_method_call(c_compiler *c, c_node *object, const c_name *name) {
    if (!at(c, '<')) return at(c, '(');
    if (weft__c_starts_type_name(c, c->token + 1)) return true;
    return name->names_member_template && weft__c_find_method(c, weft__c_type_of(c, object), name);
}

// name [callee arguments]
static c_node *parse_member(c_compiler *c, c_node *object) {
    c_position position = c->token->position;
    const c_name *name = weft__c_expect_name(c, "a member's name");
    if (!object || !name) return NULL;
    c_node *length = is_glsl(c) ? weft__c_glsl_parse_length(c, object, name) : NULL;
    if (length) return length;
    if (!at_method_call(c, object, name)) return weft__c_member_node(c, position, object, name);
    const c_callee *callee = weft__c_parse_callee(c, name);
    object->next = weft__c_parse_arguments(c);
    c_node *node = weft__c_new_call(c, NODE_METHOD, position, object);
    if (!node) return NULL;
    node->callee = callee;
    return weft__c_at_handlers(c, name) ? weft__c_parse_handlers(c, node) : node;
}

// postfix: primary {'[' expression ']' | ('.' | '->') member | '++' | '--'}
static c_node *parse_postfix(c_compiler *c, c_node *node) {
    while (node) {
        const c_token *token = c->token;
        if (accept(c, '[')) {
            node = memory_access(c, NODE_INDEX, token->position, node, weft__c_parse_expression(c));
            weft__c_expect(c, ']');
        } else if (accept(c, '.')) {
            node = parse_member(c, node);
        } else if (accept(c, TOKEN_ARROW)) {
            node = parse_member(c, memory_access(c, NODE_DEREFERENCE, token->position, node, NULL));
        } else if (accept(c, TOKEN_INCREMENT) || accept(c, TOKEN_DECREMENT)) {
            node = increment(c, token, node);
            if (node) node->flags |= YIELDS_OLD;
        } else {
            if (at(c, '(')) FAIL(c, token->position, "only a function can be called: is an operator or a ';' missing?");
            break;
        }
    }
    return node;
}

static bool at_parenthesized_type(c_compiler *c) { return at(c, '(') && weft__c_starts_type_name(c, c->token + 1); }

static const c_type *parse_parenthesized_type(c_compiler *c) {
    take(c);
    const c_type *type = weft__c_parse_type_name(c);
    weft__c_expect(c, ')');
    return type;
}

// '(' type-name ')' (unary | list)
static c_node *parse_cast(c_compiler *c) {
    c_position position = c->token->position;
    const c_type *declared = parse_parenthesized_type(c);
    if (!declared) return NULL;
    if (at(c, '{')) return parse_postfix(c, weft__c_parse_compound_literal(c, declared, position));
    const weft_type *type = declared->kind == TYPE_VOID ? NULL : weft__c_resolve(c, declared, position);
    c_node *node = weft__c_new_node(c, NODE_CAST, position, parse_unary(c), NULL);
    if (!node) return NULL;
    // OpenCL's way to write a vector would silently give its last value here.
    if ((is_vector(type) || is_matrix(type)) && node->left->kind == NODE_BINARY && node->left->op == ',')
        FAIL(c, position, "this casts only the last value: write %s(...) to use them all", weft_type_name(type));
    node->type = type;
    if (node->flags & IS_CONSTANT && is_integer(type)) node->flags |= IS_INTEGER;
    return node;
}

// ('sizeof' | 'alignof') ('(' type-name ')' | unary)
static c_node *parse_size_query(c_compiler *c) {
    const c_token *keyword = take(c);
    const c_type *declared = at_parenthesized_type(c) ? parse_parenthesized_type(c) : NULL;
    const weft_type *type;
    if (declared && !at(c, '{')) {
        type = weft__c_resolve(c, declared, keyword->position);
    } else {
        c_node *operand = declared ? parse_postfix(c, weft__c_parse_compound_literal(c, declared, keyword->position))
                                   : parse_unary(c);
        type = weft__c_type_of(c, operand);
        if (!type) FAIL(c, keyword->position, "this expression has no value, and so no size");
    }
    uint64_t answer = keyword->kind == TOKEN_SIZEOF ? weft_type_size(type) : weft_type_alignment(type);
    return weft__c_number_node(c, keyword->position, (c_number){.integer = answer, .scalar = WEFT_SCALAR_ULONG});
}

// Negative numbers stay literals, which lets a large table skip the builder.
static void negate(c_number *number) {
    if (number->scalar >= WEFT_SCALAR_HALF) {
        number->real = -number->real;
        number->narrow = -number->narrow;
    } else {
        number->integer = 0 - number->integer;
        if (number->scalar == WEFT_SCALAR_UINT) number->integer &= UINT32_MAX;
    }
}

static c_node *prefix(c_compiler *c, const c_token *token, c_node *operand) {
    if (!operand) return NULL;
    if (token->kind == TOKEN_INCREMENT || token->kind == TOKEN_DECREMENT) return increment(c, token, operand);
    if (token->kind == '*') return memory_access(c, NODE_DEREFERENCE, token->position, operand, NULL);
    if (token->kind == '&') {
        weft__c_need_place(operand);
        return memory_access(c, NODE_ADDRESS, token->position, operand, NULL);
    }
    if (token->kind == '-' && operand->kind == NODE_NUMBER && operand->number.scalar >= WEFT_SCALAR_INT) {
        negate(&operand->number);
        operand->position = token->position;
        return operand;
    }
    c_node *node = weft__c_new_node(c, NODE_UNARY, token->position, operand, NULL);
    if (!node) return NULL;
    node->op = token->kind;
    node->flags |= operand->flags & (token->kind == '+' || token->kind == '-' ? IS_INTEGER | IS_FLEXIBLE : IS_INTEGER);
    return node;
}

// unary: ('+' | '-' | '!' | '~' | '*' | '&' | '++' | '--') unary | size-query | cast | postfix
static c_node *parse_unary(c_compiler *c) {
    const c_token *token = c->token;
    if (!weft__c_enter(c, token->position)) return NULL;
    c_node *node;
    switch (token->kind) {
    case '+':
    case '-':
    case '!':
    case '~':
    case '*':
    case '&':
    case TOKEN_INCREMENT:
    case TOKEN_DECREMENT:
        take(c);
        node = prefix(c, token, parse_unary(c));
        break;
    case TOKEN_SIZEOF:
    case TOKEN_ALIGNOF: node = parse_size_query(c); break;
    default:
        // An index is parsed inside this level, so that it counts as nesting too.
        node = at_parenthesized_type(c) ? parse_cast(c) : parse_postfix(c, weft__c_parse_primary(c));
    }
    leave(c);
    return node;
}

static c_node *binary(c_compiler *c, const c_token *token, c_node *left, c_node *right) {
    int op = token->kind;
    bool arithmetic = op == '+' || op == '-' || op == '*' || op == '/' || op == '%';
    uint16_t flags =
        left && right && op != ',' ? literal_flags(left, right) & (arithmetic ? UINT16_MAX : IS_INTEGER) : 0;
    // A chain that stays flexible is walked in a loop too, and so adds no height.
    if (flags & IS_FLEXIBLE && left->flags & IS_FLEXIBLE && left->kind == NODE_BINARY) left->height--;
    c_node *node = weft__c_new_node(c, NODE_BINARY, token->position, left, right);
    if (!node || !left) return NULL;
    node->op = (uint8_t)op;
    node->flags |= flags;
    if (op == '/' || op == '%') node->cost = COSTLY;
    left->next = node;
    return node;
}

// binary: unary {operator unary}. Operators wait on a stack until one that binds no more tightly arrives.
static c_node *parse_binary(c_compiler *c, bool in_angles) {
    struct {
        c_node *left;
        const c_token *op;
    } waiting[PRECEDENCE_LEVELS];
    for (int count = 0;; count++) {
        c_node *node = parse_unary(c);
        bool closes = in_angles && (at(c, '>') || at(c, TOKEN_SHIFT_RIGHT));
        int precedence = closes ? 0 : weft__c_precedence(c->token->kind);
        for (; count && weft__c_precedence(waiting[count - 1].op->kind) >= precedence; count--)
            node = binary(c, waiting[count - 1].op, waiting[count - 1].left, node);
        if (!precedence || !node) return node;
        waiting[count].left = node;
        waiting[count].op = take(c);
    }
}

// conditional: binary ['?' expression ':' conditional]
static c_node *parse_conditional(c_compiler *c, bool in_angles) {
    c_node *condition = parse_binary(c, in_angles);
    c_position position = c->token->position;
    if (!accept(c, '?') || !weft__c_enter(c, position)) return condition;
    c_node *if_true = weft__c_parse_expression(c);
    weft__c_expect(c, ':');
    c_node *node = weft__c_new_node(c, NODE_CONDITIONAL, position, if_true, parse_conditional(c, in_angles));
    leave(c);
    if (!node) return NULL;
    node->condition = condition;
    inherit(c, node, condition, 1);
    node->flags |= literal_flags(node->left, node->right) & (condition->flags & IS_INTEGER ? UINT16_MAX : IS_FLEXIBLE);
    return node;
}

// assignment: conditional [('=' | '+=' | ...) assignment]
c_node *weft__c_parse_assignment(c_compiler *c) {
    c_node *target = parse_conditional(c, false);
    const c_token *token = c->token;
    if ((!accept(c, '=') && !accept(c, TOKEN_COMPOUND_ASSIGN)) || !weft__c_enter(c, token->position)) return target;
    c_node *value = weft__c_parse_assignment(c);
    leave(c);
    int op = token->kind == '=' ? 0 : (uint8_t)token->text[0];
    if (op == '<' || op == '>') op = op == '<' ? TOKEN_SHIFT_LEFT : TOKEN_SHIFT_RIGHT;
    return assignment(c, token->position, op, target, value);
}

// expression: assignment {',' assignment}
c_node *weft__c_parse_expression(c_compiler *c) {
    c_node *node = weft__c_parse_assignment(c);
    while (at(c, ',')) {
        const c_token *comma = take(c);
        node = binary(c, comma, node, weft__c_parse_assignment(c));
    }
    return node;
}

static c_number parse_integer(c_compiler *c, const char *what, bool in_angles) {
    c_position position = c->token->position;
    c_node *node = parse_conditional(c, in_angles);
    c_number number = {.scalar = WEFT_SCALAR_INT};
    if (node && !weft__c_constant_integer(c, node, &number)) FAIL(c, position, "%s must be a constant integer", what);
    return number;
}

c_number weft__c_parse_integer(c_compiler *c, const char *what) { return parse_integer(c, what, false); }

c_number weft__c_parse_integer_in_angles(c_compiler *c) {
    return parse_integer(c, "a template's argument that is no type", true);
}
