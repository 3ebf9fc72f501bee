"""Upstream's own build, for what only it can make.

Bazel runs in a copy of the checkout, so nothing that it or we write can reach the user's.
"""

import json
import os
import re
import shutil
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from litesmith.binaries import macho
from litesmith.compile import notices
from litesmith.core import targets
from litesmith.core.manifest import Source
from litesmith.core.plan import BazelProduct
from litesmith.core.targets import Slice, Target
from litesmith.platforms.drivers.protocol import Driver
from litesmith.sources import patches
from litesmith.system import archive, console, documents, files, process, resources
from litesmith.system.cache import Cache
from litesmith.system.documents import Record
from litesmith.system.errors import BuildError, InputError, MissingToolError

_OWN_PACKAGE = "litesmith"
_ERROR_LINES = 20
_LICENCE = re.compile("licen[cs]e|copying|notice", re.IGNORECASE)


class Configuration(Record, frozen=True):
    """Bazel's options for one slice, and the host that it must be built on, if any."""

    options: tuple[str, ...]
    host: str = ""


class Table(Record, frozen=True):
    """The content of `toolchains/bazel.toml`."""

    options: tuple[str, ...]
    custom_ops: tuple[str, ...]
    configured: tuple[str, ...]
    drivers: dict[str, str]
    slices: dict[str, Configuration]
    product: tuple[BazelProduct, ...]


@cache
def table() -> Table:
    return documents.read_data(resources.TOOLCHAINS / "bazel.toml", Table)


def core_products(target: Target) -> tuple[BazelProduct, ...]:
    """What Bazel builds when it makes the core runtime."""
    chosen = tuple(product for product in table().product if target.system in product.systems)
    if not chosen or any(item.name not in table().slices for item in target.slices):
        raise InputError(f"Bazel cannot build the {target.name} runtime.", "Leave out --engine.")
    return chosen


def find(target: Slice) -> str:
    """Returns the path of Bazel. Raises if this machine cannot build the slice with it."""
    program = shutil.which("bazelisk") or shutil.which("bazel")
    if program is None:
        raise MissingToolError(
            f"This {target.name} build needs Bazel, which was not found.",
            "Install Bazelisk (https://bazel.build/install/bazelisk), which gets the right one.",
        )
    if not targets.host().name.startswith(host := table().slices[target.name].host):
        raise MissingToolError(f"Bazel builds {target.name} only on {host}.", "Build it there.")
    return program


@dataclass(frozen=True)
class Workspace:
    """A copy of TensorFlow's tree, and the command that runs Bazel in it."""

    root: Path
    command: tuple[str, ...]
    log: Path

    def version(self) -> str:
        return self._ask(["info", "release"], {})[0].removeprefix("release ")

    def build(
        self, product: BazelProduct, target: Slice, driver: Driver | None, models: Sequence[bytes]
    ) -> tuple[str, bytes]:
        """Builds one product, and returns its file name and content."""
        if product.package:
            names = [f"{number}.tflite" for number in range(len(models))]
            for name, content in zip(names, models, strict=True):
                files.put(self.root / _OWN_PACKAGE / name, content)
            text = product.package.replace("MODELS", json.dumps(names))
            files.write(self.root / _OWN_PACKAGE / "BUILD", text)
        options, env = _invocation(product, target, driver)
        console.status(f"Bazel is building {product.label} for {target.name}. Log: {self.log}")
        self._run(["build", *options, product.label], env)

        suffix = Path(target.library).suffix
        outputs = self._ask(["cquery", "--output=files", *options, product.label], env)
        found = [p for p in outputs if fnmatchcase(Path(p).name, product.output.format(suffix))]
        if len(found) != 1:
            raise BuildError(
                f"{product.label} made {', '.join(outputs) or 'nothing'}, not one "
                f"{product.output.format(suffix)}.",
                "Use a checkout that is nearer to the pin.",
            )
        path = Path(self._ask(["info", "execution_root"], env)[0], found[0])
        image = (
            _framework_binary(path, product.file) if path.suffix == ".zip" else path.read_bytes()
        )
        # Apple's rules wrap even one slice as a universal file.
        return product.file.format(suffix), macho.slices(image)[0]

    def dependencies(
        self, product: BazelProduct, target: Slice, driver: Driver | None
    ) -> dict[Source, str]:
        """The other repositories that have files in a built product, each with its licence."""
        options, env = _invocation(product, target, driver)
        query = f'kind("source file", deps({product.label}))'
        labels = self._ask(["cquery", "--notool_deps", "--noimplicit_deps", *options, query], env)
        names = {match[1] for label in labels if (match := re.match(r"@+([^/@]+)//", label))}
        external = Path(self._ask(["info", "output_base"], env)[0], "external")
        found = {}
        for name in sorted(names - {"bazel_tools"}):
            licences = (p for p in sorted((external / name).glob("*")) if _LICENCE.match(p.name))
            text = notices.joined(filter(Path.is_file, licences))
            found[self._source(name, env)] = text or "It has no licence file at its root."
        return found

    def _source(self, name: str, env: Mapping[str, str]) -> Source:
        """Describes a repository, from the rule that fetches it."""
        query = [*self.command, "query", "--output=build", f"//external:{name}"]
        rule = process.run(query, cwd=self.root, env=env).stdout
        addresses = re.findall(r'"(https?://[^"]+)"', rule)
        digest = re.search(r'sha256 = "(\w+)"', rule)
        return Source(
            name=f"bazel/{name}",
            repository=addresses[-1] if addresses else "",  # Any others are its mirrors.
            commit="",
            licence="",
            origin="bazel",
            sha256=digest[1] if digest else "",
            pinned=False,
        )

    def _run(self, arguments: Sequence[str], env: Mapping[str, str]) -> None:
        last: deque[str] = deque(maxlen=_ERROR_LINES)
        with self.log.open("a", encoding="utf-8", buffering=1) as log:

            def on_line(line: str) -> None:
                log.write(f"{line}\n")
                last.append(line[:300])

            code = process.stream([*self.command, *arguments], on_line, cwd=self.root, env=env)
        if code:
            raise BuildError("\n".join(["Bazel failed:", *last]), f"The full log is {self.log}")

    def _ask(self, arguments: Sequence[str], env: Mapping[str, str]) -> list[str]:
        result = process.run([*self.command, *arguments], cwd=self.root, env=env)
        if result.code:
            raise BuildError(f"bazel {arguments[0]} failed:\n{result.complaint()}")
        return result.stdout.splitlines()


@contextmanager
def workspace(
    program: str, checkout: Path, cache: Cache, *, is_pinned: bool = False
) -> Iterator[Workspace]:
    """Yields an up-to-date, patched copy of a checkout to build in, and stops Bazel afterwards.

    The caller holds the cache's lock.
    """
    root, log = cache.area("bazel") / "workspace", cache.area("logs") / "bazel.log"
    _mirror(checkout, root)
    for patch in patches.for_source("tensorflow-bazel"):
        try:
            patches.apply(patch, root)
        except BuildError:
            if is_pinned:  # A newer checkout of the user's may have upstream's own fix.
                raise
    for name in table().configured:
        if (root / name).is_file():
            shutil.copy2(root / name, (root / name).with_suffix(""))
    files.write(log, "")
    command = (program, f"--output_base={cache.area('bazel') / 'output'}")
    try:
        yield Workspace(root, command, log)
    finally:
        process.run([*command, "shutdown"], cwd=root)


def _mirror(source: Path, copy: Path) -> None:
    """Copies only what has changed, and keeps its times, so that Bazel rebuilds no more."""
    wanted, present = dict(_listing(source)), dict(_listing(copy))
    for name in present.keys() - wanted.keys():
        (copy / name).unlink()
    for name, _ in wanted.items() - present.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).unlink(missing_ok=True)  # It may be read-only.
        shutil.copy2(source / name, copy / name)


def _listing(root: Path) -> Iterator[tuple[Path, tuple[int, int]]]:
    # os.walk does not follow the bazel-* links that earlier builds have left.
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        for path in (Path(folder, name) for name in names):
            if path.is_file():
                yield path.relative_to(root), (path.stat().st_size, path.stat().st_mtime_ns)


def _invocation(
    product: BazelProduct, target: Slice, driver: Driver | None
) -> tuple[list[str], dict[str, str]]:
    """The options and the environment that Bazel builds a product with."""
    options = [*table().options, *table().slices[target.name].options, *product.options]
    return options, driver.bazel_environment() if driver else {}


def _framework_binary(path: Path, name: str) -> bytes:
    found = archive.walk(path, lambda member: member.endswith(f"{name}.framework/{name}"))
    if not found:
        raise BuildError(f"{path} has no {name}.framework.", "Use a checkout nearer to the pin.")
    return next(iter(found.values()))
