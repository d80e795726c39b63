// What comes from the argument block: a kernel's parameters, and the module's captures.
#include "builder/parts.h"
#include "builder/resources.h"

#include <string.h>

enum { ROOM_FOR_ARGUMENTS = WEFT__MAX_ARGUMENT_BYTES - sizeof(weft__launch) };

_Static_assert(sizeof(weft__buffer_argument) == POINTER_SIZE, "an argument is laid out like a variable of its type");

typedef struct weft__capture {
    weft__parameter parameter;
    uint32_t first_memory;
    weft_value value;
} capture;

static uint32_t buffer_count(const weft_type *type) {
    return type->resource ? type->resource->buffer_count : type->kind == WEFT_KIND_POINTER;
}

// `what` is "parameter" or "capture".
static bool can_be_argument(weft_builder *b, const char *what, const char *name, const weft_type *type) {
    if (type->resource || !(type->kind == WEFT_KIND_POINTER ? type->element : type)->holds_pointers) return true;
    return weft__builder_refuse(b, "the %s '%s' cannot be %s: buffers and arguments cannot hold pointers or resources",
                                what, name, type->name);
}

// A memory for each of the argument's buffers. Their numbers follow each other, and this yields the first.
static uint32_t add_memories(weft_builder *b, const weft__parameter *argument) {
    const weft_type *type = argument->type;
    uint32_t first = 0;
    for (uint32_t i = 0; i < buffer_count(type); i++) {
        weft__memory memory = {.space = SPACE_BUFFER,
                               .name = argument->name,
                               .size = type->resource ? type->resource->buffers[i].element_size : type->element->size,
                               .alignment =
                                   type->resource ? type->resource->buffers[i].alignment : type->element->alignment,
                               .argument_offset = argument->offset + i * POINTER_SIZE};
        uint32_t number = weft__unit_add_memory(&b->module->unit, memory);
        if (!number) return weft__builder_exhaust(b);
        if (!i) first = number;
    }
    return first;
}

static weft_value read_argument(weft_builder *b, const weft__parameter *argument, uint32_t first_memory) {
    const weft_type *type = argument->type;
    const weft__leaf *leaves = weft__builder_leaves(b, type);
    weft__part *parts = weft__value_allocate(b, type);
    if (!leaves || !parts) return 0;
    uint32_t next = 0;
    for (uint32_t i = 0; i < buffer_count(type); i++, next += POINTER_PART_COUNT) {
        parts[next + POINTER_ROOT] = weft__part_root(first_memory + i);
        parts[next + POINTER_OFFSET] = weft__part_constant(TYPE_I64, 0);
    }
    for (; next < type->part_count; next++) {
        weft__leaf leaf = leaves[next];
        weft__part held = weft__part_argument(b, weft__scalar_access(leaf.scalar), argument->offset + leaf.offset);
        parts[next] = weft__part_from_memory(b, leaf.scalar, held);
    }
    return weft__value_adopt(b, type, parts);
}

bool weft__place_argument(weft_builder *b, weft_signature *kernel, weft__parameter *argument, const char *what) {
    uint64_t offset = weft__align_up(kernel->argument_size, argument->type->alignment);
    if (offset + argument->type->size > WEFT__MAX_ARGUMENT_BYTES)
        return weft__builder_exceed(b, "with '%s', the %s of '%s' take more than %d bytes: use a buffer",
                                    argument->name, what, kernel->name, ROOM_FOR_ARGUMENTS);
    argument->offset = (uint32_t)offset;
    kernel->argument_size = (uint32_t)(offset + argument->type->size);
    return true;
}

weft_value weft_kernel_parameter(weft_builder *b, const char *name, const weft_type *type) {
    weft_signature *kernel = weft__open_kernel(b, "weft_kernel_parameter()");
    if (!kernel || !weft__builder_accepts_type(b, type)) return 0;
    weft__definition *open = b->definition;
    if (!weft__claim_name(b, &open->parameter_names, name, "parameter") || !can_be_argument(b, "parameter", name, type))
        return 0;
    weft__arena *arena = &b->module->arena;
    weft__parameter parameter = {.name = weft__arena_duplicate(arena, name), .type = type};
    if (!parameter.name) return weft__builder_exhaust(b);
    if (!weft__place_argument(b, kernel, &parameter, "parameters")) return 0;
    if (!WEFT__PUSH(arena, open->parameters, parameter)) return weft__builder_exhaust(b);
    kernel->parameters = open->parameters.items;
    kernel->parameter_count = open->parameters.count;
    return read_argument(b, &parameter, add_memories(b, &parameter));
}

// ---- Captures ----

static capture *add_capture(weft_builder *b, const char *name, const weft_type *type) {
    weft_module *module = b->module;
    if (type->size > ROOM_FOR_ARGUMENTS)
        weft__builder_exceed(b, "the capture '%s' takes more than %d bytes: use a buffer", name, ROOM_FOR_ARGUMENTS);
    if (module->captures.count == WEFT__MAX_CAPTURES)
        weft__builder_exceed(b, "a module is limited to %d captures", WEFT__MAX_CAPTURES);
    capture *added = weft__builder_allocate(b, 1, sizeof *added);
    if (!added) return NULL;
    added->parameter = (weft__parameter){weft__arena_duplicate(&module->arena, name), type,
                                         weft__capture_offset(module->captures.count)};
    added->value = b->values.count;
    if (added->parameter.name && WEFT__PUSH(&module->arena, module->captures, added->parameter) &&
        WEFT__PUSH(&b->arena, b->values, (weft__value){.type = type, .capture = added}))
        added->first_memory = add_memories(b, &added->parameter);
    else
        weft__builder_exhaust(b);
    return b->error ? NULL : added;
}

weft_value weft_capture(weft_builder *b, const char *name, const weft_type *type) {
    if (!weft__builder_accepts_type(b, type)) return 0;
    if (!name || !*name) return weft__builder_refuse(b, "a capture must have a name");
    if (!can_be_argument(b, "capture", name, type)) return 0;
    void **slot = weft__map_slot(&b->captures, &b->arena, name, strlen(name));
    if (!slot) return weft__builder_exhaust(b);
    if (!*slot) *slot = add_capture(b, name, type);
    const capture *found = *slot;
    if (!found) return 0;
    if (found->parameter.type == type) return found->value;
    return weft__builder_refuse(b, "the capture '%s' is %s already, and cannot also be %s", name,
                                found->parameter.type->name, type->name);
}

weft_value weft__capture_read(weft_builder *b, const capture *captured) {
    if (b->definition) return read_argument(b, &captured->parameter, captured->first_memory);
    return weft__builder_refuse(b, "the capture '%s' has a value only inside a function", captured->parameter.name);
}
