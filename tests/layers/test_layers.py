"""Holds the tree to the table of folders in docs/architecture.md, by what each file includes and links to."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SRC = ROOT / "src"
TABLE = re.search(r"^\| Folder \| Job \|\n(\|.*\n)+", (ROOT / "docs/architecture.md").read_text(), re.M)[0]
LAYERS = re.findall(r"^\| `([\w/]+)` \|", TABLE, re.M)
OUTSIDE = ["include", "cli", "mpi", "python", "examples", "bench"]


def code_under(folder):
    return sorted(path for path in folder.rglob("*") if path.suffix in (".c", ".h", ".def", ".cpp", ".cu"))


def name_of(path):
    return str(path.relative_to(ROOT))


def rank_of(path):
    """The row of the innermost folder round a file of src/ that has one."""
    folders = [str(folder) for folder in path.relative_to(SRC).parents]
    return next((LAYERS.index(folder) for folder in folders if folder in LAYERS), None)


def included_from_src(path):
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', path.read_text(), re.M):
        for folder in (path.parent, SRC):
            header = Path(os.path.normpath(folder / name))
            if header.is_file():
                if SRC in header.parents:
                    yield header
                break


def test_the_table_has_every_folder_and_no_other():
    assert [name_of(path) for path in code_under(SRC) if rank_of(path) is None] == []
    assert [layer for layer in LAYERS if not (SRC / layer).is_dir()] == []


def test_no_file_includes_a_later_layer():
    uses = [(path, header) for path in code_under(SRC) for header in included_from_src(path)]
    assert any(rank_of(header) < rank_of(path) for path, header in uses)
    assert [(name_of(path), name_of(header)) for path, header in uses if rank_of(header) > rank_of(path)] == []


def test_no_file_links_to_a_later_layer(build):
    """Includes cannot show this, since the public headers declare functions of every layer."""
    folder = build / "src/CMakeFiles/weft_objects.dir"
    sources = {f"{path.relative_to(SRC)}.o": path for path in SRC.rglob("*.c")}
    listing = subprocess.check_output(["nm", "--extern-only", "--portability", "-A", *sources], cwd=folder, text=True)
    symbols = [(sources[file], name, kind) for file, name, kind in re.findall(r"^(.+): (\S+) (\w)", listing, re.M)]
    homes = {name: path for path, name, kind in symbols if kind != "U"}
    uses = [(path, name) for path, name, kind in symbols if kind == "U" and name in homes]
    assert any(rank_of(homes[name]) < rank_of(path) for path, name in uses)
    assert [(name_of(path), name) for path, name in uses if rank_of(homes[name]) > rank_of(path)] == []


def test_the_rest_includes_only_public_headers():
    paths = [path for folder in OUTSIDE for path in code_under(ROOT / folder)]
    uses = {(name_of(path), name_of(header)) for path in paths for header in included_from_src(path)}
    assert uses == {("cli/formats/json.h", "src/base/json.h")}
