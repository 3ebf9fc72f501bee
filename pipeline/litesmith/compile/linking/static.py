"""Makes the static library: one archive in which only the C API can be seen.

All else, the C++ library too, is hidden from a program's linker, which may have copies of its own.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from litesmith.binaries import ar, elf, symbols
from litesmith.compile.interface import Interface
from litesmith.compile.objects.compiler import Compiler
from litesmith.compile.objects.ninja import OUTPUT, Step
from litesmith.core import targets

DEFINITION = "-DTFL_STATIC_LIBRARY_BUILD"
"""Without it, the headers look for the functions in a DLL."""

_PRIVATE_PREFIX = "litesmith_private_"
_ARCHIVE_FORMATS = {"linux": "gnu", "windows": "gnu", "apple": "darwin"}
_CXX_LIBRARY = re.compile(r"o[/\\][0-9a-f]{32}[/\\](?:lib)?(?:c\+\+|c\+\+abi|unwind)\.(?:a|lib)\b")


def library(compiler: Compiler, objects: Sequence[str], public: Interface, shared: Step) -> Step:
    """Makes the archive of all that the `shared` library was linked from, and returns its step."""
    ninja = compiler.ninja
    objects = [name for name in objects if name.endswith(".o")]  # The rest only name DLLs.
    libraries = _cxx_libraries(compiler, shared)
    if compiler.target.family == "linux":
        members = [_one_object(compiler, [*objects, *map(ninja.relative, libraries)], public)]
    else:
        images = [(ninja.cache.root / name).read_bytes() for name in objects]
        images += (member for path in libraries for member in ar.members(path.read_bytes()))
        members = _renamed(images, public)
    named = {f"tensorflowlite_c_{number}.o": image for number, image in enumerate(members)}
    folder = ninja.generated(named)
    listing = ninja.generated({"inputs": "\n".join(f"{folder}/{name}" for name in named)})
    form = f"--format={_ARCHIVE_FORMATS[compiler.target.family]}"
    arguments = ["ar", form, "rcsD", OUTPUT, f"@{listing}/inputs"]
    step = ninja.step(compiler.target, f"archive-{{}}/{targets.STATIC_LIBRARY}", arguments)
    step = Step(step.output, step.arguments)  # zig has an `ar`, and Xcode's clang has none.
    ninja.run([step])
    return step


def _cxx_libraries(compiler: Compiler, shared: Step) -> list[Path]:
    """The archives of the C++ library that zig has built, as its link command names them."""
    ninja = compiler.ninja
    names = _CXX_LIBRARY.findall(ninja.link(shared))
    if not all((ninja.zig_folder() / name).exists() for name in names):  # They have been pruned.
        names = _CXX_LIBRARY.findall(ninja.link(shared, again=True))
    return [ninja.zig_folder() / name for name in dict.fromkeys(names)]


def _one_object(compiler: Compiler, inputs: Sequence[str], public: Interface) -> bytes:
    """Links ELF objects into one, whose other symbols are all local."""
    roots = (f"--undefined={name}" for name in public.functions)
    listing = compiler.ninja.generated({"inputs": "\n".join([*roots, *inputs])})
    # In a group, an inline function of ours would be dropped for the program's own.
    arguments = ["ld.lld", "-r", "--gc-sections", "--force-group-allocation", f"@{listing}/inputs"]
    step = compiler.ninja.step(compiler.target, "joined-{}.o", arguments)
    compiler.ninja.run([step])
    return elf.localized(compiler.ninja.path(step).read_bytes(), {*public.functions})


def _renamed(images: Sequence[bytes], public: Interface) -> list[bytes]:
    """Gives all other symbols of COFF or Mach-O objects a prefix. No linker here can join those."""
    defined = {name for image in images for name in symbols.of_image(image).defined}
    private = defined.difference(public.functions)
    return [symbols.prefixed(image, private, _PRIVATE_PREFIX) for image in images]
