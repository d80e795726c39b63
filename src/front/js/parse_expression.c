// Expressions, patterns and functions, by recursive descent.
#include "front/js/parser.h"

#include <string.h>

static js_node *parse_name(js_parser *p, const char *what) {
    js_node *node = weft__js_node(p, NODE_NAME);
    node->name = p->token->name;
    if (!accept(p, JS_NAME)) weft__js_expected(p, what);
    return node;
}

// Any word will do, reserved or not.
static js_name *parse_property_name(js_parser *p) {
    if (peek(p) && peek(p) != JS_STRING && p->token->name) return p->token++->name;
    weft__js_expected(p, "a property name");
    return NULL;
}

// property: name [":" pattern]
static js_node *parse_property(js_parser *p) {
    js_node *property = weft__js_node(p, NODE_PROPERTY);
    if (peek_second(p) != ':') {
        property->a = parse_name(p, "a property name");
        property->name = property->a->name;
        return property;
    }
    property->name = parse_property_name(p);
    accept(p, ':');
    property->a = weft__js_parse_pattern(p);
    return property;
}

// pattern: name | "[" [pattern] {"," [pattern]} "]" | "{" property {"," property} "}"
js_node *weft__js_parse_pattern(js_parser *p) {
    if (peek(p) != '[' && peek(p) != '{') return parse_name(p, "a name");
    bool is_array = peek(p) == '[';
    char closer = is_array ? ']' : '}';
    js_node *node = weft__js_node(p, is_array ? NODE_ARRAY : NODE_OBJECT);
    p->token++;
    for (weft__js_descend(p); peek(p) && peek(p) != (js_token_kind)closer;) {
        if (peek(p) == JS_SPREAD) weft__js_refuse(p, p->token->at, "a kernel cannot destructure with '...'");
        weft__js_append(p, &node->list,
                        !is_array        ? parse_property(p)
                        : peek(p) == ',' ? NULL
                                         : weft__js_parse_pattern(p));
        if (peek(p) == JS_ASSIGN) weft__js_refuse(p, p->token->at, "a kernel cannot destructure with default values");
        if (!accept(p, ',')) break;
    }
    p->depth--;
    weft__js_expect(p, closer);
    return node;
}

static js_node *new_function(js_parser *p) {
    js_node *node = weft__js_node(p, NODE_FUNCTION);
    node->function = WEFT__NEW(&p->program->arena, js_function, 1);
    if (node->function)
        *node->function = (js_function){.at = node->at, .is_expression = true};
    else
        weft__fail_memory(&p->error);
    return node;
}

// parameters: "(" [pattern ["=" assignment] {"," ...}] ")"
static void parse_parameters(js_parser *p, js_function *function) {
    weft__js_expect(p, '(');
    while (peek(p) && peek(p) != ')') {
        if (peek(p) == JS_SPREAD) weft__js_refuse(p, p->token->at, "a kernel's functions cannot take '...' parameters");
        js_node *parameter = weft__js_node(p, NODE_ASSIGN);
        parameter->a = weft__js_parse_pattern(p);
        if (accept_equals(p)) parameter->b = weft__js_parse_assignment(p);
        weft__js_append(p, &function->parameters, parameter);
        if (!accept(p, ',')) break;
    }
    weft__js_expect(p, ')');
}

// function: ["function"] [name] parameters body
js_node *weft__js_parse_function(js_parser *p) {
    js_node *node = new_function(p);
    js_function *function = node->function;
    if (p->error) return node;
    accept(p, JS_FUNCTION);
    if (peek(p) == '*') weft__js_refuse(p, p->token->at, "a kernel cannot use generators");
    if (peek(p) == JS_NAME) function->name = p->token++->name;
    parse_parameters(p, function);
    weft__js_parse_body(p, &function->body);
    return node;
}

static bool at_arrow(const js_parser *p) {
    if (peek(p) == JS_NAME) return peek_second(p) == JS_ARROW;
    return peek(p) == '(' && p->token->partner && p->tokens[p->token->partner + 1].kind == JS_ARROW;
}

// arrow: (name | parameters) "=>" (body | assignment)
static js_node *parse_arrow(js_parser *p) {
    js_node *node = new_function(p);
    js_function *function = node->function;
    if (p->error) return node;
    if (peek(p) == JS_NAME) {
        js_node *parameter = weft__js_node(p, NODE_ASSIGN);
        parameter->a = parse_name(p, "a name");
        weft__js_append(p, &function->parameters, parameter);
    } else {
        parse_parameters(p, function);
    }
    accept(p, JS_ARROW);
    if (peek(p) == '{') {
        weft__js_parse_body(p, &function->body);
        return node;
    }
    js_node *result = weft__js_node(p, NODE_RETURN);
    result->a = weft__js_parse_assignment(p);
    weft__js_append(p, &function->body, result);
    return node;
}

// items: [["..."] assignment {"," ...}] closer. An array may have holes, for when it turns out to be a pattern.
static void parse_items(js_parser *p, js_nodes *list, char closer) {
    while (peek(p) && peek(p) != (js_token_kind)closer) {
        js_node *item = NULL;
        if (peek(p) == JS_SPREAD) {
            item = weft__js_node(p, NODE_SPREAD);
            p->token++;
            item->a = weft__js_parse_assignment(p);
        } else if (closer != ']' || peek(p) != ',') {
            item = weft__js_parse_assignment(p);
        }
        weft__js_append(p, list, item);
        if (!accept(p, ',')) break;
    }
    weft__js_expect(p, closer);
}

static js_node *parse_primary(js_parser *p) {
    const js_token *token = p->token;
    if (peek(p) == JS_FUNCTION) return weft__js_parse_function(p);
    if (peek(p) == JS_NAME) {
        if (token[1].kind == JS_FUNCTION && !strcmp(token->name->text, "async"))
            weft__js_refuse(p, token->at, "a kernel's functions cannot be async");
        return parse_name(p, "a name");
    }
    if (accept(p, '(')) {
        js_node *inner = weft__js_parse_expression(p);
        inner->parenthesized = true;
        weft__js_expect(p, ')');
        return inner;
    }
    js_node *node = weft__js_node(p, NODE_NUMBER);
    if (accept(p, JS_NUMBER)) {
        node->number = token->number;
    } else if (accept(p, JS_TRUE) || accept(p, JS_FALSE)) {
        node->kind = NODE_BOOLEAN;
        node->number = token->kind == JS_TRUE;
    } else if (accept(p, JS_THIS)) {
        node->kind = NODE_THIS;
    } else if (accept(p, '[')) {
        node->kind = NODE_ARRAY;
        parse_items(p, &node->list, ']');
    } else if (peek(p) == JS_STRING) {
        weft__js_refuse(p, token->at, "a kernel cannot use strings: its values are numbers, booleans and arrays");
    } else if (peek(p) == '{') {
        weft__js_refuse(p, token->at, "a kernel cannot use object literals: use an array, or several variables");
    } else {
        weft__js_expected(p, "an expression");
    }
    return node;
}

// suffix: "." name | "[" expression "]" | "(" items
static js_node *parse_suffix(js_parser *p, js_node *object) {
    js_node *node = weft__js_node(p, NODE_MEMBER);
    node->a = object;
    if (accept(p, '.')) {
        node->at = p->token->at;
        node->name = parse_property_name(p);
    } else if (accept(p, '(')) {
        node->kind = NODE_CALL;
        node->at = object->at;
        if (object->kind == NODE_NAME) object->op = '(';
        // On any object, since transpilers write `_this.color(...)`.
        if (object->kind == NODE_MEMBER && !strcmp(object->name->text, "color")) p->program->uses_color = true;
        parse_items(p, &node->list, ')');
    } else if (accept(p, '[')) {
        if (peek(p) == JS_STRING && peek_second(p) == ']') {
            node->name = p->token++->name;
        } else {
            node->kind = NODE_INDEX;
            node->b = weft__js_parse_expression(p);
        }
        weft__js_expect(p, ']');
    }
    return node;
}

static void check_target(js_parser *p, const js_node *node, bool may_be_pattern) {
    if (p->error || node->kind == NODE_NAME || node->kind == NODE_MEMBER || node->kind == NODE_INDEX) return;
    if (node->kind != NODE_ARRAY || !may_be_pattern) {
        weft__js_refuse(p, node->at, "only a variable or an array's element can be assigned to");
        return;
    }
    for (uint32_t i = 0; i < node->list.count; i++)
        if (node->list.items[i]) check_target(p, node->list.items[i], true);
}

// postfix: primary {suffix} ["++" | "--"]
static js_node *parse_postfix(js_parser *p) {
    js_node *node = parse_primary(p);
    uint32_t depth = p->depth;
    while ((peek(p) == '.' || peek(p) == '[' || peek(p) == '(') && weft__js_descend(p)) node = parse_suffix(p, node);
    p->depth = depth;
    if ((peek(p) != JS_INCREMENT && peek(p) != JS_DECREMENT) || p->token->starts_line) return node;
    js_node *update = weft__js_node(p, NODE_UPDATE);
    update->op = p->token++->kind;
    update->a = node;
    update->postfix = true;
    check_target(p, node, false);
    return update;
}

// unary: ("+" | "-" | "!" | "~" | "void" | "++" | "--") unary | postfix
static js_node *parse_unary(js_parser *p) {
    js_token_kind op = peek(p);
    bool updates = op == JS_INCREMENT || op == JS_DECREMENT;
    if (!updates && op != '+' && op != '-' && op != '!' && op != '~' && op != JS_VOID) return parse_postfix(p);
    js_node *node = weft__js_node(p, updates ? NODE_UPDATE : NODE_UNARY);
    node->op = p->token++->kind;
    if (weft__js_descend(p)) node->a = parse_unary(p);
    p->depth--;
    if (updates) check_target(p, node->a, false);
    return node;
}

enum { COMMA_LEVEL = 1, LOWEST_BINARY_LEVEL, POWER_LEVEL = 13 };

static int precedence(js_token_kind op) {
    switch (op) {
    case JS_COALESCE: return LOWEST_BINARY_LEVEL;
    case JS_OR: return 3;
    case JS_AND: return 4;
    case '|': return 5;
    case '^': return 6;
    case '&': return 7;
    case JS_EQUAL:
    case JS_NOT_EQUAL:
    case JS_SAME:
    case JS_NOT_SAME: return 8;
    case '<':
    case '>':
    case JS_AT_MOST:
    case JS_AT_LEAST: return 9;
    case JS_SHIFT_LEFT:
    case JS_SHIFT_RIGHT:
    case JS_UNSIGNED_SHIFT: return 10;
    case '+':
    case '-': return 11;
    case '*':
    case '/':
    case '%': return 12;
    case JS_POWER: return POWER_LEVEL;
    case ',': return COMMA_LEVEL;
    default: return 0;
    }
}

static js_node *parse_binary(js_parser *p, int lowest);

static void check_coalesced(js_parser *p, const js_node *operand, js_position at) {
    if (operand->kind == NODE_CHAIN && (operand->op == JS_AND || operand->op == JS_OR) && !operand->parenthesized)
        weft__js_refuse(p, at, "JavaScript wants parentheses where '\?\?' meets '||' or '&&'");
}

// The operations of one level that follow `first`.
static js_node *parse_chain(js_parser *p, js_node *first, int level) {
    js_node *chain = weft__js_node(p, NODE_CHAIN);
    chain->at = first->at;
    chain->op = peek(p);
    chain->a = first;
    if (level == POWER_LEVEL && first->kind == NODE_UNARY && !first->parenthesized)
        weft__js_refuse(p, p->token->at, "JavaScript wants parentheses here: write (-a) ** b or -(a ** b)");
    for (weft__js_descend(p); precedence(peek(p)) == level;) {
        js_node *operation = weft__js_node(p, NODE_OPERATION);
        operation->op = p->token++->kind;
        operation->a = level == COMMA_LEVEL ? weft__js_parse_assignment(p)
                                            : parse_binary(p, level == POWER_LEVEL ? level : level + 1);
        if (operation->op == JS_COALESCE) {
            check_coalesced(p, first, operation->at);
            check_coalesced(p, operation->a, operation->at);
        }
        weft__js_append(p, &chain->list, operation);
    }
    p->depth--;
    return chain;
}

static js_node *parse_binary(js_parser *p, int lowest) {
    js_node *node = parse_unary(p);
    while (precedence(peek(p)) >= lowest) node = parse_chain(p, node, precedence(peek(p)));
    return node;
}

// assignment: arrow | binary ["?" assignment ":" assignment | assignment-operator assignment]
static js_node *parse_assignment(js_parser *p) {
    if (at_arrow(p)) return parse_arrow(p);
    js_node *first = parse_binary(p, LOWEST_BINARY_LEVEL);
    if (peek(p) != '?' && peek(p) != JS_ASSIGN) return first;
    bool is_choice = peek(p) == '?';
    js_node *node = weft__js_node(p, is_choice ? NODE_CHOICE : NODE_ASSIGN);
    node->op = p->token++->op;
    node->a = first;
    if (!is_choice) check_target(p, first, !node->op);
    node->b = weft__js_parse_assignment(p);
    if (is_choice) {
        weft__js_expect(p, ':');
        node->c = weft__js_parse_assignment(p);
    }
    return node;
}

js_node *weft__js_parse_assignment(js_parser *p) {
    js_node *node = weft__js_descend(p) ? parse_assignment(p) : &p->spare;
    p->depth--;
    return node;
}

// expression: assignment {"," assignment}
js_node *weft__js_parse_expression(js_parser *p) {
    js_node *first = weft__js_parse_assignment(p);
    return peek(p) == ',' ? parse_chain(p, first, COMMA_LEVEL) : first;
}
