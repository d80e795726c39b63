// The types of resources, their fields, and finding a method by its name.
#include "builder/resources.h"

#include "base/text.h"
#include "builder/memory.h"
#include "builder/parts.h"
#include "ir/accel.h"
#include "ir/indirect.h"
#include "ir/resource.h"

#include <string.h>
#include <weft/builder_image.h>
#include <weft/ray.h>

// ---- Types ----

static const weft__resource_buffer image_buffers[] = {{WEFT__TEXELS_ALIGNMENT, WEFT__TEXELS_ALIGNMENT}};
static const weft__resource_buffer byte_buffers[] = {{sizeof(uint32_t), sizeof(uint32_t)}};
static const weft__resource_buffer bindless_buffers[] = {{sizeof(weft__buffer_argument), 16}};
static const weft__resource_buffer indirect_buffers[] = {{sizeof(weft__indirect_entry), 16},
                                                         {sizeof(weft__indirect_header), 16}};
static const weft__resource_buffer accel_buffers[] = {{sizeof(weft__instance_record), 16}, {WEFT__CELL_BYTES, 16}};

// clang-format off
#define RESOURCE(id, text, texel, argument, buffers)                                                                   \
    {.kind = WEFT_KIND_##id, .name = (text), .element = (texel), .size = sizeof(argument),                             \
     .alignment = _Alignof(argument), .holds_pointers = true,                                                          \
     .part_count = WEFT__COUNT_OF(buffers) * POINTER_PART_COUNT +                                                      \
                   (sizeof(argument) - WEFT__COUNT_OF(buffers) * POINTER_SIZE) / sizeof(uint32_t),                     \
     .resource = &(const weft__resource_layout){buffers, WEFT__COUNT_OF(buffers)}}
#define OF_TEXELS(id, text, scalar) \
    RESOURCE(id, text, &weft__vectors[WEFT_SCALAR_##scalar][1], weft__image_argument, image_buffers)
// clang-format on

static const weft_type image_types[] = {
    OF_TEXELS(IMAGE, "image<float>", FLOAT), OF_TEXELS(IMAGE, "image<int>", INT),
    OF_TEXELS(IMAGE, "image<uint>", UINT),   OF_TEXELS(VOLUME, "volume<float>", FLOAT),
    OF_TEXELS(VOLUME, "volume<int>", INT),   OF_TEXELS(VOLUME, "volume<uint>", UINT),
};
static const weft_type byte_buffer = RESOURCE(BYTE_BUFFER, "byte_buffer", NULL, weft__buffer_argument, byte_buffers);
static const weft_type bindless_array =
    RESOURCE(BINDLESS_ARRAY, "bindless_array", NULL, weft__bindless_argument, bindless_buffers);
static const weft_type indirect_buffer =
    RESOURCE(INDIRECT_BUFFER, "indirect_buffer", NULL, weft__indirect_argument, indirect_buffers);
static const weft_type accel = RESOURCE(ACCEL, "accel", NULL, weft__accel_argument, accel_buffers);

static const weft_type *find_image_type(weft_kind kind, weft_scalar texel) {
    for (const weft_type *type = image_types; type < image_types + WEFT__COUNT_OF(image_types); type++)
        if (type->kind == kind && type->element->scalar == texel) return type;
    return NULL;
}

const weft_type *weft_image_type(weft_scalar texel) { return find_image_type(WEFT_KIND_IMAGE, texel); }
const weft_type *weft_volume_type(weft_scalar texel) { return find_image_type(WEFT_KIND_VOLUME, texel); }
const weft_type *weft_byte_buffer_type(void) { return &byte_buffer; }
const weft_type *weft_bindless_array_type(void) { return &bindless_array; }
const weft_type *weft_indirect_buffer_type(void) { return &indirect_buffer; }
const weft_type *weft_accel_type(void) { return &accel; }

// ---- Fields ----

const weft__value *weft__resource_use(weft_builder *b, weft_value resource, weft_kind kind) {
    static const char *const nouns[] = {
        [WEFT_KIND_IMAGE] = "an image",
        [WEFT_KIND_VOLUME] = "a volume",
        [WEFT_KIND_BYTE_BUFFER] = "a byte buffer",
        [WEFT_KIND_BINDLESS_ARRAY] = "a bindless array",
        [WEFT_KIND_INDIRECT_BUFFER] = "an indirect buffer",
        [WEFT_KIND_ACCEL] = "an accel",
    };
    const weft__value *x = weft__value_use(b, resource);
    if (!x || x->type->kind == kind) return x;
    weft__builder_refuse(b, "%s is needed here, not %s", nouns[kind], x->type->name);
    return NULL;
}

weft_value weft__resource_field(weft_builder *b, weft_value resource, size_t offset, const weft_type *type) {
    const weft__value *x = weft__value_use(b, resource);
    if (!x || !type) return 0;
    if (type->kind == WEFT_KIND_POINTER)
        return weft__value_adopt(b, type, x->parts + offset / POINTER_SIZE * POINTER_PART_COUNT);
    const weft__part *words = x->parts + x->type->part_count - (x->type->size - offset) / sizeof(uint32_t);
    if (type->scalar == WEFT_SCALAR_UINT) return weft__value_adopt(b, type, words);
    const weft_type *array = weft_array_type(b, WEFT_UINT, (uint32_t)(type->size / sizeof(uint32_t)));
    return array ? weft_bitcast(b, type, weft__value_adopt(b, array, words)) : 0;
}

weft_value weft__slot_pointer(weft_builder *b, weft_value records, weft_value index, weft_value is_present,
                              const weft_type *type) {
    const weft__value *table = weft__pointer_use(b, records);
    const weft__value *at = weft__value_use(b, weft_convert(b, WEFT_UINT, index));
    weft__part present = weft__value_truth(b, is_present);
    if (!table || !at || !weft__builder_accepts_type(b, type)) return 0;
    weft__part root = weft__part_write(b, (weft__instr){.op = OP_SLOT_ROOT, .type = TYPE_I32}, 2,
                                       (weft__part[]){table->parts[POINTER_ROOT], at->parts[0]});
    root = weft__part_select(b, present, root, weft__part_constant(TYPE_I32, 0));
    return weft__value_copy(b, type, (weft__part[]){root, weft__part_constant(TYPE_I64, 0)});
}

weft_value weft__pointer_at_byte(weft_builder *b, weft_value pointer, weft_value offset, const weft_type *type,
                                 weft_qualifiers qualifiers) {
    const weft__value *p = weft__pointer_use(b, pointer), *bytes = weft__value_use(b, offset);
    if (!p || !bytes || !weft__builder_accepts_type(b, type)) return 0;
    if (type->holds_pointers)
        return weft__builder_refuse(b, "a buffer cannot hold pointers or resources, so it cannot hold %s", type->name);
    if (!weft__type_is_integer(bytes->type))
        return weft__builder_refuse(b, "a byte offset must be an integer, not %s", bytes->type->name);
    qualifiers |= p->type->qualifiers;
    weft_value start = weft_cast(b, weft_pointer_type(b, WEFT_UBYTE, qualifiers), pointer);
    weft_value place = weft_add(b, start, offset);
    return weft_cast(b, weft_pointer_type(b, type, qualifiers), place);
}

// ---- Methods ----

static const weft__method *methods_of(const weft_type *type) {
    static const weft__method none[] = {{0}};
    switch (weft_type_kind(type)) {
    case WEFT_KIND_POINTER: return weft__pointer_methods;
    case WEFT_KIND_BYTE_BUFFER: return weft__byte_buffer_methods;
    case WEFT_KIND_INDIRECT_BUFFER: return weft__indirect_buffer_methods;
    case WEFT_KIND_IMAGE:
    case WEFT_KIND_VOLUME: return weft__image_methods;
    case WEFT_KIND_BINDLESS_ARRAY: return weft__bindless_methods;
    case WEFT_KIND_ACCEL: return weft__accel_methods;
    default:
        if (type == weft_surface_hit_type() || type == weft_query_hit_type()) return weft__hit_methods;
        return weft_texture_dimensions(type) ? weft__texture_methods : none;
    }
}

static const weft__method *find_method(const weft_type *type, const char *name) {
    for (const weft__method *method = methods_of(type); name && method->name; method++)
        if (strcmp(method->name, name) == 0) return method;
    return NULL;
}

weft_bool weft_method_exists(const weft_type *receiver, const char *name) {
    return find_method(receiver, name) != NULL;
}

static weft_value refuse_name(weft_builder *b, const weft_type *type, const char *name) {
    weft__text choices = {0};
    for (const weft__method *method = methods_of(type); method->name; method++)
        weft__text_format(&choices, "%s%s", choices.size ? ", " : "; its methods are: ", method->name);
    if (choices.failed) weft__builder_exhaust(b);
    weft__builder_refuse(b, "%s has no method '%s'%s", type->name, name ? name : "", weft__text_string(&choices));
    weft__text_free(&choices);
    return 0;
}

static weft_value refuse_count(weft_builder *b, const weft_type *type, const weft__method *method, uint32_t count) {
    uint32_t least = method->least_count, most = method->most_count;
    if (least == most)
        return weft__builder_refuse(b, "%s() of %s takes %u argument%s, not %u", method->name, type->name, least,
                                    least == 1 ? "" : "s", count);
    return weft__builder_refuse(b, "%s() of %s takes %u %s %u arguments, not %u", method->name, type->name, least,
                                most == least + 1 ? "or" : "to", most, count);
}

weft_value weft_method(weft_builder *b, weft_value receiver, const char *name, const weft_type *type_argument,
                       uint32_t count, const weft_value *arguments) {
    const weft__value *x = weft__value_use(b, receiver);
    if (!x) return 0;
    const weft__method *method = find_method(x->type, name);
    if (!method) return refuse_name(b, x->type, name);
    if (count < method->least_count || count > method->most_count) return refuse_count(b, x->type, method, count);
    if (!type_argument && method->type_argument == TYPE_ARGUMENT_NEEDED)
        return weft__builder_refuse(b, "%s() of %s needs a type, as in %s<float>()", name, x->type->name, name);
    if (type_argument && method->type_argument == TYPE_ARGUMENT_NONE)
        return weft__builder_refuse(b, "%s() of %s takes no type", name, x->type->name);
    if (type_argument && !weft__builder_accepts_type(b, type_argument)) return 0;
    for (uint32_t i = 0; i < count; i++)
        if (!weft__value_use(b, arguments ? arguments[i] : 0)) return 0;
    return method->write(b, &(weft__method_call){receiver, type_argument, count, arguments});
}
