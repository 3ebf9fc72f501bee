"""Carries out a plan: compile, lay out, prove, and only then replace the output folder."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import msgspec

from litesmith import __version__, delegates
from litesmith.binaries import macho
from litesmith.compile import notices
from litesmith.compile.results import CompiledSlice
from litesmith.core import evidence, manifest, opset, output_folder, targets
from litesmith.core.manifest import PROOF_FOLDER, SYMBOLS_FOLDER, Companion, Manifest, Source
from litesmith.core.plan import Build, Plan
from litesmith.core.targets import Slice
from litesmith.models import locate
from litesmith.platforms import formats
from litesmith.platforms.formats.records import SymbolFile
from litesmith.sources.store import SourceStore
from litesmith.stages import audit, freshness, prove, record
from litesmith.stages.compile import Builder, prepare
from litesmith.system import console, eviction, files
from litesmith.system.cache import Cache
from litesmith.system.errors import BuildError
from litesmith.verify import runner

Slices = Mapping[Slice, CompiledSlice]

_IF_A_MODEL_DIFFERS = (
    "If you have looked into a model's difference and it is harmless, give the reason as "
    "accept-difference in a [[proof]] table. docs/proof.md shows how."
)


def run(plan: Plan, sources: SourceStore) -> Iterator[tuple[Build, Manifest]]:
    """Makes each build of a plan, and yields it once its folder is in place."""
    for build in plan.builds:
        _check_replaceable(build.folder)
    limit = eviction.limit()
    with sources.cache.in_use(), files.temporary_folder() as copies:
        yield from _run(replace(plan, models=locate.snapshot_models(plan.models, copies)), sources)
        eviction.keep_under(sources.cache, limit)


def _run(plan: Plan, sources: SourceStore) -> Iterator[tuple[Build, Manifest]]:
    subjects = record.subjects(plan)
    with files.temporary_folder() as recorded, ExitStack() as lock:
        # It is held until the last target is compiled, so that a second build waits only once.
        builder = prepare(plan, sources, lock)
        conformance = record.run(recorded, subjects, builder)
        for build in plan.builds:
            with files.replacing_folder(build.folder) as folder:
                (folder / PROOF_FOLDER).mkdir()
                for path in recorded.iterdir():
                    shutil.copyfile(path, folder / PROOF_FOLDER / path.name)
                with console.group(f"Compiling {build.target.name}"):
                    slices = {s: builder.compile(build, s) for s in build.target.slices}
                    _lay_out(build, folder, slices, builder)
                if build is plan.builds[-1]:
                    lock.close()
                described = _describe(build, folder, slices, builder)
                unproved = msgspec.structs.replace(described, conformance=conformance)
                result = _prove_and_audit(plan, folder, unproved, sources.cache)
                _check_replaceable(build.folder)  # A file may have been saved there meanwhile.
            yield build, result


def _check_replaceable(folder: Path) -> None:
    programs = (program for item in delegates.REGISTRY for program in item.proof_programs)
    output_folder.check_replaceable(folder, programs)


def _lay_out(build: Build, folder: Path, slices: Slices, builder: Builder) -> None:
    """Writes a build's files, with the slices of each library joined."""
    target, first = next(iter(slices.items()))
    for name in first.libraries:
        images = [compiled.libraries[name].image for compiled in slices.values()]
        files.put(folder / "lib" / name, macho.joined(images))
        if symbols := _symbol_files(slices, name):
            for path, content in formats.of_target(target).symbol_files(name, symbols).items():
                files.put(folder / SYMBOLS_FOLDER / path, content)
    if archives := [item.static_library for item in slices.values() if item.static_library]:
        files.put(folder / "lib" / targets.STATIC_LIBRARY, macho.joined(archives))
    if first.import_library:
        files.put(folder / "lib" / targets.IMPORT_LIBRARY, first.import_library)
    for name, content in first.headers.items():
        files.put(folder / "include" / name, content)
    trees = builder.trees_for(build)
    text = notices.text(trees, _fetched(slices), builder.drivers[target].licences)
    files.put(folder / manifest.NOTICES, text.encode())
    for name, program in first.programs.items():
        files.put(folder / PROOF_FOLDER / name, program)
    for item, compiled in slices.items():
        for library, program in compiled.runners.items():
            files.put(folder / PROOF_FOLDER / runner.file_name(item, library), program)


def _symbol_files(slices: Slices, library: str) -> list[SymbolFile]:
    return [found for item in slices.values() if (found := item.libraries[library].symbols)]


def _fetched(slices: Slices) -> dict[Source, str]:
    return {source: text for item in slices.values() for source, text in item.fetched.items()}


def _describe(build: Build, folder: Path, slices: Slices, builder: Builder) -> Manifest:
    """The manifest of a build that has been laid out, and not yet proved."""
    plan, (target, first) = builder.plan, next(iter(slices.items()))
    names = [name for name in files.walk(folder) if not name.startswith(f"{PROOF_FOLDER}/")]
    symbols = tuple(name for name in names if name.startswith(f"{SYMBOLS_FOLDER}/"))
    shipped = (name for name in names if name not in symbols)
    in_models = opset.merge(model.ops() for model in plan.models)
    unrun = {*plan.runtime.builtin, *plan.runtime.custom} - {*in_models.builtin, *in_models.custom}
    libraries = {
        name: Companion(item.exports, item.minimum_os) for name, item in first.libraries.items()
    }
    core, trees = libraries.pop(target.library), builder.trees_for(build)
    return Manifest(
        litesmith=__version__,
        version=plan.settings.version,
        tensorflow=plan.catalog.tensorflow,
        target=build.target.name,
        xnnpack=plan.settings.xnnpack,
        evidence="inspected",
        proofs=evidence.proofs_still_true(build, folder),
        files=tuple(manifest.describe(folder, name) for name in shipped),
        sizes={item.name: compiled.sizes for item, compiled in slices.items() if compiled.sizes},
        toolchain=builder.tools.versions | builder.drivers[target].versions | first.tools,
        sources=(
            *(msgspec.convert(tree, Source, from_attributes=True) for tree in trees.values()),
            *_fetched(slices),
        ),
        ops=msgspec.structs.replace(plan.runtime, custom=plan.runtime.custom | plan.delegate_ops),
        exports=core.exports,
        minimum_os=core.minimum_os,
        delegates=build.features.delegate_names(),
        companions=libraries,
        kernels="litesmith" if build.features.kernels.use_litesmith_kernels else "stock",
        cpu=build.features.kernels.oldest_cpus,
        newest_cpu=build.features.kernels.newest_cpus,
        symbols=symbols,
        build_ids={
            name: tuple(item.build_id for item in _symbol_files(slices, name))
            for name, library in first.libraries.items()
            if library.symbols
        },
        unrun_ops=tuple(sorted(unrun)) if plan.runtime.tailored else (),
        kernel_families={
            item.name: compiled.kernel_families
            for item, compiled in slices.items()
            if compiled.kernel_families
        },
        made_from=freshness.digests(plan.settings),
        kept_tensors=plan.settings.keep_tensors,
        delegate_options=delegates.options_by_name(build.features),
    )


def _prove_and_audit(plan: Plan, folder: Path, unproved: Manifest, cache: Cache) -> Manifest:
    """Proves and audits a build. One that fails is kept in the cache, and raises."""
    with console.group(f"Proving {unproved.target}"):
        result, complaints = prove.check(
            folder, unproved, plan.catalog, require_run=plan.settings.require_run, reuse_proofs=True
        )
    complaints += audit.errors([folder], plan.settings)
    if not complaints:
        return result
    kept = cache.area("rejected") / result.target
    with files.replacing_folder(kept) as copy:
        shutil.copytree(folder, copy, dirs_exist_ok=True)
    remedies = [f"The output folder is unchanged. The rejected build is in {kept}"]
    if any(run.outcome == "failed" and not run.exit_code for p in result.proofs for run in p.runs):
        remedies.append(_IF_A_MODEL_DIFFERS)
    for delegate in delegates.of_build(result):
        own = (proof for proof in result.proofs if proof.delegate == delegate.name)
        if delegate.failure_advice and manifest.failures(own):
            remedies.append(delegate.failure_advice)
    cause = "\n".join([f"The {result.target} build failed its checks:", *complaints])
    raise BuildError(cause, "\n".join(remedies))
