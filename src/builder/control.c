// Control flow. A loop is `loop { block { body } step; repeat }`, so that a continue is an exit from the block, and a
// switch is a block of ifs that each end by leaving it.
#include "builder/parts.h"

// What a counted loop needs at the end of each turn.
typedef struct weft__counter {
    weft_scalar scalar;
    weft__part value, end;
    weft__part step;      // in the counter's width
    weft__part magnitude; // of the step: unsigned, and at least as wide as the counter
    weft__part is_rising, is_falling;
} counter;

static weft__construct *innermost(const weft_builder *b) {
    return &b->definition->constructs.items[b->definition->constructs.count - 1];
}

weft__construct *weft__construct_push(weft_builder *b, weft__construct_kind kind) {
    if (!weft__builder_writer(b, 4)) return NULL;
    weft__definition *open = b->definition;
    uint32_t depth = open->constructs.count + 1;
    if (open->constructs.count > WEFT__MAX_NESTING) {
        weft__builder_exceed(b, "statements are nested more than %d deep", WEFT__MAX_NESTING);
        return NULL;
    }
    weft__construct construct = {.kind = kind, .serial = ++b->serial};
    if (kind != CONSTRUCT_BODY) {
        construct.loop_depth = kind == CONSTRUCT_LOOP ? depth : innermost(b)->loop_depth;
        construct.break_depth = kind == CONSTRUCT_LOOP || kind == CONSTRUCT_SWITCH ? depth : innermost(b)->break_depth;
        construct.query_depth = innermost(b)->query_depth;
    }
    if (kind != CONSTRUCT_BODY && kind != CONSTRUCT_IF && WEFT__PUSH(&b->arena, b->label_depths, depth))
        construct.label = b->label_depths.count - 1;
    if (!b->arena.failed && WEFT__PUSH(&b->arena, open->constructs, construct)) return innermost(b);
    weft__builder_exhaust(b);
    return NULL;
}

bool weft__construct_can_be_left(weft_builder *b, uint32_t depth, const char *jump) {
    return innermost(b)->query_depth < depth ||
           weft__builder_refuse(b,
                                "a %s cannot leave a ray query's handler: use an if to skip a candidate, and "
                                "terminate() to end the search",
                                jump);
}

// Ends the values made so far in the innermost construct, which must be of `kind` and not yet in its last part.
static weft__construct *next_part(weft_builder *b, weft__construct_kind kind, const char *misuse) {
    if (!weft__builder_ready(b)) return NULL;
    weft__construct *construct = b->definition ? innermost(b) : NULL;
    if (!construct || construct->kind != kind || construct->is_in_last_part || construct->counter || construct->query) {
        weft__builder_refuse(b, "%s", misuse);
        return NULL;
    }
    construct->serial = ++b->serial;
    return weft__builder_writer(b, 2) ? construct : NULL;
}

static void exit_unless(weft_builder *b, weft__label label, weft__part condition) {
    weft__ref leaves = weft__part_ref(b, weft__part_op1(b, OP_NOT, condition));
    weft__writer *w = weft__builder_writer(b, 4);
    if (!w) return;
    weft__open_if(w, leaves, 0);
    weft__write_exit(w, label, NULL, 0);
    weft__close(w, NULL, 0, NULL);
}

// ---- If ----

void weft_if(weft_builder *b, weft_value condition) {
    if (!weft__builder_in_function(b, "an if")) return;
    weft__ref truth = weft__part_ref(b, weft__value_truth(b, condition));
    if (weft__construct_push(b, CONSTRUCT_IF)) weft__open_if(&b->definition->writer, truth, 0);
}

void weft_else(weft_builder *b) {
    weft__construct *construct = next_part(b, CONSTRUCT_IF, "weft_else() belongs directly in a weft_if(), once");
    if (!construct) return;
    construct->is_in_last_part = true;
    weft__open_else(&b->definition->writer);
}

void weft_else_if(weft_builder *b, weft_value condition) {
    if (!weft__builder_ready(b)) return;
    if (!b->definition || innermost(b)->kind != CONSTRUCT_IF || !innermost(b)->is_in_last_part)
        weft__builder_refuse(b, "weft_else_if() must follow a weft_else()");
    weft_if(b, condition);
    if (!b->error) innermost(b)->is_chained = true;
}

// ---- Loops ----

weft_label weft_loop(weft_builder *b) {
    weft__construct *loop = weft__builder_in_function(b, "a loop") ? weft__construct_push(b, CONSTRUCT_LOOP) : NULL;
    if (!loop) return 0;
    loop->exit = weft__open_loop(&b->definition->writer, NULL, 0, NULL);
    loop->body = weft__open_block(&b->definition->writer);
    return loop->label;
}

void weft_while(weft_builder *b, weft_value condition) {
    if (!weft__builder_ready(b)) return;
    uint32_t depth = b->definition ? innermost(b)->loop_depth : 0;
    if (!depth)
        weft__builder_refuse(b, "weft_while() must be inside a loop");
    else if (weft__construct_can_be_left(b, depth, "weft_while()"))
        exit_unless(b, b->definition->constructs.items[depth - 1].exit, weft__value_truth(b, condition));
}

void weft_loop_step(weft_builder *b) {
    weft__construct *loop = next_part(b, CONSTRUCT_LOOP, "weft_loop_step() belongs directly in a weft_loop(), once");
    if (!loop) return;
    loop->is_in_last_part = true;
    weft__close(&b->definition->writer, NULL, 0, NULL);
}

static const weft__value *use_integer(weft_builder *b, weft_value id, const char *what) {
    const weft__value *x = weft__value_use(b, id);
    if (!x || weft__type_is_integer(x->type)) return x;
    weft__builder_refuse(b, "%s must be an integer, not %s", what, x->type->name);
    return NULL;
}

// The step keeps its own sign and width, so that an unsigned counter can go down.
static void describe_step(weft_builder *b, counter *c, const weft__value *step) {
    weft_scalar from = step->type->scalar;
    bool is_wide = weft__scalar_bytes(from) == 8 || weft__scalar_bytes(c->scalar) == 8;
    bool is_signed = !weft__scalar_is_unsigned(from);
    weft__part wide = weft__part_convert(b, is_wide ? WEFT_SCALAR_LONG : WEFT_SCALAR_INT, from, step->parts[0]);
    weft__part zero = weft__part_constant(wide.type, 0);
    c->step = weft__part_convert(b, c->scalar, from, step->parts[0]);
    c->magnitude = is_signed ? weft__part_op1(b, OP_ABS, wide) : wide;
    c->is_rising = weft__part_op2(b, is_signed ? OP_LT : OP_NE, zero, wide);
    c->is_falling = is_signed ? weft__part_op2(b, OP_LT, wide, zero) : weft__part_constant(TYPE_BOOL, 0);
}

// `x op y`, or `y op x` if the step is negative.
static weft__part by_direction(weft_builder *b, const counter *c, weft__op op, weft__part x, weft__part y) {
    if (weft__part_is(c->is_falling, 0)) return weft__part_binary(b, op, c->scalar, x, y);
    weft__part swapped = weft__part_binary(b, op, c->scalar, y, x);
    if (weft__part_is(c->is_falling, 1)) return swapped;
    return weft__part_select(b, c->is_falling, swapped, weft__part_binary(b, op, c->scalar, x, y));
}

// Whether one step is no longer than the way from `from` to `to`.
static weft__part has_room_for_step(weft_builder *b, const counter *c, weft__part from, weft__part to) {
    weft__part distance = by_direction(b, c, OP_SUB, to, from);
    if (distance.type != c->magnitude.type) distance = weft__part_change(b, OP_ZEXT, TYPE_I64, distance);
    return weft__part_op2(b, OP_ULE, c->magnitude, distance);
}

static bool cannot_wrap(weft_builder *b, const counter *c) {
    if (weft__part_is(c->magnitude, 1)) return true;
    if (c->magnitude.kind != PART_CONSTANT || c->end.kind != PART_CONSTANT) return false;
    uint64_t highest = weft__type_mask(c->end.type) >> !weft__scalar_is_unsigned(c->scalar);
    weft__part last = weft__part_constant(c->end.type, weft__part_is(c->is_falling, 1) ? ~highest : highest);
    return weft__part_is(has_room_for_step(b, c, c->end, last), 1);
}

// A step that would pass the end stops at it.
static weft__part next_count(weft_builder *b, const counter *c) {
    weft__part next = weft__part_op2(b, OP_ADD, c->value, c->step);
    return cannot_wrap(b, c) ? next : weft__part_select(b, has_room_for_step(b, c, c->value, c->end), next, c->end);
}

weft_value weft_for(weft_builder *b, weft_value begin, weft_value end, weft_value step, weft_label *label) {
    if (label) *label = 0;
    if (!weft__builder_in_function(b, "a loop")) return 0;
    const weft__value *first = use_integer(b, begin ? begin : weft_int(b, 0), "the start of a counted loop");
    const weft__value *last = use_integer(b, end, "the end of a counted loop");
    const weft__value *stride = use_integer(b, step ? step : weft_int(b, 1), "the step of a counted loop");
    counter *c = weft__builder_allocate(b, 1, sizeof *c);
    if (!first || !last || !stride || !c) return 0;

    c->scalar =
        weft__scalar_promoted(first->type->scalar > last->type->scalar ? first->type->scalar : last->type->scalar);
    c->end = weft__part_convert(b, c->scalar, last->type->scalar, last->parts[0]);
    describe_step(b, c, stride);
    weft__part start = weft__part_convert(b, c->scalar, first->type->scalar, first->parts[0]);
    weft__part moves = weft__part_op2(b, OP_OR, c->is_rising, c->is_falling);
    weft__ref start_ref = weft__part_ref(b, weft__part_select(b, moves, start, c->end)), value = 0;

    weft__construct *loop = weft__construct_push(b, CONSTRUCT_LOOP);
    if (!loop) return 0;
    loop->counter = c;
    loop->exit = weft__open_loop(&b->definition->writer, &start_ref, 1, &value);
    c->value = weft__part_of(start.type, value);
    exit_unless(b, loop->exit, by_direction(b, c, OP_LT, c->value, c->end));
    if (b->error) return 0;
    loop->body = weft__open_block(&b->definition->writer);
    if (label) *label = loop->label;
    return weft__value_copy(b, weft_scalar_type(c->scalar), &c->value);
}

static void end_loop_body(weft_builder *b, const weft__construct *loop) {
    weft__writer *w = &b->definition->writer;
    if (!loop->is_in_last_part) weft__close(w, NULL, 0, NULL);
    weft__ref next = loop->counter ? weft__part_ref(b, next_count(b, loop->counter)) : 0;
    if (!b->error) weft__write_repeat(w, &next, loop->counter ? 1 : 0);
}

// ---- Switch and block ----

weft_label weft_switch(weft_builder *b, weft_value selector) {
    if (!weft__builder_in_function(b, "a switch")) return 0;
    const weft__value *x = use_integer(b, selector, "the selector of a switch");
    if (x) x = weft__value_use(b, weft_convert(b, weft_scalar_type(weft__scalar_promoted(x->type->scalar)), selector));
    weft__construct *construct = weft__construct_push(b, CONSTRUCT_SWITCH);
    if (!construct) return 0;
    construct->selector = x;
    construct->exit = weft__open_block(&b->definition->writer);
    return construct->label;
}

static void end_case(weft_builder *b, weft__construct *construct) {
    if (!construct->has_open_case) return;
    construct->has_open_case = false;
    weft__write_exit(&b->definition->writer, construct->exit, NULL, 0);
    weft__close(&b->definition->writer, NULL, 0, NULL);
}

static bool can_equal(weft_scalar scalar, int64_t value) {
    if (scalar == WEFT_SCALAR_INT) return value >= INT32_MIN && value <= INT32_MAX;
    return scalar != WEFT_SCALAR_UINT || (value >= 0 && value <= UINT32_MAX);
}

void weft_case(weft_builder *b, uint32_t count, const int64_t *values) {
    weft__construct *construct =
        next_part(b, CONSTRUCT_SWITCH, "weft_case() belongs directly in a weft_switch(), before its default");
    if (!construct) return;
    if (count && !values) {
        weft__builder_refuse(b, "weft_case() was given no values");
        return;
    }
    end_case(b, construct);
    const weft__value *selector = construct->selector;
    weft__part matches = weft__part_constant(TYPE_BOOL, 0);
    for (uint32_t i = 0; i < count && !b->error; i++) {
        if (!can_equal(selector->type->scalar, values[i])) continue;
        weft__part equal = weft__part_with(b, OP_EQ, selector->parts[0], (uint64_t)values[i]);
        matches = weft__part_is(matches, 0) ? equal : weft__part_op2(b, OP_OR, matches, equal);
    }
    weft__ref condition = weft__part_ref(b, matches);
    if (b->error) return;
    weft__open_if(&b->definition->writer, condition, 0);
    construct->has_open_case = true;
}

void weft_default(weft_builder *b) {
    weft__construct *construct =
        next_part(b, CONSTRUCT_SWITCH, "weft_default() belongs directly in a weft_switch(), once");
    if (!construct) return;
    end_case(b, construct);
    construct->is_in_last_part = true;
}

weft_label weft_block(weft_builder *b) {
    weft__construct *block = weft__builder_in_function(b, "a block") ? weft__construct_push(b, CONSTRUCT_BLOCK) : NULL;
    if (!block) return 0;
    block->exit = weft__open_block(&b->definition->writer);
    return block->label;
}

// ---- Leaving ----

static const weft__construct *target_at(weft_builder *b, uint32_t depth, bool is_break) {
    bool can_leave = weft__construct_can_be_left(b, depth, is_break ? "break" : "continue");
    return can_leave ? &b->definition->constructs.items[depth - 1] : NULL;
}

static const weft__construct *find_target(weft_builder *b, weft_label label, bool is_break) {
    if (!weft__builder_in_function(b, is_break ? "a break" : "a continue")) return NULL;
    const weft__definition *open = b->definition;
    if (!label) {
        uint32_t depth = is_break ? innermost(b)->break_depth : innermost(b)->loop_depth;
        if (depth) return target_at(b, depth, is_break);
        weft__builder_refuse(b, is_break ? "a break must be inside a loop or a switch"
                                         : "a continue must be inside a loop");
        return NULL;
    }
    uint32_t depth = label < b->label_depths.count ? b->label_depths.items[label] : 0;
    if (depth && depth <= open->constructs.count && open->constructs.items[depth - 1].label == label)
        return target_at(b, depth, is_break);
    weft__builder_refuse(b, "label %u is not that of a construct around this place", label);
    return NULL;
}

void weft_break(weft_builder *b, weft_label label) {
    const weft__construct *target = find_target(b, label, true);
    weft__writer *w = target ? weft__builder_writer(b, 1) : NULL;
    if (w) weft__write_exit(w, target->exit, NULL, 0);
}

void weft_continue(weft_builder *b, weft_label label) {
    const weft__construct *target = find_target(b, label, false);
    if (!target) return;
    if (target->kind != CONSTRUCT_LOOP) weft__builder_refuse(b, "only a loop can be continued");
    if (target->is_in_last_part) weft__builder_refuse(b, "a loop cannot be continued from its own step");
    weft__writer *w = weft__builder_writer(b, 1);
    if (w) weft__write_exit(w, target->body, NULL, 0);
}

void weft_end(weft_builder *b) {
    if (!weft__builder_ready(b)) return;
    if (!b->definition) {
        weft__builder_refuse(b, "weft_end() has nothing to close");
        return;
    }
    if (innermost(b)->query) {
        weft__builder_refuse(b, "weft_end() cannot close a ray query or its handler: call weft_query_end()");
        return;
    }
    if (innermost(b)->kind == CONSTRUCT_BODY) {
        weft__definition_end(b);
        return;
    }
    for (bool is_chained = true; is_chained && weft__builder_writer(b, 2); b->definition->constructs.count--) {
        weft__construct *construct = innermost(b);
        is_chained = construct->is_chained;
        end_case(b, construct);
        if (construct->kind == CONSTRUCT_LOOP) end_loop_body(b, construct);
        if (!b->error) weft__close(&b->definition->writer, NULL, 0, NULL);
    }
}
