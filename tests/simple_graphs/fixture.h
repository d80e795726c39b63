// What the tests of simple graphs share. A test runs between begin() and finish(), which releases all that was kept and
// checks that the arrays gave their memory back.
#ifndef WEFT_TESTS_SIMPLE_GRAPHS_FIXTURE_H
#define WEFT_TESTS_SIMPLE_GRAPHS_FIXTURE_H

#include "support/harness.h"

#define INVALID WEFT_ERR_INVALID_ARGUMENT

extern weft_device *device;
extern weft_stream *stream;
extern weft_error *error;

void begin(void **state);
void finish(void);

uint64_t bytes_held(void); // by arrays, since begin()
uint64_t passes(void);

// Each takes over a reference, and returns it.
weft_array *keep_array(weft_array *array);
weft_chunks *keep_chunks(weft_chunks *chunks);
weft_simple_graph *keep_graph(weft_simple_graph *graph);
weft_simple_program *keep_program(weft_simple_program *program);
weft_simple_results *keep_results(weft_simple_results *results);
weft_simple_scope *keep_scope(weft_simple_scope *scope);
weft_buffer *keep_buffer(weft_buffer *buffer);
weft_device *other_device(void);

// ---- Arrays ----

#define LIST(type, ...) ((const type[]){__VA_ARGS__})
#define BYTES(type, ...) LIST(type, __VA_ARGS__), sizeof LIST(type, __VA_ARGS__)

#define ARRAY(...) keep_array(weft_array_create(WEFT_ARRAY_DESC(__VA_ARGS__)))
#define OP(name, ...) keep_array(weft_array_##name(__VA_ARGS__))
#define NUMBER(value) OP(number, value)
#define CHUNKS(...)                                                                                                    \
    keep_chunks(weft_chunks_create(TEST_COUNT(((weft_array *[]){__VA_ARGS__})), (weft_array *[]){__VA_ARGS__}, &error))

weft_array *host_array(weft_dtype dtype, uint32_t size, const void *data, size_t data_size);
#define FLOATS(size, ...) host_array(WEFT_DTYPE_FLOAT32, size, BYTES(float, __VA_ARGS__))
#define INTS(size, ...) host_array(WEFT_DTYPE_SINT32, size, BYTES(int32_t, __VA_ARGS__))
#define UINTS(size, ...) host_array(WEFT_DTYPE_UINT32, size, BYTES(uint32_t, __VA_ARGS__))
#define NO_FLOATS(lanes) ARRAY(.size = (lanes), .flags = WEFT_ARRAY_EMPTY)

#define FLOAT_BUFFER(...) test_buffer(device, BYTES(float, __VA_ARGS__))
#define EXPECT_BUFFER(buffer, ...) TEST_EXPECT(buffer, LIST(float, __VA_ARGS__))

// Compares the format, the length and the bits of an array, which must be evaluated already.
void expect_rows(weft_array *array, const char *format, const void *data, size_t size, const char *file, int line);
#define EXPECT(array, format, type, ...) expect_rows(array, format, BYTES(type, __VA_ARGS__), __FILE__, __LINE__)

// ---- Graphs ----
// Errors are left in `error`.

#define REUSABLE() keep_graph(weft_simple_graph_create_reusable(&error))
#define RECIPE() keep_graph(weft_simple_graph_create_recipe(device, &error))
#define INPUT(graph, ...) weft_simple_graph_add_input(graph, WEFT_SIMPLE_INPUT_DESC(.name = __VA_ARGS__), &error)
#define UPLOAD(graph, ...) weft_simple_graph_add_upload(graph, WEFT_SIMPLE_UPLOAD_DESC(.output = __VA_ARGS__), &error)
#define EXPRESSION(graph, ...)                                                                                         \
    weft_simple_graph_add_expression(graph, WEFT_SIMPLE_EXPRESSION_DESC(.output = __VA_ARGS__), &error)
#define VALUE(graph, name, value) weft_simple_graph_add_value(graph, name, value, &error)
#define COMPILE(graph, ...)                                                                                            \
    keep_program(weft_simple_graph_compile(graph, WEFT_SIMPLE_COMPILE_DESC(.device = device, __VA_ARGS__), &error))
#define RUN(program, ...) keep_results(weft_simple_program_run(program, WEFT_SIMPLE_RUN_DESC(__VA_ARGS__), &error))
#define SCOPE() keep_scope(weft_simple_scope_create(stream, &error))
#define RESULT(results, name) weft_simple_results_array(results, name, &error)

weft_array *chunk_of(const weft_simple_results *results, const char *name, uint32_t index);

#endif
