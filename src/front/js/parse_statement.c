// Statements and whole texts, by recursive descent, and what all the rules share.
#include "front/js/parser.h"

#include <string.h>

enum { LONGEST_QUOTED_TOKEN = 60 };

void weft__js_expected(js_parser *p, const char *what) {
    const js_token *token = p->token;
    if (token->kind == JS_REFUSED)
        weft__js_refuse(p, token->at, "%s", token->refusal);
    else if (token->kind == JS_END)
        weft__js_refuse(p, token->at, "expected %s, but the source ends", what);
    else if (token->kind == JS_STRING || token->length > LONGEST_QUOTED_TOKEN)
        weft__js_refuse(p, token->at, "expected %s here", what);
    else
        weft__js_refuse(p, token->at, "expected %s, but found '%.*s'", what, (int)token->length, token->text);
}

void weft__js_expect(js_parser *p, char punctuator) {
    if (!accept(p, (js_token_kind)punctuator)) weft__js_expected(p, (char[]){'\'', punctuator, '\'', 0});
}

js_node *weft__js_node(js_parser *p, js_node_kind kind) {
    js_node *node = WEFT__NEW(&p->program->arena, js_node, 1);
    if (!node) {
        weft__fail_memory(&p->error);
        node = &p->spare;
    }
    node->kind = kind;
    node->at = p->token->at;
    return node;
}

void weft__js_append(js_parser *p, js_nodes *list, js_node *node) {
    if (!WEFT__PUSH(&p->program->arena, *list, node)) weft__fail_memory(&p->error);
}

bool weft__js_descend(js_parser *p) {
    if (++p->depth > JS_DEEPEST_NESTING)
        weft__js_report(p->program, &p->error, WEFT_ERR_LIMIT, p->token->at, "the source nests too deeply");
    return !p->error;
}

// Where JavaScript would insert a semicolon, or there is one.
static bool at_statement_end(const js_parser *p) {
    return peek(p) == ';' || peek(p) == '}' || !peek(p) || p->token->starts_line;
}

static void end_statement(js_parser *p) {
    if (!at_statement_end(p)) weft__js_expected(p, "';' or a new line");
    accept(p, ';');
}

static bool at_of(const js_parser *p) { return peek(p) == JS_NAME && !strcmp(p->token->name->text, "of"); }
static bool at_declaration(const js_parser *p) { return peek(p) == JS_LET || peek(p) == JS_CONST || peek(p) == JS_VAR; }

// declaration: ("let" | "const" | "var") pattern ["=" assignment] {"," ...}
static js_node *parse_declaration(js_parser *p, bool in_for) {
    js_node *node = weft__js_node(p, NODE_DECLARE);
    node->op = p->token++->kind;
    do {
        js_node *declarator = weft__js_node(p, NODE_ASSIGN);
        declarator->a = weft__js_parse_pattern(p);
        weft__js_append(p, &node->list, declarator);
        if (in_for && node->list.count == 1 && at_of(p)) break;
        if (accept_equals(p))
            declarator->b = weft__js_parse_assignment(p);
        else if (node->op == JS_CONST || declarator->a->kind != NODE_NAME)
            weft__js_expected(p, "'=' and a value");
    } while (accept(p, ','));
    return node;
}

static js_node *parse_statement(js_parser *p);

// The body of an `if`, a loop or a label.
static js_node *parse_substatement(js_parser *p) {
    if (peek(p) == JS_LET || peek(p) == JS_CONST || peek(p) == JS_FUNCTION)
        weft__js_refuse(p, p->token->at, "this declaration needs braces around it");
    return parse_statement(p);
}

static js_node *parse_condition(js_parser *p) {
    weft__js_expect(p, '(');
    js_node *condition = weft__js_parse_expression(p);
    weft__js_expect(p, ')');
    return condition;
}

static js_node *make(js_parser *p, js_node_kind kind, js_token_kind op, js_node *a, js_node *b) {
    js_node *node = weft__js_node(p, kind);
    node->op = op;
    node->a = a;
    node->b = b;
    return node;
}

static js_node *named(js_parser *p, js_node_kind kind, js_node *object, const char *name) {
    js_node *node = make(p, kind, 0, object, NULL);
    node->name = weft__js_name(p, name, strlen(name));
    return node;
}

// `for (const x of a) body` is `for (let A = a, I = 0; I < A.length; I++) { const x = A[I]; body }`.
static void parse_for_of(js_parser *p, js_node *loop) {
    static const char array[] = "(array)", index[] = "(index)";
    js_node *declaration = loop->a, *zero = weft__js_node(p, NODE_NUMBER);
    declaration->list.items[0]->b =
        make(p, NODE_INDEX, 0, named(p, NODE_NAME, NULL, array), named(p, NODE_NAME, NULL, index));
    loop->b = make(p, NODE_CHAIN, '<', named(p, NODE_NAME, NULL, index), NULL);
    js_node *length = named(p, NODE_MEMBER, named(p, NODE_NAME, NULL, array), "length");
    weft__js_append(p, &loop->b->list, make(p, NODE_OPERATION, '<', length, NULL));
    loop->c = make(p, NODE_UPDATE, JS_INCREMENT, named(p, NODE_NAME, NULL, index), NULL);
    loop->a = make(p, NODE_DECLARE, JS_LET, NULL, NULL);
    p->token++;
    js_node *source = weft__js_parse_assignment(p);
    weft__js_append(p, &loop->a->list, make(p, NODE_ASSIGN, 0, named(p, NODE_NAME, NULL, array), source));
    weft__js_append(p, &loop->a->list, make(p, NODE_ASSIGN, 0, named(p, NODE_NAME, NULL, index), zero));
    weft__js_expect(p, ')');
    loop->op = JS_NAME; // which has no cap: it always ends
    loop->d = weft__js_node(p, NODE_BLOCK);
    weft__js_append(p, &loop->d->list, declaration);
    weft__js_append(p, &loop->d->list, parse_substatement(p));
}

// for: "(" [declaration | expression] ";" [expression] ";" [expression] ")" statement
static void parse_for(js_parser *p, js_node *loop) {
    weft__js_expect(p, '(');
    if (at_declaration(p)) {
        loop->a = parse_declaration(p, true);
        if (at_of(p) && loop->a->list.count == 1 && !loop->a->list.items[0]->b) {
            parse_for_of(p, loop);
            return;
        }
    } else if (peek(p) != ';') {
        loop->a = weft__js_parse_expression(p);
    }
    weft__js_expect(p, ';');
    if (peek(p) != ';') loop->b = weft__js_parse_expression(p);
    weft__js_expect(p, ';');
    if (peek(p) != ')') loop->c = weft__js_parse_expression(p);
    weft__js_expect(p, ')');
    loop->d = parse_substatement(p);
}

static void parse_do(js_parser *p, js_node *loop) {
    loop->d = parse_substatement(p);
    if (!accept(p, JS_WHILE)) weft__js_expected(p, "'while'");
    loop->b = parse_condition(p);
    accept(p, ';');
}

// switch: condition "{" {("case" expression | "default") ":" {statement}} "}"
static void parse_switch(js_parser *p, js_node *node) {
    node->a = parse_condition(p);
    weft__js_expect(p, '{');
    for (bool has_default = false; peek(p) && peek(p) != '}';) {
        js_node *clause = weft__js_node(p, NODE_CASE);
        if (accept(p, JS_CASE)) {
            clause->a = weft__js_parse_expression(p);
        } else if (accept(p, JS_DEFAULT)) {
            if (has_default) weft__js_refuse(p, clause->at, "this switch has a default already");
            has_default = true;
        } else {
            weft__js_expected(p, "'case' or 'default'");
        }
        weft__js_expect(p, ':');
        while (peek(p) && peek(p) != JS_CASE && peek(p) != JS_DEFAULT && peek(p) != '}')
            weft__js_append(p, &clause->list, parse_statement(p));
        weft__js_append(p, &node->list, clause);
    }
    weft__js_expect(p, '}');
}

static js_node *parse_keyword_statement(js_parser *p, js_node_kind kind) {
    js_node *node = weft__js_node(p, kind);
    node->op = p->token++->kind;
    switch (node->op) {
    case JS_IF:
        node->a = parse_condition(p);
        node->b = parse_substatement(p);
        if (accept(p, JS_ELSE)) node->c = parse_substatement(p);
        break;
    case JS_WHILE:
        node->b = parse_condition(p);
        node->d = parse_substatement(p);
        break;
    case JS_FOR: parse_for(p, node); break;
    case JS_DO: parse_do(p, node); break;
    case JS_SWITCH: parse_switch(p, node); break;
    case ';': break;
    default:
        if (kind == NODE_RETURN && !at_statement_end(p)) node->a = weft__js_parse_expression(p);
        if (kind == NODE_JUMP && !at_statement_end(p) && peek(p) == JS_NAME) node->name = p->token++->name;
        end_statement(p);
    }
    return node;
}

static js_node *parse_function_declaration(js_parser *p) {
    js_node *node = weft__js_parse_function(p);
    if (p->error) return node;
    node->name = node->function->name;
    node->function->is_expression = false;
    if (!node->name) weft__js_refuse(p, node->at, "this function needs a name");
    return node;
}

static js_node *parse_any_statement(js_parser *p) {
    switch (peek(p)) {
    case JS_IF: return parse_keyword_statement(p, NODE_IF);
    case JS_FOR:
    case JS_WHILE:
    case JS_DO: return parse_keyword_statement(p, NODE_LOOP);
    case JS_SWITCH: return parse_keyword_statement(p, NODE_SWITCH);
    case JS_BREAK:
    case JS_CONTINUE: return parse_keyword_statement(p, NODE_JUMP);
    case JS_RETURN: return parse_keyword_statement(p, NODE_RETURN);
    case ';':
    case JS_DEBUGGER: return parse_keyword_statement(p, NODE_BLOCK);
    case JS_FUNCTION: return parse_function_declaration(p);
    default: break;
    }
    // A directive, such as 'use strict'.
    if (peek(p) == JS_STRING && (peek_second(p) == ';' || peek_second(p) == '}' || p->token[1].starts_line))
        return parse_keyword_statement(p, NODE_BLOCK);
    js_node *node;
    if (peek(p) == '{') {
        node = weft__js_node(p, NODE_BLOCK);
        weft__js_parse_body(p, &node->list);
    } else if (peek(p) == JS_NAME && peek_second(p) == ':') {
        node = weft__js_node(p, NODE_LABEL);
        node->name = p->token->name;
        p->token += 2;
        node->a = parse_substatement(p);
    } else {
        node = at_declaration(p) ? parse_declaration(p, false) : weft__js_parse_expression(p);
        end_statement(p);
    }
    return node;
}

static js_node *parse_statement(js_parser *p) {
    js_node *node = weft__js_descend(p) ? parse_any_statement(p) : &p->spare;
    p->depth--;
    return node;
}

void weft__js_parse_body(js_parser *p, js_nodes *statements) {
    weft__js_expect(p, '{');
    while (peek(p) && peek(p) != '}') weft__js_append(p, statements, parse_statement(p));
    weft__js_expect(p, '}');
}

// `name(a, b) {`, which is how a method prints.
static bool at_method(const js_parser *p) {
    if (peek(p) != JS_NAME || peek_second(p) != '(') return false;
    return p->token[1].partner && p->tokens[p->token[1].partner + 1].kind == '{';
}

// definition: function | method | arrow | "(" definition ")" | "const" name "=" definition
static js_function *parse_definition(js_parser *p) {
    js_position at = p->token->at;
    js_name *name = NULL;
    if (at_declaration(p) && peek_second(p) == JS_NAME) {
        name = p->token[1].name;
        p->token += 2;
        if (!accept_equals(p)) weft__js_expected(p, "'=' and a function");
    }
    js_node *node = peek(p) == JS_FUNCTION || at_method(p) ? weft__js_parse_function(p) : weft__js_parse_assignment(p);
    if (node->kind != NODE_FUNCTION)
        weft__js_refuse(
            p, at,
            "expected a function: the source is helper functions, then the kernel, which sees nothing else. "
            "Pass values as arguments or constants");
    if (p->error) return NULL;
    if (name) node->function->name = name;
    node->function->is_expression = false;
    return node->function;
}

js_function *weft__js_parse_text(js_parser *p) {
    js_function *last = NULL;
    while (peek(p)) {
        if (accept(p, ';') || accept(p, JS_STRING)) continue;
        js_function *function = parse_definition(p);
        if (last && !last->name)
            weft__js_refuse(p, last->at,
                            "a helper function needs a name: only the kernel, which comes last, may have none");
        last = function;
        if (!WEFT__PUSH(&p->program->arena, p->program->helpers, function)) weft__fail_memory(&p->error);
    }
    if (!last) weft__js_expected(p, "a function");
    return p->error ? NULL : last;
}
