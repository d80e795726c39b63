// Prints how often each byte occurs in a file of any size, with examples/histogram.weft. From the repository's root:
//     build/examples/histogram FILE
#include <inttypes.h>
#include <stdio.h>
#include <weft/weft.h>

enum { BINS = 256, THREADS = 256 * 256, CHUNK = 16 << 20 };

static void count_bytes(FILE *file, uint64_t bins[BINS], weft_error **error) {
    static unsigned char chunk[CHUNK];
    weft_device *device = weft_device_open(NULL, error);
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.path = "examples/histogram.weft"), error);
    weft_buffer *bytes = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = CHUNK), error);
    weft_buffer *totals =
        weft_buffer_create(device, WEFT_BUFFER_DESC(.element = WEFT_ULONG, .count = BINS, .data = bins), error);

    // The device counts one chunk while the host reads the next.
    for (size_t size; !*error && (size = fread(chunk, 1, CHUNK, file)) > 0;) {
        weft_buffer_write(bytes, 0, chunk, size, error);
        weft_dispatch(weft_device_stream(device), kernel, WEFT_GRID(THREADS), WEFT_ARGS(bytes, size, totals), error);
    }
    weft_buffer_read(totals, 0, bins, BINS * sizeof *bins, error);

    weft_buffer_release(totals);
    weft_buffer_release(bytes);
    weft_kernel_release(kernel);
    weft_device_release(device);
}

int main(int count, char **arguments) {
    if (count != 2) {
        fputs("usage: histogram FILE\n", stderr);
        return 2;
    }
    uint64_t bins[BINS] = {0};
    weft_error *error = NULL;
    FILE *file = fopen(arguments[1], "rb");
    if (file) count_bytes(file, bins, &error);

    int failed = !file || ferror(file) || error;
    if (error)
        fprintf(stderr, "%s\n", weft_error_message(error));
    else if (failed)
        fprintf(stderr, "cannot read %s\n", arguments[1]);
    for (int i = 0; i < BINS && !failed; i++)
        if (bins[i]) printf("%3d %" PRIu64 "\n", i, bins[i]);
    if (file) fclose(file);
    weft_error_release(error);
    return failed;
}
