"""Finds a real runtime for `inspect` to ask, and runs models on it."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import msgspec

from litesmith.core import cpus, manifest, opset, targets
from litesmith.core.graph import Model
from litesmith.core.settings import Settings
from litesmith.run import launch
from litesmith.run.launcher import Launcher
from litesmith.stages import plan, prove, sources
from litesmith.stages.compile import prepare
from litesmith.system import files
from litesmith.verify import reference, runner, trial
from litesmith.verify.runner import Runner
from litesmith.verify.trial import Trial

MOST_BYTES_UNASKED = 256 << 20
"""A larger model is run only on request, since all else about it is known at once."""


def on_reference(models: Sequence[Model]) -> list[Trial | None]:
    """Runs the models on the reference, if it is installed."""
    small = [model for model in models if len(model.data) <= MOST_BYTES_UNASKED]
    if not small or reference.name() is None:
        return [None] * len(models)
    trials = dict(zip(map(id, small), trial.on_reference(small), strict=True))
    return [trials.get(id(model)) for model in models]


def on_builds(path: Path, models: Sequence[Model]) -> list[Trial | None]:
    """Runs the models on the build in a folder that this machine runs best, if there is any."""
    runnable: list[tuple[Launcher, Path, targets.Slice]] = []
    for folder in manifest.built_folders(path) if path.is_dir() and models else ():
        built = manifest.read(folder)
        for item in targets.named(built.target).slices:
            if (folder / manifest.PROOF_FOLDER / runner.file_name(item)).is_file():
                launchers = launch.find(cpus.as_built(item, built.cpu)).available
                runnable += ((launcher, folder, item) for launcher in launchers)
    if not runnable:
        return [None] * len(models)
    launcher, folder, item = min(runnable, key=lambda each: each[0].evidence != "ran")
    prove.intact(folder)
    with runner.of_build(folder, item, launcher, [item.library]) as program:
        return [
            trial.on_library(model, program, str(folder))
            if len(model.data) <= MOST_BYTES_UNASKED
            else None
            for model in models
        ]


def on_new_build(settings: Settings, models: Sequence[Model]) -> list[Trial | None]:
    """Compiles a runtime for the models and for this machine, and runs them on it."""
    if not models:
        return []
    host = targets.host()
    own = {name: getattr(settings, name) for name in ("sources", "tfpath", "xnnpack", "custom_ops")}
    plain = msgspec.structs.replace(Settings(), targets=(host.name,), **own)
    store = sources.store_for(plain)
    full = plan.make(plain, store)
    ops = opset.runtime_ops(full.catalog, opset.merge(model.ops() for model in models))
    with store.cache.in_use(), ExitStack() as lock:
        compiled = prepare(replace(full, runtime=ops), store, lock).compile(full.builds[0], host)
    with files.temporary_folder() as folder:
        path = folder / runner.file_name(host)
        files.put(folder / host.library, compiled.libraries[host.library].image)
        files.put(path, compiled.runners[host.library])
        path.chmod(0o755)
        program = Runner(path, launch.find(host).available[0], folder)
        name = f"TensorFlow {full.catalog.tensorflow}"
        return [trial.on_library(model, program, name) for model in models]
