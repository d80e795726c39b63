// A CUDA graph of many small kernels, built by hand with only the edges that it needs.

__global__ void pass_on(const unsigned *in, unsigned *out) { out[ID(x)] = in[ID(x) ^ 1] + 1; }

static cudaGraphExec_t build_chains(int count, int length, unsigned *memory) {
    cudaGraph_t graph;
    check(cudaGraphCreate(&graph, 0));
    for (int chain = 0; chain < count; chain++) {
        unsigned *pair = memory + 2 * chain * SMALL_THREADS;
        cudaGraphNode_t last = NULL;
        for (int step = 0; step < length; step++) {
            unsigned *in = pair + step % 2 * SMALL_THREADS, *out = pair + (1 - step % 2) * SMALL_THREADS;
            void *arguments[] = {&in, &out};
            cudaKernelNodeParams kernel = {(void *)pass_on, dim3(1), dim3(SMALL_THREADS), 0, arguments, NULL};
            cudaGraphNode_t before = last;
            check(cudaGraphAddKernelNode(&last, graph, step ? &before : NULL, step ? 1 : 0, &kernel));
        }
    }
    cudaGraphExec_t exec;
    check(cudaGraphInstantiateWithFlags(&exec, graph, 0));
    check(cudaGraphDestroy(graph));
    return exec;
}

static void replay_bare(int count, int length, int repeats) {
    static cudaStream_t stream;
    static cudaGraphExec_t exec;
    static unsigned *memory;
    static int built_count, built_length;
    if (!stream) check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    if (count != built_count || length != built_length) {
        if (exec) check(cudaGraphExecDestroy(exec));
        check(cudaFree(memory));
        check(cudaMalloc(&memory, 2 * count * SMALL_THREADS * sizeof *memory));
        exec = build_chains(built_count = count, built_length = length, memory);
    }
    for (int i = 0; i < repeats; i++) check(cudaGraphLaunch(exec, stream));
    check(cudaStreamSynchronize(stream));
}
