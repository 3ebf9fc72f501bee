"""The recipe, from `toolchains/runtime.toml`."""

from collections.abc import Iterable
from functools import cache

import pathspec

from litesmith import documents
from litesmith.documents import Record
from litesmith.targets import Slice

ByTrait = dict[str, tuple[str, ...]]


class Profile(Record, frozen=True):
    includes: tuple[str, ...]
    flags: ByTrait = {}
    cxx_flags: ByTrait = {}
    precompiled: dict[str, ByTrait] = {}
    """By optimisation level, because a precompiled header serves only its own."""
    tensorflow_version: bool = False
    """Define the macros that give it."""


class Group(Record, frozen=True):
    part: str
    source: str
    profile: str
    files: ByTrait
    when: tuple[str, ...] = ()
    """Traits that a slice must all have."""
    always: bool = False
    """Compile and link it, without waiting for a symbol to be missed."""
    speed: bool = False
    """Optimise for speed instead of size."""
    glue: tuple[str, ...] = ()
    """Headers from `bindings/c` that it includes."""
    exports: bool = False
    """Defines public functions."""
    schema: bool = False
    """Includes the header that is generated from XNNPACK's weight cache schema."""
    jni: bool = False
    """Includes jni.h, and defines native methods."""


class Companion(Record, frozen=True):
    stem: str
    when: tuple[str, ...]
    headers: ByTrait = {}
    exports: ByTrait = {}
    extends: str = ""
    """Another companion, whose exports it has too."""
    native_methods: str = ""
    """A part, whose JNI functions it exports."""


class Recipe(Record, frozen=True):
    headers: tuple[str, ...]
    xnnpack_headers: tuple[str, ...]
    feature_headers: ByTrait
    xnnpack_schema: str
    xnnpack_disabled: ByTrait
    flags: ByTrait
    cxx_flags: ByTrait
    replacements: ByTrait
    link_flags: ByTrait
    profile: dict[str, Profile]
    group: tuple[Group, ...]
    companion: tuple[Companion, ...]


@cache
def load() -> Recipe:
    return documents.bundled("runtime.toml", Recipe)


def select(table: ByTrait, target: Slice) -> list[str]:
    """The entries that apply to a slice, the most specific last."""
    return [entry for trait in _traits(target) for entry in table.get(trait, ())]


def matching(table: ByTrait, target: Slice, names: Iterable[str]) -> list[str]:
    """Unlike git, the last pattern to match decides, whether it names a file or a folder."""
    spec = pathspec.PathSpec.from_lines("gitignore", select(table, target))
    return [str(name) for name in spec.match_files(names)]


def applies(when: tuple[str, ...], target: Slice) -> bool:
    return {*when} <= {*_traits(target)}


def _traits(target: Slice) -> tuple[str, ...]:
    systems = dict.fromkeys((target.family, target.system))
    pairs = (f"{system}-{target.arch}" for system in systems)
    return ("all", *systems, target.libc, target.arch, *pairs, *target.features)
