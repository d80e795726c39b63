// Which machine type each operation is done in. forms.c finds what is needed with these, and the emitter follows them.
#ifndef WEFT_FRONT_JS_FORMS_H
#define WEFT_FRONT_JS_FORMS_H

#include "front/js/flow.h"

// The form that a value is computed in when `wanted` is asked for. Whoever asked converts it.
js_form weft__js_working_form(const js_flow *f, const js_instr *instr, js_form wanted);

// The form in which an operation that works in `working` reads its operand `index`.
js_form weft__js_operand_form(const js_flow *f, const js_instr *instr, js_form working, uint32_t index);

// Whether these are all ints, or all uints.
bool weft__js_all_fit(const js_flow *f, const js_use *uses, uint32_t count, bool is_signed);

// Whether a LOAD must compare its index `depth` with the extent.
bool weft__js_needs_check(const js_flow *f, const js_instr *load, uint32_t depth);

// Whether a remainder is only the low bits of its dividend.
bool weft__js_is_mask(const js_flow *f, const js_instr *remainder);

// The type of a parameter, or of a native function's scalar operand.
weft_scalar weft__js_unknown_scalar(const js_unknown *unknown);

static inline js_form js_form_of_scalar(weft_scalar scalar) {
    if (scalar == WEFT_SCALAR_BOOL) return FORM_TRUTH;
    return scalar <= WEFT_SCALAR_UINT                                  ? FORM_BITS
           : scalar == WEFT_SCALAR_HALF || scalar == WEFT_SCALAR_FLOAT ? FORM_SINGLE
                                                                       : FORM_DOUBLE;
}

// Whether it takes a run-time tag to tell a number, a boolean and undefined apart.
static inline bool js_has_tag(js_kinds kinds) {
    js_kinds tags = kinds & (KIND_BOOLEAN | KIND_UNDEFINED);
    return tags && (tags != kinds || tags == (KIND_BOOLEAN | KIND_UNDEFINED));
}

// Whether a COMPARE looks at its operands' tags.
static inline bool js_compares_tags(const js_flow *f, const js_instr *compare) {
    js_kinds a = f->instrs[compare->uses[0].ref].kinds, b = f->instrs[compare->uses[1].ref].kinds;
    if (compare->mode != JS_SAME && compare->mode != JS_EQUAL) return false;
    return a & b & KIND_UNDEFINED || (compare->mode == JS_SAME && (a | b) & KIND_BOOLEAN);
}

#endif
