"""Benchmarks this machine's builds on models."""

import compileall
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from litesmith import delegates
from litesmith.bench import c_api, side_by_side, timing
from litesmith.bench.side_by_side import Contender, Measurement, Method, Profile
from litesmith.core import manifest, targets
from litesmith.core.catalog import Catalog
from litesmith.core.graph import Model
from litesmith.core.manifest import Manifest
from litesmith.core.settings import Settings
from litesmith.models import check, locate
from litesmith.packages.wheel import project as wheel_project
from litesmith.run import launch
from litesmith.stages import prove
from litesmith.system import archive, console, documents, files
from litesmith.system.errors import BuildError, InputError, MissingToolError
from litesmith.verify import reference
from litesmith.verify.prove import ProofRequest
from litesmith.verify.tensor_file import Call


@dataclass(frozen=True)
class Subjects:
    """The models to time, each with its inputs, and this machine's builds by their labels."""

    models: Sequence[tuple[Model, Call]]
    builds: Mapping[str, tuple[Path, Manifest]]
    catalog: Catalog


def subjects(
    paths: Sequence[str],
    outs: Sequence[Path],
    shapes: Mapping[str, tuple[int, ...]],
    catalog: Catalog,
) -> Subjects:
    """Reads the models and each output folder's build, which must be able to run them."""
    models = locate.load(paths, catalog)
    builds = dict(pair for out in outs for pair in _for_this_machine(out))
    for folder, built in builds.items():
        for model in models:
            if problems := check.model_problems(model, built.ops):
                raise BuildError(f"{model.path} does not run on {folder}. {problems[0]}")
    names = [tensor.name for model in models for tensor in model.subgraphs[0].inputs]
    for name in shapes:
        if name not in names:
            raise InputError(f"No model has the input {name!r}.", documents.suggest(name, names))
    labels = [_label(built) for built in builds.values()]
    if len({*labels}) < len(labels):
        labels = [str(folder) for folder in builds]
    return Subjects(
        [(model, side_by_side.inputs_for(model, shapes)) for model in models],
        dict(zip(labels, builds.items(), strict=True)),
        catalog,
    )


def compare(
    timed: Subjects, method: Method, *, as_wheel: bool, weight_cache: bool = False
) -> list[Measurement]:
    """Times each model on each build, on OpenVINO if that is installed, and on the peer."""
    if reference.name() is None:
        raise MissingToolError(
            f"{reference.PACKAGE} is not installed.", "Use a machine that Google has a wheel for."
        )
    measurements = []
    with files.temporary_folder() as scratch:
        contenders, on_delegates = [], []
        for label, (folder, built) in (_only_native(timed) if as_wheel else timed.builds).items():
            if as_wheel:
                contenders.append(_wheel(label, folder, built, scratch))
                if weight_cache:  # The latency is measured first, and fills it.
                    runtime = f"{contenders[-1].runtime}{c_api.SEPARATOR}{scratch / 'weights'}"
                    contenders.append(
                        Contender(f"{label}, weight cache", contenders[-1].size, runtime)
                    )
            else:
                contenders.append(_library(label, folder, built))
                on_delegates += _on_delegates(contenders[-1], folder, built, timed.catalog)
        contenders += on_delegates
        if not as_wheel and (openvino := side_by_side.openvino()):
            contenders.append(openvino)
        contenders.append(side_by_side.peer(as_package=as_wheel))
        with console.progress("Timing models") as progress:
            for done, (model, call) in enumerate(timed.models):
                progress(done, len(timed.models))
                measurements += side_by_side.measure(model, call, contenders, method)
    return measurements


def profile(timed: Subjects, method: Method) -> list[Profile]:
    """Times each op of each model, on each build."""
    return [
        side_by_side.profile(model, call, _library(label, folder, built), method)
        for model, call in timed.models
        for label, (folder, built) in _only_native(timed).items()
    ]


def _library(label: str, folder: Path, built: Manifest) -> Contender:
    path = (folder / "lib" / targets.named(built.target).library).resolve()
    return Contender(label, path.stat().st_size, str(path))


def _on_delegates(
    core: Contender, folder: Path, built: Manifest, catalog: Catalog
) -> list[Contender]:
    host = targets.host()
    return [
        contender
        for delegate in delegates.of_build(built)
        for contender in delegate.contenders(
            ProofRequest(folder, built, host, launch.find(host), catalog), core
        )
    ]


def _wheel(label: str, folder: Path, built: Manifest, scratch: Path) -> Contender:
    """Packs and installs a build, under a name of its own so that several can be loaded."""
    module = f"runtime_{files.short_digest(label)}"
    settings = Settings(sections=(wheel_project.WheelSettings(name=module),))
    packed = scratch / f"{module}.whl"
    wheel_project.write_wheel(settings, folder, built, packed)
    members = archive.walk(packed)
    for name, content in members.items():
        files.put(scratch / name, content)
    compileall.compile_dir(scratch / module, quiet=1)  # As pip would.
    return Contender(
        f"{label} ({console.size(packed.stat().st_size)} wheel)",
        sum(map(len, members.values())),
        f"{timing.PACKAGE}{scratch / module}",
    )


def _for_this_machine(out: Path) -> list[tuple[Path, Manifest]]:
    """An output folder's first native build, and any for WebAssembly."""
    native, hosted = [], []
    for folder in manifest.built_folders(out):
        built = prove.intact(folder)
        if targets.host() in targets.named(built.target).slices:
            native.append((folder, built))
        elif _is_hosted(built):
            hosted.append((folder, built))
    if not native and not hosted:
        raise InputError(f"{out} has no build for {targets.host().name}.", "Run `litesmith build`.")
    return native[:1] + hosted


def _is_hosted(built: Manifest) -> bool:
    return targets.named(built.target).os.is_loaded_by_host


def _only_native(timed: Subjects) -> dict[str, tuple[Path, Manifest]]:
    native = {label: pair for label, pair in timed.builds.items() if not _is_hosted(pair[1])}
    if not native:
        raise InputError(
            "WebAssembly has no wheel and no profiler.", "Leave out --wheel and --ops."
        )
    return native


def _label(built: Manifest) -> str:
    label = "tailored" if built.ops.tailored else "full"
    if _is_hosted(built):
        label += f", {built.target}"
    if not built.xnnpack:
        label += ", no XNNPACK"
    elif built.kernels == "stock" and targets.host().arch == "x86_64":
        label += ", stock kernels"
    if built.cpu:
        label += f", {' and '.join(built.cpu)}"
    return label
