// Runs the steps. A value is computed for the span from the first active lane to the last, idle ones among them
// included: operations cannot fail, and every lane of that span holds some value of the right type. Only merges and
// memory accesses look at single lanes.
#include "backends/host/blocks.h"
#include "backends/interp/program.h"
#include "ir/eval.h"

#include <string.h>

// Some threads of a block, and where they have got to.
typedef struct gang {
    const weft__interp_program *program;
    const weft__launch *launch;
    uint32_t block[3];
    uint32_t threads[3][WEFT__GANG_LANES]; // each lane's place in the block

    weft__lanes *registers;
    weft__control *controls;
    unsigned char *locals, *shared;
    uint32_t next; // step
    uint64_t mask;
    uint32_t first, end; // the mask's span
} gang;

#define FOR_EACH_LANE(lane, mask)                                                                                      \
    for (uint64_t rest = (mask), lane; rest && (lane = (uint64_t)__builtin_ctzll(rest), true); rest &= rest - 1)

static void set_mask(gang *g, uint64_t mask) {
    g->mask = mask;
    g->first = mask ? (uint32_t)__builtin_ctzll(mask) : 0;
    g->end = mask ? WEFT__GANG_LANES - (uint32_t)__builtin_clzll(mask) : 0;
}

static const uint64_t *lanes_of(const gang *g, weft__operand operand) {
    return operand >= 0 ? g->registers[operand].bits : g->program->constants[~operand].bits;
}

// The active lanes in which a bool holds.
static uint64_t lanes_where(const gang *g, weft__operand condition) {
    const uint64_t *bits = lanes_of(g, condition);
    if (condition < 0) return bits[0] ? g->mask : 0;
    uint64_t mask = 0;
    for (uint32_t lane = g->first; lane < g->end; lane++) mask |= bits[lane] << lane;
    return mask & g->mask;
}

static void fill(gang *g, weft__operand to, uint64_t bits) {
    uint64_t *result = g->registers[to].bits;
    for (uint32_t lane = g->first, end = g->end; lane < end; lane++) result[lane] = bits;
}

// ---- Values ----

static void compute(gang *g, const weft__step *step) {
    const uint64_t *const args[3] = {lanes_of(g, step->args[0]) + g->first, lanes_of(g, step->args[1]) + g->first,
                                     lanes_of(g, step->args[2]) + g->first};
    weft__evaluate(step->op, step->type, step->arg_type, args, g->registers[step->result].bits + g->first,
                   g->end - g->first);
}

static void move(gang *g, const weft__step *step) {
    memcpy(g->registers[step->result].bits + g->first, lanes_of(g, step->args[0]) + g->first,
           (g->end - g->first) * sizeof(uint64_t));
}

static void merge(gang *g, const weft__step *step) {
    const weft__control *control = &g->controls[step->control];
    if (g->mask == control->entered) {
        move(g, step);
        return;
    }
    weft__lanes *result = &g->registers[step->result];
    if (!control->exited) *result = (weft__lanes){0}; // idle lanes must not keep a value of another type
    const uint64_t *bits = lanes_of(g, step->args[0]);
    FOR_EACH_LANE(lane, g->mask) result->bits[lane] = bits[lane];
}

static void locate(gang *g, const weft__step *step) {
    const weft__launch *launch = g->launch;
    uint64_t axis = step->immediate;
    switch (step->op) {
    case OP_DISPATCH_SIZE: fill(g, step->result, launch->dispatch_size[axis]); return;
    case OP_BLOCK_SIZE: fill(g, step->result, launch->block_size[axis]); return;
    case OP_BLOCK_ID: fill(g, step->result, g->block[axis]); return;
    default: break;
    }
    uint32_t origin = step->op == OP_DISPATCH_ID ? g->block[axis] * launch->block_size[axis] : 0;
    for (uint32_t lane = g->first; lane < g->end; lane++)
        g->registers[step->result].bits[lane] = origin + g->threads[axis][lane];
}

static void across_warp(gang *g, const weft__step *step) {
    if (step->op == OP_BALLOT) {
        fill(g, step->result, lanes_where(g, step->args[0]));
        return;
    }
    uint64_t *result = g->registers[step->result].bits;
    for (uint32_t lane = g->first; lane < g->end; lane++) {
        uint64_t source = step->op == OP_SHUFFLE ? lanes_of(g, step->args[1])[lane] % WEFT__GANG_LANES : lane;
        result[lane] = step->op == OP_LANE_ID ? lane : g->mask >> source & 1 ? lanes_of(g, step->args[0])[source] : 0;
    }
}

// ---- Memory ----

// Threads may race, which relaxed atomics make well defined at no cost.
#define READ(type) __atomic_load_n((const type *)address, __ATOMIC_RELAXED)
#define WRITE(type) __atomic_store_n((type *)address, (type)bits, __ATOMIC_RELAXED)

static inline uint64_t read_memory(weft__type type, const void *address) {
    switch (type) {
    case TYPE_I8: return (uint32_t)READ(int8_t);
    case TYPE_U8: return READ(uint8_t);
    case TYPE_I16: return (uint32_t)READ(int16_t);
    case TYPE_U16: return READ(uint16_t);
    case TYPE_I32:
    case TYPE_F32: return READ(uint32_t);
    default: return READ(uint64_t);
    }
}

static inline void write_memory(uint32_t size, void *address, uint64_t bits) {
    switch (size) {
    case 1: WRITE(uint8_t); break;
    case 2: WRITE(uint16_t); break;
    case 4: WRITE(uint32_t); break;
    default: WRITE(uint64_t);
    }
}

// Otherwise puts what is there in `*expected`.
static bool compare_exchange(weft__type type, void *address, uint64_t *expected, uint64_t desired) {
    if (weft__type_bytes(type) == 8)
        return __atomic_compare_exchange_n((uint64_t *)address, expected, desired, false, __ATOMIC_RELAXED,
                                           __ATOMIC_RELAXED);
    uint32_t narrow = (uint32_t)*expected;
    bool exchanged = __atomic_compare_exchange_n((uint32_t *)address, &narrow, (uint32_t)desired, false,
                                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    *expected = narrow;
    return exchanged;
}

// Yields the old value.
static uint64_t update_memory(const weft__step *step, void *address, uint64_t value, uint64_t expected) {
    if (step->op == OP_COMPARE_EXCHANGE) {
        compare_exchange(step->type, address, &expected, value);
        return expected;
    }
    uint64_t old = read_memory(step->type, address), updated = value;
    do {
        if (step->op != OP_EXCHANGE)
            weft__evaluate(weft__atomic_arithmetic(step->op), step->type, step->type,
                           (const uint64_t *[]){&old, &value, NULL}, &updated, 1);
    } while (!compare_exchange(step->type, address, &old, updated));
    return old;
}

static uintptr_t root_address(const gang *g, const weft__step *step) {
    if (step->space == SPACE_SHARED) return (uintptr_t)g->shared + step->root;
    if (step->space == SPACE_CONSTANT) return step->root;
    if (step->space == SPACE_LOCAL) return (uintptr_t)g->locals + step->root;
    return weft__launch_buffer(g->launch, step->root).address;
}

static void access_memory(gang *g, const weft__step *step) {
    const uint64_t *index = lanes_of(g, step->args[0]), *value = lanes_of(g, step->args[2]);
    uint64_t guarded = lanes_where(g, step->args[1]), stride = step->stride;
    uintptr_t start = root_address(g, step) + step->immediate;
    size_t apart = step->space == SPACE_LOCAL ? g->program->local_size : 0;
#define ADDRESS(lane) ((void *)(start + (lane)*apart + index[lane] * stride))

    if (step->kind == STEP_STORE) {
        uint32_t size = weft__type_bytes(step->type);
        FOR_EACH_LANE(lane, guarded) write_memory(size, ADDRESS(lane), value[lane]);
        return;
    }
    uint64_t *result = g->registers[step->result].bits;
    if (guarded != UINT64_MAX) fill(g, step->result, 0);
    if (step->kind == STEP_LOAD) {
        FOR_EACH_LANE(lane, guarded) result[lane] = read_memory(step->type, ADDRESS(lane));
    } else {
        const uint64_t *expected = step->op == OP_COMPARE_EXCHANGE ? lanes_of(g, step->args[3]) : value;
        FOR_EACH_LANE(lane, guarded) result[lane] = update_memory(step, ADDRESS(lane), value[lane], expected[lane]);
    }
#undef ADDRESS
}

// ThreadSanitizer has no fences, but understands an atomic that acts as one.
static void fence(void) {
#ifdef __SANITIZE_THREAD__
    static uint32_t word;
    __atomic_fetch_add(&word, 0, __ATOMIC_SEQ_CST);
#else
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

static void clear(gang *g, const weft__step *step) {
    FOR_EACH_LANE(lane, g->mask) memset(g->locals + lane * g->program->local_size + step->root, 0, step->immediate);
}

// ---- Control ----

static void enter_region(gang *g, const weft__step *step, uint64_t mask) {
    set_mask(g, mask);
    if (!mask) g->next = step->target;
}

static void branch(gang *g, const weft__step *step) {
    uint64_t taken = lanes_where(g, step->args[0]);
    g->controls[step->control] = (weft__control){.entered = g->mask, .waiting = g->mask & ~taken};
    enter_region(g, step, taken);
}

// Runs up to a barrier, or to the end, where it yields false.
static bool resume(gang *g) {
    for (;;) {
        const weft__step *step = &g->program->steps[g->next++];
        switch ((weft__step_kind)step->kind) {
        case STEP_COMPUTE: compute(g, step); break;
        case STEP_MOVE: move(g, step); break;
        case STEP_MERGE: merge(g, step); break;
        case STEP_ARGUMENT:
            fill(g, step->result, read_memory(step->type, (const char *)g->launch + step->immediate));
            break;
        case STEP_AXIS: locate(g, step); break;
        case STEP_LOAD:
        case STEP_STORE:
        case STEP_ATOMIC: access_memory(g, step); break;
        case STEP_WARP: across_warp(g, step); break;
        case STEP_FENCE: fence(); break;
        case STEP_BARRIER: return true;
        case STEP_CLEAR: clear(g, step); break;
        case STEP_OPEN: g->controls[step->control] = (weft__control){.entered = g->mask}; break;
        case STEP_IF: branch(g, step); break;
        case STEP_ELSE: enter_region(g, step, g->controls[step->control].waiting); break;
        case STEP_END: enter_region(g, step, g->controls[step->control].exited); break;
        case STEP_EXIT: g->controls[step->control].exited |= g->mask; break; // an ELSE or END is next
        case STEP_JUMP: g->next = step->target; break;
        case STEP_CALL:
            g->controls[step->control].resume = g->next;
            g->next = step->target;
            break;
        case STEP_RETURN: g->next = g->controls[step->control].resume; break;
        case STEP_FINISH: return false;
        }
    }
}

// ---- Blocks ----

// Fills the lanes with the block's threads from `next` on, x fastest, and yields the mask of those inside the grid.
static uint64_t gather_threads(gang *g, uint32_t next[3], const uint32_t inside[3]) {
    const uint32_t *size = g->launch->block_size;
    uint64_t mask = 0;
    for (uint32_t lane = 0; lane < WEFT__GANG_LANES && next[2] < size[2];) {
        uint32_t x = next[0], y = next[1], z = next[2];
        uint32_t count = size[0] - x < WEFT__GANG_LANES - lane ? size[0] - x : WEFT__GANG_LANES - lane;
        for (uint32_t i = 0; i < count; i++) {
            g->threads[0][lane + i] = x + i;
            g->threads[1][lane + i] = y;
            g->threads[2][lane + i] = z;
        }
        if (count && x < inside[0] && y < inside[1] && z < inside[2])
            mask |= UINT64_MAX >> (WEFT__GANG_LANES - (inside[0] - x < count ? inside[0] - x : count)) << lane;
        lane += count;
        next[0] += count;
        for (int axis = 0; axis < 2 && next[axis] == size[axis]; axis++) {
            next[axis] = 0;
            next[axis + 1]++;
        }
    }
    return mask;
}

// Each gang runs until it waits at a barrier, and then keeps its place in `gangs` until the others have caught up.
static void run_block(gang *gangs, const uint32_t block[3]) {
    const weft__launch *launch = gangs->launch;
    uint32_t inside[3], next[3] = {0}, waiting = 0;
    for (int axis = 0; axis < 3; axis++)
        inside[axis] = launch->dispatch_size[axis] - block[axis] * launch->block_size[axis];
    memset(gangs->shared, 0, gangs->program->shared_size);
    for (uint32_t index = 0; next[2] < launch->block_size[2];) {
        gang *g = &gangs[index];
        memcpy(g->block, block, sizeof g->block);
        set_mask(g, gather_threads(g, next, inside));
        g->next = g->program->entry;
        if (g->mask && resume(g)) waiting |= 1U << index++;
    }
    while (waiting) FOR_EACH_LANE(index, waiting) waiting &= ~((uint32_t)!resume(&gangs[index]) << index);
}

static size_t gang_size(const weft__interp_program *program) {
    return weft__align_up(program->register_count * sizeof(weft__lanes) +
                              program->control_count * sizeof(weft__control) + program->local_size * WEFT__GANG_LANES,
                          64);
}

static void run_blocks(const weft__task *task, void *scratch, uint64_t begin, uint64_t end) {
    const weft__interp_program *program = task->code;
    gang gangs[WEFT__MAX_BLOCK_THREADS / WEFT__GANG_LANES];
    unsigned char *memory = (unsigned char *)scratch + program->shared_size;
    uint32_t count = 0, block[3];
    do {
        gang *g = &gangs[count];
        *g = (gang){.program = program,
                    .launch = task->data,
                    .registers = (weft__lanes *)(memory + count * gang_size(program)),
                    .shared = scratch};
        g->controls = (weft__control *)(g->registers + program->register_count);
        g->locals = (unsigned char *)(g->controls + program->control_count);
    } while (++count < program->gangs_at_once);
    for (uint64_t number = begin; number < end; number++) {
        weft__host_block_id(task->data, number, block);
        run_block(gangs, block);
    }
}

void weft__interp_attach(weft__interp_program *program) {
    program->host.base.max_block_threads = WEFT__MAX_BLOCK_THREADS;
    program->host.count_units = weft__host_count_blocks;
    program->host.run = run_blocks;
    program->host.scratch_size = program->shared_size + program->gangs_at_once * gang_size(program);
}
