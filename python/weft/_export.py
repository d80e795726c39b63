"""What Weft's own arrays share: reading them as NumPy arrays, and giving them away by DLPack."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._device import Device
from ._dtypes import SCALARS, DType
from ._errors import ArgumentError, Error

_COPY, _NO_COPY, _HOST, _UNORDERED = 2, 4, 8, 16  # weft_dlpack_flags
_DLPACK_HOST = (1, 0)
_UNSUPPORTED = 4


class Readable:
    shape: tuple[int, ...]
    dtype: DType

    def numpy(self) -> NDArray[Any]:
        """Waits for the contents, and gives a copy."""
        raise NotImplementedError

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("reading makes a copy. np.from_dlpack() shares memory that is on the host")
        return np.asarray(self.numpy(), dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("it has no axes, and so no length")
        return self.shape[0]


class Exportable(Readable):
    def _exported(self) -> tuple[Device, _native.Handle]:
        """With its work queued on the device's own stream."""
        raise NotImplementedError

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._exported()[0]._dlpack

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        device, handle = self._exported()
        target = tuple(dl_device or device._dlpack)
        if target not in (device._dlpack, _DLPACK_HOST):
            raise BufferError(f"it is on {device}, and cannot be given on DLPack's device {target}")
        if self.dtype not in SCALARS:
            raise BufferError(f"DLPack has no type for {self.dtype}")
        flags = 0 if copy is None else _COPY if copy else _NO_COPY
        if target == _DLPACK_HOST:
            flags |= _HOST
            device.stream.synchronize()  # as the library would, but open to Ctrl-C
        if stream == -1:
            flags |= _UNORDERED
        consumer = stream if stream and not flags & (_HOST | _UNORDERED) else 0
        is_versioned = max_version is not None and max_version[0] >= 1
        try:
            return _native.dlpack_export(
                device.stream._handle, handle, self.shape, SCALARS[self.dtype], consumer, flags, is_versioned
            )
        except Error as error:
            if isinstance(error, ArgumentError) or error.status == _UNSUPPORTED:
                raise BufferError(str(error)) from error
            raise
