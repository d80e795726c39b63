"""The tool that turns the benchmark's figures into tables and a chart."""

import json
import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest

SVG = "{http://www.w3.org/2000/svg}"


def figures(path, device, hardware, cells):
    cells = [("setup", "Device", "Details", hardware), *cells]
    keys = ("device", "section", "row", "column", "value")
    path.write_text(json.dumps([dict(zip(keys, (device, *cell), strict=True)) for cell in cells]))
    return path


def blur(peer, ours, theirs):
    return [("workloads", "blur", "Weft, ms", ours), ("workloads", "blur", f"{peer}, ms", theirs)]


def report(*arguments):
    return subprocess.run([sys.executable, "tools/bench_report.py", *arguments], capture_output=True, text=True)


def test_a_peers_time_becomes_wefts_speed(tmp_path):
    cells = [*blur("ISPC", 2.5, 10), ("workloads", "blur", "Target", "at least 5x: MISSED")]
    cells += [("workloads", "geometric mean", "Speed", 1.5), ("python", "Warp", "Skipped", "no | wheel")]
    lines = report(figures(tmp_path / "cpu.json", "cpu", "Chip", cells)).stdout.splitlines()
    assert "|  | Weft, ms | Speed against ISPC | Target |" in lines
    assert "| blur | 2.50 | 4.00 | at least 5x: MISSED |" in lines
    assert "| geometric mean |  | 1.50 |  |" in lines
    assert "| Warp | no \\| wheel |" in lines


def test_the_chart_takes_each_device_from_its_first_file_on_one_scale(tmp_path):
    files = [
        figures(tmp_path / "a.json", "cpu", "R&D <chip>", blur("ISPC", 1, 4)),
        figures(tmp_path / "b.json", "cpu", "Other", blur("ISPC", 1, 9)),
        figures(tmp_path / "c.json", "cuda", "Card", blur("CUDA", 2, 1)),
    ]
    assert report(*files, "--chart", tmp_path / "chart.svg").returncode == 0
    root = ET.parse(tmp_path / "chart.svg").getroot()
    texts = {text.text for text in root.iter(f"{SVG}text")}
    assert {"R&D <chip>", "4.00x", "Card", "0.50x"} <= texts
    assert "Other" not in texts
    cpu, cuda = (float(bar.get("width")) for bar in root.iter(f"{SVG}rect"))
    assert cpu == pytest.approx(8 * cuda)


def test_a_run_with_a_wrong_result_is_refused(tmp_path):
    done = report(figures(tmp_path / "a.json", "cpu", "Chip", [("workloads", "blur differs", "Wrong", "yes")]))
    assert (done.returncode, done.stdout) == (1, "")
    assert "blur differs" in done.stderr


@pytest.mark.parametrize("content", ["", "[1]", '[{"device": "cpu"}]'])
def test_another_file_is_named(tmp_path, content):
    (tmp_path / "other.json").write_text(content)
    done = report(tmp_path / "other.json")
    assert done.returncode == 1
    assert "other.json is not a file of" in done.stderr
