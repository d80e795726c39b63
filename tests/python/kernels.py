"""Kernels that several files use."""

import numpy as np

import weft

SAXPY = "kernel void saxpy(float a, const float *x, float *y) { uint i = dispatch_id().x; y[i] = a * x[i] + y[i]; }"
saxpy = weft.Kernel(SAXPY)

# Says that it has started, in flags[0], and ends once another thread sets flags[1].
hold = weft.Kernel("""
    kernel void hold(volatile int *flags, float *y) {
        flags[0] = 1;
        while (!flags[1]) {}
        y[0] = 7;
    }""")


def floats(*values):
    return np.array(values, np.float32)
