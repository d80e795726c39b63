// The state of one run of the C front end, and its limits.
//
// The preprocessor turns the source into one array of tokens. The parser reads the file-scope declarations, stepping
// over function bodies, which is why functions may come in any order. Then each body that is wanted is parsed to a tree
// and lowered through the public builder, which does the typing and the constant folding.
//
// The first error stays in the builder. After it the parser sees only the end of the input, any function may give NULL
// or 0, and everything unwinds by plain returns.
#ifndef WEFT_FRONT_C_COMPILER_H
#define WEFT_FRONT_C_COMPILER_H

#include "base/map.h"
#include "front/c/token.h"

// docs/language.md lists these.
enum {
    MAX_SOURCE_BYTES = 64 << 20, // counting a file each time it is included
    MAX_TOKENS = 2 << 20,
    MAX_NAMES = 1 << 19,
    MAX_STRING_BYTES = 8 << 20,
    MAX_TOKEN_BYTES = UINT16_MAX,
    MAX_EXPANSION = 16 << 20, // tokens that macros move, and bytes that # and ## make
    MAX_INCLUDE_DEPTH = 64,
    MAX_INCLUDES = 10000,
    MAX_MACRO_PARAMETERS = 1024,
    MAX_NESTING = 256,
    MAX_TYPE_DEPTH = 32,
    MAX_OVERLOADS = 256,
    MAX_PARAMETERS = 256,
    MAX_TEMPLATE_PARAMETERS = 16,
    MAX_INSTANCE_DEPTH = 64,
    MAX_INSTANCES = 16384,
    MAX_CONSTANT_BYTES = 256 << 20,
};

typedef struct c_tokens {
    c_token *items; // on the heap
    uint32_t count, capacity;
} c_tokens;

struct c_compiler {
    weft_builder *b;
    const weft_source_desc *source;
    weft__arena arena;
    weft__map names;
    bool stopped; // by an error. One raised by the builder shows here after failed()
    uint32_t nesting;
    uint32_t deepest; // that nesting has been checked for

    // Parsing.
    c_tokens tokens; // ends with TOKEN_END
    const c_token *token;
    const c_token *half_taken; // a `>>` whose first half has closed a `<`
    struct c_symbol *newest_symbol;
    uint32_t scope_depth;          // 0 at file scope
    weft__map records;             // by struct type
    weft__map members, methods;    // by struct type and name
    weft__map declared_types;      // by the builder's type
    const weft_type *void_pointee; // what a `void *` points to
    struct c_block *block;         // where statements go
    struct c_switch *open_switch;
    uint32_t open_loops;
    WEFT__LIST(struct c_subobject) subobjects; // a stack, for initialisers
    uint64_t constant_bytes;
    const c_name *last_defined; // of the functions at file scope

    // Templates.
    weft__map instances;               // by template and arguments
    const struct c_instance *instance; // whose source is being read
    uint64_t reread_tokens;
    bool in_pattern;

    // Lowering.
    struct c_function *function; // also while its body is parsed
    struct c_symbol **parameters;
    WEFT__LIST(struct c_function *) wanted;               // the functions to build, in order
    void (*make_external)(weft_builder *, weft_function); // takes functions with no body, if those are allowed
    bool only_reached;                                    // a function is wanted only once it is called
    bool fusing;
    bool probing; // code goes to a function that nothing calls: only types and constants matter
    bool in_formula;
    uint32_t formula_uses; // so far, not counting those in another formula
};

void weft__c_fail_as(c_compiler *c, weft_status status, c_position position, const char *format, ...) WEFT__PRINTF(4);
#define FAIL(c, position, ...) weft__c_fail_as(c, WEFT_ERR_COMPILE, position, __VA_ARGS__)
#define FAIL_LIMIT(c, position, ...) weft__c_fail_as(c, WEFT_ERR_LIMIT, position, __VA_ARGS__)
#define FAIL_UNSUPPORTED(c, position, ...) weft__c_fail_as(c, WEFT_ERR_UNSUPPORTED, position, __VA_ARGS__)
void weft__c_fail_memory(c_compiler *c);

// Whether there is an error, the front end's or the builder's.
bool weft__c_failed(c_compiler *c);
static inline bool failed(c_compiler *c) { return c->stopped || weft__c_failed(c); }

// Zeroed. NULL on failure, and once the run has stopped: so a result also says that all before it went well.
void *weft__c_allocate(c_compiler *c, size_t count, size_t size);
#define NEW(c, type) ((type *)weft__c_allocate(c, 1, sizeof(type)))
#define PUSH(c, list, ...) (WEFT__PUSH(&(c)->arena, list, __VA_ARGS__) ? (void)0 : weft__c_fail_memory(c))

// The key's place in `map`, or NULL on failure.
void **weft__c_slot(c_compiler *c, weft__map *map, const void *key, size_t size);

// Every recursion that follows the input passes through these. Leave only if entering succeeded.
bool weft__c_enter(c_compiler *c, c_position position);
static inline void leave(c_compiler *c) { c->nesting--; }

// Fails unless there is room for this many more levels: the parser may lower a tree from wherever it stands.
void weft__c_check_depth(c_compiler *c, uint32_t levels, c_position position);

static inline void locate(c_compiler *c, c_position position) {
    weft_builder_set_position(c->b, position.file, position.line, position.column);
}

// Fills `c->tokens` from `c->source`.
void weft__c_preprocess(c_compiler *c);

// The built-in header that defines the macro `name`, or NULL.
const char *weft__c_header_defining(const char *name);

#endif
