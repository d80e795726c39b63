// Kernels and functions. A body is one block, and a return is an exit from it, so RETURN comes only at the very end.
#include "builder/parts.h"
#include "builder/resources.h"
#include "ir/launch.h"

#include <string.h>
#include <weft/builder_source.h>

static weft__function *ir_function(const weft_builder *b, weft_function function) {
    return &b->module->unit.functions.items[function];
}

static weft_function add_function(weft_builder *b, weft__function function, weft__declaration declaration) {
    if (b->error) return 0;
    if (b->functions.count > WEFT__MAX_FUNCTIONS)
        return weft__builder_exceed(b, "the program is too large: it has more than %d functions", WEFT__MAX_FUNCTIONS);
    weft_function number = weft__unit_add_function(&b->module->unit, function);
    return number && WEFT__PUSH(&b->arena, b->functions, declaration) ? number : weft__builder_exhaust(b);
}

static bool open_definition(weft_builder *b, weft_function function) {
    weft__definition *open = weft__builder_allocate(b, 1, sizeof *open);
    if (!open) return false;
    open->outer = b->definition;
    open->function = function;
    b->definition = open;
    b->functions.items[function].is_defined = true;
    const weft__function *ir = ir_function(b, function);
    weft__writer_begin(&open->writer, &b->module->unit, ir->param_types, ir->param_count);
    weft__construct *body = weft__construct_push(b, CONSTRUCT_BODY);
    if (body) body->exit = weft__open_block(&open->writer);
    return body != NULL;
}

bool weft__claim_name(weft_builder *b, weft__map *names, const char *name, const char *what) {
    if (!name || !*name) return weft__builder_refuse(b, "a %s must have a name", what);
    void **slot = weft__map_slot(names, &b->arena, name, strlen(name));
    if (!slot) return weft__builder_exhaust(b);
    if (*slot) return weft__builder_refuse(b, "there is already a %s called '%s'", what, name);
    *slot = b;
    return true;
}

// ---- Kernels ----

void weft_kernel_begin(weft_builder *b, const char *name) {
    if (!weft__builder_ready(b) || !weft__claim_name(b, &b->kernel_names, name, "kernel")) return;
    weft_module *module = b->module;
    weft_function function = add_function(b, (weft__function){.name = name}, (weft__declaration){.is_kernel = true});
    if (!function || !open_definition(b, function)) return;
    b->definition->kernel = module->kernels.count;
    weft_signature signature = {
        .name = ir_function(b, function)->name, .function = function, .argument_size = sizeof(weft__launch)};
    if (!WEFT__PUSH(&module->arena, module->kernels, signature)) weft__builder_exhaust(b);
}

weft_signature *weft__open_kernel(weft_builder *b, const char *call) {
    if (!weft__builder_ready(b)) return NULL;
    if (b->definition && b->functions.items[b->definition->function].is_kernel)
        return &b->module->kernels.items[b->definition->kernel];
    weft__builder_refuse(b, "%s must be inside a kernel", call);
    return NULL;
}

void weft_kernel_block_size(weft_builder *b, uint32_t x, uint32_t y, uint32_t z) {
    weft_signature *kernel = weft__open_kernel(b, "weft_kernel_block_size()");
    if (!kernel) return;
    if (!x || !y || !z)
        weft__builder_refuse(b, "a block of %u x %u x %u has no threads", x, y, z);
    else if (z > WEFT__MAX_BLOCK_DEPTH || (uint64_t)x * y > WEFT__MAX_BLOCK_THREADS / z)
        weft__builder_exceed(b, "a block of %u x %u x %u is too large: the limit is %d threads, with z at most %d", x,
                             y, z, WEFT__MAX_BLOCK_THREADS, WEFT__MAX_BLOCK_DEPTH);
    else
        memcpy(kernel->block_size, (uint32_t[]){x, y, z}, sizeof kernel->block_size);
}

// ---- Functions ----

// The IR types of the parts of `types`, one after the other.
static const uint8_t *list_part_types(weft_builder *b, const weft_type *const *types, uint32_t count, uint32_t *total) {
    *total = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!weft__builder_accepts_type(b, types ? types[i] : NULL) || !types) return NULL;
        if (!weft__builder_fits_value(b, types[i])) return NULL;
        *total += types[i]->part_count;
        if (*total > WEFT__MAX_PARAMETER_PARTS) {
            weft__builder_exceed(b, "a function's parameters are limited to %d scalars", WEFT__MAX_PARAMETER_PARTS);
            return NULL;
        }
    }
    uint8_t *part_types = weft__builder_allocate(b, *total, 1), *next = part_types;
    for (uint32_t i = 0; part_types && i < count; i++) {
        const weft__leaf *leaves = weft__builder_leaves(b, types[i]);
        for (uint32_t k = 0; leaves && k < types[i]->part_count; k++)
            *next++ = weft__scalar_part_type(leaves[k].scalar);
    }
    return part_types;
}

weft_function weft_function_declare(weft_builder *b, const char *name, const weft_type *result,
                                    uint32_t parameter_count, const weft_type *const *parameter_types,
                                    weft_function_flags flags) {
    if (!weft__builder_ready(b)) return 0;
    weft__function function = {.name = name ? name : "function", .noinline = flags & WEFT_FUNCTION_NOINLINE};
    if (flags & ~(uint32_t)WEFT_FUNCTION_NOINLINE)
        return weft__builder_refuse(b, "'%s' has flags (0x%x) that this version does not know", function.name, flags);
    function.result_types = list_part_types(b, &result, result ? 1 : 0, &function.result_count);
    function.param_types = list_part_types(b, parameter_types, parameter_count, &function.param_count);
    const weft_type **parameters = weft__builder_allocate(b, parameter_count, sizeof(const weft_type *));
    for (uint32_t i = 0; parameters && i < parameter_count; i++) parameters[i] = parameter_types[i];
    return add_function(
        b, function,
        (weft__declaration){.result = result, .parameters = parameters, .parameter_count = parameter_count});
}

const weft__declaration *weft__find_function(weft_builder *b, weft_function function) {
    if (!weft__builder_ready(b)) return NULL;
    if (function && function < b->functions.count && !b->functions.items[function].is_kernel)
        return &b->functions.items[function];
    weft__builder_refuse(b, "function %u is not one that this builder declared", function);
    return NULL;
}

static const weft__declaration *declaration_of(const weft_builder *b, weft_function function) {
    static const weft__declaration none;
    return b && function < b->functions.count ? &b->functions.items[function] : &none;
}

uint32_t weft_function_parameter_count(const weft_builder *b, weft_function function) {
    return declaration_of(b, function)->parameter_count;
}

const weft_type *weft_function_parameter_type(const weft_builder *b, weft_function function, uint32_t index) {
    const weft__declaration *declaration = declaration_of(b, function);
    return index < declaration->parameter_count ? declaration->parameters[index] : NULL;
}

const weft_type *weft_function_result_type(const weft_builder *b, weft_function function) {
    return declaration_of(b, function)->result;
}

void weft_function_begin(weft_builder *b, weft_function function) {
    const weft__declaration *declaration = weft__find_function(b, function);
    if (!declaration) return;
    const weft__function *ir = ir_function(b, function);
    if (declaration->is_defined) weft__builder_refuse(b, "'%s' is defined twice", ir->name);
    weft__part *parts = weft__builder_allocate(b, ir->param_count, sizeof *parts);
    if (!parts || !open_definition(b, function) || !weft__builder_writer(b, ir->param_count)) return;
    for (uint32_t i = 0; i < ir->param_count; i++) parts[i] = weft__part_of(ir->param_types[i], i + 1);
    b->definition->first_parameter = b->values.count;
    for (uint32_t i = 0; i < declaration->parameter_count; parts += declaration->parameters[i++]->part_count)
        weft__value_adopt(b, declaration->parameters[i], parts);
}

weft_value weft_function_parameter(weft_builder *b, uint32_t index) {
    if (!weft__builder_in_function(b, "weft_function_parameter()")) return 0;
    weft_function function = b->definition->function;
    if (index < b->functions.items[function].parameter_count) return b->definition->first_parameter + index;
    if (b->functions.items[function].is_kernel)
        return weft__builder_refuse(b, "a kernel's parameters come from weft_kernel_parameter()");
    return weft__builder_refuse(b, "'%s' has no parameter %u", ir_function(b, function)->name, index);
}

// The refs of all the arguments, converted to the types of the parameters.
static weft__ref *pass_arguments(weft_builder *b, weft_function function, const weft_value *arguments) {
    const weft__declaration *callee = &b->functions.items[function];
    uint32_t total = ir_function(b, function)->param_count;
    weft__ref *refs = weft__builder_writer(b, total) ? weft__builder_allocate(b, total, sizeof *refs) : NULL;
    for (uint32_t i = 0, next = 0; refs && i < callee->parameter_count; i++) {
        const weft__value *x = weft__value_use(b, weft_convert(b, callee->parameters[i], arguments ? arguments[i] : 0));
        if (!x) return NULL;
        for (uint32_t k = 0; k < x->type->part_count; k++) refs[next++] = weft__part_ref(b, x->parts[k]);
    }
    return refs;
}

weft_value weft_call(weft_builder *b, weft_function function, uint32_t count, const weft_value *arguments) {
    const weft__declaration *callee = weft__find_function(b, function);
    if (!callee) return 0;
    const weft__function *ir = ir_function(b, function);
    if (count != callee->parameter_count)
        return weft__builder_refuse(b, "'%s' takes %u argument%s, not %u", ir->name, callee->parameter_count,
                                    callee->parameter_count == 1 ? "" : "s", count);
    const weft__ref *args = pass_arguments(b, function, arguments);
    weft__ref *results = weft__builder_allocate(b, ir->result_count, sizeof *results);
    weft__writer *w = weft__builder_writer(b, 1 + ir->result_count);
    if (!w) return 0;
    weft__write_call(w, function, args, results);
    if (!WEFT__PUSH(&b->arena, b->functions.items[b->definition->function].calls, (weft__call){function, w->position}))
        return weft__builder_exhaust(b);
    if (!callee->result) return 0;

    weft__part *parts = weft__value_allocate(b, callee->result);
    for (uint32_t i = 0; parts && i < ir->result_count; i++) parts[i] = weft__part_of(ir->result_types[i], results[i]);
    return weft__value_adopt(b, callee->result, parts);
}

void weft_return(weft_builder *b, weft_value value) {
    if (!weft__builder_in_function(b, "a return") || !weft__construct_can_be_left(b, 1, "return")) return;
    weft__definition *open = b->definition;
    const weft_type *type = b->functions.items[open->function].result;
    const char *name = ir_function(b, open->function)->name;
    if (type && !value) weft__builder_refuse(b, "'%s' must return a value of type %s", name, type->name);
    if (!type && value) weft__builder_refuse(b, "'%s' cannot return a value", name);
    const weft__value *x = type ? weft__value_use(b, weft_convert(b, type, value)) : NULL;
    const weft__ref *refs = x ? weft__part_refs(b, x->parts, type->part_count) : NULL;
    weft__writer *w = weft__builder_writer(b, 1);
    if (w) weft__write_exit(w, open->constructs.items[0].exit, refs, x ? type->part_count : 0);
}

// ---- The builder's own functions ----

weft_function *weft__own_function(weft_builder *b, const void *key, size_t size) {
    void **slot = weft__map_slot(&b->own_functions, &b->arena, key, size);
    if (!slot) weft__builder_exhaust(b);
    if (slot && !*slot) *slot = weft__builder_allocate(b, 1, sizeof(weft_function));
    return b->error || !slot ? NULL : *slot;
}

void weft__function_set_external(weft_builder *b, weft_function function) {
    if (!weft__find_function(b, function)) return;
    ir_function(b, function)->external = true;
    b->functions.items[function].is_defined = true;
}

weft_value weft__call_library(weft_builder *b, const char *name, const weft_type *result, uint32_t count,
                              const weft_value *arguments) {
    if (!weft__builder_ready(b)) return 0;
    weft_function *function = weft__own_function(b, name, strlen(name));
    if (function && !*function) {
        const weft_type **types = weft__builder_allocate(b, count, sizeof(const weft_type *));
        if (!types) return 0;
        for (uint32_t i = 0; i < count; i++) types[i] = weft_value_type(b, arguments[i]);
        *function = weft_function_declare(b, name, result, count, types, 0);
        weft__function_set_external(b, *function);
    }
    return function ? weft_call(b, *function, count, arguments) : 0;
}

// ---- The end of a body ----

static bool links_to_instruction(weft__op op) {
    return weft__op_is(op, IS_OPENER | IS_TERMINATOR) || op == OP_ELSE || op == OP_END || op == OP_PARAM ||
           op == OP_RESULT;
}

// Makes room for `count` instructions at `at`, which nothing before refers past.
static bool open_gap(weft__code *code, weft__ref at, uint32_t count) {
    weft__instr *instrs = weft__reallocate(code->instrs, ((size_t)code->count + count) * sizeof *instrs);
    if (!instrs) return false;
    memmove(instrs + at + count, instrs + at, (code->count - at) * sizeof *instrs);
    memset(instrs + at, 0, count * sizeof *instrs);
    code->instrs = instrs;
    code->count += count;
    for (weft__instr *instr = instrs + at + count; instr < instrs + code->count; instr++) {
        weft__ref *args = WEFT__NEW(&code->arena, weft__ref, instr->arg_count);
        if (!args) return false;
        for (uint32_t i = 0; i < instr->arg_count; i++) args[i] = instr->args[i] + (instr->args[i] >= at ? count : 0);
        instr->args = args;
        if (links_to_instruction(instr->op) && instr->link) instr->link += count;
        if (instr->op == OP_IF && instr->immediate) instr->immediate += count;
    }
    return true;
}

// A variable that is used outside the construct that declares it can be reached without passing its CLEAR, so it gets
// another at the start of the function.
static bool clear_escaped_variables(const weft__definition *open, weft__function *function) {
    weft__code *code = &function->code;
    weft__ref at = function->param_count + 1;
    if (open->escaped_variables.count && !open_gap(code, at, 2 * open->escaped_variables.count)) return false;
    for (uint32_t i = 0; i < open->escaped_variables.count; i++, at += 2) {
        const weft__ref *root = weft__arena_copy(&code->arena, &at, sizeof at);
        if (!root) return false;
        code->instrs[at] = (weft__instr){.op = OP_ROOT, .type = TYPE_I32, .link = open->escaped_variables.items[i]};
        code->instrs[at + 1] = (weft__instr){.op = OP_CLEAR, .args = root, .arg_count = 1};
    }
    return true;
}

void weft__definition_end(weft_builder *b) {
    weft__definition *open = b->definition;
    const weft__declaration *declaration = &b->functions.items[open->function];
    weft__function *function = ir_function(b, open->function);
    if (open->writer.reachable) weft_return(b, declaration->result ? weft_zero(b, declaration->result) : 0);
    weft__ref *results = weft__builder_allocate(b, function->result_count, sizeof *results);
    weft__writer *w = weft__builder_writer(b, 2 + function->result_count);
    if (!w) return;
    weft__close(w, function->result_types, function->result_count, results);
    weft__write_return(w, results, function->result_count);
    b->definition = open->outer;
    if (!weft__writer_finish(w, &function->code) || !clear_escaped_variables(open, function)) weft__builder_exhaust(b);
}
