#include "backends/webgpu/api.h"
#include "base/system.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRARY "libwgpu_native.so"

// Each release changes webgpu.h's structs, and many builds do not know their own version. But only 27.0.4 has all
// these.
static const weft__symbol symbols[] = {
#define SYMBOL(field, name, ...) {#name, offsetof(weft__webgpu_api, field), false},
    WEFT__WEBGPU_FUNCTIONS(SYMBOL)
#undef SYMBOL
};

static weft_status load(weft__webgpu_api *api, const weft__search *search, weft_error **error) {
    const char *path = weft__setting("WEFT_WGPU");
    char beside[PATH_MAX] = "";
    if (search->program_directory) snprintf(beside, sizeof beside, "%s/" LIBRARY, search->program_directory);
    if (!path) path = access(beside, F_OK) == 0 ? beside : LIBRARY;
    weft_error *cause = NULL;
    weft_status status = WEFT_OK;
    api->library = weft__library_open(path, &cause);
    if (!api->library)
        status = weft__fail(error, WEFT_ERR_NOT_FOUND, "no wgpu-native: looked for %s (WEFT_WGPU names another): %s",
                            path, weft_error_message(cause));
    else if (weft__library_bind(api->library, symbols, WEFT__COUNT_OF(symbols), api, &cause))
        status =
            weft__fail(error, WEFT_ERR_NOT_FOUND, "%s is not wgpu-native 27.0.4: %s", path, weft_error_message(cause));
    weft_error_release(cause);
    return status;
}

static uint32_t rank_of(uint32_t type) { return type == WG_ADAPTER_CPU ? UINT32_MAX : type; }

static void add_adapter(weft__webgpu_api *api, wg_handle handle) {
    wg_adapter_info info = {0};
    if (api->adapter_count == WG_MOST_ADAPTERS || api->adapter_info(handle, &info) != WG_SUCCESS) {
        api->adapter_release(handle);
        return;
    }
    struct weft__webgpu_adapter *at = &api->adapters[api->adapter_count++];
    for (; at > api->adapters && rank_of(at[-1].type) > rank_of(info.type); at--) *at = at[-1];
    *at = (struct weft__webgpu_adapter){.handle = handle, .type = info.type};
    snprintf(at->name.text, sizeof at->name.text, "%.*s", (int)info.device.length,
             info.device.data ? info.device.data : "");
    api->adapter_info_free(info);
}

weft_status weft__webgpu_api_open(weft__webgpu_api *api, const weft__search *search, weft_error **error) {
    if (load(api, search, error)) return WEFT_ERR_NOT_FOUND;
    // Not OpenGL, which wgpu supports only in part, and which would take over the thread's current context.
    wg_instance_extras extras = {
        .chain.type = WG_CHAIN_INSTANCE_EXTRAS, .backends = WG_BACKEND_VULKAN, .flags = WG_INSTANCE_NO_LABELS};
    api->instance = weft__webgpu_guarded_instance(api, &(wg_instance_desc){.next = &extras.chain});
    size_t count = api->instance ? api->instance_adapters(api->instance, NULL, NULL) : 0;
    // The second call takes no count, so there is room for adapters that have appeared since.
    wg_handle *handles = weft__allocate((count + WG_MOST_ADAPTERS) * sizeof(wg_handle));
    if (!handles) return weft__fail_memory(error);
    if (count) count = api->instance_adapters(api->instance, NULL, handles);
    for (size_t i = 0; i < count; i++) add_adapter(api, handles[i]);
    weft__free(handles);
    return api->adapter_count
               ? WEFT_OK
               : weft__fail(error, WEFT_ERR_NOT_FOUND, "wgpu-native found no adapter: it needs a Vulkan driver");
}

void weft__webgpu_api_close(weft__webgpu_api *api) {
    weft__library_keep("/libvulkan_");
    for (uint32_t i = 0; i < api->adapter_count; i++) api->adapter_release(api->adapters[i].handle);
    if (api->instance) api->instance_release(api->instance);
    weft_dynamic_module_release(api->library);
}
