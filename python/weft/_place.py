"""Which device a lazy array belongs to. Evaluating one also binds the host data that it was built on to that device."""

from __future__ import annotations

from collections.abc import Iterable

from ._device import Device


class Place:
    """`sources` are those of the operands that evaluation has yet to bind. A free array, such as a constant from the
    host, serves any device as an operand."""

    __slots__ = ("device", "is_free", "sources")

    def __init__(self, device: Device | None, sources: Iterable[Place] = (), is_free: bool = False) -> None:
        self.device, self.sources, self.is_free = device, tuple(sources), is_free


def _only_device(places: Iterable[Place], device: Device | str | None = None) -> Device | None:
    found = {place.device for place in places if place.device} | (set() if device is None else {Device(device)})
    if len(found) > 1:
        raise ValueError(f"the arrays are on different devices: {' and '.join(sorted(map(str, found)))}")
    return found.pop() if found else None


def _with_sources(places: Iterable[Place]) -> set[Place]:
    found, pending = set(), list(places)
    while pending:
        if (place := pending.pop()) not in found:
            found.add(place)
            pending += place.sources
    return found


def place_after(operands: Iterable[Place], device: Device | str | None = None) -> Place:
    """Of a result. It looks no further than the operands, so that building a long expression takes linear time."""
    bound = [place for place in operands if place.device or not place.is_free]
    sources = (place for place in bound if place.sources or not place.device)
    return Place(_only_device(bound, device), sources, is_free=not bound)


def device_of(places: Iterable[Place], device: Device | str | None = None) -> Device | None:
    return _only_device(_with_sources(places), device)


def bind(places: Iterable[Place], device: Device) -> None:
    for place in _with_sources(places):
        place.device, place.sources = device, ()
