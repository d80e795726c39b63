// Making the instances of templates. template.h has the idea.
#include "front/c/parser.h"

#include <inttypes.h>

// Nested instances can double their names at each level.
enum { LONGEST_NAME = 200 };

// An instance takes as much of the stack as this many levels of nesting.
enum { LEVELS_PER_INSTANCE = 3 };

void weft__c_charge(c_compiler *c, size_t tokens, c_position position) {
    c->reread_tokens += tokens;
    if (c->reread_tokens > MAX_TOKENS)
        FAIL_LIMIT(c, position, "templates and member functions expand to more than %d tokens", MAX_TOKENS);
}

void weft__c_set_instance(c_compiler *c, const c_instance *instance) {
    if (c->instance == instance) return;
    c->instance = instance;
    c_position used = instance ? instance->position : (c_position){0};
    weft_builder_set_subject(c->b, instance ? instance->name : NULL, used.file, used.line);
}

// ---- Leaving off one declaration for another ----

typedef struct detour {
    const c_token *token, *half_taken;
    c_block *block;
    const c_instance *instance;
    c_hidden_scopes scopes;
    bool in_pattern;
} detour;

// Until end_detour(), the parser sees only what stands around the template.
static detour begin_detour(c_compiler *c, const c_template *generic, c_position position) {
    detour back = {c->token, c->half_taken, c->block, c->instance, weft__c_hide_scopes(c, position), c->in_pattern};
    c->nesting += LEVELS_PER_INSTANCE;
    weft__c_check_depth(c, 0, position);
    c->half_taken = NULL;
    c->block = NULL;
    c->in_pattern = false;
    weft__c_reopen_scope(c, generic->scope, position);
    open_scope(c);
    return back;
}

static void end_detour(c_compiler *c, const detour *back) {
    weft__c_close_scope(c);
    weft__c_close_scope(c);
    weft__c_show_scopes(c, back->scopes);
    weft__c_set_instance(c, back->instance);
    c->nesting -= LEVELS_PER_INSTANCE;
    c->half_taken = back->half_taken;
    c->block = back->block;
    c->in_pattern = back->in_pattern;
    go_to(c, back->token);
}

static void declare_argument(c_compiler *c, const c_template_parameter *parameter, const c_argument *argument) {
    uint8_t *data = weft__c_allocate(c, 1, sizeof argument->value);
    c_symbol *symbol =
        weft__c_declare(c, parameter->integer ? SYMBOL_CONSTANT : SYMBOL_TYPE, parameter->name, parameter->position);
    if (!symbol) return;
    symbol->declared = argument->type;
    if (!parameter->integer) return;
    weft__c_write_integer(data, parameter->integer, argument->value);
    symbol->type = parameter->integer;
    symbol->data = data;
}

void weft__c_declare_placeholders(c_compiler *c, const c_template *generic) {
    for (uint32_t i = 0; i < generic->parameters.count; i++) {
        const c_template_parameter *parameter = &generic->parameters.items[i];
        c_symbol *symbol = weft__c_declare(c, SYMBOL_TYPE, parameter->name, parameter->position);
        if (symbol)
            symbol->declared =
                weft__c_new_type(c, (c_type){.kind = TYPE_PARAMETER, .count = i, .basic = parameter->integer});
    }
}

// Leaves the parser at the start of the template's declaration.
static detour enter_instance(c_compiler *c, const c_instance *instance, const c_token *end) {
    const c_template *generic = instance->generic;
    weft__c_charge(c, weight_of(generic->first, end), instance->position);
    detour back = begin_detour(c, generic, instance->position);
    weft__c_set_instance(c, instance);
    for (uint32_t i = 0; i < generic->parameters.count; i++)
        declare_argument(c, &generic->parameters.items[i], &instance->arguments[i]);
    go_to(c, generic->first);
    return back;
}

// ---- Arguments ----

static bool fits(const weft_type *integer, uint64_t value) {
    weft_scalar scalar = weft_type_scalar(integer);
    unsigned bits = scalar == WEFT_SCALAR_BOOL ? 1 : 8 * (unsigned)weft_type_size(integer);
    bool is_signed = scalar == WEFT_SCALAR_BYTE || scalar == WEFT_SCALAR_SHORT || scalar == WEFT_SCALAR_INT;
    return bits == 64 || (value + (is_signed ? 1ULL << (bits - 1) : 0)) >> bits == 0;
}

static bool suits(const c_template_parameter *parameter, const c_argument *argument, weft__text *why) {
    const char *name = parameter->name->text;
    if (!parameter->integer != !!argument->type)
        weft__text_format(why, "%s must be %s", name, parameter->integer ? "a constant integer" : "a type");
    else if (parameter->integer && !fits(parameter->integer, argument->value))
        weft__text_format(why, "%s is of type %s, and cannot be %" PRId64, name, weft_type_name(parameter->integer),
                          (int64_t)argument->value);
    else
        return true;
    return false;
}

static bool take_given(const c_template *generic, c_arguments given, c_argument *arguments, bool *known,
                       weft__text *why) {
    if (given.count > generic->parameters.count) {
        weft__text_format(why, "it has %u parameter%s, not %u", generic->parameters.count,
                          generic->parameters.count == 1 ? "" : "s", given.count);
        return false;
    }
    for (uint32_t i = 0; i < given.count; i++) {
        arguments[i] = given.items[i];
        known[i] = true;
    }
    return true;
}

// A default may use the parameters before it.
static c_argument read_default(c_compiler *c, const c_template *generic, const c_argument *arguments, uint32_t index,
                               c_position position) {
    const c_token *first = generic->parameters.items[index].fallback;
    weft__c_charge(c, weight_of(first, generic->first), position);
    detour back = begin_detour(c, generic, position);
    for (uint32_t i = 0; i < index; i++) declare_argument(c, &generic->parameters.items[i], &arguments[i]);
    go_to(c, first);
    c_argument argument = weft__c_parse_template_argument(c);
    end_detour(c, &back);
    return argument;
}

static bool complete_arguments(c_compiler *c, const c_template *generic, c_argument *arguments, const bool *known,
                               c_position position, weft__text *why) {
    for (uint32_t i = 0; i < generic->parameters.count; i++) {
        const c_template_parameter *parameter = &generic->parameters.items[i];
        if (!known[i] && !parameter->fallback) {
            weft__text_format(why, "nothing says what %s is", parameter->name->text);
            return false;
        }
        if (!known[i]) arguments[i] = read_default(c, generic, arguments, i, position);
        if (c->stopped || !suits(parameter, &arguments[i], why)) return false;
    }
    return true;
}

// ---- Instances ----

static const char *name_instance(c_compiler *c, const c_template *generic, const c_argument *arguments,
                                 c_position position) {
    weft__text text = {0};
    if (generic->owner) weft__text_format(&text, "%s.", weft_type_name(generic->owner->record->type));
    weft__text_put(&text, generic->name->text);
    for (uint32_t i = 0; i < generic->parameters.count; i++) {
        const c_type *type = arguments[i].type;
        weft__text_put(&text, i ? ", " : "<");
        if (type)
            weft__text_format(&text, "%s%s",
                              type->qualifiers & WEFT_CONST && type->kind != TYPE_POINTER ? "const " : "",
                              weft_type_name(weft__c_resolve(c, type, position)));
        else
            weft__text_format(&text, "%" PRId64, (int64_t)arguments[i].value);
    }
    const char *name = weft__arena_format(&c->arena, "%.*s%s>", LONGEST_NAME, weft__text_string(&text),
                                          text.size > LONGEST_NAME ? "..." : "");
    if (!name || text.failed) weft__c_fail_memory(c);
    weft__text_free(&text);
    return name;
}

static c_instance *find_instance(c_compiler *c, const c_template *generic, const c_argument *arguments,
                                 c_position position) {
    uint32_t count = generic->parameters.count;
    uint64_t key[1 + 2 * MAX_TEMPLATE_PARAMETERS] = {(uintptr_t)generic};
    size_t key_size = (1 + 2 * (size_t)count) * sizeof *key;
    for (uint32_t i = 0; i < count; i++) {
        key[1 + 2 * i] = (uintptr_t)weft__c_resolve(c, arguments[i].type, position);
        key[2 + 2 * i] = arguments[i].type ? weft__c_qualifiers(arguments[i].type) : arguments[i].value;
    }
    if (failed(c)) return NULL;
    c_instance *instance = weft__map_get(&c->instances, key, key_size);
    if (instance) return instance;

    uint32_t depth = c->instance ? c->instance->depth + 1 : 1;
    if (depth > MAX_INSTANCE_DEPTH)
        FAIL_LIMIT(c, position, "templates are instantiated more than %d levels deep", MAX_INSTANCE_DEPTH);
    if (c->instances.count == MAX_INSTANCES)
        FAIL_LIMIT(c, position, "templates have more than %d instances", MAX_INSTANCES);
    const char *name = name_instance(c, generic, arguments, position);
    c_argument *kept = weft__c_allocate(c, count, sizeof *kept);
    void **slot = weft__c_slot(c, &c->instances, key, key_size);
    instance = NEW(c, c_instance);
    if (!instance) return NULL;
    for (uint32_t i = 0; i < count; i++) kept[i] = arguments[i];
    *instance = (c_instance){.generic = generic, .arguments = kept, .name = name, .position = position, .depth = depth};
    *slot = instance;
    return instance;
}

const c_type *weft__c_struct_instance(c_compiler *c, const c_template *generic, c_arguments given,
                                      c_position position) {
    c_argument arguments[MAX_TEMPLATE_PARAMETERS] = {0};
    bool known[MAX_TEMPLATE_PARAMETERS] = {0};
    weft__text why = {0};
    if (!take_given(generic, given, arguments, known, &why) ||
        !complete_arguments(c, generic, arguments, known, position, &why))
        FAIL(c, position, "these arguments do not suit the template '%s': %s", generic->name->text,
             weft__text_string(&why));
    weft__text_free(&why);
    c_instance *instance = c->stopped ? NULL : find_instance(c, generic, arguments, position);
    if (!instance || instance->type) return instance ? instance->type : NULL;
    c_record *record = NEW(c, c_record);
    if (record)
        *record =
            (c_record){.tag = generic->name, .is_union = generic->first->kind == TOKEN_UNION, .instance = instance};
    instance->type = weft__c_new_type(c, (c_type){.kind = TYPE_STRUCT, .record = record});
    return instance->type;
}

void weft__c_define_instance(c_compiler *c, const c_instance *instance) {
    detour back = enter_instance(c, instance, instance->generic->end);
    // So the definition is this struct's, and inside it the bare name means this instance.
    weft__c_declare_tag(c, instance->generic->name, instance->type);
    c_specifiers specifiers = {0};
    weft__c_parse_struct(c, &specifiers);
    end_detour(c, &back);
}

c_function *weft__c_function_instance(c_compiler *c, const c_function *pattern, c_arguments given,
                                      const c_operand *operands, c_position position, weft__text *why) {
    const c_template *generic = pattern->generic;
    c_argument arguments[MAX_TEMPLATE_PARAMETERS] = {0};
    bool known[MAX_TEMPLATE_PARAMETERS] = {0};
    if (!take_given(generic, given, arguments, known, why) ||
        !weft__c_deduce(c, pattern, operands, arguments, known, why) ||
        !complete_arguments(c, generic, arguments, known, position, why))
        return NULL;
    c_instance *instance = find_instance(c, generic, arguments, position);
    if (!instance || instance->function) return instance ? instance->function : NULL;

    detour back = enter_instance(c, instance, pattern->body);
    c_function *function = instance->function = weft__c_parse_definition(c, generic->owner, generic->end);
    if (function) {
        function->title = instance->name;
        function->pattern = pattern;
        weft__c_resolve_function(c, function);
    }
    end_detour(c, &back);
    return c->stopped ? NULL : function;
}
