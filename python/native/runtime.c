// Devices, streams, buffers and images. A transfer finishes before it returns, so its host memory needs no keeping.
#include "native.h"

// ---- Devices ----

static weft_context *context;

static bool open_context(void) {
    weft_error *error = NULL;
    if (!check_not_forked()) return false;
    if (!context && !(context = weft_context_create(NULL, &error))) raise_error(error);
    note_device_opened(); // even a search loads drivers, which a child cannot use
    return context;
}

FUNCTION(backends) {
    (void)args;
    PyObject *list = open_context() ? PyList_New(0) : NULL;
    for (uint32_t i = 0; list && i < weft_context_backend_count(context); i++) {
        const char *name = weft_context_backend_name(context, i);
        uint32_t count;
        UNLOCKED(count = weft_context_device_count(context, name, NULL));
        PyObject *pair = Py_BuildValue("sI", name, count);
        if (!pair || PyList_Append(list, pair)) Py_CLEAR(list);
        Py_XDECREF(pair);
    }
    return list;
}

FUNCTION(device_open) {
    const char *name;
    if (!PyArg_ParseTuple(args, "z", &name) || !open_context()) return NULL;
    weft_error *error = NULL;
    weft_device *device;
    UNLOCKED(device = weft_device_create(context, WEFT_DEVICE_DESC(.name = name), &error));
    return device_handle(device, error);
}

FUNCTION(device_describe) {
    weft_device *device;
    if (!PyArg_ParseTuple(args, "O&", as_device, &device)) return NULL;
    int32_t type, id;
    weft_device_to_dlpack(device, &type, &id);
    return Py_BuildValue("ssN(ii)", weft_device_backend(device), weft_device_model(device),
                         PyBool_FromLong(weft_device_query(device, WEFT_CAP_HOST_MEMORY) != 0), type, id);
}

// ---- Streams ----

FUNCTION(device_stream) {
    weft_device *device;
    if (!PyArg_ParseTuple(args, "O&", as_device, &device)) return NULL;
    weft_stream_retain(weft_device_stream(device));
    return stream_handle(weft_device_stream(device), NULL);
}

FUNCTION(stream_create) {
    weft_device *device;
    if (!PyArg_ParseTuple(args, "O&", as_device, &device)) return NULL;
    weft_error *error = NULL;
    weft_stream *stream;
    UNLOCKED(stream = weft_stream_create(device, NULL, &error));
    return stream_handle(stream, error);
}

FUNCTION(stream_wrap) {
    weft_device *device;
    PyObject *owner;
    weft_stream_wrap_desc desc = {.struct_size = sizeof desc, .release = give_back};
    if (!PyArg_ParseTuple(args, "O&O&O", as_device, &device, as_address, &desc.cuda_stream, &owner) ||
        !(desc.user = lend(owner)))
        return NULL;
    weft_error *error = NULL;
    weft_stream *stream;
    UNLOCKED(stream = weft_stream_wrap(device, &desc, &error));
    return stream_handle(stream, error);
}

FUNCTION(stream_cuda_handle) {
    weft_stream *stream;
    if (!PyArg_ParseTuple(args, "O&", as_stream, &stream)) return NULL;
    weft_error *error = NULL;
    uint64_t native = 0;
    weft_stream_native(stream, WEFT_NATIVE_CUDA_STREAM, &native, &error);
    return number_or_raise(native, error);
}

FUNCTION(stream_follow) {
    weft_stream *stream, *earlier;
    if (!PyArg_ParseTuple(args, "O&O&", as_stream, &stream, as_stream, &earlier)) return NULL;
    weft_error *error = NULL;
    UNLOCKED({
        weft_event *event = weft_event_create(weft_stream_device(stream), NULL, &error);
        weft_stream_signal(earlier, event, &error);
        weft_stream_wait(stream, event, &error);
        weft_event_release(event);
    });
    return none_or_raise(error);
}

static PyObject *order_with_cuda(PyObject *args, weft_status (*order)(weft_stream *, void *, weft_error **)) {
    weft_stream *stream;
    void *cuda_stream;
    if (!PyArg_ParseTuple(args, "O&O&", as_stream, &stream, as_address, &cuda_stream)) return NULL;
    weft_error *error = NULL;
    UNLOCKED(order(stream, cuda_stream, &error));
    return none_or_raise(error);
}

FUNCTION(stream_follow_cuda) { return order_with_cuda(args, weft_stream_follow_cuda); }
FUNCTION(stream_precede_cuda) { return order_with_cuda(args, weft_stream_precede_cuda); }

// ---- Buffers ----

FUNCTION(buffer_create) {
    weft_device *device;
    weft_buffer_desc desc = {.struct_size = sizeof desc};
    if (!PyArg_ParseTuple(args, "O&O&O&", as_device, &device, as_u64, &desc.size, as_address, &desc.data)) return NULL;
    weft_error *error = NULL;
    weft_buffer *buffer;
    UNLOCKED(buffer = weft_buffer_create(device, &desc, &error));
    return buffer_handle(buffer, error);
}

FUNCTION(buffer_wrap) {
    weft_device *device;
    PyObject *owner;
    weft_buffer_wrap_desc desc = {.struct_size = sizeof desc};
    if (!PyArg_ParseTuple(args, "O&O&O&O", as_device, &device, as_address, &desc.pointer, as_u64, &desc.size, &owner))
        return NULL;
    if (!weft_device_query(device, WEFT_CAP_HOST_MEMORY)) desc.memory = WEFT_MEMORY_CUDA;
    if (owner != Py_None) {
        desc.release = give_back;
        if (!(desc.user = lend(owner))) return NULL;
    }
    weft_error *error = NULL;
    weft_buffer *buffer;
    UNLOCKED(buffer = weft_buffer_wrap(device, &desc, &error));
    return buffer_handle(buffer, error);
}

FUNCTION(buffer_view) {
    weft_buffer *buffer;
    uint64_t offset, size;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_buffer, &buffer, as_u64, &offset, as_u64, &size)) return NULL;
    weft_error *error = NULL;
    weft_buffer *view = weft_buffer_view(buffer, offset, size, &error);
    return buffer_handle(view, error);
}

FUNCTION(buffer_clear) {
    weft_stream *stream;
    weft_buffer *buffer;
    if (!PyArg_ParseTuple(args, "O&O&", as_stream, &stream, as_buffer, &buffer)) return NULL;
    weft_error *error = NULL;
    UNLOCKED(weft_stream_fill(stream, buffer, 0, &error));
    return none_or_raise(error);
}

// ---- Images ----

FUNCTION(image_create) {
    weft_device *device;
    weft_image_desc desc = {.struct_size = sizeof desc};
    if (!PyArg_ParseTuple(args, "O&II(III)O&", as_device, &device, &desc.texel, &desc.storage, &desc.width,
                          &desc.height, &desc.depth, as_address, &desc.data))
        return NULL;
    weft_error *error = NULL;
    weft_image *image;
    UNLOCKED(image = (desc.depth ? weft_volume_create : weft_image_create)(device, &desc, &error));
    return image_handle(image, error);
}

// ---- Transfers of a whole buffer or image ----

static void queue_transfer(weft_stream *stream, const weft_arg *resource, void *host, bool is_upload,
                           weft_error **error) {
    weft_buffer *buffer = resource->as.buffer;
    weft_image *image = resource->as.image;
    if (resource->kind == WEFT_ARG_IMAGE && is_upload)
        weft_stream_upload_image(stream, image, host, weft_image_size(image), error);
    else if (resource->kind == WEFT_ARG_IMAGE)
        weft_stream_download_image(stream, image, host, weft_image_size(image), error);
    else if (is_upload)
        weft_stream_upload(stream, buffer, 0, host, weft_buffer_size(buffer), error);
    else
        weft_stream_download(stream, buffer, 0, host, weft_buffer_size(buffer), error);
}

// The first wait is the one that may be long, and nothing touches the host's memory if it is interrupted.
static PyObject *transfer(PyObject *args, bool is_upload) {
    weft_stream *stream;
    weft_arg resource;
    void *host;
    if (!PyArg_ParseTuple(args, "O&O&O&", as_stream, &stream, as_arg, &resource, as_address, &host) ||
        !wait_for(stream, args))
        return NULL;
    weft_error *error = NULL;
    UNLOCKED({
        queue_transfer(stream, &resource, host, is_upload, &error);
        weft_stream_synchronize(stream, &error);
    });
    return none_or_raise(error);
}

FUNCTION(upload) { return transfer(args, true); }
FUNCTION(download) { return transfer(args, false); }

PyMethodDef runtime_methods[] = {
    METHOD(backends),           METHOD(device_open),
    METHOD(device_describe),    METHOD(device_stream),
    METHOD(stream_create),      METHOD(stream_wrap),
    METHOD(stream_cuda_handle), METHOD(stream_follow),
    METHOD(stream_follow_cuda), METHOD(stream_precede_cuda),
    METHOD(buffer_create),      METHOD(buffer_wrap),
    METHOD(buffer_view),        METHOD(buffer_clear),
    METHOD(image_create),       METHOD(upload),
    METHOD(download),           {0},
};
