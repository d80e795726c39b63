#include "base/error.h"

#include "base/references.h"
#include "base/text.h"

#include <string.h>

struct weft_error {
    weft__references references;
    weft_status status;
    uint32_t line, column;
    char *message, *file;
};

// Shared and never counted or written.
static weft_error out_of_memory = {.status = WEFT_ERR_OUT_OF_MEMORY, .message = "out of host memory"};

// How much of a long line is quoted on each side of the caret.
enum { QUOTED_BYTES = 100 };

// No descriptor will grow this large, so such a size is an uninitialised field.
enum { LARGEST_DESC = 4096 };

weft_status weft_error_status(const weft_error *error) { return error ? error->status : WEFT_OK; }
const char *weft_error_message(const weft_error *error) { return error ? error->message : ""; }
const char *weft_error_file(const weft_error *error) { return error ? error->file : NULL; }
uint32_t weft_error_line(const weft_error *error) { return error ? error->line : 0; }
uint32_t weft_error_column(const weft_error *error) { return error ? error->column : 0; }

void weft_error_retain(weft_error *error) {
    if (error && error != &out_of_memory) weft__retain(&error->references);
}

void weft_error_release(weft_error *error) {
    if (!error || error == &out_of_memory || !weft__release(&error->references)) return;
    weft__free(error->message);
    weft__free(error->file);
    weft__free(error);
}

weft_status weft__fail_with(weft_error **error, weft_error *cause) {
    weft_status status = weft__pending(error) ? weft__pending(error) : weft_error_status(cause);
    if (error && !*error)
        *error = cause;
    else
        weft_error_release(cause);
    return status;
}

weft_status weft__fail_memory(weft_error **error) { return weft__fail_with(error, &out_of_memory); }

// Takes over `message`.
static weft_status raise(weft_error **error, weft_status status, weft__text *message, weft__place place) {
    weft_error *made = message->failed ? NULL : weft__allocate(sizeof *made);
    char *file = made && place.file ? weft__duplicate(place.file) : NULL;
    if (!made || (place.file && !file)) {
        weft__free(made);
        weft__text_free(message);
        return weft__fail_memory(error);
    }
    *made = (weft_error){
        .status = status, .line = place.line, .column = place.column, .message = message->data, .file = file};
    weft__references_init(&made->references);
    return weft__fail_with(error, made);
}

weft_status weft__fail(weft_error **error, weft_status status, const char *format, ...) {
    if (!error || *error) return error ? (*error)->status : status;
    weft__text message = {0};
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&message, format, arguments);
    va_end(arguments);
    return raise(error, status, &message, (weft__place){0});
}

weft_status weft_error_raise(weft_status status, const char *message, weft_error **error) {
    return status ? weft__fail(error, status, "%s", message ? message : "") : weft__pending(error);
}

static bool continues_character(char byte) { return ((unsigned char)byte & 0xC0) == 0x80; }

// Lines end in LF, CRLF or CR. NULL if the text has no such line.
static const char *find_line(const char *text, const char *end, uint32_t line) {
    for (; line > 1 && text < end; text++)
        if (*text == '\n' || (*text == '\r' && (text + 1 == end || text[1] != '\n'))) line--;
    return line == 1 ? text : NULL;
}

static void quote_line(weft__text *message, weft__place place) {
    const char *end = place.text + place.size, *start = find_line(place.text, end, place.line);
    if (!start || !place.column) return;
    const char *stop = start;
    while (stop < end && *stop != '\n' && *stop != '\r') stop++;
    const char *caret = place.column - 1 < (size_t)(stop - start) ? start + place.column - 1 : stop;

    const char *first = caret - start > QUOTED_BYTES ? caret - QUOTED_BYTES : start;
    const char *last = stop - caret > QUOTED_BYTES ? caret + QUOTED_BYTES : stop;
    while (first > start && first < caret && continues_character(*first)) first++;
    while (last < stop && last > caret && continues_character(*last)) last--;

    weft__text_put(message, first > start ? "\n..." : "\n");
    // Control characters would act on the reader's terminal.
    for (const char *c = first; c < last; c++)
        weft__text_append(message, ((unsigned char)*c < ' ' && *c != '\t') || *c == 0x7F ? "?" : c, 1);
    weft__text_put(message, last < stop ? "...\n" : "\n");
    if (first > start) weft__text_put(message, "   ");
    for (const char *c = first; c < caret; c++)
        if (!continues_character(*c)) weft__text_put(message, *c == '\t' ? "\t" : " ");
    weft__text_put(message, "^");
}

weft_status weft__fail_at(weft_error **error, weft_status status, weft__place place, const char *message) {
    if (!place.file || !error || *error) return weft__fail(error, status, "%s", message);
    weft__text whole = {0};
    weft__text_format(&whole, "%s:%u:%u: error: %s", place.file, place.line, place.column, message);
    if (place.text) quote_line(&whole, place);
    return raise(error, status, &whole, place);
}

// 0 on failure.
static size_t size_of_desc(const void *desc, size_t first_size, const char *name, weft_error **error) {
    size_t size;
    memcpy(&size, desc, sizeof size);
    if (size >= first_size && size <= LARGEST_DESC) return size;
    weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s.struct_size is %zu: set it to sizeof(%s)", name, size, name);
    return 0;
}

weft_status weft__write_desc(void *desc, const void *local, size_t local_size, size_t first_size, const char *name,
                             weft_error **error) {
    if (!desc) return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "the %s to fill is NULL", name);
    size_t size = size_of_desc(desc, first_size, name, error);
    if (!size) return WEFT_ERR_INVALID_ARGUMENT;
    memset(desc, 0, size);
    memcpy(desc, local, size < local_size ? size : local_size);
    memcpy(desc, &size, sizeof size);
    return WEFT_OK;
}

weft_status weft__read_desc(void *local, size_t local_size, size_t first_size, const void *desc, const char *name,
                            weft_error **error) {
    memset(local, 0, local_size);
    if (!desc) return WEFT_OK;
    size_t size = size_of_desc(desc, first_size, name, error);
    if (!size) return WEFT_ERR_INVALID_ARGUMENT;
    for (size_t i = local_size; i < size; i++)
        if (((const char *)desc)[i]) return weft__check_reserved(1, name, error);
    memcpy(local, desc, size < local_size ? size : local_size);
    return WEFT_OK;
}
