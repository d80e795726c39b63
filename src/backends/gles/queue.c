// The device's thread, and the queues and fences that feed it.
//
// One context runs its commands in order, and GL has finished with host memory when a call returns. So a command is as
// good as done once it is issued, and only a fence or a wait makes the driver finish.
#include "backends/gles/device.h"
#include "base/number.h"

#include <stdalign.h>
#include <string.h>

typedef struct gles_queue {
    weft__queue base;
    uint64_t submitted, marks[WEFT__MARK_COUNT]; // in the device's count
    weft_error *error;                           // the first since the last wait
} gles_queue;

struct gles_command {
    alignas(16) gles_command *next;
    gles_work *work;
    void *data;
    weft_error **error; // where a failure goes, or NULL
    bool is_owned;      // by the thread, which frees it
    bool frees;         // so it runs on a lost context too
    bool has_run;
};

struct weft__fence {
    gles_command command;
    uint64_t nanoseconds;
};

static weft__gles_device *device_of(const weft__queue *queue) { return (weft__gles_device *)queue->device; }

// ---- The thread ----

// A driver may keep a flag of each kind, and gives them in any order. The others follow from a loss or from a lack of
// memory. A lost context may raise its own again and again.
static unsigned take_gravest_flag(const weft__gles_driver *gl) {
    enum { KINDS = 8 };
    unsigned gravest = 0;
    for (unsigned kind = 0, flag; kind < KINDS && gravest != GL_CONTEXT_LOST && (flag = gl->glGetError()); kind++)
        if (!gravest || flag == GL_CONTEXT_LOST || flag == GL_OUT_OF_MEMORY) gravest = flag;
    return gravest;
}

bool weft__gles_check(weft__gles_device *device, weft_error **error) {
    const weft__gles_driver *gl = &device->gl;
    unsigned flag = take_gravest_flag(gl), reset = gl->reset_status ? gl->reset_status() : 0;
    if (flag == GL_CONTEXT_LOST || reset) {
        const char *cause = reset == GL_GUILTY_CONTEXT_RESET     ? "since a kernel faulted or ran too long"
                            : reset == GL_INNOCENT_CONTEXT_RESET ? "since other work made the GPU reset"
                                                                 : "as when the GPU is reset";
        pthread_mutex_lock(&device->lock);
        weft__fail(&device->loss, WEFT_ERR_DEVICE,
                   "gles: the context was lost, with all its buffers, %s: open the device again", cause);
        pthread_mutex_unlock(&device->lock);
        weft_error_retain(device->loss);
        weft__fail_with(error, device->loss);
    } else if (flag == GL_OUT_OF_MEMORY) {
        weft__fail(error, WEFT_ERR_OUT_OF_MEMORY, "gles: the driver is out of memory");
    } else if (flag) {
        weft__fail(error, WEFT_ERR_DEVICE, "gles: the driver reports error 0x%X", flag);
    }
    return !*error;
}

// With the lock held.
static weft_status fail_if_lost(weft__gles_device *device, weft_error **error) {
    weft_error_retain(device->loss);
    return weft__fail_with(error, device->loss);
}

// Takes and leaves the lock held.
static void run_next(weft__gles_device *device) {
    bool is_urgent = device->urgent;
    gles_command **head = is_urgent ? &device->urgent : &device->first, *command = *head;
    *head = command->next;
    weft_error *cause = NULL;
    if (command->frees || !fail_if_lost(device, &cause)) {
        pthread_mutex_unlock(&device->lock);
        command->work(device, command->data, &cause);
        if (device->gl.context) weft__gles_check(device, &cause);
        pthread_mutex_lock(&device->lock);
    }
    weft__fail_with(command->error, cause);
    device->issued += !is_urgent;
    command->has_run = true;
    if (command->is_owned) weft__free(command);
    pthread_cond_broadcast(&device->has_run);
}

static void *serve(void *argument) {
    weft__gles_device *device = argument;
    weft__float_mode_enter();
    pthread_mutex_lock(&device->lock);
    for (uint64_t flushed = 0; device->urgent || device->first || !device->is_closing;) {
        if (device->urgent || device->first) {
            run_next(device);
        } else if (flushed < device->issued) {
            flushed = device->issued;
            pthread_mutex_unlock(&device->lock);
            device->gl.glFlush();
            pthread_mutex_lock(&device->lock);
        } else {
            pthread_cond_wait(&device->has_work, &device->lock);
        }
    }
    pthread_mutex_unlock(&device->lock);
    weft__gles_driver_close(&device->gl);
    return NULL;
}

weft_status weft__gles_start(weft__gles_device *device, weft_error **error) {
    device->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    device->has_work = device->has_run = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    return weft__thread_start(&device->thread, "weft gles", serve, device, error);
}

void weft__gles_stop(weft__gles_device *device) {
    pthread_mutex_lock(&device->lock);
    device->is_closing = true;
    pthread_cond_signal(&device->has_work);
    pthread_mutex_unlock(&device->lock);
    pthread_join(device->thread, NULL);
    weft_error_release(device->loss);
}

// ---- Giving it work. The first three are called with the lock held. ----

static void append(gles_queue *queue, gles_command *command) {
    weft__gles_device *device = device_of(&queue->base);
    *(device->first ? &device->last->next : &device->first) = command;
    device->last = command;
    queue->submitted = ++device->submitted;
    pthread_cond_signal(&device->has_work);
}

static void push_urgent(weft__gles_device *device, gles_command *command) {
    gles_command **end = &device->urgent;
    while (*end) end = &(*end)->next;
    *end = command;
    pthread_cond_signal(&device->has_work);
}

static void wait_for(weft__gles_device *device, const gles_command *command) {
    while (!command->has_run) pthread_cond_wait(&device->has_run, &device->lock);
}

weft_status weft__gles_call(weft__gles_device *device, gles_work *work, void *data, weft_error **error) {
    weft_error *cause = NULL;
    gles_command command = {.work = work, .data = data, .error = &cause};
    pthread_mutex_lock(&device->lock);
    push_urgent(device, &command);
    wait_for(device, &command);
    pthread_mutex_unlock(&device->lock);
    return weft__fail_with(error, cause);
}

// It waits only if there is no memory to leave the command behind.
void weft__gles_dispose(weft__gles_device *device, gles_work *work, void *data) {
    gles_command local, *owned = weft__allocate(sizeof *owned), *command = owned ? owned : &local;
    *command = (gles_command){.work = work, .data = data, .is_owned = owned, .frees = true};
    pthread_mutex_lock(&device->lock);
    push_urgent(device, command);
    if (!owned) wait_for(device, command);
    pthread_mutex_unlock(&device->lock);
}

weft_status weft__gles_submit(weft__queue *queue, gles_work *work, const void *data, size_t size, const void *more,
                              size_t more_size, weft_error **error) {
    weft__gles_device *device = device_of(queue);
    size_t room = weft__align_up(size, 16);
    gles_command *command = weft__allocate(sizeof *command + room + more_size);
    if (!command) return weft__fail_memory(error);
    *command =
        (gles_command){.work = work, .data = command + 1, .error = &((gles_queue *)queue)->error, .is_owned = true};
    memcpy(command->data, data, size);
    if (more_size) memcpy((char *)command->data + room, more, more_size);
    pthread_mutex_lock(&device->lock);
    append((gles_queue *)queue, command);
    pthread_mutex_unlock(&device->lock);
    return WEFT_OK;
}

// ---- Fences ----

static void finish(weft__gles_device *device, void *data, weft_error **error) {
    (void)error;
    device->gl.glFinish();
    ((weft__fence *)data)->nanoseconds = weft__nanoseconds();
}

weft__fence *weft__gles_fence_create(weft__device *device, bool timed, weft_error **error) {
    (void)device, (void)timed;
    weft__fence *fence = weft__allocate(sizeof *fence);
    if (!fence) weft__fail_memory(error);
    return fence;
}

void weft__gles_fence_destroy(weft__device *device, weft__fence *fence) {
    (void)device;
    weft__free(fence);
}

weft_status weft__gles_place(weft__queue *queue, weft__fence *fence, weft_error **error) {
    (void)error;
    fence->command = (gles_command){.work = finish, .data = fence, .error = &((gles_queue *)queue)->error};
    pthread_mutex_lock(&device_of(queue)->lock);
    append((gles_queue *)queue, &fence->command);
    pthread_mutex_unlock(&device_of(queue)->lock);
    return WEFT_OK;
}

// The fence is in the one list already. The queue is not done until it has passed.
weft_status weft__gles_await(weft__queue *queue, weft__fence *fence, weft_error **error) {
    (void)error;
    weft__gles_device *device = device_of(queue);
    pthread_mutex_lock(&device->lock);
    if (!fence->command.has_run) ((gles_queue *)queue)->submitted = device->submitted;
    pthread_mutex_unlock(&device->lock);
    return WEFT_OK;
}

bool weft__gles_fence_passed(weft__device *base, weft__fence *fence) {
    weft__gles_device *device = (weft__gles_device *)base;
    pthread_mutex_lock(&device->lock);
    bool has_passed = fence->command.has_run;
    pthread_mutex_unlock(&device->lock);
    return has_passed;
}

weft_status weft__gles_fence_wait(weft__device *base, weft__fence *fence, weft_error **error) {
    weft__gles_device *device = (weft__gles_device *)base;
    pthread_mutex_lock(&device->lock);
    wait_for(device, &fence->command);
    weft_status status = fail_if_lost(device, error);
    pthread_mutex_unlock(&device->lock);
    return status;
}

weft_status weft__gles_fence_elapsed(weft__device *device, weft__fence *start, weft__fence *end, double *milliseconds,
                                     weft_error **error) {
    *milliseconds = (double)(int64_t)(end->nanoseconds - start->nanoseconds) / 1e6;
    return weft__gles_fence_wait(device, end, error);
}

// ---- Queues ----

weft__queue *weft__gles_queue_create(weft__device *device, weft_error **error) {
    gles_queue *queue = weft__allocate(sizeof *queue);
    if (queue)
        queue->base.device = device;
    else
        weft__fail_memory(error);
    return (weft__queue *)queue;
}

void weft__gles_queue_destroy(weft__queue *queue) {
    weft_error_release(((gles_queue *)queue)->error);
    weft__free(queue);
}

weft_status weft__gles_mark(weft__queue *base, uint32_t slot, weft_error **error) {
    (void)error;
    gles_queue *queue = (gles_queue *)base;
    pthread_mutex_lock(&device_of(base)->lock);
    queue->marks[slot] = queue->submitted;
    pthread_mutex_unlock(&device_of(base)->lock);
    return WEFT_OK;
}

bool weft__gles_passed(weft__queue *queue, uint32_t slot, bool wait) {
    weft__gles_device *device = device_of(queue);
    uint64_t mark = ((gles_queue *)queue)->marks[slot];
    pthread_mutex_lock(&device->lock);
    while (wait && device->issued < mark) pthread_cond_wait(&device->has_run, &device->lock);
    bool has_passed = device->issued >= mark;
    pthread_mutex_unlock(&device->lock);
    return has_passed;
}

weft_status weft__gles_synchronize(weft__queue *base, weft_error **error) {
    weft__gles_device *device = device_of(base);
    gles_queue *queue = (gles_queue *)base;
    weft__fence fence;
    weft__gles_place(base, &fence, NULL);
    pthread_mutex_lock(&device->lock);
    wait_for(device, &fence.command);
    weft_error *cause = queue->error;
    queue->error = NULL;
    fail_if_lost(device, &cause);
    pthread_mutex_unlock(&device->lock);
    return weft__fail_with(error, cause);
}
