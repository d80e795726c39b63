// Steps the fluid of examples/smoke.weft as a graph, and saves a picture of the smoke. From the repository's root:
//     build/examples/smoke TO.png [SIDE [STEPS]]
#include <png.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/weft.h>

enum { DEFAULT_SIDE = 256, MIN_SIDE = 8, MAX_SIDE = 4096, DEFAULT_STEPS = 240, RELAXATIONS = 30 };
enum { EMIT, LIFT, ADVECT, FADE, DIVERGE, RELAX, PUSH, PAINT, KERNEL_COUNT };
static const char *const kernel_names[KERNEL_COUNT] = {"emit",    "lift",  "advect", "fade",
                                                       "diverge", "relax", "push",   "paint"};

typedef struct fluid {
    long side;
    weft_kernel *kernels[KERNEL_COUNT];
    weft_buffer *smoke, *u, *v; // all that lasts from one step to the next
} fluid;

static weft_graph_buffer add_field(weft_graph *graph, const fluid *f, weft_error **error) {
    return weft_graph_add_buffer(graph, WEFT_GRAPH_BUFFER_DESC(.size = sizeof(float) * f->side * f->side), error);
}

// One step, written as if it ran in order and memory were free: every result gets a new buffer. Node 0 takes the time.
static weft_graph *describe_step(const fluid *f, weft_error **error) {
    weft_kernel *const *k = f->kernels;
    const weft_grid *cells = WEFT_GRID(f->side, f->side);
    weft_graph *graph = weft_graph_create(NULL, error);
    weft_graph_add_kernel(graph, k[EMIT], cells, WEFT_ARGS(0, f->smoke, f->u), error);
    weft_graph_add_kernel(graph, k[LIFT], cells, WEFT_ARGS(f->smoke, f->v), error);

    weft_graph_buffer smoke = add_field(graph, f, error), u = add_field(graph, f, error),
                      v = add_field(graph, f, error);
    weft_graph_add_kernel(graph, k[ADVECT], cells, WEFT_ARGS(f->smoke, f->u, f->v, smoke), error);
    weft_graph_add_kernel(graph, k[ADVECT], cells, WEFT_ARGS(f->u, f->u, f->v, u), error);
    weft_graph_add_kernel(graph, k[ADVECT], cells, WEFT_ARGS(f->v, f->u, f->v, v), error);
    weft_graph_add_kernel(graph, k[FADE], cells, WEFT_ARGS(smoke, f->smoke), error);

    weft_graph_buffer outflow = add_field(graph, f, error), pressure = add_field(graph, f, error);
    weft_graph_add_kernel(graph, k[DIVERGE], cells, WEFT_ARGS(u, v, outflow), error);
    weft_graph_add_fill(graph, pressure, 0, error);
    for (int i = 0; i < RELAXATIONS; i++) {
        weft_graph_buffer better = add_field(graph, f, error);
        weft_graph_add_kernel(graph, k[RELAX], cells, WEFT_ARGS(outflow, pressure, better), error);
        pressure = better;
    }
    weft_graph_add_kernel(graph, k[PUSH], cells, WEFT_ARGS(1, 0, pressure, u, f->u), error);
    weft_graph_add_kernel(graph, k[PUSH], cells, WEFT_ARGS(0, 1, pressure, v, f->v), error);
    return graph;
}

static void run_steps(const fluid *f, weft_device *device, long steps, weft_error **error) {
    weft_graph *graph = describe_step(f, error);
    weft_replay *step = weft_graph_compile(graph, device, WEFT_REPLAY_DESC(.label = "step"), error);
    weft_graph_release(graph);
    weft_blob *report = weft_replay_describe(step, error);
    // The rest says why each relaxation cannot fuse with the next.
    const char *text = report ? weft_blob_data(report) : "", *rest = strstr(text, "apart:");
    printf("%.*s", (int)(rest ? (size_t)(rest - text) : strlen(text)), text);
    weft_blob_release(report);

    weft_stream *stream = weft_device_stream(device);
    weft_clock stopwatch = weft_clock_start();
    for (long time = 0; time < steps && !*error; time++) {
        weft_replay_set_arg(step, 0, 0, WEFT_ARG_AT(time), error);
        weft_replay_launch(step, stream, error);
    }
    weft_stream_synchronize(stream, error);
    if (!*error)
        printf("%ld steps of %ld x %ld cells on %s: %.1f ms\n", steps, f->side, f->side, weft_device_backend(device),
               weft_clock_toc(&stopwatch));
    weft_replay_release(step);
}

static void simulate(unsigned char *pixels, long side, long steps, weft_error **error) {
    weft_device *device = weft_device_open(NULL, error);
    weft_stream *stream = weft_device_stream(device);
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.path = "examples/smoke.weft"), error);
    fluid f = {.side = side};
    for (int i = 0; i < KERNEL_COUNT; i++)
        f.kernels[i] = weft_kernel_compile(device, WEFT_KERNEL_DESC(.module = module, .name = kernel_names[i]), error);
    weft_buffer **fields[] = {&f.smoke, &f.u, &f.v};
    for (int i = 0; i < 3; i++) {
        *fields[i] = weft_buffer_create(device, WEFT_BUFFER_DESC(.count = side * side, .element = WEFT_FLOAT), error);
        weft_stream_fill(stream, *fields[i], 0, error);
    }

    run_steps(&f, device, steps, error);
    weft_buffer *picture = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = side * side), error);
    weft_dispatch(stream, f.kernels[PAINT], WEFT_GRID(side, side), WEFT_ARGS(f.smoke, picture), error);
    weft_buffer_read(picture, 0, pixels, side * side, error);

    weft_buffer_release(picture);
    for (int i = 0; i < 3; i++) weft_buffer_release(*fields[i]);
    for (int i = 0; i < KERNEL_COUNT; i++) weft_kernel_release(f.kernels[i]);
    weft_module_release(module);
    weft_device_release(device);
}

int main(int count, char **arguments) {
    long side = count > 2 ? strtol(arguments[2], NULL, 10) : DEFAULT_SIDE;
    long steps = count > 3 ? strtol(arguments[3], NULL, 10) : DEFAULT_STEPS;
    if (count < 2 || count > 4 || side < MIN_SIDE || side > MAX_SIDE || steps < 0) {
        fprintf(stderr, "usage: smoke TO.png [SIDE [STEPS]], with a side from %d to %d\n", MIN_SIDE, MAX_SIDE);
        return 2;
    }
    png_image image = {.version = PNG_IMAGE_VERSION, .width = side, .height = side, .format = PNG_FORMAT_GRAY};
    unsigned char *pixels = malloc(PNG_IMAGE_SIZE(image));
    if (!pixels) {
        fputs("out of memory\n", stderr);
        return 1;
    }

    weft_error *error = NULL;
    simulate(pixels, side, steps, &error);
    int saved = !error && png_image_write_to_file(&image, arguments[1], 0, pixels, 0, NULL);
    if (saved)
        printf("Wrote %s\n", arguments[1]);
    else if (error)
        fprintf(stderr, "%s\n", weft_error_message(error));
    else
        fprintf(stderr, "%s: %s\n", arguments[1], image.message);
    weft_error_release(error);
    free(pixels);
    return !saved;
}
