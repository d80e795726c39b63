// Living in Python's process: the GIL, signals, fork and exit.
#include "native.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

enum {
    SECOND = 1000000000,
    SPIN_NANOSECONDS = 50000,      // about what it costs to sleep and be woken
    SIGNAL_NANOSECONDS = 50000000, // between looks for a signal that went to another thread
    EXIT_MILLISECONDS = 5000,
};

static bool has_device, is_forked, is_exiting;
static atomic_uint running_calls; // without the GIL
static atomic_uint long_waits;    // whose work is not done, whether or not anyone still waits

// ---- The GIL ----

struct loan {
    loan *next;
    PyObject *object;
};

static _Atomic(loan *) returned;

loan *lend(PyObject *object) {
    loan *lent = PyMem_Malloc(sizeof *lent);
    if (lent)
        lent->object = Py_NewRef(object);
    else
        PyErr_NoMemory();
    return lent;
}

void give_back(void *lent) {
    loan *first = lent;
    first->next = atomic_load(&returned);
    while (!atomic_compare_exchange_weak(&returned, &first->next, first)) {
    }
}

PyThreadState *leave_python(void) {
    running_calls++;
    return PyEval_SaveThread();
}

void enter_python(PyThreadState *saved) {
    running_calls--;
    PyEval_RestoreThread(saved);
    if (!atomic_load_explicit(&returned, memory_order_relaxed)) return;
    for (loan *each = atomic_exchange(&returned, NULL), *next; each; each = next) {
        next = each->next;
        Py_DECREF(each->object);
        PyMem_Free(each);
    }
}

// ---- Waiting ----
// The library's waits cannot be interrupted. So a callback posts a semaphore, which can be, and the library is asked to
// wait only once nothing is left to wait for.

typedef struct alarm_state {
    sem_t rung;
    atomic_int owners; // the waiter and the callback
    loan *in_use;
} alarm_state;

static void let_go(alarm_state *alarm) {
    if (--alarm->owners) return;
    give_back(alarm->in_use);
    sem_destroy(&alarm->rung);
    free(alarm);
}

static void ring(void *user) {
    alarm_state *alarm = user;
    long_waits--;
    sem_post(&alarm->rung);
    let_go(alarm);
}

static uint64_t nanoseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static bool finishes_soon(weft_stream *stream) {
    weft_event *event = weft_event_create(weft_stream_device(stream), NULL, NULL);
    bool is_done = false;
    if (event && !weft_stream_signal(stream, event, NULL))
        for (uint64_t end = nanoseconds(CLOCK_MONOTONIC) + SPIN_NANOSECONDS;
             !(is_done = weft_event_is_complete(event)) && nanoseconds(CLOCK_MONOTONIC) < end;)
            sched_yield();
    weft_event_release(event);
    return is_done;
}

static bool sleep_until_rung(alarm_state *alarm) {
    for (;;) {
        uint64_t end = nanoseconds(CLOCK_REALTIME) + SIGNAL_NANOSECONDS;
        PyThreadState *saved = PyEval_SaveThread();
        int failed = sem_timedwait(&alarm->rung, &(struct timespec){(time_t)(end / SECOND), (long)(end % SECOND)});
        PyEval_RestoreThread(saved);
        if (!failed) return true;
        if (PyErr_CheckSignals()) return false;
    }
}

// False if it was interrupted. Where no callback can be had it yields true at once, and the library does the waiting.
static bool sleep_until_done(weft_stream *stream, PyObject *in_use) {
    alarm_state *alarm = malloc(sizeof *alarm);
    if (!alarm || !(alarm->in_use = lend(in_use))) {
        PyErr_Clear();
        free(alarm);
        return true;
    }
    sem_init(&alarm->rung, 0, 0);
    atomic_init(&alarm->owners, 2);
    long_waits++;
    weft_status status;
    UNLOCKED(status = weft_stream_callback(stream, ring, alarm, NULL));
    if (status) ring(alarm);
    bool is_done = sleep_until_rung(alarm); // NOLINT(clang-analyzer-unix.Malloc): the waiter still owns it
    let_go(alarm);
    return is_done;
}

bool wait_for(weft_stream *stream, PyObject *in_use) {
    weft_error *error = NULL;
    bool is_done;
    UNLOCKED(if ((is_done = finishes_soon(stream))) weft_stream_synchronize(stream, &error));
    if (!is_done) {
        if (!sleep_until_done(stream, in_use)) return false;
        UNLOCKED(weft_stream_synchronize(stream, &error));
    }
    if (error) raise_error(error);
    return !error;
}

FUNCTION(wait) {
    weft_stream *stream;
    if (!PyArg_ParseTuple(args, "O&", as_stream, &stream) || !wait_for(stream, args)) return NULL;
    Py_RETURN_NONE;
}

// ---- Fork and exit ----

void note_device_opened(void) { has_device = true; }

static void note_fork(void) {
    is_forked = has_device;
    running_calls = 0;
}

bool check_not_forked(void) {
    if (is_forked)
        PyErr_SetString(PyExc_RuntimeError,
                        "Weft cannot run in a process that was forked after a device was opened, since the device's "
                        "threads are gone. Use multiprocessing's \"spawn\" or \"forkserver\" start method");
    return !is_forked;
}

bool may_release(void) { return !is_forked && !is_exiting; }

// From here on handles are left to the system: a release may wait, or touch a stream that its owner has destroyed.
// Yields whether to finish the queued work, which is not so if it has been given up on, and may never end.
FUNCTION(begin_exit) {
    (void)args;
    is_exiting = true;
    return PyBool_FromLong(!is_forked && !long_waits);
}

// A daemon thread may still be inside LLVM or a driver, whose own destructors are about to run.
static void outwait_calls(void) {
    for (int waited = 0; running_calls && waited < EXIT_MILLISECONDS; waited++)
        nanosleep(&(struct timespec){0, SECOND / 1000}, NULL);
}

bool start_process(void) {
    Py_AtExit(outwait_calls);
    if (!pthread_atfork(NULL, NULL, note_fork)) return true;
    PyErr_NoMemory();
    return false;
}

PyMethodDef process_methods[] = {METHOD(wait), METHOD(begin_exit), {0}};
