// Changes to a compiled graph. Each is checked now, and takes effect at the next refresh.
#include "graph/run/replay.h"
#include "graph/summary.h"
#include "runtime/loan.h"

#include <inttypes.h>

// One call's work on a locked replay.
typedef struct change {
    weft_replay *replay;
    weft_graph *graph;
    weft__arena arena;
    weft_error *error;
} change;

static weft_status begin(change *c, const char *call, weft_replay *replay, const void *given, const char *what,
                         weft_error **error) {
    weft_status status = weft__pending(error);
    if (status) return status;
    if (!replay || !given) {
        weft__fail_null(error, call, replay ? what : "replay");
        return WEFT_ERR_INVALID_ARGUMENT;
    }
    weft__loans_postpone();
    pthread_mutex_lock(&replay->lock);
    *c = (change){.replay = replay, .graph = replay->graph};
    return WEFT_OK;
}

static weft_status end(change *c, weft_error **error) {
    if (!c->error) c->replay->is_stale = true;
    c->replay->change_count += !c->error;
    pthread_mutex_unlock(&c->replay->lock);
    weft__loans_resume();
    weft__arena_free(&c->arena);
    return c->error ? weft__fail_while(error, c->error, "cannot change %s", c->replay->title) : WEFT_OK;
}

static weft_status refuse_node(change *c, weft_node node, const char *complaint) {
    weft__text name = {0};
    weft__put_node(&name, c->graph, node);
    weft__fail(&c->error, WEFT_ERR_INVALID_ARGUMENT, "%s %s", weft__text_string(&name), complaint ? complaint : "");
    weft__text_free(&name);
    return WEFT_ERR_INVALID_ARGUMENT;
}

// The caller knows only the buffers that the graph was compiled with.
static weft_status check_id(change *c, uint64_t id) {
    return weft__check_buffer(c->replay->first->graph, id < UINT32_MAX ? (weft_graph_buffer)id : UINT32_MAX, &c->error);
}

// ---- Nodes ----

static weft_status get_kernel(change *c, weft_node node, weft_node_desc *desc) {
    if (weft__check_node(c->graph, node, &c->error)) return WEFT_ERR_UNKNOWN_NODE;
    *desc = *weft__node_desc(c->graph, node);
    return desc->kind == WEFT_NODE_KERNEL ? WEFT_OK : refuse_node(c, node, "is not a kernel");
}

static void set_node(change *c, weft_node node, const weft_node_desc *desc) {
    if (!weft_graph_set_node(c->graph, node, desc, &c->error))
        c->replay->is_touched[c->replay->first->step_of[node]] = true;
}

// Importing each buffer that a parameter is ever given would keep them all alive, so they take turns in one.
static weft_graph_buffer stand_in(change *c, weft_node node, uint32_t index) {
    weft_replay *replay = c->replay;
    const uint32_t key[] = {node, index};
    void **slot = weft__map_slot(&replay->stand_ins, &replay->arena, key, sizeof key);
    if (slot && !*slot) {
        weft_graph_buffer id = weft_graph_add_buffer(c->graph, WEFT_GRAPH_BUFFER_DESC(.external = true), &c->error);
        if (!c->error) *slot = weft__arena_copy(&replay->arena, &id, sizeof id);
    }
    if (slot && *slot) return *(const weft_graph_buffer *)*slot;
    weft__fail_memory(&c->error);
    return WEFT_GRAPH_NONE;
}

static bool is_id(const weft_arg *arg) { return arg->kind == WEFT_ARG_SIGNED || arg->kind == WEFT_ARG_UNSIGNED; }

static weft_status check_arguments(change *c, weft_kernel *kernel, uint32_t first, uint32_t count,
                                   const weft_arg *given) {
    weft__packed packed;
    packed.kernel = kernel;
    packed.use_count = packed.storages = 0;
    for (uint32_t i = 0; i < count && !c->error; i++) {
        if (weft__takes_buffer(kernel, first + i) && is_id(&given[i]))
            check_id(c, given[i].as.unsigned_integer);
        else
            weft__pack_argument(&packed, first + i, &given[i], &c->error);
    }
    return weft__pending(&c->error);
}

// The stand-ins are bound first, since the node is checked against them, and are put back if it is refused.
static void set_arguments(change *c, weft_node node, weft_node_desc *desc, uint32_t first, uint32_t count,
                          const weft_arg *given) {
    if (check_arguments(c, desc->kernel, first, count, given)) return;
    weft_arg *args = WEFT__NEW(&c->arena, weft_arg, desc->arg_count);
    weft_buffer **former = WEFT__NEW(&c->arena, weft_buffer *, desc->arg_count);
    if (c->arena.failed) {
        weft__fail_memory(&c->error);
        return;
    }
    for (uint32_t i = 0; i < desc->arg_count && !c->error; i++) {
        args[i] = i - first < count ? given[i - first] : desc->args[i];
        if (i - first < count && desc->kernel->inputs[i].kind >= WEFT_KIND_POINTER) c->replay->is_moved = true;
        if (i - first < count && weft__takes_buffer(desc->kernel, i)) weft__forget_users(&c->replay->users);
        if (args[i].kind != WEFT_ARG_BUFFER) continue;
        weft_graph_buffer id = stand_in(c, node, i);
        if (c->error) break;
        former[i] = c->graph->buffers[id].buffer;
        weft_buffer_retain(former[i]);
        weft_graph_bind_buffer(c->graph, id, args[i].as.buffer, &c->error);
        args[i] = WEFT_ARG(id);
    }
    desc->args = args;
    set_node(c, node, desc);
    for (uint32_t i = 0; i < desc->arg_count; i++) {
        if (former[i] && c->error) weft_graph_bind_buffer(c->graph, args[i].as.unsigned_integer, former[i], NULL);
        weft_buffer_release(former[i]);
    }
}

weft_status weft_replay_set_arg(weft_replay *replay, weft_node node, uint32_t index, const weft_arg *arg,
                                weft_error **error) {
    change c;
    weft_node_desc desc;
    weft_status status = begin(&c, __func__, replay, arg, "argument", error);
    if (status) return status;
    if (get_kernel(&c, node, &desc)) return end(&c, error);
    if (index < desc.arg_count)
        set_arguments(&c, node, &desc, index, 1, arg);
    else
        refuse_node(&c, node,
                    weft__arena_format(&c.arena, "has no argument at index %u: it takes %u", index, desc.arg_count));
    return end(&c, error);
}

weft_status weft_replay_set_args(weft_replay *replay, weft_node node, uint32_t arg_count, const weft_arg *args,
                                 weft_error **error) {
    change c;
    weft_node_desc desc;
    weft_status status = begin(&c, __func__, replay, arg_count ? (const void *)args : "", "arguments", error);
    if (status) return status;
    if (get_kernel(&c, node, &desc)) return end(&c, error);
    if (arg_count == desc.arg_count)
        set_arguments(&c, node, &desc, 0, arg_count, args);
    else
        refuse_node(&c, node,
                    weft__arena_format(&c.arena, "takes %u arguments, but was given %u", desc.arg_count, arg_count));
    return end(&c, error);
}

weft_status weft_replay_set_grid(weft_replay *replay, weft_node node, const weft_grid *grid, weft_error **error) {
    change c;
    weft_node_desc desc;
    weft_status status = begin(&c, __func__, replay, grid, "grid", error);
    if (status) return status;
    if (get_kernel(&c, node, &desc)) return end(&c, error);
    desc.grid = grid;
    set_node(&c, node, &desc);
    return end(&c, error);
}

weft_status weft_replay_set_host(weft_replay *replay, weft_node node, void *host, uint64_t size, weft_error **error) {
    change c;
    weft_status status = begin(&c, __func__, replay, host, "host memory", error);
    if (status) return status;
    if (weft__check_node(c.graph, node, &c.error)) return end(&c, error);
    weft_node_desc desc = *weft__node_desc(c.graph, node);
    uint64_t moved = weft__transfer_size(c.graph, &desc);
    if (!desc.host)
        refuse_node(&c, node, "is not a copy to or from the host");
    else if (size != moved)
        refuse_node(&c, node,
                    weft__arena_format(&c.arena, "moves %" PRIu64 " bytes, not %" PRIu64 "%s", moved, size,
                                       desc.size ? "" : ": resize or bind its buffer first"));
    desc.host = host;
    set_node(&c, node, &desc);
    replay->is_moved = true;
    return end(&c, error);
}

// ---- Buffers ----

static weft_status find_users(change *c) {
    weft_replay *replay = c->replay;
    return weft__find_users(&replay->users, c->graph, replay->first->graph) ? WEFT_OK : weft__fail_memory(&c->error);
}

// That each node that is given the buffer `root`, or a view of it, could take `buffer` instead.
static weft_status check_users(change *c, weft_graph_buffer root, weft_buffer *buffer) {
    weft__packed packed;
    for (const weft__id_list *user = c->replay->users.of_root[root]; user && !c->error; user = user->next) {
        const weft_node_desc *desc = weft__node_desc(c->graph, user->id);
        bool stores = desc->output_count && (desc->kind == WEFT_NODE_COPY || desc->kind == WEFT_NODE_FILL);
        if (stores && c->graph->buffers[desc->outputs[0]].root == root) weft__check_writable(buffer, &c->error);
        for (uint32_t i = 0; i < desc->arg_count && !c->error; i++) {
            if (!weft__takes_buffer(desc->kernel, i)) continue;
            const weft__graph_buffer *part = &c->graph->buffers[desc->args[i].as.unsigned_integer];
            if (part->root != root) continue;
            weft_buffer *given = part == &c->graph->buffers[root]
                                     ? buffer
                                     : weft__borrow_part(buffer, part->offset, part->size, &c->arena);
            if (!given) return weft__fail_memory(&c->error);
            packed.kernel = desc->kernel;
            packed.use_count = 0;
            weft__pack_argument(&packed, i, WEFT_ARG_AT(given), &c->error);
        }
    }
    return weft__pending(&c->error);
}

weft_status weft_replay_bind_buffer(weft_replay *replay, weft_graph_buffer id, weft_buffer *buffer,
                                    weft_error **error) {
    change c;
    weft_status status = begin(&c, __func__, replay, buffer, "buffer", error);
    if (status) return status;
    if (!check_id(&c, id) && c.graph->buffers[id].external && !find_users(&c)) check_users(&c, id, buffer);
    weft_graph_bind_buffer(c.graph, id, buffer, &c.error);
    replay->is_moved = true;
    return end(&c, error);
}

// What takes the place of `part`, which lies in `original`.
static weft_buffer *counterpart(change *c, const weft_buffer *part, const weft_buffer *original, weft_buffer *buffer) {
    bool is_whole = part->size == original->size;
    uint64_t offset = part->offset - original->offset;
    if (is_whole && part->element.fingerprint == original->element.fingerprint) {
        weft_buffer_retain(buffer);
        return buffer;
    }
    if (is_whole || offset + part->size <= buffer->size)
        return weft__buffer_part(buffer, offset, is_whole ? buffer->size : part->size, &c->error);
    weft__fail(&c->error, WEFT_ERR_INVALID_ARGUMENT,
               "it uses a view of %s that ends at byte %" PRIu64 ", but %s has %" PRIu64, original->storage->title,
               offset + part->size, buffer->storage->title, buffer->size);
    return NULL;
}

static bool lies_in(const weft_buffer *part, const weft_buffer *whole) {
    return part->offset >= whole->offset && part->offset + part->size <= whole->offset + whole->size;
}

// A capture is its kernel's for good, so it would be left behind on the original.
static void check_uncaptured(change *c, const weft_buffer *original) {
    weft__span span = weft__span_in_buffer(original, 0, original->size);
    for (const weft__id_list *user = c->replay->users.capturers; user && !c->error; user = user->next) {
        const weft_kernel *kernel = weft__node_desc(c->graph, user->id)->kernel;
        for (uint32_t i = 0; i < kernel->captures->use_count && !c->error; i++) {
            const weft__use *use = &kernel->captures->uses[i];
            if (!use->array && weft__spans_meet(span, weft__span_of_use(kernel, use)))
                weft__fail(&c->error, WEFT_ERR_UNSUPPORTED,
                           "kernel '%s' has %s as its capture '%s', which cannot be replaced: make that a parameter",
                           kernel->label, original->storage->title, use->input->parameter->name);
        }
    }
}

static void replace(change *c, const weft_buffer *original, weft_buffer *buffer) {
    typedef struct replacement {
        weft_graph_buffer id;
        weft_buffer *part;
    } replacement;
    WEFT__LIST(replacement) found = {0};
    weft__check_device(c->graph, buffer->storage->device, buffer->storage->title, &c->error);
    if (buffer != original) check_uncaptured(c, original);
    for (const weft__id_list *at = weft__buffers_in(&c->replay->users, original->storage); at && !c->error;
         at = at->next) {
        const weft_buffer *compiled = c->replay->first->graph->buffers[at->id].buffer;
        weft_buffer *part = lies_in(compiled, original) ? counterpart(c, compiled, original, buffer) : NULL;
        if (!part) continue;
        if (part->size < c->graph->buffers[at->id].needed)
            weft_graph_bind_buffer(c->graph, at->id, part, &c->error); // for its refusal
        else
            check_users(c, at->id, part);
        if (WEFT__PUSH(&c->arena, found, (replacement){at->id, part})) continue;
        weft_buffer_release(part);
        weft__fail_memory(&c->error);
    }
    if (!found.count)
        weft__fail(&c->error, WEFT_ERR_NOT_FOUND, "it was not compiled with %s, or with a view of it",
                   original->storage->title);
    for (uint32_t i = 0; i < found.count; i++) {
        weft_graph_bind_buffer(c->graph, found.items[i].id, found.items[i].part, &c->error);
        weft_buffer_release(found.items[i].part);
    }
}

weft_status weft_replay_replace_buffer(weft_replay *replay, weft_buffer *original, weft_buffer *buffer,
                                       weft_error **error) {
    change c;
    weft_status status = begin(&c, __func__, replay, original ? buffer : NULL, "buffer", error);
    if (status) return status;
    if (!find_users(&c)) replace(&c, original, buffer);
    replay->is_moved = true;
    return end(&c, error);
}

// NULL if the buffer can have that size.
static const char *why_not_resize(change *c, weft_graph_buffer id, uint64_t size) {
    const weft__graph_buffer *buffer = &c->graph->buffers[id];
    if (buffer->root != id) return "it is a view";
    if (buffer->external) return "it is external, and has the size of what is bound to it";
    if (!size || size > UINT64_C(1) << 48) return "a size is from 1 to 2^48";
    if (size < buffer->needed) return "its views, copies and fills need more";
    for (const weft__id_list *user = c->replay->users.of_root[id]; user; user = user->next) {
        const weft_node_desc *desc = weft__node_desc(c->graph, user->id);
        for (uint32_t i = 0; i < desc->arg_count; i++)
            if (weft__takes_buffer(desc->kernel, i) && desc->args[i].as.unsigned_integer == id &&
                size % desc->kernel->inputs[i].element.size)
                return "that is not whole elements for a kernel that takes it";
    }
    return NULL;
}

weft_status weft_replay_resize_buffer(weft_replay *replay, weft_graph_buffer id, uint64_t size, weft_error **error) {
    change c;
    weft_status status = begin(&c, __func__, replay, "", NULL, error);
    if (status) return status;
    if (check_id(&c, id) || find_users(&c)) return end(&c, error);
    const char *reason = why_not_resize(&c, id, size);
    if (reason) {
        weft__text name = {0};
        weft__put_buffer(&name, c.graph, id);
        weft__fail(&c.error, WEFT_ERR_INVALID_ARGUMENT, "%s cannot be given %" PRIu64 " bytes: %s",
                   weft__text_string(&name), size, reason);
        weft__text_free(&name);
    } else {
        c.graph->buffers[id].size = size;
        replay->is_moved = true;
    }
    return end(&c, error);
}
