"""Every fenced block of the README and the docs is run. sources.py says how to give one its surroundings."""

import functools
import importlib.util
import re
import shutil
import subprocess

import pytest
from page import EXEMPT, Page, need
from sources import HERE, PAGES, ROOT, find_blocks, split_commands

BLOCKS = [(index, block) for path in PAGES for index, block in enumerate(find_blocks(path))]


def load_web_fixtures():
    spec = importlib.util.spec_from_file_location("web_fixtures", ROOT / "tests/web/conftest.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


browser = load_web_fixtures().browser


@pytest.fixture(scope="session")
def display():
    need(shutil.which("Xvfb"), "Xvfb")
    words = ["Xvfb", "-displayfd", "1", "-screen", "0", "700x400x24", "-nolisten", "tcp", "-extension", "GLX"]
    with subprocess.Popen([*words, "-noreset"], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def open_page(request, build, tmp_path_factory):
    return functools.cache(lambda path: Page(path, tmp_path_factory.mktemp(path.stem), build, request.getfixturevalue))


@pytest.mark.parametrize(("index", "block"), BLOCKS, ids=[f"{b.page.name}:{b.line}" for _, b in BLOCKS])
def test_block(open_page, index, block):
    if failure := open_page(block.page).outcome(index):
        raise failure


def test_no_fixture_or_exemption_is_stale():
    assert {path.stem for path in HERE.glob("pages/*")} <= {block.page.stem for _, block in BLOCKS}
    scripts = [re.sub(r"(?m)^\$ ", "", block.text) for _, block in BLOCKS if block.language in ("sh", "console")]
    assert set(EXEMPT) - {command for script in scripts for command in split_commands(script)} == set()


def test_exempt_commands_name_what_exists(build):
    commands = "\n".join(EXEMPT)
    folders = [ROOT / name for name in ("src", "tests", "scripts")]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file() and HERE not in path.parents]
    variables = set(re.findall(r"WEFT_\w+", "".join(path.read_text(errors="replace") for path in files)))
    assert set(re.findall(r"(?<!-D)(WEFT_\w+)=", commands)) <= variables
    targets = set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert set(re.findall(r"\bmake ([a-z][\w-]*)", commands)) <= targets
    assert [
        path for path in re.findall(r"(?<!\S)(?:scripts|tools|tests)/\S+", commands) if not (ROOT / path).exists()
    ] == []
    rules = (build / "compile_commands.json").read_text()
    assert [name for name in re.findall(r"tests/bin/(test_\w+)", commands) if f"/{name}.dir/" not in rules] == []


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("```\nplain\n```", "cannot check"),
        ("  ~~~fortran\n  end\n  ~~~", "cannot check"),
        ("```c\nweft_no_such_call();\n```", "weft_no_such_call"),
        ('```c\nweft_device_open("abacus", &error);\n```', "abacus"),
        ("```weft\nkernel void k() {}\n```", "nothing runs"),
        ("```text\n42\n```", "nothing prints"),
        ("```ir\nfunc @f( {\n```", "sample:1"),
        ("```sh\nfalse\ntrue\n```", "failed"),
        ("```console\n$ echo 1\n2\n```", "the docs show"),
    ],
)
def test_a_wrong_block_fails(build, tmp_path, text, phrase):
    (tmp_path / "wrong.md").write_text(text + "\n")
    assert phrase in str(Page(tmp_path / "wrong.md", tmp_path, build, None).outcome(0))
