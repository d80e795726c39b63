// A recording as a graph. It is translated twice: the first graph, in which every buffer is external, shows which of
// them are temporaries.
#include "graph/run/commands.h"
#include "runtime/stream.h"

#include <weft/replay.h>

// A storage that the commands use as a buffer.
typedef struct candidate {
    weft__storage *storage;
    size_t handles;      // that the commands have
    uint64_t begin, end; // of all that they use
    weft_node first;     // that touches it
    bool is_overwritten; // by that node, from `begin` to `end`
    bool is_read_first;
} candidate;

typedef struct survey {
    weft__arena arena;
    weft__map by_storage;
    WEFT__LIST(candidate *) candidates;
} survey;

static weft_status check_commands(const weft_stream *stream, const weft__recording *taken, weft_error **error) {
    for (uint32_t i = 0; i < taken->commands.count; i++)
        if (taken->commands.items[i].kind == RECORDED_OTHER)
            return weft__fail(error, WEFT_ERR_UNSUPPORTED,
                              "command %u of %s is %s, which a graph has no node for: it can have dispatches, "
                              "transfers, fills and callbacks",
                              i, stream->title, taken->commands.items[i].title);
    return WEFT_OK;
}

// ---- Temporaries ----

static candidate *find(const survey *s, const weft__storage *storage) {
    return weft__map_get(&s->by_storage, &storage, sizeof(weft__storage *));
}

static void count_handle(survey *s, weft__storage *storage) {
    void **slot = storage ? weft__map_slot(&s->by_storage, &s->arena, &storage, sizeof(weft__storage *)) : NULL;
    if (slot && !*slot) {
        candidate fresh = {storage, .begin = UINT64_MAX, .first = WEFT_GRAPH_NONE};
        *slot = weft__arena_copy(&s->arena, &fresh, sizeof fresh);
        (void)WEFT__PUSH(&s->arena, s->candidates, *slot);
    }
    if (slot && *slot) ((candidate *)*slot)->handles++;
}

static void count_handles(survey *s, const weft__recorded *command) {
    count_handle(s, command->to);
    count_handle(s, command->from);
    for (uint32_t i = 0; i < command->invocation.arg_count; i++)
        if (command->invocation.args[i].kind == WEFT_ARG_BUFFER)
            count_handle(s, command->invocation.args[i].as.buffer->storage);
}

static bool is_private(const candidate *c) {
    return !c->storage->is_wrapped && atomic_load(&c->storage->handles) == c->handles;
}

static void survey_node(const survey *s, const weft_graph *graph, weft_node node) {
    const weft_node_desc *desc = weft__node_desc(graph, node);
    for (uint32_t i = 0; i < desc->input_count + desc->output_count; i++) {
        bool is_input = i < desc->input_count;
        weft_graph_buffer id = is_input ? desc->inputs[i] : desc->outputs[i - desc->input_count];
        const weft_buffer *buffer = graph->buffers[id].buffer;
        candidate *c = find(s, buffer->storage);
        if (!c || c->first < node) continue;
        c->first = node;
        c->is_read_first |= is_input;
        if (!c->is_read_first && buffer->offset == c->begin && buffer->offset + buffer->size == c->end)
            c->is_overwritten |= desc->kind != WEFT_NODE_KERNEL || weft__overwrites(graph, node, id);
    }
}

// What any run leaves in a temporary, no later run can see.
static void find_temporaries(survey *s, const weft_graph *graph) {
    for (uint32_t id = 0; id < graph->buffer_count; id++) {
        const weft_buffer *buffer = graph->buffers[id].buffer;
        candidate *c = find(s, buffer->storage);
        if (c && buffer->offset < c->begin) c->begin = buffer->offset;
        if (c && buffer->offset + buffer->size > c->end) c->end = buffer->offset + buffer->size;
    }
    for (weft_node node = 0; node < graph->node_count; node++) survey_node(s, graph, node);
}

// ---- Translating ----

static weft_graph *translate(const weft__recording *taken, const survey *s, weft_error **error) {
    weft__translator t = {weft_graph_create(NULL, error), .is_lasting = true};
    for (uint32_t i = 0; i < s->candidates.count && !*error; i++) {
        const candidate *c = s->candidates.items[i];
        if (c->is_overwritten) weft__translate_as_scratch(&t, c->storage, c->end, error);
    }
    for (uint32_t i = 0; i < taken->commands.count && !*error; i++)
        weft__translate_arguments(&t, &taken->commands.items[i].invocation, error);
    for (uint32_t i = 0; i < taken->commands.count && !*error; i++)
        weft__translate(&t, &taken->commands.items[i], error);
    weft__arena_free(&t.arena);
    if (!*error) return t.graph;
    weft_graph_release(t.graph);
    return NULL;
}

static weft_graph *capture(const weft__recording *taken, survey *s, weft_error **error) {
    for (uint32_t i = 0; i < taken->commands.count; i++) count_handles(s, &taken->commands.items[i]);
    if (s->arena.failed) {
        weft__fail_memory(error);
        return NULL;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < s->candidates.count; i++) {
        candidate *c = s->candidates.items[i];
        if (is_private(c))
            s->candidates.items[kept++] = c;
        else
            c->is_read_first = true; // by its other holder, for all that is known
    }
    s->candidates.count = kept;

    weft_graph *graph = translate(taken, s, error);
    if (!graph || !kept) return graph;
    find_temporaries(s, graph);
    weft_graph_release(graph);
    return translate(taken, s, error);
}

weft_graph *weft_recording_capture(weft_stream *recording, weft_error **error) {
    if (weft__pending(error)) return NULL;
    weft__recording taken;
    weft_error *cause = NULL;
    weft_graph *graph = NULL;
    survey s = {0};
    if (!weft__recording_take(__func__, recording, &taken, &cause) && !check_commands(recording, &taken, &cause))
        graph = capture(&taken, &s, &cause);
    weft__arena_free(&s.arena);
    weft__recording_end(&taken, graph ? WEFT_RECORDING_CAPTURED : WEFT_RECORDING_DISCARDED, NULL);
    weft__fail_with(error, cause);
    return graph;
}
