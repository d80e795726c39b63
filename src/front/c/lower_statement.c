// Statements and whole functions.
#include "front/c/lower.h"

// A longer else-if chain becomes a row of ifs that each leave a block, so that the IR stays shallow.
enum { LONGEST_NESTED_CHAIN = 16 };

static weft_value lower_condition(c_compiler *c, c_node *node) {
    weft_value value = weft__c_lower_value(c, node);
    locate(c, node->position);
    return value;
}

static void lower_variable(c_compiler *c, const c_statement *statement) {
    c_symbol *symbol = statement->symbol;
    const c_initializer *initializer = statement->initializer;
    locate(c, statement->position);
    if (!symbol->in_memory) {
        symbol->value = initializer ? weft__c_lower_as(c, initializer->entries.items[0].value, symbol->type)
                                    : weft_zero(c->b, symbol->type);
        return;
    }
    if (!symbol->hoisted) symbol->value = weft_variable(c->b, symbol->name->text, symbol->type);
    if (initializer) weft__c_initialize(c, symbol->value, initializer, statement->position);
}

void weft__c_set_variable(c_compiler *c, c_symbol *symbol, weft_value value) {
    if (!symbol->hoisted)
        symbol->value = symbol->in_memory ? weft_variable(c->b, symbol->name->text, symbol->type) : value;
    if (symbol->in_memory) weft_store(c->b, symbol->value, 0, value);
}

static void lower_unpacking(c_compiler *c, const c_statement *statement) {
    c_operand whole = weft__c_lower(c, statement->expression);
    if (whole.kind == OPERAND_PRODUCT) weft__c_value(c, &whole, false);
    for (uint32_t i = 0; i < weft_type_count(whole.type) && !failed(c); i++) {
        if (!statement->parts[i]) continue;
        c_operand part = whole;
        weft__c_select_part(c, &part, i);
        weft__c_set_variable(c, statement->parts[i], weft__c_whole_value(c, &part));
    }
}

static void lower_long_chain(c_compiler *c, const c_statement *arm) {
    weft_label chain = weft_block(c->b);
    for (; arm && arm->expression; arm = arm->otherwise) {
        weft_if(c->b, lower_condition(c, arm->expression));
        weft__c_lower_block(c, &arm->body);
        weft_break(c->b, chain);
        weft_end(c->b);
    }
    if (arm) weft__c_lower_block(c, &arm->body);
    weft_end(c->b);
}

static void lower_if(c_compiler *c, const c_statement *first) {
    uint32_t length = 0;
    for (const c_statement *arm = first; arm; arm = arm->otherwise) length++;
    if (length > LONGEST_NESTED_CHAIN) {
        lower_long_chain(c, first);
        return;
    }
    for (const c_statement *arm = first; arm; arm = arm->otherwise) {
        if (arm != first) weft_else(c->b);
        if (arm->expression) (arm == first ? weft_if : weft_else_if)(c->b, lower_condition(c, arm->expression));
        weft__c_lower_block(c, &arm->body);
    }
    weft_end(c->b);
}

static void lower_loop(c_compiler *c, const c_statement *loop) {
    bool tests_last = loop->kind == STATEMENT_DO;
    weft_loop(c->b);
    if (loop->expression && !tests_last) weft_while(c->b, lower_condition(c, loop->expression));
    weft__c_lower_block(c, &loop->body);
    locate(c, loop->position);
    weft_loop_step(c->b);
    if (loop->step) weft__c_lower_effects(c, loop->step);
    if (loop->expression && tests_last) weft_while(c->b, lower_condition(c, loop->expression));
    weft_end(c->b);
}

// ---- Switch ----
// The builder's cases never fall through. So each run of sections that do becomes one case, in which every section but
// the last is guarded by whether control entered at it or before.

// Converts the labels to the promoted type of the selector, and refuses two that are equal.
static void check_labels(c_compiler *c, const c_switch *cases, weft_scalar scalar) {
    weft__map seen = {0};
    for (const c_section *section = cases->first; section; section = section->next)
        for (uint32_t i = 0; i < section->labels.count; i++) {
            c_label *label = &section->labels.items[i];
            if (scalar <= WEFT_SCALAR_INT) label->value = (int32_t)label->value;
            if (scalar == WEFT_SCALAR_UINT) label->value = (uint32_t)label->value;
            void **slot = weft__c_slot(c, &seen, &label->value, sizeof label->value);
            if (slot && *slot) FAIL(c, label->position, "this switch already has a case %lld", (long long)label->value);
            if (!slot || c->stopped) return;
            *slot = label;
        }
}

static const c_section *after_run(const c_section *section) {
    while (!section->body.jumps && section->next) section = section->next;
    return section->next;
}

static bool has_default(const c_section *section, const c_section *end) {
    while (section != end && !section->is_default) section = section->next;
    return section != end;
}

static void open_case(c_compiler *c, const c_section *section, const c_section *end) {
    WEFT__LIST(int64_t) values = {0};
    for (; section != end; section = section->next)
        for (uint32_t i = 0; i < section->labels.count; i++) PUSH(c, values, section->labels.items[i].value);
    weft_case(c->b, values.count, values.items);
}

// Whether the selector is one of the labels from `section` up to `end`.
static weft_value matches(c_compiler *c, weft_value selector, const c_section *section, const c_section *end) {
    const weft_type *type = weft_value_type(c->b, selector);
    weft_value any = weft_boolean(c->b, false);
    for (; section != end; section = section->next)
        for (uint32_t i = 0; i < section->labels.count; i++) {
            weft_value label = weft_convert(c->b, type, weft_long(c->b, section->labels.items[i].value));
            any = weft_or(c->b, any, weft_eq(c->b, selector, label));
        }
    return any;
}

static void lower_run(c_compiler *c, weft_value selector, const c_section *section, const c_section *end) {
    weft_value entered = weft_boolean(c->b, false);
    for (; section->next && section->next != end; section = section->next) {
        // The default is entered, or passed, by all that does not go to a later label.
        entered = section->is_default ? weft_not(c->b, matches(c, selector, section->next, end))
                                      : weft_or(c->b, entered, matches(c, selector, section, section->next));
        weft_if(c->b, entered);
        weft__c_lower_block(c, &section->body);
        weft_end(c->b);
    }
    weft__c_lower_block(c, &section->body);
}

static void lower_switch(c_compiler *c, const c_statement *statement) {
    const c_switch *cases = statement->cases;
    weft_value selector = lower_condition(c, statement->expression);
    const weft_type *type = weft_value_type(c->b, selector);
    if (is_integer(type) && weft_type_scalar(type) < WEFT_SCALAR_INT) selector = weft_convert(c->b, WEFT_INT, selector);
    for (uint32_t i = 0; i < cases->hoisted.count; i++) {
        c_symbol *symbol = cases->hoisted.items[i];
        symbol->value = weft_variable(c->b, symbol->name->text, symbol->type);
    }
    weft_switch(c->b, selector);
    check_labels(c, cases, weft_type_scalar(type));

    const c_section *default_run = NULL;
    for (const c_section *run = cases->first->next, *end; run; run = end) {
        end = after_run(run);
        if (has_default(run, end)) {
            default_run = run;
        } else {
            open_case(c, run, end);
            lower_run(c, selector, run, end);
        }
    }
    if (default_run) {
        weft_default(c->b);
        lower_run(c, selector, default_run, after_run(default_run));
    }
    weft_end(c->b);
}

// ---- Blocks and functions ----

static void lower_return(c_compiler *c, const c_statement *statement) {
    const weft_type *result = c->function->result;
    weft_value value = 0;
    if (statement->expression) {
        c_operand x = weft__c_lower(c, statement->expression);
        if (result) value = weft__c_convert(c, &x, result);
        if (!result && x.kind != OPERAND_VOID)
            FAIL(c, statement->position, "'%s' returns void, so it cannot return a value", c->function->name->text);
    }
    locate(c, statement->position);
    weft_return(c->b, value);
}

void weft__c_lower_block(c_compiler *c, const c_block *block) {
    c->nesting++;
    for (const c_statement *statement = block->first; statement && !failed(c); statement = statement->next) {
        locate(c, statement->position);
        switch (statement->kind) {
        case STATEMENT_EXPRESSION: weft__c_lower_effects(c, statement->expression); break;
        case STATEMENT_VARIABLE: lower_variable(c, statement); break;
        case STATEMENT_UNPACK: lower_unpacking(c, statement); break;
        case STATEMENT_IF: lower_if(c, statement); break;
        case STATEMENT_LOOP:
        case STATEMENT_DO: lower_loop(c, statement); break;
        case STATEMENT_SWITCH: lower_switch(c, statement); break;
        case STATEMENT_BREAK: weft_break(c->b, 0); break;
        case STATEMENT_CONTINUE: weft_continue(c->b, 0); break;
        case STATEMENT_RETURN: lower_return(c, statement); break;
        case STATEMENT_AUTODIFF:
            weft_autodiff(c->b);
            weft__c_lower_block(c, &statement->body);
            weft_end(c->b);
            break;
        }
    }
    leave(c);
}

static void lower_parameter(c_compiler *c, const c_function *function, uint32_t index, c_symbol *symbol) {
    c_position position = function->type->parameters[index].position;
    bool is_kernel = function->traits & TRAIT_KERNEL;
    if (!symbol) {
        if (is_kernel) FAIL(c, position, "a kernel's parameter needs a name");
        return;
    }
    if (is_kernel && is_pointer(symbol->type) && weft_type_element(symbol->type) == c->void_pointee)
        FAIL(c, position, "the buffer '%s' needs an element type, not void", symbol->name->text);
    if (function->type->parameters[index].passing) {
        if (is_kernel) FAIL(c, position, "a kernel's parameter cannot be out or inout");
        symbol->value = weft_function_parameter(c->b, index);
        symbol->in_memory = true;
        return;
    }
    locate(c, position);
    weft_value value = is_kernel ? weft_kernel_parameter(c->b, symbol->name->text, symbol->type)
                                 : weft_function_parameter(c->b, index);
    weft__c_set_variable(c, symbol, value);
}

void weft__c_lower_function(c_compiler *c, c_function *function, c_symbol **parameters, const c_block *body) {
    locate(c, function->position);
    if (function->traits & TRAIT_KERNEL)
        weft_kernel_begin(c->b, function->name->text);
    else
        weft_function_begin(c->b, weft__c_function_id(c, function));
    if (function->block_size[0]) {
        locate(c, function->block_size_position);
        weft_kernel_block_size(c->b, function->block_size[0], function->block_size[1], function->block_size[2]);
    }
    for (uint32_t i = 0; i < function->type->count; i++) lower_parameter(c, function, i, parameters[i]);
    weft__c_lower_block(c, body);
    weft_end(c->b);
}
