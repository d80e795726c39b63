"""Runs one workload in one peer, for python_peers.c, which reads the last line printed.

run.py PEER                                          how it is set up, once it has run a kernel
run.py PEER WORKLOAD N OUTPUT_COUNT ROUNDS FOLDER    its best time in ms, from FOLDER/input* to FOLDER/output
"""

import importlib
import math
import sys
import time
from pathlib import Path

import numpy as np
from problem import Prepared, Problem

MODULES = {"Warp": "in_warp", "Taichi": "in_taichi", "Dr.Jit": "in_drjit", "Numba": "in_numba"}

# As in contest.c.
TURN_SECONDS = 0.025
BUDGET_SECONDS = 4.0


def time_runs(prepared: Prepared, runs: int) -> float:
    start = time.perf_counter()
    for _ in range(runs):
        prepared.run()
    return (time.perf_counter() - start) / runs


def best_time(prepared: Prepared, rounds: int) -> float:
    prepared.run()  # compiles
    start = time.perf_counter()
    best = time_runs(prepared, 1)
    for _ in range(rounds - 1):
        if time.perf_counter() - start > BUDGET_SECONDS:
            break
        best = min(best, time_runs(prepared, math.ceil(TURN_SECONDS / best)))
    return best


def main(peer: str, *arguments: str) -> str:
    module = importlib.import_module(MODULES[peer])
    if not arguments:
        ones = np.ones(16, np.float32)
        module.prepare(Problem("saxpy", ones.size, [ones, ones], ones.copy())).run()
        return str(module.DETAILS)
    workload, n, output_count, rounds, folder = arguments
    inputs = [np.fromfile(path, np.float32) for path in sorted(Path(folder).glob("input*"))]
    prepared = module.prepare(Problem(workload, int(n), inputs, np.full(int(output_count), np.nan, np.float32)))
    seconds = best_time(prepared, int(rounds))
    prepared.read().tofile(Path(folder, "output"))
    return str(seconds * 1e3)


if __name__ == "__main__":
    print(main(*sys.argv[1:]) if len(sys.argv) > 1 else __doc__)
