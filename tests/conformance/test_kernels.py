"""The cases of kernels.jsonl, through the command, on every back end."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from check import Mismatch, Runner

CASES = [json.loads(line) for line in Path(__file__).with_name("kernels.jsonl").read_text("utf-8").splitlines()]


def named(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["name"])


@named(CASES)
def test_case(case, device, build, tmp_path):
    try:
        Runner(str(build / "weft"), device, tmp_path).kernels(case)
    except Mismatch as mismatch:
        if device in ("webgpu", "gles") and "this device lacks WEFT_CAP_" in str(mismatch):
            pytest.skip(str(mismatch))
        raise


@named([case for case in CASES if "error_line" not in case])
def test_case_has_ptx(case, build, tmp_path):
    """`make test` then assembles it."""
    source = tmp_path / "case.weft"
    source.write_text(case["source"], "utf-8")
    ptx = Path(os.environ.get("WEFT_TEST_PTX_DIR") or tmp_path) / f"conformance-{case['name']}.ptx"
    subprocess.run([build / "weft", "emit", source, "--target", "ptx", "--out", ptx], check=True)
    assert ".entry" in ptx.read_text()
