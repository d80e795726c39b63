import os
import subprocess

import numpy as np
from PIL import Image


def run(program, *words, device, folder=None):
    environment = {**os.environ, "WEFT_DEVICE": device}
    return subprocess.run([program, *words], env=environment, cwd=folder, capture_output=True, text=True, check=True)


def test_hello(build, device):
    done = run(build / "examples/hello", device=device)
    assert (done.stdout, done.stderr) == ("12 24 36 48\n", "")


def test_demo_draws_the_same_picture_everywhere(build, root, device, tmp_path):
    def picture(name):
        path = tmp_path / f"{name}.png"
        assert f"Device: {name}" in run(build / "examples/demo", path, "48", device=name, folder=root).stdout
        with Image.open(path) as image:
            return np.asarray(image)

    pixels = picture(device)
    assert pixels.shape == (27, 48, 4) and pixels[..., :3].std() > 20
    assert device == "interp" or (pixels == picture("interp")).all()
