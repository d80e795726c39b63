"""The cases of evaluators.jsonl, through `weft eval`, on every back end."""

import json
from pathlib import Path

import pytest
from check import Runner

CASES = [json.loads(line) for line in Path(__file__).with_name("evaluators.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_case(case, device, build, tmp_path):
    Runner(str(build / "weft"), device, tmp_path).evaluators(case)
