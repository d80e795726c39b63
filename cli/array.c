#include "array.h"

#include "memory.h"

#include <inttypes.h>
#include <string.h>

uint64_t shape_count(const shape *axes) {
    uint64_t count = 1;
    for (uint32_t axis = 0; axis < axes->rank; axis++)
        if (__builtin_mul_overflow(count, axes->extents[axis], &count)) count = UINT64_MAX;
    return count;
}

bool shape_ends_with(const shape *axes, const shape *end) {
    return axes->rank >= end->rank &&
           memcmp(axes->extents + axes->rank - end->rank, end->extents, end->rank * sizeof end->extents[0]) == 0;
}

bool shape_append(shape *axes, uint64_t extent) {
    if (axes->rank == MAX_RANK) return FAIL("an array may have at most %d axes", MAX_RANK);
    axes->extents[axes->rank++] = extent;
    return true;
}

const char *shape_text(const shape *axes) {
    const char *text = "";
    for (uint32_t axis = 0; axis < axes->rank; axis++)
        text = format_text("%s%s%" PRIu64, text, axis ? ", " : "", axes->extents[axis]);
    return format_text("(%s%s)", text, axes->rank == 1 ? "," : "");
}

const char *shape_subscripts(const shape *axes, uint64_t index) {
    const char *text = "";
    for (uint32_t axis = axes->rank; axis-- > 0; index /= axes->extents[axis])
        text = format_text("[%" PRIu64 "]%s", index % axes->extents[axis], text);
    return text;
}

bool leaves_append(leaves *list, leaf item) {
    if (list->count == MAX_LEAVES) return FAIL("an element may hold at most %d numbers", MAX_LEAVES);
    list->items = grow(list->items, list->count, sizeof item);
    list->items[list->count++] = item;
    return true;
}
