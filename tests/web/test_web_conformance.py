"""The conformance cases, exported and run in Chromium. WEFT_TEST_FULL=1 runs all of them, and otherwise a sample."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "conformance"
sys.path.append(str(FOLDER))
from check import Runner, compare, from_nested  # noqa: E402


def cases_of(file, step):
    cases = [json.loads(line) for line in (FOLDER / file).read_text("utf-8").split("\n") if line]
    valid = [case for case in cases if "error_line" not in case]
    return pytest.mark.parametrize(
        "case", valid[:: 1 if os.environ.get("WEFT_TEST_FULL") else step], ids=lambda case: case["name"]
    )


def words_for(browser, case):
    folder = browser.folder / case["name"]
    folder.mkdir(exist_ok=True)
    runner = Runner("", "", folder)
    words = [*runner.bind("arg", case["args"]), *runner.bind("const", case.get("constants", {}))]
    words = [word.replace("=", f"={folder}/") if word.endswith(".npy") else word for word in words]
    if "loopMaxIterations" in case:
        words += ["--loop-max", str(case["loopMaxIterations"])]
    return [*words, "--size", ",".join(map(str, case["output"]))]


@cases_of("gpujs.jsonl", 9)
def test_gpujs(case, browser, mode):
    module = browser.export(case["source"], *words_for(browser, case))
    call = f"await kernel(...kernel.argumentNames.map(name => ({json.dumps(case['args'])})[name]))"
    if case.get("graphical"):
        want = from_nested(case["expect"], "uint8")
        got = want | {"values": browser.run(module, f"{call}; return kernel.getPixels();", mode)}
    else:
        want = from_nested(case["expect"], "float32")
        got = from_nested(browser.run(module, f"return {call};", mode), "float32")
    compare(got, want, case["tolerance"])


@cases_of("kernels.jsonl", 6)
def test_kernel(case, browser, mode):
    if (
        "double" in case["source"]
        and "lacks WEFT_CAP_F64" in browser.emit(browser.write(".weft", case["source"])).stderr
    ):
        pytest.skip("a page lacks WEFT_CAP_F64")
    got = browser.run(
        browser.export(case["source"], "--size", ",".join(map(str, case["size"]))),
        f"""const classOf = type => globalThis[`${{type[0].toUpperCase()}}${{type.slice(1)}}Array`];
        const args = Object.entries({json.dumps(case["args"])});
        const given = Object.fromEntries(args.map(([key, x]) => [key, x.dtype ? classOf(x.dtype).from(x.values) : x]));
        const call = kernel(...kernel.argumentNames.map(name => given[name]));
        return await call.then(() => given, error => error.message);""",
        mode,
    )
    if (
        mode == "webgl2"
        and isinstance(got, str)
        and re.search("lacks WEFT_CAP_(SCATTER|ATOMICS|SHARED_MEMORY_SIZE)", got)
    ):
        pytest.skip(got)
    assert isinstance(got, dict), got
    for name, want in case["expect"].items():
        compare(want | {"values": got[name]}, want, case["tolerance"])
