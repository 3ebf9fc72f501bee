"""Describes Android's C library without the NDK: its headers, and what may be imported from it.

The headers are musl's, which zig brings, under an overlay from `bindings/c/android/include`.
"""

import re
from functools import cache
from pathlib import Path

from litesmith.system import documents, files, resources
from litesmith.system.documents import Record

OVERLAY = resources.BINDINGS / "c" / "android" / "include"

_ZIGS_ARCH = {"aarch64": "aarch64", "armv7": "arm", "x86": "x86", "x86_64": "x86_64"}
_KERNELS_ARCH = {"aarch64": "aarch64", "armv7": "arm", "x86": "x86", "x86_64": "x86"}
_WORD = re.compile(r"(?m)^#\s*include.*|\w+")


class CxxPart(Record, frozen=True):
    """One folder of the C++ library's sources. Its files are named without their suffixes."""

    folder: str
    flags: str
    files: str


class Imports(Record, frozen=True):
    """What may be imported from one of Android's libraries."""

    library: str
    level: int
    functions: str
    variables: str = ""
    version: str = ""

    def names(self) -> list[str]:
        return [*self.functions.split(), *self.variables.split()]


class Table(Record, frozen=True):
    """The content of `toolchains/android.toml`. Each text is a list of words."""

    headers: str
    withheld: str
    withheld_on_32_bits: str
    cxx_configuration: str
    support_flags: str
    cxx_library: tuple[CxxPart, ...]
    imports: tuple[Imports, ...]


@cache
def table() -> Table:
    return documents.read_data(resources.TOOLCHAINS / "android.toml", Table)


def headers(zig_root: Path, arch: str) -> dict[str, str]:
    """The text of each header: ours under `overlay/`, and musl's under `musl/`."""
    patterns = table().withheld.split()
    if "64" not in arch:
        patterns += table().withheld_on_32_bits.split()
    withheld = re.compile("|".join(patterns))

    def renamed(word: re.Match[str]) -> str:
        # musl's headers still agree with each other, and no other code can name it.
        return f"__musl_{word[0]}" if withheld.fullmatch(word[0]) else word[0]

    found = {f"overlay/{name}": documents.read_text(OVERLAY / name) for name in files.walk(OVERLAY)}
    listed = table().headers.split()
    for folder in ("generic-musl", f"{_ZIGS_ARCH[arch]}-linux-musl"):
        root = zig_root / "lib" / "libc" / "include" / folder
        for name in files.walk(root):
            if name in listed or name.startswith("bits/"):
                found[f"musl/{name}"] = _WORD.sub(renamed, documents.read_text(root / name))
    return found


def kernel_headers(zig_root: Path, arch: str) -> list[Path]:
    """The folders of Linux's own headers, which are the same under any C library."""
    root = zig_root / "lib" / "libc" / "include"
    return [root / f"{_KERNELS_ARCH[arch]}-linux-any", root / "any-linux-any"]
