"""What a delegate must tell the pipeline. docs/architecture.md shows how to add one."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from litesmith.bench.side_by_side import Contender
from litesmith.compile.objects.compiler import CompileRequest
from litesmith.compile.results import DelegateFiles
from litesmith.core.graph import Model
from litesmith.core.manifest import Proof
from litesmith.core.plan import BazelProduct, PlannedDelegate
from litesmith.core.settings import Section, Settings
from litesmith.core.targets import Target
from litesmith.sources.store import Overrides
from litesmith.verify.prove import ProofRequest


@dataclass(frozen=True)
class JavaLibrary:
    """A JNI library and its Java classes, which ship together."""

    suffix: str
    """What follows the core's name in the package's name."""
    namespace: str
    library: str
    folders: tuple[str, ...]
    """Where its Java sources are, under `tensorflow/lite`. With none, it is for native code."""
    vendor_libraries: tuple[str, ...] = ()
    """From Android 12, an app cannot load these unless it declares them."""
    needed_libraries: tuple[str, ...] = ()
    """The build's other libraries that must be beside it."""


@dataclass(frozen=True)
class StaticFramework:
    """A delegate as iOS apps link it. Its binary is the file of this name in a build's `lib/`."""

    name: str
    headers: tuple[str, ...] = ()
    system_frameworks: tuple[str, ...] = ()


@dataclass(frozen=True)
class Packaging:
    """Which of a delegate's files each language needs. A library is named by its stem."""

    python: tuple[str, ...] = ()
    """The libraries for a wheel. They ship only if the build has them all."""
    csharp: tuple[str, ...] = ()
    csharp_on_android: tuple[str, ...] = ()
    """Those that are needed beside its `java` library."""
    preload: bool = False
    """No code names its library, so the app must load it before the runtime looks for it."""
    java: JavaLibrary | None = None
    core_java_folders: tuple[str, ...] = ()
    """Java sources, under `tensorflow/lite`, that ship with the core's own classes."""
    framework: StaticFramework | None = None


@dataclass(frozen=True)
class Prediction:
    """Which of a model's nodes a delegate is expected to take, as the op of each node."""

    subject: str
    """How a sentence about it starts, such as "The GPU"."""
    taken: Sequence[str]
    left: Sequence[str]


class Delegate(Protocol):
    """What the pipeline asks of a delegate. Each inherits this, and overrides the parts it has."""

    name: str
    """Its name, as `--delegate`, manifests, recipes and pins have it."""
    title: str
    """Its name in messages, as people know it."""
    targets: tuple[str, ...]
    """How the names start of the targets that it can be built for."""
    settings: type[Section] | None = None
    packaging: Packaging = Packaging()
    bazel_products: tuple[BazelProduct, ...] = ()
    """What only upstream's own build can make."""
    custom_op_prefix: str | None = None
    """It runs every custom op whose name starts like this."""
    example_model: Path | None = None
    """What a full build is proved on, if this delegate cannot run the usual example."""
    proof_programs: tuple[str, ...] = ()
    """The names of the programs that `build` makes for its proof."""
    failure_advice: str = ""
    """What to try when a build fails this delegate's proof."""

    def plan(self, target: Target, settings: Settings) -> PlannedDelegate:
        """Decides what one target gets, and refuses settings that cannot be built."""
        return PlannedDelegate(self.name)

    def describe(self, planned: PlannedDelegate) -> str:
        """Says what was planned, in a few words."""
        return self.name

    def source_overrides(self, settings: Settings) -> Overrides:
        """The checkouts and revisions that its settings choose in place of pins."""
        return Overrides()

    def build(self, request: CompileRequest, planned: PlannedDelegate) -> DelegateFiles:
        """Compiles its own libraries for one slice."""
        return DelegateFiles()

    def prove(self, request: ProofRequest) -> list[Proof]:
        """Runs a build's models on it."""
        return []

    def predict(self, model: Model) -> Prediction | None:
        """Says which nodes it would take, without running anything."""
        return None

    def contenders(self, request: ProofRequest, core: Contender) -> list[Contender]:
        """The ways in which `bench` should time it, on top of the `core` library."""
        return []
