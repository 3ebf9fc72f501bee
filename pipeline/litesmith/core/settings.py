"""The settings that every build has, and the base of those that plug-ins add."""

import os
from pathlib import Path, PureWindowsPath
from typing import Annotated, ClassVar, Literal, TypeVar

import msgspec

from litesmith.core import targets
from litesmith.core.catalog import Catalog, Kernel
from litesmith.system.documents import Record, parse_size
from litesmith.system.errors import InputError

SOURCE_ROUTES = ("auto", "apt", "git")
ADDRESSES = ("https://", "http://")
"""How the address of a source bundle starts. The pinned digests vouch for what it gives."""

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")

_Positive = Annotated[int, msgspec.Meta(ge=1)]


class Section(Record, frozen=True):
    """Some keys of one table of the settings file. Several sections may share a table."""

    TABLE: ClassVar[tuple[str, ...]] = ()
    """The table's name in parts, such as `("package", "c")`. Empty for the top of the file."""
    PATHS: ClassVar[tuple[str, ...]] = ()
    """The keys whose values are paths, and so are relative to the file."""

    def release_host(self) -> str:
        """The address of the site that releases are downloaded from, if these keys choose one."""
        return ""


S = TypeVar("S", bound=Section)


class CustomOp(Section, frozen=True):
    """One of the user's own ops."""

    PATHS = ("sources", "includes")

    sources: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    # It goes into generated C++, so it can be nothing but a name.
    function: Annotated[str, msgspec.Meta(pattern=r"(?a)^([^\W\d]\w*::)*[^\W\d]\w*\Z")]
    includes: tuple[str, ...] = ()
    max_version: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 1


class ExternalDelegate(Section, frozen=True):
    """A vendor's delegate, which the app loads from a plug-in."""

    library: Annotated[str, msgspec.Meta(min_length=1)]
    """A name that the target's loader finds, or an absolute path there."""
    ops: tuple[Annotated[str, msgspec.Meta(min_length=1)], ...] = ()
    """The custom ops that only it runs."""
    options: Annotated[dict[str, str], msgspec.Meta(max_length=256)] = {}

    def __post_init__(self) -> None:
        path = PureWindowsPath(self.library)  # It takes either kind of slash.
        if path.name != self.library and not path.root:
            raise ValueError("`library` must be a file's name or an absolute path")


class ModelProof(Section, frozen=True):
    """What the user gives the proof for one model, or for one of its signatures."""

    PATHS = ("samples", "original")

    model: Annotated[str, msgspec.Meta(min_length=1)]
    signature: str = ""
    samples: tuple[str, ...] = ()
    shapes: dict[str, tuple[_Positive, ...]] = {}
    accept_difference: str = ""
    """The reason why the model may differ from the reference."""
    original: str = ""
    """For a model with an external delegate's ops, the one that it was compiled from."""


class ReleaseSettings(Section, frozen=True):
    """What a release holds. Each channel adds keys of its own to this table."""

    TABLE = ("release",)

    repository: Annotated[str, msgspec.Meta(pattern=r"(?a)^([\w.-]+/[\w.-]+)?\Z")] = ""
    targets: tuple[str, ...] = ()
    delegates: tuple[str, ...] = ()
    optional_delegates: tuple[str, ...] = ()
    no_runner: tuple[str, ...] = ()
    packages: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = ("c",)
    also: tuple[Annotated[str, msgspec.Meta(pattern=r"(?a)^\w[\w.{}-]*\Z")], ...] = ()
    evidence: Literal["inspected", "emulated", "ran"] = "emulated"
    never_run: tuple[str, ...] = ()
    remote: str = "origin"

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "packages", tuple(map(str.lower, self.packages)))

    def repository_name(self) -> str:
        """The repository that is set or, in a workflow, its own: a fork publishes to itself."""
        return self.repository or os.environ.get("GITHUB_REPOSITORY", "")


class Settings(Section, frozen=True):
    """All that the settings file and the flags say. docs/commands.md describes each key."""

    PATHS = ("models", "ops", "out", "tfpath", "ndk")

    version: Annotated[str, msgspec.Meta(pattern=r"^[0-9][0-9A-Za-z.+-]{0,63}\Z")] = "0.0.0"
    models: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    delegates: tuple[str, ...] = ()
    xnnpack: bool = True
    kernels: Literal["litesmith", "stock"] = "litesmith"
    cpu: tuple[str, ...] = ()
    newest_cpu: tuple[str, ...] = ()
    keep_tensors: tuple[str, ...] = ()
    static: bool = False
    symbols: Literal["names", "lines"] = "names"
    unwind_tables: bool = False
    out: str = "dist"
    sources: str = "auto"
    tfpath: str | None = None
    engine: Literal["ninja", "bazel"] = "ninja"
    jni: bool = False
    android_api: int = 21
    ndk: str | None = None
    download_ndk: bool = False
    accept_ndk_licence: bool = False
    ndk_mirror: str | None = None
    jobs: _Positive | None = None
    require_run: bool = False
    size_budget: _Positive | str | None = None
    required_exports: tuple[str, ...] = ()
    custom_ops: dict[str, CustomOp] = {}
    external_delegates: dict[str, ExternalDelegate] = {}
    proof: tuple[ModelProof, ...] = ()
    sections: tuple[Section, ...] = ()
    """The other sections that were given. This is not a key of the file."""

    def section(self, kind: type[S]) -> S:
        """The section of this type, or its defaults if it was not given."""
        return next((item for item in self.sections if isinstance(item, kind)), kind())

    @property
    def release(self) -> ReleaseSettings:
        return self.section(ReleaseSettings)

    def release_targets(self) -> tuple[str, ...]:
        """The targets of a release, which by default are those of a build."""
        return self.release.targets or self.targets

    def repository_url(self) -> str:
        """The web address of the release's repository, if it has one."""
        if not self.release.repository_name():
            return ""
        hosts = (section.release_host() for section in self.sections)
        host = next(filter(None, hosts), os.environ.get("GITHUB_SERVER_URL", "https://github.com"))
        return f"{host}/{self.release.repository_name()}"

    def for_release(self) -> "Settings":
        """These settings, with the targets and the delegates of a release."""
        delegates = (*self.delegates, *self.release.delegates)
        return msgspec.structs.replace(self, targets=self.release_targets(), delegates=delegates)

    def needs_evidence(self, target: str) -> bool:
        """Whether a release requires that models have run on a target."""
        excused = (targets.named(name).name for name in self.release.never_run)
        return self.release.evidence != "inspected" and target not in excused

    def extra_release_files(self) -> list[str]:
        """The names of the files that `release.also` adds to a release."""
        return [name.replace("{version}", self.python_version()) for name in self.release.also]

    def python_version(self) -> str:
        """The version as Python's packaging spells it."""
        from packaging.version import InvalidVersion, Version  # Late: most commands need neither.

        try:
            version = Version(self.version)
        except InvalidVersion:
            version = None
        # GitHub would rewrite the + in file names, and PyPI refuses such versions.
        if version is None or version.local:
            raise InputError(
                f"The version {self.version} cannot be published.",
                "Use one like 1.2.0 or 1.2.0-rc.1.",
            )
        return str(version)

    def size_budget_bytes(self) -> int | None:
        if not isinstance(self.size_budget, str):
            return self.size_budget
        return parse_size(self.size_budget, "The size budget")

    def extend(self, catalog: Catalog) -> Catalog:
        """The catalog with the user's ops, which replace any of the same name.

        It also gets the ops that only an external delegate has.
        """
        own = {}
        for name, op in self.custom_ops.items():
            for source in map(Path, op.sources):
                if source.suffix not in _SOURCE_SUFFIXES or not source.is_file():
                    raise InputError(
                        f"The custom op {name} names {source}, which is not a C or C++ file.",
                        "Paths are relative to the settings file.",
                    )
            sources, includes = (
                tuple(str(Path(path).resolve()) for path in paths)
                for paths in (op.sources, op.includes)
            )
            own[name] = Kernel(op.function, 1, op.max_version, sources, includes)
        custom = catalog.custom | own
        external = {
            op: delegate.library
            for delegate in self.external_delegates.values()
            for op in delegate.ops
            if op not in custom
        }
        return msgspec.structs.replace(catalog, custom=custom, external=external)
