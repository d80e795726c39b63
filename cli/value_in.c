// From text and files to a parameter's type.
#include "value.h"

#include "formats/format.h"
#include "formats/json.h"
#include "memory.h"
#include "names.h"
#include "number.h"
#include "text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool does_not_fit(const char *number, const char *place, weft_scalar scalar) {
    return FAIL("%s%s%s does not fit %s", number, *place ? " at " : "", place, number_range(scalar));
}

static const char *cell_text(const json *cell) {
    size_t length = number_length(cell->text);
    return format_text("%.*s%s", length > 40 ? 40 : (int)length, cell->text, length > 40 ? "..." : "");
}

static bool store_cell(const json *cell, weft_scalar scalar, unsigned char *to) {
    return number_store(scalar, number_parse(scalar, cell->text), to);
}

// Which axes of plain numbers count elements: all but the element's own, which may also be flattened.
static bool split_axes(const shape *given, value *result) {
    const layout *element = &result->element;
    uint64_t numbers = element->numbers.count;
    result->axes = *given;
    if (shape_ends_with(given, &element->axes))
        result->axes.rank -= element->axes.rank;
    else if (shape_ends_with(given, &(shape){1, {numbers}}))
        result->axes.rank--;
    else if (given->rank == 1 && given->extents[0] % numbers == 0)
        result->axes.extents[0] /= numbers;
    else
        return FAIL("the shape %s does not end in %s, the shape of one %s", shape_text(given),
                    shape_text(&element->axes), weft_type_name(element->type));
    return true;
}

static void allocate_elements(value *result) {
    result->bytes = allocate(shape_count(&result->axes), result->element.size);
}

static bool from_numbers(array *data, value *result) {
    const layout *element = &result->element;
    result->came_as_numbers = true;
    result->number_axes = data->axes;
    if (!split_axes(&data->axes, result)) return false;
    if (element->is_dense && data->scalar == element->scalar && data->item_size == scalar_size(data->scalar) &&
        data->scalar != WEFT_SCALAR_BOOL) {
        result->bytes = data->bytes;
        return true;
    }

    allocate_elements(result);
    long double white = (1U << data->pixel_bits) - 1;
    uint64_t count = shape_count(&result->axes), index = 0;
    for (unsigned char *to = result->bytes; count-- > 0; to += element->size)
        for (const leaf *l = element->numbers.items; l < element->numbers.items + element->numbers.count;
             l++, index++) {
            if (data->texts) {
                if (number_store(l->scalar, number_parse(l->scalar, data->texts[index]), to + l->offset)) continue;
                return does_not_fit(text_excerpt(data->texts[index]), csv_place(data, index), l->scalar);
            }
            if (data->cells) {
                if (store_cell(data->cells[index], l->scalar, to + l->offset)) continue;
                return does_not_fit(cell_text(data->cells[index]), shape_subscripts(&data->axes, index), l->scalar);
            }
            long double number = number_load(data->scalar, data->bytes + index * data->item_size);
            if (data->pixel_bits && (scalar_is_float(l->scalar) || l->scalar == WEFT_SCALAR_BOOL) &&
                (l->scalar != WEFT_SCALAR_BOOL || number == white))
                number /= white;
            if (!number_store(l->scalar, number, to + l->offset))
                return does_not_fit(number_text(data->scalar, number), shape_subscripts(&data->axes, index), l->scalar);
        }
    discard(data->bytes);
    return true;
}

// Repeats grey as red, green and blue, and adds or drops alpha.
static bool set_channels(array *picture, uint64_t wanted) {
    uint64_t present = picture->axes.rank == 3 ? picture->axes.extents[2] : 1, size = picture->item_size;
    if (present == wanted) return true;
    if (wanted == 2 && present > 2) return FAIL("a colour picture needs elements of 1, 3 or 4 numbers, not of 2");
    if (wanted == 3 && present % 2 == 0) file_note_input(picture->picture_path, "its alpha");
    uint64_t pixels = picture->axes.extents[0] * picture->axes.extents[1];
    unsigned char *bytes = allocate(pixels, wanted * size), *to = bytes;
    for (uint64_t pixel = 0; pixel < pixels; pixel++)
        for (uint64_t channel = 0; channel < wanted; channel++, to += size) {
            bool is_alpha = wanted % 2 == 0 && channel == wanted - 1;
            uint64_t from = is_alpha ? present - 1 : present > 2 ? channel : 0;
            if (is_alpha && present % 2 == 1)
                memset(to, 0xFF, size);
            else
                memcpy(to, picture->bytes + (pixel * present + from) * size, size);
        }
    discard(picture->bytes);
    picture->bytes = bytes;
    picture->axes.rank = 3;
    picture->axes.extents[2] = wanted;
    return true;
}

static bool from_picture(array *picture, value *result) {
    const layout *element = &result->element;
    result->pixel_bits = picture->pixel_bits;
    if (element->axes.rank > 1 || element->numbers.count > 4)
        return FAIL("a picture needs elements that are scalars or vectors, not %s", weft_type_name(element->type));
    return (element->axes.rank == 0 || set_channels(picture, element->numbers.count)) && from_numbers(picture, result);
}

// Where a JSON value stands, innermost step first. It becomes text only for a message.
typedef struct place {
    const struct place *outer;
    const shape *axes;  // for the outermost step
    const char *member; // or NULL for a subscript
    uint64_t index;
} place;

static const char *place_text(const place *at) {
    if (!at->outer) return shape_subscripts(at->axes, at->index);
    if (at->member) return format_text("%s.%s", place_text(at->outer), at->member);
    return format_text("%s[%" PRIu64 "]", place_text(at->outer), at->index);
}

static bool fail_in(const place *at, const char *message) {
    const char *where = place_text(at);
    return FAIL("%s%s%s%s", *where ? "at " : "", where, *where ? ": " : "", message);
}

static bool from_json(const json *node, part whole, const place *at, unsigned char *to);

static name_index index_members(const weft_type *type) {
    uint32_t count = weft_type_count(type);
    named *items = NEW(named, count);
    for (uint32_t member = 0; member < count; member++)
        items[member] = (named){weft_type_member_name(type, member), member};
    return index_names(items, count);
}

static bool from_object(const json *node, part whole, const place *at, unsigned char *to) {
    const weft_type *type = whole.type;
    uint32_t count = weft_type_count(type);
    bool *given = NEW(bool, count);
    name_index members = {0}; // keys usually come in the members' order, and then it is not needed
    for (const json *item = node->items; item && item < node->items + node->count; item++) {
        uint32_t member = (uint32_t)(item - node->items);
        bool is_in_order = member < count && !strcmp(weft_type_member_name(type, member), item->key);
        if (!is_in_order && !members.items) members = index_members(type);
        if (!is_in_order && !find_name(&members, item->key, &member))
            return fail_in(at, format_text("%s has no member '%s'", weft_type_name(type), item->key));
        if (given[member]) return fail_in(at, format_text("member '%s' is given twice", item->key));
        given[member] = true;
        if (!from_json(item, part_at(whole, member), &(place){.outer = at, .member = item->key}, to)) return false;
    }
    for (uint32_t member = 0; member < count; member++)
        if (!given[member])
            return fail_in(at, format_text("member '%s' (%s) is missing", weft_type_member_name(type, member),
                                           weft_type_name(weft_type_member_type(type, member))));
    discard(given);
    discard((void *)members.items);
    return true;
}

static bool from_json(const json *node, part whole, const place *at, unsigned char *to) {
    weft_scalar scalar = weft_type_scalar(whole.type);
    uint32_t count = weft_type_count(whole.type);
    bool is_scalar = part_is(whole, WEFT_KIND_SCALAR), is_struct = part_is(whole, WEFT_KIND_STRUCT);
    if (node->kind != (is_scalar   ? JSON_NUMBER
                       : is_struct ? JSON_OBJECT
                                   : JSON_LIST) ||
        (node->kind == JSON_LIST && node->count != count)) {
        const char *wanted = is_scalar ? "a number" : is_struct ? "an object" : format_text("a list of %u", count);
        return fail_in(at, format_text("%s%s needs %s, not %s", whole.is_row ? "a row of " : "",
                                       weft_type_name(whole.type), wanted, json_describe(node)));
    }
    if (is_scalar)
        return store_cell(node, scalar, to + whole.offset) || does_not_fit(cell_text(node), place_text(at), scalar);
    if (is_struct) return from_object(node, whole, at, to);
    for (uint32_t index = 0; index < count; index++)
        if (!from_json(&node->items[index], part_at(whole, index), &(place){.outer = at, .index = index}, to))
            return false;
    return true;
}

// Each item of `data` is a struct, and an element is one or an array of them. Returns that struct's type.
static const weft_type *split_struct_axes(const array *data, const char *items, value *result) {
    shape own = {0};
    const weft_type *element = result->element.type, *inner = layout_axes(element, &own);
    if (!result->element.has_members) {
        report_error("%s is made of plain numbers, not of %s", weft_type_name(element), items);
        return NULL;
    }
    if (!shape_ends_with(&data->axes, &own)) {
        report_error("the shape %s does not end in %s, the shape of one %s", shape_text(&data->axes), shape_text(&own),
                     weft_type_name(element));
        return NULL;
    }
    result->axes = data->axes;
    result->axes.rank -= own.rank;
    allocate_elements(result);
    return inner;
}

static bool from_objects(const array *data, value *result) {
    const weft_type *type = split_struct_axes(data, "JSON objects", result);
    if (!type) return false;
    for (uint64_t index = 0, count = shape_count(&data->axes); index < count; index++)
        if (!from_json(data->cells[index], (part){.type = type}, &(place){.axes = &data->axes, .index = index},
                       result->bytes + index * weft_type_size(type)))
            return false;
    return true;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const leaf *)a)->path, ((const leaf *)b)->path);
}

// Fields go to the members of the same name, in any order.
static bool from_records(array *data, value *result) {
    const weft_type *type = split_struct_axes(data, "records", result);
    layout record;
    if (!type || !layout_of(type, &record)) return false;
    leaves *fields = &data->fields, *members = &record.numbers;
    qsort(fields->items, fields->count, sizeof(leaf), compare_paths);
    qsort(members->items, members->count, sizeof(leaf), compare_paths);
    for (uint64_t index = 0; index < fields->count || index < members->count; index++) {
        int order = index == fields->count    ? 1
                    : index == members->count ? -1
                                              : compare_paths(&fields->items[index], &members->items[index]);
        if (order > 0) return FAIL("the file's records have no field '%s'", members->items[index].path + 1);
        if (order < 0) return FAIL("%s has no member '%s'", weft_type_name(type), fields->items[index].path + 1);
    }
    for (uint64_t item = 0, count = shape_count(&data->axes); item < count; item++)
        for (uint64_t index = 0; index < members->count; index++) {
            const leaf *field = &fields->items[index], *member = &members->items[index];
            long double number = number_load(field->scalar, data->bytes + item * data->item_size + field->offset);
            if (!number_store(member->scalar, number, result->bytes + item * record.size + member->offset))
                return does_not_fit(number_text(field->scalar, number),
                                    format_text("%s%s", shape_subscripts(&data->axes, item), field->path),
                                    member->scalar);
        }
    discard(data->bytes);
    return true;
}

static bool from_array(array *data, value *result) {
    if (shape_count(&data->axes) == 0) return FAIL("the data is empty: its shape is %s", shape_text(&data->axes));
    if (data->doubt && result->element.numbers.count == 1 && scalar_is_float(result->element.scalar)) {
        result->doubt = data->doubt;
        report_warning("%s", data->doubt);
    }
    if (data->pixel_bits) return from_picture(data, result);
    if (data->fields.count) return from_records(data, result);
    if (data->cells && data->cells[0]->kind == JSON_OBJECT) return from_objects(data, result);
    return from_numbers(data, result);
}

static bool from_zeros(const shape *given, value *result) {
    shape *axes = &result->axes;
    *axes = *given;
    // In zeros:H,W,C a vector's components are the channels.
    const layout *element = &result->element;
    if (axes->rank == 3 && weft_type_kind(element->type) == WEFT_KIND_VECTOR && shape_ends_with(axes, &element->axes))
        axes->rank--;
    allocate_elements(result);
    return true;
}

static const char zeros[] = "zeros:";

bool source_is_zeros(const char *text) { return !format_is_file(text) && strncmp(text, zeros, strlen(zeros)) == 0; }

bool source_read(const char *text, bool for_many, const weft_type *element, source *result) {
    *result = (source){.is_zeros = source_is_zeros(text)};
    if (format_is_file(text)) return format_read(text, element, &result->data);
    if (result->is_zeros) {
        if (!for_many) return FAIL("zeros:N is a buffer, and this is not one");
        shape *axes = &result->data.axes;
        axes->rank = parse_counts(text + strlen(zeros), axes->extents, MAX_RANK);
        return (axes->rank && shape_count(axes)) ||
               FAIL("'%s' needs counts of 1 or more, as in zeros:1000 or zeros:480,640", text);
    }
    const char *start = text + strspn(text, " \t\r\n");
    bool is_number = *start && number_length(start) == strlen(start);
    if (is_number && for_many)
        return FAIL("a buffer needs a list such as [%s], a file or zeros:N, not one number", text);
    if (!is_number && *start != '[' && *start != '{')
        return FAIL("'%.200s' is not a number, true, false, a JSON list, zeros:N, or a file of a known kind (%s)", text,
                    format_extensions(false));
    contents file = {"value", (unsigned char *)format_text("%s", text), strlen(text)};
    return json_read(&file, NULL, &result->data);
}

bool value_convert(source *given, const weft_type *element, value *result) {
    *result = (value){0};
    if (!layout_of(element, &result->element)) return false;
    return given->is_zeros ? from_zeros(&given->data.axes, result) : from_array(&given->data, result);
}

bool value_parse(const char *name, const char *text, const weft_type *type, value *result) {
    weft_kind kind = weft_type_kind(type);
    source given;
    const weft_type *element = kind == WEFT_KIND_POINTER       ? weft_type_element(type)
                               : kind == WEFT_KIND_BYTE_BUFFER ? NULL
                                                               : type;
    if (!source_read(text, element != type, element, &given)) return false;
    csv_check_name(&given.data, name);
    if (kind == WEFT_KIND_POINTER) return value_convert(&given, element, result);
    if (kind == WEFT_KIND_BYTE_BUFFER)
        return value_convert(&given, given.data.scalar ? weft_scalar_type(given.data.scalar) : WEFT_UBYTE, result);
    if (!value_convert(&given, type, result)) return false;
    return shape_count(&result->axes) == 1 ||
           FAIL("it takes one %s, but the shape %s holds %" PRIu64, weft_type_name(type), shape_text(&given.data.axes),
                shape_count(&result->axes));
}
