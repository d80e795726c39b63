// Which character separates the cells.
#include "table/scanner.h"

#include "memory.h"
#include "text.h"

#include <ctype.h>
#include <inttypes.h>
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

// Whether spaces part it into cells whose every comma is inside a number, as in "1,5 2,5".
static bool may_have_decimal_commas(const char *line, size_t length) {
    char copy[SAMPLE_LENGTH + 1] = {0};
    scanner s = {.at = memcpy(copy, line, length), .separator = ' '};
    uint32_t cells = 0;
    for (bool ends_row = false; !ends_row; cells++) {
        const char *cell = scan_cell(&s, &ends_row), *comma = cell ? strchr(cell, ',') : NULL;
        if (comma && (comma == cell || !isdigit((unsigned char)comma[1]) || cell_kind_of(cell) != CELL_NUMBER))
            return false;
    }
    return cells > 1;
}

// Whether commas cut it into a piece of two numbers, as the "5 2" of "1,5 2,5". "5 200" could be one.
static bool commas_break(const char *line, size_t length) {
    char copy[SAMPLE_LENGTH + 1] = {0};
    scanner s = {.at = memcpy(copy, line, length), .separator = ','};
    for (bool ends_row = false; !ends_row;) {
        const char *cell = scan_cell(&s, &ends_row);
        if (!cell) break;
        if (strchr(cell, ' ') && !cell[strspn(cell, "0123456789+-.eE ")] && cell_kind_of(cell) != CELL_NUMBER)
            return true;
    }
    return false;
}

typedef struct line_counts {
    uint32_t commas, words; // not the commas before a space, which titles have
    bool has_comma;
} line_counts;

static line_counts count_parts(const char *line, size_t length) {
    line_counts counts = {.has_comma = memchr(line, ',', length) != NULL};
    for (size_t index = 0; index < length; index++) {
        counts.commas += line[index] == ',' && line[index + 1] != ' ';
        counts.words += line[index] != ' ' && (!index || line[index - 1] == ' ');
    }
    return counts;
}

static const char candidates[] = "\t;|, ";
enum { COMMA = 3, SPACE, NO_CANDIDATE };

typedef struct ballot {
    uint32_t votes[NO_CANDIDATE], best;
    // Lines that commas and spaces both split. Their votes wait for a sign.
    uint32_t either;
    bool commas_break, header_has_commas;
    line_counts above;  // of the latest line that cast no vote, which may be the header
    const char *unsure; // the first that spaces suit as well: it is all numbers, or has a word for each name above
    uint64_t unsure_line;
} ballot;

// A tie goes to the later line, because titles come first.
static void add_votes(ballot *b, uint32_t choice, uint32_t count) {
    b->votes[choice] += count;
    if (count && b->votes[choice] >= b->votes[b->best]) b->best = choice;
}

// Each line votes for the first candidate that splits it. A semicolon beats a comma, which may be a decimal one.
static void vote(ballot *b, const table *t, const char *text, size_t length, uint64_t line) {
    char copy[SAMPLE_LENGTH + 1] = {0};
    bool is_number = cell_is_number(trim_cell(memcpy(copy, text, length), copy + length), ',');
    if (is_number && t->given.decimal == ',') return;
    line_counts counts = count_parts(text, length);
    uint32_t choice = 0;
    while (choice < NO_CANDIDATE && !splits(text, length, candidates[choice])) choice++;
    if (choice == NO_CANDIDATE) {
        b->above = counts;
    } else if (choice != COMMA || !may_have_decimal_commas(text, length)) {
        add_votes(b, choice, 1);
    } else {
        b->either++;
        b->header_has_commas |= counts.commas == b->above.commas;
        b->commas_break |= commas_break(text, length);
        if (!b->unsure && !is_number &&
            (strspn(text, "0123456789+-., ") >= length || (counts.words == b->above.words && !b->above.has_comma)))
            b->unsure = format_text("%.*s", (int)length, text), b->unsure_line = line;
    }
}

static bool find_separator(table *t, const char *text) {
    ballot b = {0};
    for (uint64_t line = 1, seen = 0; *text && seen < SAMPLE_LINES; line++) {
        size_t length = strcspn(text, "\r\n"), sampled = length < SAMPLE_LENGTH ? length : SAMPLE_LENGTH;
        if (length && line >= t->given.first_line && (!t->given.last_line || line <= t->given.last_line) &&
            strncmp(text, "# ", 2) != 0) {
            seen++;
            vote(&b, t, text, sampled, line);
        }
        text += length + line_end_length(text + length);
    }
    bool has_commas = b.header_has_commas || b.votes[COMMA] > b.either || t->given.decimal == '.';
    bool has_spaces = !has_commas && (b.commas_break || t->given.decimal == ',');
    add_votes(&b, has_spaces ? SPACE : COMMA, b.either);
    t->separator = b.votes[b.best] ? candidates[b.best] : NO_SEPARATOR;
    return b.best != COMMA || has_commas || !b.unsure ||
           FAIL(
               "%s:%" PRIu64
               ": '%s' could be split at spaces or at commas: add :separator=space or :separator=comma to the file's name",
               t->path, b.unsure_line, text_excerpt(b.unsure));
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
    char declared = declared_separator(s);
    if (!t->given.separator) t->given.separator = declared;
    t->separator = t->given.separator;
    if (!t->separator && !find_separator(t, s->at)) return false;
    s->separator = t->separator;
    return true;
}
