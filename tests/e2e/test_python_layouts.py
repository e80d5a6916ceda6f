"""What heapdelta knows of each version of CPython, against that version's own headers and functions."""

import ctypes
import json
import random
import subprocess
from pathlib import Path

import pytest
from harness import FIXTURES, ROOT
from pythons import DEBIAN, VERSIONS, number_of, prefix_of, python_of

TARGET = ROOT / "user" / "target"
INCLUDES = f"-I{ROOT}/user", f"-I{ROOT}/bpf"


class LineTable(ctypes.Structure):
    _fields_ = [
        ("bytes", ctypes.c_char_p),
        ("size", ctypes.c_size_t),
        ("format", ctypes.c_int),
        ("first", ctypes.c_int),
    ]


@pytest.fixture(scope="module")
def decoders(build):
    glib = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0"], text=True).split()
    library = ctypes.CDLL(
        build(TARGET / "cpython_code.c", TARGET / "python_source.c", "-shared", "-fPIC", *INCLUDES, *glib)
    )
    library.python_source_names.restype = ctypes.c_void_p
    library.g_hash_table_lookup.argtypes = [ctypes.c_void_p, ctypes.c_void_p]
    library.g_hash_table_lookup.restype = ctypes.c_char_p
    return library


def standard_codes(python):
    return json.loads(subprocess.check_output([python, "-W", "ignore", FIXTURES / "python_tables.py"]))


@pytest.mark.parametrize("version", [*VERSIONS, "debian"])
def test_layout_agrees_with_the_headers(build, version):
    headers = prefix_of(version) / "include" / f"python{number_of(version)}"
    flags = "-isystem", headers, "-isystem", headers / "internal" / "mimalloc", *INCLUDES
    assert subprocess.check_output([build("python_layout.c", TARGET / "cpython_layouts.c", *flags)]) == b"checked\n"


@pytest.mark.parametrize("version", VERSIONS)
def test_line_of_every_instruction_agrees_with_the_interpreter(decoders, version):
    codes = standard_codes(python_of(version))
    assert len(codes) > 300
    for code in codes:
        data = bytes.fromhex(code["table"])
        table = LineTable(data, len(data), min(VERSIONS.index(version), 2), code["first_line"])
        lines = [decoders.cpython_line(ctypes.byref(table), 2 * index) for index in range(len(code["lines"]))]
        assert lines == code["lines"], code


def test_any_bytes_are_a_table_and_a_source(decoders):
    chance = random.Random(5)
    for _ in range(2000):
        data = chance.randbytes(chance.randrange(40))
        table = LineTable(data, len(data), chance.randrange(3), chance.choice([1, 2**31 - 1, -5]))
        assert decoders.cpython_line(ctypes.byref(table), chance.randrange(-2, 300)) >= 0
        words = chance.choices(["def ", "class ", "f", "'", '"""', "\\", "\n", "\r", "(", ")", "#", " ", "@"], k=20)
        assert decoders.python_source_names("".join(words).encode())


@pytest.mark.parametrize(("start", "newline", "indent"), [("", "\n", "    "), ("\ufeff", "\r\n", "\t")])
def test_names_from_the_source_agree_with_the_compilers(decoders, start, newline, indent):
    codes = [code for code in standard_codes(DEBIAN) if not code["name"].endswith(">")]
    names = {}
    for file in {code["file"] for code in codes}:
        source = start + Path(file).read_text().replace("\n", newline).replace("    ", indent)
        names[file] = decoders.python_source_names(source.encode())
    found = [decoders.g_hash_table_lookup(names[code["file"]], code["first_line"]).decode() for code in codes]
    assert len(codes) > 300
    assert found == [code["name"] for code in codes]
