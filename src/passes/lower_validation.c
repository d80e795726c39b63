// After each check, and in place of each assertion, comes a call that records its failure in the launch's weft__fault.
// This runs before anything is optimised, so that an access is reported even if its value is never used.
#include "ir/launch.h"
#include "passes/analysis.h"
#include "passes/rewrite.h"

#define FAULT_FIELD(name)                                                                                              \
    { offsetof(weft__fault, name), sizeof((weft__fault){0}.name) == 8 ? TYPE_I64 : TYPE_I32 }

// The reporting function's params.
enum { KIND, POSITION, INDEX, SIZE, WIDTH, ARGUMENT_OFFSET, PARAM_COUNT };
static const struct {
    uint32_t offset;
    weft__type type;
} fields[PARAM_COUNT] = {FAULT_FIELD(kind), FAULT_FIELD(position), FAULT_FIELD(index),
                         FAULT_FIELD(size), FAULT_FIELD(width),    FAULT_FIELD(argument_offset)};

typedef struct validator {
    uint32_t report;
    WEFT__LIST(uint32_t) buffers;
} validator;

static weft__ref write_field(weft__writer *w, weft__op op, uint32_t record, uint32_t offset, weft__ref value) {
    weft__type type = weft__type_of(w, value);
    weft__ref args[4] = {weft__write_root(w, record)};
    args[ACCESS_INDEX] = weft__write_const(w, TYPE_I64, 0);
    args[ACCESS_GUARD] = weft__write_const(w, TYPE_BOOL, 1);
    args[ACCESS_VALUE] = value;
    return weft__write(w, (weft__instr){.op = op,
                                        .type = op == OP_STORE ? TYPE_VOID : type,
                                        .access = type,
                                        .alignment = weft__type_bytes(type),
                                        .link = 1,
                                        .immediate = offset,
                                        .args = args,
                                        .arg_count = 4});
}

static uint32_t add_report_function(weft__unit *unit) {
    uint8_t types[PARAM_COUNT];
    for (int i = 0; i < PARAM_COUNT; i++) types[i] = fields[i].type;
    uint32_t record = weft__unit_add_memory(unit, (weft__memory){SPACE_BUFFER, "fault", sizeof(weft__fault), 8,
                                                                 .argument_offset = offsetof(weft__launch, fault)});
    uint32_t report = weft__unit_add_function(
        unit, (weft__function){"report_fault", types, .param_count = PARAM_COUNT, .noinline = true});
    if (!record || !report) return 0;

    weft__writer w;
    weft__writer_begin(&w, unit, types, PARAM_COUNT);
    weft__ref claimed =
        write_field(&w, OP_EXCHANGE, record, offsetof(weft__fault, claimed), weft__write_const(&w, TYPE_I32, 1));
    weft__open_if(&w, weft__write_with(&w, OP_EQ, claimed, 0), FLAG_RARE);
    for (uint32_t i = 0; i < PARAM_COUNT && !w.failed; i++) write_field(&w, OP_STORE, record, fields[i].offset, 1 + i);
    write_field(&w, OP_STORE, record, offsetof(weft__fault, tag),
                weft__write_argument(&w, TYPE_I32, offsetof(weft__launch, tag)));
    weft__close(&w, NULL, 0, NULL);
    weft__write_return(&w, NULL, 0);
    return weft__writer_finish(&w, &unit->functions.items[report].code) ? report : 0;
}

static weft__ref choose(weft__writer *w, weft__ref condition, uint32_t if_true, weft__ref if_false) {
    return weft__write3(w, OP_SELECT, condition, weft__write_const(w, TYPE_I32, if_true), if_false);
}

static void describe_root_fault(weft__rewriter *r, const weft__instr *check, weft__ref *args) {
    const validator *v = r->state;
    weft__writer *w = r->w;
    weft__ref root = weft__mapped(r, check->args[0]);
    args[INDEX] = weft__mapped(r, check->args[1]);
    args[SIZE] = weft__write(w, (weft__instr){.op = OP_EXTENT, .type = TYPE_I64, .args = &root, .arg_count = 1});
    args[WIDTH] = weft__write_const(w, TYPE_I32, check->immediate);

    weft__ref starts_inside = weft__write2(w, OP_ULT, args[INDEX], args[SIZE]);
    weft__ref ends_inside =
        weft__write2(w, OP_ULE, weft__write_with(w, OP_ADD, args[INDEX], check->immediate), args[SIZE]);
    weft__ref inside = weft__write2(w, OP_AND, starts_inside, ends_inside);
    args[KIND] = choose(w, inside, FAULT_MISALIGNED, weft__write_const(w, TYPE_I32, FAULT_ROOT));
    args[KIND] = choose(w, weft__write_with(w, OP_EQ, root, 0), FAULT_NULL, args[KIND]);
    uint32_t known = weft__known_root(&w->code, root);
    for (uint32_t i = 0; i < v->buffers.count; i++) {
        uint32_t buffer = v->buffers.items[i];
        if (known && known != buffer) continue;
        weft__ref is_this = weft__write2(w, OP_EQ, root, weft__write_root(w, buffer));
        args[ARGUMENT_OFFSET] =
            choose(w, is_this, r->pass->unit->memories.items[buffer].argument_offset, args[ARGUMENT_OFFSET]);
    }
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const weft__instr *check = &r->old.instrs[ref];
    uint32_t report = ((const validator *)r->state)->report;
    bool is_assertion = check->op == OP_ASSERT;
    if (is_assertion && !report) return ref + 1;
    if (!is_assertion && !(r->pass->options->validate && (check->op == OP_IN_ROOT || check->op == OP_IN_ARRAY)))
        return 0;
    weft__writer *w = r->w;
    if (!is_assertion) weft__copy(r, ref);
    weft__open_if(w, weft__write1(w, OP_NOT, weft__mapped(r, is_assertion ? check->args[0] : ref)), FLAG_RARE);
    weft__ref args[PARAM_COUNT];
    args[POSITION] = weft__write_const(w, TYPE_I32, check->position);
    args[WIDTH] = args[ARGUMENT_OFFSET] = weft__write_const(w, TYPE_I32, 0);
    if (check->op == OP_IN_ROOT) {
        describe_root_fault(r, check, args);
    } else {
        args[KIND] = weft__write_const(w, TYPE_I32, is_assertion ? FAULT_ASSERT : FAULT_ARRAY);
        args[SIZE] = weft__write_const(w, TYPE_I64, check->immediate);
        args[INDEX] = is_assertion ? args[SIZE] : weft__mapped(r, check->args[0]);
    }
    weft__write_call(w, report, args, NULL);
    weft__close(w, NULL, 0, NULL);
    return ref + 1;
}

bool weft__lower_validation(weft__pass *pass) {
    validator v = {0};
    uint32_t function_count = pass->unit->functions.count;
    for (uint32_t memory = 1; memory < pass->unit->memories.count; memory++)
        if (pass->unit->memories.items[memory].space == SPACE_BUFFER && !WEFT__PUSH(&pass->scratch, v.buffers, memory))
            return false;
    if (pass->options->validate || pass->options->assertions) {
        v.report = add_report_function(pass->unit);
        if (!v.report) weft__fail_memory(&pass->error);
    }
    bool progress = false;
    for (pass->function = 1; pass->function < function_count && !pass->error; pass->function++) {
        const weft__code *code = weft__pass_code(pass);
        if (pass->options->validate ? code->count : weft__contains(code, OP_ASSERT))
            progress |= weft__rewrite(pass, visit, &v);
    }
    return progress;
}
