// JSON as a tree. Numbers stay text, and may be anything that strtod() reads, such as Python's NaN and Infinity.
#ifndef WEFT_CLI_JSON_H
#define WEFT_CLI_JSON_H

#include "file.h"

typedef enum json_kind { JSON_NULL, JSON_NUMBER, JSON_STRING, JSON_LIST, JSON_OBJECT } json_kind;

typedef struct json {
    json_kind kind;     // true and false are numbers
    const char *text;   // where it starts in the source
    const char *string; // a string's value, or NULL
    const char *key;    // for a member of an object
    struct json *items; // of a list or an object
    uint64_t count;
} json;

// The tree points into `file`.
bool json_parse(const contents *file, json *root);

// "a list of 3", "an object", for a message.
const char *json_describe(const json *value);

#endif
