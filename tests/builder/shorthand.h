// Short ways to build and check programs, all on one builder.
#ifndef WEFT_TESTS_BUILDER_SHORTHAND_H
#define WEFT_TESTS_BUILDER_SHORTHAND_H

#include "support/harness.h"

extern weft_builder *b;

// Replaces `b` with a new builder. The second also opens a kernel called "k".
void start(void);
void start_kernel(void);

// Finishes `b`, which must be free of errors. The module lasts until the next start().
weft_module *finish(void);

// Closes the open kernel, finishes and compiles.
weft_kernel *compile(weft_device *device);

#define I(x) weft_int(b, x)
#define U(x) weft_uint(b, x)
#define F(x) weft_float(b, x)
#define D(x) weft_double(b, x)
#define LOAD(pointer) weft_load(b, pointer, 0)
#define VECTOR(scalar, count) weft_vector_type(WEFT_SCALAR_##scalar, count)

// A count and an array.
#define LIST(type, ...) TEST_COUNT(((type[]){__VA_ARGS__})), ((type[]){__VA_ARGS__})
#define VALUES(...) LIST(weft_value, __VA_ARGS__)
#define TYPES(...) LIST(const weft_type *, __VA_ARGS__)

#define MAKE(type, ...) weft_make(b, type, VALUES(__VA_ARGS__))
#define BUILTIN(name, ...) weft_builtin(b, name, VALUES(__VA_ARGS__))

// weft_make() from numbers, so a matrix is given row by row.
weft_value numbers(const weft_type *type, size_t count, const double *values);
#define NUMBERS(type, ...) numbers(type, LIST(double, __VA_ARGS__))

// Members are called a, b, c and so on.
const weft_type *make_struct(const char *name, size_t count, const weft_type *const *members);
#define STRUCT(name, ...) make_struct(name, TYPES(__VA_ARGS__))

weft_value buffer(const char *name, const weft_type *element, weft_qualifiers qualifiers);
weft_value thread_index(void); // dispatch_id().x
void add_to(weft_value pointer, weft_value amount);

// The value is a constant of that type with those scalars, in memory order. Zeros must have the right sign.
void expect_constant(weft_value value, const char *type, size_t count, const double *scalars, int line);
#define EXPECT(value, type, ...) expect_constant(value, type, LIST(double, __VA_ARGS__), __LINE__)

// Finishing fails with that status and phrase. Then a new kernel is open.
void expect_failure(weft_status status, const char *phrase, const char *file, int line);
#define FAILS(calls, status, phrase) ((void)(calls), expect_failure(status, phrase, __FILE__, __LINE__))
#define REFUSED(calls, phrase) FAILS(calls, WEFT_ERR_COMPILE, phrase)

#endif
