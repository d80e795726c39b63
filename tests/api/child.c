#include "api/child.h"

#include "support/harness.h"

#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t count_of(const char *const *list) {
    size_t count = 0;
    while (list[count]) count++;
    return count;
}

void child_start(child *c, const char *const *arguments, const char *const *settings) {
    char self[PATH_MAX] = {0}, path[2 * PATH_MAX];
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(self, '/') - self), self, arguments[0]);

    // Of two settings with one name, getenv() finds the first.
    size_t added = count_of(settings), inherited = count_of((const char *const *)environ);
    char **environment = calloc(added + inherited + 1, sizeof *environment);
    assert_non_null(environment);
    memcpy(environment, settings, added * sizeof *environment);
    memcpy(environment + added, environ, inherited * sizeof *environment);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 2; i++) {
        c->streams[i] = tmpfile();
        assert_non_null(c->streams[i]);
        posix_spawn_file_actions_adddup2(&actions, fileno(c->streams[i]), STDOUT_FILENO + i);
    }
    int failure = posix_spawn(&c->id, path, &actions, NULL, (char *const *)arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    if (failure) fail_msg("cannot run %s: %s", path, strerror(failure));
}

static void read_and_close(FILE *stream, char *text, size_t size) {
    rewind(stream);
    text[fread(text, 1, size - 1, stream)] = '\0';
    fclose(stream);
}

void child_finish(child *c, int status) {
    int outcome;
    assert_int_equal(waitpid(c->id, &outcome, 0), c->id);
    read_and_close(c->streams[0], c->output, sizeof c->output);
    read_and_close(c->streams[1], c->errors, sizeof c->errors);
    if (!WIFEXITED(outcome) || WEXITSTATUS(outcome) != status)
        fail_msg("the child ended with 0x%x, having written:\n%s%s", outcome, c->output, c->errors);
}
