// One function: its head, its calls, and its constructs.
//
// An `if` is a selection, and a block is a loop that never continues. The pipeline has left only exits that SPIR-V
// allows. RESULTs and a loop's PARAMs are phis.
#include "builder/module.h"
#include "emit/counters.h"
#include "emit/spirv/emitter.h"
#include "passes/analysis.h"

#include <string.h>

enum {
    MOST_PARAMS = 255,
    PHI_WORDS = 7, // for a loop's PARAM
    RARE_ODDS = 2000,
};

typedef struct arrival {
    weft__ref exit;
    weft__id block;
} arrival;

// For each opener.
typedef struct weft__spirv_construct {
    weft__id header, other, merge; // `other` is the else of an `if`, and a loop's continue target
    size_t phis_end;               // in the body, for a loop
    bool has_idle_exit;
    WEFT__LIST(arrival) arrivals;
} construct;

static weft__id *values_of(weft__spirv_emitter *e, const weft__instr *instr, uint32_t room_before) {
    weft__id *ids = WEFT__NEW(&e->scratch, weft__id, room_before + instr->arg_count);
    for (uint32_t i = 0; ids && i < instr->arg_count; i++) ids[room_before + i] = weft__spirv_ref(e, instr->args[i]);
    return ids;
}

// ---- A loop's PARAMs ----

// A flag goes round as a word, since NVIDIA's compiler crashes on one that is set from a comparison before the loop.
static weft__type carried_type(weft__type type) { return type == TYPE_BOOL ? TYPE_I32 : type; }

static weft__id carried_value(weft__spirv_emitter *e, weft__ref ref) {
    weft__id value = weft__spirv_ref(e, ref);
    if (e->code->instrs[ref].type != TYPE_BOOL) return value;
    return VALUE(e, SpvOpSelect, TYPE_I32, value, weft__spirv_word(e, 1), weft__spirv_word(e, 0));
}

// Until write_repeat(), each phi has its first value twice.
static void write_header(weft__spirv_emitter *e, weft__ref ref) {
    const weft__instr *loop = &e->code->instrs[ref], *params = loop + 1;
    construct *c = &e->constructs[ref];
    weft__id before = e->block, *values = &e->values[ref + 1];
    for (uint32_t i = 0; i < loop->arg_count; i++) values[i] = carried_value(e, loop->args[i]);
    c->header = weft__spirv_id(e);
    STATEMENT(e, SpvOpBranch, c->header);
    weft__spirv_start_block(e, c->header);
    for (uint32_t i = 0; i < loop->arg_count; i++)
        values[i] = VALUE(e, SpvOpPhi, carried_type(params[i].type), values[i], before, values[i], c->other);
    c->phis_end = e->sections[SECTION_BODY].size;
    for (uint32_t i = 0; i < loop->arg_count; i++)
        if (params[i].type == TYPE_BOOL)
            values[i] = VALUE(e, SpvOpINotEqual, TYPE_BOOL, values[i], weft__spirv_word(e, 0));
}

// Only now are the second values of the header's phis known.
static void write_repeat(weft__spirv_emitter *e, const weft__instr *instr) {
    const construct *loop = &e->constructs[instr->link];
    weft__text *body = &e->sections[SECTION_BODY];
    for (uint32_t i = 0; i < instr->arg_count && !body->failed; i++) {
        weft__id next = carried_value(e, instr->args[i]);
        weft__type type = e->code->instrs[instr->link + 1 + i].type;
        if (e->features & SPIRV_MISCOUNTS_LOOPS && weft__repeats_counter(e->code, instr, i))
            next = VALUE(e, SpvOpBitwiseXor, type, next, weft__spirv_hidden_zero(e, type));
        size_t words_back = (size_t)(instr->arg_count - 1 - i) * PHI_WORDS + 2;
        memcpy(body->data + loop->phis_end - words_back * sizeof next, &next, sizeof next);
    }
    STATEMENT(e, SpvOpBranch, loop->other);
}

// ---- Constructs ----

static void open_construct(weft__spirv_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    construct *c = &e->constructs[ref];
    weft__id body = weft__spirv_id(e);
    c->other = weft__spirv_id(e);
    c->merge = weft__spirv_id(e);
    if (instr->op == OP_IF) {
        // A rare arm should be neither run by every thread nor laid out in their way.
        bool is_rare = instr->flags & FLAG_RARE;
        const uint32_t operands[] = {weft__spirv_ref(e, instr->args[0]), body, c->other, 1, RARE_ODDS};
        STATEMENT(e, SpvOpSelectionMerge, c->merge, is_rare ? SpvSelectionControlDontFlattenMask : 0);
        weft__spirv_put(e, e->section, SpvOpBranchConditional, operands, is_rare ? 5 : 3);
        weft__spirv_start_block(e, body);
        return;
    }
    e->has_loop = true;
    write_header(e, ref);
    // An exit that is never taken makes the driver keep each lane's results as it leaves. Each loop has a test of its
    // own, since the driver drops one that an outer loop has already made.
    weft__id goes_on = 0;
    c->has_idle_exit = e->features & SPIRV_FAULTY_EXITS && instr->op == OP_LOOP;
    if (c->has_idle_exit)
        goes_on =
            VALUE(e, SpvOpINotEqual, TYPE_BOOL, weft__spirv_hidden_zero(e, TYPE_I32), weft__spirv_word(e, c->header));
    // The passes unroll instead, as they do for PTX, whose assembler NVIDIA's driver shares.
    STATEMENT(e, SpvOpLoopMerge, c->merge, c->other, instr->op == OP_LOOP ? SpvLoopControlDontUnrollMask : 0);
    if (goes_on)
        STATEMENT(e, SpvOpBranchConditional, goes_on, body, c->merge);
    else
        STATEMENT(e, SpvOpBranch, body);
    weft__spirv_start_block(e, body);
}

static void write_exit(weft__spirv_emitter *e, weft__ref ref) {
    construct *target = &e->constructs[e->code->instrs[ref].link];
    (void)WEFT__PUSH(&e->scratch, target->arrivals, (arrival){ref, e->block});
    STATEMENT(e, SpvOpBranch, target->merge);
}

static void close_construct(weft__spirv_emitter *e, weft__ref end) {
    const construct *c = &e->constructs[e->code->instrs[end].link];
    if (c->header) {
        weft__spirv_start_block(e, c->other);
        STATEMENT(e, SpvOpBranch, c->header);
    }
    weft__spirv_start_block(e, c->merge);
    size_t count = c->arrivals.count;
    if (!count) weft__spirv_put(e, e->section, SpvOpUnreachable, NULL, 0);
    uint32_t results = weft__follower_count(e->code, end), *pairs = WEFT__NEW(&e->scratch, uint32_t, 2 * count + 2);
    for (uint32_t i = 0; pairs && i < results; i++) {
        for (size_t k = 0; k < count; k++) {
            pairs[2 * k] = weft__spirv_ref(e, e->code->instrs[c->arrivals.items[k].exit].args[i]);
            pairs[2 * k + 1] = c->arrivals.items[k].block;
        }
        weft__type type = e->code->instrs[end + 1 + i].type;
        if (c->has_idle_exit) {
            pairs[2 * count] = weft__spirv_constant(e, type, 0);
            pairs[2 * count + 1] = c->header;
        }
        e->values[end + 1 + i] =
            weft__spirv_value(e, SpvOpPhi, weft__spirv_type(e, type), pairs, 2 * (count + c->has_idle_exit));
    }
}

// ---- Calls. Several results are one struct, and so are more params than SPIR-V allows. ----

static weft__id *types_of(weft__spirv_emitter *e, const uint8_t *types, uint32_t count, uint32_t room_before) {
    weft__id *ids = WEFT__NEW(&e->scratch, weft__id, room_before + count);
    for (uint32_t i = 0; ids && i < count; i++) ids[room_before + i] = weft__spirv_type(e, types[i]);
    return ids;
}

static weft__id bundle_type(weft__spirv_emitter *e, const uint8_t *types, uint32_t count) {
    if (count <= 1) return weft__spirv_type(e, count ? types[0] : TYPE_VOID);
    const weft__id *members = types_of(e, types, count, 0);
    return members ? weft__spirv_declare(e, SpvOpTypeStruct, 0, members, count) : 0;
}

static weft__id bundle(weft__spirv_emitter *e, const uint8_t *types, const weft__id *values, uint32_t count) {
    return count == 1 ? values[0]
                      : weft__spirv_value(e, SpvOpCompositeConstruct, bundle_type(e, types, count), values, count);
}

static void unbundle(weft__spirv_emitter *e, weft__id whole, weft__ref first, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        e->values[first + i] =
            count == 1 ? whole : VALUE(e, SpvOpCompositeExtract, e->code->instrs[first + i].type, whole, i);
}

static void write_call(weft__spirv_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    const weft__function *callee = &e->unit->functions.items[instr->link];
    if (callee->external) {
        if (!weft__spirv_write_native(e, ref)) weft__spirv_cannot_spell(e, callee->name);
        return;
    }
    uint32_t count = instr->arg_count, *operands = values_of(e, instr, 1);
    if (!operands) return;
    operands[0] = e->functions[instr->link];
    if (count > MOST_PARAMS) {
        operands[1] = bundle(e, callee->param_types, operands + 1, count);
        count = 1;
    }
    weft__id type = bundle_type(e, callee->result_types, callee->result_count);
    unbundle(e, weft__spirv_value(e, SpvOpFunctionCall, type, operands, 1 + count), ref + 1, callee->result_count);
}

static void write_return(weft__spirv_emitter *e, const weft__instr *instr) {
    if (e->function == e->unit->kernel) weft__spirv_check_loop_cap(e);
    const weft__id *values = values_of(e, instr, 0);
    if (values && instr->arg_count)
        STATEMENT(e, SpvOpReturnValue,
                  bundle(e, e->unit->functions.items[e->function].result_types, values, instr->arg_count));
    else
        weft__spirv_put(e, e->section, SpvOpReturn, NULL, 0);
}

static void write_head(weft__spirv_emitter *e) {
    const weft__function *function = &e->unit->functions.items[e->function];
    bool bundled = function->param_count > MOST_PARAMS;
    uint32_t count = bundled ? 1 : function->param_count, *signature = types_of(e, function->param_types, count, 1);
    if (!signature) return;
    signature[0] = bundle_type(e, function->result_types, function->result_count);
    if (bundled) signature[1] = bundle_type(e, function->param_types, function->param_count);
    weft__id type = weft__spirv_declare(e, SpvOpTypeFunction, 0, signature, 1 + count);
    STATEMENT(e, SpvOpFunction, signature[0], e->functions[e->function], 0, type);
    for (uint32_t i = 1; i <= count; i++)
        e->values[i] = weft__spirv_value(e, SpvOpFunctionParameter, signature[i], NULL, 0);
    weft__spirv_start_block(e, weft__spirv_id(e));
    if (bundled) unbundle(e, e->values[1], 1, function->param_count);
}

// ---- The body ----

static void write_position(weft__spirv_emitter *e, const weft__instr *instr) {
    if (!e->lines || !instr->position || instr->position == e->position || instr->position >= e->lines->positions.count)
        return;
    const weft__position *position = &e->lines->positions.items[instr->position];
    if (!position->file || position->file >= e->lines->files.count) return;
    weft__id *file = weft__spirv_slot(e, WORDS(SpvOpString, position->file));
    if (!*file) {
        const char *name = e->lines->files.items[position->file].name;
        *file = weft__spirv_id(e);
        weft__spirv_put_string(e, SECTION_STRINGS, SpvOpString, *file, name ? name : "");
    }
    STATEMENT(e, SpvOpLine, *file, position->line, position->column);
    e->position = instr->position;
}

static void write_statement(weft__spirv_emitter *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (instr->op != OP_ELSE && instr->op != OP_END) write_position(e, instr);
    switch (instr->op) {
    case OP_BLOCK:
    case OP_IF:
    case OP_LOOP: open_construct(e, ref); break;
    case OP_ELSE: weft__spirv_start_block(e, e->constructs[instr->link].other); break;
    case OP_END: close_construct(e, ref); break;
    case OP_EXIT: write_exit(e, ref); break;
    case OP_REPEAT: write_repeat(e, instr); break;
    case OP_RETURN: write_return(e, instr); break;
    case OP_CALL: write_call(e, ref); break;
    case OP_CLEAR: weft__spirv_write_clear(e, ref); break;
    case OP_ARGUMENT: e->values[ref] = weft__spirv_argument(e, instr->access, (uint32_t)instr->immediate); break;
    case OP_THREAD_ID:
    case OP_BLOCK_ID:
    case OP_LANE_ID:
    case OP_BALLOT:
    case OP_SHUFFLE:
    case OP_BARRIER:
    case OP_FENCE: e->values[ref] = weft__spirv_thread_op(e, instr); break;
    default:
        if (weft__op_is(instr->op, IS_ACCESS)) {
            weft__spirv_write_access(e, ref);
            break;
        }
        e->values[ref] = weft__spirv_arithmetic(e, instr);
        if (!e->values[ref] && !e->arena.failed) weft__spirv_cannot_spell(e, weft__op_info_of(instr->op)->text);
    }
}

static void write_definition(weft__spirv_emitter *e) {
    e->section = SECTION_FUNCTIONS;
    write_head(e);
    e->section = SECTION_BODY;
    for (weft__ref ref = 1; ref < e->code->count && !e->error && !e->scratch.failed; ref++)
        if (weft__is_statement(&e->code->instrs[ref])) write_statement(e, ref);
    weft__spirv_put(e, SECTION_BODY, SpvOpFunctionEnd, NULL, 0);
    weft__text *body = &e->sections[SECTION_BODY];
    weft__text_append(&e->sections[SECTION_FUNCTIONS], weft__text_string(body), body->size);
}

void weft__spirv_write_function(weft__spirv_emitter *e, uint32_t function) {
    e->function = function;
    e->code = &e->unit->functions.items[function].code;
    e->values = WEFT__NEW(&e->scratch, weft__id, e->code->count);
    e->constructs = WEFT__NEW(&e->scratch, construct, e->code->count);
    e->runs = weft__find_runs(e->unit, e->code, &e->scratch);
    if (!e->scratch.failed) write_definition(e);
    if (e->scratch.failed || e->sections[SECTION_BODY].failed) weft__fail_memory(&e->error);
    weft__text_free(&e->sections[SECTION_BODY]);
    weft__arena_free(&e->scratch);
}
