"""What the Python tests share. WEFT_TEST_BUILD names the build folder; tests/support/harness.h has the rest."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
REQUIRED = os.environ.get("WEFT_TEST_DEVICES", "").replace(",", " ").split()


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("WEFT_TEST_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    for name in ("WEFT_DEVICE", "WEFT_CACHE", "WEFT_LOG"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def device_listing(build, private_environment):
    return subprocess.run([build / "weft", "devices"], capture_output=True, text=True, check=True)


@pytest.fixture(scope="session", params=REQUIRED or ["interp", "cpu", "cuda"])
def device(request, device_listing):
    """Each back end in turn."""
    listed = [line.split()[0] for line in device_listing.stdout.splitlines()]
    if request.param not in listed:
        reason = [line for line in device_listing.stderr.splitlines() if line.startswith(request.param)]
        (pytest.fail if REQUIRED else pytest.skip)(" ".join(reason) or f"no {request.param}")
    return request.param
