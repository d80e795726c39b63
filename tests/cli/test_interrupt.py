"""Ctrl-C on the shader back ends, whose mock drivers never finish a kernel."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

# In a process of its own, since this one should keep no driver.
FIND_LOADER = """import ctypes
ctypes.CDLL("libvulkan.so.1")
print(next(line.split(None, 5)[5] for line in open("/proc/self/maps") if "/libvulkan.so" in line), end="")"""


def mock_of(backend, mocks, folder):
    if backend == "vulkan":
        return {"WEFT_VULKAN_LOADER": str(mocks / "libmock_vulkan.so")}
    if backend == "gles":
        return {"WEFT_EGL_LIBRARY": str(mocks / "libfaulty_egl.so")}
    (folder / "libvulkan.so.1").symlink_to(mocks / "libmock_loader.so")
    real = subprocess.run([sys.executable, "-c", FIND_LOADER], capture_output=True, text=True).stdout.strip()
    folders = [str(folder), *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return {"MOCK_REAL_LOADER": real, "LD_LIBRARY_PATH": ":".join(folders)} if real else {}


@pytest.mark.parametrize("backend", ["vulkan", "webgpu", "gles"])
def test_ctrl_c_ends_a_wait_for_the_driver_and_leaves_the_old_file(weft, build, tmp_path_factory, backend):
    folder = tmp_path_factory.mktemp("mock")
    stalled = folder / "stalled"
    Path("k.weft").write_text("kernel void k(int *y) { y[0] = 1; }")
    Path("y.npy").write_text("old")
    with subprocess.Popen(
        [weft.path, "run", "k.weft", "--size=1", f"--device={backend}", "--arg=y=zeros:1", "--out=y=y.npy"],
        env={**os.environ, **mock_of(backend, build / "tests/bin", folder), "MOCK_STALL": str(stalled)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            deadline = time.monotonic() + 120
            while not stalled.exists():
                if process.poll() is not None:  # there is no software driver
                    is_absent = process.returncode == 1 and not os.environ.get("CI")
                    (pytest.skip if is_absent else pytest.fail)(process.stderr.read())
                assert time.monotonic() < deadline
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == -signal.SIGINT
        finally:
            process.kill()
    assert Path("y.npy").read_text() == "old" and sorted(os.listdir()) == ["k.weft", "y.npy"]
