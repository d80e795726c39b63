// Most pragmas are hints, and are ignored. One that would change a layout or a result is refused.
#include "front/c/preprocessor.h"

#include <ctype.h>
#include <string.h>

static bool is_in_word(char letter) { return isalnum((unsigned char)letter) || letter == '_'; }

// Whether the text's first words are those of `words`, whatever stands between them.
static bool starts_with(const char *text, const char *end, const char *words) {
    for (size_t length; (length = strcspn(words, " ")); words += length + (words[length] == ' ')) {
        while (text < end && !is_in_word(*text)) text++;
        const char *word = text;
        while (text < end && is_in_word(*text)) text++;
        if ((size_t)(text - word) != length || memcmp(word, words, length) != 0) return false;
    }
    return true;
}

// Whether they stand together anywhere in it.
static bool mentions(const char *text, const char *end, const char *words) {
    for (const char *at = text; at < end; at++)
        if (is_in_word(*at) && (at == text || !is_in_word(at[-1])) && starts_with(at, end, words)) return true;
    return false;
}

// As in "STDC FP_CONTRACT OFF", "clang fp contract(off)" and "GCC optimize("fp-contract=off")".
static bool stops_fusing(const char *text, const char *end) {
    return mentions(text, end, "FP_CONTRACT OFF") || mentions(text, end, "fp_contract off") ||
           mentions(text, end, "contract off");
}

void weft__c_check_pragma(c_compiler *c, const char *text, size_t length, c_position position) {
    const char *end = text + length;
    if (starts_with(text, end, "pack") || starts_with(text, end, "options align"))
        FAIL_UNSUPPORTED(c, position, "packed structs are not supported");
    else if (starts_with(text, end, "scalar_storage_order big"))
        FAIL_UNSUPPORTED(c, position, "big-endian structs are not supported");
    else if (starts_with(text, end, "pop_macro"))
        FAIL_UNSUPPORTED(c, position, "pop_macro is not supported: use #undef and #define");
    else if (starts_with(text, end, "weft"))
        FAIL_UNSUPPORTED(c, position, "this version of Weft has no pragmas of its own");
    else if (!c->source->precise && !starts_with(text, end, "message") && stops_fusing(text, end))
        FAIL_UNSUPPORTED(
            c, position,
            "a pragma cannot turn off fused multiply-add: remove it, and put 'precise' before the functions");
}
