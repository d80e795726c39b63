"""Output files are checked before the kernel runs, and replaced whole or not at all."""

import contextlib
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ENDLESS = "kernel void k(int n, volatile int *x, int *y) { while (x[0] == 0) y[0]++; }"
TWO = "kernel void k(int *x, int *y) { x[0] = 1; y[0] = 300; }"


@pytest.mark.parametrize(
    ("outs", "status", "phrase"),
    [
        (["x=absent/x.npy"], 1, "No such file"),
        (["x=folder.npy"], 1, "it is a folder"),
        (["x=x.txt"], 1, "(.npy, .csv, .tsv, .png)"),
        (["x=x.json"], 1, "(.npy, .csv, .tsv, .png)"),
        (["x="], 1, "(.npy, .csv, .tsv, .png)"),
        (["x=x.png"], 1, "no width and height"),
        (["n=n.npy"], 1, "'n' (int): only a buffer"),
        (["z=z.npy"], 1, "no parameter 'z'"),
        (["x=a.npy", "y=./a.npy"], 1, "already the file for 'x'"),
        (["a.npy"], 2, "needs NAME=FILE"),
    ],
)
def test_outputs_are_checked_before_the_run(weft, outs, status, phrase):
    Path("folder.npy").mkdir()
    words = ["--arg=n=1", "--arg=x=zeros:1", "--arg=y=zeros:1", *(f"--out={out}" for out in outs)]
    assert phrase in weft.run(ENDLESS, *words, status=status).stderr
    assert sorted(os.listdir()) == ["folder.npy", "k.weft"]


def test_one_failed_output_leaves_all_as_they_were(weft):
    Path("x.npy").write_text("old")
    weft.run(TWO, "--arg=x=zeros:1", "--arg=y=zeros:1,1", "--out=x=x.npy", "--out=y=y.png", status=1)
    assert Path("x.npy").read_text() == "old" and sorted(os.listdir()) == ["k.weft", "x.npy"]


@pytest.mark.parametrize("name", ["out.npy", "out.png"])
def test_failed_write_leaves_the_old_file(weft, name):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    np.save("x.npy", np.random.default_rng(1).random((100, 100)))
    Path(name).write_text("old")
    weft.refuses("float", "x.npy", f"cannot write {name}: File too large", out=name, preexec_fn=limit_file_size)
    assert Path(name).read_text() == "old" and sorted(os.listdir()) == ["k.weft", name, "x.npy"]


def test_input_can_be_replaced_and_keeps_its_link_and_mode(weft):
    np.save("real.npy", np.int32([5, 6]))
    os.chmod("real.npy", 0o640)
    os.symlink("real.npy", "link.npy")
    done = weft.run(TWO, "--arg=x=link.npy", "--arg=y=[0]", "--out=x=link.npy", "--out=x=a=b.npy", umask=0o022)
    assert done.stdout == ""
    assert np.load("real.npy").tolist() == np.load("a=b.npy").tolist() == [1, 6]
    assert os.path.islink("link.npy")
    assert [os.stat(name).st_mode & 0o777 for name in ("real.npy", "a=b.npy")] == [0o640, 0o644]


@pytest.mark.parametrize("words", [["--out=/dev/full"], []])
def test_full_disk_is_an_error(weft, words):
    Path("k.weft").write_text(TWO)
    with open("/dev/full", "w") as full:
        done = subprocess.run([weft.path, "emit", "k.weft", "--target=ir", *words], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left on device" in done.stderr


def test_prints_that_cannot_be_written_are_an_error(weft):
    Path("k.weft").write_text('kernel void k(int *y) { print("hello"); }')
    Path("y.npy").write_text("old")
    with open("/dev/full", "w") as full:
        words = [weft.path, "run", "k.weft", "--size=1", "--device=interp", "--arg=y=[1]", "--out=y=y.npy"]
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left on device" in done.stderr
    assert Path("y.npy").read_text() == "old"


def test_ctrl_c_ends_an_endless_kernel_and_leaves_the_old_file(weft):
    Path("k.weft").write_text(ENDLESS)
    Path("y.npy").write_text("old")
    words = ["--size=1", "--device=interp", "--arg=n=1", "--arg=x=zeros:1", "--arg=y=zeros:1", "--out=y=y.npy"]
    with subprocess.Popen(
        [weft.path, "run", "k.weft", *words],
        env={**os.environ, "WEFT_TRACE": "trace.json"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            # The trace tells when the kernel has been compiled, which is as it starts.
            trace = Path("trace.json")
            deadline = time.monotonic() + 60
            while not (trace.exists() and '"compile"' in trace.read_text()):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == -signal.SIGINT
        finally:
            process.kill()
    assert Path("y.npy").read_text() == "old" and sorted(os.listdir()) == ["k.weft", "trace.json", "y.npy"]


def is_saving(process):
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if descriptor.readlink().parent == Path.cwd() and descriptor.stat().st_size > 1000:
                return True
    return False


def test_a_command_killed_while_it_saves_leaves_only_the_old_file(weft):
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no unnamed files")
    Path("k.weft").write_text("kernel void k(float *y) {}")
    Path("y.csv").write_text("old")
    words = ["--size=1", "--device=interp", "--arg=y=zeros:20000000", "--out=y=y.csv"]
    with subprocess.Popen([weft.path, "run", "k.weft", *words]) as process:
        while not is_saving(process):
            assert process.poll() is None
            time.sleep(0.001)
        process.kill()
    assert Path("y.csv").read_text() == "old" and sorted(os.listdir()) == ["k.weft", "y.csv"]
