#include "program.h"

#include "file.h"
#include "memory.h"

static weft_module *parse_c_dialect(const options *given, weft_error **error) {
    return weft_module_parse(
        WEFT_SOURCE_DESC(.path = given->operand, .defines = given->defines.items, .define_count = given->defines.count,
                         .include_directories = given->includes.items, .include_directory_count = given->includes.count,
                         .precise = given->precise),
        error);
}

static const struct language {
    const char *extension;
    weft_module *(*parse)(const options *given, weft_error **error);
} languages[] = {
    {".weft", parse_c_dialect},
};

bool program_load(const options *given, program *result) {
    *result = (program){.desc = *WEFT_KERNEL_DESC(.name = given->kernel, .fast_math = given->fast_math,
                                                  .unchecked = given->unchecked, .validate = given->validate,
                                                  .no_cache = given->no_cache)};
    const char *known = "";
    for (const struct language *l = languages; l < languages + COUNT_OF(languages); l++) {
        known = list_with(known, l->extension);
        if (!file_has_extension(given->operand, l->extension)) continue;
        weft_error *error = NULL;
        result->desc.module = l->parse(given, &error);
        result->signature = weft_module_find_kernel(result->desc.module, given->kernel, &error);
        return succeeded(error);
    }
    return FAIL("%s is not a source file of a known kind (%s)", given->operand, known);
}

void program_release(program *loaded) { weft_module_release(loaded->desc.module); }
