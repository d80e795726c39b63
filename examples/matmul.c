// Multiplies two matrices with examples/matmul.weft, and checks the product. From the repository's root:
//     build/examples/matmul [N]
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

enum { DEFAULT_SIDE = 500, MAX_SIDE = 16384 };

static void multiply(const float *a, const float *b, float *c, size_t n, weft_error **error) {
    size_t size = n * n * sizeof(float);
    weft_device *device = weft_device_open(NULL, error);
    weft_kernel *kernel = weft_kernel_compile(device, WEFT_KERNEL_DESC(.path = "examples/matmul.weft"), error);
    weft_buffer *left = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size, .data = a), error);
    weft_buffer *right = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size, .data = b), error);
    weft_buffer *product = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size), error);

    size_t tile = kernel ? weft_signature_block_size(weft_kernel_signature(kernel), 0) : 1;
    size_t side = (n + tile - 1) / tile * tile;
    weft_stream *stream = weft_device_stream(device);
    weft_clock stopwatch = weft_clock_start();
    weft_dispatch(stream, kernel, WEFT_GRID(side, side), WEFT_ARGS(left, right, product, n), error);
    weft_stream_synchronize(stream, error);
    if (!*error) printf("%zu x %zu on %s: %.2f ms\n", n, n, weft_device_backend(device), weft_clock_toc(&stopwatch));
    weft_buffer_read(product, 0, c, size, error);

    weft_buffer_release(product);
    weft_buffer_release(right);
    weft_buffer_release(left);
    weft_kernel_release(kernel);
    weft_device_release(device);
}

// Subtracts the host's own product from c. The elements are small integers, so both are exact.
static size_t count_wrong(const float *a, const float *b, float *c, size_t n) {
    size_t wrong = 0;
    for (size_t row = 0; row < n; row++)
        for (size_t k = 0; k < n; k++)
            for (size_t column = 0; column < n; column++) c[row * n + column] -= a[row * n + k] * b[k * n + column];
    for (size_t i = 0; i < n * n; i++) wrong += c[i] != 0;
    return wrong;
}

int main(int count, char **arguments) {
    size_t n = count > 1 ? strtoul(arguments[1], NULL, 10) : DEFAULT_SIDE;
    if (count > 2 || n < 1 || n > MAX_SIDE) {
        fprintf(stderr, "usage: matmul [N], with N from 1 to %d\n", MAX_SIDE);
        return 2;
    }
    float *a = calloc(3 * n * n, sizeof *a);
    if (!a) {
        fputs("out of memory\n", stderr);
        return 1;
    }
    float *b = a + n * n, *c = b + n * n;
    for (size_t i = 0; i < n * n; i++) {
        a[i] = (float)(i % 13) - 5;
        b[i] = (float)(i % 17) - 9;
    }

    weft_error *error = NULL;
    multiply(a, b, c, n, &error);
    size_t wrong = error ? n * n : count_wrong(a, b, c, n);
    if (error)
        fprintf(stderr, "%s\n", weft_error_message(error));
    else
        printf("%zu of %zu elements are right\n", n * n - wrong, n * n);
    weft_error_release(error);
    free(a);
    return wrong != 0;
}
