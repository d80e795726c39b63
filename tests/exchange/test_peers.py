"""DLPack and Arrow with real producers and consumers, through ctypes: NumPy and pyarrow, and on a GPU PyTorch."""

import ctypes
import gc
import importlib
import os
import threading
import weakref
from ctypes import byref, c_char_p, c_int32, c_uint32, c_uint64, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest

ARRAY_TYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32", "float64"]
NAMES = {True: b"dltensor_versioned", False: b"dltensor"}
USED_NAMES = {True: b"used_dltensor_versioned", False: b"used_dltensor"}
HOST_MEMORY, CUDA_MEMORY, CUDA_STREAM = 0, 1, 100

python = ctypes.PyDLL(None)
python.PyCapsule_New.restype, python.PyCapsule_GetPointer.restype = ctypes.py_object, c_void_p


class DlpackDesc(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_uint64),
        ("shape", c_void_p),
        ("dimensions", c_uint32),
        ("scalar", c_uint32),
        ("cuda_stream", c_void_p),
        ("flags", c_uint64),
    )


class WeftError(Exception):
    pass


class Weft:
    """Calls weft_NAME. Handles are c_void_p, and `checked` adds the error argument."""

    def __init__(self, library, device):
        self.library = library
        self.device = self.checked("device_open", device.encode())
        self.stream = self("device_stream", self.device)

    def __call__(self, name, *arguments):
        function = getattr(self.library, f"weft_{name}")
        function.restype = c_void_p
        return c_void_p(function(*arguments))

    def checked(self, name, *arguments):
        error = c_void_p()
        result = self(name, *arguments, byref(error))
        if error:
            message = ctypes.cast(self("error_message", error), c_char_p).value.decode()
            self("error_release", error)
            raise WeftError(message)
        return result

    def take(self, kind, producer, is_versioned=True, **options):
        capsule = ctypes.py_object(producer.__dlpack__(**options, **({"max_version": (1, 0)} if is_versioned else {})))
        tensor = c_void_p(python.PyCapsule_GetPointer(capsule, NAMES[is_versioned]))
        python.PyCapsule_SetName(capsule, USED_NAMES[is_versioned])
        name = f"{kind}_from_dlpack" + ("" if is_versioned else "_legacy")
        return (self.checked if kind == "buffer" else self)(name, self.device, tensor)


class Producer:
    """A buffer or an array of Weft's, with Python's protocol."""

    def __init__(self, weft, kind, handle, is_versioned=True):
        self.weft, self.kind, self.handle, self.is_versioned = weft, kind, handle, is_versioned

    def __dlpack_device__(self):
        kind, index = c_int32(), c_int32()
        self.weft("device_to_dlpack", self.weft.device, byref(kind), byref(index))
        return kind.value, index.value

    def __dlpack__(self, stream=None, max_version=None, **_):
        is_versioned = self.is_versioned and max_version is not None
        name = f"{self.kind}_to_dlpack" + ("" if is_versioned else "_legacy")
        desc = DlpackDesc(ctypes.sizeof(DlpackDesc), cuda_stream=stream)
        tensor = self.weft.checked(name, self.weft.stream, self.handle, byref(desc))
        return python.PyCapsule_New(tensor, NAMES[is_versioned], None)


@pytest.fixture(scope="module")
def library(build):
    return ctypes.CDLL(build / "libweft.so")


@pytest.fixture(scope="module")
def weft(library, private_environment):
    opened = Weft(library, "interp")
    yield opened
    opened("device_release", opened.device)


@pytest.fixture(scope="module")
def pa():
    return importlib.import_module("pyarrow") if os.environ.get("CI") else pytest.importorskip("pyarrow")


# ---- NumPy ----


@pytest.mark.parametrize("is_versioned", [True, False])
def test_buffer_of_every_type_goes_round_in_place(weft, is_versioned):
    for dtype in [*ARRAY_TYPES, "int64", "uint64", "bool"]:
        given = np.arange(7).astype(dtype)[1:].reshape(2, 3)
        buffer = weft.take("buffer", given, is_versioned)
        assert weft.checked("buffer_pointer", buffer, HOST_MEMORY).value == given.ctypes.data
        weft.checked("stream_fill", weft.stream, buffer, 0)
        back = np.from_dlpack(Producer(weft, "buffer", buffer, is_versioned))
        weft("buffer_release", buffer)
        assert (back.dtype, back.shape, back.ctypes.data) == (given.dtype, (6,), given.ctypes.data)
        assert not given.any()


def test_producer_is_kept_until_the_last_release_on_any_thread(weft):
    given = np.zeros(4)
    alive = weakref.ref(given)
    buffer = weft.take("buffer", given)
    weft.checked("stream_fill", weft.stream, buffer, 1)
    weft("buffer_release", buffer)
    del given
    assert alive() is not None
    waiter = threading.Thread(target=weft.checked, args=("stream_synchronize", weft.stream))
    waiter.start()
    waiter.join()
    assert alive() is None


def test_read_only_flag_goes_both_ways(weft):
    buffer = weft.take("buffer", np.frombuffer(b"constant", np.uint8))
    with pytest.raises(WeftError, match="read-only"):
        weft.checked("stream_fill", weft.stream, buffer, 0)
    assert not np.from_dlpack(Producer(weft, "buffer", buffer)).flags.writeable
    weft("buffer_release", buffer)


def test_array_takes_any_strides(weft):
    cube = np.arange(60, dtype=np.float32).reshape(5, 3, 4)
    views = [
        cube,
        cube[1::2],
        cube[:, 1],
        cube[:, 1, 2],
        cube[::-1],
        cube.T,
        cube[:, :, ::2],
        cube[:0],
        cube[2:3, ::-1],
    ]
    for view in [*views, np.broadcast_to(cube[0, 0], (3, 4)), np.array(7, np.float32)]:
        array = weft.take("array", view)
        doubled = weft("array_add", array, array)
        back = np.from_dlpack(Producer(weft, "array", doubled))
        weft("array_release", doubled)
        weft("array_release", array)
        assert len(back) == len(np.atleast_1d(view)) and not (back.size and back.flags.writeable)
        np.testing.assert_array_equal(back.ravel(), 2 * view.ravel())
    with pytest.raises(WeftError, match=r"shape \(4, 3, 5\) and strides of \(4, 16, 48\) bytes"):
        weft.take("buffer", cube.T)


def test_array_of_every_type_goes_round_in_place(weft):
    for dtype in ARRAY_TYPES:
        given = np.arange(12).astype(dtype).reshape(3, 4)[:, 1:3]
        array = weft.take("array", given)
        shared = np.from_dlpack(Producer(weft, "array", array))
        copy = np.from_dlpack(Producer(weft, "array", array, is_versioned=False))
        weft("array_release", array)
        assert (shared.dtype, shared.strides, shared.ctypes.data) == (given.dtype, given.strides, given.ctypes.data)
        assert not np.shares_memory(copy, given)
        np.testing.assert_array_equal(copy, given, strict=True)


# ---- pyarrow ----


def chunks_from(weft, source):
    capsule = ctypes.py_object(source.__arrow_c_stream__())
    return weft.checked(
        "chunks_from_arrow", weft.device, c_void_p(python.PyCapsule_GetPointer(capsule, b"arrow_array_stream"))
    )


def chunks_to(weft, pa, chunks):
    stream = (c_void_p * 5)()
    weft.checked("chunks_to_arrow", weft.stream, chunks, stream)
    weft("chunks_release", chunks)
    capsule = python.PyCapsule_New(stream, b"arrow_array_stream", None)
    column = pa.chunked_array(SimpleNamespace(__arrow_c_stream__=lambda *_, **__: capsule))
    column.validate(full=True)
    return column


def test_chunks_of_every_type_go_round_in_place(weft, pa):
    for dtype in ARRAY_TYPES:
        numbers = pa.array(np.arange(30).astype(dtype))
        for whole in [numbers, pa.FixedSizeListArray.from_arrays(numbers[3:], 3)]:
            given = pa.chunked_array([whole[2:5], whole[:0], whole[5:]])
            back = chunks_to(weft, pa, chunks_from(weft, given))
            assert back.type == given.type
            assert [chunk.to_pylist() for chunk in back.chunks] == [chunk.to_pylist() for chunk in given.chunks]
            skipped = 2 if whole is numbers else 9
            assert (
                back.chunks[0].buffers()[-1].address == numbers.buffers()[1].address + skipped * numbers.type.byte_width
            )


def test_computed_array_outlives_weft_s_handles(weft, pa):
    before = pa.total_allocated_bytes()
    given = pa.array([None, [1, 2], [3, 4], [None, 6]], pa.list_(pa.float32(), 2))[1:3]
    schema, column = (c_void_p * 9)(), (c_void_p * 10)()
    given._export_to_c(ctypes.addressof(column), ctypes.addressof(schema))
    array = weft("array_from_arrow", weft.device, schema, column)
    pa.DataType._import_from_c(ctypes.addressof(schema))  # which releases it
    del given
    assert pa.total_allocated_bytes() > before
    squares = weft("array_multiply", array, array)
    weft.checked("array_to_arrow", weft.stream, squares, schema, column)
    weft("array_release", squares)
    weft("array_release", array)
    gc.collect()
    assert pa.total_allocated_bytes() == before
    assert pa.Array._import_from_c(ctypes.addressof(column), ctypes.addressof(schema)).to_pylist() == [[1, 4], [9, 16]]


def test_nested_lists_and_a_table_of_one_column_are_rows(weft, pa):
    matrices = pa.array([[[1, 2], [3, 4]], [[5, 6], [7, 8]]], pa.list_(pa.list_(pa.int16(), 2), 2))
    assert chunks_to(weft, pa, chunks_from(weft, pa.table({"m": matrices})[1:])).to_pylist() == [[5, 6, 7, 8]]


def test_what_an_array_cannot_hold_is_refused(weft, pa):
    refusals = {
        "chunk 1: row 70 of the Arrow column has a null": pa.chunked_array([[1.0], [0.0] * 70 + [None]]),
        "row 1 of the Arrow column has a null": pa.chunked_array([[[1, 2], [3, None]]], pa.list_(pa.int8(), 2)),
        "64-bit integers": pa.chunked_array([[1]]),
        "strings": pa.chunked_array([["a"]]),
        "booleans": pa.chunked_array([[True]]),
        "dates or times": pa.chunked_array([[1]], pa.date32()),
        "lists of varying length": pa.chunked_array([[[1.0]]]),
        "dictionary": pa.chunked_array([pa.array([1.0]).dictionary_encode()]),
        "table or struct of 2 fields": pa.table({"a": [1.0], "b": [2.0]}),
    }
    for phrase, source in refusals.items():
        with pytest.raises(WeftError, match=phrase):
            chunks_from(weft, source)


# ---- PyTorch ----


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_torch_tensors_are_shared_and_ordered(library, device):
    torch = pytest.importorskip("torch")
    weft = Weft(library, device)
    handle = c_uint64()
    weft.checked("stream_native", weft.stream, CUDA_STREAM, byref(handle))
    for stream in [torch.cuda.default_stream(), torch.cuda.Stream()]:
        with torch.cuda.stream(stream):
            given = torch.zeros(1 << 24, device="cuda")[1:]
            for _ in range(200):  # still running when Weft's work is queued
                given += 1
            array = weft.take("array", given, is_versioned=False, stream=handle.value)
            doubled = weft("array_add", array, array)
            assert bool((torch.from_dlpack(Producer(weft, "array", doubled)) == 400).all())
            buffer = weft.take("buffer", given, is_versioned=False, stream=handle.value)
            assert weft.checked("buffer_pointer", buffer, CUDA_MEMORY).value == given.data_ptr()
            weft.checked("stream_fill", weft.stream, buffer, 0)
            back = torch.from_dlpack(Producer(weft, "buffer", buffer))
            assert back.data_ptr() == given.data_ptr() and not bool(back.any())
        for kind, made in [("array", doubled), ("array", array), ("buffer", buffer)]:
            weft(f"{kind}_release", made)
    weft.checked("stream_synchronize", weft.stream)
    weft("device_release", weft.device)
