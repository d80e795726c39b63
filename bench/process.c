// Other programs, and folders to share with them.
#include "bench.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void read_last_line(int descriptor, char *last, size_t size) {
    FILE *output = fdopen(descriptor, "r");
    if (!output) die("cannot read another program's output: %s", strerror(errno));
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, output) > 0)
        if (*line != '\n') snprintf(last, size, "%.*s", (int)strcspn(line, "\n"), line);
    free(line);
    fclose(output);
}

bool run_program(const char *const *arguments, char *last_line, size_t size) {
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC)) die("cannot make a pipe: %s", strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t child;
    int reason = posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    snprintf(last_line, size, "it printed nothing");
    read_last_line(ends[0], last_line, size);
    if (reason) {
        snprintf(last_line, size, "cannot start %s: %s", arguments[0], strerror(reason));
        return false;
    }
    if (waitpid(child, &status, 0) < 0) die("cannot wait for %s: %s", arguments[0], strerror(errno));
    if (WIFSIGNALED(status)) snprintf(last_line, size, "it ended by a signal: %s", strsignal(WTERMSIG(status)));
    return status == 0;
}

const char *python_program(void) {
    const char *chosen = getenv("PYTHON");
    return chosen && *chosen ? chosen : "build/venv/bin/python";
}

temporary_folder make_folder(void) {
    temporary_folder folder = {"/tmp/weft-bench-XXXXXX"};
    if (!mkdtemp(folder.path)) die("cannot make a folder in /tmp: %s", strerror(errno));
    return folder;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void remove_folder(const temporary_folder *folder) { nftw(folder->path, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }
