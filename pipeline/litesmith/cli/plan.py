"""`litesmith plan`."""

from argparse import ArgumentParser, Namespace

import msgspec

from litesmith import delegates
from litesmith.cli import flags, request
from litesmith.core import ci
from litesmith.core.plan import Build
from litesmith.core.settings import Settings
from litesmith.stages import optional, plan, sources
from litesmith.system import console, documents


def add_arguments(parser: ArgumentParser) -> None:
    request.add_arguments(parser)
    flags.add_json(parser)


def run(options: Namespace) -> None:
    settings = request.settings(options)
    made = plan.make(settings, sources.store_for(settings))
    if options.for_release:
        ci.check_provable(made.builds, settings)
    ops = [*made.runtime.builtin, *made.runtime.custom] if made.runtime.tailored else None
    if options.json:
        described = {
            "version": made.settings.version,
            "tensorflow": made.catalog.tensorflow,
            "xnnpack": made.settings.xnnpack,
            "models": [model.path for model in made.models],
            "ops": ops,
            "out": settings.out,
            "packages": settings.release.packages,
            "builds": [_as_json(item, made.settings) for item in made.builds],
        }
        if options.for_release:
            described["optional"] = [
                _as_json(item, made.settings) for item in optional.builds(settings)
            ]
        console.data(documents.to_json(described))
        return
    rows = [
        ("TensorFlow", made.catalog.tensorflow),
        ("XNNPACK", "yes" if made.settings.xnnpack else "no"),
        ("Ops", "all" if ops is None else ", ".join(ops)),
        *(("Model", model.path) for model in made.models),
        *(("Build", f"{_label(item)} into {item.folder}") for item in made.builds),
    ]
    console.table((), rows)


def _as_json(item: Build, settings: Settings) -> dict[str, object]:
    return {
        "target": item.target.name,
        "slices": [part.name for part in item.target.slices],
        "folder": item.folder,
        "delegates": item.features.delegate_names(),
        **delegates.options_by_name(item.features),
        **msgspec.structs.asdict(ci.jobs(item, settings)),
    }


def _label(item: Build) -> str:
    described = (delegates.by_name()[own.name].describe(own) for own in item.features.delegates)
    return " with ".join([item.target.name, *described])
