// For a target with no 64-bit types: each i64 becomes two i32s, in values, signatures and memory. So does a double,
// which lower_doubles has left only to be moved about. An atomic on 64 bits is refused.
//
// Such a target has no memory of 4 GiB, so an index that passes its check is its low half, and so is a buffer's size.
#include "base/capability.h"
#include "ir/launch.h"
#include "passes/pairs.h"
#include "passes/passes.h"

typedef struct splitter {
    weft__pass *pass;
    weft__writer w;
    weft__code old;
    weft__pair *map; // for an opener, `low` is its label
    WEFT__LIST(weft__ref) refs;
    WEFT__LIST(uint8_t) types;
} splitter;

static bool is_wide(weft__type type) { return type == TYPE_I64 || type == TYPE_F64; }
static void push_ref(splitter *s, weft__ref ref) { (void)WEFT__PUSH(&s->pass->scratch, s->refs, ref); }

static weft__pair mapped(splitter *s, weft__ref ref) {
    const weft__instr *instr = &s->old.instrs[ref];
    if (s->map[ref].low || !weft__op_is(instr->op, IS_LITERAL)) return s->map[ref];
    bool wide = is_wide(instr->type);
    s->map[ref].low = wide ? weft__write_const(&s->w, TYPE_I32, instr->immediate) : weft__write(&s->w, *instr);
    if (wide) s->map[ref].high = weft__write_const(&s->w, TYPE_I32, instr->immediate >> 32);
    return s->map[ref];
}

static void list_args(splitter *s, const weft__instr *instr) {
    s->refs.count = 0;
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        weft__pair arg = mapped(s, instr->args[i]);
        push_ref(s, arg.low);
        if (is_wide(s->old.instrs[instr->args[i]].type)) push_ref(s, arg.high);
    }
}

// Lists the types that the followers of `leader` become, and yields room for their refs.
static weft__ref *list_followers(splitter *s, weft__ref leader) {
    s->types.count = 0;
    for (uint32_t i = 1, count = weft__follower_count(&s->old, leader); i <= count; i++) {
        weft__type type = s->old.instrs[leader + i].type;
        for (int half = 0; half <= is_wide(type); half++)
            (void)WEFT__PUSH(&s->pass->scratch, s->types, is_wide(type) ? TYPE_I32 : type);
    }
    return WEFT__NEW(&s->pass->scratch, weft__ref, s->types.count);
}

static void map_followers(splitter *s, weft__ref leader, const weft__ref *refs) {
    for (uint32_t i = 1, count = weft__follower_count(&s->old, leader); i <= count; i++) {
        s->map[leader + i].low = *refs++;
        if (is_wide(s->old.instrs[leader + i].type)) s->map[leader + i].high = *refs++;
    }
}

static void copy_leader(splitter *s, weft__ref ref) {
    const weft__instr *instr = &s->old.instrs[ref];
    weft__ref *followers = list_followers(s, ref);
    if (s->pass->scratch.failed) return;
    if (instr->op == OP_LOOP) s->map[ref].low = weft__open_loop(&s->w, s->refs.items, s->refs.count, followers);
    if (instr->op == OP_END) weft__close(&s->w, s->types.items, s->types.count, followers);
    if (instr->op == OP_CALL) weft__write_call(&s->w, instr->link, s->refs.items, followers);
    map_followers(s, ref, followers);
}

static void refuse(const splitter *s, const char *what, weft_device_key key) {
    weft__fail_lacking(&s->pass->error, key, "'%s' uses %s", s->pass->unit->functions.items[s->pass->function].name,
                       what);
}

// In two steps, so what it yields may be torn while a carry is on its way. The counts of printed words can bear that.
static weft__pair add_in_halves(weft__writer *w, weft__instr instr, weft__ref *args, weft__ref high) {
    instr.access = instr.type = TYPE_I32;
    weft__ref low = weft__write(w, instr), sum = weft__write2(w, OP_ADD, low, args[ACCESS_VALUE]);
    weft__ref more = weft__write_with(w, OP_ADD, high, 1);
    args[ACCESS_VALUE] = weft__write3(w, OP_SELECT, weft__write2(w, OP_ULT, sum, low), more, high);
    instr.immediate += 4;
    instr.alignment = 4;
    return (weft__pair){low, weft__write(w, instr)};
}

static weft__pair split_access(splitter *s, weft__instr instr) {
    weft__ref args[5] = {0};
    for (uint32_t i = 0; i < instr.arg_count; i++) args[i] = mapped(s, instr.args[i]).low;
    const weft__memory *memory = &s->pass->unit->memories.items[weft__touched_memory(&s->old, &instr)];
    weft__ref high = instr.op != OP_LOAD ? mapped(s, instr.args[ACCESS_VALUE]).high : 0;
    instr.args = args;
    if (!is_wide(instr.access)) return (weft__pair){weft__write(&s->w, instr), 0};
    if (instr.op == OP_ATOMIC_ADD && memory->argument_offset == offsetof(weft__launch, print))
        return add_in_halves(&s->w, instr, args, high);
    if (weft__op_is(instr.op, IS_ATOMIC)) {
        refuse(s, "atomics on 64 bits", WEFT_CAP_ATOMICS_64);
        return (weft__pair){0};
    }
    instr.access = TYPE_I32;
    instr.type = instr.op == OP_LOAD ? TYPE_I32 : TYPE_VOID;
    weft__ref low = weft__write(&s->w, instr);
    args[ACCESS_VALUE] = high;
    instr.immediate += 4;
    if (instr.alignment > 4) instr.alignment = 4;
    return (weft__pair){low, weft__write(&s->w, instr)};
}

static weft__pair split_argument(splitter *s, uint32_t offset) {
    const weft__unit *unit = s->pass->unit;
    weft__ref low = weft__write_argument(&s->w, TYPE_I32, offset);
    for (uint32_t i = 1; i < unit->memories.count; i++)
        if (unit->memories.items[i].space == SPACE_BUFFER &&
            unit->memories.items[i].argument_offset + offsetof(weft__buffer_argument, size) == offset)
            return (weft__pair){low, weft__write_const(&s->w, TYPE_I32, 0)};
    return (weft__pair){low, weft__write_argument(&s->w, TYPE_I32, offset + 4)};
}

static weft__pair split_value(splitter *s, weft__instr instr) {
    if (weft__op_is(instr.op, IS_ACCESS)) return split_access(s, instr);
    if (!is_wide(instr.type) && s->refs.count == instr.arg_count) {
        instr.args = s->refs.items;
        return (weft__pair){weft__write(&s->w, instr), 0};
    }
    if (instr.op == OP_ARGUMENT) return split_argument(s, (uint32_t)instr.immediate);
    weft__pair args[3] = {{0}};
    for (uint32_t i = 0; i < instr.arg_count; i++) args[i] = mapped(s, instr.args[i]);
    if (instr.op == OP_BITCAST) return args[0];
    if (instr.op == OP_BALLOT) refuse(s, "warps", WEFT_CAP_WARP_OPERATIONS);
    return s->pass->error ? (weft__pair){0} : weft__write_on_pairs(&s->w, instr.op, args);
}

static void split(splitter *s, weft__ref ref) {
    const weft__instr *instr = &s->old.instrs[ref];
    weft__writer *w = &s->w;
    w->position = instr->position;
    list_args(s, instr);
    if (s->pass->scratch.failed || w->failed) return;
    switch (instr->op) {
    case OP_NOP:
    case OP_CONST:
    case OP_ROOT:
    case OP_PARAM:
    case OP_RESULT: break;
    case OP_BLOCK: s->map[ref].low = weft__open_block(w); break;
    case OP_IF: s->map[ref].low = weft__open_if(w, mapped(s, instr->args[0]).low, instr->flags); break;
    case OP_ELSE: weft__open_else(w); break;
    case OP_EXIT: weft__write_exit(w, s->map[instr->link].low, s->refs.items, s->refs.count); break;
    case OP_REPEAT: weft__write_repeat(w, s->refs.items, s->refs.count); break;
    case OP_RETURN: weft__write_return(w, s->refs.items, s->refs.count); break;
    case OP_LOOP:
    case OP_END:
    case OP_CALL: copy_leader(s, ref); break;
    default: s->map[ref] = split_value(s, *instr);
    }
}

static void split_function(weft__pass *pass) {
    weft__function *function = &pass->unit->functions.items[pass->function];
    splitter s = {.pass = pass, .old = function->code};
    s.map = WEFT__NEW(&pass->scratch, weft__pair, s.old.count);
    weft__ref *params = WEFT__NEW(&pass->scratch, weft__ref, function->param_count);
    if (pass->scratch.failed) return;
    weft__writer_begin(&s.w, pass->unit, function->param_types, function->param_count);
    s.w.simplify = true; // even unoptimised, or each check would keep a dozen steps on zeros
    for (uint32_t i = 0; i < function->param_count; i++) params[i] = i + 1;
    map_followers(&s, 0, params);
    for (weft__ref ref = 1; ref < s.old.count && !pass->error && !pass->scratch.failed && !s.w.failed; ref++)
        split(&s, ref);
    if (pass->error || pass->scratch.failed)
        weft__writer_discard(&s.w);
    else if (!weft__writer_finish(&s.w, &function->code))
        weft__fail_memory(&pass->error);
}

static void split_types(weft__unit *unit, const uint8_t **types, uint32_t *count) {
    uint8_t *narrow = WEFT__NEW(&unit->arena, uint8_t, 2 * (size_t)*count);
    if (!narrow) return;
    uint32_t length = 0;
    for (const uint8_t *type = *types; *count; --*count, type++)
        for (int half = 0; half <= is_wide(*type); half++) narrow[length++] = is_wide(*type) ? TYPE_I32 : *type;
    *types = narrow;
    *count = length;
}

bool weft__lower_int64(weft__pass *pass) {
    if (!pass->target->no_64_bits) return false;
    weft__unit *unit = pass->unit;
    for (weft__function *f = unit->functions.items + 1; f < unit->functions.items + unit->functions.count; f++) {
        split_types(unit, &f->param_types, &f->param_count);
        split_types(unit, &f->result_types, &f->result_count);
    }
    pass->scratch.failed |= unit->arena.failed;
    for (pass->function = 1; pass->function < unit->functions.count && !pass->error && !pass->scratch.failed;
         pass->function++)
        if (!unit->functions.items[pass->function].external) split_function(pass);
    return true;
}
