"""What scripts rely on, as {"kind name": description}: the command's words, and the environment variables."""

import re
import subprocess

RUNS = {
    "success": ["--version"],
    "an error": ["run", "no such file.weft", "--size", "1"],
    "wrong usage": ["run", "--no-such-option"],
}


def options(command, text):
    for name, value in re.findall(r"^  (-[-\w]+)( \S+)?", text, re.MULTILINE):
        yield f"option {command} {name}", "takes a value" if value and name != "--help" else "switch"


def read(build):
    def weft(*words):
        return subprocess.run([build / "weft", *words], capture_output=True, text=True)

    overview = weft("--help").stdout
    entries = dict(options("weft", overview))
    for name, operand in re.findall(r"^  weft (\w+)( [A-Z])?", overview, re.MULTILINE):
        text = weft(name, "--help").stdout
        entries[f"command {name}"] = "takes an operand" if operand else "takes no operand"
        entries.update(options(name, text))
        entries |= {f"setting table {word}": "takes a value" for word in re.findall(r"^  :(\w+)=", text, re.MULTILINE)}
        if targets := re.search(r"^  --target \w+ +(.*)", text, re.MULTILINE):
            words = re.findall(r"[-\w]+", re.sub(r"\[.*?\]|for \.js", "", targets[1]))
            entries |= {f"value {name} --target {word}": "accepted" for word in words}
    return entries | {f"status weft, for {case}": str(weft(*words).returncode) for case, words in RUNS.items()}


def read_environment(root, build):
    """Those that the docs name and the library holds as a string. Its messages also name constants."""
    docs = " ".join(path.read_text() for path in root.glob("docs/*.md"))
    headers = " ".join(path.read_text() for path in root.glob("include/weft/*.h"))
    constants = re.findall(r"(WEFT_\w+) = ", headers)
    names = set(re.findall(r"\b(?:WEFT_[A-Z_]*[A-Z]|XDG_CACHE_HOME)\b", docs)) - set(constants)
    library = (build / "libweft.so").read_bytes()
    return {f"variable {name}": "read" for name in names if f"{name}\0".encode() in library}
