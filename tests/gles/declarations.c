// Compiles only if Weft's declarations of EGL and OpenGL ES are those of the real headers.
#include "backends/gles/driver.h"

#define EGL_EGLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl32.h>

#define SAME_NUMBER(name, number) _Static_assert((name) == (number), #name);
WEFT__GLES_CONSTANTS(SAME_NUMBER)

#define SAME_TYPE(result, name, ...)                                                                                   \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result(__VA_ARGS__)), #name);
WEFT__GLES_FUNCTIONS(SAME_TYPE)
