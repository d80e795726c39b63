// The methods of buffers, byte buffers and indirect buffers. builder_image.h has those of images and bindless arrays.
#ifndef WEFT_BUILDER_RESOURCE_H
#define WEFT_BUILDER_RESOURCE_H

#include <weft/builder.h>

// Calls any method of a resource or a pointer by its name in the C dialect: `receiver.name<type_argument>(arguments)`.
// `type_argument` is NULL for a method that has none. One that has no result yields 0.
WEFT_API weft_value weft_method(weft_builder *b, weft_value receiver, const char *name, const weft_type *type_argument,
                                uint32_t count, const weft_value *arguments);
WEFT_API weft_bool weft_method_exists(const weft_type *receiver, const char *name);

// ---- Pointers ----
// "read", "write" and "size" are weft_load(), weft_store() and weft_size().

// As through a volatile pointer.
WEFT_API weft_value weft_volatile_read(weft_builder *b, weft_value pointer, weft_value index);
WEFT_API void weft_volatile_write(weft_builder *b, weft_value pointer, weft_value index, weft_value value);

// ---- Byte buffers ----
// An offset counts bytes. An access whose offset does not suit its type's alignment is out of range.

WEFT_API weft_value weft_byte_buffer_read(weft_builder *b, weft_value buffer, const weft_type *type, weft_value offset);
WEFT_API void weft_byte_buffer_write(weft_builder *b, weft_value buffer, weft_value offset, weft_value value);
WEFT_API weft_value weft_byte_buffer_volatile_read(weft_builder *b, weft_value buffer, const weft_type *type,
                                                   weft_value offset);
WEFT_API void weft_byte_buffer_volatile_write(weft_builder *b, weft_value buffer, weft_value offset, weft_value value);

// A `type *` to that place, for atomics: the method "pointer".
WEFT_API weft_value weft_byte_buffer_pointer(weft_builder *b, weft_value buffer, const weft_type *type,
                                             weft_value offset);

// In bytes, as a ulong.
WEFT_API weft_value weft_byte_buffer_size(weft_builder *b, weft_value buffer);

// ---- Indirect buffers ----

// How many entries a dispatch from this buffer uses.
WEFT_API void weft_set_dispatch_count(weft_builder *b, weft_value buffer, weft_value count);

// Both sizes count threads, and are an integer or a vector of 2 or 3: absent extents are 1. `kernel_id` may be left
// out.
WEFT_API void weft_set_kernel(weft_builder *b, weft_value buffer, weft_value entry, weft_value block_size,
                              weft_value dispatch_size, weft_value kernel_id);

#endif
