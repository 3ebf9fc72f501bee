"""The link steps of libraries and programs."""

from collections.abc import Sequence

from litesmith.compile.interface import Interface
from litesmith.compile.objects.compiler import Compiler
from litesmith.toolchain.ninja import Step


def library(
    compiler: Compiler,
    objects: Sequence[str],
    interface: Interface,
    name: str,
    *,
    finds_others: bool = False,
    has_cxx_api: bool = False,
) -> Step:
    """Links a shared library. With `finds_others`, it looks for its own in its folder."""
    options = [*compiler.select(compiler.recipe.link_flags), "-shared"]
    options += compiler.format.library_options(
        compiler.ninja, name, interface.functions, has_cxx_api=has_cxx_api
    )
    if finds_others:
        options += compiler.format.own_folder_options
    return compiler.driver.link(compiler.ninja, name, options, objects, cxx=True)


def program(compiler: Compiler, stem: str, inputs: Sequence[str], *, cxx: bool = False) -> Step:
    """A program that finds its libraries in its own folder."""
    options = [*compiler.select(compiler.recipe.link_flags), *compiler.format.own_folder_options]
    name = compiler.target.program(stem)
    return compiler.driver.link(compiler.ninja, name, options, inputs, cxx=cxx)
