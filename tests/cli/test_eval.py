"""`weft eval`, with NumPy as the other side."""

import os
import subprocess

import numpy as np
import pytest
from PIL import Image


def evaluate(weft, expression, device="interp", **arrays):
    words = []
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
        words += ["--arg", f"{name}={name}.npy"]
    weft("eval", expression, *words, "--out", "out.npy", "--device", device)
    return np.load("out.npy")


def assert_same_bits(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(got, expected)
    np.testing.assert_array_equal(np.signbit(got) & (got == got), np.signbit(expected) & (expected == expected))


def test_prints_a_short_view(weft):
    done = weft("eval", "-a * k + 1", "--arg", "a=[[1,10],[3,30]]", "--arg", "k=2")
    assert done.stdout == "result: float[2][2]\n[[-1, -19],\n [-5, -59]]\n"
    assert weft("eval", "sequence(0)").stdout == "result: int[0]\n[]\n"
    assert weft("eval", "a + k", "--arg", "a=zeros:2", "--arg", "k=true").stdout == "result: float[2]\n[1, 1]\n"


def test_a_long_expression(weft, device):
    a, b, c = np.random.default_rng(1).normal(size=(3, 10001)).astype(np.float32)
    got = evaluate(weft, "sqrt(a*a + b*b) * sin(c) + exp(-a)*2 - 1", device, a=a, b=b, c=c)
    a, b, c = a.astype(float), b.astype(float), c.astype(float)
    np.testing.assert_allclose(got, np.sqrt(a * a + b * b) * np.sin(c) + np.exp(-a) * 2 - 1, rtol=1e-6, atol=1e-6)


def test_numpys_own_types_become_32_bits(weft):
    doubles = np.array([[0.1, 1e10], [-2.5, 1 / 3]])
    assert_same_bits(evaluate(weft, "a * 2", a=doubles), doubles.astype(np.float32) * 2)
    assert_same_bits(evaluate(weft, "a", a=doubles), doubles.astype(np.float32))
    assert_same_bits(evaluate(weft, "a - m", a=np.array([5, -(2**31) + 1]), m=[False, True]), np.int32([5, -(2**31)]))
    assert_same_bits(evaluate(weft, "a * k", a=np.uint64([1, 2]), k=np.uint8(3)), np.uint32([3, 6]))
    np.save("big.npy", np.array([1, 2**31]))
    assert "2147483648 at [1] does not fit" in weft("eval", "a", "--arg", "a=big.npy", status=1).stderr


def test_a_finite_double_never_becomes_infinite(weft):
    least_too_large = float.fromhex("0x1.ffffffp127")
    fitting = np.array([np.nextafter(least_too_large, 0), -np.inf, np.nan])
    assert_same_bits(evaluate(weft, "a", a=fitting, unused=np.array([1e300])), fitting.astype(np.float32))
    np.save("big.npy", np.array([[1, 2], [-least_too_large, 4]]))
    for expression in ["a", "copy(a)", "fround(a).x + a"]:
        message = weft("eval", expression, "--arg", "a=big.npy", status=1).stderr
        assert "argument 'a': -3.4028235677973366e+38 at [1][0] does not fit float" in message


@pytest.mark.parametrize("size", [1, 20])
def test_fround_splits_any_double(weft, device, size):
    random = np.random.default_rng(2)
    count = 40000
    # Few low bits make ties, and the exponents run from under the subnormal floats to past the largest.
    mantissas = random.integers(2**52, 2**53, count) & -(1 << random.integers(0, 53, count))
    doubles = np.ldexp(mantissas * random.choice([-1.0, 1.0], count), random.integers(-240, 80, count))
    doubles[:8] = [0.0, -0.0, np.inf, -np.inf, np.nan, 5e-324, -1e308, float.fromhex("0x1.ffffffp127")]
    doubles = doubles.reshape(-1, size)
    with np.errstate(all="ignore"):
        high = doubles.astype(np.float32)
        expected = np.hstack([high, (doubles - high).astype(np.float32)])
    assert_same_bits(evaluate(weft, "fround(a)", device, a=doubles), expected)


def test_casts_round_as_doubles_do(weft, device):
    halves = ((np.arange(65536) + 0.5) / 65535).astype(np.float32)
    floats = np.stack([halves, np.nextafter(halves, 0), np.nextafter(halves, 2)], 1).astype(np.float32)
    expected = np.floor(np.minimum(floats.astype(float), 1) * 65535 + 0.5).astype(np.uint16)
    assert_same_bits(evaluate(weft, "castData(a, 'unorm16x3')", device, a=floats), expected)
    every = np.arange(65536).astype(np.uint16)
    expected = np.floor(every / 65535 * 32767 + 0.5).astype(np.int16)
    assert_same_bits(evaluate(weft, "castData(a, 'snorm16', 'unorm16')", device, a=every), expected)


def test_leading_axes_are_kept(weft):
    a = np.arange(24, dtype=np.int16).reshape(2, 4, 3)
    assert_same_bits(evaluate(weft, "a.zx", a=a), a[..., [2, 0]])
    assert_same_bits(evaluate(weft, "a.y", a=np.asfortranarray(a)), a[..., 1])
    assert_same_bits(evaluate(weft, "sum(a)", a=a), a.sum((0, 1), dtype=np.int32)[None])


def test_pictures_are_normalized_pixels(weft):
    pixels = np.random.default_rng(3).integers(0, 256, (5, 7, 3), dtype=np.uint8)
    Image.fromarray(pixels).save("in.png")
    weft("eval", "1 - p.zyx", "--arg", "p=in.png", "--out", "out.png")
    np.testing.assert_array_equal(Image.open("out.png"), 255 - pixels[..., ::-1])
    weft("eval", "p.y", "--arg", "p=in.png", "--out", "grey.png")
    weft("eval", "interleave(p, 0, 1)", "--arg", "p=grey.png", "--out", "out.png")
    np.testing.assert_array_equal(Image.open("out.png"), pixels[..., 1:2] * [1, 0, 0] + [0, 0, 255])


def test_unlike_shapes_and_a_black_mask_draw_a_warning(weft):
    pixels = np.uint8([[0, 100, 200], [50, 150, 250]])
    Image.fromarray(pixels).save("wide.png")
    Image.fromarray(pixels.T).save("tall.png")
    warning = weft("eval", "sum(a - b)", "--arg", "a=wide.png", "--arg", "b=tall.png").stderr
    assert "(2, 3)" in warning and "(3, 2)" in warning
    assert weft("eval", "a - b", "--arg", "a=wide.png", "--arg", "b=wide.png").stderr == ""
    assert "multiply by 255" in weft("eval", "a > 0.5", "--arg", "a=wide.png", "--out", "out.png").stderr
    assert weft("eval", "(a > 0.5) * 255", "--arg", "a=wide.png", "--out", "out.png").stderr == ""
    np.testing.assert_array_equal(Image.open("out.png"), (pixels > 127) * 255)


def test_a_deep_picture_stays_deep(weft):
    pixels = np.uint16([[0, 2, 1000], [40002, 65534, 514]])
    Image.fromarray(pixels).save("in.png")
    weft("eval", "p * 0.5", "--arg", "p=in.png", "--out", "out.png")
    np.testing.assert_array_equal(Image.open("out.png"), pixels // 2)


def test_a_narrowed_argument_keeps_its_name(weft):
    np.save("x.npy", np.ones((2, 2)))
    assert "'x' (2 x 2 float32)" in weft("eval", "x + y", "--arg=x=x.npy", "--arg=y=[1,2,3]", status=1).stderr


@pytest.mark.parametrize(
    ("words", "status", "phrase"),
    [
        (["a + b", "--arg", "a=[1,2]", "--arg", "b=[1]"], 1, "'a' (2 x 1 float32) and 'b' (1 x 1 float32)"),
        (["1 + nobody"], 1, "expression:1:5: error: nothing is called 'nobody'"),
        (["a", "--arg", "a=[[]]"], 1, "rows of 0 lanes"),
        (["a", "--arg", 'a={"x": 1}'], 1, "argument 'a'"),
        (["a", "--arg", "a=missing.npy"], 1, "missing.npy"),
        (["1", "--out", "out.png"], 1, "a height and a width"),
        (["1", "--out", "out.txt"], 1, "can be written"),
        (["1", "--device", "abacus"], 1, "abacus"),
        (["a", "--arg", "a=1", "--arg", "a=2"], 2, "given twice"),
        (["1", "--size", "4"], 2, "no option"),
        ([], 2, "needs an EXPRESSION"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(weft, words, status, phrase):
    assert phrase in weft("eval", *words, status=status).stderr
    assert os.listdir() == []


def test_the_example_fits_its_line(build, device):
    environment = {**os.environ, "WEFT_DEVICE": device}
    done = subprocess.run([build / "examples/arrays"], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "slope 3.00, intercept -1.00\n"
