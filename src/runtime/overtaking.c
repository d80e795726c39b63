#include "runtime/overtaking.h"

#include "runtime/bindless_slots.h"
#include "runtime/stream.h"

#include <stdio.h>

enum { TITLE_SIZE = 256 };

// Stands in a backlog beside its dispatch. The subject lists only the last one for each stream and set of storages: it
// waits whenever an earlier one does.
typedef struct weft__commitment {
    weft__command base;
    const weft_stream *stream;
    struct weft__commitment **list, *next;
    uint32_t served;
} commitment;

static commitment **find_alike(const commitment *c) {
    commitment **link = c->list;
    while (*link && ((*link)->stream != c->stream || (*link)->served != c->served)) link = &(*link)->next;
    return link;
}

static void enlist(weft__command *command, weft__backlog *backlog) {
    (void)backlog;
    commitment *c = (commitment *)command, **link = find_alike(c);
    c->next = *link ? (*link)->next : NULL;
    *link = c;
}

static weft_status delist(weft_stream *stream, weft__command *command, weft_error **error) {
    (void)error;
    commitment *c = (commitment *)command;
    weft__schedule_lock(stream->device);
    commitment **link = find_alike(c);
    if (*link == c) *link = c->next;
    weft__schedule_unlock(stream->device);
    return WEFT_OK;
}

// Without memory, only the warning is lost.
static void commit(weft_stream *stream, commitment **list, uint32_t served) {
    static const weft__command_kind kind = {.issue = delist, .join = enlist};
    commitment command = {.base.kind = &kind, .stream = stream, .list = list, .served = served};
    if (stream->is_deferring) weft__backlog_add(stream, &command.base, sizeof command, NULL, 0, NULL);
}

void weft__commit_to_edition(weft_stream *stream, weft__edition *edition) { commit(stream, &edition->commitments, 0); }

void weft__commit_to_storages(weft_stream *stream, weft_bindless_array *array, uint32_t served) {
    commit(stream, &array->commitments, served);
}

static bool waits_for_host(const commitment *c) {
    for (const weft__command *before = c->stream->backlog.first; before != &c->base; before = before->next)
        if (before->kind->obstacle && before->kind->obstacle(before) == OBSTACLE_ANY_SIGNAL) return true;
    return false;
}

static bool is_overtaking(const weft_stream *stream, commitment *const *list, uint32_t needed, char title[TITLE_SIZE]) {
    weft__schedule_lock(stream->device);
    const commitment *c = *list;
    while (c && (c->stream == stream || !(needed & ~c->served) || !waits_for_host(c))) c = c->next;
    if (c) snprintf(title, TITLE_SIZE, "%s", c->stream->title);
    weft__schedule_unlock(stream->device);
    return c;
}

void weft__warn_of_build(const weft_stream *stream, const weft_accel *accel, const weft__edition *replaced) {
    char title[TITLE_SIZE];
    if (!replaced || !is_overtaking(stream, &replaced->commitments, UINT32_MAX, title)) return;
    weft__log(stream->device->context, WEFT_LOG_WARNING,
              "a dispatch on %s is waiting for a signal, and will see %s as it was when the dispatch was submitted: "
              "to see this change, it must be submitted after it",
              title, accel->name->title);
}

void weft__warn_of_update(const weft_stream *stream, const weft_bindless_array *array) {
    char title[TITLE_SIZE];
    if (!is_overtaking(stream, &array->commitments, weft__bindless_storages(array), title)) return;
    weft__log(stream->device->context, WEFT_LOG_WARNING,
              "a dispatch on %s is waiting for a signal, and has no code for a storage that %s has gained since, so "
              "it will read such images as zero: name the storage in weft_kernel_desc.storages",
              title, weft__bindless_table(array)->title);
}
