// Running a kernel, a box of its grid at a time.
//
// The shader outputs a record of each store (emit/glsl/glsl.h), and there are three ways from there to the buffer:
// - A lone store of a word to the thread's own cell is drawn straight into the buffer.
// - Stores that step evenly with the thread's number are gathered: each texel works out whose record is its own.
// - Any others are scattered, as a point each.
//
// A GPU cannot set a fragment aside, and one that runs for seconds gets the GPU reset, for other programs too. So loops
// have an allowance of work, which is the larger the smaller the box. Records change nothing, so a box whose threads
// are cut short can run again in parts.
#include "backends/gles/device.h"
#include "passes/affine.h"

#include <stdalign.h>
#include <string.h>

enum {
    MOST_RECORD_TEXELS = 1 << 22, // 64 MiB
    SPARSEST_GATHER = 16,         // texels visited for each that is written
    CUT_SEARCH_SHIFT = 6,         // of the square of fragments that looks through a box's records
    LLVMPIPE_TURNS = 65535,
    // The threads of a box share what so many may do. That takes an H100 from a tenth of a second to one.
    MOST_THREAD_WORK = 1 << 27,
    SMALLEST_BOX = 1 << 10,
    BOX_SHRINKAGE = 4,
};

#define MOST_DRAW_WORK ((uint64_t)SMALLEST_BOX * MOST_THREAD_WORK)

// The argument block follows.
typedef struct launch {
    alignas(16) gles_program *program;
} launch;

typedef struct runner {
    weft__gles_device *device;
    const weft__gles_driver *gl;
    const gles_shader *shader;
    const weft__glsl_store *stores;
    uint32_t store_count, layers;
    const weft__launch *arguments;
    weft__traced_access *traces; // by store
    double most_spent;           // by a thread, of its allowance
    weft_error **error;

    // The box.
    uint32_t room; // the most threads that it may have
    uint32_t origin[3], extent[3], threads, shift;
} runner;

// Neighbouring stores of one width to one buffer, which one draw moves.
typedef struct run {
    uint32_t first, count;
    int64_t start;   // with a stride: the address of thread 0's first store
    uint32_t stride; // from one thread's to the next, or 0 if they are to be scattered
} run;

static gles_texture texture_of(const runner *r, uint32_t buffer) {
    if (buffer == WEFT__GLSL_TABLES) return r->shader->tables;
    return gles_texture_at(r->device, weft__launch_buffer(r->arguments, buffer).address);
}

// ---- Where the stores go ----

static bool reads_through_alias(const weft__glsl_shader *source, const weft__launch *arguments) {
    for (uint32_t i = 0; source->depends_on_alias && i < source->stores.count; i++) {
        weft__buffer_argument written = weft__launch_buffer(arguments, source->stores.items[i].buffer);
        for (uint32_t k = 0; k < source->inputs.count; k++) {
            if (source->inputs.items[k] == WEFT__GLSL_TABLES) continue;
            weft__buffer_argument read = weft__launch_buffer(arguments, source->inputs.items[k]);
            if (source->inputs.items[k] != source->stores.items[i].buffer &&
                read.address < written.address + written.size && written.address < read.address + read.size)
                return true;
        }
    }
    return false;
}

// No float is followed, since the device's may differ from the host's.
static bool trace_stores(runner *r, const weft__unit *unit, weft__arena *arena) {
    uint32_t count, next = 0;
    const weft__traced_access *accesses = weft__trace_accesses(unit, r->arguments, true, arena, &count);
    r->traces = accesses ? WEFT__NEW(arena, weft__traced_access, r->store_count) : NULL;
    for (uint32_t i = 0; r->traces && i < r->store_count; i++) {
        while (next < count && accesses[next].ref < r->stores[i].ref) next++;
        if (next < count && accesses[next].ref == r->stores[i].ref) r->traces[i] = accesses[next];
    }
    return r->traces;
}

// The store as a run of one. In a box of one thread any stride will do, and it gets the largest.
static run locate(const runner *r, uint32_t store) {
    const weft__traced_access *trace = &r->traces[store];
    run scattered = {store, 1, 0, 0};
    if (!trace->is_affine || trace->low < INT32_MIN || trace->high > INT32_MAX) return scattered;
    int64_t start = (uint32_t)weft__launch_buffer(r->arguments, r->stores[store].buffer).address + trace->offset;
    int64_t stride = INT32_MAX, threads = 1;
    for (uint32_t axis = 0; axis < 3; threads *= r->extent[axis++]) {
        start += trace->steps[axis] * r->origin[axis];
        if (r->extent[axis] == 1) continue;
        if (threads == 1) stride = trace->steps[axis];
        if (stride < r->stores[store].width || trace->steps[axis] != stride * threads) return scattered;
    }
    return (run){store, 1, start, (uint32_t)stride};
}

static run find_run(const runner *r, uint32_t first) {
    const weft__glsl_store *store = &r->stores[first];
    run found = locate(r, first);
    for (; first + found.count < r->store_count; found.count++) {
        const weft__glsl_store *other = store + found.count;
        run next = locate(r, first + found.count);
        uint32_t span = found.count * store->width;
        if (other->buffer != store->buffer || other->width != store->width || next.stride != found.stride) break;
        if (found.stride && (next.start != found.start + span || span + store->width > found.stride)) break;
    }
    if (r->threads > 1 && found.stride / SPARSEST_GATHER > found.count * store->width) found.stride = 0;
    return found;
}

// Sets the viewport to the rows that the run can touch. False if there are none.
static bool frame(const runner *r, gles_texture target, run stores) {
    int64_t low = 0, end = (int64_t)target.rows << target.shift << 2;
    if (stores.stride) {
        int64_t last = stores.start + (int64_t)stores.stride * (r->threads - 1) +
                       (int64_t)stores.count * r->stores[stores.first].width;
        if (stores.start > low) low = stores.start;
        if (last < end) end = last;
    }
    if (low >= end) return false;
    int first_row = (int)(low / 4 >> target.shift), last_row = (int)((end - 1) / 4 >> target.shift);
    weft__gles_aim_at(r->gl, target);
    r->gl->glViewport(0, first_row, 1 << target.shift, last_row - first_row + 1);
    return true;
}

// ---- Running the shader ----

static void use_shader(const runner *r) {
    const weft__gles_driver *gl = r->gl;
    const gles_shader *shader = r->shader;
    gl->glUseProgram(shader->program);
    gl->glUniform4uiv(shader->arguments, (int)shader->source.argument_vectors, (const unsigned *)r->arguments);
    gl->glUniform3uiv(shader->origin, 1, r->origin);
    gl->glUniform3uiv(shader->extent, 1, r->extent);
    for (uint32_t i = shader->source.inputs.count; i--;) {
        gl->glActiveTexture(GL_TEXTURE0 + i);
        gl->glBindTexture(GL_TEXTURE_2D, texture_of(r, shader->source.inputs.items[i]).name);
    }
}

// llvmpipe has a limit of its own, and no GPU to spare.
static bool is_last_try(const runner *r) { return r->device->caps_loops || r->threads <= SMALLEST_BOX; }

// Where the turns can be counted beforehand and are few, nothing need be looked for afterwards.
static uint32_t allowance(const runner *r) {
    uint64_t share = is_last_try(r) ? MOST_THREAD_WORK : MOST_DRAW_WORK / r->threads;
    return r->device->caps_loops || r->most_spent < (double)share ? UINT32_MAX : (uint32_t)share;
}

uint64_t weft__gles_most_turns(const weft__gles_device *device) {
    return device->caps_loops ? LLVMPIPE_TURNS : MOST_THREAD_WORK / WEFT__GLSL_LEAST_TURN_WORK;
}

static void draw_shader(const runner *r, uint32_t shift, uint32_t first, uint32_t pass) {
    r->gl->glUniform4uiv(r->shader->target, 1, (const unsigned[]){shift, first, pass, allowance(r)});
    r->gl->glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
    r->device->unflushed_work += r->shader->source.work * r->threads;
    if (r->device->unflushed_work < WEFT__GLSL_MOST_WORK / 4) return;
    r->gl->glFlush();
    r->device->unflushed_work = 0;
}

static bool may_be_cut(const runner *r) {
    return r->device->caps_loops ? r->shader->source.has_loops : allowance(r) != UINT32_MAX;
}

static bool draw_directly(const runner *r) {
    if (r->store_count != 1 || r->stores->width != 4 || may_be_cut(r)) return false;
    run store = locate(r, 0);
    gles_texture target = texture_of(r, r->stores->buffer);
    if (!store.stride || (store.stride != 4 && r->threads > 1)) return false;
    // The draw covers whole rows, and the fragments that are no threads work as hard as those that are.
    if (r->most_spent * (r->threads + (2U << target.shift)) > (double)MOST_DRAW_WORK) return false;
    for (uint32_t i = 0; i < r->shader->source.inputs.count; i++)
        if (texture_of(r, r->shader->source.inputs.items[i]).name == target.name) return false;
    if (frame(r, target, store)) draw_shader(r, target.shift, (uint32_t)(store.start / 4), WEFT__GLSL_DIRECT);
    return true;
}

static void attach_records(const runner *r, uint32_t first_layer, uint32_t count) {
    unsigned attachments[WEFT__GLSL_OUTPUTS];
    for (uint32_t i = 0; i < WEFT__GLSL_OUTPUTS; i++) {
        attachments[i] = GL_COLOR_ATTACHMENT0 + i;
        r->gl->glFramebufferTextureLayer(GL_FRAMEBUFFER, attachments[i], i < count ? r->device->records.name : 0, 0,
                                         i < count ? (int)(first_layer + i) : 0);
    }
    r->gl->glDrawBuffers(count < WEFT__GLSL_OUTPUTS ? (int)count : WEFT__GLSL_OUTPUTS, attachments);
}

// The texture only grows, while that keeps it within its limit.
static bool reserve_records(const runner *r) {
    weft__gles_device *device = r->device;
    uint32_t shift = device->records.shift > r->shift ? device->records.shift : r->shift;
    uint32_t layers = device->records.layers > r->layers ? device->records.layers : r->layers;
    if (shift == device->records.shift && layers == device->records.layers) return true;
    if ((uint64_t)layers << 2 * shift > MOST_RECORD_TEXELS) shift = r->shift, layers = r->layers;
    r->gl->glDeleteTextures(1, &device->records.name);
    device->records.name = weft__gles_new_texture(r->gl, GL_TEXTURE_2D_ARRAY);
    r->gl->glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, GL_RGBA32UI, 1 << shift, 1 << shift, (int)layers);
    bool is_made = weft__gles_check(device, r->error);
    device->records.shift = is_made ? shift : 0;
    device->records.layers = is_made ? layers : 0;
    return is_made;
}

static void draw_records(const runner *r, uint32_t pass) {
    const weft__gles_driver *gl = r->gl;
    gl->glBindFramebuffer(GL_FRAMEBUFFER, r->device->records.framebuffer);
    gl->glViewport(0, 0, 1 << r->shift, (int)((r->threads - 1) >> r->shift) + 1);
    attach_records(r, pass * WEFT__GLSL_OUTPUTS, r->layers - pass * WEFT__GLSL_OUTPUTS);
    draw_shader(r, r->shift, 0, pass);
    gl->glBindFramebuffer(GL_FRAMEBUFFER, r->device->framebuffer);
}

// Counts the fragments that find a thread whose loops were cut short. They need a target, which nothing reads.
static bool finds_cut(const runner *r) {
    weft__gles_device *device = r->device;
    const weft__gles_driver *gl = r->gl;
    uint32_t shift = r->shift < CUT_SEARCH_SHIFT ? r->shift : CUT_SEARCH_SHIFT,
             each = ((r->threads - 1) >> 2 * shift) + 1;
    const uint32_t parameters[12] = {shift, 0, r->shift, r->threads, 0, each, WEFT__GLSL_CUT_SHORT};
    if (!device->search_target.name)
        device->search_target =
            weft__gles_make_texture(device, CUT_SEARCH_SHIFT, 4 << 2 * CUT_SEARCH_SHIFT, NULL, r->error);
    if (!weft__gles_use_tool(device, TOOL_FIND_CUT, parameters, r->error)) return false;
    unsigned is_cut = 0;
    weft__gles_aim_at(gl, device->search_target);
    gl->glViewport(0, 0, 1 << shift, 1 << shift);
    gl->glBeginQuery(GL_ANY_SAMPLES_PASSED, device->query);
    gl->glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
    gl->glEndQuery(GL_ANY_SAMPLES_PASSED);
    gl->glGetQueryObjectuiv(device->query, GL_QUERY_RESULT, &is_cut);
    return weft__gles_check(device, r->error) && is_cut;
}

// A narrow store changes only some channels of a texel, so there is a draw for each place that it can have there.
static void move_run(const runner *r, run stores) {
    const weft__glsl_store *store = &r->stores[stores.first];
    gles_texture target = texture_of(r, store->buffer);
    if (!frame(r, target, stores)) return;
    for (uint32_t byte = 0; byte < 4; byte += store->width) {
        const uint32_t parameters[12] = {
            target.shift, byte,          r->shift,
            r->threads,   stores.first,  stores.count,
            store->width, stores.stride, stores.stride ? (uint32_t)stores.start : target.rows};
        if (!weft__gles_use_tool(r->device, stores.stride ? TOOL_GATHER : TOOL_SCATTER, parameters, r->error)) break;
        weft__gles_mask(r->gl, byte, store->width);
        if (stores.stride)
            r->gl->glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
        else
            r->gl->glDrawArrays(GL_POINTS, 0, (int)(r->threads * stores.count));
    }
    weft__gles_mask(r->gl, 0, 4);
}

// False if a thread was cut short, and then nothing is stored.
static bool run_box(runner *r) {
    r->threads = r->extent[0] * r->extent[1] * r->extent[2];
    r->shift = gles_shift_for(r->threads);
    use_shader(r);
    if (draw_directly(r) || !reserve_records(r)) return true;
    draw_records(r, 0);
    if (may_be_cut(r) && finds_cut(r)) return false;
    for (uint32_t pass = 1; pass * WEFT__GLSL_OUTPUTS < r->layers && !*r->error; pass++) {
        use_shader(r);
        draw_records(r, pass);
    }
    for (run stores = {0}; stores.first + stores.count < r->store_count && !*r->error;) {
        stores = find_run(r, stores.first + stores.count);
        move_run(r, stores);
    }
    return true;
}

// ---- The grid ----

// A box has whole rows if it has more than one, and likewise slices. So a smaller one can start where it did.
static void shape_box(runner *r) {
    const uint32_t *size = r->arguments->dispatch_size;
    for (uint32_t axis = 0, room = r->room; axis < 3; axis++) {
        uint32_t left = size[axis] - r->origin[axis];
        r->extent[axis] = left < room ? left : room;
        if (size[axis] > 1) room = room < size[axis] ? 1 : room / size[axis];
    }
}

// False after the last.
static bool next_box(runner *r) {
    for (uint32_t axis = 0; axis < 3; axis++) {
        r->origin[axis] += r->extent[axis];
        if (r->origin[axis] < r->arguments->dispatch_size[axis]) return true;
        r->origin[axis] = 0;
    }
    return false;
}

static void shrink_box(runner *r) {
    if (is_last_try(r))
        weft__fail_past(r->error, WEFT_CAP_MAX_LOOP_TURNS, weft__gles_most_turns(r->device),
                        "a kernel did not finish, since a thread's loops take too many turns%s",
                        r->device->caps_loops ? "" : " (a costly one counts as several)");
    r->room = r->threads / BOX_SHRINKAGE > SMALLEST_BOX ? r->threads / BOX_SHRINKAGE : SMALLEST_BOX;
}

static void run_grid(runner *r) {
    r->room = MOST_RECORD_TEXELS;
    while (r->room * r->layers > MOST_RECORD_TEXELS) r->room /= 4;
    while (r->room > weft__glsl_most_threads(&r->shader->source)) r->room /= 2;
    do {
        shape_box(r);
        if (!run_box(r))
            shrink_box(r);
        else if (!next_box(r))
            break;
    } while (!*r->error && weft__gles_check(r->device, r->error));
}

static void run_launch(weft__gles_device *device, void *data, weft_error **error) {
    gles_program *program = ((launch *)data)->program;
    const weft__glsl_shader *source = &program->shaders[0].source;
    runner r = {.device = device,
                .gl = &device->gl,
                .stores = source->stores.items,
                .store_count = source->stores.count,
                .layers = (source->stores.count + 1) / 2,
                .arguments = (const weft__launch *)((launch *)data + 1),
                .error = error};
    r.shader =
        r.store_count ? weft__gles_shader(device, program, reads_through_alias(source, r.arguments), error) : NULL;
    if (!r.shader) return;
    if (!device->caps_loops) r.most_spent = weft__glsl_most_spent(source, &program->unit, r.arguments);
    weft__arena arena = {0};
    if (trace_stores(&r, &program->unit, &arena))
        run_grid(&r);
    else
        weft__fail_memory(error);
    weft__arena_free(&arena);
}

weft_status weft__gles_dispatch(weft__queue *queue, const weft__program *program, weft__launch *arguments,
                                uint32_t size, weft_error **error) {
    launch command = {(gles_program *)program};
    return weft__gles_submit(queue, run_launch, &command, sizeof command, arguments, size, error);
}
