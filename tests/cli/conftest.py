import os
import re
import subprocess

import pytest


def skip_if_lacking(done):
    """Only the two back ends that lack features of the language may refuse a test's kernel."""
    if lack := re.search(r" for (webgpu|gles): .*this device (lacks WEFT_CAP_\w+)", done.stderr):
        pytest.skip(" ".join(lack.groups()))


class Command:
    """Runs `weft` in an empty folder. Data handling is the same on every device, so the default here is interp."""

    def __init__(self, path, folder):
        self.path, self.folder = path, folder

    def __call__(self, *words, status=0, env=None, **options):
        environment = {**os.environ, "WEFT_DEVICE": "interp", **(env or {})}
        done = subprocess.run(
            [self.path, *map(str, words)],
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=60,
            **options,
        )
        if status == 0:
            skip_if_lacking(done)
        # The sanitizers exit with 1 too.
        assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
        assert done.returncode in (status if isinstance(status, tuple) else (status,)), done.stderr
        assert done.returncode == 0 or "error: " in done.stderr
        return done

    def run(self, source, *words, size=1, **options):
        (self.folder / "k.weft").write_text(source)
        return self("run", "k.weft", "--size", size, *words, **options)

    def convert(self, element, value, out="out.npy", declare="", **options):
        """Binds `value` to a buffer that the kernel leaves alone, and saves it."""
        source = f"{declare} kernel void k({element} *x) {{}}"
        return self.run(source, "--arg", f"x={value}", "--out", f"x={out}", **options)

    def refuses(self, element, value, *phrases, **options):
        message = self.convert(element, value, status=1, **options).stderr
        for phrase in (f"'x' ({element} *)", *phrases):
            assert phrase in message


@pytest.fixture
def weft(build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(build / "weft", tmp_path)


@pytest.fixture
def run():
    """Runs an example on a device."""

    def run_example(program, *words, device, folder=None):
        environment = {**os.environ, "WEFT_DEVICE": device}
        done = subprocess.run([program, *words], env=environment, cwd=folder, capture_output=True, text=True)
        skip_if_lacking(done)
        assert done.returncode == 0, done.stderr
        return done

    return run_example
