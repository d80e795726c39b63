// A failure on one rank reaches them all. Were any left waiting, the job would hang.
#include "cases.h"

#include <stdio.h>

enum { SIDE = 8 };

// What the collective calls need.
typedef struct scene {
    weft_mpi_team *team;
    weft_mpi_grid *grid;
    weft_buffer *field;
    weft_array *floats, *integers;
    float whole[SIDE * SIDE];
} scene;

#define PLATE(...) WEFT_MPI_GRID_DESC(.dimensions = 2, .size = {SIDE, SIDE}, __VA_ARGS__)

static scene set_up(void) {
    static const float numbers[2100]; // enough to be folded on the device
    weft_error *error = NULL;
    scene s = {.team = fresh_team()};
    s.grid = weft_mpi_grid_create(s.team, PLATE(.halo = {1, 1}), &error);
    s.field = weft_mpi_grid_create_buffer(s.grid, &error);
    s.floats = weft_array_create(WEFT_ARRAY_DESC(.data = numbers, .length = COUNT_OF(numbers)));
    s.integers = weft_array_create(WEFT_ARRAY_DESC(.data = numbers, .length = RANKS, .dtype = WEFT_DTYPE_SINT32));
    CHECK_OK(error);
    return s;
}

static void tear_down(scene *s) {
    weft_array_release(s->integers);
    weft_array_release(s->floats);
    weft_buffer_release(s->field);
    weft_mpi_team_release(s->team); // the grid holds it
    weft_mpi_grid_release(s->grid);
}

enum { CALLS = 14, EXCHANGE = 10 };

// Whether the call says that it succeeded.
static bool make_call(scene *s, int which, weft_error **error) {
    weft_array *array = NULL;
    weft_mpi_grid *grid = NULL;
    weft_buffer *field = NULL;
    switch (which) {
    case 0: return !weft_mpi_check(s->team, error);
    case 1: return !weft_mpi_locate(s->team, 1, NULL, NULL, error);
    case 2: array = weft_mpi_sum(s->team, s->floats, error); break;
    case 3: array = weft_mpi_sum(s->team, s->integers, error); break;
    case 4: array = weft_mpi_mean(s->team, s->integers, error); break;
    case 5: array = weft_mpi_extent(s->team, s->integers, error); break;
    case 6: array = weft_mpi_gather(s->team, s->integers, 1, error); break;
    case 7: array = weft_mpi_scatter(s->team, s->integers, 1, 1, error); break;
    case 8: grid = weft_mpi_grid_create(s->team, PLATE(.halo = {0, 1}), error); break;
    case 9: field = weft_mpi_grid_create_buffer(s->grid, error); break;
    case EXCHANGE: return !weft_mpi_grid_exchange(s->grid, s->field, error);
    case 11: return !weft_mpi_grid_gather(s->grid, s->field, 1, s->whole, sizeof s->whole, error);
    case 12: return !weft_mpi_grid_scatter(s->grid, s->field, 1, s->whole, sizeof s->whole, error);
    default: array = weft_mpi_grid_shard(s->grid, s->field, 0, error); break;
    }
    weft_array_release(array);
    weft_mpi_grid_release(grid);
    weft_buffer_release(field);
    return array || grid || field;
}

void plain_errors_reach_every_call(void) {
    for (int which = 0; which < CALLS; which++) {
        scene s = set_up();
        weft_error *error = NULL;
        int culprit = which % RANKS;
        char text[32];
        snprintf(text, sizeof text, "rank %d: bad.weft:1:", culprit);
        if (world_rank == culprit)
            weft_kernel_compile(weft_mpi_device(s.team), WEFT_KERNEL_DESC(.source = "?", .path = "bad.weft"), &error);
        // The rank that failed has gone another way.
        CHECK(!make_call(&s, world_rank == culprit ? (which + 3) % CALLS : which, &error));
        CHECK(world_rank != culprit || weft_error_line(error) == 1);
        CHECK_FAILED(error, WEFT_ERR_COMPILE, world_rank == culprit ? "bad.weft:1:" : text);

        // The team stays failed, and waits for no other rank.
        for (int later = 0; world_rank == 1 && later < CALLS; later++) {
            CHECK(!make_call(&s, later, NULL) && !make_call(&s, later, &error));
            CHECK_FAILED(error, WEFT_ERR_COMPILE, "bad.weft:1:");
        }
        tear_down(&s);
    }
}

void kernel_failures_reach_every_rank(void) {
    scene s = set_up();
    weft_error *error = NULL;
    weft_device *device = weft_mpi_device(s.team);
    weft_kernel *stray = weft_kernel_compile(
        device, WEFT_KERNEL_DESC(.source = "kernel void stray(float *x, int i) { x[i] = 1; }", .validate = 1), &error);
    weft_dispatch(weft_device_stream(device), stray, WEFT_GRID(1), WEFT_ARGS(s.field, world_rank == 3 ? 9999 : 0),
                  &error);
    CHECK_OK(error);
    CHECK(!make_call(&s, EXCHANGE, &error));
    CHECK_FAILED(error, WEFT_ERR_VALIDATION, "stray");
    weft_kernel_release(stray);
    tear_down(&s);
}

void ranks_that_disagree_fail(void) {
    static const char *const texts[] = {
        "rank 0 called weft_mpi_grid_exchange() on grid 1, but rank 2 called weft_mpi_check()",
        "rank 0 called weft_mpi_sum() on rows of 1 x float32, but rank 2 called weft_mpi_sum() on rows of 1 x sint32",
        "for rank 0, but rank 2 called weft_mpi_gather() on rows of 1 x float32 for rank 2",
        "but rank 2 called weft_mpi_grid_create() with size {8, 8, 1}, halo {0, 1, 0}",
        "in given shares, but rank 2 called weft_mpi_scatter() from rank 0 in even shares",
        "but rank 2 called weft_mpi_team_release()",
    };
    bool is_odd = world_rank == 2;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        scene s = set_up();
        weft_error *error = NULL;
        if (i == 0) make_call(&s, is_odd ? 0 : EXCHANGE, &error);
        if (i == 1) weft_mpi_sum(s.team, is_odd ? s.integers : s.floats, &error);
        if (i == 2) weft_mpi_gather(s.team, s.floats, is_odd ? 2 : 0, &error);
        if (i == 3) weft_mpi_grid_create(s.team, PLATE(.halo = {0, is_odd}), &error);
        if (i == 4) weft_mpi_scatter(s.team, s.integers, 0, is_odd ? WEFT_MPI_EVEN_SHARE : 1, &error);
        if (i == 5 && !is_odd) make_call(&s, EXCHANGE, &error);
        if (i != 5 || !is_odd) CHECK_FAILED(error, WEFT_ERR_INVALID_ARGUMENT, texts[i]);
        tear_down(&s);
    }
}

void bad_arguments_on_one_rank_fail_all(void) {
    static const char *const texts[] = {
        "the shard is NULL",
        "the root is 4, but the last rank is 3",
        "the root's array is NULL",
        "the lengths add up to 5, but the array has 4 rows",
        "the field is NULL",
        "the field has 4 bytes, but this rank's box with its halo takes 160",
        "`size` is 255, but the whole grid has 256 bytes",
        "`whole` is NULL on the root",
        "a cell of 4 bytes is no whole number of float64",
        "no rank has any rows",
        "no rank has any rows",
        "device",
    };
    bool is_odd = world_rank == 1;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        scene s = set_up();
        weft_error *error = NULL;
        weft_array *none = weft_array_create(WEFT_ARRAY_DESC(.data = "", .flags = WEFT_ARRAY_EMPTY));
        weft_buffer *small = weft_buffer_view(s.field, 0, 4, &error);
        weft_buffer *foreign = weft_buffer_create(weft_mpi_device(teams[0]), WEFT_BUFFER_DESC(.size = 160), &error);
        if (i == 0) weft_mpi_mean(s.team, is_odd ? NULL : s.floats, &error);
        if (i == 1) weft_mpi_gather(s.team, s.floats, is_odd ? RANKS : 0, &error);
        if (i == 2) weft_mpi_scatter(s.team, is_odd ? NULL : s.integers, 1, 1, &error);
        if (i == 3) weft_mpi_scatter(s.team, s.integers, 0, 1 + is_odd, &error);
        if (i == 4) weft_mpi_grid_exchange(s.grid, is_odd ? NULL : s.field, &error);
        if (i == 5) weft_mpi_grid_exchange(s.grid, is_odd ? small : s.field, &error);
        if (i == 6) weft_mpi_grid_gather(s.grid, s.field, 1, s.whole, sizeof s.whole - 1, &error);
        if (i == 7) weft_mpi_grid_scatter(s.grid, s.field, 1, NULL, sizeof s.whole, &error);
        if (i == 8) weft_mpi_grid_shard(s.grid, s.field, is_odd ? WEFT_DTYPE_FLOAT64 : 0, &error);
        if (i == 9) weft_mpi_mean(s.team, none, &error);
        if (i == 10) weft_mpi_extent(s.team, none, &error);
        if (i == 11) weft_mpi_grid_exchange(s.grid, is_odd ? foreign : s.field, &error);
        CHECK_FAILED(error, WEFT_ERR_INVALID_ARGUMENT, texts[i]);
        weft_buffer_release(foreign);
        weft_buffer_release(small);
        weft_array_release(none);
        tear_down(&s);
    }
}

void bad_grids_are_refused(void) {
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    const struct {
        const weft_mpi_grid_desc *desc;
        weft_status status;
        const char *text;
    } trials[] = {
        {NULL, invalid, "`dimensions` is 0"},
        {&(weft_mpi_grid_desc){0}, invalid, "struct_size is 0"},
        {WEFT_MPI_GRID_DESC(.dimensions = 3, .size = {4, 4}), invalid, "the size along z is 0"},
        {PLATE(.parts = {3}), invalid, "must multiply to the number of ranks, which is 4"},
        {PLATE(.parts = {1, 2}), invalid, "must multiply"},
        {PLATE(.parts = {4}, .box = &(weft_mpi_box){.count = {1}}), invalid, "not both"},
        {PLATE(.box = &(weft_mpi_box){{0, 2 * world_rank + 1}, {SIDE, 2}}), invalid, "ends at 9 along y"},
        {PLATE(.box = &(weft_mpi_box){{0, world_rank}, {SIDE, 2}}), invalid, "overlap"},
        {PLATE(.box = &(weft_mpi_box){{0, 2 * world_rank}, {SIDE, 1}}), invalid, "hold 32 of the grid's 64 cells"},
        {PLATE(.halo = {UINT32_MAX}), WEFT_ERR_LIMIT, "along x is 2^31 or more"},
        {PLATE(.halo = {1 << 20, 1 << 20}, .periodic = {1, 1}), WEFT_ERR_LIMIT, "2^31 words"},
        {WEFT_MPI_GRID_DESC(.dimensions = 3, .size = {1 << 30, 1 << 30, 1 << 30}), WEFT_ERR_LIMIT, "2^64 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        weft_error *error = NULL;
        weft_mpi_team *team = fresh_team();
        CHECK(!weft_mpi_grid_create(team, trials[i].desc, &error));
        CHECK_FAILED(error, trials[i].status, trials[i].text);
        weft_mpi_team_release(team);
    }
}

// Fails each allocation of rank 1 in turn, until a run has none left to fail.
void failed_allocations_fail_all(void) {
    for (int turn = 1;; turn++) {
        scene s = set_up();
        weft_error *error = NULL;
        failing_allocation = world_rank == 1 ? turn : 0;
        weft_mpi_team_release(weft_mpi_team_create(MPI_COMM_WORLD, NULL, WEFT_DEVICE_DESC(.name = "interp"), &error));
        for (int which = 0; which < CALLS; which++) make_call(&s, which, &error);
        CHECK(world_rank != 1 || !error == (failing_allocation > 0));
        failing_allocation = 0;
        bool has_failed = weft_mpi_check(s.team, &error);
        tear_down(&s);
        CHECK(has_failed || turn > 20);
        if (!has_failed) return;
        CHECK_FAILED(error, WEFT_ERR_OUT_OF_MEMORY, "out of host memory");
    }
}

static const char *pretended_library;

// NOLINTBEGIN(readability-identifier-naming)
int __real_MPI_Get_library_version(char *version, int *length);
int __wrap_MPI_Get_library_version(char *version, int *length) {
    if (!pretended_library) return __real_MPI_Get_library_version(version, length);
    *length = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", pretended_library);
    return MPI_SUCCESS;
}
// NOLINTEND(readability-identifier-naming)

void bad_teams_are_refused(void) {
    weft_error *error = NULL;
    CHECK(!weft_mpi_team_create(MPI_COMM_NULL, NULL, NULL, &error));
    CHECK_FAILED(error, WEFT_ERR_INVALID_ARGUMENT, "MPI_COMM_NULL");
    CHECK(!weft_mpi_team_create(MPI_COMM_WORLD, NULL, WEFT_DEVICE_DESC(.name = world_rank == 2 ? "abacus" : "interp"),
                                &error));
    CHECK_FAILED(error, WEFT_ERR_NOT_FOUND, "abacus");
    CHECK(!weft_error_raise(WEFT_OK, "nothing", &error) && !error);
    if (world_rank == 3) CHECK(weft_error_raise(WEFT_ERR_IO, "100%s lost", &error) == WEFT_ERR_IO);
    CHECK(!weft_mpi_team_create(MPI_COMM_WORLD, NULL, WEFT_DEVICE_DESC(.name = "interp"), &error));
    CHECK_FAILED(error, WEFT_ERR_IO, "100%s lost");

#ifdef OPEN_MPI
    pretended_library = "MPICH Version:\t4.0.2";
#else
    pretended_library = "Open MPI v4.1.4";
#endif
    CHECK(!weft_mpi_team_create(MPI_COMM_WORLD, NULL, NULL, &error));
    CHECK_FAILED(error, WEFT_ERR_UNSUPPORTED, "but the program uses");
    pretended_library = NULL;

    scene nothing = {0};
    for (int which = 0; which < CALLS; which++) {
        CHECK(!make_call(&nothing, which, &error));
        CHECK_FAILED(error, WEFT_ERR_INVALID_ARGUMENT, "is NULL");
    }
    CHECK(!weft_mpi_rank_count(NULL) && !weft_mpi_device(NULL) && !weft_mpi_share(NULL, 5, NULL));
    CHECK(!weft_mpi_grid_box(NULL)->count[0]);
}

void team_needs_mpi_to_run(void) {
    weft_error *error = NULL;
    CHECK(!weft_mpi_team_create(MPI_COMM_WORLD, NULL, NULL, &error));
    CHECK_FAILED(error, WEFT_ERR_INVALID_ARGUMENT, "between MPI_Init() and MPI_Finalize()");
}

void finalize_stands_in_for_release(void) {
    weft_error *error = NULL;
    scene s = set_up();
    if (world_rank != 3) {
        make_call(&s, EXCHANGE, &error);
        CHECK_FAILED(error, WEFT_ERR_INVALID_ARGUMENT, "but rank 3 called MPI_Finalize()");
    }
    weft_mpi_team *unused =
        world_rank == 0 ? weft_mpi_team_create(MPI_COMM_SELF, NULL, WEFT_DEVICE_DESC(.name = "interp"), &error) : NULL;
    MPI_Finalize();
    if (unused) {
        weft_mpi_check(unused, &error);
        CHECK_FAILED(error, WEFT_ERR_INVALID_ARGUMENT, "MPI_Finalize() has been called");
    }
    weft_mpi_team_release(unused);
    tear_down(&s);
}
