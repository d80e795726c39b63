"""six.weft in Warp."""

# A variable that a loop changes has to start as float(...) or int(...), or Warp takes it for a constant.
# ruff: noqa: UP018, RUF046

from typing import Any

import warp as wp
from problem import Prepared, Problem

wp.set_module_options({"enable_backward": False})
DETAILS = f"{wp.__version__}, default options"

Floats: Any = wp.array(dtype=float)


@wp.kernel
def saxpy(a: float, x: Floats, y: Floats, out: Floats) -> None:
    i = wp.tid()
    out[i] = a * x[i] + y[i]


@wp.func
def normal_cdf(d: float) -> float:
    k = 1.0 / (1.0 + 0.2316419 * abs(d))
    poly = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = 0.39894228 * wp.exp(-0.5 * d * d) * poly
    return float(wp.where(d > 0.0, 1.0 - tail, tail))


@wp.kernel
def black_scholes(spot: Floats, strike: Floats, years: Floats, out: Floats) -> None:
    i = wp.tid()
    spread = 0.3 * wp.sqrt(years[i])
    d = (wp.log(spot[i] / strike[i]) + 0.065 * years[i]) / spread
    out[i] = spot[i] * normal_cdf(d) - strike[i] * wp.exp(-0.02 * years[i]) * normal_cdf(d - spread)


@wp.kernel
def mandelbrot(n: int, limit: int, out: Floats) -> None:
    y, x = wp.tid()
    cx = float(x) * (3.0 / float(n)) - 2.0
    cy = float(y) * (3.0 / float(n)) - 1.5
    a = float(0.0)
    b = float(0.0)
    i = int(0)
    while i < limit and a * a + b * b <= 4.0:
        t = a * a - b * b + cx
        b = 2.0 * a * b + cy
        a = t
        i += 1
    out[y * n + x] = float(i)


@wp.kernel
def nbody(n: int, bodies: Floats, out: Floats) -> None:
    i = wp.tid()
    p = wp.vec3(bodies[i], bodies[n + i], bodies[2 * n + i])
    force = wp.vec3(0.0)
    for j in range(n):
        d = wp.vec3(bodies[j], bodies[n + j], bodies[2 * n + j]) - p
        q = wp.dot(d, d) + 0.01
        force += d * (bodies[3 * n + j] / (q * wp.sqrt(q)))
    out[i] = force[0]
    out[n + i] = force[1]
    out[2 * n + i] = force[2]


@wp.kernel
def blur(n: int, picture: Floats, out: Floats) -> None:
    y, x = wp.tid()
    total = float(0.0)
    for v in range(-2, 3):
        for u in range(-2, 3):
            total += picture[wp.clamp(y + v, 0, n - 1) * n + wp.clamp(x + u, 0, n - 1)]
    out[y * n + x] = total * 0.04


@wp.kernel
def matmul(n: int, a: Floats, b: Floats, out: Floats) -> None:
    y, x = wp.tid()
    total = float(0.0)
    for k in range(n):
        total += a[y * n + k] * b[k * n + x]
    out[y * n + x] = total


def prepare(problem: Problem) -> Prepared:
    arrays = [wp.array(data, dtype=float, device="cpu") for data in [*problem.inputs, problem.output]]
    kernel, arguments = globals()[problem.workload], [*problem.values, *arrays]

    def run() -> None:
        wp.launch(kernel, problem.grid, arguments, device="cpu")
        wp.synchronize_device("cpu")

    return Prepared(run, arrays[-1].numpy)
