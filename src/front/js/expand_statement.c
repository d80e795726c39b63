// Statements and scopes.
#include "front/js/expand.h"

enum { MOST_CASES = 1024 };

// Labels are large, and inlined they would be on the stack at every level of every kind of statement.
#define OWN_FRAME __attribute__((noinline))

static void expand_statement(js_expander *x, const js_node *node);

static void track(js_expander *x, js_cell *cell) {
    cell->is_tracked = true;
    cell->place = x->cells.count;
    bool is_open = cell->symbol && cell->symbol->written_by_closure;
    if (!WEFT__PUSH(&x->arena, x->cells, cell) || (is_open && !WEFT__PUSH(&x->arena, x->open_to_closures, cell)))
        weft__js_stop(x, WEFT_ERR_OUT_OF_MEMORY, x->at, NULL);
}

uint32_t weft__js_enter_scope(js_expander *x, const js_symbols *scope) {
    uint32_t mark = x->cells.count;
    for (uint32_t i = 0; i < scope->count; i++) {
        const js_symbol *symbol = scope->items[i];
        js_cell *cell = &x->frame->cells[symbol->slot];
        *cell = (js_cell){.symbol = symbol, .value = symbol->declared_by == JS_VAR ? x->undefined : &weft__js_unset};
        if (symbol->function)
            cell->value =
                weft__js_value(x, (js_value){.shape = SHAPE_FUNCTION, .function = symbol->function, .frame = x->frame});
        if (symbol->varies) track(x, cell);
    }
    return mark;
}

void weft__js_leave_scope(js_expander *x, uint32_t mark) {
    while (x->cells.count > mark) x->cells.items[--x->cells.count]->ended = true;
    while (x->open_to_closures.count && x->open_to_closures.items[x->open_to_closures.count - 1]->place >= mark)
        x->open_to_closures.count--;
}

void weft__js_expand_statements(js_expander *x, const js_nodes *statements) {
    for (uint32_t i = 0; i < statements->count; i++) expand_statement(x, statements->items[i]);
}

static void declare(js_expander *x, const js_node *node) {
    for (uint32_t i = 0; i < node->list.count; i++) {
        const js_node *declarator = node->list.items[i];
        if (declarator->b || node->op != JS_VAR) weft__js_bind(x, declarator->a, declarator->b, x->undefined, true);
    }
}

// Runs `body` and leaves `target`, if `test` holds.
static void expand_arm(js_expander *x, js_label *target, js_ref test, const js_node *owner, const js_node *body) {
    bool truth, is_known = weft__js_known_truth(x, test, &truth);
    if (is_known && !truth) return;
    js_label label;
    if (!is_known) weft__js_open(x, &label, FLOW_IF, test, owner, 1);
    expand_statement(x, body);
    weft__js_exit(x, target, NULL);
    if (is_known) return;
    weft__js_else(x, &label);
    weft__js_exit(x, &label, NULL);
    weft__js_close(x, &label);
}

// The arms of `else if` stand side by side in a block, since shader languages have few levels of nesting.
OWN_FRAME static void expand_chain(js_expander *x, const js_node *node) {
    js_label chain;
    weft__js_open(x, &chain, FLOW_BLOCK, 0, node, 0);
    for (; node && node->kind == NODE_IF && !x->dead; node = node->c)
        expand_arm(x, &chain, weft__js_expand_condition(x, node->a), node, node->b);
    expand_statement(x, node);
    weft__js_exit(x, &chain, NULL);
    weft__js_close(x, &chain);
}

static void expand_if(js_expander *x, const js_node *node) {
    js_ref test = weft__js_expand_condition(x, node->a);
    bool truth;
    if (weft__js_known_truth(x, test, &truth)) {
        expand_statement(x, truth ? node->b : node->c);
        return;
    }
    js_label label;
    weft__js_open(x, &label, FLOW_IF, test, node, 0);
    expand_statement(x, node->b);
    weft__js_exit(x, &label, NULL);
    weft__js_else(x, &label);
    expand_statement(x, node->c);
    weft__js_exit(x, &label, NULL);
    weft__js_close(x, &label);
}

static void exit_if(js_expander *x, js_label *target, js_ref test) { expand_arm(x, target, test, NULL, NULL); }

// Each side of `&&` gets its own test, so that the passes can see a counted loop in `i < n && ...`.
static void exit_unless(js_expander *x, js_label *target, const js_node *condition) {
    if (!condition || x->dead) return;
    if (condition->kind != NODE_CHAIN || condition->op != JS_AND) {
        exit_if(x, target, weft__js_unary(x, '!', weft__js_expand_condition(x, condition)));
        return;
    }
    exit_unless(x, target, condition->a);
    for (uint32_t i = 0; i < condition->list.count; i++) exit_unless(x, target, condition->list.items[i]->a);
}

// `statement` is what jumps in `body` call these labels.
static void expand_with_jumps(js_expander *x, const js_node *statement, const js_node *body, js_label *on_break,
                              js_label *on_continue) {
    js_jumps jumps = {statement, on_break, on_continue, x->frame->jumps};
    x->frame->jumps = &jumps;
    expand_statement(x, body);
    x->frame->jumps = jumps.outer;
}

static void expand_loop(js_expander *x, const js_node *node) {
    uint32_t mark = weft__js_enter_scope(x, &node->scope), cap = node->capped ? x->f->settings->loop_cap : 0;
    expand_statement(x, node->a);
    js_cell turns = {.value = x->zero};
    if (cap) track(x, &turns);
    js_label loop, body;
    weft__js_open(x, &loop, FLOW_LOOP, 0, node, 0);
    if (cap) exit_if(x, &loop, weft__js_binary(x, JS_AT_LEAST, turns.value->ref, weft__js_literal(x, cap)));
    if (node->op != JS_DO) exit_unless(x, &loop, node->b);
    weft__js_open(x, &body, FLOW_BLOCK, 0, node, 1);
    expand_with_jumps(x, node, node->d, &loop, &body);
    weft__js_exit(x, &body, NULL);
    weft__js_close(x, &body);
    expand_statement(x, node->c);
    if (node->op == JS_DO) exit_unless(x, &loop, node->b);
    if (cap)
        weft__js_assign(x, &turns,
                        weft__js_number(x, weft__js_binary(x, '+', turns.value->ref, weft__js_literal(x, 1))));
    weft__js_repeat(x, &loop);
    weft__js_close(x, &loop);
    weft__js_leave_scope(x, mark);
}

// ---- Switches ----
// The tests come first, and pick the number of a case. Then each run of cases that fall into one another is a block
// beside the last, since shader languages have few levels of nesting. No path is added that the source does not have.

typedef struct js_case {
    js_label start, run; // leaving the first enters the case. The second is for the first case of a run
    bool can_start;
} js_case;

typedef struct js_switch {
    const js_node *node;
    js_case *cases;       // and one more, for no match
    uint32_t starts_left; // the cases that can start, and that no test of `chosen` has ruled out
    js_cell chosen;
    js_label tests, whole;
} js_switch;

static void choose_if(js_expander *x, js_switch *s, uint32_t number, js_ref matches) {
    bool truth;
    if (x->dead || (weft__js_known_truth(x, matches, &truth) && !truth)) return;
    while (number < s->node->list.count && !s->node->list.items[number]->list.count) number++;
    s->starts_left += !s->cases[number].can_start;
    s->cases[number].can_start = true;
    weft__js_assign(x, &s->chosen, weft__js_number(x, weft__js_literal(x, number)));
    exit_if(x, &s->tests, matches);
}

OWN_FRAME static void choose_case(js_expander *x, js_switch *s, js_ref selector) {
    uint32_t mark = x->cells.count, count = s->node->list.count, fallback = count;
    s->chosen.value = x->zero;
    track(x, &s->chosen);
    weft__js_open(x, &s->tests, FLOW_BLOCK, 0, s->node, 1);
    for (uint32_t i = 0; i < count && !x->dead; i++) {
        const js_node *test = s->node->list.items[i]->a;
        if (test)
            choose_if(x, s, i, weft__js_binary(x, JS_SAME, selector, weft__js_expand_number(x, test)));
        else
            fallback = i;
    }
    choose_if(x, s, fallback, weft__js_literal(x, 1));
    weft__js_close(x, &s->tests);
    weft__js_leave_scope(x, mark);
}

static js_ref compare_chosen(js_expander *x, const js_switch *s, js_token_kind op, uint32_t number) {
    return weft__js_binary(x, op, s->chosen.value->ref, weft__js_literal(x, number));
}

// From a case that can start to one that does not fall through. Each later start has a block, inside the next one's.
static void expand_run(js_expander *x, js_switch *s, uint32_t first, uint32_t last) {
    js_case *cases = s->cases;
    weft__js_open(x, &cases[first].run, FLOW_BLOCK, 0, s->node, 2 + first);
    for (uint32_t i = last; i > first; i--)
        if (cases[i].can_start) weft__js_open(x, &cases[i].start, FLOW_BLOCK, 0, s->node, 2 + i);
    for (uint32_t i = first + 1; i <= last; i++) {
        if (!cases[i].can_start) continue;
        exit_if(x, &cases[i].start, compare_chosen(x, s, JS_SAME, i));
        s->starts_left--;
    }
    if (--s->starts_left) exit_if(x, &cases[first].run, compare_chosen(x, s, JS_NOT_SAME, first));
    for (uint32_t i = first; i <= last; i++) {
        if (i > first && cases[i].can_start) {
            weft__js_exit(x, &cases[i].start, NULL);
            weft__js_close(x, &cases[i].start);
        }
        expand_with_jumps(x, s->node, s->node->list.items[i], &s->whole, NULL);
    }
    weft__js_exit(x, &s->whole, NULL);
    weft__js_close(x, &cases[first].run);
}

OWN_FRAME static void expand_switch(js_expander *x, const js_node *node) {
    uint32_t count = node->list.count;
    if (count > MOST_CASES) weft__js_stop(x, WEFT_ERR_LIMIT, node->at, "a switch is limited to 1024 cases");
    js_ref selector = weft__js_expand_number(x, node->a);
    js_switch *s = weft__js_allocate(x, 1, sizeof *s);
    if (!s || !(s->cases = weft__js_allocate(x, count + 1, sizeof *s->cases))) return;
    s->node = node;
    uint32_t mark = weft__js_enter_scope(x, &node->scope);
    choose_case(x, s, selector);
    weft__js_open(x, &s->whole, FLOW_BLOCK, 0, node, 0);
    for (uint32_t i = 0; i < count && !x->dead; i++) {
        if (!s->cases[i].can_start) continue;
        uint32_t first = i;
        while (i + 1 < count && node->list.items[i]->op != JS_BREAK) i++;
        expand_run(x, s, first, i);
    }
    weft__js_exit(x, &s->whole, NULL);
    weft__js_close(x, &s->whole);
    weft__js_leave_scope(x, mark);
}

// ---- Jumps, and any statement ----

static void expand_label(js_expander *x, const js_node *node) {
    js_label label;
    weft__js_open(x, &label, FLOW_BLOCK, 0, node, 0);
    expand_with_jumps(x, node, node->a, &label, NULL);
    weft__js_exit(x, &label, NULL);
    weft__js_close(x, &label);
}

static void expand_jump(js_expander *x, const js_node *node) {
    const js_jumps *jumps = x->frame->jumps;
    while (jumps->statement != node->target) jumps = jumps->outer;
    weft__js_exit(x, node->op == JS_BREAK ? jumps->on_break : jumps->on_continue, NULL);
}

static void expand_return(js_expander *x, const js_node *node) {
    const js_value *value = node->a ? weft__js_expand_expression(x, node->a) : x->undefined;
    bool ends_kernel = !x->frame->caller;
    if (ends_kernel && !x->f->settings->graphical) weft__js_set_result(x, 0, value, node->a ? node->a->at : node->at);
    weft__js_exit(x, x->frame->on_return, ends_kernel ? NULL : value);
}

// A statement with two labels takes the stack of two levels.
static void expand_deeper(js_expander *x, const js_node *node, void (*expand)(js_expander *x, const js_node *node)) {
    if (!weft__js_enter(x, node->at)) return;
    expand(x, node);
    x->depth--;
}

static void expand_statement(js_expander *x, const js_node *node) {
    if (!node || x->dead || !weft__js_enter(x, node->at)) return;
    switch (node->kind) {
    case NODE_DECLARE: declare(x, node); break;
    case NODE_IF:
        if (node->c && node->c->kind == NODE_IF)
            expand_deeper(x, node, expand_chain);
        else
            expand_if(x, node);
        break;
    case NODE_LOOP: expand_deeper(x, node, expand_loop); break;
    case NODE_SWITCH: expand_switch(x, node); break;
    case NODE_LABEL: expand_label(x, node); break;
    case NODE_JUMP: expand_jump(x, node); break;
    case NODE_RETURN: expand_return(x, node); break;
    case NODE_CASE:
    case NODE_BLOCK: {
        uint32_t mark = weft__js_enter_scope(x, &node->scope);
        weft__js_expand_statements(x, &node->list);
        weft__js_leave_scope(x, mark);
        break;
    }
    default: weft__js_expand_expression(x, node);
    }
    x->depth--;
}
