"""Real CuPy arrays, on a real GPU, as under scripts/gpu-check."""

import os

import pytest
from kernels import SAXPY, saxpy

import weft

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.skipif("WEFT_CUDA_DRIVER" in os.environ, reason="the mock driver is in use")


def keep_busy():
    source = 'extern "C" __global__ void busy() { for (long long t = clock64(); clock64() - t < 100000000;) {} }'
    cupy.RawKernel(source, "busy")((1,), (1,), ())


def test_a_kernel_runs_in_place_and_in_turn_on_the_current_stream(long_ways):
    kernel, x, y = weft.Kernel(SAXPY), cupy.zeros(1 << 20, "f4"), cupy.zeros(1 << 20, "f4")
    cupy.cuda.Device().synchronize()
    for stream in (cupy.cuda.Stream.null, cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream.ptds):
        long_ways.clear()
        for _ in range(2):
            with stream:
                keep_busy()
                x.fill(3)
                y.fill(1)
                kernel(2, x[1:], y[1:], size=len(x) - 1)
                x.fill(0)
                y *= 10
                assert (float(y[0]), float(y[1:].min()), float(y[1:].max())) == (10, 70, 70)
        assert len(long_ways) == (2 if stream is cupy.cuda.Stream.ptds else 1)


def test_cupy_and_pytorch_on_streams_of_their_own():
    torch = pytest.importorskip("torch")
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        x, y = cupy.zeros(1000, "f4"), torch.ones(1000, device="cuda")
        for _ in range(2):
            keep_busy()
            x.fill(3)
            saxpy(2, x, y, size=1000)
            x.fill(0)
        assert y.unique().tolist() == [13]


def test_unsuitable_arrays_are_refused():
    x = cupy.ones(4, "f4")
    saxpy(0, x, x, size=4)
    for wrong, error in [(cupy.ones(4), TypeError), (x[::2], ValueError), (x[:0], ValueError), (x.get(), ValueError)]:
        with pytest.raises(error, match="argument 'y'"):
            saxpy(1, x, wrong, size=2)


def test_lazy_arrays_share_memory_both_ways():
    with cupy.cuda.Stream(non_blocking=True):
        keep_busy()
        x = cupy.arange(6, dtype="f4")
        borrowed = weft.from_dlpack(x)
        assert cupy.from_dlpack(borrowed).data.ptr == x.data.ptr
        assert cupy.from_dlpack(borrowed * 2).tolist() == [0, 2, 4, 6, 8, 10]
