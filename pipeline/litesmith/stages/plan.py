"""Decides what to build, and refuses what cannot be built, before anything is done."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from litesmith import delegates
from litesmith.compile import bazel, ndk
from litesmith.compile.bazel import Product
from litesmith.compile.tailoring import kernel_sets
from litesmith.core import catalog, cpus, opfile, opset, targets
from litesmith.core.catalog import Catalog
from litesmith.core.graph import Model, Subgraph, Tensor
from litesmith.core.opset import OpSet, RegisteredOp
from litesmith.core.plan import Build, Features, Kernels, Plan
from litesmith.core.settings import Settings
from litesmith.core.targets import Ci, Slice, Target
from litesmith.models import check, locate
from litesmith.sources import registrations
from litesmith.sources.store import SourceStore
from litesmith.system import console, documents
from litesmith.system.errors import BuildError, InputError


def catalog_for(settings: Settings, sources: SourceStore) -> Catalog:
    """The ops of the TensorFlow that the settings build."""
    if settings.tfpath:  # Its ops and versions may not be the pin's.
        return registrations.derive(sources.prepare())
    return catalog.pinned()


def make(settings: Settings, sources: SourceStore) -> Plan:
    """Plans the builds for the models and op files that the settings name."""
    known = catalog_for(settings, sources)
    op_files = opfile.load(settings.ops, known)
    known = settings.extend(known)
    models = locate.load(settings.models, known)
    planned = builds(settings)

    runtime = opset.runtime_ops(known)
    if settings.engine == "bazel":
        # Upstream's library is never tailored, and its C API does not apply XNNPACK by itself.
        settings = msgspec.structs.replace(settings, xnnpack=False)
        custom = {name: runtime.custom[name] for name in bazel.table().custom_ops}
        runtime = msgspec.structs.replace(runtime, custom=custom)
    needs = opset.merge([*(model.ops() for model in models), *op_files.values()])
    delegate_ops = _delegate_ops(needs, planned)
    with_delegates = msgspec.structs.replace(runtime, custom=runtime.custom | delegate_ops)
    if refusals := check.refusals(models, op_files, with_delegates):
        raise BuildError("\n".join(refusals))
    if (models or op_files) and settings.engine != "bazel":
        own = {name: use for name, use in needs.custom.items() if name not in delegate_ops}
        runtime = opset.runtime_ops(known, replace(needs, custom=own))
    _check_kept_tensors(settings, models)
    return Plan(settings, known, tuple(models), runtime, delegate_ops, planned)


def builds(settings: Settings) -> tuple[Build, ...]:
    """One build for each target of the settings, with the delegates that it can have."""
    chosen = dict.fromkeys(map(targets.named, settings.targets or [targets.host().name]))
    lowest, highest = ndk.pinned().api_levels
    if settings.android_api < lowest or (settings.android_api > highest and not settings.ndk):
        raise InputError(
            f"The NDK has no API level {settings.android_api}.", f"Choose {lowest} to {highest}."
        )
    # CI builds one target at a time, with settings that may be for the release's others.
    names = [target.name for target in (*chosen, *map(targets.named, settings.release.targets))]
    if settings.jni and not any(targets.named(n).slices[0].family == "linux" for n in names):
        raise InputError("JNI is only for Linux and Android targets.", "Leave out --jni.")
    if settings.static and all(targets.named(n).system == "android" for n in names):
        raise InputError("There is no static library for Android.", "Leave out --static.")
    if settings.static and settings.engine == "bazel":
        raise InputError("Upstream's build makes no static library.", "Leave out --engine.")
    _check_cpus(settings, names)
    wanted = [_parse_delegate(text, names) for text in settings.delegates]
    return tuple(
        _build(target, sorted({name for name, where in wanted if target.name in where}), settings)
        for target in chosen
    )


def bazel_products(
    settings: Settings, target: Slice, features: Features
) -> tuple[list[Product], list[Product]]:
    """What Bazel must build for a slice: of the core runtime, and of its delegates."""
    core = bazel.core_products(target) if settings.engine == "bazel" else []
    others = [
        product
        for name in features.delegate_names()
        for product in delegates.by_name()[name].bazel_products
        if target.system in product.systems
    ]
    return core, others


def jobs(build: Build, settings: Settings) -> Ci:
    """Where GitHub Actions builds and proves one build, and what it must install there."""
    ci = build.target.ci
    needs_bazel = any(bazel_products(settings, build.target.slices[0], build.features))
    if needs_bazel and build.target.system in ("macos", "windows"):  # It cannot cross to those.
        # A build records the reference's outputs, and there is no reference for Intel Macs.
        native = targets.named("macos-arm64") if build.target.system == "macos" else build.target
        ci = msgspec.structs.replace(ci, builder=native.ci.runner, builder_packages="")
    if build.target in map(targets.named, settings.release.no_runner):
        return Ci(ci.builder, ci.builder, ci.builder_packages, ci.builder_packages)
    return ci


def check_provable(planned: Iterable[Build], settings: Settings) -> None:
    """Refuses a release that asks for evidence which no machine can give."""
    for build in planned:
        name = build.target.name
        if build.target.slices[0].sdk == "iphoneos" and settings.needs_evidence(name):
            raise InputError(
                f"The release needs models to have run on {name}, which takes a signed app.",
                f'Add "{name}" to release.never-run.',
            )


def traits(planned: Iterable[Build]) -> set[str]:
    """The traits of some builds' features, by which pins are chosen."""
    return {trait for build in planned for trait in build.features.traits()}


def all_traits(settings: Settings) -> set[str]:
    """The traits of every build that the settings name, for a release or not."""
    names = (*settings.targets, *settings.release.targets)
    return traits(builds(msgspec.structs.replace(settings.for_release(), targets=names)))


def _check_kept_tensors(settings: Settings, models: Sequence[Model]) -> None:
    """Refuses a name that none of the models has, unless the build is for others too."""
    if settings.keep_tensors and settings.engine == "bazel":
        raise InputError("Upstream's library cannot keep tensors.", "Leave out --engine.")
    if not settings.keep_tensors or not models or settings.ops:
        return
    nodes = (node for model in models for node in model.subgraphs[0].nodes)
    names = {tensor.name for node in nodes for tensor in node.outputs if tensor}
    unpacked = {item.name for model in models for item in _unpacked_weights(model.subgraphs[0])}
    for name in settings.keep_tensors:
        if name not in names:
            cause = f"keep-tensors has {name!r}, which no model's main graph computes."
            raise InputError(cause, documents.suggest(name, names))
        if settings.xnnpack and name in unpacked:
            raise InputError(
                f"keep-tensors has {name!r}, a weight that XNNPACK unpacks into memory of its own.",
                "Leave it out, or build with --no-xnnpack.",
            )


def _unpacked_weights(graph: Subgraph) -> list[Tensor]:
    """The tensors that DEQUANTIZE and DENSIFY make out of constants."""
    found: dict[int, Tensor] = {}
    for node in graph.nodes:
        if node.code.custom or node.code.name not in ("DEQUANTIZE", "DENSIFY"):
            continue
        if all(item.data[1] or item.index in found for item in node.inputs if item):
            found |= {item.index: item for item in node.outputs if item}
    return list(found.values())


def _delegate_ops(needs: OpSet, planned: Sequence[Build]) -> dict[str, RegisteredOp]:
    """The needed custom ops that are run by a delegate which every build has."""
    prefixes = tuple(
        delegate.custom_op_prefix
        for delegate in delegates.REGISTRY
        if delegate.custom_op_prefix
        and all(delegate.name in build.features.delegate_names() for build in planned)
    )
    return {name: RegisteredOp(1, 1) for name in needs.custom if name.startswith(prefixes)}


def _parse_delegate(text: str, chosen: Sequence[str]) -> tuple[str, list[str]]:
    """From `NAME` or `NAME:TARGET`, the name and the chosen targets that get it."""
    name, _, only = (part.strip() for part in text.lower().partition(":"))
    if name not in delegates.by_name():
        remedy = documents.suggest(name, delegates.by_name())
        raise InputError(f"Unknown delegate {name!r}. XNNPACK needs no flag.", remedy)
    able = delegates.possible_targets(delegates.by_name()[name])
    if only and targets.named(only).name in able:
        return name, [only]
    if only or not any(target in able for target in chosen):
        raise InputError(
            f"The {name} delegate cannot be built for {only or ', '.join(chosen)}.",
            f"It is for {', '.join(able)}.",
        )
    return name, [target for target in chosen if target in able]


def _build(target: Target, delegate_names: Sequence[str], settings: Settings) -> Build:
    if target.system == "android":
        slices = tuple(item.at_api(settings.android_api) for item in target.slices)
        target = msgspec.structs.replace(target, slices=slices)
    jni = target.system == "android" or (settings.jni and target.system == "linux")
    planned = tuple(delegates.by_name()[name].plan(target, settings) for name in delegate_names)
    features = Features(
        jni,
        planned,
        _kernels(target, settings),
        static=settings.static and target.system != "android",
        # Apple's line numbers are gathered by dsymutil, which only Xcode has.
        line_numbers=settings.symbols == "lines" and target.slices[0].family != "apple",
        unwind_tables=settings.unwind_tables and target.system not in ("android", "windows"),
    )
    for item in target.slices:
        bazel_products(settings, item, features)  # Refuses what Bazel cannot build.
    return Build(target, Path(settings.out, target.name), features)


def _kernels(target: Target, settings: Settings) -> Kernels:
    def of_target(names: Sequence[str]) -> tuple[str, ...]:
        found = (cpus.for_slice(names, item) for item in target.slices)
        return tuple(cpu.name for cpu in found if cpu)

    if not settings.xnnpack or settings.engine == "bazel":
        return Kernels()
    own = settings.kernels == "litesmith" and any(map(kernel_sets.by_config, target.slices))
    oldest = (name for name in of_target(settings.cpu) if not cpus.named(name).baseline)
    return Kernels(own, tuple(oldest), of_target(settings.newest_cpu))


def _check_cpus(settings: Settings, target_names: Sequence[str]) -> None:
    """Refuses CPUs that would be ignored, or that contradict each other."""
    families = {item.arch for name in target_names for item in targets.named(name).slices}
    oldest, newest = ({*map(cpus.named, names)} for names in (settings.cpu, settings.newest_cpu))
    if (oldest or newest) and (not settings.xnnpack or settings.engine == "bazel"):
        raise InputError(
            "A CPU chooses among XNNPACK's kernels, which this build does not compile.",
            "Leave out --cpu and --newest-cpu.",
        )
    for chosen in (oldest, newest):
        if len({cpu.arch for cpu in chosen}) < len(chosen):
            names = " and ".join(sorted(cpu.name for cpu in chosen))
            raise InputError(f"Of {names}, two are of one family.", "Name one for each family.")
    for cpu in oldest | newest:
        # The settings may serve other targets than one command builds.
        if cpu.arch not in families:
            console.status(f"warning: {cpu.name} is not a CPU of {', '.join(target_names)}.")
    for low, high in itertools.product(oldest, newest):
        if low.arch == high.arch and not {*low.features} <= {*high.features}:
            raise InputError(f"{high.name} is older than {low.name}.", "Change --newest-cpu.")
