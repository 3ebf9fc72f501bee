"""Knows every file that may be compiled for a slice, and makes the step that compiles it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from litesmith.compile.objects import definitions, flags, recipe
from litesmith.compile.objects.definitions import Outline
from litesmith.compile.tailoring import pruning
from litesmith.core import targets
from litesmith.core.catalog import Catalog
from litesmith.core.opset import RuntimeOps
from litesmith.core.plan import Features
from litesmith.core.targets import Slice
from litesmith.platforms import formats
from litesmith.platforms.drivers.protocol import Driver
from litesmith.sources.tree import Trees
from litesmith.system import files, resources
from litesmith.toolchain.ninja import Ninja, Step, safe_stem

_OWN = "litesmith"
"""The source that stands for `bindings/c`."""


@dataclass(frozen=True, order=True)
class File:
    """A source file, by its source's name and its path there."""

    source: str
    name: str
    group: recipe.Group = field(compare=False)


@dataclass(frozen=True)
class CompileRequest:
    """One slice to build, and all that is needed to compile for it."""

    target: Slice
    features: Features
    catalog: Catalog
    ops: RuntimeOps
    xnnpack: bool
    trees: Trees
    ninja: Ninja
    drivers: Mapping[Slice, Driver]
    """The driver of its slice, and that of this machine's."""
    version: str = ""
    kept_tensors: tuple[str, ...] = ()

    def runs_on_xnnpack(self) -> bool:
        """Whether XNNPACK has every op of the build."""
        return self.xnnpack and pruning.xnnpack_takes_all(self.ops)


class Compiler:
    """Makes compile steps for a request, by the runtime's recipe or by another."""

    def __init__(self, request: CompileRequest, rules: recipe.Recipe | None = None) -> None:
        self.request = request
        self.ninja = request.ninja
        self.trees = request.trees
        self.target = request.target
        self.driver = request.drivers[request.target]
        self.format = formats.of_target(request.target)
        self.recipe = rules or recipe.load()
        self.traits = (*recipe.traits_of(request.target, request.features), self.driver.name)
        self._groups = [group for group in self.recipe.group if self.has(group.when)]
        self._flags_by_profile: dict[str, list[str]] = {}

    def for_host(self) -> "Compiler":
        """A compiler for programs that run on this machine during the build."""
        return Compiler(replace(self.request, target=targets.host(), features=Features()))

    def has(self, traits: Iterable[str]) -> bool:
        """Whether this build has all of these traits."""
        return {*traits} <= {*self.traits}

    def select(self, table: recipe.ByTrait) -> list[str]:
        """The entries of one of a recipe's tables that apply to this build."""
        return recipe.select(table, self.traits)

    @cached_property
    def finder(self) -> definitions.Finder[File]:
        return definitions.Finder(
            self.files, {f: self._root(f.source) / f.name for f in self.files}
        )

    @cached_property
    def files(self) -> dict[File, Outline]:
        """Every file that the recipe allows for this build, with what it seems to define."""
        folder = self.ninja.cache.area("generated")
        sources = {group.source for group in self._groups}
        trees = {name: definitions.outline_tree(self._root(name), folder) for name in sources}
        outlines: dict[File, Outline] = {}
        for group in self._groups:
            tree = trees[group.source]
            for name in recipe.matching(group.files, self.traits, tree):
                outlines.setdefault(File(group.source, name, group), tree[name])
        return outlines

    def glue(self, names: Iterable[str]) -> str:
        """A folder in the cache with these files of `bindings/c`."""
        root = resources.BINDINGS / "c"
        return self.ninja.generated({name: (root / name).read_bytes() for name in names})

    def read(self, file: File) -> str:
        return (self._root(file.source) / file.name).read_text(encoding="latin-1")

    def cpu_flags(self, file: File) -> list[str]:
        return self._cpu_flags.get(file.source, {}).get(file.name, list(file.group.cpu))

    def step(self, file: File, extra: Sequence[str] = (), text: str | None = None) -> Step:
        """Makes the step that compiles a file of a source, or `text` in its place."""
        path = self.location(f"{file.source}/{file.name}")
        if file.source == _OWN:  # Alone in a folder, so that a change to another file spares it.
            path, extra = f"{self.glue([file.name])}/{file.name}", [*extra, self._own_headers]
        if text is not None:
            name = file.name.rpartition("/")[2]
            content = f'#line 1 "{file.name}"\n{text}'.encode("latin-1")
            path = f"{self.ninja.generated({name: content})}/{name}"
        if file.group.glue:
            extra = [*extra, f"-I{self.glue(file.group.glue)}"]
        extra, optimise = [*extra, *file.group.flags], f"-{file.group.optimise}"
        if optimise == "-Oz" and not (file.group.is_cold or self.request.runs_on_xnnpack()):
            optimise = "-Os"  # A loop or a dynamic tensor sets things up again in every inference.
        cpu = self.cpu_flags(file)
        return self.compile(
            path, file.group.profile, extra, optimise, cpu, warn=file.source == _OWN
        )

    def binding(self, name: str, profile: str, extra: Sequence[str] = ()) -> Step:
        """Makes the step that compiles a file of `bindings/c` that is in no group."""
        path = f"{self.glue([name])}/{name}"
        return self.compile(path, profile, [*extra, self._own_headers], warn=True)

    def compile(
        self,
        path: str,
        profile: str,
        extra: Sequence[str] = (),
        optimise: str = "-Os",
        cpu: Sequence[str] = (),
        *,
        warn: bool = False,
    ) -> Step:
        """Makes the step that compiles any file in the cache. `warn` is for our own code."""
        is_cxx = not path.endswith((".c", ".S"))
        arguments = [*self.driver.command(self.ninja, cxx=is_cxx, cpu=cpu), optimise]
        if optimise == "-Oz":
            arguments += ["-Xclang", "-Oz"]  # zig takes the plain flag for -Os.
        if profile not in self._flags_by_profile:
            self._flags_by_profile[profile] = self._flags(profile)
        arguments += self._flags_by_profile[profile]
        if is_cxx:
            arguments += self.select(self.recipe.cxx_flags)
            arguments += self.select(self.recipe.profile[profile].cxx_flags)
        common = self.recipe.profile[profile].precompiled.get(optimise.removeprefix("-"), {})
        header = None
        if (names := self.select(common)) and not path.endswith(".S"):
            header = self._precompiled(names, arguments, "c++" if is_cxx else "c")
        arguments += extra
        if warn:
            arguments = self._with_warnings(arguments)
        arguments += ["-c", path]
        name = f"{safe_stem(path)}-{{}}.o"
        identity = self._identity(path, arguments, header)
        return self.ninja.step(self.target, name, arguments, header, identity, self.driver.compiler)

    def _with_warnings(self, arguments: Sequence[str]) -> list[str]:
        """A command with warnings turned on, except in the headers of its `-I` folders."""
        kept = (re.sub("^-I", "-isystem", word) for word in arguments if word != "-w")
        return [*kept, *self.select(self.recipe.warnings)]

    def _identity(self, path: str, arguments: Sequence[str], header: Step | None) -> list[str]:
        """What decides an object's bytes. A change to another source file of its tree does not."""
        command = "\0".join([*arguments, *(header.arguments if header else ())])
        for tree in self.trees.values():
            command = command.replace(tree.path.name, tree.headers_digest)
        return [command, files.sha256(self.ninja.cache.root / path)]

    def location(self, name: str) -> str:
        """Where `<source>/<path>` is, relative to the cache."""
        source, _, rest = name.partition("/")
        return self.ninja.relative(self._root(source) / rest)

    def _root(self, source: str) -> Path:
        return self._own_root if source == _OWN else self.trees[source].path

    @cached_property
    def _own_root(self) -> Path:
        return self.ninja.cache.root / self.glue(files.walk(resources.BINDINGS / "c"))

    @cached_property
    def _own_headers(self) -> str:
        """The flag that lets a file include any header of `bindings/c`."""
        names = (name for name in files.walk(self._own_root) if name.endswith(".h"))
        return f"-iquote{self.glue(names)}"

    def _precompiled(self, names: Sequence[str], arguments: Sequence[str], language: str) -> Step:
        folder = self.ninja.generated({"common.h": "".join(f'#include "{n}"\n' for n in names)})
        # With -c, zig would try to link the result.
        own = ["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"]
        own += ["-x", f"{language}-header", f"{folder}/common.h"]
        # It holds the absolute paths of its headers. Objects do not, and so outlive a move.
        place = files.short_digest(str(self.driver.root), str(self.ninja.cache.root))
        name = f"common-{{}}-{place}.pch"
        return self.ninja.step(self.target, name, [*arguments, *own], tool=self.driver.compiler)

    def _flags(self, name: str) -> list[str]:
        profile = self.recipe.profile[name]
        derived = []
        if profile.tensorflow_version:
            numbers = re.findall(r"\d+", self.request.catalog.tensorflow)
            parts = zip(("MAJOR", "MINOR", "PATCH"), numbers, strict=False)
            derived = [*(f"-DTF_{p}_VERSION={n}" for p, n in parts), '-DTF_VERSION_SUFFIX=""']
        if name == "xnnpack":
            disabled = self.select(self.recipe.xnnpack_disabled)
            derived = flags.xnnpack_switches(self.trees["xnnpack"].path, disabled)
        return [
            *self.select(self.recipe.flags),
            *self.select(profile.flags),
            *derived,
            *(f"-I{self.location(include)}" for include in profile.includes),
            *(f"-I{self.location(include)}" for include in self.select(profile.more_includes)),
        ]

    @cached_property
    def _cpu_flags(self) -> dict[str, dict[str, list[str]]]:
        ruy = flags.of_ruy(self.trees["ruy"].path, self.target)
        if self.request.runs_on_xnnpack():
            # ruy is then only a fallback. A file without its flags leaves its kernels out.
            ruy = {name: own for name, own in ruy.items() if "avx2" in name}
        return {"xnnpack": flags.of_xnnpack(self.trees["xnnpack"].path, self.target), "ruy": ruy}
