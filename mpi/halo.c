// Halo exchange. A halo cell comes straight from the rank that owns it, however far away, so thin and empty boxes, wide
// halos and corners are not special. Both ends list the cells of a message in the same order when the grid is made.
#include "grid.h"

#include <stdlib.h>

// clang-format off
static const char pack_source[] = WEFT_SOURCE(
    kernel void mpi_pack(const WORD *field, const uint *cells, WORD *staged) {
        uint i = dispatch_id().x;
        staged[i] = field[cells[i / WORDS] * WORDS + i % WORDS];
    }
);
static const char unpack_source[] = WEFT_SOURCE(
    kernel void mpi_unpack(const WORD *staged, uint skipped, const uint *cells, WORD *field) {
        uint i = dispatch_id().x;
        field[cells[i / WORDS] * WORDS + i % WORDS] = staged[skipped * WORDS + i];
    }
);
// clang-format on

// ---- Which cells ----

// The cells of `owner`'s box that lie in `reader`'s halo.
typedef struct route {
    const weft_mpi_grid *grid;
    const weft_mpi_box *owner, *reader;
    uint32_t *sources, *targets; // where to list each cell's place in the owner's field and the reader's, or NULL
    uint64_t count;
} route;

// Along one axis, in the coordinates of the two fields.
typedef struct span {
    int64_t source, target, count;
    bool is_wrapped;
} span;

static uint32_t place(const route *r, const weft_mpi_box *box, int64_t x, int64_t y, int64_t z) {
    const uint32_t *halo = r->grid->desc.halo;
    return (z * (box->count[1] + 2 * (int64_t)halo[1]) + y) * (box->count[0] + 2 * (int64_t)halo[0]) + x;
}

static void list_block(route *r, const span s[3]) {
    if (r->owner == r->reader && !s[0].is_wrapped && !s[1].is_wrapped && !s[2].is_wrapped) return; // the box itself
    if (!r->sources && !r->targets) {
        r->count += s[0].count * s[1].count * s[2].count;
        return;
    }
    for (int64_t z = 0; z < s[2].count; z++)
        for (int64_t y = 0; y < s[1].count; y++)
            for (int64_t x = 0; x < s[0].count; x++, r->count++) {
                if (r->sources)
                    r->sources[r->count] = place(r, r->owner, s[0].source + x, s[1].source + y, s[2].source + z);
                if (r->targets)
                    r->targets[r->count] = place(r, r->reader, s[0].target + x, s[1].target + y, s[2].target + z);
            }
}

// Meets the reader's field with each image of the owner's box along `axis`, and so on down to x.
static void list_images(route *r, span spans[3], int axis) {
    if (axis < 0) {
        list_block(r, spans);
        return;
    }
    const weft_mpi_grid_desc *desc = &r->grid->desc;
    int64_t size = desc->size[axis], halo = desc->halo[axis];
    int64_t low = r->reader->first[axis] - halo, high = low + r->reader->count[axis] + 2 * halo;
    int64_t reach = desc->periodic[axis] ? (halo + size - 1) / size : 0;
    for (int64_t image = -reach; image <= reach; image++) {
        int64_t start = r->owner->first[axis] + image * size, stop = start + r->owner->count[axis];
        int64_t first = start > low ? start : low, end = stop < high ? stop : high;
        if (first >= end) continue;
        spans[axis] = (span){first - start + halo, first - low, end - first, image != 0};
        list_images(r, spans, axis - 1);
    }
}

// Counts the cells, and lists them where an array is given.
static uint64_t list_cells(const weft_mpi_grid *grid, uint32_t owner, uint32_t reader, uint32_t *sources,
                           uint32_t *targets) {
    route r = {.grid = grid, .owner = &grid->boxes[owner], .reader = &grid->boxes[reader]};
    r.sources = sources;
    r.targets = targets;
    span spans[3];
    if (r.owner->count[0] && r.reader->count[0]) list_images(&r, spans, 2);
    return r.count;
}

// ---- Planning ----

static uint64_t add_messages(weft_mpi_grid *grid, bool sends, uint64_t staged) {
    weft__mpi_halo *halo = &grid->halo;
    uint32_t self = grid->team->rank;
    uint64_t total = 0;
    for (uint32_t rank = 0; rank < grid->team->rank_count; rank++) {
        uint64_t count = rank == self ? 0 : list_cells(grid, sends ? self : rank, sends ? rank : self, NULL, NULL);
        if (count) halo->messages[halo->message_count++] = (weft__mpi_message){rank, staged + total, count};
        total += count;
    }
    return total;
}

static weft_buffer *upload_cells(weft__mpi_call *call, const uint32_t *cells, uint64_t count) {
    if (!count) return NULL;
    return weft_buffer_create(call->team->device, WEFT_BUFFER_DESC(.size = count * sizeof *cells, .data = cells),
                              &call->cause);
}

static void list_all(weft__mpi_call *call, weft_mpi_grid *grid) {
    weft__mpi_halo *halo = &grid->halo;
    uint32_t self = grid->team->rank, packed = halo->sent + halo->wrapped, unpacked = halo->wrapped + halo->received;
    uint32_t *sources = weft__mpi_allocate(call, packed, sizeof *sources);
    uint32_t *targets = weft__mpi_allocate(call, unpacked, sizeof *targets);
    if (sources && targets) {
        list_cells(grid, self, self, sources + halo->sent, targets);
        for (uint32_t i = 0; i < halo->message_count; i++) {
            const weft__mpi_message *m = &halo->messages[i];
            if (i < halo->send_count)
                list_cells(grid, self, m->rank, sources + m->first, NULL);
            else
                list_cells(grid, m->rank, self, NULL, targets + halo->wrapped + (m->first - halo->sent));
        }
        halo->sources = upload_cells(call, sources, packed);
        halo->targets = upload_cells(call, targets, unpacked);
    }
    free(targets);
    free(sources);
}

void weft__mpi_halo_plan(weft__mpi_call *call, weft_mpi_grid *grid) {
    weft__mpi_halo *halo = &grid->halo;
    uint32_t self = grid->team->rank, cell_size = grid->desc.cell_size;
    halo->messages = weft__mpi_allocate(call, 2 * (uint64_t)grid->team->rank_count, sizeof *halo->messages);
    if (!halo->messages) return;
    uint64_t sent = add_messages(grid, true, 0);
    halo->send_count = halo->message_count;
    uint64_t received = add_messages(grid, false, sent), wrapped = list_cells(grid, self, self, NULL, NULL);
    uint64_t total = sent + wrapped + received;
    if (!total) return;
    if (total > INT32_MAX / (cell_size / grid->word_size)) {
        weft__mpi_fail(call, WEFT_ERR_LIMIT, "this rank would exchange 2^31 words or more");
        return;
    }
    halo->sent = sent;
    halo->wrapped = wrapped;
    halo->received = received;

    list_all(call, grid);
    halo->requests = weft__mpi_allocate(call, halo->message_count, sizeof(MPI_Request));
    halo->host = weft__mpi_allocate(call, sent + received, cell_size);
    halo->staged = weft_buffer_create(grid->team->device, WEFT_BUFFER_DESC(.size = total * cell_size), &call->cause);
    halo->pack = weft__mpi_grid_compile(call, grid, pack_source);
    halo->unpack = weft__mpi_grid_compile(call, grid, unpack_source);
}

void weft__mpi_halo_free(weft__mpi_halo *halo) {
    weft_kernel_release(halo->unpack);
    weft_kernel_release(halo->pack);
    weft_buffer_release(halo->staged);
    weft_buffer_release(halo->targets);
    weft_buffer_release(halo->sources);
    free(halo->host);
    free(halo->requests);
    free(halo->messages);
}

// ---- Exchanging ----

static bool transfer(weft__mpi_call *call, const weft_mpi_grid *grid) {
    const weft__mpi_halo *halo = &grid->halo;
    MPI_Datatype word = weft__mpi_word_type(grid);
    // Backwards, so that the receives are posted first.
    for (uint32_t i = halo->message_count; i-- > 0;) {
        const weft__mpi_message *m = &halo->messages[i];
        char *cells = halo->host + (size_t)m->first * grid->desc.cell_size;
        int words = (int)(m->count * (grid->desc.cell_size / grid->word_size)), rank = (int)m->rank;
        MPI_Comm communicator = grid->team->communicator;
        if (!weft__mpi_ok(call, i < halo->send_count
                                    ? MPI_Isend(cells, words, word, rank, 0, communicator, &halo->requests[i])
                                    : MPI_Irecv(cells, words, word, rank, 0, communicator, &halo->requests[i])))
            return false;
    }
    return weft__mpi_wait(call, (int)halo->message_count, halo->requests);
}

static void exchange(weft__mpi_call *call, const weft_mpi_grid *grid, weft_buffer *field) {
    const weft__mpi_halo *halo = &grid->halo;
    weft_stream *stream = grid->team->stream;
    weft_error **error = &call->cause;
    uint64_t cell_size = grid->desc.cell_size, words = cell_size / grid->word_size;
    uint64_t packed = halo->sent + halo->wrapped, unpacked = halo->wrapped + halo->received;
    if (packed)
        weft_dispatch(stream, halo->pack, WEFT_GRID(packed * words), WEFT_ARGS(field, halo->sources, halo->staged),
                      error);
    if (halo->sent) weft_buffer_read(halo->staged, 0, halo->host, halo->sent * cell_size, error);
    if (!weft__mpi_agree(call, "on grid %u", grid->serial) || !transfer(call, grid)) return;
    if (halo->received)
        weft_stream_write(stream, halo->staged, packed * cell_size, halo->host + halo->sent * cell_size,
                          halo->received * cell_size, error);
    if (unpacked)
        weft_dispatch(stream, halo->unpack, WEFT_GRID(unpacked * words),
                      WEFT_ARGS(halo->staged, halo->sent, halo->targets, field), error);
}

weft_status weft_mpi_grid_exchange(weft_mpi_grid *grid, weft_buffer *field, weft_error **error) {
    weft__mpi_call call;
    if (weft__mpi_begin(&call, grid ? grid->team : NULL, __func__, error) && grid) {
        weft_buffer *untyped = weft__mpi_field(&call, grid, field);
        exchange(&call, grid, untyped);
        weft_buffer_release(untyped);
    }
    return weft__mpi_end(&call);
}
