// Work for test_trace.py to find in a trace: traced_program SCENARIO DEVICE. It ends without releasing anything.
#include "vulkan/mock.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

enum { COUNT = 16, LAUNCHES = 1500, THREADS = 3 };

typedef struct work {
    weft_device *device;
    weft_stream *stream;
    weft_kernel *kernel;
    weft_buffer *x, *y;
    weft_error *error;
} work;

static const char *device_name;

static work begin(const char *label, const char *stream_label) {
    static const int zeros[COUNT];
    const char *source = "kernel void next(const int *x, int *y) { y[dispatch_x()] = x[dispatch_x()] + 1; }";
    work w = {0};
    w.device = weft_device_create(NULL, WEFT_DEVICE_DESC(.name = device_name, .unlimited_queue = 1), &w.error);
    w.stream = stream_label ? weft_stream_create(w.device, WEFT_STREAM_DESC(.label = stream_label), &w.error)
                            : weft_device_stream(w.device);
    w.kernel = weft_kernel_compile(w.device, WEFT_KERNEL_DESC(.source = source, .label = label), &w.error);
    w.x = weft_buffer_create(w.device, WEFT_BUFFER_DESC(.label = label, .size = sizeof zeros, .data = zeros), &w.error);
    w.y = weft_buffer_create(w.device, WEFT_BUFFER_DESC(.label = "y", .size = sizeof zeros), &w.error);
    return w;
}

static void launch(work *w, int count) {
    for (int i = 0; i < count; i++)
        weft_dispatch(w->stream, w->kernel, WEFT_GRID(COUNT), WEFT_ARGS(w->x, w->y), &w->error);
}

static void finish(work *w) {
    if (!weft_stream_synchronize(w->stream, &w->error)) return;
    fprintf(stderr, "%s\n", weft_error_message(w->error));
    _exit(1);
}

// One of each command, and then a graph with two branches.
static void commands(const char *label) {
    work w = begin(label, label);
    int numbers[COUNT] = {41};
    weft_stream_fill(w.stream, w.y, 0, &w.error);
    weft_stream_upload(w.stream, w.x, 0, numbers, sizeof numbers, &w.error);
    launch(&w, 1);
    weft_stream_copy(w.stream, w.x, w.y, &w.error);
    weft_stream_download(w.stream, w.x, 0, numbers, 8, &w.error);
    finish(&w);
    printf("%d\n", numbers[0]);

    weft_graph *graph = weft_graph_create(NULL, &w.error);
    weft_buffer *z = weft_buffer_create(w.device, WEFT_BUFFER_DESC(.size = sizeof numbers), &w.error);
    weft_graph_add_kernel(graph, w.kernel, WEFT_GRID(COUNT), WEFT_ARGS(w.x, w.y), &w.error);
    weft_graph_add_kernel(graph, w.kernel, WEFT_GRID(COUNT), WEFT_ARGS(w.x, z), &w.error);
    weft_replay *replay =
        weft_graph_compile(graph, w.device, WEFT_REPLAY_DESC(.no_fusion = 1, .max_streams = 2), &w.error);
    for (int i = 0; i < 2; i++) weft_replay_launch(replay, w.stream, &w.error);
    weft_event *done = weft_event_create(w.device, NULL, &w.error);
    weft_stream_signal(w.stream, done, &w.error);
    if (weft_event_synchronize(done, &w.error)) finish(&w);
}

// Each in a context of its own, which it closes.
static void *run_thread(void *label) {
    work w = begin(label, NULL);
    launch(&w, LAUNCHES);
    weft_kernel_release(w.kernel);
    weft_buffer_release(w.x);
    weft_buffer_release(w.y);
    weft_device_release(w.device);
    return NULL;
}

static void threads(void) {
    pthread_t ids[THREADS];
    char *labels[THREADS + 1] = {"a", "b", "c", "later"};
    for (int i = 0; i < THREADS; i++) pthread_create(&ids[i], NULL, run_thread, labels[i]);
    for (int i = 0; i < THREADS; i++) pthread_join(ids[i], NULL);
    run_thread(labels[THREADS]);
}

static void launch_and_wait(const char *label, int count) {
    work w = begin(label, NULL);
    launch(&w, count);
    finish(&w);
}

// A second process starts while the first has the file.
static void processes(char *program) {
    launch_and_wait("parent", 1);
    if (!fork()) _exit(execv(program, (char *[]){program, "child", (char *)device_name, NULL}));
    wait(NULL);
    launch_and_wait("parent", 1);
}

// The device's own times for a command lie between those of two timed events round it.
static void timed(void) {
    work w = begin("timed", NULL);
    weft_event *events[2];
    for (int i = 0; i < 2; i++) {
        events[i] = weft_event_create(w.device, WEFT_EVENT_DESC(.timed = 1), &w.error);
        weft_stream_signal(w.stream, events[i], &w.error);
        if (!i) launch(&w, 3);
    }
    double milliseconds = 0;
    weft_event_elapsed(events[0], events[1], &milliseconds, &w.error);
    finish(&w);
    printf("%f\n", milliseconds * 1000);
}

// On the mock of Vulkan, as a GPU that has no timestamps.
static void untimed(void) {
    mock_state *mock = dlsym(dlopen(getenv("WEFT_VULKAN_LOADER"), RTLD_NOW), "mock");
    mock->make = MOCK_PHONE;
    commands("next");
    printf("%d\n", (int)weft_device_query(weft_device_open(device_name, NULL), WEFT_CAP_TIMESTAMPS));
}

int main(int count, char **words) {
    if (count < 3) return 2;
    const char *scenario = words[1];
    device_name = words[2];
    if (!strcmp(scenario, "commands")) commands(count > 3 ? words[3] : "next");
    if (!strcmp(scenario, "threads")) threads();
    if (!strcmp(scenario, "processes")) processes(words[0]);
    if (!strcmp(scenario, "child")) launch_and_wait("child", 1);
    if (!strcmp(scenario, "timed")) timed();
    if (!strcmp(scenario, "untimed")) untimed();
    if (!strcmp(scenario, "unwaited")) {
        work w = begin("unwaited", NULL);
        launch(&w, LAUNCHES);
    }
    if (!strcmp(scenario, "full")) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){4000, 4000});
        launch_and_wait("full", 200);
    }
    fflush(stdout);
    _exit(0); // not even a handler runs
}
