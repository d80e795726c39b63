"""six.weft in Taichi, which shares out a kernel's outermost loop, and fails on one that is declared `-> None`."""

from typing import Any

import taichi as ti
from problem import Prepared, Problem

ti.init(arch=ti.cpu, offline_cache=False)
DETAILS = f"{'.'.join(map(str, ti.__version__))}, default options (fast math)"

Floats: Any = ti.types.ndarray(dtype=ti.f32, ndim=1)


@ti.kernel
def saxpy(a: float, x: Floats, y: Floats, out: Floats):
    for i in range(out.shape[0]):
        out[i] = a * x[i] + y[i]


@ti.func
def normal_cdf(d: float) -> float:
    k = 1 / (1 + 0.2316419 * abs(d))
    poly = k * (0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429))))
    tail = 0.39894228 * ti.exp(-0.5 * d * d) * poly
    return float(1 - tail if d > 0 else tail)


@ti.kernel
def black_scholes(spot: Floats, strike: Floats, years: Floats, out: Floats):
    for i in range(out.shape[0]):
        spread = 0.3 * ti.sqrt(years[i])
        d = (ti.log(spot[i] / strike[i]) + 0.065 * years[i]) / spread
        out[i] = spot[i] * normal_cdf(d) - strike[i] * ti.exp(-0.02 * years[i]) * normal_cdf(d - spread)


@ti.kernel
def mandelbrot(n: int, limit: int, out: Floats):
    for y, x in ti.ndrange(n, n):
        cx, cy = x * (3.0 / n) - 2, y * (3.0 / n) - 1.5
        a, b, i = 0.0, 0.0, 0
        while i < limit and a * a + b * b <= 4:
            a, b = a * a - b * b + cx, 2 * a * b + cy
            i += 1
        out[y * n + x] = i


@ti.kernel
def nbody(n: int, bodies: Floats, out: Floats):
    ti.loop_config(block_dim=64)  # few, long turns
    for i in range(n):
        p = ti.Vector([bodies[i], bodies[n + i], bodies[2 * n + i]])
        force = ti.Vector([0.0, 0.0, 0.0])
        for j in range(n):
            d = ti.Vector([bodies[j], bodies[n + j], bodies[2 * n + j]]) - p
            q = d.dot(d) + 0.01
            force += d * (bodies[3 * n + j] / (q * ti.sqrt(q)))
        out[i], out[n + i], out[2 * n + i] = force.x, force.y, force.z


@ti.kernel
def blur(n: int, picture: Floats, out: Floats):
    for y in range(n):
        for x in range(n):
            total = 0.0
            for v, u in ti.static(ti.ndrange((-2, 3), (-2, 3))):
                total += picture[ti.min(ti.max(y + v, 0), n - 1) * n + ti.min(ti.max(x + u, 0), n - 1)]
            out[y * n + x] = total * 0.04


@ti.kernel
def matmul(n: int, a: Floats, b: Floats, out: Floats):
    for y, x in ti.ndrange(n, n):
        total = 0.0
        for k in range(n):
            total += a[y * n + k] * b[k * n + x]
        out[y * n + x] = total


def prepare(problem: Problem) -> Prepared:
    arrays = []
    for data in [*problem.inputs, problem.output]:
        arrays.append(ti.ndarray(ti.f32, data.shape))
        arrays[-1].from_numpy(data)
    chosen, arguments = globals()[problem.workload], [*problem.values, *arrays]

    def run() -> None:
        chosen(*arguments)
        ti.sync()

    return Prepared(run, arrays[-1].to_numpy)
