#include "commands.h"

#include "file.h"
#include "program.h"
#include "report.h"

static bool write_code(const weft_blob *code, output_file *file) {
    if (file && !output_open(file)) return false;
    fwrite(weft_blob_data(code), 1, weft_blob_size(code), file ? file->stream : stdout);
    return !file || (output_close(file) && output_commit());
}

static bool emit(const options *given, const program *loaded) {
    output_file *file = NULL;
    if (given->outs.count) {
        file = output_plan(given->outs.items[0]);
        if (!file) return false;
        if (output_replaces(file, given->operand)) return FAIL("--out %s would replace the source", file->path);
    }
    weft_error *error = NULL;
    weft_blob *code = weft_kernel_emit(&loaded->desc, given->target, &error);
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
    if (!given->target) return FAIL_USAGE("'weft emit' needs --target: ir, llvm or ptx");
    if (given->outs.count > 1) return FAIL_USAGE("--out is given twice");
    program loaded;
    bool done = program_load(given, &loaded) && emit(given, &loaded);
    program_release(&loaded);
    return done;
}
