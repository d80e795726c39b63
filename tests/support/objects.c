// The kernels, guarded buffers and other resources that a test borrows from the harness.
#include "support/harness.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// The guard is as long as an allocation's alignment, so that the view has the same.
enum { GUARD_SIZE = 256, GUARD_BYTE = 0xA5, SHOWN_BYTES = 32 };

typedef struct owned {
    struct owned *next;
    weft_kernel *kernel;
    weft_buffer *whole, *view;
    weft_image *image;
    weft_bindless_array *array;
} owned;

static owned *objects;

static owned *own(void) {
    owned *object = calloc(1, sizeof *object);
    assert_non_null(object);
    object->next = objects;
    objects = object;
    return object;
}

// Named by its contents, so that a kernel compiled for three devices is checked once. Yields whether it is new.
static bool write_code(const char *folder, const char *extension, weft_blob *code) {
    const unsigned char *bytes = weft_blob_data(code);
    size_t size = weft_blob_size(code);
    uint64_t hash = 0xCBF29CE484222325; // FNV-1a
    for (size_t i = 0; i < size; i++) hash = (hash ^ bytes[i]) * 0x100000001B3;

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s-%016" PRIx64 ".%s", folder, program_invocation_short_name, hash, extension);
    mkdir(folder, 0777);
    FILE *file = fopen(path, "wbx");
    bool written = file ? fwrite(bytes, 1, size, file) == size : errno == EEXIST;
    if (file && fclose(file)) written = false;
    weft_blob_release(code);
    if (!written) fail_msg("cannot write %s", path);
    return file != NULL;
}

static void write_for_checking(const char *folder, const weft_kernel_desc *desc) {
    weft_error *error = NULL;
    weft_blob *ptx = weft_kernel_emit(desc, "ptx", &error);
    TEST_OK(error);
    if (!write_code(folder, "ptx", ptx)) return;
    weft_blob *spirv = weft_kernel_emit(desc, "spirv", &error);
    // It has limits that PTX has not.
    if (error && weft_error_status(error) != WEFT_ERR_LIMIT && !strstr(weft_error_message(error), "WEFT_CAP_CALLS"))
        TEST_OK(error);
    weft_error_release(error);
    if (spirv) write_code(folder, "spv", spirv);
}

// Programs that generate their kernels make more than there is time to assemble.
static bool has_emitted_enough(void) {
    static int count;
    const char *name = program_invocation_short_name;
    return (strstr(name, "random") || strstr(name, "oracle")) && ++count > 16;
}

weft_kernel *test_compile_desc(weft_device *device, const weft_kernel_desc *desc) {
    weft_error *error = NULL;
    owned *object = own();
    object->kernel = weft_kernel_compile(device, desc, &error);
    TEST_OK(error);
    // On a software driver, it has been written for an earlier device.
    const char *folder = test_is_sampling() || has_emitted_enough() ? NULL : getenv("WEFT_TEST_PTX_DIR");
    if (folder && *folder) write_for_checking(folder, desc);
    return object->kernel;
}

weft_kernel *test_compile(weft_device *device, const char *source) {
    return test_compile_desc(device, WEFT_KERNEL_DESC(.source = source));
}

uint64_t test_programs_made(const weft_device *device) {
    return weft_device_query(device, WEFT_STAT_COMPILES) + weft_device_query(device, WEFT_STAT_CACHE_HITS);
}

void test_run(weft_device *device, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
              const weft_arg *args) {
    weft_error *error = NULL;
    weft_dispatch(weft_device_stream(device), kernel, grid, arg_count, args, &error);
    weft_stream_synchronize(weft_device_stream(device), &error);
    TEST_OK(error);
}

weft_buffer *test_buffer(weft_device *device, const void *data, size_t size) {
    size_t total = GUARD_SIZE + size + GUARD_SIZE;
    unsigned char *bytes = calloc(1, total);
    assert_non_null(bytes);
    memset(bytes, GUARD_BYTE, GUARD_SIZE);
    if (data) memcpy(bytes + GUARD_SIZE, data, size);
    memset(bytes + GUARD_SIZE + size, GUARD_BYTE, GUARD_SIZE);

    weft_error *error = NULL;
    owned *object = own();
    object->whole = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = total, .data = bytes), &error);
    object->view = weft_buffer_view(object->whole, GUARD_SIZE, size, &error);
    free(bytes);
    TEST_OK(error);
    return object->view;
}

static bool guards_are_intact(const owned *object) {
    unsigned char guards[2][GUARD_SIZE];
    weft_error *error = NULL;
    weft_buffer_read(object->whole, 0, guards[0], GUARD_SIZE, &error);
    weft_buffer_read(object->whole, GUARD_SIZE + weft_buffer_size(object->view), guards[1], GUARD_SIZE, &error);
    if (error) {
        print_error("%s\n", weft_error_message(error));
        weft_error_release(error);
        return false;
    }
    for (int i = 0; i < GUARD_SIZE; i++) {
        bool before = guards[0][GUARD_SIZE - 1 - i] != GUARD_BYTE;
        if (!before && guards[1][i] == GUARD_BYTE) continue;
        print_error("byte %d %s a buffer of %" PRIu64 " bytes was overwritten\n", i + 1, before ? "before" : "after",
                    weft_buffer_size(object->view));
        return false;
    }
    return true;
}

void test_read(weft_buffer *buffer, void *data, size_t size) {
    assert_int_equal(weft_buffer_size(buffer), size);
    weft_error *error = NULL;
    weft_buffer_read(buffer, 0, data, size, &error);
    TEST_OK(error);
    for (const owned *object = objects; object; object = object->next)
        if (object->view == buffer) assert_true(guards_are_intact(object));
}

static void print_element(const char *label, const unsigned char *bytes, size_t size) {
    print_error("  %s 0x", label);
    for (size_t i = size < SHOWN_BYTES ? size : SHOWN_BYTES; i-- > 0;) print_error("%02x", bytes[i]);
    if (size == sizeof(float)) {
        int32_t integer;
        float real;
        memcpy(&integer, bytes, size);
        memcpy(&real, bytes, size);
        print_error(" (int %" PRId32 ", float %.9g)", integer, real);
    } else if (size == sizeof(double)) {
        int64_t integer;
        double real;
        memcpy(&integer, bytes, size);
        memcpy(&real, bytes, size);
        print_error(" (long %" PRId64 ", double %.17g)", integer, real);
    }
    print_error("\n");
}

// Frees `got`.
static void compare(unsigned char *got, const unsigned char *wanted, size_t count, size_t element_size,
                    const char *file, int line) {
    size_t first = 0, wrong = 0;
    bool equal = !memcmp(got, wanted, count * element_size);
    for (size_t i = 0; !equal && i < count; i++)
        if (memcmp(got + i * element_size, wanted + i * element_size, element_size) != 0 && !wrong++) first = i;
    if (wrong) {
        print_error("%zu of %zu elements differ, the first at %zu:\n", wrong, count, first);
        print_element("expected", wanted + first * element_size, element_size);
        print_element("but got ", got + first * element_size, element_size);
    }
    free(got);
    if (wrong) _fail(file, line);
}

void test_expect(weft_buffer *buffer, const void *expected, size_t count, size_t element_size, const char *file,
                 int line) {
    unsigned char *got = malloc(count * element_size);
    assert_non_null(got);
    test_read(buffer, got, count * element_size);
    compare(got, expected, count, element_size, file, line);
}

weft_image *test_image(weft_device *device, const weft_image_desc *desc) {
    weft_image_desc filled = *desc;
    void *zeros = NULL;
    if (!desc->data)
        filled.data = zeros =
            calloc(1, weft_storage_size(desc->storage, desc->width, desc->height, desc->depth ? desc->depth : 1));
    weft_error *error = NULL;
    weft_image *image =
        desc->depth ? weft_volume_create(device, &filled, &error) : weft_image_create(device, &filled, &error);
    free(zeros);
    TEST_OK(error);
    return own()->image = image;
}

weft_image *test_image_view(weft_image *image, uint32_t level) {
    weft_error *error = NULL;
    weft_image *view = weft_image_view(image, level, &error);
    TEST_OK(error);
    return own()->image = view;
}

void test_image_write(weft_image *image, uint32_t level, const void *data, size_t size) {
    weft_error *error = NULL;
    weft_image_write(test_image_view(image, level), data, size, &error);
    TEST_OK(error);
}

void test_image_read(weft_image *image, void *data, size_t size) {
    weft_error *error = NULL;
    weft_image_read(image, data, size, &error);
    TEST_OK(error);
}

void test_expect_image(weft_image *image, const void *expected, size_t count, size_t element_size, const char *file,
                       int line) {
    unsigned char *got = malloc(count * element_size);
    assert_non_null(got);
    test_image_read(image, got, count * element_size);
    compare(got, expected, count, element_size, file, line);
}

weft_bindless_array *test_bindless_array(weft_device *device, uint32_t slot_count) {
    weft_error *error = NULL;
    weft_bindless_array *array =
        weft_bindless_array_create(device, WEFT_BINDLESS_ARRAY_DESC(.slot_count = slot_count), &error);
    TEST_OK(error);
    return own()->array = array;
}

void test_update(weft_device *device, weft_bindless_array *array) {
    weft_error *error = NULL;
    weft_stream_update_bindless_array(weft_device_stream(device), array, &error);
    TEST_OK(error);
}

void test_release_all(void) {
    bool intact = true;
    while (objects) {
        owned *object = objects;
        objects = object->next;
        if (object->view && !guards_are_intact(object)) intact = false;
        weft_kernel_release(object->kernel);
        weft_buffer_release(object->view);
        weft_buffer_release(object->whole);
        weft_image_release(object->image);
        weft_bindless_array_release(object->array);
        free(object);
    }
    assert_true(intact);
}
