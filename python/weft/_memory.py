"""One description for every kind of array. Other libraries are recognised without being imported."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._device import LEGACY_STREAM, Device
from ._dtypes import DTYPES, SCALARS, DType, address_of

_DLPACK_CPU, _DLPACK_CUDA, _DLPACK_PINNED, _DLPACK_MANAGED = 1, 2, 3, 13
_TORCH_DTYPES = {f"torch.{dtype}": dtype for dtype in SCALARS}

_native.register_numpy(np.ndarray)
_registered: set[type] = set()


class Memory:
    """An array, wherever it lies. `title` names it in messages, and `is_written` is what its user will do."""

    title = "the array"
    is_written = False
    is_writable = True
    is_contiguous = True
    address = 0
    device: Device | None = None

    def __init__(self, dtype: DType, shape: tuple[int, ...]) -> None:
        self.dtype, self.shape = dtype, shape
        self.size = math.prod(shape) * dtype.itemsize


class Own(Memory):
    """Weft's own. With no device, it goes where it is needed. `handle_on` may queue work on the device's stream."""

    def __init__(
        self,
        dtype: DType,
        shape: tuple[int, ...],
        device: Device | None,
        handle_on: Callable[[Device], _native.Handle],
        is_writable: bool,
    ) -> None:
        super().__init__(dtype, shape)
        self.device, self.handle_on, self.is_writable = device, handle_on, is_writable


class Foreign(Memory):
    """Another library's, which `owner` keeps alive. With no device it is on the host, and otherwise on CUDA."""

    # Whether its library's later work, and its reuse, follow what is put in current_stream().
    is_stream_ordered = False
    owner: Any

    def current_stream(self) -> tuple[int, object]:
        """The CUstream, which is never 0, and what keeps that alive."""
        assert self.device
        return self.device.stream.cuda_stream, None

    def prepare(self) -> None:
        """Comes before each use."""

    def on_host(self) -> NDArray[Any]:
        raise NotImplementedError

    def _alias(self, strides: tuple[int, ...] | None) -> NDArray[Any]:
        if not self.size:
            return np.empty(self.shape, self.dtype)
        interface = {"version": 3, "data": (self.address, True), "shape": self.shape, "typestr": self.dtype.str}
        interface["strides"] = strides and tuple(stride * self.dtype.itemsize for stride in strides)
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self.owner))


class _NumPy(Foreign):
    def __init__(self, array: NDArray[Any]) -> None:
        masked = sys.modules.get("numpy.ma")
        if masked and isinstance(array, masked.MaskedArray):
            raise TypeError("it is a masked array, whose mask would be ignored: pass its filled() or its data")
        super().__init__(array.dtype, array.shape)
        self.owner, self.address = array, address_of(array)
        self.is_contiguous, self.is_writable = array.flags.c_contiguous, array.flags.writeable

    def prepare(self) -> None:
        if address_of(self.owner) != self.address or self.owner.nbytes < self.size:
            raise ValueError(f"{self.title} has been resized")

    def on_host(self) -> NDArray[Any]:
        return np.asarray(self.owner)


class _Torch(Foreign):
    is_stream_ordered = True

    def __init__(self, torch: Any, tensor: Any) -> None:
        if tensor.requires_grad and torch.is_grad_enabled():
            raise ValueError(
                "it requires grad, and autograd cannot see into Weft: pass its detach(), or make the call under "
                "torch.no_grad() or in a torch.autograd.Function"
            )
        if tensor.layout != torch.strided or tensor.is_nested or tensor.device.type not in ("cpu", "cuda"):
            raise TypeError(f"it is not a dense tensor on the CPU or on CUDA, but {tensor.layout} on {tensor.device}")
        if str(tensor.dtype) not in _TORCH_DTYPES:
            raise TypeError(f"its type is {tensor.dtype}, which Weft lacks")
        if tensor.is_neg():
            raise ValueError("it is a lazily negated view: pass its resolve_neg()")
        super().__init__(_TORCH_DTYPES[str(tensor.dtype)], tuple(tensor.shape))
        self.torch, self.owner = torch, tensor
        self.address, self.is_contiguous = tensor.data_ptr(), tensor.is_contiguous()
        if self.size and not self.address:
            raise TypeError("it is a tensor with no memory of its own")
        if tensor.device.type == "cuda":
            self.device = Device(f"cuda:{tensor.device.index}")
        kind = type(tensor)
        if kind not in _registered and kind in (torch.Tensor, torch.nn.Parameter):
            _registered.add(kind)
            with contextlib.suppress(AttributeError, ValueError):  # another version only lacks the short way
                api, note_changes = kind.__dlpack_c_exchange_api__, torch._C._increment_version
                _native.register_torch(kind, api, torch.is_grad_enabled, note_changes)

    def current_stream(self) -> tuple[int, object]:
        stream = self.torch.cuda.current_stream(self.owner.device.index)
        return stream.cuda_stream or LEGACY_STREAM, stream

    def prepare(self) -> None:
        if self.owner.data_ptr() != self.address or self.owner.numel() * self.dtype.itemsize < self.size:
            raise ValueError(f"{self.title} has been resized, or given other memory")
        if self.is_written and not self.owner.is_inference():
            self.torch.autograd.graph.increment_version(self.owner)

    def on_host(self) -> NDArray[Any]:
        return self._alias(tuple(self.owner.stride()))


class _CuPy(Foreign):
    is_stream_ordered = True

    def __init__(self, cupy: Any, array: Any) -> None:
        super().__init__(array.dtype, array.shape)
        self.cupy, self.owner = cupy, array
        self.address, self.is_contiguous = array.data.ptr, array.flags.c_contiguous
        self.device = Device(f"cuda:{array.data.device_id}")
        if type(array) is cupy.ndarray and cupy.ndarray not in _registered:
            _registered.add(cupy.ndarray)
            _native.register_cupy(cupy.ndarray, cupy.cuda.get_current_stream)

    def current_stream(self) -> tuple[int, object]:
        stream = self.cupy.cuda.get_current_stream(self.owner.data.device_id)
        return stream.ptr or LEGACY_STREAM, stream


class _DLPack(Foreign):
    def __init__(self, source: Any) -> None:
        place, ordinal = source.__dlpack_device__()
        stream = None
        if place in (_DLPACK_CUDA, _DLPACK_MANAGED):
            self.device = Device(f"cuda:{ordinal}")
            stream = self.device.stream.cuda_stream
        elif place not in (_DLPACK_CPU, _DLPACK_PINNED):
            raise TypeError(f"it is neither on the CPU nor on CUDA, but on DLPack's device type {int(place)}")
        try:
            self.owner = source.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:
            self.owner = source.__dlpack__(stream=stream)
        self.address, scalar, shape, self.strides, self.is_writable = _native.dlpack_describe(self.owner)
        if not scalar:
            raise TypeError("its elements have a type that Weft lacks")
        super().__init__(DTYPES[scalar], shape)
        self.is_contiguous = not self.size or all(
            shape[axis] == 1 or stride == math.prod(shape[axis + 1 :]) for axis, stride in enumerate(self.strides or ())
        )

    def on_host(self) -> NDArray[Any]:
        return self._alias(self.strides)


def _recognise(value: Any) -> Memory | None:
    if isinstance(value, np.ndarray):
        return _NumPy(value)
    if hasattr(type(value), "_weft_memory"):
        own: Memory = value._weft_memory()
        return own
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return _Torch(torch, value)
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return _CuPy(cupy, value)
    if hasattr(value, "__dlpack__"):
        return _DLPack(value)
    try:
        exported = None if isinstance(value, np.generic) else memoryview(value)
    except TypeError:
        return None
    return None if exported is None else _NumPy(np.asarray(exported))


def find_memory(value: object, title: str) -> Memory | None:
    """None for what is not an array, such as a list or a number."""
    try:
        memory = _recognise(value)
    except (TypeError, ValueError) as error:
        if type(error) in (TypeError, ValueError):
            error.args = (f"{title}: {error}",)
        raise
    if memory:
        memory.title = title
    return memory


def host_data(value: object, title: str) -> NDArray[Any]:
    """Any array or nested list on the host, as a NumPy array that may share its memory."""
    memory = find_memory(value, title)
    if not isinstance(memory, Foreign):
        return np.asarray(value)
    if memory.device:
        raise ValueError(f"{title} must be on the host, but is on {memory.device}")
    return memory.on_host()


def check_usable(memory: Memory, alignment: int) -> None:
    """That it can be used where it lies."""
    if not memory.is_contiguous:
        raise ValueError(
            f"{memory.title} is not contiguous in C order: pass its ascontiguousarray() or contiguous(), "
            "which is a copy"
        )
    if memory.size and memory.address % alignment:
        raise ValueError(f"{memory.title} starts at {memory.address:#x}, which is not aligned to {alignment} bytes")
    if memory.is_written and not memory.is_writable:
        raise ValueError(
            f"{memory.title} is read-only, so its parameter must be a pointer to const, or else it needs a copy"
        )
