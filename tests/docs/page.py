"""Runs the blocks of one page in order, in a folder that looks like a checkout after `make`."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sources import HERE, ROOT, find_blocks, read_exemptions, read_fixture, split_commands, split_transcript

EXEMPT = read_exemptions()
WARNINGS = ["-Wall", "-Wextra", "-Werror", "-Wno-unused", "-Wfatal-errors"]
# What cannot stand inside a function: directives, and functions.
FILE_SCOPE = re.compile(r"^#include .*\n|^static [^=;\n]*\([^;]*?\) \{(?:.*\}\n|\n(?:.*\n)*?\}\n)", re.MULTILINE)
MAIN = """
int main(int count, char **words) {{
    device = weft_device_open(NULL, &error);
    stream = weft_device_stream(device);
    switch (atoi(words[count - 1])) {{
{}
    default: return 2;
    }}
    weft_stream_synchronize(stream, &error);
    CHECK(1);
}}
"""


def need(is_present, what):
    if not is_present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


def assert_shown(shown, real):
    """In the docs, "..." on a line of its own stands for any lines."""
    pattern = "".join(r"(?:.*\n)*" if line.strip() == "..." else re.escape(line) for line in shown.splitlines(True))
    assert re.fullmatch(pattern, real), f"the docs show\n{shown}but the output is\n{real}"


class Page:
    def __init__(self, path, folder, build, fixture):
        """`fixture` gets a fixture of pytest's by its name."""
        self.folder, self.build, self.fixture = folder, build, fixture
        self.blocks = find_blocks(path)
        self.sections = read_fixture(path, self.blocks)
        self.outcomes, self.output, self.program = [], None, None
        paths = [build, os.path.dirname(sys.executable), os.environ["PATH"]]
        self.environment = {**os.environ, "PATH": os.pathsep.join(map(str, paths)), "PYTHONDONTWRITEBYTECODE": "1"}
        # Plans that the docs show depend on the device and its threads.
        self.environment |= {"WEFT_DEVICE": "cpu", "WEFT_THREADS": "2", "WEFT_DOCS_PAGE": str(path)}
        self.furnish()

    def furnish(self):
        for name in ("examples", "include", "tools"):
            (self.folder / name).symlink_to(ROOT / name)
        (self.folder / "build").symlink_to(self.build)
        shutil.copytree(HERE / "files", self.folder, dirs_exist_ok=True)
        Image.fromarray((np.indices((360, 640)).sum(0) % 256).astype("u1")).save(self.folder / "photo.png")
        for kind, name, text in self.sections:
            if kind == "file":
                self.save(name, text)
        if self.section("setup"):
            self.shell(self.section("setup"))

    def section(self, wanted):
        return "".join(text for kind, _, text in self.sections if kind == wanted)

    def save(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return name

    def run(self, *words):
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(words, cwd=self.folder, env=self.environment, text=True, timeout=300, **streams)
        need(done.returncode == 0 or "looked for" not in done.stdout, f"a driver ({done.stdout.strip()})")
        assert done.returncode == 0, f"{' '.join(map(str, words))} failed:\n{done.stdout}"
        return done.stdout

    # ---- Commands ----

    def shell(self, script):
        commands = [command for command in split_commands(script) if command not in EXEMPT]
        return self.run("bash", "-e", "-c", "\n".join(commands)) if commands else ""

    def transcript(self, text):
        for command, shown in split_transcript(text):
            shows_file = re.fullmatch(r"cat (\S+)", command)
            if shows_file and not (self.folder / shows_file[1]).exists():
                self.save(shows_file[1], shown)
            elif command not in EXEMPT:
                assert_shown(shown, self.shell(command))

    # ---- Host code ----

    def compile(self, name, source):
        is_c = name.endswith(".c")
        compiler = [os.environ.get("CC", "cc"), "-std=c11"] if is_c else [os.environ.get("CXX", "c++"), "-std=c++17"]
        linking = [f"-L{self.build}", f"-Wl,-rpath,{self.build}", *self.section("flags").split(), "-lweft", "-lm"]
        self.run(*compiler, *WARNINGS, "-Iinclude", f"-I{HERE}", self.save(name, source), "-o", f"{name}.out", *linking)
        return f"./{name}.out"

    def run_fragment(self, wanted):
        """All of a page's fragments are functions of one program."""
        if "-lglfw" in self.section("flags"):
            self.environment["DISPLAY"] = self.fixture("display")
        if not self.program:
            source, cases = f'#include "prelude.h"\n{self.section("c")}', []
            for block in self.blocks:
                code = block.parts.get("c", "")
                if block.language == "c" and not is_whole_program(block):
                    source += "".join(FILE_SCOPE.findall(block.text))
                    code = block.surrounded(FILE_SCOPE.sub("", block.text)) + code
                if code:
                    source += f"static void line_{block.line}(void) {{\n{code}CHECK(1);\n}}\n"
                    cases.append(f"    case {block.line}: line_{block.line}(); break;")
            self.program = self.compile("fragments.c", source + MAIN.format("\n".join(cases)))
        return self.run(self.program, str(wanted.line))

    # ---- Each language. They return what the block printed ----

    def check_c(self, block):
        if not is_whole_program(block):
            return self.run_fragment(block)
        return self.run(self.compile(block.parts.get("save", "sample.c"), block.surrounded()))

    def check_cpp(self, block):
        return self.run(self.compile(block.parts.get("save", "sample.cpp"), block.surrounded()))

    def check_file(self, block):
        """Kernels and data do nothing by themselves."""
        self.save(block.parts.get("save", f"sample.{block.language}"), block.surrounded())
        assert block.parts.keys() & {"c", "console"}, "nothing runs this block: give it a section in tests/docs/pages"
        return self.run_fragment(block) if "c" in block.parts else ""

    check_weft = check_cmake = check_diagram = check_file

    def check_json(self, block):
        json.loads(block.surrounded())
        return self.check_file(block)

    def check_js(self, block):
        if "createKernel" not in block.surrounded():
            return self.check_file(block)
        browser = self.fixture("browser")
        for module in self.folder.glob("*.js"):
            shutil.copy(module, browser.folder)
        name = browser.write(".js", block.surrounded())
        return browser.evaluate(f"""let printed = '';
            console.log = x => printed += `${{x.constructor.name}} [${{[...x].join(', ')}}]\\n`;
            await import('./{name}');
            return printed;""")

    def check_python(self, block):
        self.environment["PYTHONPATH"] = str(self.build / "python")
        return self.run(sys.executable, self.save("sample.py", block.surrounded()))

    def check_ir(self, block):
        return self.run(self.build / "tests/docs/docs_parse_ir", block.text)

    def check_sh(self, block):
        return self.shell(block.surrounded())

    def check_console(self, block):
        self.transcript(block.text)

    def check_text(self, block):
        """Output: of its own section, or else of the block before it."""
        if "c" in block.parts:
            self.output = self.run_fragment(block)
        if "console" in block.parts:
            self.output = "".join(self.shell(command) for command, _ in split_transcript(block.parts["console"]))
        assert self.output, "nothing prints this block: give it a section in tests/docs/pages"
        assert_shown(block.text, self.output)

    # ---- In order ----

    def check(self, block):
        checker = getattr(self, f"check_{block.language}", None) if block.language != "file" else None
        assert checker, f"tests/docs cannot check a block of the language '{block.language}'"
        self.output = checker(block)
        if "prints" in block.parts:
            assert_shown(block.parts["prints"], self.output)
        if "console" in block.parts and block.language != "text":
            self.transcript(block.parts["console"])

    def outcome(self, index):
        """None, or what went wrong. A block may need what those before it left, so they run first."""
        while len(self.outcomes) <= index:
            try:
                self.outcomes.append(self.check(self.blocks[len(self.outcomes)]))
            except (AssertionError, pytest.skip.Exception, pytest.fail.Exception) as failure:
                self.outcomes.append(failure)
        return self.outcomes[index]


def is_whole_program(block):
    return "int main(" in block.surrounded()
