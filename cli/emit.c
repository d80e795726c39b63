#include "commands.h"

#include "file.h"
#include "javascript.h"
#include "memory.h"
#include "program.h"
#include "report.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

static bool write_code(const weft_blob *code, output_file *file) {
    if (file && output_replaces_input(file))
        return FAIL("--out %s would replace the source, or a file that is read with it", file->path);
    if (file && !output_open(file)) return false;
    fwrite(weft_blob_data(code), 1, weft_blob_size(code), file ? file->stream : stdout);
    return !file || (output_close(file) && output_commit());
}

// A page runs the kernel over --size, unless it gives another.
static const char *target_with_grid(const options *given) {
    const char *target = given->target;
    for (uint32_t axis = 0; axis < given->grid.dimensions && strcasecmp(given->target, "web") == 0; axis++)
        target = format_text("%s%c%" PRIu64, target, axis ? ',' : ':', given->grid.size[axis]);
    return target;
}

static bool generate(const options *given, weft_blob **code, weft_error **error) {
    file_note_input(given->operand, NULL);
    if (is_javascript(given->operand)) return javascript_emit(given, code, error);
    program loaded;
    bool is_valid = program_load(given, NULL, &loaded);
    if (is_valid) *code = weft_kernel_emit(&loaded.desc, target_with_grid(given), error);
    for (uint32_t index = 0; index < weft_module_file_count(loaded.desc.module); index++)
        file_note_input(weft_module_file_name(loaded.desc.module, index), NULL);
    program_release(&loaded);
    return is_valid;
}

static bool emit(const options *given) {
    output_file *file = NULL;
    if (!given->outs.count && !strncasecmp(given->target, "spirv", 5) && isatty(STDOUT_FILENO))
        return FAIL_USAGE("SPIR-V is binary: give --out FILE, or a pipe");
    if (given->outs.count) {
        file = output_plan(given->outs.items[0]);
        if (!file) return false;
    }
    weft_error *error = NULL;
    weft_blob *code = NULL;
    if (!generate(given, &code, &error)) return false;
    bool done;
    if (weft_error_status(error) == WEFT_ERR_INVALID_ARGUMENT || weft_error_status(error) == WEFT_ERR_NOT_FOUND) {
        done = FAIL_USAGE("%s", weft_error_message(error)); // all but the target has been checked
        weft_error_release(error);
    } else {
        done = succeeded(error) && write_code(code, file);
    }
    weft_blob_release(code);
    return done;
}

bool command_emit(const options *given) {
    if (!given->target) return FAIL_USAGE("'weft emit' needs --target: ir, llvm, ptx, spirv, wgsl, glsl-es or web");
    if (given->outs.count > 1) return FAIL_USAGE("--out is given twice");
    return emit(given);
}
