// The little of EGL and OpenGL ES 3.0 that Weft uses, declared here so that building needs neither. Of OpenGL ES it is
// only what WebGL 2 has too.
#ifndef WEFT_BACKENDS_GLES_DRIVER_H
#define WEFT_BACKENDS_GLES_DRIVER_H

#include "backends/backend.h"
#include "base/library.h"

// The numbers of the real headers, which tests/gles compares.
// clang-format off
#define WEFT__GLES_CONSTANTS(X) \
    X(EGL_CONTEXT_CLIENT_VERSION, 0x3098) X(EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT, 0x3138) \
    X(EGL_CONTEXT_OPENGL_ROBUST_ACCESS_EXT, 0x30BF) X(GL_GUILTY_CONTEXT_RESET, 0x8253) \
    X(GL_INNOCENT_CONTEXT_RESET, 0x8254) \
    X(EGL_DRM_RENDER_NODE_FILE_EXT, 0x3377) X(EGL_EXTENSIONS, 0x3055) X(EGL_LOSE_CONTEXT_ON_RESET_EXT, 0x31BF) \
    X(EGL_NONE, 0x3038) X(EGL_OPENGL_ES3_BIT, 0x40) X(EGL_OPENGL_ES_API, 0x30A0) X(EGL_PBUFFER_BIT, 1) \
    X(EGL_PLATFORM_DEVICE_EXT, 0x313F) X(EGL_RENDERABLE_TYPE, 0x3040) X(EGL_SURFACE_TYPE, 0x3033) \
    X(GL_ANY_SAMPLES_PASSED, 0x8C2F) X(GL_COLOR, 0x1800) X(GL_COLOR_ATTACHMENT0, 0x8CE0) \
    X(GL_COMPILE_STATUS, 0x8B81) X(GL_CONTEXT_LOST, 0x507) X(GL_EXTENSIONS, 0x1F03) X(GL_FRAGMENT_SHADER, 0x8B30) \
    X(GL_FRAMEBUFFER, 0x8D40) X(GL_IMPLEMENTATION_COLOR_READ_FORMAT, 0x8B9B) \
    X(GL_IMPLEMENTATION_COLOR_READ_TYPE, 0x8B9A) X(GL_LINK_STATUS, 0x8B82) X(GL_MAX_TEXTURE_IMAGE_UNITS, 0x8872) \
    X(GL_MAX_FRAGMENT_UNIFORM_VECTORS, 0x8DFD) \
    X(GL_MAX_TEXTURE_SIZE, 0xD33) X(GL_MAX_VIEWPORT_DIMS, 0xD3A) X(GL_NEAREST, 0x2600) X(GL_OUT_OF_MEMORY, 0x505) \
    X(GL_POINTS, 0) X(GL_QUERY_RESULT, 0x8866) X(GL_RENDERER, 0x1F01) X(GL_RGBA32UI, 0x8D70) X(GL_RGBA8UI, 0x8D7C) \
    X(GL_RGBA_INTEGER, 0x8D99) X(GL_SCISSOR_TEST, 0xC11) X(GL_TEXTURE0, 0x84C0) X(GL_TEXTURE_2D, 0xDE1) \
    X(GL_TEXTURE_2D_ARRAY, 0x8C1A) X(GL_TEXTURE_MAG_FILTER, 0x2800) X(GL_TEXTURE_MIN_FILTER, 0x2801) \
    X(GL_TRIANGLE_STRIP, 5) X(GL_UNSIGNED_BYTE, 0x1401) X(GL_UNSIGNED_INT, 0x1405) X(GL_VERTEX_SHADER, 0x8B31)

// Each is (result, name, parameters). All are found through eglGetProcAddress.
#define WEFT__GLES_FUNCTIONS(X) \
    X(unsigned, eglBindAPI, unsigned) \
    X(unsigned, eglChooseConfig, void *, const int *, void **, int, int *) \
    X(void *, eglCreateContext, void *, void *, void *, const int *) \
    X(unsigned, eglDestroyContext, void *, void *) \
    X(void *, eglGetPlatformDisplayEXT, unsigned, void *, const int *) \
    X(unsigned, eglInitialize, void *, int *, int *) \
    X(unsigned, eglMakeCurrent, void *, void *, void *, void *) \
    X(unsigned, eglQueryDevicesEXT, int, void **, int *) \
    X(const char *, eglQueryDeviceStringEXT, void *, int) \
    X(unsigned, eglReleaseThread, void) \
    X(void, glActiveTexture, unsigned) \
    X(void, glAttachShader, unsigned, unsigned) \
    X(void, glBeginQuery, unsigned, unsigned) \
    X(void, glBindFramebuffer, unsigned, unsigned) \
    X(void, glBindTexture, unsigned, unsigned) \
    X(void, glClearBufferuiv, unsigned, int, const unsigned *) \
    X(void, glColorMask, unsigned char, unsigned char, unsigned char, unsigned char) \
    X(void, glCompileShader, unsigned) \
    X(unsigned, glCreateProgram, void) \
    X(unsigned, glCreateShader, unsigned) \
    X(void, glDeleteProgram, unsigned) \
    X(void, glDeleteShader, unsigned) \
    X(void, glDeleteTextures, int, const unsigned *) \
    X(void, glDisable, unsigned) \
    X(void, glDrawArrays, unsigned, int, int) \
    X(void, glDrawBuffers, int, const unsigned *) \
    X(void, glEnable, unsigned) \
    X(void, glEndQuery, unsigned) \
    X(void, glFinish, void) \
    X(void, glFlush, void) \
    X(void, glFramebufferTexture2D, unsigned, unsigned, unsigned, unsigned, int) \
    X(void, glFramebufferTextureLayer, unsigned, unsigned, unsigned, int, int) \
    X(void, glGenFramebuffers, int, unsigned *) \
    X(void, glGenQueries, int, unsigned *) \
    X(void, glGenTextures, int, unsigned *) \
    X(unsigned, glGetError, void) \
    X(void, glGetIntegerv, unsigned, int *) \
    X(void, glGetProgramInfoLog, unsigned, int, int *, char *) \
    X(void, glGetProgramiv, unsigned, unsigned, int *) \
    X(void, glGetQueryObjectuiv, unsigned, unsigned, unsigned *) \
    X(void, glGetShaderInfoLog, unsigned, int, int *, char *) \
    X(void, glGetShaderiv, unsigned, unsigned, int *) \
    X(const unsigned char *, glGetString, unsigned) \
    X(int, glGetUniformLocation, unsigned, const char *) \
    X(void, glLinkProgram, unsigned) \
    X(void, glReadPixels, int, int, int, int, unsigned, unsigned, void *) \
    X(void, glScissor, int, int, int, int) \
    X(void, glShaderSource, unsigned, int, const char *const *, const int *) \
    X(void, glTexParameteri, unsigned, unsigned, int) \
    X(void, glTexStorage2D, unsigned, int, unsigned, int, int) \
    X(void, glTexStorage3D, unsigned, int, unsigned, int, int, int) \
    X(void, glTexSubImage2D, unsigned, int, int, int, int, int, unsigned, unsigned, const void *) \
    X(void, glUniform1i, int, int) \
    X(void, glUniform3uiv, int, int, const unsigned *) \
    X(void, glUniform4uiv, int, int, const unsigned *) \
    X(void, glUseProgram, unsigned) \
    X(void, glViewport, int, int, int, int)
// clang-format on

#define WEFT__GLES_CONSTANT(name, number) name = (number),
enum { WEFT__GLES_CONSTANTS(WEFT__GLES_CONSTANT) };

// A context, and the functions to call on the one thread where it is current.
typedef struct weft__gles_driver {
#define WEFT__GLES_FIELD(result, name, ...) result (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
    WEFT__GLES_FUNCTIONS(WEFT__GLES_FIELD)
    unsigned (*reset_status)(void); // NULL if the context cannot tell that it was lost
    weft_dynamic_module *library;
    void *display, *context;
    weft__device_name name;
} weft__gles_driver;

// These change the thread's EGL state, so they are for a thread of Weft's own.

// Makes a context of that device current. With `names` it makes none, and lists the devices instead. Fails with
// WEFT_ERR_NOT_FOUND. Either way the driver is to be closed.
weft_status weft__gles_driver_open(weft__gles_driver *gl, uint32_t index, weft__text *names, weft_error **error);
void weft__gles_driver_close(weft__gles_driver *gl);

#endif
