#include "program.h"

#include "file.h"
#include "report.h"

static weft_module *parse_c_dialect(const options *given, weft_error **error) {
    return weft_module_parse(
        WEFT_SOURCE_DESC(.path = given->operand, .defines = given->defines.items, .define_count = given->defines.count,
                         .include_directories = given->includes.items, .include_directory_count = given->includes.count,
                         .precise = given->precise),
        error);
}

bool program_load(const options *given, weft_module *parsed, program *result) {
    *result = (program){.desc = *WEFT_KERNEL_DESC(.name = given->kernel, .fast_math = given->fast_math,
                                                  .unchecked = given->unchecked, .validate = given->validate,
                                                  .no_cache = given->no_cache)};
    if (!file_has_extension(given->operand, ".weft"))
        return FAIL("%s is not a source file of a known kind (.weft, .js)", given->operand);
    const char *other = given->constants.count ? "--const"
                        : given->loop_max      ? "--loop-max"
                        : given->settings      ? "--settings"
                                               : NULL;
    if (other) return FAIL_USAGE("%s is for a .js file", other);
    weft_error *error = NULL;
    weft_module_retain(parsed);
    result->desc.module = parsed ? parsed : parse_c_dialect(given, &error);
    result->signature = weft_module_find_kernel(result->desc.module, given->kernel, &error);
    return succeeded(error);
}

void program_release(program *loaded) { weft_module_release(loaded->desc.module); }
