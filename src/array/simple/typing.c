// The expressions of reusable graphs. They are typed once, more strictly than arrays are: nothing is promoted or
// padded. So the array operations that each run builds from them have no choices left to make.
#include "array/simple/graph.h"

#include <string.h>

typedef enum rule {
    ARITHMETIC, // float32; equal widths, or one lane
    ACROSS,     // float32 of equal widths, to one lane
    EQUAL_ALL,
    SELECT,
    VECTOR,
    CAST,
} rule;

typedef struct function {
    const char *name;
    uint32_t arity; // 0: any
    rule rule;
    weft_array *(*unary)(weft_array *x);
    weft_array *(*binary)(weft_array *x, weft_array *y);
    uint32_t result; // a vector's width, or a cast's dtype
} function;

static const function functions[] = {
    {"+", 2, ARITHMETIC, .binary = weft_array_add},
    {"-", 2, ARITHMETIC, .binary = weft_array_subtract},
    {"-", 1, ARITHMETIC, .unary = weft_array_negate},
    {"*", 2, ARITHMETIC, .binary = weft_array_multiply},
    {"/", 2, ARITHMETIC, .binary = weft_array_divide},
    {"abs", 1, ARITHMETIC, .unary = weft_array_abs},
    {"sqrt", 1, ARITHMETIC, .unary = weft_array_sqrt},
    {"sin", 1, ARITHMETIC, .unary = weft_array_sin},
    {"cos", 1, ARITHMETIC, .unary = weft_array_cos},
    {"tan", 1, ARITHMETIC, .unary = weft_array_tan},
    {"exp", 1, ARITHMETIC, .unary = weft_array_exp},
    {"log", 1, ARITHMETIC, .unary = weft_array_log},
    {"pow", 2, ARITHMETIC, .binary = weft_array_pow},
    {"dot", 2, ACROSS, .binary = weft_array_dot},
    {"length", 1, ACROSS, .unary = weft_array_norm},
    {"equalAll", 2, EQUAL_ALL, .binary = weft_array_equal_all},
    {"select", 3, .rule = SELECT},
    {"vec2", 0, VECTOR, .result = 2},
    {"vec3", 0, VECTOR, .result = 3},
    {"vec4", 0, VECTOR, .result = 4},
    {"float32", 1, CAST, .result = WEFT_DTYPE_FLOAT32},
    {"sint32", 1, CAST, .result = WEFT_DTYPE_SINT32},
    {"uint32", 1, CAST, .result = WEFT_DTYPE_UINT32},
};

enum { MOST_ARGUMENTS = 4 };

typedef struct weft__checked_term {
    weft__simple_type type;
    const function *function; // of a call
    uint32_t step;            // of a name
} checked_term;

// ---- Checking ----

typedef struct checker {
    weft_simple_graph *graph;
    uint32_t index;
    const weft__simple_step *step;
    weft_error **error;

    const weft__term *term; // the one being checked
    weft__simple_type arguments[MOST_ARGUMENTS];
} checker;

#define REFUSE(c, ...)                                                                                                 \
    weft__fail_at_term((c)->error, WEFT_ERR_COMPILE, (c)->step->id, (c)->step->tree, (c)->term, __VA_ARGS__)

static weft_status refuse_pair(const checker *c, uint32_t first, uint32_t second, const char *need) {
    return REFUSE(c, "'%s' needs %s, but was given %s and %s", c->term->text, need,
                  weft__simple_format(c->arguments[first]), weft__simple_format(c->arguments[second]));
}

static weft_status check_floats(const checker *c) {
    for (uint32_t i = 0; i < c->term->count; i++) {
        if (c->arguments[i].dtype == WEFT_DTYPE_FLOAT32) continue;
        if (c->term->count == 2) return refuse_pair(c, 0, 1, "float32 operands, which float32() makes");
        return REFUSE(c, "'%s' needs a float32 operand, which float32() makes, but was given %s", c->term->text,
                      weft__simple_format(c->arguments[i]));
    }
    return WEFT_OK;
}

// The width of two arguments together.
static weft_status spread(const checker *c, uint32_t first, uint32_t second, uint32_t *size) {
    uint32_t a = c->arguments[first].size, b = c->arguments[second].size;
    *size = a > b ? a : b;
    return a == b || a == 1 || b == 1 ? WEFT_OK
                                      : refuse_pair(c, first, second, "equal widths, or one of a single lane");
}

static weft_status check_select(const checker *c, weft__simple_type *type) {
    type->dtype = c->arguments[1].dtype;
    if (type->dtype != c->arguments[2].dtype) return refuse_pair(c, 1, 2, "branches of one type");
    weft_status status = spread(c, 1, 2, &type->size);
    if (status || c->arguments[0].size == 1 || c->arguments[0].size == type->size) return status;
    return REFUSE(c, "'select' needs a condition of one lane or of its result's width, but was given %s for %s",
                  weft__simple_format(c->arguments[0]), weft__simple_format(*type));
}

static weft_status check_vector(const checker *c, uint32_t width) {
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < c->term->count; i++) {
        if (c->arguments[i].dtype != c->arguments[0].dtype) return refuse_pair(c, 0, i, "arguments of one type");
        lanes += c->arguments[i].size;
    }
    if (lanes == width || lanes == 1) return WEFT_OK;
    return REFUSE(c, "'%s' needs %u lanes, or one to repeat, but was given %u", c->term->text, width, lanes);
}

static weft_status check_call(const checker *c, const function *f, weft__simple_type *type) {
    const weft__simple_type *arguments = c->arguments;
    uint32_t last = c->term->count - 1;
    weft_status status = f->rule == ARITHMETIC || f->rule == ACROSS ? check_floats(c) : WEFT_OK;
    if (status) return status;
    type->dtype = arguments[0].dtype;
    type->size = 1;
    switch (f->rule) {
    case ARITHMETIC: return spread(c, 0, last, &type->size);
    case ACROSS: return arguments[0].size == arguments[last].size ? WEFT_OK : refuse_pair(c, 0, 1, "equal widths");
    case EQUAL_ALL:
        type->dtype = WEFT_DTYPE_UINT32;
        if (arguments[0].dtype == arguments[1].dtype && arguments[0].size == arguments[1].size) return WEFT_OK;
        return refuse_pair(c, 0, 1, "operands of one type and width");
    case SELECT: return check_select(c, type);
    case VECTOR: type->size = f->result; return check_vector(c, f->result);
    case CAST: type->dtype = f->result; type->size = arguments[0].size;
    }
    return WEFT_OK;
}

// NULL after a refusal.
static const function *find_function(const checker *c) {
    const char *name = c->term->text;
    uint32_t count = c->term->count;
    const function *named = NULL;
    for (const function *f = functions; f < functions + WEFT__COUNT_OF(functions); f++) {
        if (strcmp(f->name, name) != 0) continue;
        if (f->arity ? count == f->arity : count >= 1 && count <= f->result) return f;
        if (!named) named = f;
    }
    if (named && named->arity)
        REFUSE(c, "'%s' takes %u argument%s, but was given %u", name, named->arity, named->arity > 1 ? "s" : "", count);
    else if (named)
        REFUSE(c, "'%s' takes 1 to %u arguments, but was given %u", name, named->result, count);
    else if (*name && strchr("<>=!", *name))
        REFUSE(c, "a graph's expression has no comparisons such as '%s': equalAll(a, b) compares rows", name);
    else
        REFUSE(c, "a graph's expression has no function '%s'", name);
    return NULL;
}

static weft_status check_name(const checker *c, checked_term *checked) {
    const char *name = c->term->text;
    checked->step = weft__simple_find(c->graph, name);
    if (checked->step == WEFT__NO_STEP) return REFUSE(c, "there is no input or result named '%s'", name);
    if (checked->step >= c->index) return REFUSE(c, "'%s' is not defined yet: a step reads only those before it", name);
    checked->type = c->graph->steps.items[checked->step].type;
    return WEFT_OK;
}

static weft_status check_swizzle(const checker *c, weft__simple_type *type) {
    uint32_t lanes[4];
    type->dtype = c->arguments[0].dtype;
    type->size = weft__swizzle_lanes(c->term->text, lanes);
    if (!type->size) return REFUSE(c, "'.%s' is not a swizzle, which has 1 to 4 of the letters xyzw", c->term->text);
    for (uint32_t i = 0; i < type->size; i++)
        if (lanes[i] >= c->arguments[0].size)
            return REFUSE(c, "%s has no lane '%c'", weft__simple_format(c->arguments[0]), c->term->text[i]);
    return WEFT_OK;
}

static weft_status check_term(checker *c, checked_term *all, checked_term *checked) {
    const weft__term *term = c->term;
    checked->type = (weft__simple_type){WEFT_DTYPE_FLOAT32, 1, true};
    for (uint32_t i = 0; i < term->count && i < MOST_ARGUMENTS; i++) {
        c->arguments[i] = all[term->arguments[i]].type;
        checked->type.spreads &= c->arguments[i].spreads;
    }
    switch (term->kind) {
    case WEFT__TERM_NAME: return check_name(c, checked);
    case WEFT__TERM_NUMBER:
        return weft__simple_is_finite(term->number) ? WEFT_OK : REFUSE(c, "this number is not finite in float32");
    case WEFT__TERM_STRING: return REFUSE(c, "a graph's expression has no strings");
    case WEFT__TERM_LIST: return REFUSE(c, "a graph's expression has no lists: write vec2(), vec3() or vec4()");
    case WEFT__TERM_SWIZZLE: return check_swizzle(c, &checked->type);
    case WEFT__TERM_CALL: break;
    }
    checked->function = find_function(c);
    return checked->function ? check_call(c, checked->function, &checked->type) : WEFT_ERR_COMPILE;
}

weft_status weft__simple_check_expression(weft_simple_graph *graph, uint32_t index, weft_error **error) {
    weft__simple_step *step = &graph->steps.items[index];
    if (step->checked) return WEFT_OK; // by a compilation that failed later on
    weft_error *cause = NULL;
    if (!step->tree) step->tree = weft__expression_parse(step->text, step->id, &cause);
    if (!step->tree) return weft__fail_with(error, cause);

    const weft__term *terms = step->tree->terms.items;
    uint32_t count = step->tree->terms.count, read_count = 0;
    checked_term *checked = WEFT__NEW(&graph->arena, checked_term, count);
    uint32_t *reads = WEFT__NEW(&graph->arena, uint32_t, count);
    if (!checked || !reads) return weft__fail_memory(error);
    checker c = {.graph = graph, .index = index, .step = step, .error = error};
    for (uint32_t i = 0; i < count; i++) {
        c.term = &terms[i];
        weft_status status = check_term(&c, checked, &checked[i]);
        if (status) return status;
        if (terms[i].kind == WEFT__TERM_NAME) reads[read_count++] = checked[i].step;
    }
    step->checked = checked;
    step->type = checked[count - 1].type;
    step->reads = reads;
    step->read_count = read_count;
    return WEFT_OK;
}

// ---- Building ----

static weft_array *build_call(const function *f, uint32_t count, weft_array *const *arguments, weft_rounding rounding) {
    static const uint32_t first_lane[4] = {0};
    if (f->unary) return f->unary(arguments[0]);
    if (f->binary) return f->binary(arguments[0], arguments[1]);
    if (f->rule == SELECT) return weft_array_select(arguments[0], arguments[1], arguments[2]);
    if (f->rule == CAST) return weft_array_convert(arguments[0], f->result, rounding);
    if (count == 1 && weft_array_size(arguments[0]) == 1)
        return weft_array_swizzle(arguments[0], f->result, first_lane);
    return weft_array_interleave(count, arguments);
}

// `built` has the arrays of the earlier terms.
static weft_array *build_term(const weft__simple_step *step, uint32_t index, weft_chunks *const *values, uint32_t chunk,
                              weft_array *const *built) {
    const weft__term *term = &step->tree->terms.items[index];
    const checked_term *checked = &step->checked[index];
    weft_array *arguments[MOST_ARGUMENTS] = {0};
    for (uint32_t i = 0; i < term->count; i++) arguments[i] = built[term->arguments[i]];
    uint32_t lanes[4];
    switch (term->kind) {
    case WEFT__TERM_NUMBER: return weft__simple_constant(WEFT_DTYPE_FLOAT32, term->number);
    case WEFT__TERM_SWIZZLE: return weft_array_swizzle(arguments[0], weft__swizzle_lanes(term->text, lanes), lanes);
    case WEFT__TERM_CALL: return build_call(checked->function, term->count, arguments, step->rounding);
    default: break;
    }
    weft_array *named = weft_chunks_arrays(values[checked->step])[checked->type.spreads ? 0 : chunk];
    weft_array_retain(named);
    return named;
}

weft_chunks *weft__simple_build_expression(const weft_simple_graph *graph, uint32_t index, weft_chunks *const *values,
                                           weft_error **error) {
    const weft__simple_step *steps = graph->steps.items, *step = &steps[index];
    uint32_t first = WEFT__NO_STEP; // vector
    for (uint32_t i = 0; i < step->read_count; i++) {
        uint32_t read = step->reads[i];
        if (steps[read].type.spreads) continue;
        if (first == WEFT__NO_STEP) first = read;
        if (weft__chunks_check_alike(step->id, steps[first].name, values[first], steps[read].name, values[read], error))
            return NULL;
    }

    uint32_t chunk_count = first == WEFT__NO_STEP ? 1 : weft_chunks_count(values[first]);
    uint32_t term_count = step->tree->terms.count;
    weft_array **built = weft__allocate(term_count * sizeof *built);
    weft_array **results = built ? weft__allocate(chunk_count * sizeof *results) : NULL;
    for (uint32_t chunk = 0; results && chunk < chunk_count; chunk++) {
        for (uint32_t i = 0; i < term_count; i++) built[i] = build_term(step, i, values, chunk, built);
        results[chunk] = built[term_count - 1];
        for (uint32_t i = 0; i + 1 < term_count; i++) weft_array_release(built[i]);
    }
    weft__free(built);
    return weft__chunks_take(chunk_count, results, error);
}
