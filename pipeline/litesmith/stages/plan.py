"""Decides what to build, and refuses what cannot be built, before anything is done."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from litesmith import delegates
from litesmith.compile import bazel
from litesmith.core import features, opfile, opset, targets
from litesmith.core.plan import Build, Plan, traits_of
from litesmith.core.settings import Settings
from litesmith.core.targets import Target
from litesmith.models import check, kept_tensors, locate
from litesmith.platforms.drivers import ndk
from litesmith.sources.store import SourceStore
from litesmith.stages.sources import catalog_for
from litesmith.system.errors import BuildError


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
    delegate_ops = delegates.custom_ops(needs, planned)
    with_delegates = msgspec.structs.replace(runtime, custom=runtime.custom | delegate_ops)
    if refusals := check.refusals(models, op_files, with_delegates):
        raise BuildError("\n".join(refusals))
    if (models or op_files) and settings.engine != "bazel":
        own = {name: use for name, use in needs.custom.items() if name not in delegate_ops}
        runtime = opset.runtime_ops(known, replace(needs, custom=own))
    kept_tensors.check(settings, models)
    return Plan(settings, known, tuple(models), runtime, delegate_ops, planned)


def builds(settings: Settings) -> tuple[Build, ...]:
    """One build for each target of the settings, with the delegates that it can have."""
    chosen = dict.fromkeys(map(targets.named, settings.targets or [targets.host().name]))
    ndk.check_api_level(settings)
    # CI builds one target at a time, with settings that may be for the release's others.
    every = [*chosen, *map(targets.named, settings.release.targets)]
    features.check(settings, every)
    wanted = [delegates.parse(text, [item.name for item in every]) for text in settings.delegates]
    return tuple(
        _build(target, sorted({name for name, where in wanted if target.name in where}), settings)
        for target in chosen
    )


def all_traits(settings: Settings) -> set[str]:
    """The traits of every build that the settings name, for a release or not."""
    names = (*settings.targets, *settings.release.targets)
    return traits_of(builds(msgspec.structs.replace(settings.for_release(), targets=names)))


def _build(target: Target, delegate_names: Sequence[str], settings: Settings) -> Build:
    slices = tuple(item.at_api(settings.android_api) for item in target.slices)
    target = msgspec.structs.replace(target, slices=slices)
    own = [delegates.by_name()[name] for name in delegate_names]
    products = (product for delegate in own for product in delegate.bazel_products)
    return Build(
        target,
        Path(settings.out, target.name),
        features.choose(target, settings, [delegate.plan(target, settings) for delegate in own]),
        core_products=bazel.core_products(target) if settings.engine == "bazel" else (),
        delegate_products=tuple(item for item in products if target.system in item.systems),
    )
