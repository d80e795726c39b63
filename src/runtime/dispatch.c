// Checks a grid and its arguments, packs them into an argument block, and queues the launch. This runs for every
// dispatch, so it allocates nothing, and all that can be known earlier is in the kernel's slots.
#include "base/number.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdio.h>

#define COLD __attribute__((cold, noinline))

typedef union argument_block {
    weft__launch launch;
    alignas(16) unsigned char bytes[WEFT__MAX_ARGUMENT_BYTES];
} argument_block;

// One argument on its way into the block.
typedef struct binding {
    const weft_kernel *kernel;
    uint32_t index;
    const weft__slot *slot;
    const weft_arg *arg;
    unsigned char *to;
    weft_error **error;
} binding;

// ---- Errors ----

static void put_parameter(weft__text *text, const weft__parameter *parameter) {
    const char *type = weft_type_name(parameter->type);
    weft__text_format(text, "%s%s%s", type, weft_type_kind(parameter->type) == WEFT_KIND_POINTER ? "" : " ",
                      parameter->name);
}

COLD static weft_status refuse(const binding *b, weft_status status, const char *format, ...) WEFT__PRINTF(3);
static weft_status refuse(const binding *b, weft_status status, const char *format, ...) {
    const weft__parameter *parameter = &b->kernel->signature->parameters[b->index];
    weft__text text = {0};
    weft__text_format(&text, "kernel '%s': parameter '%s' has type '%s', but argument %u ", b->kernel->label,
                      parameter->name, weft_type_name(parameter->type), b->index + 1);
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&text, format, arguments);
    va_end(arguments);
    status = text.failed ? weft__fail_memory(b->error) : weft__fail(b->error, status, "%s", text.data);
    weft__text_free(&text);
    return status;
}

COLD static weft_status refuse_kind(const binding *b) {
    const weft_arg *arg = b->arg;
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    switch (arg->kind) {
    case WEFT_ARG_SIGNED:
    case WEFT_ARG_UNSIGNED: return refuse(b, invalid, "is an integer");
    case WEFT_ARG_REAL: return refuse(b, invalid, "is a real number");
    case WEFT_ARG_BYTES: return refuse(b, invalid, "is a value of %u bytes", arg->size);
    case WEFT_ARG_BUFFER: return refuse(b, invalid, "is %s", arg->as.buffer ? arg->as.buffer->storage->title : "NULL");
    default: return refuse(b, invalid, "has the unknown kind %u", arg->kind);
    }
}

COLD static weft_status refuse_count(const weft_kernel *kernel, uint32_t count, weft_error **error) {
    const weft_signature *signature = kernel->signature;
    weft__text list = {0};
    for (uint32_t i = 0; i < signature->parameter_count; i++) {
        if (i) weft__text_put(&list, ", ");
        put_parameter(&list, &signature->parameters[i]);
    }
    weft_status status = weft__fail(
        error, WEFT_ERR_INVALID_ARGUMENT, "kernel '%s' takes %u argument%s (%s), but was given %u", kernel->label,
        signature->parameter_count, signature->parameter_count == 1 ? "" : "s", weft__text_string(&list), count);
    weft__text_free(&list);
    return status;
}

COLD static weft_status refuse_kernel(const weft_stream *stream, const weft_kernel *kernel, weft_error **error) {
    if (!kernel->program)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "kernel '%s' was compiled with compile_only, so it cannot be dispatched", kernel->label);
    char title[256];
    snprintf(title, sizeof title, "kernel '%s'", kernel->label);
    return weft__fail_foreign(stream, kernel->device, title, error);
}

// ---- Arguments ----

static weft_status bind_buffer(const binding *b) {
    const weft_buffer *buffer = b->arg->as.buffer;
    if (b->arg->kind != WEFT_ARG_BUFFER || !buffer) return refuse_kind(b);
    const weft__storage *storage = buffer->storage;
    const weft__element *wanted = &b->slot->element;
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    if (storage->device != b->kernel->device)
        return refuse(b, invalid, "is %s, which belongs to another device (%s)", storage->title,
                      storage->device->backend->name);
    if (buffer->element.typed &&
        (buffer->element.fingerprint != wanted->fingerprint || buffer->element.size != wanted->size))
        return refuse(b, invalid, "is %s, whose elements have type '%s'", storage->title, buffer->element_name);
    if (buffer->size % wanted->size)
        return refuse(b, invalid, "is %s, whose %" PRIu64 " bytes are not whole elements of %" PRIu64 " bytes",
                      storage->title, buffer->size, wanted->size);
    if (buffer->offset & (wanted->alignment - 1))
        return refuse(b, invalid, "is a view at byte %" PRIu64 " of %s, which is not aligned to %u", buffer->offset,
                      storage->title, wanted->alignment);
    if (buffer->size > UINT32_MAX && buffer->size / wanted->size > UINT32_MAX)
        return refuse(b, WEFT_ERR_LIMIT, "is %s, whose %" PRIu64 " elements are past the limit of %u: pass a view",
                      storage->title, buffer->size / wanted->size, UINT32_MAX);
    weft__buffer_argument argument = {storage->allocation.address + buffer->offset, buffer->size};
    memcpy(b->to, &argument, sizeof argument);
    return WEFT_OK;
}

static weft_status bind_integer(const binding *b) {
    static const struct {
        int64_t least;
        uint64_t greatest;
    } ranges[] = {
        [WEFT_SCALAR_BOOL] = {0, 1},
        [WEFT_SCALAR_BYTE] = {INT8_MIN, INT8_MAX},
        [WEFT_SCALAR_UBYTE] = {0, UINT8_MAX},
        [WEFT_SCALAR_SHORT] = {INT16_MIN, INT16_MAX},
        [WEFT_SCALAR_USHORT] = {0, UINT16_MAX},
        [WEFT_SCALAR_INT] = {INT32_MIN, INT32_MAX},
        [WEFT_SCALAR_UINT] = {0, UINT32_MAX},
        [WEFT_SCALAR_LONG] = {INT64_MIN, INT64_MAX},
        [WEFT_SCALAR_ULONG] = {0, UINT64_MAX},
    };
    const weft_arg *arg = b->arg;
    if (arg->kind == WEFT_ARG_REAL) return refuse_kind(b);
    uint64_t bits = arg->as.unsigned_integer;
    bool negative = arg->kind == WEFT_ARG_SIGNED && arg->as.signed_integer < 0;
    if (negative ? arg->as.signed_integer < ranges[b->slot->scalar].least : bits > ranges[b->slot->scalar].greatest)
        return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "is %s%" PRIu64 ", which does not fit", negative ? "-" : "",
                      negative ? 0 - bits : bits);
    memcpy(b->to, &bits, b->slot->element.size); // every device is little-endian
    return WEFT_OK;
}

// Not inlined, so that no conversion can move out of the floating-point mode. Each rounds once: an integer that a
// double cannot hold is infinite as a half anyway.
__attribute__((noinline)) static void convert_real(const weft_arg *arg, weft_scalar scalar, unsigned char *to) {
    if (scalar == WEFT_SCALAR_FLOAT) {
        float value = arg->kind == WEFT_ARG_REAL     ? (float)arg->as.real
                      : arg->kind == WEFT_ARG_SIGNED ? (float)arg->as.signed_integer
                                                     : (float)arg->as.unsigned_integer;
        memcpy(to, &value, sizeof value);
        return;
    }
    double value = arg->kind == WEFT_ARG_REAL     ? arg->as.real
                   : arg->kind == WEFT_ARG_SIGNED ? (double)arg->as.signed_integer
                                                  : (double)arg->as.unsigned_integer;
    if (scalar == WEFT_SCALAR_DOUBLE) {
        memcpy(to, &value, sizeof value);
    } else {
        uint16_t half = weft__double_to_half(value);
        memcpy(to, &half, sizeof half);
    }
}

static weft_status bind_value(const binding *b) {
    const weft_arg *arg = b->arg;
    if (arg->kind == WEFT_ARG_BYTES) {
        if (!arg->as.bytes) return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "points to NULL");
        if (arg->size != b->slot->element.size)
            return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "has %u bytes rather than %" PRIu64, arg->size,
                          b->slot->element.size);
        memcpy(b->to, arg->as.bytes, arg->size);
        return WEFT_OK;
    }
    if (arg->kind < WEFT_ARG_SIGNED || arg->kind > WEFT_ARG_REAL || !b->slot->scalar) return refuse_kind(b);
    if (b->slot->scalar < WEFT_SCALAR_HALF) return bind_integer(b);
    weft__float_mode mode = weft__float_mode_enter();
    convert_real(arg, b->slot->scalar, b->to);
    weft__float_mode_leave(mode);
    return WEFT_OK;
}

// ---- The launch ----

static weft_status set_grid(const weft_kernel *kernel, const weft_grid *grid, weft__launch *launch,
                            weft_error **error) {
    if (grid->dimensions < 1 || grid->dimensions > 3)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "kernel '%s': a grid has 1 to 3 dimensions, not %u",
                          kernel->label, grid->dimensions);
    if (grid->reserved)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "kernel '%s': weft_grid.reserved is not 0", kernel->label);
    uint32_t *size = launch->dispatch_size;
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint64_t extent = axis < grid->dimensions ? grid->size[axis] : 1;
        if (extent > UINT32_MAX)
            return weft__fail(error, WEFT_ERR_LIMIT,
                              "kernel '%s': a grid of %" PRIu64 " threads along %c is past the limit of %u",
                              kernel->label, extent, "xyz"[axis], UINT32_MAX);
        size[axis] = (uint32_t)extent;
        launch->block_size[axis] = kernel->block_sizes[grid->dimensions - 1][axis];
    }
    int64_t threads;
    if (__builtin_mul_overflow((uint64_t)size[0] * size[1], size[2], &threads))
        return weft__fail(error, WEFT_ERR_LIMIT,
                          "kernel '%s': a grid of %u x %u x %u threads is past the limit of 2^63 - 1 in all",
                          kernel->label, size[0], size[1], size[2]);
    return WEFT_OK;
}

static weft_status submit(weft_stream *stream, weft_kernel *kernel, const weft_arg *args, weft__launch *launch,
                          weft_error **error) {
    const weft_signature *signature = kernel->signature;
    if (!weft__stream_reserve(stream, signature->parameter_count + 1)) return weft__fail_memory(error);
    weft_status status = kernel->validate ? weft__validation_enrol(stream, kernel, args, launch, error) : WEFT_OK;
    if (!status)
        status =
            stream->device->backend->dispatch(stream->queue, kernel->program, launch, signature->argument_size, error);
    if (status) return status;
    weft__stream_hold(stream, &kernel->resource);
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        if (kernel->slots[i].is_buffer) weft__stream_hold(stream, &args[i].as.buffer->storage->resource);
    weft__stream_submitted(stream);
    return WEFT_OK;
}

weft_status weft_dispatch(weft_stream *stream, weft_kernel *kernel, const weft_grid *grid, uint32_t arg_count,
                          const weft_arg *args, weft_error **error) {
    if (error && *error) return weft__pending(error);
    if (!stream || !kernel || !grid || (arg_count && !args))
        return weft__fail_null(error, __func__, !stream ? "stream" : !kernel ? "kernel" : !grid ? "grid" : "arguments");
    if (kernel->device != stream->device || !kernel->program) return refuse_kernel(stream, kernel, error);
    if (arg_count != kernel->signature->parameter_count) return refuse_count(kernel, arg_count, error);

    argument_block block;
    memset(&block, 0, kernel->signature->argument_size);
    weft_status status = set_grid(kernel, grid, &block.launch, error);
    for (uint32_t i = 0; i < arg_count && !status; i++) {
        const weft__slot *slot = &kernel->slots[i];
        binding b = {kernel, i, slot, &args[i], block.bytes + slot->offset, error};
        status = slot->is_buffer ? bind_buffer(&b) : bind_value(&b);
    }
    const uint32_t *size = block.launch.dispatch_size;
    if (status || !size[0] || !size[1] || !size[2]) return status;

    pthread_mutex_lock(&stream->lock);
    status = submit(stream, kernel, args, &block.launch, error);
    pthread_mutex_unlock(&stream->lock);
    return status;
}
