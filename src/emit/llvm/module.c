// The LLVM module: its tables, its functions, and the entry that walks a row one gang at a time.
#include "emit/llvm/emitter.h"

#include <inttypes.h>

// LLVM does not tell how much stack it used. This allows for every value to be spilled at once, with no slot reused.
enum { STACK_FOR_CALLS = 18 << 10, STACK_FOR_FUNCTION = 2 << 10, STACK_FOR_VALUE = 128 };

// Of the 64 MiB that Weft's threads have. The code has no stack probes, so nothing else would stop an overflow.
enum { LARGEST_STACK = 60 << 20 };

// Embree's packets have a stack of some 50 KiB at each level.
enum { STACK_FOR_NATIVES = 256 << 10 };

// In IR instructions. LLVM moves every constant out of a loop, and thousands of them swamp its register allocator.
enum { LARGEST_GANG_IN_A_LOOP = 1000 };

static void describe_types(weft__llvm *e) {
    static const weft__llvm_type scalars[TYPE_COUNT] = {
        [TYPE_VOID] = {"void", ""},  [TYPE_BOOL] = {"i1", "i1"},    [TYPE_I32] = {"i32", "i32"},
        [TYPE_I64] = {"i64", "i64"}, [TYPE_F32] = {"float", "f32"}, [TYPE_F64] = {"double", "f64"},
        [TYPE_I8] = {"i8", "i8"},    [TYPE_U8] = {"i8", "i8"},      [TYPE_I16] = {"i16", "i16"},
        [TYPE_U16] = {"i16", "i16"},
    };
    for (weft__type type = TYPE_BOOL; type < TYPE_COUNT; type++) {
        e->scalars[type] = scalars[type];
        e->vectors[type].text = weft__llvm_word(e, "<%u x %s>", e->lanes, scalars[type].text);
        e->vectors[type].suffix = weft__llvm_word(e, "v%u%s", e->lanes, scalars[type].suffix);
    }
    e->conditions = e->vectors[TYPE_BOOL].text;
    if (e->level != X86_AVX512) e->vectors[TYPE_BOOL] = e->vectors[TYPE_I32];
    e->lane_numbers = weft__llvm_lane_list(e, 0, 1);
}

static void write_tables(const weft__unit *unit, weft__text *text) {
    for (uint32_t i = 1; i < unit->memories.count; i++) {
        const weft__memory *memory = &unit->memories.items[i];
        if (memory->space != SPACE_CONSTANT) continue;
        uint64_t size = weft__align_up(memory->size, 16); // a record's load may take in the padding
        weft__text_format(text, "@table%u = private constant [%" PRIu64 " x i8] c\"", i, size);
        for (uint64_t at = 0; at < size; at++) {
            uint8_t byte = at < memory->size ? memory->data[at] : 0;
            weft__text_append(text, (char[]){'\\', "0123456789ABCDEF"[byte >> 4], "0123456789ABCDEF"[byte & 15]}, 3);
        }
        weft__text_put(text, "\", align 16\n");
    }
}

// From `%x` and `%left`. Yields whether the end can be reached.
static bool write_gang(weft__llvm *e) {
    weft__llvm_line(e, "%%full = icmp uge i32 %s, %u", e->full_gangs ? "-1" : "%left", e->lanes);
    weft__word count =
        weft__llvm_splat(e, TYPE_I32, weft__llvm_value(e, "select i1 %%full, i32 %u, i32 %%left", e->lanes));
    weft__word running = weft__llvm_value(e, "icmp sgt %s %s, %s", e->vectors[TYPE_I32].text, count, e->lane_numbers);
    weft__llvm_set(e, e->vectors[TYPE_BOOL].text, "%mask", weft__llvm_from_conditions(e, running));
    e->whole_gang = true;
    return weft__llvm_body(e) != 0;
}

static void write_large_gang(weft__llvm *e, weft__text *text) {
    weft__text_format(text, "define internal fastcc void @gang(%s, i32 %%left)", WEFT__LLVM_CONTEXT);
    if (write_gang(e)) weft__llvm_line(e, "ret void");
}

static void write_entry(weft__llvm *e, bool calls_gang, weft__text *text) {
    weft__text_format(
        text,
        "define void @" WEFT__LLVM_ENTRY
        "(ptr noalias readonly dereferenceable(%u) %%arguments, ptr noalias %%frame, i32 %%begin, i32 %%end, i32 %%y, i32 %%z)",
        e->unit->argument_size ? e->unit->argument_size : 1);
    weft__llvm_line(e, "%%x = phi i32 [ %%begin, %%entry ], [ %%next, %%gang_done ]");
    weft__llvm_line(e, "%%left = sub i32 %%end, %%x");
    if (calls_gang) weft__llvm_line(e, "call fastcc void @gang(%s, i32 %%left)", WEFT__LLVM_CONTEXT);
    if (calls_gang || write_gang(e)) weft__llvm_jump(e, "gang_done");
    weft__llvm_start_block(e, "gang_done");
    uint32_t threads = e->unit->scalar ? 1 : e->lanes;
    weft__llvm_line(e, "%%next = add i32 %%x, %u", threads);
    weft__llvm_branch(e, weft__llvm_value(e, "icmp ugt i32 %%left, %u", threads), "start", "row_done", true);
    weft__llvm_start_block(e, "row_done");
    weft__llvm_line(e, "ret void");
}

// Its params and results are all vectors.
static void write_callee(weft__llvm *e, uint32_t index, weft__text *text) {
    const weft__function *function = &e->unit->functions.items[index];
    weft__word type = weft__llvm_result_type(e, index), bools = e->vectors[TYPE_BOOL].text;
    weft__text_format(text, "define internal fastcc %s @function%u(%s, %s %%running", type, index, WEFT__LLVM_CONTEXT,
                      bools);
    const weft__llvm_cell *passed = e->passed[index];
    for (uint32_t i = 0; !passed && i < function->param_count; i++) {
        e->names[1 + i] = weft__llvm_word(e, "%%param%u", i);
        weft__text_format(text, ", %s %s", e->vectors[function->param_types[i]].text, e->names[1 + i]);
    }
    weft__text_put(text, ")");
    weft__llvm_set(e, bools, "%mask", "%running");
    e->whole_gang = false;
    weft__ref last = weft__llvm_body(e);
    if (!last) return;
    weft__word results = function->result_count && !passed ? "poison" : "";
    for (uint32_t i = 0; i < function->result_count; i++) {
        weft__word value = weft__llvm_operand(e, e->code->instrs[last].args[i], true);
        if (passed)
            weft__llvm_write(e, &passed[function->param_count + i], value);
        else
            results = weft__llvm_value(e, "insertvalue %s %s, %s %s, %u", type, results,
                                       e->vectors[function->result_types[i]].text, value, i);
        weft__llvm_end_long_run(e, i);
    }
    weft__llvm_line(e, "ret %s %s", type, results);
}

// A call's args and results take room on both sides, even those that have no name.
static void note_stack(weft__llvm *e, uint64_t names) {
    const weft__function *functions = e->unit->functions.items;
    uint64_t deepest = 0;
    for (weft__ref ref = 1; ref < e->code->count; ref++) {
        if (e->code->instrs[ref].op != OP_CALL) continue;
        uint32_t callee = e->code->instrs[ref].link;
        uint64_t passed =
            e->passed[callee] ? 0 : (uint64_t)functions[callee].param_count + functions[callee].result_count;
        deepest = weft__max(deepest, e->stack_sizes[callee] + 2 * passed * STACK_FOR_VALUE);
    }
    // A large kernel is written twice: as its gang, and then as the entry that calls that.
    uint64_t *size = &e->stack_sizes[e->function];
    *size = (*size ? *size : deepest + STACK_FOR_FUNCTION) + STACK_FOR_VALUE * names;
}

// Follows a function's head with what has been written of its body.
static void finish_function(weft__llvm *e, weft__text *text) {
    weft__llvm_open_function(e, text);
    weft__text_append(text, e->prologue.data, e->prologue.size);
    weft__text_put(text, "  br label %start\nstart:\n");
    weft__text_append(text, e->body.data, e->body.size);
    weft__text_put(text, "}\n\n");
    note_stack(e, e->pieces ? weft__llvm_write_pieces(e, text) : e->name_count);
    e->total_names += e->name_count;
    e->pieces = NULL;
    e->name_count = 0;
    text->failed |= e->prologue.failed || e->body.failed;
    weft__text_free(&e->prologue);
    weft__text_free(&e->body);
}

static void write_function(weft__llvm *e, uint32_t index, weft__text *text) {
    e->function = index;
    e->code = &e->unit->functions.items[index].code;
    e->names = WEFT__NEW(&e->arena, weft__word, e->code->count);
    e->splats = WEFT__NEW(&e->arena, weft__word, e->code->count);
    e->runs = weft__find_runs(e->unit, e->code, &e->arena);
    if (!weft__find_uniformity(e->unit, e->code, &e->arena, &e->uniformity)) return;
    weft__llvm_plan_pieces(e);
    e->out = &e->body;
    bool is_kernel = index == e->unit->kernel, is_large = e->pieces || e->code->count > LARGEST_GANG_IN_A_LOOP;
    if (is_kernel && is_large) {
        write_large_gang(e, text);
        finish_function(e, text);
    }
    if (is_kernel)
        write_entry(e, is_large, text);
    else
        write_callee(e, index, text);
    finish_function(e, text);
}

weft_status weft__emit_llvm(const weft__unit *unit, weft__x86_level level, bool stress, weft__text *text,
                            weft_error **error) {
    weft__llvm e = {.unit = unit, .level = level, .lanes = weft__llvm_lanes(level), .stress = stress};
    e.full_gangs = unit->tuned && !unit->cooperative;
    describe_types(&e);
    e.places = WEFT__NEW(&e.arena, weft__llvm_place, unit->memories.count);
    e.passed = WEFT__NEW(&e.arena, weft__llvm_cell *, unit->functions.count);
    e.stack_sizes = WEFT__NEW(&e.arena, uint64_t, unit->functions.count);
    weft__llvm_needs needs = {.most_threads = unit->cooperative ? weft__most_block_threads(unit) : 0};
    if (e.places) weft__llvm_lay_out(&e, &needs);
    weft__text_put(text, "target triple = \"x86_64-unknown-linux-gnu\"\n\n");
    weft__text_format(text, "@zero = private constant [%d x i8] zeroinitializer, align 16\n", WEFT__LLVM_ZEROS);
    write_tables(unit, text);
    for (uint32_t i = 1; i < unit->functions.count && !weft__llvm_has_stopped(&e); i++)
        if (!unit->functions.items[i].external) write_function(&e, i, text);
    uint64_t stack_size =
        STACK_FOR_CALLS + (e.stack_sizes ? e.stack_sizes[unit->kernel] : 0) + (e.calls_natives ? STACK_FOR_NATIVES : 0);
    if (e.has_barriers) needs.stack_size = stack_size;
    weft__text_format(text,
                      "\n@" WEFT__LLVM_NEEDS " = constant [4 x i64] [i64 %" PRIu64 ", i64 %" PRIu64 ", i64 %" PRIu64
                      ", i64 %" PRIu64 "]\n",
                      e.frame_size, needs.shared_size, needs.stack_size, needs.most_threads);
    weft__text_format(
        text,
        "\n%s\nattributes #0 = { nounwind \"target-cpu\"=\"%s\" \"target-features\"=\"%s\" \"min-legal-vector-width\"=\"512\" \"prefer-vector-width\"=\"512\" }\n"
        "!0 = !{!\"branch_weights\", i32 200, i32 1}\n!1 = !{i32 1}\n",
        weft__text_string(&e.declarations), weft__llvm_cpu(level), weft__llvm_features(level));
    bool failed = text->failed || e.arena.failed || e.declarations.failed;
    weft__text_free(&e.declarations);
    weft__arena_free(&e.arena);
    if (failed) return weft__fail_memory(error);
    if (weft__llvm_is_too_large(&e))
        return weft__fail(error, WEFT_ERR_LIMIT, "it is too large: LLVM would get more than %d values",
                          WEFT__LLVM_MOST_NAMES);
    if (stack_size > LARGEST_STACK)
        return weft__fail(error, WEFT_ERR_LIMIT, "its calls nest too deeply: they might need more than %d MiB of stack",
                          LARGEST_STACK >> 20);
    return e.unspelled ? weft__fail(error, WEFT_ERR_INTERNAL, "the LLVM emitter has no spelling for `%s`",
                                    weft__op_info_of(e.unspelled)->text)
                       : WEFT_OK;
}
