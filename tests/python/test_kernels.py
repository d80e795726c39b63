"""Calls on NumPy arrays and on Weft's own memory. Most are made twice, since the second takes the short way."""

import array
import copy
import pickle
import sys

import numpy as np
import pytest
from kernels import SAXPY, floats, saxpy

import weft

INTEGERS = {"byte": "i1", "ubyte": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "long": "i8"}
INTEGERS["ulong"] = "u8"
SCALARS = {**INTEGERS, "bool": "?", "half": "f2", "float": "f4", "double": "f8"}
store_each = weft.Kernel(
    f"kernel void store({', '.join(f'{t} a_{t}, {t} *to_{t}' for t in SCALARS)}) {{"
    f"{' '.join(f'to_{t}[0] = a_{t};' for t in SCALARS)} }}"
)
move = weft.Kernel("""
    struct Particle { float3 position; float mass; int tags[2]; };
    kernel void move(Particle *all, Particle extra, float3x3 turn, float3 *out) {
        uint i = dispatch_id().x;
        all[i].position = turn * all[i].position + extra.position;
        all[i].tags[1] += extra.tags[0];
        out[i] = all[i].position * all[i].mass;
    }""")


def stored(**values):
    outputs = {name: np.zeros(1, code) for name, code in SCALARS.items()}
    store_each(*(each for name in SCALARS for each in (values.get(name, 0), outputs[name])), size=1)
    return {name: outputs[name].item() for name in values}


def test_results_are_in_the_arrays_on_every_device(device):
    x, y = np.arange(37, dtype=np.float32), np.ones(37, np.float32)
    for _ in range(2):
        saxpy(2.0, x, y[:35], size=37, device=device)
    assert y.tolist() == [4 * i + 1 for i in range(35)] + [1, 1]

    # Overlapping arguments stay one memory where they are copied.
    both = np.arange(12, dtype=np.float32)
    saxpy(10, both[1:9], both[5:], size=3, device=device)
    assert both.tolist() == [0, 1, 2, 3, 4, 15, 26, 37, 8, 9, 10, 11]

    kept = weft.Buffer(y, device=device)
    saxpy(-4, x, kept, size=35)
    saxpy(1, kept, kept, size=37)
    assert kept.numpy().tolist() == [2] * 37


def test_the_usual_call_stays_in_the_extension_and_keeps_nothing(long_ways):
    kernel, x, y = weft.Kernel(SAXPY), floats(1, 2), floats(0, 0)
    on_device = weft.Buffer(x, device="cpu"), weft.Buffer.zeros(2, device="cpu")
    counts = sys.getrefcount(x), sys.getrefcount(y)
    for factor in (1.0, 2, np.float32(3), np.int64(4), True):
        kernel(factor, x, y, size=np.int32(2))
        kernel(factor, *on_device, size=(2, 1))
    assert y.tolist() == on_device[1].numpy().tolist() == [11, 22]
    assert len(long_ways) == 2
    assert (sys.getrefcount(x), sys.getrefcount(y)) == counts


def test_each_of_many_views_has_its_own_bounds():
    x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
    for start in range(64):
        for end in range(start + 1, 65):
            saxpy(1, x, y[start:end], size=64)
    assert y.tolist() == [(i + 1) * (64 - i) for i in range(64)]


def test_host_arrays_are_not_copied_even_where_there_is_a_gpu():
    kernel = weft.Kernel("kernel void alias(const volatile int *a, volatile int *b) { b[0] = 5; b[1] = a[0]; }")
    data = np.zeros(2, np.int32)
    kernel(data, data, size=1)
    assert data.tolist() == [5, 5]
    assert list(kernel._compiled) == [weft.Device("cpu")]


def test_every_scalar_arrives_whole():
    for _ in range(2):
        for end in ("min", "max"):
            limits = {name: getattr(np.iinfo(code), end) for name, code in INTEGERS.items()}
            assert stored(**limits) == limits
        assert stored(bool=True, half=0.1, float=0.1, double=0.1) == {
            "bool": True,
            "half": float(np.float16(0.1)),
            "float": float(np.float32(0.1)),
            "double": 0.1,
        }
        assert stored(double=10**30, int=np.array(3), bool=np.True_) == {"double": 1e30, "int": 3, "bool": True}


def test_numbers_that_do_not_fit_are_refused():
    stored()
    for name, code in INTEGERS.items():
        for number in (np.iinfo(code).min - 1, np.iinfo(code).max + 1, 10**30):
            with pytest.raises(OverflowError, match=f"'a_{name}' of kernel 'store' is {number}, which does not fit"):
                stored(**{name: number})
    with pytest.raises(OverflowError):
        stored(bool=2)
    for wrong in (2.0, np.float32(2), "2", None, np.ones(1, np.int32)):
        with pytest.raises(TypeError, match="must be an integer"):
            stored(int=wrong)
    with pytest.raises(TypeError, match="must be a number, not complex"):
        stored(float=1j)


def read_only(data):
    data.flags.writeable = False
    return data


@pytest.mark.parametrize(
    ("y", "error", "words"),
    [
        (np.zeros(4), TypeError, "has type float64, but 'float \\*' needs float32"),
        (np.zeros(4, np.int32), TypeError, "has type int32"),
        (np.zeros(4, object), TypeError, "has type object"),
        (np.zeros(4, ">f4"), TypeError, "bytes are swapped"),
        (np.zeros(8, np.float32)[::2], ValueError, "not contiguous"),
        (np.zeros(4, np.float32)[::-1], ValueError, "not contiguous"),
        (np.zeros((2, 2), np.float32).T, ValueError, "not contiguous"),
        (np.broadcast_to(np.float32(0), 4), ValueError, "not contiguous"),
        (read_only(np.zeros(4, np.float32)), ValueError, "read-only"),
        (np.zeros(17, np.uint8)[1:].view(np.float32), ValueError, "not aligned to 4"),
        (np.zeros(0, np.float32), ValueError, "is empty"),
        (np.ma.zeros(4, np.float32), TypeError, "masked"),
        (weft.array([0.0] * 4), ValueError, "read-only"),
        ([0.0] * 4, TypeError, "must be an array"),
        (np.float32(0), TypeError, "must be an array"),
        (None, TypeError, "must be an array"),
    ],
)
def test_an_unsuitable_array_is_refused_by_name(y, error, words):
    x = floats(1, 1, 1, 1)
    saxpy(1, x, x.copy(), size=4)
    with pytest.raises(error, match=f"argument 'y' of kernel 'saxpy'.*{words}"):
        saxpy(1, x, y, size=4)


def test_what_is_unusual_but_sound_is_taken():
    class OnlyDLPack:
        def __init__(self, data):
            self.__dlpack__, self.__dlpack_device__ = data.__dlpack__, data.__dlpack_device__

    y, plain = np.zeros((2, 1, 2), np.float32), array.array("f", [1, 2, 3, 4])
    saxpy(1, read_only(floats(1, 1, 1, 1)), y, size=4)
    saxpy(1, plain, OnlyDLPack(y), size=4)
    saxpy(1, weft.array([10, 10, 10, 10.0]) * 10, y.view(np.recarray), size=4)
    saxpy(1, y, plain, size=[4])
    saxpy(1, np.array(1, np.float32), y, size=4)
    assert y.ravel().tolist() == [103, 103, 104, 105]
    assert plain.tolist() == [103, 105, 107, 109]
    saxpy(1, floats(), floats(), size=0)
    with pytest.raises(ValueError, match="not contiguous"):
        saxpy(1, plain, OnlyDLPack(y.T), size=4)
    with pytest.raises(ValueError, match="read-only"):
        saxpy(1, plain, OnlyDLPack(read_only(y)), size=4)


def test_a_wrong_call_names_its_mistake():
    x = floats(1)
    saxpy(0, x, x, size=1)
    for call, error, words in [
        (lambda: saxpy(1, x, size=1), TypeError, r"saxpy\(float a, const float \*x, float \*y\) takes 3 arguments"),
        (lambda: saxpy(1, x, x), TypeError, "needs size="),
        (lambda: saxpy(1, x, y=x, size=1), TypeError, "by position, not as y="),
        (lambda: saxpy(1, x, x, size=1.0), TypeError, "size must be an integer"),
        (lambda: saxpy(1, x, x, size=-1), ValueError, "from 0 to"),
        (lambda: saxpy(1, x, x, size=1 << 32), ValueError, "from 0 to"),
        (lambda: saxpy(1, x, x, size=(1, 1, 1, 1)), ValueError, "one to three"),
        (lambda: saxpy(1, x, x, size=1, device="abacus"), weft.Error, "abacus"),
        (lambda: saxpy(1, x, x, size=1, stream=0), TypeError, "weft.Stream"),
        (
            lambda: saxpy(1, weft.Buffer(x, device="cpu"), weft.Buffer(x, device="interp"), size=1),
            ValueError,
            "'x' of kernel 'saxpy' is on cpu:0, but argument 'y' of kernel 'saxpy' is on interp:0",
        ),
    ]:
        with pytest.raises(error, match=words):
            call()
    assert x[0] == 1


def test_a_record_of_a_parameters_own_dtype_is_taken_with_its_padding():
    kernel = weft.Kernel(
        "struct P { float3x3 r; float3 v[2]; }; kernel void k(P p, float *o) { o[0] = p.r[1].y * p.v[1].z; }"
    )
    record, out = np.zeros(1, kernel.parameters[0].dtype)[0], np.zeros(1, "f")
    record["r"][1, 1], record["v"][1, 2] = 3, 5
    kernel(record, out, size=1)
    assert out[0] == 15


def test_a_record_may_hold_an_array_of_structs_and_a_define_be_numpys_bool():
    kernel = weft.Kernel(
        "struct L { float a, b; }; struct S { L l[2]; }; kernel void k(S s, float *o) { o[0] = s.l[1].b + FAST; }",
        defines={"FAST": np.float32(3) > 1},
    )
    record, out = np.zeros(1, kernel.parameters[0].dtype)[0], np.zeros(1, "f")
    record["l"]["b"][1] = 6
    kernel(record, out, size=1)
    assert out[0] == 7


def test_structs_vectors_and_matrices():
    particle = move.parameters[0].dtype
    assert [(name, particle.fields[name][1]) for name in particle.names] == [
        ("position", 0),
        ("mass", 16),
        ("tags", 20),
    ]
    assert particle.itemsize == 32
    particles, out = np.zeros(2, particle), np.zeros(2, move.parameters[3].dtype)
    particles["position"], particles["mass"] = [[1, 2, 3], [4, 5, 6]], [1, 2]
    columns = [[0, 1, 0], [0, 0, 1], [1, 0, 0]]
    move(particles, {"mass": 0, "position": (10, 20, 30), "tags": [7, 0]}, columns, out, size=2)
    assert out[:, :3].tolist() == [[13, 21, 32], [32, 48, 70]]
    move(particles.view(np.uint8).reshape(2, 32), particles[0].copy(), np.eye(3), out, size=2)
    assert particles["position"].tolist() == [[26, 42, 64], [29, 45, 67]]
    assert particles["tags"].tolist() == [[0, 7], [0, 7]]

    extra = ((0, 0, 0), 0, (0, 0))
    with pytest.raises(ValueError, match=r"shape \(4, 3\).*needs \(..., 4\), since a 3-vector is padded"):
        move(particles, extra, columns, np.zeros((4, 3), np.float32), size=2)
    with pytest.raises(ValueError, match="not aligned to 16"):
        move(particles, extra, columns, np.zeros(9, np.float32)[1:].reshape(2, 4), size=2)
    with pytest.raises(TypeError, match="'Particle \\*' needs"):
        move(np.zeros(2, "8f4"), extra, columns, out, size=2)
    with pytest.raises(ValueError, match="has 2 items, but 'float3' has 3"):
        move(particles, ((0, 0), 0, (0, 0)), columns, out, size=2)
    with pytest.raises(OverflowError, match="at tags"):
        move(particles, ((0, 0, 0), 0, (0, 1 << 31)), columns, out, size=2)


def test_vectors_take_the_short_way_only_in_their_own_shape(long_ways):
    kernel = weft.Kernel("kernel void shift(float2 by, float2 *p) { p[dispatch_id().x] += by; }")
    points = np.zeros((3, 2), np.float32)
    for _ in range(3):
        kernel((1, 2), points, size=3)
    assert points.tolist() == [[3, 6]] * 3
    assert len(long_ways) == 1
    with pytest.raises(ValueError, match=r"needs \(..., 2\)"):
        kernel((1, 2), points.reshape(2, 3), size=3)


def test_images_and_byte_buffers():
    kernel = weft.Kernel(
        """kernel void copy(image<float> from, volume<uint> to, byte_buffer bytes) {
            uint2 at = dispatch_id().xy;
            to.write(uint3(at, 1), uint4(from.read(at).y * 1000) + bytes.read<uint>(4));
        }"""
    )
    pixels = np.zeros((2, 3, 2), np.uint8)
    pixels[1, 2, 1] = 255
    volume = weft.Image(np.zeros((2, 2, 3), np.uint32), volume=True, device="cpu")
    kernel(weft.Image(pixels, device="cpu"), volume, np.array([0, 0, 5, 0], np.uint16), size=(3, 2))
    assert volume.numpy().tolist() == [[[0, 0, 0], [0, 0, 0]], [[5, 5, 5], [5, 5, 1005]]]
    with pytest.raises(TypeError, match=r"must be a weft\.Image"):
        kernel(pixels, volume, bytearray(8), size=1)
    with pytest.raises(weft.ArgumentError, match="volume<uint>"):
        kernel(volume, volume, bytearray(8), size=1)
    with pytest.raises(ValueError, match="1, 2 or 4 channels"):
        weft.Image(np.zeros((2, 2, 3), np.uint8))


def test_buffers_and_streams():
    buffer = weft.Buffer(np.arange(6, dtype=">f4").reshape(2, 3).T, device="cpu")
    assert np.asarray(buffer).tolist() == [[0, 3], [1, 4], [2, 5]]
    buffer.write([[1, 2], [3, 4], [5, 6]])
    first, second = weft.Stream("cpu"), weft.Stream("cpu")
    saxpy(1, buffer, buffer, size=6, stream=first)
    second.wait(first)
    saxpy(2, buffer, buffer, size=6, stream=second)
    second.synchronize()
    shared = np.from_dlpack(buffer)
    saxpy(1, buffer, buffer, size=1)
    del buffer
    assert shared.tolist() == [[12, 12], [18, 24], [30, 36]]

    small = weft.Buffer([1, 2], np.uint8, device="cpu")
    for call, error in [
        (lambda: small.write([1, 256]), OverflowError),
        (lambda: small.write([1.5, 2]), TypeError),
        (lambda: small.write([1]), ValueError),
        (lambda: weft.Buffer(["a"]), TypeError),
        (lambda: weft.Buffer.zeros(0), ValueError),
        (lambda: weft.Buffer.zeros(1 << 60, np.uint8, device="cpu"), MemoryError),
    ]:
        with pytest.raises(error):
            call()
    assert small.numpy().tolist() == [1, 2]


def test_devices_are_opened_once():
    assert weft.Device("CPU") is weft.Device("cpu:0") is pickle.loads(pickle.dumps(weft.Device("cpu")))
    assert weft.Device("cpu") is not weft.Device("interp")


def test_errors_have_their_place_and_survive_pickling():
    with pytest.raises(weft.CompileError, match=r"bad\.weft:2:12: error: .*'nothing'") as caught:
        weft.Kernel(b"kernel void f(float *y) {\n    y[0] = nothing; // \xff\n}", path="bad.weft")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (type(error), error.file, error.line, error.column) == (weft.CompileError, "bad.weft", 2, 12)
    with pytest.raises(weft.Error, match="saxpy"):
        weft.Kernel(SAXPY, name="other")

    checked = weft.Kernel(SAXPY, validate=True)
    for _ in range(2):
        with pytest.raises(weft.ValidationError, match="saxpy"):
            checked(1, floats(1), floats(1, 1), size=2)


def test_a_file_with_its_options_is_pickled(tmp_path, monkeypatch):
    (tmp_path / "more").mkdir()
    (tmp_path / "near.h").write_text("#define NEAR 100\n")
    (tmp_path / "more/far.h").write_text("#define FAR 20\n")
    (tmp_path / "two.weft").write_text(
        '#include "near.h"\n#include <far.h>\nkernel void one(int *y) { y[0] = NEAR + FAR + N; } kernel void two() {}'
    )
    monkeypatch.chdir(tmp_path)
    kernel = weft.Kernel(path="two.weft", name="one", defines={"N": 3}, include_directories=["more"], device="interp")
    monkeypatch.chdir("/")
    for twin in (pickle.loads(pickle.dumps(kernel)), copy.deepcopy(kernel)):
        y = np.zeros(1, np.int32)
        twin(y, size=1)
        assert y[0] == 123
        assert list(twin._compiled) == [weft.Device("interp")]
