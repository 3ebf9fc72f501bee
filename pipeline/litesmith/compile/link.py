"""The link steps, for each kind of binary."""

from collections.abc import Sequence

from litesmith.compile import flags, recipe
from litesmith.compile.interface import Interface
from litesmith.compile.ninja import Step
from litesmith.compile.pool import Pool


def library(pool: Pool, objects: Sequence[str], interface: Interface) -> Step:
    name = pool.target.library
    script = pool.runner.generated({"exports.map": interface.version_script()})
    options = ["-shared", f"-Wl,-soname,{name}", f"-Wl,--version-script={script}/exports.map"]
    return _step(pool, name, "c++", options, objects)


def program(pool: Pool, stem: str, inputs: Sequence[str], *, cxx: bool = False) -> Step:
    """A program that finds its libraries in its own folder."""
    options = ["-Wl,-rpath,$ORIGIN"]
    return _step(pool, pool.target.program(stem), "c++" if cxx else "cc", options, inputs)


def _step(pool: Pool, name: str, driver: str, options: list[str], inputs: Sequence[str]) -> Step:
    # In a file, because Windows limits the length of a command line.
    listing = pool.runner.generated({"inputs": "\n".join(inputs)})
    arguments = [
        driver,
        *flags.for_zig((), pool.target),
        *recipe.select(recipe.load().link_flags, pool.target),
        *options,
        f"@{listing}/inputs",
    ]
    return pool.runner.step(pool.target.name, f"link-{{}}/{name}", arguments)
