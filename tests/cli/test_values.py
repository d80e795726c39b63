"""Values written on the command line or as JSON, and the printed view."""

import json
from pathlib import Path

import numpy as np
import pytest

PARTICLE = "struct Particle { float3 position; ubyte kind; float2x2 spin; };"
ONE = {"kind": 7, "position": [1, 2, 3], "spin": [[4, 5], [6, 7]]}


def by_value(weft, type_name, value, declare="", **options):
    source = f"{declare} kernel void k({type_name} v, {type_name} *out) {{ out[0] = v; }}"
    return weft.run(source, "--arg", f"v={value}", "--arg", "out=zeros:1", "--out", "out.npy", **options)


@pytest.mark.parametrize(
    ("type_name", "text", "expected"),
    [
        ("bool", "true", np.True_),
        ("bool", "0", np.False_),
        ("byte", "-128", np.int8(-128)),
        ("ushort", "0xFFFF", np.uint16(65535)),
        ("int", "1e3", np.int32(1000)),
        ("int", "+010", np.int32(10)),
        ("uint", "4000000000.0", np.uint32(4000000000)),
        ("long", "-9223372036854775807", np.int64(-(2**63) + 1)),
        ("ulong", "18446744073709551615", np.uint64(2**64 - 1)),
        ("half", "0.1", np.float16(0.1)),
        ("half", "-6e-8", np.float16(-6e-8)),
        ("float", "-0", np.float32(-0.0)),
        ("float", "-inf", np.float32(-np.inf)),
        # Just above a tie, which rounding to double first would land on.
        ("float", "1.00000005960464477539062500001", np.float32(1 + 2**-23)),
        ("double", ".1", np.float64(0.1)),
        ("double", "5e-324", np.float64(5e-324)),
    ],
)
def test_number(weft, type_name, text, expected):
    by_value(weft, type_name, text)
    got = np.load("out.npy")
    assert got.dtype == expected.dtype and got.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("type_name", "text", "phrase"),
    [
        ("bool", "2", "2 does not fit bool"),
        ("ubyte", "256", "0 to 255"),
        ("uint", "-1", "-1 does not fit uint"),
        ("int", "2.5", "whole numbers"),
        ("int", "nan", "does not fit"),
        ("long", "-9223372036854775809", "does not fit"),
        ("ulong", "18446744073709551616", "does not fit"),
        ("half", "65520", "largest value is 65504"),
        ("float", "1e39", "does not fit"),
        ("double", "1e999", "does not fit"),
        ("float", "", "is not a number"),
        ("float", "1,5", "is not a number"),
        ("float", "[1,2]", "takes one float"),
        ("float", "zeros:1", "is a buffer"),
        ("float3", "1", "does not end in (3,)"),
        ("float3", "[1,2,3,4]", "does not end in (3,)"),
    ],
)
def test_value_that_does_not_fit(weft, type_name, text, phrase):
    message = by_value(weft, type_name, text, status=1).stderr
    assert f"argument 'v' ({type_name})" in message and phrase in message


def test_matrices_are_given_row_by_row(weft):
    source = "kernel void k(float3x3 m, const float3x3 *ms, float3 v, float3 *out) { out[0] = m * (ms[1] * v); }"
    m, ms, v = np.arange(9).reshape(3, 3), np.arange(18).reshape(2, 3, 3) ** 2, np.array([1, -2, 3])
    np.save("ms.npy", ms)
    values = {"m": m.tolist(), "ms": "ms.npy", "v": v.tolist(), "out": "zeros:1"}
    weft.run(source, *(f"--arg={name}={value}" for name, value in values.items()), "--out", "out.npy")
    assert np.load("out.npy").tolist() == [(m @ ms[1] @ v).tolist()]


def test_struct_from_json(weft):
    by_value(weft, "Particle", json.dumps(ONE), PARTICLE)
    got = np.load("out.npy")
    assert {name: got[name][0].tolist() for name in got.dtype.names} == ONE

    Path("two.json").write_bytes(b"\xef\xbb\xbf" + json.dumps([ONE, ONE], indent=1).replace("\n", "\r\n").encode())
    source = PARTICLE + "kernel void k(Particle *p) { p[1].position.z = p[0].kind + p[0].spin[0][1]; }"
    weft.run(source, "--arg", "p=two.json", "--out", "out.npy")
    assert np.load("out.npy")["position"].tolist() == [[1, 2, 3], [1, 2, 13]]


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"kind": 300}, "300 at [1].kind does not fit ubyte"),
        ({"kind": None}, "needs a number, not null"),
        ({"position": [1, 2]}, "at [1].position: float3 needs a list of 3, not a list of 2"),
        ({"spin": [[1, 2], 3]}, "at [1].spin[1]: a row of float2x2 needs a list of 2"),
        ({"m\u00e4ss\U0001f600": 1}, "no member 'm\u00e4ss\U0001f600'"),
    ],
)
def test_wrong_struct(weft, change, phrase):
    weft.refuses("Particle", json.dumps([ONE, {**ONE, **change}]), phrase, declare=PARTICLE)


def test_struct_members_come_exactly_once(weft):
    weft.refuses("Particle", '[{"kind": 1}]', "'position' (float3) is missing", declare=PARTICLE)
    weft.refuses("Particle", '[{"kind": 1, "kind": 1}]', "given twice", declare=PARTICLE)


def test_lists_keep_their_shape(weft):
    weft.convert("long", " [[1, true, 9007199254740993], [-4, 5e0, 6]] ")
    assert np.load("out.npy").tolist() == [[1, 1, 9007199254740993], [-4, 5, 6]]
    Path("x.JSON").write_text(json.dumps([float("nan"), float("-inf")]))
    weft.convert("float", "x.JSON")
    np.testing.assert_array_equal(np.load("out.npy"), [np.nan, -np.inf])


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("3", "not one number"),
        ("[]", "empty"),
        ("[1,2", "value:1:5: expected ',' or ']', but the text ends"),
        ("[1,\n2,]", "value:2:3: expected a number"),
        ("[1] 2", "nothing after"),
        ("[[1,2],[3]]", "value:1:8: this is a list of 1"),
        ("[1,[2]]", "value:1:4"),
        ('["1"]', "not a string"),
        ("[null]", "not null"),
        ('[{"a\\u12": 1}]', "hexadecimal"),
        ('{"a": 1}', "not of JSON objects"),
        ("[[1,2],[3,4.5]]", "4.5 at [1][1]"),
        ("[" * 33 + "1" + "]" * 33, "at most 32 axes"),
        ("[" * 50000, "nested more than"),
        ("zeros:0", "1 or more"),
        ("zeros:-1", "1 or more"),
        ("zeros:1000000000000000", "out of memory"),
        ("zeros:4294967296,4294967296", "out of memory"),
        ("absent.npy", "cannot read absent.npy: No such file"),
        ("table.xlsx", ".npy, .csv, .tsv, .txt, .json, .png, .jpg, .jpeg"),
    ],
    ids=lambda text: text[:20],
)
def test_wrong_buffer(weft, text, phrase):
    weft.refuses("int", text, phrase)


def test_files_that_are_not_json(weft):
    Path("wide.json").write_text("[1]", "utf-16-le")
    weft.refuses("int", "wide.json", "UTF-16")
    Path("folder.json").mkdir()
    weft.refuses("int", "folder.json", "it is a folder")


@pytest.mark.parametrize(
    ("element", "value", "shape"),
    [
        ("float", "zeros:5", (5,)),
        ("float3", "zeros:5", (5, 3)),
        ("float3x3", "zeros:5", (5, 3, 3)),
        ("float", "zeros:2,5,3", (2, 5, 3)),
        ("float4", "zeros:4,4", (4, 4, 4)),
        ("float3", "zeros:2,5,3", (2, 5, 3)),
    ],
)
def test_zeros(weft, element, value, shape):
    weft.convert(element, value)
    np.testing.assert_array_equal(np.load("out.npy"), np.zeros(shape, "f4"), strict=True)


def test_view_shows_each_writable_buffer(weft):
    source = PARTICLE + "kernel void k(const int *hidden, float *a, bool2 *b, ulong *c, Particle *d) {}"
    values = ["hidden=[1]", "a=[[0.1,-0,1e-9],[100,nan,3e20]]", "b=[1,0,0,1]", "c=[18446744073709551615]"]
    assert weft.run(source, *(f"--arg={value}" for value in [*values, "d=" + json.dumps([ONE])])).stdout == (
        "a: float[2][3]\n[[0.1, -0, 1e-09],\n [100, nan, 3e+20]]\n"
        "b: bool2[2]\n[[true, false],\n [false, true]]\n"
        "c: ulong[1]\n[18446744073709551615]\n"
        "d: Particle[1]\n[{position: [1, 2, 3], kind: 7, spin: [[4, 5], [6, 7]]}]\n"
    )


def test_view_is_short(weft):
    source = "kernel void k(int *x) { x[dispatch_id().x] = dispatch_id().x; }"
    assert (
        weft.run(source, "--arg", "x=zeros:1000", size=1000).stdout == "x: int[1000]\n[0, 1, 2, ..., 997, 998, 999]\n"
    )
    for extents in ("1000,1000", "10,10,10,10,10,10", ",".join("2" * 20)):
        assert len(weft.run(source, "--arg", f"x=zeros:{extents}").stdout.splitlines()) < 45
