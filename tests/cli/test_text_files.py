"""Source, JSON and graph files as editors save them."""

import json
from pathlib import Path

import pytest

GRAPH = {
    "version": 1,
    "buffers": [{"name": "x", "data": "X.JSON"}],
    "nodes": [{"kind": "kernel", "source": "K.WEFT", "size": "x", "args": {"x": "x"}}],
}


def save(name, text, line_end, encoding="utf-8"):
    Path(name).write_bytes(("\ufeff" + text.replace("\n", line_end)).encode(encoding))


@pytest.mark.parametrize(("line_end", "encoding"), [("\r\n", "utf-8"), ("\r", "utf-16-be"), ("\r\n", "utf-16-le")])
def test_marks_line_ends_and_capitals(weft, line_end, encoding):
    save("twice.h", "#define TWICE(a) \\\n    (2 * (a)) // é\n", line_end)
    save("K.WEFT", '#include "twice.h"\nkernel void k(int *x) {\n x[dispatch_x()] *= TWICE(1);\n}', line_end)
    save("K.JS", "// é\nfunction (x) {\n  const a = 2\n  return a * x[this.thread.x]\n}\n", line_end)
    save("X.JSON", "[\n1,\n2\n]\n", line_end, encoding)
    save("G.JSON", json.dumps(GRAPH, indent=1), line_end, encoding)
    for words in (["run", source, "--size=2", "--arg=x=X.JSON"] for source in ("K.WEFT", "K.JS")):
        assert weft(*words).stdout.endswith("[2, 4]\n")
    assert weft("graph", "G.JSON", "--run").stdout.endswith("[2, 4]\n")
    save("G.JSON", '{\n"version": 1,\n"nodes": 7}', line_end, encoding)
    assert "G.JSON:3:10: " in weft("graph", "G.JSON", status=1).stderr


@pytest.mark.parametrize("name", ["k.weft", "k.js"])
def test_wide_source_is_refused(weft, name):
    save(name, "function () { return 1; }", "\r\n", "utf-16-le")
    assert "UTF-8" in weft("run", name, "--size=1", status=1).stderr


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("", ["1:1", "it is empty"]),
        ("// data\n[1]", ["1:1", "no comments"]),
        ("[1,\n2,\n]", ["3:1", "comma after the last item"]),
        ("```json\n[1]\n```", ["1:1", "code fence"]),
        ("[1]\n[2]\n", ["2:1", "one list around them"]),
        ('[1,\n"2"]', ["2:1", '"2"', "remove its quotes"]),
        ('["\\u001b[31m"]', ["1:2", "\\x1B[31m"]),
        ("[1, None]", ["1:5", "'None]'"]),
    ],
)
def test_what_is_nearly_json(weft, text, phrases):
    Path("x.json").write_text(text)
    weft.refuses("int", "x.json", *phrases)
