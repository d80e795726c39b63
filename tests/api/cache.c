// The disk cache never serves the wrong code, and nothing that happens to it changes a result.
#include "api/child.h"
#include "support/harness.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct path {
    char text[512];
} path;

static path join(const char *folder, const char *name) {
    path joined;
    assert_true(snprintf(joined.text, sizeof joined.text, "%s/%s", folder, name) < (int)sizeof joined.text);
    return joined;
}

static path fresh_folder(void) {
    path folder = join(test_directory(), "data-XXXXXX");
    assert_non_null(mkdtemp(folder.text));
    return folder;
}

// Yields how many entries there are, and the path of the first.
static size_t list_files(const path *pattern, path *first) {
    glob_t found = {0};
    glob(pattern->text, 0, NULL, &found);
    size_t count = found.gl_pathc;
    if (count && first) snprintf(first->text, sizeof first->text, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

static size_t list_entries(const path *data, path *first) {
    path pattern = join(data->text, ".cache/*.weftcode*");
    return list_files(&pattern, first);
}

// The harness keeps the device alive until the test ends.
static weft_device *open_with(void **state, const weft_context_desc *desc) {
    weft_error *error = NULL;
    weft_context *context = weft_context_create(desc, &error);
    weft_device *device = weft_device_create(context, WEFT_DEVICE_DESC(.name = weft_device_backend(*state)), &error);
    weft_context_release(context);
    TEST_OK(error);
    test_buffer(device, NULL, 1);
    weft_device_release(device);
    return device;
}

static weft_device *open_in(void **state, const path *data) {
    return open_with(state, WEFT_CONTEXT_DESC(.data_directory = data->text));
}

static float apply(weft_device *device, const weft_kernel_desc *desc, float x) {
    weft_buffer *buffer = test_buffer(device, &x, sizeof x);
    test_run(device, test_compile_desc(device, desc), WEFT_GRID(1), WEFT_ARGS(buffer));
    test_read(buffer, &x, sizeof x);
    return x;
}

// Runs a kernel that differs with `factor`, and says whether it came from the cache.
static bool scale_hits(weft_device *device, int factor) {
    char source[80];
    snprintf(source, sizeof source, "kernel void k(float *x) { x[0] *= %d; }", factor);
    uint64_t hits = weft_device_query(device, WEFT_STAT_CACHE_HITS);
    assert_true(apply(device, WEFT_KERNEL_DESC(.source = source), 3) == (float)(3 * factor));
    return weft_device_query(device, WEFT_STAT_CACHE_HITS) > hits;
}

// ---- The key ----

static void any_change_of_behaviour_shows(void **state) {
    static const char *const source = WEFT_SOURCE(
        constant float table[3] = {1, 2, LAST};
        float inner(float x) { return x + NESTED; }
        float outer(float x) { return inner(x) * 10; }
        kernel void k(float *x) block_size(BLOCK) { x[0] = outer(table[(int)x[0]]) + block_size().x * 1000; }
    );
    static const struct {
        const char *defines[3];
        float expected;
    } variants[] = {{{"LAST=3", "NESTED=1", "BLOCK=32"}, 32040},
                    {{"LAST=4", "NESTED=1", "BLOCK=32"}, 32050},
                    {{"LAST=3", "NESTED=5", "BLOCK=32"}, 32080},
                    {{"LAST=3", "NESTED=1", "BLOCK=64"}, 64040}};
    const char *third = "kernel void k(float *x) { x[0] = x[0] / 3.0f; }";
    const char *residue = "kernel void k(float *x) { x[0] = x[0] * x[0] - 1; }";
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < TEST_COUNT(variants); i++)
            assert_true(apply(*state,
                              WEFT_KERNEL_DESC(.source = source, .defines = variants[i].defines, .define_count = 3),
                              2) == variants[i].expected);
        // 5 / 3 rounds down, but 5 times the rounded third rounds up.
        assert_true(apply(*state, WEFT_KERNEL_DESC(.source = third), 5) == 0x1.aaaaaap0F);
        assert_true(apply(*state, WEFT_KERNEL_DESC(.source = third, .fast_math = true), 5) == 0x1.aaaaacp0F);
        assert_true(apply(*state, WEFT_KERNEL_DESC(.source = residue), 0x1.0008p0F) ==
                    (weft_device_query(*state, WEFT_CAP_FUSED_MULTIPLY_ADD) ? 0x1.0004p-12F : 0x1p-12F));
        assert_true(apply(*state, WEFT_KERNEL_DESC(.source = residue, .precise = true), 0x1.0008p0F) == 0x1p-12F);
    }
}

static void a_fault_is_placed_in_the_source_at_hand(void **state) {
    static const char *const sources[] = {"kernel void k(float *x) { x[1] = 1; }",
                                          "\n\nkernel void k(float *x) { x[1] = 1; }"};
    apply(*state, WEFT_KERNEL_DESC(.source = sources[0]), 0);
    for (uint32_t i = 0; i < 2; i++) {
        weft_kernel *kernel = test_compile_desc(*state, WEFT_KERNEL_DESC(.source = sources[i], .validate = true));
        weft_error *error = NULL;
        weft_dispatch(weft_device_stream(*state), kernel, WEFT_GRID(1), WEFT_ARGS(test_buffer(*state, NULL, 4)),
                      &error);
        weft_stream_synchronize(weft_device_stream(*state), &error);
        TEST_ERROR(&error, WEFT_ERR_VALIDATION, i ? "<source>:3:" : "<source>:1:");
    }
}

static void names_and_layout_of_source_do_not_count(void **state) {
    path data = fresh_folder();
    weft_device *device = open_in(state, &data);
    assert_false(scale_hits(device, 2));
    const char *renamed = "// Doubles.\nkernel void twice(float *values) {\n    values[0] *= 2;\n}";
    assert_true(apply(device, WEFT_KERNEL_DESC(.source = renamed, .label = "other", .path = "a.weft"), 4) == 8);
    assert_int_equal(weft_device_query(device, WEFT_STAT_COMPILES), 1);
    assert_int_equal(weft_device_query(device, WEFT_STAT_CACHE_HITS), 1);
}

static void can_be_filled_ahead_or_turned_off(void **state) {
    path data = fresh_folder();
    const char *source = "kernel void k(float *x) { x[0] *= 2; }";
    weft_device *device = open_in(state, &data);
    weft_device *uncached = open_with(state, WEFT_CONTEXT_DESC(.data_directory = data.text, .no_cache = true));
    assert_true(apply(device, WEFT_KERNEL_DESC(.source = source, .no_cache = true), 1) == 2);
    assert_false(scale_hits(uncached, 2));
    assert_int_equal(list_entries(&data, NULL), 0);

    test_compile_desc(device, WEFT_KERNEL_DESC(.source = source, .compile_only = true));
    assert_true(scale_hits(device, 2));
    assert_false(scale_hits(uncached, 2));
}

// ---- Other processes ----

static bool llvm_is_loaded(void) {
    char line[PATH_MAX];
    bool found = false;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) found = found || strstr(line, "libLLVM");
    if (maps) fclose(maps);
    return found;
}

enum { CHILD_KERNELS = 3 };

enum { KILLED = 9, LEAST_CODE = 200 };
static const char *child_mode = "";

// Stands in for libc's. Half way through an entry's code, a "killed" child ends and a "full" one has no more room.
ssize_t write(int file, const void *data, size_t size) { // NOLINT(readability-inconsistent-declaration-parameter-name)
    bool is_killed = !strcmp(child_mode, "killed");
    if ((!is_killed && strcmp(child_mode, "full") != 0) || file <= STDERR_FILENO || size < LEAST_CODE)
        return syscall(SYS_write, file, data, size);
    syscall(SYS_write, file, data, size / 2);
    if (is_killed) _exit(KILLED);
    errno = ENOSPC;
    return -1;
}

// When "cramped", no file may grow to an entry's size.
static int child_main(const char *backend, const char *mode) {
    child_mode = mode;
    if (!strcmp(mode, "cramped")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){LEAST_CODE, LEAST_CODE});
    weft_device *device = weft_device_open(backend, NULL);
    int hits = 0;
    for (int i = 0; i < CHILD_KERNELS; i++) hits += scale_hits(device, i + 2);
    printf("%d hits, %s LLVM", hits, llvm_is_loaded() ? "with" : "without");
    test_release_all();
    weft_device_release(device);
    return 0;
}

static void start_in(child *c, void **state, const path *data, const char *mode, const char *setting) {
    char home[sizeof *data + 32];
    snprintf(home, sizeof home, "XDG_CACHE_HOME=%s", data->text);
    child_start(c, STRINGS("test_api_cache", mode, weft_device_backend(*state)),
                STRINGS(home, "WEFT_TEST_PTX_DIR=", setting));
}

static child run_in(void **state, const path *data, const char *mode, const char *setting) {
    child c;
    start_in(&c, state, data, mode, setting);
    child_finish(&c, 0);
    return c;
}

static void serves_a_new_process_without_llvm(void **state) {
    path data = fresh_folder();
    bool cpu = !strcmp(weft_device_backend(*state), "cpu");
    bool loads_mesa = !strcmp(weft_device_backend(*state), "vulkan"); // which has LLVM of its own
    const char *first = loads_mesa ? "0 hits" : cpu ? "0 hits, with LLVM" : "0 hits, without LLVM";
    assert_non_null(strstr(run_in(state, &data, "child", NULL).output, first));
    assert_non_null(strstr(run_in(state, &data, "child", NULL).output, loads_mesa ? "3 hits" : "3 hits, without LLVM"));
    assert_non_null(strstr(run_in(state, &data, "child", "WEFT_CACHE=off").output, "0 hits"));
    assert_int_equal(access(join(data.text, "weft").text, F_OK), 0);
}

static void eight_processes_fill_it_at_once(void **state) {
    path parent = fresh_folder(), data = join(parent.text, "not/made/yet");
    static child children[8];
    for (size_t i = 0; i < TEST_COUNT(children); i++) start_in(&children[i], state, &data, "child", NULL);
    for (size_t i = 0; i < TEST_COUNT(children); i++) child_finish(&children[i], 0);
    assert_non_null(strstr(run_in(state, &data, "child", NULL).output, "3 hits"));
}

static void each_processor_has_its_own_code(void **state) {
    if (weft_device_query(*state, WEFT_CAP_WARP_SIZE) < 16) skip(); // this one has only SSE4
    path data = fresh_folder();
    run_in(state, &data, "child", NULL);
    assert_non_null(strstr(run_in(state, &data, "child", "WEFT_CPU=sse4").output, "0 hits"));
    assert_non_null(strstr(run_in(state, &data, "child", "WEFT_CPU=sse4").output, "3 hits"));
}

static void a_limit_on_file_size_costs_only_time(void **state) {
    path data = fresh_folder();
    for (int i = 0; i < 2; i++) assert_non_null(strstr(run_in(state, &data, "cramped", NULL).output, "0 hits"));
}

static void a_full_disk_or_a_killed_writer_costs_only_time(void **state) {
    path data = fresh_folder(), entries = join(data.text, "weft/*.weftcode*");
    assert_non_null(strstr(run_in(state, &data, "full", NULL).output, "0 hits"));
    assert_int_equal(list_files(&entries, NULL), 0);

    child c;
    start_in(&c, state, &data, "killed", NULL);
    child_finish(&c, KILLED);
    assert_int_equal(list_files(&entries, NULL), 1);
    assert_non_null(strstr(run_in(state, &data, "child", NULL).output, "0 hits"));
    assert_non_null(strstr(run_in(state, &data, "child", NULL).output, "3 hits"));
}

// ---- Damage ----

static void flip_byte(const char *name, off_t offset) {
    int file = open(name, O_RDWR);
    unsigned char byte = 0;
    assert_int_equal(pread(file, &byte, 1, offset), 1);
    byte ^= 0x10;
    assert_int_equal(pwrite(file, &byte, 1, offset), 1);
    close(file);
}

static void a_damaged_entry_is_replaced(void **state) {
    path data = fresh_folder(), other_data = fresh_folder(), entry, other_entry;
    weft_device *device = open_in(state, &data);
    scale_hits(device, 2);
    scale_hits(open_in(state, &other_data), 5);
    assert_int_equal(list_entries(&data, &entry), 1);
    assert_int_equal(list_entries(&other_data, &other_entry), 1);
    struct stat status;
    assert_int_equal(stat(entry.text, &status), 0);

    for (int damage = 0; damage < 8; damage++) {
        switch (damage) {
        case 0: assert_int_equal(truncate(entry.text, status.st_size / 2), 0); break;
        case 1: assert_int_equal(truncate(entry.text, 0), 0); break;
        case 2: assert_int_equal(truncate(entry.text, status.st_size + 1), 0); break;
        case 3: flip_byte(entry.text, 0); break;
        case 4: flip_byte(entry.text, status.st_size / 3); break;
        case 5: assert_int_equal(rename(other_entry.text, entry.text), 0); break;
        case 6: assert_int_equal(chmod(entry.text, 0666), 0); break;
        default: assert_true(!unlink(entry.text) && !mkfifo(entry.text, 0600));
        }
        assert_false(scale_hits(device, 2));
        assert_true(scale_hits(device, 2));
    }
    assert_int_equal(list_entries(&data, NULL), 1);
}

static void an_unwritable_folder_costs_only_time(void **state) {
    path data = fresh_folder(), cache = join(data.text, ".cache");
    close(open(cache.text, O_CREAT | O_WRONLY, 0600)); // which stops root too
    weft_device *device = open_in(state, &data);
    for (int i = 0; i < 2; i++) assert_false(scale_hits(device, 2));

    assert_true(!unlink(cache.text) && !mkdir(cache.text, 0500));
    for (int i = 0; i < 2; i++) assert_int_equal(scale_hits(device, 2), i && !access(cache.text, W_OK));
}

static void count_warnings(weft_log_level level, const char *message, void *count) {
    *(int *)count += level == WEFT_LOG_WARNING && strstr(message, "other users can write");
}

static void is_private_to_the_user(void **state) {
    static int warnings;
    warnings = 0;
    path data = fresh_folder(), cache = join(data.text, ".cache"), entry;
    weft_device *device =
        open_with(state, WEFT_CONTEXT_DESC(.data_directory = data.text, .log = count_warnings, .log_user = &warnings));
    mode_t usual = umask(0);
    scale_hits(device, 2);
    umask(usual);
    struct stat status;
    assert_int_equal(list_entries(&data, &entry), 1);
    assert_true(!stat(cache.text, &status) && (status.st_mode & 0777) == 0700);
    assert_true(!stat(entry.text, &status) && (status.st_mode & 0777) == 0600);

    assert_int_equal(chmod(cache.text, 0770), 0);
    assert_false(scale_hits(device, 2));
    assert_false(scale_hits(device, 3));
    assert_int_equal(list_entries(&data, NULL), 1);
    assert_int_equal(warnings, 1);
}

static void keeps_to_its_limit_and_keeps_what_is_used(void **state) {
    path data = fresh_folder(), entry, bystander = join(data.text, ".cache/notes.txt");
    scale_hits(open_in(state, &data), 2);
    struct stat status = {0};
    assert_true(list_entries(&data, &entry) == 1 && !stat(entry.text, &status));
    close(open(bystander.text, O_CREAT | O_WRONLY, 0600));

    enum { ROOM = 5 }; // in entries, each of which counts as whole blocks of 4 KiB
    uint64_t limit = ROOM * (((uint64_t)status.st_size + 4095) / 4096 * 4096);
    weft_device *device = open_with(state, WEFT_CONTEXT_DESC(.data_directory = data.text, .cache_limit = limit));
    for (int factor = 3; factor < 15; factor++) {
        assert_false(scale_hits(device, factor));
        assert_true(scale_hits(device, 2));
        assert_in_range(list_entries(&data, NULL), 2, ROOM);
    }
    assert_true(scale_hits(device, 14));
    assert_false(scale_hits(device, 3));
    assert_int_equal(access(bystander.text, F_OK), 0);
}

int main(int argc, char **argv) {
    if (argc == 3) return child_main(argv[2], argv[1]);
    const struct CMUnitTest each[] = {
        cmocka_unit_test(any_change_of_behaviour_shows),
        cmocka_unit_test(a_fault_is_placed_in_the_source_at_hand),
    };
    const struct CMUnitTest compiled[] = {
        cmocka_unit_test(names_and_layout_of_source_do_not_count),
        cmocka_unit_test(can_be_filled_ahead_or_turned_off),
        cmocka_unit_test(serves_a_new_process_without_llvm),
        cmocka_unit_test(eight_processes_fill_it_at_once),
        cmocka_unit_test(a_damaged_entry_is_replaced),
        cmocka_unit_test(an_unwritable_folder_costs_only_time),
        cmocka_unit_test(is_private_to_the_user),
        cmocka_unit_test(keeps_to_its_limit_and_keeps_what_is_used),
    };
    const struct CMUnitTest cpu[] = {
        cmocka_unit_test(each_processor_has_its_own_code),
        cmocka_unit_test(a_limit_on_file_size_costs_only_time),
        cmocka_unit_test(a_full_disk_or_a_killed_writer_costs_only_time),
    };
    int failed = TEST_ON_EVERY_DEVICE("cache keys", each);
    failed |= TEST_ON_DEVICE("cpu", "the cache", compiled); // interp has no code to keep
    failed |= TEST_ON_DEVICE("cuda", "the cache", compiled);
    failed |= TEST_ON_DEVICE("vulkan", "the cache", compiled);
#ifndef __SANITIZE_ADDRESS__ // which would report their drivers' leaks
    const struct CMUnitTest mishaps[] = {
        cmocka_unit_test(a_damaged_entry_is_replaced),
        cmocka_unit_test(an_unwritable_folder_costs_only_time),
    };
    failed |= TEST_ON_DEVICE("webgpu", "the cache", mishaps);
    failed |= TEST_ON_DEVICE("gles", "the cache", mishaps);
#endif
    return failed | TEST_ON_DEVICE("cpu", "cached objects", cpu);
}
