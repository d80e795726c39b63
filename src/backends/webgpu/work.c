// Giving work to wgpu-native, and catching what it has to say of it.
#include "backends/webgpu/device.h"

#include <string.h>

enum { LONGEST_MESSAGE = 2000 };

// wgpu-native gives the device up if it has no memory for its own staging, so from this size on Weft makes that.
enum { OWN_STAGING = 256 << 10 };

// ---- Errors ----

static bool says(wg_string message, const char *words) {
    return message.data && memmem(message.data, message.length, words, strlen(words));
}

// wgpu-native takes a loss, and most of the driver's failures to allocate, for errors of validation.
void weft__webgpu_on_error(const wg_handle *device, uint32_t type, wg_string message, void *data, void *unused) {
    (void)device, (void)unused;
    weft__webgpu_device *d = data;
    if (says(message, "device is lost"))
        weft__fail(&d->loss, WEFT_ERR_DEVICE, "the device was lost");
    else if (type == WG_ERROR_OUT_OF_MEMORY || says(message, "Not enough memory left"))
        weft__fail(&d->trouble, WEFT_ERR_OUT_OF_MEMORY, "the device is out of memory");
    else if (type != WG_ERROR_NONE)
        weft__fail(&d->trouble, WEFT_ERR_DEVICE, "%.*s",
                   (int)(message.length < LONGEST_MESSAGE ? message.length : LONGEST_MESSAGE),
                   message.data ? message.data : "");
}

void weft__webgpu_on_loss(const wg_handle *device, uint32_t reason, wg_string message, void *data, void *unused) {
    (void)device, (void)reason, (void)message, (void)unused;
    weft__fail(&((weft__webgpu_device *)data)->loss, WEFT_ERR_DEVICE, "the device was lost");
}

static void on_scope(uint32_t status, uint32_t type, wg_string message, void *data, void *unused) {
    if (status == WG_SUCCESS) weft__webgpu_on_error(NULL, type, message, data, unused);
}

static void push_scopes(weft__webgpu_device *d) {
    d->api.scope_push(d->handle, WG_FILTER_VALIDATION);
    d->api.scope_push(d->handle, WG_FILTER_OUT_OF_MEMORY);
}

// wgpu-native calls back at once.
static void pop_scopes(weft__webgpu_device *d) {
    wg_callback callback = {.mode = WG_CALLBACK_SPONTANEOUS, .function = (void (*)(void))on_scope, .data = d};
    d->api.scope_pop(d->handle, callback);
    d->api.scope_pop(d->handle, callback);
}

static bool is_troubled(const weft__webgpu_device *d) { return d->trouble || d->loss; }

bool weft__webgpu_is_well(weft__webgpu_device *d) {
    pop_scopes(d);
    push_scopes(d);
    return !is_troubled(d);
}

weft__webgpu_device *weft__webgpu_begin(weft__device *device) {
    weft__webgpu_device *d = weft__webgpu_device_of(device);
    pthread_mutex_lock(&d->lock);
    d->host_mode = weft__float_mode_enter();
    push_scopes(d);
    return d;
}

weft_status weft__webgpu_end(weft__webgpu_device *d, weft__queue *queue, const char *action, weft_error **error) {
    if (d->encoder) weft__webgpu_submit(d);
    pop_scopes(d);
    if (queue) ((weft__webgpu_queue *)queue)->last = d->submitted;
    const weft_error *cause = d->loss ? d->loss : d->trouble;
    weft_status status = weft_error_status(cause);
    if (cause) status = weft__fail(error, status, "webgpu: cannot %s: %s", action, weft_error_message(cause));
    weft_error_release(d->trouble);
    d->trouble = NULL;
    weft__float_mode_leave(d->host_mode);
    pthread_mutex_unlock(&d->lock);
    return status;
}

// ---- Buffers ----

void weft__webgpu_drop(weft__webgpu_device *d, wg_handle buffer) {
    if (buffer) d->api.buffer_release(buffer);
}

static wg_handle create(weft__webgpu_device *d, uint64_t usage, uint64_t size, void **contents) {
    if (is_troubled(d)) return NULL;
    wg_buffer_desc desc = {.usage = usage, .size = weft__align_up(size, 4), .is_mapped = contents != NULL};
    wg_handle buffer = d->api.buffer_create(d->handle, &desc);
    if (!weft__webgpu_is_well(d)) {
        weft__webgpu_drop(d, buffer);
        return NULL;
    }
    if (contents) *contents = d->api.buffer_to_write(buffer, 0, desc.size);
    return buffer;
}

wg_handle weft__webgpu_buffer(weft__webgpu_device *d, uint64_t usage, uint64_t size) {
    return create(d, usage, size, NULL);
}

wg_handle weft__webgpu_staging(weft__webgpu_device *d, uint64_t size, void **contents) {
    return create(d, WG_USAGE_MAP_WRITE | WG_USAGE_COPY_FROM, size, contents);
}

static void write_through_staging(weft__webgpu_device *d, wg_handle to, uint64_t offset, const void *data,
                                  uint64_t size) {
    void *contents = NULL;
    wg_handle staging = weft__webgpu_staging(d, size, &contents);
    if (!contents) return;
    memcpy(contents, data, size);
    d->api.buffer_unmap(staging);
    weft__webgpu_copy_words(d, to, offset, staging, 0, weft__align_up(size, 4));
    weft__webgpu_drop(d, staging);
}

wg_handle weft__webgpu_storage(weft__webgpu_device *d, uint64_t size, const void *data) {
    void *contents = NULL;
    wg_handle buffer = create(d, WG_USAGE_STORAGE | WG_USAGE_COPY_FROM | WG_USAGE_COPY_TO, size,
                              data && size < OWN_STAGING ? &contents : NULL);
    if (contents) {
        memcpy(contents, data, size);
        d->api.buffer_unmap(buffer);
    } else if (data) {
        write_through_staging(d, buffer, 0, data, size);
    }
    return buffer;
}

// ---- Commands ----

wg_handle weft__webgpu_encoder(weft__webgpu_device *d) {
    if (!d->encoder && !is_troubled(d)) d->encoder = d->api.encoder_create(d->handle, NULL);
    return weft__webgpu_is_well(d) ? d->encoder : NULL;
}

void weft__webgpu_copy_words(weft__webgpu_device *d, wg_handle to, uint64_t to_offset, wg_handle from,
                             uint64_t from_offset, uint64_t size) {
    if (weft__webgpu_encoder(d)) d->api.encoder_copy(d->encoder, from, from_offset, to, to_offset, size);
}

void weft__webgpu_write_words(weft__webgpu_device *d, wg_handle to, uint64_t offset, const void *data, uint64_t size) {
    if (size >= OWN_STAGING)
        write_through_staging(d, to, offset, data, size);
    else if (weft__webgpu_encoder(d))
        d->api.queue_write(d->queue, to, offset, data, size);
}

static void on_done(uint32_t status, void *data, void *serial) {
    (void)status;
    weft__webgpu_device *d = data;
    if (d->finished < (uintptr_t)serial) d->finished = (uintptr_t)serial;
}

static void ask_after_driver(weft__webgpu_device *d) {
    if (weft__webgpu_driver_failed()) weft__fail(&d->loss, WEFT_ERR_DEVICE, "the device was lost");
}

void weft__webgpu_poll(weft__webgpu_device *d) {
    d->api.device_poll(d->handle, false, NULL);
    ask_after_driver(d);
}

bool weft__webgpu_submit(weft__webgpu_device *d) {
    wg_handle commands = weft__webgpu_encoder(d) ? d->api.encoder_finish(d->encoder, NULL) : NULL;
    bool is_sound = commands && weft__webgpu_is_well(d);
    if (is_sound) {
        d->api.queue_submit(d->queue, 1, &commands);
        ask_after_driver(d);
        d->api.queue_on_done(d->queue, (wg_callback){.mode = WG_CALLBACK_SPONTANEOUS,
                                                     .function = (void (*)(void))on_done,
                                                     .data = d,
                                                     .more_data = (void *)(uintptr_t)++d->submitted});
    }
    if (commands) d->api.commands_release(commands);
    if (d->encoder) d->api.encoder_release(d->encoder);
    d->encoder = NULL;
    return is_sound && !d->loss;
}

// ---- Pipelines ----

static wg_string string_of(const char *text) { return (wg_string){text, strlen(text)}; }

bool weft__webgpu_pipeline_create(weft__webgpu_device *d, const char *wgsl, const weft__webgpu_binding *bindings,
                                  uint32_t count, weft__webgpu_pipeline *pipeline) {
    if (is_troubled(d)) return false;
    wg_layout_entry entries[1 + WEBGPU_MOST_BINDINGS] = {{.stages = WG_STAGE_COMPUTE, .type = WG_BINDING_UNIFORM}};
    for (uint32_t i = 0; i < count; i++)
        entries[1 + i] = (wg_layout_entry){.binding = bindings[i].number,
                                           .stages = WG_STAGE_COMPUTE,
                                           .type = bindings[i].is_written ? WG_BINDING_STORAGE : WG_BINDING_READ_ONLY};
    pipeline->group_layout =
        d->api.group_layout_create(d->handle, &(wg_layout_desc){.count = 1 + count, .items = entries});
    wg_wgsl_source source = {.chain.type = WG_CHAIN_WGSL, .code = string_of(wgsl)};
    wg_pipeline_desc desc = {
        .layout = d->api.layout_create(d->handle, &(wg_layout_desc){.count = 1, .items = &pipeline->group_layout}),
        .module = d->api.module_create(d->handle, &(wg_head){.next = &source.chain}),
        .entry = string_of(WEFT__WGSL_ENTRY)};
    if (weft__webgpu_is_well(d)) pipeline->handle = d->api.pipeline_create(d->handle, &desc);
    d->api.module_release(desc.module);
    d->api.layout_release(desc.layout);
    if (!weft__webgpu_is_well(d)) weft__webgpu_pipeline_destroy(d, pipeline);
    return pipeline->handle != NULL;
}

void weft__webgpu_pipeline_destroy(weft__webgpu_device *d, weft__webgpu_pipeline *pipeline) {
    if (pipeline->handle) d->api.pipeline_release(pipeline->handle);
    if (pipeline->group_layout) d->api.group_layout_release(pipeline->group_layout);
    *pipeline = (weft__webgpu_pipeline){0};
}

void weft__webgpu_run(weft__webgpu_device *d, const weft__webgpu_pipeline *pipeline,
                      const weft__webgpu_binding *bindings, uint32_t count, const void *arguments, uint32_t size,
                      const uint32_t blocks[3]) {
    if (!weft__webgpu_encoder(d)) return;
    wg_group_entry entries[1 + WEBGPU_MOST_BINDINGS] = {{.buffer = d->arguments, .size = UINT64_MAX}};
    for (uint32_t i = 0; i < count; i++)
        entries[1 + i] =
            (wg_group_entry){.binding = bindings[i].number, .buffer = bindings[i].buffer, .size = UINT64_MAX};
    wg_handle group = d->api.group_create(
        d->handle, &(wg_group_desc){.layout = pipeline->group_layout, .count = 1 + count, .entries = entries});
    if (weft__webgpu_is_well(d)) {
        d->api.queue_write(d->queue, d->arguments, 0, arguments, weft__align_up(size, 4));
        wg_handle pass = d->api.pass_begin(d->encoder, NULL);
        d->api.pass_pipeline(pass, pipeline->handle);
        d->api.pass_group(pass, 0, group, 0, NULL);
        d->api.pass_dispatch(pass, blocks[0], blocks[1], blocks[2]);
        d->api.pass_end(pass);
        d->api.pass_release(pass);
        weft__webgpu_submit(d);
    }
    d->api.group_release(group);
}
