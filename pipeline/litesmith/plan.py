"""Decides what to build, before anything is done."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import msgspec

from litesmith import armnn, documents, opset, targets
from litesmith.catalog import Catalog
from litesmith.compile import bazel, ndk
from litesmith.config import Armnn, Settings
from litesmith.errors import BuildError, InputError
from litesmith.graph import Model
from litesmith.models import check
from litesmith.opset import FLEX_PREFIX, Offer, OpSet, Support
from litesmith.targets import Target


@dataclass(frozen=True)
class Build:
    target: Target
    """Its slices have the build's features and API level."""
    folder: Path
    delegates: tuple[str, ...]
    armnn: armnn.Parts | None


@dataclass(frozen=True)
class Plan:
    settings: Settings
    catalog: Catalog
    models: tuple[Model, ...]
    runtime: Support
    """What the core library has."""
    flex_ops: dict[str, Offer]
    builds: tuple[Build, ...]


def make(
    settings: Settings, catalog: Catalog, models: Sequence[Model], op_files: dict[str, OpSet]
) -> Plan:
    chosen = builds(settings)
    full = opset.support(catalog)
    if settings.engine == "bazel":
        # Upstream's library is never tailored, and its C API does not apply XNNPACK by itself.
        settings = msgspec.structs.replace(settings, xnnpack=False)
        custom = {name: full.custom[name] for name in bazel.table().custom_ops}
        full = msgspec.structs.replace(full, custom=custom)
    needs = opset.merge([*(model.ops() for model in models), *op_files.values()])
    flex = {}
    if all("flex" in build.delegates for build in chosen):
        flex = {name: Offer(1, 1, None) for name in needs.custom if name.startswith(FLEX_PREFIX)}
    offered = msgspec.structs.replace(full, custom=full.custom | flex)
    refusals = [f"{m.path}: {text}" for m in models for text in check.model_problems(m, offered)]
    for path, ops in op_files.items():
        refusals += (f"{path}: {text}" for text in check.problems(ops, offered))
    if refusals:
        raise BuildError("\n".join(refusals))
    needs = replace(needs, custom={n: use for n, use in needs.custom.items() if n not in flex})
    tailored = (models or op_files) and settings.engine != "bazel"
    runtime = opset.support(catalog, needs) if tailored else full
    return Plan(settings, catalog, tuple(models), runtime, flex, chosen)


def builds(settings: Settings) -> tuple[Build, ...]:
    chosen = dict.fromkeys(map(targets.named, settings.targets or [targets.host().name]))
    lowest, highest = ndk.pinned().api_levels
    if settings.android_api < lowest or (settings.android_api > highest and not settings.ndk):
        raise InputError(
            f"The NDK has no API level {settings.android_api}.", f"Choose {lowest} to {highest}."
        )
    if settings.jni and not any(target.slices[0].family == "linux" for target in chosen):
        raise InputError("JNI is only for Linux and Android targets.", "Leave out --jni.")
    # CI builds one target at a time, with delegates that may be for the release's others.
    names = [*(target.name for target in chosen), *settings.release.targets]
    wanted = [_delegate(text, names) for text in settings.delegates]
    return tuple(
        _build(target, sorted({name for name, where in wanted if target.name in where}), settings)
        for target in chosen
    )


def features(planned: Iterable[Build]) -> set[str]:
    return {name for build in planned for name in build.target.slices[0].features}


def _delegate(text: str, chosen: Sequence[str]) -> tuple[str, list[str]]:
    """From `NAME` or `NAME:TARGET`, the name and the chosen targets that get it."""
    name, _, only = (part.strip() for part in text.lower().partition(":"))
    able = targets.delegates().get(name)
    if able is None:
        remedy = documents.suggest(name, targets.delegates())
        raise InputError(f"Unknown delegate {name!r}. XNNPACK needs no flag.", remedy)
    if only and targets.named(only).name in able:
        return name, [only]
    if only or not any(target in able for target in chosen):
        raise InputError(
            f"The {name} delegate cannot be built for {only or ', '.join(chosen)}.",
            f"It is for {', '.join(able)}.",
        )
    return name, [target for target in chosen if target in able]


def _build(target: Target, delegates: Sequence[str], settings: Settings) -> Build:
    android = target.system == "android"
    jni = android or (settings.jni and target.system == "linux")
    parts = _armnn(target, settings.armnn) if armnn.NAME in delegates else None
    slices = tuple(
        msgspec.structs.replace(
            item.at_api(settings.android_api) if android else item,
            features=(*delegates, *(["jni"] if jni else []), *(parts.features() if parts else ())),
        )
        for item in target.slices
    )
    folder = Path(settings.out, target.name)
    return Build(msgspec.structs.replace(target, slices=slices), folder, tuple(delegates), parts)


def _armnn(target: Target, chosen: Armnn) -> armnn.Parts:
    """As with delegates, each target gets those of the backends that it can have."""
    names = {name.lower() for name in armnn.BACKENDS}
    for text in (text for text in chosen.backends if text.lower() not in names):
        raise InputError(
            f"Arm NN has no backend {text!r}.", documents.suggest(text, armnn.BACKENDS)
        )
    on_arm = target.slices[0].arch == "aarch64"
    able = [name for name in armnn.BACKENDS if on_arm or name not in armnn.ACCELERATED]
    backends = tuple(name for name in able if name.lower() in map(str.lower, chosen.backends))
    if not backends:
        raise InputError(f"armnn.backends has none for {target.name}.", f"Add {' or '.join(able)}.")
    if chosen.unit_tests and "CpuRef" not in backends:
        raise InputError("Arm NN's unit tests need CpuRef.", "Add it to armnn.backends.")
    skipped = tuple(PureWindowsPath(path).name for path in chosen.skip_models)  # Either slash.
    return armnn.Parts(
        backends, chosen.delegate, chosen.parser, chosen.sample_backend, chosen.unit_tests, skipped
    )
