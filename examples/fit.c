// Fits the four parameters of the simulation in examples/fit.weft by gradient descent. From the repository's root:
//     build/examples/fit
#include <math.h>
#include <stdio.h>
#include <weft/weft.h>

enum { THROWS = 64, PARAMETERS = 4, ITERATIONS = 300 };

typedef struct throw_start {
    float speed, angle;
    int steps;
} throw_start;

typedef struct world {
    float values[PARAMETERS]; // gravity, drag, wind and bounce
} world;

static const world truth = {{9.81f, 0.05f, -2, 0.7f}};

// Adam, which takes steps of about `sizes` whatever the scale of the gradient.
static void descend(world *guess, const float *gradient, int iteration) {
    static const float sizes[PARAMETERS] = {0.1f, 0.002f, 0.1f, 0.01f};
    static float mean[PARAMETERS], mean_square[PARAMETERS];
    for (int i = 0; i < PARAMETERS; i++) {
        mean[i] += 0.1f * (gradient[i] - mean[i]);
        mean_square[i] += 0.05f * (gradient[i] * gradient[i] - mean_square[i]);
        guess->values[i] -= sizes[i] * (1 - (float)iteration / ITERATIONS) * mean[i] / (sqrtf(mean_square[i]) + 1e-12f);
    }
}

static void print_row(const char *label, const world *w) {
    printf("%-24s %8.3f %8.4f %8.3f %8.3f\n", label, w->values[0], w->values[1], w->values[2], w->values[3]);
}

int main(void) {
    throw_start throws[THROWS];
    for (int i = 0; i < THROWS; i++)
        throws[i] = (throw_start){4 + (float)(i % 8), 0.3f + 0.04f * (float)i, 60 + i * 37 % 120};

    weft_error *error = NULL;
    weft_device *device = weft_device_open(NULL, &error);
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.path = "examples/fit.weft"), &error);
    weft_kernel *observe = weft_kernel_compile(device, WEFT_KERNEL_DESC(.module = module, .name = "observe"), &error);
    weft_kernel *compare = weft_kernel_compile(device, WEFT_KERNEL_DESC(.module = module, .name = "compare"), &error);
    weft_buffer *starts = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = sizeof throws, .data = throws), &error);
    weft_buffer *seen = weft_buffer_create(device, WEFT_BUFFER_DESC(.element = WEFT_FLOAT2, .count = THROWS), &error);
    weft_buffer *totals =
        weft_buffer_create(device, WEFT_BUFFER_DESC(.element = WEFT_FLOAT, .count = 1 + PARAMETERS), &error);
    weft_stream *stream = weft_device_stream(device);
    weft_dispatch(stream, observe, WEFT_GRID(THROWS), WEFT_ARGS(WEFT_VALUE(truth), starts, seen), &error);

    world guess = {{7, 0.1f, 0, 0.5f}};
    if (!error) printf("%-24s %8s %8s %8s %8s\n", "", "gravity", "drag", "wind", "bounce");
    for (int iteration = 0; iteration <= ITERATIONS; iteration++) {
        float sums[1 + PARAMETERS] = {0};
        weft_buffer_write(totals, 0, sums, sizeof sums, &error);
        weft_dispatch(stream, compare, WEFT_GRID(THROWS), WEFT_ARGS(WEFT_VALUE(guess), starts, seen, totals), &error);
        if (weft_buffer_read(totals, 0, sums, sizeof sums, &error)) break;
        char label[32];
        snprintf(label, sizeof label, "step %3d, error %.1e", iteration, sums[0]);
        if (iteration % 50 == 0) print_row(label, &guess);
        descend(&guess, sums + 1, iteration);
    }

    int failed = error != NULL;
    if (error)
        fprintf(stderr, "%s\n", weft_error_message(error));
    else
        print_row("truth", &truth);
    weft_buffer_release(totals);
    weft_buffer_release(seen);
    weft_buffer_release(starts);
    weft_kernel_release(compare);
    weft_kernel_release(observe);
    weft_module_release(module);
    weft_device_release(device);
    weft_error_release(error);
    return failed;
}
