// A call of a gpu.js kernel whose result arrives later. Thread-safe.
#ifndef WEFT_JS_PROMISE_H
#define WEFT_JS_PROMISE_H

#include <weft/js.h>

typedef struct weft_js_promise weft_js_promise;

// Queues the kernel and the reading of its result, and does not wait. Any failure of the call rejects the promise:
// `error` gets only what keeps a promise from being made.
WEFT_API weft_js_promise *weft_js_exec(weft_js_kernel *kernel, uint32_t count, const weft_js_value *arguments,
                                       weft_error **error);

// Whether it is fulfilled or rejected.
WEFT_API weft_bool weft_js_promise_is_settled(weft_js_promise *promise);

// Waits, even if `error` holds one already, and reports a rejection. `result`, unless NULL, gets the result, or with a
// `key` that part of a kernel map: an array or an image, whose data lasts as long as the promise.
// Not for a stream's callback, unless the promise is settled.
WEFT_API weft_status weft_js_promise_synchronize(weft_js_promise *promise, const char *key, weft_js_value *result,
                                                 weft_error **error);

// Calls `function` once: now if the promise is settled, and otherwise like a stream's callback when it settles.
typedef void (*weft_js_promise_callback)(weft_js_promise *promise, void *user);
WEFT_API weft_status weft_js_promise_then(weft_js_promise *promise, weft_js_promise_callback function, void *user,
                                          weft_error **error);

// Releasing a promise does not cancel the call or its reactions.
WEFT_API void weft_js_promise_retain(weft_js_promise *promise);
WEFT_API void weft_js_promise_release(weft_js_promise *promise);

#endif
