"""six.weft in Numba. Every constant is a float32, since one double would widen the whole expression."""

import math

import numba
from numba import prange
from numpy import float32 as f32
from problem import Array, Prepared, Problem

DETAILS = f"{numba.__version__}, parallel, fast math"

function = numba.njit(fastmath=True, error_model="numpy", inline="always")
kernel = numba.njit(fastmath=True, error_model="numpy", parallel=True)


@kernel
def saxpy(a: float, x: Array, y: Array, out: Array) -> None:
    for i in prange(out.size):
        out[i] = f32(a) * x[i] + y[i]


@function
def normal_cdf(d: f32) -> f32:
    k = f32(1) / (f32(1) + f32(0.2316419) * abs(d))
    high = f32(1.781477937) + k * (f32(-1.821255978) + k * f32(1.330274429))
    poly = k * (f32(0.31938153) + k * (f32(-0.356563782) + k * high))
    tail = f32(0.39894228) * f32(math.exp(f32(-0.5) * d * d)) * poly
    return f32(f32(1) - tail if d > 0 else tail)


@kernel
def black_scholes(spot: Array, strike: Array, years: Array, out: Array) -> None:
    for i in prange(out.size):
        spread = f32(0.3) * math.sqrt(years[i])
        d = (math.log(spot[i] / strike[i]) + f32(0.065) * years[i]) / spread
        out[i] = spot[i] * normal_cdf(d) - strike[i] * math.exp(f32(-0.02) * years[i]) * normal_cdf(d - spread)


@kernel
def mandelbrot(n: int, limit: int, out: Array) -> None:
    step = f32(3) / f32(n)
    for y in prange(n):
        for x in range(n):
            cx, cy = f32(x) * step - f32(2), f32(y) * step - f32(1.5)
            a, b, i = f32(0), f32(0), 0
            while i < limit and a * a + b * b <= f32(4):
                a, b = a * a - b * b + cx, f32(2) * a * b + cy
                i += 1
            out[y * n + x] = i


@kernel
def nbody(n: int, bodies: Array, out: Array) -> None:
    xs, ys, zs, masses = bodies[:n], bodies[n : 2 * n], bodies[2 * n : 3 * n], bodies[3 * n :]
    for i in prange(n):
        fx, fy, fz = f32(0), f32(0), f32(0)
        for j in range(n):
            dx, dy, dz = xs[j] - xs[i], ys[j] - ys[i], zs[j] - zs[i]
            q = dx * dx + dy * dy + dz * dz + f32(0.01)
            pull = masses[j] / (q * math.sqrt(q))
            fx += dx * pull
            fy += dy * pull
            fz += dz * pull
        out[i], out[n + i], out[2 * n + i] = fx, fy, fz


@kernel
def blur(n: int, picture: Array, out: Array) -> None:
    for y in prange(n):
        for x in range(n):
            total = f32(0)
            for v in range(-2, 3):
                for u in range(-2, 3):
                    total += picture[min(max(y + v, 0), n - 1) * n + min(max(x + u, 0), n - 1)]
            out[y * n + x] = total * f32(0.04)


@kernel
def matmul(n: int, a: Array, b: Array, out: Array) -> None:
    for y in prange(n):
        for x in range(n):
            total = f32(0)
            for k in range(n):
                total += a[y * n + k] * b[k * n + x]
            out[y * n + x] = total


def prepare(problem: Problem) -> Prepared:
    chosen, arguments = globals()[problem.workload], [*problem.values, *problem.inputs, problem.output]
    return Prepared(lambda: chosen(*arguments), lambda: problem.output)
