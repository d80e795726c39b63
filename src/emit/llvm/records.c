// Neighbouring words at an index of each lane's own, such as a float4 from a table. One 16-byte load for each lane and
// a transpose take a fraction of the time of a gather for each word.
#include "emit/llvm/emitter.h"

#include <inttypes.h>

enum { WORDS = 4 };

// Where each lane's record is, as i64s. A lane that is idle or out of range is sent to zeros.
static weft__word lane_addresses(weft__llvm *e, const weft__instr *load, weft__word start, weft__word active) {
    weft__word type = e->vectors[TYPE_I64].text, index = weft__llvm_operand(e, load->args[ACCESS_INDEX], true);
    if (e->code->instrs[load->args[ACCESS_INDEX]].type == TYPE_I32)
        index = weft__llvm_value(e, "zext %s %s to %s", e->vectors[TYPE_I32].text, index, type);
    weft__word offset =
        weft__llvm_value(e, "mul %s %s, %s", type, index, weft__llvm_constant(e, TYPE_I64, load->link, true));
    weft__word first = weft__llvm_splat(e, TYPE_I64, weft__llvm_value(e, "ptrtoint ptr %s to i64", start));
    return weft__llvm_blend(e, active, type, weft__llvm_value(e, "add %s %s, %s", type, first, offset),
                            weft__llvm_splat(e, TYPE_I64, "ptrtoint (ptr @zero to i64)"));
}

static weft__word vector_of(weft__llvm *e, uint32_t count) { return weft__llvm_word(e, "<%u x float>", count); }

// Of two vectors with `count` floats. Lane i of each four in the result is picks[i], where 4 to 7 are of `y`.
static weft__word shuffle_fours(weft__llvm *e, uint32_t count, weft__word x, weft__word y,
                                const uint32_t picks[WORDS]) {
    weft__text list = {0};
    for (uint32_t i = 0; i < count; i++)
        weft__text_format(&list, "%si32 %u", i ? ", " : "",
                          i / WORDS * WORDS + picks[i % WORDS] % WORDS + picks[i % WORDS] / WORDS * count);
    weft__word type = vector_of(e, count);
    return weft__llvm_value(e, "shufflevector %s %s, %s %s, <%u x i32> <%s>", type, x, type, y, count,
                            weft__llvm_keep(e, &list));
}

// `count` vectors of `width` floats, end to end. It overwrites `parts`.
static weft__word join(weft__llvm *e, weft__word *parts, uint32_t count, uint32_t width) {
    for (; count > 1; count /= 2, width *= 2) {
        weft__text text = {0};
        for (uint32_t i = 0; i < 2 * width; i++) weft__text_format(&text, "%si32 %u", i ? ", " : "", i);
        weft__word list = weft__llvm_keep(e, &text), type = vector_of(e, width);
        for (uint32_t i = 0; i < count / 2; i++)
            parts[i] = weft__llvm_value(e, "shufflevector %s %s, %s %s, <%u x i32> <%s>", type, parts[2 * i], type,
                                        parts[2 * i + 1], 2 * width, list);
    }
    return parts[0];
}

static weft__word load_lane(weft__llvm *e, weft__word addresses, uint32_t lane, uint64_t offset) {
    weft__word address =
        weft__llvm_value(e, "extractelement %s %s, i32 %u", e->vectors[TYPE_I64].text, addresses, lane);
    address = weft__llvm_value(e, "getelementptr i8, ptr %s, i64 %" PRIu64,
                               weft__llvm_value(e, "inttoptr i64 %s to ptr", address), offset);
    return weft__llvm_value(e, "load <4 x float>, ptr %s, align 4", address);
}

void weft__llvm_load_records(weft__llvm *e, const weft__run *run, weft__word start, weft__word active) {
    const weft__instr *lowest = &e->code->instrs[run->members[0]];
    // The runs of one struct share their addresses.
    uint64_t offset = lowest->immediate % WEFT__LLVM_ZEROS / 16 * 16;
    start = weft__llvm_value(e, "getelementptr i8, ptr %s, i64 %" PRId64, start, (int64_t)(lowest->immediate - offset));
    weft__word addresses = lane_addresses(e, lowest, start, active);

    // A register at a time. Row i has the records of the lanes i, i + 4 and so on, so no shuffle leaves its 16 bytes.
    uint32_t width = e->level == X86_SSE4 ? 4 : e->level == X86_AVX2 ? 8 : 16;
    weft__word words[WORDS][WORDS] = {0};
    for (uint32_t part = 0; part < e->lanes / width; part++) {
        weft__word rows[WORDS], records[WORDS] = {0};
        for (uint32_t row = 0; row < WORDS; row++) {
            for (uint32_t i = 0; i < width / WORDS; i++)
                records[i] = load_lane(e, addresses, part * width + WORDS * i + row, offset);
            rows[row] = join(e, records, width / WORDS, WORDS);
        }
        for (uint32_t half = 0; half < WORDS; half += 2) {
            const uint32_t pairs[] = {half, half + 4, half + 1, half + 5};
            weft__word x = shuffle_fours(e, width, rows[0], rows[1], pairs);
            weft__word y = shuffle_fours(e, width, rows[2], rows[3], pairs);
            words[half][part] = shuffle_fours(e, width, x, y, (const uint32_t[]){0, 1, 4, 5});
            words[half + 1][part] = shuffle_fours(e, width, x, y, (const uint32_t[]){2, 3, 6, 7});
        }
    }
    for (uint32_t i = 0; i < WORDS; i++) {
        if (!run->members[i]) continue;
        e->names[run->members[i]] = weft__llvm_value(e, "bitcast %s %s to %s", e->vectors[TYPE_F32].text,
                                                     join(e, words[i], e->lanes / width, width),
                                                     e->vectors[e->code->instrs[run->members[i]].type].text);
    }
}
