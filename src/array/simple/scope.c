// A scope is a recording that also holds programs. The arrays watch the recording themselves, to learn whether their
// results came to be, and so does the scope: it ends rightly even if its recording is ended behind its back.
#include "array/simple/program.h"

#include "runtime/runtime.h"

#include <weft/recording.h>

typedef enum scope_state { OPEN, BUSY, SUBMITTED, CANCELLED } scope_state;

// Whoever moves `state` from open has the rest to itself.
struct weft_simple_scope {
    weft__references handles;
    weft__references references; // one for all handles, and one for the watch, which may pass to another recording
    _Atomic scope_state state;
    weft_stream *stream, *recording; // until the last handle goes
    weft__arena arena;
    WEFT__LIST(weft_simple_program *) programs; // references
};

static void release_reference(weft_simple_scope *scope) {
    if (!weft__release(&scope->references)) return;
    weft__arena_free(&scope->arena);
    weft__free(scope);
}

static void recording_ended(weft_recording_end end, weft_stream *stream, void *user) {
    (void)stream;
    weft_simple_scope *scope = user;
    atomic_store(&scope->state, end == WEFT_RECORDING_SUBMITTED ? SUBMITTED : CANCELLED);
    for (uint32_t i = 0; i < scope->programs.count; i++) {
        atomic_store(&scope->programs.items[i]->state, WEFT__PROGRAM_IDLE);
        weft_simple_program_release(scope->programs.items[i]);
    }
    release_reference(scope);
}

weft_simple_scope *weft_simple_scope_create(weft_stream *stream, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!stream) {
        weft__fail_null(error, __func__, "stream");
        return NULL;
    }
    weft_simple_scope *scope = weft__allocate(sizeof *scope);
    if (!scope) {
        weft__fail_memory(error);
        return NULL;
    }
    const weft_stream_desc *desc = WEFT_STREAM_DESC(.label = "scope", .tag = weft_stream_get_tag(stream));
    scope->recording = weft_recording_create(weft_stream_device(stream), desc, error);
    if (!scope->recording || weft_recording_watch(scope->recording, recording_ended, scope, error)) {
        weft_stream_release(scope->recording);
        weft__free(scope);
        return NULL;
    }
    weft__references_init(&scope->handles);
    weft__references_init(&scope->references);
    weft__retain(&scope->references);
    atomic_init(&scope->state, OPEN);
    weft_stream_retain(scope->stream = stream);
    return scope;
}

void weft_simple_scope_retain(weft_simple_scope *scope) {
    if (scope) weft__retain(&scope->handles);
}

void weft_simple_scope_release(weft_simple_scope *scope) {
    if (!scope || !weft__release(&scope->handles)) return;
    weft_recording_discard(scope->recording);
    weft_stream_release(scope->recording);
    weft_stream_release(scope->stream);
    release_reference(scope);
}

static weft_status refuse(const char *action, scope_state state, weft_error **error) {
    static const char *const reasons[] = {
        [BUSY] = "another call is still using it", [SUBMITTED] = "it was submitted", [CANCELLED] = "it was cancelled"};
    return weft__fail(error, WEFT_ERR_INVALID_ARGUMENT, "cannot %s the scope: %s", action, reasons[state]);
}

// The state that the scope was in. If that is open, it is now `state`.
static scope_state claim(weft_simple_scope *scope, scope_state state) {
    scope_state was = OPEN;
    atomic_compare_exchange_strong(&scope->state, &was, state);
    return was;
}

weft_stream *weft_simple_scope_stream(weft_simple_scope *scope, weft_error **error) {
    if (weft__pending(error)) return NULL;
    if (!scope) {
        weft__fail_null(error, __func__, "scope");
        return NULL;
    }
    scope_state state = atomic_load(&scope->state);
    if (state == OPEN || state == BUSY) return scope->recording;
    refuse("add commands to", state, error);
    return NULL;
}

weft_status weft_simple_scope_submit(weft_simple_scope *scope, weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!scope) return weft__fail_null(error, __func__, "scope");
    scope_state was = claim(scope, BUSY);
    if (was != OPEN) return refuse("submit", was, error);
    weft_status status = weft_recording_submit(scope->recording, scope->stream, error);
    if (status) weft_recording_discard(scope->recording);
    atomic_store(&scope->state, status ? CANCELLED : SUBMITTED);
    return status;
}

weft_status weft_simple_scope_cancel(weft_simple_scope *scope, weft_error **error) {
    scope_state was = scope ? claim(scope, CANCELLED) : CANCELLED;
    if (was == OPEN) weft_recording_discard(scope->recording);
    return was == BUSY ? refuse("cancel", was, error) : WEFT_OK;
}

weft_stream *weft__scope_enter(weft_simple_scope *scope, weft_error **error) {
    scope_state was = claim(scope, BUSY);
    if (was == OPEN) return scope->recording;
    refuse("run in", was, error);
    return NULL;
}

weft_status weft__scope_hold(weft_simple_scope *scope, weft_simple_program *program, weft_error **error) {
    if (!WEFT__PUSH(&scope->arena, scope->programs, program)) return weft__fail_memory(error);
    weft_simple_program_retain(program);
    return WEFT_OK;
}

void weft__scope_leave(weft_simple_scope *scope, bool has_failed) {
    atomic_store(&scope->state, has_failed ? CANCELLED : OPEN);
    if (has_failed) weft_recording_discard(scope->recording);
}
