// Accesses. Each takes the cheapest way that its index allows: one scalar, one vector, a masked vector, a record for
// each lane, a gather, or a loop over the lanes. No way touches the memory of a lane that is idle or whose guard is
// false, but to read what the guard has shown to be in range.
#include "emit/llvm/emitter.h"
#include "ir/launch.h"

#include <inttypes.h>

// Elements apart that lanes can be for a load to take them all and shuffle, or a store to be written out lane by lane.
// Sooner than that, it is quicker to transpose whole records.
enum { WIDEST_SPAN = 8, WIDEST_SPAN_OF_RECORDS = 4 };

enum { LINE = 64, LEAST_STREAMED = 24 << 20 }; // in bytes

typedef struct access {
    weft__llvm *e;
    const weft__instr *instr;
    const weft__memory *memory;
    weft__ref index, guard;
    uint32_t bytes, scale;
    const weft__llvm_type *scalar, *vector; // as they are in memory
    weft__word base;                        // the address of index 0
    weft__word stored;                      // a vector, or NULL for a load
    weft__word result;                      // a variable, where several ways meet
} access;

void weft__llvm_lay_out(weft__llvm *e, weft__llvm_needs *needs) {
    const weft__unit *unit = e->unit;
    for (uint32_t function = 1; function < unit->functions.count; function++) {
        const weft__code *code = &unit->functions.items[function].code;
        for (weft__ref ref = 1; ref < code->count; ref++) {
            const weft__instr *instr = &code->instrs[ref];
            if (!weft__op_is(instr->op, IS_ACCESS)) continue;
            weft__llvm_place *local = &e->places[weft__known_root(code, instr->args[ACCESS_ROOT])];
            local->is_read |= instr->op != OP_STORE;
            if (local->granule < weft__type_bytes(instr->access)) local->granule = weft__type_bytes(instr->access);
        }
    }
    e->frame_size = unit->cooperative ? WEFT__LLVM_FRAME_HEADER : 0;
    for (uint32_t i = 1; i < unit->memories.count; i++) {
        const weft__memory *memory = &unit->memories.items[i];
        if (memory->space != SPACE_LOCAL && memory->space != SPACE_SHARED) continue;
        uint64_t *size = memory->space == SPACE_LOCAL ? &e->frame_size : &needs->shared_size;
        e->places[i].offset = *size;
        *size += weft__align_up(memory->size, 16) * (memory->space == SPACE_LOCAL ? e->lanes : 1);
    }
}

static weft__word offset_by(weft__llvm *e, weft__word pointer, int64_t bytes) {
    return bytes ? weft__llvm_value(e, "getelementptr i8, ptr %s, i64 %" PRId64, pointer, bytes) : pointer;
}

static weft__word start_of(weft__llvm *e, uint32_t root) {
    const weft__memory *memory = &e->unit->memories.items[root];
    if (memory->space == SPACE_CONSTANT) return weft__llvm_word(e, "@table%u", root);
    if (memory->space == SPACE_SHARED)
        return offset_by(e, weft__llvm_gang_field(e, "ptr", offsetof(weft__llvm_gang, shared)),
                         (int64_t)e->places[root].offset);
    e->out = &e->prologue;
    weft__word start = memory->space == SPACE_LOCAL
                           ? offset_by(e, "%frame", (int64_t)e->places[root].offset)
                           : weft__llvm_get(e, "ptr", offset_by(e, "%arguments", memory->argument_offset));
    e->out = &e->body;
    return start;
}

static weft__word address_at(const access *a, weft__word i64) {
    return weft__llvm_value(a->e, "getelementptr [%u x i8], ptr %s, i64 %s", a->scale, a->base, i64);
}

static bool is_wide(const access *a) { return a->e->code->instrs[a->index].type == TYPE_I64; }
static bool is_guarded(const access *a) { return !weft__is_const_of(a->e->code, a->guard, 1); }

// The lanes that take part, as bools.
static weft__word active_lanes(const access *a) {
    weft__llvm *e = a->e;
    weft__word mask = weft__llvm_mask(e);
    return is_guarded(a) ? weft__llvm_value(e, "and %s %s, %s", e->vectors[TYPE_BOOL].text, mask,
                                            weft__llvm_operand(e, a->guard, true))
                         : mask;
}

static weft__word load(const access *a, weft__word type, weft__word address) {
    return weft__llvm_value(a->e, "load %s%s, ptr %s, align %u", a->instr->flags & FLAG_VOLATILE ? "volatile " : "",
                            type, address, a->bytes);
}

static void store(const access *a, weft__word type, weft__word value, weft__word address) {
    weft__llvm_line(a->e, "store %s%s %s, ptr %s, align %u", a->instr->flags & FLAG_VOLATILE ? "volatile " : "", type,
                    value, address, a->bytes);
}

// ---- Any indices ----

static weft__word lane_of(weft__llvm *e, const char *spill, weft__word type, weft__word lane) {
    return weft__llvm_value(e, "getelementptr %s, ptr %s, i64 %s", type, spill, lane);
}

// One host thread runs a whole block, so adding to shared memory, the commonest atomic there, needs no lock.
static weft__word update(const access *a, weft__word address, weft__word value, weft__word lane) {
    weft__llvm *e = a->e;
    weft__word type = a->scalar->text;
    weft__op op = a->instr->op;
    bool alone = a->memory->space == SPACE_SHARED;
    if (op == OP_COMPARE_EXCHANGE) {
        weft__word expected = weft__llvm_value(e, "extractelement %s %s, i64 %s", a->vector->text,
                                               weft__llvm_operand(e, a->instr->args[ACCESS_EXPECTED], true), lane);
        weft__word pair = weft__llvm_value(e, "cmpxchg ptr %s, %s %s, %s %s monotonic monotonic", address, type,
                                           expected, type, value);
        return weft__llvm_value(e, "extractvalue { %s, i1 } %s, 0", type, pair);
    }
    const char *name = op == OP_EXCHANGE                ? "xchg"
                       : weft__is_float(a->instr->type) ? "fadd"
                                                        : weft__op_info_of(weft__atomic_arithmetic(op))->text;
    if (!alone || op != OP_ATOMIC_ADD)
        return weft__llvm_value(e, "atomicrmw %s ptr %s, %s %s monotonic", name, address, type, value);
    weft__word old = load(a, type, address);
    store(a, type, weft__llvm_value(e, "%s %s %s, %s", name, type, old, value), address);
    return old;
}

// Small code for the rare cases. Lanes go in order, so the highest of those that store to one place wins.
static weft__word lane_by_lane(const access *a, weft__word indices, bool wide) {
    weft__llvm *e = a->e;
    weft__type index_type = wide ? TYPE_I64 : TYPE_I32;
    weft__word active = active_lanes(a), left = weft__llvm_variable(e, "i64");
    weft__word test = weft__llvm_new_label(e, "lanes"), each = weft__llvm_new_label(e, "lane"),
               done = weft__llvm_new_label(e, "done");
    weft__llvm_line(e, "store %s %s, ptr %%indices, align 64", e->vectors[index_type].text, indices);
    weft__llvm_line(e, "store %s %s, ptr %%values, align 64", a->vector->text,
                    !a->stored       ? "zeroinitializer"
                    : a->instr->type ? weft__llvm_blend(e, active, a->vector->text, a->stored, "zeroinitializer")
                                     : a->stored);
    weft__llvm_set(e, "i64", left,
                   weft__llvm_value(e, "zext i%u %s to i64", e->lanes, weft__llvm_lane_bits(e, active)));
    weft__llvm_jump(e, test);

    weft__llvm_start_block(e, test);
    weft__word bits = weft__llvm_get(e, "i64", left);
    weft__llvm_branch(e, weft__llvm_value(e, "icmp ne i64 %s, 0", bits), each, done, false);

    weft__llvm_start_block(e, each);
    weft__llvm_declare(e, "i64 @llvm.cttz.i64(i64, i1)");
    weft__word lane = weft__llvm_value(e, "call i64 @llvm.cttz.i64(i64 %s, i1 true)", bits), type = a->scalar->text;
    weft__word index =
        weft__llvm_get(e, e->scalars[index_type].text, lane_of(e, "%indices", e->scalars[index_type].text, lane));
    weft__word address = address_at(a, wide ? index : weft__llvm_zero_extend(e, index)),
               slot = lane_of(e, "%values", type, lane);
    if (a->instr->op == OP_STORE)
        store(a, type, weft__llvm_get(e, type, slot), address);
    else if (a->instr->op == OP_LOAD)
        weft__llvm_set(e, type, slot, load(a, type, address));
    else
        weft__llvm_set(e, type, slot, update(a, address, weft__llvm_get(e, type, slot), lane));
    weft__llvm_set(e, "i64", left,
                   weft__llvm_value(e, "and i64 %s, %s", bits, weft__llvm_value(e, "add i64 %s, -1", bits)));
    weft__llvm_jump(e, test);

    weft__llvm_start_block(e, done);
    return a->instr->type ? weft__llvm_value(e, "load %s, ptr %%values, align 64", a->vector->text) : NULL;
}

// One of LLVM's masked intrinsics.
static weft__word masked(const access *a, const char *name, weft__word pointer_suffix, weft__word pointer_type,
                         weft__word pointer) {
    weft__llvm *e = a->e;
    weft__word t = a->vector->text, active = weft__llvm_to_conditions(e, active_lanes(a));
    weft__word head =
        weft__llvm_word(e, "%s @llvm.masked.%s.%s.%s", a->stored ? "void" : t, name, a->vector->suffix, pointer_suffix);
    if (!a->stored) {
        weft__llvm_declare(e, weft__llvm_word(e, "%s(%s, i32, %s, %s)", head, pointer_type, e->conditions, t));
        return weft__llvm_value(e, "call %s(%s %s, i32 %u, %s %s, %s zeroinitializer)", head, pointer_type, pointer,
                                a->bytes, e->conditions, active, t);
    }
    weft__llvm_declare(e, weft__llvm_word(e, "%s(%s, %s, i32, %s)", head, t, pointer_type, e->conditions));
    weft__llvm_line(e, "call %s(%s %s, %s %s, i32 %u, %s %s)", head, t, a->stored, pointer_type, pointer, a->bytes,
                    e->conditions, active);
    return NULL;
}

static weft__word scattered(const access *a, weft__word indices, bool wide) {
    weft__llvm *e = a->e;
    bool in_hardware = a->bytes >= 4 && e->level >= (a->stored ? X86_AVX512 : X86_AVX2);
    if (!in_hardware || weft__op_is(a->instr->op, IS_ATOMIC) || a->instr->flags & FLAG_VOLATILE)
        return lane_by_lane(a, indices, wide);

    weft__word base = a->base, type = e->vectors[wide ? TYPE_I64 : TYPE_I32].text;
    if (!wide && a->memory->space == SPACE_BUFFER) {
        // The hardware's 32-bit indices are signed, so count from the middle.
        indices =
            weft__llvm_value(e, "xor %s %s, %s", type, indices, weft__llvm_constant(e, TYPE_I32, 0x80000000, true));
        base = offset_by(e, base, (int64_t)a->scale << 31);
    }
    weft__word pointers = weft__llvm_value(e, "getelementptr [%u x i8], ptr %s, %s %s", a->scale, base, type, indices);
    return masked(a, a->stored ? "scatter" : "gather", weft__llvm_word(e, "v%up0", e->lanes),
                  weft__llvm_word(e, "<%u x ptr>", e->lanes), pointers);
}

// ---- Evenly spaced indices ----

static weft__word shuffle(const access *a, weft__word type, weft__word vector, int64_t first, int64_t step) {
    weft__llvm *e = a->e;
    return weft__llvm_value(e, "shufflevector %s %s, %s poison, %s %s", type, vector, type, e->vectors[TYPE_I32].text,
                            weft__llvm_lane_list(e, first, step));
}

// Every lane is in range, and `span` elements after the one before.
static weft__word spaced_load(const access *a, weft__word address, int64_t span) {
    weft__llvm *e = a->e;
    if (span == 1) return load(a, a->vector->text, address);
    int64_t last = span * (e->lanes - 1), before = last < 0 ? -last : 0, count = (last < 0 ? -last : last) + 1;
    // Members of the same structs can then share one load.
    if (span * a->bytes == a->scale && a->memory->space == SPACE_BUFFER && a->memory->size == a->scale) {
        before = ((int64_t)a->instr->immediate % a->scale + a->scale) % a->scale / a->bytes;
        count = span * e->lanes;
    }
    weft__word type = weft__llvm_word(e, "<%" PRId64 " x %s>", count, a->scalar->text);
    return shuffle(a, type, load(a, type, offset_by(e, address, -before * a->bytes)), before, span);
}

// Starts the block of a way that is taken if `condition`, and yields the label of the one after.
static weft__word begin_way(const access *a, weft__word condition, bool likely) {
    weft__word way = weft__llvm_new_label(a->e, "way"), other = weft__llvm_new_label(a->e, "other");
    weft__llvm_branch(a->e, condition, way, other, likely);
    weft__llvm_start_block(a->e, way);
    return other;
}

static void end_way(const access *a, weft__word value, weft__word done, weft__word next) {
    if (value) weft__llvm_set(a->e, a->vector->text, a->result, value);
    weft__llvm_jump(a->e, done);
    weft__llvm_start_block(a->e, next);
}

// Whole lines of a buffer that the kernel only writes.
static bool may_stream(const access *a) {
    return a->e->full_gangs && a->e->whole_gang && a->bytes * a->e->lanes >= LINE && a->memory->space == SPACE_BUFFER &&
           a->memory->argument_offset >= sizeof(weft__launch) &&
           !a->e->places[a->memory - a->e->unit->memories.items].is_read;
}

// Where the buffer is too large to stay in the caches, this spares reading each line before it is written.
static void streaming_store(const access *a, weft__word address) {
    weft__llvm *e = a->e;
    weft__word size = weft__llvm_get(
        e, "i64",
        offset_by(e, "%arguments", a->memory->argument_offset + (int64_t)offsetof(weft__buffer_argument, size)));
    weft__word past_line =
        weft__llvm_value(e, "and i64 %s, %d", weft__llvm_value(e, "ptrtoint ptr %s to i64", address), LINE - 1);
    weft__word is_large = weft__llvm_value(e, "icmp uge i64 %s, %d", size, LEAST_STREAMED),
               done = weft__llvm_new_label(e, "done");
    weft__word next =
        begin_way(a, weft__llvm_both(e, is_large, weft__llvm_value(e, "icmp eq i64 %s, 0", past_line)), false);
    weft__llvm_line(e, "store %s %s, ptr %s, align %d, !nontemporal !1", a->vector->text, a->stored, address, LINE);
    // Otherwise LLVM makes one plain store of the two.
    weft__llvm_declare(e, "void @llvm.sideeffect()");
    weft__llvm_line(e, "call void @llvm.sideeffect()");
    end_way(a, NULL, done, next);
    store(a, a->vector->text, a->stored, address);
    end_way(a, NULL, done, done);
}

static void spaced_store(const access *a, weft__word address, int64_t span) {
    weft__llvm *e = a->e;
    int64_t last = e->lanes - 1;
    if (span == 1 && may_stream(a))
        streaming_store(a, address);
    else if (span == 1)
        store(a, a->vector->text, a->stored, address);
    else if (span == -1)
        store(a, a->vector->text, shuffle(a, a->vector->text, a->stored, last, -1),
              offset_by(e, address, -last * a->bytes));
    else
        for (int64_t lane = 0; lane <= last; lane++) {
            weft__word value =
                weft__llvm_value(e, "extractelement %s %s, i32 %" PRId64, a->vector->text, a->stored, lane);
            store(a, a->scalar->text, value, offset_by(e, address, lane * span * a->bytes));
        }
}

static weft__word spaced(access *a, weft__llvm_stride stride, int64_t span) {
    weft__llvm *e = a->e;
    weft__llvm_stride wide = is_wide(a) ? stride : weft__llvm_widen_stride(e, stride, false);
    weft__word address = address_at(a, wide.first), done = weft__llvm_new_label(e, "done");
    if (!a->stored) a->result = weft__llvm_variable(e, a->vector->text);

    // Lanes that have parted make the masked way a usual one. As a load it is as quick as the plain one.
    bool maskable = !e->whole_gang && span == 1 && (e->level == X86_AVX512 || (e->level == X86_AVX2 && a->bytes >= 4));
    if (!maskable || a->stored) {
        weft__word running = !e->whole_gang ? weft__llvm_all(e, weft__llvm_mask(e)) : e->full_gangs ? NULL : "%full";
        weft__word in_range = weft__llvm_holds_everywhere(e, a->guard);
        // Neighbours that are all in range cannot wrap, since no memory has an element 2^32 - 1.
        bool unwrapped = (stride.step >= -1 && stride.step <= 1) || a->instr->flags & FLAG_SMALL_INDEX;
        weft__word plain =
            weft__llvm_both(e, running, weft__llvm_both(e, in_range, unwrapped ? stride.holds : wide.holds));
        weft__word next = plain ? begin_way(a, plain, !maskable) : NULL;
        if (a->stored) spaced_store(a, address, span);
        weft__word value = a->stored ? NULL : spaced_load(a, address, span);
        if (!plain) return value;
        end_way(a, value, done, next);
    }
    if (maskable) {
        weft__word next = begin_way(a, wide.holds, true);
        end_way(a, masked(a, a->stored ? "store" : "load", "p0", "ptr", address), done, next);
    }
    end_way(a, scattered(a, weft__llvm_operand(e, a->index, true), is_wide(a)), done, done);
    return a->stored ? NULL : weft__llvm_get(e, a->vector->text, a->result);
}

// ---- One index for the whole gang ----

static weft__word uniform_address(const access *a) {
    weft__word index = weft__llvm_operand(a->e, a->index, false);
    return address_at(a, is_wide(a) ? index : weft__llvm_zero_extend(a->e, index));
}

// Code runs only while some lane does, so with a uniform guard the mask does not matter.
static weft__word guarded_address(const access *a, const char *harmless) {
    weft__word address = uniform_address(a);
    if (!is_guarded(a)) return address;
    return weft__llvm_value(a->e, "select i1 %s, ptr %s, ptr %s", weft__llvm_operand(a->e, a->guard, false), address,
                            harmless);
}

// The members of one struct share the choice between their memory and zeros.
static weft__word uniform_load(access *a, weft__word type, uint32_t root) {
    int64_t member = (int64_t)(a->instr->immediate % WEFT__LLVM_ZEROS);
    if (!is_guarded(a) || member + a->bytes > WEFT__LLVM_ZEROS) return load(a, type, guarded_address(a, "@zero"));
    a->base = offset_by(a->e, start_of(a->e, root), (int64_t)a->instr->immediate - member);
    return load(a, type, offset_by(a->e, guarded_address(a, "@zero"), member));
}

// ---- Locals ----

static weft__word local_access(access *a, const weft__llvm_place *local) {
    weft__llvm *e = a->e;
    bool varying = weft__llvm_varies(e, a->index) || a->bytes != local->granule || a->instr->flags & FLAG_VOLATILE;
    weft__word type = weft__llvm_type_of(e, TYPE_I32, varying)->text, offset = weft__llvm_operand(e, a->index, varying);
    if (is_wide(a))
        offset = weft__llvm_value(e, "trunc %s %s to %s", weft__llvm_type_of(e, TYPE_I64, varying)->text, offset, type);
#define WITH(op, x, constant)                                                                                          \
    weft__llvm_value(e, op " %s %s, %s", type, x, weft__llvm_constant(e, TYPE_I32, (uint32_t)(constant), varying))
    offset = WITH("add", WITH("mul", offset, a->scale), a->instr->immediate);
    a->scale = 1;
    if (varying) {
        weft__word granule = WITH("mul", WITH("and", offset, 0 - local->granule), e->lanes);
        weft__word lane = weft__llvm_value(e, "add %s %s, %s", type, WITH("and", offset, local->granule - 1),
                                           weft__llvm_lane_list(e, 0, local->granule));
        return scattered(a, weft__llvm_value(e, "add %s %s, %s", type, granule, lane), false);
    }

    // A vector that no lane may touch is swapped for the first, which is then read or written back unchanged.
    if (is_guarded(a)) {
        weft__word any = weft__llvm_varies(e, a->guard) ? weft__llvm_any(e, active_lanes(a))
                                                        : weft__llvm_operand(e, a->guard, false);
        offset = weft__llvm_value(e, "select i1 %s, i32 %s, i32 0", any, offset);
    }
    weft__word address = address_at(a, weft__llvm_zero_extend(e, WITH("mul", offset, e->lanes))), t = a->vector->text;
#undef WITH
    if (!a->stored) {
        weft__word value = load(a, t, address);
        return is_guarded(a) ? weft__llvm_blend(e, weft__llvm_operand(e, a->guard, true), t, value, "zeroinitializer")
                             : value;
    }
    bool overwrites = e->whole_gang && !is_guarded(a);
    store(a, t, overwrites ? a->stored : weft__llvm_blend(e, active_lanes(a), t, a->stored, load(a, t, address)),
          address);
    return NULL;
}

static void clear(weft__llvm *e, uint32_t root) {
    uint64_t size = weft__align_up(e->unit->memories.items[root].size, 16) * e->lanes;
    uint32_t granule = e->places[root].granule;
    weft__word start = start_of(e, root);
    if (!granule) return; // never read
    if (e->whole_gang) {
        weft__llvm_declare(e, "void @llvm.memset.p0.i64(ptr, i8, i64, i1)");
        weft__llvm_line(e, "call void @llvm.memset.p0.i64(ptr align 64 %s, i8 0, i64 %" PRIu64 ", i1 false)", start,
                        size);
        return;
    }
    // An idle lane may still hold a pointer to its own copy.
    weft__word type = weft__llvm_word(e, "<%u x i%u>", e->lanes, 8 * granule), counter = weft__llvm_variable(e, "i64");
    weft__word each = weft__llvm_new_label(e, "clear"), done = weft__llvm_new_label(e, "done"),
               mask = weft__llvm_mask(e);
    weft__llvm_set(e, "i64", counter, "0");
    weft__llvm_jump(e, each);
    weft__llvm_start_block(e, each);
    weft__word at = weft__llvm_get(e, "i64", counter),
               address = weft__llvm_value(e, "getelementptr i8, ptr %s, i64 %s", start, at);
    weft__word kept = weft__llvm_blend(e, mask, type, "zeroinitializer",
                                       weft__llvm_value(e, "load %s, ptr %s, align 8", type, address));
    weft__llvm_line(e, "store %s %s, ptr %s, align 8", type, kept, address);
    weft__word next = weft__llvm_value(e, "add i64 %s, %u", at, granule * e->lanes);
    weft__llvm_set(e, "i64", counter, next);
    weft__llvm_branch(e, weft__llvm_value(e, "icmp ult i64 %s, %" PRIu64, next, size), each, done, false);
    weft__llvm_start_block(e, done);
}

// ---- Choosing ----

static weft__word gang_access(access *a, uint32_t root) {
    weft__llvm *e = a->e;
    if (a->memory->space == SPACE_LOCAL) return local_access(a, &e->places[root]);
    weft__ref ref = (weft__ref)(a->instr - e->code->instrs);
    const weft__run *run = e->runs.at[ref];
    bool is_record = !a->stored && run && run->count * a->bytes == 16 && a->bytes == 4;
    weft__llvm_stride stride;
    bool plain = !weft__op_is(a->instr->op, IS_ATOMIC) && !(a->instr->flags & FLAG_VOLATILE);
    if (plain && weft__llvm_find_stride(e, a->index, &stride)) {
        int64_t distance = stride.step * a->scale, span = distance / a->bytes;
        int64_t widest = is_record ? WIDEST_SPAN_OF_RECORDS : WIDEST_SPAN;
        if (distance % a->bytes == 0 && (a->stored || (span >= -widest && span <= widest)))
            return spaced(a, stride, span);
    }
    if (!is_record) return scattered(a, weft__llvm_operand(e, a->index, true), is_wide(a));
    weft__llvm_load_records(e, run, start_of(e, root), active_lanes(a));
    return e->names[ref];
}

weft__word weft__llvm_access(weft__llvm *e, weft__ref ref) {
    const weft__instr *instr = &e->code->instrs[ref];
    if (e->names[ref]) return e->names[ref]; // it came with its neighbours
    uint32_t root = weft__known_root(e->code, instr->args[ACCESS_ROOT]);
    if (instr->op == OP_CLEAR) {
        if (!(instr->flags & FLAG_SCRATCH)) clear(e, root);
        return NULL;
    }
    access a = {e,
                instr,
                &e->unit->memories.items[root],
                instr->args[ACCESS_INDEX],
                instr->args[ACCESS_GUARD],
                weft__type_bytes(instr->access),
                instr->link,
                &e->scalars[instr->access],
                &e->vectors[instr->access],
                .base = start_of(e, root)};
    if (a.memory->space != SPACE_LOCAL) a.base = offset_by(e, a.base, (int64_t)instr->immediate);

    bool varying = weft__llvm_varies(e, ref) || a.memory->space == SPACE_LOCAL;
    for (uint32_t i = 0; i < instr->arg_count; i++) varying |= weft__llvm_varies(e, instr->args[i]);
    bool narrow = instr->access != weft__loaded_type(instr->access);
    weft__word held = weft__llvm_type_of(e, TYPE_I32, varying)->text, type = varying ? a.vector->text : a.scalar->text,
               value = NULL;
    if (instr->op != OP_LOAD) {
        a.stored = weft__llvm_operand(e, instr->args[ACCESS_VALUE], varying);
        if (narrow) a.stored = weft__llvm_value(e, "trunc %s %s to %s", held, a.stored, type);
    }
    if (varying)
        value = gang_access(&a, root);
    else if (a.stored)
        store(&a, type, a.stored, guarded_address(&a, "%values"));
    else
        value = uniform_load(&a, type, root);
    return value && narrow
               ? weft__llvm_value(e, "%s %s %s to %s", weft__llvm_extension(instr->access), type, value, held)
               : value;
}
