// Which character separates the cells.
#include "table/scanner.h"

#include <string.h>
#include <strings.h>

enum { SAMPLE_LINES = 1000, SAMPLE_LENGTH = 1000 };

// Whether it makes several cells of the line, with a number among them.
static bool splits(const char *line, size_t length, char separator) {
    char copy[SAMPLE_LENGTH + 1] = {0};
    scanner s = {.at = memcpy(copy, line, length), .separator = separator};
    uint32_t cells = 0, numbers = 0, words = 0;
    for (bool ends_row = false; !ends_row; cells++) {
        const char *cell = scan_cell(&s, &ends_row);
        if (!cell) break;
        cell_kind kind = cell_kind_of(cell);
        numbers += kind == CELL_NUMBER || kind == CELL_DECORATED;
        words += kind == CELL_TEXT;
    }
    // Titles have spaces too, but do not start with a quote, as R's rows do.
    return cells > 1 && numbers > (separator == ' ' && *line != '"' ? words : 0);
}

// Each line votes for the first of these that splits it. A semicolon beats a comma, which may be a decimal one.
static char find_separator(const table *t, const char *text) {
    static const char candidates[] = "\t;|, ";
    uint32_t votes[sizeof candidates] = {0}, best = 0;
    for (uint64_t line = 1, seen = 0; *text && seen < SAMPLE_LINES; line++) {
        size_t length = strcspn(text, "\r\n"), sampled = length < SAMPLE_LENGTH ? length : SAMPLE_LENGTH;
        bool counts = length && line >= t->given.first_line && (!t->given.last_line || line <= t->given.last_line) &&
                      strncmp(text, "# ", 2) != 0;
        seen += counts;
        if (counts && t->given.decimal == ',') {
            char copy[SAMPLE_LENGTH + 1] = {0};
            counts = !cell_is_number(trim_cell(memcpy(copy, text, sampled), copy + sampled), ',');
        }
        uint32_t choice = 0;
        while (counts && candidates[choice] && !splits(text, sampled, candidates[choice])) choice++;
        if (counts && candidates[choice] && ++votes[choice] >= votes[best]) best = choice;
        text += length + line_end_length(text + length);
    }
    return votes[best] ? candidates[best] : NO_SEPARATOR;
}

// Excel reads a first line such as "sep=;".
static char declared_separator(scanner *s) {
    bool is_quoted = *s->at == '"';
    char *text = s->at + is_quoted;
    if (strncasecmp(text, "sep=", 4) != 0 || !text[4] || line_end_length(text + 4)) return 0;
    char *end = text + 5 + (is_quoted && text[5] == '"');
    if (!line_end_length(end)) return 0;
    s->at = end + line_end_length(end);
    s->line++;
    return text[4];
}

bool table_find_separator(table *t, scanner *s) {
    const char *text = s->at;
    char declared = declared_separator(s);
    s->separator = t->given.separator ? t->given.separator : declared ? declared : find_separator(t, text);
    t->separator = s->separator;
    if (declared && !t->given.separator) t->given.separator = declared;
    return true;
}
