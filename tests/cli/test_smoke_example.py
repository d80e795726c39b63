import os
import re
import subprocess

import numpy as np
from PIL import Image

SIDE, STEPS = 24, 25


def simulate():
    y, x = np.mgrid[:SIDE, :SIDE]

    def at(field, column, row):
        return field[row.clip(0, SIDE - 1), column.clip(0, SIDE - 1)]

    def across(field, dx, dy):
        return (at(field, x + dx, y + dy) - at(field, x - dx, y - dy)) / 2

    def advect(field):
        (column, s), (row, t) = np.divmod(x - u, 1), np.divmod(y - v, 1)
        corners = [(0, 0, (1 - s) * (1 - t)), (1, 0, s * (1 - t)), (0, 1, (1 - s) * t), (1, 1, s * t)]
        return sum(weight * at(field, column.astype(int) + dx, row.astype(int) + dy) for dx, dy, weight in corners)

    vent = np.exp(-600 * (((x + 0.5) / SIDE - 0.5) ** 2 + ((y + 0.5) / SIDE - 0.88) ** 2))
    smoke, u, v = np.zeros((3, SIDE, SIDE))
    for time in range(STEPS):
        smoke += 0.3 * vent
        u += 0.001 * SIDE * vent * np.sin(0.11 * time)
        v -= 0.0002 * SIDE * smoke
        smoke, u, v = 0.993 * advect(smoke), advect(u), advect(v)
        outflow, pressure = across(u, 1, 0) + across(v, 0, 1), np.zeros_like(u)
        for _ in range(30):
            around = sum(at(pressure, x + dx, y + dy) for dx, dy in [(1, 0), (-1, 0), (0, 1), (0, -1)])
            pressure = (around - outflow) / 4
        u, v = u - across(pressure, 1, 0), v - across(pressure, 0, 1)
    return 255 * (1 - np.exp(-1.5 * smoke))


def test_smoke_rises_as_numpy_says(build, root, device, tmp_path):
    words = [build / "examples/smoke", tmp_path / "smoke.png", str(SIDE), str(STEPS)]
    environment = {**os.environ, "WEFT_DEVICE": device}
    report = subprocess.run(words, env=environment, cwd=root, capture_output=True, text=True, check=True).stdout
    with Image.open(tmp_path / "smoke.png") as image:
        assert np.abs(np.asarray(image) - simulate()).max() < 0.6
    peak, unshared = map(int, re.search(r"memory: (\d+) bytes at the peak, for buffers of (\d+)", report).groups())
    assert "fused: node 0 'emit', node 1 'lift'" in report and peak < unshared / 4
