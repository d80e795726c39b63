// The validator. It trusts nothing in a unit, since one can come from text.
#include "ir/ir.h"
#include "ir/launch.h"

typedef struct open_construct {
    weft__ref opener;
    weft__ref region;     // the opener, or the ELSE
    weft__ref first_exit; // the others must match it
} open_construct;

typedef struct checker {
    const weft__unit *unit;
    const weft__function *function;
    const weft__code *code;
    weft__ref *regions; // for each value, the marker that opened its region, or 0
    uint32_t *depths;   // for each such marker, the depth of its region while that is open, else 0
    open_construct *open;
    uint32_t depth;
    bool reachable;
} checker;

// Each check yields what is wrong, or NULL.
#define REQUIRE(condition, complaint)                                                                                  \
    do {                                                                                                               \
        if (!(condition)) return complaint;                                                                            \
    } while (0)

static bool is_value_type(unsigned type) { return type >= TYPE_BOOL && type <= TYPE_F64; }
static bool is_memory_type(unsigned type) { return type > TYPE_BOOL && type < TYPE_COUNT; }
static bool is_alignment(uint32_t alignment) { return alignment && alignment <= 16 && !(alignment & (alignment - 1)); }
static weft__type arg_type(const checker *c, const weft__instr *instr, uint32_t i) {
    return c->code->instrs[instr->args[i]].type;
}

static const char *check_args(const checker *c, weft__ref ref) {
    const weft__instr *instr = &c->code->instrs[ref];
    int arity = weft__op_info_of(instr->op)->arity;
    REQUIRE(arity < 0 || instr->arg_count == (uint32_t)arity, "has the wrong number of args");
    for (uint32_t i = 0; i < instr->arg_count; i++) {
        weft__ref arg = instr->args[i];
        REQUIRE(arg < ref && is_value_type(c->code->instrs[arg].type), "has an arg that is not an earlier value");
        REQUIRE(!c->regions[arg] || c->depths[c->regions[arg]], "uses a value from a region that has ended");
    }
    return NULL;
}

static bool args_have_types(const checker *c, const weft__instr *instr, const uint8_t *types, uint32_t count) {
    for (uint32_t i = 0; i < count && i < instr->arg_count; i++)
        if (arg_type(c, instr, i) != types[i]) return false;
    return instr->arg_count == count;
}

static bool args_match(const checker *c, const weft__instr *a, const weft__instr *b) {
    for (uint32_t i = 0; i < a->arg_count && i < b->arg_count; i++)
        if (arg_type(c, a, i) != arg_type(c, b, i)) return false;
    return a->arg_count == b->arg_count;
}

// The PARAMs or RESULTs after `leader` have the types of the args of `model`, or else `types`.
static const char *check_followers(const checker *c, weft__ref leader, const weft__instr *model, const uint8_t *types,
                                   uint32_t count) {
    REQUIRE(weft__follower_count(c->code, leader) == count, "has the wrong number of params or results");
    for (uint32_t i = 0; i < count; i++) {
        const weft__instr *follower = &c->code->instrs[leader + 1 + i];
        REQUIRE(follower->link == leader && follower->immediate == i, "has a misnumbered param or result");
        REQUIRE(follower->type == (model ? arg_type(c, model, i) : types[i]),
                "has a param or result of the wrong type");
    }
    return NULL;
}

static const char *check_memory_op(const checker *c, const weft__instr *instr) {
    REQUIRE(arg_type(c, instr, ACCESS_ROOT) == TYPE_I32, "needs an i32 root");
    uint32_t root = weft__known_root(c->code, instr->args[ACCESS_ROOT]);
    if (instr->op == OP_CLEAR)
        return root && c->unit->memories.items[root].space == SPACE_LOCAL ? NULL : "needs a local";
    REQUIRE(is_memory_type(instr->access) && is_alignment(instr->alignment), "has a bad memory type or alignment");
    REQUIRE(weft__is_integer(arg_type(c, instr, ACCESS_INDEX)), "needs an integer index");
    REQUIRE(arg_type(c, instr, ACCESS_GUARD) == TYPE_BOOL, "needs a bool guard");
    weft__type held = weft__loaded_type(instr->access);
    REQUIRE(instr->type == (instr->op == OP_STORE ? TYPE_VOID : held), "has the wrong type");
    if (instr->op == OP_LOAD) return NULL;
    REQUIRE(arg_type(c, instr, ACCESS_VALUE) == held, "writes a value of the wrong type");
    REQUIRE(!root || c->unit->memories.items[root].space != SPACE_CONSTANT, "writes to a constant");
    if (instr->op == OP_STORE) return NULL;
    bool takes_floats = instr->op == OP_ATOMIC_ADD || instr->op == OP_ATOMIC_MIN || instr->op == OP_ATOMIC_MAX;
    bool is_narrow_swap = instr->op == OP_COMPARE_EXCHANGE && (instr->access == TYPE_U8 || instr->access == TYPE_U16);
    REQUIRE(weft__is_integer(instr->access) || (takes_floats && weft__is_float(instr->access)) || is_narrow_swap,
            "is not atomic on this type");
    REQUIRE(arg_type(c, instr, instr->arg_count - 1) == held, "expects a value of the wrong type");
    return NULL;
}

static const char *check_value(const checker *c, const weft__instr *instr) {
    REQUIRE(is_value_type(instr->type), "has no type");
    weft__type types[3] = {TYPE_VOID};
    for (uint32_t i = 0; i < instr->arg_count; i++) types[i] = arg_type(c, instr, i);
    bool valid;
    switch (instr->op) {
    case OP_CONST: valid = instr->immediate <= weft__type_mask(instr->type); break;
    case OP_ROOT: valid = instr->type == TYPE_I32 && instr->link && instr->link < c->unit->memories.count; break;
    case OP_ARGUMENT:
        valid = is_memory_type(instr->access) && instr->type == weft__loaded_type(instr->access) &&
                (instr->immediate < WEFT__MAX_ARGUMENT_BYTES || !c->unit->kernel) && // a module's captures lie beyond
                instr->immediate % weft__type_bytes(instr->access) == 0;
        break;
    case OP_EXTENT: valid = instr->type == TYPE_I64 && types[0] == TYPE_I32; break;
    case OP_IN_ROOT:
        valid =
            instr->type == TYPE_BOOL && types[0] == TYPE_I32 && types[1] == TYPE_I64 && is_alignment(instr->alignment);
        break;
    case OP_IN_ARRAY: valid = instr->type == TYPE_BOOL && types[0] == TYPE_I64; break;
    case OP_SLOT_ROOT:
    case OP_SHUFFLE: valid = instr->type == TYPE_I32 && types[0] == TYPE_I32 && types[1] == TYPE_I32; break;
    case OP_LANE_ID:
    case OP_LANE_COUNT:
    case OP_WARP_START: valid = instr->type == TYPE_I32; break;
    case OP_BALLOT: valid = instr->type == TYPE_I64 && types[0] == TYPE_BOOL; break;
    case OP_INPUT:
    case OP_GRADIENT:
    case OP_DETACH: valid = instr->type == types[0]; break;
    case OP_ALL_LANES: valid = instr->type == TYPE_BOOL && types[0] == TYPE_BOOL; break;
    default: valid = weft__op_accepts(instr->op, instr->type, types) && (instr->arg_count || instr->immediate < 3);
    }
    return valid ? NULL : "has the wrong types or operands";
}

static const char *check_opener(checker *c, weft__ref ref, const weft__instr *instr) {
    c->open[c->depth++] = (open_construct){.opener = ref, .region = ref};
    c->depths[ref] = c->depth;
    REQUIRE(instr->op != OP_IF || arg_type(c, instr, 0) == TYPE_BOOL, "needs a bool");
    return instr->op == OP_LOOP ? check_followers(c, ref, instr, NULL, instr->arg_count) : NULL;
}

static const char *check_closer(checker *c, weft__ref ref, const weft__instr *instr) {
    REQUIRE(c->depth && instr->link == c->open[c->depth - 1].opener, "does not match the innermost construct");
    REQUIRE(!c->reachable, "ends a region that has no terminator");
    open_construct *top = &c->open[c->depth - 1];
    const weft__instr *opener = &c->code->instrs[top->opener];
    bool awaits_else = opener->op == OP_IF && top->region == top->opener;
    REQUIRE(awaits_else == (instr->op == OP_ELSE), "is out of place: every `if` has one `else`");
    REQUIRE((awaits_else ? opener->immediate : opener->link) == ref, "is not where its opener says");
    c->depths[top->region] = 0;
    if (awaits_else) {
        top->region = ref;
        c->depths[ref] = c->depth;
        c->reachable = true;
        return NULL;
    }
    c->depth--;
    c->reachable = top->first_exit != 0;
    const weft__instr *exit = &c->code->instrs[top->first_exit];
    return check_followers(c, ref, exit, NULL, exit->arg_count);
}

static const char *check_terminator(checker *c, weft__ref ref, const weft__instr *instr) {
    c->reachable = false;
    if (instr->op == OP_RETURN) {
        REQUIRE(!c->depth, "is inside a construct");
        return args_have_types(c, instr, c->function->result_types, c->function->result_count)
                   ? NULL
                   : "does not match the function's results";
    }
    REQUIRE(instr->link < ref && weft__op_is(c->code->instrs[instr->link].op, IS_OPENER), "has no target");
    const weft__instr *opener = &c->code->instrs[instr->link];
    uint32_t depth = c->depths[instr->link];
    if (!depth && opener->op == OP_IF && opener->immediate < ref) depth = c->depths[opener->immediate];
    REQUIRE(depth, "is outside its target");
    if (instr->op == OP_REPEAT) {
        REQUIRE(opener->op == OP_LOOP && depth == c->depth, "does not end a loop's own region");
        return args_match(c, instr, opener) ? NULL : "does not match the loop's params";
    }
    open_construct *target = &c->open[depth - 1];
    if (!target->first_exit) target->first_exit = ref;
    return args_match(c, instr, &c->code->instrs[target->first_exit]) ? NULL : "does not match an earlier exit";
}

static const char *check_call(const checker *c, weft__ref ref, const weft__instr *instr) {
    REQUIRE(instr->link && instr->link < c->unit->functions.count, "names no function");
    const weft__function *callee = &c->unit->functions.items[instr->link];
    REQUIRE(args_have_types(c, instr, callee->param_types, callee->param_count), "does not match the callee's params");
    return check_followers(c, ref, NULL, callee->result_types, callee->result_count);
}

static const char *check_instr(checker *c, weft__ref ref) {
    const weft__instr *instr = &c->code->instrs[ref];
    const char *complaint = check_args(c, ref);
    if (complaint) return complaint;
    if (instr->op == OP_NOP) return instr->type == TYPE_VOID ? NULL : "has a type";
    if (weft__op_is(instr->op, IS_LITERAL)) return check_value(c, instr);
    c->regions[ref] = c->depth ? c->open[c->depth - 1].region : 0;
    if (instr->op == OP_PARAM || instr->op == OP_RESULT) {
        // Its leader has checked the rest.
        REQUIRE(instr->link < ref && instr->immediate == ref - instr->link - 1, "does not follow its leader");
        weft__op leader = c->code->instrs[instr->link].op;
        bool led = instr->op == OP_PARAM ? !instr->link || leader == OP_LOOP : leader == OP_END || leader == OP_CALL;
        return led && (ref == instr->link + 1 || instr[-1].op == instr->op) ? NULL : "does not follow its leader";
    }
    bool is_value = weft__op_is(instr->op, IS_PURE) || instr->op == OP_BALLOT || instr->op == OP_SHUFFLE ||
                    instr->op == OP_INPUT || instr->op == OP_GRADIENT;
    REQUIRE(instr->type == TYPE_VOID || is_value || weft__op_is(instr->op, IS_ACCESS), "has a type");
    if (instr->op == OP_ELSE || instr->op == OP_END) return check_closer(c, ref, instr);
    REQUIRE(c->reachable, "cannot be reached");
    if (weft__op_is(instr->op, IS_OPENER)) return check_opener(c, ref, instr);
    if (weft__op_is(instr->op, IS_TERMINATOR)) return check_terminator(c, ref, instr);
    if (instr->op == OP_CALL) return check_call(c, ref, instr);
    if (weft__op_is(instr->op, IS_ACCESS) || instr->op == OP_CLEAR) return check_memory_op(c, instr);
    REQUIRE(instr->op != OP_ASSERT || arg_type(c, instr, 0) == TYPE_BOOL, "needs a bool");
    return is_value ? check_value(c, instr) : NULL;
}

static weft_status check_function(const weft__unit *unit, const weft__function *function, weft__arena *scratch,
                                  weft_error **error) {
    const weft__code *code = &function->code;
    checker c = {.unit = unit, .function = function, .code = code, .reachable = true};
    c.regions = WEFT__NEW(scratch, weft__ref, code->count);
    c.depths = WEFT__NEW(scratch, uint32_t, code->count);
    c.open = WEFT__NEW(scratch, open_construct, code->count);
    if (scratch->failed) return weft__fail_memory(error);

    const char *complaint = check_followers(&c, 0, NULL, function->param_types, function->param_count);
    for (weft__ref ref = 1; !complaint && ref < code->count; ref++) {
        const char *fault = check_instr(&c, ref);
        if (fault)
            return weft__fail(error, WEFT_ERR_INTERNAL, "invalid IR in %s: instruction %u, `%s`, %s", function->name,
                              ref, weft__op_info_of(code->instrs[ref].op)->text, fault);
    }
    if (!complaint && (c.depth || c.reachable)) complaint = "runs off its end";
    return complaint ? weft__fail(error, WEFT_ERR_INTERNAL, "invalid IR: %s %s", function->name, complaint) : WEFT_OK;
}

weft_status weft__validate_function(const weft__unit *unit, uint32_t function, weft_error **error) {
    if (!unit->functions.items[function].code.count) return WEFT_OK;
    weft__arena scratch = {0};
    weft_status status = check_function(unit, &unit->functions.items[function], &scratch, error);
    weft__arena_free(&scratch);
    return status;
}

weft_status weft__validate(const weft__unit *unit, weft_error **error) {
    weft_status status = WEFT_OK;
    for (uint32_t i = 1; status == WEFT_OK && i < unit->functions.count; i++)
        status = weft__validate_function(unit, i, error);
    return status;
}
