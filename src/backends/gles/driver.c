// Loading EGL, and making a context with no window on one of its devices.
#include "backends/gles/driver.h"
#include "base/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_DEVICES = 64 };

typedef void *address_finder(const char *name);

static const weft__symbol symbols[] = {
#define SYMBOL(result, name, ...) {#name, offsetof(weft__gles_driver, name), false},
    WEFT__GLES_FUNCTIONS(SYMBOL)
#undef SYMBOL
};

static address_finder *load(weft__gles_driver *gl, const char *path, weft_error **error) {
    weft_error *cause = NULL;
    address_finder *find = NULL;
    gl->library = weft__library_open(path, &cause);
    if (gl->library)
        weft__library_bind(gl->library, &(weft__symbol){.name = "eglGetProcAddress"}, 1, (void *)&find, &cause);
    if (!find)
        weft__fail(error, WEFT_ERR_NOT_FOUND, "no EGL library: looked for %s (WEFT_EGL_LIBRARY names another): %s",
                   path, weft_error_message(cause));
    weft_error_release(cause);
    for (size_t i = 0; find && i < WEFT__COUNT_OF(symbols); i++) {
        void *address = find(symbols[i].name);
        memcpy((char *)gl + symbols[i].offset, (const void *)&address, sizeof address);
        if (address) continue;
        weft__fail(error, WEFT_ERR_NOT_FOUND, "%s has no driver for OpenGL ES 3.0 without a window: it lacks %s", path,
                   symbols[i].name);
        return NULL;
    }
    return find;
}

// Mesa would complain on stderr of a device that the user may not open. NVIDIA's driver does not need the file.
static bool is_forbidden(const weft__gles_driver *gl, void *device) {
    const char *extensions = gl->eglQueryDeviceStringEXT(device, EGL_EXTENSIONS);
    if (!extensions || !strstr(extensions, "EGL_EXT_device_drm_render_node") || strstr(extensions, "EGL_NV_"))
        return false;
    const char *file = gl->eglQueryDeviceStringEXT(device, EGL_DRM_RENDER_NODE_FILE_EXT);
    return file && access(file, R_OK | W_OK) != 0;
}

// The display is never terminated, since the host program may be using the same one.
static void drop_context(weft__gles_driver *gl) {
    if (!gl->context) return;
    gl->eglMakeCurrent(gl->display, NULL, NULL, NULL);
    gl->eglDestroyContext(gl->display, gl->context);
    gl->context = NULL;
}

static bool make_context(weft__gles_driver *gl, address_finder *find, void *device) {
    static const int wanted[] = {EGL_RENDERABLE_TYPE, EGL_OPENGL_ES3_BIT, EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_NONE};
    // As in WebGL, no access may fault. A driver that lacks the first wishes is asked for the rest.
    static const int wishes[][2] = {{EGL_CONTEXT_OPENGL_ROBUST_ACCESS_EXT, true},
                                    {EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT, EGL_LOSE_CONTEXT_ON_RESET_EXT},
                                    {EGL_CONTEXT_CLIENT_VERSION, 3},
                                    {EGL_NONE}};
    void *config = NULL;
    int count = 0;
    gl->display = is_forbidden(gl, device) ? NULL : gl->eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, NULL);
    if (!gl->display || !gl->eglInitialize(gl->display, NULL, NULL) || !gl->eglBindAPI(EGL_OPENGL_ES_API) ||
        !gl->eglChooseConfig(gl->display, wanted, &config, 1, &count) || !count)
        return false;
    for (size_t first = 0; !gl->context && wishes[first][0] != EGL_NONE; first++)
        gl->context = gl->eglCreateContext(gl->display, config, NULL, wishes[first]);
    const char *name = gl->context && gl->eglMakeCurrent(gl->display, NULL, NULL, gl->context)
                           ? (const char *)gl->glGetString(GL_RENDERER)
                           : NULL;
    if (!name) return false;
    snprintf(gl->name.text, sizeof gl->name.text, "%s", name);
    const char *extensions = (const char *)gl->glGetString(GL_EXTENSIONS);
    void *address = extensions && strstr(extensions, "GL_EXT_robustness") ? find("glGetGraphicsResetStatusEXT") : NULL;
    memcpy((void *)&gl->reset_status, (const void *)&address, sizeof address);
    return true;
}

weft_status weft__gles_driver_open(weft__gles_driver *gl, uint32_t index, weft__text *names, weft_error **error) {
    const char *chosen = weft__setting("WEFT_EGL_LIBRARY"), *path = chosen ? chosen : "libEGL.so.1";
    address_finder *find = load(gl, path, error);
    if (!find) return WEFT_ERR_NOT_FOUND;
    void *devices[MOST_DEVICES];
    int count = 0;
    if (!gl->eglQueryDevicesEXT(MOST_DEVICES, devices, &count)) count = 0;
    uint32_t usable = 0;
    for (int i = 0; i < count; i++) {
        if (make_context(gl, find, devices[i])) {
            if (names) weft__text_append(names, &gl->name, sizeof gl->name);
            if (usable++ == index && !names) return WEFT_OK;
        }
        drop_context(gl);
    }
    if (!usable)
        return weft__fail(error, WEFT_ERR_NOT_FOUND, "%s found %d devices, and none that offers OpenGL ES 3.0", path,
                          count);
    return names
               ? WEFT_OK
               : weft__fail(error, WEFT_ERR_NOT_FOUND, "there is no device gles:%u, since gles has %u", index, usable);
}

void weft__gles_driver_close(weft__gles_driver *gl) {
    drop_context(gl);
    if (gl->eglReleaseThread) gl->eglReleaseThread();
    weft_dynamic_module_release(gl->library);
}
