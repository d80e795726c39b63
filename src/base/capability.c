#include "base/capability.h"

#include "base/text.h"

#include <inttypes.h>

static const struct {
    const char *name;
    uint64_t full;
} capabilities[] = {
#define CAPABILITY(key, full) [key] = {#key, full},
#include "base/capabilities.def"
#undef CAPABILITY
};

const char *weft__capability_name(weft_device_key key) {
    return key < WEFT__COUNT_OF(capabilities) ? capabilities[key].name : NULL;
}

uint64_t weft__full_capability(weft_device_key key) {
    return key < WEFT__COUNT_OF(capabilities) ? capabilities[key].full : 0;
}

// Frees `message`.
static weft_status fail(weft_error **error, weft_status status, weft__text *message) {
    status = message->failed ? weft__fail_memory(error) : weft__fail(error, status, "%s", message->data);
    weft__text_free(message);
    return status;
}

weft_status weft__fail_lacking(weft_error **error, weft_device_key key, const char *what, ...) {
    weft__text message = {0};
    va_list arguments;
    va_start(arguments, what);
    weft__text_vformat(&message, what, arguments);
    va_end(arguments);
    weft__text_format(&message, ", but this device lacks %s", weft__capability_name(key));
    return fail(error, WEFT_ERR_UNSUPPORTED, &message);
}

weft_status weft__fail_past(weft_error **error, weft_device_key key, uint64_t limit, const char *what, ...) {
    weft__text message = {0};
    va_list arguments;
    va_start(arguments, what);
    weft__text_vformat(&message, what, arguments);
    va_end(arguments);
    weft__text_format(&message, ", past this device's %s of %" PRIu64, weft__capability_name(key), limit);
    return fail(error, WEFT_ERR_LIMIT, &message);
}
