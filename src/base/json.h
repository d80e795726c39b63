// JSON as a tree. The command compiles json.c too, so it depends on nothing else here: its user brings the memory.
#ifndef WEFT_BASE_JSON_H
#define WEFT_BASE_JSON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum json_kind { JSON_NULL, JSON_NUMBER, JSON_STRING, JSON_LIST, JSON_OBJECT } json_kind;

// Numbers stay text, because how one rounds depends on the type that it goes to.
typedef struct json {
    json_kind kind;     // true and false are numbers
    const char *text;   // where it starts in the source
    const char *string; // a string's value, or NULL
    const char *key;    // for a member of an object
    struct json *items; // of a list or an object
    uint64_t count;
} json;

typedef struct weft__json_reader {
    const char *text; // followed by a zero byte
    size_t size;

    // Zeroed memory that starts with the `old_size` bytes of `old`, which is not used again. NULL if there is none.
    void *(*enlarge)(void *user, void *old, size_t old_size, size_t size);
    void *user;

    // The length of the number, `true` or `false` that `text` starts with, or 0.
    size_t (*number_length)(const char *text);

    // After a failure. No place means that memory ran out.
    const char *failed_at;
    char failure[64];
} weft__json_reader;

// The tree points into the reader's text. A byte order mark is skipped.
bool weft__json_parse(weft__json_reader *reader, json *root);

// Where `at` is in `text`, counting from 1.
void weft__json_locate(const char *text, const char *at, uint64_t *line, uint64_t *column);

#endif
