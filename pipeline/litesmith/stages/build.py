"""Carries out a plan: compile, lay out, prove, and only then replace the output folder."""

import filecmp
import functools
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from litesmith import __version__, armnn, files, macho, manifest, resources, targets
from litesmith.compile import notices
from litesmith.compile.library import Built
from litesmith.errors import BuildError, InputError
from litesmith.manifest import PROOF_FOLDER, Companion, Manifest, Proof
from litesmith.models import locate
from litesmith.plan import Build, Plan
from litesmith.stages import auditing, compiling, proving
from litesmith.stages.compiling import Workshop
from litesmith.targets import Slice
from litesmith.verify import cases, prove
from litesmith.workspace import Cache

# A proof's files, and what file managers leave behind.
_DISPOSABLE = re.compile(
    rf"{PROOF_FOLDER}/(\d+\.\w+|cases\.json|(runner|armnn)-[\w.-]+)"
    r"|(.*/)?(\.DS_Store|\._.*|Thumbs\.db)"
)


def run(plan: Plan, cache: Cache) -> Iterator[tuple[Build, Manifest]]:
    for build in plan.builds:
        _check_replaceable(build.folder)
    shop = compiling.prepare(plan, cache)
    models = plan.models
    if not models and not plan.runtime.tailored:
        plain = any({"gpu", armnn.NAME} & {*build.delegates} for build in plan.builds)
        example = resources.DENSE_EXAMPLE_MODEL if plain else resources.EXAMPLE_MODEL
        models = tuple(locate.load([example], plan.catalog))
    with tempfile.TemporaryDirectory(prefix="litesmith-") as recorded:
        lender = functools.cache(shop.lender)
        cases.record(Path(recorded), models, xnnpack=plan.settings.xnnpack, lender=lender)
        for build in plan.builds:
            with files.replacing_folder(build.folder) as folder:
                (folder / PROOF_FOLDER).mkdir()
                for path in Path(recorded).iterdir():
                    shutil.copyfile(path, folder / PROOF_FOLDER / path.name)
                with cache.locked():
                    slices = {s: shop.build(s) for s in build.target.slices}
                    _lay_out(folder, slices, shop)
                unproved = _describe(build, folder, slices, shop)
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


def _lay_out(folder: Path, slices: dict[Slice, Built], shop: Workshop) -> None:
    target, built = next(iter(slices.items()))
    for name in built.libraries:
        images = [result.libraries[name].image for result in slices.values()]
        files.put(folder / "lib" / name, macho.joined(images))
    if built.import_library:
        files.put(folder / "lib" / targets.IMPORT_LIBRARY, built.import_library)
    for name, content in built.headers.items():
        files.put(folder / "include" / name, content)
    text = notices.text(shop.trees_of(target), shop.tools.licences(target))
    files.put(folder / manifest.NOTICES, text.encode())
    for name, program in built.programs.items():
        files.put(folder / PROOF_FOLDER / name, program)
    for item, result in slices.items():
        for name, prover in result.provers.items():
            files.put(folder / PROOF_FOLDER / prove.runner_name(item, name), prover)


def _describe(build: Build, folder: Path, slices: dict[Slice, Built], shop: Workshop) -> Manifest:
    plan, (target, first) = shop.plan, next(iter(slices.items()))
    shipped = (name for name in files.walk(folder) if not name.startswith(f"{PROOF_FOLDER}/"))
    libraries = {
        name: Companion(item.exports, item.minimum_os) for name, item in first.libraries.items()
    }
    core = libraries.pop(target.library)
    return Manifest(
        litesmith=__version__,
        version=plan.settings.version,
        tensorflow=plan.catalog.tensorflow,
        target=build.target.name,
        xnnpack=plan.settings.xnnpack,
        evidence="inspected",
        proofs=_proofs_still_true(build, folder),
        files=tuple(manifest.describe(folder, name) for name in shipped),
        sizes={item.name: built.sizes for item, built in slices.items() if built.sizes},
        toolchain=shop.tools.versions_for(target) | first.tools,
        sources=tuple(
            msgspec.convert(tree, manifest.Source, from_attributes=True)
            for tree in shop.trees_of(target).values()
        ),
        ops=msgspec.structs.replace(plan.runtime, custom=plan.runtime.custom | plan.flex_ops),
        exports=core.exports,
        minimum_os=core.minimum_os,
        delegates=build.delegates,
        companions=libraries,
        armnn=build.armnn,
    )


def _proofs_still_true(build: Build, folder: Path) -> tuple[Proof, ...]:
    """The last build's proofs, if its library, runner, models and expected outputs are these."""
    previous = build.folder
    same = all(
        (previous / name).is_file() and filecmp.cmp(previous / name, folder / name, shallow=False)
        for name in files.walk(folder)
    )
    if not same or not (previous / manifest.NAME).exists():
        return ()
    last = manifest.read(previous)
    if manifest.failures(last.proofs):
        return ()
    return tuple(
        proof
        for proof in last.proofs
        if proof.delegate not in last.delegates
        or (proof.delegate in build.delegates and last.armnn == build.armnn)
    )


def _checked(plan: Plan, folder: Path, unproved: Manifest, cache: Cache) -> Manifest:
    result, complaints = proving.check(
        folder, unproved, require_run=plan.settings.require_run, trust=True
    )
    complaints += auditing.errors([folder], plan.settings)
    if complaints:
        kept = cache.area("rejected") / result.target
        with files.replacing_folder(kept) as copy:
            shutil.copytree(folder, copy, dirs_exist_ok=True)
        remedy = f"The output folder is unchanged. The rejected build is in {kept}"
        if manifest.failures(proof for proof in result.proofs if proof.delegate == armnn.NAME):
            remedy += "\nIf a model is not meant for Arm NN, name it in armnn.skip-models."
        raise BuildError(
            "\n".join([f"The {result.target} build failed its checks:", *complaints]), remedy
        )
    return result
