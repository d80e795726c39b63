// A model of a thread's time, to choose between tiles. It counts instructions, and weighs an access by how many lines
// of the cache the lanes of a warp touch with it.
#include "passes/analysis.h"
#include "passes/tuning/steps.h"
#include "passes/uniformity.h"

#include <stdlib.h>

enum {
    TURNS = 32, // that any loop is taken to make
    DEEPEST_INDEX = 10,
    LOOK_BACK = 400,  // instructions, for a neighbouring access
    FAR = 1 << 20,    // a step that takes each lane to a line of its own
    SCATTERED = -FAR, // no step: the index comes from data
    BEND = 4,         // for a gang to test that its lanes are still neighbours, and at the ends of a row to gather
    GPU_START = 24,   // what it costs a GPU to start a thread and find its place
};

typedef struct model {
    const weft__code *code;
    bool is_gpu;
    uint32_t gather_time;
    weft__uniformity lanes;
    weft__ref masked_until; // the END of the outermost divergent construct so far
} model;

// How far an index moves from one lane to the next.
static int64_t step_of(const model *m, weft__ref ref, int depth) {
    const weft__instr *instr = &m->code->instrs[ref];
    if (!m->lanes.varying[ref]) return 0;
    if (instr->op == OP_DISPATCH_ID) return 1;
    if (!depth-- || !weft__is_integer(instr->type)) return SCATTERED;
    if (instr->op == OP_PARAM && instr->link)
        return step_of(m, m->code->instrs[instr->link].args[instr->immediate], depth);
    if (!weft__op_is(instr->op, IS_PURE) || !instr->arg_count) return SCATTERED;
    weft__ref last = instr->args[instr->arg_count - 1];
    int64_t x = step_of(m, instr->args[instr->op == OP_SELECT], depth),
            y = instr->arg_count > 1 ? step_of(m, last, depth) : 0;
    if (x == SCATTERED || y == SCATTERED) return SCATTERED;
    int64_t step = x > y ? x : y;
    if (instr->op == OP_MUL)
        step *= weft__is_const(m->code, last) ? llabs((int32_t)m->code->instrs[last].immediate) : FAR;
    return step < FAR ? step : FAR;
}

// Whether an index may be clamped or wrapped in some lanes and not in others.
static bool may_bend(const model *m, weft__ref ref, int depth) {
    const weft__instr *instr = &m->code->instrs[ref];
    if (!m->lanes.varying[ref] || !depth || !weft__op_is(instr->op, IS_PURE)) return false;
    switch (instr->op) {
    case OP_DISPATCH_ID:
    case OP_THREAD_ID: return false;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL: return may_bend(m, instr->args[0], depth - 1) || may_bend(m, instr->args[1], depth - 1);
    case OP_SEXT:
    case OP_ZEXT:
    case OP_NARROW: return may_bend(m, instr->args[0], depth - 1);
    default: return true;
    }
}

// Whether an access a little earlier starts a span of `bytes` that holds this one too.
static bool follows_neighbour(const model *m, weft__ref ref, uint32_t bytes, bool aligned) {
    const weft__instr *access = &m->code->instrs[ref];
    for (weft__ref at = ref - 1; at && ref - at < LOOK_BACK; at--) {
        const weft__instr *other = &m->code->instrs[at];
        if (other->op == access->op && other->args[ACCESS_ROOT] == access->args[ACCESS_ROOT] &&
            other->args[ACCESS_INDEX] == access->args[ACCESS_INDEX] && access->immediate - other->immediate < bytes &&
            (!aligned || (other->alignment >= bytes && other->args[ACCESS_GUARD] == access->args[ACCESS_GUARD])))
            return true;
    }
    return false;
}

// A multiprocessor issues four instructions in the time that its cache serves 128 bytes.
static double gpu_access_time(const model *m, weft__ref ref, int64_t stride) {
    const weft__instr *access = &m->code->instrs[ref];
    uint32_t bytes = weft__type_bytes(access->access), widest = bytes < 4 ? 4 * bytes : 16;
    if (!weft__op_is(access->op, IS_ATOMIC) && follows_neighbour(m, ref, widest, true)) return 0;
    int64_t lines = stride < 0 ? 8 : stride <= 4 ? 1 : stride < 128 ? stride / 4 : 32;
    bool leaves_gaps = access->op != OP_LOAD && stride > (access->alignment >= widest ? widest : bytes);
    return 6 + (double)lines * (leaves_gaps ? 8 : 4);
}

static double cpu_access_time(const model *m, weft__ref ref, int64_t stride) {
    const weft__instr *access = &m->code->instrs[ref];
    if (!stride) return 0.5;
    if (stride == weft__type_bytes(access->access))
        return (ref < m->masked_until ? 3 : 1.25) + (may_bend(m, access->args[ACCESS_INDEX], DEEPEST_INDEX) ? BEND : 0);
    if (stride < 0) return m->gather_time;
    return stride < 64 || follows_neighbour(m, ref, 64, false) ? 12 : 48;
}

static double time_of(const model *m, weft__ref ref) {
    const weft__instr *instr = &m->code->instrs[ref];
    if (weft__op_is(instr->op, IS_ACCESS)) {
        int64_t stride = step_of(m, instr->args[ACCESS_INDEX], DEEPEST_INDEX) * instr->link;
        return m->is_gpu ? gpu_access_time(m, ref, stride) : cpu_access_time(m, ref, stride);
    }
    if (instr->op == OP_IF && m->lanes.varying[instr->args[0]]) return m->is_gpu ? 2 : 4;
    if (weft__op_is(instr->op, IS_TERMINATOR)) return instr->op == OP_REPEAT;
    double time = weft__op_is(instr->op, IS_COSTLY) ? 10 : weft__cost(instr);
    return m->is_gpu || m->lanes.varying[ref] || instr->op == OP_CALL ? time : time / 4;
}

// A core runs two or three simple instructions at once, where a gang's takes about two thirds of a cycle.
static double scalar_time_of(const weft__instr *instr) {
    if (weft__op_is(instr->op, IS_TERMINATOR)) return 0;
    return 0.5 * (weft__op_is(instr->op, IS_COSTLY) ? 10 : weft__op_is(instr->op, IS_ACCESS) ? 1 : weft__cost(instr));
}

// SIMD keeps indices as scalars, and has registers of another kind for those.
static int32_t registers_of(const model *m, weft__ref ref) {
    const weft__instr *instr = &m->code->instrs[ref];
    if (instr->type <= TYPE_BOOL || weft__op_is(instr->op, IS_LITERAL) || instr->op == OP_ARGUMENT) return 0;
    if (!m->is_gpu && (!m->lanes.varying[ref] || (weft__is_integer(instr->type) && weft__op_is(instr->op, IS_PURE))))
        return 0;
    return (int32_t)weft__type_bytes(instr->type) / 4;
}

static uint32_t most_live(const model *m, weft__arena *arena) {
    const weft__code *code = m->code;
    const weft__ref *parents = weft__parents(code, arena);
    weft__ref *ends = WEFT__NEW(arena, weft__ref, code->count);
    int32_t *changes = WEFT__NEW(arena, int32_t, code->count), live = 0, most = 0;
    if (arena->failed) return 0;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        for (uint32_t i = 0; i < code->instrs[ref].arg_count; i++) {
            weft__ref arg = code->instrs[ref].args[i], end = ref;
            if (!registers_of(m, arg)) continue;
            for (weft__ref at = parents[ref]; at > arg; at = parents[at])
                if (code->instrs[at].op == OP_LOOP) end = code->instrs[at].link;
            if (ends[arg] < end) ends[arg] = end;
        }
    }
    for (weft__ref ref = 1; ref < code->count; ref++) {
        int32_t registers = ends[ref] ? registers_of(m, ref) : 0;
        changes[ends[ref]] -= registers;
        live += changes[ref] + registers;
        if (most < live) most = live;
    }
    return (uint32_t)most;
}

weft__estimate weft__estimate_of(weft__pass *pass) {
    model m = {.code = weft__pass_code(pass),
               .is_gpu = pass->target->launch == LAUNCH_BLOCKS,
               .gather_time = pass->target->gather_time};
    weft__estimate estimate = {.time = m.is_gpu ? GPU_START : 1};
    double times = 1, *outside = WEFT__NEW(&pass->scratch, double, m.code->count);
    if (!weft__find_uniformity(pass->unit, m.code, &pass->scratch, &m.lanes)) return estimate;
    for (weft__ref ref = 1; ref < m.code->count; ref++) {
        const weft__instr *instr = &m.code->instrs[ref];
        outside[ref] = times;
        if (instr->op == OP_LOOP && times < 1e12) times *= TURNS;
        if (instr->op == OP_END) times = outside[instr->link];
        if (m.lanes.divergent[ref] && ref > m.masked_until) m.masked_until = instr->link;
        estimate.time += times * time_of(&m, ref);
        estimate.scalar_time += times * scalar_time_of(instr);
        estimate.writes_columns |=
            instr->op == OP_STORE && step_of(&m, instr->args[ACCESS_INDEX], DEEPEST_INDEX) * instr->link >= 128;
        estimate.loops_diverge |= instr->op == OP_LOOP && m.lanes.divergent[ref];
    }
    estimate.live = most_live(&m, &pass->scratch);
    return estimate;
}
