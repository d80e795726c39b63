// Statements. Each is appended to `c->block`.
#include "front/c/parser.h"

static void parse_statement(c_compiler *c);

c_statement *weft__c_add_statement(c_compiler *c, c_statement_kind kind, c_position position) {
    c_statement *statement = NEW(c, c_statement);
    if (!statement) return NULL;
    statement->kind = kind;
    statement->position = position;
    *(c->block->last ? &c->block->last->next : &c->block->first) = statement;
    c->block->last = statement;
    return statement;
}

void weft__c_parse_block(c_compiler *c, c_block *block) {
    c_block *outer = c->block;
    c->block = block;
    open_scope(c);
    parse_statement(c);
    weft__c_close_scope(c);
    c->block = outer;
}

// '{' {statement} '}', in the current scope
static void parse_braces(c_compiler *c) {
    take(c);
    while (!at(c, '}') && !at(c, TOKEN_END) && !failed(c)) parse_statement(c);
    weft__c_expect(c, '}');
}

static c_node *parse_condition(c_compiler *c) {
    weft__c_expect(c, '(');
    c_node *condition = weft__c_parse_expression(c);
    weft__c_expect(c, ')');
    return condition;
}

// 'if' condition statement {'else' 'if' condition statement} ['else' statement]
static void parse_if(c_compiler *c) {
    c_statement *arm = weft__c_add_statement(c, STATEMENT_IF, c->token->position);
    for (bool all_jump = true; arm; arm = arm->otherwise) {
        arm->position = c->token->position;
        if (accept(c, TOKEN_IF)) arm->expression = parse_condition(c);
        weft__c_parse_block(c, &arm->body);
        all_jump &= arm->body.jumps;
        if (!arm->expression)
            c->block->jumps |= all_jump;
        else if (accept(c, TOKEN_ELSE))
            arm->otherwise = NEW(c, c_statement);
    }
}

static void parse_loop_body(c_compiler *c, c_statement *loop) {
    c->open_loops++;
    weft__c_parse_block(c, &loop->body);
    c->open_loops--;
}

// 'while' condition statement
static void parse_while(c_compiler *c) {
    c_statement *loop = weft__c_add_statement(c, STATEMENT_LOOP, take(c)->position);
    if (!loop) return;
    loop->expression = parse_condition(c);
    parse_loop_body(c, loop);
}

// 'do' statement 'while' condition ';'
static void parse_do(c_compiler *c) {
    c_statement *loop = weft__c_add_statement(c, STATEMENT_DO, take(c)->position);
    if (!loop) return;
    parse_loop_body(c, loop);
    if (!accept(c, TOKEN_WHILE)) weft__c_expected(c, "'while'");
    loop->expression = parse_condition(c);
    weft__c_expect(c, ';');
}

// `S(a).f()` starts like the declaration `S (a)`, but no declarator is followed by a dot.
static bool at_call_on_new_value(const c_compiler *c) {
    if (!at(c, TOKEN_NAME)) return false;
    const c_token *token = c->token[1].kind == '<' ? weft__c_after_angles(c->token + 1) : c->token + 1;
    if (token->kind != '(') return token->kind == '{';
    for (int depth = 0; token->kind != TOKEN_END && token->kind != ';'; token++) {
        depth += (token->kind == '(') - (token->kind == ')');
        if (!depth) return token[1].kind == '.';
    }
    return false;
}

// declaration | [expression] ';'
static void parse_simple_statement(c_compiler *c) {
    const c_token *token = c->token;
    if (accept(c, ';')) return;
    bool has_unknown_type = at(c, TOKEN_NAME) && !token->name->symbol && token[1].kind == TOKEN_NAME;
    bool has_type = weft__c_starts_declaration(c, token) && !at_call_on_new_value(c);
    if (at(c, TOKEN_STATIC_ASSERT) || at_template(c) || has_type || has_unknown_type) {
        weft__c_parse_declaration(c);
        return;
    }
    c_statement *statement = weft__c_add_statement(c, STATEMENT_EXPRESSION, token->position);
    if (statement) statement->expression = weft__c_parse_expression(c);
    weft__c_expect(c, ';');
}

// 'for' '(' simple-statement [expression] ';' [expression] ')' statement
static void parse_for(c_compiler *c) {
    c_position position = take(c)->position;
    weft__c_expect(c, '(');
    open_scope(c);
    parse_simple_statement(c);
    c_statement *loop = weft__c_add_statement(c, STATEMENT_LOOP, position);
    if (loop) {
        if (!at(c, ';')) loop->expression = weft__c_parse_expression(c);
        weft__c_expect(c, ';');
        if (!at(c, ')')) loop->step = weft__c_parse_expression(c);
        weft__c_expect(c, ')');
        parse_loop_body(c, loop);
    }
    weft__c_close_scope(c);
}

// 'switch' condition statement
static void parse_switch(c_compiler *c) {
    c_statement *statement = weft__c_add_statement(c, STATEMENT_SWITCH, take(c)->position);
    c_switch *cases = NEW(c, c_switch), *outer = c->open_switch;
    c_section *unlabelled = NEW(c, c_section);
    if (!unlabelled) return;
    statement->expression = parse_condition(c);
    statement->cases = c->open_switch = cases;
    cases->first = cases->last = unlabelled;
    weft__c_parse_block(c, &unlabelled->body);
    c->open_switch = outer;
}

// label: ('case' integer | 'default') ':'
static void parse_label(c_compiler *c) {
    const c_token *keyword = take(c);
    c_switch *cases = c->open_switch;
    if (!cases || c->block != &cases->last->body) {
        FAIL(c, keyword->position, "'%s' %s", keyword->name->text,
             cases ? "cannot stand inside a loop or an if within its switch" : "is outside any switch");
        return;
    }
    if (cases->last == cases->first || cases->last->body.first) {
        c_section *section = NEW(c, c_section);
        if (!section) return;
        cases->last = cases->last->next = section;
        c->block = &section->body;
    }
    if (keyword->kind == TOKEN_CASE) {
        c_label label = {.position = c->token->position};
        label.value = (int64_t)weft__c_parse_integer(c, "a case's value").integer;
        PUSH(c, cases->last->labels, label);
    } else {
        if (cases->has_default) FAIL(c, keyword->position, "this switch already has a default");
        cases->has_default = cases->last->is_default = true;
    }
    weft__c_expect(c, ':');
}

// Where a tuple is returned, commas part its members.
static c_node *as_result(c_compiler *c, c_node *node, const weft_type *type) {
    if (!node || !is_comma(node) || !weft_type_is_tuple(type)) return node;
    c_position position = node->position;
    c_node *members = NULL;
    for (uint32_t i = weft_type_count(type); i-- > 0;) {
        const weft_type *member_type = weft_type_member_type(type, i);
        if (i ? !is_comma(node) : is_comma(node) && !weft_type_is_tuple(member_type)) {
            FAIL(c, position, "'%s' returns %u values here", c->function->title, weft_type_count(type));
            return NULL;
        }
        c_node *member = as_result(c, i ? node->right : node, member_type);
        if (!member) return NULL;
        member->next = members;
        members = member;
        node = node->left;
    }
    c_node *tuple = weft__c_new_node(c, NODE_CONSTRUCT, position, members, NULL);
    if (tuple) tuple->type = type;
    return tuple;
}

// expression | list
static c_node *parse_result(c_compiler *c) {
    if (!at(c, '{') || !c->function->result) return as_result(c, weft__c_parse_expression(c), c->function->result);
    return weft__c_parse_compound_literal(c, c->function->type->element, c->token->position);
}

// ('break' | 'continue' | 'return' [result]) ';'
static void parse_jump(c_compiler *c, c_statement_kind kind) {
    c_position position = take(c)->position;
    if (kind == STATEMENT_BREAK && !c->open_loops && !c->open_switch)
        FAIL(c, position, "'break' is outside any loop or switch");
    if (kind == STATEMENT_CONTINUE && !c->open_loops) FAIL(c, position, "'continue' is outside any loop");
    c_statement *statement = weft__c_add_statement(c, kind, position);
    if (statement && kind == STATEMENT_RETURN && !at(c, ';')) statement->expression = parse_result(c);
    weft__c_expect(c, ';');
    c->block->jumps = true;
}

// 'autodiff' '{' {statement} '}'
static void parse_autodiff(c_compiler *c) {
    c_statement *region = weft__c_add_statement(c, STATEMENT_AUTODIFF, take(c)->position);
    if (!region) return;
    weft__c_parse_block(c, &region->body);
    c->block->jumps |= region->body.jumps;
}

static void parse_unlabelled(c_compiler *c) {
    const c_token *token = c->token;
    switch (token->kind) {
    case '{':
        open_scope(c);
        parse_braces(c);
        weft__c_close_scope(c);
        break;
    case TOKEN_IF: parse_if(c); break;
    case TOKEN_WHILE: parse_while(c); break;
    case TOKEN_DO: parse_do(c); break;
    case TOKEN_FOR: parse_for(c); break;
    case TOKEN_SWITCH: parse_switch(c); break;
    case TOKEN_BREAK: parse_jump(c, STATEMENT_BREAK); break;
    case TOKEN_CONTINUE: parse_jump(c, STATEMENT_CONTINUE); break;
    case TOKEN_RETURN: parse_jump(c, STATEMENT_RETURN); break;
    case TOKEN_ELSE: FAIL(c, token->position, "this 'else' has no 'if'"); break;
    case TOKEN_GOTO: FAIL(c, token->position, "there is no goto: use break, continue or return"); break;
    default:
        if (token->kind == TOKEN_NAME && token[1].kind == ':')
            FAIL(c, token->position, "there is no goto, and so no labels: use break, continue or return");
        if (word_at(token) == WORD_AUTODIFF && token[1].kind == '{')
            parse_autodiff(c);
        else
            parse_simple_statement(c);
    }
}

// statement: {label} unlabelled. Labels may also end a block.
static void parse_statement(c_compiler *c) {
    if (!weft__c_enter(c, c->token->position)) return;
    const c_token *first = c->token;
    while (at(c, TOKEN_CASE) || at(c, TOKEN_DEFAULT)) parse_label(c);
    if (c->token == first || !at(c, '}')) parse_unlabelled(c);
    leave(c);
}

void weft__c_parse_body(c_compiler *c, const c_function *function, c_symbol **parameters, c_block *body) {
    weft__c_enter_function(c, function);
    open_scope(c);
    for (uint32_t i = 0; i < function->type->count; i++) {
        const c_parameter *parameter = &function->type->parameters[i];
        c_declarator declarator = {parameter->type, parameter->name, parameter->position};
        parameters[i] = weft__c_declare_variable(c, &declarator, function->parameter_types[i]);
    }
    go_to(c, function->body);
    c->block = body;
    parse_braces(c);
    c->block = NULL;
    weft__c_close_scope(c);
    weft__c_leave_function(c);
}
