// A builder's life, its errors, and its table of values.
#include "base/text.h"
#include "builder/settings.h"
#include "builder/state.h"

#include <string.h>

weft_builder *weft_builder_create(weft_error **error) {
    if (weft__pending(error)) return NULL;
    weft_builder *b = weft__allocate(sizeof *b);
    weft_module *module = b ? weft__allocate(sizeof *module) : NULL;
    if (!module) {
        weft__free(b);
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&b->references);
    weft__references_init(&module->references);
    b->module = module;
    if (WEFT__PUSH(&module->arena, module->files, (weft__source_file){0}) &&
        WEFT__PUSH(&module->arena, module->positions, (weft__position){0}) &&
        WEFT__PUSH(&b->arena, b->values, (weft__value){0}) &&
        WEFT__PUSH(&b->arena, b->functions, (weft__declaration){0}) && WEFT__PUSH(&b->arena, b->label_depths, 0))
        return b;
    weft_builder_release(b);
    weft__fail_memory(error);
    return NULL;
}

weft_module *weft_builder_finish(weft_builder *b, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!b) {
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_builder_finish() was given no builder");
        return NULL;
    }
    if (weft__builder_ready(b) && b->definition)
        weft__builder_refuse(b, "'%s' is still open: it lacks a weft_end()",
                             b->module->unit.functions.items[b->definition->function].name);
    if (!b->error) weft__builder_check_calls(b);
    if (!b->error) weft__builder_link_kernels(b);
#ifdef WEFT_VALIDATE_PASSES
    if (!b->error) weft__validate(&b->module->unit, &b->error);
#endif
    b->is_finished = true;
    if (b->error) {
        weft_error_retain(b->error);
        weft__fail_with(error, b->error);
        return NULL;
    }
    weft_module_retain(b->module);
    return b->module;
}

void weft_builder_retain(weft_builder *b) {
    if (b) weft__retain(&b->references);
}

void weft_builder_release(weft_builder *b) {
    if (!b || !weft__release(&b->references)) return;
    for (weft__definition *open = b->definition; open; open = open->outer) weft__writer_discard(&open->writer);
    weft_error_release(b->error);
    weft_module_release(b->module);
    weft__text_free(&b->context);
    weft__arena_free(&b->arena);
    weft__free(b);
}

// ---- Positions and errors ----

bool weft__builder_ready(weft_builder *b) {
    if (b && b->is_finished) weft__fail(&b->error, WEFT_ERR_INVALID_ARGUMENT, "the builder is finished already");
    return b && !b->error;
}

weft_file weft_builder_add_file(weft_builder *b, const char *name, const char *text, size_t size) {
    if (!weft__builder_ready(b)) return 0;
    weft_module *module = b->module;
    if (!name) name = "<source>";
    weft__source_file file = {.name = weft__arena_duplicate(&module->arena, name),
                              .text = text ? weft__arena_copy(&module->arena, text, size) : NULL,
                              .size = text ? size : 0};
    if (module->arena.failed || !WEFT__PUSH(&module->arena, module->files, file)) return weft__builder_exhaust(b);
    return module->files.count - 1;
}

void weft_builder_set_position(weft_builder *b, weft_file file, uint32_t line, uint32_t column) {
    if (!weft__builder_ready(b)) return;
    if (file >= b->module->files.count) {
        weft__builder_refuse(b, "file %u is not one of this builder's", file);
    } else if (file != b->position.file || line != b->position.line || column != b->position.column) {
        b->position = (weft__position){file, line, column};
        b->position_number = 0;
    }
}

void weft_builder_set_subject(weft_builder *b, const char *subject, weft_file file, uint32_t line) {
    if (!weft__builder_ready(b)) return;
    weft__text_free(&b->context);
    if (file >= b->module->files.count)
        weft__builder_refuse(b, "file %u is not one of this builder's", file);
    else if (subject && file)
        weft__text_format(&b->context, " (in %s, used at %s:%u)", subject, b->module->files.items[file].name, line);
    else if (subject)
        weft__text_format(&b->context, " (in %s)", subject);
    if (b->context.failed) weft__builder_exhaust(b);
}

void weft_builder_fail(weft_builder *b, weft_status status, const char *message) {
    if (!weft__builder_ready(b)) return;
    if (!message || !*message) message = "the program is not valid";
    weft__text whole = {0};
    if (b->context.size) weft__text_format(&whole, "%s%s", message, b->context.data);
    weft__fail_at(&b->error, status ? status : WEFT_ERR_COMPILE, weft__module_position_place(b->module, b->position),
                  whole.size && !whole.failed ? whole.data : message);
    weft__text_free(&whole);
}

weft_status weft_builder_status(const weft_builder *b) {
    return b ? weft_error_status(b->error) : WEFT_ERR_INVALID_ARGUMENT;
}

void weft_builder_set_fusing(weft_builder *b, weft_bool fusing) {
    if (weft__builder_ready(b)) b->is_fusing = fusing;
}

bool weft__builder_save_settings(weft_builder *b, weft__builder_settings *saved) {
    if (!weft__builder_ready(b)) return false;
    *saved = (weft__builder_settings){b->position.file, b->position.line, b->position.column, b->context, b->is_fusing};
    b->context = (weft__text){0};
    return true;
}

void weft__builder_restore_settings(weft_builder *b, const weft__builder_settings *saved) {
    weft_builder_set_position(b, saved->file, saved->line, saved->column);
    weft__text_free(&b->context);
    b->context = saved->context;
    b->is_fusing = saved->is_fusing;
}

void weft__builder_fail_with(weft_builder *b, weft_error *cause) { weft__fail_with(&b->error, cause); }

static void fail_formatted(weft_builder *b, weft_status status, const char *format, va_list arguments) {
    weft__text message = {0};
    weft__text_vformat(&message, format, arguments);
    if (message.failed) weft__builder_exhaust(b);
    weft_builder_fail(b, status, message.data);
    weft__text_free(&message);
}

weft_value weft__builder_refuse(weft_builder *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail_formatted(b, WEFT_ERR_COMPILE, format, arguments);
    va_end(arguments);
    return 0;
}

weft_value weft__builder_exceed(weft_builder *b, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail_formatted(b, WEFT_ERR_LIMIT, format, arguments);
    va_end(arguments);
    return 0;
}

weft_value weft__builder_exhaust(weft_builder *b) {
    weft__fail_memory(&b->error);
    return 0;
}

// ---- Resources ----

static bool has_room(weft_builder *b) {
    if (b->arena.total + b->module->unit.arena.total > WEFT__MAX_BUILDER_BYTES)
        weft__builder_exceed(b, "the program is too large: its values and tables take more than %d MiB",
                             WEFT__MAX_BUILDER_BYTES >> 20);
    return !b->error;
}

void *weft__builder_allocate(weft_builder *b, size_t count, size_t size) {
    if (!has_room(b)) return NULL;
    void *memory = weft__arena_allocate(&b->arena, count, size);
    if (!memory) weft__builder_exhaust(b);
    return memory;
}

bool weft__builder_in_function(weft_builder *b, const char *what) {
    if (weft__builder_ready(b) && !b->definition) weft__builder_refuse(b, "%s must be inside a function", what);
    return b && !b->error;
}

weft__writer *weft__builder_writer(weft_builder *b, uint32_t operations) {
    if (b->error) return NULL;
    if (!b->definition) {
        weft__builder_refuse(b, "this is not a constant, and only constants can be computed outside a function");
        return NULL;
    }
    b->operation_count += operations;
    if (b->operation_count > WEFT__MAX_OPERATIONS) {
        weft__builder_exceed(b, "the program is too large: it has more than %d operations", WEFT__MAX_OPERATIONS);
        return NULL;
    }
    weft__writer *w = &b->definition->writer;
    weft_module *module = b->module;
    if (b->position.file && !b->position_number && WEFT__PUSH(&module->arena, module->positions, b->position))
        b->position_number = module->positions.count - 1;
    if (w->failed || module->arena.failed) {
        weft__builder_exhaust(b);
        return NULL;
    }
    w->position = b->position_number;
    return w;
}

// ---- Values ----

weft__part *weft__value_allocate(weft_builder *b, const weft_type *type) {
    return weft__builder_fits_value(b, type) ? weft__builder_allocate(b, type->part_count, sizeof(weft__part)) : NULL;
}

static bool serves_everywhere(const weft_builder *b, weft__part part) {
    if (part.kind != PART_ROOT) return part.kind == PART_CONSTANT;
    weft__space space = b->module->unit.memories.items[part.bits].space;
    return space == SPACE_CONSTANT || space == SPACE_SHARED;
}

weft_value weft__value_adopt(weft_builder *b, const weft_type *type, const weft__part *parts) {
    if (!has_room(b)) return 0;
    weft__value value = {.type = type, .parts = parts};
    for (uint32_t i = 0; i < type->part_count && !value.function; i++) {
        if (serves_everywhere(b, parts[i])) continue;
        const weft__definition *open = b->definition;
        value.function = open->function;
        value.scope = (weft__scope){open->constructs.count, open->constructs.items[open->constructs.count - 1].serial};
    }
    return WEFT__PUSH(&b->arena, b->values, value) ? b->values.count - 1 : weft__builder_exhaust(b);
}

weft_value weft__value_copy(weft_builder *b, const weft_type *type, const weft__part *parts) {
    weft__part *copy = b->error ? NULL : weft__value_allocate(b, type);
    return copy ? weft__value_adopt(b, type, memcpy(copy, parts, type->part_count * sizeof *copy)) : 0;
}

static bool is_open(const weft__definition *open, weft__scope scope) {
    return scope.depth <= open->constructs.count && open->constructs.items[scope.depth - 1].serial == scope.serial;
}

const weft__value *weft__value_use(weft_builder *b, weft_value id) {
    if (!weft__builder_ready(b)) return NULL;
    if (!id || id >= b->values.count) {
        if (id) weft__builder_refuse(b, "value %u is not one of this builder's", id);
        if (!id) weft__builder_refuse(b, "a value is needed here, and there is none");
        return NULL;
    }
    weft__value *value = &b->values.items[id];
    weft__definition *open = b->definition;
    if (value->capture) return weft__value_use(b, weft__capture_read(b, value->capture));
    if (!value->function) return value;
    if (!open || open->function != value->function) {
        weft__builder_refuse(b, "a value (%s) is used outside '%s', which made it", value->type->name,
                             b->module->unit.functions.items[value->function].name);
    } else if (!value->has_escaped && !is_open(open, value->scope)) {
        value->has_escaped = value->is_variable;
        if (!value->is_variable)
            weft__builder_refuse(b, "a value (%s) is used outside the construct that made it: pass it in a variable",
                                 value->type->name);
        else if (!WEFT__PUSH(&b->arena, open->escaped_variables, (uint32_t)value->parts[POINTER_ROOT].bits))
            weft__builder_exhaust(b);
    }
    return b->error ? NULL : value;
}

const weft_type *weft_value_type(const weft_builder *b, weft_value value) {
    return b && !b->error && value < b->values.count ? b->values.items[value].type : NULL;
}
