"""What a kernel is pickled as: its constructor's arguments, with a version. Every later release reads each version."""

from pickle import UnpicklingError
from typing import Any

VERSION = 1


def pack(arguments: dict[str, Any]) -> dict[str, Any]:
    return {"version": VERSION, "arguments": arguments}


def unpack(state: dict[str, Any], kind: str) -> dict[str, Any]:
    if state.get("version") != VERSION:
        raise UnpicklingError(
            f"this weft.{kind} was pickled in format version {state.get('version')}, "
            f"and this release reads up to version {VERSION}"
        )
    return dict(state["arguments"])
