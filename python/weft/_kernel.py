"""Kernels in the C dialect. Calling one starts in native/launcher.c, which comes back here for all that is unusual."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _native, _pickling
from ._binding import Binding, choose_device
from ._device import Device, Stream
from ._memory import Foreign, Memory
from ._parameters import Parameter, Type, checked_size

StrPath = str | os.PathLike[str]
Accepted = int | float | bytes | Memory

_ON_HOST, _NOWHERE = -1, -2  # native.h's places


class Kernel(_native.Launcher):
    """A kernel, which is checked now and compiled for each device when it first runs there.

    kernel(*arguments, size=n) runs one thread for each point of `size`, which is x or (x, y) or (x, y, z). Arrays are
    used in place, and choose the device. With arrays on the host, the results are in them when the call returns. With
    PyTorch's or CuPy's on a GPU, the kernel is queued on their current stream. It also takes `device` and `stream`.

    `name` picks one of several kernels (default: the last), and `path` names the source in messages and for #include.
    With no source, the file at `path` is read. With `validate`, each call waits and raises a ValidationError for an
    access out of range or a failed assertion. The other options are those of weft_kernel_desc.
    """

    name: str
    parameters: tuple[Parameter, ...]

    def __init__(
        self,
        source: str | bytes | None = None,
        *,
        name: str | None = None,
        path: StrPath | None = None,
        defines: Mapping[str, str | float | None] | None = None,
        include_directories: Iterable[StrPath] = (),
        device: Device | str | None = None,
        precise: bool = False,
        fast_math: bool = False,
        unchecked: bool = False,
        validate: bool = False,
    ) -> None:
        if hasattr(self, "_module"):
            raise TypeError("a kernel cannot be initialised twice")
        if source is None and path is not None:
            source = Path(path).read_bytes()
        if not isinstance(source, str | bytes):
            raise TypeError(f"Kernel() needs source as a string, or else path=, but was given {type(source).__name__}")
        if isinstance(include_directories, str | os.PathLike):
            raise TypeError("include_directories must be a list of folders")
        directories = tuple(os.path.abspath(directory) for directory in include_directories)
        self._source, self._device, self._options = source, device, (fast_math, unchecked, validate)
        self._validate = validate
        self._keywords = {
            "name": name,
            "path": path and os.path.abspath(path),
            "defines": dict(defines or {}),
            "include_directories": directories,
            "device": device and str(device),
            "precise": precise,
            "fast_math": fast_math,
            "unchecked": unchecked,
            "validate": validate,
        }
        self._module = _native.module_parse(
            source.encode() if isinstance(source, str) else source,
            None if path is None else os.fspath(path),
            tuple(_definition(*item) for item in (defines or {}).items()),
            directories,
            precise,
        )
        self.name, declared = _native.module_signature(self._module, name)
        known: dict[int, Type] = {}
        self.parameters = tuple(Parameter(self.name, word, Type(address, known)) for word, address in declared)
        self._compiled: dict[Device, _native.Handle] = {}
        self._set_parameters([parameter._shortcut() for parameter in self.parameters])

    def compile(self, device: Device | str | None = None) -> None:
        """Compiles it now, rather than at its first call on that device."""
        self._compiled_for(Device(self._device if device is None else device))

    def __repr__(self) -> str:
        return f"<weft.Kernel {self._signature()}>"

    def __getstate__(self) -> dict[str, Any]:
        return _pickling.pack({"source": self._source, **self._keywords})

    def __setstate__(self, state: dict[str, Any]) -> None:
        Kernel.__init__(self, **_pickling.unpack(state, "Kernel"))

    def _signature(self) -> str:
        return f"{self.name}({', '.join(map(repr, self.parameters))})"

    def _compiled_for(self, device: Device) -> _native.Handle:
        if device in self._compiled:
            return self._compiled[device]
        compiled = _native.kernel_compile(device._handle, self._module, self.name, *self._options)
        return self._compiled.setdefault(device, compiled)

    def _accept(self, arguments: Sequence[object]) -> list[Accepted]:
        if len(arguments) != len(self.parameters):
            raise TypeError(
                f"kernel {self._signature()} takes {len(self.parameters)} arguments, but was given {len(arguments)}"
            )
        return [parameter._accept(value) for parameter, value in zip(self.parameters, arguments, strict=True)]

    def _pack(self, index: int, value: object) -> Accepted:
        return self.parameters[index]._accept(value)

    def _launch(
        self,
        *arguments: object,
        size: object = None,
        device: Device | str | None = None,
        stream: Stream | None = None,
        **others: object,
    ) -> None:
        if others or size is None:
            mistake = f"takes its arguments by position, not as {next(iter(others))}=" if others else "needs size="
            raise TypeError(f"kernel {self._signature()} {mistake}")
        extents, accepted = checked_size(size), self._accept(arguments)
        memories = [argument for argument in accepted if isinstance(argument, Memory)]
        chosen = choose_device(memories, self._device if device is None else device, stream)
        if 0 in extents:
            return
        check_not_empty(memories)
        compiled = self._compiled_for(chosen)
        binding = Binding(memories, chosen)
        if device is None and stream is None and not (self._validate or binding.is_staged):
            self._remember_route(memories, chosen, compiled)
        handles = tuple(binding.handles[each] if isinstance(each, Memory) else each for each in accepted)
        with chosen._stream_apart() if self._validate and not stream else contextlib.nullcontext(stream) as queue:
            binding.run(lambda on: _native.dispatch(on, compiled, extents, handles), queue, waits=self._validate)

    def _remember_route(self, memories: Sequence[Memory], device: Device, compiled: _native.Handle) -> None:
        """Lets later calls take the short way, if their arrays' place alone led to this device."""
        places = {_place_of(memory) for memory in memories} or {_NOWHERE}
        if len(places) == 1:
            waits = device._has_host_memory
            self._add_route(places.pop(), compiled, device.stream._handle, device._cuda_streams, waits)


def _place_of(memory: Memory) -> int | None:
    if not isinstance(memory, Foreign):
        return None
    return memory.device.index if memory.device else _ON_HOST


def check_not_empty(memories: Iterable[Memory]) -> None:
    for memory in memories:
        if not memory.size:
            raise ValueError(f"{memory.title} is empty, which only a call whose size is 0 may be given")


def _definition(name: str, value: str | float | None) -> str:
    return name if value is None else f"{name}={int(value) if isinstance(value, bool | np.bool_) else value}"
