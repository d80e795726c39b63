// Arrays, pointers, structs and tuples, which a builder makes and its module owns.
#include "base/text.h"
#include "builder/resources.h"

#include <inttypes.h>
#include <string.h>

bool weft__builder_accepts_type(weft_builder *b, const weft_type *type) {
    if (!weft__builder_ready(b)) return false;
    if (!type) return weft__builder_refuse(b, "a type is needed here, and there is none");
    if (type->owner && type->owner != b->module)
        return weft__builder_refuse(b, "the type %s belongs to another builder", type->name);
    return true;
}

bool weft__builder_fits_value(weft_builder *b, const weft_type *type) {
    return type->part_count <= WEFT__MAX_VALUE_PARTS ||
           weft__builder_exceed(b, "%s is too large to be a value (%u scalars, and the limit is %d): use a pointer",
                                type->name, type->part_count, WEFT__MAX_VALUE_PARTS);
}

static const weft_type *keep(weft_builder *b, weft_type type) {
    if (type.depth > WEFT__MAX_TYPE_DEPTH)
        weft__builder_exceed(b, "types are nested more than %d deep", WEFT__MAX_TYPE_DEPTH);
    if (type.name && type.size > WEFT__MAX_TYPE_BYTES)
        weft__builder_exceed(b, "%s takes %" PRIu64 " bytes, and the limit for a type is %d", type.name, type.size,
                             WEFT__MAX_TYPE_BYTES);
    type.owner = b->module;
    const weft_type *kept = weft__arena_copy(&b->module->arena, &type, sizeof type);
    if (b->module->arena.failed) weft__builder_exhaust(b);
    return b->error ? NULL : kept;
}

// Where the one type with these ingredients is kept.
static void **find_derived(weft_builder *b, weft_kind kind, const weft_type *element, uint32_t detail) {
    const uint64_t key[] = {kind, (uintptr_t)element, detail};
    void **slot = weft__map_slot(&b->derived_types, &b->arena, key, sizeof key);
    if (!slot) weft__builder_exhaust(b);
    return slot;
}

static int prefix_length(const weft_type *type) { return (int)(strlen(type->name) - type->suffix_length); }

static weft_type describe_array(weft_builder *b, const weft_type *element, uint32_t count) {
    int prefix = prefix_length(element);
    const char *name =
        weft__arena_format(&b->module->arena, "%.*s[%u]%s", prefix, element->name, count, element->name + prefix);
    return (weft_type){.kind = WEFT_KIND_ARRAY,
                       .name = name,
                       .suffix_length = name ? (uint32_t)strlen(name + prefix) : 0,
                       .size = element->size * count,
                       .alignment = element->alignment,
                       .count = count,
                       .part_count = element->part_count * count,
                       .element = element,
                       .layout_hash = weft__layout_repeat(element, count),
                       .depth = element->depth + 1,
                       .holds_pointers = element->holds_pointers};
}

const weft_type *weft_array_type(weft_builder *b, const weft_type *element, uint32_t count) {
    if (!weft__builder_accepts_type(b, element)) return NULL;
    if (!count) {
        weft__builder_refuse(b, "an array of %s must have at least one element", element->name);
        return NULL;
    }
    void **slot = find_derived(b, WEFT_KIND_ARRAY, element, count);
    if (slot && !*slot) *slot = (void *)keep(b, describe_array(b, element, count));
    return slot ? *slot : NULL;
}

// C puts the qualifiers in front, unless they qualify a pointer: "const float *", "float *const *", "int (*)[4]".
static const char *name_pointer(weft_builder *b, const weft_type *element, weft_qualifiers qualifiers) {
    static const char *const words[] = {"", "const ", "volatile ", "const volatile "};
    int prefix = prefix_length(element);
    bool follows_star = prefix && element->name[prefix - 1] == '*', is_array = element->kind == WEFT_KIND_ARRAY;
    return weft__arena_format(&b->module->arena, "%s%.*s%s%s%s", follows_star ? "" : words[qualifiers], prefix,
                              element->name, follows_star ? words[qualifiers] : " ", is_array ? "(*)" : "*",
                              element->name + prefix);
}

const weft_type *weft_pointer_type(weft_builder *b, const weft_type *element, weft_qualifiers qualifiers) {
    if (!weft__builder_accepts_type(b, element)) return NULL;
    if (qualifiers & ~(uint32_t)(WEFT_CONST | WEFT_VOLATILE)) {
        weft__builder_refuse(b, "a pointer has qualifiers (0x%x) that this version does not know", qualifiers);
        return NULL;
    }
    void **slot = find_derived(b, WEFT_KIND_POINTER, element, qualifiers);
    if (slot && !*slot)
        *slot =
            (void *)keep(b, (weft_type){.kind = WEFT_KIND_POINTER,
                                        .name = name_pointer(b, element, qualifiers),
                                        .suffix_length = element->suffix_length + (element->kind == WEFT_KIND_ARRAY),
                                        .size = POINTER_SIZE,
                                        .alignment = sizeof(uint64_t),
                                        .part_count = POINTER_PART_COUNT,
                                        .qualifiers = qualifiers,
                                        .element = element,
                                        .depth = element->depth + 1,
                                        .holds_pointers = true});
    return slot ? *slot : NULL;
}

static bool add_member(weft_builder *b, weft_type *whole, weft__member *member, weft__map *names) {
    const weft_type *type = member->type;
    if (!weft__builder_accepts_type(b, type)) return false;
    if (!member->name) return weft__builder_refuse(b, "a member of %s has no name", whole->name);
    size_t length = strlen(member->name);
    void **slot = weft__map_slot(names, &b->arena, member->name, length);
    member->name = weft__arena_string(&b->module->arena, member->name, length);
    if (!slot || !member->name) return weft__builder_exhaust(b);
    if (*slot) return weft__builder_refuse(b, "%s has two members called '%s'", whole->name, member->name);
    *slot = member;

    member->offset = weft__align_up(whole->size, type->alignment);
    member->first_part = whole->part_count;
    whole->size = member->offset + type->size;
    whole->part_count += type->part_count;
    whole->layout_hash += weft__layout_hash(type) * weft__layout_shift(member->offset);
    whole->holds_pointers |= type->holds_pointers;
    if (type->alignment > whole->alignment) whole->alignment = type->alignment;
    if (type->depth >= whole->depth) whole->depth = type->depth + 1;
    return true;
}

const weft_type *weft_struct_type(weft_builder *b, const char *name, uint32_t member_count,
                                  const char *const *member_names, const weft_type *const *member_types,
                                  uint32_t alignment) {
    if (!weft__builder_ready(b)) return NULL;
    if (!name || !*name) name = "struct";
    if (!member_count || !member_names || !member_types) {
        weft__builder_refuse(b, "%s must have at least one member", name);
        return NULL;
    }
    if (alignment > 16 || (alignment & (alignment - 1))) {
        weft__builder_refuse(b, "%s cannot be aligned to %u: the choices are 1, 2, 4, 8 and 16", name, alignment);
        return NULL;
    }

    weft__member *members = WEFT__NEW(&b->module->arena, weft__member, member_count);
    weft_type type = {.kind = WEFT_KIND_STRUCT,
                      .name = weft__arena_duplicate(&b->module->arena, name),
                      .alignment = alignment,
                      .count = member_count,
                      .members = members};
    if (!members || !type.name) {
        weft__builder_exhaust(b);
        return NULL;
    }
    weft__map names = {0};
    for (uint32_t i = 0; i < member_count; i++) {
        members[i] = (weft__member){.name = member_names[i], .type = member_types[i]};
        if (!add_member(b, &type, &members[i], &names)) return NULL;
    }
    type.size = weft__align_up(type.size, type.alignment);
    return keep(b, type);
}

// A tuple of tuples would otherwise double its name at each level.
enum { LONGEST_TUPLE_NAME = 200 };

static const weft_type *make_tuple(weft_builder *b, uint32_t count, const weft_type *const *member_types) {
    const char **member_names = weft__builder_allocate(b, count, sizeof(const char *));
    weft__text name = {0};
    for (uint32_t i = 0; member_names && i < count; i++) {
        member_names[i] = weft__arena_format(&b->arena, "_%u", i);
        if (name.size <= LONGEST_TUPLE_NAME)
            weft__text_format(&name, "%s%s", i ? ", " : "tuple<", member_types[i]->name);
    }
    if (name.size > LONGEST_TUPLE_NAME) {
        name.size = LONGEST_TUPLE_NAME;
        weft__text_put(&name, "...");
    }
    weft__text_put(&name, ">");
    if (name.failed || b->arena.failed) weft__builder_exhaust(b);
    weft_type *type = (weft_type *)weft_struct_type(b, name.data, count, member_names, member_types, 0);
    if (type) type->is_tuple = true;
    weft__text_free(&name);
    return type;
}

const weft_type *weft_tuple_type(weft_builder *b, uint32_t count, const weft_type *const *member_types) {
    if (!weft__builder_ready(b)) return NULL;
    if (!count || !member_types) {
        weft__builder_refuse(b, "a tuple must have at least one member");
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++)
        if (!weft__builder_accepts_type(b, member_types[i])) return NULL;
    void **slot =
        weft__map_slot(&b->tuple_types, &b->arena, (const void *)member_types, count * sizeof(const weft_type *));
    if (!slot) weft__builder_exhaust(b);
    if (slot && !*slot) *slot = (void *)make_tuple(b, count, member_types);
    return slot ? *slot : NULL;
}

static weft__leaf *list_pointer_leaves(uint32_t offset, weft__leaf *next) {
    *next++ = (weft__leaf){WEFT_SCALAR_UINT, offset};
    *next++ = (weft__leaf){WEFT_SCALAR_LONG, offset + POINTER_OFFSET_AT};
    return next;
}

static weft__leaf *list_leaves(const weft_type *type, uint32_t offset, weft__leaf *next) {
    if (type->kind == WEFT_KIND_SCALAR) {
        *next++ = (weft__leaf){type->scalar, offset};
    } else if (type->kind == WEFT_KIND_POINTER) {
        next = list_pointer_leaves(offset, next);
    } else if (type->resource) {
        uint32_t at = 0;
        for (; at < type->resource->buffer_count * POINTER_SIZE; at += POINTER_SIZE)
            next = list_pointer_leaves(offset + at, next);
        for (; at < type->size; at += sizeof(uint32_t)) *next++ = (weft__leaf){WEFT_SCALAR_UINT, offset + at};
    } else {
        for (uint32_t i = 0; i < type->count; i++)
            next = list_leaves(weft_type_member_type(type, i), offset + weft_type_member_offset(type, i), next);
    }
    return next;
}

const weft__leaf *weft__builder_leaves(weft_builder *b, const weft_type *type) {
    if (b->error || !weft__builder_fits_value(b, type)) return NULL;
    uintptr_t key = (uintptr_t)type;
    void **slot = weft__map_slot(&b->leaves, &b->arena, &key, sizeof key);
    if (!slot) {
        weft__builder_exhaust(b);
        return NULL;
    }
    if (!*slot) {
        *slot = weft__builder_allocate(b, type->part_count, sizeof(weft__leaf));
        if (*slot) list_leaves(type, 0, *slot);
    }
    return *slot;
}
