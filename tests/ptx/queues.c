// The cuda back end's transfers, fences and textures, as they must work with the mock driver and with a real one.
#include "suites.h"
#include "tools.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const weft__backend *const cuda = &weft__cuda_backend;

#define MUST(call, ...)                                                                                                \
    do {                                                                                                               \
        weft_error *failure = NULL;                                                                                    \
        cuda->call(__VA_ARGS__, &failure);                                                                             \
        TEST_OK(failure);                                                                                              \
    } while (0)

static uint8_t *noise(size_t size, uint32_t seed) {
    uint8_t *bytes = malloc(size);
    assert_non_null(bytes);
    for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)((seed = seed * 1664525 + 1013904223) >> 24);
    return bytes;
}

// Each step reads what the one before it wrote, with no wait between them.
void transfers_of_any_size_arrive_in_order(void **state) {
    (void)state;
    static const size_t sizes[] = {1, 64 << 10, (64 << 10) + 1, 4 << 20, (4 << 20) + 1, (13 << 20) + 5, (65 << 20) + 1};
    machine gpu = open_machine(cuda);
    for (size_t i = 0; i < TEST_COUNT(sizes); i++) {
        size_t size = sizes[i];
        uint8_t *first = noise(size, 1), *between = noise(size, 2), *last = noise(size, 3);
        weft__allocation a, b;
        MUST(allocate, gpu.device, size + 3, NULL, &a);
        MUST(allocate, gpu.device, size + 7, NULL, &b);
        MUST(upload, gpu.queue, &a, 3, first, size);
        MUST(copy, gpu.queue, &b, 7, &a, 3, size);
        MUST(download, gpu.queue, between, &b, 7, size);
        MUST(upload, gpu.queue, &a, 0, between, size);
        MUST(download, gpu.queue, last, &a, 0, size);
        MUST(synchronize, gpu.queue);
        assert_true(!memcmp(first, last, size));
        cuda->deallocate(gpu.device, &a);
        cuda->deallocate(gpu.device, &b);
        free(first), free(between), free(last);
    }
    close_machine(&gpu);
}

static weft__region padded(const weft__transfer *shape, uint64_t row_gap, uint64_t slice_gap) {
    uint64_t pitch = shape->row_size + row_gap;
    return (weft__region){.row_pitch = pitch, .slice_pitch = pitch * (shape->rows + slice_gap)};
}

// From the host to `a`, to `b`, and back, with another pitch in each place.
static void check_rows(const machine *gpu, weft__transfer shape, uint64_t slice_gap) {
    weft__region in = padded(&shape, 0, 0), a = padded(&shape, 19, slice_gap), b = padded(&shape, 32, 0),
                 out = padded(&shape, 5, slice_gap);
    size_t size = (shape.row_size + 32) * (shape.rows + slice_gap) * shape.slices + 9;
    uint8_t *source = noise(size, 1), *result = noise(size, 2), *expected = noise(size, 2);
    weft__allocation first, second;
    MUST(allocate, gpu->device, size, NULL, &first);
    MUST(allocate, gpu->device, size, NULL, &second);
    in.host = source, a.allocation = &first, a.offset = 9, b.allocation = &second, out.host = result;
    const weft__region stops[] = {in, a, b, out};
    for (size_t i = 1; i < TEST_COUNT(stops); i++) {
        shape.from = stops[i - 1], shape.to = stops[i];
        MUST(copy_rows, gpu->queue, &shape);
    }
    MUST(synchronize, gpu->queue);

    for (size_t row = 0; row < (size_t)shape.rows * shape.slices; row++)
        memcpy(expected + row / shape.rows * out.slice_pitch + row % shape.rows * out.row_pitch,
               source + row * shape.row_size, shape.row_size);
    assert_true(!memcmp(result, expected, size));
    cuda->deallocate(gpu->device, &first);
    cuda->deallocate(gpu->device, &second);
    free(source), free(result), free(expected);
}

void rows_and_slices_leave_their_gaps_alone(void **state) {
    (void)state;
    machine gpu = open_machine(cuda);
    check_rows(&gpu, (weft__transfer){.row_size = 13, .rows = 5, .slices = 3}, 0);
    check_rows(&gpu, (weft__transfer){.row_size = 13, .rows = 1, .slices = 3}, 2);
    check_rows(&gpu, (weft__transfer){.row_size = 3, .rows = 70000, .slices = 1}, 0);
    check_rows(&gpu, (weft__transfer){.row_size = 3001, .rows = 1500, .slices = 2}, 1);
    check_rows(&gpu, (weft__transfer){.row_size = 3001, .rows = 12000, .slices = 1}, 0);
    check_rows(&gpu, (weft__transfer){.row_size = (32 << 20) + 3, .rows = 2, .slices = 1}, 0);
    close_machine(&gpu);
}

static void check_fences(size_t size) {
    machine gpu = open_machine(cuda);
    weft__queue *other = cuda->queue_create(gpu.device, NULL);
    weft__fence *start = cuda->fence_create(gpu.device, true, NULL), *end = cuda->fence_create(gpu.device, true, NULL);
    weft__fence *uploaded = cuda->fence_create(gpu.device, false, NULL);
    assert_true(other && start && end && uploaded);
    uint8_t *source = noise(size, 1), *result = noise(size, 2);
    weft__allocation memory;
    MUST(allocate, gpu.device, size, result, &memory);

    MUST(place, other, start);
    MUST(upload, other, &memory, 0, source, size);
    MUST(place, other, uploaded);
    MUST(await, gpu.queue, uploaded);
    MUST(download, gpu.queue, result, &memory, 0, size);
    MUST(place, gpu.queue, end);
    MUST(fence_wait, gpu.device, end);
    assert_true(!memcmp(source, result, size));
    cuda->queue_destroy(other);
    assert_true(cuda->fence_passed(gpu.device, uploaded));

    double forward, backward;
    MUST(fence_elapsed, gpu.device, start, end, &forward);
    MUST(fence_elapsed, gpu.device, end, start, &backward);
    assert_true(forward > 0 && backward < 0);
    cuda->fence_destroy(gpu.device, start);
    cuda->fence_destroy(gpu.device, end);
    cuda->fence_destroy(gpu.device, uploaded);
    cuda->deallocate(gpu.device, &memory);
    close_machine(&gpu);
    free(source), free(result);
}

void a_fence_orders_two_queues(void **state) {
    (void)state;
    check_fences(100);
    check_fences(33 << 20);
}

// Each thread has a handle and a place in `in`, and gets the first two channels there.
static const char sample_source[] =
    BUFFERS "func @native_sample(%texture: i64, %u: f32, %v: f32) -> f32, f32, f32, f32 external\n"
            "func @k() { %t = thread_id x\n"
            "%texture = load i64 @in, %t, true scale 16 align 16\n"
            "%u = load f32 @in, %t, true scale 16 offset 8 align 8\n"
            "%r, %g, %b, %a = call @native_sample %texture, %u, f32 0.75\n"
            "store f32 @out, %t, true, %r scale 8 align 8  store f32 @out, %t, true, %g scale 8 offset 4 align 4\n"
            "return } kernel @k arguments 160 threads 0, 0, 0";

void textures_filter_and_address(void **state) {
    (void)state;
    // The second of two rows has the reds 0.2, 0.4, 0.8 and 1, and no green.
    static const uint8_t texels[2][32] = {{9, 9, 9, 9, 9, 9, 9, 9}, {51, 0, 102, 0, 204, 0, 255, 0}};
    static const float places[4] = {0.375f, 0.4375f, -0.375f, 1.0625f};
    static const float reds[2][4][4] = {
        {{0.4f, 0.4f, 0.2f, 1}, {0.4f, 0.4f, 0.8f, 0.2f}, {0.4f, 0.4f, 0.4f, 1}, {0.4f, 0.4f, 0, 0}},
        {{0.4f, 0.5f, 0.2f, 1}, {0.4f, 0.5f, 0.8f, 0.4f}, {0.4f, 0.5f, 0.4f, 1}, {0.4f, 0.5f, 0, 0.25f}},
    };
    machine gpu = open_machine(cuda);
    weft__allocation memory;
    MUST(allocate, gpu.device, sizeof texels, texels, &memory);
    weft__texture_desc desc = {.address = memory.address,
                               .row_pitch = 32,
                               .width = 4,
                               .height = 2,
                               .channels = 2,
                               .channel = WEFT_SCALAR_UBYTE};
    struct {
        uint64_t handle;
        float u, unused;
    } in[32] = {{0}};
    for (uint32_t i = 0; i < 32; i++) {
        desc.linear = i / 16, desc.address_mode = i / 4 % 4;
        assert_true(cuda->texture_create(gpu.device, &desc, &in[i].handle));
        in[i].u = places[i % 4];
    }

    float out[32][2] = {{0}};
    run_source(&gpu, "sample", sample_source, 32, in, sizeof in, out, sizeof out);
    for (uint32_t i = 0; i < 32; i++) {
        float red = reds[i / 16][i / 4 % 4][i % 4];
        if (!(fabsf(out[i][0] - red) <= 1.0f / 256 && out[i][1] == 0))
            fail_msg("sample %u is (%g, %g), not (%g, 0)", i, out[i][0], out[i][1], red);
        cuda->texture_destroy(gpu.device, in[i].handle);
    }
    desc.width = 1 << 20, desc.row_pitch = 2 << 20;
    assert_false(cuda->texture_create(gpu.device, &desc, &in[0].handle));
    cuda->deallocate(gpu.device, &memory);
    close_machine(&gpu);
}
