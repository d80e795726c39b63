// The expressions of reusable graphs: syntax, typing and values.
#include "simple_graphs/fixture.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static weft_simple_graph *graph_with_inputs(void) {
    weft_simple_graph *graph = REUSABLE();
    INPUT(graph, "a", "float32");
    INPUT(graph, "p", "float32x2");
    INPUT(graph, "v", "float32x3");
    INPUT(graph, "i", "sint32x2");
    INPUT(graph, "u", "uint32x2");
    INPUT(graph, "t", "float32", .scalar = true);
    INPUT(graph, "n", "sint32", .scalar = true);
    return graph;
}

static weft_array *run_with_inputs(weft_simple_graph *graph) {
    weft_simple_results *results = RUN(
        COMPILE(graph, ), WEFT_SIMPLE_INPUTS({"a", .array = FLOATS(1, 4, 0)}, {"p", .array = FLOATS(2, 3, 4, -5, 12)},
                                             {"v", .array = FLOATS(3, 1, 2, 3, 4, 5, 6)},
                                             {"i", .array = INTS(2, -7, 16777217, INT32_MIN, INT32_MAX)},
                                             {"u", .array = UINTS(2, 7, 16777217, 0x80000000, UINT32_MAX)},
                                             {"t", .number = 0.5}, {"n", .number = -3}));
    return RESULT(results, "out");
}

static weft_array *rounded(const char *text, weft_rounding rounding) {
    weft_simple_graph *graph = graph_with_inputs();
    EXPRESSION(graph, "out", text, .rounding = rounding);
    return run_with_inputs(graph);
}

static weft_array *value_of(const char *text) { return rounded(text, WEFT_ROUND_TRUNCATE); }

static void operators_bind_and_associate(void **state) {
    begin(state);
    EXPECT(value_of("1 + a * 2 - 6 / 3"), "float32", float, 7, -1);
    EXPECT(value_of("(1 + a) * (2 - 6) / .5"), "float32", float, -40, -8);
    EXPECT(value_of("a - 1 - 2"), "float32", float, 1, -3);
    EXPECT(value_of("a / 2 / 4"), "float32", float, 0.5f, 0);
    EXPECT(value_of("-a"), "float32", float, -4, -0.0f);
    EXPECT(value_of("2 - -p.y * --2."), "float32", float, 10, 26);
    EXPECT(value_of("\xEF\xBB\xBF a\r\n\t+ 1e-3 + 1E+1\n"), "float32", float, 4 + 1e-3f + 10, 1e-3f + 10);
    finish();
}

static void one_lane_and_scalars_spread(void **state) {
    begin(state);
    EXPECT(value_of("v * a + t"), "float32x3", float, 4.5f, 8.5f, 12.5f, 0.5f, 0.5f, 0.5f);
    EXPECT(value_of("(a + 1) * p + vec2(10, t)"), "float32x2", float, 25, 20.5f, 5, 12.5f);
    EXPECT(value_of("t * 4 + float32(n)"), "float32", float, -1);
    EXPECT(value_of("3"), "float32", float, 3);
    EXPECT(value_of("n"), "sint32", int32_t, -3);
    assert_int_equal(weft_array_get_flags(value_of("t")), 0);
    finish();
}

static void swizzles_and_vectors_keep_the_type(void **state) {
    begin(state);
    EXPECT(value_of("v.zyx"), "float32x3", float, 3, 2, 1, 6, 5, 4);
    EXPECT(value_of("v.yz"), "float32x2", float, 2, 3, 5, 6);
    EXPECT(value_of("(v + 1).zzxy.wx"), "float32x2", float, 3, 4, 6, 7);
    EXPECT(value_of("i.y"), "sint32", int32_t, 16777217, INT32_MAX);
    EXPECT(value_of("t.xx"), "float32x2", float, 0.5f, 0.5f);
    EXPECT(value_of("vec4(p.y, 9, v.xz)"), "float32x4", float, 4, 9, 1, 3, 12, 9, 4, 6);
    EXPECT(value_of("vec3(a)"), "float32x3", float, 4, 4, 4, 0, 0, 0);
    EXPECT(value_of("vec2(p)"), "float32x2", float, 3, 4, -5, 12);
    EXPECT(value_of("vec3(n, i)"), "sint32x3", int32_t, -3, -7, 16777217, -3, INT32_MIN, INT32_MAX);
    finish();
}

static void functions_match_libm(void **state) {
    begin(state);
    static const struct {
        const char *text;
        double (*reference)(double);
    } cases[] = {{"sqrt(v)", sqrt}, {"sin(v)", sin}, {"cos(v)", cos},   {"tan(v)", tan},
                 {"exp(v)", exp},   {"log(v)", log}, {"abs(-v)", fabs}, {"pow(2, v)", exp2}};
    for (size_t c = 0; c < TEST_COUNT(cases); c++) {
        float got[6] = {0};
        weft_array_read(stream, value_of(cases[c].text), 0, 2, got, sizeof got, &error);
        TEST_OK(error);
        for (int k = 0; k < 6; k++) {
            double want = cases[c].reference(k + 1);
            assert_true(fabs(got[k] - want) <= 1e-6 * fabs(want));
        }
    }
    EXPECT(value_of("dot(p, v.xy)"), "float32", float, 11, 40);
    EXPECT(value_of("length(p)"), "float32", float, 5, 13);
    EXPECT(value_of("equalAll(p, vec2(3, a))"), "uint32", uint32_t, 1, 0);
    EXPECT(value_of("equalAll(i.y, sint32(u.y))"), "uint32", uint32_t, 1, 1);
    EXPECT(value_of("select(a, p, 7)"), "float32x2", float, 3, 4, 7, 7);
    EXPECT(value_of("select(vec2(t, 0), i, n)"), "sint32x2", int32_t, -7, -3, INT32_MIN, -3);
    EXPECT(value_of("select(equalAll(a, 0), 1, 8 / a)"), "float32", float, 2, 1);
    finish();
}

static void casts_saturate_and_round_as_asked(void **state) {
    begin(state);
    EXPECT(value_of("uint32(i)"), "uint32x2", uint32_t, 0, 16777217, 0, INT32_MAX);
    EXPECT(value_of("sint32(u)"), "sint32x2", int32_t, 7, 16777217, INT32_MAX, INT32_MAX);
    EXPECT(value_of("float32(u)"), "float32x2", float, 7, 16777216, 0x1p31f, 0x1p32f);
    EXPECT(value_of("sint32(p * 1e9)"), "sint32x2", int32_t, INT32_MAX, INT32_MAX, INT32_MIN, INT32_MAX);
    EXPECT(value_of("uint32(p * 1e9)"), "uint32x2", uint32_t, 3000000000, 4000000000, 0, UINT32_MAX);
    EXPECT(value_of("sint32(p / 2)"), "sint32x2", int32_t, 1, 2, -2, 6);
    EXPECT(value_of("float32(sint32(p / 2)) * 2"), "float32x2", float, 2, 4, -4, 12);
    EXPECT(rounded("sint32(p / 2)", WEFT_ROUND_NEAREST), "sint32x2", int32_t, 2, 2, -3, 6);
    // Adding a half and flooring would get the first two wrong.
    EXPECT(rounded("vec4(sint32(vec3(0.49999997, 8388609, -t)), sint32(uint32(2.5)))", WEFT_ROUND_NEAREST), "sint32x4",
           int32_t, 0, 8388609, -1, 3);
    finish();
}

static void anything_else_fails_at_compilation(void **state) {
    static const struct {
        const char *text;
        uint32_t column;
        const char *phrase;
    } cases[] = {
        {"+a", 1, "unary '+'"},
        {"a % 2", 3, "'%'"},
        {"a ** 2", 3, "pow("},
        {"a ^ 2", 3, "pow("},
        {"a < 2", 3, "no comparisons"},
        {"a == 2", 3, "no comparisons"},
        {"a && a", 3, "logical"},
        {"a ? 1 : 2", 3, "select("},
        {"[1, 2]", 1, "no lists"},
        {"\"float32\"", 1, "no strings"},
        {"v[0]", 2, "no indexing"},
        {"v.rgb", 3, "'.rgb' is not a swizzle"},
        {"v.xxxxx", 3, "1 to 4"},
        {"p.z", 3, "float32x2 has no lane 'z'"},
        {"v.", 3, "expected lanes"},
        {"min(a, a)", 1, "no function 'min'"},
        {"add(a, a)", 1, "no function 'add'"},
        {"sqrt()", 1, "takes 1 argument, but was given 0"},
        {"pow(a)", 1, "takes 2 arguments, but was given 1"},
        {"select(a, a, a, a, a)", 1, "takes 3 arguments, but was given 5"},
        {"vec2()", 1, "1 to 2 arguments"},
        {"a + b", 5, "no input or result named 'b'"},
        {"out", 1, "not defined yet"},
        {"a * 1e39", 5, "not finite"},
        {"-1e999", 1, "not finite"},
        {"0x10", 1, "decimal"},
        {"1.5f", 1, "suffix"},
        {"1e", 1, "exponent"},
        {"", 1, "the text ends"},
        {"a +", 4, "the text ends"},
        {"(a", 3, "expected ')'"},
        {"pow(a 2)", 7, "expected ',' or ')'"},
        {"pow(a,)", 7, "expected a value"},
        {"a a", 3, "expected an operator"},
        {"a; a", 2, "expected an operator"},
        {"i + 1", 3, "'+' needs float32 operands, which float32() makes, but was given sint32x2 and float32"},
        {"i * i", 3, "sint32x2 and sint32x2"},
        {"-n", 1, "'-' needs a float32 operand"},
        {"abs(i)", 1, "sint32x2"},
        {"length(u)", 1, "uint32x2"},
        {"p * v", 3, "'*' needs equal widths, or one of a single lane, but was given float32x2 and float32x3"},
        {"dot(p, a)", 1, "equal widths, but was given float32x2 and float32"},
        {"equalAll(i, u)", 1, "sint32x2 and uint32x2"},
        {"equalAll(p, a)", 1, "float32x2 and float32"},
        {"select(a, i, 0)", 1, "branches of one type"},
        {"select(a, p, v)", 1, "float32x2 and float32x3"},
        {"select(p, a, a)", 1, "condition"},
        {"vec3(p)", 1, "needs 3 lanes"},
        {"vec3(p, p)", 1, "but was given 4"},
        {"vec3(i, 1)", 1, "arguments of one type"},
    };
    begin(state);
    for (size_t c = 0; c < TEST_COUNT(cases); c++) {
        weft_simple_graph *graph = graph_with_inputs();
        assert_int_equal(EXPRESSION(graph, "out", cases[c].text), WEFT_OK);
        assert_null(COMPILE(graph, ));
        uint32_t column = weft_error_column(error);
        TEST_ERROR(&error, WEFT_ERR_COMPILE, "out-expression:1:", cases[c].phrase);
        if (column != cases[c].column) fail_msg("`%s` is refused at column %u", cases[c].text, column);
    }
    finish();
}

static void an_error_has_the_id_the_line_and_a_caret(void **state) {
    begin(state);
    weft_simple_graph *graph = graph_with_inputs();
    EXPRESSION(graph, "unselected", "a +\n  2 * speed", .id = "kinetic");
    EXPRESSION(graph, "out", "a");
    COMPILE(graph, WEFT_SIMPLE_OUTPUTS("out"));
    assert_string_equal(weft_error_message(error),
                        "kinetic:2:7: error: there is no input or result named 'speed'\n  2 * speed\n      ^");
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "kinetic");

    graph = graph_with_inputs();
    EXPRESSION(graph, "early", "late");
    EXPRESSION(graph, "late", "a");
    COMPILE(graph, );
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "'late' is not defined yet");
    finish();
}

static void trees_serve_as_text_does(void **state) {
    begin(state);
    weft_expression *tree = weft_expression_parse("p.yx * t", &error);
    weft_simple_graph *parsed = graph_with_inputs(), *extended = graph_with_inputs(), *mistyped = graph_with_inputs();
    EXPRESSION(parsed, "out", .tree = tree);

    weft_term term = weft_expression_swizzle(tree, weft_expression_root(tree), "x", &error);
    weft_expression_name(tree, "never_used", &error);
    // As a tree without sharing, this would have 2^60 terms.
    for (int i = 0; i < 60; i++) term = weft_expression_call(tree, "+", 2, LIST(weft_term, term, term), &error);
    weft_term scale = weft_expression_number(tree, 0x1p-58, &error);
    term = weft_expression_call(tree, "*", 2, LIST(weft_term, term, scale), &error);
    EXPRESSION(extended, "out", .tree = tree);

    weft_expression_call(tree, "dot", 2, LIST(weft_term, term, weft_expression_name(tree, "v", &error)), &error);
    EXPRESSION(mistyped, "out", .tree = tree);
    assert_int_equal(weft_expression_call(tree, "abs", 1, LIST(weft_term, 9999), &error), 0);
    TEST_ERROR(&error, INVALID, "term 9999");
    EXPRESSION(mistyped, "both", "a", .tree = tree);
    TEST_ERROR(&error, INVALID, "either a text or a tree");
    weft_expression_release(tree);

    EXPECT(run_with_inputs(parsed), "float32x2", float, 2, 1.5f, 6, -2.5f);
    EXPECT(run_with_inputs(extended), "float32", float, 8, 24);
    COMPILE(mistyped, );
    TEST_ERROR(&error, WEFT_ERR_COMPILE, "out-expression: error: 'dot' needs equal widths");

    tree = weft_expression_create(&error);
    EXPRESSION(mistyped, "empty", .tree = tree);
    weft_expression_release(tree);
    TEST_ERROR(&error, INVALID, "a tree with terms");
    finish();
}

// `count` times `before`, "a", and `count` times `after`.
static char *surround(const char *before, const char *after, size_t count) {
    char *text = malloc(count * (strlen(before) + strlen(after)) + 2), *end = text;
    assert_non_null(text);
    for (size_t i = 0; i < count; i++) end = stpcpy(end, before);
    end = stpcpy(end, "a");
    for (size_t i = 0; i < count; i++) end = stpcpy(end, after);
    return text;
}

static void nesting_is_bounded_but_runs_of_operators_are_not(void **state) {
    begin(state);
    static const char *const nests[][2] = {{"(", ")"}, {"-", ""}, {"abs(", ")"}, {"[", "]"}, {"1*(", ")"}};
    for (size_t i = 0; i < TEST_COUNT(nests); i++) {
        char *text = surround(nests[i][0], nests[i][1], 100000);
        assert_null(weft_expression_parse(text, &error));
        free(text);
        TEST_ERROR(&error, WEFT_ERR_LIMIT, "more than 200 deep");
    }
    char *deep = surround("(", ")", 200), *sum = surround("", "+1", 5000), *huge = surround("", " + 1    ", 1 << 21);
    weft_array *deep_value = value_of(deep), *sum_value = value_of(sum);
    free(deep);
    free(sum);
    TEST_OK(error);
    assert_null(weft_expression_parse(huge, &error));
    free(huge);
    TEST_ERROR(&error, WEFT_ERR_LIMIT, "16 MiB");
    EXPECT(deep_value, "float32", float, 4, 0);
    EXPECT(sum_value, "float32", float, 5004, 5000);
    finish();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_and_associate),
        cmocka_unit_test(one_lane_and_scalars_spread),
        cmocka_unit_test(swizzles_and_vectors_keep_the_type),
        cmocka_unit_test(functions_match_libm),
        cmocka_unit_test(casts_saturate_and_round_as_asked),
        cmocka_unit_test(anything_else_fails_at_compilation),
        cmocka_unit_test(an_error_has_the_id_the_line_and_a_caret),
        cmocka_unit_test(trees_serve_as_text_does),
        cmocka_unit_test(nesting_is_bounded_but_runs_of_operators_are_not),
    };
    return TEST_ON_EVERY_DEVICE("graph expressions", tests);
}
