#!/usr/bin/env python3
"""Derives the constants and polynomials of src/kernels/math, and writes them into those files.

Each polynomial is a weighted minimax fit by Remez's exchange. Its coefficients are rounded one at a time, lowest
first, and the rest are fitted again to make up for each rounding. Needs mpmath.
"""

import argparse
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, TypeAlias

from mpmath import mp  # type: ignore[import-untyped, import-not-found, unused-ignore]

Real: TypeAlias = Any  # mpmath's numbers, which have no annotations
Curve: TypeAlias = Callable[[Real], Real]

FOLDER = Path(__file__).resolve().parent.parent / "src" / "kernels" / "math"
SIGNIFICAND_BITS = {32: 24, 64: 53}
GRID_POINTS = 400
MAX_EXCHANGES = 30
mp.prec = 256


@dataclass(frozen=True)
class Fit:
    """Minimises weight(x) * |target(x) - polynomial(x)|, which is the relative error of the function that uses it."""

    terms: int
    low: Real
    high: Real
    target: Curve
    weight: Curve


def odd_fit(terms: int, function: Curve, limit: Real) -> Fit:
    """function(x) = x + x^3 p(x^2), up to x = limit."""

    def ratio(z: Real) -> Real:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    return Fit(terms, 0, limit**2, lambda z: (ratio(z) - 1) / z, lambda z: z / ratio(z))


def even_fit(terms: int, function: Curve, limit: Real) -> Fit:
    """function(x) = 1 + x^2 p(x^2), up to x = limit."""
    return Fit(terms, 0, limit**2, lambda z: (function(mp.sqrt(z)) - 1) / z, lambda z: z / function(mp.sqrt(z)))


def power_fit(terms: int, base: int) -> Fit:
    """base^r = 1 + r p(r), for results within a factor sqrt(2) of 1."""
    limit = 1.0001 * mp.log(2, base) / 2
    return Fit(terms, -limit, limit, lambda r: (base**r - 1) / r, lambda r: abs(r) / base**r)


def log_fit(width: int) -> Fit:
    if width == 32:
        return Fit(9, -0.25, 0.5, lambda f: (mp.log1p(f) - f) / f**2, lambda f: f**2 / abs(mp.log1p(f)))
    return Fit(8, 0, 0.04, lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z / 2)


def fits(width: int) -> dict[str, Fit]:
    """The fit behind each function NAME_polynomial32 or NAME_polynomial64."""

    def pick(single: int, double: int) -> int:
        return single if width == 32 else double

    def erf_ratio(z: Real) -> Real:
        return mp.erf(mp.sqrt(z)) / mp.sqrt(z)

    def pow_target(z: Real) -> Real:
        return (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1 - z / 12) / z**2

    # The margins allow for a multiple that was chosen with a rounded constant.
    remainder = 1.0001 * mp.ln2 / 2
    angle = mp.pi / 4 + (0.006 if width == 32 else 0.00001)
    return {
        "exp": Fit(
            pick(5, 10), -remainder, remainder, lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / abs(mp.expm1(r))
        ),
        "exp2": power_fit(pick(6, 11), 2),
        "exp10": power_fit(pick(6, 11), 10),
        "sinh": odd_fit(pick(3, 5), mp.sinh, remainder),
        "cosh": even_fit(pick(3, 5), mp.cosh, remainder),
        "tanh": odd_fit(pick(5, 11), mp.tanh, 0.625),
        "erf": Fit(pick(7, 12), 0, 1, lambda z: erf_ratio(z) - 1, lambda z: 1 / erf_ratio(z)),
        "log_erfc": Fit(
            pick(7, 18), 0, pick(3, 5), lambda t: mp.log(mp.erfc(1 + t)), lambda t: mp.erfc(1 + t) / mp.erf(1 + t)
        ),
        "log": log_fit(width),
        "pow": Fit(pick(3, 8), 0, 0.16, pow_target, lambda z: z**2),
        "sin": odd_fit(pick(3, 6), mp.sin, angle),
        "cos": even_fit(pick(4, 7), mp.cos, angle),
        "asin": odd_fit(pick(5, 12), mp.asin, 0.5),
        "atan": odd_fit(pick(8, 20), mp.atan, 1),
    }


def rounded(value: Real, width: int, mode: str = "n") -> Real:
    return mp.mpf(value, prec=SIGNIFICAND_BITS[width], rounding=mode)


def constants(width: int) -> dict[str, Real]:
    """The value of each macro NAME32 or NAME64."""
    values = {}
    for name, value in {
        "LN2": +mp.ln2,
        "LOG2_E": 1 / mp.ln2,
        "LOG2_10": mp.ln10 / mp.ln2,
        "LOG10_2": mp.ln2 / mp.ln10,
        "LOG10_E": 1 / mp.ln10,
        "HALF_PI": mp.pi / 2,
        "TWO_OVER_PI": 2 / mp.pi,
        "TWELFTH": mp.mpf(1) / 12,
    }.items():
        values[f"{name}_HI"] = rounded(value, width)
        values[f"{name}_LO"] = rounded(value - rounded(value, width), width)
    rest = mp.pi / 2
    for part, mode in (("FIRST", "d"), ("SECOND", "d"), ("THIRD", "n")):
        values[f"HALF_PI_{part}"] = rounded(rest, width, mode)
        rest -= values[f"HALF_PI_{part}"]
    return values


def alternating_peaks(errors: list[Real], level: Real, count: int) -> list[int]:
    """The indices of `count` errors of alternating sign that reach `level`, the largest of all among them."""
    runs = groupby((i for i, error in enumerate(errors) if abs(error) >= 0.999999 * level), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(xs: list[Real], targets: list[Real], weights: list[Real], terms: int) -> list[Real]:
    """The minimax coefficients on the grid xs, lowest first."""
    reference = [(3 * i + 1) * len(xs) // (3 * terms + 3) for i in range(terms + 1)]
    for _ in range(MAX_EXCHANGES):
        rows = [[xs[i] ** k for k in range(terms)] + [(-1) ** row / weights[i]] for row, i in enumerate(reference)]
        *coefficients, level = mp.lu_solve(rows, [targets[i] for i in reference])
        errors = [w * (y - mp.polyval(coefficients[::-1], x)) for x, y, w in zip(xs, targets, weights, strict=True)]
        if max(map(abs, errors)) <= 1.001 * abs(level):
            return list(coefficients)
        reference = alternating_peaks(errors, abs(level), terms + 1)
    raise ArithmeticError("the exchange did not converge")


def solve(fit: Fit, width: int) -> tuple[list[Real], Real]:
    """The rounded coefficients, lowest first, and the largest weighted error that they leave."""
    # Chebyshev's nodes, which avoid 0, where most targets are 0 / 0.
    xs = [
        fit.low + (fit.high - fit.low) * mp.sinpi((i + 0.5) / mp.mpf(2 * GRID_POINTS)) ** 2 for i in range(GRID_POINTS)
    ]
    targets, weights = [fit.target(x) for x in xs], [fit.weight(x) for x in xs]
    coefficients = []
    for terms in range(fit.terms, 0, -1):
        lowest = rounded(remez(xs, targets, weights, terms)[0], width)
        coefficients.append(lowest)
        targets = [(y - lowest) / x for x, y in zip(xs, targets, strict=True)]
        weights = [w * abs(x) for x, w in zip(xs, weights, strict=True)]
    return coefficients, max(abs(w * y) for y, w in zip(targets, weights, strict=True))


def literal(value: Real, width: int) -> str:
    if width == 64:
        return repr(float(value))
    return f"{float(f'{float(value):.9g}')!r}f"


def rewrite(text: str, width: int) -> str:
    """`text` with its derived macros, polynomial bodies and table written afresh."""
    values = constants(width)

    def macro(match: re.Match[str]) -> str:
        name = match[1]
        return f"#define {name}{width} {literal(values[name], width)}" if name in values else match[0]

    def polynomial(match: re.Match[str]) -> str:
        head, kind, name, variable = match.groups()
        coefficients, error = solve(fits(width)[name], width)
        print(f"{name}_polynomial{width}: relative error 2^{float(mp.log(error, 2)):.1f}")
        highest, *middle, lowest = (literal(c, width) for c in reversed(coefficients))
        steps = "".join(f"    p = fma(p, {variable}, {c});\n" for c in middle)
        return f"{head}\n    {kind} p = {highest};\n{steps}    return fma(p, {variable}, {lowest});\n}}"

    def table(match: re.Match[str]) -> str:
        count, per_line = int(match[2]), 8 if width == 32 else 5
        with mp.workprec(count * width + 64):
            bits = int(mp.floor(mp.ldexp(2 / mp.pi, (count - 1) * width)))
        suffix = "u" if width == 32 else "ul"
        words = [f"0x{bits >> (width * i) & (2**width - 1):0{width // 4}x}{suffix}," for i in reversed(range(count))]
        lines = "".join(f"    {' '.join(words[i : i + per_line])}\n" for i in range(0, count, per_line))
        return f"{match[1]}{{\n{lines}}}"

    text = re.sub(rf"^#define (\w+){width} .*", macro, text, flags=re.MULTILINE)
    text = re.sub(r"^((float|double) (\w+)_polynomial\d+\(\w+ (\w+)\) \{)[^}]*\}", polynomial, text, flags=re.MULTILINE)
    return re.sub(r"(two_over_pi_bits\d+\[(\d+)\] = )\{[^}]*\}", table, text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    check = parser.parse_args().check
    status = 0
    for width in SIGNIFICAND_BITS:
        for path in sorted(FOLDER.glob(f"*{width}.weft")):
            old = path.read_text()
            new = rewrite(old, width)
            if new != old and check:
                print(f"{path} is out of date", file=sys.stderr)
                status = 1
            elif new != old:
                path.write_text(new)
    return status


if __name__ == "__main__":
    sys.exit(main())
