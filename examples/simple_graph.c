// A reusable graph: two expressions move points under gravity, and each run's results are the next one's inputs.
#include <stdio.h>
#include <weft/weft.h>

static weft_simple_program *compile_step(weft_device *device, weft_error **error) {
    weft_simple_graph *graph = weft_simple_graph_create_reusable(error);
    weft_simple_graph_add_input(graph, WEFT_SIMPLE_INPUT_DESC(.name = "p", .format = "float32x2"), error);
    weft_simple_graph_add_input(graph, WEFT_SIMPLE_INPUT_DESC(.name = "v", .format = "float32x2"), error);
    weft_simple_graph_add_input(graph, WEFT_SIMPLE_INPUT_DESC(.name = "dt", .format = "float32", .scalar = 1), error);
    weft_simple_graph_add_expression(
        graph, WEFT_SIMPLE_EXPRESSION_DESC(.output = "velocity", .text = "v + vec2(0, -9.8) * dt"), error);
    weft_simple_graph_add_expression(
        graph, WEFT_SIMPLE_EXPRESSION_DESC(.output = "position", .text = "p + velocity * dt"), error);
    weft_simple_program *program = weft_simple_graph_compile(
        graph, WEFT_SIMPLE_COMPILE_DESC(.device = device, WEFT_SIMPLE_OUTPUTS("position", "velocity")), error);
    weft_simple_graph_release(graph);
    return program;
}

int main(void) {
    weft_error *error = NULL;
    weft_device *device = weft_device_open(NULL, &error);
    weft_simple_program *step = compile_step(device, &error);
    weft_array *first_p = weft_array_from_numbers(4, (const double[]){0, 10, 5, 20}, 2), *p = first_p;
    weft_array *first_v = weft_array_from_numbers(4, (const double[]){1, 0, -2, 4}, 2), *v = first_v;

    weft_simple_results *results = NULL;
    for (int i = 0; i < 4 && !error; i++) {
        weft_simple_results *earlier = results;
        results = weft_simple_program_run(
            step,
            WEFT_SIMPLE_RUN_DESC(WEFT_SIMPLE_INPUTS({"p", .array = p}, {"v", .array = v}, {"dt", .number = 0.25})),
            &error);
        weft_simple_results_release(earlier);
        p = weft_simple_results_array(results, "position", &error);
        v = weft_simple_results_array(results, "velocity", &error);
        float rows[4];
        if (!weft_array_read(weft_device_stream(device), p, 0, 2, rows, sizeof rows, &error))
            printf("%.3f %.3f  %.3f %.3f\n", rows[0], rows[1], rows[2], rows[3]);
    }

    int failed = error != NULL;
    if (failed) fprintf(stderr, "%s\n", weft_error_message(error));
    weft_simple_results_release(results);
    weft_array_release(first_p);
    weft_array_release(first_v);
    weft_simple_program_release(step);
    weft_device_release(device);
    weft_error_release(error);
    return failed;
}
