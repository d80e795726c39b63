// weft._native: the calls of libweft that the package needs, and the short way of a launch. weft/_native.pyi lists
// them. It keeps to the limited API, so one build serves every Python from 3.11 on.
#ifndef WEFT_PYTHON_NATIVE_H
#define WEFT_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <weft/weft.h>

// ---- process.c ----

// Runs a statement without the GIL. Every call that may take one of the library's locks goes through this, since a
// thread that holds such a lock may be releasing a foreign tensor, which needs the GIL.
#define UNLOCKED(...)                                                                                                  \
    do {                                                                                                               \
        PyThreadState *saved = leave_python();                                                                         \
        __VA_ARGS__;                                                                                                   \
        enter_python(saved);                                                                                           \
    } while (0)
PyThreadState *leave_python(void);
void enter_python(PyThreadState *saved);

// A reference that any thread can give up, with or without the GIL. It is dropped at the next enter_python().
typedef struct loan loan;
loan *lend(PyObject *object); // NULL after an exception
void give_back(void *lent);

void note_device_opened(void);
bool check_not_forked(void); // false after an exception
bool may_release(void);      // not in a forked child, where the devices' threads are gone, nor at exit

// Waits for the stream and raises its failure, or else whatever a signal's handler raises. `in_use` then lives on until
// the work is done.
bool wait_for(weft_stream *stream, PyObject *in_use);

// ---- handle.c ----

// name, C type, release
#define HANDLE_KINDS(X)                                                                                                \
    X(device, weft_device, weft_device_release)                                                                        \
    X(stream, weft_stream, weft_stream_release)                                                                        \
    X(buffer, weft_buffer, weft_buffer_release)                                                                        \
    X(image, weft_image, weft_image_release)                                                                           \
    X(module, weft_module, weft_module_release)                                                                        \
    X(kernel, weft_kernel, weft_kernel_release)                                                                        \
    X(array, weft_array, weft_array_release)                                                                           \
    X(row_function, weft_row_function, weft_row_function_release)                                                      \
    X(graph, weft_graph, weft_graph_release)                                                                           \
    X(replay, weft_replay, weft_replay_release)                                                                        \
    X(js, weft_js, weft_js_release)                                                                                    \
    X(js_kernel, weft_js_kernel, weft_js_kernel_release)                                                               \
    X(texture, weft_js_texture, weft_js_texture_release)

// NAME_handle() takes over a reference, or raises `error`. as_NAME() is a converter for "O&", and borrows.
#define DECLARE(name, type, release)                                                                                   \
    PyObject *name##_handle(type *pointer, weft_error *error);                                                         \
    bool is_##name(PyObject *object);                                                                                  \
    int as_##name(PyObject *object, type **pointer);
HANDLE_KINDS(DECLARE)
#undef DECLARE

// These take the error, and yield NULL if there was one.
PyObject *raise_error(weft_error *error);
PyObject *none_or_raise(weft_error *error);
PyObject *number_or_raise(uint64_t number, weft_error *error);
PyObject *text_or_raise(weft_blob *text, weft_error *error); // and the blob

// The end of an instance's deallocation.
void free_instance(PyObject *self);

// ---- convert.c ----

// Converters for "O&". The first two take a 64-bit unsigned integer, and a number or a tuple of one to three.
int as_u64(PyObject *object, uint64_t *number);
int as_address(PyObject *object, void **address);
int as_grid(PyObject *object, weft_grid *grid);

// An integer, a float, bytes, or the handle of a buffer or an image. The result borrows from `object`.
int as_arg(PyObject *object, weft_arg *arg);

// Converts each item of a tuple. Free the result with PyMem_Free(). NULL after an exception.
void *convert_all(PyObject *tuple, size_t item_size, int (*convert)(PyObject *object, void *item), uint32_t *count);
weft_arg *convert_args(PyObject *tuple, uint32_t *count);

// ---- readers.c ----

// Where an array lies: a CUDA ordinal, or one of these, or for a Buffer the address of its device.
enum { ON_HOST = -1, NOWHERE = -2 };

// A contiguous array that is not empty.
typedef struct array_view {
    void *pointer;
    uint64_t size;
    weft_scalar scalar;
    int64_t last_extent; // 0 with no axes
    int64_t place;
    const struct reader *reader;
} array_view;

// These yield false, with or without an exception, for whatever is unusual. The package then handles or refuses it.
bool read_array(PyObject *object, bool is_written, array_view *view);
bool read_stream(const array_view *view, void **cuda_stream);

// ---- The module's parts ----

bool start_process(void);
bool start_handles(PyObject *module);
bool start_readers(void);
bool start_launcher(PyObject *module);

extern PyMethodDef process_methods[], runtime_methods[], kernel_methods[], reader_methods[], dlpack_methods[],
    array_methods[], graph_methods[], js_methods[];

// A function of the module, and its row in one of those tables.
#define FUNCTION(name) static PyObject *py_##name(PyObject *Py_UNUSED(module), PyObject *args)
#define METHOD(name)                                                                                                   \
    { #name, py_##name, METH_VARARGS, NULL }

#endif
