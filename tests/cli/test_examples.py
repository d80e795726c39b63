import numpy as np
from PIL import Image


def test_hello(run, build, device):
    done = run(build / "examples/hello", device=device)
    assert (done.stdout, done.stderr) == ("12 24 36 48\n", "")


def test_demo_draws_the_same_picture_everywhere(run, build, root, device, tmp_path):
    def picture(name):
        path = tmp_path / f"{name}.png"
        assert f"Device: {name}" in run(build / "examples/demo", path, "48", device=name, folder=root).stdout
        with Image.open(path) as image:
            return np.asarray(image)

    pixels = picture(device)
    assert pixels.shape == (27, 48, 4) and pixels[..., :3].std() > 20
    most = 1 if device in ("webgpu", "gles") else 0  # they round a multiply-add twice
    assert device == "interp" or np.abs(pixels.astype(int) - picture("interp")).max() <= most


def test_filters_agree_with_numpy(run, build, root, device, tmp_path):
    height, width = 21, 37
    pixels = np.random.default_rng(1).integers(120, 220, (height, width, 4), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "from.png")
    run(build / "examples/filters", tmp_path / "from.png", tmp_path / "to.png", device=device, folder=root)

    # These colors stay on the curved part of sRGB.
    linear = ((pixels[..., :3] / 255 + 0.055) / 1.055) ** 2.4
    padded = np.pad(linear, ((2, 2), (2, 2), (0, 0)), "edge")
    weights = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256
    blurred = sum(weight * padded[y : y + height, x : x + width] for (y, x), weight in np.ndenumerate(weights))
    y, x = np.mgrid[:height, :width]
    shade = 1 - 1.2 * (((x + 0.5) / width - 0.5) ** 2 + ((y + 0.5) / height - 0.5) ** 2)
    linear = np.clip((linear + 0.8 * (linear - blurred)) * shade[..., None], 0, 1)
    expected = 255 * np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear)
    with Image.open(tmp_path / "to.png") as image:
        got = np.asarray(image)
    assert np.abs(got[..., :3] - expected).max() < 1 and (got[..., 3] == pixels[..., 3]).all()


def test_fit_finds_the_parameters(run, build, root, device):
    *_, found, truth = run(build / "examples/fit", device=device, folder=root).stdout.splitlines()
    assert truth.split() == ["truth", "9.810", "0.0500", "-2.000", "0.700"]
    assert found.split()[-4:] == truth.split()[-4:]


def test_histogram_counts_a_file(run, build, root, device, tmp_path):
    data = np.random.default_rng(2).normal(128, 40, 200_003).clip(0, 255).astype(np.uint8)
    data.tofile(tmp_path / "data")
    lines = run(build / "examples/histogram", tmp_path / "data", device=device, folder=root).stdout.splitlines()
    assert [tuple(map(int, line.split())) for line in lines] == list(
        zip(*np.unique(data, return_counts=True), strict=True)
    )


def test_simple_graph_drops_its_points(run, build, device):
    position, velocity = np.array([[0, 10], [5, 20.0]]), np.array([[1, 0], [-2, 4.0]])
    lines = run(build / "examples/simple_graph", device=device).stdout.splitlines()
    assert len(lines) == 4
    for line in lines:
        velocity += [0, -9.8 * 0.25]
        position += velocity * 0.25
        assert np.allclose([float(word) for word in line.split()], position.ravel(), atol=1e-3)


def test_matmul_handles_partial_tiles(run, build, root, device):
    assert "2500 of 2500 elements are right" in run(build / "examples/matmul", "50", device=device, folder=root).stdout


def test_particles_move_as_numpy_says(run, build, root, device, tmp_path):
    def after(steps):
        run(build / "examples/particles", tmp_path / "stars.csv", "100", str(steps), device=device, folder=root)
        return np.hsplit(np.loadtxt(tmp_path / "stars.csv", delimiter=",", skiprows=1), 2)

    position, velocity = after(0)
    assert position.shape == (100, 3) and position[:, :2].std() > 0.4
    for _ in range(15):
        offsets = position[None] - position[:, None]
        velocity += 0.01 * (offsets / ((offsets**2).sum(2, keepdims=True) + 0.1**2) ** 1.5).mean(1)
        position += 0.01 * velocity
    np.testing.assert_allclose(after(15), (position, velocity), atol=1e-5, rtol=0)
