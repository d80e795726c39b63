// The machine's own EGL, with the faults that a driver cannot be made to have.
#include "gles.h"
#include "support/stall.h"

#include <EGL/egl.h>
#include <GLES3/gl32.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef void (*function)(void);

atomic_int fault, draws, flushed_draws, live_textures, array_bytes;
static _Thread_local bool has_drawn, has_other_flag;
static _Thread_local GLenum raised;

static GLenum get_error(void) {
    if (has_other_flag) {
        has_other_flag = false;
        return GL_INVALID_OPERATION;
    }
    GLenum flag = raised ? raised : glGetError();
    if (raised != GL_CONTEXT_LOST) raised = 0;
    return flag;
}

static void raise_flags(GLenum flag) {
    raised = flag;
    has_other_flag = true;
}

static void get_integers(GLenum name, GLint *values) {
    glGetIntegerv(name, values);
    if (fault != SMALLEST_DEVICE) return;
    if (name == GL_MAX_TEXTURE_SIZE) *values = SMALLEST_SIDE;
    if (name == GL_MAX_TEXTURE_IMAGE_UNITS) *values = FEWEST_UNITS;
    if (name == GL_MAX_FRAGMENT_UNIFORM_VECTORS) *values = FEWEST_VECTORS;
    if (name == GL_IMPLEMENTATION_COLOR_READ_TYPE) *values = GL_UNSIGNED_INT;
}

static const GLubyte *get_string(GLenum name) {
    return fault == NAMED_AS_A_GPU && name == GL_RENDERER ? (const GLubyte *)"Mock GPU" : glGetString(name);
}

static void store_2d(GLenum target, GLsizei levels, GLenum format, GLsizei width, GLsizei height) {
    if (fault == OUT_OF_MEMORY)
        raise_flags(GL_OUT_OF_MEMORY);
    else
        glTexStorage2D(target, levels, format, width, height);
}

static void store_3d(GLenum target, GLsizei levels, GLenum format, GLsizei width, GLsizei height, GLsizei depth) {
    if (fault == OUT_OF_MEMORY)
        raise_flags(GL_OUT_OF_MEMORY);
    else
        glTexStorage3D(target, levels, format, width, height, depth);
}

static void draw(GLenum mode, GLint first, GLsizei count) {
    while (mock_stalls()) pause();
    if (fault == LOST_AT_DRAW)
        raise_flags(GL_CONTEXT_LOST);
    else
        glDrawArrays(mode, first, count);
    has_drawn = true;
    draws++;
}

static void make_textures(GLsizei count, GLuint *names) {
    live_textures += count;
    glGenTextures(count, names);
}

static void delete_textures(GLsizei count, const GLuint *names) {
    for (GLsizei i = 0; i < count; i++) live_textures -= names[i] != 0;
    glDeleteTextures(count, names);
}

// As NVIDIA's compiler lays them out: 16 bytes for each element. A line that starts with a type declares a variable.
static void take_source(GLuint shader, GLsizei count, const GLchar *const *texts, const GLint *lengths) {
    int bytes = 0;
    for (const char *line = texts[0]; (line = strchr(line, '\n')) && *++line;) {
        const char *end = line + strcspn(line, "[(\n");
        if (*end == '[' && (!strncmp(line, "uint ", 5) || !strncmp(line, "uvec", 4)))
            bytes += 16 * (int)strtol(end + 1, NULL, 10);
    }
    if (bytes > array_bytes) array_bytes = bytes;
    glShaderSource(shader, count, texts, lengths);
}

static void get_program(GLuint program, GLenum name, GLint *value) {
    glGetProgramiv(program, name, value);
    if (fault == SHADER_TOO_LONG && name == GL_LINK_STATUS) *value = GL_FALSE;
}

static void get_program_log(GLuint program, GLsizei room, GLsizei *length, GLchar *log) {
    glGetProgramInfoLog(program, room, length, log);
    if (fault == SHADER_TOO_LONG)
        snprintf(log, (size_t)room, "-- error message --\nline 65579, column 1:  error: too many instructions\n");
}

static void flush(void) {
    flushed_draws += has_drawn;
    has_drawn = false;
    glFlush();
}

static GLenum get_reset_status(void) { return raised == GL_CONTEXT_LOST ? GL_INNOCENT_CONTEXT_RESET : GL_NO_ERROR; }

static EGLBoolean find_no_devices(EGLint room, void **devices, EGLint *count) {
    (void)room, (void)devices;
    *count = 0;
    return EGL_TRUE;
}

function eglGetProcAddress(const char *procname) {
    if (!strcmp(procname, "glGetError")) return (function)get_error;
    if (!strcmp(procname, "glGetIntegerv")) return (function)get_integers;
    if (!strcmp(procname, "glGetString")) return (function)get_string;
    if (!strcmp(procname, "glTexStorage2D")) return fault == NO_TEXTURE_STORAGE ? NULL : (function)store_2d;
    if (!strcmp(procname, "glTexStorage3D")) return (function)store_3d;
    if (!strcmp(procname, "glDrawArrays")) return (function)draw;
    if (!strcmp(procname, "glGenTextures")) return (function)make_textures;
    if (!strcmp(procname, "glDeleteTextures")) return (function)delete_textures;
    if (!strcmp(procname, "glShaderSource")) return (function)take_source;
    if (!strcmp(procname, "glGetProgramiv")) return (function)get_program;
    if (!strcmp(procname, "glGetProgramInfoLog")) return (function)get_program_log;
    if (!strcmp(procname, "glFlush")) return (function)flush;
    if (!strcmp(procname, "glGetGraphicsResetStatusEXT")) return (function)get_reset_status;
    if (!strcmp(procname, "eglQueryDevicesEXT") && fault == NO_DEVICES) return (function)find_no_devices;
    function (*real)(const char *);
    *(void **)&real = dlsym(dlopen("libEGL.so.1", RTLD_NOW), "eglGetProcAddress");
    return real(procname);
}
