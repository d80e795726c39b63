// Finding a function template's arguments from a call. This only looks for the parameters' values: whether the instance
// then fits the call is decided as for any overload.
#include "front/c/lower.h"
#include "front/c/template.h"

#include <inttypes.h>

// A literal yields to what has a type of its own, so `larger(x, 0)` is the larger of two of whatever x is.
typedef enum strength { UNKNOWN, FROM_INTEGER_LITERAL, FROM_FLOAT_LITERAL, FROM_VALUE, GIVEN } strength;

typedef struct deduction {
    const c_template *generic;
    c_argument *arguments;
    strength strengths[MAX_TEMPLATE_PARAMETERS], current;
    weft__text *why;
    bool disagrees;
} deduction;

static void bind(c_compiler *c, deduction *d, uint32_t index, c_argument found) {
    const c_template_parameter *parameter = &d->generic->parameters.items[index];
    c_argument *old = &d->arguments[index];
    if (d->disagrees || !parameter->integer != !!found.type || d->strengths[index] > d->current) return;
    if (d->strengths[index] < d->current) {
        *old = found;
        d->strengths[index] = d->current;
        return;
    }
    d->disagrees = found.type ? !weft__c_same_type(old->type, found.type) : old->value != found.value;
    if (d->disagrees && found.type)
        weft__text_format(d->why, "%s would be both %s and %s", parameter->name->text,
                          weft_type_name(weft__c_resolve(c, old->type, parameter->position)),
                          weft_type_name(weft__c_resolve(c, found.type, parameter->position)));
    else if (d->disagrees)
        weft__text_format(d->why, "%s would be both %" PRId64 " and %" PRId64, parameter->name->text,
                          (int64_t)old->value, (int64_t)found.value);
}

static void match(c_compiler *c, deduction *d, const c_type *pattern, c_argument actual);

static void match_part(c_compiler *c, deduction *d, const c_type *pattern, const weft_type *part) {
    const c_type *type = weft__c_declared_type(c, part);
    if (type) match(c, d, pattern, (c_argument){.type = type});
}

static void match_arguments(c_compiler *c, deduction *d, const c_pattern *pattern, const c_type *actual) {
    const c_argument *patterns = pattern->arguments.items;
    uint32_t count = pattern->arguments.count;
    const c_record *record = actual->kind == TYPE_STRUCT ? actual->record : NULL;
    if (pattern->generic) {
        if (!record || !record->instance || record->instance->generic != pattern->generic) return;
        for (uint32_t i = 0; i < count && i < pattern->generic->parameters.count; i++)
            match(c, d, patterns[i].type, record->instance->arguments[i]);
    } else if (count > 1) {
        if (!record || !weft_type_is_tuple(record->type) || weft_type_count(record->type) != count) return;
        for (uint32_t i = 0; i < count; i++) match_part(c, d, patterns[i].type, weft_type_member_type(record->type, i));
    } else if (actual->kind == TYPE_BASIC && weft_type_is_resource(actual->basic)) {
        match_part(c, d, patterns[0].type, weft_type_element(actual->basic));
    }
}

static void match(c_compiler *c, deduction *d, const c_type *pattern, c_argument actual) {
    const c_type *type = actual.type;
    if (!pattern) return;
    if (pattern->kind == TYPE_PARAMETER) {
        if (type && type->kind == TYPE_VOID) return;
        if (type && type->qualifiers & pattern->qualifiers) {
            c_type rest = *type;
            rest.qualifiers &= ~pattern->qualifiers;
            actual.type = weft__c_new_type(c, rest);
        }
        bind(c, d, pattern->count, actual);
    } else if (type && pattern->kind == TYPE_PATTERN) {
        match_arguments(c, d, pattern->pattern, type);
    } else if (type && type->kind == pattern->kind && type->element) {
        if (type->kind == TYPE_ARRAY) match(c, d, pattern->extent, (c_argument){.value = type->count});
        match(c, d, pattern->element, (c_argument){.type = type->element});
    }
}

bool weft__c_deduce(c_compiler *c, const c_function *pattern, const c_operand *operands, c_argument *arguments,
                    bool *known, weft__text *why) {
    deduction d = {.generic = pattern->generic, .arguments = arguments, .why = why};
    for (uint32_t i = 0; i < d.generic->parameters.count; i++) d.strengths[i] = known[i] ? GIVEN : UNKNOWN;
    for (d.current = FROM_VALUE; d.current > UNKNOWN; d.current--)
        for (uint32_t i = 0; i < pattern->type->count; i++) {
            const c_operand *x = &operands[i];
            strength own = x->kind == OPERAND_FLEXIBLE                          ? FROM_FLOAT_LITERAL
                           : x->type == WEFT_INT && x->node->flags & IS_INTEGER ? FROM_INTEGER_LITERAL
                                                                                : FROM_VALUE;
            if (own == d.current) match_part(c, &d, pattern->type->parameters[i].type, x->type);
        }
    for (uint32_t i = 0; i < d.generic->parameters.count; i++) known[i] = d.strengths[i] != UNKNOWN;
    return !d.disagrees;
}

uint32_t weft__c_detail(const c_type *pattern) {
    if (!pattern) return 1;
    if (pattern->kind == TYPE_PARAMETER) return 0;
    uint32_t detail = pattern->kind == TYPE_FUNCTION ? 0 : 1;
    if (pattern->kind == TYPE_FUNCTION)
        for (uint32_t i = 0; i < pattern->count; i++) detail += weft__c_detail(pattern->parameters[i].type);
    else if (pattern->kind == TYPE_PATTERN)
        for (uint32_t i = 0; i < pattern->pattern->arguments.count; i++)
            detail += weft__c_detail(pattern->pattern->arguments.items[i].type);
    else if (pattern->element)
        detail += weft__c_detail(pattern->element) + !!(pattern->element->qualifiers & WEFT_CONST);
    return detail;
}
