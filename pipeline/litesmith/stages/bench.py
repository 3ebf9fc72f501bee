"""Benchmarks this machine's builds on models."""

from collections.abc import Sequence
from pathlib import Path

from litesmith import catalog, console, manifest, targets
from litesmith.errors import BuildError, InputError, MissingToolError
from litesmith.manifest import Manifest
from litesmith.models import check, locate
from litesmith.stages import proving
from litesmith.verify import bench, reference
from litesmith.verify.bench import Measurement


def run(paths: Sequence[str], outs: Sequence[Path], rounds: int) -> list[Measurement]:
    if reference.name() is None:
        raise MissingToolError(
            f"{reference.PACKAGE} is not installed.", "Install litesmith[verify]."
        )
    models = locate.load(paths, catalog.pinned())
    builds = dict(map(_for_this_machine, outs))
    for folder, built in builds.items():
        for model in models:
            if problems := check.model_problems(model, built.ops):
                raise BuildError(f"{model.path} does not run on {folder}. {problems[0]}")
    labels = [_label(built) for built in builds.values()]
    if len({*labels}) < len(labels):
        labels = [str(folder) for folder in builds]
    libraries = {
        label: folder / "lib" / targets.host().library
        for label, folder in zip(labels, builds, strict=True)
    }
    measurements = []
    with console.progress("Timing models") as progress:
        for done, model in enumerate(models):
            progress(done, len(models))
            measurements += bench.measure(model, libraries, rounds)
    return measurements


def _for_this_machine(out: Path) -> tuple[Path, Manifest]:
    for folder in manifest.built_folders(out):
        built = proving.intact(folder)
        if targets.host() in targets.named(built.target).slices:
            return folder, built
    raise InputError(f"{out} has no build for {targets.host().name}.", "Run `litesmith build`.")


def _label(built: Manifest) -> str:
    return ("tailored" if built.ops.tailored else "full") + (
        "" if built.xnnpack else ", no XNNPACK"
    )
