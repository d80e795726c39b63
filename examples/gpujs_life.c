// Conway's Game of Life as a gpu.js kernel that feeds on its own output. The cells stay on the device until the end.
//     build/examples/gpujs_life [GENERATIONS]
#include <stdio.h>
#include <stdlib.h>
#include <weft/weft.h>

enum { WIDTH = 64, HEIGHT = 24 };

static const char source[] = WEFT_SOURCE(function step(cells) {
    const width = this.output.x, height = this.output.y;
    let alive = 0;
    for (let v = -1; v <= 1; v++)
        for (let u = -1; u <= 1; u++)
            alive += cells[(this.thread.y + v + height) % height][(this.thread.x + u + width) % width];
    return alive == 3 || alive - cells[this.thread.y][this.thread.x] == 3 ? 1 : 0;
});

static void live(float cells[HEIGHT][WIDTH], long generations, weft_error **error) {
    weft_js *gpu = weft_js_create(NULL, error);
    // Each call of an immutable kernel gives a new texture, so the last one can be its argument.
    weft_js_kernel *step = weft_js_kernel_create(
        gpu, WEFT_JS_KERNEL_DESC(.source = source, .output = {WIDTH, HEIGHT}, .immutable = 1), error);
    weft_js_texture *now = weft_js_texture_create(gpu, &WEFT_JS_ARRAY(cells[0], WIDTH, HEIGHT), error);
    for (long generation = 0; generation < generations && !*error; generation++) {
        weft_js_texture *next = weft_js_run(step, WEFT_JS_ARGS(now), error);
        weft_js_texture_release(now); // its memory serves the next call
        now = next;
    }
    weft_js_texture_read(now, cells, sizeof(float[HEIGHT][WIDTH]), error);
    weft_js_texture_release(now);
    weft_js_kernel_release(step);
    weft_js_release(gpu);
}

int main(int count, char **arguments) {
    char *end = NULL;
    long generations = count > 1 ? strtol(arguments[1], &end, 10) : 200;
    if (count > 2 || generations < 0 || (end && (*end || end == arguments[1]))) {
        fputs("usage: gpujs_life [GENERATIONS]\n", stderr);
        return 2;
    }
    // The R-pentomino.
    float cells[HEIGHT][WIDTH] = {[11] = {[32] = 1, 1}, [12] = {[31] = 1, 1}, [13] = {[32] = 1}};
    weft_error *error = NULL;
    live(cells, generations, &error);
    int failed = error != NULL;
    if (failed) fprintf(stderr, "%s\n", weft_error_message(error));
    for (int y = 0; y < HEIGHT && !failed; y++) {
        for (int x = 0; x < WIDTH; x++) putchar(cells[y][x] != 0 ? '#' : '.');
        putchar('\n');
    }
    weft_error_release(error);
    return failed;
}
