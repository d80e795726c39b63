"""Lazy arrays, against NumPy. Most run on interp, which compiles nothing."""

import gc
import pickle
import weakref

import numpy as np
import pytest
from kernels import floats, saxpy

import weft

ROWS = np.arange(1, 13, dtype=np.float32).reshape(4, 3) * floats(1, -2, 0.5)
WHOLE = np.array([7, -3, 0, 12], np.int32)


def assert_same(lazy, expected):
    result = lazy.evaluate("interp").numpy()
    assert lazy.shape == result.shape == np.shape(expected)
    assert result.dtype == lazy.dtype
    np.testing.assert_allclose(result, expected, rtol=1e-6)


def test_an_expression_and_its_reduction_on_every_device(device):
    a = weft.array(ROWS, device=device)
    result = abs(a) * 2 - a.sum(axis=0)
    assert result.device is weft.Device(device)
    assert np.asarray(result).tolist() == (abs(ROWS) * 2 - ROWS.sum(axis=0)).tolist()
    assert np.from_dlpack(result, device="cpu").tolist() == result.numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "1 - (a + 2) * -a / 4",
        "2 / a + abs(a) ** 1.5 + 2**i[:, None]",
        "ROWS + a * [1, 2, 3] + a * ROWS[0]",
        "i / 2 + i * 0.5 + 3 / (i + 100)",
        "i * i - 5",
        "(i > 0) - 1",
        "(a < 2) + (a <= 2) * 2 + (a > 2) * 4 + (a >= 2) * 8 + (a == 4) * 16 + (4 != a) * 32",
        "a / a[:, 0][:, None] + a[:, 1:2]",
        "a[..., [2, -3]] + a[:, ::-2]",
        "a - a.mean(axis=0) + a.min(axis=0) * a.max(0)",
        "a.sum() + a.mean() * a.min() - a.max()",
        "i - i.min() + i.sum() + i.cumsum() + i.max(axis=0)",
        "a.cumsum(axis=0)",
        "np.sum(a) + np.max(i)",
        "a.astype(np.int16)",
        "i.astype(bool)",
        "cube - cube.mean(axis=(0, 1))",
        "cube[..., 1]",
        "i * float('inf') > 1e30",
        "(i > 0) + (i > 9)",
        "abs((i > 0) * (i < 9)) + True",
        "((i > 0) & (i < 9) | ~(i != 0)) / 2 + (i > 0).sum() - (i < 9).cumsum()",
        "(True & (a > 0)) ^ (False | (a < 5)) & [True, False, True]",
        "(a > 0)[:, 1].max() * -1",
        "(i.astype('i2') + 100) * np.int32(1000)",
        "abs(i).astype('u1') - np.int16(200)",
        "abs(i).astype('u1') + np.int64(250)",
        "abs(i).astype('u4') - np.int64(300)",
        "abs(i).astype('u4') * np.int64(-3)",
        "(abs(i).astype('u4') + 4000000000) + np.int64(1) - 4000000000",
        "((a / 10).astype('f2') == 0.2) + ((a / 10).astype('f2') < 0.2) * 2 + (a.astype('f2') < 1e9) * 4",
        "(abs(i).astype('u4') * 1664525000 + 1013904223) * a[:, 0]",
        "(abs(i).astype('u1') + 250) * i",
        "abs(i.astype('i1') * 100) + (i.astype('i1') * 100) ** 2.0",
        "cube[..., 0] * ROWS[:2, :2]",
    ],
)
def test_operators_give_what_numpy_gives(text):
    inputs = {"a": ROWS, "i": WHOLE, "cube": ROWS.reshape(2, 2, 3)}
    with np.errstate(all="ignore"):
        expected = eval(text.replace("2**", "2.0**"), globals(), inputs)
    lazy = eval(text, globals(), {name: weft.array(data) for name, data in inputs.items()})
    assert_same(lazy, expected)
    assert (lazy.dtype == bool) == (expected.dtype == bool)


def test_a_comparison_is_a_mask_to_numpy():
    mask = weft.array(ROWS) > 0
    assert ROWS[mask].tolist() == ROWS[np.from_dlpack(mask)].tolist() == ROWS[ROWS > 0].tolist()
    assert WHOLE[weft.gather([3, 9, 9, 0], mask[:, 0])].tolist() == [7, 12]
    assert WHOLE[weft.where(mask[:, 0], weft.array(WHOLE > 0), mask[:, 1])].tolist() == [7, 12]


def test_a_mask_serves_text_and_javascript():
    mask = weft.array(WHOLE) > 0
    assert weft.interleave(mask, ~mask).dtype == bool
    assert_same(weft.parse("m * 1000 - 1", m=mask), (WHOLE > 0) * 1000 - 1)
    assert weft.JsKernel("function (a) { return a[this.thread.x] + 1; }", output=4)(mask).tolist() == [2, 1, 1, 2]


def test_a_row_function_gets_all_the_bits_of_an_integer():
    mixed = weft.RowFunction("uint f(uint v, uint seed, int k) { return (v ^ seed) + k; }")
    assert mixed(np.uint32([1]), 0x9E3779B9, -16777217).item() == (1 ^ 0x9E3779B9) - 16777217


def test_functions():
    a, i = weft.array(ROWS), weft.array(WHOLE)
    for name in ("sqrt", "sin", "cos", "tan", "exp", "log", "floor"):
        assert_same(getattr(weft, name)(abs(a)), getattr(np, name)(abs(ROWS)))
    assert_same(weft.minimum(i, 0.5) + weft.maximum(i, 1), np.minimum(WHOLE, 0.5) + np.maximum(WHOLE, 1))
    assert_same(weft.clamp(a, -5, 3), ROWS.clip(-5, 3))
    assert_same(weft.where(a > 0, a, 0), np.where(ROWS > 0, ROWS, 0))
    assert_same(weft.where(i, i.astype("i1"), np.int16(300)) * 100, np.where(WHOLE, WHOLE, 300) * 100)
    assert_same(weft.dot(a, [1, 2, 3]) + weft.norm(a), ROWS @ [1, 2, 3] + np.linalg.norm(ROWS, axis=1))
    assert_same(weft.gather([3, 0, 9], a), [ROWS[3], ROWS[0], [0, 0, 0]])
    assert_same(weft.gather([2, 0, 1, 1], a.sum(axis=0)), ROWS.sum(axis=0)[[2, 0, 1, 1]])
    with pytest.raises(ValueError, match=r"\(2, 3\) and \(3, 2\)"):
        weft.interleave(ROWS.reshape(2, 3, 2), ROWS.reshape(3, 2, 2))
    assert_same(weft.interleave(weft.sequence(4, 10, -2), a), np.column_stack([[10, 8, 6, 4], ROWS]))
    assert_same(weft.parse("i / 2 * k", i=i, k=2), [6, -2, 0, 12])
    assert_same(weft.apply("segmentedMap", [0, 2], 3), [[0, 0], [0, 1], [1, 0]])
    twice = pickle.loads(pickle.dumps(weft.RowFunction("function f(x) { return 2 * x; }", language="javascript")))
    assert_same(weft.RowFunction("int f(int x, float y) { return x % 5 + int(y); }")(i, twice(i)), [16, -9, 0, 26])


def test_wide_types_become_32_bits():
    doubles = np.array([0.1, 1e10 + 1, -np.inf, np.nan, 1e-50])
    assert weft.array(doubles).dtype == np.float32
    assert_same(weft.array(doubles), doubles.astype(np.float32))
    high = doubles[:2].astype(np.float32)
    for lazy in (weft.fround(doubles[:2]), weft.parse("fround(x)", x=doubles[:2])):
        assert_same(lazy, np.column_stack([high, doubles[:2] - high]))
    for data, dtype in [([-(1 << 31), 5], "i4"), (np.array([(1 << 32) - 1], "u8"), "u4"), ([True], "?")]:
        assert weft.array(data).dtype == dtype
        assert weft.array(data).numpy().tolist() == np.asarray(data).tolist()
    for data in ([1 << 31], [-(1 << 31) - 1], np.array([1 << 32], "u8")):
        with pytest.raises(OverflowError, match="does not fit"):
            weft.array(data)


def test_large_integers_stay_exact_through_masks():
    big = weft.array([(1 << 30) + 1, -5])
    assert (big * (big > 0)).numpy().tolist() == weft.where(big > 0, big, 0).numpy().tolist() == [(1 << 30) + 1, 0]
    assert weft.where(big > 0, -1, (1 << 30) + 3).numpy().tolist() == [-1, (1 << 30) + 3]


def test_any_layout_is_read_and_later_changes_are_not():
    for data in (ROWS.T, ROWS[::-1, ::2], ROWS.astype(">f4"), ROWS.astype("f2"), ROWS[:0], ROWS[:, :1], np.float32(3)):
        assert_same(weft.array(data), data)
        assert_same(weft.from_dlpack(data).evaluate().numpy() + weft.array(0), data)
    data = floats(1, 2)
    lazy = weft.array(data) + data
    data[:] = 0
    assert lazy.numpy().tolist() == [2, 4]
    assert (float(lazy.mean()), int(lazy.max()), bool(lazy.min() > 2), list(lazy)) == (3, 4, False, [2, 4])


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("a + i", ValueError, r"cannot combine the shapes \(4, 3\) and \(4,\)"),
        ("a + a[:, :2]", ValueError, "cannot combine"),
        ("i + [1, 2]", ValueError, "cannot combine"),
        ("i + (1 << 31)", OverflowError, "does not fit int32"),
        ("i.astype('u1') - -1", OverflowError, "does not fit uint8"),
        ("a + 'one'", TypeError, "real numbers"),
        ("a * 1j", TypeError, "real numbers"),
        ("a.sum(axis=1)", ValueError, "all but the last"),
        ("a.cumsum()", ValueError, "axis 0"),
        ("a[0]", IndexError, "gather"),
        ("weft.gather([False, True, True, False], a)", TypeError, "not a mask"),
        ("weft.gather(np.arange(4) > 1, a)", TypeError, "not a mask"),
        ("weft.gather(i > 0, a)", TypeError, "not a mask"),
        ("(i > 0) - (i > 1)", TypeError, "does not take bool"),
        ("i & 1", TypeError, "take only bool"),
        ("weft.gather([1], np.zeros((2, 4, 3)))", ValueError, r"\(2, 4, 3\) has more"),
        ("a[:, 3]", IndexError, "not one of 3 lanes"),
        ("bool(a > 0)", ValueError, "not one number"),
        ("a.astype(float)", TypeError, "32 bits"),
        ("weft.array(np.zeros((3, 0)))", ValueError, "lanes"),
        ("weft.array([]).mean()", weft.ArgumentError, "mean"),
        ("weft.parse('a +', a=a)", weft.CompileError, ":1:4"),
        ("weft.array(i, device='cpu') + weft.array(i, device='interp')", ValueError, "cpu:0 and interp:0"),
        ("np.asarray(a, copy=False)", ValueError, "copy"),
    ],
)
def test_a_mistake_raises_where_it_is_made(text, error, words):
    with pytest.raises(error, match=words):
        eval(text, globals(), {"a": weft.array(ROWS), "i": weft.array(WHOLE)})


def test_from_dlpack_borrows_for_as_long_as_it_must():
    data = floats(1, 2, 3)
    watch, borrowed = weakref.ref(data), weft.from_dlpack(data)
    assert np.from_dlpack(borrowed).ctypes.data == data.ctypes.data
    lazy = borrowed * 2
    del data, borrowed
    assert watch() is not None
    assert lazy.numpy().tolist() == [2, 4, 6]
    del lazy
    gc.collect()
    weft.synchronize()
    assert watch() is None


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4"])
def test_borrowed_memory_may_change_once_the_result_is_read(dtype):
    frame, total = np.zeros(1, dtype), weft.array(np.zeros(1, dtype))
    for turn in range(1, 22):
        frame[:] = turn
        total = total + weft.from_dlpack(frame)
        assert total.item() == turn * (turn + 1) // 2


def test_dlpack_gives_a_value_that_outlives_the_array():
    lazy = weft.array(ROWS.reshape(2, 2, 3)) + 1
    shared, again, own = np.from_dlpack(lazy), np.from_dlpack(lazy), np.from_dlpack(lazy, copy=True)
    lanes, total = np.from_dlpack(lazy[..., 1:]), np.from_dlpack(lazy.sum())
    assert "dltensor" in repr(lazy.__dlpack__())  # and nobody takes it
    with pytest.raises(BufferError):
        lazy.__dlpack__(dl_device=(2, 0))
    del lazy
    (weft.array(ROWS) * 0).evaluate()
    assert np.shares_memory(shared, again)
    assert not shared.flags.writeable
    assert own.flags.writeable
    assert shared.tolist() == own.tolist() == (ROWS.reshape(2, 2, 3) + 1).tolist()
    assert (lanes.tolist(), total.tolist()) == (shared[..., 1:].tolist(), shared.sum())
    assert np.from_dlpack(weft.array(floats()) + 1).shape == (0,)


def test_arrays_and_kernels_feed_each_other():
    buffer = weft.Buffer.zeros(4, device="cpu")
    saxpy(1, weft.array(ROWS)[:, 1], buffer, size=4)
    before = weft.array(buffer)
    saxpy(1, buffer, buffer, size=4)
    assert (before + buffer).numpy().tolist() == (3 * ROWS[:, 1]).tolist()
    assert weft.array(weft.Buffer([1, 2], device="cpu")).numpy().dtype == np.int32


def test_host_data_is_found_where_another_array_s_evaluation_put_it():
    host, row = weft.array(ROWS), weft.array(np.float32(2))
    sibling, view = host + 1, host[:, 1:]
    (host * row + weft.array(ROWS, device="interp")).evaluate()
    assert host.device is sibling.device is view.device is weft.Device("interp")
    assert (host.numpy().tolist(), sibling.numpy().tolist()) == (ROWS.tolist(), (ROWS + 1).tolist())
    assert (weft.array(WHOLE, device="cpu") * row).numpy().tolist() == [14, -6, 0, 24]

    other, y = weft.array(floats(1, 2)), floats(0, 0)
    saxpy(1, other * 3, y, size=2, device="interp")
    assert (y.tolist(), other.numpy().tolist()) == ([3, 6], [1, 2])


def test_numpy_writes_in_place_from_a_lazy_array():
    lazy, total = weft.array(floats(1, 4), device="interp"), floats(10, 20)
    same = total
    total += lazy
    assert total is same and same.tolist() == [11, 24]
    assert isinstance(total - lazy, weft.Array) and isinstance(np.float32(2) < lazy, weft.Array)
    assert np.sqrt(lazy).tolist() == [1, 2]
    with pytest.raises(TypeError, match="cannot be written to"):
        np.sqrt(total, out=lazy)


def test_the_last_axis_may_be_the_only_one():
    x, lazy = floats(3, 4), weft.array(floats(3, 4))
    for result, expected in [(weft.dot(lazy, lazy), 25), (weft.dot(x, lazy), 25), (weft.norm(lazy), 5)]:
        assert_same(result, expected)
    assert_same(lazy.sum(axis=-1), 7)
    assert_same(weft.array(ROWS).sum(axis=-2), ROWS.sum(axis=0))
    with pytest.raises(ValueError, match="cannot combine"):
        weft.dot(weft.array(ROWS[:3]), weft.array(ROWS[0]))
