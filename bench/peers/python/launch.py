"""A launch from Python, for bench/python_launch.c.

launch.py BENCH_PROGRAM NumPy|CuPy|PyTorch LAUNCHES

It prints the microseconds of one launch by Weft on such arrays, and by the peer; or else "wrong". CuPy runs the same
kernel as a RawKernel, which is its cheapest launch, with all its arguments made beforehand.
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

LENGTH, ROUNDS = 256, 9
SAXPY = "kernel void saxpy(float a, const float *x, float *y) { uint i = dispatch_id().x; y[i] = a * x[i] + y[i]; }"
CUDA_SAXPY = """extern "C" __global__ void saxpy(float a, const float *x, float *y, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i];
}"""

Turn = Callable[[int], None]


def weft_turn(x: Any, y: Any, finish: Callable[[], object]) -> Turn:
    import weft

    kernel = weft.Kernel(SAXPY)

    def turn(launches: int) -> None:
        for _ in range(launches):
            kernel(1.0, x, y, size=LENGTH)
        finish()

    return turn


def numpy_turn() -> Turn:
    x, y = np.ones(LENGTH, np.float32), np.zeros(LENGTH, np.float32)

    def turn(launches: int) -> None:
        for _ in range(launches):
            np.add(1.0 * x, y, out=y)

    return turn


def cupy_turn() -> Turn:
    import cupy

    kernel = cupy.RawKernel(CUDA_SAXPY, "saxpy")
    arguments = (np.float32(1), cupy.ones(LENGTH, np.float32), cupy.zeros(LENGTH, np.float32), np.uint32(LENGTH))

    def turn(launches: int) -> None:
        for _ in range(launches):
            kernel((1,), (LENGTH,), arguments)
        cupy.cuda.runtime.deviceSynchronize()

    return turn


def ones_and_zeros(library: str) -> tuple[Any, Any, Callable[[], object]]:
    """And how to wait for work on them."""
    if library == "PyTorch":
        import torch

        return torch.ones(LENGTH, device="cuda"), torch.zeros(LENGTH, device="cuda"), torch.cuda.synchronize
    if library == "CuPy":
        import cupy

        return cupy.ones(LENGTH, np.float32), cupy.zeros(LENGTH, np.float32), cupy.cuda.runtime.deviceSynchronize
    return np.ones(LENGTH, np.float32), np.zeros(LENGTH, np.float32), lambda: None


def main() -> None:
    program, library, launches = sys.argv[1], sys.argv[2], int(sys.argv[3])
    sys.path.insert(0, str(Path(program).parent.parent / "python"))
    x, y, finish = ones_and_zeros(library)
    turns = [weft_turn(x, y, finish), numpy_turn() if library == "NumPy" else cupy_turn()]
    times: list[list[float]] = [[], []]
    for _ in range(1 + ROUNDS):  # the first compiles
        for turn, taken in zip(turns, times, strict=True):
            start = time.perf_counter()
            turn(launches)
            taken.append((time.perf_counter() - start) * 1e6 / launches)
    is_right = set(y.tolist()) == {(1 + ROUNDS) * launches}
    print(" ".join(str(statistics.median(taken[1:])) for taken in times) if is_right else "wrong")


if __name__ == "__main__":
    main()
