"""Compiles the user's own ops."""

from collections.abc import Iterable

import msgspec

from litesmith.compile.objects import definitions
from litesmith.compile.objects.compiler import Compiler
from litesmith.core.catalog import Catalog
from litesmith.platforms import symbols
from litesmith.system.errors import BuildError
from litesmith.toolchain.ninja import safe_stem

# Unlike the runtime, users' code may throw and catch.
_FLAGS = ("-fexceptions", "-fasynchronous-unwind-tables")


def build(compiler: Compiler, catalog: Catalog, names: Iterable[str]) -> tuple[Catalog, list[str]]:
    """Compiles the user's ops among `names`.

    Returns the catalog with each function's linkage filled in, and the objects.
    """
    kernels = {name: catalog.custom[name] for name in names if catalog.custom[name].sources}
    ninja = compiler.ninja
    steps = {
        source: compiler.compile(
            source, "tflite", [*_FLAGS, *(f"-I{d}" for d in kernel.includes)], "-O2"
        )
        for kernel in kernels.values()
        for source in kernel.sources
    }
    # These files, and the headers that they include, can change at any time. So they are compiled
    # in every build, and it is each object's content that gives it its name.
    ninja.run(list(steps.values()), again=True)
    objects = {}
    for source, step in steps.items():
        name = f"{safe_stem(source)}.o"
        objects[source] = f"{ninja.generated({name: ninja.path(step).read_bytes()})}/{name}"

    for name, kernel in kernels.items():
        paths = (ninja.cache.root / objects[source] for source in kernel.sources)
        defined = {symbol for path in paths for symbol in symbols.of_object(path).defined}
        if kernel.function.split("::") not in map(definitions.name_parts, defined):
            raise BuildError(
                f"The sources of the custom op {name} do not define {kernel.function}.",
                "Give `function` with its namespace, and make sure that it is not static.",
            )
        kernels[name] = msgspec.structs.replace(kernel, c_linkage=kernel.function in defined)
    return msgspec.structs.replace(catalog, custom=catalog.custom | kernels), [*objects.values()]
