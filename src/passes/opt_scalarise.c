// Turns locals into SSA values. A local qualifies if this function clears it before anything else, and uses its root
// only for accesses at constant offsets that do not partly overlap. Each such place is a slot. The copy tracks every
// slot's value, and passes the slots that a construct writes through its exits and params.
#include "base/map.h"
#include "passes/analysis.h"
#include "passes/rewrite.h"

enum { LARGEST_LOCAL = 16384, EXIT_ARG_ALLOWANCE = 10000, EXIT_ARGS_PER_INSTRUCTION = 8 };

typedef struct slot {
    uint32_t offset, bytes;
    weft__type type;      // of its value; a narrow one is held zero-extended
    bool only_bools;      // every store to it is of 0 or 1
    weft__ref last_write; // so far, while the constructs' lists are made
    weft__ref value;      // so far, during the copy
    struct slot *next;    // of the same local
} slot;

typedef struct local {
    bool refused, cleared;
    weft__ref home; // the marker of the region that holds its first CLEAR and every other use, else 0
    slot *slots;
    slot **by_byte;
} local;

typedef struct writes {
    WEFT__LIST(slot *) slots;
    weft__ref *entry_values, *values;
} writes;

typedef struct scalariser {
    const weft__unit *unit;
    const weft__code *code;
    weft__arena *arena;
    weft__map by_memory;
    local **locals;  // by ROOT; NULL for any other instruction or space
    slot **slots;    // by access
    writes **writes; // by opener
} scalariser;

// The bool that `value` is 1 or 0 for, if it is plainly that. A constant stands for itself.
static weft__ref bool_behind(const weft__code *code, weft__ref value) {
    const weft__instr *instr = &code->instrs[value];
    if (instr->op == OP_CONST) return instr->immediate <= 1 ? value : 0;
    bool widens = instr->op == OP_SELECT && weft__is_const_of(code, instr->args[1], 1) &&
                  weft__is_const_of(code, instr->args[2], 0);
    return widens ? instr->args[0] : 0;
}

static slot *find_slot(scalariser *s, local *variable, const weft__instr *access) {
    uint64_t size = s->unit->memories.items[s->code->instrs[access->args[ACCESS_ROOT]].link].size;
    if (access->flags & FLAG_VOLATILE || !weft__is_const(s->code, access->args[ACCESS_INDEX]) || size > LARGEST_LOCAL)
        return NULL;
    uint64_t offset = s->code->instrs[access->args[ACCESS_INDEX]].immediate * access->link + access->immediate;
    uint32_t bytes = weft__type_bytes(access->access);
    if (offset >= size || bytes > size - offset) return NULL;
    if (!variable->by_byte) variable->by_byte = WEFT__NEW(s->arena, slot *, size);
    if (!variable->by_byte) return NULL;

    slot *found = variable->by_byte[offset];
    if (found) return found->offset == offset && found->bytes == bytes ? found : NULL;
    found = WEFT__NEW(s->arena, slot, 1);
    if (!found) return NULL;
    *found = (slot){(uint32_t)offset, bytes, weft__loaded_type(access->access), .only_bools = bytes == 1,
                    .next = variable->slots};
    variable->slots = found;
    for (uint32_t i = 0; i < bytes; i++) {
        if (variable->by_byte[offset + i]) return NULL;
        variable->by_byte[offset + i] = found;
    }
    return found;
}

static void note_root(scalariser *s, weft__ref ref) {
    uint32_t memory = s->code->instrs[ref].link;
    if (s->unit->memories.items[memory].space != SPACE_LOCAL) return;
    void **known = weft__map_slot(&s->by_memory, s->arena, &memory, sizeof memory);
    if (known && !*known) *known = WEFT__NEW(s->arena, local, 1);
    if (known) s->locals[ref] = *known;
}

static void note_use(scalariser *s, local *variable, weft__ref ref, uint32_t arg, weft__ref region, const bool *open) {
    const weft__instr *instr = &s->code->instrs[ref];
    if (instr->op == OP_CLEAR && !variable->cleared) {
        variable->cleared = true;
        variable->home = region;
    }
    if (!open[variable->home]) variable->home = 0;
    if (instr->op == OP_CLEAR) return;
    bool direct = variable->cleared && arg == ACCESS_ROOT && (instr->op == OP_LOAD || instr->op == OP_STORE);
    slot *place = s->slots[ref] = direct ? find_slot(s, variable, instr) : s->slots[ref];
    if (!direct || !place)
        variable->refused = true;
    else if (instr->op == OP_STORE && !bool_behind(s->code, instr->args[ACCESS_VALUE]))
        place->only_bools = false;
}

static void find_locals(scalariser *s) {
    bool *open = WEFT__NEW(s->arena, bool, s->code->count); // by a region's marker
    weft__ref *outer = WEFT__NEW(s->arena, weft__ref, s->code->count), region = 0;
    for (weft__ref ref = 1; ref < s->code->count && !s->arena->failed; ref++) {
        const weft__instr *instr = &s->code->instrs[ref];
        if (instr->op == OP_ROOT) note_root(s, ref);
        for (uint32_t i = 0; i < instr->arg_count; i++) {
            local *variable = s->locals[instr->args[i]];
            if (variable && !variable->refused) note_use(s, variable, ref, i, region, open);
        }
        if (instr->op == OP_ELSE || instr->op == OP_END) {
            open[region] = false;
            region = outer[region];
        }
        if (instr->op == OP_ELSE || weft__op_is(instr->op, IS_OPENER)) {
            outer[ref] = region;
            region = ref;
            open[region] = true;
        }
    }
}

// The local that an instruction clears, loads or stores, if that is being turned into values.
static local *accepted_local(const scalariser *s, const weft__instr *instr) {
    local *variable = instr->op == OP_CLEAR || instr->op == OP_LOAD || instr->op == OP_STORE
                          ? s->locals[instr->args[ACCESS_ROOT]]
                          : NULL;
    return variable && !variable->refused ? variable : NULL;
}

static void note_write(scalariser *s, const local *variable, slot *place, weft__ref ref, const weft__ref *parents) {
    // A construct that opened before the last write has the slot already.
    for (weft__ref at = parents[ref]; at > variable->home && at > place->last_write; at = parents[at]) {
        if (!s->writes[at]) s->writes[at] = WEFT__NEW(s->arena, writes, 1);
        if (!s->writes[at] || !WEFT__PUSH(s->arena, s->writes[at]->slots, place)) return;
    }
    place->last_write = ref;
}

// Yields whether any local qualifies.
static bool find_writes(scalariser *s) {
    const weft__ref *parents = weft__parents(s->code, s->arena);
    bool any = false;
    for (weft__ref ref = 1; ref < s->code->count && !s->arena->failed; ref++) {
        const weft__instr *instr = &s->code->instrs[ref];
        const local *variable = accepted_local(s, instr);
        if (!variable) continue;
        any = true;
        if (instr->op == OP_STORE) note_write(s, variable, s->slots[ref], ref, parents);
        for (slot *place = variable->slots; instr->op == OP_CLEAR && place; place = place->next)
            note_write(s, variable, place, ref, parents);
    }
    return any;
}

// Every exit passes all that its construct writes, so a thousand breaks and a thousand variables make a million args.
// Such a function is better left with its variables in memory.
static bool stays_linear(const scalariser *s) {
    uint64_t args = 0;
    for (weft__ref ref = 1; ref < s->code->count; ref++) {
        const weft__instr *instr = &s->code->instrs[ref];
        if (instr->op == OP_EXIT && s->writes[instr->link]) args += s->writes[instr->link]->slots.count;
    }
    return args <= EXIT_ARG_ALLOWANCE + (uint64_t)EXIT_ARGS_PER_INSTRUCTION * s->code->count;
}

// ---- The copy ----

static weft__ref zero_of(weft__writer *w, const slot *place) {
    return weft__write_const(w, place->only_bools ? TYPE_BOOL : place->type, 0);
}
static weft__ref value_of(weft__writer *w, const slot *place) {
    return place->value ? place->value : zero_of(w, place);
}

static weft__ref as_type(weft__writer *w, weft__type type, weft__ref value) {
    return weft__type_of(w, value) == type ? value : weft__write_conversion(w, OP_BITCAST, type, value);
}

static weft__ref read_slot(weft__writer *w, const slot *place, const weft__instr *load) {
    weft__ref value = value_of(w, place);
    if (place->only_bools)
        return weft__write3(w, OP_SELECT, value, weft__write_const(w, TYPE_I32, 1), weft__write_const(w, TYPE_I32, 0));
    if (load->access != TYPE_I8 && load->access != TYPE_I16) return as_type(w, load->type, value);
    uint32_t spare = 32 - 8 * place->bytes;
    return weft__write_with(w, OP_SHR, weft__write_with(w, OP_SHL, value, spare), spare);
}

static weft__ref stored_value(weft__rewriter *r, const slot *place, weft__ref old) {
    if (place->only_bools && weft__is_const(&r->old, old))
        return weft__write_const(r->w, TYPE_BOOL, r->old.instrs[old].immediate);
    if (place->only_bools) return weft__mapped(r, bool_behind(&r->old, old));
    weft__ref value = as_type(r->w, place->type, weft__mapped(r, old));
    return place->bytes < 4 ? weft__write_with(r->w, OP_AND, value, (1U << 8 * place->bytes) - 1) : value;
}

static weft__ref copy_access(weft__rewriter *r, const local *variable, slot *place, weft__ref ref) {
    const weft__instr *instr = &r->old.instrs[ref];
    if (instr->op == OP_CLEAR) {
        for (slot *each = variable->slots; each; each = each->next) each->value = 0;
        return ref + 1;
    }
    weft__ref guard = weft__mapped(r, instr->args[ACCESS_GUARD]);
    if (instr->op == OP_LOAD) {
        weft__ref value = read_slot(r->w, place, instr);
        return weft__replace(r, ref,
                             weft__write3(r->w, OP_SELECT, guard, value, weft__write_const(r->w, instr->type, 0)));
    }
    weft__ref value = stored_value(r, place, instr->args[ACCESS_VALUE]);
    place->value = weft__write3(r->w, OP_SELECT, guard, value, value_of(r->w, place));
    return ref + 1;
}

static weft__ref copy_structure(weft__rewriter *r, writes *written, weft__ref ref) {
    weft__op op = r->old.instrs[ref].op;
    uint32_t count = written->slots.count;
    if (!written->values) {
        written->values = WEFT__NEW(&r->pass->scratch, weft__ref, count);
        written->entry_values = WEFT__NEW(&r->pass->scratch, weft__ref, count);
    }
    if (r->pass->scratch.failed) return ref + 1;
    if (op == OP_BLOCK) return 0;
    weft__ref *values = op == OP_IF || op == OP_ELSE ? written->entry_values : written->values;
    for (uint32_t i = 0; op != OP_ELSE && i < count; i++) values[i] = value_of(r->w, written->slots.items[i]);
    if (op == OP_IF || op == OP_ELSE)
        weft__copy(r, ref);
    else
        weft__copy_with(r, ref, values, count);
    for (uint32_t i = 0; i < count; i++) written->slots.items[i]->value = values[i];
    return ref + 1;
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const scalariser *s = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    const local *variable = accepted_local(s, instr);
    if (variable) return copy_access(r, variable, s->slots[ref], ref);
    bool names_opener = instr->op == OP_ELSE || instr->op == OP_END || instr->op == OP_EXIT || instr->op == OP_REPEAT;
    writes *written = s->writes[names_opener ? instr->link : ref];
    return written ? copy_structure(r, written, ref) : 0;
}

bool weft__opt_scalarise(weft__pass *pass) {
    const weft__code *code = weft__pass_code(pass);
    if (!weft__contains(code, OP_CLEAR)) return false;
    weft__arena *arena = &pass->scratch;
    scalariser s = {.unit = pass->unit,
                    .code = code,
                    .arena = arena,
                    .locals = WEFT__NEW(arena, local *, code->count),
                    .slots = WEFT__NEW(arena, slot *, code->count),
                    .writes = WEFT__NEW(arena, writes *, code->count)};
    find_locals(&s);
    return find_writes(&s) && stays_linear(&s) && weft__rewrite(pass, visit, &s);
}
