"""What the Python tests share. WEFT_TEST_BUILD names the build folder; tests/support/harness.h has the rest."""

import itertools
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
REQUIRED = os.environ.get("WEFT_TEST_DEVICES", "").replace(",", " ").split()
BUILD = Path(os.environ.get("WEFT_TEST_BUILD", ROOT / "build")).resolve()
CMAKE_CACHE = BUILD / "CMakeCache.txt"
IS_SANITIZED = CMAKE_CACHE.exists() and "WEFT_SANITIZE:STRING=\n" not in CMAKE_CACHE.read_text()
SHADER_BACKENDS = ["vulkan", "webgpu", "gles"]
EVERY_BACKEND = ["interp", "cpu", "cuda", *([] if IS_SANITIZED else SHADER_BACKENDS)]
VULKAN_LAYER = Path("/usr/share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json")
SOFTWARE_SHARE = 3


def device_of(item):
    return item.callspec.params.get("device") if hasattr(item, "callspec") else None


def pytest_collection_modifyitems(config, items):
    """A software driver starts slowly, so each gets all of conformance, none of cli, and its share of the rest."""
    if os.environ.get("WEFT_TEST_ONLY_ON_DEVICES"):
        items[:] = [item for item in items if device_of(item) in REQUIRED]
    if os.environ.get("WEFT_TEST_FULL") or config.option.keyword:
        return
    turns = {backend: itertools.count(start) for start, backend in enumerate(SHADER_BACKENDS)}

    def is_kept(item):
        backend = device_of(item)
        if backend not in turns or item.path.parent.name == "conformance":
            return True
        return item.path.parent.name != "cli" and next(turns[backend]) % SOFTWARE_SHARE == 0

    items[:] = filter(is_kept, items)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session", autouse=True)
def private_environment(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["CUDA_CACHE_DISABLE"] = "1"
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    os.environ.setdefault("GALLIVM_PERF", "nopt")
    os.environ.setdefault("VK_LAYER_SETTINGS_PATH", str(ROOT / "tests/support/vk_layer_settings.txt"))
    for name in ("WEFT_DEVICE", "WEFT_CACHE", "WEFT_LOG"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def device_listing(build, private_environment):
    return subprocess.run([build / "weft", "devices"], capture_output=True, text=True, check=True)


@pytest.fixture(scope="session", params=REQUIRED or EVERY_BACKEND)
def device(request, device_listing):
    """Each back end in turn."""
    listed = [line.split()[0] for line in device_listing.stdout.splitlines()]
    if request.param not in listed:
        reason = [line for line in device_listing.stderr.splitlines() if line.startswith(request.param)]
        (pytest.fail if REQUIRED else pytest.skip)(" ".join(reason) or f"no {request.param}")
    return request.param


@pytest.fixture(autouse=True)
def llvm_memo(request, monkeypatch):
    """Only for a test on each back end in turn, so that the others find LLVM as a user's program does."""
    if "device" in request.fixturenames and "WEFT_TEST_LLVM_MEMO" in os.environ and "WEFT_LLVM" not in os.environ:
        monkeypatch.setenv("WEFT_LLVM", os.environ["WEFT_TEST_LLVM_MEMO"])


@pytest.fixture(autouse=True)
def vulkan_validation(request, monkeypatch):
    """Only for a test on that back end, since the layer is slow to load."""
    is_wanted = "device" in request.fixturenames and request.getfixturevalue("device") == "vulkan"
    if is_wanted and "WEFT_VULKAN_LAYER" not in os.environ and (os.environ.get("CI") or VULKAN_LAYER.exists()):
        monkeypatch.setenv("WEFT_VULKAN_LAYER", "VK_LAYER_KHRONOS_validation")
