"""What a page can do with an exported gpu.js kernel."""

import json
import re
import shlex
import shutil

import numpy as np
import pytest
from PIL import Image

SCALE = ("function scale(a, k) { return a[this.thread.x] * k; }", "--size", "3", "--arg", "a=[1,2,3]", "--arg", "k=2")
PRODUCT = """function (a, b, n) {
  let sum = 0;
  for (let i = 0; i < n; i++) sum += a[this.thread.y][i] * b[i][this.thread.x];
  return sum;
}"""


def test_takes_other_numbers_and_sizes_than_at_export(browser, mode):
    got = browser.run(
        browser.export(*SCALE),
        """const results = await Promise.all([2, 0, -3, 0.5, 2 ** 40].map(k => kernel([1, 2, 3], k)));
        const long = await kernel.setOutput({ x: 300000 })(Float32Array.from(Array(299999).keys()), 3);
        const typed = await kernel.setOutput([2]).exec(Int16Array.of(-1, 7), true);
        const firstOdd = long.findIndex((x, i) => x !== 3 * i);
        return [results, long.constructor.name, firstOdd, long.at(-1), typed, kernel.mode];""",
        mode,
    )
    assert got == [[[k, 2 * k, 3 * k] for k in (2, 0, -3, 0.5, 2**40)], "Float32Array", 299999, 0, [-1, 7], mode]


def test_nested_typed_and_flat_arrays_agree(browser, mode):
    module = browser.export(PRODUCT, "--size", "2,2", "--arg=a=[[1,2],[3,4]]", "--arg=b=[[1,2],[3,4]]", "--arg=n=2")
    a, b = np.random.default_rng(1).integers(-9, 9, (2, 19, 19))
    got = browser.run(
        module,
        f"""const [a, b] = {[a.tolist(), b.tolist()]};
        kernel.setOutput([19, 19]);
        const first = kernel(a, b.map(row => Float64Array.from(row)), 19);
        const second = kernel(module.input(Int8Array.from(a.flat()), [19, 19]), {{ toArray: () => b }}, 19);
        a[0].fill(0); // both calls have their arguments already
        return [await first, await second];""",
        mode,
    )
    assert got == [(a @ b).tolist()] * 2


def test_whole_numbers_stay_exact_or_are_refused(browser, mode):
    source = "function (n, k) { return ((n + this.thread.x) & 255) * k; }"
    got = browser.run(
        browser.export(source, "--size", "2", "--arg", "n=1", "--arg", "k=1"),
        "return [await kernel(2 ** 30 + 1, 1), await kernel(5, 0.5), await failure(() => kernel(2 ** 40 + 1, 1))];",
        mode,
    )
    assert got[:2] == [[1, 2], [2.5, 3]]
    assert re.match("RangeError: argument 'n' .* is 1099511627777, .*export it with such a value", got[2])


def test_kernel_map_constants_and_names_that_look_like_code(browser, mode):
    keys = ["__proto__", "</script><!--\"'`${globalThis.leak = 1}\\\n\u2028"]
    source = """function pair(x) { return [x, -x]; } function next(x) { return x + 1; }
    function $é(float) { return pair(this.constants.__proto__[this.thread.x])[1] + next(this.constants.k) + float; }"""
    parts = [{"name": name, "property": key} for name, key in zip(["pair", "next"], keys, strict=True)]
    settings = json.dumps({"subKernels": parts, "constants": {"__proto__": [5, 6], "k": 10}})
    module = browser.export(source, "--size", "2", "--arg", "float=1", "--settings", settings)
    got = browser.run(
        module,
        """const other = create({ constants: { ['__proto__']: [1, 2], k: 10 } });
        return [Object.entries(await kernel(100)), (await other(0)).result, 'leak' in globalThis,
                await failure(() => create({ constants: { k: 11 } })), await failure(() => kernel('x'))];""",
        mode,
    )
    assert got[:3] == [[["result", [106, 105]], [keys[0], [[5, -5], [6, -6]]], [keys[1], [11, 11]]], [10, 9], False]
    assert "constant 'k'" in got[3] and "compiled in" in got[3] and "argument 'float' of kernel '$é'" in got[4]
    assert not re.search("</script|<!--", (browser.folder / module).read_text())


def test_images_in_and_a_canvas_out(browser, mode):
    pixels, backdrop = np.random.default_rng(2).integers(0, 256, (2, 3, 5, 4), np.uint8)
    pixels[..., 3] = 255
    Image.fromarray(pixels).save(browser.folder / "pixels.png")
    Image.fromarray(backdrop).save(browser.folder / "backdrop.png")
    source = """function (image) {
      const { x, y } = this.thread, pixel = image[y][x];
      this.color(pixel.g, this.constants.backdrop[y][x].r, y / 255);
    }"""
    got = browser.run(
        browser.export(source, "--size", "5,3", "--arg", "image=pixels.png", "--const", "backdrop=backdrop.png"),
        """const image = Object.assign(new Image(), { src: 'pixels.png' }), canvas = document.createElement('canvas');
        const early = [await failure(() => kernel.getPixels()), await failure(() => kernel(new Image()))];
        await image.decode();
        const drawing = create({ canvas });
        const result = await drawing(image);
        const drawn = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
        await kernel(drawn);
        return [early, result === undefined, drawn.data, drawing.getPixels(true), kernel.getPixels()];""",
        mode,
    )
    expected = np.stack([pixels[..., 1], backdrop[..., 0], 2 - np.indices((3, 5))[0], pixels[..., 3]], -1)
    assert "has not run yet" in got[0][0] and "has it loaded?" in got[0][1] and got[1]
    assert got[2:4] == [expected.ravel().tolist(), expected[::-1].ravel().tolist()]
    assert got[4][::4] == backdrop[..., 0].ravel().tolist()


def test_a_clear_image_keeps_its_colours(browser, mode):
    pixels = np.uint8([[[200, 100, 50, 0], [201, 101, 51, 3]], [[202, 102, 52, 128], [203, 103, 53, 255]]])
    Image.fromarray(pixels).save(browser.folder / "clear.png")
    source = "function (image) { return image[this.thread.z][this.thread.y][this.thread.x] * 255; }"
    got = browser.run(
        browser.export(source, "--size", "4,2,2", "--arg", "image=clear.png"),
        """const image = Object.assign(new Image(), { src: 'clear.png' });
        await image.decode();
        return [await kernel(image), await kernel(await createImageBitmap(image))];""",
        mode,
    )
    assert np.round(got[0]).tolist() == pixels[::-1].tolist()
    np.testing.assert_allclose(got[1][0], pixels[1], atol=1.01)  # a bitmap has rounded its colours already


def test_code_for_a_negative_zero_serves_only_that(browser, mode):
    got = browser.run(
        browser.export("function (k) { return 1 / k < 0 ? 1 : 2; }", "--size", "1", "--arg", "k=-0.0"),
        "return [await kernel(-0), await kernel(0), await kernel(3)];",
        mode,
    )
    assert got == [[1], [2], [2]]


def test_a_boolean_takes_no_other_number(browser, mode):
    got = browser.run(
        browser.export("function (f) { return f * 2; }", "--size", "1", "--arg", "f=true"),
        "return [await kernel(true), await kernel(0), await failure(() => kernel(3))];",
        mode,
    )
    assert got[:2] == [[2], [0]] and re.match("RangeError: argument 'f' .* is 3, .*export it with a number", got[2])


def test_random_numbers_follow_the_seed(browser, mode):
    first, second, again, other = browser.run(
        browser.export("function () { return Math.random(); }", "--size", "500"),
        """kernel.setRandomSeed(1);
        return [await kernel(), await kernel(), await kernel.setRandomSeed(1)(), await kernel.setRandomSeed(2)()];""",
        mode,
    )
    assert first == again and first != second and first != other
    assert min(first) >= 0 and max(first) < 1 and abs(np.mean(first) - 0.5) < 0.05


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("kernel([1])", "TypeError: kernel 'scale' takes 2 arguments, not 1"),
        ("kernel(1, 1)", "TypeError: argument 'a' of kernel 'scale': it must be an array of 1 dimension, but is 1"),
        ("kernel([[1]], 1)", "it has an array of 1 where a number should be"),
        ("kernel([1, '2'], 1)", "it has a string where a number should be"),
        ("kernel([1, , 3], 1)", "it has undefined where"),
        ("kernel([1], null)", "argument 'k' of kernel 'scale': it must be a number, but is null"),
        ("kernel(module.input([1, 2], [3]), 1)", "its size needs 3 numbers, but it has 2"),
        ("kernel.setOutput([0])", "whole numbers from 1"),
        ("kernel.setOutput([2 ** 31])([1], 1)", "RangeError"),
        ("kernel.setOutput([60000, 60000])([1], 1)", "the result of kernel 'scale': an array must have fewer than"),
        ("create({ pipeline: true })", "no setting 'pipeline'"),
        ("create({ mode: 'cpu' })", "'webgpu' or 'webgl2'"),
        ("create({ constants: { x: 1 } })", "no constant 'x'"),
        ("create({ context: document.createElement('canvas').getContext('2d') }).build()", "not WebGL 2"),
        ("{ kernel.destroy(); return kernel([1], 1); }", "kernel 'scale' was destroyed"),
    ],
)
def test_misuse_is_named(browser, call, message):
    assert message in browser.run(browser.export(*SCALE), f"return await failure(() => {call});")


def test_a_ragged_array_is_refused(browser):
    module = browser.export("function (a) { return a[1][0]; }", "--size", "1", "--arg", "a=[[1],[2]]")
    message = browser.run(module, "return await failure(() => kernel([[1], [2, 3]]));")
    assert "an array of 2 where an array of 1 should be" in message


def test_prefers_webgpu_and_falls_back(browser, has_webgpu):
    got = browser.run(
        browser.export(*SCALE),
        """await kernel.build();
        const { getContext } = HTMLCanvasElement.prototype, fallen = create();
        Object.defineProperty(navigator, 'gpu', { value: undefined, configurable: true });
        try {
          const result = await fallen([1, 2, 3], 2);
          HTMLCanvasElement.prototype.getContext = () => null;
          return [kernel.mode, fallen.mode, result, await failure(() => create()([1], 1))];
        } finally {
          delete navigator.gpu;
          HTMLCanvasElement.prototype.getContext = getContext;
        }""",
    )
    assert got[:3] == ["webgpu" if has_webgpu else "webgl2", "webgl2", [2, 4, 6]]
    assert "offers no adapter" in got[3] and "lacks WebGL 2" in got[3]


# Each makes the device go at the moment that the next call reads its result.
SABOTAGE = {
    "webgl2": """[WebGL2RenderingContext.prototype, 'readPixels',
                  gl => gl.getExtension('WEBGL_lose_context').loseContext()]""",
    "webgpu": "[GPUDevice.prototype, 'popErrorScope', device => device.destroy()]",
}


def test_a_lost_device_fails_one_call_and_is_replaced(browser, mode):
    message, result = browser.run(
        browser.export(*SCALE),
        f"""const [prototype, name, lose] = {SABOTAGE[mode]}, real = prototype[name];
        prototype[name] = function (...args) {{ prototype[name] = real; lose(this); return this[name](...args); }};
        return [await failure(() => kernel([1, 2, 3], 2)), await kernel([1, 2, 3], 3)];""",
        mode,
    )
    assert re.match("Error: kernel 'scale': the Web.* was lost", message) and result == [3, 6, 9]


def test_shares_the_context_of_a_page_and_outlives_its_loss(browser):
    got = browser.run(
        browser.export(*SCALE),
        """const canvas = document.createElement('canvas'), context = canvas.getContext('webgl2');
        const loser = context.getExtension('WEBGL_lose_context'), shared = create({ context });
        const event = name => new Promise(resolve => canvas.addEventListener(name, e => {
          e.preventDefault();
          setTimeout(resolve);
        }));
        context.enable(context.SCISSOR_TEST);
        context.scissor(0, 0, 1, 1);
        const before = await shared([1, 2, 3], 2);
        await Promise.all([event('webglcontextlost'), loser.loseContext()]);
        const during = await failure(() => shared([1, 2, 3], 2));
        await Promise.all([event('webglcontextrestored'), loser.restoreContext()]);
        return [before, during, await shared([1, 2, 3], 3)];""",
    )
    assert got[0] == [2, 4, 6] and "the WebGL context was lost" in got[1] and got[2] == [3, 6, 9]


def test_the_example_page_follows_its_slider(browser, root):
    site = browser.folder / "examples/web"
    shutil.copytree(root / "examples/web", site)
    words = shlex.split(
        re.search("build/weft emit (.*) --target web (.*)", (site / "index.html").read_text()).expand(r"\1 \2")
    )
    assert browser.emit(*words).returncode == 0
    rows = browser.evaluate(
        """const frame = Object.assign(document.createElement('iframe'), { src: 'examples/web/index.html' });
        await new Promise(resolve => document.body.append(Object.assign(frame, { onload: resolve })));
        const find = name => frame.contentDocument.querySelector(name), rows = [];
        for (const angle of [90, 200.5]) {
          find('input').value = angle;
          for (let text; !(text = find('output').textContent).startsWith(`${angle}°`); ) {
            if (!/^Starting|°/.test(text)) throw new Error(text);
            await new Promise(resolve => setTimeout(resolve, 20));
          }
          rows.push(find('canvas').getContext('2d').getImageData(0, 149, 640, 1).data);
        }
        frame.remove();
        return rows;"""
    )
    for angle, row in zip([90, 200.5], rows, strict=True):
        z, turns = 2.4 * (np.arange(640) - 320 + 50j) / 400, np.zeros(640)
        for _ in range(100):
            turns += abs(z) < 2
            z = np.where(abs(z) < 2, z * z + 0.7885 * np.exp(1j * np.radians(angle)), z)
        # Long orbits are chaotic, so float32 may end them elsewhere.
        assert (turns < 20).sum() > 400 and np.abs(np.array(row[1::4]) - 2.55 * turns)[turns < 20].max() < 0.51
