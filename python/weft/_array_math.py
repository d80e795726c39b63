"""Functions of lazy arrays. Each also takes numbers, and whatever weft.array() does."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from . import _native, _pickling
from ._array import (
    Array,
    Operand,
    applied,
    array,
    as_mask,
    built,
    check_broadcast,
    elementwise,
    handle_of,
    is_mask,
    operand,
    picked,
)

_LANGUAGES = {"c": 0, "javascript": 1}


def sqrt(x: object) -> Array:
    return elementwise("sqrt", x)


def sin(x: object) -> Array:
    return elementwise("sin", x)


def cos(x: object) -> Array:
    return elementwise("cos", x)


def tan(x: object) -> Array:
    return elementwise("tan", x)


def exp(x: object) -> Array:
    return elementwise("exp", x)


def log(x: object) -> Array:
    return elementwise("log", x)


def floor(x: object) -> Array:
    return elementwise("floor", x)


def minimum(x: object, y: object) -> Array:
    """If one is NaN it gives the other, and so does maximum()."""
    return elementwise("min", x, y)


def maximum(x: object, y: object) -> Array:
    return elementwise("max", x, y)


def clamp(x: object, low: object, high: object) -> Array:
    return elementwise("clamp", x, low, high)


def where(condition: object, if_true: object, if_false: object) -> Array:
    return elementwise("select", condition, if_true, if_false)


def dot(x: object, y: object) -> Array:
    """The sum of x * y over the last axis, as float32."""
    first, second = array(x), array(y)
    if not first._lanes and not second._lanes:
        if len(first.shape) != 1 or first.shape != second.shape:
            raise ValueError(f"dot: cannot combine the shapes {first.shape} and {second.shape}")
        return (first.astype("float32") * second).sum()
    # Beside an array with lanes, one axis of host data is a row.
    rows = [each if each._lanes else array(operand(given, row=True)) for each, given in ((first, x), (second, y))]
    check_broadcast("dot", rows)
    return applied("dot", rows)


def norm(x: object) -> Array:
    """The Euclidean length over the last axis."""
    rows = array(x)
    return applied("length", [rows]) if rows._lanes else sqrt(dot(rows, rows))


def gather(ids: object, x: object) -> Array:
    """Row ids[r] of x, or zeros if that is negative or past the end."""
    rows, table = array(ids), array(x)
    if is_mask(rows):
        raise TypeError("gather takes the numbers of rows, not a mask: use np.flatnonzero(mask)")
    if table._lanes and not table._rows:  # one axis, as from sum(axis=0)
        table = table._viewed(table._lanes, ())
    if len(table._rows) > 1:
        raise ValueError(f"gather picks from one axis of rows, and the shape {table.shape} has more: reshape it first")
    return picked(applied("gather", [rows, table], bool(table._lanes)), table)


def interleave(*arrays: object) -> Array:
    """Their lanes side by side."""
    parts = [operand(each) for each in arrays]
    shapes = [each._rows for each in parts if isinstance(each, Array) and len(each._rows) > 1]
    if len(set(shapes)) > 1:
        raise ValueError(f"interleave: cannot combine rows of the shapes {' and '.join(map(str, shapes))}")
    result = applied("interleave", parts, has_lanes=True)
    return as_mask(result) if all(map(is_mask, parts)) else result


def sequence(length: int, start: int = 0, step: int = 1) -> Array:
    """int32 rows of start + r * step."""
    return applied("sequence", [length, start, step])


def fround(x: object) -> Array:
    """For float64 data with n numbers to a row, their n nearest float32 values and then their n remainders."""
    source = array(x)
    return built(_native.array_apply("fround", (source._doubles or source._handle,)), [source])


def _numbers(value: object) -> Operand:
    """As bytes, a mask would make `mask * 1000` wrap."""
    given = operand(value)
    return given.astype(np.int32) if is_mask(given) else given


def apply(operation: str, *operands: object) -> Array:
    """Any of the library's operations by name, such as "segmentedMap", under its own rules for types and sizes."""
    return fround(*operands) if operation == "fround" else applied(operation, list(map(_numbers, operands)))


def parse(text: str, /, **names: object) -> Array:
    """An expression as `weft eval` reads it, under the library's own rules for types and sizes."""
    values = {name: _numbers(value) for name, value in names.items()}
    bindings = tuple((name, getattr(value, "_doubles", None) or handle_of(value)) for name, value in values.items())
    return built(_native.array_parse(text, bindings), list(values.values()))


def _unrounded(value: Operand) -> Operand:
    """A literal would reach a function as a float32."""
    if isinstance(value, int) and -(1 << 31) <= value < 1 << 32:
        return array(np.array(value, np.int32 if value < 1 << 31 else np.uint32))
    return value


class RowFunction:
    """A function in the C dialect or JavaScript. Calling it maps it over rows, fused like a built-in operation."""

    def __init__(self, source: str, name: str | None = None, language: Literal["c", "javascript"] = "c") -> None:
        if language not in _LANGUAGES:
            raise ValueError(f"language must be 'c' or 'javascript', not {language!r}")
        self._arguments = {"source": source, "name": name, "language": language}
        self._handle = _native.row_function_create(source, name, _LANGUAGES[language])

    def __call__(self, *operands: object) -> Array:
        return applied(self._handle, [_unrounded(operand(each)) for each in operands])

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack(self._arguments)

    def __setstate__(self, state: dict[str, Any]) -> None:
        RowFunction.__init__(self, **_pickling.unpack(state, "RowFunction"))
