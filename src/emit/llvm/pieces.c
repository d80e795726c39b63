// Many of LLVM's passes take time that grows with the square of a function's size. So a large function is written as
// a row of small ones, its pieces, which jump to each other by tail calls. What crosses between them is in the frame:
// nothing recurses, so each such value has one place there. The function itself is piece 0, and only calls piece 1.
//
// A piece is entered at its start, at the ELSE or END of a construct that opened before it, or at the top of a loop
// that is cut. No value of its own is visible at any of those, since such a loop starts a piece.
#include "emit/llvm/emitter.h"
#include "passes/analysis.h"

#include <inttypes.h>

// What a function may have and stay whole: its weight, statements with no branch between them, and depth. LLVM sinks
// such statements into one block whatever parts them, and each level keeps a mask alive.
enum { HEAVIEST_WHOLE = 12000, LONGEST_WHOLE_RUN = 3000, DEEPEST_WHOLE = 64 };

// Params and results together. Past this they go through the frame, since LLVM would have them all in one block.
enum { MOST_PASSED = 128, STRESS_PASSED = 2 };

// By weight. A construct that would fit in a piece is never cut, so a short loop runs as it would have.
enum { PIECE = 400, STRESS_PIECE = 12 };

#define PIECE_PARAMS WEFT__LLVM_CONTEXT ", i32 %way_in"

typedef struct piece {
    weft__word prologue, ways_in, ways_out;
    size_t end; // of its part of the body
} piece;

// Of one instruction.
typedef struct crossing {
    uint32_t piece;
    uint32_t last_user; // of a literal or an argument, the piece that has its name; of a label, the last to jump to it
    size_t named_at;    // where in the body its value is first known
    weft__llvm_cell cell; // its `type` is NULL until another piece needs the value
} crossing;

struct weft__llvm_pieces {
    crossing *crossings; // by ref
    piece *items;
    uint32_t count, current;
    weft__text head_prologue, body; // `body` is piece 0's while the others are written, and then theirs
    weft__text ways_in, ways_out;   // of the current piece
    weft__llvm_cell full;
    uint32_t first_name, most_names; // of the current piece, and in any one
};

// ---- Cells ----

weft__llvm_cell weft__llvm_new_cell(weft__llvm *e, weft__type type, bool varying, bool crosses) {
    weft__llvm_cell cell = {.type = weft__llvm_type_of(e, type, varying)->text};
    if (!crosses) {
        cell.variable = weft__llvm_variable(e, cell.type);
        return cell;
    }
    uint32_t size = varying ? e->lanes * (type == TYPE_I64 || type == TYPE_F64 ? 8 : 4) : 8;
    cell.alignment = size < 64 ? size : 64;
    cell.offset = weft__align_up(e->frame_size, cell.alignment);
    e->frame_size = cell.offset + size;
    return cell;
}

static weft__word address_of(weft__llvm *e, const weft__llvm_cell *cell) {
    return weft__llvm_value(e, "getelementptr i8, ptr %%frame, i64 %" PRIu64, cell->offset);
}

weft__word weft__llvm_read(weft__llvm *e, const weft__llvm_cell *cell) {
    if (cell->variable) return weft__llvm_get(e, cell->type, cell->variable);
    return weft__llvm_value(e, "load %s, ptr %s, align %u", cell->type, address_of(e, cell), cell->alignment);
}

void weft__llvm_write(weft__llvm *e, const weft__llvm_cell *cell, weft__word value) {
    if (cell->variable)
        weft__llvm_set(e, cell->type, cell->variable, value);
    else
        weft__llvm_line(e, "store %s %s, ptr %s, align %u", cell->type, value, address_of(e, cell), cell->alignment);
}

// ---- Where to cut ----

// Roughly in proportion to LLVM's work.
static uint32_t weight_of(const weft__llvm *e, const weft__instr *instr) {
    enum { BRANCH = 3, VARYING_ACCESS = 12 };
    if (weft__op_is(instr->op, IS_ACCESS) && weft__llvm_varies(e, instr->args[ACCESS_INDEX])) return VARYING_ACCESS;
    if (instr->op == OP_PARAM || instr->op == OP_RESULT) return 1;
    return weft__cost(instr) + (weft__op_is(instr->op, IS_OPENER) ? BRANCH : 0);
}

static bool stays_whole(const weft__llvm *e, uint64_t weight) {
    const weft__code *code = e->code;
    uint32_t run = 0, depth = 0;
    for (weft__ref ref = 1; ref < code->count && run <= LONGEST_WHOLE_RUN && depth <= DEEPEST_WHOLE; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (weft__is_statement(instr)) run = weft__op_is(instr->op, IS_PURE) ? run + 1 : 0;
        if (instr->op == OP_CALL && e->passed[instr->link]) return false;
        depth += weft__op_is(instr->op, IS_OPENER);
        depth -= instr->op == OP_END;
    }
    return weight <= HEAVIEST_WHOLE && run <= LONGEST_WHOLE_RUN && depth <= DEEPEST_WHOLE;
}

// `weights` has that of everything before each ref.
static void choose_cuts(const weft__code *code, const uint64_t *weights, uint64_t most, weft__llvm_pieces *p) {
    weft__ref start = 0, whole_until = 0;
    for (weft__ref ref = 1; ref < code->count; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (ref > whole_until && weft__is_statement(instr) && instr->op != OP_ELSE && instr->op != OP_END) {
            bool opens = weft__op_is(instr->op, IS_OPENER), fits = opens && weights[instr->link] - weights[ref] <= most;
            if (fits) whole_until = instr->link;
            if (!start || weights[ref] - weights[start] >= most || (instr->op == OP_LOOP && !fits)) {
                start = ref;
                p->count++;
            }
        }
        p->crossings[ref].piece = p->count;
    }
    p->count++;
}

// The loads of a run are all named at once.
static void part_runs(weft__llvm *e, const weft__llvm_pieces *p) {
    for (weft__ref ref = 1; ref < e->code->count; ref++) {
        const weft__run *run = e->runs.at[ref];
        for (uint32_t i = 0; run && i < run->count; i++)
            if (run->members[i] && p->crossings[run->members[i]].piece != p->crossings[ref].piece)
                e->runs.at[ref] = NULL;
    }
}

// Yields whether they go through the frame.
static bool plan_passing(weft__llvm *e) {
    const weft__function *function = &e->unit->functions.items[e->function];
    uint32_t params = function->param_count, count = params + function->result_count;
    if (count <= (e->stress ? STRESS_PASSED : MOST_PASSED)) return false;
    weft__llvm_cell *cells = e->passed[e->function] = WEFT__NEW(&e->arena, weft__llvm_cell, count);
    for (uint32_t i = 0; cells && i < count; i++)
        cells[i] = weft__llvm_new_cell(e, i < params ? function->param_types[i] : function->result_types[i - params],
                                       true, true);
    return true;
}

void weft__llvm_plan_pieces(weft__llvm *e) {
    const weft__code *code = e->code;
    e->pieces = NULL;
    uint64_t *weights = WEFT__NEW(&e->arena, uint64_t, code->count + 1);
    if (!weights) return;
    for (weft__ref ref = 1; ref < code->count; ref++)
        weights[ref + 1] = weights[ref] + weight_of(e, &code->instrs[ref]);
    uint64_t weight = weights[code->count], most = e->stress ? STRESS_PIECE : PIECE;
    bool is_wide = plan_passing(e), is_large = weight > most && (e->stress || !stays_whole(e, weight));
    if (!(is_wide || is_large) || !weft__next_statement(code, 0)) return;

    weft__llvm_pieces *p = WEFT__NEW(&e->arena, weft__llvm_pieces, 1);
    crossing *crossings = WEFT__NEW(&e->arena, crossing, code->count);
    if (e->arena.failed) return;
    p->crossings = crossings;
    for (uint32_t i = is_wide ? weft__follower_count(code, 0) : 0; i--;)
        crossings[1 + i].cell = e->passed[e->function][i];
    choose_cuts(code, weights, most, p);
    part_runs(e, p);
    p->items = WEFT__NEW(&e->arena, piece, p->count);
    if (p->items) e->pieces = p;
}

bool weft__llvm_is_cut(const weft__llvm *e, weft__ref opener) {
    const crossing *crossings = e->pieces ? e->pieces->crossings : NULL;
    return crossings && crossings[opener].piece != crossings[e->code->instrs[opener].link].piece;
}

// ---- Values ----

void weft__llvm_note_named(weft__llvm *e, weft__ref ref) {
    if (e->pieces) e->pieces->crossings[ref].named_at = e->body.size;
}

weft__word weft__llvm_name_in_piece(weft__llvm *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    crossing *c = &e->pieces->crossings[ref];
    if (weft__op_is(instr->op, IS_LITERAL) || instr->op == OP_ARGUMENT) {
        if (c->last_user && c->last_user == e->pieces->current) return e->names[ref]; // piece 0 names its own
        c->last_user = e->pieces->current;
        e->splats[ref] = NULL;
        if (instr->op == OP_ARGUMENT) e->names[ref] = weft__llvm_arithmetic(e, ref);
        return e->names[ref];
    }
    if (c->piece == e->pieces->current && e->names[ref]) return e->names[ref];
    if (!c->cell.type) c->cell = weft__llvm_new_cell(e, instr->type, weft__llvm_varies(e, ref), true);
    return weft__llvm_read(e, &c->cell);
}

// ---- Jumps ----

static void write_call(weft__llvm *e, const char *kind, uint32_t number, weft__ref way_in) {
    weft__llvm_line(e, "%s fastcc void @function%u.%u(%s, i32 %u, %s %s)", kind, e->function, number,
                    WEFT__LLVM_CONTEXT, way_in, e->vectors[TYPE_BOOL].text, weft__llvm_mask(e));
}

static void write_jump(weft__llvm *e, uint32_t number, weft__ref way_in) {
    write_call(e, "musttail call", number, way_in);
    weft__llvm_line(e, "ret void");
}

weft__word weft__llvm_reach(weft__llvm *e, weft__ref marker, weft__word label) {
    weft__llvm_pieces *p = e->pieces;
    crossing *c = p ? &p->crossings[marker] : NULL;
    if (!c || c->piece == p->current || c->last_user == p->current) return label;
    c->last_user = p->current;
    e->out = &p->ways_out;
    weft__llvm_start_block(e, label);
    write_jump(e, c->piece, marker);
    e->out = &e->body;
    return label;
}

void weft__llvm_start_marked_block(weft__llvm *e, weft__ref marker, weft__word label) {
    weft__llvm_start_block(e, label);
    if (!e->pieces) return;
    if (e->code->instrs[marker].op == OP_LOOP ? weft__llvm_is_cut(e, marker) : e->pieces->crossings[marker].last_user)
        weft__text_format(&e->pieces->ways_in, " i32 %u, label %%%s", marker, label);
}

// ---- From piece to piece ----

static void swap(weft__text *x, weft__text *y) {
    weft__text kept = *x;
    *x = *y;
    *y = kept;
}

static weft__word keep(weft__llvm *e, weft__text *text) {
    return text->size || text->failed ? weft__llvm_keep(e, text) : "";
}

static void end_piece(weft__llvm *e) {
    weft__llvm_pieces *p = e->pieces;
    p->items[p->current] = (piece){keep(e, &e->prologue), keep(e, &p->ways_in), keep(e, &p->ways_out), e->body.size};
    if (p->most_names < e->name_count - p->first_name) p->most_names = e->name_count - p->first_name;
}

void weft__llvm_enter_piece(weft__llvm *e, weft__ref ref) {
    weft__llvm_pieces *p = e->pieces;
    if (!p || p->crossings[ref].piece == p->current) return;
    bool is_kernel = e->function == e->unit->kernel;
    if (p->current) {
        write_jump(e, p->current + 1, 0);
        end_piece(e);
    } else {
        if (is_kernel) p->full = weft__llvm_new_cell(e, TYPE_BOOL, false, true);
        swap(&e->prologue, &p->head_prologue);
        swap(&e->body, &p->body);
    }
    p->current++;
    p->first_name = e->name_count;
    e->out = &e->prologue;
    weft__llvm_set(e, e->vectors[TYPE_BOOL].text, "%mask", "%running");
    if (is_kernel) weft__llvm_line(e, "%%full = and i1 %s, true", weft__llvm_read(e, &p->full));
    e->out = &e->body;
}

static void store_crossing(weft__llvm *e, weft__ref ref) {
    const crossing *c = &e->pieces->crossings[ref];
    if (c->cell.type && e->names[ref]) weft__llvm_write(e, &c->cell, e->names[ref]);
}

void weft__llvm_leave_pieces(weft__llvm *e, bool returns) {
    weft__llvm_pieces *p = e->pieces;
    if (!p || !p->current) return;
    if (returns) weft__llvm_line(e, "ret void");
    end_piece(e);
    swap(&e->prologue, &p->head_prologue);
    swap(&e->body, &p->body);
    p->current = 0;
    for (weft__ref param = weft__follower_count(e->code, 0); param; param--) store_crossing(e, param);
    if (p->full.type) weft__llvm_write(e, &p->full, "%full");
    write_call(e, "call", 1, 0);
    if (!returns) weft__llvm_line(e, "unreachable");
}

// Only now is it known which values other pieces need, so their stores are spliced in.
uint32_t weft__llvm_write_pieces(weft__llvm *e, weft__text *text) {
    weft__llvm_pieces *p = e->pieces;
    const char *body = weft__text_string(&p->body);
    size_t written = 0;
    weft__ref ref = 1 + weft__follower_count(e->code, 0);
    e->out = text;
    text->failed |= p->body.failed;
    for (uint32_t number = 1; number < p->count && !text->failed && !weft__llvm_has_stopped(e); number++) {
        const piece *each = &p->items[number];
        weft__text_format(text, "define internal fastcc void @function%u.%u(%s, %s %%running)", e->function, number,
                          PIECE_PARAMS, e->vectors[TYPE_BOOL].text);
        weft__llvm_open_function(e, text);
        weft__text_format(text, "%s  switch i32 %%way_in, label %%start [%s ]\nstart:\n", each->prologue,
                          each->ways_in);
        for (; ref < e->code->count && p->crossings[ref].piece <= number; ref++) {
            if (!p->crossings[ref].cell.type) continue;
            weft__text_append(text, body + written, p->crossings[ref].named_at - written);
            written = p->crossings[ref].named_at;
            store_crossing(e, ref);
        }
        weft__text_append(text, body + written, each->end - written);
        written = each->end;
        weft__text_format(text, "%s}\n\n", each->ways_out);
    }
    weft__text_free(&p->body);
    e->out = &e->body;
    return p->most_names + 2 * MOST_PASSED; // and piece 0's
}
