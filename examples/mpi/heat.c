// Heat spreads over a plate whose left and right edges meet, and whose top and bottom are held at 0. Each rank has some
// of the rows, and the result has the same bits however they are dealt.
//
//     mpirun -n 4 build/examples/mpi_heat [--size 512,512] [--steps 1000] [--rows 500,0,11,1] [--out heat.npy]
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/mpi.h>

// clang-format off
static const char source[] = WEFT_SOURCE(
    uint own_cell() { return (dispatch_id().y + 1) * (dispatch_size().x + 2) + dispatch_id().x + 1; }

    kernel void start(uint first_row, float *heat) {
        uint x = dispatch_id().x, y = dispatch_id().y + first_row;
        heat[own_cell()] = 1 + (x / 8 * 7 + y / 8 * 13) % 100;
    }

    kernel void spread(const float *now, float *next) {
        uint i = own_cell(), row = dispatch_size().x + 2;
        float around = (now[i - 1] + now[i + 1]) + (now[i - row] + now[i + row]);
        next[i] = 0.5f * now[i] + 0.125f * around;
    }
);
// clang-format on

typedef struct options {
    uint32_t size[2], steps;
    uint32_t *rows; // of each rank, or NULL for even shares
    const char *out;
} options;

// A failure of the program's own goes into the same error as Weft's, and so reaches every rank.
static void fail(weft_status status, const char *subject, const char *problem, weft_error **error) {
    char message[512];
    snprintf(message, sizeof message, "%s: %s", subject, problem);
    weft_error_raise(status, message, error);
}

static int read_numbers(const char *text, uint32_t count, uint32_t *numbers) {
    for (uint32_t i = 0; i < count; i++) {
        char *end;
        long long number = strtoll(text, &end, 10);
        if (end == text || number < 0 || number > INT32_MAX || *end != (i + 1 < count ? ',' : '\0')) return 0;
        numbers[i] = (uint32_t)number;
        text = end + 1;
    }
    return 1;
}

static options read_options(char **words, uint32_t rank_count, weft_error **error) {
    options o = {.size = {512, 512}, .steps = 1000};
    for (; *words && !*error; words += 2) {
        const char *name = words[0], *value = words[1], *problem = NULL;
        if (!value) {
            fail(WEFT_ERR_INVALID_ARGUMENT, name, "give --size W,H, --steps N, --rows N,... or --out FILE", error);
            break;
        }
        if (!strcmp(name, "--size")) {
            if (!read_numbers(value, 2, o.size)) problem = "give a width and a height, as in 512,512";
        } else if (!strcmp(name, "--steps")) {
            if (!read_numbers(value, 1, &o.steps)) problem = "give a whole number";
        } else if (!strcmp(name, "--rows") && !o.rows) {
            o.rows = calloc(rank_count, sizeof *o.rows);
            if (!o.rows || !read_numbers(value, rank_count, o.rows)) problem = "give one whole number for each rank";
        } else if (!strcmp(name, "--out")) {
            o.out = value;
        } else {
            problem = "unknown or repeated option";
        }
        if (problem) fail(WEFT_ERR_INVALID_ARGUMENT, name, problem, error);
    }
    return o;
}

static weft_mpi_grid *make_plate(weft_mpi_team *team, const options *o, weft_error **error) {
    uint64_t first = 0;
    uint32_t rows = o->rows ? o->rows[weft_mpi_rank(team)] : 0;
    if (o->rows) weft_mpi_locate(team, rows, &first, NULL, error);
    weft_mpi_box box = {.first = {0, first}, .count = {o->size[0], rows}};
    return weft_mpi_grid_create(team,
                                WEFT_MPI_GRID_DESC(.dimensions = 2, .size = {o->size[0], o->size[1]}, .halo = {1, 1},
                                                   .periodic = {1, 0}, .box = o->rows ? &box : NULL),
                                error);
}

static weft_buffer *simulate(weft_mpi_team *team, weft_mpi_grid *plate, uint32_t steps, weft_error **error) {
    weft_device *device = weft_mpi_device(team);
    weft_stream *stream = weft_device_stream(device);
    weft_kernel *start = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source, .name = "start"), error);
    weft_kernel *spread = weft_kernel_compile(device, WEFT_KERNEL_DESC(.source = source, .name = "spread"), error);
    weft_buffer *now = weft_mpi_grid_create_buffer(plate, error), *next = weft_mpi_grid_create_buffer(plate, error);

    const weft_mpi_box *box = weft_mpi_grid_box(plate);
    const weft_grid *cells = WEFT_GRID(box->count[0], box->count[1]);
    weft_dispatch(stream, start, cells, WEFT_ARGS(box->first[1], now), error);
    for (uint32_t step = 0; step < steps && !*error; step++) {
        weft_mpi_grid_exchange(plate, now, error);
        weft_dispatch(stream, spread, cells, WEFT_ARGS(now, next), error);
        weft_buffer *old = now;
        now = next;
        next = old;
    }
    weft_buffer_release(next);
    weft_kernel_release(spread);
    weft_kernel_release(start);
    return now;
}

static void report(weft_mpi_team *team, weft_mpi_grid *plate, weft_buffer *heat, weft_error **error) {
    weft_stream *stream = weft_device_stream(weft_mpi_device(team));
    weft_array *shard = weft_mpi_grid_shard(plate, heat, WEFT_DTYPE_FLOAT32, error);
    weft_array *sum = weft_mpi_sum(team, shard, error), *extent = weft_mpi_extent(team, shard, error);
    float total, bounds[2];
    weft_array_read(stream, sum, 0, 1, &total, sizeof total, error);
    weft_array_read(stream, extent, 0, 1, bounds, sizeof bounds, error);
    if (!*error && weft_mpi_rank(team) == 0)
        printf("sum %.9g, least %.9g, greatest %.9g\n", total, bounds[0], bounds[1]);
    weft_array_release(extent);
    weft_array_release(sum);
    weft_array_release(shard);
}

static void write_npy(const options *o, const float *cells, size_t size, weft_error **error) {
    char header[118];
    snprintf(header, sizeof header, "{'descr': '<f4', 'fortran_order': False, 'shape': (%u, %u)}", o->size[1],
             o->size[0]);
    FILE *file = fopen(o->out, "wb");
    int is_written = file && fprintf(file, "\x93NUMPY%c%c%c%c%-117s\n", 1, 0, 118, 0, header) == 128 &&
                     fwrite(cells, 1, size, file) == size;
    if ((file && fclose(file)) || !is_written) fail(WEFT_ERR_IO, o->out, strerror(errno), error);
}

static void save(weft_mpi_team *team, weft_mpi_grid *plate, weft_buffer *heat, const options *o, weft_error **error) {
    size_t size = sizeof(float) * o->size[0] * o->size[1];
    float *whole = weft_mpi_rank(team) == 0 && !*error ? malloc(size) : NULL;
    if (!weft_mpi_grid_gather(plate, heat, 0, whole, size, error) && whole) write_npy(o, whole, size, error);
    free(whole);
}

int main(int argc, char **argv) {
    int rank, rank_count, threads;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);

    weft_error *error = NULL;
    options o = read_options(argv + 1, rank_count, &error);
    weft_mpi_team *team = weft_mpi_team_create(MPI_COMM_WORLD, NULL, NULL, &error);
    weft_mpi_grid *plate = make_plate(team, &o, &error);
    weft_buffer *heat = simulate(team, plate, o.steps, &error);
    report(team, plate, heat, &error);
    if (o.out) save(team, plate, heat, &o, &error);

    // After this, every rank has the error if any has.
    int failed = weft_mpi_check(team, &error) != WEFT_OK;
    if (failed && rank == 0) fprintf(stderr, "mpi_heat: %s\n", weft_error_message(error));

    weft_buffer_release(heat);
    weft_mpi_grid_release(plate);
    weft_mpi_team_release(team);
    weft_error_release(error);
    free(o.rows);
    MPI_Finalize();
    return failed;
}
