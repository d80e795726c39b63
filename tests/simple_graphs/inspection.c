// What a compiled recipe says about itself.
#include "simple_graphs/fixture.h"

#include <stdio.h>
#include <string.h>

static const weft_simple_node *output_node(const weft_simple_program *program, const char *name) {
    const weft_simple_node *node = weft_simple_program_output_node(program, name, &error);
    TEST_OK(error);
    assert_string_equal(node->id, name);
    return node;
}

static void expect_node(const weft_simple_node *node, const char *operation, const char *format, uint64_t length,
                        uint32_t dependency_count) {
    assert_string_equal(node->operation, operation);
    assert_string_equal(node->format ? node->format : "none", format);
    assert_int_equal(node->length, length);
    assert_int_equal(node->dependency_count, dependency_count);
}

static void expect_ordered_with_unique_ids(const weft_simple_program *program) {
    uint32_t count = weft_simple_program_node_count(program);
    for (uint32_t i = 0; i < count; i++) {
        const weft_simple_node *node = weft_simple_program_node(program, i);
        assert_int_equal(node->index, i);
        for (uint32_t k = 0; k < node->dependency_count; k++) assert_true(node->dependencies[k]->index < i);
        for (uint32_t k = 0; k < i; k++) assert_string_not_equal(weft_simple_program_node(program, k)->id, node->id);
    }
    assert_null(weft_simple_program_node(program, count));
}

static void the_needed_nodes_are_listed_once_and_nothing_runs(void **state) {
    begin(state);
    weft_array *x = FLOATS(2, 1, 2, 3, 4), *y = FLOATS(2, 5, 6, 7, 8);
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "x", x);
    weft_array *inner = VALUE(graph, "inner", OP(multiply, x, y));
    weft_array *sum = VALUE(graph, "sum", OP(add, OP(sqrt, inner), x));
    VALUE(graph, "unneeded", OP(extent, y));
    VALUE(graph, "dot", OP(dot, sum, sum));
    uint64_t before = passes();
    weft_simple_program *program = COMPILE(graph, );
    for (int round = 0; round < 3; round++) {
        assert_int_equal(weft_simple_program_node_count(program), 4);
        expect_ordered_with_unique_ids(program);
        const weft_simple_node *dot = output_node(program, "dot"), *fused = dot->dependencies[0];
        expect_node(dot, "dot", "float32", 2, 1);
        expect_node(fused, "arithmetic", "float32x2", 2, 2);
        assert_string_equal(fused->id, "sum");
        expect_node(fused->dependencies[0], "input", "float32x2", 2, 0);
        assert_true(!strcmp(fused->dependencies[0]->id, "x") || !strcmp(fused->dependencies[1]->id, "x"));
        // The list stays as it is after a run, and after destruction.
        if (round == 0) {
            assert_int_equal(passes() - before + bytes_held(), 0);
            RUN(program, );
        } else {
            weft_simple_program_destroy(program, &error);
        }
    }
    assert_null(weft_simple_program_output_node(program, "sum", &error));
    TEST_ERROR(&error, WEFT_ERR_NOT_FOUND, "'sum', which is not a selected output");
    finish();
}

static void arithmetic_depends_on_its_leaves_even_through_another_output(void **state) {
    begin(state);
    weft_simple_graph *graph = RECIPE();
    weft_array *x = VALUE(graph, "x", FLOATS(1, 1)), *y = VALUE(graph, "y", FLOATS(1, 2)),
               *z = VALUE(graph, "z", FLOATS(1, 3));
    VALUE(graph, "outer", OP(add, OP(add, z, y), VALUE(graph, "inner", OP(multiply, x, y))));
    weft_simple_program *program = COMPILE(graph, .outputs = LIST(char *, "inner", "outer"), .output_count = 2);
    const weft_simple_node *outer = output_node(program, "outer");
    expect_node(outer, "arithmetic", "float32", 1, 3);
    for (int i = 0; i < 3; i++) assert_int_equal(outer->dependencies[i]->id[0], "zyx"[i]);
    finish();
}

static void nodes_are_named_by_what_they_do(void **state) {
    begin(state);
    weft_array *x = FLOATS(3, 1, 2, 3, 4, 5, 6);
    weft_simple_graph *graph = RECIPE();
    VALUE(graph, "input#0", OP(swizzle, x, 2, LIST(uint32_t, 1, 2)));
    VALUE(graph, "shuffled", OP(swizzle, x, 2, LIST(uint32_t, 2, 0)));
    weft_array *wide = VALUE(graph, "wide", OP(interleave, 2, (weft_array *[]){x, x}));
    VALUE(graph, "again", wide);
    VALUE(graph, "colors", OP(convert_color_data, x, NULL));
    weft_simple_graph_add_literal(graph, "k", 2, &error);
    weft_simple_graph_add_chunks(graph, "chunks", CHUNKS(FLOATS(1, 1), OP(norm, x)), &error);
    weft_simple_graph_add_chunks(graph, "lone", CHUNKS(x), &error);
    weft_simple_graph_add_copy(graph, "copied", "colors", &error);
    weft_simple_graph_add_copy(graph, "copies", "chunks", &error);
    weft_simple_program *program = COMPILE(graph, WEFT_SIMPLE_OUTPUTS("input#0", "shuffled", "wide", "again", "colors",
                                                                      "k", "chunks", "lone", "copied", "copies"));
    expect_node(output_node(program, "input#0"), "alias", "float32x2", 2, 1);
    expect_node(output_node(program, "shuffled"), "swizzle", "float32x2", 2, 1);
    expect_node(output_node(program, "wide"), "interleave", "none", 2, 1);
    expect_node(output_node(program, "again"), "alias", "none", 2, 1);
    expect_node(output_node(program, "colors"), "convertColors", "unorm8x4", 2, 1);
    expect_node(output_node(program, "k"), "constant", "float32", 1, 0);
    expect_node(output_node(program, "chunks"), "collect-chunks", "float32", 3, 2);
    expect_node(output_node(program, "chunks")->dependencies[1], "length", "float32", 2, 1);
    expect_node(output_node(program, "lone"), "collect-chunks", "float32x3", 2, 1);
    expect_node(output_node(program, "copied"), "copy", "unorm8x4", 2, 1);
    assert_ptr_equal(output_node(program, "copied")->dependencies[0], output_node(program, "colors"));
    expect_node(output_node(program, "copies")->dependencies[0], "copy", "float32", 1, 1);
    expect_ordered_with_unique_ids(program);
    finish();
}

static char *describe(char *end, const weft_simple_operation *operation) {
    end += sprintf(end, "%s:%s(", operation->kind, operation->id);
    for (uint64_t i = 0; i < operation->child_count; i++) end = describe(end, operation->children[i]);
    return stpcpy(end, ")");
}

static void the_operations_keep_their_groups(void **state) {
    begin(state);
    weft_simple_graph *graph = RECIPE();
    weft_array *x = VALUE(graph, "x", FLOATS(1, 1, 2));
    weft_simple_graph_end_group(graph, &error);
    TEST_ERROR(&error, INVALID, "no group has begun");
    weft_simple_graph_begin_group(graph, "outer", &error);
    weft_array *twice = VALUE(graph, "twice", OP(add, x, x));
    weft_simple_graph_begin_group(graph, NULL, &error);
    weft_simple_graph_add_literal(graph, "k", 1, &error);
    weft_simple_graph_end_group(graph, &error);
    COMPILE(graph, );
    TEST_ERROR(&error, INVALID, "group 'outer' has begun but not ended");
    VALUE(graph, "y", OP(negate, twice));
    weft_simple_graph_end_group(graph, &error);
    weft_simple_program *program = COMPILE(graph, );
    TEST_OK(error);
    char text[256];
    describe(text, weft_simple_program_operations(program));
    assert_string_equal(text, "group:(value:x()group:outer(value:twice()group:(literal:k())value:y()))");
    assert_int_equal(weft_simple_program_node_count(program), 2);

    graph = REUSABLE();
    INPUT(graph, "x", "float32");
    EXPRESSION(graph, "y", "x");
    weft_simple_graph_add_copy(graph, "z", "y", &error);
    program = COMPILE(graph, );
    describe(text, weft_simple_program_operations(program));
    assert_string_equal(text, "group:(expression:y-expression()copy:z())");
    assert_int_equal(weft_simple_program_node_count(program), 0);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_needed_nodes_are_listed_once_and_nothing_runs),
        cmocka_unit_test(arithmetic_depends_on_its_leaves_even_through_another_output),
        cmocka_unit_test(nodes_are_named_by_what_they_do),
        cmocka_unit_test(the_operations_keep_their_groups),
    };
    return TEST_ON_EVERY_DEVICE("recipe inspection", tests);
}
