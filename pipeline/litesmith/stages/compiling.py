"""Makes a plan's libraries, each with the engine that can."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from litesmith import console, plan, targets
from litesmith.audit import facts, policy
from litesmith.audit.rules.binaries import oldest_system
from litesmith.compile import armnn, bazel, library, ndk, sdks, toolchain
from litesmith.compile.bazel import Product
from litesmith.compile.library import Built, Extras, Library, Request
from litesmith.compile.ninja import Runner
from litesmith.compile.toolchain import Toolchain
from litesmith.plan import Plan
from litesmith.sources import pins
from litesmith.stages import sources
from litesmith.targets import Slice
from litesmith.workspace import Cache, Trees

T = TypeVar("T")


@dataclass(frozen=True)
class Workshop:
    plan: Plan
    cache: Cache
    tools: Toolchain
    trees: Trees

    def build(self, target: Slice) -> Built:
        """The caller holds the cache's lock."""
        if products := _products(self.plan, target):
            built = self._with_bazel(target, products)
        else:
            built = self._compile(library.build, target)
        if "gpu" in target.features:
            built = built.including(self._compile(library.companions, target))
        if "armnn" in target.features:
            built = built.including(self._compile(armnn.build, target))
        return built

    def trees_of(self, target: Slice) -> Trees:
        """Without those that only the plan's other builds use."""
        own = {pin.name for pin in pins.load().source if pin.serves(target.features)}
        return {name: tree for name, tree in self.trees.items() if name in own}

    def lender(self) -> Path:
        with self.cache.locked():
            return self._compile(library.build_lender, targets.host())

    def _compile(self, builder: Callable[[Request, Trees, Runner], T], target: Slice) -> T:
        settings = self.plan.settings
        log = self.cache.area("logs") / f"{target.name}.log"
        log.unlink(missing_ok=True)
        request = Request(target, self.plan.catalog, self.plan.runtime, settings.xnnpack)
        jobs = settings.jobs or toolchain.default_jobs()
        with console.progress(f"Compiling {target.name}") as progress:
            return builder(request, self.trees, Runner(self.cache, self.tools, jobs, log, progress))

    def _with_bazel(self, target: Slice, products: Sequence[Product]) -> Built:
        checkout = sources.whole_tensorflow(self.plan.settings, self.cache)
        android = self.tools.sdks["ndk"] if target.system == "android" else None
        # An op file does not say which of a Flex op's kernels are needed.
        models = [] if self.plan.settings.ops else [bytes(model.data) for model in self.plan.models]
        core: dict[str, Library] = {}
        delegates: dict[str, Library] = {}
        with bazel.workspace(bazel.find(target), checkout, self.cache) as workspace:
            for product in products:
                name, image = workspace.build(product, target, android, models)
                (core if product.part == bazel.CORE else delegates)[name] = _as_found(image, target)
            version = workspace.version()
        built = self._compile(partial(library.adopt, made=core) if core else library.build, target)
        headers = {p.header: (checkout / p.header).read_bytes() for p in products if p.header}
        return replace(built.including(Extras(delegates, headers)), tools={"bazel": version})


def prepare(made: Plan, cache: Cache) -> Workshop:
    """Finds every tool before it downloads anything."""
    slices = [item for build in made.builds for item in build.target.slices]
    tools = toolchain.find()
    for item in slices:
        if item.sdk not in ("", "ndk", *tools.sdks):
            tools.sdks[item.sdk] = sdks.xcode(item.sdk)
        if _products(made, item):
            if item.system == "macos":
                sdks.xcode("macosx")
            bazel.find(item)
        if "jni" in item.features and not item.sdk:
            tools = replace(tools, jdk=sdks.jdk())
    if any(item.sdk == "ndk" for item in slices):
        tools.sdks["ndk"] = ndk.find(made.settings, cache)
    trees = sources.prepare(made.settings, cache, plan.features(made.builds))
    return Workshop(made, cache, tools, trees)


def _products(made: Plan, target: Slice) -> list[Product]:
    return bazel.products(target, core=made.settings.engine == "bazel")


def _as_found(image: bytes, target: Slice) -> Library:
    """We do not choose upstream's exports or minimum OS, so the manifest records what they are."""
    binaries = [] if facts.is_static_library(image) else facts.read(image)
    needs = max((oldest_system(binary, policy.load()) for binary in binaries), default=())
    minimum = target.minimum_os
    if needs > policy.version(minimum) and target.system != "android":
        minimum = re.sub(r"[\d.]+$", policy.dotted(needs), minimum)
    return Library(image, tuple(sorted({n for b in binaries for n in b.exports})), minimum)
