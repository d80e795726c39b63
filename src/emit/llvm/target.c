// What each level of x86-64 gets.
#include "emit/llvm/llvm.h"

// Before AVX-512, two registers for each value hide latency that one would not.
uint32_t weft__llvm_lanes(weft__x86_level level) { return level == X86_SSE4 ? 8 : 16; }

weft__target weft__llvm_target(weft__x86_level level) {
    return (weft__target){.launch = LAUNCH_ROWS,
                          .lanes = weft__llvm_lanes(level),
                          .float_add = true,
                          .defined_integers = true,
                          .software_half = level == X86_SSE4,
                          .hoist_checks = true,
                          .least_work = 0x1p23, // some 100 microseconds
                          .work_of_compiling = 0x1p32,
                          .least_tiles = 256,
                          .registers = level == X86_AVX512 ? 32 : 8,
                          .gather_time = level == X86_AVX512 ? 16 : 44};
}

const char *weft__llvm_cpu(weft__x86_level level) {
    return level == X86_SSE4 ? "x86-64-v2" : level == X86_AVX2 ? "x86-64-v3" : "x86-64-v4";
}

// Otherwise LLVM turns a masked gather into a branch for each lane.
const char *weft__llvm_features(weft__x86_level level) { return level == X86_SSE4 ? "" : "+fast-gather"; }

// The IR is optimised already: these tidy up what the emitter adds. `instcombine` would turn masks back into i1s, and
// `licm` outside `loop-mssa` aborts the process.
const char *weft__llvm_passes(void) { return "function(mem2reg,early-cse,simplifycfg,loop-mssa(licm),sink)"; }
