"""six.weft in Dr.Jit, which traces array code anew for each run, and finds the compiled kernel in its cache."""

import drjit as dr
import numpy as np
from drjit.llvm import Array3f, Float, Int, UInt
from problem import Prepared, Problem

DETAILS = f"{dr.__version__}, LLVM back end, default options (fast math)"


def cells(n: int) -> tuple[Int, Int]:
    i = dr.arange(UInt, n * n)
    y = i // n
    return Int(i - y * n), Int(y)


def saxpy(a: float, x: Float, y: Float) -> list[Float]:
    return [dr.fma(a, x, y)]


def normal_cdf(d: Float) -> Float:
    k = 1 / (1 + 0.2316419 * abs(d))
    poly = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = 0.39894228 * dr.exp(-0.5 * d * d) * poly
    return dr.select(d > 0, 1 - tail, tail)


def black_scholes(spot: Float, strike: Float, years: Float) -> list[Float]:
    spread = 0.3 * dr.sqrt(years)
    d = (dr.log(spot / strike) + 0.065 * years) / spread
    return [spot * normal_cdf(d) - strike * dr.exp(-0.02 * years) * normal_cdf(d - spread)]


@dr.syntax
def mandelbrot(n: int, limit: int) -> list[Float]:
    x, y = cells(n)
    cx, cy = Float(x) * (3 / n) - 2, Float(y) * (3 / n) - 1.5
    a, b, i = dr.zeros(Float, n * n), dr.zeros(Float, n * n), dr.zeros(Int, n * n)
    while (i < limit) & (a * a + b * b <= 4):
        a, b = a * a - b * b + cx, 2 * a * b + cy
        i += 1
    return [Float(i)]


def position(n: int, bodies: Float, i: UInt) -> Array3f:
    return Array3f([dr.gather(Float, bodies, axis * n + i) for axis in range(3)])


@dr.syntax
def nbody(n: int, bodies: Float) -> list[Float]:
    p = position(n, bodies, dr.arange(UInt, n))
    force, j = dr.zeros(Array3f, n), UInt(0)
    while j < n:
        d = position(n, bodies, j) - p
        q = dr.dot(d, d) + 0.01
        force += d * (dr.gather(Float, bodies, 3 * n + j) / (q * dr.sqrt(q)))
        j += 1
    return list(force)


def blur(n: int, picture: Float) -> list[Float]:
    x, y = cells(n)
    total = Float(0)
    for v in range(-2, 3):
        for u in range(-2, 3):
            total += dr.gather(Float, picture, dr.clip(y + v, 0, n - 1) * n + dr.clip(x + u, 0, n - 1))
    return [total * 0.04]


@dr.syntax
def matmul(n: int, a: Float, b: Float) -> list[Float]:
    x, y = cells(n)
    total, k = dr.zeros(Float, n * n), Int(0)
    while k < n:
        total = dr.fma(dr.gather(Float, a, y * n + k), dr.gather(Float, b, k * n + x), total)
        k += 1
    return [total]


def prepare(problem: Problem) -> Prepared:
    function, arguments = globals()[problem.workload], [*problem.values, *map(Float, problem.inputs)]
    results: list[Float] = []

    def run() -> None:
        results.clear()  # so that their memory is used again
        results.extend(function(*arguments))
        dr.eval(results)
        dr.sync_thread()

    return Prepared(run, lambda: np.concatenate([result.numpy() for result in results]))
