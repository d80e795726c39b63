// DLPack's capsules.
#include "dlpack.h"

#define VERSIONED "dltensor_versioned"
#define LEGACY "dltensor"

enum { READ_ONLY = 1, IS_COPIED = 2 };

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager, *deleter;
    uint64_t flags;
    dl_tensor tensor;
};

weft_scalar dl_scalar(const dl_tensor *tensor) {
    enum { SIGNED, UNSIGNED, FLOAT, BOOL = 6, CODES };
    static const weft_scalar scalars[CODES][9] = {
        [SIGNED] = {[1] = WEFT_SCALAR_BYTE, [2] = WEFT_SCALAR_SHORT, [4] = WEFT_SCALAR_INT, [8] = WEFT_SCALAR_LONG},
        [UNSIGNED] =
            {[1] = WEFT_SCALAR_UBYTE, [2] = WEFT_SCALAR_USHORT, [4] = WEFT_SCALAR_UINT, [8] = WEFT_SCALAR_ULONG},
        [FLOAT] = {[2] = WEFT_SCALAR_HALF, [4] = WEFT_SCALAR_FLOAT, [8] = WEFT_SCALAR_DOUBLE},
        [BOOL] = {[1] = WEFT_SCALAR_BOOL},
    };
    bool is_plain = tensor->lanes == 1 && tensor->code < CODES && tensor->bits % 8 == 0 && tensor->bits <= 64;
    return is_plain ? scalars[tensor->code][tensor->bits / 8] : WEFT_SCALAR_NONE;
}

// ---- Reading ----

static PyObject *tuple_of(const int64_t *numbers, int32_t count) {
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        if (!number || PyTuple_SetItem(tuple, i, number)) Py_CLEAR(tuple);
    }
    return tuple;
}

// The capsule is not consumed, so it still owns the tensor, and keeping it keeps the memory.
FUNCTION(dlpack_describe) {
    PyObject *capsule;
    if (!PyArg_ParseTuple(args, "O", &capsule)) return NULL;
    const dl_tensor *tensor;
    bool is_writable = false; // a legacy tensor does not say
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        const struct DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
        if (managed->major != DLPACK_MAJOR)
            return PyErr_Format(PyExc_BufferError, "Weft cannot read a tensor of DLPack %u", managed->major);
        tensor = &managed->tensor;
        is_writable = !(managed->flags & (READ_ONLY | IS_COPIED));
    } else if (!(tensor = PyCapsule_GetPointer(capsule, LEGACY))) {
        return NULL;
    }
    return Py_BuildValue("KINNN", (unsigned long long)(uintptr_t)tensor->data + tensor->byte_offset, dl_scalar(tensor),
                         tuple_of(tensor->shape, tensor->dimensions),
                         tensor->strides ? tuple_of(tensor->strides, tensor->dimensions) : Py_NewRef(Py_None),
                         PyBool_FromLong(is_writable));
}

// ---- Giving ----

static void release_tensor(void *tensor, bool is_versioned) {
    if (may_release()) UNLOCKED(is_versioned ? weft_dlpack_release(tensor) : weft_dlpack_release_legacy(tensor));
}

// A consumer renames the capsule that it takes.
static void release_unused(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, VERSIONED)) release_tensor(PyCapsule_GetPointer(capsule, VERSIONED), true);
    if (PyCapsule_IsValid(capsule, LEGACY)) release_tensor(PyCapsule_GetPointer(capsule, LEGACY), false);
}

static void *export(weft_stream *stream, weft_array *array, weft_buffer *buffer, const weft_dlpack_desc *desc,
                    bool is_versioned, weft_error **error) {
    if (array && is_versioned) return weft_array_to_dlpack(stream, array, desc, error);
    if (array) return weft_array_to_dlpack_legacy(stream, array, desc, error);
    if (is_versioned) return weft_buffer_to_dlpack(stream, buffer, desc, error);
    return weft_buffer_to_dlpack_legacy(stream, buffer, desc, error);
}

static int as_extent(PyObject *object, void *extent) { return as_u64(object, extent); }

FUNCTION(dlpack_export) {
    weft_stream *stream;
    weft_array *array = NULL;
    weft_buffer *buffer = NULL;
    PyObject *source, *given_shape;
    weft_dlpack_desc desc = {.struct_size = sizeof desc};
    int is_versioned;
    if (!PyArg_ParseTuple(args, "O&OOIO&Ip", as_stream, &stream, &source, &given_shape, &desc.scalar, as_address,
                          &desc.cuda_stream, &desc.flags, &is_versioned) ||
        !(is_array(source) ? as_array(source, &array) : as_buffer(source, &buffer)))
        return NULL;
    int64_t *shape = convert_all(given_shape, sizeof *shape, as_extent, &desc.dimensions);
    if (!shape) return NULL;
    desc.shape = shape;
    weft_error *error = NULL;
    void *tensor;
    UNLOCKED(tensor = export(stream, array, buffer, &desc, is_versioned, &error));
    PyMem_Free(shape);
    if (error) return raise_error(error);
    PyObject *capsule = PyCapsule_New(tensor, is_versioned ? VERSIONED : LEGACY, release_unused);
    if (!capsule) release_tensor(tensor, is_versioned);
    return capsule;
}

PyMethodDef dlpack_methods[] = {METHOD(dlpack_describe), METHOD(dlpack_export), {0}};
