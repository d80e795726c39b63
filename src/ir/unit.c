// Units: adding to them, walking their calls, copying between them, and their digest.
#include "base/text.h"
#include "ir/ir.h"
#include "ir/launch.h"

#include <string.h>

void weft__code_free(weft__code *code) {
    weft__free(code->instrs);
    weft__arena_free(&code->arena);
    *code = (weft__code){0};
}

bool weft__code_copy(weft__code *to, const weft__code *from) {
    to->instrs = weft__allocate(from->count * sizeof *to->instrs);
    for (; to->instrs && to->count < from->count; to->count++) {
        weft__instr instr = from->instrs[to->count];
        if (instr.arg_count) instr.args = weft__arena_copy(&to->arena, instr.args, instr.arg_count * sizeof(weft__ref));
        to->instrs[to->count] = instr;
    }
    if (to->instrs && !to->arena.failed) return true;
    weft__code_free(to);
    return false;
}

uint32_t weft__follower_count(const weft__code *code, weft__ref ref) {
    weft__op follower = ref == 0 || code->instrs[ref].op == OP_LOOP ? OP_PARAM : OP_RESULT;
    uint32_t count = 0;
    while (ref + count + 1 < code->count && code->instrs[ref + count + 1].op == follower) count++;
    return count;
}

uint32_t weft__most_block_threads(const weft__unit *unit) {
    const uint32_t *size = unit->block_size;
    return size[0] ? size[0] * size[1] * size[2] : WEFT__MAX_BLOCK_THREADS;
}

static const char *copy_name(weft__unit *unit, const char *name) {
    return name ? weft__arena_duplicate(&unit->arena, name) : "";
}

uint32_t weft__unit_add_function(weft__unit *unit, weft__function function) {
    function.name = copy_name(unit, function.name);
    function.param_types = weft__arena_copy(&unit->arena, function.param_types, function.param_count);
    function.result_types = weft__arena_copy(&unit->arena, function.result_types, function.result_count);
    function.code = (weft__code){0};
    if (unit->arena.failed) return 0;
    if (!unit->functions.count && !WEFT__PUSH(&unit->arena, unit->functions, (weft__function){.name = ""})) return 0;
    return WEFT__PUSH(&unit->arena, unit->functions, function) ? unit->functions.count - 1 : 0;
}

uint32_t weft__unit_add_memory(weft__unit *unit, weft__memory memory) {
    memory.name = copy_name(unit, memory.name);
    if (memory.data) memory.data = weft__arena_copy(&unit->arena, memory.data, memory.size);
    if (unit->arena.failed) return 0;
    if (!unit->memories.count && !WEFT__PUSH(&unit->arena, unit->memories, (weft__memory){.name = ""})) return 0;
    return WEFT__PUSH(&unit->arena, unit->memories, memory) ? unit->memories.count - 1 : 0;
}

void weft__unit_free(weft__unit *unit) {
    for (uint32_t i = 0; i < unit->functions.count; i++) weft__code_free(&unit->functions.items[i].code);
    weft__arena_free(&unit->arena);
    *unit = (weft__unit){0};
}

typedef struct call_walk {
    uint32_t *order, *path, count;
    weft__ref *resume; // by function: how far it is scanned; 0 until it is met
} call_walk;

static void walk_calls(const weft__unit *unit, call_walk *walk, uint32_t function) {
    uint32_t depth = 0;
    walk->path[depth++] = function;
    walk->resume[function] = 1;
    while (depth) {
        uint32_t current = walk->path[depth - 1];
        const weft__code *code = &unit->functions.items[current].code;
        if (walk->resume[current] >= code->count) {
            walk->order[walk->count++] = current;
            depth--;
            continue;
        }
        const weft__instr *instr = &code->instrs[walk->resume[current]++];
        if (instr->op == OP_CALL && !walk->resume[instr->link]) {
            walk->resume[instr->link] = 1;
            walk->path[depth++] = instr->link;
        }
    }
}

static uint32_t *list_reached(const weft__unit *unit, uint32_t function, bool with_derivatives, weft__arena *arena,
                              uint32_t *count) {
    uint32_t total = unit->functions.count;
    call_walk walk = {.order = WEFT__NEW(arena, uint32_t, total)};
    walk.path = WEFT__NEW(arena, uint32_t, total);
    walk.resume = WEFT__NEW(arena, weft__ref, total);
    *count = 0;
    if (!walk.order || !walk.path || !walk.resume) return NULL;
    walk_calls(unit, &walk, function);
    for (uint32_t i = 0; with_derivatives && i < walk.count; i++) {
        uint32_t derivative = unit->functions.items[walk.order[i]].derivative;
        if (derivative && !walk.resume[derivative]) walk_calls(unit, &walk, derivative);
    }
    *count = walk.count;
    return walk.order;
}

uint32_t *weft__unit_call_order(const weft__unit *unit, uint32_t function, weft__arena *arena, uint32_t *count) {
    return list_reached(unit, function, false, arena, count);
}

uint32_t *weft__unit_reach(const weft__unit *unit, uint32_t function, weft__arena *arena, uint32_t *count) {
    return list_reached(unit, function, true, arena, count);
}

typedef struct importer {
    weft__unit *to;
    const weft__unit *from;
    uint32_t *functions, *memories; // their numbers in `to`
    bool is_library;
} importer;

static bool import_code(importer *im, const weft__code *from, weft__code *to) {
    if (!weft__code_copy(to, from)) return false;
    for (weft__instr *instr = to->instrs; instr < to->instrs + to->count; instr++) {
        if (im->is_library) instr->position = 0, instr->flags &= ~FLAG_CAST;
        if (instr->op == OP_CALL) instr->link = im->functions[instr->link];
        if (instr->op != OP_ROOT) continue;
        uint32_t *memory = &im->memories[instr->link];
        if (!*memory) *memory = weft__unit_add_memory(im->to, im->from->memories.items[instr->link]);
        instr->link = *memory;
    }
    return !im->to->arena.failed;
}

static uint32_t find_shared_copy(const weft__unit *unit, const weft__function *wanted) {
    for (uint32_t i = 1; wanted->noinline && i < unit->functions.count; i++) {
        const weft__function *function = &unit->functions.items[i];
        if (function->from_library && function->noinline && strcmp(function->name, wanted->name) == 0) return i;
    }
    return 0;
}

static uint32_t import_function(importer *im, weft__function function) {
    uint32_t number = im->is_library ? find_shared_copy(im->to, &function) : 0;
    if (number) return number;
    function.from_library |= im->is_library;
    number = weft__unit_add_function(im->to, function);
    return number && import_code(im, &function.code, &im->to->functions.items[number].code) ? number : 0;
}

uint32_t weft__unit_import(weft__unit *to, const weft__unit *from, uint32_t function, bool is_library) {
    weft__arena scratch = {0};
    importer im = {to, from, WEFT__NEW(&scratch, uint32_t, from->functions.count),
                   WEFT__NEW(&scratch, uint32_t, from->memories.count), is_library};
    uint32_t count, imported = 0;
    const uint32_t *order = weft__unit_reach(from, function, &scratch, &count);
    for (uint32_t i = 0; !scratch.failed && i < count; i++) {
        imported = im.functions[order[i]] = import_function(&im, from->functions.items[order[i]]);
        if (!imported) break;
    }
    for (uint32_t i = 0; imported && i < count; i++)
        to->functions.items[im.functions[order[i]]].derivative =
            im.functions[from->functions.items[order[i]].derivative];
    if (imported) imported = im.functions[function];
    weft__arena_free(&scratch);
    return imported;
}

#define APPEND_WORDS(bytes, ...) weft__text_append(bytes, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static void append_function(weft__text *bytes, const weft__function *function, bool with_positions) {
    APPEND_WORDS(bytes, function->param_count, function->result_count, function->noinline, function->code.count,
                 function->derivative);
    if (function->external) weft__text_append(bytes, function->name, strlen(function->name) + 1);
    weft__text_append(bytes, function->param_types, function->param_count);
    weft__text_append(bytes, function->result_types, function->result_count);
    for (weft__ref ref = 0; ref < function->code.count; ref++) {
        const weft__instr *instr = &function->code.instrs[ref];
        weft__text_append(bytes, (uint8_t[]){instr->op, instr->type, instr->access, instr->flags}, 4);
        APPEND_WORDS(bytes, instr->alignment, instr->link, instr->immediate, instr->arg_count,
                     with_positions ? instr->position : 0);
        weft__text_append(bytes, instr->args, instr->arg_count * sizeof(weft__ref));
    }
}

bool weft__unit_digest(const weft__unit *unit, bool with_positions, weft__digest *digest) {
    weft__text bytes = {0};
    APPEND_WORDS(&bytes, unit->kernel, unit->block_size[0], unit->block_size[1], unit->block_size[2],
                 unit->argument_size, unit->cooperative, unit->tuned, unit->scalar, unit->memories.count,
                 unit->functions.count);
    for (uint32_t i = 1; i < unit->memories.count; i++) {
        const weft__memory *memory = &unit->memories.items[i];
        APPEND_WORDS(&bytes, memory->space, memory->size, memory->alignment, memory->argument_offset,
                     memory->unchanging, memory->is_reinterpreted);
        if (memory->data) weft__text_append(&bytes, memory->data, memory->size);
    }
    for (uint32_t i = 1; i < unit->functions.count; i++)
        append_function(&bytes, &unit->functions.items[i], with_positions);
    bool complete = !bytes.failed;
    if (complete) *digest = weft__digest_of(bytes.data, bytes.size);
    weft__text_free(&bytes);
    return complete;
}
