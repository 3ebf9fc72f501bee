"""Carries out a plan: compile, lay out, prove, and only then replace the output folder."""

import filecmp
import functools
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from litesmith import __version__, console, files, manifest, resources, targets
from litesmith.compile import library, macho, notices, toolchain
from litesmith.compile.library import Built, Request
from litesmith.compile.ninja import Runner
from litesmith.compile.toolchain import Toolchain
from litesmith.errors import BuildError, InputError
from litesmith.manifest import PROOF_FOLDER, Manifest, Proof
from litesmith.models import locate
from litesmith.plan import Build, Plan
from litesmith.stages import auditing, proving, sources
from litesmith.targets import Slice
from litesmith.verify import cases, prove
from litesmith.workspace import Cache, Trees

# A proof's files, and what file managers leave behind.
_DISPOSABLE = re.compile(
    rf"{PROOF_FOLDER}/(\d+\.\w+|cases\.json|runner-[\w.]+)|(.*/)?(\.DS_Store|\._.*|Thumbs\.db)"
)

T = TypeVar("T")


def run(plan: Plan, cache: Cache) -> Iterator[tuple[Build, Manifest]]:
    for build in plan.builds:
        _check_replaceable(build.folder)
    tools = toolchain.find()
    trees = sources.prepare(plan.settings, cache)
    models = (
        plan.models
        if plan.runtime.tailored
        else locate.load([resources.EXAMPLE_MODEL], plan.catalog)
    )

    def compile_with(builder: Callable[[Request, Trees, Runner], T], target: Slice) -> T:
        log = cache.area("logs") / f"{target.name}.log"
        log.unlink(missing_ok=True)
        request = Request(target, plan.catalog, plan.runtime, plan.settings.xnnpack)
        jobs = plan.settings.jobs or toolchain.default_jobs()
        with console.progress(f"Compiling {target.name}") as progress:
            return builder(request, trees, Runner(cache, tools, jobs, log, progress))

    @functools.cache
    def lender() -> Path:
        with cache.locked():
            return compile_with(library.build_lender, targets.host())

    with tempfile.TemporaryDirectory(prefix="litesmith-") as recorded:
        cases.record(Path(recorded), models, xnnpack=plan.settings.xnnpack, lender=lender)
        for build in plan.builds:
            with files.replacing_folder(build.folder) as folder:
                (folder / PROOF_FOLDER).mkdir()
                for path in Path(recorded).iterdir():
                    shutil.copyfile(path, folder / PROOF_FOLDER / path.name)
                with cache.locked():
                    slices = {s: compile_with(library.build, s) for s in build.target.slices}
                    _lay_out(folder, slices, trees, tools)
                unproved = _describe(plan, build, folder, slices, trees, tools)
                result = _checked(plan, folder, unproved, cache)
            yield build, result


def _check_replaceable(folder: Path) -> None:
    """A build replaces its whole folder, so that folder must hold nothing of the user's."""
    if not folder.exists():
        return
    ours = {manifest.NAME}
    if (folder / manifest.NAME).is_file():
        ours |= {file.path for file in manifest.read(folder).files}
    names = files.walk(folder) if folder.is_dir() else [folder.name]
    for name in names:
        if name not in ours and not _DISPOSABLE.fullmatch(name):
            raise InputError(
                f"{folder} holds {name}, which Litesmith did not make and a build would delete.",
                "Move it, or choose another --out.",
            )


def _lay_out(folder: Path, slices: dict[Slice, Built], trees: Trees, tools: Toolchain) -> None:
    target, built = next(iter(slices.items()))
    images = [result.library for result in slices.values()]
    files.put(folder / "lib" / target.library, macho.joined(images) if images[1:] else images[0])
    if built.import_library:
        files.put(folder / "lib" / targets.IMPORT_LIBRARY, built.import_library)
    for name, content in built.interface.headers.items():
        files.put(folder / "include" / name, content)
    files.put(folder / manifest.NOTICES, notices.text(trees, tools.licences(target)).encode())
    for item, result in slices.items():
        files.put(folder / PROOF_FOLDER / prove.runner_name(item), result.prover)


def _describe(
    plan: Plan,
    build: Build,
    folder: Path,
    slices: dict[Slice, Built],
    trees: Trees,
    tools: Toolchain,
) -> Manifest:
    shipped = (name for name in files.walk(folder) if not name.startswith(f"{PROOF_FOLDER}/"))
    return Manifest(
        litesmith=__version__,
        version=plan.settings.version,
        tensorflow=plan.catalog.tensorflow,
        target=build.target.name,
        xnnpack=plan.settings.xnnpack,
        evidence="inspected",
        proofs=_proofs_still_true(build.folder, folder),
        files=tuple(manifest.describe(folder, name) for name in shipped),
        sizes={item.name: built.sizes for item, built in slices.items() if built.sizes},
        toolchain=tools.versions,
        sources=tuple(
            msgspec.convert(tree, manifest.Source, from_attributes=True) for tree in trees.values()
        ),
        ops=plan.runtime,
        exports=slices[build.target.slices[0]].interface.functions,
    )


def _proofs_still_true(previous: Path, folder: Path) -> tuple[Proof, ...]:
    """The last build's proofs, if its library, runner, models and expected outputs are these."""
    same = all(
        (previous / name).is_file() and filecmp.cmp(previous / name, folder / name, shallow=False)
        for name in files.walk(folder)
    )
    proofs = manifest.read(previous).proofs if same and (previous / manifest.NAME).exists() else ()
    return () if manifest.failures(proofs) else proofs


def _checked(plan: Plan, folder: Path, unproved: Manifest, cache: Cache) -> Manifest:
    result, complaints = proving.check(
        folder, unproved, require_run=plan.settings.require_run, trust=True
    )
    complaints += auditing.errors([folder], plan.settings)
    if complaints:
        kept = cache.area("rejected") / result.target
        with files.replacing_folder(kept) as copy:
            shutil.copytree(folder, copy, dirs_exist_ok=True)
        raise BuildError(
            "\n".join([f"The {result.target} build failed its checks:", *complaints]),
            f"The output folder is unchanged. The rejected build is in {kept}",
        )
    return result
