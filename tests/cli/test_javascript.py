"""gpu.js kernels through the command, and the two examples. tests/conformance has the language's cases."""

import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

CC = os.environ.get("CC", "cc")
COPY = "function (a) { return a[this.thread.y][this.thread.x]; }"


def run(weft, source, *words, size=1, command="run", **options):
    (weft.folder / "k.js").write_text(source, "utf-8")
    return weft(command, "k.js", "--size", size, *words, **options)


def test_values_and_the_short_view(weft):
    source = "function ($, é, on) { return on ? $[this.thread.x] * é + this.constants.k : 0; }"
    done = run(weft, source, "--arg", "$=[1,2,3]", "--arg", "é=0.5", "--arg", "on=true", "--const", "k=10", size=3)
    assert (done.stdout, done.stderr) == ("result: float[3]\n[10.5, 11, 11.5]\n", "")


def test_a_destructured_parameter_goes_by_its_position(weft):
    assert "[7]\n" in run(weft, "(k, [a, b]) => k * a + b", "--arg", "k=2", "--arg", "1=[2,3]").stdout


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint32"])
def test_integers_stay_exact(weft, dtype):
    np.save("a.npy", np.array([2**24 + 1], dtype))
    assert "[1]\n" in run(weft, "a => a[0] & 1", "--arg", "a=a.npy").stdout.split("\n", 1)[1]


@pytest.mark.parametrize(
    ("words", "low_bytes"),
    [([0x428A2F98, 0xB5C0FBCF], "[152, 207]"), ([-(2**24) - 1, 0x71374491], "[255, 145]")],
)
def test_words_stay_exact_from_every_source(weft, words, low_bytes):
    np.save("a.npy", np.array(words, np.int64))
    (weft.folder / "a.csv").write_text("".join(f"{word}\n" for word in words))
    source = "(a, b, c) => { const i = this.thread.x, x = a[i]; return x === b[i] && x === c[i] ? x & 255 : -1 }"
    done = run(weft, source, "--arg", f"a={words}", "--arg", "b=a.npy", "--arg", "c=a.csv", size=2)
    assert low_bytes in done.stdout


def test_what_no_integer_holds_is_rounded_in_text_and_refused_in_an_array(weft):
    assert "[0.5, 0]" in run(weft, "a => [a[0], a[1] & 1]", "--arg", "a=[0.5,16777217]").stdout
    np.save("a.npy", np.array([-1, 2**31]))
    assert "2147483648 at [1] does not fit int" in run(weft, "a => a[0]", "--arg", "a=a.npy", status=1).stderr


def test_a_fourth_axis_holds_small_arrays(weft):
    data = np.arange(36.0).reshape(2, 3, 2, 3)
    np.save("a.npy", data)
    source = "function (a) { const { x, y, z } = this.thread; return a[z][y][x]; }"
    run(weft, source, "--arg", "a=a.npy", "--out", "out.npy", size="2,3,2")
    got = np.load("out.npy")
    assert got.dtype == np.float32 and np.array_equal(got, data)


@pytest.mark.parametrize("deep", [False, True])
def test_pictures_have_row_zero_at_the_bottom(weft, deep):
    grey = np.array([[0, 51], [102, 255], [10, 20]])
    Image.fromarray((grey * 257).astype(np.uint16) if deep else grey.astype(np.uint8)).save("in.png")
    run(weft, COPY, "--arg", "a=in.png", "--out", "out.npy", "--out", "out.png", size="2,3")
    np.testing.assert_allclose(np.load("out.npy")[::-1, :, 1], grey / 255, atol=1e-7)
    assert np.array_equal(np.asarray(Image.open("out.png")), np.dstack([grey] * 3 + [np.full((3, 2), 255)]))


def test_a_graphical_kernel_saves_its_top_row_first(weft):
    run(weft, "function () { this.color(this.thread.y, 0, 1); }", "--out", "p.png", "--out", "p.npy", size="1,2")
    assert (
        np.asarray(Image.open("p.png")).tolist()
        == np.load("p.npy").tolist()
        == [[[255, 0, 255, 255]], [[0, 0, 255, 255]]]
    )


def test_settings_and_kernel_maps(weft):
    settings = {
        "nativeFunctions": {"blend": "float blend(vec2 v) { return mix(v.x, v.y, .25); }"},
        "argumentTypes": ["Array(2)"],
        "subKernels": {"half": "function half(x) { return x / 2; }"},
    }
    (weft.folder / "s.json").write_text(json.dumps(settings))
    words = ["v => half(blend(v)) + 1", "--arg", "v=[0,8]", "--settings"]
    assert run(weft, *words, json.dumps(settings)).stdout == "result: float[1]\n[2]\nhalf: float[1]\n[1]\n"
    assert "2 runs" in run(weft, *words, "s.json", "--out", "half=h.npy", "--repeat", 2).stderr
    assert np.load("h.npy").tolist() == [1]


def test_falling_through_is_a_warning(weft):
    done = run(weft, "function (n) { switch (n) {\ncase 1: n++;\ncase 2: n++; } return n; }", "--arg", "n=1")
    assert "[3]" in done.stdout and re.search(r"warning: k\.js:\d+:\d+: ", done.stderr)


@pytest.mark.parametrize(
    ("words", "status", "phrase"),
    [
        ([], 1, "needs --arg NAME=VALUE for 'a'"),
        (["--arg", "b=1"], 1, "no parameter 'b'; it takes 'a'"),
        (["--arg", "a=1", "--arg", "a=1"], 1, "given twice"),
        (["--const", "k=1", "--const", "k=1"], 1, "given twice"),
        (["--arg", "a=zeros:1,1,1,5"], 1, "more than three axes"),
        (["--arg", "a=1"], 1, "k.js:1:"),
        (["--arg", "a=[[1]]", "--out", "o.png"], 1, "two dimensions"),
        (["--arg", "a=[[1]]", "--out", "a=o.npy"], 2, "one result"),
        (["--kernel", "k"], 2, "for a .weft file"),
        (["--settings", '{"pipelien": 1}'], 1, "'pipelien' is not a setting"),
    ],
)
def test_refusals(weft, words, status, phrase):
    assert phrase in run(weft, COPY, *words, status=status).stderr
    assert os.listdir(weft.folder) == ["k.js"]


def test_its_options_are_not_for_the_c_dialect(weft):
    assert "for a .js file" in weft.run("kernel void k() {}", "--loop-max", 3, status=2).stderr


def test_emit(weft):
    def emit(target, **options):
        return run(weft, COPY, "--arg", "a=zeros:4,4", "--target", target, size="4,4", command="emit", **options)

    assert "store" in emit("ir").stdout and ".entry" in emit("ptx").stdout and "define" in emit("llvm").stdout
    assert json.loads(emit("json").stdout) == {
        "version": 1,
        "source": COPY,
        "path": "k.js",
        "output": [4, 4],
        "graphical": False,
    }
    assert "abacus" in emit("abacus", status=2).stderr


def test_a_saved_kernel_is_utf8_whatever_its_comments_hold(weft):
    (weft.folder / "k.js").write_bytes(b"function () { return 1; } // \xc3\xa9 \xe9 \xed\xa0\x80")
    weft("emit", "k.js", "--size=1", "--target=json", "--out=k.json")
    saved = json.loads((weft.folder / "k.json").read_bytes().decode("utf-8"))
    assert saved["source"] == "function () { return 1; } // \u00e9 \ufffd \ufffd\ufffd\ufffd"


MAIN = """
#include "kernel.c"
#include <stdio.h>
int main(void) {
    weft_error *error = NULL;
    float rows[2][2] = {{1, 2}, {3, 4}}, result[2] = {0};
    weft_js *js = weft_js_create(WEFT_JS_DESC(.mode = "interp"), &error);
    weft_js_kernel *kernel = kernel_create(js, &error);
    kernel_call(kernel, rows[0], 10, 1, result, &error);
    printf("%g %g%s", result[0], result[1], weft_error_message(error));
    weft_js_kernel_release(kernel);
    weft_js_release(js);
}
"""


@pytest.mark.skipif(not shutil.which(CC), reason="no C compiler")
def test_a_kernel_saved_as_c_compiles_and_runs(weft, root, build):
    source = (
        '// "); abort(); ??/\n/* \\ %s %n \t7 é \\" ??= */\n'
        "function (float, $, NULL) { return NULL ? float[1][this.thread.x] * $ + this.constants.k[1] : 0; }"
    )
    words = ["--arg", "float=zeros:2,2", "--arg", "$=1", "--arg", "NULL=false", "--const", "k=[0,0.5]"]
    run(weft, source, *words, "--target", "c", "--out", "kernel.c", size=2, command="emit")
    (weft.folder / "k.js").unlink()
    (weft.folder / "main.c").write_text(MAIN)
    cache = build / "CMakeCache.txt"  # which a packed build lacks
    sanitizers = re.search(r"WEFT_SANITIZE:STRING=(.*)", cache.read_text()).group(1) if cache.exists() else ""
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-pedantic", *([f"-fsanitize={sanitizers}"] * bool(sanitizers))]
    subprocess.run(
        [CC, *flags, f"-I{root}/include", "main.c", f"-L{build}", f"-Wl,-rpath,{build}", "-lweft"], check=True
    )
    assert subprocess.run(["./a.out"], capture_output=True, text=True, check=True).stdout == "30.5 40.5"


def example(build, root, device, name, *words):
    environment = {**os.environ, "WEFT_DEVICE": device}
    program = build / "examples" / name
    return subprocess.run([program, *words], env=environment, cwd=root, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("size", [(4 << 20) + 1, 65 << 20])
def test_a_large_file_is_refused_with_the_real_limit(weft, size):
    with open("k.js", "w") as file:
        file.truncate(size)
    assert f"limit of {4 << 20} bytes" in weft("run", "k.js", "--size", 1, status=1).stderr


def test_the_edges_example_agrees_with_numpy(build, root, device, tmp_path):
    pixels = np.random.default_rng(3).integers(60, 160, (9, 14, 4), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "from.png")
    example(build, root, device, "gpujs_edges", tmp_path / "from.png", tmp_path / "to.png")
    light = np.pad(pixels[..., :3] @ [0.2126, 0.7152, 0.0722] / 255, 1, "edge")
    dx, dy = light[:, 2:] - light[:, :-2], light[2:] - light[:-2]
    strength = np.hypot(dx[:-2] + 2 * dx[1:-1] + dx[2:], dy[:, :-2] + 2 * dy[:, 1:-1] + dy[:, 2:])
    got = np.asarray(Image.open(tmp_path / "to.png"))
    assert np.abs(got[..., :3] - (pixels[..., :3] * strength[..., None]).clip(0, 255)).max() < 0.501
    assert np.array_equal(got[..., 3], pixels[..., 3])


def test_the_life_example_agrees_with_numpy(build, root, device):
    def after(generations):
        lines = example(build, root, device, "gpujs_life", str(generations)).stdout.split()
        return np.array([[cell == "#" for cell in line] for line in lines])

    cells = after(0)
    assert cells.sum() == 5
    for _ in range(60):
        around = sum(np.roll(cells, (v, u), (0, 1)).astype(int) for v in (-1, 0, 1) for u in (-1, 0, 1) if u or v)
        cells = (around == 3) | (cells & (around == 2))
    assert cells.sum() > 20 and np.array_equal(after(60), cells)
