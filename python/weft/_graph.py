"""Compute graphs: calls that are written down once, fused and planned, and then launched as one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._binding import Binding, choose_device
from ._device import Device, Stream
from ._kernel import Accepted, Kernel, check_not_empty
from ._memory import Memory, check_usable, find_memory
from ._parameters import checked_size
from ._resources import layout_of

if TYPE_CHECKING:
    from ._native import Size


class Scratch:
    """One of a graph's own buffers. Each launch finds its contents unspecified, and fusion may do away with it."""

    def __init__(self, token: object, shape: int | Sequence[int], dtype: DTypeLike) -> None:
        self._token = token  # of its graph, which it would otherwise keep alive in a cycle
        self.shape, self.dtype = layout_of(shape, dtype)

    def _weft_memory(self) -> Memory:
        return _ScratchUse(self)


class _ScratchUse(Memory):
    def __init__(self, scratch: Scratch) -> None:
        super().__init__(scratch.dtype, scratch.shape)
        self.scratch = scratch


class Node:
    """A step of a graph, by which a replay's numbers can be changed."""

    def __init__(self, kernel: Kernel | None, arguments: list[Accepted], size: tuple[int, ...]) -> None:
        self._kernel, self._arguments, self._size = kernel, arguments, size


class Graph:
    """Steps take effect as if in the order of their addition. Their arrays are used in place at every launch."""

    def __init__(self) -> None:
        self._nodes: list[Node] = []
        self._token = object()

    def scratch(self, shape: int | Sequence[int], dtype: DTypeLike = np.float32) -> Scratch:
        return Scratch(self._token, shape, dtype)

    def add(self, kernel: Kernel, *arguments: object, size: Size) -> Node:
        """Adds the call kernel(*arguments, size=size)."""
        if not isinstance(kernel, Kernel):
            raise TypeError(f"expected a weft.Kernel, not {type(kernel).__name__}")
        return self._append(Node(kernel, kernel._accept(arguments), checked_size(size)))

    def clear(self, array: object) -> Node:
        """Adds a step that sets the array to zero."""
        memory = find_memory(array, "the array to clear")
        if not memory or memory.dtype.hasobject or not memory.is_writable:
            raise TypeError(f"expected a writable array of numbers, not this {type(array).__name__}")
        memory.is_written = True
        check_usable(memory, 1)
        return self._append(Node(None, [memory], ()))

    def compile(self, device: Device | str | None = None) -> Replay:
        """For the device of its arrays, as a call would choose it. Later steps are not part of the result."""
        return Replay(list(self._nodes), device)

    def _append(self, node: Node) -> Node:
        memories = [argument for argument in node._arguments if isinstance(argument, Memory)]
        check_not_empty(memories)
        for memory in memories:
            if isinstance(memory, _ScratchUse) and memory.scratch._token is not self._token:
                raise ValueError(f"{memory.title} is the scratch of another graph")
        self._nodes.append(node)
        return node


class Replay:
    """A compiled graph. Calling it launches every step, with the ordering and waiting of a kernel's call."""

    def __init__(self, nodes: Sequence[Node], device: Device | str | None) -> None:
        kernels = [node._kernel for node in nodes if node._kernel]
        uses = [argument for node in nodes for argument in node._arguments if isinstance(argument, Memory)]
        memories = [memory for memory in uses if not isinstance(memory, _ScratchUse)]
        if device is None:
            device = next((kernel._device for kernel in kernels if kernel._device is not None), None)
        self.device = choose_device(memories, device)
        self._binding = Binding(memories, self.device, keeps=True)
        self._validates = any(kernel._validate for kernel in kernels)

        graph = _native.graph_create()
        scratch: dict[Scratch, int] = {}

        def native(argument: Accepted) -> int | float | bytes | _native.Handle:
            if not isinstance(argument, _ScratchUse):
                return self._binding.handles[argument] if isinstance(argument, Memory) else argument
            if argument.scratch not in scratch:
                scratch[argument.scratch] = _native.graph_add_buffer(graph, argument.size)
            return scratch[argument.scratch]

        self._ids: dict[Node, int] = {}
        for node in nodes:
            arguments = tuple(map(native, node._arguments))
            if node._kernel:
                compiled = node._kernel._compiled_for(self.device)
                self._ids[node] = _native.graph_add_kernel(graph, compiled, node._size, arguments)
            else:
                _native.graph_add_clear(graph, arguments[0])
        self._handle = _native.graph_compile(graph, self.device._handle)

    def __call__(self, *, stream: Stream | None = None) -> None:
        if stream is not None:
            choose_device([], self.device, stream)
        self._binding.run(lambda on: _native.replay_launch(self._handle, on), stream, waits=self._validates)

    def set_argument(self, node: Node, name: str, value: object) -> None:
        """Gives a parameter that is not an array another value, for every later launch."""
        number, kernel = self._find(node)
        for index, parameter in enumerate(kernel.parameters):
            if parameter.name == name and parameter._is_value:
                accepted = parameter._accept(value)
                assert not isinstance(accepted, Memory)
                _native.replay_set_arg(self._handle, number, index, accepted)
                return
        raise ValueError(f"kernel {kernel._signature()} has no parameter '{name}' that takes a value")

    def set_size(self, node: Node, size: Size) -> None:
        _native.replay_set_grid(self._handle, self._find(node)[0], checked_size(size))

    def describe(self) -> str:
        """The plan in words: what was fused, and why the rest was not."""
        return _native.replay_describe(self._handle)

    def _find(self, node: Node) -> tuple[int, Kernel]:
        if node not in self._ids or not node._kernel:
            raise ValueError("the node is not one of this replay's kernels")
        return self._ids[node], node._kernel
