"""Makes the static library: one archive in which only the C API can be seen.

All else, the C++ library too, is hidden from a program's linker, which may have copies of its own.
"""

from collections.abc import Sequence

from litesmith.compile.interface import Interface
from litesmith.compile.objects.compiler import Compiler
from litesmith.core import targets
from litesmith.toolchain.ninja import OUTPUT, Step

DEFINITION = "-DTFL_STATIC_LIBRARY_BUILD"
"""Without it, the headers look for the functions in a DLL."""


def library(compiler: Compiler, objects: Sequence[str], public: Interface, shared: Step) -> Step:
    """Makes the archive of all that the `shared` library was linked from, and returns its step."""
    ninja, target = compiler.ninja, compiler.target
    # The rest only name DLLs.
    inputs = [ninja.cache.root / name for name in objects if name.endswith(".o")]
    inputs += compiler.driver.cxx_archives(ninja, shared)
    members = compiler.format.static_members(ninja, target, inputs, public.functions)
    named = {f"tensorflowlite_c_{number}.o": image for number, image in enumerate(members)}
    folder = ninja.generated(named)
    listing = ninja.listing(f"{folder}/{name}" for name in named)
    arguments = ["ar", f"--format={compiler.format.archive_format}", "rcsD", OUTPUT, listing]
    step = ninja.step(target, f"archive-{{}}/{targets.STATIC_LIBRARY}", arguments)
    ninja.run([step])
    return step
