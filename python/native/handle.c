// The library's handles and errors as Python objects.
#include "native.h"

typedef struct handle {
    PyObject base;
    void *pointer;
    void (*release)(void *pointer); // which also tells the kind
} handle;

static PyTypeObject *handle_type;

// ---- Errors ----

// Source need not be UTF-8, and a message quotes it.
static PyObject *decode(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

PyObject *raise_error(weft_error *error) {
    PyObject *errors = PyImport_ImportModule("weft._errors"), *exception = NULL;
    if (errors)
        exception = PyObject_CallMethod(errors, "from_library", "INNII", weft_error_status(error),
                                        decode(weft_error_message(error)), decode(weft_error_file(error)),
                                        weft_error_line(error), weft_error_column(error));
    if (exception) PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_XDECREF(errors);
    weft_error_release(error);
    return NULL;
}

PyObject *none_or_raise(weft_error *error) { return error ? raise_error(error) : Py_NewRef(Py_None); }

PyObject *number_or_raise(uint64_t number, weft_error *error) {
    return error ? raise_error(error) : PyLong_FromUnsignedLongLong(number);
}

PyObject *text_or_raise(weft_blob *text, weft_error *error) {
    PyObject *result = error ? raise_error(error) : decode(weft_blob_data(text));
    weft_blob_release(text);
    return result;
}

// ---- Handles ----

void free_instance(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static void deallocate(PyObject *self) {
    handle *h = (handle *)self;
    if (may_release()) UNLOCKED(h->release(h->pointer));
    free_instance(self);
}

static PyObject *adopt(void *pointer, void (*release)(void *pointer), weft_error *error) {
    handle *h = (handle *)(error ? raise_error(error) : PyType_GenericAlloc(handle_type, 0));
    if (!h) {
        UNLOCKED(release(pointer));
        return NULL;
    }
    h->pointer = pointer;
    h->release = release;
    return &h->base;
}

static bool is_kind(PyObject *object, void (*release)(void *pointer)) {
    return Py_IS_TYPE(object, handle_type) && ((handle *)object)->release == release;
}

static void release_module(void *pointer);

// A module needs no device, so a forked child can unpickle a kernel. A pool would wait for ever for a worker that
// failed there, and not in the call.
static void *borrow(PyObject *object, void (*release)(void *pointer), const char *name) {
    if (is_kind(object, release))
        return release == release_module || check_not_forked() ? ((handle *)object)->pointer : NULL;
    return PyErr_Format(PyExc_TypeError, "expected the handle of a %s, not %R", name, Py_TYPE(object));
}

#define DEFINE(name, type, release)                                                                                    \
    static void release_##name(void *pointer) { release(pointer); }                                                    \
    PyObject *name##_handle(type *pointer, weft_error *error) { return adopt(pointer, release_##name, error); }        \
    bool is_##name(PyObject *object) { return is_kind(object, release_##name); }                                       \
    int as_##name(PyObject *object, type **pointer) {                                                                  \
        return (*pointer = borrow(object, release_##name, #name)) != NULL;                                             \
    }
HANDLE_KINDS(DEFINE)

bool start_handles(PyObject *module) {
    static PyType_Slot slots[] = {{Py_tp_dealloc, deallocate}, {0}};
    static PyType_Spec spec = {"weft._native.Handle", sizeof(handle), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return handle_type && !PyModule_AddType(module, handle_type);
}
