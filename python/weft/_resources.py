"""Memory that stays on a device between calls."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._device import Device
from ._dtypes import SCALARS, DType, address_of, converted
from ._export import Exportable, Readable
from ._memory import Own, host_data

# For each type of channel: the weft_storage with one channel, and what kernels read unless told otherwise.
_STORAGES = {
    "uint8": (1, "float"),
    "int8": (1, "int"),
    "uint16": (4, "float"),
    "int16": (4, "int"),
    "int32": (7, "int"),
    "uint32": (7, "uint"),
    "float16": (10, "float"),
    "float32": (13, "float"),
}
_CHANNELS = (1, 2, 4)
_TEXELS = {"float": np.float32, "int": np.int32, "uint": np.uint32}
_LONGEST_SIDE = 1 << 20


def layout_of(shape: int | Sequence[int], dtype: DTypeLike) -> tuple[tuple[int, ...], DType]:
    """The axes of a type such as a float4's go at the end of the shape, as in NumPy."""
    whole = np.dtype(dtype)
    extents = tuple(map(operator.index, shape if isinstance(shape, Sequence) else [shape]))
    if any(extent <= 0 for extent in extents):
        raise ValueError(f"a buffer cannot have the shape {extents}: each extent must be at least 1")
    if whole.hasobject or not whole.base.isnative or not (whole.base.names or whole.base in SCALARS):
        raise TypeError(f"a buffer cannot hold {whole}")
    return extents + whole.shape, whole.base


class _Resource(Readable):
    device: Device
    _handle: _native.Handle

    def numpy(self) -> NDArray[Any]:
        """Waits for the device's own stream, and gives a copy."""
        result = np.empty(self.shape, self.dtype)
        _native.download(self.device.stream._handle, self._handle, address_of(result))
        return result

    def write(self, data: object) -> None:
        """Replaces the contents with host data of the same shape, after the work on the device's own stream."""
        source = converted(host_data(data, "the data"), self.dtype)
        if source.shape != self.shape:
            raise ValueError(f"the data has shape {source.shape}, but must have {self.shape}")
        _native.upload(self.device.stream._handle, self._handle, address_of(source))

    def _as_own(self) -> Own:
        return Own(self.dtype, self.shape, self.device, lambda _: self._handle, is_writable=True)

    def __repr__(self) -> str:
        return f"<weft.{type(self).__name__} {self.shape} of {self.dtype} on {self.device}>"


class Buffer(_native.Resident, _Resource, Exportable):
    """A copy of host data on a device, for any pointer parameter that its type and shape suit."""

    def __init__(self, data: object, dtype: DTypeLike | None = None, *, device: Device | str | None = None) -> None:
        source = host_data(data, "the data")
        source = converted(source, source.dtype.newbyteorder("=") if dtype is None else np.dtype(dtype).base)
        self._allocate(source.shape, source.dtype, device, address_of(source))

    @classmethod
    def zeros(
        cls, shape: int | Sequence[int], dtype: DTypeLike = np.float32, *, device: Device | str | None = None
    ) -> Self:
        self = cls.__new__(cls)
        self._allocate(shape, dtype, device, 0)
        _native.buffer_clear(self.device.stream._handle, self._handle)
        return self

    def _allocate(self, extents: int | Sequence[int], of: DTypeLike, device: Device | str | None, data: int) -> None:
        (shape, dtype), device = layout_of(extents, of), Device(device)
        handle = _native.buffer_create(device._handle, math.prod(shape) * dtype.itemsize, data)
        self._settle(handle, SCALARS.get(dtype, 0), shape[-1] if shape else 0)
        self.shape, self.dtype, self.device, self._handle = shape, dtype, device, handle

    def _weft_memory(self) -> Own:
        return self._as_own()

    def _exported(self) -> tuple[Device, _native.Handle]:
        return self.device, self._handle


class Image(_Resource):
    """A copy of host data as an image: (height, width) or (height, width, channels), with 1, 2 or 4 channels.

    A volume has its depth first. `texel` is the T of image<T>. uint8 and uint16 default to "float", from 0 to 1.
    """

    def __init__(
        self,
        data: object,
        *,
        texel: Literal["float", "int", "uint"] | None = None,
        volume: bool = False,
        device: Device | str | None = None,
    ) -> None:
        source = host_data(data, "the data")
        if source.dtype.name not in _STORAGES:
            raise TypeError(f"an image holds one of {', '.join(_STORAGES)}, not {source.dtype}")
        axes = 3 if volume else 2
        extents, channels = source.shape[:axes], source.shape[axes:] or (1,)
        if len(extents) < axes or len(channels) > 1 or channels[0] not in _CHANNELS:
            raise ValueError(f"expected {axes} axes, and then perhaps 1, 2 or 4 channels, not the shape {source.shape}")
        if not all(1 <= extent <= _LONGEST_SIDE for extent in extents):
            raise ValueError(f"each extent of an image is from 1 to {_LONGEST_SIDE}, but the shape is {source.shape}")
        storage, usual = _STORAGES[source.dtype.name]
        if texel not in (None, usual, "uint" if source.dtype.kind == "u" else usual):
            raise TypeError(f"data of type {source.dtype} cannot be an image<{texel}>")
        source = converted(source, np.dtype(source.dtype.name))
        self.shape, self.dtype, self.device = source.shape, source.dtype, Device(device)
        self._handle = _native.image_create(
            self.device._handle,
            SCALARS[np.dtype(_TEXELS[texel or usual])],
            storage + _CHANNELS.index(channels[0]),
            (*reversed(extents), 0)[:3],
            address_of(source),
        )

    def _weft_image(self) -> Own:
        return self._as_own()
