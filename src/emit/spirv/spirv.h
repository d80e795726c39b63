// IR to a SPIR-V 1.5 module, for a Vulkan 1.2 device with bufferDeviceAddress and shaderInt64. It has no descriptors:
// all that a kernel reaches, it reaches from its push constants.
#ifndef WEFT_EMIT_SPIRV_SPIRV_H
#define WEFT_EMIT_SPIRV_SPIRV_H

#include "base/text.h"
#include "passes/pipeline.h"

#include <weft/module.h>

// What a device has, and has been asked to enable.
enum {
    // A kernel that needs one of these, where it is missing, is refused.
    SPIRV_HAS_F64 = 1 << 0,        // shaderFloat64
    SPIRV_HAS_ATOMICS_64 = 1 << 1, // shaderBufferInt64Atomics and shaderSharedInt64Atomics
    SPIRV_HAS_SUBGROUPS = 1 << 2,  // basic, ballot and shuffle in compute shaders, with a size that does not vary

    // These are worked round.
    SPIRV_HAS_NARROW_STORAGE = 1 << 3, // storageBuffer8BitAccess and storageBuffer16BitAccess
    SPIRV_HAS_FLOAT_ADD = 1 << 4,      // shaderBufferFloat32AtomicAdd, and with F64 shaderBufferFloat64AtomicAdd
    SPIRV_HAS_LONG_PUSH = 1 << 5,      // maxPushConstantsSize is at least 256
    SPIRV_HAS_FUSED_FMA = 1 << 6,      // Fma rounds once. Vulkan does not promise it, so the driver must be known to
    SPIRV_HAS_EXACT_DIVISION = 1 << 7, // likewise: OpFDiv and Sqrt are correctly rounded

    // These are asked for where they exist.
    SPIRV_HAS_SPECIALS_32 = 1 << 8, // shaderSignedZeroInfNanPreserveFloat32
    SPIRV_HAS_SPECIALS_64 = 1 << 9,
    SPIRV_HAS_SUBNORMALS_32 = 1 << 10, // shaderDenormPreserveFloat32, if denormBehaviorIndependence allows
    SPIRV_HAS_SUBNORMALS_64 = 1 << 11,
    SPIRV_HAS_NEAREST_32 = 1 << 12, // shaderRoundingModeRTEFloat32, if roundingModeIndependence allows
    SPIRV_HAS_NEAREST_64 = 1 << 13,
    SPIRV_HAS_RECONVERGENCE = 1 << 14, // shaderMaximalReconvergence

    // The driver silently ends loops once a thread has taken some number of turns. The arguments are then never pushed.
    // In their place is the address of a uint32_t, which a thread that met the cap sets to 1.
    SPIRV_CAPS_LOOPS = 1 << 15,

    // The driver has llvmpipe's faults. Whatever it is told, it takes x + 0 to be x, x * 0 to be 0, x / 0 to be
    // anything, and abs(sqrt(x)) to be sqrt(x). And Trunc and RoundEven are wrong for a double that is large, or that
    // gives -0.
    SPIRV_FAULTY_FLOATS = 1 << 16,

    // NVIDIA's assembler miscounts the turns of a loop whose limit is negated, or is 2^31 or more away, and DontUnroll
    // does not keep it from counting.
    SPIRV_MISCOUNTS_LOOPS = 1 << 20,

    // NVIDIA's compiler joins two comparisons of the same integers, as in (a > b) - (a < b), and then fails if the
    // kernel has doubles.
    SPIRV_JOINS_COMPARISONS = 1 << 23,

    // In a local array, NVIDIA's compiler may store a constant before it has made it, and may store to the wrong
    // element if the index is a choice of two constants.
    SPIRV_FAULTY_LOCALS = 1 << 24,

    // llvmpipe can be wrong in comparing the result of an OpSConvert with a constant.
    SPIRV_FAULTY_WIDENING = 1 << 21,

    // After a loop with one exit, llvmpipe may give a lane that left early a value of the turn after its last.
    SPIRV_FAULTY_EXITS = 1 << 19,

    // llvmpipe has few levels of nesting, and is silently wrong past them.
    SPIRV_SHALLOW_NESTING = 1 << 25,

    // NVIDIA's compiler takes the negative of a truth that became 0.0 to be +0.
    SPIRV_FAULTY_TRUTHS = 1 << 26,

    // It also takes an integer's magnitude never to be negative, though the least one's is. And it may
    // saturate the low half of a float that became a ulong.
    SPIRV_FAULTY_INTEGERS = 1 << 27,

    // A kernel with much local memory is refused: llvmpipe takes minutes to compile one, and NVIDIA's driver fails.
    SPIRV_SMALL_LOCALS = 1 << 17,

    // llvmpipe's ray queries lose rays at the edges of their boxes, and so between triangles. The driver is then given
    // a roomy box for each triangle, and the kernel tests what is inside.
    SPIRV_LEAKS_RAYS = 1 << 22,

    // A barrier orders a block's accesses to buffers even if they are not Coherent, which costs time.
    SPIRV_HAS_COHERENT_BLOCKS = 1 << 18,

    // For `weft emit`: a desktop GPU with no extension.
    SPIRV_USUAL_FEATURES = SPIRV_HAS_F64 | SPIRV_HAS_ATOMICS_64 | SPIRV_HAS_SUBGROUPS | SPIRV_HAS_NARROW_STORAGE |
                           SPIRV_HAS_LONG_PUSH | SPIRV_HAS_FUSED_FMA | SPIRV_HAS_SPECIALS_32 | SPIRV_HAS_SPECIALS_64,
};

enum { SPIRV_SMALL_LOCAL_BYTES = 32 << 10 };

// `lanes` is the size of a subgroup.
weft__target weft__spirv_target(uint32_t features, uint32_t lanes);

#define WEFT__SPIRV_ENTRY "main"

// A workgroup is always one row of all the block's threads, so that a subgroup is consecutive threads with x fastest.
// Workgroups are counted along three axes as usual. Where the kernel sets no block size, the pipeline gives these
// 32-bit specialisation constants, which must agree with the launch's `block_size`.
enum { SPIRV_ID_BLOCK_X, SPIRV_ID_BLOCK_Y, SPIRV_ID_BLOCK_THREADS, SPIRV_ID_COUNT };

// The push constants start with this. The argument block follows it, if that fits.
typedef struct weft__spirv_push {
    uint64_t tables;    // the address of a copy of the module's tables, aligned to 16, if it has any
    uint64_t arguments; // the address of the argument block, aligned to 16, if it does not follow
} weft__spirv_push;

static inline uint32_t weft__spirv_push_bytes(uint32_t features) { return features & SPIRV_HAS_LONG_PUSH ? 256 : 128; }

static inline bool weft__spirv_pushes_arguments(uint32_t features, uint32_t argument_size) {
    return !(features & SPIRV_CAPS_LOOPS) &&
           sizeof(weft__spirv_push) + argument_size <= weft__spirv_push_bytes(features);
}

// `unit` has been through the pipeline for weft__spirv_target(). `lines` is the module that its positions refer to, or
// NULL for no line information. Appends the module's words to `code`, and the constant tables that are too large to be
// in it to `tables`. If that is NULL, the module holds all that SPIR-V allows. Every allocation that the kernel reads
// must be padded to a multiple of 16 bytes.
weft_status weft__emit_spirv(const weft__unit *unit, uint32_t features, const weft_module *lines, weft__text *code,
                             weft__text *tables, weft_error **error);

#endif
