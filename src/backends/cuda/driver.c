#include "backends/cuda/driver.h"
#include "base/system.h"

#include <stdlib.h>
#include <string.h>

static const weft__symbol symbols[] = {
#define SYMBOL(field, name, ...) {#name, offsetof(weft__cuda_driver, field), false},
    WEFT__CUDA_FUNCTIONS(SYMBOL)
#undef SYMBOL
#define SYMBOL(field, name, ...) {#name, offsetof(weft__cuda_driver, field), true},
        WEFT__CUDA_POOL_FUNCTIONS(SYMBOL) WEFT__CUDA_GRAPH_FUNCTIONS(SYMBOL)
#undef SYMBOL
};

static const char *result_name(const weft__cuda_driver *driver, cu_result result) {
    const char *name = NULL;
    return driver->error_name(result, &name) == CU_SUCCESS && name ? name : "an unknown error";
}

static const char *result_words(const weft__cuda_driver *driver, cu_result result) {
    const char *words = NULL;
    return driver->error_string(result, &words) == CU_SUCCESS && words ? words : "no description";
}

static uint32_t count_devices(const weft__cuda_driver *driver, const char *path, weft_error **error) {
    int count = 0;
    cu_result result = driver->init(0);
    if (result == CU_SUCCESS) result = driver->device_count(&count);
    if (result == CU_SUCCESS && count > 0) return (uint32_t)count;

    if (result == CU_SUCCESS)
        weft__fail(error, WEFT_ERR_NOT_FOUND, "the NVIDIA driver (%s) found no GPU", path);
    else if (result == CU_NOT_INITIALIZED)
        weft__fail(error, WEFT_ERR_NOT_FOUND,
                   "the NVIDIA driver (%s) did not start, as it never does in a process that was forked from one "
                   "that had used it: CUDA_ERROR_NOT_INITIALIZED",
                   path);
    else
        weft__fail(error, WEFT_ERR_NOT_FOUND, "the NVIDIA driver (%s) did not start: %s (%d: %s)", path,
                   result_name(driver, result), result, result_words(driver, result));
    return 0;
}

uint32_t weft__cuda_driver_open(weft__cuda_driver *driver, weft_error **error) {
    const char *chosen = weft__setting("WEFT_CUDA_DRIVER");
    const char *path = chosen ? chosen : "libcuda.so.1";
    weft_error *cause = NULL;
    uint32_t count = 0;

    *driver = (weft__cuda_driver){.library = weft__library_open(path, &cause)};
    if (!driver->library)
        weft__fail(error, WEFT_ERR_NOT_FOUND, "no NVIDIA driver: looked for %s (WEFT_CUDA_DRIVER names another): %s",
                   path, weft_error_message(cause));
    else if (weft__library_bind(driver->library, symbols, WEFT__COUNT_OF(symbols), driver, &cause) != WEFT_OK)
        weft__fail(error, WEFT_ERR_NOT_FOUND, "%s is not an NVIDIA driver for CUDA 11 or later: %s", path,
                   weft_error_message(cause));
    else
        count = count_devices(driver, path, error);

    weft_error_release(cause);
    if (!count) weft__cuda_driver_close(driver);
    return count;
}

void weft__cuda_driver_close(weft__cuda_driver *driver) {
    weft_dynamic_module_release(driver->library);
    driver->library = NULL;
}

weft_status weft__cuda_check(const weft__cuda_driver *driver, cu_result result, const char *action, const char *log,
                             weft_error **error) {
    if (result == CU_SUCCESS) return WEFT_OK;
    size_t log_size = log ? strlen(log) : 0;
    while (log_size && log[log_size - 1] == '\n') log_size--;
    return weft__fail(error, result == CU_OUT_OF_MEMORY ? WEFT_ERR_OUT_OF_MEMORY : WEFT_ERR_DEVICE,
                      "cuda: cannot %s: %s (%d: %s)%s%.*s", action, result_name(driver, result), result,
                      result_words(driver, result), log_size ? "\n" : "", (int)log_size, log_size ? log : "");
}
