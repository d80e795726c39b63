"""Weft's own declarations of Vulkan, against Khronos's headers."""

import os
import re
import subprocess
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "src/backends/vulkan"
PLATFORMS = "#define VK_USE_PLATFORM_XCB_KHR\n#define VK_USE_PLATFORM_WAYLAND_KHR\n"
DECLARED = (FOLDER / "api.h").read_text().split("// ---- Newer than")[0]


def output_of(source, tmp_path):
    (tmp_path / "main.c").write_text(PLATFORMS + source)
    subprocess.run([os.environ.get("CC", "cc"), f"-I{FOLDER}", "main.c"], cwd=tmp_path, check=True)
    return subprocess.run([tmp_path / "a.out"], capture_output=True, text=True, check=True).stdout.splitlines()


def test_constants_and_structs(tmp_path):
    facts = re.findall(r"(VK_\w+) =", DECLARED)
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", DECLARED, re.DOTALL):
        facts += [f"sizeof({name})", f"_Alignof({name})"]
        for member in re.findall(r"\b(?!unused|\d)(\w+)(?:\[\d+\])*[,;]", body):
            facts += [f"offsetof({name}, {member})", f"sizeof((({name} *)0)->{member})"]
    assert len(facts) > 500
    main = "int main(void) {" + "".join(f'printf("{fact} %lld\\n", (long long){fact});' for fact in facts) + "}"
    ours, theirs = (
        output_of(f"#include <stdio.h>\n#include <{header}>\n{main}", tmp_path)
        for header in ("api.h", "vulkan/vulkan.h")
    )
    assert ours == theirs


def test_functions(tmp_path):
    source = """
        #include <stdio.h>
        #include <vulkan/vulkan.h>
        #define GLOBAL(result, name, parameters) \
            printf(#name " %d\\n", __builtin_types_compatible_p(PFN_vk##name, result (*) parameters));
        #define INSTANCE GLOBAL
        #define DEVICE GLOBAL
        int main(void) {
            #include <api.def>
        }"""
    lines = output_of(source, tmp_path)
    assert len(lines) > 50
    assert [line for line in lines if not line.endswith(" 1")] == []
