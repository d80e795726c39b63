"""The header-only types and math, as other compilers and programs meet them."""

import os
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
CC, CXX = os.environ.get("CC", "cc"), os.environ.get("CXX", "c++")
STRICT = ["-Wall", "-Wextra", "-Wshadow", "-Werror", "-pedantic", f"-I{HERE.parents[1] / 'include'}"]


def output_of(*words, text=None):
    done = subprocess.run(words, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def macros(*headers):
    source = "".join(f"#include <{header}>\n" for header in headers)
    return set(re.findall(r"#define (\w+)", output_of(CC, "-xc", "-std=c11", *STRICT, "-E", "-dM", "-", text=source)))


def test_cxx_has_operators_and_overloads(tmp_path):
    output_of(CXX, "-std=c++11", *STRICT, HERE / "overloads.cpp", "-o", tmp_path / "overloads")
    assert output_of(tmp_path / "overloads") == ""


def test_no_macro_leaks():
    standard = macros("math.h", "stdbool.h", "stddef.h", "stdint.h", "string.h")
    assert macros("weft/kernel_types.h", "math.h") - standard == {"WEFT_HALF_H", "WEFT_VECTOR_H", "WEFT_KERNEL_TYPES_H"}
    public = r"weft_v[a-z0-9_]+|WEFT_[A-Z]\w*"
    behind_generics = r"WEFT__(FOR|(AT|CASES|OF|IN)_\w+)"
    added = macros("weft/vector_math.h") - standard
    assert "weft_vdot" in added
    assert [name for name in added if not re.fullmatch(f"{public}|{behind_generics}", name)] == []


def test_every_generic_macro_names_functions_that_exist():
    generic = (HERE.parents[1] / "include/weft/vector_math/generic.h").read_text()
    uses = re.findall(r"WEFT__FOR\(a, ([A-Z_]+), (\w+)\)", generic)
    assert len(uses) > 90
    sample = {"MATRICES": "weft_float2x2", "INTEGERS": "weft_int3", "BITS": "weft_int3"}
    body = "".join(f"(void)WEFT__FOR(({sample.get(on, 'weft_float3')}){{0}}, {on}, {name});\n" for on, name in uses)
    source = f"#include <weft/weft.h>\n#include <weft/vector_math.h>\nvoid use(void) {{ {body} }}\n"
    output_of(CC, "-xc", "-std=c11", *STRICT, "-fsyntax-only", "-", text=source)
