// Cutting a grid into boxes, and checking them.
#include "grid.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char axis_names[] = "xyz";

static bool read_desc(weft__mpi_call *call, weft_mpi_grid_desc *desc, const weft_mpi_grid_desc *given) {
    size_t first_size = offsetof(weft_mpi_grid_desc, box) + sizeof desc->box;
    if (!weft__mpi_read_desc(call, desc, sizeof *desc, first_size, given, "weft_mpi_grid_desc")) return false;
    if (desc->dimensions < 1 || desc->dimensions > 3)
        return weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "`dimensions` is %u, and not 1, 2 or 3",
                              desc->dimensions);
    if (!desc->cell_size) desc->cell_size = 4;
    uint64_t bytes = desc->cell_size;
    for (uint32_t axis = 0; axis < 3; axis++) {
        if (axis >= desc->dimensions) {
            desc->size[axis] = 1;
            desc->halo[axis] = desc->periodic[axis] = desc->parts[axis] = 0;
        }
        desc->periodic[axis] = desc->periodic[axis] != 0;
        if (!desc->size[axis])
            return weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "the size along %c is 0", axis_names[axis]);
        if (desc->size[axis] > INT32_MAX || desc->halo[axis] > INT32_MAX)
            return weft__mpi_fail(call, WEFT_ERR_LIMIT, "the size or the halo along %c is 2^31 or more",
                                  axis_names[axis]);
        if (__builtin_mul_overflow(bytes, desc->size[axis], &bytes))
            return weft__mpi_fail(call, WEFT_ERR_LIMIT, "the grid has 2^64 bytes or more");
        if (desc->box && desc->parts[axis])
            return weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "give `parts` or `box`, not both");
    }
    return true;
}

static weft_mpi_box cut_evenly(weft__mpi_call *call, weft_mpi_grid_desc *desc) {
    uint32_t left = call->team->rank_count, place = call->team->rank;
    weft_mpi_box box = {0};
    for (uint32_t axis = 0; axis < 3; axis++) {
        bool is_last = axis + 1 == desc->dimensions;
        uint32_t parts = desc->parts[axis] ? desc->parts[axis] : is_last ? left : 1;
        if (left % parts || (is_last && parts != left)) {
            weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "`parts` must multiply to the number of ranks, which is %u",
                           call->team->rank_count);
            return box;
        }
        desc->parts[axis] = parts;
        box.first[axis] = weft__mpi_cut(desc->size[axis], parts, place % parts);
        box.count[axis] = weft__mpi_cut(desc->size[axis], parts, place % parts + 1) - box.first[axis];
        place /= parts;
        left /= parts;
    }
    return box;
}

static weft_mpi_box choose_box(weft__mpi_call *call, weft_mpi_grid_desc *desc) {
    weft_mpi_box box = desc->box ? *desc->box : cut_evenly(call, desc);
    for (uint32_t axis = desc->dimensions; axis < 3; axis++) {
        box.first[axis] = 0;
        box.count[axis] = 1;
    }
    if (!box.count[0] || !box.count[1] || !box.count[2]) return (weft_mpi_box){0};
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint64_t end = (uint64_t)box.first[axis] + box.count[axis];
        if (end > desc->size[axis])
            weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "the box ends at %" PRIu64 " along %c, and the grid at %u",
                           end, axis_names[axis], desc->size[axis]);
    }
    return box;
}

static void measure_field(weft__mpi_call *call, weft_mpi_grid *grid, const weft_mpi_box *box) {
    uint32_t cell_size = grid->desc.cell_size;
    grid->word_size = cell_size % 4 == 0 ? 4 : cell_size % 2 == 0 ? 2 : 1;
    uint64_t words = cell_size / grid->word_size;
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint64_t extent = box->count[axis] + 2 * (uint64_t)grid->desc.halo[axis];
        if (words > INT32_MAX || extent > INT32_MAX || (words *= extent) > INT32_MAX) {
            weft__mpi_fail(call, WEFT_ERR_LIMIT, "the box with its halo spans 2^31 words or more");
            return;
        }
        grid->padded[axis] = extent;
    }
    grid->field_size = words ? words * grid->word_size : cell_size;
}

static bool overlap(const weft_mpi_box *a, const weft_mpi_box *b) {
    for (uint32_t axis = 0; axis < 3; axis++)
        if (a->first[axis] >= b->first[axis] + b->count[axis] || b->first[axis] >= a->first[axis] + a->count[axis])
            return false;
    return true;
}

// Each rank tries only its own box against the others.
static void check_boxes(weft__mpi_call *call, const weft_mpi_grid *grid) {
    uint64_t cells = 0, wanted = weft__mpi_volume(grid->desc.size);
    for (uint32_t rank = 0; rank < call->team->rank_count; rank++) {
        cells += weft__mpi_volume(grid->boxes[rank].count);
        if (rank != call->team->rank && overlap(weft__mpi_own_box(grid), &grid->boxes[rank]))
            weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "the boxes of ranks %u and %u overlap", call->team->rank,
                           rank);
    }
    if (cells < wanted)
        weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "the boxes hold %" PRIu64 " of the grid's %" PRIu64 " cells",
                       cells, wanted);
}

static bool agree_on(weft__mpi_call *call, const weft_mpi_grid_desc *d) {
    return weft__mpi_agree(
        call, "with size {%u, %u, %u}, halo {%u, %u, %u}, periodic {%u, %u, %u}, parts {%u, %u, %u} and cell_size %u",
        d->size[0], d->size[1], d->size[2], d->halo[0], d->halo[1], d->halo[2], d->periodic[0], d->periodic[1],
        d->periodic[2], d->parts[0], d->parts[1], d->parts[2], d->cell_size);
}

static void free_parts(weft_mpi_grid *grid) {
    weft__mpi_halo_free(&grid->halo);
    weft_kernel_release(grid->crop);
    free(grid->boxes);
}

static weft_mpi_grid *create(weft__mpi_call *call, const weft_mpi_grid_desc *desc) {
    weft_mpi_team *team = call->team;
    weft_mpi_grid draft = {.references = 1, .team = team, .serial = ++team->grids_made};
    weft_mpi_box box = {0};
    if (read_desc(call, &draft.desc, desc)) {
        box = choose_box(call, &draft.desc);
        measure_field(call, &draft, &box);
    }
    draft.desc.box = NULL;
    draft.boxes = weft__mpi_allocate(call, team->rank_count, sizeof box);
    weft_mpi_grid *grid = weft__mpi_allocate(call, 1, sizeof *grid);
    if (agree_on(call, &draft.desc) && grid && weft__mpi_collect(call, &box, draft.boxes, sizeof box)) {
        check_boxes(call, &draft);
        weft__mpi_halo_plan(call, &draft);
        if (weft__mpi_agree(call, NULL)) {
            weft_mpi_team_retain(team);
            *grid = draft;
            return grid;
        }
    }
    free_parts(&draft);
    free(grid);
    return NULL;
}

weft_mpi_grid *weft_mpi_grid_create(weft_mpi_team *team, const weft_mpi_grid_desc *desc, weft_error **error) {
    weft__mpi_call call;
    weft_mpi_grid *grid = weft__mpi_begin(&call, team, __func__, error) ? create(&call, desc) : NULL;
    weft__mpi_end(&call);
    return grid;
}

const weft_mpi_box *weft_mpi_grid_box(const weft_mpi_grid *grid) {
    static const weft_mpi_box empty;
    return grid ? weft__mpi_own_box(grid) : &empty;
}

void weft_mpi_grid_retain(weft_mpi_grid *grid) {
    if (grid) grid->references++;
}

void weft_mpi_grid_release(weft_mpi_grid *grid) {
    if (!grid || --grid->references) return;
    free_parts(grid);
    weft_mpi_team_release(grid->team);
    free(grid);
}

// ---- For the calls on fields ----

weft_kernel *weft__mpi_grid_compile(weft__mpi_call *call, const weft_mpi_grid *grid, const char *source) {
    char words[32];
    snprintf(words, sizeof words, "WORDS=%uu", grid->desc.cell_size / grid->word_size);
    const char *defines[] = {words, grid->word_size == 4   ? "WORD=uint"
                                    : grid->word_size == 2 ? "WORD=ushort"
                                                           : "WORD=ubyte"};
    return weft_kernel_compile(grid->team->device,
                               WEFT_KERNEL_DESC(.source = source, .defines = defines, .define_count = 2), &call->cause);
}

weft_buffer *weft__mpi_field(weft__mpi_call *call, const weft_mpi_grid *grid, weft_buffer *buffer) {
    if (!buffer)
        weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT, "the field is NULL");
    else if (weft_buffer_size(buffer) != grid->field_size)
        weft__mpi_fail(call, WEFT_ERR_INVALID_ARGUMENT,
                       "the field has %" PRIu64 " bytes, but this rank's box with its halo takes %" PRIu64,
                       weft_buffer_size(buffer), grid->field_size);
    return weft_buffer_retype(buffer, NULL, &call->cause);
}

MPI_Datatype weft__mpi_word_type(const weft_mpi_grid *grid) {
    return grid->word_size == 4 ? MPI_UINT32_T : grid->word_size == 2 ? MPI_UINT16_T : MPI_UINT8_T;
}
