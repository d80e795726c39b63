// Lazy arrays. A failed one never reaches Python: its error is raised where it is built.
#include "native.h"

// Builds an array without the GIL, and yields its handle.
#define RETURN_BUILT(expression, cleanup)                                                                              \
    do {                                                                                                               \
        weft_error *error = NULL;                                                                                      \
        weft_array *built;                                                                                             \
        UNLOCKED(weft_array_check(built = (expression), &error));                                                      \
        cleanup;                                                                                                       \
        return array_handle(built, error);                                                                             \
    } while (0)

static int as_array_item(PyObject *object, void *item) { return as_array(object, item); }
static int as_double(PyObject *object, void *item) { return PyArg_Parse(object, "d", item); }

static int as_binding(PyObject *object, void *item) {
    weft_array_binding *binding = item;
    binding->narrows_doubles = true;
    return PyArg_ParseTuple(object, "sO&", &binding->name, as_array, &binding->array);
}

// ---- Building ----

static int as_data(PyObject *object, weft_array_desc *desc) {
    if (is_array(object)) return as_array(object, &desc->source);
    return is_buffer(object) ? as_buffer(object, &desc->buffer) : as_address(object, (void **)&desc->data);
}

// The data is a host address, a buffer or another array. With a stream, a buffer is copied there.
FUNCTION(array_create) {
    weft_array_desc desc = {.struct_size = sizeof desc};
    weft_stream *stream = NULL;
    if (!PyArg_ParseTuple(args, "O&O&III|O&", as_data, &desc, as_u64, &desc.length, &desc.size, &desc.dtype,
                          &desc.flags, as_stream, &stream))
        return NULL;
    RETURN_BUILT(stream ? weft_array_snapshot(stream, &desc) : weft_array_create(&desc), );
}

FUNCTION(array_number) {
    double number;
    if (!PyArg_ParseTuple(args, "d", &number)) return NULL;
    RETURN_BUILT(weft_array_number(number), );
}

FUNCTION(array_list) {
    uint32_t count;
    double *numbers = convert_all(args, sizeof *numbers, as_double, &count);
    if (!numbers) return NULL;
    RETURN_BUILT(weft_array_list(count, numbers), PyMem_Free(numbers));
}

// The operation is a name or a row function.
FUNCTION(array_apply) {
    PyObject *operation, *given;
    weft_row_function *function = NULL;
    const char *name = NULL;
    uint32_t count;
    if (!PyArg_ParseTuple(args, "OO", &operation, &given) ||
        !(is_row_function(operation) ? as_row_function(operation, &function) : PyArg_Parse(operation, "s", &name)))
        return NULL;
    weft_array **operands = convert_all(given, sizeof(weft_array *), as_array_item, &count);
    if (!operands) return NULL;
    RETURN_BUILT(function ? weft_array_map(function, count, operands) : weft_array_apply(name, count, operands),
                 PyMem_Free(operands));
}

FUNCTION(array_parse) {
    const char *text;
    PyObject *given;
    uint32_t count;
    if (!PyArg_ParseTuple(args, "sO", &text, &given)) return NULL;
    weft_array_binding *bindings = convert_all(given, sizeof *bindings, as_binding, &count);
    if (!bindings) return NULL;
    RETURN_BUILT(weft_array_parse(text, count, bindings), PyMem_Free(bindings));
}

FUNCTION(array_convert) {
    weft_array *array;
    weft_dtype dtype;
    if (!PyArg_ParseTuple(args, "O&I", as_array, &array, &dtype)) return NULL;
    RETURN_BUILT(weft_array_convert(array, dtype, WEFT_ROUND_TRUNCATE), );
}

FUNCTION(row_function_create) {
    weft_row_function_desc desc = {.struct_size = sizeof desc};
    if (!PyArg_ParseTuple(args, "szI", &desc.source, &desc.name, &desc.language)) return NULL;
    weft_error *error = NULL;
    weft_row_function *function;
    UNLOCKED(function = weft_row_function_create(&desc, &error));
    return row_function_handle(function, error);
}

FUNCTION(array_describe) {
    weft_array *array;
    if (!PyArg_ParseTuple(args, "O&", as_array, &array)) return NULL;
    return Py_BuildValue("IKII", weft_array_dtype(array), (unsigned long long)weft_array_length(array),
                         weft_array_size(array), weft_array_get_flags(array));
}

// ---- Evaluating ----

FUNCTION(array_evaluate) {
    weft_stream *stream;
    PyObject *given;
    uint32_t count;
    if (!PyArg_ParseTuple(args, "O&O", as_stream, &stream, &given)) return NULL;
    weft_array **arrays = convert_all(given, sizeof(weft_array *), as_array_item, &count);
    if (!arrays) return NULL;
    weft_error *error = NULL;
    UNLOCKED(weft_array_evaluate(stream, count, arrays, &error));
    PyMem_Free(arrays);
    return none_or_raise(error);
}

FUNCTION(array_read) {
    weft_stream *stream;
    weft_array *array;
    void *data;
    uint64_t size;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", as_stream, &stream, as_array, &array, as_address, &data, as_u64, &size) ||
        !wait_for(stream, args))
        return NULL;
    weft_error *error = NULL;
    UNLOCKED(weft_array_read(stream, array, 0, weft_array_length(array), data, size, &error));
    return none_or_raise(error);
}

static weft_buffer *packed_rows(weft_stream *stream, weft_array *array, weft_error **error) {
    uint64_t row = (uint64_t)weft_array_size(array) * weft_dtype_width(weft_array_dtype(array)), stride = 0;
    weft_array_evaluate(stream, 1, &array, error);
    weft_buffer *rows = weft_array_buffer(array, &stride, error);
    if (rows && stride == row) return rows;
    weft_buffer_release(rows);
    rows =
        weft_buffer_create(weft_stream_device(stream), WEFT_BUFFER_DESC(.size = row * weft_array_length(array)), error);
    weft_array_copy_to(stream, array, rows, 0, 0, error);
    return rows;
}

// For a kernel to read.
FUNCTION(array_buffer) {
    weft_stream *stream;
    weft_array *array;
    if (!PyArg_ParseTuple(args, "O&O&", as_stream, &stream, as_array, &array)) return NULL;
    weft_error *error = NULL;
    weft_buffer *buffer;
    UNLOCKED(buffer = packed_rows(stream, array, &error));
    return buffer_handle(buffer, error);
}

PyMethodDef array_methods[] = {
    METHOD(array_create), METHOD(array_number),        METHOD(array_list),     METHOD(array_apply),
    METHOD(array_parse),  METHOD(array_convert),       METHOD(array_describe), METHOD(array_evaluate),
    METHOD(array_read),   METHOD(row_function_create), METHOD(array_buffer),   {0},
};
