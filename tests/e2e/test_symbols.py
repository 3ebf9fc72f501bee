"""A crash report from a shipped library can be read with the symbol file alone."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

import lief
import msgspec
import pytest

from litesmith.core import manifest
from litesmith.system import archive, resources
from tests.support import builds

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the tools are Linux's")

# It gives the output a shape that is not there, and prints the stack as a crash reporter would.
CRASH = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

static void report(int signal) {
  void* frames[64];
  Dl_info library, found;
  dladdr(dlsym(RTLD_DEFAULT, "TfLiteVersion"), &library);
  for (int count = backtrace(frames, 64), at = 0; at < count; ++at) {
    if (dladdr(frames[at], &found) && found.dli_fbase == library.dli_fbase) {
      dprintf(1, "%lx\n", (char*)frames[at] - (char*)found.dli_fbase);
    }
  }
  _exit(0);
}

int main(int count, char** words) {
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(TfLiteModelCreateFromFile(words[1]), 0);
  signal(SIGSEGV, report);
  ((TfLiteTensor*)TfLiteInterpreterGetOutputTensor(interpreter, 0))->dims = (void*)8;
  TfLiteInterpreterAllocateTensors(interpreter);
  return 1;
}
"""


def stack(need, built):
    """The function and the place of each of the library's frames."""
    Path("crash.c").write_text(CRASH)
    library = builds.library(built).resolve()
    command = [need("cc"), "crash.c", "-I", built / "include", library, "-ldl"]
    subprocess.run([*command, f"-Wl,-rpath,{library.parent}"], check=True)
    printed = subprocess.check_output(["./a.out", resources.EXAMPLE_MODEL], text=True)
    crashed, *returns = printed.split()
    # A return address is just past its call, where another line may start.
    addresses = [crashed, *(hex(int(address, 16) - 1) for address in returns)]
    (symbols,) = manifest.read(built).symbols
    command = [need("addr2line"), "-fC", "-e", built / symbols, *addresses]
    lines = subprocess.check_output(command, text=True).splitlines()
    return list(zip(lines[::2], lines[1::2], strict=True))


def build_id(image):
    note = lief.ELF.parse(list(image)).get(lief.ELF.Note.TYPE.GNU_BUILD_ID)
    return bytes(note.description).hex()


def test_a_crash_gets_its_function_and_file(need, example):
    function, place = stack(need, example)[0]
    assert (function != "??", bool(re.match(r"\w+\.cc?:", place))) == (True, True), (
        function,
        place,
    )


def test_the_library_is_stripped_and_shares_its_id_with_its_symbols(example):
    stored, library = manifest.read(example), builds.library(example)
    assert not lief.ELF.parse(library).symtab_symbols
    ids = {build_id(path.read_bytes()) for path in (library, example / stored.symbols[0])}
    assert ids == {*stored.build_ids[library.name]}


def test_no_package_has_them_and_a_renamed_library_still_fits_them(cli, example):
    builds.copy(example, Path("dist"))
    Path("litesmith.toml").write_text(f'package.c.library = "{"x" * 64}"')
    assert cli("package", "c", "wheel").code == 0
    original = lief.ELF.parse(builds.library(example))
    for package in Path("dist/packages").iterdir():
        members = archive.walk(package)
        assert not [name for name in members if "debug" in name.rpartition(".")[2]]
        (image,) = (data for name, data in members.items() if name.endswith(".so"))
        assert build_id(image) == build_id(builds.library(example).read_bytes())
        start = lief.ELF.parse(list(image)).get_section(".text").virtual_address
        assert start == original.get_section(".text").virtual_address


def test_a_release_attaches_them(cli, example):
    builds.copy(example, Path("dist"))
    Path("litesmith.toml").write_text('package.c.name = "acme"')
    builds.tag()
    assert cli("package", "c").code == cli("release", "prepare").code == 0
    names = zipfile.ZipFile("dist/release/acme-0.0.0-symbols.zip").namelist()
    assert names == [f"{example.name}/libtensorflowlite_c.so.debug"]
    assert "acme-0.0.0-symbols.zip" in Path("dist/release/SHA256SUMS").read_text()


def test_a_release_of_builds_that_have_none_attaches_no_empty_archive(cli, example):
    built = builds.copy(example, Path("dist"))
    manifest.write(built, msgspec.structs.replace(manifest.read(built), symbols=()))
    Path("litesmith.toml").write_text('package.c.name = "acme"')
    builds.tag()
    assert cli("package", "c").code == 0
    prepared = cli("release", "prepare")
    written = {path.name for path in Path("dist/release").iterdir()}
    assert written == {"acme-0.0.0-sources.tar.gz", "acme-0.0.0.cdx.json", "SHA256SUMS"}
    assert "symbols.zip" not in prepared.out + Path("dist/release/SHA256SUMS").read_text()


@pytest.mark.slow
def test_with_lines_and_unwind_tables_the_whole_stack_has_line_numbers(need):
    Path("litesmith.toml").write_text('symbols = "lines"\nunwind-tables = true')
    frames = stack(need, builds.build("dist", resources.EXAMPLE_MODEL))
    assert "AllocateTensors" in frames[-1][0]
    assert len(frames) > 2
    assert all(re.search(r"\.(cc?|h):[1-9]|/include/", place) for _, place in frames), frames
