#include "text.h"

#include "memory.h"

#include <iconv.h>
#include <string.h>

static bool starts_with(const contents *file, const char *mark, size_t size) {
    return file->size >= size && memcmp(file->bytes, mark, size) == 0;
}

static bool convert(contents *file, const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1) return FAIL("%s is %s: save it as UTF-8", file->path, encoding);
    size_t left = file->size, room = left / 2 * 3;
    char *start = allocate(room + 1, 1), *from = (char *)file->bytes, *to = start;
    bool done = iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    iconv_close(converter);
    if (!done) return FAIL("%s is %s that is damaged at byte %zu", file->path, encoding, (size_t)file->size - left);
    discard(file->bytes);
    *file = (contents){file->path, (unsigned char *)start, (uint64_t)(to - start)};
    return true;
}

// Of a byte order mark. A program that did not know the first may have saved a second, or saved it as three letters.
static size_t mark_length(const char *text) {
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : strncmp(text, "\xC3\xAF\xC2\xBB\xC2\xBF", 6) == 0 ? 6 : 0;
}

bool text_decode(contents *file) {
    bool is_32 = starts_with(file, "\xFF\xFE\0\0", 4) || starts_with(file, "\0\0\xFE\xFF", 4);
    bool is_16 = starts_with(file, "\xFF\xFE", 2) || starts_with(file, "\xFE\xFF", 2);
    if ((is_32 || is_16) && !convert(file, is_32 ? "UTF-32" : "UTF-16")) return false;
    size_t marks = 0;
    while (mark_length((const char *)file->bytes + marks)) marks += mark_length((const char *)file->bytes + marks);
    if (marks) memmove(file->bytes, file->bytes + marks, (file->size -= marks) + 1);
    if (starts_with(file, "PK\3\4", 4) || starts_with(file, "\xD0\xCF\x11\xE0", 4))
        return FAIL("%s is not text, but a workbook or an archive: save the sheet as CSV", file->path);
    return !memchr(file->bytes, 0, file->size) ||
           FAIL("%s holds zero bytes, so it is binary, or UTF-16 with no byte order mark: save it as UTF-8",
                file->path);
}

// The length of the printable character of UTF-8 at `text`, or 0.
static int printable_length(const unsigned char *text) {
    if (*text < 0x80) return *text >= ' ' && *text != 0x7F;
    if (*text < 0xC2 || *text > 0xF4 || (*text == 0xC2 && text[1] < 0xA0)) return 0;
    int length = *text < 0xE0 ? 2 : *text < 0xF0 ? 3 : 4;
    for (int index = 1; index < length; index++)
        if ((text[index] & 0xC0) != 0x80) return 0;
    return length;
}

const char *text_excerpt(const char *text) {
    enum { LONGEST = 60 };
    char *result = NEW(char, LONGEST + sizeof "\\xFF..."), *to = result;
    while (*text && to < result + LONGEST) {
        int length = printable_length((const unsigned char *)text);
        to += length ? sprintf(to, "%.*s", length, text) : sprintf(to, "\\x%02X", (unsigned char)*text);
        text += length ? length : 1;
    }
    if (*text) memcpy(to, "...", sizeof "...");
    return result;
}
