"""Says where a library's bytes went, from the linker's map or from its symbols."""

from collections import Counter
from collections.abc import Mapping
from pathlib import PureWindowsPath

from litesmith.compile.objects.compiler import Compiler
from litesmith.compile.results import Library
from litesmith.toolchain.ninja import Step

LANGUAGE_RUNTIME = "C++ library"
SHARED = "strings, relocations and symbols"


def report(
    compiler: Compiler, link: Step, parts: Mapping[str, str], made: Library
) -> dict[str, int]:
    """The bytes of each part of a library. `parts` has the part of each of its objects."""
    assert made.symbols is not None
    paths = [compiler.ninja.cache.root / name for name in parts]
    objects = compiler.format.bytes_by_object(compiler.ninja.link(link), made.symbols, paths)
    return _by_part(objects, parts, len(made.image))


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
