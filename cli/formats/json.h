// JSON files. Numbers may be anything that strtod() reads, such as Python's NaN and Infinity.
#ifndef WEFT_CLI_JSON_H
#define WEFT_CLI_JSON_H

#include "../../src/base/json.h"
#include "array.h"
#include "file.h"

// The tree points into `file`, which becomes plain UTF-8.
bool json_parse(contents *file, json *root);

// "a list of 3", "an object", for a message.
const char *json_describe(const json *value);

// The numbers or objects of any value in the tree.
bool json_to_array(const contents *file, const json *root, array *result);

#endif
