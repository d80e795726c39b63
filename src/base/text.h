// A growing string. Zero is an empty one. After a failed allocation it ignores appends, so a writer checks once.
#ifndef WEFT_BASE_TEXT_H
#define WEFT_BASE_TEXT_H

#include "base/memory.h"

#include <stdarg.h>

typedef struct weft__text {
    char *data; // NULL until the first append; then followed by a zero byte
    size_t size, capacity;
    bool failed;
} weft__text;

void weft__text_append(weft__text *text, const void *data, size_t size);
void weft__text_put(weft__text *text, const char *string);
void weft__text_format(weft__text *text, const char *format, ...) WEFT__PRINTF(2);
void weft__text_vformat(weft__text *text, const char *format, va_list arguments);
void weft__text_free(weft__text *text); // leaves it empty

// Appends the first character of `string`, or U+FFFD for a byte that starts none in UTF-8. Yields the bytes it took.
size_t weft__text_put_character(weft__text *text, const char *string);

// As UTF-8.
void weft__text_put_code_point(weft__text *text, uint32_t code);

// Never NULL.
static inline const char *weft__text_string(const weft__text *text) { return text->data ? text->data : ""; }

#endif
