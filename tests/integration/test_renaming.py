import ctypes
import platform
import sys
from pathlib import Path

import pytest

from litesmith.binaries import macho
from litesmith.platforms import facts
from litesmith.platforms.formats.elf import Elf
from litesmith.platforms.formats.macho import MachO
from tests.support import binaries


@pytest.mark.skipif(sys.platform != "linux", reason="it loads ELF libraries")
def test_a_library_finds_the_renamed_one_whose_symbol_versions_it_needs():
    target = f"{platform.machine()}-linux-gnu.2.17"
    script = (("versions", b"VERS_1.0 { global: answer; };"),)
    options = ("-Wl,-soname,libcore.so", "-Wl,--version-script=versions")
    core = binaries.library(target, binaries.PLAIN, *options, inputs=script)
    code = "int answer(void); int ask(void) { return answer(); }"
    options = ("./core.so", "-Wl,-soname,libplugin.so", "-Wl,-rpath,$ORIGIN")
    plugin = binaries.library(target, code, *options, inputs=(("core.so", core),))
    names = {"libcore.so": "libmuch_longer_core.so", "libplugin.so": "libmuch_longer_plugin.so"}
    for image, name in zip((core, plugin), names.values(), strict=True):
        Path(name).write_bytes(Elf().renamed(image, name, names))
    assert ctypes.CDLL(Path("libmuch_longer_plugin.so").resolve()).ask() == 42


def test_each_slice_of_a_universal_library_is_renamed_and_signed():
    slices = [binaries.library(target) for target in (binaries.MAC_INTEL, binaries.MAC_ARM)]
    renamed = MachO().renamed(macho.joined(slices), "libacme.dylib", {})
    assert [(binary.run_paths, binary.signature) for binary in facts.read(renamed)] == [
        (("@rpath/libacme.dylib",), "valid")
    ] * 2
