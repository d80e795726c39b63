#include "kernels/library.h"

#include "base/generated.h"
#include "base/text.h"
#include "builder/module.h"
#include "builder/resources.h"
#include "front/c/compile.h"
#include "ir/accel.h"

#include <string.h>

static bool is_in_type_name(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '2' && c <= '4');
}

static bool defines(const char *source, const char *name) {
    size_t length = strlen(name);
    for (const char *at = strstr(source, name); at; at = strstr(at + 1, name)) {
        if (at == source || at[-1] != ' ' || at[length] != '(') continue;
        const char *type = at - 1;
        while (type > source && is_in_type_name(type[-1])) type--;
        if (type < at - 1 && (type == source || type[-1] == '\n')) return true;
    }
    return false;
}

// weft__embedded_count if there is none.
static unsigned file_of(const char *name) {
    unsigned file = 0;
    while (file < weft__embedded_count && !defines(weft__embedded_sources[file], name)) file++;
    return file;
}

bool weft__library_has(const char *name) { return file_of(name) < weft__embedded_count; }

static void mark_scratch(weft__unit *unit) {
    for (uint32_t function = 1; function < unit->functions.count; function++) {
        weft__code *code = &unit->functions.items[function].code;
        for (weft__ref ref = 1; ref < code->count; ref++) {
            if (code->instrs[ref].op != OP_CLEAR) continue;
            const char *name = unit->memories.items[weft__touched_memory(code, &code->instrs[ref])].name;
            if (name && strncmp(name, WEFT__SCRATCH_PREFIX, strlen(WEFT__SCRATCH_PREFIX)) == 0)
                code->instrs[ref].flags |= FLAG_SCRATCH;
        }
    }
}

uint32_t weft__library_import(weft__unit *unit, const char *name, const weft__library_settings *settings,
                              weft_error **error) {
    unsigned file = file_of(name);
    if (file == weft__embedded_count) {
        weft__fail(error, WEFT_ERR_INTERNAL, "Weft's library has no function '%s'", name);
        return 0;
    }
    // Through an #include, so that `#pragma once` knows this file too.
    weft__text source = {0};
    weft__text_format(&source, "#define STORAGES %uu\n#define SHAPES %uu\n#define TEXTURE_UNITS %d\n",
                      settings->storages & ~(uint32_t)WEFT__EVERY_SHAPE, settings->storages & WEFT__EVERY_SHAPE,
                      settings->texture_units);
    weft__text_format(&source, "#define BOXED_TRIANGLES %d\n", settings->boxed_triangles);
    weft__text_format(&source, "#define TRACER %u\n#define SITE %uu\n#define GANGS %d\n", settings->tracer,
                      settings->site, settings->gangs);
    weft__text_format(&source, "#define UNFUSED32 %d\n#define UNFUSED64 %d\n#include \"%s\"\n", settings->unfused32,
                      settings->unfused64, weft__embedded_names[file]);
    if (source.failed) {
        weft__fail_memory(error);
        return 0;
    }
    weft_function function = 0;
    weft_builder *b = weft_builder_create(error);
    if (b)
        weft__c_compile_functions(b,
                                  WEFT_SOURCE_DESC(.source = source.data, .header_names = weft__embedded_names,
                                                   .header_sources = weft__embedded_sources,
                                                   .header_count = weft__embedded_count, .precise = true),
                                  1, &name, &function, weft__function_set_external);
    weft_module *module = b ? weft_builder_finish(b, error) : NULL;
    if (module) mark_scratch(&module->unit);
    uint32_t imported = module ? weft__unit_import(unit, &module->unit, function, true) : 0;
    if (module && !imported) weft__fail_memory(error);
    weft_module_release(module);
    weft_builder_release(b);
    weft__text_free(&source);
    return imported;
}
