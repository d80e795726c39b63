// Reading the members of a JSON document, with errors that say where they are.
#ifndef WEFT_CLI_GRAPH_FIELDS_H
#define WEFT_CLI_GRAPH_FIELDS_H

#include "formats/json.h"
#include "names.h"
#include "report.h"

typedef struct document {
    contents file;
    json root;
    const char **lines; // where each starts, once a place has been asked for
    uint64_t line_count;
} document;

// "FILE:LINE:COLUMN".
const char *place_of(document *d, const json *value);

void report_at(document *d, const json *value, const char *format, ...) PRINTF_LIKE(3);
#define FAIL_AT(...) (report_at(__VA_ARGS__), false)

// True for NULL. Otherwise it prints the library's error after the place, and releases it.
bool succeeded_at(document *d, const json *value, weft_error *error);

// NULL if the object has none, or has null.
const json *member_of(const json *object, const char *key);

// That it is an object whose keys are among `keys`, each once. `keys` is such as "name, size".
bool check_object(document *d, const json *value, const char *what, const char *keys);

// Each leaves `result` alone if `value` is NULL.
bool read_count(document *d, const json *value, uint64_t most, uint64_t *result);
bool read_word(document *d, const json *value, uint32_t *result); // a count of 32 bits
bool read_flag(document *d, const json *value, bool *result);
bool read_string(document *d, const json *value, const char **result);
bool read_list(document *d, const json *value, json *result);

// The string's number among `choices`, which end with NULL.
bool read_choice(document *d, const json *value, const char *const *choices, uint32_t *result);

// The items of a list, by their numbers or by the strings of their "name" members.
typedef struct directory {
    const char *noun;
    uint32_t count;
    name_index names;
} directory;

directory make_directory(const char *noun, const json *list);

bool read_reference(document *d, const json *value, const directory *items, uint32_t *result);
bool read_references(document *d, const json *value, const directory *items, const uint32_t **result, uint32_t *count);

#endif
