"""What is to be built. `stages/plan.py` decides it before anything is done."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from litesmith.core.catalog import Catalog
from litesmith.core.graph import Model
from litesmith.core.opset import RegisteredOp, RuntimeOps
from litesmith.core.settings import Settings
from litesmith.core.targets import Target
from litesmith.system.documents import Record


class BazelProduct(Record, frozen=True):
    """One file that Bazel builds. `toolchains/bazel.toml` explains the fields."""

    systems: tuple[str, ...]
    label: str
    output: str
    file: str
    options: tuple[str, ...] = ()
    header: str = ""
    package: str = ""


@dataclass(frozen=True)
class PlannedDelegate:
    """One delegate, as one target is to get it."""

    name: str
    options: msgspec.Struct | None = None
    """The delegate's own record of its choices, which the manifest stores."""
    traits: tuple[str, ...] = ()
    """The words, other than its name, by which recipes and pins refer to those choices."""


@dataclass(frozen=True)
class Kernels:
    """Which of XNNPACK's microkernels a build has. Each CPU is of another family."""

    use_litesmith_kernels: bool = False
    """Ours take the place of some."""
    oldest_cpus: tuple[str, ...] = ()
    newest_cpus: tuple[str, ...] = ()
    is_stock: bool = False
    """The user has turned ours off, and with them the shortcuts of builtin ops."""


@dataclass(frozen=True)
class Features:
    """What a build has, other than its ops."""

    jni: bool = False
    delegates: tuple[PlannedDelegate, ...] = ()
    kernels: Kernels = Kernels()
    static: bool = False
    """The core library comes as an archive too."""
    line_numbers: bool = False
    unwind_tables: bool = False

    def delegate_names(self) -> tuple[str, ...]:
        return tuple(delegate.name for delegate in self.delegates)

    def delegate_options(self) -> dict[str, object]:
        """The options of those delegates that have any, as JSON values by the delegate's name."""
        return {
            delegate.name: msgspec.json.decode(msgspec.json.encode(delegate.options))
            for delegate in self.delegates
            if delegate.options is not None
        }

    def traits(self) -> tuple[str, ...]:
        """The keys that select these features' entries in recipes and pins."""
        traits = list(self.delegate_names())
        if self.jni:
            traits.append("jni")
        if self.line_numbers:
            traits.append("line-numbers")
        if self.unwind_tables:
            traits.append("unwind-tables")
        for delegate in self.delegates:
            traits += delegate.traits
        return tuple(traits)


@dataclass(frozen=True)
class Build:
    """One target's output folder, and what goes into it."""

    target: Target
    """Its Android slices are at the API level that was asked for."""
    folder: Path
    features: Features
    core_products: tuple[BazelProduct, ...] = ()
    """What Bazel builds of the core runtime. With none, our own engine builds it."""
    delegate_products: tuple[BazelProduct, ...] = ()

    def needs_bazel(self) -> bool:
        return bool(self.core_products or self.delegate_products)


@dataclass(frozen=True)
class Plan:
    """The builds of one command, and the ops that they share."""

    settings: Settings
    catalog: Catalog
    models: tuple[Model, ...]
    runtime: RuntimeOps
    """The ops in the core library."""
    delegate_ops: dict[str, RegisteredOp]
    """The custom ops that only a delegate has."""
    builds: tuple[Build, ...]


def traits_of(builds: Iterable[Build]) -> set[str]:
    """The traits by which pins are chosen for some builds: their features, and their CPUs."""
    traits = set()
    for build in builds:
        traits |= {*build.features.traits(), *(item.arch for item in build.target.slices)}
    return traits
