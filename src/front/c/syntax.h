// What the parser makes: declared types, symbols, and a tree for each function. Names are resolved in the tree, but
// expressions have no types yet, since the builder decides those.
#ifndef WEFT_FRONT_C_SYNTAX_H
#define WEFT_FRONT_C_SYNTAX_H

#include "front/c/compiler.h"

#include <weft/builder_image.h>
#include <weft/builder_ray.h>

// ---- Types ----
// A declaration can say what the builder's types cannot: void, a struct that is not defined yet, `const` on a variable.

typedef enum c_type_kind {
    TYPE_VOID,
    TYPE_AUTO,
    TYPE_BASIC, // a scalar, a vector, a matrix or a resource
    TYPE_STRUCT,
    TYPE_ARRAY,
    TYPE_POINTER,
    TYPE_FUNCTION,
    // Only in the pattern of a function template.
    TYPE_PARAMETER, // number `count`, which is an integer if it has a `basic` type
    TYPE_PATTERN,   // a type that takes arguments
} c_type_kind;

typedef struct c_member {
    c_name *name;
    uint32_t index; // of the member itself, or of the anonymous struct that holds it
    bool indirect, read_only;
} c_member;

typedef struct c_record {
    const c_name *tag;
    const weft_type *type; // NULL until it is defined
    WEFT__LIST(c_member) members;
    // To the builder a union is a struct of plain words, and its members are casts of a pointer to those.
    WEFT__LIST(const weft_type *) alternatives;
    const struct c_instance *instance; // if a template made it
    uint32_t depth;
    bool open; // between its braces
    bool holds_pointers, is_union;
} c_record;

// GLSL's `out` and `inout`. To the builder, such a parameter points to the caller's copy of the argument.
typedef enum c_passing { PASS_VALUE, PASS_OUT, PASS_IN_OUT } c_passing;

typedef struct c_parameter {
    c_name *name;
    const struct c_type *type;
    c_position position;
    c_passing passing;
} c_parameter;

// Of a template: a type, or else an integer.
typedef struct c_argument {
    const struct c_type *type;
    uint64_t value;
} c_argument;

typedef struct c_arguments {
    const c_argument *items;
    uint32_t count;
} c_arguments;

typedef struct c_pattern {
    const struct c_template *generic; // NULL: an image or a volume, or with several arguments a tuple
    c_arguments arguments;
} c_pattern;

typedef struct c_type {
    c_type_kind kind;
    weft_qualifiers qualifiers;
    uint32_t count;               // an array's elements (0: not given), or a function's parameters
    const struct c_type *element; // or a function's result
    union {
        const weft_type *basic;
        c_record *record;
        const c_parameter *parameters;
        const c_pattern *pattern;
        const struct c_type *extent; // the template parameter that is an array's size
    };
} c_type;

// ---- Symbols ----

typedef enum c_symbol_kind {
    SYMBOL_TYPE,
    SYMBOL_FUNCTION,
    SYMBOL_VARIABLE,
    SYMBOL_CONSTANT,
    SYMBOL_SHARED,   // `value` points to it, in every function
    SYMBOL_CAPTURE,  // `value` is it, in every function
    SYMBOL_MEMBER,   // of `this`
    SYMBOL_TEMPLATE, // of structs
} c_symbol_kind;

// A constant that the builder cannot fold, such as `log(2.0f)`. It is computed wherever it is used.
typedef struct c_formula {
    struct c_node *expression;
    WEFT__LIST(struct c_symbol *) named; // the other such constants in it
    uint32_t use;                        // the one for which its symbol's `value` was computed
} c_formula;

typedef struct c_symbol {
    c_symbol_kind kind;
    c_name *name;
    struct c_symbol *hidden, *older; // what the name meant before, and the symbol declared before
    uint32_t scope_depth;
    bool is_tag;

    const c_type *declared;      // what a type's name stands for
    struct c_function *function; // the first overload
    const struct c_template *generic;

    const weft_type *type; // NULL while an initialiser has yet to decide it
    const uint8_t *data;   // a constant's bytes
    weft_value table;      // a pointer to them, once it is needed
    weft_value value;      // a variable's value, or if it is `in_memory` a pointer to it
    c_formula *formula;    // in place of `data`
    bool read_only, is_volatile;
    bool in_memory; // it is written, or its address is taken
    bool initializing;

    // A variable that one case declares and another uses is made before the switch.
    struct c_switch *owner;
    const struct c_section *section;
    bool hoisted;
} c_symbol;

typedef uint32_t c_function_traits;
enum { TRAIT_KERNEL = 1, TRAIT_PRECISE = 2, TRAIT_NOINLINE = 4 };

typedef struct c_function {
    c_name *name;
    const char *title; // with its struct and its template's arguments
    c_position position;
    const c_type *type;
    c_function_traits traits;
    uint32_t block_size[3]; // zeros if it has none
    c_position block_size_position;
    const c_token *derivative; // the name in `derivative()`, or NULL
    const c_token *body;       // its opening brace, or NULL for a prototype
    const c_token *body_end;
    struct c_function *next_overload;

    const c_type *owner;               // the struct of a member function, whose first parameter is `this`
    const c_symbol *scope;             // the innermost symbol around it
    const struct c_instance *instance; // that it is, or is a member of
    const struct c_template *generic;  // if it is a template, and its type a pattern
    const struct c_function *pattern;  // if it is an instance of one

    // Filled in on demand, when every struct is defined.
    const weft_type *result, **parameter_types;
    weft_function id;
    bool wanted;
} c_function;

// ---- Expressions ----

typedef enum c_node_kind {
    NODE_NUMBER,
    NODE_NULL,
    NODE_NAMED_CONSTANT, // name
    NODE_SYMBOL,         // symbol
    NODE_COMPOUND,       // (type){initializer}
    NODE_UNARY,          // op left: + - ! ~
    NODE_ADDRESS,        // &left
    NODE_DEREFERENCE,    // *left
    NODE_BINARY,         // left op right, with && || and the comma
    NODE_CONDITIONAL,    // condition ? left : right
    NODE_ASSIGN,         // left op= right, where op may be 0. ++ and -- are these too
    NODE_INDEX,          // left[right]
    NODE_MEMBER,         // left.name
    NODE_CAST,           // (type)left, where no type is void
    NODE_BITCAST,        // as<type>(left)
    NODE_CONSTRUCT,      // type(left...)
    NODE_CALL,           // callee(left...)
    NODE_BUILT_IN,       // name(left...)
    NODE_METHOD,         // left.callee(the rest of left...)
    NODE_REPORT,         // print, assert, assume or unreachable, by the word in `op`: message, left...
    NODE_QUERY,          // left.name(the rest of left...) {handlers}: query
} c_node_kind;

enum {
    IS_CONSTANT = 1, // reads no variable and calls no function of the user's
    IS_INTEGER = 2,  // a constant that is plainly an integer
    IS_FLEXIBLE = 4, // made of unsuffixed float literals: a float, unless it meets a double
    HAS_EFFECTS = 8,
    NEEDS_PLACE = 16,      // a symbol whose address is wanted
    YIELDS_OLD = 32,       // x++ or x--
    COLUMN_MAJOR = 64,     // a constructor
    AS_IN_GLSL = 0x4000,   // a constructor that goes by a name that GLSL has
    BY_COMPONENT = 0x8000, // in GLSL, an `==` that stands where only the C dialect's meaning would do
    // Found while lowering.
    TYPE_KNOWN = 128, // `type` is a conditional's, or that of the right side of && or ||
    WIDTH_KNOWN = 256,
    IS_WIDE = 512, // flexible, and it met a double
};

// A cost is a count of cheap operations. Work up to CHEAP is done whether it is needed or not, to save a branch.
enum { CHEAP = 3, COSTLY = 255 };

typedef struct c_callee {
    const c_name *name;
    c_function *function;  // the first overload; NULL for a method, which depends on its object's type
    c_arguments arguments; // between < and >
    bool has_angles;
} c_callee;

typedef struct c_node {
    uint8_t kind, op, cost;
    uint16_t flags;
    uint16_t height; // how deep lowering recurses, which a chain of left operands does not
    c_position position;
    struct c_node *left, *right;
    struct c_node *next; // the next argument, or the binary operator whose left operand this is
    const weft_type *type;
    union {
        c_number number;
        struct c_node *condition;
        const c_name *name;
        const char *message;
        c_symbol *symbol;
        const c_callee *callee;
        struct c_initializer *initializer;
        const struct c_query *query;
    };
} c_node;

// A number, or arithmetic on numbers.
static inline bool is_literal(const c_node *node) {
    return node->flags & IS_CONSTANT && node->flags & (IS_INTEGER | IS_FLEXIBLE);
}

static inline bool is_comma(const c_node *node) { return node->kind == NODE_BINARY && node->op == ','; }

// An initialiser is flattened to the parts that it sets, in order.
typedef struct c_entry {
    uint64_t offset;
    const weft_type *type;
    c_node *value; // NULL: back to zero
} c_entry;

typedef struct c_initializer {
    const weft_type *type;
    WEFT__LIST(c_entry) entries;
    uint64_t extent; // no entry so far reaches past this offset
    uint16_t height;
    bool constant, has_effects;
} c_initializer;

// ---- Statements ----
// Braces leave no trace: they only limit names.

typedef struct c_block {
    struct c_statement *first, *last;
    bool jumps; // control never reaches its end
} c_block;

typedef struct c_handler {
    bool is_procedural;
    c_position position;
    c_symbol *candidate; // or NULL
    c_block body;
    struct c_handler *next;
} c_handler;

typedef struct c_query {
    const c_name *name;
    c_handler *handlers;
} c_query;

typedef struct c_label {
    int64_t value;
    c_position position;
} c_label;

// Labels, and the statements up to the next label.
typedef struct c_section {
    WEFT__LIST(c_label) labels;
    bool is_default;
    c_block body;
    struct c_section *next;
} c_section;

typedef struct c_switch {
    c_section *first, *last; // the first has no labels, and never runs
    WEFT__LIST(c_symbol *) hoisted;
    bool has_default;
} c_switch;

typedef enum c_statement_kind {
    STATEMENT_EXPRESSION,
    STATEMENT_VARIABLE,
    STATEMENT_UNPACK,
    STATEMENT_IF,
    STATEMENT_LOOP,
    STATEMENT_DO,
    STATEMENT_SWITCH,
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
    STATEMENT_RETURN,
    STATEMENT_AUTODIFF,
} c_statement_kind;

typedef struct c_statement {
    c_statement_kind kind;
    c_position position;
    struct c_statement *next;
    c_node *expression; // or a condition, or a selector
    c_block body;
    union {
        struct c_statement *otherwise; // an `else if`; or an `else`, which has no condition
        c_node *step;
        c_switch *cases;
        c_symbol **parts; // NULL for one that is dropped
        struct {
            c_symbol *symbol;
            c_initializer *initializer;
        };
    };
} c_statement;

// ---- types.c ----

// The type that a name means if nothing hides it ("float3", "uint8_t"), or NULL.
const c_type *weft__c_built_in_type(c_compiler *c, c_name *name);
const weft_type *weft__c_type_named(const char *text);

c_type *weft__c_new_type(c_compiler *c, c_type type);
const c_type *weft__c_qualified(c_compiler *c, const c_type *type, weft_qualifiers qualifiers);

// An array has its elements' qualifiers.
weft_qualifiers weft__c_qualifiers(const c_type *type);

// Apart from the outermost qualifiers.
bool weft__c_same_type(const c_type *x, const c_type *y);

// How many arrays, pointers and structs lie inside one another.
uint32_t weft__c_type_depth(const c_type *type);

// The builder's type. Fails for one with no size.
const weft_type *weft__c_resolve(c_compiler *c, const c_type *type, c_position position);

// The reverse.
const c_type *weft__c_declared_type(c_compiler *c, const weft_type *type);

const c_type *weft__c_tuple(c_compiler *c, uint32_t count, const weft_type *const *members, c_position position);

// Makes the members of Ray and of the hits known. Call it before parsing.
void weft__c_adopt_built_in_structs(c_compiler *c);

// In template.c: gives the struct of an instance its members.
void weft__c_define_instance(c_compiler *c, const struct c_instance *instance);

// Makes a record's members known to weft__c_find_member(), which gives NULL for a name that the struct lacks.
void weft__c_publish_members(c_compiler *c, c_record *record, c_position position);
const c_member *weft__c_find_member(const c_compiler *c, const weft_type *type, const c_name *name);

// The type of a union's member; NULL past the last, and for what is no union.
const weft_type *weft__c_alternative(const c_compiler *c, const weft_type *type, uint32_t index);

// The first overload of a member function, and the place for it.
c_function *weft__c_find_method(const c_compiler *c, const weft_type *type, const c_name *name);
c_function **weft__c_method_slot(c_compiler *c, const c_record *record, const c_name *name, c_position position);

// Or resources.
bool weft__c_holds_pointers(const c_compiler *c, const weft_type *type);

// The component that a letter of a swizzle names, or -1.
int weft__c_component(char letter);

static inline bool is_basic(const weft_type *type) { return weft_type_scalar(type) != WEFT_SCALAR_NONE; }
static inline bool is_pointer(const weft_type *type) { return weft_type_kind(type) == WEFT_KIND_POINTER; }
static inline bool is_array(const weft_type *type) { return weft_type_kind(type) == WEFT_KIND_ARRAY; }
static inline bool is_struct(const weft_type *type) { return weft_type_kind(type) == WEFT_KIND_STRUCT; }
static inline bool is_scalar(const weft_type *type) { return weft_type_kind(type) == WEFT_KIND_SCALAR; }
static inline bool is_vector(const weft_type *type) { return weft_type_kind(type) == WEFT_KIND_VECTOR; }
static inline bool is_matrix(const weft_type *type) { return weft_type_kind(type) == WEFT_KIND_MATRIX; }
static inline bool is_resource(const weft_type *type) {
    return weft_type_is_resource(type) || weft_texture_dimensions(type);
}
static inline bool has_built_in_methods(const weft_type *type) {
    return is_resource(type) || type == weft_surface_hit_type() || type == weft_query_hit_type();
}
static inline bool is_integer(const weft_type *type) {
    return is_scalar(type) && weft_type_scalar(type) < WEFT_SCALAR_HALF;
}

#endif
