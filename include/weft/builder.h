// The builder writes kernels call by call. Every front end is built on it, so it can say all that they can.
// This header has its types, functions, memory and control flow. builder_math.h has the operators and built-ins,
// builder_block.h what threads do together, and builder_resource.h the methods of resources.
//
// A builder keeps its first error and ignores later calls, which yield 0 or NULL, so a whole program needs one check:
// at weft_builder_finish(). It serves one thread at a time.
#ifndef WEFT_BUILDER_H
#define WEFT_BUILDER_H

#include <weft/module.h>

typedef struct weft_builder weft_builder;

// Ids inside one builder, not counted; 0 is "none". A value never changes, and can be used until the end of the
// function or construct that made it. Constants can be made anywhere, outside functions too, and used anywhere;
// an operator on constants gives a constant.
typedef uint32_t weft_value;
typedef uint32_t weft_function;
typedef uint32_t weft_label;
typedef uint32_t weft_file;

WEFT_API weft_builder *weft_builder_create(weft_error **error);

// Hands over the module or the first error. Afterwards the builder can only be released. Recursion, and a call to a
// function that was never defined, are found here.
WEFT_API weft_module *weft_builder_finish(weft_builder *b, weft_error **error);

WEFT_API void weft_builder_retain(weft_builder *b);
WEFT_API void weft_builder_release(weft_builder *b);

// ---- Positions and errors ----

// Copies a source file, so that errors can quote it. `text` may be NULL.
WEFT_API weft_file weft_builder_add_file(weft_builder *b, const char *name, const char *text, size_t size);

// Later values, errors and validation reports belong to this place. Lines and columns count from 1; file 0 is nowhere.
WEFT_API void weft_builder_set_position(weft_builder *b, weft_file file, uint32_t line, uint32_t column);

// Says what the source is being built for, such as a template's instance. Later errors end with "(in SUBJECT, used at
// FILE:LINE)". NULL clears it, and file 0 leaves out the place.
WEFT_API void weft_builder_set_subject(weft_builder *b, const char *subject, weft_file file, uint32_t line);

// Records a front end's own error at the current position, unless there is one already.
WEFT_API void weft_builder_fail(weft_builder *b, weft_status status, const char *message);
WEFT_API weft_status weft_builder_status(const weft_builder *b);

// Whether dot(), lerp(), matrix products and the like use fused multiply-adds from here on. Off at first. Separate
// weft_mul() and weft_add() calls are never fused.
WEFT_API void weft_builder_set_fusing(weft_builder *b, weft_bool fusing);

// ---- Types ----

WEFT_API const weft_type *weft_array_type(weft_builder *b, const weft_type *element, uint32_t count);
WEFT_API const weft_type *weft_pointer_type(weft_builder *b, const weft_type *element, weft_qualifiers qualifiers);

// Each call makes a distinct type. `alignment` is 0, or a power of two up to 16 that raises the natural one.
WEFT_API const weft_type *weft_struct_type(weft_builder *b, const char *name, uint32_t member_count,
                                           const char *const *member_names, const weft_type *const *member_types,
                                           uint32_t alignment);

// The one struct with these members, which are called _0, _1 and so on. It is named "tuple<int, float>".
WEFT_API const weft_type *weft_tuple_type(weft_builder *b, uint32_t count, const weft_type *const *member_types);

WEFT_API const weft_type *weft_value_type(const weft_builder *b, weft_value value);

// ---- Kernels and functions ----
// Definitions may nest: the outer one resumes at the inner one's weft_end().

// Opens a kernel, up to weft_end(). Add its parameters in order.
WEFT_API void weft_kernel_begin(weft_builder *b, const char *name);

// A pointer type makes a buffer parameter, and a resource type takes that resource. Any other type is passed by value.
// Neither a buffer nor a value can hold pointers or resources.
WEFT_API weft_value weft_kernel_parameter(weft_builder *b, const char *name, const weft_type *type);

// A parameter of the whole module, which every function can use and which is bound by name when a kernel is compiled.
// It can be declared anywhere, and again with the same name and type.
WEFT_API weft_value weft_capture(weft_builder *b, const char *name, const weft_type *type);

// 1 to 1024 threads, with z at most 64.
WEFT_API void weft_kernel_block_size(weft_builder *b, uint32_t x, uint32_t y, uint32_t z);

typedef uint32_t weft_function_flags;
enum {
    WEFT_FUNCTION_NOINLINE = 1, // stays a call: for rare, long paths
};

// `result` is NULL for none; return a tuple for several values. A pointer parameter is a reference or a buffer.
// A function can be called as soon as it is declared.
WEFT_API weft_function weft_function_declare(weft_builder *b, const char *name, const weft_type *result,
                                             uint32_t parameter_count, const weft_type *const *parameter_types,
                                             weft_function_flags flags);

// Opens the body, up to weft_end(). Running off the end returns zero.
WEFT_API void weft_function_begin(weft_builder *b, weft_function function);
WEFT_API weft_value weft_function_parameter(weft_builder *b, uint32_t index);

// Arguments are converted as by weft_convert(). Yields 0 if the function has no result.
WEFT_API weft_value weft_call(weft_builder *b, weft_function function, uint32_t count, const weft_value *arguments);

// `value` is 0 in a kernel, or in a function with no result.
WEFT_API void weft_return(weft_builder *b, weft_value value);

// ---- Constants ----

// A host value in the type's own layout; NULL gives zero, which for a pointer is the null pointer.
WEFT_API weft_value weft_constant(weft_builder *b, const weft_type *type, const void *data);
WEFT_API weft_value weft_zero(weft_builder *b, const weft_type *type);
WEFT_API weft_value weft_one(weft_builder *b, const weft_type *type); // a scalar, a vector, or the identity matrix
WEFT_API weft_value weft_boolean(weft_builder *b, weft_bool value);
WEFT_API weft_value weft_int(weft_builder *b, int32_t value);
WEFT_API weft_value weft_uint(weft_builder *b, uint32_t value);
WEFT_API weft_value weft_long(weft_builder *b, int64_t value);
WEFT_API weft_value weft_ulong(weft_builder *b, uint64_t value);
WEFT_API weft_value weft_float(weft_builder *b, float value);
WEFT_API weft_value weft_double(weft_builder *b, double value);

// Whether `value` is known already. If it is, and `data` is not NULL, its bytes go there, with zeros for padding.
// Transcendental functions and calls never are, and no pointer is.
WEFT_API weft_bool weft_value_constant(const weft_builder *b, weft_value value, void *data);

// ---- Making and taking apart values ----

// A scalar from a scalar. A vector from one scalar, from a vector at least as long, or from scalars and vectors that
// fill it exactly. A matrix from one scalar (times the identity), from its columns, from another matrix (the top left
// is kept and the rest is the identity's), or from all its scalars *row by row*. A struct or array from its members.
// No values give zero.
WEFT_API weft_value weft_make(weft_builder *b, const weft_type *type, uint32_t count, const weft_value *values);

// A value of the tuple type of these values. weft_member() unpacks it.
WEFT_API weft_value weft_tuple(weft_builder *b, uint32_t count, const weft_value *values);

// A matrix from all its scalars, column by column.
WEFT_API weft_value weft_make_column_major(weft_builder *b, const weft_type *type, uint32_t count,
                                           const weft_value *values);

// The conversion of an assignment: between scalars, from a scalar to a vector, between vectors or matrices of one
// shape, between tuples member by member, and adding qualifiers to a pointer. Any other type converts only to itself.
WEFT_API weft_value weft_convert(weft_builder *b, const weft_type *type, weft_value value);

// As weft_convert(), and also from a pointer to bool, or to any pointer that keeps `const`. Float to integer truncates,
// saturates and maps NaN to 0; narrowing a float rounds to nearest even; to bool means "not zero".
WEFT_API weft_value weft_cast(weft_builder *b, const weft_type *type, weft_value value);

// The same bits as another type of the same size. Padding reads as zero.
WEFT_API weft_value weft_bitcast(weft_builder *b, const weft_type *type, weft_value value);

// A struct's member, an array's element, a matrix's column or a vector's component.
WEFT_API weft_value weft_member(weft_builder *b, weft_value value, uint32_t index);

// As weft_member(), at a run-time index of any integer type, for all but structs. Out of range gives zero.
WEFT_API weft_value weft_element(weft_builder *b, weft_value value, weft_value index);

// 1 to 4 of the letters xyzw, or of rgba.
WEFT_API weft_value weft_swizzle(weft_builder *b, weft_value vector, const char *letters);

// ---- Memory ----
// A pointer is a root (a buffer, a variable, shared memory or a constant table) and an offset. An access outside its
// root, at a misaligned offset or through a null pointer reads zero and writes nothing.

// A pointer to a new variable, which is zero each time control passes here. It can be used until the function ends.
WEFT_API weft_value weft_variable(weft_builder *b, const char *name, const weft_type *type);

// A const pointer to a copy of `data`, which is one value of `type`, usually an array. Usable in every function.
WEFT_API weft_value weft_table(weft_builder *b, const char *name, const weft_type *type, const void *data);

// `pointer[index]`, for an index of any integer type; with no index (0), `*pointer`. A stored value is converted.
// A `ulong` index is read as a `long`, as when an address wraps.
WEFT_API weft_value weft_load(weft_builder *b, weft_value pointer, weft_value index);
WEFT_API void weft_store(weft_builder *b, weft_value pointer, weft_value index, weft_value value);

// `*to = *from`, which also serves types too large to be values. The two are the same place or do not overlap.
WEFT_API void weft_copy(weft_builder *b, weft_value to, weft_value from);

// `&pointer->member`, by position. As for weft_member(), it may also be an element, a column or a component.
WEFT_API weft_value weft_member_pointer(weft_builder *b, weft_value pointer, uint32_t index);

// `&(*pointer)[index]` for an array, matrix or vector. An index outside that array gives a pointer that reads zero
// and drops writes, even if it would land inside the root.
WEFT_API weft_value weft_element_pointer(weft_builder *b, weft_value pointer, weft_value index);

// The number of whole elements from `pointer` to the end of its root, as a uint; 0 if it points outside.
WEFT_API weft_value weft_size(weft_builder *b, weft_value pointer);

// ---- Where a thread is ----
// Each is a uint3, and dispatch_id = block_id * block_size + thread_id.

WEFT_API weft_value weft_dispatch_id(weft_builder *b);
WEFT_API weft_value weft_dispatch_size(weft_builder *b);
WEFT_API weft_value weft_thread_id(weft_builder *b);
WEFT_API weft_value weft_block_id(weft_builder *b);
WEFT_API weft_value weft_block_size(weft_builder *b);

// The id that an indirect dispatch's entry gives its launch, as a uint; 0 in any other dispatch.
WEFT_API weft_value weft_kernel_id(weft_builder *b);

// ---- Printing and checking ----

// Sends one message to the stream's print callback, or to the log. Each {} in `format` takes the next value, of any
// type without pointers or resources, and {{ and }} are single braces.
WEFT_API void weft_print(weft_builder *b, const char *format, uint32_t count, const weft_value *values);

// In a kernel compiled with validation or debug info, each is an error at the next wait if its condition is false, or
// if it is reached. The thread goes on. Otherwise they do nothing. `message` may be NULL.
WEFT_API void weft_assert(weft_builder *b, weft_value condition, const char *message);
WEFT_API void weft_assume(weft_builder *b, weft_value condition, const char *message);
WEFT_API void weft_unreachable(weft_builder *b, const char *message);

// ---- Control flow ----
// Each construct runs up to its weft_end(), and passes values out through variables. A condition is a scalar or a
// pointer, and means "not zero".

WEFT_API void weft_if(weft_builder *b, weft_value condition);
WEFT_API void weft_else(weft_builder *b);

// Follows weft_else() and whatever computes the condition. One weft_end() closes the whole chain.
WEFT_API void weft_else_if(weft_builder *b, weft_value condition);

// An endless loop.
WEFT_API weft_label weft_loop(weft_builder *b);

// Leaves the innermost loop unless `condition` holds.
WEFT_API void weft_while(weft_builder *b, weft_value condition);

// Starts the closing part of a weft_loop(), where weft_continue() arrives. The body's values end here.
WEFT_API void weft_loop_step(weft_builder *b);

// A counted loop that yields its integer counter. It runs while the counter is below `end`, or above it for a negative
// step, and the counter never wraps. A step of zero runs no turns. `begin` and `step` may be left out (0), for 0 and 1.
// `label` may be NULL.
WEFT_API weft_value weft_for(weft_builder *b, weft_value begin, weft_value end, weft_value step, weft_label *label);

// Runs the first case that lists the integer `selector`, else the default, which comes last. Cases never fall through.
// Statements before the first case always run.
WEFT_API weft_label weft_switch(weft_builder *b, weft_value selector);
WEFT_API void weft_case(weft_builder *b, uint32_t count, const int64_t *values);
WEFT_API void weft_default(weft_builder *b);

// Statements that weft_break() can leave by their label.
WEFT_API weft_label weft_block(weft_builder *b);

// Label 0 is the innermost loop, or for weft_break() the innermost loop or switch.
WEFT_API void weft_break(weft_builder *b, weft_label label);
WEFT_API void weft_continue(weft_builder *b, weft_label label);

// Closes the innermost construct, function or kernel.
WEFT_API void weft_end(weft_builder *b);

#endif
