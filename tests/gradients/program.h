// Random differentiable programs: a tree that can be printed as a kernel, and run in forward mode in plain C.
//
// Every function has the same variables: the doubles v0 to v3, an array t, an int k, a run-time int n, a pointer r to
// an array and a pointer s to one double. In the kernel, r points to the inputs w.
#ifndef WEFT_TESTS_GRADIENTS_PROGRAM_H
#define WEFT_TESTS_GRADIENTS_PROGRAM_H

#include "kernels/suite.h"

enum {
    SCALARS = 4,
    ELEMENTS = 4,
    SCALAR_INPUTS = 3,
    INPUTS = SCALAR_INPUTS + ELEMENTS,
    DATA = 8,
    MOST_FUNCTIONS = 5,
    MOST_NODES = 4096,
    DEEPEST_LOOP = 3,
};

typedef enum node_kind {
    // Doubles. Those up to REFERENCE can be assigned.
    SCALAR,    // v[number]
    ELEMENT,   // t[a], which may be out of range
    POINTED,   // r[a], likewise
    REFERENCE, // *s
    NUMBER,    // number / 16
    DATUM,     // data[a]
    COUNT,     // the int a, scaled
    UNARY,     // function `number` of a
    BINARY,    // function `number` of a and b
    CHOICE,    // a ? b : c, or with `number` as a select
    GUARDED,   // the root of a where that is positive, and else b
    // Ints, which are never negative.
    INDEX, // (source `number` + offset) % modulus; the sources are n, k and the loops' counters
    // Conditions.
    LESS,  // a < b
    EQUAL, // the int a is 0
    // Statements, which are chained by `next`.
    ASSIGN, // a = b, or with `number` +=
    STEP,   // k = a
    IF,     // a, b, c
    LOOP,   // of shape `number`, for a turns, with the body b
    SWITCH, // on a: b, which with `number` falls through, and c
    BREAK,
    CONTINUE,
    RETURN, // a
    CALL,   // v[offset] = function `number`(a, b, array `modulus`, &c)
    EFFECT, // counts itself, with an atomic or with `number` a store
} node_kind;

enum { UNARY_COUNT = 14, BINARY_COUNT = 11 };
enum { LOOP_FOR, LOOP_DO, LOOP_SCRAMBLED, LOOP_SHAPES };
enum { ARRAY_OWN, ARRAY_GIVEN, ARRAY_EITHER, ARRAY_CHOICES };

typedef struct node {
    node_kind kind;
    int number, offset, modulus;
    const struct node *a, *b, *c, *next;
} node;

typedef struct program {
    node nodes[MOST_NODES];
    int node_count, function_count; // the kernel is the last function
    const node *bodies[MOST_FUNCTIONS], *results[MOST_FUNCTIONS];
    bool noinline[MOST_FUNCTIONS];
    int input_count; // SCALAR_INPUTS or INPUTS
} program;

void generate_program(program *p, uint64_t seed);

// kernel void k(const double *inputs, const int *counts, const double *data, double *out, int *effects), where a thread
// puts in `out` its gradients, the value, and the sum of its arrays after backward().
enum { OUT_VALUE = INPUTS, OUT_ARRAYS, OUTPUTS };
const char *print_program(const program *p);

typedef struct outcome {
    double out[OUTPUTS];
    double magnitude; // of the largest gradient, if nothing in it cancelled
    double margin;    // the closest that any comparison of unequal doubles came
    int effects;
} outcome;

outcome run_program(const program *p, const double inputs[INPUTS], int n, const double data[DATA]);

#endif
