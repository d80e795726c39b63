// The quickest sound way to the memory of NumPy, PyTorch and CuPy arrays. The package registers each exact type when it
// first meets one, so nothing is imported here, and a subclass with ideas of its own never comes this way.
#include "dlpack.h"

enum { MAX_READERS = 8, MAX_DTYPES = 16 };

typedef struct reader {
    PyTypeObject *type;
    bool (*read)(const struct reader *r, PyObject *object, bool is_written, array_view *view);
    const dl_exchange_api *api;               // PyTorch's
    PyObject *is_grad_enabled, *note_changes; // likewise
    PyObject *current_stream;                 // CuPy's
} reader;

static reader readers[MAX_READERS];
static size_t reader_count;

// NumPy has one object for each plain type in the machine's byte order, and CuPy uses those too.
static struct {
    PyObject *object;
    weft_scalar scalar;
} dtypes[MAX_DTYPES];
static size_t dtype_count;

#define NAMES(X) X(dtype) X(data) X(ptr) X(device_id) X(shape) X(_c_contiguous) X(requires_grad) X(is_neg)
#define FIELD(name) PyObject *name;
static struct { NAMES(FIELD) } names;

// ---- Helpers, which may leave an exception ----

// Takes the reference, which may be NULL.
static bool is_same(PyObject *result, PyObject *expected) {
    Py_XDECREF(result);
    return result == expected;
}

static bool read_integer(PyObject *object, PyObject *name, int64_t *number) {
    PyObject *value = PyObject_GetAttr(object, name);
    *number = value ? PyLong_AsLong(value) : -1;
    Py_XDECREF(value);
    return *number >= 0;
}

static bool read_dtype(PyObject *array, weft_scalar *scalar) {
    PyObject *dtype = PyObject_GetAttr(array, names.dtype);
    size_t i = 0;
    while (i < dtype_count && dtypes[i].object != dtype) i++;
    Py_XDECREF(dtype);
    if (i < dtype_count) *scalar = dtypes[i].scalar;
    return i < dtype_count;
}

// ---- Readers ----

// No format is asked for, which NumPy would have to spell out each time.
static bool read_numpy(const reader *r, PyObject *array, bool is_written, array_view *view) {
    (void)r;
    Py_buffer buffer;
    if (!read_dtype(array, &view->scalar) ||
        PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS | (is_written ? PyBUF_WRITABLE : 0)))
        return false;
    view->pointer = buffer.buf;
    view->size = (uint64_t)buffer.len;
    view->last_extent = buffer.ndim ? buffer.shape[buffer.ndim - 1] : 0;
    view->place = ON_HOST;
    PyBuffer_Release(&buffer);
    return true;
}

static bool read_cupy(const reader *r, PyObject *array, bool is_written, array_view *view) {
    (void)r, (void)is_written;
    if (!read_dtype(array, &view->scalar) || !is_same(PyObject_GetAttr(array, names._c_contiguous), Py_True))
        return false;
    int64_t address = 0;
    PyObject *data = PyObject_GetAttr(array, names.data);
    bool is_found =
        data && read_integer(data, names.ptr, &address) && read_integer(data, names.device_id, &view->place);
    Py_XDECREF(data);
    PyObject *shape = is_found ? PyObject_GetAttr(array, names.shape) : NULL;
    if (!shape) return false;
    view->pointer = (void *)address;
    view->size = weft_type_size(weft_scalar_type(view->scalar));
    view->last_extent = 0;
    for (Py_ssize_t axis = 0, count = PyTuple_Size(shape); axis < count; axis++) {
        view->last_extent = PyLong_AsLong(PyTuple_GetItem(shape, axis));
        view->size *= (uint64_t)view->last_extent;
    }
    Py_DECREF(shape);
    return !PyErr_Occurred();
}

static bool read_tensor(const dl_tensor *tensor, array_view *view) {
    int64_t count = 1;
    for (int32_t axis = tensor->dimensions; axis--; count *= tensor->shape[axis])
        if (tensor->strides && tensor->shape[axis] != 1 && tensor->strides[axis] != count) return false;
    view->pointer = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    view->size = (uint64_t)count * (tensor->bits / 8);
    view->scalar = dl_scalar(tensor);
    view->last_extent = tensor->dimensions ? tensor->shape[tensor->dimensions - 1] : 0;
    view->place = tensor->device_type == DLPACK_CPU ? ON_HOST : tensor->device_id;
    return tensor->device_type == DLPACK_CPU || tensor->device_type == DLPACK_CUDA;
}

// Autograd must hear of a write, or a backward pass would use a saved tensor that has changed.
static bool note_write(const reader *r, PyObject *tensor) {
    PyObject *changed = PyTuple_Pack(1, tensor);
    bool is_noted = changed && is_same(PyObject_CallFunctionObjArgs(r->note_changes, changed, NULL), Py_None);
    Py_XDECREF(changed);
    return is_noted;
}

static bool read_torch(const reader *r, PyObject *object, bool is_written, array_view *view) {
    dl_tensor tensor;
    if (!is_same(PyObject_GetAttr(object, names.requires_grad), Py_False) &&
        (PyErr_Occurred() || !is_same(PyObject_CallNoArgs(r->is_grad_enabled), Py_False)))
        return false;
    // A lazily negated view holds the opposites of its values.
    return is_same(PyObject_CallMethodObjArgs(object, names.is_neg, NULL), Py_False) &&
           !r->api->view(object, &tensor) && read_tensor(&tensor, view) && (!is_written || note_write(r, object));
}

bool read_array(PyObject *object, bool is_written, array_view *view) {
    const reader *r = readers;
    while (r < readers + reader_count && r->type != Py_TYPE(object)) r++;
    view->reader = r;
    if (r < readers + reader_count && r->read(r, object, is_written, view)) return view->pointer && view->size;
    return false;
}

bool read_stream(const array_view *view, void **cuda_stream) {
    const reader *r = view->reader;
    if (r->api) return !r->api->current_stream(DLPACK_CUDA, (int32_t)view->place, cuda_stream);
    PyObject *ordinal = PyLong_FromLong(view->place);
    PyObject *stream = ordinal ? PyObject_CallFunctionObjArgs(r->current_stream, ordinal, NULL) : NULL;
    int64_t address = 0;
    bool is_found = stream && read_integer(stream, names.ptr, &address);
    Py_XDECREF(ordinal);
    Py_XDECREF(stream);
    *cuda_stream = (void *)address;
    return is_found;
}

// ---- Registering. What is registered is kept for ever. ----

static PyObject *add_reader(const reader *r) {
    if (reader_count < MAX_READERS) {
        readers[reader_count++] = *r;
        Py_INCREF((PyObject *)r->type);
        Py_XINCREF(r->is_grad_enabled);
        Py_XINCREF(r->note_changes);
        Py_XINCREF(r->current_stream);
    }
    Py_RETURN_NONE;
}

FUNCTION(register_dtype) {
    PyObject *dtype;
    weft_scalar scalar;
    if (!PyArg_ParseTuple(args, "OI", &dtype, &scalar)) return NULL;
    if (dtype_count < MAX_DTYPES) {
        dtypes[dtype_count].object = Py_NewRef(dtype);
        dtypes[dtype_count++].scalar = scalar;
    }
    Py_RETURN_NONE;
}

FUNCTION(register_numpy) {
    reader r = {.read = read_numpy};
    return PyArg_ParseTuple(args, "O!", &PyType_Type, &r.type) ? add_reader(&r) : NULL;
}

FUNCTION(register_cupy) {
    reader r = {.read = read_cupy};
    return PyArg_ParseTuple(args, "O!O", &PyType_Type, &r.type, &r.current_stream) ? add_reader(&r) : NULL;
}

FUNCTION(register_torch) {
    reader r = {.read = read_torch};
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O!OOO", &PyType_Type, &r.type, &capsule, &r.is_grad_enabled, &r.note_changes) ||
        !(r.api = PyCapsule_GetPointer(capsule, "dlpack_exchange_api")))
        return NULL;
    while (r.api && r.api->major != DLPACK_MAJOR) r.api = r.api->older;
    return r.api && r.api->view ? add_reader(&r) : Py_NewRef(Py_None);
}

bool start_readers(void) {
#define INTERN(name) (names.name = PyUnicode_InternFromString(#name)) &&
    return NAMES(INTERN) true;
}

PyMethodDef reader_methods[] = {
    METHOD(register_dtype), METHOD(register_numpy), METHOD(register_cupy), METHOD(register_torch), {0},
};
