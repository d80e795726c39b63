"""JPEG as cameras and editors save it, against Pillow."""

import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

Y, X = np.mgrid[:24, :40]
PICTURE = Image.fromarray(np.dstack([X * 6, Y * 10, 255 - X * 3 - Y * 4, X + Y]).astype("u1"), "CMYK")


def encoded(mode="RGB", kind="JPEG", **options):
    stream = io.BytesIO()
    PICTURE.convert(mode).save(stream, kind, **options)
    return stream.getvalue()


def check_all(weft, files):
    for name, data in files.items():
        Path(name).write_bytes(data)
    source = "kernel void k(" + ", ".join(f"ubyte *p{index}" for index in range(len(files))) + ") {}"
    weft.run(source, *(w for i, name in enumerate(files) for w in (f"--arg=p{i}={name}", f"--out=p{i}={i}.npy")))
    for index, name in enumerate(files):
        shown = ImageOps.exif_transpose(Image.open(name))
        wanted, result = np.asarray(shown.convert("L" if shown.mode == "L" else "RGB")), np.load(f"{index}.npy")
        # Two versions of libjpeg, and two ways to apply black ink, may round differently.
        assert result.shape == wanted.shape and np.abs(result.astype(int) - wanted).max() <= 1, name


def test_every_kind(weft):
    plain = encoded()
    tables = plain.index(b"\xff\xdb")
    files = {"plain.jpg": plain, "grey.JPG": encoded("L"), "inks.jpeg": encoded("CMYK")}
    files |= {"progressive.jpg": encoded(progressive=True), "full.jpg": encoded(subsampling=0)}
    files |= {"trailer.jpg": plain + b"a video", "padded.jpg": plain[:tables] + b"\0\0" + plain[tables:]}
    check_all(weft, files | {"misnamed.png": plain, "misnamed.jpg": encoded(kind="PNG")})


def test_pictures_are_turned_upright(weft):
    files = {}
    for orientation in range(10):
        exif = Image.Exif()
        exif.endian = "<>"[orientation % 2]
        exif[0x10F], exif[0x112] = "maker", orientation
        files[f"{orientation}.jpg"] = encoded(exif=exif)
        files[f"{orientation}.png"] = encoded("L", "PNG", exif=exif)
    check_all(weft, files)


def test_damaged_exif_is_ignored(weft):
    Path("plain.jpg").write_bytes(encoded())
    weft.convert("ubyte", "plain.jpg", out="plain.npy")
    for exif in b"MM\0*\xff\xff\xff\xff", b"II*\0\x08\0\0\0\xff\xff\x12\x01":
        Path("x.jpg").write_bytes(encoded(exif=b"Exif\0\0" + exif))
        weft.convert("ubyte", "x.jpg")
        np.testing.assert_array_equal(np.load("out.npy"), np.load("plain.npy"))


def with_size(data, side):
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + side.to_bytes(2, "big") * 2 + data[at + 4 :]


def with_first_scan_repeated(data):
    start = data.index(b"\xff\xda")
    end = data.index(b"\xff\xc4", start)
    scan = data[start:end]
    return data[:start] + (scan[:9] + b"\0" + scan[10:]) * 200 + b"\xff\xd9"  # at full precision, so it may repeat


@pytest.mark.parametrize(
    ("data", "phrase"),
    [
        (encoded()[:-60], "cut short"),
        (encoded(progressive=True)[:-60], "cut short"),
        (encoded()[:100], "cut short"),
        (encoded()[:-60] + b"\xff\xd9", "premature end"),
        (with_size(encoded(), 65000), "limit of 536870912 pixels"),
        (with_first_scan_repeated(encoded("L", progressive=True)), "limit of 100 scans"),
        (b"RIFF\0\0\0\0WEBP", "WebP"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_files(weft, data, phrase):
    Path("x.jpg").write_bytes(data)
    weft.refuses("float3", "x.jpg", "x.jpg", phrase)
