"""The cases of graphs.jsonl, through the command. They need no device."""

import json
from pathlib import Path

import pytest
from check import Runner

CASES = [json.loads(line) for line in Path(__file__).with_name("graphs.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_graph(case, build, tmp_path):
    Runner(str(build / "weft"), "interp", tmp_path).graphs(case)
