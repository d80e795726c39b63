#include "table/cell.h"

#include "memory.h"
#include "number.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define MINUS_SIGN "\xE2\x88\x92"

static size_t sign_length(const char *text) {
    return *text == '-' || *text == '+' ? 1 : strncmp(text, MINUS_SIGN, 3) == 0 ? 3 : 0;
}

// Spaces that break, do not, or are narrow; apostrophes, straight and curly; and the mark that is not the decimal one.
static size_t group_mark_length(const char *text, char decimal) {
    static const char *const marks[] = {" ", "\xC2\xA0", "\xE2\x80\xAF", "'", "\xE2\x80\x99"};
    if (!*text || *text == decimal) return 0;
    if (*text == '.' || *text == ',') return 1;
    for (size_t index = 0; index < COUNT_OF(marks); index++)
        if (strncmp(text, marks[index], strlen(marks[index])) == 0) return strlen(marks[index]);
    return 0;
}

static bool is_truth(const char *cell) { return strcasecmp(cell, "true") == 0 || strcasecmp(cell, "false") == 0; }

// number = sign? digits? (mark 3digits)* (decimal digits?)? ("e" sign? digits)?
static bool is_decimal(const char *text, char decimal) {
    text += sign_length(text);
    size_t digits = strspn(text, DIGITS);
    const char *first_mark = text + digits;
    size_t mark = digits >= 1 && digits <= 3 && *text != '0' ? group_mark_length(first_mark, decimal) : 0;
    text += digits;
    bool is_grouped = false;
    for (; mark && strncmp(text, first_mark, mark) == 0 && strspn(text + mark, DIGITS) == 3; text += mark + 3)
        is_grouped = true;
    if (*text == decimal) {
        size_t fraction = strspn(++text, DIGITS);
        digits += fraction;
        text += fraction;
    }
    if (digits && !is_grouped && (*text == 'e' || *text == 'E')) {
        text += 1 + sign_length(text + 1);
        if (!isdigit((unsigned char)*text)) return false;
        text += strspn(text, DIGITS);
    }
    return digits && !*text;
}

bool cell_is_number(const char *cell, char decimal) {
    if (is_decimal(cell, decimal) || is_truth(cell)) return true;
    // inf, nan and hexadecimal.
    return *cell && (decimal == '.' || !strchr(cell, '.')) && !cell[number_length(cell)];
}

void cell_normalise(char *cell, char decimal) {
    if (is_truth(cell)) {
        cell[0] = tolower((unsigned char)*cell) == 't' ? '1' : '0';
        cell[1] = 0;
        return;
    }
    char *to = cell;
    for (const char *from = cell; *from; from++)
        if (*from == decimal)
            *to++ = '.';
        else if (isalnum((unsigned char)*from) || *from == '-' || *from == '+')
            *to++ = *from;
        else if (sign_length(from))
            *to++ = '-';
    *to = 0;
}

bool cell_is_whole(const char *cell) {
    cell += *cell == '-';
    return *cell && !cell[strspn(cell, DIGITS)];
}

static bool is_missing(const char *cell) {
    static const char *const words[] = {
        "n/a",     "na",      "n.a.",    "<na>",   "#n/a",   "#nv",          "null",        "\\n",
        "none",    "nil",     "missing", "#name?", "-",      "--",           "?",           ".",
        "#div/0!", "#value!", "#ref!",   "#num!",  "#null!", "\xE2\x80\x93", "\xE2\x80\x94"};
    for (size_t index = 0; index < COUNT_OF(words); index++)
        if (strcasecmp(cell, words[index]) == 0) return true;
    return *cell == '#' && cell[strlen(cell) - 1] == '!'; // a spreadsheet's error in any language
}

static bool is_listed(const char *list, const char *word, size_t length) {
    for (; *list; list += strcspn(list, " ") + 1)
        if (strcspn(list, " ") == length && strncmp(list, word, length) == 0) return true;
    return false;
}

bool cell_is_unit(const char *cell) {
    static const char symbols[] = "m g s A K C F V W J N T L l B Hz Pa Wh Ah eV mol rad bar Ohm ohm sec Nm ",
                      words[] = "h d t min hr yr deg degC degF dB dBm rpm ppm ppb psi mmHg mph ft in lb px USD EUR GBP "
                                "UTC count counts seconds days years Second Volt Volts ";
    if (*cell == '(' || *cell == '[') return true;
    while (*cell) {
        if ((unsigned char)*cell >= 0xD0 && (unsigned char)*cell != 0xE2) return false; // a letter, not a symbol
        size_t length = 0;
        while (isalpha((unsigned char)cell[length])) length++;
        bool has_prefix = length > 1 && strchr("pnumchkMG", *cell) && is_listed(symbols, cell + 1, length - 1);
        if (length && !has_prefix && !is_listed(symbols, cell, length) && !is_listed(words, cell, length)) return false;
        cell += length ? length : 1;
    }
    return true;
}

// One run of digits, with no word before it. A date or a time has several, and is text.
static bool is_decorated(const char *cell) {
    if (strstr(cell, "\xEF\xBC") && !strpbrk(cell, DIGITS)) { // full-width forms, whose digits are EF BC 90 to 99
        unsigned char third = (unsigned char)strstr(cell, "\xEF\xBC")[2];
        return strncmp(cell, "\xEF\xBC", 2) == 0 && third >= 0x8B && third <= 0x99;
    }
    size_t before = strcspn(cell, DIGITS);
    if (!cell[before]) return false;
    for (size_t index = 0; index < before; index++) {
        unsigned char c = (unsigned char)cell[index];
        // Of UTF-8, only what starts with C2 or E2 is a symbol: signs of currency, degree and comparison.
        if (isalpha(c) || (c > 0xC2 && c != 0xE2)) return false;
    }
    const char *point = cell + before + strspn(cell + before, DIGITS);
    size_t month = *point == '.' ? strspn(point + 1, DIGITS) : 0;
    if ((month == 1 || month == 2) && point[1 + month] == '.') return false; // 01.02.2024
    const char *after = cell + before + strspn(cell + before, DIGITS ".,");
    return !strpbrk(after, DIGITS);
}

cell_kind cell_kind_of(const char *cell) {
    if (!*cell) return CELL_EMPTY;
    if (cell_is_number(cell, '.') || cell_is_number(cell, ',')) return CELL_NUMBER;
    return is_missing(cell) ? CELL_MISSING : is_decorated(cell) ? CELL_DECORATED : CELL_TEXT;
}
