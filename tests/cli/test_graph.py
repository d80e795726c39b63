"""`weft graph` and its files."""

import json
import os
import random
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/graph/sharpen.json"

SOURCE = """
struct Step { float gain; int2 offsets; };
kernel void apply(float *x, Step s) { x[dispatch_x()] = x[dispatch_x()] * s.gain + s.offsets.y + EXTRA; }
kernel void rows(int *cells) { cells[dispatch_y() * dispatch_size_x() + dispatch_x()] += 10 * dispatch_y(); }
kernel void paint(image<float> picture) {}
"""


@pytest.fixture
def graph(weft):
    """Writes a graph file in a folder of its own, and runs the command on it."""

    def call(content, *words, **options):
        folder = weft.folder / "in"
        folder.mkdir(exist_ok=True)
        (folder / "k.weft").write_text("#ifndef EXTRA\n#define EXTRA 0\n#endif" + SOURCE)
        text = content if isinstance(content, str) else json.dumps({"version": 1, **content})
        (folder / "g.json").write_bytes(text.encode())
        return weft("graph", "in/g.json", *words, **options)

    return call


def apply(buffer, gain=2, **more):
    args = {"x": buffer, "s": {"gain": gain, "offsets": [0, 1]}}
    return {"kind": "kernel", "source": "k.weft", "kernel": "apply", "size": buffer, "args": args, **more}


@pytest.mark.parametrize("words", [[], ["--no-fusion"]], ids=["fused", "apart"])
def test_the_example_sharpens(weft, device, words):
    x = np.random.default_rng(1).integers(0, 100, 1000).astype(np.float32)
    np.save("x.npy", x)
    outs = ["--out", "y=y.npy", "--out", "steepest=s.npy"]
    weft("graph", EXAMPLE, "--run", "--device", device, "--arg", "x=x.npy", *outs, *words)
    padded = np.pad(x, 1, mode="edge")
    y = x + 1.5 * (x - (padded[:-2] + 2 * x + padded[2:]) / 4)
    assert np.array_equal(np.load("y.npy"), y)
    assert np.load("s.npy").tolist() == [np.abs(np.diff(y)).max()]


def test_the_manual_shows_what_the_example_prints(weft):
    manual = "".join((EXAMPLE.parents[2] / "docs" / page).read_text() for page in ["graphs.md", "graph-files.md"])
    for word in ["--plan", "--run"]:
        assert weft("graph", EXAMPLE, word).stdout in manual
    assert weft("graph", EXAMPLE).stdout == "ComputeGraph(5 nodes, 4 edges, 5 buffers)\n"


def test_every_kind_of_node_runs(graph):
    content = {
        "buffers": [
            {"name": "x", "data": "x.npy"},
            {"name": "tail", "view": "x", "first": 2},
            {"name": "copy", "like": "x"},
            {"name": "flag", "count": 1},
        ],
        "nodes": [
            {"kind": "memset", "buffer": "flag", "value": 1},
            apply("x", name="yes", defines=["EXTRA=100"]),
            apply("x", name="no", gain=-1),
            {"kind": "conditional", "condition": "flag", "if_true": ["yes"], "if_false": ["no"]},
            apply("tail"),
            {"kind": "memcpy", "from": "x", "to": "copy"},
            {"kind": "event_record", "event": 3, "inputs": ["copy"]},
            {"kind": "event_wait", "event": 3},
            {"kind": "host_cb", "label": "copied"},
            {"kind": "barrier"},
        ],
        "edges": [[7, 8], [8, 9]],
    }
    Path("in").mkdir()
    np.save("in/x.npy", np.arange(4))
    assert graph(content, "--run", "--out", "copy=copy.npy").stdout == "copied\n"
    assert np.load("copy.npy").tolist() == [101, 103, 211, 215]


def test_a_buffers_shape_gives_the_grid_and_is_kept(graph):
    node = {"kind": "kernel", "source": "k.weft", "kernel": "rows", "size": "c", "args": {"cells": "c"}}
    content = {"buffers": [{"name": "c"}], "nodes": [node]}
    done = graph(content, "--run", "--arg", "c=zeros:2,3", "--out", "c=c.npy", "--repeat", 3)
    assert np.load("c.npy").tolist() == [[0, 0, 0], [30, 30, 30]]
    assert "3 runs on interp" in done.stderr
    assert "no size" in graph(content, "--run", status=1).stderr


def test_lost_prints_are_an_error(graph):
    Path("talk.weft").write_text('kernel void k() { long row[512]; print("{}", row); }')
    node = {"kind": "kernel", "source": "../talk.weft", "size": 1100, "args": {}}
    assert "output is incomplete" in graph({"nodes": [node]}, "--run", status=1).stderr


@pytest.mark.parametrize(("inference", "order"), [("node_order", [0, 1]), ("data_flow", [1, 0]), ("none", [0, 1])])
def test_inference_can_be_chosen(graph, inference, order):
    nodes = [{"kind": "kernel", "inputs": [0], "cost": 5, "block": [8, 8]}, {"kind": "memset", "buffer": 0}]
    stats = json.loads(graph({"inference": inference, "buffers": [{}], "nodes": nodes}, "--stats").stdout)
    assert stats["topological_order"] == order
    assert stats["critical_path_cost"] == (5 if inference == "none" else 6)


def test_a_kind_alone_describes_a_node(graph):
    kinds = ["kernel", "memcpy", "memset", "event_record", "event_wait", "host_cb", "barrier", "conditional"]
    content = {"nodes": [{"kind": kind} for kind in kinds], "edges": list(pairwise(range(8)))}
    stats = json.loads(graph(content, "--stats").stdout)
    assert (stats["edge_count"], stats["topological_order"]) == (7, list(range(8)))
    assert "7 (conditional)" in graph(content, "--dot", "--plan").stdout
    assert "no buffer to test" in graph({"nodes": [{"kind": "conditional"}]}, "--run", status=1).stderr


def test_dot_keeps_names_as_text(graph):
    nodes = [{"kind": "kernel", "name": 'a"]; x -> y [\\'}, {"kind": "memcpy", "direction": "peer", "bytes": 8}]
    dot = graph({"nodes": nodes, "edges": [[0, 1]]}, "--dot").stdout
    assert 'n0 [label="a\\"]; x -> y [\\\\ (kernel)", shape=box];' in dot
    assert 'n1 [label="N1 (memcpy)", shape=parallelogram];\n  n0 -> n1;\n}' in dot


def test_a_file_as_an_editor_saves_it(graph):
    text = '\ufeff{\r\n\t"version": 1.0, "edges": null,\r\n\t"nodes": [{"kind": "barrier", "comment": "é"}]\r\n}\r\n'
    assert json.loads(graph(text, "--stats").stdout)["sinks"] == [0]
    assert "g.json:1:13:" in graph('\ufeff{"version": 2}', status=1).stderr


def test_a_large_shuffled_graph(graph):
    ids = list(range(20000))
    random.Random(1).shuffle(ids)
    edges = list(pairwise(ids))
    random.Random(2).shuffle(edges)
    content = {"nodes": [{"kind": "barrier"}] * len(ids), "edges": edges}
    assert json.loads(graph(content, "--stats").stdout)["topological_order"] == ids


BARRIERS = '"nodes": [{"kind": "barrier", "name": "a"}, {"kind": "barrier"}, {"kind": "barrier"}]'
ONE_BUFFER = '"buffers": [{"name": "b", "count": 2}], '
APPLY = '{"kind": "kernel", "source": "k.weft", "kernel": "apply", "size": 2, '
STEP = '"s": {"gain": 1, "offsets": [0, 0]}'

# Each is the second line of a file, with ^ before the place that the message must name.
DAMAGED = [
    ('"nodes": [{"kind": "barrier"} ^{}]', "expected ',' or ']'"),
    ('"edge": ^[]', 'no "edge": it takes version'),
    ('"nodes": [], "nodes": ^[]', "given twice"),
    ('"nodes": ^{}', "needs a list"),
    ('"nodes": [^3]', "a node is an object"),
    ('"nodes": [^{}]', 'needs a "kind"'),
    ('"nodes": [{"kind": ^"copy"}]', "one of barrier, kernel, memcpy"),
    ('"nodes": [{"kind": "barrier", "cost": ^-1}]', "whole number from 0 to 4294967295, not -1"),
    ('"nodes": [{"kind": "barrier", "cost": ^0}]', '"cost" cannot be 0'),
    ('"nodes": [{"kind": "barrier", "stream": ^0}]', '"stream" cannot be 0'),
    (ONE_BUFFER + '"nodes": [{"kind": "memset", "buffer": "b", "bytes": ^0}]', '"bytes" cannot be 0'),
    ('"nodes": [{"kind": "barrier", "value": ^1}]', 'no "value"'),
    ('"nodes": [{"kind": "kernel", "fusible": ^1}]', "true or false"),
    ('"nodes": [{"kind": "kernel", "size": ^[1, 2, 3, 4]}]', "1 to 3 numbers"),
    ('"nodes": [^{"kind": "memset", "value": 256}]', "a byte"),
    ('"nodes": [{"kind": "barrier"}, ^{"kind": "event_wait", "event": 2}]', "waits for event 2"),
    ('"nodes": [{"kind": "barrier", "inputs": [^0]}]', "no buffer 0"),
    (BARRIERS + ', "edges": [^[0, 1, 2]]', "a list of two"),
    (BARRIERS + ', "edges": [[0, ^3]]', "no node 3: the file has 3"),
    (BARRIERS + ', "edges": [[0, ^4294967296]]', "no node 4294967296"),
    (BARRIERS + ', "edges": [[^0.5, 1]]', "not 0.5"),
    (BARRIERS + ', "edges": [[^true, 0]]', "not true"),
    (BARRIERS + ', "edges": [["a", ^"b"]]', 'no node is called "b"'),
    (BARRIERS + ', "edges": [[0, 1], [1, 2], ^[2, "a"]]', "node 2 -> node 0 'a' -> node 1 -> node 2"),
    (BARRIERS + ', "edges": [[0, 1], ^[1, 1]]', "node 1 -> node 1"),
    ('"buffers": [{"name": "b"}, {"name": "b"}, {"like": ^"b"}]', "more than one buffer"),
    ('"buffers": [{"view": ^0}]', "comes earlier"),
    ('"buffers": [{"size": 4}, ^{"view": 0, "offset": 4}]', "does not fit"),
    ('"buffers": [^{"type": "float", "size": 2}]', "not whole elements"),
    ('"buffers": [^{"alignment": 3}]', "power of two"),
    ('"buffers": [{"type": ^"float5"}]', "float5"),
    ('"buffers": [{"type": "int", "data": ^[1, 2.5]}]', "2.5 at [1] does not fit"),
    ('"buffers": [^{"count": 3, "data": [1, 2]}]', "its contents have 2"),
    ('"buffers": [{"data": ^"absent.npy"}]', "in/absent.npy"),
    ('"nodes": [{"kind": "kernel", "source": ^"absent.weft"}]', "in/absent.weft"),
    ('"nodes": [{"kind": "kernel", "source": ^"k.weft", "kernel": "other"}]', "no kernel 'other'"),
    ('"nodes": [{"kind": "kernel", "source": ^"k.weft"}]', "'picture' (image<float>)"),
    (ONE_BUFFER + '"nodes": [' + APPLY + '"args": ^{"x": "b"}}]', 'needs "args" for s'),
    (ONE_BUFFER + '"nodes": [' + APPLY + '"args": {"y": ^1}}]', "it takes x, s"),
    (ONE_BUFFER + '"nodes": [' + APPLY + '"args": {"x": "b", "s": ^{"gain": 1}}}]', "'offsets' (int2) is missing"),
    ('"buffers": [{"type": "int", "count": 2}], "nodes": [' + APPLY + '"args": {"x": ^0, ' + STEP + "}}]", "holds int"),
]


@pytest.mark.parametrize(("line", "cause"), DAMAGED, ids=[cause for _, cause in DAMAGED])
def test_a_damaged_file_gets_the_place_and_the_cause(graph, line, cause):
    done = graph('{"version": 1,\n' + line.replace("^", "") + "}", "--stats", status=1)
    assert f"in/g.json:2:{line.index('^') + 1}: " in done.stderr
    assert cause in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the text ends"),
        ("[]", "holds an object"),
        ("{}", 'needs "version": 1'),
        ('{"version": 2, "new": 0}', "of version 2"),
        ('{"version": 1}', "no nodes"),
    ],
)
def test_what_is_no_graph(graph, text, cause):
    assert cause in graph(text, "--stats", status=1).stderr


def test_a_refused_run_writes_nothing(graph):
    content = {"buffers": [{"name": "x", "count": 4}, {"name": "v", "view": "x"}], "nodes": [{"kind": "kernel"}]}
    Path("x.npy").write_text("old")
    assert "node 0" in graph(content, "--run", "--out", "x=x.npy", status=1).stderr
    assert "is a view" in graph(content, "--run", "--out", "v=x.npy", status=1).stderr
    assert "called 'y'" in graph(content, "--run", "--arg", "y=[1]", status=1).stderr
    assert "needs --run" in graph(content, "--out", "x=x.npy", status=2).stderr
    assert Path("x.npy").read_text() == "old"


def test_a_source_is_read_once_for_all_its_kernels(weft, graph):
    """A pipe can be read only once."""
    Path("in").mkdir()
    os.symlink("/dev/stdin", "in/piped.weft")
    nodes = [
        {"kind": "kernel", "source": "piped.weft", "kernel": name, "size": 1, "args": {"x": 0}}
        for name in ("set", "twice", "twice")
    ]
    source = "kernel void set(int *x) { *x = 5; } kernel void twice(int *x) { *x *= 2; }"
    buffers = [{"name": "x", "count": 1, "external": True}]
    graph({"buffers": buffers, "nodes": nodes}, "--run", "--out=x=x.npy", input=source)
    assert np.load("x.npy").tolist() == [20]


def test_data_takes_the_type_of_what_it_is_copied_to(graph):
    np.save("whole.npy", np.int32([3, 5]))
    buffers = [{"name": "start", "data": [1, 2]}, {"name": "given"}, {"name": "between", "count": 2}]
    buffers += [{"name": "cells", "count": 2}, {"name": "x", "count": 2}]
    copies = [("start", "between"), ("between", "cells"), ("given", "x")]
    nodes = [{"kind": "memcpy", "from": source, "to": target} for source, target in copies]
    nodes += [{"kind": "kernel", "source": "k.weft", "kernel": "rows", "size": [1, 2], "args": {"cells": "cells"}}]
    outs = ["--out=cells=cells.npy", "--out=x=x.npy"]
    graph({"buffers": buffers, "nodes": [*nodes, apply("x")]}, "--run", "--arg=given=whole.npy", *outs)
    assert (np.load("cells.npy").tolist(), np.load("x.npy").tolist()) == ([1, 12], [7, 11])


def test_likely_mistakes_draw_a_warning(graph):
    np.save("column.npy", np.ones((3, 1)))
    buffers = [{"name": "whole", "type": "int", "data": [1, 2, 3]}, {"name": "x"}]
    nodes = [{"kind": "memcpy", "from": "whole", "to": "x"}, {**apply("x"), "size": "x"}]
    copy, column = graph({"buffers": buffers, "nodes": nodes}, "--arg=x=column.npy").stderr.splitlines()
    assert "bytes of int into a buffer of float" in copy and "shape (3, 1), so its threads lie along y" in column
    buffers[0]["type"] = "float"
    assert graph({"buffers": buffers, "nodes": nodes}, "--arg=x=[1,2,3]").stderr == ""
