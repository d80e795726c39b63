// The methods of bindless arrays, and of the textures in their slots. src/kernels/image/sample.weft does the sampling.
//
// A texture is only its array and its slot, and the slot's record is read at each use. So a kernel has no way to make
// up an address or a texture handle.
#include "builder/images.h"
#include "ir/resource.h"

#include <string.h>

// ---- Slots ----

// A record is read in chunks that are each a uint4, and as large as a weft__buffer_argument.
enum { CHUNK = sizeof(weft__buffer_argument) };

// A chunk that no array has, with room for a record after it.
static const uint32_t nowhere = UINT32_MAX - sizeof(weft__slot);

typedef struct record {
    weft_value chunks; // the whole array's
    weft_value first;  // this record's, or `nowhere`
} record;

#define FIELD(b, array, name, type) weft__resource_field(b, array, offsetof(weft__bindless_argument, name), type)

// An access whose value is not used, and which only validation keeps: to report that `pointer` is out of range or null.
static void touch(weft_builder *b, weft_value pointer, weft_value byte) {
    weft_load(b, weft__pointer_at_byte(b, pointer, byte, WEFT_UBYTE, 0), 0);
}

static weft_value check_slot(weft_builder *b, weft_value array, weft_value slot) {
    return weft__resource_use(b, array, WEFT_KIND_BINDLESS_ARRAY) ? weft__image_index(b, slot, 1, "a slot") : 0;
}

// `slot` is from check_slot().
static record find_record(weft_builder *b, weft_value array, weft_value slot) {
    weft_value chunks = FIELD(b, array, slots, weft_pointer_type(b, WEFT_UINT4, WEFT_CONST));
    weft_value stride = FIELD(b, array, stride, WEFT_UINT), count = FIELD(b, array, slot_count, WEFT_UINT);
    touch(b, chunks, weft_mul(b, weft_convert(b, WEFT_LONG, weft_convert(b, WEFT_INT, slot)), stride));
    weft_value is_inside = weft_lt(b, slot, count);
    weft_value first = weft_mul(b, slot, weft_div(b, stride, weft_uint(b, CHUNK)));
    return (record){chunks, weft_ite(b, is_inside, first, weft_uint(b, nowhere))};
}

// The chunk at `offset` of a weft__slot.
static weft_value chunk_at(weft_builder *b, record r, size_t offset) {
    return weft_add(b, r.first, weft_uint(b, (uint32_t)(offset / CHUNK)));
}

static weft_value slot_pointer(weft_builder *b, weft_value array, weft_value slot, const weft_type *type) {
    record r = find_record(b, array, check_slot(b, array, slot));
    weft_value chunk = chunk_at(b, r, offsetof(weft__slot, buffer));
    weft_value size = weft_swizzle(b, weft_load(b, r.chunks, chunk), "zw");
    return weft__slot_pointer(b, r.chunks, chunk, weft_any(b, weft_ne(b, size, weft_uint(b, 0))), type);
}

weft_value weft_slot_buffer(weft_builder *b, weft_value array, weft_value slot, const weft_type *element,
                            weft_qualifiers qualifiers) {
    if (!weft__builder_accepts_type(b, element)) return 0;
    if (element->holds_pointers)
        return weft__builder_refuse(b, "a slot's buffer cannot hold %s: buffers cannot hold pointers", element->name);
    return slot_pointer(b, array, slot, weft_pointer_type(b, element, qualifiers));
}

weft_value weft_slot_byte_buffer(weft_builder *b, weft_value array, weft_value slot) {
    const weft__value *pointer = weft__value_use(b, weft_slot_buffer(b, array, slot, WEFT_UINT, 0));
    return pointer ? weft__value_copy(b, weft_byte_buffer_type(), pointer->parts) : 0;
}

// ---- Textures ----

enum { TEXTURE_ARRAY, TEXTURE_SLOT, TEXTURE_MEMBER_COUNT };

static const char *texture_name(uint32_t dimensions) { return dimensions == 2 ? "texture2d" : "texture3d"; }

const weft_type *weft_texture_type(weft_builder *b, uint32_t dimensions) {
    if (!weft__builder_ready(b)) return NULL;
    if (dimensions != 2 && dimensions != 3) {
        weft__builder_refuse(b, "a texture has 2 or 3 dimensions, not %u", dimensions);
        return NULL;
    }
    const char *name = texture_name(dimensions);
    void **known = weft__map_slot(&b->derived_types, &b->arena, name, strlen(name));
    if (!known) weft__builder_exhaust(b);
    if (known && !*known)
        *known = (void *)weft_struct_type(b, name, TEXTURE_MEMBER_COUNT, (const char *[]){"array", "slot"},
                                          (const weft_type *[]){weft_bindless_array_type(), WEFT_UINT}, 0);
    return known ? *known : NULL;
}

uint32_t weft_texture_dimensions(const weft_type *type) {
    if (weft_type_kind(type) != WEFT_KIND_STRUCT || type->count != TEXTURE_MEMBER_COUNT ||
        type->members[TEXTURE_ARRAY].type != weft_bindless_array_type() ||
        type->members[TEXTURE_SLOT].type != WEFT_UINT)
        return 0;
    return strcmp(type->name, texture_name(2)) == 0 ? 2 : strcmp(type->name, texture_name(3)) == 0 ? 3 : 0;
}

static weft_value make_texture(weft_builder *b, weft_value array, weft_value slot, uint32_t dimensions) {
    const weft_value members[] = {array, check_slot(b, array, slot)};
    return weft_make(b, weft_texture_type(b, dimensions), TEXTURE_MEMBER_COUNT, members);
}

weft_value weft_slot_image(weft_builder *b, weft_value array, weft_value slot) {
    return make_texture(b, array, slot, 2);
}
weft_value weft_slot_volume(weft_builder *b, weft_value array, weft_value slot) {
    return make_texture(b, array, slot, 3);
}

// A call of the library as it is put together. The first arguments are the members of its Texture.
enum { TEXELS, HANDLES, EXTENT, FACTS, MOST_ARGUMENTS = FACTS + 6 };

typedef struct texture_call {
    uint32_t dimensions, count;
    weft_value args[MOST_ARGUMENTS];
} texture_call;

static void pass(texture_call *call, weft_value argument) { call->args[call->count++] = argument; }

static bool begin_call(weft_builder *b, weft_value texture, texture_call *call) {
    const weft__value *x = weft__value_use(b, texture);
    if (!x) return false;
    *call = (texture_call){.dimensions = weft_texture_dimensions(x->type)};
    if (!call->dimensions)
        return weft__builder_refuse(b, "a texture from a bindless array is needed here, not %s", x->type->name);

    weft_value array = weft_member(b, texture, TEXTURE_ARRAY);
    record r = find_record(b, array, weft_member(b, texture, TEXTURE_SLOT));
    size_t entry = call->dimensions == 2 ? offsetof(weft__slot, image) : offsetof(weft__slot, volume);
    weft_value shape = weft_load(b, r.chunks, chunk_at(b, r, entry + offsetof(weft__slot_texture, extent)));
    weft_value facts = weft_member(b, shape, 3), is_present = weft_ne(b, facts, weft_uint(b, 0));
    weft_value texels = chunk_at(b, r, entry + offsetof(weft__slot_texture, texels));
    pass(call, weft__slot_pointer(b, r.chunks, texels, is_present, weft_pointer_type(b, WEFT_UBYTE, 0)));
    weft_value handles = weft_add(b, r.chunks, chunk_at(b, r, offsetof(weft__slot, handles)));
    pass(call, weft_cast(b, weft_pointer_type(b, WEFT_ULONG, WEFT_CONST), handles));
    const weft_value flat[] = {weft_swizzle(b, shape, "xy"), weft_uint(b, 1)};
    pass(call, call->dimensions == 2 ? weft_make(b, WEFT_UINT3, 2, flat) : weft_swizzle(b, shape, "xyz"));
    pass(call, facts);
    return true;
}

// One of the bytes of a weft__slot_texture that follow its extent.
static weft_value fact(weft_builder *b, const texture_call *call, size_t offset) {
    uint32_t shift = 8 * (uint32_t)(offset - offsetof(weft__slot_texture, storage));
    return weft_bit_and(b, weft_shift_right(b, call->args[FACTS], weft_uint(b, shift)), weft_uint(b, UINT8_MAX));
}

static weft_value fetch(weft_builder *b, const texture_call *call, const char *name) {
    touch(b, call->args[TEXELS], weft_uint(b, 0));
    return weft__call_library(b, name, WEFT_FLOAT4, call->count, call->args);
}

static weft_value whole_level(weft_builder *b, weft_value level) {
    return level ? weft__image_index(b, level, 1, "a level") : weft_uint(b, 0);
}

weft_value weft__texture_read(weft_builder *b, weft_value texture, weft_value coordinates, weft_value level) {
    texture_call call;
    if (!begin_call(b, texture, &call)) return 0;
    pass(&call, weft__image_coordinates(b, coordinates, call.dimensions));
    pass(&call, whole_level(b, level));
    return fetch(b, &call, "read_texture");
}

weft_value weft__texture_extent(weft_builder *b, weft_value texture, weft_value level) {
    texture_call call;
    if (!begin_call(b, texture, &call)) return 0;
    pass(&call, whole_level(b, level));
    weft_value extent = weft__call_library(b, "texture_extent", WEFT_UINT3, call.count, call.args);
    return call.dimensions == 2 ? weft_swizzle(b, extent, "xy") : extent;
}

weft_value weft_texture_levels(weft_builder *b, weft_value texture) {
    texture_call call;
    return begin_call(b, texture, &call) ? fact(b, &call, offsetof(weft__slot_texture, level_count)) : 0;
}

// ---- Sampling ----

static void pass_sampler(weft_builder *b, texture_call *call, weft_value sampler) {
    sampler =
        sampler ? weft__image_index(b, sampler, 1, "a sampler") : fact(b, call, offsetof(weft__slot_texture, sampler));
    weft_sampler known;
    if (weft_value_constant(b, sampler, &known) && known >= WEFT__SAMPLER_COUNT)
        weft__builder_refuse(b, "%d is not a sampler: they are 0 to %d", (int)known, WEFT__SAMPLER_COUNT - 1);
    pass(call, sampler);
}

// As a float3 that ends in 0 for an image.
static void pass_vector(weft_builder *b, texture_call *call, weft_value vector, const char *what) {
    const weft__value *x = weft__value_use(b, vector);
    if (x && !weft_type_is_vector(x->type, call->dimensions))
        weft__builder_refuse(b, "%s of a %s must be a float%u, not %s", what, texture_name(call->dimensions),
                             call->dimensions, x->type->name);
    const weft_value parts[] = {weft_convert(b, weft_vector_type(WEFT_SCALAR_FLOAT, call->dimensions), vector),
                                weft_float(b, 0)};
    pass(call, call->dimensions == 2 ? weft_make(b, WEFT_FLOAT3, 2, parts) : parts[0]);
}

static void pass_level(weft_builder *b, texture_call *call, weft_value level) {
    const weft__value *x = weft__value_use(b, level);
    if (x && x->type->kind != WEFT_KIND_SCALAR)
        weft__builder_refuse(b, "a level must be a number, not %s", x->type->name);
    pass(call, weft_convert(b, WEFT_FLOAT, level));
}

static bool begin_sample(weft_builder *b, weft_value texture, weft_value sampler, weft_value uv, texture_call *call) {
    if (!begin_call(b, texture, call)) return false;
    pass_sampler(b, call, sampler);
    pass_vector(b, call, uv, "the coordinates");
    return true;
}

weft_value weft_sample(weft_builder *b, weft_value texture, weft_value sampler, weft_value uv, weft_value level) {
    texture_call call;
    if (!begin_sample(b, texture, sampler, uv, &call)) return 0;
    if (!level) return fetch(b, &call, call.dimensions == 2 ? "sample_image" : "sample_volume");
    pass_level(b, &call, level);
    return fetch(b, &call, call.dimensions == 2 ? "sample_image_at_level" : "sample_volume_at_level");
}

weft_value weft_sample_gradients(weft_builder *b, weft_value texture, weft_value sampler, weft_value uv, weft_value ddx,
                                 weft_value ddy, weft_value lowest_level) {
    texture_call call;
    if (!begin_sample(b, texture, sampler, uv, &call)) return 0;
    pass_vector(b, &call, ddx, "a gradient");
    pass_vector(b, &call, ddy, "a gradient");
    pass_level(b, &call, lowest_level ? lowest_level : weft_float(b, 0));
    return fetch(b, &call, call.dimensions == 2 ? "sample_image_by_gradients" : "sample_volume_by_gradients");
}

// ---- By name ----

static weft_value call_buffer(weft_builder *b, const weft__method_call *call) {
    return weft_slot_buffer(b, call->receiver, call->arguments[0], call->type_argument, 0);
}

static weft_value call_byte_buffer(weft_builder *b, const weft__method_call *call) {
    return weft_slot_byte_buffer(b, call->receiver, call->arguments[0]);
}

static weft_value call_image(weft_builder *b, const weft__method_call *call) {
    return weft_slot_image(b, call->receiver, call->arguments[0]);
}

static weft_value call_volume(weft_builder *b, const weft__method_call *call) {
    return weft_slot_volume(b, call->receiver, call->arguments[0]);
}

const weft__method weft__bindless_methods[] = {
    {"buffer", 1, 1, TYPE_ARGUMENT_NEEDED, call_buffer},
    {"byte_buffer", 1, 1, TYPE_ARGUMENT_NONE, call_byte_buffer},
    {"image", 1, 1, TYPE_ARGUMENT_NONE, call_image},
    {"volume", 1, 1, TYPE_ARGUMENT_NONE, call_volume},
    {0},
};

// sample([sampler, ]uv[, level]) or sample([sampler, ]uv, ddx, ddy[, lowest_level])
static weft_value call_sample(weft_builder *b, const weft__method_call *call) {
    const weft__value *first = weft__value_use(b, call->arguments[0]);
    if (!first) return 0;
    uint32_t uv = call->count > 1 && first->type->kind == WEFT_KIND_SCALAR ? 1 : 0, rest = call->count - uv - 1;
    weft_value sampler = uv ? call->arguments[0] : 0;
    const weft_value *args = call->arguments + uv;
    if (rest > 3) return weft__builder_refuse(b, "with 5 arguments, the first of sample() must be a sampler");
    if (rest < 2) return weft_sample(b, call->receiver, sampler, args[0], rest ? args[1] : 0);
    return weft_sample_gradients(b, call->receiver, sampler, args[0], args[1], args[2], rest == 3 ? args[3] : 0);
}

static weft_value call_read(weft_builder *b, const weft__method_call *call) {
    return weft__texture_read(b, call->receiver, call->arguments[0], weft__method_argument(call, 1));
}

static weft_value call_size(weft_builder *b, const weft__method_call *call) {
    return weft__texture_extent(b, call->receiver, weft__method_argument(call, 0));
}

static weft_value call_levels(weft_builder *b, const weft__method_call *call) {
    return weft_texture_levels(b, call->receiver);
}

const weft__method weft__texture_methods[] = {
    {"sample", 1, 5, TYPE_ARGUMENT_NONE, call_sample},
    {"read", 1, 2, TYPE_ARGUMENT_NONE, call_read},
    {"size", 0, 1, TYPE_ARGUMENT_NONE, call_size},
    {"levels", 0, 0, TYPE_ARGUMENT_NONE, call_levels},
    {0},
};
