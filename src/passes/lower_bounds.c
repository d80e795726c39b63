// Rewrites each 64-bit byte offset as `index * scale + displacement`, and each check as `index < count`. For the
// usual `p[i]` that is the user's own 32-bit index, one comparison, and an addressing mode.
#include "ir/launch.h"
#include "passes/rewrite.h"

enum { MOST_TERMS = 6, DEEPEST_OFFSET = 12, LARGEST_SCALE = 1 << 30 };

// An offset as `constant` plus the sum of its terms, in wrapping 64-bit arithmetic.
typedef struct sum {
    struct {
        weft__ref value;
        int64_t factor;
    } terms[MOST_TERMS];
    uint32_t count;
    uint64_t constant;
} sum;

// Factors stay small, so that none of this can overflow.
static bool collect(const weft__code *code, sum *s, weft__ref value, int64_t factor, int depth) {
    const weft__instr *instr = &code->instrs[value];
    if (instr->op == OP_CONST) {
        s->constant += instr->immediate * (uint64_t)factor;
        return true;
    }
    if (depth && (instr->op == OP_ADD || instr->op == OP_SUB))
        return collect(code, s, instr->args[0], factor, depth - 1) &&
               collect(code, s, instr->args[1], instr->op == OP_SUB ? -factor : factor, depth - 1);
    if (depth && instr->op == OP_NEG) return collect(code, s, instr->args[0], -factor, depth - 1);
    if (depth && instr->op == OP_MUL && weft__is_const(code, instr->args[1])) {
        int64_t by = (int64_t)code->instrs[instr->args[1]].immediate,
                most = LARGEST_SCALE / (factor < 0 ? -factor : factor);
        if (by && by >= -most && by <= most) return collect(code, s, instr->args[0], factor * by, depth - 1);
    }
    if (s->count == MOST_TERMS) return false;
    s->terms[s->count].value = value;
    s->terms[s->count++].factor = factor;
    return true;
}

static int64_t common_factor(int64_t a, int64_t b) { return b ? common_factor(b, a % b) : a < 0 ? -a : a; }

typedef struct address {
    weft__ref index;   // to use once the check has passed
    weft__ref checked; // the same number, wide enough to tell when it is out of range
    uint64_t ceiling;  // `checked` must also be below this
    uint32_t scale;
    uint64_t displacement; // small, and not negative
} address;

// `s` divided by `scale`, plus `extra`, in 32 or 64 bits.
static weft__ref write_index(weft__writer *w, const sum *s, int64_t scale, int64_t extra, weft__type type) {
    weft__ref index = weft__write_const(w, type, 0);
    for (uint32_t i = 0; i < s->count; i++) {
        weft__ref term =
            type == TYPE_I32 ? weft__write_conversion(w, OP_NARROW, type, s->terms[i].value) : s->terms[i].value;
        int64_t factor = s->terms[i].factor / scale;
        if (factor != 1 && factor != -1) term = weft__write_with(w, OP_MUL, term, (uint64_t)factor);
        index = i || factor == -1 ? weft__write2(w, factor == -1 ? OP_SUB : OP_ADD, index, term) : term;
    }
    return extra ? weft__write_with(w, OP_ADD, index, (uint64_t)extra) : index;
}

static address split_offset(weft__writer *w, const weft__memory *memory, weft__ref offset) {
    sum s = {0};
    if (!collect(&w->code, &s, offset, 1, DEEPEST_OFFSET)) s = (sum){{{offset, 1}}, .count = 1};
    int64_t scale = 0, constant = (int64_t)s.constant;
    for (uint32_t i = 0; i < s.count; i++) scale = common_factor(scale, s.terms[i].factor);
    if (!scale) scale = memory->space == SPACE_BUFFER && memory->size <= LARGEST_SCALE ? (int64_t)memory->size : 1;
    int64_t whole = constant / scale - (constant % scale < 0);
    address a = {.scale = (uint32_t)scale,
                 .displacement = s.constant - (uint64_t)whole * (uint64_t)scale,
                 .ceiling = UINT64_MAX};

    const weft__instr *only = weft__written(w, s.terms[0].value);
    if (s.count == 1 && s.terms[0].factor > 0 && (only->op == OP_SEXT || only->op == OP_ZEXT) &&
        constant > -LARGEST_SCALE && constant < LARGEST_SCALE) {
        // The sum in 32 bits is the true one below the ceiling: one that is negative wraps to above it. Only an
        // unsigned index with something added could wrap into range, so there that goes into the displacement.
        bool is_signed = only->op == OP_SEXT;
        if (!is_signed && whole > 0) {
            a.displacement = s.constant;
            whole = 0;
        }
        a.ceiling = (uint64_t)((is_signed ? (int64_t)1 << 31 : (int64_t)1 << 32) + whole);
        if (a.ceiling > UINT32_MAX) a.ceiling = UINT32_MAX;
        a.index = a.checked = whole ? weft__write_with(w, OP_ADD, only->args[0], (uint64_t)whole) : only->args[0];
        return a;
    }
    a.checked = write_index(w, &s, scale, whole, TYPE_I64);
    bool fits_32_bits = memory->space != SPACE_BUFFER || (uint64_t)scale >= memory->size;
    a.index = fits_32_bits ? write_index(w, &s, scale, whole, TYPE_I32) : a.checked;
    return a;
}

static weft__ref write_extent(weft__writer *w, const weft__memory *memory) {
    if (memory->space != SPACE_BUFFER) return weft__write_const(w, TYPE_I64, memory->size);
    return weft__write_argument(w, TYPE_I64, memory->argument_offset + offsetof(weft__buffer_argument, size));
}

// How many indices leave room for `width` bytes, in the type of `a->checked`.
static weft__ref write_count(weft__writer *w, const weft__memory *memory, const address *a, uint64_t width) {
    uint64_t reach = a->displacement + width, most = UINT64_MAX;
    weft__ref extent = write_extent(w, memory), count;
    if (memory->space == SPACE_BUFFER && a->scale == memory->size && reach <= a->scale) {
        count = weft__write_with(w, OP_UDIV, extent, a->scale);
        most = UINT32_MAX;
    } else {
        weft__ref room = weft__write_with(w, OP_MAX, weft__write_with(w, OP_ADD, extent, a->scale - reach), 0);
        count = weft__write_with(w, OP_UDIV, room, a->scale);
    }
    if (weft__type_of(w, a->checked) == TYPE_I64) return count;
    if (most > UINT32_MAX) count = weft__write_with(w, OP_UMIN, count, UINT32_MAX);
    count = weft__write_conversion(w, OP_NARROW, TYPE_I32, count);
    return a->ceiling < UINT32_MAX ? weft__write_with(w, OP_UMIN, count, a->ceiling) : count;
}

static weft__ref write_is_aligned(weft__writer *w, const weft__memory *memory, const address *a, weft__ref offset,
                                  uint32_t alignment) {
    bool start_is_aligned = memory->space != SPACE_BUFFER || memory->alignment >= alignment;
    if (start_is_aligned && a->scale % alignment == 0)
        return weft__write_const(w, TYPE_BOOL, a->displacement % alignment == 0);
    if (!start_is_aligned)
        offset = weft__write2(w, OP_ADD, offset, weft__write_argument(w, TYPE_I64, memory->argument_offset));
    return weft__write_with(
        w, OP_EQ, weft__write_with(w, OP_AND, weft__write_conversion(w, OP_NARROW, TYPE_I32, offset), alignment - 1),
        0);
}

static weft__ref visit(weft__rewriter *r, weft__ref ref) {
    weft__instr instr = r->old.instrs[ref];
    weft__writer *w = r->w;
    if (instr.op == OP_IN_ARRAY)
        return weft__replace(r, ref, weft__write_with(w, OP_ULT, weft__mapped(r, instr.args[0]), instr.immediate));
    bool by_bytes =
        weft__op_is(instr.op, IS_ACCESS) && instr.link == 1 && r->old.instrs[instr.args[ACCESS_INDEX]].type == TYPE_I64;
    weft__ref *args = by_bytes || instr.op == OP_IN_ROOT || instr.op == OP_EXTENT ? weft__mapped_args(r, ref) : NULL;
    if (!args) return 0;
    const weft__memory *memory = &r->pass->unit->memories.items[weft__known_root(&r->old, instr.args[ACCESS_ROOT])];
    if (instr.op == OP_EXTENT) return weft__replace(r, ref, write_extent(w, memory));

    address a = split_offset(w, memory, args[ACCESS_INDEX]);
    if (instr.op == OP_IN_ROOT) {
        weft__ref in_range = weft__write2(w, OP_ULT, a.checked, write_count(w, memory, &a, instr.immediate));
        weft__ref aligned = write_is_aligned(w, memory, &a, args[ACCESS_INDEX], instr.alignment);
        return weft__replace(r, ref, weft__write2(w, OP_AND, in_range, aligned));
    }
    args[ACCESS_INDEX] = a.index;
    instr.args = args;
    instr.link = a.scale;
    instr.immediate += a.displacement;
    return weft__replace(r, ref, weft__write(w, instr));
}

bool weft__lower_bounds(weft__pass *pass) { return weft__rewrite(pass, visit, NULL); }
