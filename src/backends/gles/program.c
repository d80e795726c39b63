// Kernels as GL programs, and the back end's own few shaders.
//
// A program keeps its IR, since each dispatch looks there for where the stores go. So the disk cache has the IR after
// the passes, and the driver's own cache has the machine code.
#include "backends/gles/device.h"
#include "ir/text.h"

#include <stdio.h>
#include <string.h>

enum { LOG_SIZE = 1024 };

// ---- Linking ----

static void attach(const weft__gles_driver *gl, unsigned program, unsigned stage, const char *text, char *log) {
    unsigned shader = gl->glCreateShader(stage);
    int is_compiled = 0;
    gl->glShaderSource(shader, 1, &text, NULL);
    gl->glCompileShader(shader);
    gl->glGetShaderiv(shader, GL_COMPILE_STATUS, &is_compiled);
    if (!is_compiled) gl->glGetShaderInfoLog(shader, LOG_SIZE, NULL, log);
    gl->glAttachShader(program, shader);
    gl->glDeleteShader(shader);
}

// 0 on failure.
static unsigned link_program(weft__gles_device *device, const char *vertex, const char *fragment, weft_error **error) {
    const weft__gles_driver *gl = &device->gl;
    char log[LOG_SIZE] = "";
    int is_linked = 0;
    unsigned program = gl->glCreateProgram();
    attach(gl, program, GL_VERTEX_SHADER, vertex, log);
    attach(gl, program, GL_FRAGMENT_SHADER, fragment, log);
    gl->glLinkProgram(program);
    gl->glGetProgramiv(program, GL_LINK_STATUS, &is_linked);
    if (!is_linked && !*log) gl->glGetProgramInfoLog(program, LOG_SIZE, NULL, log);
    if (weft__gles_check(device, error) && is_linked) return program;
    // NVIDIA's takes 65,536 of its own, which cannot be counted beforehand.
    if (strstr(log, "too many instructions"))
        weft__fail_lacking(error, WEFT_CAP_CALLS,
                           "with its calls inlined it has more instructions than the driver takes");
    else
        weft__fail(error, WEFT_ERR_DEVICE, "gles: the driver refused the shader: %s", log);
    gl->glDeleteProgram(program);
    return 0;
}

// ---- Tools ----

#define HEAD "#version 300 es\nprecision highp float;\nprecision highp int;\nuniform uvec4 p[3];\n"
#define PLACE "ivec2 place(uint i, uint shift) { return ivec2(i & ((1u << shift) - 1u), i >> shift); }\n"
#define OUTPUT "out uvec4 bytes;\nvoid put(uint word) { bytes = uvec4(word) >> uvec4(0, 8, 16, 24) & 255u; }\n"
#define OWN_WORD "uint own_word() { return (uint(gl_FragCoord.y) << p[0].x) + uint(gl_FragCoord.x); }\n"

// p[0] is the target's shift, the byte of a texel that this draw is for, the records' shift, and the number of threads.
// p[1] starts with the first store.
#define RECORD                                                                                                         \
    PLACE "uniform highp usampler2DArray records;\n"                                                                   \
          "uvec2 record(uint thread, uint store) {\n"                                                                  \
          "  uvec4 pair = texelFetch(records, ivec3(place(thread, p[0].z), store >> 1), 0);\n"                         \
          "  return (store & 1u) == 0u ? pair.xy : pair.zw;\n"                                                         \
          "}\n"

static const struct {
    const char *vertex, *fragment;
} tools[TOOL_COUNT] = {
    // p[0] is the two shifts, the distance in bytes, and the source's last texel.
    [TOOL_COPY] = {WEFT__GLSL_VERTEX_SHADER, HEAD PLACE OUTPUT OWN_WORD
                   "uniform highp usampler2D source;\n"
                   "uint word_at(uint address) {\n"
                   "  uvec4 b = texelFetch(source, place(min(address >> 2, p[0].w), p[0].y), 0);\n"
                   "  return b.x | b.y << 8 | b.z << 16 | b.w << 24;\n"
                   "}\n"
                   "void main() {\n"
                   "  uint address = own_word() * 4u + p[0].z, skew = (p[0].z & 3u) * 8u, word = word_at(address);\n"
                   "  if (skew != 0u) word = word >> skew | word_at(address + 4u) << (32u - skew);\n"
                   "  put(word);\n"
                   "}\n"},
    // The rest of p[1] is the number of stores, their width and the stride. p[2].x is the address of thread 0's first.
    [TOOL_GATHER] = {WEFT__GLSL_VERTEX_SHADER, HEAD RECORD OUTPUT OWN_WORD
                     "void main() {\n"
                     "  uint address = own_word() * 4u + p[0].y, offset = address - p[2].x, thread = offset / p[1].w;\n"
                     "  uint store = (offset - thread * p[1].w) >> (p[1].z >> 1);\n"
                     "  uvec2 found = record(min(thread, p[0].w - 1u), p[1].x + min(store, p[1].y - 1u));\n"
                     "  if (found.y != address) discard;\n"
                     "  put(found.x << p[0].y * 8u);\n"
                     "}\n"},
    // A point for each record, store by store. p[2].x is the target's rows.
    [TOOL_SCATTER] = {HEAD RECORD
                      "flat out uint word;\n"
                      "void main() {\n"
                      "  uint store = uint(gl_VertexID) / p[0].w;\n"
                      "  uvec2 found = record(uint(gl_VertexID) - store * p[0].w, p[1].x + store);\n"
                      "  vec2 centre = (vec2(place(found.y >> 2, p[0].x)) + 0.5) / vec2(1u << p[0].x, p[2].x);\n"
                      "  bool is_drawn = (found.y & 0x80000003u) == p[0].y;\n"
                      "  gl_Position = vec4(is_drawn ? centre * 2.0 - 1.0 : vec2(-4.0), 0.0, 1.0);\n"
                      "  gl_PointSize = 1.0;\n"
                      "  word = found.x << p[0].y * 8u;\n"
                      "}\n",
                      HEAD OUTPUT "flat in uint word;\nvoid main() { put(word); }\n"},
    // Each fragment looks at p[1].y records, and is kept if one has the address p[1].z.
    [TOOL_FIND_CUT] =
        {WEFT__GLSL_VERTEX_SHADER, HEAD RECORD OUTPUT OWN_WORD
         "void main() {\n"
         "  bool is_found = false;\n"
         "  for (uint i = 0u; i < p[1].y; i++)\n"
         "    if (record(min(own_word() + (i << 2u * p[0].x), p[0].w - 1u), 0u).y == p[1].z) is_found = true;\n"
         "  if (!is_found) discard;\n"
         "  put(0u);\n"
         "}\n"},
};

bool weft__gles_use_tool(weft__gles_device *device, gles_tool tool, const uint32_t parameters[12], weft_error **error) {
    const weft__gles_driver *gl = &device->gl;
    if (*error) return false;
    if (!device->tools[tool].program) {
        device->tools[tool].program = link_program(device, tools[tool].vertex, tools[tool].fragment, error);
        if (*error) return false;
        device->tools[tool].parameters = gl->glGetUniformLocation(device->tools[tool].program, "p");
    }
    gl->glUseProgram(device->tools[tool].program);
    gl->glUniform4uiv(device->tools[tool].parameters, 3, parameters);
    return true;
}

// ---- Kernels ----

static weft_status emit(const weft__gles_device *device, const weft__unit *unit, bool aliased,
                        weft__glsl_shader *source, weft_error **error) {
    weft_status status = weft__emit_glsl(unit, aliased, source, error);
    if (!status && source->argument_vectors > device->argument_vectors)
        return weft__fail(error, WEFT_ERR_LIMIT,
                          "its arguments take %u bytes, past the %u that this driver's uniforms hold",
                          16 * source->argument_vectors, 16 * device->argument_vectors);
    if (status || source->inputs.count <= device->texture_units) return status;
    return weft__fail_past(error, WEFT_CAP_MAX_KERNEL_BUFFERS, device->texture_units, "it reads %u buffers%s",
                           source->inputs.count, source->tables.size ? ", counting its large tables as one" : "");
}

static void link_shader(weft__gles_device *device, void *data, weft_error **error) {
    const weft__gles_driver *gl = &device->gl;
    gles_shader *shader = data;
    const weft__text *tables = &shader->source.tables;
    if (tables->size)
        shader->tables = weft__gles_make_texture(device, WEFT__GLSL_TABLE_SHIFT, tables->size, tables->data, error);
    if (!*error) shader->program = link_program(device, WEFT__GLSL_VERTEX_SHADER, shader->source.text.data, error);
    if (!shader->program) return;
    weft__text_free(&shader->source.text);
    weft__text_free(&shader->source.tables);
    shader->arguments = gl->glGetUniformLocation(shader->program, "weft_arguments");
    shader->origin = gl->glGetUniformLocation(shader->program, "weft_origin");
    shader->extent = gl->glGetUniformLocation(shader->program, "weft_extent");
    shader->target = gl->glGetUniformLocation(shader->program, "weft_target");
    gl->glUseProgram(shader->program);
    for (uint32_t i = 0; i < shader->source.inputs.count; i++) {
        char name[32];
        snprintf(name, sizeof name, "weft_buffer%u", i);
        gl->glUniform1i(gl->glGetUniformLocation(shader->program, name), (int)i);
    }
}

static void clear_shader(const weft__gles_driver *gl, gles_shader *shader) {
    gl->glDeleteProgram(shader->program);
    gl->glDeleteTextures(1, &shader->tables.name);
    weft__glsl_shader_free(&shader->source);
    *shader = (gles_shader){0};
}

const gles_shader *weft__gles_shader(weft__gles_device *device, gles_program *program, bool aliased,
                                     weft_error **error) {
    gles_shader *shader = &program->shaders[aliased];
    if (shader->program) return shader;
    clear_shader(&device->gl, shader);
    if (!emit(device, &program->unit, aliased, &shader->source, error)) link_shader(device, shader, error);
    return shader->program ? shader : NULL;
}

// Only here does the unit know its module, which a refusal needs in order to name the place.
weft_status weft__gles_compile(weft__device *device, const weft__job *job, weft__text *code, weft_error **error) {
    weft__glsl_shader source = {0};
    weft_status status = emit((weft__gles_device *)device, job->unit, false, &source, error);
    weft__glsl_shader_free(&source);
    if (!status) weft__print(job->unit, code);
    return status;
}

static void free_program(weft__gles_device *device, void *data, weft_error **error) {
    (void)error;
    gles_program *program = data;
    for (size_t i = 0; i < WEFT__COUNT_OF(program->shaders); i++) clear_shader(&device->gl, &program->shaders[i]);
    weft__unit_free(&program->unit);
    weft__free(program);
}

void weft__gles_unload(weft__device *device, weft__program *program) {
    weft__gles_dispose((weft__gles_device *)device, free_program, program);
}

weft__program *weft__gles_load(weft__device *base, const void *code, size_t size, weft_error **error) {
    weft__gles_device *device = (weft__gles_device *)base;
    weft__text text = {0};
    weft__text_append(&text, code, size);
    gles_program *program = text.failed ? NULL : weft__allocate(sizeof *program);
    weft_status status =
        program ? weft__parse("<cache>", weft__text_string(&text), &program->unit, error) : weft__fail_memory(error);
    weft__text_free(&text);
    if (!program) return NULL;
    program->base.max_block_threads = WEFT__MAX_BLOCK_THREADS;
    if (!status && !program->unit.kernel) status = weft__fail(error, WEFT_ERR_INTERNAL, "the code has no kernel");
    if (!status) status = emit(device, &program->unit, false, &program->shaders[0].source, error);
    if (!status) status = weft__gles_call(device, link_shader, &program->shaders[0], error);
    if (status) weft__gles_unload(base, &program->base);
    return status ? NULL : &program->base;
}
