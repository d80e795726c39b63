"""Installs the package as users do, into clean virtual environments. The library's objects are the main build's."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile

import pytest

import weft

PARTS = ["CMakeLists.txt", "LICENSE", "cmake", "docs/python.md", "include", "pyproject.toml", "python", "src"]
PROGRAM = """
import numpy as np, sys, weft
y = np.ones(3, np.float32)
weft.Kernel("kernel void f(float a, float *y) { y[dispatch_id().x] += a; }")(2.0, y, size=2)
print(y.tolist(), weft.__file__.startswith(sys.prefix))
"""


def run(*words, **options):
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_a_git_url_and_its_wheel(root, build, tmp_path):
    if not (build / "compile_commands.json").exists():
        pytest.skip("this is a packed build, on a machine that may have no compiler")
    repository = tmp_path / "weft"
    for part in PARTS:
        (repository / part).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (root / part).is_dir() else shutil.copy)(root / part, repository / part)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PIP_", "PYTHON"))}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "PIP_CONFIG_FILE": os.devnull, "WEFT_TEST_BUILD": str(build)}
    environment["CMAKE_C_COMPILER_LAUNCHER"] = str(root / "tests/support/reuse-object")
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@localhost commit -qm Test"):
        run("git", *command.split(), cwd=repository, env=environment)
    commit = run("git", "rev-parse", "HEAD", cwd=repository, env=environment).strip()

    def install_and_run(name, requirement):
        venv.create(tmp_path / name, symlinks=True)
        python = tmp_path / name / "bin/python"
        pip = [sys.executable, "-m", "pip", "--python", python, "--cache-dir", tmp_path / "cache"]
        offline = ["--no-index", "--find-links", root / "build/venv/wheels"]
        run(*pip, "install", "--no-compile", *offline, requirement, env=environment)
        assert run(python, "-c", PROGRAM, cwd="/", env=environment) == "[3.0, 3.0, 1.0] True\n"

    install_and_run("from-git", f"git+file://{repository}@{commit}")
    (wheel,) = (tmp_path / "cache").rglob("weft-*.whl")  # pip keeps what it builds from a commit
    shutil.rmtree(repository)
    install_and_run("from-wheel", wheel)

    assert wheel.name.startswith(f"weft-{weft.__version__}-cp311-abi3-")
    names = set(zipfile.ZipFile(wheel).namelist())
    assert {"weft/py.typed", "weft/_native.pyi", "weft/_native.abi3.so"} <= names
    assert {name.split("/")[0] for name in names} == {"weft", f"weft-{weft.__version__}.dist-info"}
