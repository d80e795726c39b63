// The base of weft.Kernel, whose call is the short way of a launch. It takes only the usual case: numbers, and arrays
// that suit their parameters as they are, all in one place and on one stream, where the kernel has run before. Anything
// else, and so every mistake, goes to the package's _launch(), which has the rules in full.
#include "native.h"

enum { MAX_PARAMETERS = 64, MAX_ROUTES = 16, WRAP_BITS = 10 };

typedef enum passing { AS_INTEGER, AS_REAL, AS_BYTES, AS_ARRAY, AS_OTHER } passing;

typedef struct parameter {
    uint32_t passing;
    weft_scalar scalar;   // of an array
    uint32_t last_extent; // that it must have. 0: any
    uint32_t alignment;
    int is_written;
} parameter;

// How to launch on arrays in one place.
typedef struct route {
    int64_t place;
    weft_kernel *kernel;
    weft_stream *stream;    // the device's own
    PyObject *cuda_streams; // the device's wrapped ones, by their addresses
    PyObject *owner;        // of those three
    int waits;
} route;

typedef struct launcher {
    PyObject base;
    Py_ssize_t parameter_count; // -1 if there are too many for the short way
    size_t route_count;         // routes are only ever added, so a launch may use one without the GIL
    parameter parameters[MAX_PARAMETERS];
    route routes[MAX_ROUTES];
} launcher;

// The base of weft.Buffer.
typedef struct resident {
    PyObject base;
    PyObject *handle;
    weft_buffer *buffer;
    weft_scalar scalar;
    int64_t last_extent;
} resident;

// One launch, as its arguments are read.
typedef struct launch {
    int64_t place;
    const struct reader *stream_reader; // the last that was asked
    void *cuda_stream;
    PyObject *packed; // a list that owns the bytes of values, or NULL
    weft_arg args[MAX_PARAMETERS];
    array_view views[MAX_PARAMETERS]; // where an arg is a buffer that has yet to be wrapped
} launch;

static PyTypeObject *resident_type, *numpy_integer, *numpy_real;
static PyObject *size_name, *launch_name;

// ---- Arguments ----

static bool read_number(PyObject *object, passing how, weft_arg *arg) {
    if (PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object))
        return as_arg(object, arg); // the library refuses what does not fit
    PyObject *number = NULL;
    if (PyObject_TypeCheck(object, numpy_integer))
        number = PyNumber_Index(object);
    else if (how == AS_REAL && PyObject_TypeCheck(object, numpy_real))
        number = PyNumber_Float(object);
    bool is_read = number && as_arg(number, arg);
    Py_XDECREF(number);
    return is_read;
}

static bool read_bytes(PyObject *self, launch *l, Py_ssize_t index, PyObject *object) {
    if (!l->packed && !(l->packed = PyList_New(0))) return false;
    PyObject *bytes = PyObject_CallMethod(self, "_pack", "nO", index, object);
    bool is_read = bytes && !PyList_Append(l->packed, bytes) && as_arg(bytes, &l->args[index]);
    Py_XDECREF(bytes);
    return is_read;
}

static bool has_same_stream(launch *l, const array_view *view) {
    if (view->reader == l->stream_reader) return true;
    void *cuda_stream;
    if (!read_stream(view, &cuda_stream) || (l->stream_reader && cuda_stream != l->cuda_stream)) return false;
    l->stream_reader = view->reader;
    l->cuda_stream = cuda_stream;
    return true;
}

static bool read_memory(launch *l, const parameter *p, Py_ssize_t index, PyObject *object) {
    array_view *view = &l->views[index];
    l->args[index] = (weft_arg){.kind = WEFT_ARG_BUFFER};
    if (read_array(object, p->is_written, view)) {
        if ((uintptr_t)view->pointer & (p->alignment - 1)) return false;
        if (view->place != ON_HOST && !has_same_stream(l, view)) return false;
    } else if (PyObject_TypeCheck(object, resident_type) && ((resident *)object)->buffer) {
        const resident *r = (resident *)object;
        l->args[index].as.buffer = r->buffer;
        *view = (array_view){
            .scalar = r->scalar, .last_extent = r->last_extent, .place = (intptr_t)weft_buffer_device(r->buffer)};
    } else {
        return false;
    }
    if (l->place == NOWHERE) l->place = view->place;
    return view->place == l->place && view->scalar == p->scalar &&
           (!p->last_extent || view->last_extent == p->last_extent);
}

static bool read_arguments(launcher *self, PyObject *args, launch *l) {
    for (Py_ssize_t i = 0; i < self->parameter_count; i++) {
        const parameter *p = &self->parameters[i];
        PyObject *object = PyTuple_GetItem(args, i);
        l->views[i].pointer = NULL;
        bool is_read = p->passing == AS_ARRAY ? read_memory(l, p, i, object)
                       : p->passing == AS_BYTES
                           ? read_bytes(&self->base, l, i, object)
                           : p->passing != AS_OTHER && read_number(object, p->passing, &l->args[i]);
        if (!is_read) return false;
    }
    return true;
}

// ---- Launching ----

static const route *route_to(const launcher *self, int64_t place) {
    for (const route *r = self->routes; r < self->routes + self->route_count; r++)
        if (r->place == place) return r;
    return NULL;
}

// A reference to the handle, or NULL. The package may drop it from the table while the GIL is released.
static PyObject *find_cuda_stream(const route *r, void *cuda_stream) {
    PyObject *key = PyLong_FromVoidPtr(cuda_stream ? cuda_stream : WEFT_CUDA_LEGACY_STREAM);
    PyObject *found = key ? PyDict_GetItemWithError(r->cuda_streams, key) : NULL;
    Py_XDECREF(key);
    return Py_XNewRef(found);
}

// A new reference, or NULL. A program launches on the same few arrays again and again, so their buffers are remembered.
// One is only an address and a size, and so does no harm once its array has gone.
static weft_buffer *wrap(weft_device *device, const array_view *view) {
    static struct remembered {
        weft_device *device;
        void *pointer;
        uint64_t size;
        weft_buffer *buffer;
    } table[1 << WRAP_BITS];
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    struct remembered *slot = &table[((uintptr_t)view->pointer + view->size) * golden_ratio >> (64 - WRAP_BITS)];
    if (!slot->buffer || slot->pointer != view->pointer || slot->size != view->size || slot->device != device) {
        weft_buffer_release(slot->buffer);
        weft_memory memory = view->place == ON_HOST ? WEFT_MEMORY_HOST : WEFT_MEMORY_CUDA;
        weft_buffer *buffer = weft_buffer_wrap(
            device, WEFT_BUFFER_WRAP_DESC(.pointer = view->pointer, .size = view->size, .memory = memory), NULL);
        *slot = (struct remembered){device, view->pointer, view->size, buffer};
    }
    weft_buffer_retain(slot->buffer);
    return slot->buffer;
}

// The arrays need no keeping. On the host the call waits, and on a GPU the kernel is on the stream that orders their
// reuse, as one of their own library's would be.
static bool dispatch(const route *r, weft_stream *stream, const weft_grid *grid, launch *l, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (l->views[i].pointer) l->args[i].as.buffer = wrap(weft_stream_device(stream), &l->views[i]);
    weft_status status;
    UNLOCKED(status = weft_dispatch(stream, r->kernel, grid, count, l->args, NULL));
    for (uint32_t i = 0; i < count; i++)
        if (l->views[i].pointer) weft_buffer_release(l->args[i].as.buffer);
    return !status;
}

// Yields the route that it took, or NULL if nothing was queued.
static const route *try_launch(launcher *self, PyObject *args, PyObject *keywords, launch *l) {
    PyObject *size = keywords && PyDict_Size(keywords) == 1 ? PyDict_GetItemWithError(keywords, size_name) : NULL;
    weft_grid grid;
    if (!size || !self->route_count || PyTuple_Size(args) != self->parameter_count || !check_not_forked() ||
        !as_grid(size, &grid) || !read_arguments(self, args, l))
        return NULL;
    const route *r = route_to(self, l->place);
    if (!r) return NULL;
    weft_stream *stream = r->stream;
    PyObject *wrapped = l->stream_reader ? find_cuda_stream(r, l->cuda_stream) : NULL;
    bool is_queued = (!l->stream_reader || (wrapped && as_stream(wrapped, &stream))) &&
                     dispatch(r, stream, &grid, l, (uint32_t)self->parameter_count);
    Py_XDECREF(wrapped);
    return is_queued ? r : NULL;
}

static PyObject *call(PyObject *self, PyObject *args, PyObject *keywords) {
    launch l;
    l.place = NOWHERE;
    l.stream_reader = l.cuda_stream = l.packed = NULL;
    const route *r = try_launch((launcher *)self, args, keywords, &l);
    Py_XDECREF(l.packed);
    if (r) return !r->waits || wait_for(r->stream, args) ? Py_NewRef(Py_None) : NULL;

    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return NULL;
    PyErr_Clear();
    PyObject *general = PyObject_GetAttr(self, launch_name);
    PyObject *result = general ? PyObject_Call(general, args, keywords) : NULL;
    Py_XDECREF(general);
    return result;
}

// ---- Setting up ----

static PyObject *set_parameters(PyObject *object, PyObject *list) {
    launcher *self = (launcher *)object;
    Py_ssize_t count = PyList_Size(list);
    if (count < 0) return NULL;
    self->parameter_count = -1;
    for (Py_ssize_t i = 0; i < count && i < MAX_PARAMETERS; i++) {
        parameter *p = &self->parameters[i];
        if (!PyArg_Parse(PyList_GetItem(list, i), "(IIIIp)", &p->passing, &p->scalar, &p->last_extent, &p->alignment,
                         &p->is_written))
            return NULL;
    }
    if (count <= MAX_PARAMETERS) self->parameter_count = count;
    Py_RETURN_NONE;
}

// With no place, it is for the Buffers of the stream's device.
static PyObject *add_route(PyObject *object, PyObject *args) {
    launcher *self = (launcher *)object;
    route r = {.owner = args};
    PyObject *place;
    if (!PyArg_ParseTuple(args, "OO&O&O!p", &place, as_kernel, &r.kernel, as_stream, &r.stream, &PyDict_Type,
                          &r.cuda_streams, &r.waits))
        return NULL;
    r.place = place == Py_None ? (intptr_t)weft_stream_device(r.stream) : PyLong_AsLongLong(place);
    if (PyErr_Occurred()) return NULL;
    if (self->route_count < MAX_ROUTES && !route_to(self, r.place)) {
        Py_INCREF(r.owner);
        self->routes[self->route_count++] = r;
    }
    Py_RETURN_NONE;
}

static void deallocate_launcher(PyObject *object) {
    launcher *self = (launcher *)object;
    while (self->route_count) Py_DECREF(self->routes[--self->route_count].owner);
    free_instance(object);
}

static PyObject *settle(PyObject *object, PyObject *args) {
    resident *self = (resident *)object;
    PyObject *handle;
    if (self->handle) return PyErr_Format(PyExc_TypeError, "a buffer cannot be initialised twice");
    if (!PyArg_ParseTuple(args, "OIO&", &handle, &self->scalar, as_u64, &self->last_extent) ||
        !as_buffer(handle, &self->buffer))
        return NULL;
    self->handle = Py_NewRef(handle);
    Py_RETURN_NONE;
}

static void deallocate_resident(PyObject *object) {
    Py_XDECREF(((resident *)object)->handle);
    free_instance(object);
}

static PyTypeObject *add_type(PyObject *module, const char *name, int size, PyType_Slot *slots) {
    PyObject *type = PyType_FromSpec(&(PyType_Spec){name, size, 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots});
    return type && !PyModule_AddType(module, (PyTypeObject *)type) ? (PyTypeObject *)type : NULL;
}

bool start_launcher(PyObject *module) {
    static PyMethodDef launcher_methods[] = {
        {"_set_parameters", set_parameters, METH_O, NULL}, {"_add_route", add_route, METH_VARARGS, NULL}, {0}};
    static PyMethodDef resident_methods[] = {{"_settle", settle, METH_VARARGS, NULL}, {0}};
    PyType_Slot launcher_slots[] = {
        {Py_tp_call, call}, {Py_tp_methods, launcher_methods}, {Py_tp_dealloc, deallocate_launcher}, {0}};
    PyType_Slot resident_slots[] = {{Py_tp_methods, resident_methods}, {Py_tp_dealloc, deallocate_resident}, {0}};
    PyObject *numpy = PyImport_ImportModule("numpy");
    bool is_whole = numpy && (numpy_integer = (PyTypeObject *)PyObject_GetAttrString(numpy, "integer")) &&
                    (numpy_real = (PyTypeObject *)PyObject_GetAttrString(numpy, "floating")) &&
                    (size_name = PyUnicode_InternFromString("size")) &&
                    (launch_name = PyUnicode_InternFromString("_launch")) &&
                    add_type(module, "weft._native.Launcher", sizeof(launcher), launcher_slots) &&
                    (resident_type = add_type(module, "weft._native.Resident", sizeof(resident), resident_slots));
    Py_XDECREF(numpy);
    return is_whole;
}
