#include "base/number.h"
#include "builder/print.h"
#include "runtime/stream.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_REPORTERS = 1024, // the buffers are read at least this often, so a program that never waits piles none up
    DEFAULT_PRINT_SIZE = 4 << 20,
};

// The dispatches between two readings. If they printed, it goes on to the thread of the stream's callbacks.
typedef struct weft__batch {
    weft__call call;
    weft__arena arena;
    WEFT__LIST(weft__reporter) reporters; // by tag
    bool may_fault, may_print;
    weft_print_callback print;
    void *print_user;
    weft__print_header header;
    uint32_t *words;
} weft__batch;

static const weft__fault no_fault;
static const weft__print_header no_prints;

static void free_batch(weft__batch *batch) {
    for (uint32_t i = 0; i < batch->reporters.count; i++)
        weft__resource_release(&batch->reporters.items[i].kernel->resource);
    weft__arena_free(&batch->arena);
    weft__free(batch);
}

void weft__reports_free(weft_stream *stream) {
    weft_device *device = stream->device;
    weft__reports *reports = &stream->reports;
    if (reports->batch) free_batch(reports->batch);
    if (reports->fault.size) device->backend->deallocate(device->native, &reports->fault);
    if (reports->prints.size) device->backend->deallocate(device->native, &reports->prints);
}

// ---- Before a dispatch ----

static weft_status allocate_once(weft_stream *stream, weft__allocation *allocation, uint64_t size, const char *what,
                                 weft_error **error) {
    if (allocation->size) return WEFT_OK;
    weft_device *device = stream->device;
    weft__allocation made;
    weft_error *cause = NULL;
    void *zeros = weft__allocate(size);
    if (!zeros)
        weft__fail_memory(&cause);
    else if (!device->backend->allocate(device->native, size, zeros, &made, &cause))
        *allocation = made;
    weft__free(zeros);
    return cause ? weft__fail_while(error, cause, "cannot allocate %" PRIu64 " bytes for the %s of %s", size, what,
                                    stream->title)
                 : WEFT_OK;
}

static weft_status prepare_buffers(weft_stream *stream, const weft_kernel *kernel, weft_error **error) {
    weft__reports *reports = &stream->reports;
    weft_status status = WEFT_OK;
    if (kernel->reports_faults) status = allocate_once(stream, &reports->fault, sizeof no_fault, "fault record", error);
    if (status || !kernel->signature->prints) return status;
    uint64_t size = weft__align_up(reports->print_size ? reports->print_size : DEFAULT_PRINT_SIZE, sizeof(uint32_t));
    status = allocate_once(stream, &reports->prints, sizeof no_prints + size, "print buffer", error);
    return status ? status : weft__callbacks_start(stream, error);
}

static const char **copy_titles(weft__arena *arena, const weft__packed *packed) {
    const weft_kernel *kernel = packed->kernel;
    const char **titles =
        WEFT__NEW(arena, const char *, kernel->signature->parameter_count + kernel->signature->capture_count);
    for (const weft__use *use = packed->uses; titles && use < packed->uses + packed->use_count; use++) {
        const char *title = weft__arena_duplicate(arena, use->storage->title);
        if (!title) return NULL;
        titles[use->input - kernel->inputs] = title;
    }
    return titles;
}

weft_status weft__reports_enrol(weft_stream *stream, weft__packed *packed, weft_error **error) {
    weft_kernel *kernel = packed->kernel;
    weft__reports *reports = &stream->reports;
    weft_status status = prepare_buffers(stream, kernel, error);
    if (!status && reports->batch && reports->batch->reporters.count == MOST_REPORTERS)
        status = weft__reports_collect(stream, error);
    if (status) return status;

    if (!reports->batch) reports->batch = weft__allocate(sizeof *reports->batch);
    weft__batch *batch = reports->batch;
    const char **titles = batch ? copy_titles(&batch->arena, packed) : NULL;
    if (!titles || !WEFT__PUSH(&batch->arena, batch->reporters, (weft__reporter){kernel, titles}))
        return weft__fail_memory(error);
    weft__retain(&kernel->resource.references);
    batch->may_fault |= kernel->reports_faults;
    batch->may_print |= kernel->signature->prints;
    packed->launch.tag = batch->reporters.count - 1;
    packed->launch.fault = (weft__buffer_argument){reports->fault.address, reports->fault.size};
    packed->launch.print = (weft__buffer_argument){reports->prints.address, reports->prints.size};
    return WEFT_OK;
}

// ---- Delivering messages ----

static bool deliver(const weft_stream *stream, const weft__batch *batch, const weft__print_record *record) {
    if (record->tag >= batch->reporters.count) return false;
    weft__text text = {0};
    weft__float_mode mode = weft__float_mode_enter();
    bool is_whole = weft__print_text(batch->reporters.items[record->tag].kernel->module, record, &text) && !text.failed;
    weft__float_mode_leave(mode);
    if (is_whole && batch->print) batch->print(weft__text_string(&text), batch->print_user);
    if (is_whole && !batch->print) weft__log(stream->device->context, WEFT_LOG_WARNING, "%s", weft__text_string(&text));
    weft__text_free(&text);
    return is_whole;
}

static void deliver_all(weft_stream *stream, weft__call *call) {
    weft__batch *batch = (weft__batch *)call;
    const weft_context *context = stream->device->context;
    uint32_t position = 0, word_count = batch->header.kept_words;
    bool all_read = true;
    for (const weft__print_record *record; (record = weft__print_next(batch->words, word_count, &position));)
        all_read &= deliver(stream, batch, record);
    if (!all_read || position < word_count)
        weft__log(context, WEFT_LOG_ERROR, "messages printed on %s were lost: they were damaged, or memory ran out",
                  stream->title);
    if (batch->header.lost_count)
        weft__log(context, WEFT_LOG_ERROR,
                  "%" PRIu64 " of the messages printed on %s were lost: wait more often, or use a stream whose "
                  "print_buffer_size is at least %" PRIu64,
                  batch->header.lost_count, stream->title, batch->header.asked_words * sizeof(uint32_t));
    free_batch(batch);
}

// ---- Reading ----

// It has its own copies of the allocations, since a later dispatch may be making the stream's meanwhile.
typedef struct collect_command {
    weft__command base;
    weft__batch *batch;
    weft__allocation fault, prints;
} collect_command;

static weft_status read_fault(weft_stream *stream, const collect_command *command, weft_error **error) {
    const weft__batch *batch = command->batch;
    weft__fault fault;
    weft_status status = weft__stream_read_now(stream, &fault, &command->fault, 0, sizeof fault, error);
    if (status || !fault.claimed) return status;
    weft_error *report = NULL;
    if (fault.tag < batch->reporters.count)
        weft__fail_fault(&batch->reporters.items[fault.tag], &fault, &report);
    else
        weft__fail(&report, WEFT_ERR_INTERNAL, "the fault record of %s is damaged", stream->title);
    weft__stream_fail(stream, report);
    return stream->device->backend->upload(stream->queue, &command->fault, 0, &no_fault, sizeof no_fault, error);
}

static weft_status read_prints(weft_stream *stream, const collect_command *command, weft_error **error) {
    weft__batch *batch = command->batch;
    weft__print_header *header = &batch->header;
    weft_status status = weft__stream_read_now(stream, header, &command->prints, 0, sizeof *header, error);
    if (status || !header->asked_words) return status;
    uint64_t room = (command->prints.size - sizeof *header) / sizeof(uint32_t);
    if (header->kept_words > room) header->kept_words = (uint32_t)room;
    uint32_t *words = WEFT__NEW(&batch->arena, uint32_t, header->kept_words);
    if (words && header->kept_words)
        status = weft__stream_read_now(stream, words, &command->prints, sizeof *header,
                                       header->kept_words * sizeof *words, error);
    if (status) return status;
    batch->words = words;
    status = stream->device->backend->upload(stream->queue, &command->prints, 0, &no_prints, sizeof no_prints, error);
    return words ? status : weft__fail_memory(error);
}

// Its failures are the stream's, not those of the command that it is a part of.
static weft_status issue_collect(weft_stream *stream, weft__command *base, weft_error **error) {
    (void)error;
    const collect_command *command = (collect_command *)base;
    weft__batch *batch = command->batch;
    weft_error *cause = NULL;
    if (batch->may_fault) read_fault(stream, command, &cause);
    if (batch->may_print && !cause) read_prints(stream, command, &cause);
    weft__stream_fail(stream, cause);
    batch->call.run = deliver_all;
    if (batch->words)
        weft__callbacks_add(stream, &batch->call);
    else
        free_batch(batch);
    return WEFT_OK;
}

weft_status weft__reports_collect(weft_stream *stream, weft_error **error) {
    static const weft__command_kind kind = {.issue = issue_collect};
    weft__reports *reports = &stream->reports;
    if (!reports->batch) return WEFT_OK;
    reports->batch->print = reports->print;
    reports->batch->print_user = reports->print_user;
    collect_command command = {{.kind = &kind}, reports->batch, reports->fault, reports->prints};
    weft_status status = weft__stream_queue(stream, &command.base, sizeof command, error);
    if (!status) reports->batch = NULL;
    return status;
}

static weft_status run_recorded(weft_stream *stream, const weft__recorded *command, weft_error **error) {
    return weft_stream_set_print_callback(stream, command->call.print, command->call.user, error);
}

weft_status weft_stream_set_print_callback(weft_stream *stream, weft_print_callback callback, void *user,
                                           weft_error **error) {
    if (weft__pending(error)) return weft__pending(error);
    if (!stream) return weft__fail_null(error, __func__, "stream");
    if (stream->recording) {
        weft__recorded command = {RECORDED_OTHER, "a change of the print callback", run_recorded,
                                  .call = {.print = callback, .user = user}};
        return weft__record(stream, &command, error);
    }
    weft_status status = weft__stream_begin(stream, WEFT_STREAM_COPY, NULL, 0, error);
    if (status) return status;
    weft__reports *reports = &stream->reports;
    if (reports->batch && reports->batch->may_print) status = weft__reports_collect(stream, error);
    if (!status) reports->print = callback, reports->print_user = user;
    weft__stream_end(stream);
    return status;
}
