// Sharded vectors, against a scalar statement of the order of addition, and against one device with the whole vector.
#include "cases.h"

#include <fenv.h>
#include <math.h>

typedef struct vector {
    weft_dtype dtype;
    uint32_t size;
    weft_array_flags flags;
    uint64_t length;
    const void *rows;
    uint32_t gap; // lanes between the rows
} vector;

// Way 0 is even. In the others each cut falls at random, or on the one before it, or just after.
static uint64_t cut(uint64_t total, uint32_t parts, uint32_t part, uint32_t way) {
    if (part == 0 || part == parts) return part ? total : 0;
    if (way == 0) return total * part / parts;
    uint64_t before = cut(total, parts, part - 1, way), dice = noise(total * 64 + way * 8 + part);
    uint64_t step = dice % 4 == 0 ? 0 : dice % 4 == 1 ? dice / 4 % 40 : dice / 4 % (total - before + 1);
    return before + step < total ? before + step : total;
}

static weft_array *rows_of(const vector *v, uint64_t first, uint64_t end) {
    uint64_t stride = (uint64_t)(v->size + v->gap) * weft_dtype_width(v->dtype);
    return weft_array_create(WEFT_ARRAY_DESC(.data = (const char *)v->rows + first * stride, .length = end - first,
                                             .stride = stride, .size = v->size, .dtype = v->dtype,
                                             .flags = v->flags | WEFT_ARRAY_EMPTY));
}

static weft_array *shard_of(const weft_mpi_team *team, const vector *v, uint32_t way) {
    uint32_t rank = weft_mpi_rank(team), parts = weft_mpi_rank_count(team);
    return rows_of(v, cut(v->length, parts, rank, way), cut(v->length, parts, rank + 1, way));
}

// Releases the array.
static void check_rows(const weft_mpi_team *team, weft_array *array, const void *wanted, uint64_t size) {
    CHECK(weft_array_length(array) * weft_array_size(array) * weft_dtype_width(weft_array_dtype(array)) == size);
    weft_error *error = NULL;
    void *rows = allocate(size, 1);
    weft_array_read(weft_device_stream(weft_mpi_device(team)), array, 0, UINT32_MAX, rows, size, &error);
    CHECK_OK(error);
    CHECK(!memcmp(rows, wanted, size));
    free(rows);
    weft_array_release(array);
}

// Releases both.
static void check_same(const weft_mpi_team *team, weft_array *array, weft_array *wanted) {
    CHECK(weft_array_dtype(array) == weft_array_dtype(wanted) && weft_array_size(array) == weft_array_size(wanted));
    CHECK(weft_array_get_flags(array) == weft_array_get_flags(wanted));
    weft_error *error = NULL;
    uint64_t size = weft_array_length(wanted) * weft_array_size(wanted) * weft_dtype_width(weft_array_dtype(wanted));
    void *rows = allocate(size, 1);
    weft_array_read(weft_device_stream(weft_mpi_device(team)), wanted, 0, UINT32_MAX, rows, size, &error);
    CHECK_OK(error);
    check_rows(team, array, rows, size);
    free(rows);
    weft_array_release(wanted);
}

// Of both signs and many magnitudes, so that another order gives other bits.
static float *rough_floats(size_t count) {
    float *numbers = allocate(count, sizeof *numbers);
    for (size_t i = 0; i < count; i++) numbers[i] = ldexpf((float)(int32_t)noise(i), (int)(noise(~i) % 12) - 31);
    return numbers;
}

static float pairwise(float *terms, size_t count) {
    for (; count > 1; count = (count + 1) / 2)
        for (size_t i = 0; i < count; i += 2) terms[i / 2] = i + 1 < count ? terms[i] + terms[i + 1] : terms[i];
    return count ? terms[0] : 0;
}

static float sum_of_lane(const vector *v, uint32_t lane) {
    float columns[32], *terms = allocate(v->length / 32 + 1, sizeof *terms);
    size_t used = v->length < 32 ? v->length : 32;
    for (size_t column = 0; column < used; column++) {
        size_t count = 0;
        for (size_t row = column; row < v->length; row += 32)
            terms[count++] = ((const float *)v->rows)[row * (v->size + v->gap) + lane];
        columns[column] = pairwise(terms, count);
    }
    free(terms);
    return pairwise(columns, used);
}

static void check_float_sum(const vector *v, uint32_t ways) {
    float wanted[8];
    for (uint32_t lane = 0; lane < v->size; lane++) wanted[lane] = sum_of_lane(v, lane);
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        for (uint32_t way = 0; way < ways; way++) {
            weft_error *error = NULL;
            weft_array *shard = shard_of(teams[i], v, way + 5 * i * (way > 0));
            fesetround(way % 2 ? FE_UPWARD : FE_TONEAREST);
            weft_array *sum = weft_mpi_sum(teams[i], shard, &error);
            CHECK(fegetround() == (way % 2 ? FE_UPWARD : FE_TONEAREST));
            fesetround(FE_TONEAREST);
            CHECK_OK(error);
            check_rows(teams[i], sum, wanted, v->size * sizeof *wanted);
            weft_array_release(shard);
        }
}

void float_sums_follow_the_fixed_tree(void) {
    // The longest is folded twice on the device, even in four shards.
    static const uint32_t lengths[] = {0, 1, 3, 31, 33, 100, 1023, 2049, 8192, 20011, 150001};
    float *numbers = rough_floats(150001);
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        check_float_sum(&(vector){WEFT_DTYPE_FLOAT32, 1, 0, lengths[i], numbers, 0}, 4);
    check_float_sum(&(vector){WEFT_DTYPE_FLOAT32, 3, 0, 12345, numbers, 0}, 3);
    check_float_sum(&(vector){WEFT_DTYPE_FLOAT32, 2, 0, 9999, numbers, 3}, 2);
    free(numbers);
}

static void check_reductions(weft_mpi_team *team, const vector *v, uint32_t way) {
    weft_error *error = NULL;
    weft_array *whole = rows_of(v, 0, v->length), *shard = shard_of(team, v, way);
    weft_array *sum = weft_mpi_sum(team, shard, &error), *mean = weft_mpi_mean(team, shard, &error);
    weft_array *extent = weft_mpi_extent(team, shard, &error);
    CHECK_OK(error);
    check_same(team, sum, weft_array_sum(whole));
    check_same(team, mean, weft_array_mean(whole));
    check_same(team, extent, weft_array_extent(whole));
    weft_array_release(shard);
    weft_array_release(whole);
}

void reductions_equal_one_devices(void) {
    enum { WORDS = 9000 };
    float *numbers = rough_floats(WORDS);
    uint32_t *bits = allocate(WORDS, sizeof *bits);
    for (size_t i = 0; i < WORDS; i++) bits[i] = noise(i) & 0xBFFFBFFF; // finite as halves
    const vector vectors[] = {
        {WEFT_DTYPE_FLOAT32, 1, 0, WORDS, numbers, 0}, {WEFT_DTYPE_FLOAT32, 37, 0, 70, numbers, 0},
        {WEFT_DTYPE_FLOAT16, 2, 0, 777, bits, 0},      {WEFT_DTYPE_UINT8, 3, WEFT_ARRAY_NORMALIZED, 500, bits, 1},
        {WEFT_DTYPE_SINT16, 1, 0, 3, bits, 0},         {WEFT_DTYPE_UINT32, 2, 0, 1000, bits, 0},
    };
    for (uint32_t i = 0; i < COUNT_OF(vectors); i++)
        for (uint32_t way = 0; way < 3; way++) check_reductions(teams[(i + way) % COUNT_OF(teams)], &vectors[i], way);
    free(bits);
    free(numbers);
}

void reductions_keep_special_values(void) {
    weft_mpi_team *team = teams[0];
    // Rank 2 has no row.
    static const float rows[RANKS][4] = {
        {-0.0F, NAN, 0.0F, INFINITY}, {-0.0F, 5, -0.0F, 1}, {0}, {-0.0F, NAN, 0.0F, -2}};
    weft_array *shard = rows_of(&(vector){WEFT_DTYPE_FLOAT32, 4, 0, 1, rows[world_rank], 0}, 0, world_rank != 2);
    weft_error *error = NULL;
    weft_array *sum = weft_mpi_sum(team, shard, &error), *extent = weft_mpi_extent(team, shard, &error);
    float sums[4] = {0};
    weft_array_read(weft_device_stream(weft_mpi_device(team)), sum, 0, 1, sums, sizeof sums, &error);
    CHECK_OK(error);
    CHECK(sums[0] == 0 && signbit(sums[0]) && isnan(sums[1]) && sums[2] == 0 && !signbit(sums[2]) &&
          sums[3] == INFINITY);
    check_rows(team, extent, (float[]){-0.0F, -0.0F, 5, 5, -0.0F, 0.0F, -2, INFINITY}, 8 * sizeof(float));
    weft_array_release(sum);
    weft_array_release(shard);

    weft_array *none = rows_of(&(vector){WEFT_DTYPE_SINT8, 2, 0, 0, rows, 0}, 0, 0);
    sum = weft_mpi_sum(team, none, &error);
    CHECK_OK(error);
    check_rows(team, sum, (int32_t[]){0, 0}, 2 * sizeof(int32_t));
    weft_array_release(none);
}

static void check_round_trip(weft_mpi_team *team, const vector *v, uint32_t way) {
    uint32_t rank = weft_mpi_rank(team), parts = weft_mpi_rank_count(team), root = way % parts;
    uint64_t row_bytes = (uint64_t)v->size * weft_dtype_width(v->dtype), found, total;
    uint64_t first = cut(v->length, parts, rank, way), length = cut(v->length, parts, rank + 1, way) - first;
    if (way == 0) {
        first = rank * (v->length / parts) + (rank < v->length % parts ? rank : v->length % parts);
        length = v->length / parts + (rank < v->length % parts);
        CHECK(weft_mpi_share(team, v->length, &found) == length && found == first);
    }
    weft_error *error = NULL;
    weft_array *whole = rank == root ? rows_of(v, 0, v->length) : NULL;
    weft_array *shard = weft_mpi_scatter(team, whole, root, way ? length : WEFT_MPI_EVEN_SHARE, &error);
    weft_mpi_locate(team, length, &found, &total, &error);
    weft_array *on_last = weft_mpi_gather(team, shard, parts - 1, &error);
    weft_array *on_all = weft_mpi_gather(team, shard, WEFT_MPI_EVERY_RANK, &error);
    CHECK_OK(error);
    CHECK(found == first && total == v->length);
    CHECK(weft_array_dtype(on_all) == v->dtype && weft_array_get_flags(on_all) == v->flags);
    check_rows(team, shard, (const char *)v->rows + first * row_bytes, length * row_bytes);
    check_rows(team, on_last, v->rows, rank == parts - 1 ? v->length * row_bytes : 0);
    check_rows(team, on_all, v->rows, v->length * row_bytes);
    weft_array_release(whole);
}

void rows_scatter_and_gather(void) {
    float *numbers = rough_floats(100000);
    const vector vectors[] = {
        {WEFT_DTYPE_FLOAT32, 2, 0, 50000, numbers, 0},
        {WEFT_DTYPE_UINT8, 3, WEFT_ARRAY_NORMALIZED, 103, numbers, 0},
        {WEFT_DTYPE_SINT16, 1, 0, 2, numbers, 0},
        {WEFT_DTYPE_UINT32, 1, 0, 0, numbers, 0},
    };
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        for (size_t k = 0; k < COUNT_OF(vectors); k++)
            for (uint32_t way = 0; way < 3; way++) check_round_trip(teams[i], &vectors[k], way);
    free(numbers);
}
