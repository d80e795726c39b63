"""WEFT_TRACE, read back by Python's JSON parser. traced_program.c does the work."""

import json
import os
import subprocess
from collections import Counter
from itertools import pairwise

import pytest

LAUNCHES = 1500


@pytest.fixture
def run(build, tmp_path):
    def run_traced(*words, trace=tmp_path / "trace.json", **settings):
        program = build / "tests/bin/traced_program"
        environment = {**os.environ, "WEFT_TRACE": str(trace), **settings}
        return subprocess.run([program, *words], env=environment, capture_output=True, text=True, check=True)

    return run_traced


@pytest.fixture
def mock_gpu(build):
    return {"WEFT_CUDA_DRIVER": str(build / "tests/bin/libmock_cuda.so")}


def read(path):
    """The spans of each track, by its name, or under None for the host's threads."""
    events = json.loads(path.read_bytes().decode("utf-8"))["traceEvents"]
    names = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert len(set(names.values())) == len(names)
    tracks = {}
    for event in events:
        if event["ph"] == "X":
            assert event["ts"] > 0 and event["dur"] >= 0 and event["pid"] == events[0]["pid"]
            tracks.setdefault(names.get(event["tid"]), []).append(event)
    for name in names.values():
        assert all(first["ts"] + first["dur"] <= second["ts"] + 1e-4 for first, second in pairwise(tracks[name]))
    return tracks


def names_in(tracks, category):
    return Counter(span["name"] for spans in tracks.values() for span in spans if span["cat"] == category)


def check_commands(tracks, device):
    (compiled,) = [span for span in tracks[None] if span["name"] == "compile next" and not span["args"]["tuned"]]
    fill, upload, kernel, copy, download = tracks[f"{device} #1: stream 'next'"][:5]
    assert (fill["name"], fill["args"]) == ("fill", {"bytes": 64, "to": "buffer 'y'"})
    assert (upload["name"], upload["args"]) == ("upload", {"bytes": 64, "to": "buffer 'next'"})
    assert (kernel["cat"], kernel["name"], kernel["args"]) == ("kernel", "next", {"grid": [16, 1, 1]})
    assert (copy["name"], copy["args"]) == ("copy", {"bytes": 64, "from": "buffer 'y'", "to": "buffer 'next'"})
    assert (download["name"], download["args"]) == ("download", {"bytes": 8, "from": "buffer 'next'"})
    assert compiled["dur"] > 0 and compiled["ts"] < kernel["ts"]
    assert [span["args"]["bytes"] for span in tracks[None] if span["name"] == "upload"] == [64]
    # The graph's two launches are either the driver's, or its kernels one by one.
    found = names_in(tracks, "graph"), names_in(tracks, "kernel")
    assert found in [({"graph: next, next": 2}, {"next": 1}), ({}, {"next": 5})]


def test_each_command_is_on_its_stream(run, tmp_path, device):
    done = run("commands", device)
    assert (done.stdout, done.stderr) == ("42\n", "")
    check_commands(read(tmp_path / "trace.json"), device)


def test_native_graph_is_one_span(run, tmp_path, mock_gpu):
    assert run("commands", "cuda", **mock_gpu).stdout == "42\n"
    tracks = read(tmp_path / "trace.json")
    check_commands(tracks, "cuda")
    assert tracks["cuda #1: stream 'next'"][-1]["args"] == {"kernels": 2, "transfers": 0}


def test_branch_of_a_graph_has_its_own_track(run, tmp_path):
    run("commands", "interp")
    assert len(read(tmp_path / "trace.json")["interp #1: stream 'next', lane 1"]) == 2


def test_times_are_the_device_s(run, tmp_path, mock_gpu):
    for device, settings in [("interp", {}), ("cuda", mock_gpu)]:
        microseconds = float(run("timed", device, **settings).stdout)
        first, _, last = read(tmp_path / "trace.json")[f"{device} #1: the device's own stream"]
        assert first["dur"] > 0
        assert last["ts"] + last["dur"] - first["ts"] <= microseconds * 1.0001 + 0.01  # CUDA's are floats


def test_host_times_a_device_without_timestamps(run, tmp_path, build, device_listing):
    if "WEFT_TEST_DEVICES" in os.environ or "\nvulkan" not in "\n" + device_listing.stdout:
        pytest.skip("the mock stands before the software driver")
    assert run("untimed", "vulkan", WEFT_VULKAN_LOADER=str(build / "tests/bin/libmock_vulkan.so")).stdout == "42\n0\n"
    tracks = read(tmp_path / "trace.json")
    check_commands(tracks, "vulkan")
    assert all(span["dur"] > 0 for span in tracks["vulkan #1: stream 'next'"])


def test_labels_stay_text(run, tmp_path):
    label = 'a"}]},\\ \n\t\x01 %s é😀 </script>'.encode() + b"\xff\xc0\xaf\xed\xa0\x80\xe2\x82"
    run("commands", "interp", label)
    text = label[:-2].decode(errors="replace") + "\ufffd" * 2
    tracks = read(tmp_path / "trace.json")
    assert tracks[f"interp #1: stream '{text}'"][1]["args"]["to"] == f"buffer '{text}'"
    assert names_in(tracks, "kernel") == {text: 5}
    assert names_in(tracks, "compile") == {f"compile {text}": 1}


def test_contexts_and_threads_share_the_file(run, tmp_path):
    (tmp_path / "trace.json").write_text("an older, longer file " * 100_000)
    run("threads", "interp")
    tracks = read(tmp_path / "trace.json")
    assert names_in(tracks, "kernel") == dict.fromkeys(["a", "b", "c", "later"], LAUNCHES)
    assert len(tracks) == 5


def test_few_commands_are_ever_kept_in_memory(run, tmp_path):
    run("unwaited", "interp")
    assert names_in(read(tmp_path / "trace.json"), "kernel")["unwaited"] >= LAUNCHES - 1024


def test_second_process_gets_its_own_file(run, tmp_path):
    warning = run("processes", "interp").stderr
    (other,) = tmp_path.glob("trace.json.*")
    assert f"another process is writing to it, so this one's trace is '{other}'" in warning
    assert names_in(read(tmp_path / "trace.json"), "kernel") == {"parent": 2}
    assert names_in(read(other), "kernel") == {"child": 1}


def test_unwritable_file_is_one_warning(run, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    causes = {"no/trace.json": "No such file or directory", ".": "Is a directory", "pipe": "not an ordinary file"}
    for name, cause in causes.items():
        done = run("commands", "interp", trace=tmp_path / name)
        (line,) = done.stderr.splitlines()
        assert f"WEFT_TRACE is '{tmp_path / name}', but no trace can be written there" in line and cause in line
        assert done.stdout == "42\n"


def test_full_disk_leaves_a_whole_file(run, tmp_path):
    (line,) = run("full", "interp").stderr.splitlines()
    assert "the rest of the trace cannot be written there: File too large" in line
    assert names_in(read(tmp_path / "trace.json"), "compile") == {"compile full": 1}


def test_empty_setting_is_off(run):
    assert run("commands", "interp", trace="").stderr == ""
