"""The lists in pins/ hold all that a release has promised. Running this file only adds what is new.

python3 tests/abi/pins.py [BUILD_FOLDER]
"""

import re
import sys
from pathlib import Path

import surface_c
import surface_command
import surface_python

ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path(__file__).resolve().parent / "pins"
UPDATE = "python3 tests/abi/pins.py"
HEADING = f"# Programs rely on each line here, so none may change or go. `{UPDATE}` adds what is new.\n"
SURFACES = {
    "c": lambda build: surface_c.read(ROOT / "include"),
    "mpi": lambda build: surface_c.read(ROOT / "mpi/include", ROOT / "include"),
    "command": surface_command.read,
    "environment": lambda build: surface_command.read_environment(ROOT, build),
    "python": lambda build: surface_python.read(ROOT / "python/weft"),
}
# Like descriptors, these may grow: only Weft makes them, and it gives them out one by one.
OWNED_STRUCTS = ("weft_simple_node", "weft_simple_operation")


def load(path):
    return dict(line.split(": ", 1) for line in path.read_text().splitlines() if not line.startswith("#"))


def save(path, entries):
    """By name, with a struct's fields after it in their own order."""

    def place(key):
        kind, name = key.split(" ", 1)
        return (name.partition(".")[0], 1) if kind == "field" else (name, 0)

    path.write_text(HEADING + "".join(f"{key}: {entries[key]}\n" for key in sorted(entries, key=place)))


def numbers(description):
    return [int(word) for word in re.findall(r"\b\d+\b", description)]


def can_grow(struct, pinned):
    return f"field {struct}.struct_size" in pinned or struct in OWNED_STRUCTS


def is_compatible_change(key, new, pinned):
    kind, name = key.split(" ", 1)
    if kind == "struct":
        (old_size, old_alignment), (size, alignment) = numbers(pinned[key]), numbers(new)
        return can_grow(name, pinned) and size > old_size and alignment == old_alignment
    return kind == "family" and set(pinned[key].split()) < set(new.split())


def is_compatible_addition(key, new, pinned):
    kind, name = key.split(" ", 1)
    owner = name.rpartition(".")[0]
    if kind == "field" and f"struct {owner}" in pinned:
        return can_grow(owner, pinned) and numbers(new)[-1] >= numbers(pinned[f"struct {owner}"])[0]
    return not (kind == "parameter" and f"name {owner}" in pinned and new.endswith("required"))


def used_reserves(pinned, found):
    """From each `reserved` field that is gone to the new field of the same size in its place."""
    uses = {}
    for key, old in pinned.items():
        if key.endswith(".reserved") and key not in found:
            prefix = key.removesuffix("reserved")
            for other, new in found.items():
                spelling, _, offset = new.rpartition(" at ")
                fits = f"{found.get(f'type {spelling}', spelling)} at {offset}" == old
                if fits and other.startswith(prefix) and other not in pinned:
                    uses[key] = other
    return uses


def compare(pinned, found):
    """What would break a program, and what is compatible but not yet listed, as two lists of sentences."""
    uses = used_reserves(pinned, found)
    breaks = [f"{key} is gone" for key in pinned if key not in found and key not in uses]
    unlisted = []
    for key, new in found.items():
        if key in uses.values():
            unlisted.append(f"{key} takes the place of a reserved field: {new}")
        elif key not in pinned:
            (unlisted if is_compatible_addition(key, new, pinned) else breaks).append(f"{key} is new: {new}")
        elif new != pinned[key]:
            change = f"{key} was '{pinned[key]}', and is '{new}'"
            (unlisted if is_compatible_change(key, new, pinned) else breaks).append(change)
    return breaks, unlisted


def complaint(pinned, found):
    """Empty if they agree."""
    breaks, unlisted = compare(pinned, found)
    if breaks:
        return "\n  ".join(["Programs written for a release would break (see docs/compatibility.md):", *breaks])
    if unlisted:
        return "\n  ".join([f"If these are meant to stay for good, list them with `{UPDATE}`:", *unlisted])
    return ""


def update(path, found):
    """Returns whether it could."""
    pinned = load(path)
    breaks, unlisted = compare(pinned, found)
    if breaks:
        print(f"{path.name} is left as it was. {complaint(pinned, found)}", file=sys.stderr)
        return False
    save(path, found)
    for sentence in unlisted:
        print(f"{path.name}: {sentence}")
    return True


if __name__ == "__main__":
    build = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "build").resolve()
    if not (build / "weft").exists():
        sys.exit(f"{build / 'weft'} is missing: run `make` first")
    results = [update(FOLDER / f"{name}.txt", read(build)) for name, read in SURFACES.items()]
    sys.exit(not all(results))
