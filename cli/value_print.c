// A short view of a value: the ends of each long axis, and no more than a screenful.
#include "value.h"

#include "number.h"

#include <inttypes.h>
#include <stdio.h>

enum { WHOLE_AXIS = 16, AXIS_ENDS = 3, MOST_NUMBERS = 300, MOST_LINES = 40 };

typedef struct view {
    const value *data;
    int numbers, lines;
} view;

// Writes what goes before item `index` of `count`, skipping it past a long axis's middle. False if nothing is left.
static bool separate(view *v, uint64_t *index, uint64_t count, int indent) {
    if (*index == count) return false;
    if (*index == 0) return true;
    bool full = v->numbers >= MOST_NUMBERS || v->lines >= MOST_LINES, gap = count > WHOLE_AXIS && *index == AXIS_ENDS;
    if (full) {
        fputs(", ...", stdout);
        return false;
    }
    for (int part_index = 0; part_index <= gap; part_index++) {
        printf("%s,%s%*s", part_index ? "..." : "", indent ? "\n" : " ", indent, "");
        v->lines += indent != 0;
    }
    if (gap) *index = count - AXIS_ENDS;
    return true;
}

static void print_part(view *v, part whole) {
    if (part_is(whole, WEFT_KIND_SCALAR)) {
        weft_scalar scalar = weft_type_scalar(whole.type);
        fputs(number_text(scalar, number_load(scalar, v->data->bytes + whole.offset)), stdout);
        v->numbers++;
        return;
    }
    bool is_struct = part_is(whole, WEFT_KIND_STRUCT);
    putchar(is_struct ? '{' : '[');
    for (uint64_t index = 0; separate(v, &index, weft_type_count(whole.type), 0); index++) {
        if (is_struct) printf("%s: ", weft_type_member_name(whole.type, (uint32_t)index));
        print_part(v, part_at(whole, (uint32_t)index));
    }
    putchar(is_struct ? '}' : ']');
}

// `first` counts items of the axis before `axis`.
static void print_axis(view *v, uint32_t axis, uint64_t first) {
    const value *data = v->data;
    if (axis == data->axes.rank) {
        print_part(v, (part){.type = data->element.type, .offset = first * data->element.size});
        return;
    }
    uint64_t extent = data->axes.extents[axis];
    bool one_line = axis + 1 == data->axes.rank && data->element.axes.rank == 0;
    putchar('[');
    for (uint64_t index = 0; separate(v, &index, extent, one_line ? 0 : (int)axis + 1); index++)
        print_axis(v, axis + 1, first * extent + index);
    putchar(']');
}

void value_print(const char *name, const value *data) {
    printf("%s: %s", name, weft_type_name(data->element.type));
    for (uint32_t axis = 0; axis < data->axes.rank; axis++) printf("[%" PRIu64 "]", data->axes.extents[axis]);
    putchar('\n');
    print_axis(&(view){.data = data}, 0, 0);
    putchar('\n');
}
