"""Block decoding against Pillow's and Mesa's, on random blocks of every mode and partition."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SIDE = 256
COUNT = (SIDE // 4) ** 2
BC6_MODES = [0, 1, 2, 6, 10, 14, 18, 22, 26, 30, 3, 7, 11, 15]
BC6_RESERVED = [19, 23, 27, 31]


def with_field(block, start, bits, value):
    return block & ~((1 << bits) - 1 << start) | value % (1 << bits) << start


def make_block(number, index, random):
    size = 8 if number in (1, 4) else 16
    block = int.from_bytes(random.bytes(size), "little")
    # Mostly zeros or mostly ones, for the ends of each range, and for ends that are equal.
    for _ in range(random.choice([0, 0, 1, 4])):
        other = int.from_bytes(random.bytes(size), "little")
        block = block & other if index // 64 % 2 else block | other
    if number == 6:
        turn, mode = divmod(index, len(BC6_MODES))
        block = with_field(block, 0, 2 if mode < 2 else 5, BC6_MODES[mode])
        block = with_field(block, 77, 5, turn)
    if number == 7:
        turn, mode = divmod(index, 8)
        block = with_field(block, 0, mode + 7, (2 * turn + 1) << mode)
    return block.to_bytes(size, "little")


def random_blocks(number):
    random = np.random.default_rng(number)
    return b"".join(make_block(number, index, random) for index in range(COUNT))


@pytest.fixture
def decode(build, device):
    def run(number, blocks, side=SIDE):
        words = [build / "tests/bin/decode_blocks", device, str(number), str(side)]
        done = subprocess.run(words, input=blocks, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        copies = np.frombuffer(done.stdout, np.float32).reshape(-1, side, side, 4)
        assert len(copies) == 2 or device in ("webgpu", "gles")  # they have no bindless arrays to sample from
        np.testing.assert_array_equal(copies[-1], copies[0])
        return copies[0]

    return run


def by_pillow(number, blocks):
    """As bytes, with the channels that the format lacks filled in."""
    mode = {4: "L", 5: "RGB", 6: "RGB"}.get(number, "RGBA")
    name = {6: "BC6H"}.get(number, f"BC{number}")
    decoded = np.atleast_3d(np.asarray(Image.frombytes(mode, (SIDE, SIDE), blocks, "bcn", (number, name))))
    texels = np.tile(np.float32([0, 0, 0, 255]), (SIDE, SIDE, 1))
    texels[..., : decoded.shape[2]] = decoded
    return texels


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5, 7])
def test_bytes_are_pillows(decode, number):
    blocks = random_blocks(number)
    np.testing.assert_array_equal(decode(number, blocks), by_pillow(number, blocks) / np.float32(255))


def test_bc6_cut_to_bytes_is_within_a_step_of_pillows(decode):
    # Pillow does not round where it interpolates, so its halves can be one below the format's.
    blocks = random_blocks(6)
    difference = np.floor(np.clip(decode(6, blocks), 0, 1) * np.float32(255)) - by_pillow(6, blocks)
    assert difference.min() == 0 and difference.max() <= 1


def test_bc6_halves_are_mesas(decode):
    blocks = random_blocks(6)
    words = [sys.executable, Path(__file__).with_name("mesa_bc6.py"), str(SIDE)]
    done = subprocess.run(words, input=blocks, stdout=subprocess.PIPE)
    if done.returncode == 77:
        pytest.skip("no Mesa with EGL")
    done.check_returncode()
    np.testing.assert_array_equal(decode(6, blocks), np.frombuffer(done.stdout, np.float32).reshape(SIDE, SIDE, 4))


def test_reserved_modes_are_black(decode):
    noise = np.random.default_rng(0).bytes(15)
    bc6 = b"".join(bytes([0xA0 | mode]) + noise for mode in BC6_RESERVED)
    np.testing.assert_array_equal(decode(6, bc6, side=7), np.tile([0, 0, 0, 1], (7, 7, 1)))
    np.testing.assert_array_equal(decode(7, b"\0" + noise, side=3), np.zeros((3, 3, 4)))
