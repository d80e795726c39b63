// Events order the work of a device's streams, and tell the host how far it has got. Thread-safe. A signal covers the
// commands before it, but not the callbacks. A stream's wait never blocks the thread that submits it.
#ifndef WEFT_EVENT_H
#define WEFT_EVENT_H

#include <weft/stream.h>

// ---- Events ----
// Reusable: a wait is for the latest signal submitted before it, and passes at once if there was none.

typedef struct weft_event weft_event;

typedef struct weft_event_desc {
    size_t struct_size;
    const char *label; // names it in errors
    weft_bool timed;   // each signal takes a timestamp on the device
    uint32_t reserved; // 0
} weft_event_desc;
#define WEFT_EVENT_DESC(...) (&(weft_event_desc){.struct_size = sizeof(weft_event_desc), __VA_ARGS__})

// `desc` may be NULL.
WEFT_API weft_event *weft_event_create(weft_device *device, const weft_event_desc *desc, weft_error **error);

WEFT_API weft_status weft_stream_signal(weft_stream *stream, weft_event *event, weft_error **error);
WEFT_API weft_status weft_stream_wait(weft_stream *stream, weft_event *event, weft_error **error);

// Waits even if `error` holds one already. A command's failure is left for its stream's own wait to report.
WEFT_API weft_status weft_event_synchronize(weft_event *event, weft_error **error);
WEFT_API weft_bool weft_event_is_complete(weft_event *event);

// Waits for two timed events, and gives the time from the one's signal to the other's by the device's clock.
WEFT_API weft_status weft_event_elapsed(weft_event *start, weft_event *end, double *milliseconds, weft_error **error);

WEFT_API void weft_event_retain(weft_event *event);
WEFT_API void weft_event_release(weft_event *event);

// ---- Timeline events ----
// A counter that starts at 0 and only rises: a signal of a lower value changes nothing. A wait is for the counter to be
// at least its value, and may come before the signal does.

typedef struct weft_timeline weft_timeline;

typedef struct weft_timeline_desc {
    size_t struct_size;
    const char *label; // names it in errors
} weft_timeline_desc;
#define WEFT_TIMELINE_DESC(...) (&(weft_timeline_desc){.struct_size = sizeof(weft_timeline_desc), __VA_ARGS__})

// `desc` may be NULL.
WEFT_API weft_timeline *weft_timeline_create(weft_device *device, const weft_timeline_desc *desc, weft_error **error);

WEFT_API weft_status weft_stream_signal_timeline(weft_stream *stream, weft_timeline *timeline, uint64_t value,
                                                 weft_error **error);
WEFT_API weft_status weft_stream_wait_timeline(weft_stream *stream, weft_timeline *timeline, uint64_t value,
                                               weft_error **error);

// From the host, at once. Like a release it runs even if `error` holds one already, since others may be waiting.
WEFT_API weft_status weft_timeline_signal(weft_timeline *timeline, uint64_t value, weft_error **error);
WEFT_API uint64_t weft_timeline_value(weft_timeline *timeline);

// Fails with WEFT_ERR_TIMEOUT if the counter is still below `value` after so many nanoseconds. If `error` holds one
// already, the signal may never have been queued, so this waits only for one that was.
#define WEFT_FOREVER UINT64_MAX
WEFT_API weft_status weft_timeline_synchronize(weft_timeline *timeline, uint64_t value, uint64_t timeout,
                                               weft_error **error);

// After the last release, a stream's wait that no queued signal can satisfy fails. The dispatches that were kept
// behind it are dropped, and the other commands run.
WEFT_API void weft_timeline_retain(weft_timeline *timeline);
WEFT_API void weft_timeline_release(weft_timeline *timeline);

#endif
