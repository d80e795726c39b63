// Python's values as the library's. The package has checked them, so the messages here are plain.
#include "native.h"

int as_u64(PyObject *object, uint64_t *number) {
    PyObject *index = PyNumber_Index(object);
    *number = index ? PyLong_AsUnsignedLongLong(index) : UINT64_MAX;
    Py_XDECREF(index);
    return *number != UINT64_MAX || !PyErr_Occurred();
}

int as_address(PyObject *object, void **address) {
    *address = PyLong_AsVoidPtr(object);
    return *address || !PyErr_Occurred();
}

int as_grid(PyObject *object, weft_grid *grid) {
    *grid = (weft_grid){.dimensions = 1};
    if (!PyTuple_CheckExact(object)) return as_u64(object, &grid->size[0]);
    Py_ssize_t count = PyTuple_Size(object);
    if (count < 1 || count > 3) {
        PyErr_SetString(PyExc_ValueError, "a size has one to three extents");
        return 0;
    }
    grid->dimensions = (uint32_t)count;
    for (Py_ssize_t axis = 0; axis < count; axis++)
        if (!as_u64(PyTuple_GetItem(object, axis), &grid->size[axis])) return 0;
    return 1;
}

int as_arg(PyObject *object, weft_arg *arg) {
    if (PyFloat_Check(object)) {
        *arg = WEFT_ARG(PyFloat_AsDouble(object));
        return 1;
    }
    if (PyLong_Check(object)) {
        int overflow;
        *arg = WEFT_ARG(PyLong_AsLongLongAndOverflow(object, &overflow));
        if (overflow) arg->kind = WEFT_ARG_UNSIGNED;
        return !overflow || as_u64(object, &arg->as.unsigned_integer);
    }
    if (PyBytes_Check(object)) {
        *arg = (weft_arg){WEFT_ARG_BYTES, (uint32_t)PyBytes_Size(object), {.bytes = PyBytes_AsString(object)}};
        return 1;
    }
    *arg = (weft_arg){.kind = is_image(object) ? WEFT_ARG_IMAGE : WEFT_ARG_BUFFER};
    return arg->kind == WEFT_ARG_IMAGE ? as_image(object, &arg->as.image) : as_buffer(object, &arg->as.buffer);
}

void *convert_all(PyObject *tuple, size_t item_size, int (*convert)(PyObject *object, void *item), uint32_t *count) {
    Py_ssize_t size = PyTuple_Size(tuple);
    if (size < 0) return NULL;
    char *items = size <= UINT32_MAX ? PyMem_Calloc((size_t)size, item_size) : NULL;
    if (!items) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < size; i++) {
        if (convert(PyTuple_GetItem(tuple, i), items + i * item_size)) continue;
        PyMem_Free(items);
        return NULL;
    }
    *count = (uint32_t)size;
    return items;
}

static int as_arg_item(PyObject *object, void *item) { return as_arg(object, item); }

weft_arg *convert_args(PyObject *tuple, uint32_t *count) {
    return convert_all(tuple, sizeof(weft_arg), as_arg_item, count);
}
