// A libFuzzer target, which the usual build leaves out. With clang, from the top of the project:
//
//     clang -g -O1 -D_GNU_SOURCE -DWEFT_VALIDATE_PASSES -Iinclude -Isrc -fsanitize=fuzzer,address,undefined
//         tests/front/fuzz.c src/{base,ir,builder,front/c}/*.c -lm -o build/fuzz
//     mkdir build/corpus && build/fuzz build/corpus tests/front/{as_c,dialect,errors}
#include <stdlib.h>
#include <weft/module.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) { // NOLINT(readability-identifier-naming)
    if (!size) return 0;
    weft_error *error = NULL;
    weft_module_release(weft_module_parse(
        WEFT_SOURCE_DESC(.source = (const char *)data, .source_size = size, .path = "tests/front/as_c/fuzz.weft"),
        &error));
    if (weft_error_status(error) == WEFT_ERR_INTERNAL) abort();
    weft_error_release(error);
    return 0;
}
