"""`build`, `verify` and `plan`."""

from argparse import Namespace
from pathlib import Path

import msgspec

from litesmith import config, console, documents, manifest, targets
from litesmith.cli import proofs, shorthands
from litesmith.config import Settings
from litesmith.errors import BuildError, InputError
from litesmith.manifest import Manifest
from litesmith.plan import Build
from litesmith.stages import build as building
from litesmith.stages import planning, proving, unity
from litesmith.workspace import Cache


def build(options: Namespace) -> None:
    cache = Cache.default()
    made = planning.make(_request(options), cache)
    plugins = Path(made.settings.unity_plugins) if made.settings.unity_plugins else None
    if plugins:
        unity.check_refreshable(plugins, made)
    builds = {}
    for item, result in building.run(made, cache):
        _summarise(item.folder, result)
        builds[item.folder] = result
    if plugins:
        updated, warnings = unity.update(plugins, made.settings, builds)
        for path in updated:
            console.result(f"Updated {path}")
        for warning in warnings:
            console.status(f"warning: {warning}")


def verify(options: Namespace) -> None:
    settings = config.load(options.config, vars(options))
    complaints = []
    for folder in manifest.built_folders(Path(settings.out)):
        result, own = proving.check(
            folder, proving.intact(folder), require_run=settings.require_run
        )
        _summarise(folder, result)
        complaints += own
    if complaints:
        raise BuildError("\n".join(["The proof failed:", *complaints]), "Do not ship this build.")


def plan(options: Namespace) -> None:
    settings = _request(options)
    if options.for_release and not (options.targets or options.systems):
        settings = msgspec.structs.replace(settings, targets=settings.release_targets())
    made = planning.make(settings, Cache.default())
    ops = [*made.runtime.builtin, *made.runtime.custom] if made.runtime.tailored else None
    if options.json:
        described = {
            "version": made.settings.version,
            "tensorflow": made.catalog.tensorflow,
            "xnnpack": made.settings.xnnpack,
            "models": [model.path for model in made.models],
            "ops": ops,
            "packages": settings.release.packages,
            "builds": [
                {
                    "target": item.target.name,
                    "slices": [part.name for part in item.target.slices],
                    "folder": item.folder,
                    "delegates": item.delegates,
                    "armnn": item.armnn,
                    **msgspec.structs.asdict(item.target.ci),
                }
                for item in made.builds
            ],
        }
        console.result(documents.to_json(described))
        return
    rows = [
        ("TensorFlow", made.catalog.tensorflow),
        ("XNNPACK", "yes" if made.settings.xnnpack else "no"),
        ("Ops", "all" if ops is None else ", ".join(ops)),
        *(("Model", model.path) for model in made.models),
        *(("Build", f"{_label(item)} into {item.folder}") for item in made.builds),
    ]
    console.table((), rows)


def _label(item: Build) -> str:
    label = " with ".join([item.target.name, *item.delegates])
    return f"{label} ({', '.join(item.armnn.backends)})" if item.armnn else label


def _request(options: Namespace) -> Settings:
    flags = vars(options)
    if options.full:
        if flags["models"] or flags["ops"]:
            raise InputError("--full cannot go with --model or --ops.", "Leave one of them out.")
        flags = flags | {"models": [], "ops": []}
    if not options.systems:
        return config.load(options.config, flags)
    names, delegates = shorthands.expand(options.systems)
    settings = config.load(options.config, flags | {"targets": [*(options.targets or ()), *names]})
    return msgspec.structs.replace(settings, delegates=(*settings.delegates, *delegates))


def _summarise(folder: Path, result: Manifest) -> None:
    name = f"lib/{targets.named(result.target).library}"
    size = next(file.size for file in result.files if file.path == name)
    scope = "" if result.ops.tailored else "all "
    count = len(result.ops.builtin) + len(result.ops.custom)
    console.result(
        f"{folder / name}: {console.size(size)}, {scope}{count} ops, "
        f"{'with' if result.xnnpack else 'no'} XNNPACK, evidence: {result.evidence}"
    )
    for file in result.files:
        if Path(file.path).name in result.companions:
            console.result(f"{folder / file.path}: {console.size(file.size)}")
    proofs.show(result.proofs)
