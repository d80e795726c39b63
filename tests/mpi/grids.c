// Grids, against the rule for each cell: it holds the whole grid's cell at its wrapped place, or is left alone.
#include "cases.h"

enum { UNTOUCHED = 0xA5 };

// Cuts the box in two at random for each half of the ranks, so boxes may be thin or empty, and do not line up.
static weft_mpi_box random_box(weft_mpi_box box, uint32_t dimensions, uint32_t rank, uint32_t ranks, uint64_t seed) {
    if (ranks == 1) return box;
    uint32_t axis = noise(seed) % dimensions, lower = noise(seed + 1) % (box.count[axis] + 1), half = ranks / 2;
    box.first[axis] += rank < half ? 0 : lower;
    box.count[axis] = rank < half ? lower : box.count[axis] - lower;
    return rank < half ? random_box(box, dimensions, rank, half, seed * 7 + 2)
                       : random_box(box, dimensions, rank - half, ranks - half, seed * 7 + 4);
}

typedef struct trial {
    const weft_mpi_grid_desc *desc;
    const weft_mpi_box *box;
    const uint8_t *whole;
} trial;

// The bytes of the field, with its halo filled or not. With no margin, those of the box alone.
static uint8_t *expected(const trial *t, bool has_margin, bool has_halo, size_t *size) {
    const weft_mpi_grid_desc *d = t->desc;
    int64_t extents[3], cells = 1;
    for (int axis = 0; axis < 3; axis++) cells *= extents[axis] = t->box->count[axis] + 2 * has_margin * d->halo[axis];
    *size = (cells ? cells : has_margin) * d->cell_size;
    uint8_t *bytes = memset(allocate(*size, 1), UNTOUCHED, *size);
    for (int64_t cell = 0; t->box->count[0] && cell < cells; cell++) {
        int64_t rest = cell, index = 0, step = 1;
        bool is_filled = true;
        for (int axis = 0; axis < 3; axis++) {
            int64_t inside = rest % extents[axis] - has_margin * (int64_t)d->halo[axis], length = d->size[axis];
            int64_t at = t->box->first[axis] + inside;
            if (d->periodic[axis]) at = (at % length + length) % length;
            is_filled &= has_halo ? at >= 0 && at < length : inside >= 0 && inside < t->box->count[axis];
            index += at * step;
            step *= length;
            rest /= extents[axis];
        }
        if (is_filled) memcpy(bytes + cell * d->cell_size, t->whole + index * d->cell_size, d->cell_size);
    }
    return bytes;
}

static void check_field(const trial *t, weft_buffer *field, bool has_halo) {
    size_t size;
    weft_error *error = NULL;
    uint8_t *wanted = expected(t, true, has_halo, &size), *bytes = allocate(size, 1);
    CHECK(weft_buffer_size(field) == size);
    weft_buffer_read(field, 0, bytes, size, &error);
    CHECK_OK(error);
    CHECK(!memcmp(bytes, wanted, size));
    free(bytes);
    free(wanted);
}

static void check_shard(const trial *t, weft_stream *stream, weft_array *shard) {
    size_t size;
    weft_error *error = NULL;
    uint8_t *wanted = expected(t, false, false, &size), *bytes = allocate(size, 1);
    CHECK(weft_array_size(shard) == t->desc->cell_size && weft_array_length(shard) == size / t->desc->cell_size);
    weft_array_read(stream, shard, 0, UINT32_MAX, bytes, size, &error);
    CHECK_OK(error);
    CHECK(!memcmp(bytes, wanted, size));
    free(bytes);
    free(wanted);
}

// `desc` has all three axes filled in.
static void check_grid(weft_mpi_team *team, const weft_mpi_grid_desc *desc, uint32_t seed) {
    size_t size = (size_t)desc->size[0] * desc->size[1] * desc->size[2] * desc->cell_size;
    uint8_t *whole = allocate(size, 1), *gathered = allocate(size, 1);
    for (size_t i = 0; i < size; i++) whole[i] = noise(i + seed);
    uint32_t root = seed % weft_mpi_rank_count(team), first_word = 1;
    bool is_root = root == weft_mpi_rank(team);
    weft_stream *stream = weft_device_stream(weft_mpi_device(team));

    weft_error *error = NULL;
    weft_mpi_grid *grid = weft_mpi_grid_create(team, desc, &error);
    weft_buffer *field = weft_mpi_grid_create_buffer(grid, &error);
    weft_buffer_read(field, 0, &first_word, 1, &error);
    weft_stream_fill(stream, field, UNTOUCHED, &error);
    weft_mpi_grid_scatter(grid, field, root, is_root ? whole : NULL, is_root ? size : 0, &error);
    CHECK_OK(error);
    CHECK(first_word == 0);
    trial t = {desc, weft_mpi_grid_box(grid), whole};
    check_field(&t, field, false);

    weft_mpi_grid_exchange(grid, field, &error);
    weft_mpi_grid_gather(grid, field, root, is_root ? gathered : NULL, size, &error);
    weft_array *shard = weft_mpi_grid_shard(grid, field, WEFT_DTYPE_UINT8, &error);
    CHECK_OK(error);
    check_field(&t, field, true);
    CHECK(!is_root || !memcmp(gathered, whole, size));
    weft_stream_fill(stream, field, 0, &error); // the shard is a copy
    check_shard(&t, stream, shard);

    weft_array_release(shard);
    weft_buffer_release(field);
    weft_mpi_grid_release(grid);
    free(gathered);
    free(whole);
}

static void check_random_grid(weft_mpi_team *team, uint32_t seed) {
    static const uint32_t cell_sizes[] = {4, 12, 3, 2};
    weft_mpi_grid_desc desc = *WEFT_MPI_GRID_DESC(.dimensions = (seed % 5 + 3) / 2, .size = {1, 1, 1},
                                                  .cell_size = cell_sizes[noise(seed) % COUNT_OF(cell_sizes)]);
    weft_mpi_box box = {.count = {1, 1, 1}};
    for (uint32_t axis = 0; axis < desc.dimensions; axis++) {
        uint32_t dice = noise(seed * 4 + axis + 1000);
        box.count[axis] = desc.size[axis] = 1 + dice % 9;
        desc.halo[axis] = dice / 9 % 5;
        desc.periodic[axis] = dice / 45 % 2;
    }
    box = random_box(box, desc.dimensions, weft_mpi_rank(team), weft_mpi_rank_count(team), seed);
    if (seed % 4) desc.box = &box;
    check_grid(team, &desc, seed);
}

void halos_hold_their_owners_cells(void) {
    weft_error *error = NULL;
    const weft_mpi_grid_desc *blocks = WEFT_MPI_GRID_DESC(.dimensions = 3, .cell_size = 4, .size = {61, 90, 7},
                                                          .halo = {2, 1, 3}, .periodic = {1, 0, 1}, .parts = {2});
    weft_mpi_grid *grid = weft_mpi_grid_create(teams[0], blocks, &error);
    CHECK_OK(error);
    weft_mpi_grid_retain(grid);
    weft_mpi_grid_release(grid);
    static const weft_mpi_box boxes[] = {
        {{0, 0, 0}, {31, 90, 4}}, {{31, 0, 0}, {30, 90, 4}}, {{0, 0, 4}, {31, 90, 3}}, {{31, 0, 4}, {30, 90, 3}}};
    CHECK(!memcmp(weft_mpi_grid_box(grid), &boxes[world_rank], sizeof *boxes));
    weft_mpi_grid_release(grid);
    check_grid(teams[0], blocks, 1);

    const char *setting = getenv("WEFT_TEST_GRIDS");
    uint32_t count = setting ? strtoul(setting, NULL, 10) : 40;
    for (uint32_t seed = 0; seed < count; seed++) check_random_grid(teams[seed % COUNT_OF(teams)], seed);
}
