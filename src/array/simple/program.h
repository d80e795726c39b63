// A compiled simple graph, its results, and the scopes that hold it.
#ifndef WEFT_ARRAY_SIMPLE_PROGRAM_H
#define WEFT_ARRAY_SIMPLE_PROGRAM_H

#include "array/simple/graph.h"

typedef enum weft__program_state {
    WEFT__PROGRAM_IDLE,
    WEFT__PROGRAM_RUNNING,
    WEFT__PROGRAM_HELD, // by a scope
    WEFT__PROGRAM_DESTROYED,
} weft__program_state;

typedef WEFT__LIST(weft_array *) weft__arrays;

// Whoever moves `state` from idle has the arrays to itself. The rest is constant.
struct weft_simple_program {
    weft__references references;
    _Atomic weft__program_state state;
    weft__arena arena;
    weft_simple_graph *graph;
    weft_device *device;
    uint32_t output_count;
    uint32_t *outputs;   // steps
    uint32_t *output_of; // for each step, its place among the outputs, or WEFT__NO_STEP
    bool *is_needed;     // for each step

    // A reusable graph's.
    weft_chunks **uploads; // for each step: a description that runs clone, or NULL

    // A recipe's. The lists are references.
    weft_simple_results *results;
    weft__arrays staged; // wrapped arrays that must get their own results, since a target may overwrite what they read
    weft__arrays owned;  // what destroying the program destroys
    WEFT__LIST(const weft_simple_node *) nodes;
    const weft_simple_node **output_nodes;
};

struct weft_simple_results {
    weft__references references;
    weft__arena arena;
    weft__map by_name; // to an output's `chunks`
    uint32_t count;
    struct {
        const char *name;
        weft_chunks *chunks; // a reference
    } outputs[];
};

// ---- program.c ----

// The place of `name` among the outputs, or WEFT__NO_STEP after an error. `role` is such as "a target".
uint32_t weft__program_find_output(const weft_simple_program *program, const char *role, const char *name,
                                   weft_error **error);

// ---- results.c ----

// With the program's names, and no chunks yet.
weft_simple_results *weft__results_create(const weft_simple_program *program, weft_error **error);

// Evaluates `count` arrays and the results, all or none.
weft_status weft__results_evaluate(const weft_simple_results *results, weft_stream *stream, uint32_t count,
                                   weft_array *const *first, weft_error **error);

// ---- reusable.c and recipe.c ----
// Compiling prepares a program whose outputs are chosen. Running is for the holder of the program.

weft_status weft__reusable_compile(weft_simple_program *program, weft_error **error);
weft_simple_results *weft__reusable_run(const weft_simple_program *program, weft_stream *stream,
                                        const weft_simple_run_desc *desc, weft_error **error);

weft_status weft__recipe_compile(weft_simple_program *program, const weft_simple_compile_desc *desc,
                                 weft_error **error);

// ---- inspect.c ----

// Fills the program's nodes from the `values` of its steps, and gives the arrays that those nodes stand for.
weft_status weft__program_list_nodes(weft_simple_program *program, weft_chunks *const *values, weft__arena *scratch,
                                     weft__arrays *arrays, weft_error **error);

// ---- scope.c ----

// Gives the caller the scope's recording to itself, until it leaves.
weft_stream *weft__scope_enter(weft_simple_scope *scope, weft_error **error);

// Holds a running program until the scope ends.
weft_status weft__scope_hold(weft_simple_scope *scope, weft_simple_program *program, weft_error **error);

void weft__scope_leave(weft_simple_scope *scope, bool has_failed);

#endif
