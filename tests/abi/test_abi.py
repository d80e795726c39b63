"""What a program that uses the library depends on: its headers, its symbols and what it links."""

import functools
import re
import subprocess
from pathlib import Path

import pins
import pytest
from surface_c import CC, CXX, output_of

INCLUDE = Path(__file__).resolve().parents[2] / "include"
HEADERS = sorted(path.name for path in INCLUDE.glob("weft/*.h"))
# Header-only. They stay out of weft.h, since they take time to compile or use names that others have.
SEPARATE = ["half.h", "kernel_types.h", "vector.h", "vector_math.h"]
# For these a NULL first handle means a default, or nothing to do, or is reported later.
TAKE_NULL = ["weft_device_create", "weft_js_exec", "weft_simple_program_destroy", "weft_simple_scope_cancel"]
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", f"-I{INCLUDE}"]


def exported(library):
    names = [line.split()[-1] for line in output_of("nm", "-D", "--defined-only", library).splitlines()]
    return {name for name in names if "asan" not in name}


@functools.cache
def declared(surface="c"):
    """Each function's type, by its name. test_pins.py holds the headers to this list."""
    entries = pins.load(pins.FOLDER / f"{surface}.txt")
    return {key.split()[1]: spelling for key, spelling in entries.items() if key.startswith("function ")}


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("compiler", [[CC, "-xc", "-std=c11"], [CXX, "-xc++", "-std=c++11"]], ids=["c", "c++"])
def test_header_compiles_alone_and_twice(header, compiler):
    output_of(*compiler, *STRICT, "-fsyntax-only", "-", text=f"#include <weft/{header}>\n" * 2)


def test_umbrella_header_has_every_other():
    included = re.findall(r"#include <weft/(.*)>", (INCLUDE / "weft/weft.h").read_text())
    assert sorted([*included, *SEPARATE, "weft.h"]) == HEADERS


def test_exports_are_exactly_the_declared_functions(build):
    names = exported(build / "libweft.so")
    assert "weft_dispatch" in names
    assert names == set(declared()), f"if one is new, run `{pins.UPDATE}`"
    assert [name for name in names if not re.match("weft_[a-z]", name)] == []


def test_mpi_exports_are_exactly_the_declared_functions(build):
    if not (build / "libweft_mpi.so").exists():
        pytest.skip("MPI is not installed")
    assert exported(build / "libweft_mpi.so") == set(declared("mpi"))


def test_cxx_sees_every_function_with_c_linkage(tmp_path):
    table = ", ".join(f"(void (*)()){name}" for name in sorted(declared()))
    source = f"#include <weft/weft.h>\nvoid (*table[])() = {{{table}}};\n"
    output_of(CXX, "-xc++", f"-I{INCLUDE}", "-c", "-o", tmp_path / "all.o", "-", text=source)
    assert {line.split()[-1] for line in output_of("nm", "-u", tmp_path / "all.o").splitlines()} == set(declared())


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


def test_structs_have_no_padding_for_a_later_field_to_land_on():
    output_of(CC, "-xc", "-std=c11", *STRICT, "-Wpadded", "-fsyntax-only", "-", text="#include <weft/weft.h>\n")


def test_each_handle_is_counted():
    handles = {name.removesuffix("_retain") for name in declared() if name.endswith("_retain")}
    for handle in handles:
        for verb in ("retain", "release"):
            assert re.fullmatch(rf"void \({handle} \*\w+\)", declared()[f"{handle}_{verb}"])
    assert set(re.findall(r"^(weft_\w+) \*\(", "\n".join(declared().values()), re.MULTILINE)) == handles - {
        "weft_error"
    }


def test_an_error_comes_last():
    assert [name for name, spelling in declared().items() if re.search(r"weft_error \*\*(?!error\)$)", spelling)] == []


def call_with_zeros(name, spelling, error):
    parameters = re.sub(r"\(\*\w+\)\(.*?\)", "", spelling).partition("(")[2].removesuffix(")")
    arguments = [error if "weft_error **" in each else "0" for each in parameters.split(",") if each != "void"]
    return f"{name}({', '.join(arguments)})"


def test_every_call_refuses_null_and_keeps_an_earlier_error(build, tmp_path):
    lines = ["weft_error *error, *earlier = NULL, *kept;", 'weft_error_raise(WEFT_ERR_IO, "earlier", &earlier);']
    refusing = set()
    for name, spelling in declared().items():
        if "weft_error **" not in spelling:
            call = call_with_zeros(name, spelling, "")
            is_failed_array = spelling.startswith("weft_array *")
            lines.append(f'puts("{name}"), {"weft_array_release" if is_failed_array else "(void)"}({call});')
            continue
        lines.append(f'puts("{name}"), kept = earlier, error = NULL, {call_with_zeros(name, spelling, "&kept")};')
        lines.append("if (kept != earlier) return 1;")
        if re.search(r"\((const )?weft_(?!\w+_desc)\w+ \*\w", spelling) and name not in TAKE_NULL:
            refusing.add(f"{name} is refused")
            lines.append(f"{call_with_zeros(name, spelling, 'NULL')}, {call_with_zeros(name, spelling, '&error')};")
            lines.append(f'if (weft_error_status(error) == WEFT_ERR_INVALID_ARGUMENT) puts("{name} is refused");')
            lines.append("weft_error_release(error);")
    body = "\n".join(["setbuf(stdout, NULL);", *lines, "weft_error_release(earlier);"])
    source = f"#include <stdio.h>\n#include <weft/weft.h>\nint main(void) {{\n{body}\n}}\n"
    output_of(CC, "-xc", f"-I{INCLUDE}", "-c", "-o", tmp_path / "calls.o", "-", text=source)
    sanitizers = re.findall(r"WEFT_SANITIZE:STRING=(.+)", cmake_cache(build))
    flags = [f"-L{build}", "-lweft", f"-Wl,-rpath,{build}", *(f"-fsanitize={each}" for each in sanitizers)]
    output_of(CC, "-o", tmp_path / "calls", tmp_path / "calls.o", *flags)
    done = subprocess.run([tmp_path / "calls"], capture_output=True, text=True)
    assert done.returncode == 0, f"{done.stdout.splitlines()[-1:]} {done.stderr}"
    assert len(refusing) > 200 and refusing - set(done.stdout.splitlines()) == set()
