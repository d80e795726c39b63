"""The peers of lazy arrays, for bench/arrays.c.

arrays.py THREADS|gpu LENGTH ROUNDS brief|full FOLDER

It leaves "FOLDER/TASK in PEER", of float32: the time in ms, and then samples of the result. A peer that cannot run
leaves the reason in "FOLDER/failure in PEER".
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# As in arrays.c.
SAMPLES, GPU_RUNS = 1024, 10

Task = Callable[[], Any]
Tasks = dict[str, Task]


@dataclass
class Trial:
    threads: int  # 0 on a GPU
    length: int
    rounds: int
    is_brief: bool
    folder: Path

    def save(self, name: str, numbers: list[float]) -> None:
        np.array(numbers, np.float32).tofile(self.folder / name)

    def measure(self, peer: str, tasks: Tasks, timer: Callable[[Task], float]) -> None:
        for name, task in tasks.items():
            timer(task)  # compiles
            times = [timer(task) for _ in range(self.rounds)]
            self.save(f"{name} in {peer}", [min(times) if self.threads else statistics.median(times), *sample(task())])


def time_on_host(task: Task) -> float:
    start = time.perf_counter()
    task()
    return (time.perf_counter() - start) * 1e3


def time_on_gpu(task: Task, start: Any, end: Any, elapsed: Callable[[Any, Any], float]) -> float:
    """Between two events, from the end of a run that fills the queue."""
    task()
    start.record()
    for _ in range(GPU_RUNS):
        task()
    end.record()
    end.synchronize()
    return elapsed(start, end) / GPU_RUNS


def sample(result: Any) -> list[float]:
    """Of an array, a number or a pair of numbers."""
    if isinstance(result, tuple) or not result.ndim:
        result = np.array([float(number) for number in (result if isinstance(result, tuple) else (result,))])
    indices = [(k * 2654435761 + len(result) - 1) % len(result) for k in range(SAMPLES)]
    return list(result[indices].tolist())


def host_input(length: int, number: int) -> Any:
    h = np.arange(number * length, (number + 1) * length, dtype=np.uint32) * np.uint32(0x9E3779B1)
    h = (h ^ h >> 15) * np.uint32(0x85EBCA77)
    h ^= h >> 13
    return ((h.view(np.int32) >> 16) * (h & 0xFFFF).view(np.int32)).astype(np.float32) / np.float32(2**31)


def torch_input(length: int, number: int) -> Any:
    import torch

    h = torch.arange(number * length, (number + 1) * length, device="cuda") * 0x9E3779B1 & 0xFFFFFFFF
    h = (h ^ h >> 15) * 0x85EBCA77 & 0xFFFFFFFF
    h ^= h >> 13
    return ((((h >> 16) ^ 0x8000) - 0x8000) * (h & 0xFFFF)).float() / 2**31


def cupy_inputs(length: int) -> list[Any]:
    import cupy

    fill = cupy.ElementwiseKernel(
        "uint32 first",
        "float32 x",
        """unsigned h = (first + i) * 0x9E3779B1u;
           h = (h ^ h >> 15) * 0x85EBCA77u;
           h ^= h >> 13;
           x = float((int(h) >> 16) * int(h & 0xFFFFu)) / 2147483648.0f;""",
    )
    return [fill(np.uint32(number * length), cupy.empty(length, np.float32)) for number in range(3)]


def expression_in(xp: Any) -> Callable[[Any, Any, Any], Any]:
    def expression(a: Any, b: Any, c: Any) -> Any:
        return xp.sqrt(a * a + b * b) * xp.sin(c) + xp.exp(-a) * 2 - 1

    return expression


# Weft reuses the memory of its results, so the CPU's peers are given theirs.
def run_numexpr(trial: Trial) -> None:
    import numexpr

    numexpr.set_num_threads(min(trial.threads, numexpr.MAX_THREADS))
    inputs = {name: host_input(trial.length, number) for number, name in enumerate("abc")}
    out = np.empty(trial.length, np.float32)
    text = "sqrt(a*a + b*b) * sin(c) + exp(-a)*2 - 1"
    trial.measure("numexpr", {"expression": lambda: numexpr.evaluate(text, inputs, out=out)}, time_on_host)


def run_numpy(trial: Trial) -> None:
    a, out = host_input(trial.length, 0), np.empty(trial.length, np.float32)
    tasks: Tasks = {"sum": a.sum, "extent": lambda: (a.min(), a.max()), "prefix sum": lambda: a.cumsum(out=out)}
    trial.measure("NumPy", tasks, time_on_host)


def run_cupy(trial: Trial) -> None:
    os.environ["CUPY_CACHE_DIR"] = str(trial.folder / "cupy")  # empty, so that the first call compiles
    import cupy

    wait = cupy.cuda.Device().synchronize
    a, b, c = cupy_inputs(trial.length)  # which loads the compiler, as Weft's inputs do
    wait()
    fused = cupy.fuse(expression_in(cupy))
    trial.save("first call in CuPy", [time_on_host(lambda: (fused(a, b, c), wait()))])
    tasks: Tasks = {"expression": lambda: fused(a, b, c)}
    if not trial.is_brief:
        tasks |= {"sum": a.sum, "extent": lambda: (a.min(), a.max()), "prefix sum": a.cumsum}
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    trial.measure("CuPy", tasks, lambda task: time_on_gpu(task, start, end, cupy.cuda.get_elapsed_time))


def run_torch(trial: Trial, peer: str, prepare: Callable[[Any], Any], only: str | None = None) -> None:
    import torch

    a, b, c = (torch_input(trial.length, number) for number in range(3))
    expression, total = prepare(expression_in(torch)), prepare(lambda x: x.sum())
    extent, prefixes = prepare(lambda x: tuple(torch.aminmax(x))), prepare(lambda x: x.cumsum(0))
    tasks: Tasks = {
        "expression": lambda: expression(a, b, c),
        "sum": lambda: total(a),
        "extent": lambda: extent(a),
        "prefix sum": lambda: prefixes(a),
    }
    if only:
        tasks = {only: tasks[only]}
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    trial.measure(peer, tasks, lambda task: time_on_gpu(task, start, end, torch.cuda.Event.elapsed_time))


def run_pytorch(trial: Trial) -> None:
    run_torch(trial, "PyTorch", lambda function: function)


def run_torch_compile(trial: Trial) -> None:
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"  # starting a pool takes longer than these few kernels
    import torch

    run_torch(trial, "torch.compile", torch.compile, "expression" if trial.is_brief else None)


def main(threads: str, length: str, rounds: str, depth: str, folder: str) -> None:
    trial = Trial(0 if threads == "gpu" else int(threads), int(length), int(rounds), depth == "brief", Path(folder))
    on_cpu = {"numexpr": run_numexpr, "NumPy": run_numpy}
    on_gpu = {"CuPy": run_cupy, "PyTorch": run_pytorch, "torch.compile": run_torch_compile}
    for peer, run in (on_cpu if trial.threads else on_gpu).items():
        try:
            run(trial)
        except Exception as error:  # whatever a peer raises, the others still run
            reason = f"{type(error).__name__}: {error}".splitlines()[0]
            (trial.folder / f"failure in {peer}").write_text(reason, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
