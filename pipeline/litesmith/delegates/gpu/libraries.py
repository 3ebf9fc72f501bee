"""Builds the GPU delegate's libraries for one slice, by `recipe.toml`."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from litesmith.compile import interface, library
from litesmith.compile.linking import link
from litesmith.compile.objects import recipe
from litesmith.compile.objects.compiler import Compiler, CompileRequest
from litesmith.compile.objects.recipe import ByTrait, Group, Profile
from litesmith.compile.results import DelegateFiles, Library
from litesmith.delegates.gpu import opengl
from litesmith.system import documents
from litesmith.system.documents import Record


class _Library(Record, frozen=True):
    stem: str
    when: tuple[str, ...] = ()
    headers: ByTrait = {}
    exports: ByTrait = {}
    extends: str = ""
    """An earlier library, whose exports it has too."""
    native_methods: str = ""
    """A part of the recipe, whose JNI functions it exports."""


class _Recipe(Record, frozen=True):
    opengl_when: tuple[str, ...]
    library: tuple[_Library, ...]
    profile: dict[str, Profile]
    group: tuple[Group, ...]


def build(request: CompileRequest) -> DelegateFiles:
    """Compiles and links each library of the recipe that the slice can have."""
    own, target = _recipe(), request.target
    compiler = Compiler(request, recipe.load().extended(own.profile, own.group))
    header_roots = [request.trees[name].path for name in ("tensorflow-extras", "tensorflow")]
    glue = [opengl.loader(compiler)] if compiler.has(own.opengl_when) else []
    libraries: dict[str, Library] = {}
    headers: dict[str, bytes] = {}
    for item in own.library:
        if not compiler.has(item.when):
            continue
        exports = compiler.select(item.exports)
        exports += library.native_methods(compiler, item.native_methods)
        if item.extends:
            exports += libraries[target.shared(item.extends)].exports
        public = interface.read(header_roots, compiler.select(item.headers))
        public = replace(public, functions=tuple(sorted(exports)))
        name = target.shared(item.stem)
        step = link.library(compiler, list(library.objects(compiler, public, glue)), public, name)
        libraries[name] = library.finished(compiler, step, public)
        headers |= public.headers
    return DelegateFiles(libraries, headers)


@cache
def _recipe() -> _Recipe:
    return documents.read_data(Path(__file__).with_name("recipe.toml"), _Recipe)
