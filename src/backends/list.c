#include "backends/backend.h"

const weft__backend *weft__backend_at(uint32_t index) {
    static const weft__backend *const backends[] = {
        &weft__cuda_backend,   &weft__vulkan_backend, &weft__cpu_backend,
        &weft__webgpu_backend, &weft__gles_backend,   &weft__interp_backend,
    };
    return index < WEFT__COUNT_OF(backends) ? backends[index] : NULL;
}
