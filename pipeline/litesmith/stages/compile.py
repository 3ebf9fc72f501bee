"""Makes a plan's libraries, each with the engine that can."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from litesmith import delegates, toolchain
from litesmith.audit import policy
from litesmith.audit.rules.binaries import oldest_system
from litesmith.binaries.versions import dotted, version
from litesmith.compile import bazel, runtime
from litesmith.compile.objects.compiler import CompileRequest
from litesmith.compile.results import CompiledSlice, DelegateFiles, Library
from litesmith.core import targets
from litesmith.core.plan import BazelProduct, Build, Features, Plan, traits_of
from litesmith.core.settings import Settings
from litesmith.core.targets import Slice
from litesmith.platforms import drivers, facts, formats
from litesmith.platforms.drivers.protocol import Driver
from litesmith.sources.store import SourceStore
from litesmith.sources.tree import Trees
from litesmith.system import console
from litesmith.system.cache import Cache
from litesmith.toolchain import Toolchain
from litesmith.toolchain.ninja import Ninja


@dataclass(frozen=True)
class Builder:
    """A plan, with the tools and the sources that compile it."""

    plan: Plan
    sources: SourceStore
    tools: Toolchain
    drivers: Mapping[Slice, Driver]
    """The driver of each slice of the plan, and that of this machine's."""
    trees: Trees

    def compile(self, build: Build, target: Slice) -> CompiledSlice:
        """Makes one slice's core library and delegates. The caller holds the cache's lock."""
        with self._request(target, build.features) as request:
            if build.needs_bazel():
                compiled = self._with_bazel(request, build.core_products, build.delegate_products)
            else:
                compiled = runtime.build(request)
            for planned in build.features.delegates:
                compiled = compiled.including(
                    delegates.by_name()[planned.name].build(request, planned)
                )
        return compiled

    def compile_reference_ops(self) -> Path:
        """Makes the plug-in that gives the plan's custom ops to the reference, under that lock."""
        with self._request(targets.host(), Features()) as request:
            return runtime.build_reference_ops(request)

    def trees_for(self, build: Build) -> Trees:
        """The sources of one build, without those that only the plan's other builds use."""
        pins = self.sources.pins.needed_for(traits_of([build]))
        return {pin.name: self.trees[pin.name] for pin in pins}

    @contextmanager
    def _request(self, target: Slice, features: Features) -> Iterator[CompileRequest]:
        """A request for the compile engine, with a new log and a progress bar."""
        plan, cache = self.plan, self.sources.cache
        log = cache.area("logs") / f"{target.name}.log"
        log.unlink(missing_ok=True)
        jobs = plan.settings.jobs or toolchain.default_jobs()
        with console.progress(f"Compiling {target.name}") as progress:
            ninja = Ninja(
                cache, self.tools, jobs, log, progress, self.drivers[target].missing_name_advice
            )
            yield CompileRequest(
                target,
                features,
                plan.catalog,
                plan.runtime,
                plan.settings.xnnpack,
                self.trees,
                ninja,
                self.drivers,
                plan.settings.version,
                plan.settings.keep_tensors,
            )

    def _with_bazel(
        self, request: CompileRequest, core: Sequence[BazelProduct], others: Sequence[BazelProduct]
    ) -> CompiledSlice:
        """Has Bazel make its products, and our own engine the core if that is not among them."""
        target, checkout = request.target, self.sources.whole_checkout("tensorflow")
        driver = _driver_for_bazel(target, self.tools, self.plan.settings, self.sources.cache)
        # An op file does not say which of TensorFlow's kernels an op needs, so then all are built.
        models = [] if self.plan.settings.ops else [bytes(model.data) for model in self.plan.models]
        program, is_pinned = (
            bazel.find(target),
            "tensorflow" not in self.sources.overrides.checkouts,
        )
        with bazel.workspace(
            program, checkout, self.sources.cache, is_pinned=is_pinned
        ) as workspace:

            def libraries(products: Sequence[BazelProduct]) -> dict[str, Library]:
                made = (workspace.build(product, target, driver, models) for product in products)
                return {name: describe_bazel_library(name, image, target) for name, image in made}

            core_libraries, other_libraries = libraries(core), libraries(others)
            tools, fetched = {"bazel": workspace.version()}, {}
            for product in (*core, *others):
                fetched.update(workspace.dependencies(product, target, driver))
        compiled = runtime.adopt(request, core_libraries) if core else runtime.build(request)
        headers = {p.header: (checkout / p.header).read_bytes() for p in others if p.header}
        compiled = compiled.including(DelegateFiles(other_libraries, headers))
        return replace(compiled, tools=tools, fetched=fetched)


def prepare(plan: Plan, sources: SourceStore, lock: ExitStack) -> Builder:
    """Gathers the tools and the sources that a plan needs, and leaves the cache's lock in `lock`.

    The tools come first, so that a missing one is reported before a long download.
    """
    tools, settings, cache = toolchain.find(), plan.settings, sources.cache
    found = {targets.host(): drivers.find(targets.host(), tools, settings, cache)}
    for build in plan.builds:
        for item in build.target.slices:
            found[item] = drivers.find(item, tools, settings, cache)
            if build.needs_bazel():
                _driver_for_bazel(item, tools, settings, cache)
                bazel.find(item)
    lock.enter_context(cache.locked())
    return Builder(plan, sources, tools, found, sources.prepare(traits_of(plan.builds)))


def _driver_for_bazel(
    target: Slice, tools: Toolchain, settings: Settings, cache: Cache
) -> Driver | None:
    name = bazel.table().drivers.get(target.system)
    return drivers.by_name()[name](target, tools, settings, cache) if name else None


def describe_bazel_library(name: str, image: bytes, target: Slice) -> Library:
    """Describes a library that Bazel made, whose exports and minimum OS we do not choose."""
    if name.endswith(".dylib"):  # Its install name is a path in Bazel's own folder.
        image = formats.of_target(target).renamed(image, name, {})
    binaries = [] if facts.is_static_library(image) else facts.read(image)
    needs = max((oldest_system(binary, policy.load()) for binary in binaries), default=())
    minimum = target.minimum_os
    if needs > version(minimum) and not target.api_level:
        minimum = re.sub(r"[\d.]+$", dotted(needs), minimum)
    return Library(image, tuple(sorted({n for b in binaries for n in b.exports})), minimum)
