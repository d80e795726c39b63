"""What a program that uses the library depends on: its headers, its symbols and what it links."""

import os
import re
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = sorted(path.name for path in INCLUDE.glob("weft/*.h"))
# Header-only. They stay out of weft.h, since they take time to compile or use names that others have.
SEPARATE = ["half.h", "kernel_types.h", "vector.h", "vector_math.h"]
CC, CXX = os.environ.get("CC", "cc"), os.environ.get("CXX", "c++")
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{INCLUDE}"]

# The size of each struct in the first release. Only a descriptor may grow.
FIXED_SIZES = {"weft_grid": 32, "weft_arg": 16, "weft_binding": 24, "weft_clock": 8, "weft_array_binding": 32}
FIXED_SIZES |= {"weft_simple_binding": 32, "weft_simple_bytes": 16, "weft_simple_target": 32}
FIXED_SIZES |= {"weft_js_value": 32, "weft_js_constant": 40}
FIXED_SIZES |= {"weft_edge": 8, "weft_node_timing": 32, "weft_lifetime": 8, "weft_buffer_pair": 8}
FIXED_SIZES |= {"weft_ray": 32, "weft_surface_hit": 24, "weft_query_hit": 24, "weft_aabb": 24}
DESCRIPTOR_SIZES = {
    "weft_accel_desc": 24,
    "weft_curve_desc": 40,
    "weft_mesh_desc": 40,
    "weft_procedural_desc": 32,
    "weft_array_desc": 88,
    "weft_row_function_desc": 40,
    "weft_bindless_array_desc": 24,
    "weft_buffer_desc": 48,
    "weft_buffer_wrap_desc": 72,
    "weft_dlpack_desc": 40,
    "weft_stream_wrap_desc": 48,
    "weft_context_desc": 56,
    "weft_depth_buffer_desc": 32,
    "weft_device_desc": 40,
    "weft_event_desc": 24,
    "weft_graph_buffer_desc": 40,
    "weft_graph_desc": 16,
    "weft_node_desc": 200,
    "weft_plan_desc": 24,
    "weft_plan_step": 40,
    "weft_image_desc": 56,
    "weft_indirect_buffer_desc": 24,
    "weft_javascript_desc": 40,
    "weft_js_combine_desc": 40,
    "weft_js_desc": 48,
    "weft_js_function_desc": 40,
    "weft_js_kernel_desc": 72,
    "weft_kernel_desc": 112,
    "weft_pool_desc": 24,
    "weft_replay_desc": 40,
    "weft_simple_compile_desc": 40,
    "weft_simple_expression_desc": 48,
    "weft_simple_input_desc": 56,
    "weft_simple_run_desc": 48,
    "weft_simple_upload_desc": 96,
    "weft_source_desc": 88,
    "weft_stream_desc": 24,
    "weft_swapchain_desc": 56,
    "weft_timeline_desc": 16,
}


def output_of(*words, text=None):
    done = subprocess.run(words, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def exported(build):
    names = [line.split()[-1] for line in output_of("nm", "-D", "--defined-only", build / "libweft.so").splitlines()]
    return {name for name in names if "asan" not in name}


def declared():
    text = output_of(CC, "-E", "-P", f"-I{INCLUDE}", INCLUDE / "weft/weft.h")
    return set(re.findall(r'extern __attribute__\(\(visibility\("default"\)\)\)[^;(]*?(\w+)\s*\(', text))


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("compiler", [[CC, "-xc", "-std=c11"], [CXX, "-xc++", "-std=c++11"]], ids=["c", "c++"])
def test_header_compiles_alone_and_twice(header, compiler):
    output_of(*compiler, *STRICT, "-fsyntax-only", "-", text=f"#include <weft/{header}>\n" * 2)


def test_umbrella_header_has_every_other():
    included = re.findall(r"#include <weft/(.*)>", (INCLUDE / "weft/weft.h").read_text())
    assert sorted([*included, *SEPARATE, "weft.h"]) == HEADERS


def test_exports_are_exactly_the_declared_functions(build):
    names = exported(build)
    assert "weft_dispatch" in names
    assert names == declared()
    assert [name for name in names if not re.match("weft_[a-z]", name)] == []


def test_cxx_sees_every_function_with_c_linkage(tmp_path):
    table = ", ".join(f"(void (*)()){name}" for name in sorted(declared()))
    source = f"#include <weft/weft.h>\nvoid (*table[])() = {{{table}}};\n"
    output_of(CXX, "-xc++", f"-I{INCLUDE}", "-c", "-o", tmp_path / "all.o", "-", text=source)
    assert {line.split()[-1] for line in output_of("nm", "-u", tmp_path / "all.o").splitlines()} == declared()


def test_library_links_only_libc_libm_and_threads(build):
    needed = set(re.findall(r"\(NEEDED\).*\[(.*?)\.so", output_of("readelf", "-d", build / "libweft.so")))
    assert "libc" in needed
    assert {name for name in needed if not name.startswith("ld-")} <= {
        *("libc", "libm", "libpthread", "libdl"),
        *(("libasan", "libubsan", "libtsan") if "WEFT_SANITIZE:STRING=\n" not in cmake_cache(build) else ()),
    }


def cmake_cache(build):
    return (build / "CMakeCache.txt").read_text()


def test_library_cannot_end_the_process(build):
    used = {line.split()[-1].split("@")[0] for line in output_of("nm", "-D", "-u", build / "libweft.so").splitlines()}
    assert "dlopen" in used
    assert not used & {"exit", "_exit", "_Exit", "quick_exit", "abort"}
    assert [name for name in used if name.startswith("weft")] == []


def test_structs_keep_their_layout_and_have_no_padding():
    checks = [f"sizeof({name}) == {size}" for name, size in FIXED_SIZES.items()]
    checks += [f"sizeof({name}) >= {size} && !offsetof({name}, struct_size)" for name, size in DESCRIPTOR_SIZES.items()]
    source = "#include <weft/weft.h>\n" + "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
    output_of(CC, "-xc", "-std=c11", *STRICT, "-Wpadded", "-fsyntax-only", "-", text=source)
