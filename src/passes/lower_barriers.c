// Brings every thread of a block to every barrier, as the shader languages demand.
//
// The constructs round barriers are the spine, and all threads walk it together. A construct of the spine whose way is
// the same for the whole block stays as it is. Any other is virtual: a thread that would skip or leave it falls asleep
// instead, walks on with its effects masked, and wakes at the end. A loop that threads fall asleep in goes on for as
// long as a vote finds one awake. All that lies off the spine is unchanged, under an `if` that keeps sleepers out.
//
// A thread's state is in a local: what it sleeps until, or 0, and the results that it will wake with.
#include "passes/analysis.h"
#include "passes/rewrite.h"
#include "passes/uniformity.h"

#include <string.h>

enum { SLOT_BYTES = 8, UNTIL_RETURN = INT32_MAX };

// For each opener, and at 0 for the function.
typedef struct construct {
    bool on_spine, is_virtual;
    bool loses_threads;  // an exit passes through it to a virtual construct
    bool entered_awake;  // some thread is sure to be awake at its start
    weft__ref virtual;   // the innermost virtual construct round it
    uint32_t first_slot; // of its results
} construct;

typedef struct walk {
    bool *has_barrier;    // for each function
    uint32_t vote_memory; // 0 until it is needed

    // Of the function being written.
    const weft__ref *parents, *exits;
    construct *constructs;
    uint32_t state;    // the local
    weft__label body;  // a block round all of it
    weft__ref virtual; // the innermost
    bool any_awake;    // for sure
    weft__ref aside;   // the construct off the spine that is being copied, or 0
    weft__label guard; // the `if` round it
} walk;

static uint32_t result_count(const weft__code *code, weft__ref opener) {
    return weft__follower_count(code, code->instrs[opener].link);
}

static bool is_barrier(const bool *has_barrier, const weft__instr *instr) {
    return instr->op == OP_BARRIER || (instr->op == OP_CALL && has_barrier[instr->link]);
}

// ---- The plan ----

static void join_spine(const walk *k, weft__ref ref) {
    for (ref = k->parents[ref]; !k->constructs[ref].on_spine; ref = k->parents[ref]) k->constructs[ref].on_spine = true;
}

// A sleeper reads zeros, and has zeros from whatever it is kept out of.
static bool varies_by_itself(const walk *k, const weft__code *code, const weft__instr *instr) {
    const weft__instr *leader = &code->instrs[instr->op == OP_RESULT ? instr->link : 0];
    switch (instr->op) {
    case OP_PARAM: return !instr->link;
    case OP_RESULT: return leader->op == OP_CALL || !k->constructs[leader->link].on_spine;
    case OP_DISPATCH_ID:
    case OP_THREAD_ID:
    case OP_LANE_ID:
    case OP_WARP_START:
    case OP_ALL_LANES: return true;
    default: return instr->type && !weft__op_is(instr->op, IS_PURE);
    }
}

// Outer constructs first. Yields how many slots the state needs.
static uint32_t plan_constructs(const walk *k, const weft__code *code, const bool *divergent) {
    uint32_t slots = 1;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        construct *c = &k->constructs[ref];
        if (!c->on_spine) continue;
        c->is_virtual = divergent[ref];
        c->first_slot = slots;
        if (c->is_virtual) slots += result_count(code, ref);
        for (weft__ref exit = k->exits[ref]; exit; exit = k->exits[exit]) {
            // Sleepers must take such an exit too.
            if (!c->is_virtual) join_spine(k, exit);
            for (weft__ref at = k->parents[exit]; c->is_virtual && at != ref && !k->constructs[at].loses_threads;
                 at = k->parents[at])
                k->constructs[at].loses_threads = true;
        }
    }
    return slots;
}

// 0 if memory ran out.
static uint32_t plan(weft__pass *pass, walk *k) {
    const weft__code *code = weft__pass_code(pass);
    k->parents = weft__parents(code, &pass->scratch);
    k->exits = weft__exit_chains(code, &pass->scratch);
    k->constructs = WEFT__NEW(&pass->scratch, construct, code->count);
    bool *sources = WEFT__NEW(&pass->scratch, bool, code->count);
    if (pass->scratch.failed) return 0;
    k->constructs[0].on_spine = true;
    for (weft__ref ref = 1; ref < code->count; ref++)
        if (is_barrier(k->has_barrier, &code->instrs[ref])) join_spine(k, ref);
    for (weft__ref ref = 1; ref < code->count; ref++) sources[ref] = varies_by_itself(k, code, &code->instrs[ref]);
    weft__uniformity found;
    return weft__spread_variation(code, sources, &pass->scratch, &found) ? plan_constructs(k, code, found.divergent)
                                                                         : 0;
}

// ---- Sleeping and waking ----

static weft__ref truth(weft__writer *w) { return weft__write_const(w, TYPE_BOOL, 1); }

// A store, or with no value a load.
static weft__ref write_access(weft__writer *w, weft__instr access, uint32_t memory, weft__ref guard, weft__ref value) {
    weft__ref root = weft__write_root(w, memory), index = weft__write_const(w, TYPE_I32, 0);
    access.op = value ? OP_STORE : OP_LOAD;
    access.type = value ? TYPE_VOID : access.access;
    access.alignment = access.link = SLOT_BYTES;
    access.args = (weft__ref[]){root, index, guard, value};
    access.arg_count = value ? 4 : 3;
    return weft__write(w, access);
}

static weft__ref load_slot(weft__rewriter *r, uint32_t slot, weft__type type) {
    weft__instr load = {.access = type == TYPE_BOOL ? TYPE_I32 : type, .immediate = (uint64_t)slot * SLOT_BYTES};
    weft__ref value = write_access(r->w, load, ((walk *)r->state)->state, truth(r->w), 0);
    return type == TYPE_BOOL ? weft__write_with(r->w, OP_NE, value, 0) : value;
}

static void store_slot(weft__rewriter *r, uint32_t slot, weft__ref guard, weft__ref value) {
    weft__writer *w = r->w;
    if (weft__type_of(w, value) == TYPE_BOOL) {
        weft__ref one = weft__write_const(w, TYPE_I32, 1);
        value = weft__write3(w, OP_SELECT, value, one, weft__write_const(w, TYPE_I32, 0));
    }
    weft__instr store = {.access = weft__type_of(w, value), .immediate = (uint64_t)slot * SLOT_BYTES};
    write_access(w, store, ((walk *)r->state)->state, guard, value);
}

static bool may_sleep(const weft__rewriter *r) {
    return ((walk *)r->state)->virtual || r->pass->function != r->pass->unit->kernel;
}

static weft__ref sleeps_until(weft__rewriter *r, weft__ref mark) {
    return weft__write_with(r->w, OP_EQ, load_slot(r, 0, TYPE_I32), mark);
}

static weft__ref is_awake(weft__rewriter *r) { return may_sleep(r) ? sleeps_until(r, 0) : truth(r->w); }

static void sleep_until(weft__rewriter *r, weft__ref guard, weft__ref mark) {
    store_slot(r, 0, guard, weft__write_const(r->w, TYPE_I32, mark));
}

static void put_to_sleep(weft__rewriter *r, weft__ref guard, const weft__instr *exit) {
    uint32_t first = ((walk *)r->state)->constructs[exit->link].first_slot;
    for (uint32_t i = 0; i < exit->arg_count; i++) store_slot(r, first + i, guard, weft__mapped(r, exit->args[i]));
    sleep_until(r, guard, exit->link);
}

static void exit_with_zeros(weft__rewriter *r, weft__label label, const uint8_t *types, uint32_t count) {
    weft__ref *zeros = WEFT__NEW(&r->pass->scratch, weft__ref, count);
    for (uint32_t i = 0; zeros && i < count; i++) zeros[i] = weft__write_const(r->w, types[i], 0);
    if (zeros) weft__write_exit(r->w, label, zeros, count);
}

// When all threads sleep, to the first place where one could wake.
static void skip_ahead(weft__rewriter *r) {
    const walk *k = r->state;
    const weft__function *function = &r->pass->unit->functions.items[r->pass->function];
    exit_with_zeros(r, k->virtual ? r->map[k->virtual] : k->body, function->result_types,
                    k->virtual ? 0 : function->result_count);
}

static void skip_ahead_unless_any_awake(weft__rewriter *r) {
    walk *k = r->state;
    weft__writer *w = r->w;
    if (!k->vote_memory)
        k->vote_memory = weft__unit_add_memory(
            r->pass->unit, (weft__memory){.space = SPACE_SHARED, .name = "vote", .size = 4, .alignment = 16});
    if (!k->vote_memory) {
        r->pass->scratch.failed = true;
        return;
    }
    weft__ref awake = is_awake(r);
    for (uint32_t vote = 0; vote < 2; vote++) {
        weft__ref guard = vote ? awake : truth(w);
        write_access(w, (weft__instr){.access = TYPE_I32}, k->vote_memory, guard, weft__write_const(w, TYPE_I32, vote));
        weft__write(w, (weft__instr){.op = OP_BARRIER});
    }
    weft__ref any =
        write_access(w, (weft__instr){.access = TYPE_I32, .flags = FLAG_UNIFORM}, k->vote_memory, truth(w), 0);
    weft__write(w, (weft__instr){.op = OP_BARRIER});
    weft__open_if(w, weft__write_with(w, OP_EQ, any, 0), 0);
    skip_ahead(r);
    weft__close(w, NULL, 0, NULL);
    k->any_awake = true;
}

// ---- The spine ----

static void open_on_spine(weft__rewriter *r, weft__ref ref) {
    walk *k = r->state;
    construct *c = &k->constructs[ref];
    const weft__instr *instr = &r->old.instrs[ref];
    bool is_loop = instr->op == OP_LOOP && weft__loop_repeat(&r->old, ref);
    bool votes_each_turn = is_loop && (c->is_virtual || c->loses_threads);
    // With nobody awake, its count could be anything.
    if (is_loop && !votes_each_turn && !k->any_awake) skip_ahead_unless_any_awake(r);
    c->entered_awake = k->any_awake;
    c->virtual = k->virtual;
    if (c->is_virtual && instr->op == OP_IF) {
        weft__ref skips = weft__write1(r->w, OP_NOT, weft__mapped(r, instr->args[0]));
        sleep_until(r, weft__write2(r->w, OP_AND, is_awake(r), skips), (weft__ref)instr->immediate);
        r->map[ref] = weft__open_block(r->w);
        k->any_awake = false;
    } else {
        weft__copy(r, ref);
    }
    if (c->is_virtual) k->virtual = ref;
    if (votes_each_turn) skip_ahead_unless_any_awake(r);
}

// At an ELSE or an END.
static void close_on_spine(weft__rewriter *r, weft__ref ref) {
    walk *k = r->state;
    weft__ref opener = r->old.instrs[ref].link;
    const construct *c = &k->constructs[opener];
    bool ends = r->old.instrs[ref].op == OP_END;
    k->any_awake = c->entered_awake && !(ends ? c->loses_threads : c->is_virtual);
    if (!c->is_virtual) {
        weft__copy(r, ref);
        return;
    }
    weft__close(r->w, NULL, 0, NULL);
    sleep_until(r, sleeps_until(r, ends ? opener : ref), 0);
    if (!ends) {
        r->map[opener] = weft__open_block(r->w);
        return;
    }
    k->virtual = c->virtual;
    for (uint32_t i = 0, count = result_count(&r->old, opener); i < count; i++)
        r->map[ref + 1 + i] = load_slot(r, c->first_slot + i, r->old.instrs[ref + 1 + i].type);
    if (!k->exits[opener]) skip_ahead(r);
}

// A function with a barrier has one more param: whether the thread is awake.
static void call_on_spine(weft__rewriter *r, weft__ref ref) {
    weft__ref awake = is_awake(r), *args = weft__mapped_args(r, ref);
    if (!args) return;
    args[r->old.instrs[ref].arg_count] = awake; // there is room for one more
    weft__write_call(r->w, r->old.instrs[ref].link, args, &r->map[ref + 1]);
}

// ---- Off the spine ----

static const uint8_t *types_at(weft__rewriter *r, weft__ref first, uint32_t count) {
    uint8_t *types = WEFT__NEW(&r->pass->scratch, uint8_t, count);
    for (uint32_t i = 0; types && i < count; i++) types[i] = r->old.instrs[first + i].type;
    return types;
}

// The values from `first` on leave the guard, and are zeros for a sleeper.
static void close_guard(weft__rewriter *r, weft__ref first, uint32_t count) {
    const walk *k = r->state;
    const uint8_t *types = types_at(r, first, count);
    if (!types) return;
    weft__write_exit(r->w, k->guard, &r->map[first], count);
    weft__open_else(r->w);
    exit_with_zeros(r, k->guard, types, count);
    weft__close(r->w, types, count, &r->map[first]);
}

static weft__ref visit_aside(weft__rewriter *r, weft__ref ref) {
    walk *k = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    weft__ref end = r->old.instrs[k->aside].link;
    if (instr->op == OP_EXIT && instr->link < k->aside) {
        uint32_t count = weft__follower_count(&r->old, end);
        const uint8_t *types = types_at(r, end + 1, count);
        put_to_sleep(r, truth(r->w), instr);
        if (types) exit_with_zeros(r, k->guard, types, count);
        k->any_awake = false;
        return ref + 1;
    }
    if (ref != end) return 0;
    weft__copy(r, ref);
    close_guard(r, end + 1, weft__follower_count(&r->old, end));
    if (!k->exits[k->aside]) skip_ahead(r);
    k->aside = 0;
    return ref + 1;
}

static void mask_statement(weft__rewriter *r, weft__ref ref) {
    walk *k = r->state;
    weft__instr instr = r->old.instrs[ref];
    weft__ref awake = is_awake(r), *args = weft__mapped_args(r, ref);
    if (args && weft__op_is(instr.op, IS_ACCESS)) {
        args[ACCESS_GUARD] = weft__write2(r->w, OP_AND, args[ACCESS_GUARD], awake);
        instr.args = args;
        r->map[ref] = weft__write(r->w, instr);
        return;
    }
    k->guard = weft__open_if(r->w, awake, 0);
    weft__copy(r, ref);
    if (weft__op_is(instr.op, IS_OPENER))
        k->aside = ref;
    else if (instr.op == OP_CALL)
        close_guard(r, ref + 1, weft__follower_count(&r->old, ref));
    else
        close_guard(r, ref, instr.type != TYPE_VOID);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    walk *k = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    if (k->aside) return visit_aside(r, ref);
    if (instr->op == OP_ELSE || instr->op == OP_END) {
        if (!k->constructs[instr->link].on_spine) return 0;
        close_on_spine(r, ref);
    } else if (k->constructs[ref].on_spine) {
        open_on_spine(r, ref);
    } else if (instr->op == OP_EXIT && k->constructs[instr->link].is_virtual) {
        put_to_sleep(r, is_awake(r), instr);
        skip_ahead(r);
    } else if (instr->op == OP_CALL && k->has_barrier[instr->link]) {
        call_on_spine(r, ref);
    } else if (instr->op == OP_RETURN) {
        const weft__ref *args = weft__mapped_args(r, ref);
        if (args) weft__write_exit(r->w, k->body, args, instr->arg_count);
    } else if (may_sleep(r) && instr->op != OP_BARRIER && !weft__op_is(instr->op, IS_PURE | IS_TERMINATOR)) {
        mask_statement(r, ref);
    } else {
        return 0;
    }
    return ref + 1;
}

// ---- Functions ----

static bool add_awake_param(weft__unit *unit, weft__function *function) {
    uint8_t *types = WEFT__NEW(&unit->arena, uint8_t, function->param_count + 1);
    if (!types) return false;
    if (function->param_count) memcpy(types, function->param_types, function->param_count);
    types[function->param_count++] = TYPE_BOOL;
    function->param_types = types;
    return true;
}

static bool rewrite_function(weft__pass *pass, walk *k) {
    weft__unit *unit = pass->unit;
    weft__function *function = &unit->functions.items[pass->function];
    bool is_kernel = pass->function == unit->kernel;
    uint64_t slots = plan(pass, k);
    k->state = weft__unit_add_memory(
        unit, (weft__memory){.space = SPACE_LOCAL, .name = "sleep", .size = slots * SLOT_BYTES, .alignment = 16});
    k->any_awake = is_kernel;
    weft__ref *results = WEFT__NEW(&pass->scratch, weft__ref, function->result_count);
    weft__rewriter r;
    weft__writer w;
    if (!k->state || !results || (!is_kernel && !add_awake_param(unit, function)) ||
        !weft__rewrite_begin(&r, &w, pass, visit, k))
        return false;
    weft__write(&w,
                (weft__instr){.op = OP_CLEAR, .args = (weft__ref[]){weft__write_root(&w, k->state)}, .arg_count = 1});
    if (!is_kernel && !w.failed) {
        r.map[function->param_count] = 0;
        sleep_until(&r, weft__write1(&w, OP_NOT, function->param_count), UNTIL_RETURN);
    }
    k->body = weft__open_block(&w);
    weft__copy_range(&r, 1, r.old.count);
    if (!pass->scratch.failed) weft__close(&w, function->result_types, function->result_count, results);
    weft__write_return(&w, results, function->result_count);
    weft__rewrite_finish(&r);
    return true;
}

bool weft__lower_barriers(weft__pass *pass) {
    weft__unit *unit = pass->unit;
    if (!pass->target->uniform_barriers) return false;
    uint32_t count, *order = weft__unit_call_order(unit, unit->kernel, &pass->scratch, &count);
    walk k = {.has_barrier = WEFT__NEW(&pass->scratch, bool, unit->functions.count)};
    if (pass->scratch.failed) return false;
    for (uint32_t i = 0; i < count && !pass->error; i++) {
        pass->function = order[i];
        const weft__code *code = weft__pass_code(pass);
        for (weft__ref ref = 1; ref < code->count; ref++)
            k.has_barrier[order[i]] |= is_barrier(k.has_barrier, &code->instrs[ref]);
        if (k.has_barrier[order[i]] && !rewrite_function(pass, &k)) weft__fail_memory(&pass->error);
    }
    return k.has_barrier[unit->kernel];
}
