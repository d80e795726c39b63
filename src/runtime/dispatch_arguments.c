// Checks arguments and packs them into an argument block. This runs for every dispatch, so it allocates nothing, and
// all that can be known earlier is in the kernel's inputs.
#include "base/number.h"
#include "ir/indirect.h"
#include "runtime/accel.h"
#include "runtime/bindless.h"
#include "runtime/dispatch.h"
#include "runtime/image.h"
#include "runtime/overtaking.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <stdio.h>

#define COLD __attribute__((cold, noinline))

// One argument on its way into the block.
typedef struct binding {
    weft__packed *packed;
    const weft__input *input;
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
    const weft_kernel *kernel = b->packed->kernel;
    const weft__parameter *parameter = b->input->parameter;
    uint32_t index = (uint32_t)(b->input - kernel->inputs);
    bool is_capture = index >= kernel->signature->parameter_count;
    weft__text text = {0};
    weft__text_format(&text, "kernel '%s': %s '%s' has type '%s', but ", kernel->label,
                      is_capture ? "capture" : "parameter", parameter->name, weft_type_name(parameter->type));
    if (is_capture)
        weft__text_put(&text, "what is bound to it ");
    else
        weft__text_format(&text, "argument %u ", index + 1);
    va_list arguments;
    va_start(arguments, format);
    weft__text_vformat(&text, format, arguments);
    va_end(arguments);
    status = text.failed ? weft__fail_memory(b->error) : weft__fail(b->error, status, "%s", text.data);
    weft__text_free(&text);
    return status;
}

// NULL if the argument is no resource, or a NULL one.
static weft__storage *storage_of(const weft_arg *arg) {
    switch (arg->kind) {
    case WEFT_ARG_BUFFER: return arg->as.buffer ? arg->as.buffer->storage : NULL;
    case WEFT_ARG_IMAGE: return arg->as.image ? arg->as.image->storage : NULL;
    case WEFT_ARG_BINDLESS_ARRAY: return arg->as.bindless_array ? weft__bindless_table(arg->as.bindless_array) : NULL;
    case WEFT_ARG_INDIRECT_BUFFER: return arg->as.indirect_buffer ? arg->as.indirect_buffer->storage : NULL;
    case WEFT_ARG_ACCEL: return arg->as.accel ? arg->as.accel->name : NULL;
    default: return NULL;
    }
}

COLD static weft_status refuse_kind(const binding *b) {
    const weft_arg *arg = b->arg;
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    switch (arg->kind) {
    case WEFT_ARG_SIGNED:
    case WEFT_ARG_UNSIGNED: return refuse(b, invalid, "is an integer");
    case WEFT_ARG_REAL: return refuse(b, invalid, "is a real number");
    case WEFT_ARG_BYTES: return refuse(b, invalid, "is a value of %u bytes", arg->size);
    case WEFT_ARG_BUFFER:
    case WEFT_ARG_IMAGE:
    case WEFT_ARG_BINDLESS_ARRAY:
    case WEFT_ARG_INDIRECT_BUFFER:
    case WEFT_ARG_ACCEL: return refuse(b, invalid, "is %s", storage_of(arg) ? storage_of(arg)->title : "NULL");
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
    if (kernel->compile_only)
        return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT,
                          "kernel '%s' was compiled with compile_only, so it cannot be dispatched", kernel->label);
    char title[256];
    snprintf(title, sizeof title, "kernel '%s'", kernel->label);
    return weft__fail_foreign(stream, kernel->device, title, error);
}

// ---- Resources ----

// Checks that the argument is a resource of this kind on the kernel's device, and notes its use.
static inline weft_status use_resource(const binding *b, weft_arg_kind kind) {
    weft__packed *packed = b->packed;
    weft__storage *storage = b->arg->kind == kind ? storage_of(b->arg) : NULL;
    if (!storage) return refuse_kind(b);
    if (storage->device != packed->kernel->device)
        return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "is %s, which belongs to another device (%s)", storage->title,
                      storage->device->backend->name);
    packed->uses[packed->use_count++] =
        (weft__use){b->input, storage, kind == WEFT_ARG_BINDLESS_ARRAY ? b->arg->as.bindless_array : NULL,
                    .accel = kind == WEFT_ARG_ACCEL ? b->arg->as.accel : NULL};
    return WEFT_OK;
}

COLD static weft_status refuse_alignment(const binding *b, const weft_buffer *buffer) {
    const char *title = buffer->storage->title;
    uint32_t alignment = b->input->element.alignment;
    if (buffer->storage->is_wrapped)
        return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "is %s, whose address 0x%" PRIx64 " is not aligned to %u", title,
                      weft__buffer_place(buffer), alignment);
    return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "is a view at byte %" PRIu64 " of %s, which is not aligned to %u",
                  buffer->offset, title, alignment);
}

static weft_status check_unwritten(const binding *b, const weft__storage *storage) {
    weft_status status = weft__find_writes(b->packed->kernel, b->error);
    if (status || !b->input->is_written) return status;
    return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "is %s, which is read-only, and the kernel writes to it",
                  storage->title);
}

static weft_status bind_buffer(const binding *b) {
    weft_status status = use_resource(b, WEFT_ARG_BUFFER);
    if (status) return status;
    const weft_buffer *buffer = b->arg->as.buffer;
    const weft__storage *storage = buffer->storage;
    const weft__element *wanted = &b->input->element;
    const weft_status invalid = WEFT_ERR_INVALID_ARGUMENT;
    if (buffer->element.typed && b->input->kind == WEFT_KIND_POINTER &&
        (buffer->element.fingerprint != wanted->fingerprint || buffer->element.size != wanted->size))
        return refuse(b, invalid, "is %s, whose elements have type '%s'", storage->title, buffer->element_name);
    if (buffer->size % wanted->size)
        return refuse(b, invalid, "is %s, whose %" PRIu64 " bytes are not whole elements of %" PRIu64 " bytes",
                      storage->title, buffer->size, wanted->size);
    if (buffer->offset & (wanted->alignment - 1)) return refuse_alignment(b, buffer);
    if (buffer->size > UINT32_MAX && buffer->size / wanted->size > UINT32_MAX)
        return refuse(b, WEFT_ERR_LIMIT, "is %s, whose %" PRIu64 " elements are past the limit of %u: pass a view",
                      storage->title, buffer->size / wanted->size, UINT32_MAX);
    weft__buffer_argument argument = weft__buffer_argument_of(buffer);
    memcpy(b->to, &argument, sizeof argument);
    return buffer->is_read_only ? check_unwritten(b, storage) : WEFT_OK;
}

static weft_status bind_image(const binding *b) {
    weft_status status = use_resource(b, WEFT_ARG_IMAGE);
    if (status) return status;
    const weft_image *image = b->arg->as.image;
    if (image->type != b->input->parameter->type)
        return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "is %s, which has type '%s'", image->storage->title,
                      weft_type_name(image->type));
    if (weft__is_compressed(image)) {
        status = weft__find_writes(b->packed->kernel, b->error);
        if (status) return status;
        if (b->input->is_written)
            return refuse(b, WEFT_ERR_INVALID_ARGUMENT,
                          "is %s, whose storage %s is read-only in kernels, and the kernel writes to it",
                          image->storage->title, weft_storage_name(image->shape.storage));
    }
    b->packed->storages |= weft__storage_bit(image->shape.storage);
    memcpy(b->to, &image->argument, sizeof image->argument);
    return WEFT_OK;
}

static weft_status bind_bindless_array(const binding *b) {
    weft_status status = use_resource(b, WEFT_ARG_BINDLESS_ARRAY);
    if (status) return status;
    b->packed->storages |= weft__bindless_storages(b->arg->as.bindless_array);
    weft__bindless_argument argument = weft__bindless_argument_of(b->arg->as.bindless_array);
    memcpy(b->to, &argument, sizeof argument);
    return WEFT_OK;
}

static weft_status bind_indirect_buffer(const binding *b) {
    weft_status status = use_resource(b, WEFT_ARG_INDIRECT_BUFFER);
    if (status) return status;
    const weft_indirect_buffer *buffer = b->arg->as.indirect_buffer;
    weft__indirect_argument argument =
        weft__indirect_argument_of(buffer->storage->allocation.address, buffer->capacity);
    memcpy(b->to, &argument, sizeof argument);
    return WEFT_OK;
}

// An accel is bound last, and only for a launch: a capture, a graph's node and a recording keep just the handle.
static weft_status bind_edition(weft__packed *packed, weft__use *use, weft_error **error) {
    use->edition = weft__accel_edition(use->accel);
    if (!use->edition)
        return refuse(&(binding){packed, use->input, .error = error}, WEFT_ERR_INVALID_ARGUMENT,
                      "is %s, which has not been built: call weft_stream_build_accel() first", use->storage->title);
    if (packed->kernel->signature->sets_instances) atomic_store(&use->edition->may_be_set, true);
    packed->storages |= use->edition->scene->shapes;
    weft__accel_argument argument = weft__accel_argument_of(use->edition);
    memcpy(packed->bytes + use->input->offset, &argument, sizeof argument);
    return WEFT_OK;
}

// ---- Values ----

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
    if (negative ? arg->as.signed_integer < ranges[b->input->scalar].least : bits > ranges[b->input->scalar].greatest)
        return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "is %s%" PRIu64 ", which does not fit", negative ? "-" : "",
                      negative ? 0 - bits : bits);
    memcpy(b->to, &bits, b->input->element.size); // every device is little-endian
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
        if (arg->size != b->input->element.size)
            return refuse(b, WEFT_ERR_INVALID_ARGUMENT, "has %u bytes rather than %" PRIu64, arg->size,
                          b->input->element.size);
        memcpy(b->to, arg->as.bytes, arg->size);
        return WEFT_OK;
    }
    if (arg->kind < WEFT_ARG_SIGNED || arg->kind > WEFT_ARG_REAL || !b->input->scalar) return refuse_kind(b);
    if (b->input->scalar < WEFT_SCALAR_HALF) return bind_integer(b);
    weft__float_mode mode = weft__float_mode_enter();
    convert_real(arg, b->input->scalar, b->to);
    weft__float_mode_leave(mode);
    return WEFT_OK;
}

// ---- Packing ----

static inline weft_status bind(weft__packed *packed, uint32_t index, const weft_arg *arg, weft_error **error) {
    const weft__input *input = &packed->kernel->inputs[index];
    binding b = {packed, input, arg, packed->bytes + input->offset, error};
    switch (input->kind) {
    case WEFT_KIND_POINTER:
    case WEFT_KIND_BYTE_BUFFER: return bind_buffer(&b);
    case WEFT_KIND_IMAGE:
    case WEFT_KIND_VOLUME: return bind_image(&b);
    case WEFT_KIND_BINDLESS_ARRAY: return bind_bindless_array(&b);
    case WEFT_KIND_INDIRECT_BUFFER: return bind_indirect_buffer(&b);
    case WEFT_KIND_ACCEL: return use_resource(&b, WEFT_ARG_ACCEL);
    default: return bind_value(&b);
    }
}

weft_status weft__pack_argument(weft__packed *packed, uint32_t index, const weft_arg *arg, weft_error **error) {
    return bind(packed, index, arg, error);
}

static void start_from_captures(weft__packed *packed, const weft__captures *captures) {
    memcpy(packed->bytes, captures->block, packed->kernel->signature->argument_size);
    packed->storages = captures->storages;
    for (const weft__use *use = captures->uses; use < captures->uses + captures->use_count; use++) {
        packed->uses[packed->use_count++] = *use;
        if (use->array) packed->storages |= weft__bindless_storages(use->array);
    }
}

weft_status weft__pack(const weft_stream *stream, weft_kernel *kernel, uint32_t arg_count, const weft_arg *args,
                       weft__packed *packed, weft_error **error) {
    packed->storages = packed->use_count = 0;
    if (kernel->device != stream->device || kernel->compile_only) return refuse_kernel(stream, kernel, error);
    if (arg_count != kernel->signature->parameter_count) return refuse_count(kernel, arg_count, error);
    packed->kernel = kernel;
    if (kernel->captures)
        start_from_captures(packed, kernel->captures);
    else
        memset(packed->bytes, 0, kernel->signature->argument_size);
    for (uint32_t i = 0; i < arg_count; i++) {
        weft_status status = bind(packed, i, &args[i], error);
        if (status) return status;
    }
    for (weft__use *use = packed->uses; use < packed->uses + packed->use_count; use++) {
        weft_status status = use->accel && !stream->recording ? bind_edition(packed, use, error) : WEFT_OK;
        if (status) return status;
    }
    packed->variant = &kernel->first;
    if (!(packed->storages & ~kernel->served_storages)) return WEFT_OK;
    weft_error *cause = NULL;
    packed->variant = weft__variant_for(kernel, packed->storages, &cause);
    return weft__fail_with(error, cause);
}

void weft__packed_release(weft__packed *packed) {
    for (const weft__use *use = packed->uses; use < packed->uses + packed->use_count; use++)
        if (use->edition) weft__resource_release(&use->edition->resource);
}

void weft__packed_hold(const weft__packed *packed, weft_stream *stream) {
    weft__stream_hold(stream, &packed->kernel->resource);
    for (const weft__use *use = packed->uses; use < packed->uses + packed->use_count; use++) {
        if (use->array) {
            weft__bindless_hold(use->array, stream);
            weft__commit_to_storages(stream, use->array, weft__packed_served(packed));
        } else {
            weft__stream_hold(stream, &use->storage->resource);
        }
        if (use->edition) {
            weft__stream_hold(stream, &use->edition->resource);
            weft__commit_to_edition(stream, use->edition);
        }
    }
}
