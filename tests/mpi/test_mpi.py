"""The MPI library and its example, under the mpiexec that the build found or that WEFT_TEST_MPIEXEC names."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
CMAKE_CACHE = Path(os.environ.get("WEFT_TEST_BUILD", HERE.parents[1] / "build")) / "CMakeCache.txt"
IS_SANITIZED = CMAKE_CACHE.exists() and "WEFT_SANITIZE:STRING=\n" not in CMAKE_CACHE.read_text()
REQUIRED = os.environ.get("WEFT_TEST_DEVICES", "").replace(",", " ").split()
CASES = [*re.findall(r"^    CASE\((\w+)\)", (HERE / "cases.h").read_text(), re.M), "finalize_stands_in_for_release"]
# The others run on interp, whatever the device.
DEVICE_CASES = CASES[:5]
if IS_SANITIZED and not os.environ.get("WEFT_TEST_FULL"):
    CASES = [case for case in CASES if re.match("float|rows|halos|bad_arguments|finalize", case)]
# Four ranks of a software driver take too long to start.
DEVICES = REQUIRED or ["cpu"]
EXACT = ("interp", "cpu", "cuda")

WIDTH, HEIGHT, STEPS = 150, 83, 12
PLATE = ["--size", f"{WIDTH},{HEIGHT}", "--steps", str(STEPS)]


def not_sanitized(test):
    """A sanitized build has no such test."""
    return None if IS_SANITIZED else test


@pytest.fixture(scope="session")
def mpiexec(build):
    """Runs a job on shared memory and loopback alone, as any user, on however few cores."""
    if not (build / "tests/bin/mpi_cases").exists():
        (pytest.fail if os.environ.get("CI") or REQUIRED else pytest.skip)("the build found no MPI")
    program = os.environ.get("WEFT_TEST_MPIEXEC") or re.search("MPIEXEC_EXECUTABLE:.*=(.*)", CMAKE_CACHE.read_text())[1]
    environment = {"UCX_TLS": "self,sysv", "HWLOC_COMPONENTS": "-gl,-opencl,-pci,-linuxio", "WEFT_THREADS": ""}
    if "HYDRA" in subprocess.run([program, "--version"], capture_output=True, text=True).stdout:
        options = ["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"]
    else:
        options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "--mca", "pml", "ob1"]
        options += ["--mca", "btl", "self,vader", "--mca", "btl_vader_single_copy_mechanism", "none"]
        options += ["--mca", "oob_tcp_if_include", "lo", "--mca", "odls_base_sigkill_timeout", "0"]
        environment["LSAN_OPTIONS"] = "detect_leaks=0"  # it leaks from plug-ins that are unloaded by the end

    def run(device, *words):
        words = ["timeout", "--kill-after=10", "300", program, *options, *map(str, words)]
        settings = {**os.environ, **environment, "WEFT_DEVICE": device}
        return subprocess.run(words, env=settings, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    return run


@pytest.fixture(scope="session")
def all_cases(mpiexec, build):
    return mpiexec("interp", "-n", 4, build / "tests/bin/mpi_cases", *CASES)


@pytest.mark.parametrize("case", CASES)
def test_case(all_cases, case):
    if f"ok {case}" not in all_cases.stdout.splitlines():
        pytest.fail(all_cases.stderr, pytrace=False)


def test_cases_end_cleanly(all_cases):
    assert all_cases.returncode == 0, all_cases.stderr


@not_sanitized
@pytest.mark.parametrize("device", DEVICES, indirect=True)
def test_cases_on_device(mpiexec, build, device, monkeypatch):
    # A shader's floats need not have the bits that the host's have.
    cases = DEVICE_CASES if device in EXACT else DEVICE_CASES[3:]
    if not os.environ.get("WEFT_TEST_FULL"):
        cases = [case for case in cases if not case.startswith("reductions")]  # which compile many kernels
        monkeypatch.setenv("WEFT_TEST_GRIDS", "12")
    done = mpiexec(device, "-n", 4, build / "tests/bin/mpi_cases", *cases)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[:-1] == [f"ok {case}" for case in cases]


def pairwise(terms):
    while len(terms) > 1:
        even = len(terms) // 2 * 2
        terms = np.concatenate([terms[0:even:2] + terms[1:even:2], terms[even:]])
    return terms[0]


@pytest.fixture(scope="module")
def heat():
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    cells = (1 + (x // 8 * 7 + y // 8 * 13) % 100).astype(np.float32)
    for _ in range(STEPS):
        framed = np.pad(cells, [(1, 1), (0, 0)])
        around = (np.roll(cells, 1, axis=1) + np.roll(cells, -1, axis=1)) + (framed[:-2] + framed[2:])
        cells = np.float32(0.5) * cells + np.float32(0.125) * around
    return cells


@not_sanitized
@pytest.mark.parametrize("device", [name for name in DEVICES if name in EXACT], indirect=True)
@pytest.mark.parametrize(("ranks", "rows"), [(1, None), (2, None), (4, None), (2, "0,83"), (4, "70,0,1,12")])
def test_example_gives_the_same_bits(mpiexec, build, device, heat, tmp_path, ranks, rows):
    words = [*PLATE, "--out", tmp_path / "heat.npy", *(["--rows", rows] if rows else [])]
    done = mpiexec(device, "-n", ranks, build / "examples/mpi_heat", *words)
    assert done.returncode == 0, done.stderr
    saved = np.load(tmp_path / "heat.npy")
    assert saved.shape == heat.shape
    assert saved.tobytes() == heat.tobytes()
    total = pairwise(np.array([pairwise(heat.ravel()[column::32]) for column in range(32)]))
    assert done.stdout == f"sum {total:.9g}, least {heat.min():.9g}, greatest {heat.max():.9g}\n"


@not_sanitized
def test_error_on_one_rank_ends_the_example_with_its_message(mpiexec, build):
    example = [build / "examples/mpi_heat", *PLATE]
    done = mpiexec("interp", "-n", 2, *example, ":", "-n", 1, "env", "WEFT_DEVICE=abacus", *example)
    assert done.returncode == 1
    assert re.search("^mpi_heat: rank 2: .*abacus", done.stderr, re.M)


@not_sanitized
def test_example_reports_a_file_that_it_cannot_write(mpiexec, build, tmp_path):
    done = mpiexec("interp", "-n", 2, build / "examples/mpi_heat", "--size", "4,4", "--steps", 1, "--out", tmp_path)
    assert done.returncode == 1
    assert f"mpi_heat: {tmp_path}: Is a directory" in done.stderr


@not_sanitized
def test_library_exports_its_header_and_cannot_end_the_process(mpiexec, build, root):
    listing = subprocess.run(["nm", "-D", build / "libweft_mpi.so"], capture_output=True, text=True, check=True).stdout
    declared = re.findall(r"^WEFT_API [^(]*?(\w+)\(", (root / "mpi/include/weft/mpi.h").read_text(), re.M)
    assert sorted(re.findall(r" T (\w+)", listing)) == sorted(declared)
    assert not set(re.findall(r" U (\w+)", listing)) & {"exit", "_exit", "_Exit", "quick_exit", "abort", "MPI_Abort"}
