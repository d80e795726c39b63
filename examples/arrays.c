// Fits a line to noisy points by gradient descent, with lazy arrays and no kernel.
//     build/examples/arrays
#include <stdio.h>
#include <weft/weft.h>

enum { POINTS = 100000, TURNS = 20 };

// Rows of (x, y) near y = 3x - 1.
static weft_array *make_points(weft_error **error) {
    weft_row_function *sample = weft_row_function_create(
        WEFT_ROW_FUNCTION_DESC(.source = "float2 sample(uint i) {\n"
                                         "    float x = 4 * random_float(1, i, 0) - 2;\n"
                                         "    return float2(x, 3 * x - 1 + random_float(1, i, 1) - 0.5f);\n"
                                         "}\n"),
        error);
    weft_array *indices = weft_array_sequence(POINTS, 0, 1), *points = weft_array_map(sample, 1, &indices);
    weft_array_release(indices);
    weft_row_function_release(sample);
    return points;
}

int main(void) {
    weft_error *error = NULL;
    weft_device *device = weft_device_open(NULL, &error);
    weft_stream *stream = weft_device_stream(device);
    weft_array *p = make_points(&error), *line = weft_array_list(2, (double[]){0, 0});
    weft_array_evaluate(stream, 1, &p, &error);

    // Each turn reads the points once. The rate is an argument of the kernel, so changing it compiles nothing.
    for (int turn = 0; turn < TURNS; turn++) {
        double rate = 0.5 / (1 + turn / 50.0);
        weft_array *next = weft_array_parse("line - rate * mean((line.x * p.x + line.y - p.y) * interleave(p.x, 1))",
                                            WEFT_BINDINGS(WEFT_BIND(line), WEFT_BIND(rate), WEFT_BIND(p)));
        weft_array_evaluate(stream, 1, &next, &error);
        weft_array_release(line);
        line = next;
    }

    float fitted[2];
    if (weft_array_read(stream, line, 0, 1, fitted, sizeof fitted, &error))
        fprintf(stderr, "%s\n", weft_error_message(error));
    else
        printf("slope %.2f, intercept %.2f\n", fitted[0], fitted[1]);

    int failed = error != NULL;
    weft_error_release(error);
    weft_array_release(line);
    weft_array_release(p);
    weft_device_release(device);
    return failed;
}
