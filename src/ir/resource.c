// The facts about each storage, and the layout of levels. src/kernels/image/texture.weft finds a level in the same way.
#include "ir/resource.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { FLOATS = 1 << WEFT_SCALAR_FLOAT, UINTS = 1 << WEFT_SCALAR_UINT, INTEGERS = UINTS | 1 << WEFT_SCALAR_INT };

#define STORAGE(name, ...) [WEFT_STORAGE_##name] = {#name, __VA_ARGS__}

static const weft__storage_info storages[WEFT__STORAGE_COUNT] = {
    STORAGE(BYTE1, 1, 1, 1, FLOATS | INTEGERS, CHANNEL_BYTE),
    STORAGE(BYTE2, 2, 2, 1, FLOATS | INTEGERS, CHANNEL_BYTE),
    STORAGE(BYTE4, 4, 4, 1, FLOATS | INTEGERS, CHANNEL_BYTE),
    STORAGE(SHORT1, 1, 2, 1, FLOATS | INTEGERS, CHANNEL_SHORT),
    STORAGE(SHORT2, 2, 4, 1, FLOATS | INTEGERS, CHANNEL_SHORT),
    STORAGE(SHORT4, 4, 8, 1, FLOATS | INTEGERS, CHANNEL_SHORT),
    STORAGE(INT1, 1, 4, 1, INTEGERS, CHANNEL_NONE),
    STORAGE(INT2, 2, 8, 1, INTEGERS, CHANNEL_NONE),
    STORAGE(INT4, 4, 16, 1, INTEGERS, CHANNEL_NONE),
    STORAGE(HALF1, 1, 2, 1, FLOATS, CHANNEL_HALF),
    STORAGE(HALF2, 2, 4, 1, FLOATS, CHANNEL_HALF),
    STORAGE(HALF4, 4, 8, 1, FLOATS, CHANNEL_HALF),
    STORAGE(FLOAT1, 1, 4, 1, FLOATS, CHANNEL_FLOAT),
    STORAGE(FLOAT2, 2, 8, 1, FLOATS, CHANNEL_FLOAT),
    STORAGE(FLOAT4, 4, 16, 1, FLOATS, CHANNEL_FLOAT),
    STORAGE(R10G10B10A2, 4, 4, 1, FLOATS | UINTS, CHANNEL_NONE),
    STORAGE(R11G11B10, 3, 4, 1, FLOATS, CHANNEL_NONE),
    STORAGE(BC1, 4, 8, 4, FLOATS, CHANNEL_NONE),
    STORAGE(BC2, 4, 16, 4, FLOATS, CHANNEL_NONE),
    STORAGE(BC3, 4, 16, 4, FLOATS, CHANNEL_NONE),
    STORAGE(BC4, 1, 8, 4, FLOATS, CHANNEL_NONE),
    STORAGE(BC5, 2, 16, 4, FLOATS, CHANNEL_NONE),
    STORAGE(BC6, 3, 16, 4, FLOATS, CHANNEL_NONE),
    STORAGE(BC7, 4, 16, 4, FLOATS, CHANNEL_NONE),
    STORAGE(BYTE4_SRGB, 4, 4, 1, FLOATS, CHANNEL_NONE),
    STORAGE(D24S8, 1, 4, 1, FLOATS, CHANNEL_NONE),
};

const weft__storage_info *weft__storage_info_of(weft_storage storage) {
    return storage && storage < WEFT__STORAGE_COUNT ? &storages[storage] : NULL;
}

// All zeros for what is not a storage.
static const weft__storage_info *facts(weft_storage storage) {
    return &storages[storage < WEFT__STORAGE_COUNT ? storage : WEFT_STORAGE_NONE];
}

const char *weft_storage_name(weft_storage storage) { return facts(storage)->name; }
uint32_t weft_storage_channel_count(weft_storage storage) { return facts(storage)->channels; }
weft_bool weft_storage_is_compressed(weft_storage storage) { return facts(storage)->cell_side > 1; }

weft_bool weft_storage_holds(weft_storage storage, weft_scalar texel) {
    return texel <= WEFT_SCALAR_DOUBLE && (facts(storage)->scalars >> texel & 1);
}

static uint32_t cells_across(const weft__storage_info *info, uint32_t texels) {
    return info->cell_side > 1 ? (uint32_t)(((uint64_t)texels + info->cell_side - 1) / info->cell_side) : texels;
}

uint64_t weft_storage_size(weft_storage storage, uint32_t width, uint32_t height, uint32_t depth) {
    const weft__storage_info *info = facts(storage);
    uint64_t row = (uint64_t)cells_across(info, width) * info->cell_bytes;
    uint64_t rows = (uint64_t)cells_across(info, height) * depth;
    return rows && row > UINT64_MAX / rows ? UINT64_MAX : row * rows;
}

weft_storage weft__depth_storage(weft_depth_format format) {
    switch (format) {
    case WEFT_DEPTH_D16: return WEFT_STORAGE_SHORT1;
    case WEFT_DEPTH_D24S8: return WEFT_STORAGE_D24S8;
    case WEFT_DEPTH_D32: return WEFT_STORAGE_FLOAT1;
    default: return WEFT_STORAGE_NONE;
    }
}

uint32_t weft__depth_cell(weft_depth_format format, float depth) {
    if (format == WEFT_DEPTH_D32) {
        uint32_t bits;
        memcpy(&bits, &depth, sizeof bits);
        return bits;
    }
    float largest = format == WEFT_DEPTH_D16 ? 0xffff : 0xffffff;
    return (uint32_t)roundf(fminf(depth > 0 ? depth : 0, 1) * largest);
}

const char *weft_sampler_name(weft_sampler sampler) {
#define WITH_EACH_ADDRESS(filter) filter "_edge", filter "_repeat", filter "_mirror", filter "_zero"
    static const char *const names[WEFT__SAMPLER_COUNT] = {
        WITH_EACH_ADDRESS("point"), WITH_EACH_ADDRESS("linear_point"), WITH_EACH_ADDRESS("linear_linear"),
        WITH_EACH_ADDRESS("anisotropic")};
    return sampler < WEFT__SAMPLER_COUNT ? names[sampler] : NULL;
}

// ---- Levels ----

uint32_t weft__full_level_count(const uint32_t extent[3]) {
    uint32_t count = 1;
    for (uint32_t bits = extent[0] | extent[1] | extent[2]; bits > 1; bits >>= 1) count++;
    return count;
}

// All but the offset.
static weft__level measure_level(const weft__image_shape *shape, uint32_t index) {
    const weft__storage_info *info = facts(shape->storage);
    weft__level level = {0};
    for (int axis = 0; axis < 3; axis++) {
        uint32_t extent = shape->extent[axis] >> index;
        level.extent[axis] = extent ? extent : 1;
    }
    level.row_bytes = cells_across(info, level.extent[0]) * info->cell_bytes;
    level.pitch = (uint32_t)weft__align_up(level.row_bytes, WEFT__ROW_ALIGNMENT);
    level.rows = cells_across(info, level.extent[1]);
    level.bytes = weft_storage_size(WEFT_STORAGE_BYTE1, level.pitch, level.rows, level.extent[2]);
    return level;
}

weft__level weft__image_level(const weft__image_shape *shape, uint32_t level) {
    weft__level found = measure_level(shape, level);
    for (uint32_t i = 0; i < level; i++)
        found.offset += weft__align_up(measure_level(shape, i).bytes, WEFT__LEVEL_ALIGNMENT);
    return found;
}

uint64_t weft__image_bytes(const weft__image_shape *shape) {
    for (int axis = 0; axis < 3; axis++)
        if (shape->extent[axis] > WEFT__MAX_IMAGE_EXTENT) return 0;
    uint64_t most = (uint64_t)UINT32_MAX * facts(shape->storage)->cell_bytes;
    if (measure_level(shape, 0).bytes > most) return 0;
    weft__level last = weft__image_level(shape, shape->level_count - 1);
    return last.offset + last.bytes <= most ? last.offset + last.bytes : 0;
}

// ---- What kernels are given ----

weft__image_argument weft__image_argument_of(const weft__image_shape *shape, uint64_t address, uint32_t level) {
    weft__level l = weft__image_level(shape, level);
    uint32_t pitch = l.pitch / storages[shape->storage].cell_bytes;
    return (weft__image_argument){.texels = {address + l.offset, l.bytes},
                                  .extent = {l.extent[0], l.extent[1], l.extent[2]},
                                  .storage = shape->storage,
                                  .pitch = pitch,
                                  .slice_pitch = pitch * l.rows};
}

weft__slot_texture weft__slot_texture_of(const weft__image_shape *shape, uint64_t address, weft_sampler sampler) {
    return (weft__slot_texture){.texels = {address, weft__image_bytes(shape)},
                                .extent = {shape->extent[0], shape->extent[1], shape->extent[2]},
                                .storage = (uint8_t)shape->storage,
                                .level_count = (uint8_t)shape->level_count,
                                .sampler = (uint8_t)sampler};
}

bool weft__wants_handles(const weft__image_shape *shape, weft_sampler sampler) {
    const weft__storage_info *info = facts(shape->storage);
    // An absent alpha must fade from 1 to 0 across the border, and a texture unit has no channel to do that in.
    bool alpha_fades = WEFT_SAMPLER_ADDRESS(sampler) == WEFT_ADDRESS_ZERO && info->channels < 4;
    return info->texture_channel && shape->extent[2] == 1 && shape->level_count <= WEFT__MAX_TEXTURE_LEVELS &&
           WEFT_SAMPLER_FILTER(sampler) != WEFT_FILTER_POINT && !alpha_fades;
}
