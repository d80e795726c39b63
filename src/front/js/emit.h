// Writes a flow through the public builder.
#ifndef WEFT_FRONT_JS_EMIT_H
#define WEFT_FRONT_JS_EMIT_H

#include "front/js/forms.h"

#include <weft/builder_math.h>

// What the builder has for one instruction.
typedef struct js_emitted {
    weft_value values[FORM_COUNT];
    weft_value homes[FORM_COUNT]; // variables: a phi's, an array's, or those of a value that is used outside its region
    weft_value identity;          // of an array: a variable that tells which of its family's it is now
    weft_label label;
} js_emitted;

typedef struct js_emitter {
    js_flow *f;
    weft_builder *b;
    js_emitted *emitted;
    weft_file *files;
    weft_value *unknowns, *buffers;
    weft_value **results; // a variable for each component of each
    weft_value threads[3], cell, seed;
    weft_value random_count, array_count; // variables
} js_emitter;

const weft_type *weft__js_form_type(js_form form);

// ---- emit_number.c ----

weft_value weft__js_fetch(js_emitter *e, const js_use *use, js_form wanted);

// Operand `index` in the form that the instruction reads it in.
weft_value weft__js_operand(js_emitter *e, const js_instr *instr, js_form working, uint32_t index);

// Any value from FLOW_COPY on.
weft_value weft__js_compute(js_emitter *e, const js_instr *instr, js_form working);

// ---- emit_memory.c ----

// `further`, unless it is 0, is added to the last index.
weft_value weft__js_emit_load(js_emitter *e, const js_instr *load, weft_value further);
weft_value weft__js_emit_element(js_emitter *e, const js_instr *element, js_form form);
void weft__js_emit_store(js_emitter *e, js_ref store);
void weft__js_declare_array(js_emitter *e, js_ref array);
void weft__js_declare_long_arrays(js_emitter *e);
void weft__js_emit_array(js_emitter *e, js_ref array);

// Copies an edge's arrays into its phis.
void weft__js_feed_arrays(js_emitter *e, const js_instr *edge);

// ---- emit_fill.c ----

enum { JS_SHORTEST_RUN = 128 }; // that gets a loop

// `elements` are the array's operands in that form.
bool weft__js_has_long_run(js_emitter *e, js_ref array, js_form form, const weft_value *elements);

// Writes every element to the array's home.
void weft__js_fill_array(js_emitter *e, js_ref array, js_form form, const weft_value *elements);

#endif
