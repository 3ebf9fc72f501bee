"""Decides what to build, before anything is done."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from litesmith import opset, targets
from litesmith.catalog import Catalog
from litesmith.config import Settings
from litesmith.errors import BuildError, InputError
from litesmith.graph import Model
from litesmith.models import check
from litesmith.opset import OpSet, Support
from litesmith.targets import Target


@dataclass(frozen=True)
class Build:
    target: Target
    folder: Path


@dataclass(frozen=True)
class Plan:
    settings: Settings
    catalog: Catalog
    models: tuple[Model, ...]
    runtime: Support
    builds: tuple[Build, ...]


def make(
    settings: Settings, catalog: Catalog, models: Sequence[Model], op_files: dict[str, OpSet]
) -> Plan:
    if settings.delegates:
        raise InputError(
            f"This version cannot build the {settings.delegates[0]!r} delegate.",
            "Leave it out. XNNPACK needs no flag.",
        )
    chosen = dict.fromkeys(map(targets.named, settings.targets or [targets.host().name]))
    full = opset.support(catalog)
    refusals = [f"{m.path}: {text}" for m in models for text in check.model_problems(m, full)]
    for path, ops in op_files.items():
        refusals += (f"{path}: {text}" for text in check.problems(ops, full))
    if refusals:
        raise BuildError("\n".join(refusals))
    needs = [*(model.ops() for model in models), *op_files.values()]
    return Plan(
        settings=settings,
        catalog=catalog,
        models=tuple(models),
        runtime=opset.support(catalog, opset.merge(needs)) if needs else full,
        builds=tuple(Build(target, Path(settings.out, target.name)) for target in chosen),
    )
