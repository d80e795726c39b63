// The text form's parser. It keeps what it reads exactly as it is, so it does not use the writer.
// After the first error every token is the end of the text, which unwinds each rule.
#include "base/map.h"
#include "base/number.h"
#include "ir/text.h"

#include <stdlib.h>

typedef struct token {
    const char *start;
    size_t length; // 0 at the end
} token;

typedef struct open_construct {
    weft__ref opener, first_exit;
    token results; // the first of their names
} open_construct;

typedef struct parser {
    const char *file, *text;
    token next;
    weft__unit *unit;
    weft_error *error;
    weft__arena arena;
    weft__map functions, memories, locals; // a function's values and labels; all map to numbers
    WEFT__LIST(weft__instr) instrs;
    WEFT__LIST(open_construct) open;
    weft__code *code;
} parser;

// ---- Tokens ----

static token scan(const char *at) {
    for (at += strspn(at, " \t\r\n"); at[0] == '/' && at[1] == '/'; at += strspn(at, " \t\r\n"))
        at += strcspn(at, "\n");
    if (at[0] == '-' && at[1] == '>') return (token){at, 2};
    const char *end = *at ? at + 1 : at;
    bool number = *at == '-' || (*at >= '0' && *at <= '9');
    if (*at && (number || strchr("%$@", *at) || weft__is_word_character(*at)))
        while (weft__is_word_character(*end) || (number && end[-1] == 'e' && (*end == '+' || *end == '-'))) end++;
    return (token){at, (size_t)(end - at)};
}

static bool spells(token t, const char *word) {
    return strlen(word) == t.length && memcmp(t.start, word, t.length) == 0;
}
static token after(token t) { return scan(t.start + t.length); }

static void fail_at(parser *p, token t, const char *message) {
    if (p->error) return;
    weft__place place = {p->file, p->text, strlen(p->text), 1, 1};
    for (const char *c = p->text; c < t.start; c++) {
        place.line += *c == '\n';
        place.column = *c == '\n' ? 1 : place.column + 1;
    }
    weft__fail_at(&p->error, WEFT_ERR_COMPILE, place, message);
    p->next = scan(p->text + place.size);
}

static void need_memory(parser *p, bool had) {
    if (!had) weft__fail_memory(&p->error);
    if (!had) p->next = scan(p->text + strlen(p->text));
}

static token take(parser *p) {
    token taken = p->next;
    p->next = after(taken);
    return taken;
}

static bool accept(parser *p, const char *word) { return spells(p->next, word) && take(p).length; }

static void expect(parser *p, const char *word) {
    if (accept(p, word)) return;
    const char *message = weft__arena_format(&p->arena, "expected `%s`", word);
    fail_at(p, p->next, message ? message : word);
}

static token take_name(parser *p, char sigil) {
    if (p->next.length < 2 || *p->next.start != sigil) fail_at(p, p->next, "expected a name");
    return take(p);
}

static void define(parser *p, weft__map *names, token name, uint32_t number) {
    void **slot = weft__map_slot(names, &p->arena, name.start, name.length);
    if (slot && *slot) fail_at(p, name, "this name is taken");
    if (slot) *slot = weft__arena_copy(&p->arena, &number, sizeof number);
    need_memory(p, number && !p->arena.failed);
}

static uint32_t look_up(parser *p, const weft__map *names, char sigil) {
    token name = take_name(p, sigil);
    const uint32_t *number = weft__map_get(names, name.start, name.length);
    if (!number) fail_at(p, name, "unknown name");
    return number ? *number : 0;
}

static uint64_t integer(parser *p) {
    token t = take(p);
    char *end;
    uint64_t value = strtoull(t.start, &end, 0);
    if (!t.length || end != t.start + t.length) fail_at(p, t, "expected an integer");
    return value;
}

static weft__type peek_type(const parser *p) {
    for (weft__type type = TYPE_BOOL; type < TYPE_COUNT; type++)
        if (spells(p->next, weft__type_text(type))) return type;
    return TYPE_VOID;
}

static weft__type type_name(parser *p, weft__type last_allowed) {
    weft__type type = peek_type(p);
    if (!type || type > last_allowed) fail_at(p, p->next, "expected a type");
    take(p);
    return type;
}

// ---- Instructions ----

static weft__ref add(parser *p, weft__instr instr) {
    need_memory(p, WEFT__PUSH(&p->arena, p->instrs, instr));
    return p->error ? 0 : p->instrs.count - 1;
}

static weft__type type_of(const parser *p, weft__ref ref) { return p->error ? TYPE_VOID : p->instrs.items[ref].type; }

// literal = "true" | "false" | type number | "@" memory
static weft__instr literal(parser *p) {
    if (*p->next.start == '@')
        return (weft__instr){.op = OP_ROOT, .type = TYPE_I32, .link = look_up(p, &p->memories, '@')};
    if (spells(p->next, "true") || spells(p->next, "false"))
        return (weft__instr){.op = OP_CONST, .type = TYPE_BOOL, .immediate = spells(take(p), "true")};
    weft__instr constant = {.op = OP_CONST, .type = type_name(p, TYPE_F64)};
    if (!weft__is_float(constant.type) || strncmp(p->next.start, "0x", 2) == 0) {
        constant.immediate = integer(p) & weft__type_mask(constant.type);
        return constant;
    }
    token t = take(p);
    char *end;
    constant.immediate = constant.type == TYPE_F32 ? weft__float_bits(weft__parse_float(t.start, &end))
                                                   : weft__double_bits(weft__parse_double(t.start, &end));
    if (!t.length || end != t.start + t.length) fail_at(p, t, "expected a number");
    return constant;
}

// operand = "%" value | literal
static weft__ref operand(parser *p) { return *p->next.start == '%' ? look_up(p, &p->locals, '%') : add(p, literal(p)); }

// operands = operand {"," operand}, or for a loop each of them as: "%" param "=" operand
static void operands(parser *p, weft__instr *instr) {
    WEFT__LIST(weft__ref) args = {0};
    do {
        if (instr->op == OP_LOOP) take_name(p, '%');
        if (instr->op == OP_LOOP) expect(p, "=");
        weft__ref arg = operand(p);
        need_memory(p, WEFT__PUSH(&p->code->arena, args, arg));
    } while (accept(p, ","));
    instr->args = args.items;
    instr->arg_count = args.count;
}

// attributes = {("scale" | "offset" | "size" | "message" | "align") integer | flag}
static void attributes(parser *p, weft__instr *instr) {
    for (const char *before = NULL; before != p->next.start;) {
        before = p->next.start;
        if (weft__op_is(instr->op, IS_ACCESS) && accept(p, "scale")) instr->link = (uint32_t)integer(p);
        if (weft__op_is(instr->op, IS_ACCESS | IS_PURE) && (accept(p, "offset") || accept(p, "size")))
            instr->immediate = integer(p);
        if (instr->op == OP_ASSERT && accept(p, "message")) instr->immediate = integer(p);
        if (accept(p, "align")) instr->alignment = (uint32_t)integer(p);
        for (uint32_t bit = 0; weft__flag_text(bit); bit++)
            if (accept(p, weft__flag_text(bit))) instr->flags |= 1 << bit;
    }
}

// The type of a value whose text does not give it.
static weft__type implied_type(const parser *p, const weft__instr *instr) {
    if (instr->access) return instr->op == OP_STORE ? TYPE_VOID : weft__loaded_type(instr->access);
    if (instr->op == OP_EXTENT || instr->op == OP_BALLOT) return TYPE_I64;
    if (instr->op == OP_IN_ROOT || instr->op == OP_IN_ARRAY || instr->op == OP_ALL_LANES) return TYPE_BOOL;
    if (instr->type || (!weft__op_is(instr->op, IS_PURE) && instr->op != OP_SHUFFLE)) return instr->type;
    if (weft__op_info_of(instr->op)->rule == RULE_SPECIAL) return TYPE_I32;
    weft__type arg_types[3] = {TYPE_VOID}, type = TYPE_BOOL;
    for (uint32_t i = 0; i < instr->arg_count && i < 3; i++) arg_types[i] = type_of(p, instr->args[i]);
    while (type < TYPE_F64 && !weft__op_accepts(instr->op, type, arg_types)) type++;
    return type;
}

// Adds the PARAMs or RESULTs of `leader`, with the types of `model`'s args or else `types`. Their names start at
// `name`.
static void followers(parser *p, weft__op op, weft__ref leader, const weft__ref *model, const uint8_t *types,
                      uint32_t count, token name) {
    for (uint32_t i = 0; i < count && !p->error; i++) {
        if (*name.start != '%') fail_at(p, name, "too few names for the results");
        weft__instr follower = {.op = op,
                                .type = model   ? type_of(p, model[i])
                                        : types ? types[i]
                                                : TYPE_VOID,
                                .link = leader,
                                .immediate = i};
        define(p, &p->locals, name, add(p, follower));
        // A param's name is followed by its first value or its type.
        do name = after(name);
        while (op == OP_PARAM && name.length && !spells(name, ",") && !spells(name, ")"));
        if (spells(name, ",")) name = after(name);
    }
    if (op == OP_RESULT && *name.start == '%') fail_at(p, name, "too many names for the results");
}

// opener = ("block" label | "if" label operand attributes | "loop" label ["(" operands ")"]) "{"
static void opener(parser *p, weft__instr instr, token results) {
    token label = take_name(p, '$'), params = after(p->next);
    if (instr.op == OP_IF || (instr.op == OP_LOOP && accept(p, "("))) operands(p, &instr);
    if (instr.op == OP_LOOP && instr.arg_count) expect(p, ")");
    attributes(p, &instr);
    expect(p, "{");
    weft__ref ref = add(p, instr);
    define(p, &p->locals, label, ref);
    if (instr.op == OP_LOOP) followers(p, OP_PARAM, ref, instr.args, NULL, instr.arg_count, params);
    need_memory(p, WEFT__PUSH(&p->arena, p->open, (open_construct){.opener = ref, .results = results}));
}

// closer = "}" ["else" "{"]
static void closer(parser *p) {
    open_construct top = p->open.items[p->open.count - 1];
    bool is_else = accept(p, "else");
    weft__ref ref = add(p, (weft__instr){.op = is_else ? OP_ELSE : OP_END, .link = top.opener});
    if (is_else) {
        p->instrs.items[top.opener].immediate = ref;
        expect(p, "{");
        return;
    }
    p->open.count--;
    p->instrs.items[top.opener].link = ref;
    weft__instr exit = p->instrs.items[top.first_exit];
    followers(p, OP_RESULT, ref, exit.args, NULL, exit.arg_count, top.results);
}

static weft__op op_name(parser *p) {
    token name = take(p);
    for (weft__op op = OP_BLOCK; op < OP_COUNT; op++)
        if (spells(name, weft__op_info_of(op)->text) && op != OP_ELSE && op != OP_END && op != OP_PARAM &&
            op != OP_RESULT)
            return op;
    fail_at(p, name, "expected an instruction");
    return OP_NOP;
}

// head = label | "@" function | type | axis
static void head(parser *p, weft__instr *instr) {
    weft__rule rule = weft__op_info_of(instr->op)->rule;
    if (instr->op == OP_EXIT) instr->link = look_up(p, &p->locals, '$');
    if (instr->op == OP_REPEAT && p->open.count) instr->link = p->open.items[p->open.count - 1].opener;
    if (instr->op == OP_CALL) instr->link = look_up(p, &p->functions, '@');
    if (instr->op == OP_ARGUMENT || weft__op_is(instr->op, IS_ACCESS)) instr->access = type_name(p, TYPE_U16);
    if (rule == RULE_TO_FLOAT || rule == RULE_TO_INTEGER) instr->type = type_name(p, TYPE_F64);
    if (rule == RULE_AXIS && !accept(p, "x")) {
        instr->immediate = accept(p, "y") ? 1 : 2;
        if (instr->immediate == 2) expect(p, "z");
    }
}

// instruction = [names "="] (opener | ("const" | "root") literal | op head [operands] attributes)
static void instruction(parser *p) {
    token results = p->next;
    if (*results.start == '%') {
        do take_name(p, '%');
        while (accept(p, ","));
        expect(p, "=");
    }
    weft__instr instr = {.op = op_name(p)};
    if (weft__op_is(instr.op, IS_OPENER)) {
        opener(p, instr, results);
        return;
    }
    if (weft__op_is(instr.op, IS_LITERAL)) {
        instr = literal(p);
    } else {
        head(p, &instr);
        bool has_operands = weft__op_info_of(instr.op)->arity && !spells(p->next, "}");
        if (instr.op == OP_CALL && !p->error) has_operands = p->unit->functions.items[instr.link].param_count;
        if (has_operands) operands(p, &instr);
        attributes(p, &instr);
        instr.type = implied_type(p, &instr);
    }
    weft__ref ref = add(p, instr);
    if (p->error) return;
    for (uint32_t i = p->open.count; instr.op == OP_EXIT && i--;)
        if (p->open.items[i].opener == instr.link) p->open.items[i].first_exit = ref;
    if (instr.op == OP_CALL) {
        const weft__function *callee = &p->unit->functions.items[instr.link];
        followers(p, OP_RESULT, ref, NULL, callee->result_types, callee->result_count, results);
    } else if (*results.start == '%') {
        define(p, &p->locals, results, ref);
    }
}

// ---- Declarations ----

// header = "@" name "(" [param {"," param}] ")" ["->" type {"," type}] (["noinline"] "{" | "external");  param = "%"
// name ":" type
static void declare_function(parser *p) {
    WEFT__LIST(uint8_t) params = {0}, results = {0};
    token name = take_name(p, '@');
    expect(p, "(");
    while (!p->error && !accept(p, ")")) {
        if (params.count) expect(p, ",");
        take_name(p, '%');
        expect(p, ":");
        need_memory(p, WEFT__PUSH(&p->arena, params, type_name(p, TYPE_F64)));
    }
    while (accept(p, results.count ? "," : "->"))
        need_memory(p, WEFT__PUSH(&p->arena, results, type_name(p, TYPE_F64)));
    bool noinline = accept(p, "noinline"), external = accept(p, "external");
    if (!external) expect(p, "{");
    if (p->error) return;
    weft__function function = {weft__arena_string(&p->arena, name.start + 1, name.length - 1),
                               params.items,
                               results.items,
                               params.count,
                               results.count,
                               .noinline = noinline,
                               .external = external};
    define(p, &p->functions, name, weft__unit_add_function(p->unit, function));
}

// function = "func" header {instruction | closer} "}"
static void define_function(parser *p) {
    uint32_t number = look_up(p, &p->functions, '@');
    if (!number) return;
    weft__function *function = &p->unit->functions.items[number];
    while (function->external && p->next.length && !accept(p, "external")) take(p);
    if (function->external) return;
    p->code = &function->code;
    p->locals = (weft__map){0};
    p->instrs.count = 0;
    add(p, (weft__instr){.op = OP_NOP});
    followers(p, OP_PARAM, 0, NULL, function->param_types, function->param_count, after(p->next));
    while (p->next.length && !accept(p, "{")) take(p);
    while (!p->error) {
        if (!accept(p, "}"))
            instruction(p);
        else if (p->open.count)
            closer(p);
        else
            break;
    }
    if (p->error) return;
    p->code->instrs = weft__allocate(p->instrs.count * sizeof(weft__instr));
    need_memory(p, p->code->instrs);
    if (!p->code->instrs) return;
    p->code->count = p->instrs.count;
    memcpy(p->code->instrs, p->instrs.items, p->instrs.count * sizeof(weft__instr));
}

// data = "x" followed at once by two hexadecimal digits for each byte
static const uint8_t *data(parser *p, uint64_t size) {
    token t = take(p);
    if (*t.start != 'x' || size > t.length || t.length != 1 + 2 * size ||
        strspn(t.start + 1, "0123456789abcdef") != 2 * size) {
        fail_at(p, t, "expected `x` and two hexadecimal digits for each byte");
        return NULL;
    }
    uint8_t *bytes = WEFT__NEW(&p->arena, uint8_t, size);
    need_memory(p, bytes);
    for (uint64_t i = 0; bytes && i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){t.start[1 + 2 * i], t.start[2 + 2 * i], 0}, NULL, 16);
    return bytes;
}

static uint64_t named_integer(parser *p, const char *name) {
    expect(p, name);
    return integer(p);
}

// memory = space "@" name "size" integer ["align" integer "offset" integer | "data" data]
static void memory(parser *p) {
    weft__memory made = {0};
    while (made.space < SPACE_COUNT && !accept(p, weft__space_text(made.space))) made.space++;
    if (made.space == SPACE_COUNT) fail_at(p, p->next, "expected a memory, a function or the kernel");
    token name = take_name(p, '@');
    made.size = named_integer(p, "size");
    made.alignment = made.space == SPACE_BUFFER ? (uint32_t)named_integer(p, "align") : 16;
    if (made.space == SPACE_BUFFER) made.argument_offset = (uint32_t)named_integer(p, "offset");
    if (made.space == SPACE_CONSTANT) expect(p, "data");
    if (made.space == SPACE_CONSTANT) made.data = data(p, made.size);
    if (p->error) return;
    made.name = weft__arena_string(&p->arena, name.start + 1, name.length - 1);
    define(p, &p->memories, name, weft__unit_add_memory(p->unit, made));
}

// kernel = "kernel" "@" function "arguments" integer "threads" integer "," integer "," integer ["cooperative"]
static void kernel(parser *p) {
    p->unit->kernel = look_up(p, &p->functions, '@');
    p->unit->argument_size = (uint32_t)named_integer(p, "arguments");
    for (int axis = 0; axis < 3; axis++) p->unit->block_size[axis] = (uint32_t)named_integer(p, axis ? "," : "threads");
    p->unit->cooperative = accept(p, "cooperative");
}

weft_status weft__parse(const char *file, const char *text, weft__unit *unit, weft_error **error) {
    parser p = {.file = file, .text = text, .next = scan(text), .unit = unit};
    // Headers first, since a function may call a later one.
    while (p.next.length)
        if (spells(take(&p), "func")) declare_function(&p);
    if (!p.error) p.next = scan(text);
    while (p.next.length) {
        if (accept(&p, "func"))
            define_function(&p);
        else if (accept(&p, "kernel"))
            kernel(&p);
        else
            memory(&p);
    }
    weft__arena_free(&p.arena);
    return p.error ? weft__fail_with(error, p.error) : weft__validate(unit, error);
}
