// Brings what is written in the kernel language into the unit: the functions that it calls by name, and one for each
// library op, which becomes a call.
#include "base/capability.h"
#include "kernels/library.h"
#include "passes/rewrite.h"

#include <stdio.h>
#include <string.h>

typedef struct linker {
    bool fast; // link only the ops that have a fast form
    bool tried[OP_COUNT][TYPE_COUNT];
    uint32_t functions[OP_COUNT][TYPE_COUNT];
} linker;

static uint32_t import(weft__pass *pass, const char *name) {
    const weft__target *target = pass->target;
    weft__library_settings settings = {.storages = pass->options->storages,
                                       .texture_units = target->texture_units,
                                       .unfused32 = target->fma == FMA_SPLIT,
                                       .unfused64 = target->fma != FMA_NATIVE,
                                       .boxed_triangles = target->boxed_triangles,
                                       .tracer = pass->options->tracer,
                                       .site = pass->unit->functions.count,
                                       .gangs = target->launch == LAUNCH_ROWS && target->lanes > 1};
    return weft__library_import(pass->unit, name, &settings, &pass->error);
}

static bool needs_library(const weft__pass *pass, const weft__instr *instr) {
    if (instr->op == OP_TO_HALF || instr->op == OP_FROM_HALF) return pass->target->software_half;
    return weft__op_is(instr->op, IS_LIBRARY) && !(instr->flags & FLAG_APPROXIMATE);
}

// Yields whether the instruction now has a function to call.
static bool link(weft__pass *pass, linker *l, const weft__instr *instr) {
    uint32_t *function = &l->functions[instr->op][instr->type];
    if (!l->tried[instr->op][instr->type]) {
        l->tried[instr->op][instr->type] = true;
        // In software, a double's function is thousands of instructions. JavaScript cannot do without these two.
        bool is_soft = pass->target->no_64_bits && instr->type == TYPE_F64;
        if (is_soft && instr->op != OP_FMOD && instr->op != OP_POW)
            return !weft__fail_lacking(&pass->error, WEFT_CAP_F64, "it uses %s() on doubles",
                                       weft__op_info_of(instr->op)->text);
        char name[32];
        snprintf(name, sizeof name, "%s%s_%s",
                 l->fast                           ? "fast_"
                 : is_soft && instr->op == OP_FMOD ? "soft_"
                                                   : "",
                 weft__op_info_of(instr->op)->text, weft__type_text(instr->type));
        if (!l->fast || weft__library_has(name)) *function = import(pass, name);
    }
    return *function != 0;
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    uint32_t function = ((const linker *)r->state)->functions[instr->op][instr->type];
    const weft__ref *args = function && needs_library(r->pass, instr) ? weft__mapped_args(r, ref) : NULL;
    if (!args) return 0;
    weft__write_call(r->w, function, args, &r->map[ref]);
    return ref + 1;
}

static bool link_all(weft__pass *pass, bool fast) {
    linker l = {.fast = fast};
    bool progress = false;
    // The list grows as it is walked, so the library's own ops are linked too.
    for (pass->function = 1; pass->function < pass->unit->functions.count && !pass->error; pass->function++) {
        weft__code code = *weft__pass_code(pass);
        bool any = false;
        for (weft__ref ref = 1; ref < code.count && !pass->error; ref++)
            if (needs_library(pass, &code.instrs[ref])) any |= link(pass, &l, &code.instrs[ref]);
        if (any && !pass->error) progress |= weft__rewrite(pass, visit, &l);
    }
    return progress;
}

bool weft__lower_fast_library(weft__pass *pass) {
    return pass->options->fast_math && pass->target->approximations && link_all(pass, true);
}

bool weft__lower_library(weft__pass *pass) { return link_all(pass, false); }

static bool same_signature(const weft__function *a, const weft__function *b) {
    return a->param_count == b->param_count && a->result_count == b->result_count &&
           memcmp(a->param_types, b->param_types, a->param_count) == 0 &&
           memcmp(a->result_types, b->result_types, a->result_count) == 0;
}

// The function that a call to `callee` should reach. A device's own tracer has its own version of some.
static uint32_t resolve(weft__pass *pass, uint32_t callee) {
    const weft__function *declared = &pass->unit->functions.items[callee];
    if (!declared->external || strncmp(declared->name, WEFT__NATIVE_PREFIX, strlen(WEFT__NATIVE_PREFIX)) == 0)
        return callee;
    char own[64];
    snprintf(own, sizeof own, "device_%s", declared->name);
    uint32_t defined =
        import(pass, pass->options->tracer > WEFT_TRACER_PORTABLE && weft__library_has(own) ? own : declared->name);
    declared = &pass->unit->functions.items[callee];
    if (defined && same_signature(declared, &pass->unit->functions.items[defined])) return defined;
    weft__fail(&pass->error, WEFT_ERR_INTERNAL, "Weft's library defines '%s' with other types than it is called with",
               declared->name);
    return callee;
}

// One of Vulkan's ray queries lives in a variable that is named after its site, so each of those gets its own code.
static bool is_site(const weft__pass *pass, uint32_t callee) {
    const weft__function *declared = &pass->unit->functions.items[callee];
    return pass->options->tracer == WEFT_TRACER_RAY_QUERIES && declared->external &&
           strcmp(declared->name, "ray_query_proceed") == 0;
}

bool weft__lower_externals(weft__pass *pass) {
    uint32_t count = pass->unit->functions.count, *resolved = WEFT__NEW(&pass->scratch, uint32_t, count);
    for (uint32_t function = 1; resolved && function < count; function++) {
        weft__code code = pass->unit->functions.items[function].code;
        for (weft__instr *call = code.instrs; code.count && call < code.instrs + code.count && !pass->error; call++) {
            if (call->op != OP_CALL) continue;
            if (!resolved[call->link] || is_site(pass, call->link)) resolved[call->link] = resolve(pass, call->link);
            call->link = resolved[call->link];
        }
    }
    return pass->unit->functions.count > count;
}
