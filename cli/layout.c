#include "layout.h"

#include "memory.h"
#include "number.h"

part part_at(part whole, uint32_t index) {
    const weft_type *type = whole.type;
    if (!part_is(whole, WEFT_KIND_MATRIX))
        return (part){weft_type_member_type(type, index), false, whole.offset + weft_type_member_offset(type, index)};
    if (!whole.is_row) return (part){type, true, whole.offset + index * scalar_size(weft_type_scalar(type))};
    return (part){weft_scalar_type(weft_type_scalar(type)), false, whole.offset + weft_type_member_offset(type, index)};
}

const weft_type *layout_axes(const weft_type *type, shape *axes) {
    part inner = {.type = type};
    for (; !part_is(inner, WEFT_KIND_SCALAR) && !part_is(inner, WEFT_KIND_STRUCT); inner = part_at(inner, 0))
        if (!shape_append(axes, weft_type_count(inner.type))) return NULL;
    return inner.type;
}

static bool collect(part whole, const char *path, leaves *numbers) {
    if (part_is(whole, WEFT_KIND_SCALAR))
        return leaves_append(numbers, (leaf){path, weft_type_scalar(whole.type), whole.offset});
    for (uint32_t index = 0; index < weft_type_count(whole.type); index++) {
        const char *inner = part_is(whole, WEFT_KIND_STRUCT)
                                ? format_text("%s.%s", path, weft_type_member_name(whole.type, index))
                                : format_text("%s[%u]", path, index);
        if (!collect(part_at(whole, index), inner, numbers)) return false;
    }
    return true;
}

bool layout_of(const weft_type *type, layout *result) {
    *result = (layout){.type = type, .size = weft_type_size(type)};
    const weft_type *innermost = layout_axes(type, &result->axes);
    if (!innermost || !collect((part){.type = type}, "", &result->numbers)) return false;
    const leaves *numbers = &result->numbers;
    if (!numbers->count) return FAIL("%s holds no numbers", weft_type_name(type));

    result->has_members = weft_type_kind(innermost) == WEFT_KIND_STRUCT;
    if (result->has_members && !shape_append(&result->axes, numbers->count / shape_count(&result->axes))) return false;

    result->scalar = numbers->items[0].scalar;
    uint64_t step = scalar_size(result->scalar);
    result->is_dense = result->size == numbers->count * step;
    for (uint64_t index = 0; index < numbers->count; index++) {
        if (numbers->items[index].scalar != result->scalar) result->scalar = WEFT_SCALAR_NONE;
        if (numbers->items[index].offset != index * step || !result->scalar) result->is_dense = false;
    }
    return true;
}
