"""mesa_bc6.py SIDE: decodes a square BC6H image from its input with Mesa's software OpenGL, to floats on its output.

It is a program of its own, to keep the driver out of the tests' process. Exits with 77 if there is no Mesa.
"""

import ctypes
import os
import sys

EGL_PLATFORM_SURFACELESS, EGL_OPENGL_API = 0x31DD, 0x30A2
GL_TEXTURE_2D, GL_RGBA, GL_FLOAT, GL_BPTC_UNSIGNED_FLOAT = 0x0DE1, 0x1908, 0x1406, 0x8E8F


def open_gl():
    """Yields a function that finds OpenGL's by name, or None."""
    os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
    try:
        egl = ctypes.CDLL("libEGL.so.1")
    except OSError:
        return None
    for function in (egl.eglGetPlatformDisplay, egl.eglCreateContext, egl.eglGetProcAddress):
        function.restype = ctypes.c_void_p
    display = ctypes.c_void_p(egl.eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS, None, None))
    if not egl.eglInitialize(display, None, None) or not egl.eglBindAPI(EGL_OPENGL_API):
        return None
    context = ctypes.c_void_p(egl.eglCreateContext(display, None, None, None))
    if not context or not egl.eglMakeCurrent(display, None, None, context):
        return None
    return lambda name: ctypes.CFUNCTYPE(ctypes.c_uint)(egl.eglGetProcAddress(name.encode()))


def main():
    side, blocks, gl = int(sys.argv[1]), sys.stdin.buffer.read(), open_gl()
    if not gl:
        return 77
    texels = (ctypes.c_float * (4 * side * side))()
    gl("glCompressedTexImage2D")(GL_TEXTURE_2D, 0, GL_BPTC_UNSIGNED_FLOAT, side, side, 0, len(blocks), blocks)
    gl("glGetTexImage")(GL_TEXTURE_2D, 0, GL_RGBA, GL_FLOAT, texels)
    sys.stdout.buffer.write(texels)
    return 1 if gl("glGetError")() else 0


if __name__ == "__main__":
    sys.exit(main())
