"""Brings the arrays of one call to one device, and orders the call with their streams."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from . import _native
from ._device import PER_THREAD_STREAM, Device, Stream, host_device
from ._memory import Foreign, Memory, Own

_WIDEST_ALIGNMENT = 16


def choose_device(
    memories: Sequence[Memory],
    device: Device | str | None,
    stream: Stream | None = None,
    for_host: Callable[[], Device] = host_device,
) -> Device:
    if stream is not None and not isinstance(stream, Stream):
        raise TypeError(
            f"expected a weft.Stream, not {type(stream).__name__}. A call follows PyTorch's and CuPy's current streams"
        )
    claims = [] if device is None else [("the device that was asked for is", Device(device))]
    claims += [("the stream is on", stream.device)] if stream else []
    claims += [(f"{memory.title} is on", memory.device) for memory in memories if memory.device]
    for words, other in claims[1:]:
        if other is not claims[0][1]:
            raise ValueError(f"{claims[0][0]} {claims[0][1]}, but {words} {other}")
    foreign = {memory.device: memory for memory in memories if isinstance(memory, Foreign)}
    if None in foreign and len(foreign) > 1:
        on_host, (gpu, on_gpu) = foreign.pop(None), foreign.popitem()
        raise ValueError(f"{on_host.title} is on the host, but {on_gpu.title} is on {gpu}")
    if claims:
        return claims[0][1]
    return for_host() if memories else Device()


class Binding:
    """A handle for each memory. Host memory is copied there and back around each run if the device cannot reach it.

    With `keeps`, the handles keep foreign memory alive, as they must if they outlast the call.
    """

    def __init__(self, memories: Sequence[Memory], device: Device, keeps: bool = False) -> None:
        self.device = device
        self.handles: dict[Memory, _native.Handle] = {}
        self.foreign = [memory for memory in memories if isinstance(memory, Foreign)]
        self._has_own = len(self.foreign) < len(memories)
        self._uploads: list[tuple[_native.Handle, int]] = []
        self._must_wait = any(not (memory.device and memory.is_stream_ordered) for memory in self.foreign)
        for memory in memories:
            if isinstance(memory, Own):
                self.handles[memory] = memory.handle_on(device)
            elif not isinstance(memory, Foreign):
                raise TypeError(f"{memory.title} is a graph's scratch, which only that graph's steps can use")
        self.is_staged = not device._has_host_memory and any(not memory.device for memory in self.foreign)
        if self.is_staged:
            self._stage()
            return
        for memory in self.foreign:
            # A wait may be interrupted, and the work then outlives the call.
            owner = memory.owner if keeps or self._must_wait else None
            self.handles[memory] = _native.buffer_wrap(device._handle, memory.address, memory.size, owner)

    def _stage(self) -> None:
        """Arrays that overlap share one copy, so that they overlap on the device too."""
        groups: list[list[Foreign]] = []
        ends: list[int] = []
        for memory in sorted(self.foreign, key=lambda memory: memory.address):
            if not groups or memory.address >= ends[-1]:
                groups.append([])
                ends.append(0)
            groups[-1].append(memory)
            ends[-1] = max(ends[-1], memory.address + memory.size)
        for group, end in zip(groups, ends, strict=True):
            start = group[0].address
            base = start - start % _WIDEST_ALIGNMENT if group[-1].address != start else start
            whole = _native.buffer_create(self.device._handle, end - base, 0)
            self._uploads.append((_native.buffer_view(whole, start - base, end - start), start))
            for memory in group:
                self.handles[memory] = _native.buffer_view(whole, memory.address - base, memory.size)

    def run(
        self,
        work: Callable[[_native.Handle], object],
        stream: Stream | None = None,
        waits: bool = False,
        may_borrow_stream: bool = True,
    ) -> None:
        """Calls `work` with a stream that is ordered, both ways, with the current stream of every foreign array."""
        for memory in self.foreign:
            memory.prepare()
        others = dict(memory.current_stream() for memory in self.foreign if memory.device)
        chosen = (stream or self.device.stream)._handle
        is_alone = not (stream or self._has_own or self._must_wait or PER_THREAD_STREAM in others)
        if len(others) == 1 and is_alone and may_borrow_stream:
            chosen = self.device._wrap_stream(*others.popitem())

        if stream and self._has_own:
            stream.wait(self.device.stream)
        for other in others:
            _native.stream_follow_cuda(chosen, other)
        for handle, address in self._uploads:
            _native.upload(chosen, handle, address)
        work(chosen)
        for other in others:
            _native.stream_precede_cuda(chosen, other)
        if waits or self._must_wait or (self.device._has_host_memory and not stream):
            _native.wait(chosen)
        for memory in self.foreign if self.is_staged else ():
            if memory.is_written:
                _native.download(chosen, self.handles[memory], memory.address)
