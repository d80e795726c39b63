// The prefix sum in one pass over memory. A block takes a tile of rows, publishes its sum, and reads what comes before
// it from the sums that earlier tiles publish.
//
// The usual look-back adds whatever happens to be ready, so its bits depend on timing. Here the published sums are
// fixed nodes of the tree: each tile, each run of 32 tiles, each run of 32 of those, and so on. A tile waits for its
// elder siblings on each of those levels, and the last tile of a run publishes the run's sum before it waits on the
// next level. So no chain of waits is longer than the number of levels.
//
// Tiles are handed out in the order in which blocks start, so a block only ever waits for one that is running.
#include "array/scan.h"

enum {
    WARP = 32,
    WARP_BITS = 5,
    BLOCK_BITS = 3,
    WARPS = 1 << BLOCK_BITS,
    THREADS = WARP * WARPS,
    MOST_SIZE = WARPS, // a warp looks back for each lane of a row
    MOST_RUN = 32,     // elements for a thread; it gets more than half as many
    LEVELS = 4,        // enough for the tiles of 2^31 elements
    FIRST_NODE = 16,   // in the state, after the count of tiles taken and the rest of its cache line
};

bool weft__can_look_back(const weft__pass_info *info) {
    return info->size <= MOST_SIZE && weft_device_query(info->device, WEFT_CAP_BLOCK_PROGRESS) &&
           weft_device_query(info->device, WEFT_CAP_I64) &&
           weft_device_query(info->device, WEFT_CAP_WARP_SIZE) == WARP &&
           weft_device_query(info->device, WEFT_CAP_MAX_BLOCK_THREADS) >= THREADS;
}

static uint32_t rows_for_thread(uint32_t size) {
    uint32_t rows = MOST_RUN;
    while (rows * size > MOST_RUN) rows /= 2;
    return rows;
}

typedef struct scanner {
    weft_builder *b;
    weft__pass *pass;
    const weft__pass_info *info;
    uint32_t rows, run;           // that a thread sums, and their elements
    weft_value state, level_size; // parameters
    weft_value thread, lane, warp;
    weft_value tile;     // its number
    weft_value elements; // the tile's, in shared memory
} scanner;

static weft_value shared_array(weft_builder *b, const char *name, const weft_type *type, uint32_t count) {
    return weft_member_pointer(b, weft_shared(b, name, weft_array_type(b, type, count)), 0);
}

static weft_value shifted(weft_builder *b, weft_value x, uint32_t bits) {
    return weft_shift_right(b, x, weft_int(b, (int32_t)bits));
}

// ---- The tile ----

static weft_value take_tile(const scanner *s) {
    weft_builder *b = s->b;
    weft_value taken = shared_array(b, "taken", WEFT_INT, 1);
    weft_value is_one_of_many = weft_gt(b, weft__along(b, weft_dispatch_size(b), 0), weft_int(b, THREADS));
    weft_if(b, weft_and(b, is_one_of_many, weft_eq(b, s->thread, weft_int(b, 0))));
    weft_store(b, taken, 0, weft_atomic_fetch_add(b, s->state, weft_int(b, 1)));
    weft_end(b);
    weft_sync_block(b);
    return weft_load(b, taken, 0);
}

// Where element `base + offset` of the tile lies. A gap after each thread's run keeps the threads in different banks.
static weft_value place_of(const scanner *s, weft_value base, uint32_t offset) {
    weft_builder *b = s->b;
    uint32_t whole_runs = offset / s->run;
    weft_value rest = weft_cast(b, WEFT_UINT, weft__plus(b, base, offset % s->run));
    weft_value place = weft_cast(b, WEFT_INT, weft_add(b, rest, weft_div(b, rest, weft_uint(b, s->run))));
    return weft__plus(b, place, whole_runs * (s->run + 1));
}

// Neighbouring threads read neighbouring items, which are elements or rows.
static void read_tile(const scanner *s) {
    weft_builder *b = s->b;
    uint32_t lanes = s->info->is_flat ? 1 : s->info->size, items = s->run / lanes;
    uint32_t batch = weft__reads_at_once(s->info, items & (0 - items));
    weft_value turn = weft_for(b, 0, weft_int(b, (int32_t)(items / batch)), 0, NULL);
    weft_value item = weft_add(b, weft__times(b, turn, batch * THREADS), s->thread);
    weft_value first = weft_add(b, weft__times(b, s->tile, items * THREADS), item), values[MOST_RUN] = {0};
    for (uint32_t k = 0; k < batch; k++) {
        weft_value index = weft__plus(b, first, k * THREADS);
        if (s->info->is_flat)
            values[k] = weft__pass_element(s->pass, index);
        else
            weft__pass_row(s->pass, index, 0, lanes, &values[(size_t)k * lanes]);
    }
    for (uint32_t i = 0; i < batch * lanes; i++) {
        weft_value place = place_of(s, weft__times(b, item, lanes), i / lanes * THREADS * lanes + i % lanes);
        weft_store(b, s->elements, place, values[i]);
    }
    weft_end(b);
}

// What lies past the last row is out of the result's range.
static void write_tile(const scanner *s, weft_value result) {
    weft_builder *b = s->b;
    weft_value first = weft_add(b, weft__times(b, s->tile, s->run * THREADS), s->thread);
    for (uint32_t k = 0; k < s->run; k++) {
        weft_value value = weft_load(b, s->elements, place_of(s, s->thread, k * THREADS));
        weft_store(b, result, weft__plus(b, first, k * THREADS), value);
    }
}

// ---- Trees across a warp ----

// What a lane met on its way up.
typedef struct path {
    weft_value siblings[WARP_BITS];
    uint32_t height;
} path;

// Yields the pairwise sum of each 2^height lanes to all of them.
static weft_value climb(const scanner *s, path *p, weft_value term, uint32_t height) {
    weft_builder *b = s->b;
    for (p->height = 0; p->height < height; p->height++) {
        p->siblings[p->height] = weft_warp_read_lane(b, term, weft_bit_xor(b, s->lane, weft_int(b, 1 << p->height)));
        term = weft_add(b, term, p->siblings[p->height]);
    }
    return term;
}

// From the sum before all those lanes to the sum before this one.
static weft_value descend(const scanner *s, const path *p, weft_value before) {
    weft_builder *b = s->b;
    for (uint32_t bit = p->height; bit--;)
        before = weft_ite(b, weft__bit_is_set(b, s->lane, bit), weft_add(b, before, p->siblings[bit]), before);
    return before;
}

// ---- Looking back ----
// A node is 64 bits, so that its sum and the mark above it arrive together, with no fence.

static weft_value node_index(const scanner *s, uint32_t level, weft_value node) {
    weft_builder *b = s->b;
    weft_value list = weft__plus(b, weft__times(b, s->warp, LEVELS), level);
    return weft__plus(b, weft_add(b, weft_mul(b, list, s->level_size), node), FIRST_NODE);
}

static void publish(const scanner *s, uint32_t level, weft_value sum) {
    weft_builder *b = s->b;
    weft_value below = weft_int(b, (1 << level * WARP_BITS) - 1);
    weft_value ends_node = weft_eq(b, weft_bit_and(b, s->tile, below), below);
    weft_if(b, weft_and(b, ends_node, weft_eq(b, s->lane, weft_int(b, 0))));
    weft_value bits = weft_cast(b, WEFT_ULONG, weft_bitcast(b, WEFT_UINT, sum));
    weft_store(b, s->state, node_index(s, level, shifted(b, s->tile, level * WARP_BITS)),
               weft_bit_or(b, bits, weft_ulong(b, UINT64_C(1) << 32)));
    weft_end(b);
}

// The place of the tile's own node among its siblings.
static weft_value rank_on(const scanner *s, uint32_t level) {
    return weft_bit_and(s->b, shifted(s->b, s->tile, level * WARP_BITS), weft_int(s->b, WARP - 1));
}

// Whether this lane stands for an elder sibling, and has yet to see it in the variable `seen`.
static weft_value is_missing(const scanner *s, uint32_t level, weft_value seen) {
    weft_builder *b = s->b;
    return weft_and(b, weft_lt(b, s->lane, rank_on(s, level)), weft_eq(b, weft_load(b, seen, 0), weft_ulong(b, 0)));
}

// Each try also asks for what the later levels lack, which has then usually come by the time it is needed.
static void await_siblings(const scanner *s, uint32_t level, const weft_value *seen) {
    weft_builder *b = s->b;
    weft_loop(b);
    weft_while(b, weft_warp_active_any(b, is_missing(s, level, seen[level])));
    for (uint32_t asked = level; asked < LEVELS; asked++) {
        weft_value eldest = weft_sub(b, shifted(b, s->tile, asked * WARP_BITS), rank_on(s, asked));
        weft_if(b, is_missing(s, asked, seen[asked]));
        weft_store(b, seen[asked], 0, weft_load(b, s->state, node_index(s, asked, weft_add(b, eldest, s->lane))));
        weft_end(b);
    }
    weft_end(b);
}

// From the tile's sum to the sum before the tile, both in every lane.
static weft_value look_back(const scanner *s, weft_value sum) {
    weft_builder *b = s->b;
    weft_value seen[LEVELS];
    path paths[LEVELS];
    for (uint32_t level = 0; level < LEVELS; level++) seen[level] = weft_variable(b, "seen", WEFT_ULONG);
    for (uint32_t level = 0; level < LEVELS; level++) {
        publish(s, level, sum);
        await_siblings(s, level, seen);
        weft_value elder = weft_bitcast(b, s->info->type, weft_cast(b, WEFT_UINT, weft_load(b, seen[level], 0)));
        sum = climb(s, &paths[level], weft_ite(b, weft_lt(b, s->lane, rank_on(s, level)), elder, sum), WARP_BITS);
    }
    weft_value before = weft__no_term(b, s->info->type);
    for (uint32_t level = LEVELS; level--;)
        before = weft_warp_read_lane(b, descend(s, &paths[level], before), rank_on(s, level));
    return before;
}

// Replaces the sum of each warp by the sum before it. Warp k does that for lane k of the rows.
static void scan_warps(const scanner *s, weft_value sums) {
    weft_builder *b = s->b;
    weft_if(b, weft_lt(b, s->warp, weft_int(b, (int32_t)s->info->size)));
    weft_value index = weft_add(b, weft__times(b, s->warp, WARPS), weft_bit_and(b, s->lane, weft_int(b, WARPS - 1)));
    path p;
    weft_value before = look_back(s, climb(s, &p, weft_load(b, sums, index), BLOCK_BITS));
    weft_if(b, weft_lt(b, s->lane, weft_int(b, WARPS)));
    weft_store(b, sums, index, descend(s, &p, before));
    weft_end(b);
    weft_end(b);
}

// ---- The kernel ----

static void write_scan(weft_builder *b, weft__pass *pass, const void *variant) {
    (void)variant;
    scanner s = {.b = b, .pass = pass, .info = weft__pass_info_of(pass)};
    uint32_t size = s.info->size;
    s.rows = rows_for_thread(size);
    s.run = s.rows * size;
    weft_kernel_block_size(b, THREADS, 1, 1);
    weft_value result = weft_kernel_parameter(b, "result", weft_pointer_type(b, s.info->type, 0));
    s.state = weft_kernel_parameter(b, "state", weft_pointer_type(b, WEFT_ULONG, WEFT_VOLATILE));
    s.level_size = weft_kernel_parameter(b, "level_size", WEFT_INT);
    s.thread = weft__along(b, weft_thread_id(b), 0);
    s.lane = weft_bit_and(b, s.thread, weft_int(b, WARP - 1));
    s.warp = shifted(b, s.thread, WARP_BITS);
    s.elements = shared_array(b, "elements", s.info->type, THREADS * (s.run + 1));
    weft_value sums = shared_array(b, "sums", s.info->type, WARPS * size);
    s.tile = take_tile(&s);
    read_tile(&s);
    weft_sync_block(b);

    weft_value own = weft__times(b, s.thread, s.run + 1), terms[MOST_RUN] = {0};
    path paths[MOST_SIZE];
    for (uint32_t i = 0; i < s.run; i++) terms[i] = weft_load(b, s.elements, weft__plus(b, own, i));
    for (uint32_t k = 0; k < size; k++) {
        weft_value sum = climb(&s, &paths[k], weft__pairwise(b, weft_add, &terms[k], s.rows, size), WARP_BITS);
        weft_if(b, weft_eq(b, s.lane, weft_int(b, 0)));
        weft_store(b, sums, weft__plus(b, s.warp, k * WARPS), sum);
        weft_end(b);
    }
    weft_sync_block(b);
    scan_warps(&s, sums);
    weft_sync_block(b);

    // Reading the terms again frees their registers meanwhile, so that more blocks fit.
    for (uint32_t i = 0; i < s.run; i++) terms[i] = weft_load(b, s.elements, weft__plus(b, own, i));
    for (uint32_t k = 0; k < size; k++) {
        weft_value before = descend(&s, &paths[k], weft_load(b, sums, weft__plus(b, s.warp, k * WARPS)));
        weft__sweep_down(b, before, &terms[k], s.rows, size, true);
    }
    for (uint32_t i = 0; i < s.run; i++) weft_store(b, s.elements, weft__plus(b, own, i), terms[i]);
    weft_sync_block(b);
    write_tile(&s, result);
}

weft_status weft__scan_looking_back(weft__pass *pass, weft_buffer *result, weft_error **error) {
    const weft__pass_info *info = weft__pass_info_of(pass);
    uint32_t tiles = weft__pieces(info->length, THREADS * rows_for_thread(info->size));
    uint32_t level_size = weft__pieces(tiles, WARP) * WARP, nodes = FIRST_NODE + info->size * LEVELS * level_size;
    weft_buffer *state = weft__pass_scratch(pass, nodes * sizeof(uint64_t), error);
    if (!state) return WEFT_ERR_OUT_OF_MEMORY;
    // The stream clears it, since a recording runs many times. A lone tile reads none of it.
    weft_status status = tiles > 1 ? weft__pass_clear(pass, state, error) : WEFT_OK;
    if (status) return status;
    const weft__pass_kernel kernel = {.name = "scan", .write = write_scan, .reads_operand = true};
    return weft__pass_run(pass, &kernel, WEFT_GRID(tiles * THREADS), WEFT_ARGS(result, state, (int32_t)level_size),
                          error);
}
