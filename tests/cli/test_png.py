"""Pictures, with Pillow as the other side, or a few lines of zlib for what Pillow cannot write or read whole."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

RGBA = np.random.default_rng(1).integers(0, 256, (11, 13, 4), dtype="u1")
DEEP = np.random.default_rng(2).integers(0, 65536, (11, 13, 4), dtype="u2")
MODES = {"L": RGBA[..., 0], "LA": RGBA[..., :2], "RGB": RGBA[..., :3], "RGBA": RGBA}
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def write_png(pixels, interlaced=False, claimed_size=None):
    height, width, channels = pixels.shape
    passes = [pixels[y::down, x::across] for y, x, down, across in ADAM7] if interlaced else [pixels]
    rows = b"".join(b"\0" + row.astype(f">u{pixels.itemsize}").tobytes() for part in passes for row in part)
    size = claimed_size or (width, height)
    header = struct.pack(">IIBBBBB", *size, 8 * pixels.itemsize, [0, 4, 2, 6][channels - 1], 0, 0, interlaced)
    chunks = [(b"IHDR", header), (b"gAMA", struct.pack(">I", 100000)), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    Path("x.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks))


def loaded(weft, element):
    weft.convert(element, "x.png")
    return np.load("out.npy")


def saved():
    with Image.open("out.png") as picture:
        return np.asarray(picture)


@pytest.mark.parametrize("mode", MODES)
def test_each_mode_comes_back_unchanged(weft, mode):
    Image.fromarray(MODES[mode]).save("x.png")
    assert_array_equal(loaded(weft, "ubyte"), MODES[mode], strict=True)
    assert_array_equal(loaded(weft, "float"), MODES[mode].astype("f4") / 255, strict=True)
    for element in ("ubyte", "int", "half", "float"):
        weft.convert(element, "x.png", "out.png")
        assert_array_equal(saved(), MODES[mode], strict=True)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("count", "wanted"), [(3, "RGB"), (4, "RGBA")])
def test_channels_adapt_to_vectors(weft, mode, count, wanted):
    picture = Image.fromarray(MODES[mode])
    picture.save("x.png")
    expected = np.asarray(picture.convert(wanted))
    assert_array_equal(loaded(weft, f"ubyte{count}"), expected)
    assert_array_equal(loaded(weft, f"float{count}"), expected.astype("f4") / 255)


def test_palettes(weft):
    picture = Image.fromarray(MODES["RGB"]).quantize(13)
    picture.save("x.png")
    assert_array_equal(loaded(weft, "ubyte"), np.asarray(picture.convert("RGB")))
    picture.save("x.png", transparency=2)
    with Image.open("x.png") as reread:
        assert_array_equal(loaded(weft, "ubyte"), np.asarray(reread.convert("RGBA")))
    Image.fromarray(MODES["L"]).convert("P").save("x.png")
    assert_array_equal(loaded(weft, "ubyte"), MODES["L"])


def test_one_bit(weft):
    mask = MODES["L"] > 127
    Image.fromarray(mask).save("x.png")
    assert_array_equal(loaded(weft, "ubyte"), mask * 255)
    assert_array_equal(loaded(weft, "bool"), mask)
    weft.convert("bool", "x.png", "out.png")
    assert_array_equal(saved(), mask * 255)


@pytest.mark.parametrize("pixels", [RGBA[..., :3], DEEP, DEEP[..., :2]], ids=["8", "16", "16-grey"])
@pytest.mark.parametrize("interlaced", [False, True])
def test_depth_and_interlacing(weft, pixels, interlaced):
    write_png(pixels, interlaced)
    assert_array_equal(loaded(weft, "uint"), pixels)
    assert_array_equal(loaded(weft, "float"), pixels.astype("f4") / np.iinfo(pixels.dtype).max)


def test_sixteen_bits_are_kept(weft):
    write_png(DEEP[..., :1])
    for element in ("ushort", "float"):
        weft.convert(element, "x.png", "out.png")
        assert_array_equal(saved(), DEEP[..., 0])
    weft.refuses("ubyte", "x.png", "does not fit ubyte")


def test_floats_are_clamped_and_rounded(weft):
    weft.convert("float", "[[-1, 0, 0.5, 0.001, 0.002, 1, 7, nan, inf]]", "out.png")
    assert saved().tolist() == [[0, 0, 128, 0, 1, 255, 255, 0, 255]]


@pytest.mark.parametrize(
    ("element", "value", "shape"),
    [
        ("ubyte", "zeros:15", (3, 5)),
        ("float", "zeros:45", (3, 5, 3)),
        ("ubyte4", "zeros:15", (3, 5, 4)),
        ("float3", "zeros:2,7", (2, 7, 3)),
        ("float3", "zeros:2,7,3", (2, 7, 3)),
        ("ubyte", "zeros:2,7,4", (2, 7, 4)),
    ],
)
def test_shape_of_a_new_picture(weft, element, value, shape):
    weft.convert(element, value, "out.png", size="5,3")
    assert saved().shape == shape


def test_kernel_sees_rows_from_the_top(weft, device):
    source = """kernel void k(float3 *p) {
        uint2 id = dispatch_id().xy;
        p[id.y * dispatch_size().x + id.x] = float3(id.x, id.y, 9) / 255;
    }"""
    weft.run(source, "--arg", "p=zeros:15", "--out", "out.png", "--device", device, size="5,3")
    assert saved().tolist() == [[[x, y, 9] for x in range(5)] for y in range(3)]


@pytest.mark.parametrize(
    ("element", "value", "size", "phrase"),
    [
        ("float", "zeros:15", "15", "no width and height"),
        ("float", "zeros:16", "5,3", "do not fill a picture of 5 x 3"),
        ("float2", "zeros:30", "5,3", "do not fill"),
        ("float", "zeros:15", "0,3", "do not fill"),
        ("float", "zeros:2,2,5", "1", "not a picture's"),
        ("float2x2", "zeros:2,2", "1", "scalars or vectors"),
        ("int", "[[1, 256]]", "1", "256 at [0][1][0] does not fit a pixel"),
    ],
)
def test_what_is_not_a_picture(weft, element, value, size, phrase):
    weft.refuses(element, value, phrase, out="out.png", size=size)
    assert not Path("out.png").exists()


def test_pictures_that_cannot_be_bound(weft):
    write_png(RGBA)
    weft.refuses("float2", "x.png", "colour picture")
    weft.refuses("float4x4", "x.png", "scalars or vectors")
    whole = Path("x.png").read_bytes()
    for content, phrase in [
        (b"GIF89a" * 9, "not a PNG"),
        (whole[:200], "cut short"),
        (whole[:20] + b"\1" + whole[21:], "CRC"),
    ]:
        Path("x.png").write_bytes(content)
        weft.refuses("ubyte", "x.png", phrase)
    write_png(RGBA, claimed_size=(10**6, 10**6))
    weft.refuses("ubyte", "x.png", "cut short")


def test_a_picture_that_was_read_in_part_is_not_replaced(weft):
    frames = [Image.new("RGBA", (3, 2), (shade, 0, 0, 128)) for shade in (10, 20)]
    frames[0].save("alpha.png")
    frames[0].save("moving.png", save_all=True, append_images=frames[1:])
    for element, name, loss in [("ubyte3", "alpha.png", "its alpha"), ("ubyte4", "moving.png", "its other frames")]:
        before = Path(name).read_bytes()
        assert loss in weft.convert(element, name, out=name, status=1).stderr
        assert Path(name).read_bytes() == before
    assert "only its first" in weft.convert("ubyte4", "moving.png", out="alpha.png").stderr
    weft.convert("ubyte4", "alpha.png", out="alpha.png")
    assert Image.open("alpha.png").getpixel((0, 0)) == (10, 0, 0, 128)
