#include "base/library.h"

#include "base/number.h"

#include <dlfcn.h>
#include <string.h>

weft__library *weft__library_open(const char *name, weft_error **error) {
    // A library's constructors may compute, and one built with fast math turns on flush-to-zero.
    weft__float_mode mode = weft__float_mode_enter();
    void *handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    weft__float_mode_leave(mode);
    if (!handle) {
        const char *reason = dlerror();
        weft__fail(error, WEFT_ERR_NOT_FOUND, "%s", reason ? reason : name);
    }
    return handle;
}

void weft__library_close(weft__library *library) {
    if (library) dlclose(library);
}

weft_status weft__library_bind(weft__library *library, const weft__symbol *symbols, size_t count, void *table,
                               weft_error **error) {
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && !symbols[i].optional)
            return weft__fail(error, WEFT_ERR_NOT_FOUND, "the library has no function %s", symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return WEFT_OK;
}
