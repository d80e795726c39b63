// The methods of pointers, byte buffers and indirect buffers.
#include "builder/memory.h"
#include "builder/resources.h"
#include "ir/indirect.h"

// ---- Pointers ----

static weft_value as_volatile(weft_builder *b, weft_value pointer) {
    const weft__value *p = weft__pointer_use(b, pointer);
    if (!p) return 0;
    return weft_convert(b, weft_pointer_type(b, p->type->element, p->type->qualifiers | WEFT_VOLATILE), pointer);
}

weft_value weft_volatile_read(weft_builder *b, weft_value pointer, weft_value index) {
    return weft_load(b, as_volatile(b, pointer), index);
}

void weft_volatile_write(weft_builder *b, weft_value pointer, weft_value index, weft_value value) {
    weft_store(b, as_volatile(b, pointer), index, value);
}

static weft_value pointer_read(weft_builder *b, const weft__method_call *call) {
    return weft_load(b, call->receiver, call->arguments[0]);
}

static weft_value pointer_write(weft_builder *b, const weft__method_call *call) {
    weft_store(b, call->receiver, call->arguments[0], call->arguments[1]);
    return 0;
}

static weft_value pointer_volatile_read(weft_builder *b, const weft__method_call *call) {
    return weft_volatile_read(b, call->receiver, call->arguments[0]);
}

static weft_value pointer_volatile_write(weft_builder *b, const weft__method_call *call) {
    weft_volatile_write(b, call->receiver, call->arguments[0], call->arguments[1]);
    return 0;
}

static weft_value pointer_size(weft_builder *b, const weft__method_call *call) { return weft_size(b, call->receiver); }

const weft__method weft__pointer_methods[] = {
    {"read", 1, 1, TYPE_ARGUMENT_NONE, pointer_read},
    {"write", 2, 2, TYPE_ARGUMENT_NONE, pointer_write},
    {"volatile_read", 1, 1, TYPE_ARGUMENT_NONE, pointer_volatile_read},
    {"volatile_write", 2, 2, TYPE_ARGUMENT_NONE, pointer_volatile_write},
    {"size", 0, 0, TYPE_ARGUMENT_NONE, pointer_size},
    {0},
};

// ---- Byte buffers ----

static weft_value start_of(weft_builder *b, weft_value buffer) {
    if (!weft__resource_use(b, buffer, WEFT_KIND_BYTE_BUFFER)) return 0;
    return weft__resource_field(b, buffer, 0, weft_pointer_type(b, WEFT_UBYTE, 0));
}

weft_value weft_byte_buffer_pointer(weft_builder *b, weft_value buffer, const weft_type *type, weft_value offset) {
    return weft__pointer_at_byte(b, start_of(b, buffer), offset, type, 0);
}

// Where `value` goes, as its own type.
static weft_value place_for(weft_builder *b, weft_value buffer, weft_value offset, weft_value value) {
    const weft__value *x = weft__value_use(b, value);
    return x ? weft_byte_buffer_pointer(b, buffer, x->type, offset) : 0;
}

weft_value weft_byte_buffer_read(weft_builder *b, weft_value buffer, const weft_type *type, weft_value offset) {
    return weft_load(b, weft_byte_buffer_pointer(b, buffer, type, offset), 0);
}

void weft_byte_buffer_write(weft_builder *b, weft_value buffer, weft_value offset, weft_value value) {
    weft_store(b, place_for(b, buffer, offset, value), 0, value);
}

weft_value weft_byte_buffer_volatile_read(weft_builder *b, weft_value buffer, const weft_type *type,
                                          weft_value offset) {
    return weft_volatile_read(b, weft_byte_buffer_pointer(b, buffer, type, offset), 0);
}

void weft_byte_buffer_volatile_write(weft_builder *b, weft_value buffer, weft_value offset, weft_value value) {
    weft_volatile_write(b, place_for(b, buffer, offset, value), 0, value);
}

weft_value weft_byte_buffer_size(weft_builder *b, weft_value buffer) {
    const weft__value *start = weft__value_use(b, start_of(b, buffer));
    if (!start) return 0;
    weft__part bytes = weft__pointer_bytes_left(b, start);
    return weft__value_copy(b, WEFT_ULONG, &bytes);
}

// The value to write, converted if the call names a type.
static weft_value value_to_write(weft_builder *b, const weft__method_call *call) {
    return call->type_argument ? weft_convert(b, call->type_argument, call->arguments[1]) : call->arguments[1];
}

static weft_value bytes_read(weft_builder *b, const weft__method_call *call) {
    return weft_byte_buffer_read(b, call->receiver, call->type_argument, call->arguments[0]);
}

static weft_value bytes_write(weft_builder *b, const weft__method_call *call) {
    weft_byte_buffer_write(b, call->receiver, call->arguments[0], value_to_write(b, call));
    return 0;
}

static weft_value bytes_volatile_read(weft_builder *b, const weft__method_call *call) {
    return weft_byte_buffer_volatile_read(b, call->receiver, call->type_argument, call->arguments[0]);
}

static weft_value bytes_volatile_write(weft_builder *b, const weft__method_call *call) {
    weft_byte_buffer_volatile_write(b, call->receiver, call->arguments[0], value_to_write(b, call));
    return 0;
}

static weft_value bytes_pointer(weft_builder *b, const weft__method_call *call) {
    return weft_byte_buffer_pointer(b, call->receiver, call->type_argument, call->arguments[0]);
}

static weft_value bytes_size(weft_builder *b, const weft__method_call *call) {
    return weft_byte_buffer_size(b, call->receiver);
}

const weft__method weft__byte_buffer_methods[] = {
    {"read", 1, 1, TYPE_ARGUMENT_NEEDED, bytes_read},
    {"write", 2, 2, TYPE_ARGUMENT_OPTIONAL, bytes_write},
    {"volatile_read", 1, 1, TYPE_ARGUMENT_NEEDED, bytes_volatile_read},
    {"volatile_write", 2, 2, TYPE_ARGUMENT_OPTIONAL, bytes_volatile_write},
    {"pointer", 1, 1, TYPE_ARGUMENT_NEEDED, bytes_pointer},
    {"size", 0, 0, TYPE_ARGUMENT_NONE, bytes_size},
    {0},
};

// ---- Indirect buffers ----

_Static_assert(offsetof(weft__indirect_entry, dispatch_size) == 16 && sizeof(weft__indirect_entry) == 32,
               "an entry is written as two uint4s");

// `what` is the argument's name, for the message.
static weft_value integers(weft_builder *b, weft_value value, uint32_t most, const char *what) {
    const weft__value *x = weft__value_use(b, value);
    if (!x) return 0;
    if (weft__type_is_componentwise(x->type) && !weft__scalar_is_float(x->type->scalar) && x->type->count <= most)
        return value;
    return weft__builder_refuse(b, "%s must be an integer%s, not %s", what, most > 1 ? " or a vector of 2 or 3" : "",
                                x->type->name);
}

// A uint4 of `size`, with 1 for each extent that it lacks, and then `last`.
static weft_value extents_and(weft_builder *b, weft_value size, weft_value last) {
    weft_value values[4] = {size};
    uint32_t count = 1;
    for (uint32_t axis = weft_type_count(weft_value_type(b, size)); axis && axis < 3; axis++)
        values[count++] = weft_uint(b, 1);
    values[count++] = last;
    return weft_make(b, WEFT_UINT4, count, values);
}

void weft_set_dispatch_count(weft_builder *b, weft_value buffer, weft_value count) {
    if (!weft__resource_use(b, buffer, WEFT_KIND_INDIRECT_BUFFER)) return;
    weft_value header =
        weft__resource_field(b, buffer, offsetof(weft__indirect_argument, header), weft_pointer_type(b, WEFT_UINT, 0));
    weft_store(b, header, 0, integers(b, count, 1, "a dispatch count"));
}

void weft_set_kernel(weft_builder *b, weft_value buffer, weft_value entry, weft_value block_size,
                     weft_value dispatch_size, weft_value kernel_id) {
    if (!weft__resource_use(b, buffer, WEFT_KIND_INDIRECT_BUFFER)) return;
    entry = integers(b, entry, 1, "an entry");
    block_size = integers(b, block_size, 3, "a block size");
    dispatch_size = integers(b, dispatch_size, 3, "a dispatch size");
    kernel_id = kernel_id ? integers(b, kernel_id, 1, "a kernel id") : weft_uint(b, 0);
    weft_value halves[2];
    halves[0] = extents_and(b, block_size, kernel_id);
    halves[1] = extents_and(b, dispatch_size, weft_uint(b, 0));

    const weft_type *type = weft_array_type(b, WEFT_UINT4, 2);
    weft_value entries =
        weft__resource_field(b, buffer, offsetof(weft__indirect_argument, entries), weft_pointer_type(b, type, 0));
    weft_store(b, entries, entry, weft_make(b, type, 2, halves));
}

static weft_value indirect_set_dispatch_count(weft_builder *b, const weft__method_call *call) {
    weft_set_dispatch_count(b, call->receiver, call->arguments[0]);
    return 0;
}

static weft_value indirect_set_kernel(weft_builder *b, const weft__method_call *call) {
    weft_set_kernel(b, call->receiver, call->arguments[0], call->arguments[1], call->arguments[2],
                    weft__method_argument(call, 3));
    return 0;
}

const weft__method weft__indirect_buffer_methods[] = {
    {"set_dispatch_count", 1, 1, TYPE_ARGUMENT_NONE, indirect_set_dispatch_count},
    {"set_kernel", 3, 4, TYPE_ARGUMENT_NONE, indirect_set_kernel},
    {0},
};
