// The ways in, and the order of the stages. compiler.h has the overview.
#include "front/c/compile.h"

#include "base/error.h"
#include "base/number.h"
#include "builder/settings.h"
#include "front/c/glsl.h"
#include "front/c/parser.h"

#include <stddef.h>
#include <string.h>
#include <weft/builder_source.h>

enum { FIRST_DESC_SIZE = offsetof(weft_source_desc, reserved) + sizeof(uint32_t) };

static void set_fusing(c_compiler *c, c_function_traits traits) {
    c->fusing = !c->source->precise && !(traits & TRAIT_PRECISE);
    weft_builder_set_fusing(c->b, c->fusing);
}

static void parse_file_scope(c_compiler *c) {
    set_fusing(c, 0);
    while (!at(c, TOKEN_END) && !failed(c)) {
        if (at(c, '}')) FAIL(c, c->token->position, "this '}' closes nothing");
        if (!accept(c, ';')) weft__c_parse_declaration(c);
    }
}

static void want_by_name(c_compiler *c, const char *text, weft_function *id) {
    if (!text && !c->last_defined) {
        weft__c_fail_as(c, WEFT_ERR_NOT_FOUND, (c_position){0}, "the source defines no function");
        return;
    }
    if (!text) text = c->last_defined->text;
    const c_name *name = weft__c_name(c, text, strlen(text));
    c_function *function = name && name->symbol ? name->symbol->function : NULL;
    if (!function) {
        weft__c_fail_as(c, WEFT_ERR_NOT_FOUND, (c_position){0}, "the source defines no function called '%s'", text);
        return;
    }
    const char *obstacle = function->next_overload           ? "is overloaded"
                           : function->generic               ? "is a template"
                           : function->traits & TRAIT_KERNEL ? "is a kernel"
                           : !function->body                 ? "has no body"
                                                             : NULL;
    if (obstacle) {
        weft__c_fail_as(c, WEFT_ERR_NOT_FOUND, function->position,
                        "'%s' %s, but a call from outside this source needs one ordinary function of that name", text,
                        obstacle);
        return;
    }
    weft__c_want(c, function);
    *id = weft__c_function_id(c, function);
}

static void build(c_compiler *c, c_function *function) {
    if (!function->body) {
        c->make_external(c->b, function->id);
        return;
    }
    c_symbol **parameters = weft__c_allocate(c, function->type->count, sizeof(c_symbol *));
    weft__c_set_instance(c, function->instance);
    if (!weft__c_resolve_function(c, function)) return;
    if (function->derivative) weft__c_link_derivative(c, function);
    c->function = function;
    c->parameters = parameters;
    c_block body = {0};
    set_fusing(c, function->traits);
    weft__c_parse_body(c, function, parameters, &body);
    if (failed(c)) return;
    c->probing = false;
    weft__c_lower_function(c, function, parameters, &body);
    c->probing = true;
}

static void compile(c_compiler *c, uint32_t count, const char *const *names, weft_function *functions) {
    weft__float_mode mode = weft__float_mode_enter();
    if (!failed(c)) weft__c_preprocess(c);
    if (!failed(c) && is_glsl(c)) weft__c_glsl_rewrite_tokens(c);
    if (!failed(c)) {
        c->token = c->tokens.items;
        // All that the parser evaluates shares this one probe. Real definitions nest inside it.
        bool was_probing = weft__c_begin_probe(c);
        weft__c_adopt_built_in_structs(c);
        parse_file_scope(c);
        for (uint32_t i = 0; i < count; i++) want_by_name(c, names ? names[i] : NULL, &functions[i]);
        for (uint32_t i = 0; i < c->wanted.count && !failed(c); i++) build(c, c->wanted.items[i]);
        weft__c_set_instance(c, NULL);
        weft__c_end_probe(c, was_probing);
    }
    weft__free(c->tokens.items);
    weft__arena_free(&c->arena);
    weft__float_mode_leave(mode);
}

void weft__c_compile_functions(weft_builder *b, const weft_source_desc *source, uint32_t count,
                               const char *const *names, weft_function *functions,
                               void (*make_external)(weft_builder *, weft_function)) {
    for (uint32_t i = 0; i < count; i++) functions[i] = 0;
    compile(&(c_compiler){.b = b, .source = source, .only_reached = true, .make_external = make_external}, count, names,
            functions);
}

static void check_strings(const char *const *strings, uint32_t count, const char *field, weft_error **error) {
    for (uint32_t i = 0; i < count; i++)
        if (!strings || !strings[i]) {
            weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_source_desc.%s[%u] is NULL", field, i);
            return;
        }
}

static void read_source_desc(weft_source_desc *source, const weft_source_desc *desc, weft_error **error) {
    if (weft__read_desc(source, sizeof *source, FIRST_DESC_SIZE, desc, "weft_source_desc", error)) return;
    if (!source->source && !source->path)
        weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "weft_source_desc needs a source or a path");
    weft__check_reserved(source->reserved, "weft_source_desc", error);
    check_strings(source->defines, source->define_count, "defines", error);
    check_strings(source->include_directories, source->include_directory_count, "include_directories", error);
    check_strings(source->header_names, source->header_count, "header_names", error);
    check_strings(source->header_sources, source->header_count, "header_sources", error);
}

void weft_builder_add_source(weft_builder *b, const weft_source_desc *source, uint32_t count, const char *const *names,
                             weft_function *functions) {
    weft__builder_settings saved;
    if (weft__builder_save_settings(b, &saved)) {
        weft_source_desc local;
        weft_error *cause = NULL;
        read_source_desc(&local, source, &cause);
        if (count && !functions)
            weft__fail(&cause, WEFT_ERR_INVALID_ARGUMENT, "weft_builder_add_source() has no room for its functions");
        else if (!cause)
            weft__c_compile_functions(b, &local, count, names, functions, NULL);
        weft__builder_fail_with(b, cause);
        weft__builder_restore_settings(b, &saved);
    }
    if (functions && weft_builder_status(b)) memset(functions, 0, count * sizeof *functions);
}

static weft_module *parse(const weft_source_desc *desc, weft_error **error) {
    weft_source_desc source;
    read_source_desc(&source, desc, error);
    weft_builder *b = weft_builder_create(error);
    if (!b) return NULL;
    compile(&(c_compiler){.b = b, .source = &source}, 0, NULL, NULL);
    weft_module *module = weft_builder_finish(b, error);
    weft_builder_release(b);
    return module;
}

weft_module *weft_module_parse(const weft_source_desc *desc, weft_error **error) {
    if (weft__pending(error)) return NULL;
    weft_error *cause = NULL;
    weft_module *module = parse(desc, &cause);
    weft__fail_with(error, cause);
    return module;
}
