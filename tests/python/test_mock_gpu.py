"""The CUDA paths, with stand-ins for CuPy and PyTorch. test_cupy.py and test_pytorch.py have the real ones."""

import ctypes
import os
import sys
import weakref

import numpy as np
import pytest
from kernels import SAXPY, floats, saxpy

import weft

if "mock" not in os.environ.get("WEFT_CUDA_DRIVER", ""):
    pytest.skip("the real driver is in use", allow_module_level=True)

import stand_ins
from stand_ins import CupyArray, Stream, Tensor


@pytest.fixture(autouse=True)
def libraries(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", stand_ins.cupy)
    monkeypatch.setitem(sys.modules, "torch", stand_ins.torch)
    CupyArray.current, Tensor.current = Stream(), Stream()


@pytest.mark.parametrize("kind", [CupyArray, Tensor])
def test_a_kernel_runs_in_place_between_the_commands_of_the_current_stream(kind, long_ways):
    kernel, x, y = weft.Kernel(SAXPY), kind(0, 0), kind(0, 0)
    for stream in (Stream(), Stream(0), Stream(), Stream(2)):
        kind.current = stream
        kernel(0, x, y, size=2)
        stream.synchronize()
        long_ways.clear()
        for turn in range(3):
            y.now[:] = 100
            x.queue_write(turn, 5)
            kernel(2, x, y, size=2)
            x.queue_write(-1, -1)
            assert y.now.tolist() == [100, 100], "the host must not wait"
            assert y.read() == [100 + 2 * turn, 110]
        # The per-thread stream is another on each thread, so it is never remembered.
        assert len(long_ways) == (3 if stream.ptr == 2 else 0)


def test_two_libraries_and_a_buffer_are_ordered_both_ways():
    x, y, kept = CupyArray(0), Tensor(0), weft.Buffer.zeros(1, device="cuda")
    saxpy(0, y, y, size=1)
    for _ in range(2):
        x.queue_write(3)
        y.queue_write(10)
        saxpy(2, x, y, size=1)
        x.queue_write(-1)
        assert x.read() == [-1]
        assert y.read() == [16]
    y.queue_write(4)
    saxpy(1, y, kept, size=1)
    saxpy(1, kept, kept, size=1)
    saxpy(1, kept, x, size=1)
    assert x.read() == [7]
    x.queue_write(1)
    saxpy(1, x, x, size=1, stream=weft.Stream("cuda"))
    assert x.read() == [2]
    saxpy(1, kept, kept, size=1)
    saxpy(1, kept, x, size=1, stream=weft.Stream("cuda"))
    assert x.read() == [18]


def test_graphs_arrays_and_gpujs_follow_the_stream_of_the_moment():
    x, y, graph = CupyArray(0, 0), CupyArray(0, 0), weft.Graph()
    graph.add(saxpy, 2, x, y, size=2)
    replay = graph.compile()
    for total in (2, 4):
        CupyArray.current = Stream()
        x.queue_write(1, 0)
        replay()
        assert y.read() == [total, 0]

    x.queue_write(3, 4)
    copied = weft.array(x)
    x.queue_write(5, 6)
    borrowed = weft.from_dlpack(x)
    assert (copied * 10 + borrowed).numpy().tolist() == [35, 46]
    x.queue_write(7, 8)
    assert weft.JsKernel("function (a) { return a[1 - this.thread.x]; }", output=2)(x).tolist() == [8, 7]

    assert (weft.array(CupyArray(1, -2, dtype=np.int64)) + 1).numpy().tolist() == [2, -1]
    assert weft.array(CupyArray(0.5, dtype=np.float64)).numpy().tolist() == [0.5]
    with pytest.raises(OverflowError):
        weft.array(CupyArray(1 << 40, dtype=np.int64))


def test_dlpack_orders_the_consumer_and_an_unknown_producer_is_waited_for():
    class Producer:
        def __init__(self, source):
            self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__

    lazy, consumer = weft.array([1.0, 2.0], device="cuda") * 3, Stream()
    assert lazy.__dlpack_device__() == (2, 0)
    capsule = lazy.__dlpack__(stream=consumer.ptr, max_version=(1, 0))
    consumer.synchronize()
    assert list((ctypes.c_float * 2).from_address(stand_ins.tensor_in(capsule).data)) == [3, 6]

    y = CupyArray(1, 1)
    saxpy(1, Producer(lazy), y, size=2)
    assert y.now.tolist() == [4, 7]


def test_unsuitable_gpu_arrays_are_refused_on_both_ways():
    x, y, strided = Tensor(1, 2), Tensor(0, 0), CupyArray(0, 0)
    saxpy(1, x, y, size=2)
    before = y.version
    saxpy(1, x, y, size=2)
    assert x.version == 0 < before < y.version
    saxpy(0, strided, strided, size=2)

    with pytest.raises(ValueError, match=r"'x' of kernel 'saxpy' is on the host, but argument 'y'.* is on cuda:0"):
        saxpy(1, floats(1, 2), y, size=2)
    with pytest.raises(ValueError, match=r"asked for is cpu:0, but argument 'x'.* is on cuda:0"):
        saxpy(1, x, y, size=2, device="cpu")
    with pytest.raises(TypeError, match="has type float64"):
        saxpy(1, strided, CupyArray(0, 0, dtype=np.float64), size=2)
    strided._c_contiguous, y.strides[0] = False, 2
    for wrong in (strided, y):
        with pytest.raises(ValueError, match="not contiguous"):
            saxpy(1, wrong, wrong, size=2)
    y.strides[0], x.negated = 1, True
    with pytest.raises(ValueError, match="resolve_neg"):
        saxpy(1, x, y, size=2)
    x.negated, x.requires_grad = False, True
    with pytest.raises(ValueError, match="'x' of kernel 'saxpy': it requires grad"):
        saxpy(1, x, y, size=2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stand_ins.torch, "grad_enabled", False)
        saxpy(1, x, y, size=2)
    assert y.read() == [3, 6]


def test_a_launch_is_not_captured_into_another_library_s_graph():
    x, stream = Tensor(1), ctypes.c_void_p(Tensor.current.ptr)
    saxpy(1, x, x, size=1)
    stand_ins.call("cuStreamBeginCapture_v2", stream, 0)
    for other in (x, weft.Buffer.zeros(1, device="cuda")):
        with pytest.raises(weft.Error, match="capturing"):
            saxpy(1, other, x, size=1)
    stand_ins.call("cuStreamEndCapture", stream, ctypes.byref(ctypes.c_void_p()))
    assert x.read() == [2]


def test_streams_are_kept_while_they_are_remembered_but_not_for_ever():
    x, watches = CupyArray(1), []
    for _ in range(200):
        CupyArray.current = Stream()
        watches.append(weakref.ref(CupyArray.current))
        saxpy(0, x, x, size=1)
    assert [watch() is not None for watch in watches] == [False] * 72 + [True] * 128
    weft.synchronize()
