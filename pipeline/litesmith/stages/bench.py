"""Benchmarks this machine's builds on models."""

import compileall
import tempfile
from collections.abc import Sequence
from pathlib import Path

from litesmith import archive, catalog, console, files, manifest, targets
from litesmith.config import Packages, Settings, Wheel
from litesmith.errors import BuildError, InputError, MissingToolError
from litesmith.manifest import Manifest
from litesmith.models import check, locate
from litesmith.stages import proving, wheels
from litesmith.verify import bench, gpu, launch, reference, stopwatch
from litesmith.verify.bench import Contender, Measurement


def run(
    paths: Sequence[str], outs: Sequence[Path], rounds: int, *, as_wheel: bool
) -> list[Measurement]:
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
    measurements = []
    with tempfile.TemporaryDirectory(prefix="litesmith-") as scratch:
        contenders = [
            _wheel(label, folder, built, Path(scratch)) if as_wheel else _library(label, folder)
            for label, (folder, built) in zip(labels, builds.items(), strict=True)
        ]
        for label, (folder, built) in zip(labels, builds.items(), strict=True):
            contenders += (
                _on_gpu(label, folder) if "gpu" in built.delegates and not as_wheel else ()
            )
        contenders.append(bench.peer(as_package=as_wheel))
        with console.progress("Timing models") as progress:
            for done, model in enumerate(models):
                progress(done, len(models))
                measurements += bench.measure(model, contenders, rounds)
    return measurements


def _library(label: str, folder: Path) -> Contender:
    path = (folder / "lib" / targets.host().library).resolve()
    return Contender(label, path.stat().st_size, str(path))


def _on_gpu(label: str, folder: Path) -> list[Contender]:
    """Only on a device where the proof, run now, shows the delegate taking nodes."""
    core = _library(label, folder)
    path = (folder / "lib" / targets.host().gpu_library).resolve()
    proof = gpu.proofs(folder, targets.host(), launch.find(targets.host()))[0]
    if proof.evidence == "inspected" or manifest.failures([proof]):
        console.status(f"The GPU delegate is not timed. {proof.note or 'It fails its proof.'}")
        return []
    return [
        Contender(
            f"{label}, {precision} on {proof.cpu}",
            core.size + path.stat().st_size,
            stopwatch.SEPARATOR.join([core.runtime, str(path), "precision_loss", loss]),
        )
        for precision, loss in gpu.PRECISIONS.items()
    ]


def _wheel(label: str, folder: Path, built: Manifest, scratch: Path) -> Contender:
    """Packs and installs a build, under a name of its own so that several can be loaded."""
    module = f"runtime_{files.short_digest(label)}"
    settings = Settings(package=Packages(wheel=Wheel(name=module)))
    packed = scratch / f"{module}.whl"
    wheels.write(packed, settings, {folder: built})
    members = archive.walk(packed)
    for name, content in members.items():
        files.put(scratch / name, content)
    compileall.compile_dir(scratch / module, quiet=1)  # As pip would.
    return Contender(
        f"{label} ({console.size(packed.stat().st_size)} wheel)",
        sum(map(len, members.values())),
        f"{stopwatch.PACKAGE}{scratch / module}",
    )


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
