#!/usr/bin/env python3
"""Runs conformance cases through the weft command. Needs only the standard library.

    check.py kernels|gpujs|evaluators|graphs [--device NAME]... [--weft build/weft] [--group G] [--only NAME]

A kernels.jsonl case has `source`, `size`, `args` and, for each buffer that it checks, an entry in `expect`. One that
must be refused has `error_line` instead.
"""

import argparse
import ast
import json
import math
import re
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = Any
CODES = {  # dtype: (.npy descriptor, struct code)
    "int8": ("i1", "b"), "uint8": ("u1", "B"), "int16": ("i2", "h"), "uint16": ("u2", "H"),
    "int32": ("i4", "i"), "uint32": ("u4", "I"), "int64": ("i8", "q"), "uint64": ("u8", "Q"),
    "float16": ("f2", "e"), "float32": ("f4", "f"), "float64": ("f8", "d"), "bool": ("b1", "?"),
}  # fmt: skip


class Mismatch(Exception):
    pass


def save_npy(path: Path, array: Json) -> None:
    descriptor, code = CODES[array["dtype"]]
    header = repr({"descr": "<" + descriptor, "fortran_order": False, "shape": tuple(array["shape"])})
    header += " " * (-(len(header) + 11) % 64) + "\n"
    data = struct.pack(f"<{len(array['values'])}{code}", *array["values"])
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + data)


def load_npy(path: Path) -> Json:
    if not path.exists():
        raise Mismatch("no output file")
    raw = path.read_bytes()
    start = 10 if raw[6] == 1 else 12
    end = start + int.from_bytes(raw[8:start], "little")
    header = ast.literal_eval(raw[start:end].decode())
    dtype = next(name for name, (descriptor, _) in CODES.items() if descriptor == header["descr"][1:])
    values = struct.unpack(f"<{math.prod(header['shape'])}{CODES[dtype][1]}", raw[end:])
    return {"dtype": dtype, "shape": list(header["shape"]), "values": values}


def from_nested(values: Json, dtype: str) -> Json:
    shape = [len(values)]
    while isinstance(values[0], list):
        shape.append(len(values[0]))
        values = [value for row in values for value in row]
    return {"dtype": dtype, "shape": shape, "values": values}


def compare(got: Json, want: Json, tolerance: float) -> None:
    for key in ("dtype", "shape"):
        if got[key] != want[key]:
            raise Mismatch(f"{key} is {got[key]}, expected {want[key]}")
    code = CODES[want["dtype"]][1]
    for index, (value, written) in enumerate(zip(got["values"], want["values"], strict=True)):
        (expected,) = struct.unpack("<" + code, struct.pack("<" + code, written))
        if not abs(value - expected) <= tolerance * max(1, abs(expected)):
            raise Mismatch(f"element {index} is {value}, expected {expected}")


class Runner:
    """Runs one case in a scratch folder. Each suite is a method that raises Mismatch."""

    def __init__(self, weft: str, device: str, folder: Path) -> None:
        self.weft, self.device, self.folder = weft, ["--device", device], folder

    def call(self, words: list[str], status: int = 0) -> subprocess.CompletedProcess[str]:
        done = subprocess.run([self.weft, *words], cwd=self.folder, capture_output=True, text=True, timeout=30)
        if done.returncode != status or (status and not done.stderr.strip()):
            raise Mismatch(f"exit {done.returncode}, expected {status}: {done.stderr.strip()[:200]}")
        return done

    def bind(self, flag: str, values: Json) -> list[str]:
        words = []
        for index, (name, value) in enumerate(values.items()):
            if isinstance(value, (list, dict)):
                text = f"{flag}{index}.npy"
                save_npy(self.folder / text, from_nested(value, "float32") if isinstance(value, list) else value)
            else:
                text = json.dumps(value)
            words += [f"--{flag}", f"{name}={text}"]
        return words

    def run_source(self, case: Json, file: str, size: list[int], extra: list[str]) -> None:
        (self.folder / file).write_bytes(case["source"].encode())
        words = ["run", file, "--size", ",".join(map(str, size)), *self.device, *self.bind("arg", case["args"]), *extra]
        if "error_line" not in case:
            self.call(words)
            return
        message = self.call(words, 1).stderr
        if not re.search(rf"{re.escape(file)}:{case['error_line']}:\d+: error", message):
            raise Mismatch(f"no error at line {case['error_line']}: {message.strip()[:200]}")

    def kernels(self, case: Json) -> None:
        expect = case.get("expect", {})
        outputs = [word for name in expect for word in ("--out", f"{name}=out-{name}.npy")]
        self.run_source(case, "case.weft", case["size"], outputs)
        for name, want in expect.items():
            compare(load_npy(self.folder / f"out-{name}.npy"), want, case["tolerance"])

    def gpujs(self, case: Json) -> None:
        extra = [*self.bind("const", case.get("constants", {})), "--out", "out.npy"]
        if "loopMaxIterations" in case:
            extra += ["--loop-max", str(case["loopMaxIterations"])]
        self.run_source(case, "case.js", case["output"], extra)
        if "expect" in case:
            want = from_nested(case["expect"], "uint8" if case.get("graphical") else "float32")
            compare(load_npy(self.folder / "out.npy"), want, case["tolerance"])

    def evaluators(self, case: Json) -> None:
        words = ["eval", case["expr"], *self.device, *self.bind("arg", case["inputs"]), "--out", "out.npy"]
        self.call(words, 1 if case.get("error") else 0)
        if "expect" in case:
            got = load_npy(self.folder / "out.npy")
            got["shape"] = (got["shape"] + [1])[:2]
            compare(got, case["expect"], case["tolerance"])

    def graphs(self, case: Json) -> None:
        def stats(edges: Json, status: int) -> str:
            graph = {"version": 1, "nodes": [{"kind": "barrier"}] * case["nodes"], "edges": edges}
            (self.folder / "graph.json").write_text(json.dumps(graph))
            return self.call(["graph", "graph.json", "--stats"], status).stdout

        want = dict(case["expect"])
        rejected = want.pop("rejected_edges")
        kept: list[Json] = []
        for index, edge in enumerate(case["edges"]):
            if index in rejected:
                stats([*kept, edge], 1)
            else:
                kept.append(edge)
        got = json.loads(stats(kept, 0))
        for key, value in want.items():
            if got.get(key) != value:
                raise Mismatch(f"{key} is {got.get(key)}, expected {value}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=["kernels", "gpujs", "evaluators", "graphs"])
    parser.add_argument("--device", action="append", help="may be repeated; default: cpu")
    parser.add_argument("--weft", default="build/weft")
    parser.add_argument("--cases", type=Path, default=Path(__file__).parent, help="folder of the .jsonl files")
    parser.add_argument("--group")
    parser.add_argument("--only", help="one case, by name")
    options = parser.parse_args()
    lines = (options.cases / f"{options.suite}.jsonl").read_text(encoding="utf-8").split("\n")
    cases = [json.loads(line) for line in lines if line]
    cases = [c for c in cases if options.group in (None, c.get("group")) and options.only in (None, c["name"])]

    def failure(job: tuple[Json, str]) -> str | None:
        case, device = job
        with tempfile.TemporaryDirectory() as folder:
            try:
                getattr(Runner(str(Path(options.weft).resolve()), device, Path(folder)), options.suite)(case)
            except (Mismatch, OSError, ValueError, struct.error, subprocess.TimeoutExpired) as error:
                return f"FAIL {case['name']} on {device}: {error}"
        return None

    jobs = [(case, device) for device in options.device or ["cpu"] for case in cases]
    with ThreadPoolExecutor(4) as pool:
        failures = [text for text in pool.map(failure, jobs) if text]
    print(*failures, f"{len(jobs) - len(failures)} passed, {len(failures)} failed", sep="\n")
    return 1 if failures or not jobs else 0


if __name__ == "__main__":
    sys.exit(main())
