// Declared types: the built-in names, comparing, finding members, and turning them into the builder's types.
#include "front/c/glsl.h"

#include <string.h>

typedef struct scalar_name {
    const char *text;
    weft_scalar scalar;
} scalar_name;

// These also name vectors and matrices, with a suffix.
static const scalar_name element_names[] = {
    {"float", WEFT_SCALAR_FLOAT}, {"int", WEFT_SCALAR_INT},       {"uint", WEFT_SCALAR_UINT},
    {"bool", WEFT_SCALAR_BOOL},   {"double", WEFT_SCALAR_DOUBLE}, {"half", WEFT_SCALAR_HALF},
    {"byte", WEFT_SCALAR_BYTE},   {"ubyte", WEFT_SCALAR_UBYTE},   {"char", WEFT_SCALAR_BYTE},
    {"uchar", WEFT_SCALAR_UBYTE}, {"short", WEFT_SCALAR_SHORT},   {"ushort", WEFT_SCALAR_USHORT},
    {"long", WEFT_SCALAR_LONG},   {"slong", WEFT_SCALAR_LONG},    {"ulong", WEFT_SCALAR_ULONG},
};

// These end in "_t". The fast types are as wide as on 64-bit Linux, so that a shared struct has one layout.
static const scalar_name standard_names[] = {
    {"int8", WEFT_SCALAR_BYTE},          {"uint8", WEFT_SCALAR_UBYTE},       {"int16", WEFT_SCALAR_SHORT},
    {"uint16", WEFT_SCALAR_USHORT},      {"int32", WEFT_SCALAR_INT},         {"uint32", WEFT_SCALAR_UINT},
    {"int64", WEFT_SCALAR_LONG},         {"uint64", WEFT_SCALAR_ULONG},      {"int_least8", WEFT_SCALAR_BYTE},
    {"uint_least8", WEFT_SCALAR_UBYTE},  {"int_least16", WEFT_SCALAR_SHORT}, {"uint_least16", WEFT_SCALAR_USHORT},
    {"int_least32", WEFT_SCALAR_INT},    {"uint_least32", WEFT_SCALAR_UINT}, {"int_least64", WEFT_SCALAR_LONG},
    {"uint_least64", WEFT_SCALAR_ULONG}, {"int_fast8", WEFT_SCALAR_BYTE},    {"uint_fast8", WEFT_SCALAR_UBYTE},
    {"int_fast16", WEFT_SCALAR_LONG},    {"uint_fast16", WEFT_SCALAR_ULONG}, {"int_fast32", WEFT_SCALAR_LONG},
    {"uint_fast32", WEFT_SCALAR_ULONG},  {"int_fast64", WEFT_SCALAR_LONG},   {"uint_fast64", WEFT_SCALAR_ULONG},
    {"intmax", WEFT_SCALAR_LONG},        {"uintmax", WEFT_SCALAR_ULONG},     {"intptr", WEFT_SCALAR_LONG},
    {"uintptr", WEFT_SCALAR_ULONG},      {"ptrdiff", WEFT_SCALAR_LONG},      {"size", WEFT_SCALAR_ULONG},
    {"ssize", WEFT_SCALAR_LONG},         {"float", WEFT_SCALAR_FLOAT},       {"double", WEFT_SCALAR_DOUBLE},
};

static weft_scalar find_scalar(const scalar_name *names, size_t count, const char *text, size_t length) {
    for (size_t i = 0; i < count; i++)
        if (names[i].text[0] == text[0] && strncmp(names[i].text, text, length) == 0 && !names[i].text[length])
            return names[i].scalar;
    return WEFT_SCALAR_NONE;
}

const weft_type *weft__c_type_named(const char *text) {
    size_t length = strlen(text);
    if (length > 2 && strcmp(text + length - 2, "_t") == 0)
        return weft_scalar_type(find_scalar(standard_names, WEFT__COUNT_OF(standard_names), text, length - 2));
    size_t stem = strcspn(text, "234");
    weft_scalar scalar = find_scalar(element_names, WEFT__COUNT_OF(element_names), text, stem);
    if (stem == length) return weft_scalar_type(scalar);
    uint32_t count = (uint32_t)(text[stem] - '0');
    if (stem + 1 == length) return weft_vector_type(scalar, count);
    bool square = stem + 3 == length && text[stem + 1] == 'x' && text[stem + 2] == text[stem];
    return square ? weft_matrix_type(scalar, count) : NULL;
}

static const weft_type *resource_named(c_compiler *c, const char *text) {
    if (strcmp(text, "byte_buffer") == 0) return weft_byte_buffer_type();
    if (strcmp(text, "bindless_array") == 0) return weft_bindless_array_type();
    if (strcmp(text, "indirect_buffer") == 0) return weft_indirect_buffer_type();
    if (strcmp(text, "accel") == 0) return weft_accel_type();
    if (strcmp(text, "texture2d") == 0) return weft_texture_type(c->b, 2);
    return strcmp(text, "texture3d") == 0 ? weft_texture_type(c->b, 3) : NULL;
}

// Each also goes by the host's name for it, which a struct of the user's is not likely to hide.
static const struct {
    const weft_type *(*type)(void);
    const char *host_name;
} built_in_structs[] = {
    {weft_ray_type, "weft_ray"},
    {weft_surface_hit_type, "weft_surface_hit"},
    {weft_query_hit_type, "weft_query_hit"},
    {weft_procedural_hit_type, "weft_procedural_hit"},
};

static const weft_type *struct_named(const char *text) {
    for (size_t i = 0; i < WEFT__COUNT_OF(built_in_structs); i++) {
        const weft_type *type = built_in_structs[i].type();
        if (strcmp(text, weft_type_name(type)) == 0 || strcmp(text, built_in_structs[i].host_name) == 0) return type;
    }
    return NULL;
}

const c_type *weft__c_built_in_type(c_compiler *c, c_name *name) {
    if (!name->built_in_type_known) {
        const weft_type *basic = weft__c_type_named(name->text);
        if (!basic && is_glsl(c)) basic = weft__c_glsl_type_named(name->text);
        if (!basic) basic = resource_named(c, name->text);
        if (basic) name->built_in_type = weft__c_new_type(c, (c_type){.kind = TYPE_BASIC, .basic = basic});
        if (!basic) name->built_in_type = weft__c_declared_type(c, struct_named(name->text));
        name->built_in_type_known = true;
    }
    return name->built_in_type;
}

c_type *weft__c_new_type(c_compiler *c, c_type type) {
    c_type *made = NEW(c, c_type);
    if (made) *made = type;
    return made;
}

const c_type *weft__c_qualified(c_compiler *c, const c_type *type, weft_qualifiers qualifiers) {
    if (!type || !(qualifiers & ~type->qualifiers)) return type;
    c_type *copy = weft__c_new_type(c, *type);
    if (copy) copy->qualifiers |= qualifiers;
    return copy;
}

weft_qualifiers weft__c_qualifiers(const c_type *type) {
    weft_qualifiers qualifiers = type->qualifiers;
    for (; type->kind == TYPE_ARRAY; type = type->element) qualifiers |= type->element->qualifiers;
    return qualifiers;
}

bool weft__c_same_type(const c_type *x, const c_type *y) {
    for (; x->kind == y->kind && x->count == y->count; x = x->element, y = y->element) {
        if (x->kind == TYPE_BASIC) return x->basic == y->basic;
        if (x->kind == TYPE_STRUCT) return x->record == y->record;
        if (!x->element) return true;
        if (x->kind == TYPE_POINTER && weft__c_qualifiers(x->element) != weft__c_qualifiers(y->element)) break;
    }
    return false;
}

uint32_t weft__c_type_depth(const c_type *type) {
    uint32_t depth = 0;
    for (; type->element; type = type->element) depth++;
    return depth + (type->kind == TYPE_STRUCT ? type->record->depth : 0);
}

// The builder has no void, so `void *` points to a struct of one byte that nothing else can name.
static const weft_type *void_pointee(c_compiler *c) {
    if (!c->void_pointee)
        c->void_pointee =
            weft_struct_type(c->b, "void", 1, (const char *[]){"byte"}, (const weft_type *[]){WEFT_UBYTE}, 0);
    return c->void_pointee;
}

const weft_type *weft__c_resolve(c_compiler *c, const c_type *type, c_position position) {
    if (!type) return NULL;
    if (type->kind == TYPE_BASIC) return type->basic;
    locate(c, position);
    switch (type->kind) {
    case TYPE_STRUCT:
        if (type->record->instance && !type->record->type && !type->record->open) {
            weft__c_define_instance(c, type->record->instance);
            locate(c, position);
        }
        if (type->record->open)
            FAIL(c, position, "a struct cannot hold itself or a pointer to itself: keep an index instead");
        else if (!type->record->type)
            FAIL(c, position, "the struct '%s' is declared but not defined", type->record->tag->text);
        return type->record->type;
    case TYPE_ARRAY:
        if (!type->count) FAIL(c, position, "this array needs a size");
        return weft_array_type(c->b, weft__c_resolve(c, type->element, position), type->count);
    case TYPE_POINTER: {
        const c_type *target = type->element;
        const weft_type *element = target->kind == TYPE_VOID ? void_pointee(c) : weft__c_resolve(c, target, position);
        return weft_pointer_type(c->b, element, weft__c_qualifiers(target));
    }
    case TYPE_AUTO: FAIL(c, position, "'auto' needs a variable and a value to take the type from"); return NULL;
    case TYPE_FUNCTION: FAIL(c, position, "a function cannot be declared here"); return NULL;
    case TYPE_PARAMETER:
    case TYPE_PATTERN: FAIL(c, position, "a template's parameter cannot be used here"); return NULL;
    default: FAIL(c, position, "nothing can have the type void"); return NULL;
    }
}

static c_record *record_of(const c_compiler *c, const weft_type *type) {
    return weft__map_get(&c->records, (const void *)&type, sizeof type);
}

// An array has its elements' qualifiers, and a pattern looks for them there.
static const c_type *qualify_elements(c_compiler *c, const c_type *type, weft_qualifiers qualifiers) {
    if (!type || type->kind != TYPE_ARRAY) return weft__c_qualified(c, type, qualifiers);
    c_type array = *type;
    array.element = qualify_elements(c, type->element, qualifiers);
    return weft__c_new_type(c, array);
}

const c_type *weft__c_declared_type(c_compiler *c, const weft_type *type) {
    const c_type *known = weft__map_get(&c->declared_types, (const void *)&type, sizeof type);
    if (known || !type) return known;
    c_type made = {.kind = TYPE_BASIC, .basic = type};
    if (type == c->void_pointee)
        made = (c_type){.kind = TYPE_VOID};
    else if (record_of(c, type))
        made = (c_type){.kind = TYPE_STRUCT, .record = record_of(c, type)};
    else if (is_array(type) || is_pointer(type))
        made = (c_type){.kind = is_array(type) ? TYPE_ARRAY : TYPE_POINTER,
                        .count = is_array(type) ? weft_type_count(type) : 0,
                        .element = qualify_elements(c, weft__c_declared_type(c, weft_type_element(type)),
                                                    weft_type_qualifiers(type))};
    c_type *kept = weft__c_new_type(c, made);
    void **slot = weft__c_slot(c, &c->declared_types, (const void *)&type, sizeof type);
    if (slot) *slot = kept;
    return kept;
}

// Gives a record to a struct that the builder made.
static void adopt_struct(c_compiler *c, const weft_type *type, c_position position) {
    c_record *record = failed(c) || record_of(c, type) ? NULL : NEW(c, c_record);
    for (uint32_t i = 0; record && i < weft_type_count(type); i++) {
        const char *text = weft_type_member_name(type, i);
        c_name *name = weft__c_name(c, text, strlen(text));
        const c_type *member = weft__c_declared_type(c, weft_type_member_type(type, i));
        if (!member) return;
        PUSH(c, record->members, (c_member){.name = name, .index = i});
        record->holds_pointers |= weft__c_holds_pointers(c, weft_type_member_type(type, i));
        if (weft__c_type_depth(member) >= record->depth) record->depth = weft__c_type_depth(member) + 1;
    }
    if (record && !c->stopped) {
        record->type = type;
        weft__c_publish_members(c, record, position);
    }
}

void weft__c_adopt_built_in_structs(c_compiler *c) {
    for (size_t i = 0; i < WEFT__COUNT_OF(built_in_structs); i++)
        adopt_struct(c, built_in_structs[i].type(), (c_position){0});
}

const c_type *weft__c_tuple(c_compiler *c, uint32_t count, const weft_type *const *members, c_position position) {
    locate(c, position);
    const weft_type *type = weft_tuple_type(c->b, count, members);
    adopt_struct(c, type, position);
    return c->stopped ? NULL : weft__c_declared_type(c, type);
}

void weft__c_publish_members(c_compiler *c, c_record *record, c_position position) {
    void **whole = weft__c_slot(c, &c->records, (const void *)&record->type, sizeof record->type);
    if (whole) *whole = record;
    for (uint32_t i = 0; i < record->members.count; i++) {
        c_member *member = &record->members.items[i];
        const void *key[] = {record->type, member->name};
        void **slot = weft__c_slot(c, &c->members, (const void *)key, sizeof key);
        if (!slot) return;
        if (*slot) FAIL(c, position, "this struct has two members called '%s'", member->name->text);
        *slot = member;
    }
}

const c_member *weft__c_find_member(const c_compiler *c, const weft_type *type, const c_name *name) {
    const void *key[] = {type, name};
    return weft__map_get(&c->members, (const void *)key, sizeof key);
}

const weft_type *weft__c_alternative(const c_compiler *c, const weft_type *type, uint32_t index) {
    const c_record *record = is_struct(type) ? record_of(c, type) : NULL;
    return record && index < record->alternatives.count ? record->alternatives.items[index] : NULL;
}

c_function *weft__c_find_method(const c_compiler *c, const weft_type *type, const c_name *name) {
    const void *key[] = {type, name};
    c_function *const *first = weft__map_get(&c->methods, (const void *)key, sizeof key);
    return first ? *first : NULL;
}

c_function **weft__c_method_slot(c_compiler *c, const c_record *record, const c_name *name, c_position position) {
    if (weft__c_find_member(c, record->type, name))
        FAIL(c, position, "this struct has two members called '%s'", name->text);
    const void *key[] = {record->type, name};
    void **slot = weft__c_slot(c, &c->methods, (const void *)key, sizeof key);
    if (slot && !*slot) *slot = weft__c_allocate(c, 1, sizeof(c_function *));
    return slot ? (c_function **)*slot : NULL;
}

bool weft__c_holds_pointers(const c_compiler *c, const weft_type *type) {
    while (is_array(type)) type = weft_type_element(type);
    const c_record *record = is_struct(type) ? record_of(c, type) : NULL;
    return record ? record->holds_pointers : is_pointer(type) || is_resource(type);
}

int weft__c_component(char letter) {
    static const char letters[] = "xyzwrgba";
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? (int)(found - letters) % 4 : -1;
}
