"""Weft as its users get it: installed, inside their own build, or from a .deb. All outside the checkout."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CMAKE_CACHE = Path(os.environ.get("WEFT_TEST_BUILD", ROOT / "build")) / "CMakeCache.txt"
VERSION = re.search("CMAKE_PROJECT_VERSION:.*=(.*)", CMAKE_CACHE.read_text())[1]
LIB = re.search("CMAKE_INSTALL_LIBDIR:.*=(.*)", CMAKE_CACHE.read_text())[1]
CC, CXX = os.environ.get("CC", "cc"), os.environ.get("CXX", "c++")
GENERATOR = ["-GNinja"] if shutil.which("ninja") else []
HAS_MPI = (CMAKE_CACHE.parent / "libweft_mpi.so").exists()
MPI_LIBRARIES = ["weft_mpi", "weft_mpi_static"] if HAS_MPI else []


def output_of(*words, cwd=None, **settings):
    """Nothing of the caller's make, or of its search paths, may help."""
    inherited = {name: value for name, value in os.environ.items() if not re.match("MAKE|MFLAGS|LD_LIBRARY_PATH", name)}
    environment = {**inherited, "WEFT_DEVICE": "interp", **{name: str(value) for name, value in settings.items()}}
    done = subprocess.run([str(word) for word in words], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def dynamic_entries(file, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", output_of("readelf", "-d", file))


def check_program(program, library, **settings):
    wanted = [f"{VERSION}: 1 4 9 16"]
    if "mpi" in library:
        wanted.append("weft_mpi_team_create: call it between MPI_Init() and MPI_Finalize()")
    assert output_of(program, **settings).splitlines() == wanted
    shared = [] if "static" in library else sorted({"libweft.so.0", f"lib{library}.so.0"})
    assert sorted(name for name in dynamic_entries(program, "NEEDED") if "weft" in name) == shared


def check_command(prefix):
    assert VERSION in output_of(prefix / "bin/weft", "--version")
    assert "[2, 4]" in output_of(prefix / "bin/weft", "eval", "a + a", "--arg", "a=[1,2]")
    loaded = re.search(r"libweft\.so\.0 => (.*) \(", output_of("ldd", prefix / "bin/weft"))[1]
    assert Path(loaded).resolve().parent == (prefix / LIB).resolve()


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def files_of(package, headers):
    library = f"{LIB}/lib{package.replace('-', '_')}"
    files = {f"include/{header.relative_to(headers)}" for header in headers.rglob("*.h")}
    files |= {f"{library}{ending}" for ending in (".a", ".so", ".so.0", f".so.{VERSION}")}
    files |= {f"{LIB}/cmake/weft/{package}-targets{ending}.cmake" for ending in ("", "-release")}
    return files | {f"{LIB}/pkgconfig/{package}.pc", f"share/doc/{package}/copyright"}


CORE_FILES = files_of("weft", ROOT / "include") | {"bin/weft", "share/man/man1/weft.1"}
CORE_FILES |= {f"{LIB}/cmake/weft/weft-config{ending}.cmake" for ending in ("", "-version")}
MPI_FILES = files_of("weft-mpi", ROOT / "mpi/include") if HAS_MPI else set()


@pytest.fixture(scope="session")
def user(tmp_path_factory):
    return Path(shutil.copytree(Path(__file__).parent / "user", tmp_path_factory.mktemp("home") / "user"))


@pytest.fixture(scope="session")
def prefix(build, tmp_path_factory):
    """Staged by `make install`, and then moved. Other tests are using the build, so make must leave that as it is."""
    stage = tmp_path_factory.mktemp("stage")
    output_of(
        "make",
        "install",
        f"BUILD={build}",
        "PREFIX=/opt/first",
        f"DESTDIR={stage}",
        "configure=true",
        "compile=true",
        cwd=ROOT,
    )
    return (stage / "opt/first").rename(stage / "second")


def test_prefix_has_exactly_the_public_files(prefix):
    assert files_under(prefix) == CORE_FILES | MPI_FILES
    assert dynamic_entries(prefix / LIB / "libweft.so", "SONAME") == ["libweft.so.0"]
    assert (prefix / "share/doc/weft/copyright").read_text().startswith("MIT License")


def test_no_file_names_where_it_was_built_or_installed(prefix, build):
    for file in [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]:
        assert not re.search(f"{re.escape(str(ROOT))}/|{re.escape(str(build))}/|/opt/first", file.read_text()), file
    for file in [prefix / "bin/weft", *prefix.rglob("*.so")]:
        assert all(
            path.startswith("$ORIGIN") for paths in dynamic_entries(file, "RUNPATH") for path in paths.split(":")
        )


def test_command_finds_its_library(prefix):
    check_command(prefix)


def test_static_libraries_define_only_names_of_their_own(prefix):
    names = re.findall(r"^[0-9a-f]+ \w (\S+)$", output_of("nm", "-g", "--defined-only", *prefix.rglob("*.a")), re.M)
    assert "weft_dispatch" in names
    assert [name for name in names if not name.startswith("weft_")] == []


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_find_package(prefix, user, tmp_path, language):
    libraries = ["weft", "weft_static", *MPI_LIBRARIES[language == "CXX" :][:1]]
    settings = [f"-DLANGUAGE={language}", f"-DVERSION={VERSION}", f"-DLIBRARIES={';'.join(libraries)}"]
    output_of("cmake", "-S", user / "found", "-B", tmp_path, *GENERATOR, f"-DCMAKE_PREFIX_PATH={prefix}", *settings)
    output_of("cmake", "--build", tmp_path)
    for library in libraries:
        check_program(tmp_path / f"with_{library}", library)


@pytest.mark.parametrize("compiler", [[CC, "-xc", "-std=c11"], [CXX, "-xc++", "-std=c++11"]], ids=["c", "c++"])
@pytest.mark.parametrize("library", ["weft", "weft_static", *MPI_LIBRARIES[:1]])
def test_pkg_config(prefix, user, tmp_path, compiler, library):
    query = {"weft": ["weft"], "weft_static": ["--static", "weft"], "weft_mpi": ["weft-mpi"]}[library]
    search = {"PKG_CONFIG_PATH": prefix / LIB / "pkgconfig"}
    assert output_of("pkg-config", "--modversion", *query, **search).strip() == VERSION
    flags = shlex.split(output_of("pkg-config", "--cflags", "--libs", *query, **search))
    if library == "weft_static":
        flags[flags.index("-lweft")] = "-l:libweft.a"
    flags += ["-DUSES_MPI"] * (library == "weft_mpi")
    output_of(*compiler, user / "app.c", "-xnone", *flags, "-o", tmp_path / "app")
    # LLVM must load into a program that has the library inside it, too.
    device = (
        "cpu" if library == "weft_static" and "cpu" in output_of(prefix / "bin/weft", "devices").split() else "interp"
    )
    check_program(tmp_path / "app", library, LD_LIBRARY_PATH=prefix / LIB, WEFT_DEVICE=device)


def configure_around_weft(user, folder, *settings):
    source = f"-DFETCHCONTENT_SOURCE_DIR_WEFT={ROOT}"
    output_of("cmake", "-S", user / "fetched", "-B", folder, *GENERATOR, source, *settings)


def test_fetch_content_builds_the_library_alone(build, user, tmp_path):
    launcher = f"-DCMAKE_C_COMPILER_LAUNCHER={ROOT}/tests/support/reuse-object"
    configure_around_weft(user, tmp_path, "-DCMAKE_BUILD_TYPE=Release", launcher)
    output_of("cmake", "--build", tmp_path, "--parallel", 2, WEFT_TEST_BUILD=build)
    for library in ("weft", "weft_static"):
        check_program(tmp_path / f"with_{library}", library)
    made = {path.name for path in (tmp_path / "_deps/weft-build").iterdir()} - {"CMakeFiles", "Makefile"}
    assert made == {"src", "cmake_install.cmake", "libweft.a", "libweft.so", "libweft.so.0", f"libweft.so.{VERSION}"}
    output_of("cmake", "--install", tmp_path, "--prefix", tmp_path / "installed")
    assert not (tmp_path / "installed").exists()


def test_subdirectory_and_its_parent_keep_their_flags_apart(user, tmp_path):
    settings = ["-DUSES_SUBDIRECTORY=ON", "-DCMAKE_C_FLAGS=-ffast-math", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    configure_around_weft(user, tmp_path, *settings, "-DCMAKE_UNITY_BUILD=ON")
    entries = json.loads((tmp_path / "compile_commands.json").read_text())
    flags = {Path(entry["file"]).name: re.findall(r" (-[fOWDs]\S+)", entry["command"]) for entry in entries}
    assert flags["unity_0_c.c"] == ["-ffast-math"]
    assert {Path(entry["file"]).name for entry in entries if "parents_headers" in entry["command"]} == {"unity_0_c.c"}
    assert [flag for flag in flags["version.c"] if "math" in flag] == ["-ffast-math", "-fno-fast-math"]


@pytest.fixture(scope="session")
def packages(build, tmp_path_factory):
    if not shutil.which("dpkg-shlibdeps") and not os.environ.get("CI"):
        pytest.skip("no dpkg-dev")
    folder = tmp_path_factory.mktemp("packages")
    # With Unix Makefiles, CPack would first bring the build up to date, under the other tests' feet.
    output_of("cpack", "--config", build / "CPackConfig.cmake", "-B", folder, "-D", "CPACK_CMAKE_GENERATOR=Ninja")
    return {file.name.split("_")[0]: file for file in folder.glob("*.deb")}


def relations(package, field):
    return [part.split()[0] for part in re.split("[,|]", output_of("dpkg-deb", "--field", package, field))]


def test_debian_package_unpacks_and_runs(packages, tmp_path):
    assert sorted(packages) == ["weft", "weft-mpi"][: 1 + HAS_MPI]
    output_of("dpkg-deb", "--extract", packages["weft"], tmp_path)
    assert files_under(tmp_path) == {f"usr/{file}" for file in CORE_FILES}
    check_command(tmp_path / "usr")
    owners = {line.split()[1] for line in output_of("dpkg-deb", "--contents", packages["weft"]).splitlines()}
    assert owners == {"root/root"}


def test_debian_package_names_what_it_links_and_loads(packages):
    depends = relations(packages["weft"], "Depends")
    assert "libc6" in depends
    assert any(name.startswith("libpng") for name in depends)
    assert [name for name in depends if not re.match("libc6|libpng|libjpeg|zlib", name)] == []
    assert "libllvm15" in relations(packages["weft"], "Recommends")
    assert "libvulkan1" in relations(packages["weft"], "Suggests")
    assert output_of("dpkg-deb", "--info", packages["weft"], "shlibs").split()[:3] == ["libweft", "0", "weft"]


@pytest.mark.skipif(not HAS_MPI, reason="the build found no MPI")
def test_debian_package_for_mpi_is_apart(packages, tmp_path):
    output_of("dpkg-deb", "--extract", packages["weft-mpi"], tmp_path)
    assert files_under(tmp_path) == {f"usr/{file}" for file in MPI_FILES}
    depends = relations(packages["weft-mpi"], "Depends")
    assert "weft" in depends
    assert any(re.match("libmpich|libopenmpi", name) for name in depends)
