// Each file in cases/ is one kernel in IR, which may use `@in` and `@out`: 64 bytes of each for every thread of one
// block of 32. A line such as `// expect 2: ld.global.v4` says how often its PTX has some text.
#include "base/file.h"
#include "suites.h"
#include "tools.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 32, BUFFER_SIZE = THREADS * 64 };

typedef void case_check(const char *path, const char *source, void *user);

static void for_each_case(case_check *check, void *user) {
    glob_t found;
    assert_int_equal(glob("tests/ptx/cases/*.ir", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        weft_error *error = NULL;
        weft__text source = {0};
        weft__file_read(found.gl_pathv[i], 1 << 20, &source, &error);
        TEST_OK(error);
        check(found.gl_pathv[i], source.data, user);
        weft__text_free(&source);
    }
    globfree(&found);
}

static weft__text emit_case(const char *path, const char *source, uint32_t architecture) {
    weft__unit unit;
    parse_unit(path, source, &unit);
    weft__text ptx = emit_unit(&unit, architecture);
    weft__unit_free(&unit);
    return ptx;
}

static void check_expectations(const char *path, const char *source, void *user) {
    (void)user;
    weft__text ptx = emit_case(path, source, 90);
    for (const char *line = source; (line = strstr(line, "// expect ")); line++) {
        char *wanted;
        size_t expected = strtoul(line + strlen("// expect "), &wanted, 10), found = 0;
        wanted += strlen(": ");
        size_t length = strcspn(wanted, "\n");
        for (const char *at = ptx.data; *at; at++) found += !strncmp(at, wanted, length);
        if (found != expected)
            fail_msg("%s: `%.*s` occurs %zu times, not %zu", path, (int)length, wanted, found, expected);
    }
    weft__text_free(&ptx);
}

void cases_have_what_they_expect(void **state) {
    (void)state;
    for_each_case(check_expectations, NULL);
}

static void check_assembly(const char *path, const char *source, void *user) {
    (void)user;
    for (uint32_t architecture = 60; architecture <= 90; architecture += 30) {
        weft__text ptx = emit_case(path, source, architecture);
        assemble(path, &ptx);
        weft__text_free(&ptx);
    }
}

void cases_assemble(void **state) {
    (void)state;
    require_ptxas();
    for_each_case(check_assembly, NULL);
}

static void check_results(const char *path, const char *source, void *user) {
    const machine *machines = user;
    uint8_t before[2 * BUFFER_SIZE], after[2][2 * BUFFER_SIZE];
    for (uint32_t i = 0; i < sizeof before; i++) before[i] = (uint8_t)(i * i * 2654435761u >> 13);
    for (int i = 0; i < 2; i++) {
        memcpy(after[i], before, sizeof before);
        run_source(&machines[i], path, source, THREADS, after[i], BUFFER_SIZE, after[i] + BUFFER_SIZE, BUFFER_SIZE);
    }
    if (!memcmp(after[0], before, sizeof before)) fail_msg("%s writes nothing", path);
    for (size_t i = 0; i < sizeof before; i++)
        if (after[0][i] != after[1][i])
            fail_msg("%s: byte %zu of thread %zu in `%s` is %d, not %d", path, i % 64, i % BUFFER_SIZE / 64,
                     i < BUFFER_SIZE ? "in" : "out", after[1][i], after[0][i]);
}

void cases_agree_with_the_interpreter(void **state) {
    (void)state;
    machine machines[] = {open_machine(&weft__interp_backend), open_machine(&weft__cuda_backend)};
    for_each_case(check_results, machines);
    close_machine(&machines[0]);
    close_machine(&machines[1]);
}
