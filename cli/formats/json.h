// JSON files. Numbers may be anything that strtod() reads, such as Python's NaN and Infinity.
#ifndef WEFT_CLI_JSON_H
#define WEFT_CLI_JSON_H

#include "../../src/base/json.h"
#include "file.h"

// The tree points into `file`.
bool json_parse(const contents *file, json *root);

// "a list of 3", "an object", for a message.
const char *json_describe(const json *value);

#endif
