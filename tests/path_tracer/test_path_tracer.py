"""The path tracer example, against radiometry worked out by hand."""

import os
import pty
import subprocess

import numpy as np
import pytest
from PIL import Image

HALF_VIEW = 0.3
SQUARE = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\n"


def linear(pixels):
    x = np.asarray(pixels) / 255
    return np.where(x > 0.04045, ((x + 0.055) / 1.055) ** 2.4, x / 12.92)


@pytest.fixture(scope="module")
def run(build):
    def run(folder, *words, device="cpu", **streams):
        streams = streams or {"capture_output": True}
        return subprocess.run(
            [build / "examples/path_tracer", "--device", device, *words], cwd=folder, text=True, **streams
        )

    return run


@pytest.fixture(scope="module")
def render(run, tmp_path_factory):
    def render(*words, device="cpu", files=None):
        folder = tmp_path_factory.mktemp("picture")
        for name, content in (files or {}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            if isinstance(content, Image.Image):
                content.save(folder / name, quality=100, subsampling=0)
            else:
                (folder / name).write_bytes(content.encode())
        done = run(folder, *words, "--out", "out.png", device=device)
        assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
        with Image.open(folder / "out.png") as image:
            return np.asarray(image).astype(int)

    return render


SHOWCASE = ("--size", "48x27", "--spp", "4")


@pytest.fixture(scope="module")
def reference(render):
    return render(*SHOWCASE, device="interp")


def assert_alike(pixels, reference):
    """All devices draw the same random numbers, so a pixel differs only where rounding sent a path another way."""
    assert pixels.shape == reference.shape == (27, 48, 3) and reference.std() > 20
    assert (np.abs(pixels - reference).max(axis=2) <= 2).mean() > 0.97
    assert np.abs(pixels.mean(axis=(0, 1)) - reference.mean(axis=(0, 1))).max() < 0.5


def test_the_picture_is_the_same_on_every_device(render, reference, device):
    assert_alike(render(*SHOWCASE, device=device), reference)


def test_the_picture_is_the_same_with_the_portable_tracer(render, reference, monkeypatch):
    monkeypatch.setenv("WEFT_TRACER", "portable")
    assert_alike(render(*SHOWCASE), reference)


def test_a_white_furnace_is_uniform(render):
    radiance = linear(render("--furnace", "--size", "24x14", "--spp", "1024"))
    assert abs(radiance.mean() - 0.5) < 0.004 and np.abs(radiance - 0.5).max() < 0.025


@pytest.mark.parametrize("unit, origin", [(1, 0), (1e-25, 0), (1e25, 0), (1, 5432109.8)])
def test_a_lamp_lights_a_floor_by_its_form_factor(render, unit, origin):
    """The camera looks down at one point, from under the middle of a square lamp."""

    def at(*point, between=" "):
        return between.join(repr(origin + unit * x) for x in point)

    def square(side, y):
        return "".join(f"v {at(x * side, y, z * side)}\n" for x, z in [(-1, -1), (1, -1), (1, 1), (-1, 1)])

    scene = f"mtllib a.mtl\nusemtl floor\n{square(9, 0)}f 1 2 3 4\nusemtl lamp\n{square(1, 2)}f 5 6 7 8\n"
    materials = "newmtl floor\nKd 0.8 0.4 0.2\nnewmtl lamp\nKd 0\nKe 3 3 3\n"
    camera = ("--eye", at(0, 0.01, 0, between=","), "--target", at(0, 0, 0, between=","))
    words = ("a.obj", *camera, "--size", "8x8", "--spp", "512")
    radiance = linear(render(*words, files={"a.obj": scene, "a.mtl": materials})).mean(axis=(0, 1))
    side = 0.5 / np.hypot(1, 0.5)
    form_factor = 4 / np.pi * side * np.arctan(side)
    assert np.allclose(radiance, 3 * form_factor * np.array([0.8, 0.4, 0.2]), rtol=0.015)


@pytest.mark.parametrize("clearness", ["d 0.1", "Tr 0.9"])
def test_glass_lets_through_what_fresnel_says(render, clearness):
    """A slab of index 1.5 reflects 4% at each face, so (1 - 0.04) / (1 + 0.04) of the lamp behind it is seen."""
    scene = (
        "mtllib a.mtl\nusemtl glass\n" + SQUARE + "f 1 2 3 4\n" + SQUARE.replace(" 0\n", " -0.1\n") + "f 8 7 6 5\n"
        "usemtl lamp\n" + SQUARE.replace(" 0\n", " -0.2\n") + "f 9 10 11 12\n"
    )
    materials = f"newmtl glass\nKd 1\n{clearness}\nNi 1.5\nnewmtl lamp\nKd 0\nKe 0.5\n"
    words = ("a.obj", "--eye", "0,0,0.5", "--size", "8x8", "--spp", "512")
    radiance = linear(render(*words, files={"a.obj": scene, "a.mtl": materials}))
    assert abs(radiance.mean() - 0.5 * 0.96 / 1.04) < 0.004


FLAT_VIEW = ("--eye", f"0,0,{1 / HALF_VIEW}", "--target", "0,0,0", "--sky", "1,1,1", "--size", "16x16", "--spp", "1")


@pytest.mark.parametrize(
    "line, path",
    [
        ("map_Kd -bm 1 maps\\the quarters.png", "maps/the quarters.png"),
        ('map_kd "C:\\Users\\Me\\Map #2.jpg"', "Map #2.jpg"),
    ],
)
def test_a_texture_appears_upright(render, line, path):
    """Under an even white sky, a flat matte surface shows its own color."""
    colors = np.array([[[200, 30, 30], [30, 200, 30]], [[30, 30, 200], [128, 128, 128]]], np.uint8)
    files = {
        "a.obj": "mtllib my parts.mtl\nusemtl a b\n" + SQUARE + "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nf 1/1 2/2 3/3 4/4\n",
        "my parts.mtl": f"newmtl a b\n{line}\n",
        path: Image.fromarray(colors.repeat(16, 0).repeat(16, 1)),
    }
    pixels = render("a.obj", *FLAT_VIEW, files=files)
    assert np.abs(pixels[4::8, 4::8] - colors).max() <= 1


@pytest.mark.parametrize(("first", "second"), [("#1", "#2"), ("#A", "#B")])
def test_numbered_materials_stay_apart(render, first, second):
    scene = "mtllib a.mtl\n" + SQUARE + "usemtl Material #1 # red\nf 1 2 3 #1\nusemtl Material #2\nf 1 3 4\n"
    materials = "#1 of 2\nnewmtl Material #1\n\tKd 1 0 0\n\tTr 1\nnewmtl Material #2\n\tKd 0 0 1\n\td 1\n\tTr 0.5\n"
    scene, materials = (text.replace("#1", first).replace("#2", second) for text in (scene, materials))
    pixels = render("a.obj", *FLAT_VIEW, files={"a.obj": scene, "a.mtl": materials})
    assert pixels[12, 12].tolist() == [255, 0, 0] and pixels[3, 3].tolist() == [0, 0, 255]


CORNERS = [(1, 0), (0, 0), (0, 1), (-1, 1), (-1, -1), (1, -1)]
CLEAN = "".join(f"v {x} {y} 0\n" for x, y in CORNERS) + "f 1 2 3 4 5 6\n"
SPELLINGS = {
    "clean": CLEAN,
    "from windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r").rstrip(),
    "comments": "\ufeff# made by hand \\\n\no shape\ns off\n" + CLEAN.replace(" ", " \t").replace("\n", " # note\n"),
    "a comment that starts with a digit": "#3D export from C:\\models\\\n" + CLEAN,
    "counted back": CLEAN.replace("1 2 3 4 5 6", "-1 -2 -3 \\\n -4 -5 -6"),
    "no normals": "vn -nan(ind) nan nan\nvt -1.#IND00 1.#QNAN\n" + CLEAN.replace("f 1 2 3", "f 1/1/1 2/1/1 3/1/1"),
    "normals and colors": "vn 0 0 2\n" + CLEAN.replace(" 0\n", " 0e0 1 0 0\n").replace("f 1 2 3", "f 1//1 2//1 3//1"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_polygon_keeps_its_hollow(render, spelling):
    expected = np.full((16, 16), 0.7)
    expected[:8, 8:] = 1
    radiance = linear(render("a.obj", *FLAT_VIEW, files={"a.obj": SPELLINGS[spelling]}))
    assert np.abs(radiance[..., 0] - expected).max() < 0.005


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "a.obj: error: there are no faces"),
        (SQUARE + "f 1 2 5\n", "a.obj:5: error: there is no vertex 5: the file has 4 so far"),
        (SQUARE + "f 0 1 2\n", "a.obj:5: error: there is no vertex 0"),
        (SQUARE + "f 1/1 2/1 3/1\n", "there is no texture coordinate 1"),
        (SQUARE + "f 1 2 x\n", "'x' is not the index of a vertex"),
        (SQUARE + "f 1 2\n", "a face has 3 to 4096 corners, not 2"),
        ("\r\nv 1,5 0 0\r\n", "a.obj:2: error: '1,5' is not a finite number: use a decimal point"),
        ("v nan 0 0\n", "'nan' is not a finite number"),
        ("v 1 2\n", "expected 3 numbers, and found 2"),
        ("v\0 \0", "not a text file"),
    ],
)
def test_a_bad_scene_is_named_and_the_old_picture_stays(run, tmp_path, text, message):
    (tmp_path / "a.obj").write_bytes(text.encode())
    (tmp_path / "out.png").write_text("old")
    done = run(tmp_path, "a.obj", "--out", "out.png")
    assert done.returncode == 1 and message in done.stderr and (tmp_path / "out.png").read_text() == "old"


@pytest.mark.parametrize(
    "words, status, message",
    [
        (["--size", "64"], 2, "--size takes WIDTHxHEIGHT"),
        (["--size", "0x4"], 2, "--size takes"),
        (["--spp", "-1"], 2, "--spp takes a number from 1"),
        (["--eye", "1,2"], 2, "--eye takes three numbers"),
        (["--colour"], 2, "usage:"),
        (["absent.obj"], 1, "cannot read absent.obj: No such file"),
        (["--out", "absent/a.png"], 1, "cannot write absent/a.png: No such file"),
        (["--out", "."], 1, "cannot write .: Is a directory"),
        (["--device", "abacus"], 1, "abacus"),
        (["--eye", "1,1,1", "--target", "1,1,1"], 1, "no direction"),
    ],
)
def test_bad_options_are_named(run, tmp_path, words, status, message):
    done = run(tmp_path, *words)
    assert done.returncode == status and message in done.stderr and not os.listdir(tmp_path)


def test_what_is_missing_is_a_warning_and_a_terminal_sees_progress(run, tmp_path):
    (tmp_path / "a.obj").write_text("mtllib absent.mtl a.mtl\nusemtl gold\n" + CLEAN)
    (tmp_path / "a.mtl").write_text("newmtl a\nmap_Kd a.obj\nmap_Kd cut.jpg\nmap_Kd cut.png\n")
    (tmp_path / "cut.jpg").write_bytes(b"\xff\xd8\xff\xd9")
    (tmp_path / "cut.png").write_bytes(b"\x89PNG")
    ours, theirs = pty.openpty()
    done = run(tmp_path, "a.obj", "--size", "8x8", "--spp", "128", stdout=subprocess.PIPE, stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):  # which is how a terminal ends
        while True:
            shown += terminal.read(4096)
    assert done.returncode == 0 and "Wrote path_tracer.png: 8 x 8 pixels of 128 samples" in done.stdout
    assert b"a.obj:1: warning: going on without absent.mtl" in shown and b"25%, about" in shown
    assert b"no MTL file defines are grey, such as 'gold'" in shown and b"neither a PNG nor a JPEG" in shown
    assert b"a.mtl:3: warning: going on without cut.jpg" in shown and b"without cut.png" in shown
