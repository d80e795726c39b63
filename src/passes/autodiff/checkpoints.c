// Where the state of a loop is kept, and at which turns.
//
// Turns are numbered in base B, and the tape has a slot for each digit at each place. A turn goes in the slot of its
// lowest digit that is not zero, so going back from a round number finds an earlier, rounder one, and running on from
// there fills the finer slots again. With L places every turn runs again at most L times. B is the largest power of two
// for which the slots suffice, so a loop that fits is stored whole.
//
// They are numbered back from the last, so that SIMD lanes with unequal counts run their long stretches together.
#include "passes/autodiff/reverse.h"

// docs/gradients.md states these.
enum {
    USUAL_TAPE_BYTES = 2 << 10,
    MOST_TAPE_BYTES = 128 << 10, // of all loops round one another
    WIDEST_DIGIT = 7,
    MOST_SLOTS = 1 + (1 << WIDEST_DIGIT),
    USUAL_SLOTS = 33, // enough for any count in base 2
    FEWEST_SLOTS = 4,
};

static weft__type word_of_local(const weft__autodiff *ad, uint32_t local) {
    uint32_t types = ad->memories[local].access_types;
    if (types & (1 << TYPE_I64 | 1 << TYPE_F64)) return TYPE_I64;
    if (types & (1 << TYPE_I32 | 1 << TYPE_F32)) return types & 1 << TYPE_I32 ? TYPE_I32 : TYPE_F32;
    return types & (1 << TYPE_I16 | 1 << TYPE_U16) ? TYPE_U16 : TYPE_U8;
}

static uint32_t words_in_local(const weft__autodiff *ad, uint32_t local) {
    uint32_t bytes = weft__type_bytes(word_of_local(ad, local));
    return (uint32_t)(weft__align_up(ad->unit->memories.items[local].size, bytes) / bytes);
}

static bool is_wide(weft__type type) { return weft__type_bytes(type) == 8; }
static uint32_t word_bytes(bool wide) { return wide ? 8 : 4; }

// Yields the bytes of a slot.
static uint64_t count_words(const weft__autodiff *ad, weft__shelf *shelf) {
    for (uint32_t i = 0; i < shelf->types.count; i++) shelf->words[is_wide(shelf->types.items[i])]++;
    for (uint32_t i = 0; i < shelf->locals.count; i++)
        shelf->words[is_wide(word_of_local(ad, shelf->locals.items[i]))] += words_in_local(ad, shelf->locals.items[i]);
    return (uint64_t)shelf->words[0] * word_bytes(false) + (uint64_t)shelf->words[1] * word_bytes(true);
}

static void make_room(weft__autodiff *ad, weft__shelf *shelf, uint32_t memories[2], const char *name) {
    for (int wide = 0; wide < 2; wide++) {
        uint64_t size = (uint64_t)shelf->slot_count * shelf->words[wide] * word_bytes(wide);
        if (size && !memories[wide]) memories[wide] = weft__add_local(ad, name, size);
        weft__memory *memory = &ad->unit->memories.items[memories[wide]];
        if (memories[wide] && memory->size < size) memory->size = size;
        shelf->memories[wide] = memories[wide];
    }
}

void weft__make_snapshot(weft__autodiff *ad, weft__shelf *shelf) {
    count_words(ad, shelf);
    shelf->slot_count = 1;
    make_room(ad, shelf, shelf->memories, "a copy of variables, for a gradient");
}

void weft__make_tape(weft__autodiff *ad, weft__shelf *shelf, uint32_t height) {
    uint64_t bytes = count_words(ad, shelf);
    if (!bytes) return;
    uint64_t slots = USUAL_TAPE_BYTES / bytes + 1, most = MOST_TAPE_BYTES / ad->region.height / bytes;
    slots = slots > MOST_SLOTS ? MOST_SLOTS : slots < USUAL_SLOTS ? USUAL_SLOTS : slots;
    if (slots > most) slots = most < FEWEST_SLOTS ? FEWEST_SLOTS : most;
    shelf->slot_count = (uint32_t)slots;
    make_room(ad, shelf, ad->tapes[height - 1], "the checkpoints of a loop, for a gradient");
}

// ---- Copying ----

typedef struct copier {
    weft__writer *w;
    const weft__shelf *shelf;
    weft__ref slot;
    uint32_t done[2]; // words
    bool is_saving;
} copier;

static weft__ref copy_value(copier *c, weft__type type, weft__ref value) {
    weft__writer *w = c->w;
    bool wide = is_wide(type);
    if (value && type == TYPE_BOOL) {
        weft__ref one = weft__write_const(w, TYPE_I32, 1);
        value = weft__write3(w, OP_SELECT, value, one, weft__write_const(w, TYPE_I32, 0));
    }
    weft__ref loaded = weft__access_local(w, c->shelf->memories[wide], type == TYPE_BOOL ? TYPE_I32 : type, c->slot,
                                          c->shelf->words[wide] * word_bytes(wide),
                                          (uint64_t)c->done[wide]++ * word_bytes(wide), value);
    return !value && type == TYPE_BOOL ? weft__write_with(w, OP_NE, loaded, 0) : loaded;
}

static void copy_local(const weft__autodiff *ad, copier *c, uint32_t local) {
    weft__writer *w = c->w;
    weft__type word = word_of_local(ad, local), held = weft__loaded_type(word);
    bool wide = is_wide(word);
    uint32_t count = words_in_local(ad, local), memory = c->shelf->memories[wide], bytes = weft__type_bytes(word);
    uint64_t offset = (uint64_t)c->done[wide] * word_bytes(wide);
    weft__ref start = weft__write_with(w, OP_MUL, c->slot, c->shelf->words[wide]),
              i = weft__write_const(w, TYPE_I32, 0);
    c->done[wide] += count;

    weft__label loop = weft__open_loop(w, &i, 1, &i);
    weft__open_if(w, weft__write1(w, OP_NOT, weft__write_with(w, OP_ULT, i, count)), 0);
    weft__write_exit(w, loop, NULL, 0);
    weft__close(w, NULL, 0, NULL);
    weft__ref index = weft__write2(w, OP_ADD, start, i);
    if (c->is_saving)
        weft__access_local(w, memory, held, index, word_bytes(wide), offset,
                           weft__access_local(w, local, word, i, bytes, 0, 0));
    else
        weft__access_local(w, local, word, i, bytes, 0,
                           weft__access_local(w, memory, held, index, word_bytes(wide), offset, 0));
    weft__ref next = weft__write_with(w, OP_ADD, i, 1);
    weft__write_repeat(w, &next, 1);
    weft__close(w, NULL, 0, NULL);
}

static void copy(const weft__autodiff *ad, copier *c, weft__ref *values) {
    if (!c->slot) c->slot = weft__write_const(c->w, TYPE_I32, 0);
    for (uint32_t i = 0; values && i < c->shelf->types.count; i++) {
        weft__ref loaded = copy_value(c, c->shelf->types.items[i], c->is_saving ? values[i] : 0);
        if (!c->is_saving) values[i] = loaded;
    }
    for (uint32_t i = 0; i < c->shelf->locals.count; i++) copy_local(ad, c, c->shelf->locals.items[i]);
}

void weft__shelve(weft__autodiff *ad, weft__writer *w, const weft__shelf *shelf, weft__ref slot, weft__ref *values) {
    copy(ad, &(copier){w, shelf, slot, .is_saving = true}, values);
}

void weft__unshelve(weft__autodiff *ad, weft__writer *w, const weft__shelf *shelf, weft__ref slot, weft__ref *values) {
    copy(ad, &(copier){w, shelf, slot, .is_saving = false}, values);
}

// ---- The schedule ----

enum { RECIPROCAL_BITS = 8 }; // enough to divide up to 32 exactly

static weft__ref choose(weft__writer *w, weft__ref condition, uint32_t if_true, weft__ref if_false) {
    return weft__write3(w, OP_SELECT, condition, weft__write_const(w, TYPE_I32, if_true), if_false);
}

weft__schedule weft__write_schedule(weft__writer *w, weft__ref turns, uint32_t slot_count) {
    // If even base 2 has too few places, the roundest turns share a slot, and are reached again from the start.
    weft__schedule s = {.turns = turns, .top_level = slot_count - 2};
    s.digit_bits = s.largest_digit = weft__write_const(w, TYPE_I32, 1);
    s.reciprocal = weft__write_const(w, TYPE_I32, 1 << RECIPROCAL_BITS);
    for (uint32_t bits = 2; bits <= WIDEST_DIGIT && 1U << bits <= slot_count; bits++) {
        uint32_t largest = (1U << bits) - 1, reach = (slot_count - 1) / largest * bits;
        weft__ref fits = weft__write_with(w, OP_ULE, turns, reach < 32 ? 1U << reach : UINT32_MAX);
        s.digit_bits = choose(w, fits, bits, s.digit_bits);
        s.largest_digit = choose(w, fits, largest, s.largest_digit);
        s.reciprocal = choose(w, fits, ((1 << RECIPROCAL_BITS) + bits - 1) / bits, s.reciprocal);
    }
    return s;
}

// The place of the lowest digit that is not zero.
static weft__ref level_of(weft__writer *w, const weft__schedule *s, weft__ref number) {
    weft__ref scaled = weft__write2(w, OP_MUL, weft__write1(w, OP_CTZ, number), s->reciprocal);
    weft__ref level = weft__write_with(w, OP_USHR, scaled, RECIPROCAL_BITS);
    return s->top_level < 31 ? weft__write_with(w, OP_UMIN, level, s->top_level) : level;
}

weft__ref weft__slot_of_turn(weft__writer *w, const weft__schedule *s, weft__ref turn) {
    weft__ref number = weft__write2(w, OP_SUB, turn, s->turns), level = level_of(w, s, number);
    weft__ref digits = weft__write2(w, OP_USHR, number, weft__write2(w, OP_MUL, level, s->digit_bits));
    weft__ref digit = weft__write_with(w, OP_UMAX, weft__write2(w, OP_AND, digits, s->largest_digit), 1);
    weft__ref slot = weft__write2(w, OP_ADD, weft__write2(w, OP_MUL, level, s->largest_digit), digit);
    return choose(w, weft__write_with(w, OP_EQ, turn, 0), 0, slot);
}

weft__ref weft__turn_to_resume(weft__writer *w, const weft__schedule *s, weft__ref turn) {
    weft__ref level = level_of(w, s, weft__write2(w, OP_SUB, turn, s->turns));
    weft__ref one = weft__write_const(w, TYPE_I32, 1);
    weft__ref stride = weft__write2(w, OP_SHL, one, weft__write2(w, OP_MUL, level, s->digit_bits));
    weft__ref earlier = weft__write2(w, OP_SUB, turn, weft__write2(w, OP_UMIN, stride, turn));
    return s->top_level < 31 ? choose(w, weft__write_with(w, OP_EQ, level, s->top_level), 0, earlier) : earlier;
}
