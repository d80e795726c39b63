// Resources inside the builder, and what their methods are written with.
//
// The argument block holds a resource as a struct (ir/resource.h, ir/indirect.h) of weft__buffer_arguments and then
// 32-bit words. As a value it is a pointer for each of the first and a uint for each of the second, so to the passes
// and back ends there are only buffers. resources.c states each type's layout.
#ifndef WEFT_BUILDER_RESOURCES_H
#define WEFT_BUILDER_RESOURCES_H

#include "builder/state.h"

#include <weft/builder_resource.h>

// ---- Methods ----

// A call that weft_method() has checked against its table: the receiver's kind, the count, and the type argument.
typedef struct weft__method_call {
    weft_value receiver;
    const weft_type *type_argument;
    uint32_t count;
    const weft_value *arguments;
} weft__method_call;

// An optional argument is 0 when it is left out.
static inline weft_value weft__method_argument(const weft__method_call *call, uint32_t index) {
    return index < call->count ? call->arguments[index] : 0;
}

typedef enum weft__type_argument {
    TYPE_ARGUMENT_NONE,
    TYPE_ARGUMENT_NEEDED,
    TYPE_ARGUMENT_OPTIONAL
} weft__type_argument;

// A table of these ends with a NULL name.
typedef struct weft__method {
    const char *name;
    uint32_t least_count, most_count; // of arguments
    weft__type_argument type_argument;
    weft_value (*write)(weft_builder *b, const weft__method_call *call);
} weft__method;

extern const weft__method weft__pointer_methods[], weft__byte_buffer_methods[], weft__indirect_buffer_methods[];
extern const weft__method weft__image_methods[]; // of volumes too
extern const weft__method weft__bindless_methods[];
extern const weft__method weft__texture_methods[]; // of the types that weft_texture_dimensions() knows
extern const weft__method weft__accel_methods[], weft__hit_methods[];
extern const weft__method weft__ray_functions[]; // built-ins, so they have no receiver

// ---- Layouts ----

// What the runtime promises of one buffer of a resource: whole elements of this size, at an address aligned like this.
typedef struct weft__resource_buffer {
    uint32_t element_size, alignment;
} weft__resource_buffer;

typedef struct weft__resource_layout {
    const weft__resource_buffer *buffers;
    uint32_t buffer_count;
} weft__resource_layout;

// The value, if it is a resource of this kind. Otherwise an error: "an image is needed here, not float".
const weft__value *weft__resource_use(weft_builder *b, weft_value resource, weft_kind kind);

// The field at `offset` of the resource's struct. `type` is a pointer type for a weft__buffer_argument, and otherwise
// any type that is a whole number of words: WEFT_UINT2, WEFT_ULONG.
weft_value weft__resource_field(weft_builder *b, weft_value resource, size_t offset, const weft_type *type);

// A pointer of `type` to the start of the buffer that the weft__buffer_argument number `index` (a uint, which the
// caller has checked) of `records` describes, or null unless `is_present` (a bool). `records` is at the start of its
// root.
weft_value weft__slot_pointer(weft_builder *b, weft_value records, weft_value index, weft_value is_present,
                              const weft_type *type);

// A `type *` that is `offset` bytes (any integer) after `pointer`, with its qualifiers and these.
weft_value weft__pointer_at_byte(weft_builder *b, weft_value pointer, weft_value offset, const weft_type *type,
                                 weft_qualifiers qualifiers);

// ---- The library ----

// Calls the function `name` of src/kernels. The arguments have the types of its parameters, and `result` (or NULL) is
// that of its result.
weft_value weft__call_library(weft_builder *b, const char *name, const weft_type *result, uint32_t count,
                              const weft_value *arguments);

// A variable for the library, which writes each part before it reads it. So it need not start at zero.
weft_value weft__scratch_variable(weft_builder *b, const char *name, const weft_type *type);

// Makes a function that is declared and not defined `external`, as the library's native ones are.
void weft__function_set_external(weft_builder *b, weft_function function);

#endif
