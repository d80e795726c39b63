// Runs independent threads. Blocks play no part: the units of work are gangs along the rows of the grid.
#include "backends/cpu/work.h"

static uint32_t gangs_in_row(const weft__cpu_program *program, const weft__launch *launch) {
    return (launch->dispatch_size[0] - 1) / program->lanes + 1;
}

static uint64_t count_gangs(const weft__host_program *program, const weft__launch *launch) {
    return (uint64_t)gangs_in_row((const weft__cpu_program *)program, launch) * launch->dispatch_size[1] *
           launch->dispatch_size[2];
}

static void run_gangs(const weft__task *task, void *scratch, uint64_t begin, uint64_t end) {
    const weft__cpu_program *program = task->code;
    const weft__launch *launch = task->data;
    const uint32_t *size = launch->dispatch_size;
    uint64_t per_row = gangs_in_row(program, launch), row = begin / per_row, first = begin % per_row;
    uint32_t y = (uint32_t)(row % size[1]), z = (uint32_t)(row / size[1]);
    for (uint64_t left = end - begin; left; first = 0) {
        uint64_t count = left < per_row - first ? left : per_row - first;
        uint32_t x_end = first + count == per_row ? size[0] : (uint32_t)((first + count) * program->lanes);
        program->entry(launch, scratch, (uint32_t)(first * program->lanes), x_end, y, z);
        left -= count;
        if (++y < size[1]) continue;
        y = 0;
        z++;
    }
}

void weft__cpu_run_by_rows(weft__cpu_program *program) {
    program->host.count_units = count_gangs;
    program->host.run = run_gangs;
    program->host.scratch_size = program->needs.frame_size;
}
