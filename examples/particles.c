// Simulates the stars of examples/particles.weft, and saves where they end up. From the repository's root:
//     build/examples/particles TO.csv [COUNT [STEPS]]
#include "particles.h"

#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

enum { DEFAULT_COUNT = 4096, MAX_COUNT = 1 << 24, DEFAULT_STEPS = 200 };

static void simulate(Particle *stars, long count, long steps, weft_error **error) {
    size_t size = count * sizeof *stars;
    weft_device *device = weft_device_open(NULL, error);
    weft_module *module = weft_module_parse(WEFT_SOURCE_DESC(.path = "examples/particles.weft"), error);
    weft_kernel *place = weft_kernel_compile(device, WEFT_KERNEL_DESC(.module = module, .name = "place"), error);
    weft_kernel *advance = weft_kernel_compile(device, WEFT_KERNEL_DESC(.module = module, .name = "advance"), error);
    weft_buffer *states[2];
    for (int i = 0; i < 2; i++) states[i] = weft_buffer_create(device, WEFT_BUFFER_DESC(.size = size), error);

    // The stars stay on the device, and the host waits only once, at the end.
    weft_stream *stream = weft_device_stream(device);
    weft_clock stopwatch = weft_clock_start();
    weft_dispatch(stream, place, WEFT_GRID(count), WEFT_ARGS(states[0]), error);
    for (long step = 0; step < steps && !*error; step++)
        weft_dispatch(stream, advance, WEFT_GRID(count), WEFT_ARGS(states[step % 2], states[1 - step % 2], 0.01),
                      error);
    weft_buffer_read(states[steps % 2], 0, stars, size, error);
    if (!*error)
        printf("%ld steps of %ld stars on %s: %.1f ms\n", steps, count, weft_device_backend(device),
               weft_clock_toc(&stopwatch));

    for (int i = 0; i < 2; i++) weft_buffer_release(states[i]);
    weft_kernel_release(advance);
    weft_kernel_release(place);
    weft_module_release(module);
    weft_device_release(device);
}

static int save(const char *path, const Particle *stars, long count) {
    FILE *file = fopen(path, "w");
    if (!file) return 0;
    fputs("x,y,z,vx,vy,vz\n", file);
    for (long i = 0; i < count; i++) {
        float3 p = stars[i].position, v = stars[i].velocity;
        fprintf(file, "%.9g,%.9g,%.9g,%.9g,%.9g,%.9g\n", p.x, p.y, p.z, v.x, v.y, v.z);
    }
    int written = !ferror(file);
    return fclose(file) == 0 && written;
}

int main(int argument_count, char **arguments) {
    long count = argument_count > 2 ? strtol(arguments[2], NULL, 10) : DEFAULT_COUNT;
    long steps = argument_count > 3 ? strtol(arguments[3], NULL, 10) : DEFAULT_STEPS;
    if (argument_count < 2 || argument_count > 4 || count < 1 || count > MAX_COUNT || steps < 0) {
        fprintf(stderr, "usage: particles TO.csv [COUNT [STEPS]], with a count from 1 to %d\n", MAX_COUNT);
        return 2;
    }
    Particle *stars = calloc(count, sizeof *stars);
    if (!stars) {
        fputs("out of memory\n", stderr);
        return 1;
    }

    weft_error *error = NULL;
    simulate(stars, count, steps, &error);
    int saved = !error && save(arguments[1], stars, count);
    if (saved)
        printf("Wrote %s\n", arguments[1]);
    else if (error)
        fprintf(stderr, "%s\n", weft_error_message(error));
    else
        perror(arguments[1]);
    weft_error_release(error);
    free(stars);
    return !saved;
}
