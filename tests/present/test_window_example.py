"""The window example, judged by screenshots of an Xvfb that is started here."""

import ctypes
import os
import shutil
import struct
import subprocess
import time

import numpy as np
import pytest


@pytest.fixture
def example(build):
    if not (build / "examples/window").exists() or not shutil.which("Xvfb"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the window example needs GLFW, and its test Xvfb")
    return build / "examples/window"


@pytest.fixture
def display(example, tmp_path):
    words = ["Xvfb", "-displayfd", "1", "-screen", "0", "700x400x24", "-fbdir", tmp_path, "-nolisten", "tcp"]
    with subprocess.Popen([*words, "-extension", "GLX", "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def screenshot(folder):
    """The screen is an XWD file. Gives it as RGB."""
    data = (folder / "Xvfb_screen0").read_bytes()
    header = struct.unpack(">25I", data[:100])
    width, height, start = header[4], header[5], header[0] + 12 * header[19]
    return np.frombuffer(data, np.uint8, width * height * 4, start).reshape(height, width, 4)[..., 2::-1].astype(int)


def phase_of(screen, width, height):
    """Where the ripples are in their cycle, or None unless the screen shows them at this size."""
    y, x = np.mgrid[:height, :width]
    angle = 40 * np.hypot(x - width / 2, y - height / 2) / height
    picture = screen[:height, :width]
    basis = np.stack([np.sin(angle).ravel(), -np.cos(angle).ravel()], 1)
    cosine, sine = np.linalg.lstsq(basis, picture[..., 2].ravel() / 127.5 - 1, rcond=None)[0]
    phase = np.arctan2(sine, cosine)
    wave = 0.5 + 0.5 * np.sin(angle - phase)
    expected = 255 * np.stack([x / width, wave * y / height, wave], -1)
    return phase if np.abs(picture - expected).max() < 1 else None


def await_phase(program, folder, width, height, other_than=None):
    deadline = time.monotonic() + 60
    while program.poll() is None and time.monotonic() < deadline:
        phase = phase_of(screenshot(folder), width, height)
        if phase is not None and (other_than is None or abs(np.sin(phase - other_than)) > 0.1):
            return phase
        time.sleep(0.02)
    pytest.fail(f"no new ripples of {width} x {height} were shown")


def resize_only_window(display, width, height):
    xlib = ctypes.CDLL("libX11.so.6")
    xlib.XOpenDisplay.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(xlib.XOpenDisplay(display.encode()))
    unused, windows, count = ctypes.c_ulong(), ctypes.POINTER(ctypes.c_ulong)(), ctypes.c_uint()
    root = ctypes.c_ulong(xlib.XDefaultRootWindow(connection))
    xlib.XQueryTree(connection, root, *map(ctypes.byref, (unused, unused, windows, count)))
    xlib.XResizeWindow(connection, ctypes.c_ulong(windows[count.value - 1]), width, height)
    xlib.XCloseDisplay(connection)


def environment(**names):
    return {name: value for name, value in os.environ.items() if "DISPLAY" not in name} | names


def test_ripples_move_and_follow_the_window(example, root, device, display, tmp_path):
    names = environment(DISPLAY=display, WEFT_DEVICE=device, XDG_SESSION_TYPE="x11", XDG_RUNTIME_DIR=str(tmp_path))
    with subprocess.Popen([example], cwd=root, env=names) as program:
        try:
            first = await_phase(program, tmp_path, 640, 360)
            await_phase(program, tmp_path, 640, 360, other_than=first)
            resize_only_window(display, 200, 390)
            await_phase(program, tmp_path, 200, 390)
        finally:
            program.terminate()
    done = subprocess.run([example, "2"], cwd=root, env=names, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "") and f"Device: {device}" in done.stdout


def test_no_display_is_a_message(example, root):
    done = subprocess.run([example], cwd=root, env=environment(XDG_SESSION_TYPE="x11"), capture_output=True, text=True)
    assert done.returncode == 1 and "cannot open a window" in done.stderr
