"""Says where a library's bytes went, from the linker's map or from its symbols."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path, PureWindowsPath

from litesmith.binaries import macho, pdb
from litesmith.compile.objects.compiler import CompileRequest
from litesmith.compile.objects.ninja import Step
from litesmith.compile.results import Library

LANGUAGE_RUNTIME = "C++ library"
SHARED = "strings, relocations and symbols"

# Address, load address, size and alignment; then an output section, or indented, an input one.
_ROW = re.compile(r"^ *\w+ +\w+ +([0-9a-f]+) +\d+ (?:(\.\S+)$| {8}(\S.*?):\(\.)", re.MULTILINE)
_NOT_IN_THE_FILE = (".bss", ".tbss", ".relro_padding", ".debug_", ".comment")


def report(
    request: CompileRequest, link: Step, parts: Mapping[str, str], made: Library
) -> dict[str, int]:
    """The bytes of each part of a library. `parts` has the part of each of its objects."""
    assert made.symbols is not None
    if request.target.family == "windows":
        objects = pdb.bytes_by_object(made.symbols.content)
    elif request.target.family == "apple":
        objects = _by_symbols(made.symbols.content, (request.ninja.cache.root / n for n in parts))
    else:
        objects = by_object(request.ninja.link(link))
    return _by_part(objects, parts, len(made.image))


def by_object(linker_map: str) -> Counter[str]:
    """The bytes of each file in lld's map of an ELF library."""
    sizes: Counter[str] = Counter()
    stored = True
    for size, section, origin in _ROW.findall(linker_map):
        if section:
            stored = not section.startswith(_NOT_IN_THE_FILE)
        elif stored and origin != "<internal>":
            sizes[origin.replace("\\", "/")] += int(size, 16)
    return sizes


def _by_symbols(library: bytes, objects: Iterable[Path]) -> Counter[str]:
    """The bytes of each file in a Mach-O library. A symbol is taken to reach to the next."""
    owners: dict[bytes, str] = {}
    for path in objects:
        for symbol in macho.symbols(path.read_bytes()):
            if symbol.section:
                owners.setdefault(symbol.name, path.name)
    sizes: Counter[str] = Counter()
    table = macho.symbols(library)
    for number, addresses in macho.stored_sections(library).items():
        starts = {item.address: item.name for item in table if item.section == number}
        for start, end in pairwise(
            [*sorted(filter(addresses.__contains__, starts)), addresses.stop]
        ):
            sizes[owners.get(starts[start], "")] += end - start
    return sizes


def _by_part(objects: Mapping[str, int], parts: Mapping[str, str], total: int) -> dict[str, int]:
    """Adds up the objects' bytes by part, the largest first.

    Inline code that several parts share is charged to one of them.
    """
    sizes: Counter[str] = Counter()
    # A Windows path can have either kind of slash.
    by_name = {PureWindowsPath(path).name: part for path, part in parts.items()}
    for path, size in objects.items():
        sizes[by_name.get(PureWindowsPath(path).name, LANGUAGE_RUNTIME)] += size
    if sizes:
        sizes[SHARED] = total - sizes.total()
    return dict(sizes.most_common())
