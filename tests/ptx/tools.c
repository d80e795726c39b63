#include "tools.h"

#include "base/file.h"
#include "emit/ptx/ptx.h"
#include "ir/text.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void parse_unit(const char *name, const char *source, weft__unit *unit) {
    weft_error *error = NULL;
    *unit = (weft__unit){0};
    weft__parse(name, source, unit, &error);
    TEST_OK(error);
}

weft__text emit_unit(const weft__unit *unit, uint32_t architecture) {
    weft_error *error = NULL;
    weft__text ptx = {0};
    weft__emit_ptx(unit, architecture, NULL, &ptx, &error);
    TEST_OK(error);
    return ptx;
}

// ---- ptxas ----

static const char *chosen_ptxas(void) {
    const char *chosen = getenv("PTXAS");
    return chosen && *chosen ? chosen : NULL;
}

// Whether it ran and succeeded. All that it printed goes to `log`.
static bool run_ptxas(const char *first, const char *second, weft__text *log) {
    char log_path[PATH_MAX], output[PATH_MAX];
    snprintf(log_path, sizeof log_path, "%s/ptxas.log", test_directory());
    snprintf(output, sizeof output, "%s/kernel.cubin", test_directory());
    const char *chosen = chosen_ptxas();
    const char *arguments[] = {chosen ? chosen : "ptxas", "--warning-as-error", "-o", output, first, second, NULL};

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    pid_t child;
    int status = -1;
    if (!posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ))
        waitpid(child, &status, 0);
    posix_spawn_file_actions_destroy(&actions);
    if (log) weft__file_read(log_path, 1 << 20, log, NULL);
    return status == 0;
}

void require_ptxas(void) {
    static bool found;
    if (!found) found = run_ptxas("--version", NULL, NULL);
    if (found) return;
    if (chosen_ptxas()) fail_msg("PTXAS names %s, which does not run", chosen_ptxas());
    print_message("no ptxas: put it on the PATH, or name it with PTXAS\n");
    skip();
}

// As the driver would for a newer GPU, it compiles PTX for any older one. Every ptxas since CUDA 11.8 has sm_90.
void assemble(const char *name, const weft__text *ptx) {
    require_ptxas();
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/kernel.ptx", test_directory());
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(ptx->data, 1, ptx->size, file), ptx->size);
    assert_int_equal(fclose(file), 0);

    weft__text log = {0};
    if (!run_ptxas("--gpu-name=sm_90", path, &log))
        fail_msg("ptxas refused %s:\n%.900s", name, weft__text_string(&log));
    weft__text_free(&log);
}

// ---- Back ends ----

const char *choose_driver(const char *file) {
    const char *path = test_beside_program(file);
    setenv("WEFT_CUDA_DRIVER", path, 1);
    return path;
}

machine open_machine(const weft__backend *backend) {
    weft_error *error = NULL;
    machine m = {.backend = backend, .device = backend->open(&(weft__device_options){.index = 0}, &error)};
    TEST_OK(error);
    m.queue = backend->queue_create(m.device, &error);
    TEST_OK(error);
    return m;
}

void close_machine(machine *m) {
    m->backend->queue_destroy(m->queue);
    m->backend->close(m->device);
}

weft__program *build_program(const machine *m, const char *name, const char *source, bool transient) {
    weft_error *error = NULL;
    weft__unit unit;
    parse_unit(name, source, &unit);
    weft__program *program = NULL;
    weft__text code = {0};
    if (m->backend->adopt)
        program = m->backend->adopt(m->device, &unit, &error);
    else if (m->backend->compile(m->device, &(weft__job){.unit = &unit, .transient = transient}, &code, &error) ==
             WEFT_OK)
        program = m->backend->load(m->device, code.data, code.size, &error);
    TEST_OK(error);
    weft__text_free(&code);
    weft__unit_free(&unit);
    return program;
}

void run_source(const machine *m, const char *name, const char *source, uint32_t threads, void *in, size_t in_size,
                void *out, size_t out_size) {
    const weft__backend *backend = m->backend;
    weft_error *error = NULL;
    weft__program *program = build_program(m, name, source, false);
    weft__allocation first = {0}, second = {0};
    if (backend->allocate(m->device, in_size, in, &first, &error) == WEFT_OK)
        backend->allocate(m->device, out_size, out, &second, &error);
    TEST_OK(error);

    argument_block block = {.launch = {.dispatch_size = {threads, 1, 1}, .block_size = {32, 1, 1}},
                            .in = {first.address, in_size},
                            .out = {second.address, out_size}};
    for (size_t i = 0; i < sizeof block.values; i++) block.values[i] = (uint8_t)(0xF1 - 13 * i);
    if (backend->dispatch(m->queue, program, &block.launch, sizeof block, &error) == WEFT_OK &&
        backend->download(m->queue, in, &first, 0, in_size, &error) == WEFT_OK &&
        backend->download(m->queue, out, &second, 0, out_size, &error) == WEFT_OK)
        backend->synchronize(m->queue, &error);
    if (error) fail_msg("%s: %s", name, weft_error_message(error));

    backend->deallocate(m->device, &first);
    backend->deallocate(m->device, &second);
    backend->unload(m->device, program);
}
