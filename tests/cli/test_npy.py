""".npy files, with NumPy as the other side."""

import random
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

TYPES = {
    "bool": "?", "byte": "i1", "ubyte": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8",
}  # fmt: skip
BODY = "struct Cell { short id; bool on; }; struct Body { float3 position; double mass; Cell cells[2]; };"
CELL = [("id", "<i2"), ("on", "?")]
RECORD = np.dtype([("position", "<f4", (3,)), ("mass", "<f8"), ("cells", CELL, (2,))])


def expect_saved(expected):
    assert_array_equal(np.load("out.npy"), expected, strict=True)


@pytest.mark.parametrize(("element", "code"), TYPES.items())
def test_every_type_in_either_byte_order(weft, element, code):
    data = np.random.default_rng(1).integers(0, 2 if code == "?" else 256, 240, dtype="u1").view(code).reshape(2, -1)
    for order in "<>":
        np.save("x.npy", data.astype(data.dtype.newbyteorder(order)))
        weft.convert(element, "x.npy")
        expect_saved(data)


@pytest.mark.parametrize("code", [*TYPES.values(), "g"])
def test_every_type_converts(weft, code):
    data = np.array([0, 1, 1 if code == "?" else 100]).astype(code)
    np.save("x.npy", data)
    for element in ("ubyte", "double"):
        weft.convert(element, "x.npy")
        expect_saved(data.astype(TYPES[element]))


def test_narrowing_rounds_as_numpy_does(weft):
    halves = np.arange(0x7C00, dtype="u2").view("f2").astype("f8")
    ties = (halves[1:] + halves[:-1]) / 2
    data = np.concatenate([halves, -ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), [np.inf, np.nan]])
    np.save("x.npy", data)
    for element in ("half", "float"):
        weft.convert(element, "x.npy")
        expect_saved(data.astype(TYPES[element]))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
def test_every_version_and_order(weft, version, order):
    data = np.arange(120, dtype=">i4").reshape(2, 5, 4, 3).copy(order)
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, data, version)
    weft.convert("int3", "x.npy")
    expect_saved(data.astype("<i4"))


def test_complex_numbers_are_pairs(weft):
    np.save("x.npy", np.asfortranarray([[1 + 2j, 3 + 4j], [5j, 6]]).astype(">c16"))
    weft.convert("float2", "x.npy")
    expect_saved(np.float32([[[1, 2], [3, 4]], [[0, 5], [6, 0]]]))


def test_no_axes(weft):
    np.save("x.npy", np.float64(2.5))
    weft.run("kernel void k(float a, float *x) { x[0] *= a; }", "--arg=a=x.npy", "--arg=x=x.npy", "--out=out.npy")
    expect_saved(np.array(6.25, "f4"))


@pytest.mark.parametrize("shape", [(4, 3), (2, 2, 3), (12,)])
def test_rows_bind_to_vectors(weft, device, shape):
    data = np.arange(12, dtype="f4").reshape(shape)
    np.save("x.npy", data)
    source = "kernel void k(float3 *x) { x[dispatch_x()] = x[dispatch_x()].zxy + size(x); }"
    weft.run(source, "--arg", "x=x.npy", "--out", "out.npy", "--device", device, size=4)
    expect_saved((data.reshape(4, 3)[:, [2, 0, 1]] + 4).reshape(shape))


def test_rows_bind_to_structs(weft):
    np.save("x.npy", np.arange(8).reshape(2, 4))
    weft.convert("S", "x.npy", declare="struct S { float3 a; float b; };")
    expect_saved(np.arange(8, dtype="f4").reshape(2, 4))
    weft.convert("S", "x.npy", declare="struct S { float3 a; int b; };")
    expect_saved(np.array([([0, 1, 2], 3), ([4, 5, 6], 7)], [("a", "<f4", (3,)), ("b", "<i4")]))


def test_records_bind_by_name(weft):
    shuffled = np.dtype([("cells", [("on", "u1"), ("id", ">i8")], (2,)), ("mass", ">f4"), ("position", "i2", 3)], True)
    given, expected = np.zeros(3, shuffled), np.zeros(3, RECORD)
    for records in (given, expected):
        records["position"], records["mass"] = np.arange(9).reshape(3, 3), [0.5, 1.5, 2.5]
        records["cells"]["id"], records["cells"]["on"] = np.arange(6).reshape(3, 2), [True, False]
    np.save("x.npy", given)
    source = BODY + "kernel void k(Body *x) { x[2].mass += x[1].cells[1].id + x[1].position.y; }"
    weft.run(source, "--arg", "x=x.npy", "--out", "out.npy")
    expected["mass"][2] += 3 + 4
    expect_saved(expected)


@pytest.mark.parametrize(
    ("element", "data", "phrase"),
    [
        ("ubyte", np.array([[1, 2], [-1, 3]]), "-1 at [1][0] does not fit ubyte"),
        ("int", np.array([1, 2**31]), "2147483648 at [1]"),
        ("long", np.array([2**63], "u8"), "9223372036854775808 at [0]"),
        ("int", np.float32([0.1]), "0.1 at [0]"),
        ("float", np.array([1e300]), "1e+300 at [0]"),
        ("float3", np.zeros((3, 4)), "the shape (3, 4) does not end in (3,)"),
        ("float", np.zeros((3, 0)), "empty"),
        ("float", np.array(["a"]), "not numbers"),
        ("float", np.array([None]), "not numbers"),
        ("float", np.zeros(1, "M8[s]"), "not numbers"),
        ("float", np.zeros(1, CELL), "not of records"),
        ("Cell", np.zeros(1, CELL[:1]), "no field 'on'"),
        ("Cell", np.zeros(1, [*CELL, ("extra", "f4")]), "Cell has no member 'extra'"),
        ("Cell", np.array([(1e6, 0)], [("id", "f4"), ("on", "?")]), "1000000 at [0].id"),
    ],
)
def test_data_that_does_not_fit(weft, element, data, phrase):
    np.save("x.npy", data)
    weft.refuses(element, "x.npy", phrase, declare=BODY)


def test_broken_files(weft):
    np.save("x.npy", np.arange(6.0))
    np.savez("archive", np.arange(6.0))
    whole = Path("x.npy").read_bytes()
    for content, phrase in [
        (b"", "not a .npy file"),
        (whole[:40], "damaged"),
        (whole[:-1], "cut short"),
        (whole + whole, "more than one array"),
        (whole[:6] + b"\x09" + whole[7:], "version 9"),
        (whole.replace(b"(6,), }" + b" " * 21, b"(4294967296,4294967296,), } "), "cut short"),
        (Path("archive.npz").read_bytes(), "numpy.savez"),
    ]:
        Path("x.npy").write_bytes(content)
        weft.refuses("double", "x.npy", phrase)


def test_no_damaged_header_crashes(weft):
    np.save("x.npy", np.zeros((2, 2), RECORD, "F"))
    whole, chooser = Path("x.npy").read_bytes(), random.Random(1)
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[chooser.randrange(6, whole.index(b"}"))] = chooser.choice(b"0149()[]',cV \0\xff")
        Path("x.npy").write_bytes(damaged)
        weft.convert("Body", "x.npy", declare=BODY, status=(0, 1))
