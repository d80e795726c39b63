#include "table/table.h"

#include "memory.h"
#include "number.h"
#include "options.h"
#include "text.h"

#include <string.h>

// `names` is such as "point, comma", and `marks` has a character for each.
static bool parse_mark(const char *key, const char *text, const char *names, const char *marks, char *result) {
    for (const char *name = names; *marks; marks++, name += strspn(name, ", ")) {
        size_t length = strcspn(name, ",");
        *result = *marks;
        if ((strncmp(text, name, length) == 0 && !text[length]) || (*text == *marks && !text[1])) return true;
        name += length;
    }
    return FAIL("%s= takes one of %s, not '%s'", key, names, text_excerpt(text));
}

static bool parse_line(const char *text, uint64_t *result) {
    return !*text || (parse_counts(text, result, 1) && *result);
}

static bool parse_lines(const char *text, table_settings *result) {
    const char *dash = strchr(text, '-'), *first = dash ? format_text("%.*s", (int)(dash - text), text) : text;
    if (parse_line(first, &result->first_line) && parse_line(dash ? dash + 1 : text, &result->last_line) &&
        (result->last_line ? result->first_line <= result->last_line : result->first_line > 0))
        return true;
    return FAIL("lines= takes the first and last lines of the data, as in 2-100, 2- or -100, not '%s'",
                text_excerpt(text));
}

static bool parse_setting(const char *word, table_settings *result) {
    const char *text, *key = split_name(word, &text);
    if (!key || !*text) key = "";
    if (strcmp(key, "separator") == 0)
        return parse_mark(key, text, "comma, semicolon, tab, bar, space, none", ",;\t| \n", &result->separator);
    if (strcmp(key, "decimal") == 0) return parse_mark(key, text, "point, comma", ".,", &result->decimal);
    if (strcmp(key, "lines") == 0) return parse_lines(text, result);
    if (strcmp(key, "columns") == 0) {
        result->columns = text;
        return true;
    }
    if (strcmp(key, "missing") == 0) {
        result->missing = text;
        return !text[number_length(text)] ||
               FAIL("missing= takes a number, such as 0 or nan, not '%s'", text_excerpt(text));
    }
    return FAIL("'%s' is not a table's setting: they are columns=, lines=, separator=, decimal= and missing=, each "
                "with a value",
                text_excerpt(word));
}

bool table_parse_settings(const char *text, table_settings *result) {
    *result = (table_settings){0};
    while (text && *text == ':') {
        size_t length = strcspn(++text, ":");
        if (!parse_setting(format_text("%.*s", (int)length, text), result)) return false;
        text += length;
    }
    return true;
}
