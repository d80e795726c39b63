// What the parser's rules share. After a failure every token reads as the end, so each rule unwinds by itself.
#ifndef WEFT_FRONT_JS_PARSER_H
#define WEFT_FRONT_JS_PARSER_H

#include "front/js/syntax.h"

static inline js_token_kind peek(const js_parser *p) { return p->error ? JS_END : p->token->kind; }
static inline js_token_kind peek_second(const js_parser *p) { return peek(p) ? p->token[1].kind : JS_END; }

static inline bool accept(js_parser *p, js_token_kind kind) {
    if (peek(p) != kind) return false;
    p->token++;
    return true;
}

static inline bool accept_equals(js_parser *p) { return !p->token->op && accept(p, JS_ASSIGN); }

void weft__js_expected(js_parser *p, const char *what);
void weft__js_expect(js_parser *p, char punctuator);

js_node *weft__js_node(js_parser *p, js_node_kind kind); // at the current token
void weft__js_append(js_parser *p, js_nodes *list, js_node *node);

// Counts a level of nesting, which the caller takes back. False past the limit.
bool weft__js_descend(js_parser *p);

js_node *weft__js_parse_expression(js_parser *p);
js_node *weft__js_parse_assignment(js_parser *p);
js_node *weft__js_parse_pattern(js_parser *p);

// From `function`, or from the name of a method.
js_node *weft__js_parse_function(js_parser *p);

// `{ statements }`
void weft__js_parse_body(js_parser *p, js_nodes *statements);

#endif
