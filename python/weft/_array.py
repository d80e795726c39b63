"""Lazy arrays. The operators give what NumPy's would, in 32 bits, or else raise."""

from __future__ import annotations

import copy
import math
import numbers
import operator
from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._binding import Binding
from ._device import Device, host_device, in_place_device
from ._dtypes import DType, address_of, converted, narrowed
from ._export import Exportable
from ._memory import Foreign, Memory, Own, check_usable, find_memory
from ._place import Place, bind, device_of, place_after

# By weft_dtype.
_DTYPES: dict[int, DType] = {number: np.dtype(code) for number, code in enumerate("BbHhIiefd", 1)}
_NUMBERS = {dtype: number for number, dtype in _DTYPES.items()}
_NORMALIZED, _CONSTANT, _EMPTY = 1, 2, 4  # weft_array_flags
_MOST_ELEMENTS = (1 << 31) - 1
_ARITHMETIC = {"add", "subtract", "multiply", "divide", "min", "max", "clamp"}
_WRAPPING = {"add", "subtract", "multiply", "negate"}  # which give the same low bits in any width
_OF_MASKS = {"add": "max", "multiply": "min"} | {name: name for name in ("max", "min", "select", "abs", "floor")}
_COMPARISONS = {"less", "lessEqual", "greater", "greaterEqual", "equal", "notEqual"}
_OPERATORS = {
    np.add: "add",
    np.subtract: "subtract",
    np.multiply: "multiply",
    np.divide: "divide",
    np.power: "pow",
    np.less: "less",
    np.less_equal: "lessEqual",
    np.greater: "greater",
    np.greater_equal: "greaterEqual",
    np.equal: "equal",
    np.not_equal: "notEqual",
}

Axis = int | tuple[int, ...] | None


class Array(Exportable):
    """A value that is computed when it is asked for, a whole expression in one pass. weft.array() makes one.

    It is a table. Of two or more axes, the last is its lanes and the others are its rows.
    """

    __array_priority__ = 1000  # so that a masked array on the left leaves an operator to this one, which refuses it

    _handle: _native.Handle
    _doubles: _native.Handle | None  # the float64 data that it was narrowed from
    _rows: tuple[int, ...]  # none for a constant, whose one row stands for all
    _lanes: tuple[int, ...]  # one axis or none
    _is_normalized: bool
    _place: Place

    def __init__(self) -> None:
        raise TypeError("make an array with weft.array()")

    @property
    def device(self) -> Device | None:
        """None if all its data came from the host, and no evaluation has used that yet."""
        return device_of([self._place])

    def evaluate(self, device: Device | str | None = None) -> Array:
        """Computes it, and keeps the result on the device."""
        evaluate(self, device=device)
        return self

    def numpy(self) -> NDArray[Any]:
        """Evaluates it, waits, and gives a copy."""
        result = np.empty(self.shape, self.dtype)
        if result.size:
            _native.array_read(
                evaluate_on(None, [self]).stream._handle, self._handle, address_of(result), result.nbytes
            )
        return result

    def item(self) -> Any:
        if math.prod(self.shape) != 1:
            raise ValueError(f"an array of shape {self.shape} is not one number")
        return self.numpy().item()

    def astype(self, dtype: DTypeLike) -> Array:
        """Integers truncate and saturate, and NaN gives 0."""
        wanted = np.dtype(dtype)
        if wanted == np.bool_:
            return self != 0
        if wanted not in _NUMBERS or wanted == np.float64:
            raise TypeError(f"a lazy array holds integers or floats of up to 32 bits, not {wanted}")
        return built(_native.array_convert(self._handle, _NUMBERS[wanted]), [self], bool(self._lanes))

    # ---- Reductions: of everything, or with axis=0 down the rows. `out` is there for np.sum() and its like. ----

    def sum(self, axis: Axis = None, dtype: None = None, out: None = None) -> Array:
        return self._reduced("sum", axis, dtype, out)

    def mean(self, axis: Axis = None, dtype: None = None, out: None = None) -> Array:
        return self._reduced("mean", axis, dtype, out)

    def min(self, axis: Axis = None, out: None = None) -> Array:
        """It skips NaNs, and so does max()."""
        return self._reduced("min", axis, None, out)

    def max(self, axis: Axis = None, out: None = None) -> Array:
        return self._reduced("max", axis, None, out)

    def cumsum(self, axis: int | None = None, dtype: None = None, out: None = None) -> Array:
        if dtype is not None or out is not None:
            raise TypeError("a lazy array's reductions take neither dtype nor out")
        if len(self._rows) != 1 or axis not in ((0, -2) if self._lanes else (0, -1, None)):
            raise ValueError(f"cumsum runs down axis 0 of one or two axes, not axis {axis} of shape {self.shape}")
        return applied("prefixSum", _counted([self]), bool(self._lanes))

    def _reduced(self, name: str, axis: Axis, dtype: None, out: None) -> Array:
        if dtype is not None or out is not None:
            raise TypeError("a lazy array's reductions take neither dtype nor out")
        axes = axis if axis is None or isinstance(axis, tuple) else (axis,)
        axes = axes and tuple(sorted(each + len(self.shape) if each < 0 else each for each in axes))
        if axes is None or (not self._rows and axes == (0,)):
            column = self._reduced(name, tuple(range(len(self._rows))), None, None) if self._rows else self
            if not column._lanes:
                return column
            return column._viewed(column._lanes, ())._reduced(name, 0, None, None)
        if axes != tuple(range(len(self._rows))):
            raise ValueError(f"{name} runs over every axis, or all but the last, not {axis} of shape {self.shape}")
        if name in ("sum", "mean"):
            return applied(name, _counted([self]), bool(self._lanes))
        return picked(applied("extent", [self]), self)[:, int(name == "max")]._viewed((), self._lanes)

    def _viewed(self, rows: tuple[int, ...], lanes: tuple[int, ...]) -> Array:
        packed = _native.array_apply("copy", (self._handle,))
        flags = (0 if rows else _CONSTANT) | (_NORMALIZED if self._is_normalized else 0)
        handle = _native.array_create(packed, math.prod(rows), math.prod(lanes), 0, flags)
        return picked(_adopted(handle, rows, lanes, place_after([self._place])), self)

    def __getitem__(self, index: Any) -> Array:
        """Picks lanes, as in a[:, 0], a[..., [2, 1]] or a[:, 1:3]. a[:, None] makes a column."""
        *before, last = index if isinstance(index, tuple) and index else (index,)
        is_whole = len(before) == len(self._rows) and all(isinstance(s, slice) and s == slice(None) for s in before)
        if not (is_whole or (len(before) == 1 and before[0] is Ellipsis)) or (last is None) == bool(self._lanes):
            raise IndexError("a lazy array takes only a[:, lanes] and a[:, None]. weft.gather() picks rows")
        if last is None:
            return picked(_adopted(self._handle, self._rows, (1,), self._place), self)
        lanes = range(self._lanes[0])
        is_one = isinstance(last, numbers.Integral)
        chosen = (
            lanes[last] if isinstance(last, slice) else [_lane(lanes, each) for each in ([last] if is_one else last)]
        )
        handle = _native.array_apply("swizzle", (self._handle, _native.array_list(*chosen)))
        return picked(_adopted(handle, self._rows, () if is_one else (len(chosen),), place_after([self._place])), self)

    def __iter__(self) -> Any:
        return iter(self.numpy())

    # ---- Operators ----

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: object, **keywords: Any) -> Any:
        """An operator with a NumPy array on its left is lazy too. All else, `host += self` included, is NumPy's."""
        if ufunc in _OPERATORS and method == "__call__" and not keywords:
            return elementwise(_OPERATORS[ufunc], *inputs)
        written = inputs[:1] if method == "at" else keywords.get("out", ())
        if any(isinstance(each, Array) for each in written):
            raise TypeError("a lazy array is a value, and cannot be written to")
        if isinstance(keywords.get("where"), Array):
            keywords["where"] = keywords["where"].numpy() != 0
        return getattr(ufunc, method)(
            *(each.numpy() if isinstance(each, Array) else each for each in inputs), **keywords
        )

    def __add__(self, other: object) -> Array:
        return elementwise("add", self, other)

    def __radd__(self, other: object) -> Array:
        return elementwise("add", other, self)

    def __sub__(self, other: object) -> Array:
        return elementwise("subtract", self, other)

    def __rsub__(self, other: object) -> Array:
        return elementwise("subtract", other, self)

    def __mul__(self, other: object) -> Array:
        return elementwise("multiply", self, other)

    def __rmul__(self, other: object) -> Array:
        return elementwise("multiply", other, self)

    def __truediv__(self, other: object) -> Array:
        return elementwise("divide", self, other)

    def __rtruediv__(self, other: object) -> Array:
        return elementwise("divide", other, self)

    def __pow__(self, other: object) -> Array:
        return elementwise("pow", self, other)

    def __rpow__(self, other: object) -> Array:
        return elementwise("pow", other, self)

    def __neg__(self) -> Array:
        return elementwise("negate", self)

    def __abs__(self) -> Array:
        return elementwise("abs", self)

    def __and__(self, other: object) -> Array:
        return _logical("min", self, other)

    def __or__(self, other: object) -> Array:
        return _logical("max", self, other)

    def __xor__(self, other: object) -> Array:
        return _logical("notEqual", self, other)

    __rand__, __ror__, __rxor__ = __and__, __or__, __xor__

    def __invert__(self) -> Array:
        return _logical("equal", self, False)

    def __lt__(self, other: object) -> Array:
        return elementwise("less", self, other)

    def __le__(self, other: object) -> Array:
        return elementwise("lessEqual", self, other)

    def __gt__(self, other: object) -> Array:
        return elementwise("greater", self, other)

    def __ge__(self, other: object) -> Array:
        return elementwise("greaterEqual", self, other)

    def __eq__(self, other: object) -> Array:  # type: ignore[override]
        return elementwise("equal", self, other)

    def __ne__(self, other: object) -> Array:  # type: ignore[override]
        return elementwise("notEqual", self, other)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __repr__(self) -> str:
        return f"<weft.Array {self.shape} of {self.dtype}{f' on {self.device}' if self.device else ''}>"

    def _exported(self) -> tuple[Device, _native.Handle]:
        return evaluate_on(None, [self]), self._handle

    def _weft_memory(self) -> Own:
        def handle_on(device: Device) -> _native.Handle:
            buffer = _native.array_buffer(device.stream._handle, self._handle)
            bind([self._place], device)
            return buffer

        return Own(self.dtype, self.shape, self.device, handle_on, is_writable=False)


Operand = Array | int | float


def _lane(lanes: range, index: Any) -> int:
    if isinstance(index, bool | np.bool_) or not -len(lanes) <= operator.index(index) < len(lanes):
        raise IndexError(f"{index} is not one of {len(lanes)} lanes")
    return lanes[operator.index(index)]


# ---- Making arrays ----


def _adopted(handle: _native.Handle, rows: tuple[int, ...], lanes: tuple[int, ...], place: Place) -> Array:
    self = object.__new__(Array)
    dtype, _, _, flags = _native.array_describe(handle)
    self._handle, self._doubles, self._rows, self._lanes, self._place = handle, None, rows, lanes, place
    self.shape, self.dtype, self._is_normalized = rows + lanes, _DTYPES[dtype], bool(flags & _NORMALIZED)
    return self


def as_mask(flags: Array) -> Array:
    """For a new array of bytes that are 0 or 1. NumPy would take those for the numbers of rows."""
    flags.dtype = np.dtype(np.bool_)
    return flags


def is_mask(value: object) -> TypeGuard[Array]:
    return isinstance(value, Array) and value.dtype == np.bool_


def picked(result: Array, source: Array | NDArray[Any]) -> Array:
    """For a new array that holds some of the source's values."""
    return as_mask(result) if source.dtype == np.bool_ else result


def _created(
    data: int | _native.Handle,
    like: Memory | NDArray[Any],
    device: Device | None,
    *on: _native.Handle,
    row: bool = False,
) -> Array:
    shape = tuple(like.shape)
    rows, lanes = (shape[:-1], shape[-1:]) if row or len(shape) > 1 else (shape, ())
    if lanes == (0,) or math.prod(lanes) > _MOST_ELEMENTS:
        raise ValueError(f"the last of several axes must have from 1 to {_MOST_ELEMENTS} lanes, not {lanes[0]}")
    flags = _CONSTANT if not rows else _EMPTY if 0 in rows else 0
    handle = _native.array_create(data, math.prod(rows), math.prod(lanes), _NUMBERS[like.dtype], flags, *on)
    place = Place(device, is_free=not rows)
    if like.dtype != np.float64:
        return _adopted(handle, rows, lanes, place)
    self = _adopted(_native.array_parse("x", (("x", handle),)), rows, lanes, place)
    self._doubles = handle
    return self


def _from_host(data: NDArray[Any], row: bool = False) -> Array:
    held = narrowed(data)
    return picked(_created(address_of(held), held, None, row=row), data)


def _from_device(memory: Memory, borrows: bool) -> Array:
    if not memory.size:
        return _from_host(np.empty(memory.shape, memory.dtype))
    check_usable(memory, memory.dtype.alignment)
    device = memory.device or in_place_device()
    is_native = memory.dtype in _NUMBERS
    binding = Binding([memory], device, keeps=borrows and is_native)
    buffer, results = binding.handles[memory], []

    def take(on: _native.Handle) -> None:
        if is_native:
            results.append(_created(buffer, memory, device, *([] if borrows else [on])))
        else:
            data = np.empty(memory.shape, memory.dtype)
            _native.download(on, buffer, address_of(data))
            results.append(_from_host(data))
            results[0]._place.device = device

    binding.run(take, may_borrow_stream=False)
    return results[0]


def _imported(data: object, borrows: bool, row: bool = False) -> Array:
    if isinstance(data, Array):
        return data
    memory = find_memory(data, "the data")
    if memory is None:
        host = np.asarray(data)
    elif isinstance(memory, Foreign) and not memory.device:
        host = memory.on_host()
        if borrows and host.flags.c_contiguous and host.flags.aligned and host.dtype in _NUMBERS:
            return _from_device(memory, borrows)
    else:
        return _from_device(memory, borrows)
    return _from_host(host, row and host.ndim == 1)


def array(data: object, *, device: Device | str | None = None) -> Array:
    """A copy of any array, nested list or number. float64 becomes float32, and int64 must fit int32."""
    result = _imported(data, borrows=False)
    if device is not None:
        result = copy.copy(result)
        result._place = place_after([result._place], device_of([result._place], device))
    return result


def from_dlpack(data: object) -> Array:
    """As array(), but in place where that can be: leave the data unchanged until all results have been evaluated."""
    return _imported(data, borrows=True)


# ---- Building on arrays ----


def built(handle: _native.Handle, operands: Sequence[object], has_lanes: bool = False) -> Array:
    """The result of an operation. It has the axes of an operand with as many rows."""
    arrays = [operand for operand in operands if isinstance(operand, Array)]
    _, length, size, flags = _native.array_describe(handle)
    like = (each._rows for each in arrays if each._rows and math.prod(each._rows) == length)
    rows = () if flags & _CONSTANT else next(like, (length,))
    lanes = (size,) if has_lanes or size > 1 else ()
    return _adopted(handle, rows, lanes, place_after(each._place for each in arrays))


def operand(value: object, row: bool = False) -> Operand:
    """A finite number stays a literal, which compiles nothing when it changes."""
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if isinstance(value, numbers.Real):
        number = float(value)
        if abs(number) <= float(np.finfo(np.float32).max):
            return number
        value = np.float32(number if math.isnan(number) else math.copysign(math.inf, number))
    return _imported(value, borrows=False, row=row)


def handle_of(value: Operand) -> _native.Handle:
    return value._handle if isinstance(value, Array) else _native.array_number(value)


def applied(operation: str | _native.Handle, operands: Sequence[Operand], has_lanes: bool = False) -> Array:
    return built(_native.array_apply(operation, tuple(map(handle_of, operands))), operands, has_lanes)


def check_broadcast(name: str, arrays: Sequence[Array]) -> None:
    """Refuses what the library would combine otherwise than NumPy does."""
    has_lanes = any(each._lanes for each in arrays)
    is_ambiguous = has_lanes and any(each._rows and not each._lanes for each in arrays)
    rows = {each._rows for each in arrays} - {()}
    lanes = {each._lanes for each in arrays} - {(), (1,)}
    if is_ambiguous or len(rows) > 1 or len(lanes) > 1:
        hint = ". a[:, None] gives each row's number to all its lanes" if is_ambiguous else ""
        raise ValueError(f"{name}: cannot combine the shapes {' and '.join(str(a.shape) for a in arrays)}{hint}")


def _counted(operands: Sequence[Operand]) -> list[Operand]:
    """Masks take the type of any other array, and are otherwise int32."""
    others = (each.dtype for each in operands if isinstance(each, Array) and each.dtype != np.bool_)
    dtype = next(others, np.dtype(np.int32))
    return [each.astype(dtype) if is_mask(each) else each for each in operands]


def _is_integers(value: object) -> TypeGuard[Array]:
    return isinstance(value, Array) and value.dtype.kind in "iu" and not value._is_normalized


def _widened(name: str, value: Operand, given: Sequence[object]) -> Operand:
    """A NumPy integer has a say in the result's type, as a Python one has not."""
    if not _is_integers(value):
        return value
    scalars = [each for each in given if isinstance(each, np.integer)]
    dtype = np.result_type(value.dtype, *(each.dtype for each in scalars))
    if dtype.itemsize > 4 and dtype.kind != "u" and value.dtype == np.uint32:
        may_be_negative = name == "subtract" or any(each < 0 for each in scalars)
        dtype = np.dtype(np.float32 if may_be_negative else np.uint32)
    elif dtype.itemsize > 4:
        dtype = np.dtype(np.uint32 if dtype.kind == "u" else np.int32)
    return value if dtype == value.dtype else value.astype(dtype)


def _promoted(name: str, operands: list[Operand]) -> list[Operand]:
    """The library would truncate a quotient of integers, and a literal to their type."""
    arrays = [each for each in operands if isinstance(each, Array)]
    if not arrays or not all(map(_is_integers, arrays)):
        return operands
    if name == "divide" or any(isinstance(each, float) for each in operands):
        return [each.astype(np.float32) if isinstance(each, Array) else each for each in operands]
    limits = np.iinfo(np.result_type(*(each.dtype for each in arrays)))
    for each in operands:
        if isinstance(each, int) and not limits.min <= each <= limits.max:
            raise OverflowError(f"{name}: {each} does not fit {limits.dtype}")
    return operands


def _sealed(name: str, operands: list[Operand]) -> list[Operand]:
    """The library computes nested arithmetic in the outermost type, where NumPy wraps each step to its own."""
    dtypes = {each.dtype for each in operands if isinstance(each, Array)}
    # It would compute a narrow operand again even if that was evaluated, from memory that may have changed since.
    if name in _WRAPPING and len(dtypes) == 1 and dtypes.pop().itemsize == 4:
        return operands
    return [each.astype(each.dtype) if _is_integers(each) else each for each in operands]


def _kept_whole(operands: list[Operand]) -> list[Operand]:
    """Outside arithmetic the library takes a literal for a float32, which would round the integers beside it."""
    dtypes = [each.dtype for each in operands if isinstance(each, Array)] or [np.dtype(np.int32)]
    if dtypes[0].kind == "f":
        return operands
    return [_from_host(converted(np.array(each), dtypes[0])) if isinstance(each, int) else each for each in operands]


def _compared(value: object, others: Sequence[object]) -> object:
    """NumPy rounds a Python number to the type of the halves that it is compared with."""
    if not (type(value) in (int, float) and any(getattr(each, "dtype", None) == np.float16 for each in others)):
        return value
    with np.errstate(over="ignore"):
        return np.array(value, np.float16)[()]


def _operands(values: Sequence[object]) -> list[Operand]:
    # Beside an array with lanes, one axis of host data is a row, as in NumPy.
    is_row = any(value._lanes if isinstance(value, Array) else len(getattr(value, "shape", ())) > 1 for value in values)
    operands = [array(each) if isinstance(each, bool | np.bool_) else operand(each, is_row) for each in values]
    # One lane of a picture has two axes of rows, and so must another array of its shape.
    tables = {each.shape for each in operands if isinstance(each, Array) and len(each._rows) > 1 and not each._lanes}
    return [
        each._viewed(each.shape, ()) if isinstance(each, Array) and each._lanes and each.shape in tables else each
        for each in operands
    ]


def elementwise(name: str, *values: object) -> Array:
    operands = _operands([_compared(each, values) for each in values] if name in _COMPARISONS else values)
    arrays = [each for each in operands if isinstance(each, Array)]
    check_broadcast(name, arrays)
    has_lanes, first = any(each._lanes for each in arrays), int(name == "select")
    if name in _COMPARISONS:
        return as_mask(applied(name, operands, has_lanes).astype(np.uint8))
    if all(map(is_mask, operands[first:])):
        if name in _OF_MASKS:
            return as_mask(applied(_OF_MASKS[name], operands, has_lanes))
        if name in _WRAPPING:
            raise TypeError(f"{name} does not take bool: use astype(), or the operators & | ^ ~")
    operands[first:] = [_widened(name, each, values[first:]) for each in _counted(operands[first:])]
    if name == "select":
        return applied(name, operands[:1] + _kept_whole(operands[1:]), has_lanes)
    return applied(name, _sealed(name, _promoted(name, operands) if name in _ARITHMETIC else operands), has_lanes)


def _logical(name: str, *values: object) -> Array:
    masks = _operands(values)
    if not all(map(is_mask, masks)):
        raise TypeError("for lazy arrays, & | ^ and ~ take only bool")
    return elementwise(name, *masks)


# ---- Evaluating ----


def evaluate_on(device: Device | str | None, arrays: Sequence[Array]) -> Device:
    places = [each._place for each in arrays]
    chosen = device_of(places, device) or host_device()
    _native.array_evaluate(chosen.stream._handle, tuple(each._handle for each in arrays))
    bind(places, chosen)
    return chosen


def evaluate(*arrays: Array, device: Device | str | None = None) -> None:
    """Computes several arrays, and what they share only once. On a GPU the work is only queued."""
    if not all(isinstance(each, Array) for each in arrays):
        raise TypeError("evaluate() takes lazy arrays, each as an argument of its own")
    chosen = evaluate_on(device, arrays)
    if chosen._has_host_memory:
        chosen.stream.synchronize()
