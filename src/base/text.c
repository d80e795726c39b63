#include "base/text.h"

#include <stdio.h>
#include <string.h>

// Makes room for `extra` bytes and the zero after them.
static bool reserve(weft__text *text, size_t extra) {
    if (text->failed) return false;
    if (extra < text->capacity - text->size) return true;
    size_t capacity = (text->size + extra) * 2 + 256;
    char *data = extra < SIZE_MAX / 4 ? weft__reallocate(text->data, capacity) : NULL;
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void weft__text_append(weft__text *text, const void *data, size_t size) {
    if (!reserve(text, size)) return;
    if (size) memcpy(text->data + text->size, data, size);
    text->size += size;
    text->data[text->size] = '\0';
}

void weft__text_put(weft__text *text, const char *string) { weft__text_append(text, string, strlen(string)); }

void weft__text_vformat(weft__text *text, const char *format, va_list arguments) {
    // The first try nearly always fits; if not, it has measured the second.
    for (size_t extra = 128; reserve(text, extra);) {
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(text->data + text->size, text->capacity - text->size, format, copy);
        va_end(copy);
        if (length >= 0 && (size_t)length < text->capacity - text->size) {
            text->size += (size_t)length;
            return;
        }
        text->data[text->size] = '\0';
        text->failed = length < 0;
        extra = (size_t)length;
    }
}

void weft__text_format(weft__text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(text, format, arguments);
    va_end(arguments);
}

void weft__text_free(weft__text *text) {
    weft__free(text->data);
    *text = (weft__text){0};
}

// The bytes of the character at `s`, or 0 if they are not UTF-8.
static size_t character_size(const unsigned char *s) {
    if (s[0] < 0x80) return 1;
    size_t size = s[0] < 0xC2 ? 0 : s[0] < 0xE0 ? 2 : s[0] < 0xF0 ? 3 : s[0] < 0xF5 ? 4 : 0;
    for (size_t i = 1; i < size; i++)
        if ((s[i] & 0xC0) != 0x80) return 0;
    bool is_overlong = (s[0] == 0xE0 && s[1] < 0xA0) || (s[0] == 0xF0 && s[1] < 0x90);
    bool is_no_character = (s[0] == 0xED && s[1] >= 0xA0) || (s[0] == 0xF4 && s[1] >= 0x90);
    return is_overlong || is_no_character ? 0 : size;
}

size_t weft__text_put_character(weft__text *text, const char *string) {
    size_t size = character_size((const unsigned char *)string);
    if (size)
        weft__text_append(text, string, size);
    else
        weft__text_put(text, "\xEF\xBF\xBD");
    return size ? size : 1;
}

void weft__text_put_code_point(weft__text *text, uint32_t code) {
    int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    unsigned char bytes[4] = {(unsigned char)((more ? 0xFF80U >> more : 0) | code >> 6 * more)};
    for (int i = 1; i <= more; i++) bytes[i] = (unsigned char)(0x80 | (code >> 6 * (more - i) & 0x3F));
    weft__text_append(text, bytes, (size_t)more + 1);
}
