// Gives accesses whose indices differ by a constant one index, and puts the difference in the address. That saves the
// arithmetic, shows which loads are the same, and lets an emitter join neighbours into one wide access.
//
// Indices wrap at 32 bits and addresses do not, so this is only for accesses with FLAG_SMALL_INDEX. The shared index is
// the highest of them: it is then no lower than one that is in range, and too little higher to wrap.
#include "base/map.h"
#include "passes/analysis.h"
#include "passes/counted_loop.h"

#include <string.h>

enum { MOST_TERMS = 7, MOST_FACTORS = 3, DEEPEST_INDEX = 8, WIDEST_SPREAD = 1 << 30, WIDEST_ACCESS = 16 };

typedef struct term {
    weft__ref factors[MOST_FACTORS]; // falling, and then zeros; all zeros for the constant
    uint32_t coefficient;
} term;

// An i32 as a polynomial, modulo 2^32. Its terms are in order, so equal sums are equal bytes.
typedef struct sum {
    uint32_t count;
    term terms[MOST_TERMS];
} sum;

static int compare_terms(const term *x, const term *y) {
    for (int i = 0; i < MOST_FACTORS; i++)
        if (x->factors[i] != y->factors[i]) return x->factors[i] < y->factors[i] ? -1 : 1;
    return 0;
}

static void remove_term(sum *s, uint32_t at) {
    memmove(&s->terms[at], &s->terms[at + 1], (--s->count - at) * sizeof(term));
    s->terms[s->count] = (term){0};
}

static bool add_term(sum *s, term added) {
    uint32_t at = 0;
    while (at < s->count && compare_terms(&s->terms[at], &added) < 0) at++;
    if (at < s->count && compare_terms(&s->terms[at], &added) == 0) {
        s->terms[at].coefficient += added.coefficient;
    } else {
        if (s->count == MOST_TERMS) return false;
        memmove(&s->terms[at + 1], &s->terms[at], (s->count++ - at) * sizeof(term));
        s->terms[at] = added;
    }
    if (!s->terms[at].coefficient) remove_term(s, at);
    return true;
}

static bool add_product(sum *s, const term *x, const term *y) {
    term product = {.coefficient = x->coefficient * y->coefficient};
    int i = 0, j = 0;
    for (int at = 0; at < MOST_FACTORS; at++)
        product.factors[at] = x->factors[i] >= y->factors[j] && x->factors[i] ? x->factors[i++] : y->factors[j++];
    bool whole = (i == MOST_FACTORS || !x->factors[i]) && (j == MOST_FACTORS || !y->factors[j]);
    return whole && add_term(s, product);
}

static sum expand(const weft__code *code, weft__ref ref, int depth) {
    const weft__instr *instr = &code->instrs[ref];
    sum itself = {1, {{{ref}, 1}}}, result = {0};
    if (instr->op == OP_CONST) {
        add_term(&result, (term){.coefficient = (uint32_t)instr->immediate});
        return result;
    }
    if (!depth || (instr->op != OP_ADD && instr->op != OP_SUB && instr->op != OP_MUL)) return itself;
    sum x = expand(code, instr->args[0], depth - 1), y = expand(code, instr->args[1], depth - 1);
    if (instr->op != OP_MUL) {
        result = x;
        x = (sum){1, {{.coefficient = instr->op == OP_ADD ? 1 : UINT32_MAX}}};
    }
    for (uint32_t i = 0; i < x.count; i++)
        for (uint32_t j = 0; j < y.count; j++)
            if (!add_product(&result, &x.terms[i], &y.terms[j])) return itself;
    return result;
}

// How many of the lowest bits are sure to be zeros.
static uint32_t low_zeros(const weft__code *code, weft__ref ref, int depth) {
    const weft__instr *instr = &code->instrs[ref];
    if (instr->op == OP_CONST) return (uint32_t)__builtin_ctz((uint32_t)instr->immediate | WIDEST_ACCESS);
    weft__ref x = instr->arg_count == 2 ? instr->args[0] : 0, y = instr->arg_count == 2 ? instr->args[1] : 0;
    if (instr->op == OP_PARAM && instr->link) {
        weft__counted_loop loop = {.loop = instr->link, .repeat = weft__loop_repeat(code, instr->link)};
        x = code->instrs[instr->link].args[instr->immediate];
        y = loop.repeat ? weft__increment_of(code, &loop, ref) : 0;
    } else if (instr->op != OP_ADD && instr->op != OP_SUB && instr->op != OP_MUL && instr->op != OP_AND) {
        return 0;
    }
    if (!depth || !x || !y) return 0;
    uint32_t of_x = low_zeros(code, x, depth - 1), of_y = low_zeros(code, y, depth - 1);
    return instr->op == OP_MUL ? of_x + of_y : (of_x > of_y) == (instr->op == OP_AND) ? of_x : of_y;
}

// Accesses whose indices are the same but for the constant.
typedef struct family {
    sum index;
    int64_t lowest, highest; // of the constants
    uint32_t members;
    uint32_t step; // a power of two that divides the rest of the index
} family;

typedef struct member {
    family *family;
    int64_t constant;   // in steps of the access's scale
    uint32_t remainder; // in bytes
} member;

static uint32_t step_of(const weft__code *code, const sum *index) {
    uint32_t bits = WIDEST_ACCESS;
    for (const term *t = index->terms; t < index->terms + index->count; t++) {
        uint32_t zeros = 0;
        for (int i = 0; i < MOST_FACTORS && t->factors[i]; i++)
            zeros += low_zeros(code, t->factors[i], DEEPEST_INDEX / 2);
        if (zeros < 32) bits |= t->coefficient << zeros;
    }
    return bits & (0 - bits);
}

static member enrol(const weft__code *code, const weft__instr *access, weft__map *families, weft__arena *arena) {
    struct {
        sum index;
        uint32_t root, scale;
    } key = {expand(code, access->args[ACCESS_INDEX], DEEPEST_INDEX), weft__touched_memory(code, access), access->link};
    int64_t bytes = (int64_t)access->immediate, scale = access->link, whole = bytes / scale - (bytes % scale < 0);
    uint32_t constant = (uint32_t)whole;
    if (key.index.count && !key.index.terms[0].factors[0]) {
        constant += key.index.terms[0].coefficient;
        remove_term(&key.index, 0);
    }
    member m = {.constant = (int32_t)constant, .remainder = (uint32_t)(bytes - whole * scale)};
    void **slot = weft__map_slot(families, arena, &key, sizeof key);
    if (slot && !*slot) {
        family first = {key.index, m.constant, m.constant, 0, step_of(code, &key.index)};
        *slot = weft__arena_copy(arena, &first, sizeof first);
    }
    m.family = slot ? *slot : NULL;
    if (!m.family) return m;
    m.family->members++;
    if (m.family->lowest > m.constant) m.family->lowest = m.constant;
    if (m.family->highest < m.constant) m.family->highest = m.constant;
    return m;
}

// Older values first, so that what a loop does not change can leave it.
static weft__ref write_index(weft__rewriter *r, const family *f) {
    weft__ref index = weft__write_const(r->w, TYPE_I32, (uint64_t)f->highest);
    for (const term *t = f->index.terms; t < f->index.terms + f->index.count; t++) {
        weft__ref product = weft__write_const(r->w, TYPE_I32, t->coefficient);
        for (int i = MOST_FACTORS; i--;)
            if (t->factors[i]) product = weft__write2(r->w, OP_MUL, product, weft__mapped(r, t->factors[i]));
        index = weft__write2(r->w, OP_ADD, index, product);
    }
    return index;
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    const member *m = &((const member *)r->state)[ref];
    weft__ref *args = m->family ? weft__mapped_args(r, ref) : NULL;
    if (!args) return 0;
    weft__instr access = r->old.instrs[ref];
    const weft__memory *memory = &r->pass->unit->memories.items[weft__touched_memory(&r->old, &access)];
    uint32_t bits = (memory->space == SPACE_BUFFER ? memory->alignment : 0) | WIDEST_ACCESS |
                    m->family->step * access.link | ((uint32_t)m->constant * access.link + m->remainder);
    if (access.alignment < (bits & (0 - bits))) access.alignment = bits & (0 - bits);
    if (m->family->members > 1 && m->family->highest - m->family->lowest < WIDEST_SPREAD) {
        args[ACCESS_INDEX] = write_index(r, m->family);
        access.immediate = (uint64_t)((m->constant - m->family->highest) * access.link + m->remainder);
    }
    access.args = args;
    return weft__replace(r, ref, weft__write(r->w, access));
}

bool weft__opt_displace(weft__pass *pass) {

    const weft__code *code = weft__pass_code(pass);
    member *members = WEFT__NEW(&pass->scratch, member, code->count);
    weft__map families = {0};
    for (weft__ref ref = 1; members && ref < code->count; ref++)
        if (code->instrs[ref].flags & FLAG_SMALL_INDEX)
            members[ref] = enrol(code, &code->instrs[ref], &families, &pass->scratch);
    return families.count && weft__rewrite(pass, visit, members);
}
