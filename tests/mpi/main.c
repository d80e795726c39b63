// Runs the cases that are named, or all. Rank 0 prints "ok NAME" once every rank has passed one.
#include "cases.h"

#include <stdio.h>

weft_mpi_team *teams[3];
int world_rank, failing_allocation;

void give_up(const char *file, int line, const char *what) {
    fprintf(stderr, "%s:%d: rank %d: %s\n", file, line, world_rank, what);
    _Exit(EXIT_FAILURE);
}

void check_failed(const char *file, int line, weft_error **error, weft_status status, const char *text) {
    if (!*error) give_up(file, line, "there is no error");
    if (weft_error_status(*error) != status || !strstr(weft_error_message(*error), text))
        give_up(file, line, weft_error_message(*error));
    weft_error_release(*error);
    *error = NULL;
}

void *__real_calloc(size_t count, size_t size);  // NOLINT(readability-identifier-naming)
void *__wrap_calloc(size_t count, size_t size) { // NOLINT(readability-identifier-naming)
    return failing_allocation && !--failing_allocation ? NULL : __real_calloc(count, size);
}

void *allocate(size_t count, size_t size) {
    void *memory = __real_calloc(count + 1, size);
    CHECK(memory);
    return memory;
}

uint32_t noise(uint64_t seed) {
    seed = (seed + 1) * UINT64_C(0x9E3779B97F4A7C15);
    return (seed ^ seed >> 29) * UINT64_C(0xBF58476D1CE4E5B9) >> 32;
}

weft_mpi_team *fresh_team(void) {
    weft_error *error = NULL;
    weft_mpi_team *team = weft_mpi_team_create(MPI_COMM_WORLD, NULL, WEFT_DEVICE_DESC(.name = "interp"), &error);
    CHECK_OK(error);
    weft_mpi_team_retain(team);
    weft_mpi_team_release(team);
    return team;
}

static void make_teams(void) {
    int colours[] = {0, world_rank % 2, world_rank == 2};
    for (size_t i = 0; i < COUNT_OF(teams); i++) {
        MPI_Comm part;
        weft_error *error = NULL;
        MPI_Comm_split(MPI_COMM_WORLD, colours[i], i == 1 ? -world_rank : world_rank, &part);
        teams[i] = weft_mpi_team_create(part, NULL, NULL, &error);
        CHECK_OK(error);
        MPI_Comm_free(&part);
    }
}

static bool is_named(const char *name, char **words) {
    for (char **word = words; *word; word++)
        if (!strcmp(*word, name)) return true;
    return !*words;
}

static void report(const char *name) {
    if (world_rank == 0) printf("ok %s\n", name);
    fflush(stdout);
}

static void run(void (*test)(void), const char *name) {
    weft_error *error = NULL;
    test();
    weft_mpi_check(teams[0], &error);
    CHECK_OK(error);
    report(name);
}

int main(int argc, char **argv) {
    int rank_count, threads;
    team_needs_mpi_to_run();
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    CHECK(rank_count == RANKS);
    make_teams();
#define RUN(name)                                                                                                      \
    if (is_named(#name, argv + 1)) run(name, #name);
    CASES(RUN)
    for (size_t i = 0; i < COUNT_OF(teams); i++) weft_mpi_team_release(teams[i]);
    finalize_stands_in_for_release();
    team_needs_mpi_to_run();
    report("finalize_stands_in_for_release");
    return 0;
}
