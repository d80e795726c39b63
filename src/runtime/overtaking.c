#include "runtime/overtaking.h"

#include "runtime/bindless.h"
#include "runtime/stream.h"

#include <stdio.h>

enum { TITLE_SIZE = 256 };

// Stands in a backlog beside its dispatch, only to be found.
typedef struct commitment {
    weft__command base;
    const char *stream; // its title
    const void *subject;
    uint32_t served;
} commitment;

static weft_status issue_nothing(weft_stream *stream, weft__command *command, weft_error **error) {
    (void)stream, (void)command, (void)error;
    return WEFT_OK;
}

static const weft__command_kind commitment_kind = {.issue = issue_nothing};

// Without memory, only the warning is lost.
static void commit(weft_stream *stream, const void *subject, uint32_t served) {
    commitment command = {{.kind = &commitment_kind}, stream->title, subject, served};
    if (stream->is_deferring) weft__backlog_add(stream, &command.base, sizeof command, NULL, 0, NULL);
}

void weft__commit_to_edition(weft_stream *stream, const weft__edition *edition) { commit(stream, edition, 0); }

void weft__commit_to_storages(weft_stream *stream, const weft_bindless_array *array, uint32_t served) {
    commit(stream, array, served);
}

static const commitment *find_waiting(const weft__backlog *backlog, const void *subject, uint32_t needed) {
    bool waits = false;
    for (const weft__command *command = backlog->first; command; command = command->next) {
        waits = waits || (command->kind->obstacle && command->kind->obstacle(command) == OBSTACLE_ANY_SIGNAL);
        if (!waits || command->kind != &commitment_kind) continue;
        const commitment *c = (const commitment *)command;
        if (c->subject == subject && needed & ~c->served) return c;
    }
    return NULL;
}

static bool is_overtaking(const weft_stream *stream, const void *subject, uint32_t needed, char title[TITLE_SIZE]) {
    weft_device *device = stream->device;
    const commitment *found = NULL;
    weft__schedule_lock(device);
    for (const weft__backlog *backlog = device->schedule.backlogs; backlog && !found; backlog = backlog->next)
        if (backlog != &stream->backlog) found = find_waiting(backlog, subject, needed);
    if (found) snprintf(title, TITLE_SIZE, "%s", found->stream);
    weft__schedule_unlock(device);
    return found;
}

void weft__warn_of_build(const weft_stream *stream, const weft_accel *accel, const weft__edition *replaced) {
    char title[TITLE_SIZE];
    if (!is_overtaking(stream, replaced, UINT32_MAX, title)) return;
    weft__log(stream->device->context, WEFT_LOG_WARNING,
              "a dispatch on %s is waiting for a signal, and will see %s as it was when the dispatch was submitted: "
              "to see this change, it must be submitted after it",
              title, accel->name->title);
}

void weft__warn_of_update(const weft_stream *stream, const weft_bindless_array *array) {
    char title[TITLE_SIZE];
    if (!is_overtaking(stream, array, weft__bindless_storages(array), title)) return;
    weft__log(stream->device->context, WEFT_LOG_WARNING,
              "a dispatch on %s is waiting for a signal, and has no code for a storage that %s has gained since, so "
              "it will read such images as zero: name the storage in weft_kernel_desc.storages",
              title, weft__bindless_table(array)->title);
}
