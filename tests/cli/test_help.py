"""--help, the manual page and docs/command.md say the same."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

COMMANDS = ["devices", "run", "eval", "emit", "graph"]


def terms(text):
    return re.findall(r"^  ([-:][-\w]+)", text, re.MULTILINE)


def test_version(weft, root):
    version = re.search(r"project\(weft VERSION (\S+)", (root / "CMakeLists.txt").read_text())[1]
    assert weft("--version").stdout == f"weft {version}\n"


def test_help_manual_page_and_docs_agree(weft, root):
    overview = weft("--help").stdout
    assert re.findall(r"^  weft (\w+)", overview, re.MULTILINE) == COMMANDS
    page = weft("--man").stdout.replace("\\-", "-")
    listed = set(terms(overview))
    for name in COMMANDS:
        text = weft(name, "--help").stdout
        assert text == weft("help", name).stdout
        section = re.search(rf"^\.SS {name}\n(.*?)^\.S", page, re.MULTILINE | re.DOTALL)[1]
        assert re.findall(r"\\fB([-\w]+)", section) == [term for term in terms(text) if term[0] == "-"]
        assert ("--target" in text) == (name == "emit")
        listed |= set(terms(text))
    assert {"--size", "-D", "--version", ":decimal"} <= listed
    manual = (root / "docs/command.md").read_text()
    assert [term for term in listed if f"`{term}" not in manual or f"\\fB{term}" not in page] == []
    assert set(re.findall(r"`(--[a-z-]+)", manual)) <= listed


def test_the_examples_in_help_run(weft, root):
    shutil.copytree(root / "examples/graph", ".", dirs_exist_ok=True)
    Path("saxpy.weft").write_text("kernel void k(float a, const float *x, float *y) { y[0] = a * x[3]; }")
    Path("table.csv").write_text("id,mass\n7,1\n8,2\n9,3\n")
    shown = [weft(*shlex.split(weft(name, "-h").stdout.splitlines()[-1])[1:]).stdout for name in COMMANDS[1:]]
    assert Path("y.csv").read_text().startswith("8.0\n") and Path("y.npy").exists()
    assert "[2, 5, 10]" in shown[1] and ".target sm_90" in shown[2]


@pytest.mark.skipif(not shutil.which("groff"), reason="groff is not installed")
def test_manual_page_is_valid_roff(weft):
    words = ["groff", "-man", "-ww", "-Tascii", "-P-cbou"]
    done = subprocess.run(words, input=weft("--man").stdout, capture_output=True, text=True, check=True)
    assert done.stderr == "" and "--arg 'x=[1,2,3,4]'" in " ".join(done.stdout.split())
