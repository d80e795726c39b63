// Parsing, looking at signatures, compiling, and the general dispatch.
#include "native.h"

static int as_text(PyObject *object, void *text) { return PyArg_Parse(object, "s", text); }

FUNCTION(module_parse) {
    weft_source_desc desc = {.struct_size = sizeof desc};
    Py_ssize_t size;
    PyObject *given_defines, *given_directories;
    if (!PyArg_ParseTuple(args, "y#zOOp", &desc.source, &size, &desc.path, &given_defines, &given_directories,
                          &desc.precise))
        return NULL;
    desc.source_size = (size_t)size;
    const char **defines = convert_all(given_defines, sizeof(char *), as_text, &desc.define_count);
    const char **directories =
        defines ? convert_all(given_directories, sizeof(char *), as_text, &desc.include_directory_count) : NULL;
    desc.defines = defines;
    desc.include_directories = directories;
    weft_error *error = NULL;
    weft_module *parsed = NULL;
    if (directories) UNLOCKED(parsed = weft_module_parse(&desc, &error));
    PyMem_Free(defines);
    PyMem_Free(directories);
    return parsed || error ? module_handle(parsed, error) : NULL;
}

// A type goes to Python as its address, which is good while its module lives.
FUNCTION(module_signature) {
    weft_module *parsed;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&z", as_module, &parsed, &name)) return NULL;
    weft_error *error = NULL;
    const weft_signature *signature = weft_module_find_kernel(parsed, name, &error);
    if (error) return raise_error(error);
    uint32_t count = weft_signature_parameter_count(signature);
    PyObject *parameters = PyList_New(count);
    for (uint32_t i = 0; parameters && i < count; i++) {
        PyObject *pair = Py_BuildValue("sn", weft_signature_parameter_name(signature, i),
                                       (Py_ssize_t)weft_signature_parameter_type(signature, i));
        if (!pair || PyList_SetItem(parameters, i, pair)) Py_CLEAR(parameters);
    }
    return Py_BuildValue("sN", weft_signature_name(signature), parameters);
}

FUNCTION(type_describe) {
    const weft_type *type;
    if (!PyArg_ParseTuple(args, "O&", as_address, &type)) return NULL;
    uint32_t count = weft_type_count(type), member_count = weft_type_kind(type) == WEFT_KIND_STRUCT ? count : 0;
    PyObject *members = PyList_New(member_count);
    for (uint32_t i = 0; members && i < member_count; i++) {
        PyObject *member =
            Py_BuildValue("znK", weft_type_member_name(type, i), (Py_ssize_t)weft_type_member_type(type, i),
                          (unsigned long long)weft_type_member_offset(type, i));
        if (!member || PyList_SetItem(members, i, member)) Py_CLEAR(members);
    }
    return Py_BuildValue("IsIKIInNN", weft_type_kind(type), weft_type_name(type), weft_type_scalar(type),
                         (unsigned long long)weft_type_size(type), weft_type_alignment(type), count,
                         (Py_ssize_t)weft_type_element(type), PyBool_FromLong(weft_type_qualifiers(type) & WEFT_CONST),
                         members);
}

FUNCTION(kernel_compile) {
    weft_device *device;
    weft_kernel_desc desc = {.struct_size = sizeof desc};
    if (!PyArg_ParseTuple(args, "O&O&sppp", as_device, &device, as_module, &desc.module, &desc.name, &desc.fast_math,
                          &desc.unchecked, &desc.validate))
        return NULL;
    desc.debug_info = desc.validate;
    weft_error *error = NULL;
    weft_kernel *kernel;
    UNLOCKED(kernel = weft_kernel_compile(device, &desc, &error));
    return kernel_handle(kernel, error);
}

FUNCTION(dispatch) {
    weft_stream *stream;
    weft_kernel *kernel;
    weft_grid grid;
    PyObject *given;
    uint32_t count;
    if (!PyArg_ParseTuple(args, "O&O&O&O", as_stream, &stream, as_kernel, &kernel, as_grid, &grid, &given)) return NULL;
    weft_arg *arguments = convert_args(given, &count);
    if (!arguments) return NULL;
    weft_error *error = NULL;
    UNLOCKED(weft_dispatch(stream, kernel, &grid, count, arguments, &error));
    PyMem_Free(arguments);
    return none_or_raise(error);
}

PyMethodDef kernel_methods[] = {
    METHOD(module_parse),   METHOD(module_signature), METHOD(type_describe),
    METHOD(kernel_compile), METHOD(dispatch),         {0},
};
