"""What C headers declare, as {"kind name": description}. The compiler gives the numbers, and the text the types."""

import os
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

CC = os.environ.get("CC", "cc")
CXX = os.environ.get("CXX", "c++")
EXPORTED = 'extern __attribute__((visibility("default")))'
HOST_MATH = re.compile(r"(weft_(?:bool|u?byte|u?short|u?int|u?long|half|float|double)[\dx]*_)(\w+)")
# Their values differ between compilers or releases.
UNPINNED_VALUES = ("WEFT_API", "WEFT_VERSION_")
PROBE = """
#include <stdio.h>
static void show_signed(long long x) { printf("%lld\\n", x); }
static void show_unsigned(unsigned long long x) { printf("%llu\\n", x); }
static void show_real(double x) { printf("%.17g\\n", x); }
static void show_pointer(void *x) { printf("(void *)%zu\\n", (size_t)x); }
#define SHOW(x) _Generic((x), int: show_signed, long: show_signed, double: show_real, void *: show_pointer, \\
                         default: show_unsigned)(x);
"""


def output_of(*words, text=None):
    done = subprocess.run(words, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def spelled(text):
    """With the same spaces, however it was laid out."""
    text = " ".join(re.findall(r"\w+|\.\.\.|\S", text))
    return re.sub(r"(?<=[(\[*]) | (?=[)\[\],])|(?<=\)) (?=\()", "", text)


def statements(text):
    """Splits at the semicolons outside braces. A function's definition is cut down to its head."""
    depth = start = 0
    for mark in re.finditer(r"[{};]", text):
        depth += {"{": 1, "}": -1, ";": 0}[mark[0]]
        statement = text[start : mark.start()].strip()
        if depth == 0 and (mark[0] == ";" or (mark[0] == "}" and "static inline" in statement)):
            start = mark.end()
            yield statement if mark[0] == ";" else statement.partition("{")[0].strip()


def fields(body):
    """The path and the type of each member. Those of a union follow it."""
    for member in statements(body):
        if union := re.fullmatch(r"union\s*\{(.*)\}\s*(\w+)", member, re.DOTALL):
            yield union[2], "union"
            yield from ((f"{union[2]}.{name}", spelling) for name, spelling in fields(union[1]))
            continue
        member = re.sub(r"^_Alignas\(.*\)", "", member, flags=re.DOTALL)
        base, declarators = re.fullmatch(r"\s*((?:const |struct )*\w+)(.*)", member, re.DOTALL).groups()
        for declarator in declarators.split(","):
            before, name, after = re.fullmatch(r"(.*?)(\w+)(\[.*\])?", declarator.strip()).groups("")
            yield name, spelled(f"{base} {before}{after}")


class Surface:
    """Each entry has a {} for each of its probes, which are C expressions. A name with two underscores is private."""

    def __init__(self):
        self.entries, self.probes, self.families = {}, {}, defaultdict(set)

    def add(self, kind, name, description, *probes):
        if "__" not in name:
            self.entries[f"{kind} {name}"], self.probes[f"{kind} {name}"] = description, probes

    def add_macro(self, name, parameters, body):
        if parameters:
            self.add("macro", name, spelled(parameters))
        elif name.startswith(UNPINNED_VALUES):
            self.add("macro", name, "defined")
        elif "weft_" in body:
            self.add("macro", name, spelled(body).replace(" (", "("))
        elif body:  # or else it guards a header
            self.add("macro", name, "{}", name)

    def add_function(self, kind, head):
        result, name, parameters = re.fullmatch(r"(.*?)(\w+)\s*(\(.*\))", head, re.DOTALL).groups()
        family = HOST_MATH.fullmatch(name)
        if kind == "inline" and family and "__" not in name:  # there are thousands, made by a few macros
            self.families[family[1]].add(family[2])
        else:
            self.add(kind, name, spelled(result + parameters))

    def add_statement(self, text):
        if text.startswith(EXPORTED):
            self.add_function("function", text.removeprefix(EXPORTED))
        elif "static inline" in text:
            self.add_function("inline", text.partition("static inline")[2])
        elif constants := re.fullmatch(r"enum\s*\{(.*)\}", text, re.DOTALL):
            for constant in filter(str.strip, constants[1].split(",")):
                name, is_numbered, _ = map(str.strip, constant.partition("="))
                assert is_numbered, f"{name} needs a number of its own, which no other constant can move"
                self.add("constant", name, "{}", name)
        elif struct := re.fullmatch(r"typedef struct \w+\s*\{(.*)\}\s*(\w+)", text, re.DOTALL):
            name = struct[2]
            self.add("struct", name, "size {}, alignment {}", f"sizeof({name})", f"_Alignof({name})")
            for path, spelling in fields(struct[1]):
                self.add("field", f"{name}.{path}", spelling + " at {}", f"offsetof({name}, {path})")
        elif callback := re.fullmatch(r"typedef (.*?)\(\*(\w+)\)(.*)", text, re.DOTALL):
            self.add("type", callback[2], spelled(f"{callback[1]}(*){callback[3]}"))
        elif alias := re.fullmatch(r"typedef (.*?)(\w+)", text, re.DOTALL):
            self.add("type", alias[2], spelled(alias[1]))
        else:
            assert re.fullmatch(r"struct \w+", text), f"{Path(__file__).name} cannot read the declaration '{text}'"

    def finish(self, source, flags, folder):
        shown = "".join(f"SHOW({probe})\n" for probes in self.probes.values() for probe in probes)
        program = folder / "probe"
        output_of(CC, *flags, "-o", program, "-", text=f"{source}{PROBE}int main(void) {{\n{shown}}}\n")
        values = iter(output_of(program).splitlines())
        entries = {key: text.format(*(next(values) for _ in self.probes[key])) for key, text in self.entries.items()}
        return entries | {f"family {prefix}*": " ".join(sorted(names)) for prefix, names in self.families.items()}


def read(include, *others):
    """All that the headers in `include`/weft declare. They may include those in the folders of `others`."""
    source = "".join(f"#include <weft/{path.name}>\n" for path in sorted(include.glob("weft/*.h")))
    surface, code, is_ours = Surface(), [], False
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "mpi.h").write_text("typedef int MPI_Comm;\n")  # so that the result is the same with any MPI, or none
        (folder / "include").symlink_to(include)  # the preprocessor escapes odd characters in the paths that it shows
        flags = ["-xc", "-std=c11", *(f"-I{path}" for path in (folder / "include", *others, folder))]
        for line in output_of(CC, *flags, "-E", "-dD", "-", text=source).splitlines():
            if marker := re.match(r'# \d+ "(.*)"', line):
                is_ours = f"{folder.name}/include/weft/" in marker[1]
            elif is_ours and (macro := re.fullmatch(r"#define (\w+)(\(.*?\))? ?(.*)", line)):
                surface.add_macro(*macro.groups(""))
            elif is_ours and not line.startswith("#"):
                code.append(line)
        for statement in statements(" ".join(code)):
            surface.add_statement(statement)
        return surface.finish(source, flags, folder)
