// Finds whether a kernel fits a fragment shader, and which stores a thread can make.
//
// A driver inlines every call, so sizes and stores are all counted as if that had been done.
#include "base/capability.h"
#include "builder/module.h"
#include "emit/glsl/emitter.h"
#include "emit/inlining.h"

#include <inttypes.h>

enum {
    MOST_INSTRUCTIONS = 200000, // drivers take minutes over more
    MOST_INLINE_TABLE_BYTES = 1 << 10,
    // NVIDIA's compiler gives each element of an array 16 bytes, so past this one holds four words.
    MOST_UNPACKED_BYTES = WEFT__GLSL_MOST_LOCAL_BYTES / 4,
    MOST_TABLE_BYTES = 4 << 2 * WEFT__GLSL_TABLE_SHIFT,
};

typedef struct totals {
    uint64_t instructions;
    WEFT__LIST(weft__glsl_store) stores;
} totals;

typedef struct surveyor {
    glsl_emitter *e;
    totals *totals; // for each function
    bool reports_faults;
    weft_error *error;
} surveyor;

static void refuse(surveyor *s, const weft__instr *instr, weft_device_key key, const char *what) {
    const weft_module *module = s->e->unit->module;
    weft__place place = module ? weft__module_place(module, instr->position) : (weft__place){0};
    if (place.file)
        weft__fail_lacking(&s->error, key, "%s at %s:%u:%u", what, place.file, place.line, place.column);
    else
        weft__fail_lacking(&s->error, key, "%s", what);
}

static void add_store(surveyor *s, totals *t, weft__glsl_store store) {
    if (t->stores.count == WEFT__GLSL_MOST_STORES)
        weft__fail_lacking(&s->error, WEFT_CAP_SCATTER, "a thread makes over %d stores", WEFT__GLSL_MOST_STORES);
    else if (!WEFT__PUSH(&s->e->arena, t->stores, store))
        weft__fail_memory(&s->error);
}

static void survey_access(surveyor *s, totals *t, const weft__code *code, weft__ref ref, bool in_loop) {
    const weft__instr *instr = &code->instrs[ref];
    const weft__memory *memory = &s->e->unit->memories.items[weft__touched_memory(code, instr)];
    if (memory->space == SPACE_SHARED) refuse(s, instr, WEFT_CAP_SHARED_MEMORY_SIZE, "it uses shared memory");
    if (memory->space != SPACE_BUFFER) return;
    if (glsl_is_fault(memory))
        s->reports_faults = true;
    else if (memory->argument_offset == offsetof(weft__launch, zero))
        refuse(s, instr, WEFT_CAP_BINDLESS, "it uses a bindless array");
    else if (memory->argument_offset == offsetof(weft__launch, print))
        refuse(s, instr, WEFT_CAP_ATOMICS, "it prints, which takes atomics");
    else if (weft__op_is(instr->op, IS_ATOMIC))
        refuse(s, instr, WEFT_CAP_ATOMICS, "it uses an atomic");
    else if (instr->op == OP_STORE && in_loop)
        refuse(s, instr, WEFT_CAP_SCATTER, "it stores to a buffer in a loop");
    else if (instr->op == OP_STORE)
        add_store(s, t, (weft__glsl_store){memory->argument_offset, weft__type_bytes(instr->access), ref});
}

static void survey_call(surveyor *s, totals *t, const weft__instr *call, bool in_loop) {
    const totals *callee = &s->totals[call->link];
    t->instructions += callee->instructions;
    if (callee->stores.count && in_loop) refuse(s, call, WEFT_CAP_SCATTER, "it stores to a buffer in a loop");
    for (uint32_t i = 0; i < callee->stores.count && !s->error; i++)
        add_store(s, t, (weft__glsl_store){callee->stores.items[i].buffer, callee->stores.items[i].width, 0});
}

static void survey_function(surveyor *s, uint32_t function) {
    const weft__code *code = &s->e->unit->functions.items[function].code;
    totals *t = &s->totals[function];
    uint32_t loops = 0;
    t->instructions = code->count;
    for (weft__ref ref = 1; ref < code->count && !s->error; ref++) {
        const weft__instr *instr = &code->instrs[ref];
        if (weft__op_is(instr->op, IS_ACCESS)) survey_access(s, t, code, ref, loops);
        switch (instr->op) {
        case OP_LOOP: loops++; break;
        case OP_END: loops -= code->instrs[instr->link].op == OP_LOOP; break;
        case OP_CALL: survey_call(s, t, instr, loops); break;
        case OP_BARRIER: refuse(s, instr, WEFT_CAP_SHARED_MEMORY_SIZE, "it has a barrier"); break;
        case OP_BALLOT:
        case OP_SHUFFLE: refuse(s, instr, WEFT_CAP_WARP_OPERATIONS, "it has a warp operation"); break;
        default: break;
        }
    }
    s->e->store_counts[function] = t->stores.count;
    s->e->work[function] = weft__glsl_function_work(s->e, code);
    if (t->instructions > MOST_INSTRUCTIONS)
        weft__fail_lacking(&s->error, WEFT_CAP_CALLS, "with its calls inlined it has over %d instructions",
                           MOST_INSTRUCTIONS);
}

static void place_arrays(surveyor *s) {
    const weft__unit *unit = s->e->unit;
    weft__text *tables = &s->e->shader->tables;
    uint64_t locals = 0, inline_bytes = 0;
    for (uint32_t i = 1; i < unit->memories.count && !s->error; i++) {
        const weft__memory *memory = &unit->memories.items[i];
        if (memory->space == SPACE_LOCAL) locals += memory->size;
        if (memory->space != SPACE_CONSTANT) continue;
        if (inline_bytes + memory->size <= MOST_INLINE_TABLE_BYTES) {
            inline_bytes += memory->size;
        } else if (tables->size + memory->size > MOST_TABLE_BYTES) {
            weft__fail(&s->error, WEFT_ERR_LIMIT, "its constant tables are past a fragment shader's limit of %d bytes",
                       MOST_TABLE_BYTES);
        } else {
            weft__text_append(tables, memory->data, memory->size);
            weft__text_append(tables, (const char[4]){0}, (0 - memory->size) % 4);
            s->e->table_ends[i] = (uint32_t)tables->size;
        }
    }
    s->e->packs_locals = locals > MOST_UNPACKED_BYTES;
    if (locals > WEFT__GLSL_MOST_LOCAL_BYTES)
        weft__fail_past(&s->error, WEFT_CAP_LOCAL_MEMORY_SIZE, WEFT__GLSL_MOST_LOCAL_BYTES,
                        "it needs %" PRIu64 " bytes of local memory for each thread", locals);
}

weft_status weft__glsl_survey(glsl_emitter *e, weft_error **error) {
    const weft__unit *unit = e->unit;
    surveyor s = {.e = e, .totals = WEFT__NEW(&e->arena, totals, unit->functions.count)};
    e->store_counts = WEFT__NEW(&e->arena, uint32_t, unit->functions.count);
    e->work = WEFT__NEW(&e->arena, glsl_work, unit->functions.count);
    e->table_ends = WEFT__NEW(&e->arena, uint32_t, unit->memories.count);
    if (!s.totals || !e->store_counts || !e->work || !e->table_ends) return weft__fail_memory(error);
    for (uint32_t i = 1; i < unit->functions.count && !s.error; i++) survey_function(&s, i);
    if (unit->cooperative) weft__fail_lacking(&s.error, WEFT_CAP_WARP_OPERATIONS, "its threads work in warps");
    weft__check_inlined_nesting(unit, &e->arena, &s.error);
    if (e->arena.failed) weft__fail_memory(&s.error);
    place_arrays(&s);

    // A thread reports one fault at most, always to the same words, so it may do that in a loop.
    totals *all = &s.totals[unit->kernel];
    e->shader->work = e->work[unit->kernel].guessed;
    e->fault_store = all->stores.count;
    for (uint32_t i = 0; s.reports_faults && i < sizeof(weft__fault) / 4; i++)
        add_store(&s, all, (weft__glsl_store){offsetof(weft__launch, fault), 4, 0});
    for (uint32_t i = 0; i < all->stores.count; i++)
        if (!WEFT__PUSH(&e->shader->arena, e->shader->stores, all->stores.items[i])) weft__fail_memory(&s.error);
    return weft__fail_with(error, s.error);
}
