"""What a page can do with an exported kernel of the C dialect."""

import numpy as np
import pytest

SAXPY = "kernel void saxpy(float a, const float *x, float *y) { uint i = dispatch_x(); y[i] += a * x[i]; }"


def test_changes_arrays_in_place_and_in_order(browser, mode):
    got = browser.run(
        browser.export(SAXPY, "--size", "3"),
        """const all = Float32Array.of(1, 2, 3, 10, 20, 30, 40), x = all.subarray(0, 3), y = all.subarray(3);
        const plain = [1, 1];
        kernel(2, x, y);
        await kernel(0.5, x, y);
        await kernel(1, [5], plain);
        await kernel.setOutput([0])(1, x, y);
        return [all, plain];""",
        mode,
    )
    assert got == [[1, 2, 3, 12.5, 25, 37.5, 40], [6, 1]]


def test_names_that_are_words_of_javascript_or_of_a_shader(browser, mode):
    source = """struct prototype { int __proto__, constructor; };
    kernel void function(prototype arguments, int var, const int *uniform, int *__proto__) {
        __proto__[dispatch_x()] = arguments.__proto__ + arguments.constructor * var + uniform[0];
    }"""
    got = browser.run(
        browser.export(source, "--size", "1"),
        """const out = [0];
        await kernel({ ['__proto__']: 1, constructor: 2 }, 10, [300], out);
        return [out, await failure(() => kernel({ ['__proto__']: 1 }, 10, [300], out))];""",
        mode,
    )
    assert got[0] == [321]
    assert all(name in got[1] for name in ("member 'constructor'", "argument 'arguments'", "kernel 'function'"))


def test_values_narrow_stores_tables_and_many_buffers(browser, mode):
    source = """struct Light { bool on; float3 place; short steps[2]; };
    kernel void k(Light light, float2x2 turn, ulong big, ubyte *bytes, short *shorts, float3 *points,
                  int *a, int *b, int *c, int *d, int *e, int *f, const int *g) {
        constant int primes[5] = {2, 3, 5, 7, 11};
        uint i = dispatch_id().x + 2 * dispatch_id().y + 2 * dispatch_id().z;
        bytes[i] = primes[i] + uint(big >> 60);
        shorts[i] = light.on ? light.steps[1] * int(i) : 0;
        points[i] = light.place + float3(turn * float2(1, 0), i);
        a[i] = 1; b[i] = 2; c[i] = 3; d[i] = 4; e[i] = 5; f[i] = g[0];
    }"""
    got = browser.run(
        browser.export(source),
        """const arrays = [new Uint8Array(5).fill(9), new Int16Array(3), new Float32Array(8), ...'abcdef'].map(
          x => (typeof x === 'string' ? new Int32Array(1) : x));
        const light = { on: true, place: [1, 2, 3], steps: [0, -300] };
        await kernel.setOutput([2, 1, 2])(light, [[10, 20], [30, 40]], 3n << 60n, ...arrays, [77]);
        return arrays;""",
        mode,
    )
    assert got == [[5, 6, 8, 10, 9], [0, -300, -600], [11, 22, 3, 0, 11, 22, 4, 0], [1], [2], [3], [4], [5], [77]]


def test_a_large_table(browser, mode):
    numbers = ", ".join(str(7 * i) for i in range(5000))
    source = f"constant int t[5000] = {{{numbers}}}; kernel void k(int *x) {{ x[dispatch_x()] = t[x[dispatch_x()]]; }}"
    script = "const x = [0, 1, 2048, 4999, 5000]; await kernel(x); return x;"
    assert browser.run(browser.export(source, "--size", "5"), script, mode) == [0, 7, 14336, 34993, 0]


def test_webgl_takes_a_packed_local_array(browser):
    source = """kernel void k(int *x) {
        short own[4100];
        own[x[0]] = -5;
        own[x[1]] = 7;
        x[2] = own[x[2]] + own[x[3]] + own[x[3] + 2];
    }"""
    script = "const x = [4099, 9, 4099, 9]; await kernel(x); return x[2];"
    assert browser.run(browser.export(source, "--size", "1"), script, "webgl2") == 2


def test_a_function_of_many_numbers(browser, mode):
    source = """struct Many { int at[300]; };
    noinline int2 ends(Many many) { return int2(many.at[0] + 10 * many.at[252], many.at[299]); }
    kernel void k(const Many *many, int *x) { int2 both = ends(many[0]); x[0] = both.x + 100 * both.y; }"""
    script = "const x = [0]; await kernel(Int32Array.from(Array(300).keys(), i => i + 1), x); return x[0];"
    assert browser.run(browser.export(source, "--size", "1"), script, mode) == 1 + 2530 + 30000


def test_webgl_draws_a_slow_kernel_in_parts_and_names_its_limits(browser):
    source = """kernel void k(uint *out, uint n) {
        uint x = out[dispatch_x()];
        for (uint i = 0; i < n; i++)
            for (uint k = 0; k < n; k++) x *= 3;
        out[dispatch_x()] = x;
    }"""
    got = browser.run(
        browser.export(source, "--size", "40000"),
        """const context = document.createElement('canvas').getContext('webgl2'), refusals = [];
        const ask = context.getParameter.bind(context), draw = context.drawArrays.bind(context);
        for (const [limit, value] of [['MAX_TEXTURE_IMAGE_UNITS', 0], ['MAX_FRAGMENT_UNIFORM_VECTORS', 6]]) {
          context.getParameter = name => (name === context[limit] ? value : ask(name));
          refusals.push(await failure(() => create({ context }).build()));
        }
        context.getParameter = ask;
        let draws = 0;
        context.drawArrays = (...args) => draw(...args, draws++);
        const x = Uint32Array.from(Array(40000).keys());
        await create({ context })(x, 2);
        return [refusals, draws, x.every((n, i) => n === 81 * i)];""",
        "webgl2",
    )
    assert "reads 1 buffers, past this device's limit of 0" in got[0][0] and "bytes, past this device's 32" in got[0][1]
    assert got[1:] == [3, True]


def test_images(browser, mode):
    source = """kernel void k(image<float> from, image<float> to, image<float> floats) {
        uint2 xy = dispatch_id().xy;
        to.write(xy.yx, from.read(xy).bgra);
        floats.write(xy, 2 * floats.read(xy));
    }"""
    pixels = np.arange(24).reshape(2, 3, 4)
    got = browser.run(
        browser.export(source, "--size", "3,2"),
        """const from = new ImageData(Uint8ClampedArray.from(Array(24).keys()), 3, 2), to = new ImageData(2, 3);
        const floats = { width: 3, height: 2, data: Float32Array.from(from.data) };
        await kernel(from, to, floats);
        return [to.data, floats.data];""",
        mode,
    )
    assert got == [pixels.transpose(1, 0, 2)[..., [2, 1, 0, 3]].ravel().tolist(), (2 * pixels).ravel().tolist()]


def test_what_only_webgpu_can_run(browser, has_webgpu):
    source = """kernel void k(const uint *x, uint *sum) {
        shared uint total;
        atomic_fetch_add(&total, x[dispatch_x()]);
        sync_block();
        if (thread_id().x == 0) atomic_fetch_add(sum, total);
    }"""
    module = browser.export(source, "--size", "1000")
    assert "WEFT_CAP_" in browser.run(module, "return await failure(() => kernel([1], [0]));", "webgl2")
    if not has_webgpu:
        pytest.skip("Chromium offers no WebGPU adapter")
    body = "const sum = [0]; await kernel([...Array(1000).keys()], sum); return sum;"
    assert browser.run(module, body) == [499500]


def test_a_grid_past_the_limit_of_one_dispatch(browser, mode):
    source = "kernel void k(uint *x) block_size(1) { x[dispatch_id().y] = dispatch_id().y + 1; }"
    body = "const x = new Uint32Array(70001); await kernel(x); return x.findIndex((n, i) => n !== i + 1);"
    assert browser.run(browser.export(source, "--size", "1,70000"), body, mode) == 70000


def test_a_buffer_past_the_limit_is_refused(browser, mode):
    shrink = {
        "webgl2": """const context = document.createElement('canvas').getContext('webgl2');
            const ask = context.getParameter.bind(context);
            context.getParameter = name => (name === context.MAX_TEXTURE_SIZE ? 4 : ask(name));
            const small = create({ context });""",
        "webgpu": """const device = await (await navigator.gpu.requestAdapter()).requestDevice();
            Object.defineProperty(device.limits, 'maxBufferSize', { value: 64 });
            const small = create({ device });""",
    }
    body = f"{shrink[mode]} return await failure(() => small(1, new Float32Array(20), [1]));"
    assert "80 bytes is past this device's limit of 64" in browser.run(browser.export(SAXPY, "--size", "3"), body, mode)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("kernel(1, x, x.subarray(1))", "argument 'y' of kernel 'saxpy': it overlaps 'x'"),
        ("kernel(1, new Int32Array(3), x)", "must be Float32Array, not Int32Array"),
        ("kernel(1, [], x)", "0 bytes"),
        ("kernel(1, new ArrayBuffer(6), x)", "6 bytes"),
        ("kernel([1], [1], x)", "argument 'a'"),
    ],
)
def test_misuse_is_named(browser, call, message):
    body = f"const x = new Float32Array(3); return await failure(() => {call});"
    assert message in browser.run(browser.export(SAXPY, "--size", "3"), body)


def test_integers_must_fit_and_a_grid_must_be_given(browser):
    got = browser.run(
        browser.export("kernel void k(ubyte n, int *x) { *x = n; }"),
        """return [await failure(() => kernel(1, [0])), await failure(() => kernel.setOutput([1])(256, [0])),
                   await failure(() => kernel(1, [0.5]))];""",
    )
    assert "has no output" in got[0] and "256 does not fit the type ubyte" in got[1] and "0.5 does not fit" in got[2]


@pytest.mark.parametrize(
    ("source", "words", "message"),
    [
        ('kernel void k() { print("x"); }', [], "cannot print"),
        ("kernel void k(bindless_array heap) {}", [], "a page cannot give 'heap'"),
        (SAXPY, ["--validate"], "validated"),
    ],
)
def test_what_no_page_can_run_is_refused_at_export(browser, source, words, message):
    done = browser.emit(browser.write(".weft", source), *words)
    assert (done.returncode, done.stdout) == (1, "") and message in done.stderr
