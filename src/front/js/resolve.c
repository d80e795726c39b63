// Binds each name to its declaration and each jump to its statement, and notes where variables are written.
#include "front/js/syntax.h"

// A statement that a jump can leave.
typedef struct enclosing {
    const js_node *node;
    const struct enclosing *outer;
} enclosing;

typedef struct resolver {
    js_parser *p;
    js_function *top, *function;
    const enclosing *inside;
    uint32_t parameter_reads;
} resolver;

static void resolve(resolver *r, js_node *node);

static bool is_lexical(js_token_kind kind) { return kind == JS_LET || kind == JS_CONST; }

static js_symbol *declare(resolver *r, js_symbols *scope, js_name *name, js_token_kind kind, js_position at) {
    js_symbol *symbol = name->symbol;
    if (symbol && symbol->scope == scope) {
        if (is_lexical(kind) || is_lexical(symbol->declared_by))
            weft__js_refuse(r->p, at, "'%s' has already been declared", name->text);
        return symbol;
    }
    weft__arena *arena = &r->p->program->arena;
    symbol = WEFT__NEW(arena, js_symbol, 1);
    if (!symbol || !WEFT__PUSH(arena, *scope, symbol)) {
        weft__fail_memory(&r->p->error);
        return NULL;
    }
    *symbol = (js_symbol){name, kind, r->function, .hidden = name->symbol, .scope = scope};
    if (r->function) symbol->slot = r->function->slot_count++;
    return name->symbol = symbol;
}

static void leave(const js_symbols *scope) {
    for (uint32_t i = scope->count; i--;) scope->items[i]->name->symbol = scope->items[i]->hidden;
}

static void declare_pattern(resolver *r, js_symbols *scope, const js_node *pattern, js_token_kind kind) {
    if (!pattern) return;
    if (pattern->kind == NODE_NAME) declare(r, scope, pattern->name, kind, pattern->at);
    declare_pattern(r, scope, pattern->a, kind);
    for (uint32_t i = 0; i < pattern->list.count; i++) declare_pattern(r, scope, pattern->list.items[i], kind);
}

static void declare_function(resolver *r, js_symbols *scope, const js_function *function) {
    js_symbol *symbol = declare(r, scope, function->name, JS_FUNCTION, function->at);
    if (symbol) symbol->function = function;
}

// What one statement adds to the block that holds it.
static void declare_lexical(resolver *r, js_symbols *scope, const js_node *node) {
    if (node->kind == NODE_FUNCTION && node->name) declare_function(r, scope, node->function);
    for (uint32_t i = 0; node->kind == NODE_DECLARE && node->op != JS_VAR && i < node->list.count; i++)
        declare_pattern(r, scope, node->list.items[i]->a, node->op);
}

static void hoist_vars(resolver *r, const js_node *node) {
    if (!node || node->kind < NODE_DECLARE) return;
    for (uint32_t i = 0; i < node->list.count; i++) {
        if (node->kind != NODE_DECLARE)
            hoist_vars(r, node->list.items[i]);
        else if (node->op == JS_VAR)
            declare_pattern(r, &r->function->scope, node->list.items[i]->a, JS_VAR);
    }
    const js_node *parts[] = {node->a, node->b, node->c, node->d};
    for (size_t i = 0; i < WEFT__COUNT_OF(parts); i++) hoist_vars(r, parts[i]);
}

static void resolve_list(resolver *r, const js_nodes *list) {
    for (uint32_t i = 0; i < list->count; i++) resolve(r, list->items[i]);
}

static void note_write(resolver *r, js_symbol *symbol) {
    symbol->varies = true;
    symbol->written_by_closure |= symbol->owner != r->function;
    if (!WEFT__PUSH(&r->p->program->arena, r->p->program->writes, symbol)) weft__fail_memory(&r->p->error);
}

// `by` is the declaration's keyword, JS_NAME for a parameter, or 0 for an assignment.
static void resolve_target(resolver *r, js_node *node, js_token_kind by) {
    if (!node || r->p->error) return;
    if (node->kind == NODE_ARRAY || node->kind == NODE_OBJECT || node->kind == NODE_PROPERTY) {
        resolve_target(r, node->a, by);
        for (uint32_t i = 0; i < node->list.count; i++) resolve_target(r, node->list.items[i], by);
        return;
    }
    resolve(r, node);
    js_symbol *symbol = node->kind == NODE_NAME ? node->name->symbol : NULL;
    if (!symbol || (by && by != JS_VAR)) return;
    if (by && is_lexical(symbol->declared_by))
        weft__js_refuse(r->p, node->at, "'%s' has already been declared", node->name->text);
    else if (symbol->declared_by == JS_CONST)
        weft__js_refuse(r->p, node->at, "cannot assign to '%s', which is a const: declare it with let",
                        node->name->text);
    else if (!symbol->owner)
        weft__js_refuse(r->p, node->at, "cannot assign to '%s', which is a helper function", node->name->text);
    else
        note_write(r, symbol);
}

static void resolve_function(resolver *r, js_function *function) {
    resolver outer = *r;
    r->function = function;
    r->inside = NULL;
    for (uint32_t i = 0; i < function->parameters.count; i++)
        declare_pattern(r, &function->scope, function->parameters.items[i]->a, JS_NAME);
    for (uint32_t i = 0; i < function->body.count; i++) hoist_vars(r, function->body.items[i]);
    for (uint32_t i = 0; i < function->body.count; i++) declare_lexical(r, &function->scope, function->body.items[i]);
    js_name *own = function->is_expression ? function->name : NULL;
    if (own && (!own->symbol || own->symbol->scope != &function->scope))
        declare_function(r, &function->scope, function);
    for (uint32_t i = 0; i < function->parameters.count; i++) {
        resolve_target(r, function->parameters.items[i]->a, JS_NAME);
        resolve(r, function->parameters.items[i]->b);
    }
    resolve_list(r, &function->body);
    leave(&function->scope);
    r->function = outer.function;
    r->inside = outer.inside;
}

static void resolve_name(resolver *r, js_node *node) {
    node->symbol = node->name->symbol;
    if (node->symbol)
        r->parameter_reads += node->symbol->declared_by == JS_NAME;
    else if (!WEFT__PUSH(&r->p->program->arena, r->top->unknown, node))
        weft__fail_memory(&r->p->error);
}

static void resolve_member(resolver *r, js_node *node) {
    resolve(r, node->a);
    if (node->a->kind == NODE_NAME && !node->a->symbol && !WEFT__PUSH(&r->p->program->arena, r->top->unknown, node))
        weft__fail_memory(&r->p->error);
}

static void resolve_loop(resolver *r, js_node *loop) {
    if (loop->a) declare_lexical(r, &loop->scope, loop->a);
    uint32_t parameter_reads = r->parameter_reads;
    resolve(r, loop->a);
    loop->first_write = r->p->program->writes.count;
    resolve(r, loop->b);
    resolve(r, loop->c);
    bool is_open = !loop->a || !loop->b || !loop->c || r->parameter_reads != parameter_reads;
    loop->capped = loop->op != JS_NAME && is_open;
    resolve(r, loop->d);
    loop->last_write = r->p->program->writes.count;
    leave(&loop->scope);
}

// Whether control can run off the end of these statements, as far as their last one shows.
static bool falls_out(const js_node *node) {
    switch (node->kind) {
    case NODE_JUMP:
    case NODE_RETURN: return false;
    case NODE_IF: return !node->c || falls_out(node->b) || falls_out(node->c);
    case NODE_BLOCK:
    case NODE_CASE:
        for (uint32_t i = 0; i < node->list.count; i++)
            if (!falls_out(node->list.items[i])) return false;
        return true;
    default: return true;
    }
}

static void resolve_switch(resolver *r, js_node *node) {
    resolve(r, node->a);
    for (uint32_t i = 0; i < node->list.count; i++) {
        js_node *clause = node->list.items[i];
        clause->op = falls_out(clause) ? 0 : JS_BREAK;
        for (uint32_t k = 0; k < clause->list.count; k++) declare_lexical(r, &node->scope, clause->list.items[k]);
        if (clause->list.count && i + 1 < node->list.count && !clause->op)
            weft__js_warn(r->p, clause->at,
                          "this case falls through into the next, as in JavaScript; gpu.js would stop at its end");
    }
    // A later case can be entered with or without an earlier one's declarations.
    for (uint32_t i = 0; i < node->scope.count; i++) node->scope.items[i]->varies = true;
    resolve_list(r, &node->list);
    leave(&node->scope);
}

static const js_node *find_label(const resolver *r, const js_name *name) {
    for (const enclosing *e = r->inside; e; e = e->outer)
        if (e->node->kind == NODE_LABEL && e->node->name == name) return e->node;
    return NULL;
}

static void resolve_jump(resolver *r, js_node *jump) {
    bool continues = jump->op == JS_CONTINUE;
    if (jump->name) {
        const js_node *label = find_label(r, jump->name), *statement = label;
        while (statement && statement->kind == NODE_LABEL) statement = statement->a;
        if (!statement)
            weft__js_refuse(r->p, jump->at, "no statement around this is labelled '%s'", jump->name->text);
        else if (continues && statement->kind != NODE_LOOP)
            weft__js_refuse(r->p, jump->at, "cannot continue '%s', which is not a loop", jump->name->text);
        else
            jump->target = statement->kind == NODE_LOOP ? statement : label;
        return;
    }
    for (const enclosing *e = r->inside; e && !jump->target; e = e->outer)
        if (e->node->kind == NODE_LOOP || (e->node->kind == NODE_SWITCH && !continues)) jump->target = e->node;
    if (!jump->target)
        weft__js_refuse(r->p, jump->at,
                        continues ? "'continue' is not inside a loop" : "'break' is not inside a loop or a switch");
}

static void resolve_jump_target(resolver *r, js_node *node) {
    if (node->kind == NODE_LABEL && find_label(r, node->name))
        weft__js_refuse(r->p, node->at, "the label '%s' is in use already", node->name->text);
    enclosing here = {node, r->inside};
    r->inside = &here;
    if (node->kind == NODE_LOOP)
        resolve_loop(r, node);
    else if (node->kind == NODE_SWITCH)
        resolve_switch(r, node);
    else
        resolve(r, node->a);
    r->inside = here.outer;
}

static void resolve(resolver *r, js_node *node) {
    if (!node || r->p->error) return;
    switch (node->kind) {
    case NODE_NAME: resolve_name(r, node); break;
    case NODE_MEMBER: resolve_member(r, node); break;
    case NODE_FUNCTION: resolve_function(r, node->function); break;
    case NODE_JUMP: resolve_jump(r, node); break;
    case NODE_LOOP:
    case NODE_SWITCH:
    case NODE_LABEL: resolve_jump_target(r, node); break;
    case NODE_UPDATE:
    case NODE_ASSIGN:
        resolve_target(r, node->a, 0);
        resolve(r, node->b);
        break;
    case NODE_DECLARE:
        for (uint32_t i = 0; i < node->list.count; i++) {
            resolve_target(r, node->list.items[i]->a, node->op);
            resolve(r, node->list.items[i]->b);
        }
        break;
    case NODE_BLOCK:
        for (uint32_t i = 0; i < node->list.count; i++) declare_lexical(r, &node->scope, node->list.items[i]);
        resolve_list(r, &node->list);
        leave(&node->scope);
        break;
    default:
        resolve(r, node->a);
        resolve(r, node->b);
        resolve(r, node->c);
        resolve_list(r, &node->list);
    }
}

void weft__js_resolve(js_parser *p) {
    weft__js_program *program = p->program;
    resolver r = {.p = p};
    js_symbols *top = WEFT__NEW(&program->arena, js_symbols, 1);
    if (!top) weft__fail_memory(&p->error);
    for (uint32_t i = 0; top && i < program->helpers.count; i++) {
        const js_function *function = program->helpers.items[i];
        // A kernel that shares a helper's name means the helper by it.
        if (function->name && (function != program->kernel || !function->name->symbol))
            declare_function(&r, top, function);
    }
    for (uint32_t i = 0; i < program->helpers.count && !p->error; i++) {
        r.top = program->helpers.items[i];
        resolve_function(&r, r.top);
    }
}
