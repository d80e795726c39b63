// Structs, unions and enums.
#include "front/c/parser.h"

#include <string.h>

typedef struct layout {
    WEFT__LIST(const char *) names;
    WEFT__LIST(const weft_type *) types;
    WEFT__LIST(const c_token *) methods; // where each starts
    uint32_t alignment;
} layout;

// The tag's type if it is in scope and of this kind.
static const c_type *find_tag(c_compiler *c, const c_token *tag, c_type_kind kind) {
    const c_symbol *symbol = tag->name->tag;
    if (symbol && symbol->declared->kind != kind)
        FAIL(c, tag->position, "'%s' is %s", tag->name->text, kind == TYPE_STRUCT ? "an enum" : "a struct");
    return symbol && !c->stopped ? symbol->declared : NULL;
}

static void add_member(c_compiler *c, c_record *record, layout *fields, const c_declarator *declarator) {
    const weft_type *type = weft__c_resolve(c, declarator->type, declarator->position);
    uint32_t index = fields->types.count, depth = weft__c_type_depth(declarator->type) + 1;
    if (depth > MAX_TYPE_DEPTH)
        FAIL_LIMIT(c, declarator->position, "this type is nested more than %d levels deep", MAX_TYPE_DEPTH);
    if (depth > record->depth) record->depth = depth;
    record->holds_pointers |= weft__c_holds_pointers(c, type);
    bool read_only = weft__c_qualifiers(declarator->type) & WEFT_CONST;

    if (declarator->name) {
        PUSH(c, record->members, (c_member){declarator->name, index, false, read_only});
    } else {
        const c_record *inner = declarator->type->record;
        for (uint32_t i = 0; i < inner->members.count; i++)
            PUSH(c, record->members, (c_member){inner->members.items[i].name, index, true, read_only});
    }
    const char *name =
        declarator->name ? declarator->name->text : weft__arena_format(&c->arena, "(anonymous %u)", index);
    if (!name) weft__c_fail_memory(c);
    PUSH(c, fields->names, name);
    PUSH(c, fields->types, type);
}

// member-declaration: specifiers [declarator {',' declarator}] ';'
static void parse_members(c_compiler *c, c_record *record, layout *fields) {
    c_specifiers specifiers;
    if (!weft__c_parse_specifiers(c, &specifiers)) return;
    if (specifiers.is_typedef || specifiers.is_static || specifiers.is_extern || specifiers.is_constant ||
        specifiers.is_shared)
        FAIL(c, specifiers.position, "a member can only be const or volatile");
    if (accept(c, ';')) {
        if (specifiers.defines_anonymous_struct)
            add_member(c, record, fields, &(c_declarator){.type = specifiers.type, .position = specifiers.position});
        return;
    }
    do {
        c_declarator declarator;
        if (!weft__c_parse_declarator(c, specifiers.type, &declarator)) return;
        if (at(c, ':')) FAIL_UNSUPPORTED(c, c->token->position, "bit-fields are not supported");
        if (at(c, '='))
            FAIL_UNSUPPORTED(c, c->token->position, "a member cannot have an initialiser: it starts at zero");
        if (declarator.type->kind == TYPE_FUNCTION && !declarator.name)
            FAIL_UNSUPPORTED(c, specifiers.position,
                             "constructors are not supported: S(a, b) sets the members in order");
        if (!declarator.name) weft__c_expected(c, "a member's name");
        if (declarator.type->kind == TYPE_FUNCTION)
            FAIL(c, declarator.position, "a member function cannot have a type's name");
        weft__c_parse_attributes(c, &specifiers.alignment, &specifiers.traits);
        if (c->stopped) return;
        add_member(c, record, fields, &declarator);
        if (c->stopped) return;

        // C has no other way to align a whole struct than to align its first member.
        if (fields->types.count == 1 && specifiers.alignment > fields->alignment)
            fields->alignment = specifiers.alignment;
        else if (fields->types.count > 1 &&
                 specifiers.alignment > weft_type_alignment(fields->types.items[fields->types.count - 1]))
            FAIL(c, declarator.position, "a member cannot have its own alignment: align the whole struct");
    } while (accept(c, ','));
    weft__c_expect(c, ';');
}

static bool ends_heading(const c_token *token) {
    return token->kind == TOKEN_END || token->kind == ';' || token->kind == '{' || token->kind == '}';
}

// Only a member function has a name before a parenthesis, outside other brackets.
static bool at_method(c_compiler *c) {
    if (at_template(c)) return true;
    int depth = 0;
    for (const c_token *token = c->token; !ends_heading(token); token++) {
        depth += (token->kind == '(' || token->kind == '[') - (token->kind == ')' || token->kind == ']');
        if (depth || token->kind != TOKEN_NAME) continue;
        if (strcmp(token->name->text, "operator") == 0 && token[1].kind != ';' && token[2].kind == '(')
            FAIL_UNSUPPORTED(c, token->position, "operators cannot be overloaded");
        if (token[1].kind == '(' && token[2].kind != '*' && !weft__c_type_of_name(c, token)) return true;
        if (token[1].kind == '<') token = weft__c_after_angles(token + 1) - 1;
    }
    return false;
}

// Its signature may need the struct's size, so it is read once the struct is complete.
static void put_off_method(c_compiler *c, layout *fields) {
    if (c->block) FAIL(c, c->token->position, "a struct with member functions must be defined outside any function");
    PUSH(c, fields->methods, c->token);
    while (!ends_heading(c->token)) take(c);
    if (at(c, '{')) weft__c_skip_brackets(c, '{', '}');
}

static void declare_methods(c_compiler *c, const c_type *type, const layout *fields) {
    const c_token *next = c->token;
    for (uint32_t i = 0; i < fields->methods.count && !c->stopped; i++) {
        go_to(c, fields->methods.items[i]);
        weft__c_parse_method(c, type);
    }
    go_to(c, next);
}

// Replaces a union's members with words that can hold any of them.
static void overlay(c_compiler *c, c_record *record, layout *fields, c_position position) {
    if (record->holds_pointers) FAIL(c, position, "a union cannot hold pointers or resources");
    uint64_t size = 0;
    for (uint32_t i = 0; i < fields->types.count; i++) {
        const weft_type *type = fields->types.items[i];
        PUSH(c, record->alternatives, type);
        if (weft_type_size(type) > size) size = weft_type_size(type);
        if (weft_type_alignment(type) > fields->alignment) fields->alignment = weft_type_alignment(type);
    }
    const weft_type *word = fields->alignment == 1 ? WEFT_UBYTE : fields->alignment == 2 ? WEFT_USHORT : WEFT_UINT;
    uint64_t count = weft__align_up(size, fields->alignment) / weft_type_size(word);
    fields->names.items[0] = "words";
    fields->types.items[0] = weft_array_type(c->b, word, (uint32_t)count);
    fields->types.count = 1;
}

// '{' {member-declaration | member-function} '}' attributes
static void define_struct(c_compiler *c, const c_type *type, c_specifiers *specifiers, uint32_t alignment) {
    c_record *record = type->record;
    c_position position = take(c)->position;
    layout fields = {.alignment = alignment};
    record->open = true;
    while (!at(c, '}') && !at(c, TOKEN_END)) {
        if (at(c, TOKEN_STATIC_ASSERT))
            weft__c_parse_static_assert(c);
        else if (at_method(c))
            put_off_method(c, &fields);
        else if (!accept(c, ';'))
            parse_members(c, record, &fields);
    }
    record->open = false;
    weft__c_expect(c, '}');
    weft__c_parse_attributes(c, &fields.alignment, &specifiers->traits);
    if (!fields.types.count && !fields.methods.count) FAIL(c, position, "a struct needs at least one member");
    if (!fields.types.count) {
        PUSH(c, fields.names, "(empty)");
        PUSH(c, fields.types, WEFT_UBYTE);
    }
    if (failed(c)) return;

    const char *name = record->tag ? record->tag->text : record->is_union ? "(anonymous union)" : "(anonymous struct)";
    if (!record->tag && specifiers->is_typedef && at(c, TOKEN_NAME)) name = c->token->name->text;
    if (record->instance) name = record->instance->name;
    locate(c, position);
    if (record->is_union) overlay(c, record, &fields, position);
    record->type =
        weft_struct_type(c->b, name, fields.types.count, fields.names.items, fields.types.items, fields.alignment);
    if (!failed(c)) weft__c_publish_members(c, record, position);
    declare_methods(c, type, &fields);
}

// struct: ('struct' | 'union') attributes (name | [name] '{' members '}')
const c_type *weft__c_parse_struct(c_compiler *c, c_specifiers *specifiers) {
    bool is_union = take(c)->kind == TOKEN_UNION;
    uint32_t alignment = 0;
    weft__c_parse_attributes(c, &alignment, &specifiers->traits);
    if (at(c, TOKEN_NAME) && c->token->name->symbol && c->token->name->symbol->generic &&
        weft__c_starts_generic_type(c, c->token))
        return weft__c_parse_generic_type(c);
    const c_token *tag = at(c, TOKEN_NAME) ? take(c) : NULL;
    if (at(c, '<')) FAIL(c, c->token->position, "a generic struct is written template <typename T> struct S {...}");
    if (!tag && !at(c, '{')) weft__c_expected(c, "a struct's name or '{'");

    // A definition or a bare `struct T;` makes a new type even if an outer scope has the tag.
    bool is_new = !tag || ((at(c, '{') || at(c, ';')) && !in_this_scope(c, tag->name->tag));
    const c_type *type = is_new ? NULL : find_tag(c, tag, TYPE_STRUCT);
    if (!type) {
        c_record *record = NEW(c, c_record);
        type = weft__c_new_type(c, (c_type){.kind = TYPE_STRUCT, .record = record});
        if (!record || !type) return NULL;
        record->is_union = is_union;
        if (tag) record->tag = tag->name;
        if (tag) weft__c_declare_tag(c, tag->name, type);
    }
    if (tag && type->record->is_union != is_union)
        FAIL(c, tag->position, "'%s' is a %s", tag->name->text, is_union ? "struct" : "union");
    if (!at(c, '{')) return type;
    if (c->in_pattern) FAIL(c, c->token->position, "a struct cannot be defined in a template's signature");
    if (tag && (type->record->type || type->record->open)) {
        FAIL(c, tag->position, "the struct '%s' is already defined", tag->name->text);
        return NULL;
    }
    // `alignas(16) struct T {...}` can only be meant for the struct.
    define_struct(c, type, specifiers, alignment > specifiers->alignment ? alignment : specifiers->alignment);
    specifiers->defines_anonymous_struct = !tag;
    return type;
}

// '{' name ['=' integer] {',' ...} [','] '}'. Gives the type that holds every value: int, if that does.
static const weft_type *parse_enumerators(c_compiler *c) {
    int64_t value = -1, least = 0, greatest = 0;
    take(c);
    do {
        c_position position = c->token->position;
        c_name *name = weft__c_expect_name(c, "an enumerator");
        bool fits = value < INT64_MAX;
        if (accept(c, '=')) {
            c_number given = weft__c_parse_integer(c, "an enumerator's value");
            fits = given.scalar != WEFT_SCALAR_ULONG || given.integer <= INT64_MAX;
            value = (int64_t)given.integer;
        } else {
            value += fits;
        }
        if (!fits) FAIL(c, position, "this enumerator does not fit in a long");
        if (value < least) least = value;
        if (value > greatest) greatest = value;

        uint8_t *data = weft__c_allocate(c, 1, sizeof value);
        c_symbol *symbol = weft__c_declare(c, SYMBOL_CONSTANT, name, position);
        if (!symbol) return NULL;
        symbol->type = value < INT32_MIN || value > UINT32_MAX ? WEFT_LONG : value > INT32_MAX ? WEFT_UINT : WEFT_INT;
        weft__c_write_integer(data, symbol->type, (uint64_t)value);
        symbol->data = data;
    } while (accept(c, ',') && !at(c, '}'));
    weft__c_expect(c, '}');
    if (least >= INT32_MIN && greatest <= INT32_MAX) return WEFT_INT;
    return least >= 0 && greatest <= UINT32_MAX ? WEFT_UINT : WEFT_LONG;
}

// enum: 'enum' (name | [name] enumerators)
const c_type *weft__c_parse_enum(c_compiler *c) {
    take(c);
    const c_token *tag = at(c, TOKEN_NAME) ? take(c) : NULL;
    if (!at(c, '{')) {
        const c_type *type = tag ? find_tag(c, tag, TYPE_BASIC) : NULL;
        if (!tag) weft__c_expected(c, "an enum's name or '{'");
        if (tag && !type) weft__c_unknown_name(c, tag, "enum");
        return type;
    }
    if (tag && in_this_scope(c, tag->name->tag)) FAIL(c, tag->position, "'%s' is already defined", tag->name->text);
    const c_type *type = weft__c_new_type(c, (c_type){.kind = TYPE_BASIC, .basic = parse_enumerators(c)});
    if (tag) weft__c_declare_tag(c, tag->name, type);
    return type;
}
