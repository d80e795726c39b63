// Parses and validates the IR in its argument.
#include "ir/text.h"

#include <stdio.h>

int main(int count, char **arguments) {
    if (count != 2) return 2;
    weft__unit unit = {0};
    weft_error *error = NULL;
    bool failed = weft__parse("sample", arguments[1], &unit, &error) != WEFT_OK;
    if (failed) fprintf(stderr, "%s\n", weft_error_message(error));
    weft_error_release(error);
    weft__unit_free(&unit);
    return failed;
}
