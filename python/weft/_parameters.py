"""A kernel's parameters, and what each of them accepts."""

from __future__ import annotations

import enum
import functools
import numbers
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._dtypes import DTYPES, DType
from ._memory import Memory, check_usable, find_memory

_GRID_LIMIT = 1 << 32
_WORD = 4


class Kind(enum.IntEnum):
    """weft_kind."""

    SCALAR = 1
    VECTOR = 2
    MATRIX = 3
    ARRAY = 4
    STRUCT = 5
    POINTER = 6
    IMAGE = 7
    VOLUME = 8
    BYTE_BUFFER = 9


class Passing(enum.IntEnum):
    """How native/launcher.c reads an argument."""

    INTEGER = 0
    REAL = 1
    BYTES = 2
    ARRAY = 3
    OTHER = 4


class Type:
    """A copy of a weft_type. `known` holds those of its module that have been read."""

    def __init__(self, address: int, known: dict[int, Type]) -> None:
        known[address] = self
        self.kind, self.name, self.scalar, self.size, self.alignment, self.count, element, self.is_const, members = (
            _native.type_describe(address)
        )
        self.element: Type = (known.get(element) or Type(element, known)) if element else self
        self.members: list[tuple[str, Type, int]] = [
            (name or f"f{index}", known.get(member) or Type(member, known), offset)
            for index, (name, member, offset) in enumerate(members)
        ]

    @functools.cached_property
    def dtype(self) -> DType:
        """With its padding, so a float3 has four floats."""
        if self.kind == Kind.SCALAR:
            return DTYPES[self.scalar]
        if self.kind != Kind.STRUCT:
            inner = self.element.dtype
            return np.dtype((inner.base, (self.size // self.element.size, *inner.shape)))
        names, types, offsets = zip(*self.members, strict=True)
        formats = [np.dtype((t.element.dtype, (t.count,))) if t.kind == Kind.VECTOR else t.dtype for t in types]
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": self.size})

    @functools.cached_property
    def scalars(self) -> frozenset[int]:
        if self.kind == Kind.STRUCT:
            return frozenset().union(*(member.scalars for _, member, _ in self.members))
        return frozenset([self.scalar]) if self.scalar else self.element.scalars

    def number(self, value: Any, title: str) -> int | float:
        dtype = self.dtype
        if isinstance(value, np.ndarray) and not value.shape:
            value = value[()]
        if isinstance(value, numbers.Integral | np.bool_):
            whole = int(value)
            if dtype.kind == "f":
                return whole if abs(whole) < 1 << 63 else float(whole)
            least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
            if not least <= whole <= most:
                raise OverflowError(f"{title} is {whole}, which does not fit '{self.name}'")
            return whole
        if dtype.kind == "f" and isinstance(value, numbers.Real):
            return float(value)
        wanted = "a number" if dtype.kind == "f" else "an integer"
        raise TypeError(f"{title} must be {wanted}, not {type(value).__name__}")

    def pack(self, value: Any, title: str) -> bytes:
        if self.kind == Kind.SCALAR:
            with np.errstate(over="ignore"):
                return np.array(self.number(value, title), self.dtype).tobytes()
        parts = self.members or [("", self.element, i * self.element.size) for i in range(self.count)]
        given_names = value.keys() if isinstance(value, Mapping) else getattr(getattr(value, "dtype", 0), "names", None)
        if given_names is not None and (self.members or isinstance(value, Mapping)):
            names = [name for name, _, _ in self.members]
            if set(given_names) != set(names):
                raise ValueError(f"{title} has the members {list(given_names)}, but '{self.name}' has {names}")
            value = [value[name] for name in names]
        if not (isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim)):
            raise TypeError(f"{title} must be a sequence of {len(parts)} for '{self.name}', not {type(value).__name__}")
        if len(value) != len(parts):
            raise ValueError(f"{title} has {len(value)} items, but '{self.name}' has {len(parts)}")
        packed = bytearray(self.size)
        for index, (name, part, offset) in enumerate(parts):
            item = value[index]
            if not self.members and part.kind == Kind.VECTOR and isinstance(item, np.ndarray):
                item = item[: part.count] if item.shape == part.dtype.shape else item  # without its padding
            packed[offset : offset + part.size] = part.pack(item, f"{title.rstrip(',')}, at {name or index},")
        return bytes(packed)

    def is_held_by(self, memory: Memory) -> bool:
        dtype, shape = self.dtype, memory.shape
        if memory.dtype == dtype.base:
            return shape[max(len(shape) - dtype.ndim, 0) :] == dtype.shape
        # PyTorch has no structured types, so a row of bytes, or of a struct's only scalar, stands for a struct.
        stand_ins = [np.dtype(np.uint8), *(DTYPES[scalar] for scalar in self.scalars if len(self.scalars) == 1)]
        is_row = bool(shape) and shape[-1] * memory.dtype.itemsize == self.size
        return self.kind == Kind.STRUCT and memory.dtype in stand_ins and is_row


class Parameter:
    """`type` is as the source spells it."""

    def __init__(self, kernel: str, name: str, declared: Type) -> None:
        self.name, self.type = name, declared.name
        self._type = declared
        self._title = f"argument '{name}' of kernel '{kernel}'"

    @property
    def dtype(self) -> DType | None:
        """Of the value, or of what it points to: np.zeros(n, dtype) suits a pointer. None for any other resource."""
        return self._type.dtype if self._is_value else self._type.element.dtype if self._is_pointer else None

    def __repr__(self) -> str:
        return f"{self.type}{'' if self.type.endswith('*') else ' '}{self.name}"

    @property
    def _is_value(self) -> bool:
        return self._type.kind < Kind.POINTER

    @property
    def _is_pointer(self) -> bool:
        return self._type.kind == Kind.POINTER

    def _shortcut(self) -> tuple[int, int, int, int, bool]:
        declared, element = self._type, self._type.element
        if declared.kind == Kind.SCALAR:
            return Passing.REAL if declared.dtype.kind == "f" else Passing.INTEGER, 0, 0, 1, False
        if self._is_pointer and element.kind in (Kind.SCALAR, Kind.VECTOR):
            last_extent = element.dtype.shape[0] if element.kind == Kind.VECTOR else 0
            return Passing.ARRAY, element.scalar, last_extent, element.alignment, not declared.is_const
        return Passing.BYTES if self._is_value else Passing.OTHER, 0, 0, 1, False

    def _accept(self, value: object) -> int | float | bytes | Memory:
        if self._type.kind == Kind.SCALAR:
            return self._type.number(value, self._title)
        if self._is_value:
            return self._type.pack(value, self._title)
        if self._type.kind in (Kind.IMAGE, Kind.VOLUME):
            return self._accept_image(value)
        if self._type.kind not in (Kind.POINTER, Kind.BYTE_BUFFER):
            raise TypeError(f"{self._title} has type '{self.type}', which cannot be given from Python")
        memory = find_memory(value, self._title)
        if not memory:
            raise TypeError(f"{self._title} must be an array for '{self.type}', not {type(value).__name__}")
        memory.is_written = not self._type.is_const
        if self._is_pointer:
            self._check_elements(memory)
        elif memory.dtype.hasobject or memory.size % _WORD:
            raise ValueError(f"{self._title} must be whole words of 4 bytes, but is {memory.shape} of {memory.dtype}")
        check_usable(memory, self._type.element.alignment if self._is_pointer else _WORD)
        return memory

    def _accept_image(self, value: Any) -> Memory:
        if not hasattr(value, "_weft_image"):
            raise TypeError(f"{self._title} must be a weft.Image, not {type(value).__name__}")
        memory: Memory = value._weft_image()
        memory.title = self._title
        return memory

    def _check_elements(self, memory: Memory) -> None:
        element = self._type.element
        if element.is_held_by(memory):
            return
        wanted = element.dtype
        if memory.dtype != wanted.base:
            order = "" if memory.dtype.isnative else ", whose bytes are swapped"
            raise TypeError(
                f"{self._title} has type {memory.dtype}{order}, but '{self.type}' needs {wanted.base}. "
                "A kernel works in place, so convert the array first"
            )
        padding = ", since a 3-vector is padded to 4" if "3" in element.name and wanted.shape[-1] == 4 else ""
        extents = ", ".join(map(str, wanted.shape))
        raise ValueError(f"{self._title} has shape {memory.shape}, but '{self.type}' needs (..., {extents}){padding}")


def checked_size(size: Any) -> tuple[int, ...]:
    try:
        extents = tuple(map(operator.index, size if isinstance(size, tuple | list) else [size]))
    except TypeError:
        raise TypeError(f"size must be an integer, or a tuple of one to three, not {size!r}") from None
    if not 1 <= len(extents) <= 3 or not all(0 <= extent < _GRID_LIMIT for extent in extents):
        raise ValueError(f"size must have one to three extents, each from 0 to {_GRID_LIMIT - 1}, not {size!r}")
    return extents
