// Finds what each kernel reaches through its calls. Kernels may share any number of functions, so the search goes the
// other way, from each thing that can be used to the kernels that use it.
#include "builder/state.h"

// The graph's nodes are the functions, then these, then the captures.
enum { USE_PRINTING, USE_SETTING_INSTANCES, USE_FIRST_CAPTURE };

typedef struct user {
    uint32_t function;
    struct user *next;
} user;

typedef struct node {
    user *users;
    uint32_t visit; // that of the last search to pass it. 0: no kernel reaches it
    weft_signature *kernel;
    WEFT__LIST(weft__parameter) captures; // a kernel's
} node;

typedef struct linker {
    weft_builder *b;
    weft__arena arena;
    node *nodes;
    uint32_t first_use, visit;
    WEFT__LIST(uint32_t) pending; // functions
} linker;

static void meet(linker *l, uint32_t function) {
    if (l->nodes[function].visit != l->visit) (void)WEFT__PUSH(&l->arena, l->pending, function);
    l->nodes[function].visit = l->visit;
}

static void add_user(linker *l, uint32_t used, uint32_t function) {
    user *last = l->nodes[used].users;
    if (last && last->function == function) return;
    user *added = WEFT__NEW(&l->arena, user, 1);
    if (!added) return;
    *added = (user){function, last};
    l->nodes[used].users = added;
    if (used < l->first_use) meet(l, used);
}

// The place in the argument block that an instruction reads, or 0.
static uint64_t offset_read_by(const weft__unit *unit, const weft__instr *instr) {
    if (instr->op == OP_ROOT) return unit->memories.items[instr->link].argument_offset;
    return instr->op == OP_ARGUMENT ? instr->immediate : 0;
}

static void add_uses_of(linker *l, uint32_t function) {
    const weft__unit *unit = &l->b->module->unit;
    const weft__function *scanned = &unit->functions.items[function];
    if (scanned->derivative) add_user(l, scanned->derivative, function);
    if (l->b->functions.items[function].sets_instances) add_user(l, l->first_use + USE_SETTING_INSTANCES, function);
    for (weft__ref ref = 0; ref < scanned->code.count; ref++) {
        const weft__instr *instr = &scanned->code.instrs[ref];
        uint64_t offset = offset_read_by(unit, instr);
        if (instr->op == OP_CALL) add_user(l, instr->link, function);
        if (offset == offsetof(weft__launch, print)) add_user(l, l->first_use + USE_PRINTING, function);
        if (weft__is_capture_offset(offset))
            add_user(l, l->first_use + USE_FIRST_CAPTURE + weft__capture_index(offset), function);
    }
}

static void give_capture(weft_builder *b, node *to, weft__parameter capture) {
    if (!weft__place_argument(b, to->kernel, &capture, "parameters and captures")) return;
    if (!WEFT__PUSH(&b->module->arena, to->captures, capture)) weft__builder_exhaust(b);
    to->kernel->captures = to->captures.items;
    to->kernel->capture_count = to->captures.count;
}

static void give_to_kernels(linker *l, uint32_t use) {
    l->visit++;
    for (node *at = &l->nodes[l->first_use + use];; at = &l->nodes[l->pending.items[--l->pending.count]]) {
        if (at->kernel && use == USE_PRINTING) at->kernel->prints = true;
        if (at->kernel && use == USE_SETTING_INSTANCES) at->kernel->sets_instances = true;
        if (at->kernel && use >= USE_FIRST_CAPTURE)
            give_capture(l->b, at, l->b->module->captures.items[use - USE_FIRST_CAPTURE]);
        for (const user *u = at->users; u; u = u->next) meet(l, u->function);
        if (!l->pending.count) return;
    }
}

static void find_uses(weft_builder *b) {
    weft_module *module = b->module;
    uint32_t use_count = USE_FIRST_CAPTURE + module->captures.count;
    linker l = {.b = b, .first_use = module->unit.functions.count, .visit = 1};
    l.nodes = WEFT__NEW(&l.arena, node, l.first_use + use_count);
    for (uint32_t i = 0; l.nodes && i < module->kernels.count; i++) {
        l.nodes[module->kernels.items[i].function].kernel = &module->kernels.items[i];
        meet(&l, module->kernels.items[i].function);
    }
    while (l.pending.count) add_uses_of(&l, l.pending.items[--l.pending.count]);
    for (uint32_t use = 0; l.nodes && use < use_count && !l.arena.failed && !b->error; use++) give_to_kernels(&l, use);
    if (l.arena.failed) weft__builder_exhaust(b);
    weft__arena_free(&l.arena);
}

void weft__builder_link_kernels(weft_builder *b) {
    weft_module *module = b->module;
    b->position = (weft__position){0};
    if (module->captures.count || b->print_memory || b->sets_instances) find_uses(b);
    for (uint32_t i = 0; i < module->kernels.count; i++)
        module->kernels.items[i].argument_size = (uint32_t)weft__align_up(module->kernels.items[i].argument_size, 16);
}
