"""gpu.js kernels."""

from __future__ import annotations

import copy
import json
import numbers
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _native, _pickling
from ._binding import Binding, choose_device
from ._device import Device
from ._dtypes import SCALARS, DType, address_of, converted, narrowed
from ._export import Readable
from ._memory import Foreign, Memory, Own, check_usable, find_memory, host_data
from ._parameters import checked_size

if TYPE_CHECKING:
    from ._native import JsValue, Size

_ARRAY, _IMAGE, _BUFFER = 4, 5, 7  # weft_js_kind
_MOST_NUMBERS = (1 << 31) - 1

_instances: dict[Device, _native.Handle] = {}


class JsImage:
    """Marks uint8 RGBA of shape (height, width, 4), top row first, as what gpu.js calls an image."""

    def __init__(self, pixels: object) -> None:
        self.pixels = np.ascontiguousarray(host_data(pixels, "the image"))
        if self.pixels.dtype != np.uint8 or self.pixels.ndim not in (3, 4) or self.pixels.shape[-1] != 4:
            raise ValueError(f"an image is (height, width, 4) of uint8, not {self.pixels.shape} of {self.pixels.dtype}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.pixels,)


class JsTexture(Readable):
    """A result that stays on the device. It is an argument to other gpu.js kernels, and a read-only one to any."""

    def __init__(self, device: Device, handle: _native.Handle) -> None:
        self.device, self._handle = device, handle
        kind, sizes, components = _native.texture_describe(handle)
        self._is_image = kind == _IMAGE
        self.shape = tuple(extent for extent in (*reversed(sizes), 4 if self._is_image else components) if extent)
        self.dtype = np.dtype(np.uint8 if self._is_image else np.float32)

    def numpy(self) -> NDArray[Any]:
        """Waits for it, and gives a copy."""
        result = np.empty(self.shape, self.dtype)
        self.device.stream.synchronize()
        _native.texture_read(self._handle, address_of(result), result.nbytes)
        return result

    def __repr__(self) -> str:
        return f"<weft.JsTexture {self.shape} of {self.dtype} on {self.device}>"

    def _weft_memory(self) -> Own:
        if self._is_image:
            raise TypeError("it is an image, whose rows are upside down on the device: pass its numpy()")
        return Own(self.dtype, self.shape, self.device, lambda _: _native.texture_buffer(self._handle), False)


class JsKernel:
    """A gpu.js kernel from its text. `output` is x or (x, y) or (x, y, z), and `settings` are gpu.js's, by its names.

    A call gives a NumPy array as [z][y][x], or with `pipeline` a JsTexture. A kernel map gives a dict of those. Host
    data is copied to the device, which is that of any other arguments or else the default.
    """

    def __init__(
        self,
        source: str,
        *,
        output: Size | None = None,
        constants: Mapping[str, object] | None = None,
        pipeline: bool = False,
        device: Device | str | None = None,
        **settings: object,
    ) -> None:
        settings = copy.deepcopy(settings)
        pipeline = bool(settings.pop("outputToTexture", False)) or pipeline  # gpu.js's older names
        older_output = settings.pop("dimensions", None)
        self._source, self._pipeline, self._device = source, pipeline, device
        size = older_output if output is None else output
        self._output = None if size is None else checked_size(size)
        self._constants = {name: _copied(value, f"constant '{name}'") for name, value in (constants or {}).items()}
        self._settings = settings
        self._json = json.dumps({**settings, "immutable": True})  # a result is a value, whatever is called later
        self._compiled: dict[Device, _native.Handle] = {}
        self._lock = threading.Lock()

    def __call__(self, *arguments: object, output: Size | None = None) -> Any:
        extents = self._output if output is None else checked_size(output)
        if extents is None:
            raise TypeError("a gpu.js kernel needs output=, when it is made or when it is called")
        accepted = [_accepted(value, f"argument {index}") for index, value in enumerate(arguments, 1)]
        memories = [each for each in accepted if isinstance(each, Memory)]
        devices = [each.device for each in accepted if isinstance(each, JsTexture)]
        device = choose_device(
            memories, next(iter(devices), None) if self._device is None else self._device, None, Device
        )
        for other in devices:
            if other is not device:
                raise ValueError(f"the kernel runs on {device}, but was given a texture on {other}")
        binding, kernel = Binding(memories, device), self._compiled_for(device)
        values = tuple(_native_value(each, binding.handles) for each in accepted)
        results = []

        def run(_: _native.Handle) -> None:
            with self._lock:
                _native.js_kernel_configure(kernel, json.dumps({"output": extents}))
                results.append(_native.js_run(kernel, values))

        binding.run(run, may_borrow_stream=False)
        mapped = _native.texture_parts(results[0])
        if "result" in mapped:
            raise ValueError("a sub-kernel cannot have the key 'result', which is the kernel's own")
        textures = {"result": results[0], **mapped}
        parts = {key: JsTexture(device, handle) for key, handle in textures.items()}
        given = parts if self._pipeline else {key: texture.numpy() for key, texture in parts.items()}
        return given if len(given) > 1 else given["result"]

    def _compiled_for(self, device: Device) -> _native.Handle:
        if device not in self._compiled:
            instance = _instances.get(device) or _instances.setdefault(device, _native.js_create(device._handle))
            kernel = _native.js_kernel_create(instance, self._source, self._json)
            for name, value in self._constants.items():
                _native.js_kernel_set_constant(kernel, name, _native_value(value, {}))
            self._compiled.setdefault(device, kernel)
        return self._compiled[device]

    def __getstate__(self) -> dict[str, Any]:
        keywords = {"output": self._output, "constants": self._constants, "pipeline": self._pipeline}
        device = self._device and str(self._device)
        return _pickling.pack({"source": self._source, "device": device, **keywords, **self._settings})

    def __setstate__(self, state: dict[str, Any]) -> None:
        JsKernel.__init__(self, **_pickling.unpack(state, "JsKernel"))


Accepted = float | JsTexture | JsImage | Memory | NDArray[Any]


def _accepted(value: object, title: str) -> Accepted:
    if isinstance(value, JsTexture | JsImage):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Real):
        return float(value)
    memory = find_memory(value, title)
    if memory and not (isinstance(memory, Foreign) and not memory.device):
        if memory.dtype.kind not in "biuf" or memory.dtype.itemsize > 4 or memory.dtype == np.float16:
            raise TypeError(
                f"{title} has type {memory.dtype}. On a device it must be float32, or integers up to 32 bits"
            )
        check_usable(memory, memory.dtype.alignment)
        _check_shape(memory.shape, title)
        return memory
    data = memory.on_host() if isinstance(memory, Foreign) else np.asarray(value)
    if data.dtype.kind == "i" and data.dtype.itemsize > 4 and data.size and data.max() >= 1 << 31 and data.min() >= 0:
        data = converted(data, np.dtype(np.uint32))  # bit patterns, as a list or in NumPy's default type
    data = narrowed(data)
    if not data.shape:
        return float(data)
    _check_shape(data.shape, title)
    return data.astype(np.float32) if data.dtype == np.float16 else data


def _copied(value: object, title: str) -> Accepted:
    """A constant keeps its value, and serves every device."""
    if isinstance(value, JsImage):
        return JsImage(value.pixels.copy())
    is_number = isinstance(value, numbers.Real | np.bool_)
    return _accepted(value if is_number else host_data(value, title).copy(), title)


def _check_shape(shape: Sequence[int], title: str) -> None:
    if not (1 <= len(shape) <= 3 or (len(shape) == 4 and 2 <= shape[-1] <= 4)):
        raise ValueError(f"{title} has shape {shape}, but must have 1 to 3 axes, or a fourth of 2 to 4")
    if not all(1 <= extent <= _MOST_NUMBERS for extent in shape):
        raise ValueError(f"{title} has shape {shape}, but each extent must be from 1 to {_MOST_NUMBERS}")


def _described(kind: int, dtype: DType, shape: Sequence[int], data: int | _native.Handle) -> JsValue:
    sizes = (*reversed(shape[:3]), 0, 0)[:3]
    return kind, 0 if kind == _IMAGE else SCALARS[dtype], sizes, shape[3] if len(shape) > 3 else 0, data


def _native_value(value: Accepted, handles: Mapping[Memory, _native.Handle]) -> JsValue:
    if isinstance(value, JsTexture):
        return value._handle
    if isinstance(value, JsImage):
        return _described(_IMAGE, value.pixels.dtype, value.pixels.shape[:-1], address_of(value.pixels))
    if isinstance(value, Memory):
        return _described(
            _BUFFER, np.dtype(np.uint8) if value.dtype == bool else value.dtype, value.shape, handles[value]
        )
    if isinstance(value, np.ndarray):
        return _described(_ARRAY, value.dtype, value.shape, address_of(value))
    return value
