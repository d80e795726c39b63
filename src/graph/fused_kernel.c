// From a recipe to a kernel. Each member's simplified code is copied into a new module, with its arguments at their new
// places and its redirected accesses going to cells, and the kernel is those bodies in turn. The usual passes then turn
// the cells into values. No float operation is added, dropped or reordered.
#include "base/number.h"
#include "graph/fusion.h"
#include "graph/recipe.h"
#include "passes/analysis.h"
#include "passes/rewrite.h"

enum { NAMED_MEMBERS = 8 };

typedef struct weft__fused_kernel {
    struct weft__fused_kernel *next;
    weft__digest key;
    weft_kernel *kernel;
    uint32_t member_count;
    weft_kernel *members[]; // references: the key has their addresses, and the kernel's parameters have their types
} fused_kernel;

typedef struct fuser {
    const weft__fusion *fusion;
    weft_module *module;
    weft__unit *unit;
    weft__arena scratch;
    weft__pass pass;
    weft__parameter *inputs;
    uint32_t *cells;          // their memories
    uint32_t *input_memories; // for each fused input that is a buffer, once it is met

    // Of the member in hand. Its memories are numbered from `first_memory` in the unit.
    uint32_t member, first_memory, entry;
    uint32_t *size_offsets;     // for each of those that is eliminated: where the argument block has its size
    const weft__redirect *next; // the first that is still to come
} fuser;

static const weft__member *member_of(const fuser *f) { return &f->fusion->members[f->member]; }

// ---- The signature ----

static void lay_out_inputs(fuser *f, weft_signature *signature) {
    const weft__fusion *fusion = f->fusion;
    uint64_t size = sizeof(weft__launch);
    for (uint32_t i = 0; i < fusion->inputs.count; i++) {
        weft__fused_input from = fusion->inputs.items[i];
        const weft_kernel *kernel = fusion->members[from.member].kernel;
        const weft__parameter *original = kernel->inputs[from.input].parameter;
        const weft_type *type = from.is_size ? WEFT_ULONG : original->type;
        size = weft__align_up(size, weft_type_alignment(type));
        f->inputs[i] = (weft__parameter){weft__arena_format(&f->module->arena, "%s.%u", original->name, from.member),
                                         type, (uint32_t)size};
        size += weft_type_size(type);
    }
    signature->parameters = f->inputs;
    signature->parameter_count = fusion->parameter_count;
    signature->captures = f->module->captures.items = f->inputs + fusion->parameter_count;
    signature->capture_count = f->module->captures.count = fusion->inputs.count - fusion->parameter_count;
    signature->argument_size = (uint32_t)weft__align_up(size, 16);
}

static const char *fused_name(const weft__fusion *fusion, weft__arena *arena) {
    const char *name = fusion->members[0].kernel->label;
    for (uint32_t i = 1; name && i < fusion->member_count && i < NAMED_MEMBERS; i++)
        name = weft__arena_format(arena, "%s+%s", name, fusion->members[i].kernel->label);
    if (!name || fusion->member_count <= NAMED_MEMBERS) return name;
    return weft__arena_format(arena, "%s+%u more", name, fusion->member_count - NAMED_MEMBERS);
}

// No member asks about its block, so a size is only a matter of speed. It is kept if all agree on it.
static void choose_block(const weft__fusion *fusion, weft_signature *signature) {
    const uint32_t *wanted = fusion->members[0].kernel->signature->block_size;
    for (const weft__member *member = fusion->members; member < fusion->members + fusion->member_count; member++)
        if (member->is_flat || memcmp(member->kernel->signature->block_size, wanted, sizeof signature->block_size) != 0)
            return;
    memcpy(signature->block_size, wanted, sizeof signature->block_size);
}

// ---- A member's code ----

static uint32_t moved_offset(const fuser *f, uint64_t offset) {
    const weft__member *member = member_of(f);
    uint32_t input = weft__input_at(member->kernel, offset);
    if (input == WEFT_GRAPH_NONE) return (uint32_t)offset; // in the header
    return f->inputs[member->fused_inputs[input]].offset + (uint32_t)(offset - member->kernel->inputs[input].offset);
}

// 0 unless the root is an eliminated buffer.
static uint32_t size_offset_of(const fuser *f, const weft__code *code, weft__ref root) {
    uint32_t memory = weft__known_root(code, root);
    return memory >= f->first_memory ? f->size_offsets[memory - f->first_memory] : 0;
}

// A buffer that is eliminated would have started at an address that suits its elements.
static weft__ref write_in_root(weft__writer *w, const weft__instr *check, weft__ref offset, weft__ref size) {
    weft__ref room = weft__write_with(w, OP_MAX, weft__write_with(w, OP_SUB, size, check->immediate - 1), 0);
    weft__ref fits = weft__write2(w, OP_ULT, offset, room);
    weft__ref low_bits = weft__write_with(w, OP_AND, offset, check->alignment - 1);
    return weft__write2(w, OP_AND, fits, weft__write_with(w, OP_EQ, low_bits, 0));
}

static weft__ref redirect(weft__rewriter *r, const fuser *f, weft__ref ref, const weft__redirect *to) {
    weft__instr instr = r->old.instrs[ref];
    if (to->also_to_memory) weft__copy(r, ref);
    weft__ref args[4] = {weft__write_root(r->w, f->cells[to->cell])};
    args[ACCESS_INDEX] = weft__write_const(r->w, TYPE_I64, to->offset);
    args[ACCESS_GUARD] =
        to->guard_holds ? weft__write_const(r->w, TYPE_BOOL, 1) : weft__mapped(r, instr.args[ACCESS_GUARD]);
    if (instr.op == OP_STORE) args[ACCESS_VALUE] = weft__mapped(r, instr.args[ACCESS_VALUE]);
    instr.args = args;
    instr.link = 1;
    instr.immediate = 0;
    instr.alignment = weft__type_bytes(instr.access);
    return weft__replace(r, ref, weft__write(r->w, instr));
}

// A flat member counts the threads of the fused grid row by row.
static weft__ref write_flat(weft__writer *w, const weft__instr *question) {
    bool is_id = question->op == OP_DISPATCH_ID;
    if (question->immediate) return weft__write_const(w, TYPE_I32, !is_id);
    weft__ref total = weft__write_axis(w, question->op, 2);
    for (uint32_t axis = 2; axis-- > 0;) {
        total = weft__write2(w, OP_MUL, total, weft__write_axis(w, OP_DISPATCH_SIZE, axis));
        if (is_id) total = weft__write2(w, OP_ADD, total, weft__write_axis(w, OP_DISPATCH_ID, axis));
    }
    return total;
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    fuser *f = r->state;
    const weft__instr *instr = &r->old.instrs[ref];
    if ((instr->op == OP_DISPATCH_ID || instr->op == OP_DISPATCH_SIZE) && member_of(f)->is_flat)
        return weft__replace(r, ref, write_flat(r->w, instr));
    bool is_access = weft__op_is(instr->op, IS_ACCESS);
    if (r->pass->function != f->entry || !(is_access || instr->op == OP_IN_ROOT || instr->op == OP_EXTENT)) return 0;
    const weft__redirect *end = f->fusion->redirects.items + f->fusion->redirects.count;
    if (f->next != end && f->next->member == f->member && f->next->ref == ref) return redirect(r, f, ref, f->next++);

    uint32_t size_offset = size_offset_of(f, &r->old, instr->args[0]);
    if (!size_offset) return 0;
    // Any other access to an eliminated buffer is one that no thread makes.
    if (is_access)
        return instr->op == OP_STORE ? ref + 1 : weft__replace(r, ref, weft__write_const(r->w, instr->type, 0));
    weft__ref size = weft__write_argument(r->w, TYPE_I64, size_offset);
    if (instr->op == OP_EXTENT) return weft__replace(r, ref, size);
    return weft__replace(r, ref, write_in_root(r->w, instr, weft__mapped(r, instr->args[1]), size));
}

// Yields, for each of the member's memories, the one to use: members that share a parameter share its memory.
static uint32_t *move_memories(fuser *f) {
    const weft__member *member = member_of(f);
    uint32_t count = f->unit->memories.count - f->first_memory, *numbers = WEFT__NEW(&f->scratch, uint32_t, count);
    f->size_offsets = WEFT__NEW(&f->scratch, uint32_t, count);
    for (uint32_t i = 0; i < count && !f->scratch.failed; i++) {
        weft__memory *memory = &f->unit->memories.items[numbers[i] = f->first_memory + i];
        uint32_t input =
            memory->space == SPACE_BUFFER ? weft__input_at(member->kernel, memory->argument_offset) : WEFT_GRAPH_NONE;
        if (input == WEFT_GRAPH_NONE) continue;
        uint32_t fused = member->fused_inputs[input];
        memory->argument_offset = moved_offset(f, memory->argument_offset);
        if (f->fusion->inputs.items[fused].is_size) {
            f->size_offsets[i] = memory->argument_offset;
        } else if (weft__takes_buffer(member->kernel, input)) {
            if (!f->input_memories[fused]) f->input_memories[fused] = numbers[i];
            numbers[i] = f->input_memories[fused];
        }
    }
    return f->scratch.failed ? NULL : numbers;
}

// Yields its function, or 0 if memory ran out.
static uint32_t add_member(fuser *f) {
    const weft__summary *summary = weft__summary_of(member_of(f)->kernel, NULL);
    uint32_t first_function = f->unit->functions.count ? f->unit->functions.count : 1;
    f->first_memory = f->unit->memories.count;
    f->entry = summary ? weft__unit_import(f->unit, &summary->unit, summary->unit.kernel, false) : 0;
    const uint32_t *memories = f->entry ? move_memories(f) : NULL;
    for (uint32_t number = first_function; memories && number <= f->entry && !f->pass.error; number++) {
        weft__function *function = &f->unit->functions.items[number];
        if (function->external) continue;
        for (weft__instr *instr = function->code.instrs; instr < function->code.instrs + function->code.count;
             instr++) {
            instr->position = 0;
            if (instr->op == OP_ARGUMENT) instr->immediate = moved_offset(f, instr->immediate);
            if (instr->op == OP_ROOT) instr->link = memories[instr->link - f->first_memory];
        }
        f->pass.function = number;
        weft__rewrite(&f->pass, visit, f);
    }
    return memories && !f->pass.error && !f->pass.scratch.failed ? f->entry : 0;
}

// ---- The module ----

// A call would not do: only a variable that stays within one function becomes a value.
static void write_body(fuser *f, weft__writer *w, uint32_t function) {
    weft__rewriter body = {.pass = &f->pass, .w = w, .old = f->unit->functions.items[function].code};
    body.map = WEFT__NEW(&f->pass.scratch, weft__ref, body.old.count);
    weft__ref last = weft__previous_statement(&body.old, body.old.count);
    if (body.map) weft__copy_range(&body, 1, body.old.instrs[last].op == OP_RETURN ? last : body.old.count);
}

static uint32_t add_kernel(fuser *f, const char *name, const uint32_t *functions) {
    uint32_t kernel = weft__unit_add_function(f->unit, (weft__function){.name = name});
    if (!kernel) return 0;
    weft__writer w;
    weft__writer_begin(&w, f->unit, NULL, 0);
    for (uint32_t i = 0; i < f->fusion->cell_sizes.count; i++) {
        weft__ref root = weft__write_root(&w, f->cells[i]);
        weft__write(&w, (weft__instr){.op = OP_CLEAR, .args = &root, .arg_count = 1});
    }
    for (uint32_t i = 0; i < f->fusion->member_count; i++) write_body(f, &w, functions[i]);
    w.failed |= f->pass.scratch.failed;
    weft__write_return(&w, NULL, 0);
    return weft__writer_finish(&w, &f->unit->functions.items[kernel].code) ? kernel : 0;
}

static bool fill_module(fuser *f) {
    const weft__fusion *fusion = f->fusion;
    weft__arena *arena = &f->module->arena;
    weft_signature signature = {.name = fused_name(fusion, arena)};
    uint32_t functions[WEFT__MAX_FUSED_KERNELS] = {0};
    f->inputs = WEFT__NEW(arena, weft__parameter, fusion->inputs.count);
    f->input_memories = WEFT__NEW(&f->scratch, uint32_t, fusion->inputs.count);
    f->cells = WEFT__NEW(&f->scratch, uint32_t, fusion->cell_sizes.count);
    // With the blank in place, a member's first memory is simply the next.
    if (arena->failed || f->scratch.failed ||
        !WEFT__PUSH(&f->unit->arena, f->unit->memories, (weft__memory){.name = ""}))
        return false;
    lay_out_inputs(f, &signature);
    choose_block(fusion, &signature);
    for (uint32_t i = 0; i < fusion->cell_sizes.count; i++) {
        weft__memory cell = {SPACE_LOCAL, "cell", weft__align_up(fusion->cell_sizes.items[i], 16), .alignment = 16};
        f->cells[i] = weft__unit_add_memory(f->unit, cell);
        if (!f->cells[i]) return false;
    }
    for (f->member = 0; f->member < fusion->member_count; f->member++) {
        functions[f->member] = add_member(f);
        if (!functions[f->member]) return false;
    }
    signature.function = add_kernel(f, signature.name, functions);
    return signature.function && WEFT__PUSH(arena, f->module->kernels, signature) && !arena->failed;
}

// The members have bound their captures already, and keep only the packed form.
static const weft_binding *rebind_captures(fuser *f) {
    const weft__fusion *fusion = f->fusion;
    weft_binding *bindings = WEFT__NEW(&f->scratch, weft_binding, fusion->inputs.count - fusion->parameter_count);
    for (uint32_t i = fusion->parameter_count; bindings && i < fusion->inputs.count; i++) {
        const weft_kernel *kernel = fusion->members[fusion->inputs.items[i].member].kernel;
        const weft__input *input = &kernel->inputs[fusion->inputs.items[i].input];
        weft_arg value = {
            WEFT_ARG_BYTES, (uint32_t)input->element.size, {.bytes = kernel->captures->block + input->offset}};
        for (uint32_t k = 0; k < kernel->captures->use_count; k++) {
            const weft__use *use = &kernel->captures->uses[k];
            weft_buffer *handle = use->input == input ? weft__arena_allocate(&f->scratch, 1, sizeof *handle + 1) : NULL;
            if (!handle) continue;
            weft__span span = weft__span_of_use(kernel, use);
            *handle = (weft_buffer){.storage = use->storage,
                                    .offset = span.begin - weft__storage_place(use->storage, 0),
                                    .size = span.end - span.begin,
                                    .element = weft__element_of(NULL)};
            value = weft__arg_buffer(handle);
        }
        bindings[i - fusion->parameter_count] = (weft_binding){f->inputs[i].name, value};
    }
    return f->scratch.failed ? NULL : bindings;
}

static weft_kernel *compile(const weft__fusion *fusion, weft_error **error) {
    const weft_kernel *first = fusion->members[0].kernel;
    fuser f = {.fusion = fusion, .module = weft__allocate(sizeof(weft_module)), .next = fusion->redirects.items};
    if (!f.module) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__references_init(&f.module->references);
    f.unit = &f.module->unit;
    f.pass =
        (weft__pass){.unit = f.unit, .target = &first->device->native->processor.target, .options = &first->options};
    weft__float_mode mode = weft__float_mode_enter();
    const weft_binding *captures = fill_module(&f) ? rebind_captures(&f) : NULL;
    weft__float_mode_leave(mode);
    weft_kernel_desc desc = {.struct_size = sizeof desc,
                             .module = f.module,
                             .fast_math = first->options.fast_math,
                             .unchecked = first->options.unchecked,
                             .unoptimized = first->options.unoptimized,
                             .tuning = first->stress ? WEFT_TUNING_AUTO : first->tuning,
                             .captures = captures,
                             .capture_count = f.module->captures.count};
    for (uint32_t i = 0; i < fusion->member_count; i++) {
        if (fusion->members[i].kernel->tuning == WEFT_TUNING_NEVER) desc.tuning = WEFT_TUNING_NEVER;
        desc.no_cache |= fusion->members[i].kernel->no_cache;
        desc.storages |= fusion->members[i].kernel->first.storages;
    }
    weft_kernel *kernel = captures ? weft_kernel_compile(first->device, &desc, error) : NULL;
    if (!captures) weft__fail_memory(error);
    weft_error_release(f.pass.error);
    weft__arena_free(&f.pass.scratch);
    weft__arena_free(&f.scratch);
    weft_module_release(f.module);
    return kernel;
}

// ---- The cache ----

static weft_kernel *find_kernel(const weft__fusion *fusion, const weft__fusion_cache *cache) {
    for (const fused_kernel *known = cache->first; known; known = known->next)
        if (!memcmp(&known->key, &fusion->key, sizeof known->key)) return known->kernel;
    return NULL;
}

bool weft__fusion_is_cached(const weft__fusion *fusion, const weft__fusion_cache *cache) {
    return find_kernel(fusion, cache) != NULL;
}

weft_kernel *weft__fusion_kernel(const weft__fusion *fusion, weft__fusion_cache *cache, weft_error **error) {
    if (weft__pending(error)) return NULL;
    weft_kernel *known = find_kernel(fusion, cache);
    if (known) return known;
    fused_kernel *made = weft__allocate(sizeof *made + fusion->member_count * sizeof(weft_kernel *));
    weft_kernel *kernel = made ? compile(fusion, error) : NULL;
    if (!kernel) {
        if (!made) weft__fail_memory(error);
        weft__free(made);
        return NULL;
    }
    *made = (fused_kernel){cache->first, fusion->key, kernel, fusion->member_count};
    for (uint32_t i = 0; i < fusion->member_count; i++)
        weft_kernel_retain(made->members[i] = fusion->members[i].kernel);
    cache->first = made;
    return kernel;
}

void weft__fusion_cache_free(weft__fusion_cache *cache) {
    while (cache->first) {
        fused_kernel *known = cache->first;
        cache->first = known->next;
        weft_kernel_release(known->kernel);
        for (uint32_t i = 0; i < known->member_count; i++) weft_kernel_release(known->members[i]);
        weft__free(known);
    }
}
