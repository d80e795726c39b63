import numpy as np
import pytest
from kernels import floats, saxpy

import weft

scale = weft.Kernel(
    "kernel void scale(float a, const float *x, float *y) { y[dispatch_id().x] = a * x[dispatch_id().x]; }"
)


def test_each_launch_uses_the_arrays_as_they_are_then(device):
    x, y, graph = floats(1, 2, 3), floats(0, 0, 0), weft.Graph()
    between = graph.scratch(3)
    first = graph.add(scale, 2, x, between, size=3)
    last = graph.add(saxpy, 10, between, y, size=3)
    replay = graph.compile(device)
    replay()
    assert y.tolist() == [20, 40, 60]
    x[0], y[1] = 5, 0
    replay.set_argument(first, "a", 3)
    replay.set_size(last, 2)
    replay()
    assert y.tolist() == [170, 60, 60]


def test_a_replay_fuses_and_keeps_its_arrays():
    y, graph = floats(9, 9), weft.Graph()
    between = graph.scratch(2)
    graph.clear(y)
    graph.add(scale, 2, floats(1, 2), between, size=2)
    graph.add(saxpy, 1, between, y, size=2)
    replay = graph.compile()
    del graph
    litter = [floats(7, 7) for _ in range(8)]
    replay(stream=weft.Stream("cpu"))
    assert y.tolist() == [2, 4] != litter[0].tolist()
    assert replay.device is weft.Device("cpu")
    assert "fused" in replay.describe()


def test_steps_are_ordered_through_overlapping_arrays():
    data, y, graph = floats(1, 2, 3, 4), floats(0, 0, 0), weft.Graph()
    graph.add(scale, 10, data, data, size=4)
    graph.add(scale, 1, data[1:], y, size=3)
    graph.clear(data[:2])
    for device in ("cpu", "cuda"):
        data[:] = 1, 2, 3, 4
        graph.compile(device)()
        assert (data.tolist(), y.tolist()) == ([0, 0, 30, 40], [20, 30, 40])


def test_mistakes_are_refused():
    x, graph = floats(1), weft.Graph()
    node = graph.add(scale, 1, x, x, size=1)
    replay = graph.compile()
    late = graph.add(scale, 1, x, x, size=1)
    for call, error, words in [
        (lambda: graph.add(scale, 1, x, graph.scratch(1, np.int32), size=1), TypeError, "has type int32"),
        (lambda: graph.add(scale, 1, x, weft.Graph().scratch(1), size=1), ValueError, "another graph"),
        (lambda: scale(1, x, graph.scratch(1), size=1), TypeError, "graph's scratch"),
        (lambda: graph.clear(b"1234"), TypeError, "writable"),
        (lambda: replay.set_argument(node, "x", x), ValueError, "no parameter 'x' that takes a value"),
        (lambda: replay.set_argument(late, "a", 1), ValueError, "not one of this replay's"),
        (lambda: replay(stream=weft.Stream("interp")), ValueError, "the stream is on interp"),
    ]:
        with pytest.raises(error, match=words):
            call()
    x.resize(1 << 16, refcheck=False)
    with pytest.raises(ValueError, match="has been resized"):
        replay()
