"""Makes a plan's libraries, each with the engine that can."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from litesmith import delegates
from litesmith.audit import policy
from litesmith.audit.rules.binaries import oldest_system
from litesmith.binaries import facts, renaming
from litesmith.binaries.versions import dotted, version
from litesmith.compile import bazel, ndk, runtime, sdks, toolchain
from litesmith.compile.bazel import Product
from litesmith.compile.objects.compiler import CompileRequest
from litesmith.compile.objects.ninja import Ninja
from litesmith.compile.results import CompiledSlice, DelegateFiles, Library
from litesmith.compile.toolchain import Toolchain
from litesmith.core import targets
from litesmith.core.plan import Features, Plan
from litesmith.core.targets import Slice
from litesmith.sources.store import SourceStore
from litesmith.sources.tree import Trees
from litesmith.stages.plan import bazel_products, traits
from litesmith.system import console
from litesmith.system.cache import Cache


@dataclass(frozen=True)
class Builder:
    """A plan, with the tools and the sources that compile it."""

    plan: Plan
    sources: SourceStore
    tools: Toolchain
    trees: Trees

    def compile(self, target: Slice, features: Features) -> CompiledSlice:
        """Makes one slice's core library and delegates. The caller holds the cache's lock."""
        core_products, delegate_products = bazel_products(self.plan.settings, target, features)
        with self._request(target, features) as request:
            if core_products or delegate_products:
                compiled = self._with_bazel(request, core_products, delegate_products)
            else:
                compiled = runtime.build(request)
            for planned in features.delegates:
                compiled = compiled.including(
                    delegates.by_name()[planned.name].build(request, planned)
                )
        return compiled

    def compile_reference_ops(self) -> Path:
        """Makes the plug-in that gives the plan's custom ops to the reference, under that lock."""
        with self._request(targets.host(), Features()) as request:
            return runtime.build_reference_ops(request)

    def trees_for(self, features: Features) -> Trees:
        """The sources of one build, without those that only the plan's other builds use."""
        pins = self.sources.pins.needed_for(features.traits())
        return {pin.name: self.trees[pin.name] for pin in pins}

    @contextmanager
    def _request(self, target: Slice, features: Features) -> Iterator[CompileRequest]:
        """A request for the compile engine, with a new log and a progress bar."""
        plan, cache = self.plan, self.sources.cache
        log = cache.area("logs") / f"{target.name}.log"
        log.unlink(missing_ok=True)
        jobs = plan.settings.jobs or toolchain.default_jobs()
        with console.progress(f"Compiling {target.name}") as progress:
            ninja = Ninja(cache, self.tools, jobs, log, progress)
            yield CompileRequest(
                target,
                features,
                plan.catalog,
                plan.runtime,
                plan.settings.xnnpack,
                self.trees,
                ninja,
                plan.settings.version,
                plan.settings.keep_tensors,
            )

    def _with_bazel(
        self, request: CompileRequest, core: Sequence[Product], others: Sequence[Product]
    ) -> CompiledSlice:
        """Has Bazel make its products, and our own engine the core if that is not among them."""
        target, checkout = request.target, self.sources.whole_checkout("tensorflow")
        android = self.tools.sdks["ndk"] if target.system == "android" else None
        # An op file does not say which of TensorFlow's kernels an op needs, so then all are built.
        models = [] if self.plan.settings.ops else [bytes(model.data) for model in self.plan.models]
        with bazel.workspace(bazel.find(target), checkout, self.sources.cache) as workspace:

            def libraries(products: Sequence[Product]) -> dict[str, Library]:
                made = (workspace.build(product, target, android, models) for product in products)
                return {name: describe_bazel_library(name, image, target) for name, image in made}

            core_libraries, other_libraries = libraries(core), libraries(others)
            tools, fetched = {"bazel": workspace.version()}, {}
            for product in (*core, *others):
                fetched.update(workspace.dependencies(product, target, android))
        compiled = runtime.adopt(request, core_libraries) if core else runtime.build(request)
        headers = {p.header: (checkout / p.header).read_bytes() for p in others if p.header}
        compiled = compiled.including(DelegateFiles(other_libraries, headers))
        return replace(compiled, tools=tools, fetched=fetched)


def prepare(plan: Plan, sources: SourceStore, held: ExitStack) -> Builder:
    """Gathers the tools and the sources that a plan needs, and leaves the cache's lock in `held`.

    The tools come first, so that a missing one is reported before a long download.
    """
    tools = _find_tools(plan, sources.cache)
    held.enter_context(sources.cache.locked())
    return Builder(plan, sources, tools, sources.prepare(traits(plan.builds)))


def _find_tools(plan: Plan, cache: Cache) -> Toolchain:
    slices = [(item, build.features) for build in plan.builds for item in build.target.slices]
    tools = toolchain.find()
    for item, features in slices:
        if item.sdk not in ("", "ndk", *tools.sdks):
            tools.sdks[item.sdk] = sdks.xcode(item.sdk)
        if any(bazel_products(plan.settings, item, features)):
            if item.system == "macos":
                sdks.xcode("macosx")
            bazel.find(item)
        if features.jni and not item.sdk:
            tools = replace(tools, jdk=sdks.jdk())
    if any(item.sdk == "ndk" for item, _ in slices):
        tools.sdks["ndk"] = ndk.find(ndk.pinned(), plan.settings, cache)
    return tools


def describe_bazel_library(name: str, image: bytes, target: Slice) -> Library:
    """Describes a library that Bazel made, whose exports and minimum OS we do not choose."""
    if name.endswith(".dylib"):  # Its install name is a path in Bazel's own folder.
        image = renaming.renamed(image, name, {})
    binaries = [] if facts.is_static_library(image) else facts.read(image)
    needs = max((oldest_system(binary, policy.load()) for binary in binaries), default=())
    minimum = target.minimum_os
    if needs > version(minimum) and target.system != "android":
        minimum = re.sub(r"[\d.]+$", dotted(needs), minimum)
    return Library(image, tuple(sorted({n for b in binaries for n in b.exports})), minimum)
