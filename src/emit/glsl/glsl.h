// IR to a GLSL ES 3.00 fragment shader, which OpenGL ES 3.0 and WebGL 2 both take as it is.
//
// A fragment can write only to its own texel. So a fragment runs one thread, and its outputs are a record of each of
// the thread's stores: a value, and the address that it goes to. Whoever draws then moves the values there. That takes
// a fixed number of stores, so none may stand in a loop. A thread's loads see its own earlier stores.
//
// Buffers
//   One that the kernel reads is an RGBA8UI texture with NEAREST filters, whose texels are its bytes, four at a time,
//   in rows of 2^shift texels. Its weft__buffer_argument holds, as 32-bit words: the byte of the texture at which it
//   starts; the shift, in the low 5 bits of a number that is equal only for buffers of one texture; its size; and 0.
//
// Tables
//   Drivers keep an array of constants in registers, and refuse a long one. So past the first KiB, tables are the bytes
//   of `tables`. Those are one more such texture, with WEFT__GLSL_TABLE_SHIFT, which `inputs` lists as
//   WEFT__GLSL_TABLES.
//
// Uniforms, of which the driver may drop any
//   usampler2D weft_buffer0...  the textures, in the order of `inputs`
//   uvec4 weft_arguments[]      the first `argument_vectors` * 16 bytes of the argument block (ir/launch.h)
//   uvec3 weft_origin           the box of the grid that this draw runs. Its threads are numbered from 0, x fastest
//   uvec3 weft_extent
//   uvec4 weft_target           (shift, first, pass, allowance): the fragment at (x, y) runs thread
//                               (y << shift) + x - first. Each turn of a loop takes its work off the thread's
//                               allowance, and when none is left the thread is cut short
//   uint weft_zero              is left at 0. It hides values from the driver's optimiser
//
// Outputs
//   Each is RGBA32UI, and has (value, address, value, address) for two stores. Output k of pass p has stores
//   8 * p + 2 * k and the next. The address is a byte of the buffer's texture, or WEFT__GLSL_NO_STORE. The low `width`
//   bytes of the value go there, in the order of `stores`.
//
// The vertex shader only has to cover the fragments: WEFT__GLSL_VERTEX_SHADER does, as a triangle strip of 4 vertices.
#ifndef WEFT_EMIT_GLSL_GLSL_H
#define WEFT_EMIT_GLSL_GLSL_H

#include "base/text.h"
#include "passes/pipeline.h"

enum {
    WEFT__GLSL_OUTPUTS = 4, // that every device has
    WEFT__GLSL_MOST_STORES = 512,
    WEFT__GLSL_MOST_LOCAL_BYTES = 32 << 10, // past this, NVIDIA's driver loses the device
    WEFT__GLSL_OTHER_UNIFORMS = 4,          // vectors, besides the arguments
    WEFT__GLSL_LEAST_THREADS = 1 << 14,     // in a draw, whatever the guess, since fewer would leave a GPU idle
    WEFT__GLSL_LEAST_TURN_WORK = 32,        // since a GPU takes as long over a branch
    WEFT__GLSL_TABLES = 0,                  // where the argument block has no buffer
    WEFT__GLSL_TABLE_SHIFT = 11,            // every device has textures that wide
};

// A system resets a GPU that one submission keeps busy for seconds, and some cannot switch to another process within
// a draw. A small GPU takes a tenth of a second over so many instructions.
#define WEFT__GLSL_MOST_WORK (UINT64_C(1) << 32)

#define WEFT__GLSL_MOST_BYTES (UINT32_C(1) << 31) // in a texture
#define WEFT__GLSL_NO_STORE UINT32_C(0xFFFFFFFF)

// As the address of store 0: one of the thread's loops ended early, since its allowance ran out or the driver ended it,
// as llvmpipe does after 65535 turns in all. None of the draw's results can be trusted.
#define WEFT__GLSL_CUT_SHORT UINT32_C(0xFFFFFFFE)

// As the pass, for a shader with one store, of 4 bytes: output 0 is the value as an RGBA8UI texel, and a thread that
// does not store is discarded. That draws straight into a buffer in which thread i is known to store to word first + i.
#define WEFT__GLSL_DIRECT UINT32_C(0xFFFFFFFF)

#define WEFT__GLSL_VERTEX_SHADER                                                                                       \
    "#version 300 es\n"                                                                                                \
    "void main() { gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0, 0.0, 1.0); }\n"

// A buffer is known by where the argument block has its weft__buffer_argument.
typedef struct weft__glsl_store {
    uint32_t buffer;
    uint32_t width; // 1, 2 or 4, of which the address is a multiple
    weft__ref ref;  // of the STORE, if that is in the kernel's own function; else 0
} weft__glsl_store;

typedef struct weft__glsl_loop {
    weft__ref ref;      // if it is in the kernel's own function; else 0
    uint32_t turn_work; // without the loops inside it
} weft__glsl_loop;

// Zero is an empty one.
typedef struct weft__glsl_shader {
    weft__text text, tables;
    WEFT__LIST(uint32_t) inputs; // the buffers that it reads
    WEFT__LIST(weft__glsl_store) stores;
    WEFT__LIST(weft__glsl_loop) loops; // in program order
    uint32_t argument_vectors;
    uint64_t work;         // a guess at the instructions that one thread runs
    bool has_loops;        // so a driver may cut it short. Some are only the shader's way to leave a block
    bool depends_on_alias; // it reads one buffer after a store to another
    weft__arena arena;
} weft__glsl_shader;

weft__target weft__glsl_target(void);

// `unit` has been through the pipeline for weft__glsl_target(). Unless `aliased`, a shader that `depends_on_alias` is
// only for buffers that do not overlap. What a fragment shader cannot do is an error that names the capability. The
// caller frees `shader`, also on failure.
weft_status weft__emit_glsl(const weft__unit *unit, bool aliased, weft__glsl_shader *shader, weft_error **error);
void weft__glsl_shader_free(weft__glsl_shader *shader);

// That one draw should run, as a power of two.
uint32_t weft__glsl_most_threads(const weft__glsl_shader *shader);

// No thread of this launch spends more of its allowance. It is 2^64 or more if that is not known, or memory ran out.
double weft__glsl_most_spent(const weft__glsl_shader *shader, const weft__unit *unit, const void *arguments);

#endif
