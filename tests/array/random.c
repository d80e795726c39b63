// Random graphs that share subexpressions and views give the same numbers fused, step by step, and by the model.
// WEFT_TEST_ARRAY_GRAPHS=N tries more of them.
#include "support/random.h"
#include "array/model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LEAVES = 7, NODES = 26 };

static uint64_t seed;
static model graph[NODES];

static uint32_t below(uint32_t limit) { return (uint32_t)((test_congruential(&seed) >> 33) % limit); }

// ---- Making graphs ----

static uint32_t random_size(void) {
    static const uint32_t sizes[] = {1, 1, 1, 2, 2, 3, 3, 4, 17, MODEL_ROWS};
    return sizes[below(TEST_COUNT(sizes))];
}

static void choose_type(model *m, bool may_normalize) {
    m->dtype = below(4) ? 1 + below(8) : WEFT_DTYPE_FLOAT32;
    m->is_normalized = may_normalize && m->dtype <= WEFT_DTYPE_SINT16 && !below(4);
}

static void make_leaf(model *m, uint32_t index) {
    bool is_literal = index >= LEAVES - 2;
    *m = (model){.operation = !is_literal           ? "input"
                              : index == LEAVES - 1 ? "number"
                                                    : "list",
                 .dtype = WEFT_DTYPE_FLOAT32};
    m->size = model_is(m, "number") || !index ? 1 : random_size();
    m->is_constant = is_literal || (index && !below(6));
    m->length = m->is_constant ? 1 : MODEL_ROWS;
    if (!is_literal) choose_type(m, true);
    for (uint32_t row = 0; row < m->length; row++)
        for (uint32_t lane = 0; lane < m->size; lane++) {
            double number = below(8) || is_literal ? below(24) - 4.0 : below(1U << 30) * 4.0 - 0x1p31;
            unsigned char element[sizeof(double)];
            store_number(m->dtype, below(3) ? number : number / 4, element);
            m->stored[row][lane] = load_number(m->dtype, element);
        }
}

static bool try_operation(model *m, uint32_t index) {
    static const struct {
        const char *name;
        uint32_t count;
    } operations[] = {
        {"add", 2},       {"add", 3},        {"subtract", 2},   {"subtract", 3}, {"multiply", 2}, {"multiply", 2},
        {"divide", 2},    {"divide", 2},     {"min", 2},        {"max", 3},      {"clamp", 3},    {"negate", 1},
        {"abs", 1},       {"floor", 1},      {"sqrt", 1},       {"less", 2},     {"equal", 2},    {"select", 3},
        {"select", 3},    {"dot", 2},        {"length", 1},     {"equalAll", 2}, {"gather", 2},   {"gather", 2},
        {"gather", 2},    {"interleave", 2}, {"interleave", 3}, {"swizzle", 1},  {"swizzle", 1},  {"swizzle", 1},
        {"view", 1},      {"castData", 1},   {"convert", 1},    {"convert", 1},  {"copy", 1},     {"sum", 1},
        {"prefixSum", 1}, {"extent", 1},
    };
    uint32_t choice = below(TEST_COUNT(operations));
    *m = (model){.operation = operations[choice].name, .count = operations[choice].count};
    for (uint32_t i = 0; i < m->count; i++) m->operands[i] = &graph[below(2) ? index - 1 - below(3) : below(index)];
    const model *x = m->operands[0];
    if (model_is(m, "castData") || model_is(m, "convert")) choose_type(m, model_is(m, "castData"));
    if (model_is(m, "swizzle") || model_is(m, "view")) {
        bool is_run = model_is(m, "view") || below(2);
        uint32_t first = below(x->size);
        m->size = is_run ? 1 + below(x->size - first) : random_size();
        for (uint32_t k = 0; k < m->size; k++) m->columns[k] = is_run ? first + k : below(x->size);
    }
    // A view of bytes needs to know the stride, and only these are surely packed.
    if (model_is(m, "view") && (model_is(x, "input") || model_is(x, "swizzle") || model_is(x, "view"))) return false;
    return model_compute(m);
}

static void make_graph(uint32_t number) {
    seed = number;
    below(1);
    for (uint32_t i = 0; i < LEAVES; i++) make_leaf(&graph[i], i);
    for (uint32_t i = LEAVES; i < NODES; i++)
        while (!try_operation(&graph[i], i)) continue;
}

// ---- Building them ----

static weft_array_flags flags_of(const model *m) {
    return (m->is_normalized ? WEFT_ARRAY_NORMALIZED : 0) | (m->is_constant ? WEFT_ARRAY_CONSTANT : 0);
}

// Every other input has gaps between its rows.
static weft_array *build_input(const model *m) {
    static unsigned char bytes[sizeof m->stored];
    size_t width = weft_dtype_width(m->dtype), gap = (size_t)(m - graph) % 2 * width, stride = m->size * width + gap;
    for (uint32_t row = 0; row < m->length; row++)
        for (uint32_t lane = 0; lane < m->size; lane++)
            store_number(m->dtype, m->stored[row][lane], bytes + gap + row * stride + lane * width);
    return weft_array_create(WEFT_ARRAY_DESC(.data = bytes, .offset = gap, .stride = stride, .length = m->length,
                                             .size = m->size, .dtype = m->dtype, .flags = flags_of(m)));
}

static weft_array *build(const model *m, weft_array *const *built) {
    if (model_is(m, "input")) return build_input(m);
    if (model_is(m, "number")) return weft_array_number(m->stored[0][0]);
    if (model_is(m, "list")) return weft_array_list(m->size, m->stored[0]);
    weft_array *operands[3] = {0};
    for (uint32_t i = 0; i < m->count; i++) operands[i] = built[m->operands[i] - graph];
    if (model_is(m, "swizzle")) return weft_array_swizzle(operands[0], m->size, m->columns);
    if (model_is(m, "convert")) return weft_array_convert(operands[0], m->dtype, WEFT_ROUND_TRUNCATE);
    uint64_t width = weft_dtype_width(m->dtype);
    if (model_is(m, "view"))
        return weft_array_create(WEFT_ARRAY_DESC(.source = operands[0], .offset = m->columns[0] * width,
                                                 .size = m->size, .stride = m->operands[0]->size * width,
                                                 .flags = flags_of(m)));
    if (!model_is(m, "castData")) return weft_array_apply(m->operation, m->count, operands);
    return weft_array_cast_data(operands[0], weft_array_format(own(build_input(m))), NULL);
}

static void print_graph(void) {
    for (const model *m = graph; m < graph + NODES; m++) {
        print_message("%2d = %s", (int)(m - graph), m->operation);
        for (uint32_t i = 0; i < m->count; i++) print_message(" %d", (int)(m->operands[i] - graph));
        print_message(": %u x %u %s%s\n", m->length, m->size, m->is_normalized ? "normalized " : "",
                      weft_dtype_name(m->dtype));
    }
}

static void compare(weft_array *array, const model *m, uint32_t number, const char *way) {
    weft_error *error = NULL;
    weft_array_check(array, &error);
    TEST_OK(error);
    bool is_right = weft_array_dtype(array) == m->dtype && weft_array_size(array) == m->size &&
                    weft_array_length(array) == m->length && weft_array_get_flags(array) == flags_of(m);
    double *got = read_numbers(stream, array);
    for (uint32_t i = 0; is_right && i < m->length * m->size; i++) {
        double wanted = m->stored[i / m->size][i % m->size];
        is_right = isnan(wanted) ? isnan(got[i]) : got[i] == wanted && signbit(got[i]) == signbit(wanted);
        if (!is_right) print_message("element %u is %.9g, expected %.9g\n", i, got[i], wanted);
    }
    free(got);
    if (is_right) return;
    print_graph();
    fail_msg("array %d of graph %u is wrong %s", (int)(m - graph), number, way);
}

typedef enum way { FUSED, STEP_BY_STEP, PARTLY } way;

static void check_graph(void **state, uint32_t number, way how) {
    static const char *const names[] = {"when fused", "step by step", "when parts were evaluated and let go of"};
    start(state);
    make_graph(number);
    weft_array *arrays[NODES];
    for (uint32_t i = 0; i < NODES; i++) {
        arrays[i] = build(&graph[i], arrays);
        if (how == STEP_BY_STEP || (how == PARTLY && !below(3))) compare(arrays[i], &graph[i], number, names[how]);
    }
    for (uint32_t i = 0; i < NODES; i++)
        if (i < NODES - 2 && (how != PARTLY || below(2))) {
            weft_array_release(arrays[i]);
            arrays[i] = NULL;
        }
    for (uint32_t i = NODES; i--;)
        if (arrays[i]) compare(own(arrays[i]), &graph[i], number, names[how]);
}

static uint32_t graph_count(uint32_t usual) { return (uint32_t)test_setting("WEFT_TEST_ARRAY_GRAPHS", usual); }

static void fused_graphs_match_the_model(void **state) {
    for (uint32_t number = 0; number < graph_count(10); number++) check_graph(state, number, FUSED);
}

static void a_stepwise_graph_does_too(void **state) { check_graph(state, 0, STEP_BY_STEP); }

static void every_order_of_evaluation_matches_it(void **state) {
    for (uint32_t number = 0; number < graph_count(40); number++)
        for (way how = FUSED; how <= PARTLY; how++) check_graph(state, number, how);
}

int main(void) {
    const struct CMUnitTest everywhere[] = {cmocka_unit_test(fused_graphs_match_the_model),
                                            cmocka_unit_test(a_stepwise_graph_does_too)};
    const struct CMUnitTest planning[] = {cmocka_unit_test(every_order_of_evaluation_matches_it)};
    return finish(TEST_ON_EVERY_DEVICE("random arrays", everywhere) | TEST_ON_MOCK_GPU("random arrays", everywhere) |
                  TEST_ONCE("random plans", planning));
}
