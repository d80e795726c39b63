// Programs and dispatches. A program is the emitter's shader, which is also what the disk cache keeps. It becomes a
// pipeline at its first dispatch, and again for each new shape of block and each new way in which its buffers share
// allocations: a whole allocation is one binding, however many arguments lie in it.
#include "backends/webgpu/device.h"
#include "base/capability.h"
#include "emit/inlining.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct variant {
    struct variant *next;
    weft__wgsl_choice choice;
    weft__webgpu_pipeline pipeline;
} variant;

typedef struct program {
    weft__program base;
    weft__wgsl shader;
    wg_handle constants;
    variant *variants; // under the device's lock
} program;

// The constants and the body follow.
typedef struct code_header {
    weft__wgsl_layout layout;
    uint32_t constants_size;
} code_header;

// ---- Compiling ----

weft_status weft__webgpu_find_processor(const char *name, weft__processor *processor, weft_error **error) {
    if (name) return weft__fail(error, WEFT_ERR_NOT_FOUND, "wgsl has no processor '%s': one text serves all", name);
    *processor = (weft__processor){.target = weft__wgsl_target(), .name = "wgsl"};
    return WEFT_OK;
}

// What the text alone does not say, for whoever runs it.
static void describe(const weft__wgsl *shader, const weft__wgsl_choice *choice, weft__text *text) {
    for (uint32_t i = 0; i < shader->layout.buffer_count; i++)
        weft__text_format(text, "// The buffer at byte %u of `launch` is in binding %u.\n",
                          shader->layout.buffers[i].argument_offset, WGSL_FIRST_BUFFER_BINDING + choice->places[i]);
    for (size_t at = 0; at < shader->constants.size; at += 4) {
        uint32_t word;
        memcpy(&word, shader->constants.data + at, sizeof word);
        weft__text_format(text, "%s %08x%s", at % 32 ? "" : "// constants:", word,
                          at % 32 == 28 || at + 4 == shader->constants.size ? "\n" : "");
    }
}

weft_status weft__webgpu_emit(const weft__processor *processor, const weft__job *job, weft__text *text,
                              weft_error **error) {
    (void)processor;
    weft__wgsl shader = {0};
    weft_status status = weft__emit_wgsl(job->unit, &shader, error);
    if (!status) {
        weft__wgsl_choice choice = weft__wgsl_usual_choice(&shader);
        weft__wgsl_text(&shader, &choice, text);
        describe(&shader, &choice, text);
    }
    weft__wgsl_free(&shader);
    return status;
}

static weft_status check_nesting(const weft__unit *unit, weft_error **error) {
    weft__arena scratch = {0};
    weft_error *cause = NULL;
    weft__check_inlined_nesting(unit, &scratch, &cause);
    if (scratch.failed) weft__fail_memory(&cause);
    weft__arena_free(&scratch);
    return weft__fail_with(error, cause);
}

weft_status weft__webgpu_compile(weft__device *device, const weft__job *job, weft__text *code, weft_error **error) {
    uint64_t locals = 0;
    for (uint32_t i = 1; i < job->unit->memories.count; i++)
        if (job->unit->memories.items[i].space == SPACE_LOCAL) locals += job->unit->memories.items[i].size;
    uint64_t most = weft__webgpu_backend.query(device, WEFT_CAP_LOCAL_MEMORY_SIZE);
    if (locals > most)
        return weft__fail_past(error, WEFT_CAP_LOCAL_MEMORY_SIZE, most,
                               "it needs %" PRIu64 " bytes of local memory for each thread", locals);
    weft_status status = ((weft__webgpu_device *)device)->is_llvmpipe ? check_nesting(job->unit, error) : WEFT_OK;
    if (status) return status;
    weft__wgsl shader = {0};
    status = weft__emit_wgsl(job->unit, &shader, error);
    weft__text_append(code, &(code_header){shader.layout, (uint32_t)shader.constants.size}, sizeof(code_header));
    weft__text_append(code, weft__text_string(&shader.constants), shader.constants.size);
    weft__text_append(code, weft__text_string(&shader.body), shader.body.size);
    weft__wgsl_free(&shader);
    return status;
}

static void read_code(weft__webgpu_device *d, program *p, const char *code, size_t size) {
    code_header header = {0};
    if (size >= sizeof header) memcpy(&header, code, sizeof header);
    size_t body = sizeof header + header.constants_size;
    if (size < body || header.layout.buffer_count > WGSL_MAX_BUFFERS) {
        weft__fail(&d->trouble, WEFT_ERR_INTERNAL, "its code is damaged");
        return;
    }
    p->shader.layout = header.layout;
    weft__text_append(&p->shader.constants, code + sizeof header, header.constants_size);
    weft__text_append(&p->shader.body, code + body, size - body);
    if (p->shader.constants.failed || p->shader.body.failed) weft__fail_memory(&d->trouble);
    if (header.layout.shared_bytes > d->limits.shared_bytes)
        weft__fail_past(&d->trouble, WEFT_CAP_SHARED_MEMORY_SIZE, d->limits.shared_bytes,
                        "it needs %u bytes of shared memory", header.layout.shared_bytes);
    if (header.constants_size) p->constants = weft__webgpu_storage(d, header.constants_size, code + sizeof header);
}

weft__program *weft__webgpu_load(weft__device *device, const void *code, size_t size, weft_error **error) {
    program *p = weft__allocate(sizeof *p);
    if (!p) {
        weft__fail_memory(error);
        return NULL;
    }
    weft__webgpu_device *d = weft__webgpu_begin(device);
    p->base.max_block_threads = WEFT__MAX_BLOCK_THREADS;
    read_code(d, p, code, size);
    if (!weft__webgpu_end(d, NULL, "load the kernel", error)) return &p->base;
    weft__webgpu_unload(device, &p->base);
    return NULL;
}

void weft__webgpu_unload(weft__device *device, weft__program *base) {
    program *p = (program *)base;
    weft__webgpu_device *d = weft__webgpu_begin(device);
    for (variant *v = p->variants, *next; v; v = next) {
        next = v->next;
        weft__webgpu_pipeline_destroy(d, &v->pipeline);
        weft__free(v);
    }
    weft__webgpu_drop(d, p->constants);
    weft__webgpu_end(d, NULL, "unload a kernel", NULL);
    weft__wgsl_free(&p->shader);
    weft__free(p);
}

// ---- Binding ----

// The part of one allocation that a dispatch can reach.
typedef struct span {
    uint32_t number;
    bool is_written;
    uint64_t first, end;
    uint64_t packed_at; // in the spare buffer, for one that gets no binding of its own
} span;

typedef struct plan {
    unsigned char *arguments;
    weft__wgsl_choice choice;
    uint32_t span_count, bound_count; // the spans past `bound_count` are packed into `spare`
    span spans[WGSL_MAX_BUFFERS];
    wg_handle spare;
    uint32_t binding_count;
    weft__webgpu_binding bindings[WEBGPU_MOST_BINDINGS];
} plan;

static weft__buffer_argument *argument_at(const plan *l, const weft__wgsl_buffer *buffer) {
    return (weft__buffer_argument *)(l->arguments + buffer->argument_offset);
}

static wg_handle buffer_of(const weft__webgpu_device *d, const span *s) { return d->slots.items[s->number - 1].buffer; }

// Leaves each buffer's span as its place. A span starts at a multiple of 16, so packing keeps what is aligned so.
static void find_spans(plan *l, const weft__wgsl_layout *layout) {
    for (uint32_t i = 0; i < layout->buffer_count; i++) {
        const weft__buffer_argument *argument = argument_at(l, &layout->buffers[i]);
        uint32_t number = (uint32_t)(argument->address >> 32), offset = (uint32_t)argument->address, at = 0;
        uint64_t first = offset & ~15U, end = weft__align_up(offset + argument->size, 4);
        while (at < l->span_count && l->spans[at].number != number) at++;
        span *s = &l->spans[at];
        if (at == l->span_count) l->spans[l->span_count++] = (span){.number = number, .first = first};
        s->is_written |= layout->buffers[i].is_written;
        if (s->first > first) s->first = first;
        if (s->end < end) s->end = end;
        l->choice.places[i] = (uint8_t)at;
    }
}

static void bind(plan *l, uint32_t number, bool is_written, wg_handle buffer) {
    l->bindings[l->binding_count++] = (weft__webgpu_binding){number, is_written, buffer};
}

static void pack(weft__webgpu_device *d, plan *l, const weft__wgsl_layout *layout) {
    uint64_t size = 0;
    bool is_written = false;
    for (span *s = l->spans + l->bound_count; s < l->spans + l->span_count; s++) {
        s->packed_at = size;
        size += weft__align_up(s->end - s->first, 16);
        is_written |= s->is_written;
    }
    if (size > d->largest_buffer)
        weft__fail_past(&d->trouble, WEFT_CAP_MAX_BUFFER_SIZE, d->largest_buffer,
                        "its buffers after the first %u must share %" PRIu64 " bytes", l->bound_count, size);
    l->spare = weft__webgpu_storage(d, size, NULL);
    bind(l, WGSL_FIRST_BUFFER_BINDING + l->bound_count, is_written, l->spare);
    for (const span *s = l->spans + l->bound_count; s < l->spans + l->span_count; s++)
        weft__webgpu_copy_words(d, l->spare, s->packed_at, buffer_of(d, s), s->first, s->end - s->first);
    for (uint32_t i = 0; i < layout->buffer_count; i++) {
        if (l->choice.places[i] < l->bound_count) continue;
        const span *s = &l->spans[l->choice.places[i]];
        argument_at(l, &layout->buffers[i])->address += s->packed_at - s->first;
        l->choice.places[i] = (uint8_t)l->bound_count;
    }
}

static void unpack(weft__webgpu_device *d, const plan *l) {
    for (const span *s = l->spans + l->bound_count; s < l->spans + l->span_count; s++)
        if (s->is_written)
            weft__webgpu_copy_words(d, buffer_of(d, s), s->first, l->spare, s->packed_at, s->end - s->first);
    weft__webgpu_drop(d, l->spare);
}

static void make_plan(weft__webgpu_device *d, weft__webgpu_queue *queue, const program *p, plan *l) {
    const weft__wgsl_layout *layout = &p->shader.layout;
    l->choice.probes_loops = d->is_llvmpipe && layout->has_loops;
    l->choice.hides_arguments = d->is_llvmpipe;
    if (p->constants) bind(l, WGSL_CONSTANTS_BINDING, false, p->constants);
    find_spans(l, layout);
    uint32_t room = d->limits.storage_bindings - l->binding_count - l->choice.probes_loops;
    l->bound_count = l->span_count <= room ? l->span_count : room - 1;
    for (uint32_t i = 0; i < l->bound_count; i++)
        bind(l, WGSL_FIRST_BUFFER_BINDING + i, l->spans[i].is_written, buffer_of(d, &l->spans[i]));
    if (l->bound_count < l->span_count) pack(d, l, layout);
    if (!l->choice.probes_loops) return;
    if (!queue->cut_short) queue->cut_short = weft__webgpu_storage(d, 4, NULL);
    bind(l, WGSL_FIRST_BUFFER_BINDING + l->bound_count + (l->bound_count < l->span_count), true, queue->cut_short);
}

// ---- Dispatching ----

static const variant *find_variant(weft__webgpu_device *d, program *p, const plan *l) {
    for (const variant *v = p->variants; v; v = v->next)
        if (!memcmp(&v->choice, &l->choice, sizeof l->choice)) return v;
    variant *v = weft__allocate(sizeof *v);
    weft__text text = {0};
    weft__wgsl_text(&p->shader, &l->choice, &text);
    if (!v || text.failed) weft__fail_memory(&d->trouble);
    if (v && weft__webgpu_pipeline_create(d, text.data, l->bindings, l->binding_count, &v->pipeline)) {
        v->choice = l->choice;
        v->next = p->variants;
        p->variants = v;
    } else {
        weft__free(v);
        v = NULL;
    }
    weft__text_free(&text);
    return v;
}

// Moves `first_block` on to the next part of the grid. False after the last.
static bool next_part(weft__launch *launch, const uint32_t blocks[3], uint32_t most) {
    for (int axis = 0; axis < 3; axis++) {
        bool has_more = blocks[axis] - launch->first_block[axis] > most;
        launch->first_block[axis] = has_more ? launch->first_block[axis] + most : 0;
        if (has_more) return true;
    }
    return false;
}

weft_status weft__webgpu_dispatch(weft__queue *queue, const weft__program *base, weft__launch *arguments, uint32_t size,
                                  weft_error **error) {
    program *p = (program *)base;
    // A copy, since a graph launches the same block again and packing changes it.
    union {
        weft__launch launch;
        unsigned char bytes[WEFT__MAX_ARGUMENT_BYTES];
    } block = {0};
    memcpy(block.bytes, arguments, size);
    plan l = {.arguments = block.bytes};
    uint32_t blocks[3], part[3];
    for (int axis = 0; axis < 3; axis++) {
        l.choice.block_size[axis] = arguments->block_size[axis];
        blocks[axis] = weft__blocks_along(arguments, axis);
    }
    weft__webgpu_keep_pace(queue->device);
    weft__webgpu_device *d = weft__webgpu_begin(queue->device);
    make_plan(d, (weft__webgpu_queue *)queue, p, &l);
    const variant *v = find_variant(d, p, &l);
    uint32_t most = d->limits.blocks;
    for (bool goes_on = v; goes_on && weft__webgpu_is_well(d); goes_on = next_part(&block.launch, blocks, most)) {
        for (int axis = 0; axis < 3; axis++) {
            uint32_t left = blocks[axis] - block.launch.first_block[axis];
            part[axis] = left < most ? left : most;
        }
        weft__webgpu_run(d, &v->pipeline, l.bindings, l.binding_count, &block, size, part);
    }
    unpack(d, &l);
    return weft__webgpu_end(d, queue, "run the kernel", error);
}
