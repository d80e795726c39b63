"""Commands, options and their errors."""

import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

SAXPY = "kernel void saxpy(float a, const float *x, float *y) { uint i = dispatch_id().x; y[i] += a * x[i]; }"
ARGS = ["--arg", "a=2", "--arg", "x=[1,2,3,4]", "--arg", "y=[10,20,30,40]"]


def test_devices_lists_what_device_accepts(weft):
    lines = weft("devices").stdout.splitlines()
    assert [line.split()[0] for line in lines if line.endswith("(default)")] == ["interp"]
    for line in lines:
        assert "[12, 24, 36, 48]" in weft.run(SAXPY, *ARGS, "--device", line.split()[0], size=4).stdout


def test_devices_still_lists_when_the_default_is_wrong(weft):
    done = weft("devices", env={"WEFT_DEVICE": "abacus"}, status=1)
    assert "interp" in done.stdout and "abacus" in done.stderr


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("", "give a command"),
        ("frobnicate", "unknown command 'frobnicate'"),
        ("devices extra", "'extra'"),
        ("run --size 1", "needs a FILE"),
        ("run k.weft", "needs --size"),
        ("run k.weft --size", "--size needs"),
        ("run k.weft --size --validate", "--size needs"),
        ("run k.weft --size -1", "'-1'"),
        ("run k.weft --size 1,2,3,4", "'1,2,3,4'"),
        ("run k.weft --size 4x4", "'4x4'"),
        ("run k.weft --size 4,", "'4,'"),
        ("run k.weft --size 4294967296", "below 2^32"),
        ("run k.weft --size 1 --size 2", "twice"),
        ("run k.weft --size 1 --sizes 2", "'--sizes'"),
        ("run k.weft --size 1 --target ir", "'--target'"),
        ("run k.weft --size 1 --validate=no", "takes no value"),
        ("run k.weft --size 1 --repeat 0", "1 or more"),
        ("run k.weft --size 1 --arg 3", "NAME=VALUE"),
        ("run k.weft other.weft --size 1", "'other.weft'"),
        ("emit k.weft", "needs --target"),
        ("emit k.weft --target cobol", "cobol"),
    ],
)
def test_wrong_usage(weft, line, phrase):
    Path("k.weft").write_text(SAXPY)
    assert phrase in weft(*line.split(), status=2).stderr


@pytest.mark.parametrize(
    ("words", "phrases"),
    [
        (ARGS[:2], ["'x' (const float *)", "'y' (float *)"]),
        ([*ARGS, "--arg", "z=1"], ["no parameter 'z'", "'a' (float)"]),
        ([*ARGS, "--arg", "a=3"], ["'a' (float) is given twice"]),
        ([*ARGS, "--kernel", "other"], ["other", "saxpy"]),
        ([*ARGS, "--device", "abacus"], ["abacus"]),
    ],
)
def test_wrong_names(weft, words, phrases):
    message = weft.run(SAXPY, *words, status=1).stderr
    assert [phrase for phrase in phrases if phrase not in message] == []


def test_source_files_that_cannot_be_used(weft):
    assert "absent.weft" in weft("run", "absent.weft", "--size", 1, status=1).stderr
    assert "known kind (.weft, .js)" in weft("run", "k.py", "--size", 1, status=1).stderr
    assert "kernel" in weft.run("", status=1).stderr


def test_error_in_source_has_place_line_and_caret(weft):
    lines = weft.run("kernel void k(int *x) {\n    x[0] = nothing;\n}\n", status=1).stderr.splitlines()
    assert lines[0].startswith("k.weft:2:12: error: ")
    assert lines[2].index("^") == lines[1].index("nothing")


def test_limits_and_validation_start_with_their_place_too(weft):
    assert weft.run("kernel void k() block_size(2048) {}", status=1).stderr.startswith("k.weft:1:17: error: ")
    done = weft.run("kernel void k(int *x) {\n    x[1] = 0;\n}", "--arg", "x=zeros:1", "--validate", status=1)
    assert re.match(r"k\.weft:2:\d+: error: kernel 'k': index 1 ", done.stderr)


def test_options_in_every_spelling(weft):
    Path("headers").mkdir()
    Path("headers/base.h").write_text("#define BASE 100\n")
    source = """#include "base.h"
        kernel void first(int *x) { x[dispatch_id().x] = BASE + TENS * 10 + ONES; }
        kernel void last(int *x) {}"""
    Path("-k.weft").write_text(source)
    attached = ["--kernel=first", "--size=1", "--arg=x=zeros:1", "-DTENS=2", "-DONES", "-Iheaders", "--", "-k.weft"]
    assert "[121]" in weft("run", *attached).stdout
    apart = ["--arg", "x=zeros:1", "-D", "TENS=3", "-D", "ONES=4", "-I", "headers"]
    assert "[134]" in weft.run(source, *apart, "--kernel", "first").stdout
    assert "[0]" in weft.run(source, *apart).stdout


def test_size_counts_threads_on_each_axis(weft):
    source = "kernel void k(uint3 *x) { x[0] = dispatch_size(); }"
    for size, shown in [("5", "[5, 1, 1]"), ("5,6", "[5, 6, 1]"), ("5,6,7", "[5, 6, 7]"), ("0", "[0, 0, 0]")]:
        assert shown in weft.run(source, "--arg", "x=zeros:1", size=size).stdout


def test_validate_reports_and_saves_nothing(weft, device):
    source = "kernel void stray(int *x) { x[0] = x[4] + 1; }"
    words = ["--arg", "x=zeros:4", "--out", "x=x.npy", "--device", device]
    message = weft.run(source, *words, "--validate", status=1).stderr
    assert "stray" in message and "4" in message and not Path("x.npy").exists()
    weft.run(source, *words)
    assert np.load("x.npy").tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("flag", ["--unchecked", "--fast-math", "--precise", "--validate"])
def test_code_options_reach_the_compiler(weft, flag):
    Path("k.weft").write_text("kernel void k(float *x) { x[dispatch_x()] = exp(x[dispatch_x()]) * x[7] + 1; }")
    assert weft("emit", "k.weft", "--target", "ptx", flag).stdout != weft("emit", "k.weft", "--target", "ptx").stdout


def test_no_cache(weft, device, tmp_path):
    def cached_files(*words):
        weft.run(SAXPY, *ARGS, "--device", device, *words, env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
        return [path for path in tmp_path.glob("cache/**/*") if path.is_file()]

    assert not cached_files("--no-cache")
    assert cached_files() or device == "interp"


@pytest.mark.parametrize(("target", "phrase"), [("ir", "store"), ("llvm", "define"), ("ptx:sm_90", ".target sm_90")])
def test_emit(weft, target, phrase):
    Path("k.weft").write_text(SAXPY)
    code = weft("emit", "k.weft", "--target", target, "--size", 4, *ARGS).stdout
    assert phrase in code
    assert weft("emit", "k.weft", "--target", target, "--out", "code.txt").stdout == ""
    assert Path("code.txt").read_text() == code


def test_emit_spirv(weft):
    Path("k.weft").write_text(SAXPY)
    weft("emit", "k.weft", "--target", "spirv", "--out", "k.spv")
    code = Path("k.spv").read_bytes()
    assert code[:8] == bytes.fromhex("0302230700050100") and len(code) % 4 == 0  # the magic number, and version 1.5
    assert code[-4:] == bytes.fromhex("38000100")  # OpFunctionEnd


@pytest.mark.parametrize(
    ("words", "name"),
    [
        (["k.weft", "-I", "lib"], "k.weft"),
        (["k.weft", "-I", "lib"], "near.h"),
        (["k.weft", "-I", "lib"], "lib/far.h"),
        (["k.js", "--size", "2", "--settings", "s.json", "--arg", "a=a.csv"], "k.js"),
        (["k.js", "--size", "2", "--settings", "s.json", "--arg", "a=a.csv"], "s.json"),
        (["k.js", "--size", "2", "--settings", "s.json", "--arg", "a=a.csv"], "a.csv"),
    ],
)
def test_emit_keeps_all_that_it_reads(weft, words, name):
    Path("lib").mkdir()
    files = {"k.weft": '#include "near.h"\n' + SAXPY, "near.h": "#include <far.h>\n", "lib/far.h": "// far\n"}
    files |= {"k.js": "a => a[this.thread.x]", "s.json": "{}", "a.csv": "1\n2\n"}
    for path, text in files.items():
        Path(path).write_text(text)
    assert "replace the source" in weft("emit", *words, "--target", "ir", "--out", f"./{name}", status=1).stderr
    assert Path(name).read_text() == files[name]


def test_repeat_runs_on_the_same_buffers(weft, device):
    done = weft.run(SAXPY, *ARGS, "--repeat", 100, "--device", device, size=4)
    assert "[210, 420, 630, 840]" in done.stdout
    assert re.fullmatch(rf"100 runs on {device} \(.*\): [\d.]+ ms, [\d.]+ ms each\n", done.stderr)


def test_repeat_shows_progress_on_a_terminal(weft):
    Path("k.weft").write_text(SAXPY)
    ours, theirs = pty.openpty()
    words = ["run", "k.weft", "--size", "4", *ARGS, "--device", "interp", "--repeat", str(10**15), "--out", "y.npy"]
    with subprocess.Popen([weft.path, *words], stderr=theirs) as process:
        os.close(theirs)
        try:
            shown = os.read(ours, 1000)
        finally:
            process.terminate()
    os.close(ours)
    assert re.match(rb"\rrun \d+ of 1000000000000000 \(0%\)", shown)
    assert process.returncode == -signal.SIGTERM and os.listdir() == ["k.weft"]
