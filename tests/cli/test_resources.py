"""Images, volumes, byte buffers, captures and printing."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

RGBA = np.random.default_rng(3).integers(0, 256, (5, 7, 4), dtype="u1")


def copy(weft, kind, value, blank, out, size="7,5", **options):
    """Reads `value` texel by texel into a new image."""
    where = "dispatch_id()" if kind.startswith("volume") else "dispatch_id().xy"
    source = f"kernel void k({kind} from, {kind} to) {{ to.write({where}, from.read({where})); }}"
    return weft.run(source, "--arg", f"from={value}", "--arg", f"to={blank}", "--out", out, size=size, **options)


def keep(weft, kind, value, out="out.npy", **options):
    return weft.run(f"kernel void k({kind} x) {{}}", "--arg", f"x={value}", "--out", out, **options)


def saved():
    with Image.open("out.png") as picture:
        return np.asarray(picture)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P"])
def test_a_picture_is_an_image_of_four_channels(weft, mode):
    Image.fromarray(RGBA).convert(mode).save("x.png")
    with Image.open("x.png") as picture:
        expected = np.asarray(picture.convert("RGBA"))
    for texel, dtype, white in (("float", "f4", 255), ("int", "i4", 1), ("uint", "u4", 1)):
        copy(weft, f"image<{texel}>", "x.png", "zeros:5,7", "out.png")
        assert_array_equal(saved(), expected, strict=True)
        copy(weft, f"image<{texel}>", "x.png", "zeros:5,7", "out.npy")
        assert_array_equal(np.load("out.npy"), (expected.astype("f4") / white).astype(dtype), strict=True)


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535)])
def test_a_float_image_of_a_picture_is_stored_as_the_picture_is(weft, dtype, white):
    Image.fromarray(np.array([[white, 3]], dtype)).save("x.png")
    source = "kernel void k(image<float> x) { x.write(uint2(0), float4(0.5f, 2, -1, 1)); }"
    weft.run(source, "--arg", "x=x.png", "--out", "x=out.npy", "--out", "x=out.png")
    stored = np.array([[[(white + 1) // 2, white, 0, white], [3, 3, 3, white]]], "f4")
    assert_array_equal(np.load("out.npy"), stored / white, strict=True)
    weft.convert("uint4", "out.png")
    assert_array_equal(np.load("out.npy"), stored)


@pytest.mark.parametrize("channels", [(), (1,), (2,), (3,), (4,)])
@pytest.mark.parametrize(("kind", "axes"), [("image<float>", (5, 7)), ("volume<int>", (2, 5, 7))])
def test_arrays_keep_their_shape_and_absent_channels_are_filled(weft, kind, axes, channels):
    data = np.random.default_rng(4).integers(-999, 999, axes + channels)
    np.save("x.npy", data)
    dtype = "f4" if "float" in kind else "i4"
    keep(weft, kind, "x.npy")
    assert_array_equal(np.load("out.npy"), data.astype(dtype), strict=True)

    expected = np.tile(np.array([0, 0, 0, 1], dtype), (*axes, 1))
    expected[..., : (channels or (1,))[0]] = data.reshape(*axes, -1)
    copy(weft, kind, "x.npy", "zeros:" + ",".join(map(str, axes)), "out.npy", size="7,5,2")
    assert_array_equal(np.load("out.npy"), expected, strict=True)


@pytest.mark.parametrize("channels", [1, 2, 3])
def test_zeros_can_name_the_channels(weft, channels):
    Image.fromarray(RGBA).save("x.png")
    copy(weft, "image<float>", "x.png", f"zeros:5,7,{channels}", "out.png")
    assert_array_equal(saved(), RGBA[..., :channels].squeeze())


def test_only_the_new_image_is_printed(weft):
    source = "kernel void k(image<uint> a, image<uint> b) { b.write(uint2(1, 0), a.read(uint2(0)) * 2); }"
    assert weft.run(source, "--arg", "a=[[21]]", "--arg", "b=zeros:1,2,1").stdout == "b: uint[1][2]\n[[0, 42]]\n"


@pytest.mark.parametrize(
    ("kind", "value", "out", "phrase"),
    [
        ("image<float>", "zeros:9", "out.npy", "(9,) is not (height, width)"),
        ("image<float>", "zeros:2,2,5", "out.npy", "1 to 4 channels"),
        ("image<float>", "zeros:1,2000000", "out.npy", "limit of 1048576"),
        ("image<float>", "zeros:1000000,1000000", "out.npy", "limit of 4294967295"),
        ("image<float>", "[[]]", "out.npy", "empty"),
        ("image<float>", "1", "out.npy", "not one number"),
        ("image<uint>", "[[-1]]", "out.npy", "-1 at [0][0] does not fit"),
        ("image<uint>", "[[256]]", "out.png", "does not fit a pixel"),
        ("volume<float>", "zeros:2,2", "out.npy", "(depth, height, width)"),
        ("volume<float>", "x.png", "out.npy", "no depth"),
        ("volume<float>", "zeros:2,2,2", "out.png", "no depth"),
        ("bindless_array", "zeros:1", "out.npy", "from a program"),
        ("indirect_buffer", "zeros:1", "out.npy", "from a program"),
        ("accel", "zeros:1", "out.npy", "from a program"),
    ],
)
def test_refusals_name_the_parameter(weft, kind, value, out, phrase):
    Image.fromarray(RGBA).save("x.png")
    message = keep(weft, kind, value, out, status=1).stderr
    assert f"'x' ({kind})" in message and phrase in message
    assert not (weft.folder / out).exists()


def test_a_byte_buffer_holds_a_files_own_numbers(weft):
    np.save("x.npy", np.array([[1, 2, 3]], ">i2"))
    source = "kernel void k(byte_buffer x) { x.write(4, (short)(x.read<short>(2) * 100 + x.size())); }"
    weft.run(source, "--arg", "x=x.npy", "--out", "out.npy")
    assert_array_equal(np.load("out.npy"), np.array([[1, 2, 208]], "i2"), strict=True)
    assert weft.run(source, "--arg", "x=[0,0,3,0,0,0]").stdout == "x: ubyte[6]\n[0, 0, 3, 0, 52, 1]\n"


def test_captures_are_given_like_parameters(weft):
    source = """extern const int *table; extern image<int> map; extern int *total; extern float *unused;
        int look(uint i) { return table[i] + map.read(uint2(0)).x; }
        kernel void k(uint i) { *total = look(i); }"""
    words = ["--arg", "i=1", "--arg", "map=[[5]]", "--arg", "total=zeros:1"]
    assert weft.run(source, *words, "--arg", "table=[10,20]").stdout == "total: int[1]\n[25]\n"
    assert "needs --arg NAME=VALUE for 'table' (const int *)" in weft.run(source, *words, status=1).stderr


def test_prints_go_to_standard_output_before_the_results(weft):
    done = weft.run('kernel void k(int *x) { print("100%s of {}", x[0]++); }', "--arg", "x=[7]", "--repeat", 2)
    assert done.stdout == "100%s of 7\n100%s of 8\nx: int[1]\n[9]\n"


# Each message takes a little over 4 KiB of the 4 MiB that a run has.
TALKER = 'kernel void k(int *x) { long row[512]; print("{}", row); x[0] = 5; }'


def test_lost_prints_fail_the_command_but_keep_its_results(weft):
    done = weft.run(TALKER, "--arg=x=[0]", "--out=x.npy", size=1100, status=1)
    lost = 1100 - done.stdout.count("\n")
    assert f"error: {lost} of the messages" in done.stderr and "output is incomplete" in done.stderr
    assert np.load("x.npy").tolist() == [5]


def test_repeated_runs_lose_no_prints(weft):
    done = weft.run(TALKER, "--arg=x=[0]", "--out=x.npy", "--repeat=3", size=520)
    assert done.stdout.count("\n") == 3 * 520


def test_validation_reports_a_failed_assertion(weft):
    source = 'kernel void k(int x) { assert(x > 0, "too low"); }'
    weft.run(source, "--arg", "x=0")
    assert "too low" in weft.run(source, "--arg", "x=0", "--validate", status=1).stderr
