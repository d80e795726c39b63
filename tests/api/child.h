// Running a program in a fresh process, for what a process does only once.
#ifndef WEFT_TESTS_API_CHILD_H
#define WEFT_TESTS_API_CHILD_H

#include <stdio.h>
#include <sys/types.h>

typedef struct child {
    pid_t id;
    FILE *streams[2];
    char output[4096], errors[4096]; // filled by child_finish()
} child;

// `arguments[0]` names a program beside this one. `settings` are "NAME=VALUE", over this process's environment. Both
// lists end in NULL.
void child_start(child *c, const char *const *arguments, const char *const *settings);

// Waits, and fails the test unless the program exits with `status`.
void child_finish(child *c, int status);

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})

#endif
