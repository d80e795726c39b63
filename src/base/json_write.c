#include "base/json_write.h"

#include "base/number.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>

void weft__json_put_string(weft__text *text, const char *string) {
    weft__text_put(text, string ? "\"" : "null");
    if (!string) return;
    for (; *string; string++) {
        if (*string == '\n')
            weft__text_put(text, "\\n");
        else if (*string == '"' || *string == '\\')
            weft__text_format(text, "\\%c", *string);
        else if ((unsigned char)*string < ' ' || (*string == '<' && (string[1] == '/' || string[1] == '!')))
            weft__text_format(text, "\\u%04x", *string);
        else
            string += weft__text_put_character(text, string) - 1;
    }
    weft__text_put(text, "\"");
}

void weft__json_put_number(weft__text *text, double number) {
    if (!isfinite(number)) {
        weft__json_put_string(text, isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
        return;
    }
    weft__float_mode mode = weft__float_mode_enter();
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(plain);
    char digits[32];
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (weft__parse_double(digits, NULL) == number) break;
    }
    uselocale(before);
    freelocale(plain);
    weft__float_mode_leave(mode);
    weft__text_put(text, digits);
}
