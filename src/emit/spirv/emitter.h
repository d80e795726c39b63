// What the parts of the SPIR-V emitter share.
//
// A module's sections grow side by side, and are joined at the end. Every integer type is unsigned, as each instruction
// says how it reads its operands. When memory runs out ids go on being given, and the result is thrown away.
#ifndef WEFT_EMIT_SPIRV_EMITTER_H
#define WEFT_EMIT_SPIRV_EMITTER_H

#include "base/map.h"
#include "emit/runs.h"
#include "emit/spirv/codes.h"
#include "emit/spirv/spirv.h"

#include <weft/device.h>

typedef uint32_t weft__id; // 0 is none

// In the order that a module has them.
typedef enum weft__spirv_section {
    SECTION_CAPABILITIES,
    SECTION_EXTENSIONS,
    SECTION_HEAD,
    SECTION_STRINGS,
    SECTION_DECORATIONS,
    SECTION_GLOBALS,
    SECTION_FUNCTIONS,
    SECTION_BODY, // of the function being written, whose first block grows in SECTION_FUNCTIONS meanwhile
    SECTION_COUNT
} weft__spirv_section;

// A memory is either reached by its address, or is a variable: an array of cells.
typedef struct weft__spirv_memory {
    weft__id variable;
    uint32_t storage;      // the variable's class
    weft__type cell;       // I32, or I64 if it has such atomics
    uint64_t table_offset; // of a constant that is no variable
    weft__id address;      // as `address_function` knows it
    uint32_t address_function;
} weft__spirv_memory;

typedef struct weft__spirv_emitter {
    const weft__unit *unit;
    const weft_module *lines;
    uint32_t features;
    weft_error *error;
    weft__arena arena;

    weft__text sections[SECTION_COUNT];
    weft__spirv_section section; // where VALUE() and STATEMENT() write
    weft__id last_id;
    weft__map declared;
    WEFT__LIST(weft__id) interface; // every global variable
    weft__id types[TYPE_COUNT], glsl, push_constants, block_extents[2];
    weft__id *functions;
    weft__spirv_memory *memories;
    bool needs_coherence, has_loop, uses_warps, parts_comparisons;
    uint32_t parted_comparisons;

    // Of the function being written.
    uint32_t function;
    const weft__code *code;
    weft__arena scratch;
    weft__id *values;
    weft__runs runs;
    struct weft__spirv_construct *constructs;
    weft__id block;    // the label of the one being written
    uint32_t position; // of its last OpLine
} weft__spirv_emitter;

// An array and its length, as two arguments.
#define WORDS(...) (const uint32_t[]){__VA_ARGS__}, sizeof((const uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t)

// ---- words.c ----

static inline weft__id weft__spirv_id(weft__spirv_emitter *e) { return ++e->last_id; }

void weft__spirv_put(weft__spirv_emitter *e, weft__spirv_section section, uint32_t opcode, const uint32_t *operands,
                     size_t count);
#define PUT(e, section, opcode, ...) weft__spirv_put(e, section, opcode, WORDS(__VA_ARGS__))
#define STATEMENT(e, opcode, ...) weft__spirv_put(e, (e)->section, opcode, WORDS(__VA_ARGS__))

// An instruction with a string, after the operand `first` unless that is 0. Only ASCII is kept.
void weft__spirv_put_string(weft__spirv_emitter *e, weft__spirv_section section, uint32_t opcode, uint32_t first,
                            const char *string);

// An instruction that has a result.
weft__id weft__spirv_value(weft__spirv_emitter *e, uint32_t opcode, weft__id type, const uint32_t *operands,
                           size_t count);
#define VALUE_OF(e, opcode, type_id, ...) weft__spirv_value(e, opcode, type_id, WORDS(__VA_ARGS__))
#define VALUE(e, opcode, type, ...) VALUE_OF(e, opcode, weft__spirv_type(e, type), __VA_ARGS__)

// The id that is kept under this key, which is 0 at first. The pointer lasts as long as the emitter.
weft__id *weft__spirv_slot(weft__spirv_emitter *e, const uint32_t *key, size_t count);

// A type, or with `type` a constant. Each is declared once.
weft__id weft__spirv_declare(weft__spirv_emitter *e, uint32_t opcode, weft__id type, const uint32_t *operands,
                             size_t count);
#define TYPE(e, opcode, ...) weft__spirv_declare(e, opcode, 0, WORDS(__VA_ARGS__))

weft__id weft__spirv_type(weft__spirv_emitter *e, weft__type type); // U8 and U16 only for memory
weft__id weft__spirv_constant(weft__spirv_emitter *e, weft__type type, uint64_t bits);
static inline weft__id weft__spirv_word(weft__spirv_emitter *e, uint32_t word) {
    return weft__spirv_constant(e, TYPE_I32, word);
}

weft__id weft__spirv_variable(weft__spirv_emitter *e, uint32_t storage, weft__id type, weft__id initial);
void weft__spirv_capability(weft__spirv_emitter *e, uint32_t capability);
void weft__spirv_extension(weft__spirv_emitter *e, uint32_t key, const char *name); // `key` is any number it brings

// Refuses the kernel unless the device has the feature.
void weft__spirv_require(weft__spirv_emitter *e, uint32_t feature, weft_device_key key, const char *what);
void weft__spirv_cannot_spell(weft__spirv_emitter *e, const char *what);

weft__id weft__spirv_hidden_zero(weft__spirv_emitter *e, weft__type type); // which the driver cannot see to be 0
weft__id weft__spirv_hide(weft__spirv_emitter *e, weft__type type, weft__id integer); // adds that zero
weft__id weft__spirv_ref(weft__spirv_emitter *e, weft__ref ref);
void weft__spirv_start_block(weft__spirv_emitter *e, weft__id label);

// ---- arithmetic.c ----

// Any op that computes a value from its args, the last of which has `arg_type`. 0 if SPIR-V has no spelling for it.
weft__id weft__spirv_compute(weft__spirv_emitter *e, weft__op op, weft__type type, weft__type arg_type,
                             const weft__id *args);
weft__id weft__spirv_arithmetic(weft__spirv_emitter *e, const weft__instr *instr);

// Between integers, or to or from a float of the same width.
weft__id weft__spirv_convert(weft__spirv_emitter *e, weft__type to, weft__type from, weft__id x);
weft__id weft__spirv_with(weft__spirv_emitter *e, uint32_t opcode, weft__type type, weft__id x, uint64_t bits);
weft__id weft__spirv_join(weft__spirv_emitter *e, weft__id low, weft__id high); // two i32s as an i64

// ---- comparisons.c ----

bool weft__spirv_parts_comparisons(const weft__unit *unit, uint32_t features);

// Disguises one of the `args` of a comparison that the driver might join with another.
void weft__spirv_part_comparison(weft__spirv_emitter *e, const weft__instr *instr, weft__id *args);

// ---- memory.c ----

void weft__spirv_declare_memories(weft__spirv_emitter *e, weft__text *tables);
weft__id weft__spirv_argument(weft__spirv_emitter *e, weft__type access, uint32_t offset);
weft__id weft__spirv_load(weft__spirv_emitter *e, weft__id type, weft__id address, uint32_t alignment); // of a constant
void weft__spirv_write_access(weft__spirv_emitter *e, weft__ref ref);
void weft__spirv_write_clear(weft__spirv_emitter *e, weft__ref ref);
void weft__spirv_check_loop_cap(weft__spirv_emitter *e); // at the end of the kernel

// ---- threads.c ----

void weft__spirv_declare_block(weft__spirv_emitter *e);

// Where a thread is, and what threads do together. Yields the value, if it has one.
weft__id weft__spirv_thread_op(weft__spirv_emitter *e, const weft__instr *instr);

// ---- rays.c ----

// A call of a native function. False for one that it does not know.
bool weft__spirv_write_native(weft__spirv_emitter *e, weft__ref ref);

// ---- function.c ----

void weft__spirv_write_function(weft__spirv_emitter *e, uint32_t function);

#endif
