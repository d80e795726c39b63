// What a device may lack, for the passes and the back ends that refuse it.
#ifndef WEFT_BASE_CAPABILITY_H
#define WEFT_BASE_CAPABILITY_H

#include "base/error.h"

#include <weft/device.h>

// "WEFT_CAP_F64", or NULL for a key that is not in capabilities.def.
const char *weft__capability_name(weft_device_key key);

// The answer of a device that lacks nothing, or 0 for such a key.
uint64_t weft__full_capability(weft_device_key key);

// Fails with "<what>, but this device lacks WEFT_CAP_F64" and WEFT_ERR_UNSUPPORTED.
weft_status weft__fail_lacking(weft_error **error, weft_device_key key, const char *what, ...) WEFT__PRINTF(3);

// Fails with "<what>, past this device's WEFT_CAP_MAX_BUFFER_SIZE of <limit>" and WEFT_ERR_LIMIT.
weft_status weft__fail_past(weft_error **error, weft_device_key key, uint64_t limit, const char *what, ...)
    WEFT__PRINTF(4);

#endif
