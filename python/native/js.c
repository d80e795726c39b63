// gpu.js kernels and their textures.
#include "native.h"

// A boolean, a float, a texture, or a tuple of kind, element, sizes, components, and a buffer or a host address.
static int as_value(PyObject *object, void *item) {
    weft_js_value *value = item;
    *value = (weft_js_value){.kind = PyBool_Check(object) ? WEFT_JS_KIND_BOOLEAN : WEFT_JS_KIND_NUMBER};
    if (is_texture(object)) {
        value->kind = WEFT_JS_KIND_TEXTURE;
        return as_texture(object, &value->as.texture);
    }
    if (!PyTuple_Check(object)) return PyArg_Parse(object, "d", &value->as.number);
    PyObject *data;
    if (!PyArg_ParseTuple(object, "II(III)IO", &value->kind, &value->element, &value->size[0], &value->size[1],
                          &value->size[2], &value->components, &data))
        return 0;
    return value->kind == WEFT_JS_KIND_BUFFER ? as_buffer(data, &value->as.buffer)
                                              : as_address(data, (void **)&value->as.data);
}

FUNCTION(js_create) {
    weft_js_desc desc = {.struct_size = sizeof desc};
    if (!PyArg_ParseTuple(args, "O&", as_device, &desc.device)) return NULL;
    weft_error *error = NULL;
    weft_js *js;
    UNLOCKED(js = weft_js_create(&desc, &error));
    return js_handle(js, error);
}

FUNCTION(js_kernel_create) {
    weft_js *js;
    weft_js_kernel_desc desc = {.struct_size = sizeof desc};
    if (!PyArg_ParseTuple(args, "O&ss", as_js, &js, &desc.source, &desc.settings)) return NULL;
    weft_error *error = NULL;
    weft_js_kernel *kernel;
    UNLOCKED(kernel = weft_js_kernel_create(js, &desc, &error));
    return js_kernel_handle(kernel, error);
}

FUNCTION(js_kernel_set_constant) {
    weft_js_kernel *kernel;
    const char *name;
    weft_js_value value;
    if (!PyArg_ParseTuple(args, "O&sO&", as_js_kernel, &kernel, &name, as_value, &value)) return NULL;
    weft_error *error = NULL;
    UNLOCKED(weft_js_kernel_set_constant(kernel, name, &value, &error));
    return none_or_raise(error);
}

FUNCTION(js_kernel_configure) {
    weft_js_kernel *kernel;
    const char *settings;
    if (!PyArg_ParseTuple(args, "O&s", as_js_kernel, &kernel, &settings)) return NULL;
    weft_error *error = NULL;
    UNLOCKED(weft_js_kernel_configure(kernel, settings, &error));
    return none_or_raise(error);
}

FUNCTION(js_run) {
    weft_js_kernel *kernel;
    PyObject *given;
    uint32_t count;
    if (!PyArg_ParseTuple(args, "O&O", as_js_kernel, &kernel, &given)) return NULL;
    weft_js_value *values = convert_all(given, sizeof *values, as_value, &count);
    if (!values) return NULL;
    weft_error *error = NULL;
    weft_js_texture *texture;
    UNLOCKED(texture = weft_js_run(kernel, count, values, &error));
    PyMem_Free(values);
    return texture_handle(texture, error);
}

FUNCTION(texture_describe) {
    weft_js_texture *texture;
    if (!PyArg_ParseTuple(args, "O&", as_texture, &texture)) return NULL;
    weft_error *error = NULL;
    weft_js_value shape;
    UNLOCKED(weft_js_texture_shape(texture, &shape, &error));
    if (error) return raise_error(error);
    return Py_BuildValue("I(III)I", shape.kind, shape.size[0], shape.size[1], shape.size[2], shape.components);
}

FUNCTION(texture_parts) {
    weft_js_texture *texture;
    if (!PyArg_ParseTuple(args, "O&", as_texture, &texture)) return NULL;
    PyObject *parts = PyDict_New();
    for (uint32_t i = 0; parts; i++) {
        weft_error *error = NULL;
        weft_js_texture *part = NULL;
        const char *key;
        UNLOCKED(if ((key = weft_js_texture_part_key(texture, i))) part = weft_js_texture_part(texture, key, &error));
        if (!key) break;
        PyObject *handle = texture_handle(part, error);
        if (!handle || PyDict_SetItemString(parts, key, handle)) Py_CLEAR(parts);
        Py_XDECREF(handle);
    }
    return parts;
}

FUNCTION(texture_read) {
    weft_js_texture *texture;
    void *data;
    uint64_t size;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_texture, &texture, as_address, &data, as_u64, &size)) return NULL;
    weft_error *error = NULL;
    UNLOCKED(weft_js_texture_read(texture, data, size, &error));
    return none_or_raise(error);
}

FUNCTION(texture_buffer) {
    weft_js_texture *texture;
    if (!PyArg_ParseTuple(args, "O&", as_texture, &texture)) return NULL;
    weft_error *error = NULL;
    weft_buffer *buffer;
    UNLOCKED(buffer = weft_js_texture_buffer(texture, &error));
    return buffer_handle(buffer, error);
}

PyMethodDef js_methods[] = {
    METHOD(js_create),
    METHOD(js_kernel_create),
    METHOD(js_kernel_set_constant),
    METHOD(js_kernel_configure),
    METHOD(js_run),
    METHOD(texture_describe),
    METHOD(texture_parts),
    METHOD(texture_read),
    METHOD(texture_buffer),
    {0},
};
