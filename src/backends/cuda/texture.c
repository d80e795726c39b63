// Texture objects, which lie over the linear memory of one level of an image.
#include "backends/cuda/device.h"

static bool fits(const weft__cuda_device *device, const weft__texture_desc *desc) {
    const weft__cuda_texture_limits *limits = &device->textures;
    return desc->width <= limits->width && desc->height <= limits->height && desc->row_pitch <= limits->pitch &&
           desc->address % limits->alignment == 0 && desc->row_pitch % limits->pitch_alignment == 0;
}

static int format_of(weft_scalar channel) {
    switch (channel) {
    case WEFT_SCALAR_UBYTE: return CU_FORMAT_U8;
    case WEFT_SCALAR_USHORT: return CU_FORMAT_U16;
    case WEFT_SCALAR_HALF: return CU_FORMAT_F16;
    default: return CU_FORMAT_F32;
    }
}

bool weft__cuda_texture_create(weft__device *base, const weft__texture_desc *desc, uint64_t *handle) {
    static const int address_modes[] = {
        [WEFT_ADDRESS_EDGE] = CU_ADDRESS_CLAMP,
        [WEFT_ADDRESS_REPEAT] = CU_ADDRESS_WRAP,
        [WEFT_ADDRESS_MIRROR] = CU_ADDRESS_MIRROR,
        [WEFT_ADDRESS_ZERO] = CU_ADDRESS_BORDER,
    };
    const weft__cuda_device *device = weft__cuda_device_of(base);
    if (!fits(device, desc)) return false;

    cu_resource_desc resource = {.kind = CU_RESOURCE_PITCHED,
                                 .address = desc->address,
                                 .format = format_of(desc->channel),
                                 .channels = desc->channels,
                                 .width = desc->width,
                                 .height = desc->height,
                                 .pitch = desc->row_pitch};
    // Unless a flag says otherwise, integers are read as 0 to 1.
    int mode = address_modes[desc->address_mode];
    cu_texture_desc sampling = {.address_modes = {mode, mode, mode},
                                .filter = desc->linear ? CU_FILTER_LINEAR : CU_FILTER_POINT,
                                .flags = CU_TEXTURE_NORMALIZED_COORDINATES};
    cu_texture texture;
    cu_result result;
    WEFT__CUDA_IN_CONTEXT(result, device, device->driver.texture_create(&texture, &resource, &sampling, NULL));
    if (result == CU_SUCCESS) *handle = texture;
    return result == CU_SUCCESS;
}

void weft__cuda_texture_destroy(weft__device *base, uint64_t handle) {
    const weft__cuda_device *device = weft__cuda_device_of(base);
    int mode;
    if (weft__cuda_enter(device, &mode) != CU_SUCCESS) return;
    device->driver.texture_destroy(handle);
    weft__cuda_leave(device, mode);
}
