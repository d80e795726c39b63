#include "native.h"

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "weft._native", .m_size = -1};

PyMODINIT_FUNC PyInit__native(void); // NOLINT(readability-identifier-naming): Python's name for it
PyMODINIT_FUNC PyInit__native(void) {
    PyMethodDef *const parts[] = {process_methods, runtime_methods, kernel_methods, reader_methods,
                                  dlpack_methods,  array_methods,   graph_methods,  js_methods};
    PyObject *module = PyModule_Create(&definition);
    bool is_whole = module && start_process() && start_handles(module) && start_readers() && start_launcher(module) &&
                    !PyModule_AddStringConstant(module, "VERSION", weft_version());
    for (size_t i = 0; is_whole && i < sizeof parts / sizeof parts[0]; i++)
        is_whole = !PyModule_AddFunctions(module, parts[i]);
    if (!is_whole) Py_CLEAR(module);
    return module;
}
