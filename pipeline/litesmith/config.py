"""Settings: `litesmith.toml`, or `[tool.litesmith]` in `pyproject.toml`. A flag overrides them."""

import keyword
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
import msgspec.inspect

from litesmith import documents
from litesmith.catalog import Catalog, Kernel
from litesmith.documents import Record
from litesmith.errors import InputError

FILE = "litesmith.toml"
SOURCE_WAYS = ("auto", "apt", "git")

_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "kib": 2**10, "mib": 2**20}
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")

Kind = Literal["c", "wheel", "unity", "android", "apple"]

_Positive = Annotated[int, msgspec.Meta(ge=1)]
# GitHub rewrites other characters in the names of files.
_FileName = Annotated[
    str, msgspec.Meta(pattern=r"^[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?\Z")
]

# It goes to git, which must not take it for an option or a pattern.
_Revision = Annotated[str, msgspec.Meta(pattern=r"(?a)^\w[\w./+-]{0,199}\Z")]


class CustomOp(Record, frozen=True):
    sources: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    # It goes into generated C++, so it can be nothing but a name.
    function: Annotated[str, msgspec.Meta(pattern=r"(?a)^([^\W\d]\w*::)*[^\W\d]\w*\Z")]
    includes: tuple[str, ...] = ()
    max_version: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 1


class Package(Record, frozen=True):
    name: _FileName = "litesmith-runtime"


class Wheel(Package, frozen=True):
    module: str = ""

    def module_name(self) -> str:
        module = self.module or re.sub(r"[-_.]+", "_", self.name).lower()
        if not (module.isascii() and module.isidentifier()) or keyword.iskeyword(module):
            raise InputError(f"Python cannot import {module!r}.", "Set package.wheel.module.")
        return module


class Unity(Package, frozen=True):
    name: Annotated[
        str, msgspec.Meta(pattern=r"^[a-z0-9][a-z0-9_-]*(\.[a-z0-9][a-z0-9_-]*)+\Z", max_length=214)
    ] = "com.litesmith.tflite"


class Android(Package, frozen=True):
    name: _FileName = "tensorflow-lite"
    group: Annotated[str, msgspec.Meta(pattern=r"(?a)^[\w-]+(\.[\w-]+)*\Z")] = "litesmith"


class Apple(Package, frozen=True):
    name: _FileName = "TensorFlowLiteC"
    url: Annotated[str, msgspec.Meta(pattern=r"(?a)^(https://[\w.:/%~+@=-]+)?\Z")] = ""


class Packages(Record, frozen=True):
    c: Package = Package()
    wheel: Wheel = Wheel()
    unity: Unity = Unity()
    android: Android = Android()
    apple: Apple = Apple()


class Release(Record, frozen=True):
    repository: Annotated[str, msgspec.Meta(pattern=r"(?a)^([\w.-]+/[\w.-]+)?\Z")] = ""
    targets: tuple[str, ...] = ()
    packages: Annotated[tuple[Kind, ...], msgspec.Meta(min_length=1)] = ("c",)
    also: tuple[Annotated[str, msgspec.Meta(pattern=r"(?a)^\w[\w.{}-]*\Z")], ...] = ()
    evidence: Literal["inspected", "emulated", "ran"] = "emulated"
    never_run: tuple[str, ...] = ()
    remote: str = "origin"
    index: bool = False
    github_api_url: str | None = None
    index_upload_url: str | None = None
    index_url: str | None = None

    def __post_init__(self) -> None:
        for address in filter(None, (self.github_api_url, self.index_upload_url, self.index_url)):
            parts = urlsplit(address)
            private = parts.scheme == "https" or (
                parts.scheme == "http" and parts.hostname in _LOOPBACK
            )
            if not private or "@" in parts.netloc:
                raise ValueError(
                    "An address must be https, or http on this machine, with no password"
                )
        if bool(self.index_upload_url) != bool(self.index_url):
            raise ValueError("index-upload-url and index-url go together")

    def repository_name(self) -> str:
        """In a workflow, the one that runs it. So a fork publishes to itself."""
        return self.repository or os.environ.get("GITHUB_REPOSITORY", "")

    def api_url(self) -> str:
        return self.github_api_url or os.environ.get("GITHUB_API_URL", "https://api.github.com")


class Armnn(Record, frozen=True):
    backends: tuple[str, ...] = ("CpuAcc", "CpuRef")
    delegate: bool = True
    parser: bool = False
    sample_backend: bool = False
    unit_tests: bool = False
    skip_models: tuple[str, ...] = ()
    checkout: str | None = None
    revision: _Revision | None = None
    compute_library_checkout: str | None = None
    compute_library_revision: _Revision | None = None

    def __post_init__(self) -> None:
        if self.checkouts().keys() & self.revisions().keys():
            raise ValueError("A project has a checkout or a revision, not both")

    def checkouts(self) -> dict[str, Path]:
        """By the names of their sources, as are the revisions."""
        given = {"armnn": self.checkout, "compute-library": self.compute_library_checkout}
        return {name: Path(path) for name, path in given.items() if path}

    def revisions(self) -> dict[str, str]:
        given = {"armnn": self.revision, "compute-library": self.compute_library_revision}
        return {name: revision for name, revision in given.items() if revision}


class Settings(Record, frozen=True):
    version: Annotated[str, msgspec.Meta(pattern=r"^[0-9][0-9A-Za-z.+-]{0,63}\Z")] = "0.0.0"
    models: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    delegates: tuple[str, ...] = ()
    xnnpack: bool = True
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
    unity_plugins: str | None = None
    jobs: _Positive | None = None
    require_run: bool = False
    size_budget: _Positive | str | None = None
    custom_ops: dict[str, CustomOp] = {}
    armnn: Armnn = Armnn()
    package: Packages = Packages()
    release: Release = Release()

    def release_targets(self) -> tuple[str, ...]:
        return self.release.targets or self.targets

    def python_version(self) -> str:
        """The version as wheels spell it."""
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

    def semantic_version(self) -> str:
        """The version as npm and Unity spell it."""
        version = self.python_version()
        parts = re.fullmatch(r"(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:\.?(a|b|rc|dev)(\d+))?", version)
        if parts is None:
            raise InputError(f"Unity cannot take the version {version}.", "Use one like 1.2.0.")
        numbers = ".".join(number or "0" for number in parts.group(1, 2, 3))
        return f"{numbers}-{parts[4]}.{parts[5]}" if parts[4] else numbers

    def size_budget_bytes(self) -> int | None:
        if not isinstance(self.size_budget, str):
            return self.size_budget
        size = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *([a-z]*)", self.size_budget.strip().lower())
        if size is None or size[2] not in _UNITS:
            raise InputError(
                f"The size budget {self.size_budget!r} is not a size.",
                'Write it like "1.5 MB", "900 kB" or "2 MiB".',
            )
        return round(float(size[1]) * _UNITS[size[2]])

    def extend(self, catalog: Catalog) -> Catalog:
        """The catalog with the user's ops, which replace any of the same name."""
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
        return msgspec.structs.replace(catalog, custom=catalog.custom | own)


_PATHS: Mapping[type[Record], tuple[str, ...]] = {
    Settings: ("models", "ops", "out", "tfpath", "ndk", "unity-plugins"),
    CustomOp: ("sources", "includes"),
    Armnn: ("checkout", "compute-library-checkout"),
}


def load(path: Path | None, flags: Mapping[str, Any]) -> Settings:
    """Reads `path`, or else the settings in the current folder. Flags that are None are unset."""
    origin, table = _find(path)
    stored = documents.convert(_tidy(table, origin), Settings, origin)
    given = {name: flags[name] for name in stored.__struct_fields__ if flags.get(name) is not None}
    lists = {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    settings = msgspec.structs.replace(stored, **given | lists)
    settings.size_budget_bytes()  # A typing mistake should not wait for the end of a build.
    return settings


def _find(path: Path | None) -> tuple[Path, dict[str, Any]]:
    if path is None:
        path = next((p for p in (Path(FILE), Path("pyproject.toml")) if p.is_file()), None)
        if path is None:
            return Path(FILE), {}
    table = documents.read_toml(path)
    if path.name == "pyproject.toml" or "tool" in table:
        tools = table.get("tool", {})
        table = tools.get("litesmith", {}) if isinstance(tools, dict) else tools
    if not isinstance(table, dict):
        raise InputError(f"{path}: tool.litesmith is not a table.", "Write it as [tool.litesmith].")
    return path, table


def _tidy(table: Mapping[str, Any], origin: Path) -> dict[str, Any]:
    """Accepts what people type, and makes paths relative to the file that names them."""
    tidy = _tidy_table(table, Settings, origin)
    if isinstance(way := tidy.get("sources"), str):
        is_bundle = way.lower() not in SOURCE_WAYS
        tidy["sources"] = _tidy_text(way, origin.parent) if is_bundle else way.lower()
    if isinstance(ops := tidy.get("custom-ops"), dict):
        for name in (name for name in ops if isinstance(ops[name], dict)):
            ops[name] = _tidy_table(ops[name], CustomOp, origin)
    return {"out": str(origin.parent / "dist"), **tidy}


def _tidy_table(table: Mapping[str, Any], kind: type[Record], origin: Path) -> dict[str, Any]:
    types = {field.encode_name: field.type for field in msgspec.inspect.type_info(kind).fields}  # type: ignore[attr-defined]
    tidy = {}
    for key, value in documents.known_keys(table, types, origin).items():
        is_list = isinstance(types[key], msgspec.inspect.VarTupleType)
        if isinstance(value, dict) and isinstance(types[key], msgspec.inspect.StructType):
            value = _tidy_table(value, types[key].cls, origin)
        listed = [value] if is_list and isinstance(value, str) else value
        tidy[key] = _tidy_text(listed, origin.parent if key in _PATHS.get(kind, ()) else None)
    return tidy


def _tidy_text(value: Any, folder: Path | None) -> Any:
    if isinstance(value, list):
        return [_tidy_text(item, folder) for item in value]
    if not isinstance(value, str):
        return value
    if folder is None:
        return value.strip()
    if not value.strip() or not value.strip().isprintable():
        raise InputError(
            f"The settings have the path {value!r}.",
            "Give a path, with forward slashes or in 'single quotes'.",
        )
    # Settings are shared between systems, so a Windows path must work on the others.
    return str(folder / os.path.expanduser(value.strip().replace("\\", "/")))  # noqa: PTH111
