// Initialisers, with designators and elided braces. Vectors and matrices count as arrays of components and columns.
//
// A stack holds the path from the nearest opening brace down to the part that the next value will set.
#include "front/c/glsl.h"
#include "front/c/parser.h"

typedef struct c_subobject {
    const weft_type *type; // NULL for an array whose size is being found
    const weft_type *element;
    uint64_t offset;
    uint32_t index, count;
} c_subobject;

typedef struct part {
    const weft_type *type;
    uint64_t offset;
} part;

static bool is_aggregate(const weft_type *type) {
    return type && !is_scalar(type) && !is_pointer(type) && !is_resource(type);
}
static bool is_text(const weft_type *element) { return element == WEFT_BYTE || element == WEFT_UBYTE; }
static c_subobject *top(c_compiler *c) { return &c->subobjects.items[c->subobjects.count - 1]; }

static c_subobject whole(part object) {
    uint32_t count = is_aggregate(object.type) ? weft_type_count(object.type) : 1;
    const weft_type *element = is_aggregate(object.type) ? weft_type_element(object.type) : object.type;
    return (c_subobject){object.type, is_struct(object.type) ? NULL : element, object.offset, 0, count};
}

static part current(c_compiler *c) {
    const c_subobject *level = top(c);
    if (level->element) return (part){level->element, level->offset + level->index * weft_type_size(level->element)};
    const weft_type *alternative = weft__c_alternative(c, level->type, level->index);
    if (alternative) return (part){alternative, level->offset};
    return (part){weft_type_member_type(level->type, level->index),
                  level->offset + weft_type_member_offset(level->type, level->index)};
}

static void descend(c_compiler *c) {
    c_subobject inner = whole(current(c));
    PUSH(c, c->subobjects, inner);
}

static void add_entry(c_compiler *c, c_initializer *initializer, part target, c_node *value) {
    PUSH(c, initializer->entries, (c_entry){target.offset, target.type, value});
    uint64_t end = target.offset + weft_type_size(target.type);
    if (end > initializer->extent) initializer->extent = end;
    if (!value) return;
    if (!(value->flags & IS_CONSTANT)) initializer->constant = false;
    if (value->flags & HAS_EFFECTS) initializer->has_effects = true;
    if (value->height > initializer->height) initializer->height = value->height;
}

// Braces and strings set the whole of their object, even if a designator set a part of it before.
static void clear(c_compiler *c, c_initializer *initializer, part object) {
    if (object.offset < initializer->extent) add_entry(c, initializer, object, NULL);
}

// Gives the number of elements that the string needs.
static uint32_t parse_text(c_compiler *c, c_initializer *initializer, c_subobject array) {
    c_position position = c->token->position;
    weft__text text = weft__c_parse_string(c);
    size_t size = text.size;
    if (size > array.count) FAIL(c, position, "this string is too long for %s", weft_type_name(array.type));
    if (size > MAX_STRING_BYTES) FAIL_LIMIT(c, position, "this string is longer than %d bytes", MAX_STRING_BYTES);
    for (size_t i = 0; i < size && !c->stopped; i++) {
        c_number byte = {.integer = (uint8_t)text.data[i], .scalar = WEFT_SCALAR_INT};
        add_entry(c, initializer, (part){array.element, array.offset + i}, weft__c_number_node(c, position, byte));
    }
    weft__text_free(&text);
    return (uint32_t)size + 1;
}

static bool at_lone_string(const c_compiler *c) {
    const c_token *token = c->token;
    while (token->kind == TOKEN_STRING) token++;
    return token > c->token && token->kind != '[';
}

static void designate_member(c_compiler *c) {
    c_position position = c->token->position;
    const c_name *name = weft__c_expect_name(c, "a member's name");
    while (name && !c->stopped) {
        c_subobject *level = top(c);
        const c_member *member = weft__c_find_member(c, level->type, name);
        int component = is_vector(level->type) && !name->text[1] ? weft__c_component(name->text[0]) : -1;
        if (!member && (component < 0 || (uint32_t)component >= level->count)) {
            FAIL(c, position, "%s has no member '%s'", level->type ? weft_type_name(level->type) : "an array",
                 name->text);
            return;
        }
        level->index = member ? member->index : (uint32_t)component;
        // A union takes one value, whichever member it is for.
        if (weft__c_alternative(c, level->type, 0)) level->count = level->index + 1;
        if (!member || !member->indirect) return;
        descend(c);
    }
}

static void designate_element(c_compiler *c) {
    c_position position = c->token->position;
    uint64_t index = weft__c_parse_integer(c, "a designator's index").integer;
    weft__c_expect(c, ']');
    if (c->stopped) return;
    c_subobject *level = top(c);
    if (level->type && (!is_aggregate(level->type) || is_struct(level->type)))
        FAIL(c, position, "%s has no elements to designate", weft_type_name(level->type));
    if (index >= level->count) FAIL(c, position, "the index %lld is outside the array", (long long)index);
    level->index = (uint32_t)index;
}

// designation: ('.' name | '[' integer ']')+ '='
static void parse_designation(c_compiler *c) {
    for (bool first = true; at(c, '.') || at(c, '['); first = false) {
        if (!first) descend(c);
        if (take(c)->kind == '.')
            designate_member(c);
        else
            designate_element(c);
    }
    weft__c_expect(c, '=');
}

// A value sets the first part, from here down, that it can set whole.
static void parse_value(c_compiler *c, c_initializer *initializer) {
    if (at_lone_string(c)) {
        while (!c->stopped && is_aggregate(current(c).type)) {
            part array = current(c);
            if (is_array(array.type) && is_text(weft_type_element(array.type))) {
                clear(c, initializer, array);
                parse_text(c, initializer, whole(array));
                return;
            }
            descend(c);
        }
    }
    c_node *value = weft__c_parse_assignment(c);
    if (!value) return;
    bool plainly_scalar = value->kind == NODE_NUMBER || value->flags & (IS_INTEGER | IS_FLEXIBLE);
    const weft_type *type = !plainly_scalar && is_aggregate(current(c).type) ? weft__c_type_of(c, value) : NULL;
    for (part target = current(c); !c->stopped; target = current(c)) {
        bool same_kind = weft_type_kind(type) == weft_type_kind(target.type) && (!is_array(type) || is_glsl(c));
        if (!is_aggregate(target.type) || (same_kind && (type == target.type || !is_struct(type)))) {
            add_entry(c, initializer, target, value);
            return;
        }
        descend(c);
    }
}

// list: '{' [[designation] (list | value) {',' ...} [',']] '}'. Gives the number of elements that it needs.
static uint32_t parse_list(c_compiler *c, c_initializer *initializer, c_subobject object) {
    if (!weft__c_enter(c, c->token->position)) return 0;
    take(c);
    uint32_t base = c->subobjects.count, needed = 0;
    PUSH(c, c->subobjects, object);
    if (at_lone_string(c) && is_text(object.element)) {
        needed = parse_text(c, initializer, object);
        accept(c, ',');
        if (!at(c, '}')) weft__c_expected(c, "'}'");
    }
    while (!at(c, '}') && !at(c, TOKEN_END)) {
        if (at(c, '.') || at(c, '[')) {
            c->subobjects.count = base + 1;
            parse_designation(c);
        } else if (top(c)->index == top(c)->count) {
            FAIL(c, c->token->position, "too many values for %s",
                 object.type ? weft_type_name(object.type) : "an array");
        }
        if (c->stopped) break;
        if (c->subobjects.items[base].index >= needed) needed = c->subobjects.items[base].index + 1;
        if (at(c, '{')) {
            clear(c, initializer, current(c));
            parse_list(c, initializer, whole(current(c)));
        } else {
            parse_value(c, initializer);
        }
        while (++top(c)->index == top(c)->count && c->subobjects.count > base + 1) c->subobjects.count--;
        if (!accept(c, ',')) break;
    }
    weft__c_expect(c, '}');
    c->subobjects.count = base;
    leave(c);
    return needed;
}

// `auto`, `auto *` and `const auto *`.
static const weft_type *deduce(c_compiler *c, const c_type *declared, c_node *value) {
    const weft_type *type = weft__c_value_type_of(c, value);
    if (declared->kind != TYPE_POINTER || !type) return type;
    if (!is_pointer(type)) FAIL(c, value->position, "expected a pointer, not %s", weft_type_name(type));
    return weft_pointer_type(c->b, weft_type_element(type), weft_type_qualifiers(type) | declared->element->qualifiers);
}

// In GLSL an array is a value like any other.
static c_initializer *parse_array_value(c_compiler *c, c_initializer *initializer, const weft_type *element,
                                        c_position position) {
    c_node *value = weft__c_parse_assignment(c);
    if (!value) return NULL;
    const weft_type *given = weft__c_type_of(c, value);
    if (!initializer->type && is_array(given) && weft_type_element(given) == element) initializer->type = given;
    if (!given || given != initializer->type)
        FAIL(c, position, "this array cannot be initialised by %s", given ? weft_type_name(given) : "void");
    add_entry(c, initializer, (part){given, 0}, value);
    return failed(c) ? NULL : value->kind == NODE_COMPOUND ? value->initializer : initializer;
}

c_initializer *weft__c_parse_initializer(c_compiler *c, const c_type *type, c_position position) {
    c_initializer *initializer = NEW(c, c_initializer);
    if (!initializer) return NULL;
    initializer->constant = true;
    bool unsized = type->kind == TYPE_ARRAY && !type->count;
    bool is_auto = (type->kind == TYPE_POINTER ? type->element : type)->kind == TYPE_AUTO && !at(c, '{');
    if (!unsized && !is_auto) initializer->type = weft__c_resolve(c, type, position);
    c_subobject object = whole((part){initializer->type, 0});
    if (unsized) object = (c_subobject){.element = weft__c_resolve(c, type->element, position), .count = UINT32_MAX};
    if (failed(c)) return NULL;

    if (is_glsl(c) && type->kind == TYPE_ARRAY && !at(c, '{') && !at(c, TOKEN_STRING))
        return parse_array_value(c, initializer, object.element, position);

    uint32_t needed = 0;
    if (at(c, '{')) {
        needed = parse_list(c, initializer, object);
    } else if (type->kind == TYPE_ARRAY && is_text(object.element) && at(c, TOKEN_STRING)) {
        needed = parse_text(c, initializer, object);
    } else if (type->kind == TYPE_ARRAY) {
        FAIL(c, c->token->position, "an array is initialised by a list in braces");
    } else {
        c_node *value = weft__c_parse_assignment(c);
        if (value && is_auto) initializer->type = deduce(c, type, value);
        add_entry(c, initializer, (part){initializer->type, 0}, value);
    }
    if (unsized) {
        if (!needed) FAIL(c, position, "this array needs a size or at least one value");
        locate(c, position);
        initializer->type = weft_array_type(c->b, object.element, needed);
    }
    return failed(c) ? NULL : initializer;
}
