"""Weft's own declarations of Embree, against the real headers of each version that is here."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "src/backends/cpu/embree"
COMMON, ONLY_3, ONLY_4 = re.split(r"// ---- Embree \d ----", (FOLDER / "api.h").read_text())


def output_of(source, tmp_path):
    (tmp_path / "main.c").write_text("#include <stdio.h>\n" + source)
    compiler = [os.environ.get("CC", "cc"), f"-I{FOLDER}", f"-I{ROOT}/build/conda/include"]
    subprocess.run([*compiler, "main.c"], cwd=tmp_path, check=True)
    return subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.fixture(params=[3, 4])
def version(request):
    if not any((folder / f"include/embree{request.param}").exists() for folder in (Path("/usr"), ROOT / "build/conda")):
        pytest.skip(f"there are no headers of Embree {request.param}")
    return request.param


def test_constants_and_structs(version, tmp_path):
    declared = COMMON + (ONLY_3 if version == 3 else ONLY_4)
    facts = re.findall(r"(RTC_\w+) =", declared)
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", declared, re.DOTALL):
        facts.append(f"_Alignof(struct {name})")
        for member in re.findall(r"\b(?!spare)(\w+)(?:\[\d+\])?[,;]", body):
            facts += [f"offsetof(struct {name}, {member})", f"sizeof(((struct {name} *)0)->{member})"]
    assert len(facts) > 120
    main = "int main(void) {" + "".join(f'printf("{fact} %lld\\n", (long long){fact});' for fact in facts) + "}"
    ours, theirs = (output_of(f"#include <{h}>\n{main}", tmp_path) for h in ("api.h", f"embree{version}/rtcore.h"))
    assert ours == theirs


def test_functions(version, tmp_path):
    """An enumeration with no negative member is compatible with uint32_t."""
    source = f"""
        #include <stdint.h>
        #include <embree{version}/rtcore.h>
        #define FUNCTION(result, name, parameters) \
            printf(#name " %d\\n", __builtin_types_compatible_p(__typeof__(&rtc##name), result (*) parameters));
        int main(void) {{
            #include <api.def>
        }}"""
    lines = output_of(source, tmp_path)
    assert len(lines) > 20
    assert [line for line in lines if not line.endswith(" 1")] == []
