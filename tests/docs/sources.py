"""Reads the docs' fenced blocks, and the fixtures in pages/ that give them their surroundings.

A fixture has the name of its page, and these sections:

    === file NAME      a file in the folder that the page's samples share
    === setup          shell commands, run first
    === c              C for the top of the page's program, after prelude.h
    === flags          more words for the compiler
    === sample TEXT    for the one block that holds TEXT: the code around it, with @sample in its place. Then any of
    --- save NAME      where the block is saved, instead of sample.weft or the like
    --- c              host C that uses it, or that prints what a `text` block shows
    --- console        commands after "$ ", each with what it prints; for a `text` block, commands that print it
    --- prints         what the sample prints, unless the page shows that
"""

import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
PAGES = [ROOT / "README.md", ROOT / "DEVELOPERS.md", *sorted(ROOT.glob("docs/**/*.md"))]


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str
    parts: dict[str, str] = field(default_factory=dict)  # of its section, with the code around it under ""

    def surrounded(self, text=None):
        text = self.text if text is None else text
        around = self.parts.get("", "").strip() or "@sample"
        assert "@sample" in around, "the fixture's section leaves the sample out"
        return around.replace("@sample", text.rstrip("\n")) + "\n"


def find_blocks(page):
    blocks, fence, lines = [], None, []
    for number, line in enumerate(page.read_text().splitlines(keepends=True), 1):
        mark = re.match(r"[ >]*(```+|~~~+)(.*)", line)
        if fence and mark and mark[1].startswith(fence) and not mark[2].strip():
            blocks[-1].text, fence, lines = textwrap.dedent("".join(lines)), None, []
        elif fence:
            lines.append(line)
        elif mark and "`" not in mark[2]:
            fence = mark[1]
            blocks.append(Block(page, number, mark[2].strip(), ""))
    assert not fence, f"{page}:{blocks[-1].line}: the fence is never closed"
    return blocks


def split(text, rule):
    """The text before the first heading, and each heading's first word, other words and text."""
    first, *rest = re.split(rf"^{rule} (\w+) ?(.*)\n", text, flags=re.MULTILINE)
    return first, [
        (kind, words, re.sub(r"\n+\Z", "\n", body)) for kind, words, body in zip(*[iter(rest)] * 3, strict=True)
    ]


def read_fixture(page, blocks):
    """Gives each block its parts, and returns the other sections."""
    path = HERE / "pages" / f"{page.stem}.txt"
    others = []
    for kind, words, body in split(path.read_text() if path.exists() else "", "===")[1]:
        if kind != "sample":
            assert kind in ("file", "setup", "c", "flags"), f"{path}: unknown section '{kind}'"
            others.append((kind, words, body))
            continue
        holders = [block for block in blocks if words in block.text]
        assert len(holders) == 1, f"{path}: {len(holders)} blocks of {page.name} hold '{words}'"
        around, parts = split(body, "---")
        holders[0].parts = {"": around} | {name: value or text for name, value, text in parts}
        assert set(holders[0].parts) <= {"", "save", "c", "console", "prints"}, f"{path}: unknown part in '{words}'"
    return others


def split_commands(script):
    """Whole commands, with their continued lines and here-documents, and with no comment at the end."""
    commands, lines = [], iter(script.splitlines())
    for line in lines:
        while line.endswith("\\"):
            line = line[:-1] + next(lines).lstrip()
        ending = re.search(r"<<-? ?['\"]?(\w+)", line)
        while ending and not line.endswith(f"\n{ending[1]}"):
            line += "\n" + next(lines)
        commands.append(line if ending else re.sub(r"(^|\s+)# .*", "", line))
    return [command for command in commands if command.strip()]


def split_transcript(text):
    """Pairs of a command and what it prints."""
    first, *steps = re.split(r"^\$ ((?:.*\\\n)*.*)\n", text, flags=re.MULTILINE)
    assert steps and not first, "a console block starts with '$ '"
    return [(split_commands(command)[0], shown) for command, shown in zip(steps[::2], steps[1::2], strict=True)]


def read_exemptions():
    """Each command that is not run, with the reason that stands above it."""
    exemptions, reason = {}, None
    for line in (HERE / "exempt.txt").read_text().splitlines():
        if line.startswith("# ") or not line:
            reason = line[2:]
        else:
            assert reason, f"'{line}' is exempt for no reason"
            exemptions[line] = reason
    return exemptions
