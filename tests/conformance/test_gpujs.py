"""The cases of gpujs.jsonl, through the command, on every back end."""

import json
import os
from pathlib import Path

import pytest
from check import Runner

LINES = Path(__file__).with_name("gpujs.jsonl").read_text("utf-8").split("\n")
CASES = [json.loads(line) for line in LINES if line]


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["name"])


VALID = [case for case in CASES if "error_line" not in case]

# A sanitized command starts slowly. It tries a third of the cases, and leaves their PTX to the normal build.
CACHE = Path(os.environ.get("WEFT_TEST_BUILD", "build")) / "CMakeCache.txt"
IS_BRIEF = (
    CACHE.exists() and "WEFT_SANITIZE:STRING=\n" not in CACHE.read_text() and not os.environ.get("WEFT_TEST_FULL")
)


@named(VALID[::3] if IS_BRIEF else VALID)
def test_case(case, device, build, tmp_path):
    Runner(str(build / "weft"), device, tmp_path).gpujs(case)


@named([case for case in CASES if "error_line" in case])
def test_refusal(case, build, tmp_path):
    """No device has a part in it."""
    Runner(str(build / "weft"), "interp", tmp_path).gpujs(case)


@named(VALID[:1] if IS_BRIEF else VALID)
def test_case_has_ptx(case, build, tmp_path):
    """`make test` then assembles it."""
    runner = Runner(str(build / "weft"), "interp", tmp_path)
    (tmp_path / "case.js").write_bytes(case["source"].encode())
    ptx = Path(os.environ.get("WEFT_TEST_PTX_DIR") or tmp_path).resolve() / f"gpujs-{case['name']}.ptx"
    words = ["emit", "case.js", "--target", "ptx", "--out", str(ptx), "--size", ",".join(map(str, case["output"]))]
    runner.call([*words, *runner.bind("arg", case["args"]), *runner.bind("const", case.get("constants", {}))])
    assert ".entry" in ptx.read_text()
