// Reading files whole, and replacing them whole or not at all.
#ifndef WEFT_CLI_FILE_H
#define WEFT_CLI_FILE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct contents {
    const char *path;
    unsigned char *bytes; // followed by a zero byte
    uint64_t size;
} contents;

// `limit` is on its size, in whole MiB, or 0.
bool file_read(const char *path, uint64_t limit, contents *result);

// file_read() does this by itself, with no `loss`. That is what was left unread, and makes output_plan() refuse the
// file.
void file_note_input(const char *path, const char *loss);

// `extension` includes the dot. Case is ignored.
bool file_has_extension(const char *path, const char *extension);

typedef struct output_file {
    const char *path;   // as the user gave it
    const char *target; // absolute, with links followed
    bool is_stream;     // a pipe or a terminal, which is written to and not replaced
    unsigned mode;
    char *temporary; // NULL while what is written has no name
    FILE *stream;
    struct output_file *next;
} output_file;

// Checks that `path` can be written, and changes nothing.
output_file *output_plan(const char *path);

// Whether `path` is another name for the same file.
bool output_replaces(const output_file *file, const char *path);
bool output_replaces_input(const output_file *file);

// Between these two, write to `stream`. The old file is still in place afterwards.
bool output_open(output_file *file);
bool output_close(output_file *file);

// Fails if anything that was printed could not be written.
bool output_flush_printed(void);

// Does that, and then puts every closed file in place. If the command ends or is interrupted first, they are removed.
bool output_commit(void);

#endif
