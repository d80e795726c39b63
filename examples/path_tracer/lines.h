// Reads the lines of an OBJ or MTL file, word by word. It takes a byte order mark, any line ending, comments, and lines
// that a backslash continues.
#ifndef PATH_TRACER_LINES_H
#define PATH_TRACER_LINES_H

#include "scene.h"

#include <stdio.h>

typedef struct Lines {
    const char *path;
    FILE *file;
    LIST(char) text;
    char *rest; // of this line
    unsigned number, next_number;
    bool has_failed;
} Lines;

bool lines_open(Lines *lines, const char *path); // false sets errno
bool lines_close(Lines *lines);                  // whether all went well

// The first word of the next line that has one. NULL at the end, or after a failure.
const char *lines_next(Lines *lines);

char *lines_word(Lines *lines); // NULL at the end of the line
char *lines_rest(Lines *lines); // a name, which may hold spaces, and a # before a digit

// Reads at least `least` numbers and at most `most`, and yields how many.
int lines_numbers(Lines *lines, double *numbers, int least, int most);

// Both name the file and the line.
__attribute__((format(printf, 2, 3))) void lines_fail(Lines *lines, const char *format, ...);
__attribute__((format(printf, 2, 3))) void lines_warn(const Lines *lines, const char *format, ...);

// The path of a file that this one names. The caller frees it.
char *lines_neighbour(const Lines *lines, const char *name);

#endif
