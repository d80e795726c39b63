// The functions that are added to an instance or to a kernel.
#include "base/map.h"
#include "gpujs/gpujs.h"

#include <string.h>
#include <weft/builder_source.h>

weft_status weft__gpujs_read_function_desc(weft_js_function_desc *local, const weft_js_function_desc *desc,
                                           weft_error **error) {
    static const char name[] = "weft_js_function_desc";
    weft_status status =
        weft__read_desc(local, sizeof *local, WEFT__SIZE_THROUGH(weft_js_function_desc, reserved), desc, name, error);
    return status ? status : weft__check_reserved(local->reserved, name, error);
}

// Parsed alone, so that a faulty function is refused now and never joins a kernel.
static const char *name_of_function(weft__arena *arena, const weft__js_text *text, weft_error **error) {
    weft__js_source source = {.kernel = {.text = "function() {}"}, .functions = text, .function_count = 1};
    weft__js_program *program = weft__js_parse(&source, error);
    if (!program) return NULL;
    const char *name = weft__arena_duplicate(arena, weft__js_function_name(program, 0));
    weft__js_program_free(program);
    return name;
}

static bool add_native(weft__gpujs_library *library, weft__arena *arena, weft__js_text text) {
    for (uint32_t i = 0; i < library->natives.count; i++)
        if (strcmp(library->natives.items[i].name, text.name) == 0) {
            library->natives.items[i] = text;
            return true;
        }
    return WEFT__PUSH(arena, library->natives, text);
}

const char *weft__gpujs_library_add(weft__gpujs_library *library, weft__arena *arena, const weft_js_function_desc *desc,
                                    weft_error **error) {
    if (!desc->source) REFUSE(error, "a function needs a source");
    if (desc->native && (!desc->name || !*desc->name)) REFUSE(error, "a native function needs a name");
    if (library->functions.count + library->natives.count >= WEFT__GPUJS_MAX_LISTED)
        weft__fail(error, WEFT_ERR_LIMIT, "at most %d functions can be added", WEFT__GPUJS_MAX_LISTED);
    if (*error) return NULL;
    const char *path = desc->path ? desc->path : desc->native ? NULL : "<function>";
    weft__js_text text = {.text = desc->source, .path = path, .name = desc->name};
    const char *name = desc->native ? weft__arena_duplicate(arena, desc->name) : name_of_function(arena, &text, error);
    if (*error) return NULL;
    text = (weft__js_text){
        .text = weft__arena_duplicate(arena, text.text), .path = weft__arena_duplicate(arena, path), .name = name};
    if (name && text.text && (text.path || !path) &&
        (desc->native ? add_native(library, arena, text) : WEFT__PUSH(arena, library->functions, text)))
        return name;
    weft__fail_memory(error);
    return NULL;
}

bool weft__gpujs_library_copy(weft__gpujs_library *to, weft__arena *arena, const weft__gpujs_library *from) {
    to->injected = from->injected;
    for (uint32_t i = 0; i < from->functions.count; i++)
        if (!WEFT__PUSH(arena, to->functions, from->functions.items[i])) return false;
    for (uint32_t i = 0; i < from->natives.count; i++)
        if (!WEFT__PUSH(arena, to->natives, from->natives.items[i])) return false;
    return true;
}

// It stands between the quotes of an #include, and each must differ from the others.
static const char *header_name(weft__arena *arena, weft__map *taken, const weft__js_text *native, uint32_t index) {
    char *name = native->path ? weft__arena_format(arena, "%s", native->path)
                              : weft__arena_format(arena, "<native %s>", native->name);
    for (char *at = name; at && *at; at++)
        if (*at == '"' || *at == '\\' || (unsigned char)*at < ' ') *at = '?';
    void **slot = name ? weft__map_slot(taken, arena, name, strlen(name)) : NULL;
    if (!slot) return NULL;
    if (*slot || !*name) return weft__arena_format(arena, "%s (%u)", name, index);
    *slot = name;
    return name;
}

// gpu.js's CPU mode takes native functions in JavaScript, of which the C dialect would make no sense.
static void refuse_javascript(weft_builder *b, const char *name, const char *text) {
    if (!strstr(text, "function") && !strstr(text, "=>")) return; // `MACRO(f) {...}` would pass for a method
    weft__js_program *program = weft__js_parse(&(weft__js_source){.kernel = {.text = text}}, NULL);
    const char *start = text + strspn(text, " \t\r\n"), *line_start = text;
    bool is_javascript = program || strncmp(start, "function ", strlen("function ")) == 0;
    weft__js_program_free(program);
    if (!is_javascript) return;
    uint32_t line = 1;
    for (const char *at = text; at < start; at++) {
        line += *at == '\n';
        if (*at == '\n') line_start = at + 1;
    }
    weft_builder_set_position(b, weft_builder_add_file(b, name, text, strlen(text)), line,
                              (uint32_t)(start - line_start) + 1);
    weft_builder_fail(b, WEFT_ERR_COMPILE,
                      "this is JavaScript, but native code is GLSL or the C dialect: add it as an ordinary function");
}

// All the texts make one source, as they make one shader in gpu.js, so they may call one another.
weft_function weft__gpujs_build_native(void *library, weft_builder *b, const char *name) {
    const weft__gpujs_library *from = library;
    bool is_known = false;
    for (uint32_t i = 0; i < from->natives.count; i++) is_known |= strcmp(from->natives.items[i].name, name) == 0;
    if (!is_known) return 0;

    weft__arena arena = {0};
    weft__map taken = {0};
    weft__text source = {0};
    uint32_t count = from->natives.count + 1;
    const char **names = WEFT__NEW(&arena, const char *, count), **texts = WEFT__NEW(&arena, const char *, count);
    for (uint32_t i = 0; i < count && !arena.failed; i++) {
        weft__js_text injected = {.text = from->injected ? from->injected : "", .path = "<injected>"};
        const weft__js_text *text = i ? &from->natives.items[i - 1] : &injected;
        names[i] = header_name(&arena, &taken, text, i);
        texts[i] = text->text;
        if (!names[i]) continue;
        refuse_javascript(b, names[i], texts[i]);
        weft__text_format(&source, "#include \"%s\"\n", names[i]);
    }
    weft_function function = 0;
    if (arena.failed || source.failed)
        weft_builder_fail(b, WEFT_ERR_OUT_OF_MEMORY, "out of host memory");
    else
        weft_builder_add_source(b,
                                WEFT_SOURCE_DESC(.source = source.data, .path = "<native>", .header_names = names,
                                                 .header_sources = texts, .header_count = count, .glsl = true),
                                1, &name, &function);
    weft__text_free(&source);
    weft__arena_free(&arena);
    return function;
}
