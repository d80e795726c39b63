"""The public surface is what pins/ lists, and a change to it is caught."""

import pins
import pytest
import surface_c
import surface_python


@pytest.mark.parametrize("name", pins.SURFACES)
def test_surface_is_as_pinned(name, build):
    if complaint := pins.complaint(pins.load(pins.FOLDER / f"{name}.txt"), pins.SURFACES[name](build)):
        pytest.fail(complaint, pytrace=False)


@pytest.mark.parametrize("source", sorted(pins.FOLDER.glob("*.cpp")), ids=lambda path: path.name)
def test_a_program_of_a_release_still_works(source, tmp_path):
    program = tmp_path / "program"
    surface_c.output_of(surface_c.CXX, "-std=c++11", f"-I{pins.ROOT / 'include'}", source, "-o", program)
    assert surface_c.output_of(program) == ""


def keys(sentences):
    return {" ".join(sentence.split()[:2]) for sentence in sentences}


# The rest tries the check itself, on a small header and a small package.
HEADER = """
#include <stddef.h>
#include <stdint.h>
#define WEFT_API extern __attribute__((visibility("default")))
#define WEFT_MOST (1U << 4)
typedef uint32_t weft_mode;
enum { WEFT_FAST = 1, WEFT_SLOW = 2 };
typedef void (*weft_hook)(void *user);
typedef struct weft_pair { uint32_t low, high; union { double real; } as; } weft_pair;
typedef struct weft_desc { size_t struct_size; uint32_t count; char on; } weft_desc;
WEFT_API void weft_move(char *to, const char *from);
static inline float weft_float_half(float x) { return x / 2; }
"""
PACKAGE = {
    "__init__.py": "from ._a import Kernel, run\n__all__ = ['Kernel', 'run']",
    "_a.py": "class Kernel:\n  def __init__(self, source, *, fast=False): self.name = 1\ndef run(x, y=1): pass",
}


def read_header(folder, text):
    (folder / "weft").mkdir(exist_ok=True)
    (folder / "weft/a.h").write_text(text)
    return surface_c.read(folder)


def read_package(folder, old="", new=""):
    for name, text in PACKAGE.items():
        (folder / name).write_text(text.replace(old, new))
    return surface_python.read(folder)


def changed(text, *edits):
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    return text


@pytest.fixture
def pinned(tmp_path):
    pins.save(tmp_path / "c.txt", read_header(tmp_path, HEADER))
    return tmp_path / "c.txt"


def test_a_break_fails_and_cannot_be_listed(pinned, tmp_path):
    text = changed(
        HEADER,
        ("<< 4", "<< 5"),
        ("uint32_t weft_mode", "uint64_t weft_mode"),
        ("WEFT_FAST = 1, WEFT_SLOW = 2", "WEFT_SLOW = 1"),
        ("(void *user)", "(void *user, int code)"),
        ("low, high", "high, low"),
        ("} as;", "} as; uint64_t more;"),
        ("uint32_t count; char on;", "int32_t count; char on, in_padding;"),
        ("char *to, const char *from", "const char *from, char *to"),
        ("weft_float_half", "weft_float_halve"),
    )
    found, before = read_header(tmp_path, text), pinned.read_text()
    breaks, unlisted = pins.compare(pins.load(pinned), found)
    assert unlisted == []
    assert keys(breaks) == {
        *("macro WEFT_MOST", "type weft_mode", "constant WEFT_FAST", "constant WEFT_SLOW", "type weft_hook"),
        *("field weft_pair.low", "field weft_pair.high", "field weft_pair.more", "struct weft_pair"),
        *("field weft_desc.count", "field weft_desc.in_padding", "function weft_move", "family weft_float_*"),
    }
    assert "would break" in pins.complaint(pins.load(pinned), found)
    assert not pins.update(pinned, found) and pinned.read_text() == before


def test_an_addition_fails_until_it_is_listed(pinned, tmp_path):
    text = changed(
        HEADER + "WEFT_API int weft_new(void);\nstatic inline float weft_float_same(float x) { return x; }\n",
        ("WEFT_SLOW = 2", "WEFT_SLOW = 2, WEFT_SLOWER = 3"),
        ("double real;", "double real; void *pointer;"),
        ("char on;", "char on; uint64_t limit;"),
    )
    found = read_header(tmp_path, text)
    assert (found["field weft_desc.limit"], found["struct weft_desc"]) == ("uint64_t at 16", "size 24, alignment 8")
    breaks, unlisted = pins.compare(pins.load(pinned), found)
    assert breaks == []
    assert keys(unlisted) == {
        *("function weft_new", "family weft_float_*", "constant WEFT_SLOWER"),
        *("field weft_pair.as.pointer", "field weft_desc.limit", "struct weft_desc"),
    }
    assert pins.UPDATE in pins.complaint(pins.load(pinned), found)
    assert pins.update(pinned, found) and pins.complaint(pins.load(pinned), found) == ""


@pytest.mark.parametrize(
    ("use", "is_allowed"), [("uint32_t limit", True), ("weft_mode limit", True), ("uint16_t limit", False)]
)
def test_a_reserved_field_can_be_given_a_use(tmp_path, use, is_allowed):
    text = changed(HEADER, ("char on;", "uint32_t reserved;"))
    before, after = read_header(tmp_path, text), read_header(tmp_path, changed(text, ("uint32_t reserved", use)))
    breaks, unlisted = pins.compare(before, after)
    assert (not breaks, keys(unlisted)) == (is_allowed, {"field weft_desc.limit"} if is_allowed else set())


def test_a_constant_needs_its_own_number(tmp_path):
    with pytest.raises(AssertionError, match="WEFT_SLOW needs a number"):
        read_header(tmp_path, changed(HEADER, ("WEFT_SLOW = 2", "WEFT_SLOW")))


@pytest.mark.parametrize(
    ("old", "new", "broken", "added"),
    [
        ("fast=False", "fast=False, safe=True", [], ["parameter Kernel.__init__.safe"]),
        ("fast=False", "fast=False, safe", ["parameter Kernel.__init__.safe"], []),
        ("fast=False", "fast=True", ["parameter Kernel.__init__.fast"], []),
        ("x, y=1", "x, *, y=1", ["parameter run.y"], []),
        ("self.name", "self.title", ["name Kernel.name"], ["name Kernel.title"]),
    ],
)
def test_a_change_to_the_package_is_judged(tmp_path, old, new, broken, added):
    breaks, unlisted = pins.compare(read_package(tmp_path), read_package(tmp_path, old, new))
    assert (keys(breaks), keys(unlisted)) == (set(broken), set(added))
