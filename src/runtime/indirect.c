// Indirect buffers. No back end can launch from one, so the backlog's thread reads the entries and launches each.
#include "ir/indirect.h"

#include "runtime/stream.h"

#include <string.h>
#include <weft/indirect.h>

enum {
    MOST_ENTRIES = 1 << 24,
    EARLY_ENTRIES = 64, // read along with the count, which usually saves a second trip to the device
};

// ---- Lifetime ----

static weft_status allocate_entries(weft__storage *storage, uint32_t capacity, weft_error **error) {
    if (!capacity)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "%s is empty: give it a capacity", storage->title);
    if (capacity > MOST_ENTRIES)
        return weft__fail(error, WEFT_ERR_LIMIT, "%s has a capacity of %u, past the limit of %d", storage->title,
                          capacity, MOST_ENTRIES);
    uint64_t size = weft__indirect_bytes(capacity);
    void *zeros = weft__allocate(size);
    weft_status status = zeros ? weft__storage_allocate(storage, size, zeros, error) : weft__fail_memory(error);
    weft__free(zeros);
    return status;
}

weft_indirect_buffer *weft_indirect_buffer_create(weft_device *device, const weft_indirect_buffer_desc *desc,
                                                  weft_error **error) {
    weft_indirect_buffer_desc local;
    if (weft__pending(error) ||
        weft__read_desc(&local, sizeof local, WEFT__SIZE_THROUGH(weft_indirect_buffer_desc, reserved), desc,
                        "weft_indirect_buffer_desc", error) ||
        weft__check_reserved(local.reserved, "weft_indirect_buffer_desc", error))
        return NULL;
    if (!device) {
        weft__fail_null(error, __func__, "device");
        return NULL;
    }
    weft__storage *storage = weft__storage_create(device, "indirect buffer", local.label, error);
    if (!storage) return NULL;
    weft_indirect_buffer *buffer = NULL;
    if (!allocate_entries(storage, local.capacity, error) && !(buffer = weft__allocate(sizeof *buffer)))
        weft__fail_memory(error);
    if (!buffer) {
        weft__storage_release(storage);
        return NULL;
    }
    weft__references_init(&buffer->references);
    buffer->storage = storage;
    buffer->capacity = local.capacity;
    return buffer;
}

uint32_t weft_indirect_buffer_capacity(const weft_indirect_buffer *buffer) { return buffer ? buffer->capacity : 0; }

void weft_indirect_buffer_retain(weft_indirect_buffer *buffer) {
    if (buffer) weft__retain(&buffer->references);
}

void weft_indirect_buffer_release(weft_indirect_buffer *buffer) {
    if (!buffer || !weft__release(&buffer->references)) return;
    weft__storage_release(buffer->storage);
    weft__free(buffer);
}

// ---- On the backlog's thread ----

// The argument block follows.
typedef struct indirect_command {
    weft__command base;
    weft_kernel *kernel;
    const weft__variant *variant;
    const weft__storage *storage;
    uint32_t capacity, first, max_count;
} indirect_command;

static bool is_empty(const weft__indirect_entry *entry) {
    return !entry->dispatch_size[0] || !entry->dispatch_size[1] || !entry->dispatch_size[2];
}

static weft_status check_block(const indirect_command *command, const uint32_t block[3], weft_error **error) {
    const uint32_t *fixed = command->kernel->signature->block_size;
    if (fixed[0] && memcmp(block, fixed, 3 * sizeof *block) != 0)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "its block is %u x %u x %u, but the kernel's block_size is %u x %u x %u", block[0], block[1],
                          block[2], fixed[0], fixed[1], fixed[2]);
    if (fixed[0]) return WEFT_OK;

    uint32_t most = command->kernel->device->max_block_threads;
    const weft__program *program = command->variant->program;
    if (program->max_block_threads < most) most = program->max_block_threads;
    if (!block[0] || !block[1] || !block[2])
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "its block of %u x %u x %u has no threads", block[0],
                          block[1], block[2]);
    if (block[0] > most || block[2] > WEFT__MAX_BLOCK_DEPTH || (uint64_t)block[0] * block[1] * block[2] > most)
        return weft__fail(error, WEFT_ERR_LIMIT,
                          "its block of %u x %u x %u is past the limit of %u threads, and %d along z", block[0],
                          block[1], block[2], most, WEFT__MAX_BLOCK_DEPTH);
    return WEFT_OK;
}

// The first call for a block whose extents are not all powers of two compiles, and only that one can fail.
static const weft__variant *variant_for(const indirect_command *command, const uint32_t block[3], weft_error **error) {
    uint32_t threads = block[0] * block[1] * block[2];
    if (command->kernel->signature->block_size[0] || !(threads & (threads - 1))) return command->variant;
    return weft__variant_for_block(command->kernel, command->variant->storages, block, error);
}

static weft_status check_entry(const indirect_command *command, uint32_t index, const weft__indirect_entry *entry,
                               weft_error **error) {
    const uint32_t *size = entry->dispatch_size;
    weft_error *cause = NULL;
    int64_t threads;
    if (!check_block(command, entry->block_size, &cause) && variant_for(command, entry->block_size, &cause) &&
        __builtin_mul_overflow((uint64_t)size[0] * size[1], size[2], &threads))
        weft__fail(&cause, WEFT_ERR_LIMIT, "its grid of %u x %u x %u threads is past the limit of 2^63 - 1 in all",
                   size[0], size[1], size[2]);
    return cause ? weft__fail_while(error, cause, "kernel '%s' cannot be launched from entry %u of %s",
                                    command->kernel->label, index, command->storage->title)
                 : WEFT_OK;
}

static weft_status launch_entries(weft_stream *stream, indirect_command *command, const weft__indirect_entry *entries,
                                  uint32_t count, weft_error **error) {
    weft_status status = WEFT_OK;
    for (uint32_t i = 0; i < count && !status; i++)
        if (!is_empty(&entries[i])) status = check_entry(command, command->first + i, &entries[i], error);

    weft__launch *launch = (weft__launch *)(command + 1);
    const weft__launch packed = *launch;
    for (const weft__indirect_entry *entry = entries; entry < entries + count && !status; entry++) {
        if (is_empty(entry)) continue;
        *launch = packed;
        memcpy(launch->dispatch_size, entry->dispatch_size, sizeof launch->dispatch_size);
        memcpy(launch->block_size, entry->block_size, sizeof launch->block_size);
        launch->kernel_id = entry->kernel_id;
        const weft__program *program = variant_for(command, entry->block_size, NULL)->program;
        status = stream->device->backend->dispatch(stream->queue, program, launch,
                                                   command->kernel->signature->argument_size, error);
        weft__stream_count_deferred(stream, &command->base);
    }
    return status;
}

static weft_status issue_indirect(weft_stream *stream, weft__command *base, weft_error **error) {
    indirect_command *command = (indirect_command *)base;
    const weft__allocation *memory = &command->storage->allocation;
    struct {
        weft__indirect_header header;
        weft__indirect_entry entries[EARLY_ENTRIES];
    } early;
    weft_status status = weft__stream_read_now(stream, &early, memory, 0,
                                               memory->size < sizeof early ? memory->size : sizeof early, error);
    if (status || early.header.count <= command->first) return status;
    uint32_t count = early.header.count - command->first;
    if (count > command->max_count) count = command->max_count;
    if (count > command->capacity - command->first)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "kernel '%s' cannot be launched from %s, whose count of %u is past its capacity of %u",
                          command->kernel->label, command->storage->title, early.header.count, command->capacity);
    if (command->first + count <= EARLY_ENTRIES)
        return launch_entries(stream, command, early.entries + command->first, count, error);

    weft__indirect_entry *entries = weft__allocate(count * sizeof *entries);
    if (!entries) return weft__fail_memory(error);
    status = weft__stream_read_now(stream, entries, memory, weft__indirect_bytes(command->first),
                                   count * sizeof *entries, error);
    if (!status) status = launch_entries(stream, command, entries, count, error);
    weft__free(entries);
    return status;
}

// ---- Submitting ----

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    const weft__invocation *call = &command->invocation;
    return weft_dispatch_indirect(stream, call->kernel, command->handle, command->entries.first,
                                  command->entries.max_count, call->arg_count, call->args, error);
}

static void release_buffer(void *buffer) { weft_indirect_buffer_release(buffer); }

weft_status weft_dispatch_indirect(weft_stream *stream, weft_kernel *kernel, weft_indirect_buffer *buffer,
                                   uint32_t first, uint32_t max_count, uint32_t arg_count, const weft_arg *args,
                                   weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_indirect, .is_dispatch = true};
    if (weft__pending(error)) return weft__pending(error);
    if (!stream || !kernel || !buffer || (arg_count && !args))
        return weft__fail_null(error, __func__,
                               !stream   ? "stream"
                               : !kernel ? "kernel"
                               : !buffer ? "indirect buffer"
                                         : "arguments");
    weft__storage *storage = buffer->storage;
    if (storage->device != stream->device) return weft__fail_foreign(stream, storage->device, storage->title, error);
    if (first >= buffer->capacity)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "entry %u is out of range in %s, which has %u", first,
                          storage->title, buffer->capacity);

    weft__packed packed;
    weft_status status = weft__pack(stream, kernel, arg_count, args, &packed, error);
    if (!status && stream->recording) {
        weft_indirect_buffer_retain(buffer);
        weft__recorded command = {RECORDED_OTHER,
                                  "an indirect dispatch",
                                  run_recorded,
                                  .invocation = {kernel, .arg_count = arg_count, .args = (weft_arg *)args},
                                  .handle = buffer,
                                  .release = release_buffer,
                                  .entries = {first, max_count}};
        return weft__record(stream, &command, error);
    }
    if (!status)
        status = weft__stream_begin(stream, WEFT_STREAM_COMPUTE, kernel->label, weft__packed_holds(&packed) + 1, error);
    bool has_begun = !status;
    if (has_begun && max_count) {
        indirect_command command = {{.kind = &kind},  kernel, packed.variant, storage,
                                    buffer->capacity, first,  max_count};
        if (weft__has_reports(kernel)) status = weft__reports_enrol(stream, &packed, error);
        if (!status)
            status = weft__backlog_add(stream, &command.base, sizeof command, packed.bytes,
                                       kernel->signature->argument_size, error);
        if (!status) weft__packed_hold(&packed, stream);
        if (!status) weft__stream_hold(stream, &storage->resource);
    }
    if (has_begun) weft__stream_end(stream);
    weft__packed_release(&packed);
    return status;
}
