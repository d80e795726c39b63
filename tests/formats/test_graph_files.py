"""The files in version_1 are what users of the first release have on disk. Never edit them: add others."""

import json
import subprocess
from pathlib import Path

import pytest

SAMPLES = Path(__file__).resolve().parent / "version_1"


@pytest.fixture
def weft(build, tmp_path):
    def run(*words, status=0):
        done = subprocess.run([build / "weft", *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


def test_a_graph_runs(weft, tmp_path):
    expected = {
        "y": [0, 100 - (2.5 * 1 + 3), 100 - (2.5 * 2 + 3), 1, 0, 0],
        "cells": [100 * z + 10 * y + x for z in range(2) for y in range(2) for x in range(3)],
        "sums": [1 + 2 + 3, 10 + 20 + 30],
        "marks": [200] * 4 + [0] * 4,
    }
    outputs = [f"--out={name}={name}.csv" for name in expected]
    done = weft("graph", SAMPLES / "graph.json", "--run", "--device=interp", *outputs)
    assert {name: list(map(float, (tmp_path / f"{name}.csv").read_text().split())) for name in expected} == expected
    assert "all done" in done.stdout + done.stderr


def test_a_described_graph_is_analysed(weft):
    stats = json.loads(weft("graph", SAMPLES / "described_graph.json", "--stats").stdout)
    assert (stats["topological_order"], stats["edge_count"], stats["critical_path_cost"]) == ([3, 2, 1, 0], 3, 1234)


def test_a_later_version_is_refused_before_its_keys_are_read(weft, tmp_path):
    (tmp_path / "later.json").write_text('{"a key to come": 1, "version": 1000}')
    assert "a graph file of version 1000, and this weft reads" in weft("graph", "later.json", status=1).stderr
