"""The package comes from the build tree. CUDA is the mock driver, unless WEFT_TEST_DEVICES asks for the real one."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("WEFT_TEST_BUILD", Path(__file__).resolve().parents[2] / "build")).resolve()
sys.path.insert(0, str(BUILD / "python"))
if "cuda" not in os.environ.get("WEFT_TEST_DEVICES", ""):
    os.environ["WEFT_CUDA_DRIVER"] = str(BUILD / "tests/bin/libmock_cuda.so")


@pytest.fixture
def script(tmp_path):
    """Runs Python source in a process of its own, with `np`, `weft` and a `saxpy` at hand."""

    def run(source, **environment):
        path = tmp_path / "script.py"
        path.write_text(f"import numpy as np, weft\nfrom kernels import *\n{textwrap.dedent(source)}")
        search = os.pathsep.join([str(BUILD / "python"), str(Path(__file__).parent)])
        environment = {**os.environ, "PYTHONPATH": search, "OPENBLAS_NUM_THREADS": "1", **environment}
        words = [sys.executable, "-B", "-X", "dev", path]
        return subprocess.run(words, env=environment, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture
def long_ways(monkeypatch):
    """A list that gains an item for each call that the extension hands back to the package."""
    import weft

    calls, general = [], weft.Kernel._launch
    monkeypatch.setattr(weft.Kernel, "_launch", lambda *a, **k: calls.append(None) or general(*a, **k))
    return calls
