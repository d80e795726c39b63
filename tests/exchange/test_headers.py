"""Weft's headers and its own declarations of DLPack and Arrow, against the official headers that pyarrow ships."""

import importlib.util
import os
import shutil
import subprocess
from pathlib import Path

import pytest

CC, CXX = os.environ.get("CC", "cc"), os.environ.get("CXX", "c++")
TENSOR = ["data", "ndim", "dtype", "dtype.code", "dtype.bits", "dtype.lanes", "shape", "strides", "byte_offset"]
# Each member by our name and by theirs.
STRUCTS = {
    "DLManagedTensor": [
        *[(name, name) for name in ["manager_ctx", "deleter", *(f"dl_tensor.{member}" for member in TENSOR)]],
        *[(f"dl_tensor.{name}", f"dl_tensor.device.{name}") for name in ["device_type", "device_id"]],
    ],
    "DLManagedTensorVersioned": [
        *[(name, f"version.{name}") for name in ["major", "minor"]],
        *[(name, name) for name in ["manager_ctx", "deleter", "flags", "dl_tensor"]],
    ],
    **{
        struct: [(name, name) for name in [*members.split(), "release", "private_data"]]
        for struct, members in {
            "ArrowSchema": "format name metadata flags n_children children dictionary",
            "ArrowArray": "length null_count offset n_buffers n_children buffers children dictionary",
            "ArrowArrayStream": "get_schema get_next get_last_error",
        }.items()
    },
}
NUMBERS = {
    "DL_MAJOR_VERSION": "DLPACK_MAJOR_VERSION",
    "DL_CPU": "kDLCPU",
    "DL_CUDA": "kDLCUDA",
    "DL_CUDA_HOST": "kDLCUDAHost",
    "DL_CUDA_MANAGED": "kDLCUDAManaged",
    "DL_INT": "kDLInt",
    "DL_UINT": "kDLUInt",
    "DL_FLOAT": "kDLFloat",
    "DL_BFLOAT": "kDLBfloat",
    "DL_COMPLEX": "kDLComplex",
    "DL_BOOL": "kDLBool",
    "DL_READ_ONLY": "DLPACK_FLAG_BITMASK_READ_ONLY",
    "DL_IS_COPIED": "DLPACK_FLAG_BITMASK_IS_COPIED",
    "ARROW_NULLABLE": "ARROW_FLAG_NULLABLE",
}
OFFICIAL = "#include <arrow/c/dlpack_abi.h>\n#include <arrow/c/abi.h>\n"
OURS = "#include <weft/dlpack.h>\n#include <weft/arrow.h>\n"
USE = """
int use(DLManagedTensorVersioned *tensor, DLManagedTensor *legacy, struct ArrowSchema *schema, struct ArrowArray *array,
        struct ArrowArrayStream *stream) {
    weft_dlpack_release(tensor);
    weft_array_to_arrow(0, weft_array_from_dlpack_legacy(0, legacy), schema, array, 0);
    return weft_array_to_dlpack(0, 0, 0, 0)->dl_tensor.ndim + !weft_chunks_from_arrow(0, stream, 0);
}
"""


@pytest.fixture(scope="module")
def compile_text(root):
    package = importlib.util.find_spec("pyarrow")
    if not package:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no pyarrow")
    if not (shutil.which(CC) and shutil.which(CXX)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no compiler")
    official = Path(package.origin).parent / "include"
    dlpack = official / "arrow/c/dlpack_abi.h"
    if not (dlpack.exists() and "DLPACK_FLAG_BITMASK_IS_COPIED" in dlpack.read_text()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this pyarrow has no header of DLPack 1.0")
    folders = [root / "include", root / "src", official]

    def run(compiler, text, *flags):
        words = [*compiler, "-Wall", "-Wextra", "-Werror", *(f"-I{folder}" for folder in folders), *flags, "-"]
        done = subprocess.run(words, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("includes", [OFFICIAL + OURS, OURS + OFFICIAL], ids=["theirs first", "ours first"])
@pytest.mark.parametrize("compiler", [[CC, "-xc", "-std=c11"], [CXX, "-xc++", "-std=c++11"]], ids=["c", "c++"])
def test_headers_coexist(compile_text, compiler, includes):
    compile_text(compiler, includes + USE, "-fsyntax-only")


def test_our_declarations_are_theirs(compile_text):
    def assembly(includes, side):
        facts = [pair[side] for pair in NUMBERS.items()]
        for struct, members in STRUCTS.items():
            facts.append(f"sizeof(struct {struct})")
            for names in members:
                facts += [f"offsetof(struct {struct}, {names[side]})", f"sizeof(((struct {struct} *)0)->{names[side]})"]
        text = f"#include <stddef.h>\n{includes}const long facts[] = {{{', '.join(facts)}}};\n"
        return compile_text([CC, "-xc"], text, "-S", "-o", "-")

    theirs = assembly(OFFICIAL, 1)
    assert theirs.count("\n") > 100
    assert assembly('#include "exchange/dlpack_abi.h"\n#include "exchange/arrow_abi.h"\n', 0) == theirs
