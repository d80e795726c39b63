// A program: its texts, parsed and resolved, and the messages that point into them.
#include "base/number.h"
#include "base/text.h"
#include "front/js/syntax.h"

#include <string.h>

enum { MOST_WARNINGS = 100 };

void weft__js_report(const weft__js_program *program, weft_error **error, weft_status status, js_position at,
                     const char *message) {
    const weft__js_text *text = &program->texts.items[at.file];
    weft__fail_at(error, status, (weft__place){text->path, text->text, text->size, at.line, at.column}, message);
}

void weft__js_refuse(js_parser *p, js_position at, const char *format, ...) {
    if (p->error) return;
    weft__text message = {0};
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&message, format, arguments);
    va_end(arguments);
    if (message.failed) weft__fail_memory(&p->error);
    weft__js_report(p->program, &p->error, WEFT_ERR_COMPILE, at, weft__text_string(&message));
    weft__text_free(&message);
}

void weft__js_warn(js_parser *p, js_position at, const char *message) {
    weft__js_program *program = p->program;
    if (program->warnings.count == MOST_WARNINGS) return;
    const char *warning = weft__arena_format(&program->arena, "%s:%u:%u: warning: %s",
                                             program->texts.items[at.file].path, at.line, at.column, message);
    if (!warning || !WEFT__PUSH(&program->arena, program->warnings, warning)) weft__fail_memory(&p->error);
}

static void copy_text(js_parser *p, const weft__js_text *given) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    weft__arena *arena = &p->program->arena;
    const char *path = given->path ? given->path : "<source>", *text = given->text;
    if (!text) {
        weft__fail(&p->error, WEFT_ERR_INVALID_ARGUMENT, "the JavaScript source is NULL");
        return;
    }
    size_t size = given->size ? given->size : strlen(text);
    if (size > WEFT__JS_LONGEST_TEXT) {
        weft__fail(&p->error, WEFT_ERR_LIMIT, "%s has %zu bytes, and JavaScript source is limited to %d", path, size,
                   WEFT__JS_LONGEST_TEXT);
        return;
    }
    size_t skipped = size >= 3 && !memcmp(text, byte_order_mark, 3) ? 3 : 0;
    weft__js_text copy = {weft__arena_string(arena, text + skipped, size - skipped), size - skipped,
                          weft__arena_duplicate(arena, path), NULL};
    if (!copy.text || !copy.path || !WEFT__PUSH(arena, p->program->texts, copy)) weft__fail_memory(&p->error);
}

static js_function *parse_text(js_parser *p, uint32_t file) {
    if (p->error) return NULL;
    weft__js_lex(p, file);
    js_function *last = p->error ? NULL : weft__js_parse_text(p);
    weft__free(p->tokens);
    p->token = p->tokens = NULL;
    return last;
}

static void parse_all(js_parser *p, const weft__js_source *source) {
    weft__js_program *program = p->program;
    program->function_names = WEFT__NEW(&program->arena, const char *, source->function_count);
    if (!program->function_names) {
        weft__fail_memory(&p->error);
        return;
    }
    copy_text(p, &source->kernel);
    for (uint32_t i = 0; i < source->function_count; i++) copy_text(p, &source->functions[i]);
    for (uint32_t i = 0; i < source->function_count; i++) {
        js_function *function = parse_text(p, i + 1);
        if (!function) return;
        const char *name = source->functions[i].name;
        if (name) function->name = weft__js_name(p, name, strlen(name));
        if (function->name)
            program->function_names[i] = function->name->text;
        else
            weft__js_refuse(p, function->at, "an added function needs a name");
    }
    program->kernel = parse_text(p, 0);
    if (!p->error) weft__js_resolve(p);
}

weft__js_program *weft__js_parse(const weft__js_source *source, weft_error **error) {
    if (weft__pending(error)) return NULL;
    js_parser p = {.program = weft__allocate(sizeof(weft__js_program))};
    if (!p.program) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__float_mode mode = weft__float_mode_enter();
    parse_all(&p, source);
    weft__float_mode_leave(mode);
    if (!p.error) return p.program;
    weft__fail_with(error, p.error);
    weft__js_program_free(p.program);
    return NULL;
}

void weft__js_program_free(weft__js_program *program) {
    if (!program) return;
    weft__arena_free(&program->arena);
    weft__free(program);
}

const char *weft__js_kernel_name(const weft__js_program *program) {
    return program->kernel->name ? program->kernel->name->text : "";
}

uint32_t weft__js_parameter_count(const weft__js_program *program) { return program->kernel->parameters.count; }

const char *weft__js_parameter_name(const weft__js_program *program, uint32_t index) {
    if (index >= program->kernel->parameters.count) return NULL;
    const js_node *pattern = program->kernel->parameters.items[index]->a;
    return pattern->kind == NODE_NAME ? pattern->name->text : "";
}

const char *weft__js_function_name(const weft__js_program *program, uint32_t index) {
    return index + 1 < program->texts.count ? program->function_names[index] : NULL;
}

bool weft__js_uses_color(const weft__js_program *program) { return program->uses_color; }

const char *weft__js_warning(const weft__js_program *program, uint32_t index) {
    return index < program->warnings.count ? program->warnings.items[index] : NULL;
}
