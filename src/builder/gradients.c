// Regions to differentiate, and the derivatives that users supply. This only leaves marks in the IR: passes/autodiff
// does the work. There, the derivative of a half is a float.
#include "builder/memory.h"
#include "builder/parts.h"

#include <weft/builder_gradient.h>

// A variable of which some part is an input.
typedef struct input_variable {
    bool *is_marked; // by the offset of a scalar
    bool is_whole;
    uint32_t gradient; // a local of the same layout
} input_variable;

typedef struct input {
    input_variable *variable;
    weft__leaf leaf; // in the variable
    weft__part mark;
} input;

typedef struct weft__region_state {
    weft__map variables; // by memory
    WEFT__LIST(input) inputs;
    bool has_run_backward;
} region;

// ---- Floats in values ----

static weft_scalar slope_scalar(weft_scalar scalar) { return scalar == WEFT_SCALAR_HALF ? WEFT_SCALAR_FLOAT : scalar; }

static weft__part widen(weft_builder *b, weft_scalar scalar, weft__part x) {
    return weft__part_convert(b, slope_scalar(scalar), scalar, x);
}

static weft__part narrow(weft_builder *b, weft_scalar scalar, weft__part x) {
    return weft__part_convert(b, scalar, slope_scalar(scalar), x);
}

static bool holds_floats(weft_builder *b, const weft_type *type) {
    const weft__leaf *leaves = weft__builder_fits_value(b, type) ? weft__builder_leaves(b, type) : NULL;
    for (uint32_t i = 0; leaves && i < type->part_count; i++)
        if (weft__scalar_is_float(leaves[i].scalar)) return true;
    return false;
}

weft_value weft_detach(weft_builder *b, weft_value value) {
    const weft__value *x = weft__value_use(b, value);
    if (!x) return 0;
    if (x->type->kind == WEFT_KIND_POINTER)
        return weft__builder_refuse(b, "cannot detach %s: detach the values that it points to", x->type->name);
    const weft__leaf *leaves = weft__builder_leaves(b, x->type);
    weft__part *parts = weft__value_allocate(b, x->type);
    for (uint32_t i = 0; leaves && parts && i < x->type->part_count; i++)
        parts[i] =
            x->parts[i].kind == PART_REF && !(x->type->holds_pointers && !weft__scalar_is_float(leaves[i].scalar))
                ? weft__part_op1(b, OP_DETACH, x->parts[i])
                : x->parts[i];
    return weft__value_adopt(b, x->type, parts);
}

// ---- Regions ----

static region *enclosing_region(const weft_builder *b) {
    for (uint32_t i = b->definition->constructs.count; i--;)
        if (b->definition->constructs.items[i].region) return b->definition->constructs.items[i].region;
    return NULL;
}

void weft_autodiff(weft_builder *b) {
    if (!weft__builder_in_function(b, "an autodiff block")) return;
    if (enclosing_region(b)) weft__builder_refuse(b, "autodiff blocks cannot nest: there are no second derivatives");
    weft_block(b);
    region *opened = weft__builder_allocate(b, 1, sizeof *opened);
    if (opened) b->definition->constructs.items[b->definition->constructs.count - 1].region = opened;
}

// For a call that must be directly in a region, before its backward().
static region *recording_region(weft_builder *b, const char *call) {
    if (!weft__builder_in_function(b, call)) return NULL;
    region *found = enclosing_region(b);
    if (!found)
        weft__builder_refuse(b, "%s must be inside an autodiff block", call);
    else if (found != b->definition->constructs.items[b->definition->constructs.count - 1].region)
        weft__builder_refuse(b, "%s must stand directly in its autodiff block, outside any if or loop", call);
    else if (found->has_run_backward)
        weft__builder_refuse(b, "%s cannot follow backward(): start another autodiff block", call);
    return b->error ? NULL : found;
}

static const weft__memory *local_of(const weft_builder *b, weft__part root) {
    const weft__memory *memory = root.kind == PART_ROOT ? &b->module->unit.memories.items[root.bits] : NULL;
    return memory && memory->space == SPACE_LOCAL ? memory : NULL;
}

static weft__part access_leaf(weft_builder *b, weft__op op, uint32_t memory, weft__leaf leaf, weft__part value) {
    weft__type access = weft__scalar_access(leaf.scalar);
    weft__instr instr = {.op = op,
                         .type = op == OP_LOAD ? weft__loaded_type(access) : TYPE_VOID,
                         .access = access,
                         .alignment = weft__type_bytes(access),
                         .link = 1,
                         .immediate = leaf.offset};
    const weft__part args[] = {weft__part_root(memory), weft__part_constant(TYPE_I64, 0),
                               weft__part_constant(TYPE_BOOL, 1), value};
    return weft__part_write(b, instr, op == OP_LOAD ? 3 : 4, args);
}

static input_variable *add_variable(weft_builder *b, region *r, uint32_t memory) {
    void **slot = weft__map_slot(&r->variables, &b->arena, &memory, sizeof memory);
    if (!slot) weft__builder_exhaust(b);
    if (!slot || *slot) return slot ? *slot : NULL;
    weft__memory same = b->module->unit.memories.items[memory];
    input_variable *variable = *slot = weft__builder_allocate(b, 1, sizeof *variable);
    if (!variable) return NULL;
    variable->is_marked = weft__builder_allocate(b, same.size, sizeof(bool));
    variable->gradient = weft__unit_add_memory(&b->module->unit, same);
    if (!variable->gradient) weft__builder_exhaust(b);
    weft__part_write(b, (weft__instr){.op = OP_CLEAR}, 1, (weft__part[]){weft__part_root(variable->gradient)});
    return b->error ? NULL : variable;
}

static void mark_leaf(weft_builder *b, region *r, uint32_t memory, input_variable *variable, weft__leaf leaf) {
    if (variable->is_marked[leaf.offset])
        weft__builder_refuse(b, "'%s' is an input already", b->module->unit.memories.items[memory].name);
    variable->is_marked[leaf.offset] = true;
    weft__part value = widen(b, leaf.scalar, access_leaf(b, OP_LOAD, memory, leaf, (weft__part){0}));
    value = weft__part_op1(b, OP_INPUT, value);
    access_leaf(b, OP_STORE, memory, leaf, narrow(b, leaf.scalar, value));
    if (!WEFT__PUSH(&b->arena, r->inputs, (input){variable, leaf, value})) weft__builder_exhaust(b);
}

static bool lies_inside(const weft__memory *memory, const weft__value *pointer) {
    weft__part offset = pointer->parts[POINTER_OFFSET];
    const weft_type *type = pointer->type->element;
    return offset.kind == PART_CONSTANT && offset.bits < memory->size && type->size <= memory->size - offset.bits &&
           offset.bits % type->alignment == 0;
}

void weft_requires_grad(weft_builder *b, weft_value variable) {
    region *r = recording_region(b, "requires_grad()");
    const weft__value *pointer = r ? weft__pointer_use(b, variable) : NULL;
    if (!pointer) return;
    const weft_type *type = pointer->type->element;
    const weft__memory *local = local_of(b, pointer->parts[POINTER_ROOT]);
    if (!local || !lies_inside(local, pointer)) {
        weft__builder_refuse(b, "requires_grad() takes a variable of this function, or a part of one at a constant "
                                "index: copy the value to a variable first");
        return;
    }
    if (!holds_floats(b, type)) weft__builder_refuse(b, "%s has no gradient: it holds no floats", type->name);
    bool is_whole = type->size == local->size;
    uint32_t memory = (uint32_t)pointer->parts[POINTER_ROOT].bits,
             start = (uint32_t)pointer->parts[POINTER_OFFSET].bits;
    const weft__leaf *leaves = b->error ? NULL : weft__builder_leaves(b, type);
    input_variable *marked = leaves ? add_variable(b, r, memory) : NULL;
    if (!marked) return;
    marked->is_whole |= is_whole;
    for (uint32_t i = 0; i < type->part_count && !b->error; i++)
        if (weft__scalar_is_float(leaves[i].scalar))
            mark_leaf(b, r, memory, marked, (weft__leaf){leaves[i].scalar, start + leaves[i].offset});
}

static void write_backward(weft_builder *b, const weft__value *output, const weft__value *seed) {
    const weft__leaf *leaves = weft__builder_leaves(b, output->type);
    weft__part *pairs = weft__builder_allocate(b, output->type->part_count, 2 * sizeof *pairs);
    uint32_t count = 0;
    for (uint32_t i = 0; leaves && pairs && i < output->type->part_count; i++) {
        weft_scalar scalar = leaves[i].scalar;
        if (!weft__scalar_is_float(scalar)) continue;
        pairs[count++] = widen(b, scalar, output->parts[i]);
        pairs[count++] = seed ? widen(b, scalar, seed->parts[i]) : weft__part_number(b, slope_scalar(scalar), 1);
    }
    const weft__ref *args = weft__part_refs(b, pairs, count);
    weft__writer *w = weft__builder_writer(b, 1);
    if (w) weft__write(w, (weft__instr){.op = OP_BACKWARD, .args = args, .arg_count = count});
}

void weft_backward(weft_builder *b, weft_value output, weft_value seed) {
    region *r = recording_region(b, "backward()");
    const weft__value *z = r ? weft__value_use(b, output) : NULL;
    if (!z) return;
    if (!holds_floats(b, z->type)) weft__builder_refuse(b, "%s has no gradient: it holds no floats", z->type->name);
    const weft__value *weights = seed ? weft__value_use(b, weft_convert(b, z->type, seed)) : NULL;
    if (b->error) return;
    r->has_run_backward = true;
    write_backward(b, z, weights);
    for (uint32_t i = 0; i < r->inputs.count; i++) {
        const input *each = &r->inputs.items[i];
        weft__part gradient = narrow(b, each->leaf.scalar, weft__part_op1(b, OP_GRADIENT, each->mark));
        access_leaf(b, OP_STORE, each->variable->gradient, each->leaf, gradient);
    }
}

// ---- Reading gradients ----

// An element at a run-time index has the root `select(in range, the array's root, null)`. NULL for any other root.
static const weft__instr *range_check(const weft_builder *b, weft__part root) {
    const weft__code *code = &b->definition->writer.code;
    const weft__instr *instr = root.kind == PART_REF ? &code->instrs[root.bits] : NULL;
    return instr && instr->op == OP_SELECT && weft__is_const_of(code, instr->args[2], 0) ? instr : NULL;
}

// Yields the root that `root` is if `*in_range` holds.
static weft__part peel_checks(weft_builder *b, weft__part root, weft__part *in_range) {
    *in_range = weft__part_constant(TYPE_BOOL, 1);
    for (const weft__instr *check; !b->error && (check = range_check(b, root));) {
        const weft__ref *args = check->args;
        uint32_t memory = weft__known_root(&b->definition->writer.code, args[1]);
        root = memory ? weft__part_root(memory) : weft__part_of(TYPE_I32, args[1]);
        *in_range = weft__part_op2(b, OP_AND, *in_range, weft__part_of(TYPE_BOOL, args[0]));
    }
    return root;
}

static bool is_input(weft_builder *b, const input_variable *variable, const weft__memory *local,
                     const weft__value *pointer) {
    if (!variable || variable->is_whole) return variable != NULL;
    const weft_type *type = pointer->type->element;
    const weft__leaf *leaves = lies_inside(local, pointer) ? weft__builder_leaves(b, type) : NULL;
    for (uint32_t i = 0; leaves && i < type->part_count; i++)
        if (weft__scalar_is_float(leaves[i].scalar) &&
            !variable->is_marked[pointer->parts[POINTER_OFFSET].bits + leaves[i].offset])
            return false;
    return leaves != NULL;
}

weft_value weft_grad_pointer(weft_builder *b, weft_value variable) {
    const weft__value *pointer = weft__builder_in_function(b, "grad()") ? weft__pointer_use(b, variable) : NULL;
    if (!pointer) return 0;
    const region *r = enclosing_region(b);
    if (!r) return weft__builder_refuse(b, "grad() must be inside an autodiff block");
    if (!r->has_run_backward) return weft__builder_refuse(b, "grad() must come after backward()");
    const weft_type *type = pointer->type->element;
    if (!holds_floats(b, type)) return weft__builder_refuse(b, "%s has no gradient: it holds no floats", type->name);
    const weft_type *result = weft_pointer_type(b, type, WEFT_CONST);
    // There the writer has folded the root away.
    if (!b->definition->writer.reachable) return weft_zero(b, result);

    weft__part in_range, root = peel_checks(b, pointer->parts[POINTER_ROOT], &in_range);
    const weft__memory *local = local_of(b, root);
    if (!local) return weft__builder_refuse(b, "grad() takes a variable that was given to requires_grad()");
    uint32_t memory = (uint32_t)root.bits;
    const input_variable *marked = weft__map_get(&r->variables, &memory, sizeof memory);
    if (!marked)
        return weft__builder_refuse(b, "'%s' was not given to requires_grad() in this autodiff block", local->name);
    if (!is_input(b, marked, local, pointer))
        return weft__builder_refuse(b,
                                    "only part of '%s' was given to requires_grad() in this autodiff block: "
                                    "grad() must name that part, or one inside it, at a constant index",
                                    local->name);
    root = weft__part_select(b, in_range, weft__part_root(marked->gradient), weft__part_constant(TYPE_I32, 0));
    weft_value gradient = weft__value_copy(b, result, (weft__part[]){root, pointer->parts[POINTER_OFFSET]});
    if (gradient) b->values.items[gradient].is_inside = pointer->is_inside && root.kind == PART_ROOT;
    return gradient;
}

weft_value weft_grad(weft_builder *b, weft_value variable) { return weft_load(b, weft_grad_pointer(b, variable), 0); }

// ---- Supplied derivatives ----

static const char *name_of(const weft_builder *b, weft_function function) {
    return b->module->unit.functions.items[function].name;
}

// What the derivative of a function must return. NULL if no parameter holds floats.
static const weft_type *gradient_type(weft_builder *b, const weft__declaration *function) {
    const weft_type **types = weft__builder_allocate(b, function->parameter_count, sizeof(const weft_type *));
    uint32_t count = 0;
    for (uint32_t i = 0; types && i < function->parameter_count; i++)
        if (holds_floats(b, function->parameters[i])) types[count++] = function->parameters[i];
    return count > 1 ? weft_tuple_type(b, count, types) : count ? types[0] : NULL;
}

static bool check_derivative(weft_builder *b, weft_function function, weft_function derivative) {
    const weft__declaration *f = &b->functions.items[function], *d = &b->functions.items[derivative];
    const weft_type *gradient = gradient_type(b, f);
    if (!gradient || !f->result || !holds_floats(b, f->result))
        return weft__builder_refuse(b, "'%s' cannot have a derivative: it must take floats by value, and return floats",
                                    name_of(b, function));
    if (b->module->unit.functions.items[function].derivative)
        return weft__builder_refuse(b, "'%s' has a derivative already", name_of(b, function));
    bool fits = d->result == gradient && d->parameter_count == f->parameter_count + 1 &&
                d->parameters[f->parameter_count] == f->result;
    for (uint32_t i = 0; fits && i < f->parameter_count; i++) fits = d->parameters[i] == f->parameters[i];
    return fits || weft__builder_refuse(b,
                                        "'%s' does not suit as the derivative of '%s': it must take the same "
                                        "parameters and then a seed of type %s, and return %s",
                                        name_of(b, derivative), name_of(b, function), f->result->name, gradient->name);
}

// A tuple with one member for each scalar of `types`: the type of its slope, or bool if it has none.
static const weft_type *slope_tuple(weft_builder *b, const weft_type *const *types, uint32_t count) {
    WEFT__LIST(const weft_type *) members = {0};
    for (uint32_t i = 0; i < count; i++) {
        const weft__leaf *leaves = weft__builder_leaves(b, types[i]);
        for (uint32_t k = 0; leaves && k < types[i]->part_count; k++) {
            weft_scalar scalar = leaves[k].scalar;
            if (!WEFT__PUSH(&b->arena, members,
                            weft__scalar_is_float(scalar) ? weft_scalar_type(slope_scalar(scalar)) : WEFT_BOOL))
                weft__builder_exhaust(b);
        }
    }
    return weft_tuple_type(b, members.count, members.items);
}

static weft_value seed_from_slopes(weft_builder *b, const weft_type *type, weft_value slopes) {
    const weft__value *given = weft__value_use(b, slopes);
    const weft__leaf *leaves = given ? weft__builder_leaves(b, type) : NULL;
    weft__part *parts = leaves ? weft__value_allocate(b, type) : NULL;
    for (uint32_t i = 0; parts && i < type->part_count; i++)
        parts[i] = weft__scalar_is_float(leaves[i].scalar)
                       ? narrow(b, leaves[i].scalar, given->parts[i])
                       : weft__part_constant(weft__scalar_part_type(leaves[i].scalar), 0);
    return weft__value_adopt(b, type, parts);
}

static weft_value slopes_from_gradient(weft_builder *b, const weft__declaration *function, const weft_type *tuple,
                                       weft_value gradient) {
    const weft__value *given = weft__value_use(b, gradient);
    weft__part *parts = given ? weft__value_allocate(b, tuple) : NULL;
    for (uint32_t i = 0, from = 0, to = 0; parts && i < function->parameter_count; i++) {
        const weft_type *type = function->parameters[i];
        const weft__leaf *leaves = weft__builder_leaves(b, type);
        for (uint32_t k = 0; leaves && k < type->part_count; k++)
            parts[to++] = weft__scalar_is_float(leaves[k].scalar) ? widen(b, leaves[k].scalar, given->parts[from + k])
                                                                  : weft__part_constant(TYPE_BOOL, 0);
        if (holds_floats(b, type)) from += type->part_count;
    }
    return weft__value_adopt(b, tuple, parts);
}

// Wraps the user's derivative in the form that ir.h describes.
static weft_function define_adapter(weft_builder *b, weft_function function, weft_function derivative) {
    weft__declaration f = b->functions.items[function];
    uint32_t count = f.parameter_count;
    const weft_type **types = weft__builder_allocate(b, count + 1, sizeof(const weft_type *));
    weft_value *arguments = weft__builder_allocate(b, count + 1, sizeof *arguments);
    if (!types || !arguments) return 0;
    for (uint32_t i = 0; i < count; i++) types[i] = f.parameters[i];
    types[count] = slope_tuple(b, &f.result, 1);
    const weft_type *result = slope_tuple(b, f.parameters, count);
    weft_function adapter = weft_function_declare(b, name_of(b, derivative), result, count + 1, types, 0);
    weft_function_begin(b, adapter);
    for (uint32_t i = 0; i <= count; i++) arguments[i] = weft_function_parameter(b, i);
    arguments[count] = seed_from_slopes(b, f.result, arguments[count]);
    weft_return(b, slopes_from_gradient(b, &f, result, weft_call(b, derivative, count + 1, arguments)));
    weft_end(b);
    return b->error ? 0 : adapter;
}

void weft_function_set_derivative(weft_builder *b, weft_function function, weft_function derivative) {
    if (!weft__find_function(b, function) || !weft__find_function(b, derivative) ||
        !check_derivative(b, function, derivative))
        return;
    weft_function adapter = define_adapter(b, function, derivative);
    b->module->unit.functions.items[function].derivative = adapter;
}
