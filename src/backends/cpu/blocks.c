// Runs cooperating threads. One host thread runs a whole block. If the kernel has barriers, each gang is a coroutine
// with its own stack, and at a barrier hands over to the next in a ring: when its turn comes again, every other gang
// has reached the barrier too, or finished.
#include "backends/host/blocks.h"
#include "backends/cpu/work.h"

#include <string.h>

// Sanitizers cannot follow a change of stack.
#define ON_A_GANGS_STACK __attribute__((no_sanitize("address", "thread", "undefined")))

typedef struct block {
    const weft__cpu_program *program;
    const weft__launch *launch;
    uint32_t threads;
    void *host_stack;
} block;

// The start of a gang's frame.
typedef struct gang {
    weft__llvm_gang base;
    void *stack; // where it was left
    struct gang *next;
    block *block;
    uint32_t begin;
} gang;
_Static_assert(sizeof(gang) <= WEFT__LLVM_FRAME_HEADER, "a gang fits in the header of its frame");

// Pushes the callee-saved registers, leaves the stack pointer in `*from`, and pops them from `to`. `first_arg` is for
// a gang that starts there.
void weft__switch_stack(gang *first_arg, void **from, void *to) __attribute__((visibility("hidden")));
enum { SAVED_REGISTERS = 6 };

#ifdef __x86_64__
__asm__(".pushsection .text\n"
        ".globl weft__switch_stack\n"
        ".hidden weft__switch_stack\n"
        ".type weft__switch_stack, @function\n"
        "weft__switch_stack:\n"
        "  push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "  mov %rsp, (%rsi)\n"
        "  mov %rdx, %rsp\n"
        "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "  ret\n"
        ".size weft__switch_stack, . - weft__switch_stack\n"
        ".popsection\n");
#else
// No other processor opens this back end.
void weft__switch_stack(gang *first_arg, void **from, void *to) { (void)first_arg, (void)from, (void)to; }
#endif

ON_A_GANGS_STACK static void wait_at_barrier(weft__llvm_gang *base) {
    gang *g = (gang *)base;
    if (g->next != g) weft__switch_stack(g->next, &g->stack, g->next->stack);
}

ON_A_GANGS_STACK static void run_gang(gang *g) {
    const block *b = g->block;
    uint32_t end = g->begin + b->program->lanes;
    b->program->entry(b->launch, g, g->begin, end < b->threads ? end : b->threads, 0, 0);
    gang *before = g;
    while (before->next != g) before = before->next;
    before->next = g->next;
    weft__switch_stack(g->next, &g->stack, before == g ? b->host_stack : g->next->stack);
}

// An odd number of cache lines, so that the gangs' stacks do not compete for the same sets.
static size_t gang_size(const weft__llvm_needs *needs) {
    return weft__align_up(needs->frame_size + needs->stack_size, 64) | 64;
}

// What weft__switch_stack() pops, with run_gang() for the way back, aligned as it would be after a call.
static void *first_stack(char *top) {
    void (*start)(gang *) = run_gang;
    memcpy(top - 2 * sizeof start, &start, sizeof start);
    return top - (2 + SAVED_REGISTERS) * sizeof start;
}

static void run_as_coroutines(block *b, const weft__llvm_gang *context, char *memory) {
    size_t size = gang_size(&b->program->needs);
    gang *first = (gang *)memory;
    for (uint32_t begin = 0; begin < b->threads; begin += b->program->lanes, memory += size) {
        gang *next = begin + b->program->lanes < b->threads ? (gang *)(memory + size) : first;
        *(gang *)memory = (gang){*context, first_stack(memory + size), next, b, begin};
    }
    weft__switch_stack(first, &b->host_stack, first->stack);
}

static void run_blocks(const weft__task *task, void *scratch, uint64_t begin, uint64_t end) {
    block b = {.program = task->code, .launch = task->data};
    const weft__llvm_needs *needs = &b.program->needs;
    b.threads = b.launch->block_size[0] * b.launch->block_size[1] * b.launch->block_size[2];
    weft__llvm_gang context = {.wait = wait_at_barrier, .shared = scratch};
    char *frames = (char *)scratch + weft__align_up(needs->shared_size, 64);
    for (uint64_t number = begin; number < end; number++) {
        weft__host_block_id(b.launch, number, context.block);
        memset(scratch, 0, needs->shared_size);
        if (needs->stack_size) {
            run_as_coroutines(&b, &context, frames);
        } else {
            memcpy(frames, &context, sizeof context);
            b.program->entry(b.launch, frames, 0, b.threads, 0, 0);
        }
    }
}

void weft__cpu_run_by_blocks(weft__cpu_program *program) {
    const weft__llvm_needs *needs = &program->needs;
    size_t gangs = needs->stack_size ? (needs->most_threads + program->lanes - 1) / program->lanes : 1;
    program->host.count_units = weft__host_count_blocks;
    program->host.run = run_blocks;
    program->host.scratch_size = weft__align_up(needs->shared_size, 64) + gangs * gang_size(needs);
}
