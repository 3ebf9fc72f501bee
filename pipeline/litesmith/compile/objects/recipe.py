"""The recipe, from `toolchains/runtime.toml`."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Literal

import msgspec
import pathspec

from litesmith.core import kernel_sets
from litesmith.core.plan import Features
from litesmith.core.targets import Slice
from litesmith.system import documents, resources
from litesmith.system.documents import Record

ByTrait = dict[str, tuple[str, ...]]

MICROKERNELS = "XNNPACK microkernels"


class Profile(Record, frozen=True):
    """The include folders and flags that some groups of files are compiled with."""

    includes: tuple[str, ...]
    more_includes: ByTrait = {}
    flags: ByTrait = {}
    cxx_flags: ByTrait = {}
    precompiled: dict[str, ByTrait] = {}
    """Headers to precompile, by optimisation level, because each serves only its own."""
    tensorflow_version: bool = False
    """Whether to define the macros that give TensorFlow's version."""


class Group(Record, frozen=True):
    """Files of one source that are compiled alike."""

    part: str
    source: str
    profile: str
    files: ByTrait
    when: tuple[str, ...] = ()
    """Traits that a slice must all have."""
    always: bool = False
    """Compile and link it, without waiting for a symbol to be missed."""
    optimise: Literal["O2", "Os", "Oz"] = "Os"
    """O2 is for inner loops, and Oz for code that only sets things up."""
    is_cold: bool = False
    """Keep to Oz also in a build whose ops do not all run on XNNPACK."""
    cpu: tuple[str, ...] = ()
    """The flags for instructions that its callers test for at run time."""
    flags: tuple[str, ...] = ()
    """Any others."""
    glue: tuple[str, ...] = ()
    """Headers from `bindings/c` that a patch has it include."""
    exports: bool = False
    """Defines public functions."""
    schema: bool = False
    """Includes the header that is generated from XNNPACK's weight cache schema."""
    jni: bool = False
    """Includes jni.h, and defines native methods."""


class Recipe(Record, frozen=True):
    """The files that may be compiled, and the flags that compile and link them."""

    headers: tuple[str, ...]
    xnnpack_headers: tuple[str, ...]
    feature_headers: ByTrait
    only_exports: ByTrait
    cxx_headers: tuple[str, ...]
    xnnpack_schema: str
    xnnpack_disabled: ByTrait
    flags: ByTrait
    cxx_flags: ByTrait
    warnings: ByTrait
    replacements: ByTrait
    replacements_without_exceptions: ByTrait
    link_flags: ByTrait
    profile: dict[str, Profile]
    group: tuple[Group, ...]

    def extended(self, profiles: Mapping[str, Profile], groups: Sequence[Group] = ()) -> "Recipe":
        """This recipe with more profiles, and with more groups, which get the first pick."""
        return msgspec.structs.replace(
            self, profile={**self.profile, **profiles}, group=(*groups, *self.group)
        )


@cache
def load() -> Recipe:
    """The runtime's recipe, with a group for each of our kernel sets."""
    stated = documents.read_data(resources.TOOLCHAINS / "runtime.toml", Recipe)
    return stated.extended({}, [_group_of(item) for item in kernel_sets.known()])


def _group_of(kernels: kernel_sets.KernelSet) -> Group:
    return Group(
        part=MICROKERNELS,
        source="litesmith",
        profile="xnnpack",
        files={kernels.arch or "all": kernels.files},
        optimise="O2",
        cpu=kernels.flags,
    )


def traits_of(target: Slice, features: Features) -> tuple[str, ...]:
    """The keys that select a build's entries in a recipe's tables, the most specific last."""
    systems = dict.fromkeys((target.os.family, target.system))
    pairs = (f"{system}-{target.arch}" for system in systems)
    return ("all", *systems, target.libc, target.arch, *pairs, *features.traits())


def select(table: ByTrait, traits: Sequence[str]) -> list[str]:
    """A table's entries for these traits, in their order."""
    return [entry for trait in traits for entry in table.get(trait, ())]


def matching(table: ByTrait, traits: Sequence[str], names: Iterable[str]) -> list[str]:
    """The names that a table of patterns picks.

    Unlike in git, the last pattern to match decides, whether it names a file or a folder.
    """
    spec = pathspec.PathSpec.from_lines("gitignore", select(table, traits))
    return [str(name) for name in spec.match_files(names)]
