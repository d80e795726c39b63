// Memory, and moving bytes. WebGPU copies only whole words, and only between two buffers, so a shader does the rest.
#include "backends/webgpu/device.h"

#include <string.h>

// ---- Allocations ----

static uint32_t take_slot(weft__webgpu_device *d) {
    uint32_t number = d->first_free;
    if (number)
        d->first_free = d->slots.items[number - 1].next_free;
    else if (WEFT__PUSH(&d->arena, d->slots, (struct weft__webgpu_slot){0}))
        number = d->slots.count;
    else
        weft__fail_memory(&d->trouble);
    return number;
}

weft_status weft__webgpu_allocate(weft__device *device, uint64_t size, const void *data, weft__allocation *allocation,
                                  weft_error **error) {
    weft__webgpu_device *d = weft__webgpu_begin(device);
    wg_handle buffer = weft__webgpu_storage(d, size, data);
    uint32_t number = buffer && weft__webgpu_is_well(d) ? take_slot(d) : 0;
    if (number) {
        d->slots.items[number - 1] = (struct weft__webgpu_slot){.buffer = buffer};
        *allocation = (weft__allocation){.address = (uint64_t)number << 32, .size = size, .handle = buffer};
    } else {
        weft__webgpu_drop(d, buffer);
    }
    return weft__webgpu_end(d, NULL, "allocate", error);
}

void weft__webgpu_deallocate(weft__device *device, const weft__allocation *allocation) {
    weft__webgpu_device *d = weft__webgpu_begin(device);
    uint32_t number = (uint32_t)(allocation->address >> 32);
    weft__webgpu_drop(d, allocation->handle);
    d->slots.items[number - 1] = (struct weft__webgpu_slot){.next_free = d->first_free};
    d->first_free = number;
    weft__webgpu_end(d, NULL, "free", NULL);
}

// ---- Rows ----

static bool is_one_row(const weft__transfer *t) { return t->rows == 1 && t->slices == 1; }

static uint64_t row_start(const weft__transfer *t, const weft__region *region, uint32_t row, uint32_t slice) {
    return is_one_row(t) ? 0 : slice * region->slice_pitch + row * region->row_pitch;
}

// From the first byte to past the last.
static uint64_t span_of(const weft__transfer *t, const weft__region *region) {
    return row_start(t, region, t->rows - 1, t->slices - 1) + t->row_size;
}

static void copy_on_host(const weft__transfer *t, char *to, const char *from) {
    for (uint32_t slice = 0; slice < t->slices; slice++)
        for (uint32_t row = 0; row < t->rows; row++)
            memcpy(to + row_start(t, &t->to, row, slice), from + row_start(t, &t->from, row, slice), t->row_size);
}

// A new buffer with the words that hold the transfer's source, which is changed to suit.
static wg_handle set_aside(weft__webgpu_device *d, uint64_t usage, wg_handle source, weft__transfer *t,
                           uint64_t *size) {
    uint64_t first = t->from.offset & ~(uint64_t)3;
    t->from.offset -= first;
    *size = weft__align_up(t->from.offset + span_of(t, &t->from), 4);
    wg_handle buffer = weft__webgpu_buffer(d, usage | WG_USAGE_COPY_TO, *size);
    weft__webgpu_copy_words(d, buffer, 0, source, first, *size);
    return buffer;
}

// ---- Within the device ----

// wgpu-native offers adapters with less than WebGPU's 256 threads in a block, down to Vulkan's least.
enum { MOVER_BLOCK = 128, MOVER_ROW = 1024 };

// A thread writes one word of one row. Rows may share a word, so part of one is written by atomics.
static const char mover[] =
    "struct Region { offset: u32, row_pitch: u32, slice_pitch: u32, unused: u32 }\n"
    "struct Job { to: Region, origin: Region, row_size: u32, rows: u32, words: u32, threads: u32, fill: u32 }\n"
    "@group(0) @binding(0) var<uniform> job: Job;\n"
    "@group(0) @binding(1) var<storage, read_write> to: array<atomic<u32>>;\n"
    "@group(0) @binding(2) var<storage, read> origin: array<u32>;\n"
    "fn start(r: Region, row: u32) -> u32 {\n"
    "  return r.offset + row / job.rows * r.slice_pitch + row % job.rows * r.row_pitch;\n"
    "}\n"
    "@compute @workgroup_size(128)\n"
    "fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) blocks: vec3u) {\n"
    "  let n = id.y * blocks.x * 128u + id.x;\n"
    "  let first = start(job.to, n / job.words);\n"
    "  let word = first / 4u + n % job.words;\n"
    "  let at = vec4u(word * 4u - first) + vec4u(0u, 1u, 2u, 3u);\n"
    "  let places = vec4u(0u, 8u, 16u, 24u);\n"
    "  let masks = select(vec4u(), vec4u(255u) << places, at < vec4u(job.row_size));\n"
    "  let mask = dot(masks, vec4u(1u));\n"
    "  if n >= job.threads || mask == 0u { return; }\n"
    "  var bits = job.fill * 0x01010101u;\n"
    "  if job.fill > 255u {\n"
    "    let b = at + start(job.origin, n / job.words);\n"
    "    let held = vec4u(origin[b.x / 4u], origin[b.y / 4u], origin[b.z / 4u], origin[b.w / 4u]);\n"
    "    bits = dot(((held >> (b % 4u * 8u)) & vec4u(255u)) << places, vec4u(1u));\n"
    "  }\n"
    "  if mask == 0xffffffffu { atomicStore(&to[word], bits); return; }\n"
    "  atomicAnd(&to[word], ~mask);\n"
    "  atomicOr(&to[word], bits & mask);\n"
    "}\n";

enum { NO_FILL = 256 };

static void run_mover(weft__webgpu_device *d, const weft__transfer *t, wg_handle source, uint32_t fill) {
    weft__webgpu_binding bindings[] = {{1, true, t->to.allocation->handle}, {2, false, source}};
    if (!d->mover.handle && !weft__webgpu_pipeline_create(d, mover, bindings, 2, &d->mover)) return;
    uint32_t words = (uint32_t)((t->row_size + 6) / 4), threads = words * t->rows * t->slices;
    const uint32_t job[16] = {(uint32_t)t->to.offset,
                              (uint32_t)t->to.row_pitch,
                              (uint32_t)t->to.slice_pitch,
                              0,
                              (uint32_t)t->from.offset,
                              (uint32_t)t->from.row_pitch,
                              (uint32_t)t->from.slice_pitch,
                              0,
                              (uint32_t)t->row_size,
                              t->rows,
                              words,
                              threads,
                              fill};
    uint32_t blocks = (threads - 1) / MOVER_BLOCK + 1, rows = (blocks - 1) / MOVER_ROW + 1;
    weft__webgpu_run(d, &d->mover, bindings, 2, job, sizeof job, (uint32_t[]){(blocks - 1) / rows + 1, rows, 1});
}

static bool is_in_words(const weft__transfer *t) {
    return is_one_row(t) && (t->to.offset | t->from.offset | t->row_size) % 4 == 0;
}

// `source` is not the transfer's destination.
static void move(weft__webgpu_device *d, const weft__transfer *t, wg_handle source) {
    if (is_in_words(t))
        weft__webgpu_copy_words(d, t->to.allocation->handle, t->to.offset, source, t->from.offset, t->row_size);
    else
        run_mover(d, t, source, NO_FILL);
}

static void copy_within(weft__webgpu_device *d, weft__transfer t) {
    wg_handle source = t.from.allocation->handle, aside = NULL;
    uint64_t size;
    if (source == t.to.allocation->handle)
        source = aside = set_aside(d, WG_USAGE_STORAGE | WG_USAGE_COPY_FROM, source, &t, &size);
    move(d, &t, source);
    weft__webgpu_drop(d, aside);
}

weft_status weft__webgpu_fill(weft__queue *queue, const weft__allocation *to, uint64_t offset, uint64_t size,
                              uint8_t byte, weft_error **error) {
    weft__webgpu_keep_pace(queue->device);
    weft__webgpu_device *d = weft__webgpu_begin(queue->device);
    weft__transfer t = {.to = {.allocation = to, .offset = offset}, .row_size = size, .rows = 1, .slices = 1};
    if (byte || !is_in_words(&t))
        run_mover(d, &t, d->arguments, byte);
    else if (weft__webgpu_encoder(d))
        d->api.encoder_clear(d->encoder, to->handle, offset, size);
    return weft__webgpu_end(d, queue, "fill", error);
}

// ---- To and from the host ----

static void upload(weft__webgpu_device *d, weft__transfer t) {
    if (is_in_words(&t)) {
        weft__webgpu_write_words(d, t.to.allocation->handle, t.to.offset, t.from.host, t.row_size);
        return;
    }
    weft__transfer packing = t;
    t.from = packing.to = (weft__region){.row_pitch = t.row_size, .slice_pitch = t.row_size * t.rows};
    void *contents = NULL;
    uint64_t size = span_of(&t, &t.from);
    wg_handle staging = weft__webgpu_staging(d, size, &contents);
    if (!contents) return;
    copy_on_host(&packing, contents, packing.from.host);
    d->api.buffer_unmap(staging);
    wg_handle packed = set_aside(d, WG_USAGE_STORAGE, staging, &t, &size);
    run_mover(d, &t, packed, NO_FILL);
    weft__webgpu_drop(d, packed);
    weft__webgpu_drop(d, staging);
}

// An upload reads host memory at once, so a download into that memory must have arrived.
static void await_downloads_into(weft__webgpu_device *d, const weft__transfer *t) {
    uintptr_t first = (uintptr_t)t->from.host, end = first + span_of(t, &t->from);
    uint64_t serial = 0;
    pthread_mutex_lock(&d->lock);
    for (const weft__webgpu_download *p = d->downloads; p; p = p->next) {
        uintptr_t start = (uintptr_t)p->transfer.to.host;
        if (start < end && first < start + span_of(&p->transfer, &p->transfer.to)) serial = p->serial;
    }
    pthread_mutex_unlock(&d->lock);
    if (serial) weft__webgpu_reach(d, serial, true);
}

static void on_mapped(uint32_t status, wg_string message, void *data, void *unused) {
    (void)message, (void)unused;
    ((weft__webgpu_download *)data)->status = status;
}

void weft__webgpu_read(weft__webgpu_device *d, wg_handle buffer, const weft__transfer *transfer) {
    weft__webgpu_download *p = weft__allocate(sizeof *p);
    if (!p) {
        weft__fail_memory(&d->trouble);
        return;
    }
    p->transfer = *transfer;
    p->buffer = set_aside(d, WG_USAGE_MAP_READ, buffer, &p->transfer, &p->size);
    if (!weft__webgpu_submit(d)) {
        weft__webgpu_drop(d, p->buffer);
        weft__free(p);
        return;
    }
    p->serial = d->submitted;
    *d->last_download = p;
    d->last_download = &p->next;
    d->api.buffer_map(p->buffer, WG_MAP_READ, 0, p->size,
                      (wg_callback){.mode = WG_CALLBACK_SPONTANEOUS, .function = (void (*)(void))on_mapped, .data = p});
}

void weft__webgpu_deliver(weft__webgpu_device *d) {
    for (weft__webgpu_download *p; (p = d->downloads) && p->status;) {
        if (p->status != WG_SUCCESS) weft__fail(&d->loss, WEFT_ERR_DEVICE, "the device was lost");
        if (!d->loss)
            copy_on_host(&p->transfer, p->transfer.to.host,
                         (const char *)d->api.buffer_to_read(p->buffer, 0, p->size) + p->transfer.from.offset);
        d->downloads = p->next;
        if (!p->next) d->last_download = &d->downloads;
        weft__webgpu_drop(d, p->buffer);
        weft__free(p);
    }
}

// ---- Entries ----

weft_status weft__webgpu_copy_rows(weft__queue *queue, const weft__transfer *transfer, weft_error **error) {
    weft__webgpu_keep_pace(queue->device);
    if (!transfer->from.allocation) await_downloads_into(weft__webgpu_device_of(queue->device), transfer);
    weft__webgpu_device *d = weft__webgpu_begin(queue->device);
    if (transfer->from.allocation && transfer->to.allocation)
        copy_within(d, *transfer);
    else if (transfer->from.allocation)
        weft__webgpu_read(d, transfer->from.allocation->handle, transfer);
    else if (transfer->to.allocation)
        upload(d, *transfer);
    return weft__webgpu_end(d, queue, "copy", error);
}

static weft_status copy_row(weft__queue *queue, weft__region to, weft__region from, uint64_t size, weft_error **error) {
    return weft__webgpu_copy_rows(queue, &(weft__transfer){to, from, size, 1, 1}, error);
}

weft_status weft__webgpu_upload(weft__queue *queue, const weft__allocation *to, uint64_t offset, const void *data,
                                uint64_t size, weft_error **error) {
    return copy_row(queue, (weft__region){.allocation = to, .offset = offset}, (weft__region){.host = (void *)data},
                    size, error);
}

weft_status weft__webgpu_download_bytes(weft__queue *queue, void *data, const weft__allocation *from, uint64_t offset,
                                        uint64_t size, weft_error **error) {
    return copy_row(queue, (weft__region){.host = data}, (weft__region){.allocation = from, .offset = offset}, size,
                    error);
}

weft_status weft__webgpu_copy(weft__queue *queue, const weft__allocation *to, uint64_t to_offset,
                              const weft__allocation *from, uint64_t from_offset, uint64_t size, weft_error **error) {
    return copy_row(queue, (weft__region){.allocation = to, .offset = to_offset},
                    (weft__region){.allocation = from, .offset = from_offset}, size, error);
}
