import pickle

import numpy as np
import pytest
from kernels import floats, saxpy

import weft

MULTIPLY = """function (a, b) {
    let sum = 0;
    for (let i = 0; i < this.constants.n; i++) sum += a[this.thread.y][i] * b[i][this.thread.x];
    return sum;
}"""
A, B = np.arange(6.0).reshape(2, 3), np.arange(12).reshape(4, 3).T


def js(source, **settings):
    return weft.JsKernel(source, device="interp", **settings)


def test_a_product_of_numpys_default_types(device):
    multiply = pickle.loads(pickle.dumps(weft.JsKernel(MULTIPLY, output=(4, 2), constants={"n": 3}, device=device)))
    product = multiply(A, B)
    assert (product.dtype, product.tolist()) == (np.float32, (A @ B).tolist())


def test_words_past_int32_stay_exact():
    words = [0x428A2F98, 0xB5C0FBCF]
    low_bytes = js("a => [a[0] & 255, a[1] & 255, this.constants.k[1] & 255]", output=1, constants={"k": words})
    assert low_bytes(np.array(words, np.int64)).tolist() == [[0x98, 0xCF, 0xCF]]


def test_any_true_byte_is_one():
    mask = np.array([0, 255, 1], np.uint8).view(bool)
    written = weft.Buffer.zeros(3, bool, device="interp")
    written.write(mask)
    for given in (mask, weft.Buffer(mask, device="interp"), written, weft.array(mask)):
        assert js("a => a[this.thread.x]", output=3)(given).tolist() == [0, 1, 1]


def test_textures_stay_as_they_were_and_feed_any_kernel():
    step = js("function (a, k, on) { return on ? a[this.thread.x] + k : 0; }", output=3, pipeline=True)
    first = step([1, 2, 3], 1, True)
    second = step(first, np.float32(10), np.True_)
    assert (first.numpy().tolist(), np.asarray(second).tolist()) == ([2, 3, 4], [12, 13, 14])
    assert step(weft.Buffer([5, 6], np.int16, device="interp"), 1, True, output=2).numpy().tolist() == [6, 7]
    assert step(weft.array([1, 2, 3]) / 2, 0, True).numpy().tolist() == [0.5, 1, 1.5]
    y = floats(0, 0, 0)
    saxpy(2, second, y, size=3)
    assert y.tolist() == [24, 26, 28]


def test_settings_maps_and_images():
    table = np.array([[1, 2], [3, 4]])
    kernel = js(
        "function (v) { return [twice(this.constants.table[1][this.thread.x]), v[1]]; }",
        output=2,
        constants={"table": table},
        argumentTypes={"v": "Array(2)"},
        subKernels={"doubled": "function twice(x) { return 2 * x; }"},
    )
    table[:] = 0
    parts = kernel([5, 6])
    assert {key: part.tolist() for key, part in parts.items()} == {"result": [[6, 6], [8, 6]], "doubled": [6, 8]}

    swap = js("function (p) { const c = p[this.thread.y][this.thread.x]; this.color(c[2], c[1], c[0], c[3]); }")
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4) * 10
    assert swap(weft.JsImage(pixels), output=(3, 2)).tolist() == pixels[..., [2, 1, 0, 3]].tolist()


def test_mistakes_are_refused():
    first = js("function (a) { return a[0]; }", output=1)
    for call, error, words in [
        (lambda: js("function () {\n return 1 +; }", output=1)(), weft.CompileError, ":2:12"),
        (lambda: js("function () { return 1; }")(), TypeError, "output="),
        (lambda: js("function () { return 1; }", output=1, colour=1)(), weft.Error, "colour"),
        (lambda: first([1 << 40]), OverflowError, "does not fit"),
        (lambda: first([]), ValueError, "argument 1 has shape"),
        (lambda: first("text"), TypeError, "real numbers"),
        (lambda: first(weft.Buffer([1.0], device="interp")), TypeError, "float64"),
        (lambda: first(), weft.Error, "argument"),
        (js("function () { return g(); }", output=1, subKernels={"result": "function g() {}"}), ValueError, "'result'"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_settings_are_copied_and_may_have_their_older_names():
    functions = {"f": "function f(x) { return x; }"}
    kernel = js("function () { return f(2); }", dimensions=[1], outputToTexture=True, functions=functions)
    functions["f"] = "function f(x) { return 9; }"
    assert pickle.loads(pickle.dumps(kernel))().numpy().tolist() == [2]


def test_a_negative_zero_is_whole_and_keeps_its_sign():
    kernel = js("function (k) { return this.thread.x ? 1 / k : (16777217 + k) % 10; }", output=2)
    for k, inverse in (0.5, 2), (-0.0, -np.inf), (0.0, np.inf), (-0.0, -np.inf), (-1, -1):
        assert kernel(k)[1] == inverse and (k == 0.5 or kernel(k)[0] == 7 + k)
