// The structs of DLPack 1, declared here so that building needs no copy of its header.
#ifndef WEFT_EXCHANGE_DLPACK_ABI_H
#define WEFT_EXCHANGE_DLPACK_ABI_H

#include <stdint.h>

enum { DL_MAJOR_VERSION = 1 };
enum { DL_CPU = 1, DL_CUDA = 2, DL_CUDA_HOST = 3, DL_CUDA_MANAGED = 13 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 };
enum { DL_READ_ONLY = 1, DL_IS_COPIED = 2 };

typedef struct dl_type {
    uint8_t code, bits;
    uint16_t lanes;
} dl_type;

typedef struct dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    dl_type dtype;
    int64_t *shape;
    int64_t *strides; // in elements. NULL: contiguous in C order
    uint64_t byte_offset;
} dl_tensor;

// NOLINTBEGIN(readability-identifier-naming): DLPack's names
struct DLManagedTensor {
    dl_tensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self);
};

// Under another major version, only the first four members may be read.
struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    dl_tensor dl_tensor;
};
// NOLINTEND(readability-identifier-naming)

#endif
