// The IR: structured SSA on scalars, stored flat.
//
// A function is one array of instructions in program order, with markers where regions open and close, and a value is
// the index of its instruction. So a pass is a loop, not a recursion, and it makes its changes by writing a new array
// (writer.h). A value is visible from its definition to the end of its region; it leaves as an argument of an exit.
// Narrow integers and halves exist only in memory: in between they are i32s.
#ifndef WEFT_IR_IR_H
#define WEFT_IR_IR_H

#include "base/error.h"
#include "base/hash.h"

typedef uint32_t weft__ref; // 0 is no value

// A value has one of the types up to F64. The rest are what an access can find in memory.
typedef enum weft__type {
    TYPE_VOID,
    TYPE_BOOL,
    TYPE_I32,
    TYPE_I64,
    TYPE_F32,
    TYPE_F64,
    TYPE_I8, // loaded into an i32 with its sign; U8 and U16 with zeros. A store keeps the low bits
    TYPE_U8,
    TYPE_I16,
    TYPE_U16,
    TYPE_COUNT
} weft__type;

const char *weft__type_text(weft__type type);
uint32_t weft__type_bytes(weft__type type);
static inline bool weft__is_float(weft__type type) { return type == TYPE_F32 || type == TYPE_F64; }
static inline bool weft__is_integer(weft__type type) { return type == TYPE_I32 || type == TYPE_I64; }
static inline weft__type weft__loaded_type(weft__type access) { return access > TYPE_F64 ? TYPE_I32 : access; }

// Every bit that a value of the type has.
static inline uint64_t weft__type_mask(weft__type type) {
    return type == TYPE_BOOL ? 1 : type == TYPE_I64 || type == TYPE_F64 ? UINT64_MAX : UINT32_MAX;
}

static inline int64_t weft__signed(weft__type type, uint64_t bits) {
    return type == TYPE_I32 ? (int32_t)bits : (int64_t)bits;
}

typedef enum weft__op {
#define OP(id, text, arity, rule, flags, evaluator) OP_##id,
#include "ir/ops.def"
#undef OP
    OP_COUNT
} weft__op;

typedef enum weft__rule {
    RULE_SPECIAL, // the validator knows it by name
    RULE_AXIS,
    RULE_SAME_NUMBER,
    RULE_SAME_INTEGER,
    RULE_SAME_I32,
    RULE_SAME_BITS, // integers or bools
    RULE_SAME_FLOAT,
    RULE_COMPARE,
    RULE_COMPARE_INTEGER,
    RULE_SELECT,
    RULE_WIDEN,
    RULE_NARROW,
    RULE_TO_FLOAT,
    RULE_TO_INTEGER,
    RULE_RESIZE_FLOAT,
    RULE_BITCAST,
    RULE_TO_HALF,
    RULE_FROM_HALF,
} weft__rule;

enum {
    IS_PURE = 1, // depends on its args alone and cannot fail, so it may be moved, shared or dropped
    IS_COMMUTATIVE = 2,
    IS_COSTLY = 4,
    IS_LITERAL = 8,
    IS_OPENER = 16,
    IS_TERMINATOR = 32,
    IS_ACCESS = 64,
    IS_EFFECT = 128,
    IS_LIBRARY = 256,
    IS_ATOMIC = 512,
    IS_CONVERGENT = 1024, // depends on which threads run it together, so it stays under the same conditions
};

typedef struct weft__op_info {
    const char *text;
    int arity;
    weft__rule rule;
    uint32_t traits;
} weft__op_info;

const weft__op_info *weft__op_info_of(weft__op op);
static inline bool weft__op_is(weft__op op, uint32_t traits) { return weft__op_info_of(op)->traits & traits; }

// The op by which an atomic combines the old value with its own. NOP for the two exchanges.
weft__op weft__atomic_arithmetic(weft__op atomic);

// Whether `op` can yield `type` from args of `arg_types`. Not for RULE_SPECIAL.
bool weft__op_accepts(weft__op op, weft__type type, const weft__type *arg_types);

enum {
    FLAG_VOLATILE = 1,     // an access that stays as it is, and is coherent across blocks
    FLAG_DEFINED = 2,      // a division or shift whose right arg is one that any hardware accepts
    FLAG_APPROXIMATE = 4,  // an f32 div, sqrt, rsqrt, exp2, log2, sin or cos that the target spells itself
    FLAG_RARE = 8,         // an `if` whose condition is seldom true
    FLAG_SMALL_INDEX = 16, // an access to a memory of at most 2^30 times its scale, with an index below 2^31
    FLAG_UNIFORM = 32,     // a load between two barriers that gives the whole block one value, to branch on
    FLAG_SCRATCH = 64,     // a CLEAR whose zeros are never read, so an emitter need not write them
    FLAG_CAST = 128,       // until lower_autodiff: a root whose memory is then read as another type
};

enum { ACCESS_ROOT, ACCESS_INDEX, ACCESS_GUARD, ACCESS_VALUE, ACCESS_EXPECTED }; // the args of an access

// ops.def says what `link` and `immediate` mean to each op. Fields that an op does not use are 0.
typedef struct weft__instr {
    uint8_t op;     // weft__op
    uint8_t type;   // of its value
    uint8_t access; // the type in memory, for an access or an ARGUMENT
    uint8_t flags;
    uint32_t alignment; // of the address of an access, whenever its guard holds; 1 to 16
    uint32_t link;
    uint32_t position; // in its module's table of source positions; 0 is nowhere
    uint64_t immediate;
    const weft__ref *args;
    uint32_t arg_count;
} weft__instr;

// instrs[0] is a NOP, so that ref 0 can be read. The function's PARAMs come next. NOPs may stand anywhere but among
// PARAMs and RESULTs.
typedef struct weft__code {
    weft__instr *instrs;
    uint32_t count;
    weft__arena arena; // the args
} weft__code;

void weft__code_free(weft__code *code);
bool weft__code_copy(weft__code *to, const weft__code *from); // `to` is empty, and stays so if memory runs out

// How many PARAMs follow a LOOP (or ref 0), or RESULTs an END or CALL. They are at `ref` + 1 and on.
uint32_t weft__follower_count(const weft__code *code, weft__ref ref);

static inline bool weft__is_const(const weft__code *code, weft__ref ref) { return code->instrs[ref].op == OP_CONST; }

static inline bool weft__is_const_of(const weft__code *code, weft__ref ref, uint64_t bits) {
    return weft__is_const(code, ref) && code->instrs[ref].immediate == bits;
}

// The memory that `root` names, or 0 if it is null or not known until the kernel runs.
static inline uint32_t weft__known_root(const weft__code *code, weft__ref root) {
    return code->instrs[root].op == OP_ROOT ? code->instrs[root].link : 0;
}

// The memory that an access or a CLEAR is known to touch. 0 for any other instruction.
static inline uint32_t weft__touched_memory(const weft__code *code, const weft__instr *instr) {
    return weft__op_is(instr->op, IS_ACCESS) || instr->op == OP_CLEAR ? weft__known_root(code, instr->args[ACCESS_ROOT])
                                                                      : 0;
}

typedef enum weft__space { SPACE_BUFFER, SPACE_CONSTANT, SPACE_LOCAL, SPACE_SHARED, SPACE_COUNT } weft__space;

// What a pointer can point into. With no recursion a thread needs one copy of each local, so locals belong to the unit
// and any function may touch them. Shared memory has one copy for each block, and starts as zeros. All but buffers
// are aligned to 16, and take a multiple of 16 bytes.
typedef struct weft__memory {
    weft__space space;
    const char *name;         // the user's text: for messages, never for code
    uint64_t size;            // in bytes; for a buffer, of one element
    uint32_t alignment;       // that a buffer's start is sure to have
    uint32_t argument_offset; // where the argument block holds a buffer's weft__buffer_argument
    const uint8_t *data;      // a constant's bytes
    bool unchanging;          // a buffer that the kernel never writes, through this name or another
    bool is_reinterpreted;    // a local whose address is cast, so that it can be read as another type
} weft__memory;

typedef struct weft__function {
    const char *name; // the user's text: for messages, never for code
    const uint8_t *param_types, *result_types;
    uint32_t param_count, result_count;
    bool noinline;
    bool from_library; // such a function, if `noinline`, has a name that no other has
    bool external;     // it has no code here: `name` is a function of src/kernels, or a native one (kernels/library.h)
    // The function that gives its derivative, until lower_autodiff; else 0. That takes its params and a seed for each
    // of its results, and yields a gradient for each of its params. Those that are no floats or halves have a bool.
    uint32_t derivative;
    weft__code code; // empty until it is defined
} weft__function;

// Functions, and the memories that they use. Zero is an empty unit. Both are numbered from 1, and item 0 is a blank.
typedef struct weft__unit {
    weft__arena arena;
    WEFT__LIST(weft__function) functions;
    WEFT__LIST(weft__memory) memories;

    const struct weft_module *module; // that its positions belong to, if that is known; for errors

    // Set once the unit holds one kernel. That is a function with no params or results.
    uint32_t kernel;
    uint32_t block_size[3]; // 0: the dispatch decides
    uint32_t argument_size; // of the argument block, with its header (launch.h)
    bool cooperative;       // its threads use shared memory, barriers or their warps; set by lower_launch
    bool tuned;             // it is only for the interior of a grid (tiling.h)
    bool scalar;            // on SIMD, its threads run one at a time

} weft__unit;

// The most threads that a block of the kernel can have.
uint32_t weft__most_block_threads(const weft__unit *unit);

// Each copies what its argument points to, code aside, and yields the new number, or 0 if memory ran out.
uint32_t weft__unit_add_function(weft__unit *unit, weft__function function);
uint32_t weft__unit_add_memory(weft__unit *unit, weft__memory memory);
void weft__unit_free(weft__unit *unit);

// The functions that `function` reaches, callees first and itself last. NULL if memory ran out. The unit has no cycle.
uint32_t *weft__unit_call_order(const weft__unit *unit, uint32_t function, weft__arena *arena, uint32_t *count);

// The same, and after those what their derivatives reach. Callees still come before their callers.
uint32_t *weft__unit_reach(const weft__unit *unit, uint32_t function, weft__arena *arena, uint32_t *count);

// Copies `function` of `from`, with every function and memory that it reaches, and yields its number in `to`, or 0 if
// memory ran out. From a library, positions are dropped, since they mean something only in their own module, and
// a `noinline` function that `to` has already is shared.
uint32_t weft__unit_import(weft__unit *to, const weft__unit *from, uint32_t function, bool is_library);

// Covers all that decides the generated code, and no name of the user's. False if memory ran out.
bool weft__unit_digest(const weft__unit *unit, bool with_positions, weft__digest *digest);

// Checks the structure, scopes and types of every function, and gives WEFT_ERR_INTERNAL with the first fault.
weft_status weft__validate(const weft__unit *unit, weft_error **error);
weft_status weft__validate_function(const weft__unit *unit, uint32_t function, weft_error **error);

#endif
