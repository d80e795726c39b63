// As much of DLPack 1.3 as is read here. The library's own header only names the structs.
#ifndef WEFT_PYTHON_DLPACK_H
#define WEFT_PYTHON_DLPACK_H

#include "native.h"

enum { DLPACK_MAJOR = 1, DLPACK_CPU = 1, DLPACK_CUDA = 2 };

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id, dimensions;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; // in elements. No strides: contiguous
    uint64_t byte_offset;
} dl_tensor;

// The table behind a tensor type's __dlpack_c_exchange_api__. Its functions yield 0, or else have raised.
typedef struct dl_exchange_api {
    uint32_t major, minor;
    const struct dl_exchange_api *older;
    void *allocate, *take_managed, *give_managed;
    int (*view)(void *object, dl_tensor *tensor); // may be NULL
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} dl_exchange_api;

weft_scalar dl_scalar(const dl_tensor *tensor); // none if Weft has no such type

#endif
