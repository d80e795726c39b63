"""Devices and streams."""

from __future__ import annotations

import atexit
import contextlib
import functools
import os
import threading
import warnings
import weakref
from collections.abc import Iterator
from typing import Any

from . import _native
from ._errors import ArgumentError, Error

LEGACY_STREAM, PER_THREAD_STREAM = 1, 2
_MOST_CUDA_STREAMS = 128

_opened: dict[str | None, Device] = {}


class Device:
    """A back end with an optional index, such as "cpu" or "cuda:1". With no name: $WEFT_DEVICE, else the best there is.

    Each is opened once, and stays open. `stream` is its own stream, which orders all work on Weft's own memory.
    """

    backend: str
    index: int
    model: str
    stream: Stream
    _handle: _native.Handle
    _has_host_memory: bool
    _dlpack: tuple[int, int]
    _streams: weakref.WeakSet[Stream]
    _cuda_streams: dict[int, _native.Handle]
    _of_thread: threading.local

    def __new__(cls, name: Device | str | None = None) -> Device:
        if isinstance(name, Device):
            return name
        if name is not None and not isinstance(name, str):
            raise TypeError(f"a device is named by a string such as 'cuda:0', not by {type(name).__name__}")
        if name not in _opened:
            _opened[name] = cls._open(name or os.environ.get("WEFT_DEVICE") or None)
        return _opened[name]

    @classmethod
    def _open(cls, name: str | None) -> Device:
        backend, colon, index = (name or "").lower().partition(":")
        if known := _opened.get(f"{backend}:{index if colon else 0}"):
            return known
        self = object.__new__(cls)
        self._handle = _native.device_open(name)
        self.backend, self.model, self._has_host_memory, self._dlpack = _native.device_describe(self._handle)
        self.index = int(index or 0)
        self._streams, self._cuda_streams, self._of_thread = weakref.WeakSet(), {}, threading.local()
        self.stream = object.__new__(Stream)._adopt(self, _native.device_stream(self._handle))
        return _opened.setdefault(str(self), self)

    def synchronize(self) -> None:
        """Waits for every stream that Weft has used here, PyTorch's and CuPy's too, and raises the first failure."""
        for handle in [*(stream._handle for stream in list(self._streams)), *self._cuda_streams.copy().values()]:
            _native.wait(handle)

    @contextlib.contextmanager
    def _stream_apart(self) -> Iterator[Stream]:
        """For work that is waited for at once, and whose failure no other thread's wait may take."""
        if not hasattr(self._of_thread, "stream"):
            self._of_thread.stream = Stream(self)
            self._streams.discard(self._of_thread.stream)
        stream = self._of_thread.stream
        stream.wait(self.stream)
        try:
            yield stream
        except BaseException as failure:
            if not isinstance(failure, Error):  # the wait was interrupted
                self.stream.wait(stream)
            raise

    def _wrap_stream(self, cuda_stream: int, owner: object) -> _native.Handle:
        """The wrapper is kept, since releasing one waits. It keeps `owner`, so the address cannot go to another."""
        table = self._cuda_streams
        if found := table.get(cuda_stream):
            return found
        if len(table) >= _MOST_CUDA_STREAMS and (oldest := table.pop(next(iter(table.copy())), None)):
            _native.wait(oldest)
        return table.setdefault(cuda_stream, _native.stream_wrap(self._handle, cuda_stream, owner))

    def __str__(self) -> str:
        return f"{self.backend}:{self.index}"

    def __repr__(self) -> str:
        return f"weft.Device({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (str(self),)


class Stream:
    """A queue of work that runs beside the device's own stream, in no order with it."""

    device: Device
    _handle: _native.Handle

    def __init__(self, device: Device | str | None = None) -> None:
        device = Device(device)
        self._adopt(device, _native.stream_create(device._handle))

    def _adopt(self, device: Device, handle: _native.Handle) -> Stream:
        self.device, self._handle = device, handle
        device._streams.add(self)
        return self

    def synchronize(self) -> None:
        """Waits for its work, and raises the first failure."""
        _native.wait(self._handle)

    def wait(self, other: Stream) -> None:
        """Later work on this stream starts after what is on `other` now. The host does not wait."""
        _native.stream_follow(self._handle, other._handle)

    @property
    def cuda_stream(self) -> int:
        """Its CUstream, as torch.cuda.ExternalStream takes it."""
        return _native.stream_cuda_handle(self._handle)


def devices() -> list[str]:
    """The names of this machine's devices, by back end. `Device()` is the best of them."""
    return [f"{backend}:{index}" for backend, count in _native.backends() for index in range(count)]


def synchronize() -> None:
    """Waits for every device that has been opened."""
    for device in set(_opened.copy().values()):
        device.synchronize()


@functools.cache
def in_place_device() -> Device:
    """The device that works on host memory where it lies."""
    if os.environ.get("WEFT_DEVICE") and Device()._has_host_memory:
        return Device()
    try:
        return Device("cpu")
    except ArgumentError:
        raise
    except Error as error:
        warnings.warn(f"kernels will run on interp, which is slow, since {error}", RuntimeWarning, stacklevel=2)
        return Device("interp")


@functools.cache
def host_device() -> Device:
    """Where work on host data goes if nothing names a device."""
    return Device() if os.environ.get("WEFT_DEVICE") else in_place_device()


@atexit.register
def _finish() -> None:
    """Some drivers crash if the process ends under their work."""
    if _native.begin_exit():
        for device in set(_opened.copy().values()):
            for stream in list(device._streams):
                stream.synchronize()
