"""The sample is as the first release pickled it. Never edit it: add another."""

import pickle

import numpy as np
import pytest

import weft


@pytest.fixture
def saved(root):
    return pickle.loads((root / "tests/formats/version_1/python.pickle").read_bytes())


def test_a_kernel_keeps_its_name_macros_path_device_and_options(saved):
    kernel = saved["kernel"]  # x[0] = x[1] * x[1] - x[2] + OFFSET, the first of two
    x = np.array([0, 1 + 2**-12, 1 + 2**-11], np.float32)
    kernel(x, size=1)
    assert x[0] == 2**-30  # `precise` rounds away the 2**-24 that a fused product would keep
    assert list(kernel._compiled) == [saved["device"]] == [weft.Device("interp")]
    with pytest.raises(weft.ValidationError, match=r"/samples/residue\.weft:2"):
        kernel(x[:2], size=1)
    assert b"/samples/include" in pickle.dumps(kernel)


def test_a_kernel_in_bytes_keeps_the_other_options(saved):
    x = np.array([14], np.int32)
    saved["fast kernel"](x, size=1)
    assert (x[0], saved["fast kernel"]._options) == (42, (True, True, False))


def test_a_gpujs_kernel_keeps_its_constants_and_settings(saved):
    result = saved["js kernel"](50)  # on ? turns + half + rows[y][x] + the picture's red : 0, with at most 5 turns
    assert (type(result), result.device) == (weft.JsTexture, weft.Device("interp"))
    assert result.numpy().tolist() == [[5 + 0.5 + each + 1 for each in row] for row in [[10, 20], [30, -40]]]


def test_a_row_function_keeps_its_name_and_language(saved):
    x = weft.array([1.0, 2.0], device="interp")
    assert saved["row function"](x).numpy().tolist() == [3, 6]  # the first of two
    assert saved["js row function"](x).numpy().tolist() == [1, 4]


@pytest.mark.parametrize("name", ["kernel", "js kernel", "row function"])
def test_a_later_version_is_refused(saved, name, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(weft._pickling, "VERSION", 1000)
        data = pickle.dumps(saved[name])
    with pytest.raises(
        pickle.UnpicklingError, match=f"{type(saved[name]).__name__} was pickled in format version 1000"
    ):
        pickle.loads(data)
