"""Builds Arm NN for one slice, by `toolchains/armnn.toml`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

import msgspec

from litesmith import armnn, documents, files, resources
from litesmith.compile import builtins, compute_library, link, recipe
from litesmith.compile.interface import Interface
from litesmith.compile.library import Extras, Library, Request
from litesmith.compile.ninja import Runner, Step
from litesmith.compile.pool import File, Pool
from litesmith.compile.recipe import ByTrait, Group, Profile
from litesmith.documents import Record
from litesmith.workspace import Trees

_COMPUTE_LIBRARY = "compute-library"
_PLUGIN = ("tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate")
_BEHIND_PLUGIN = ("ArmnnSmithCreateDelegate", "ArmnnSmithDestroyDelegate")
_BACKEND = ("BackendFactory", "GetBackendId", "GetVersion")


class _Profile(Profile, frozen=True):
    extends: str = ""
    """An earlier profile, whose includes and flags come first."""


class _Table(Record, frozen=True):
    exports: tuple[str, ...]
    headers: ByTrait
    cxx_flags: tuple[str, ...]
    compute_library_kernels: tuple[str, ...]
    profile: dict[str, _Profile]
    group: tuple[Group, ...]


def build(request: Request, trees: Trees, runner: Runner) -> Extras:
    target = request.target
    pool = Pool(runner, trees, target, request.catalog.tensorflow, _recipe())
    steps: dict[str, list[Step]] = defaultdict(list)
    for file in _files(pool):
        steps[file.group.part].append(_step(pool, file))
    exports = _table().exports
    if "armnn-delegate" in target.features:
        steps["library"].append(_glue(pool, "delegate.cc", "armnn-tflite"))
        steps["plugin"].append(_glue(pool, "plugin.c", "plain"))
        exports += _BEHIND_PLUGIN
    if not target.sdk:
        steps["library"].append(builtins.step(pool))
    runner.run([step for part in steps.values() for step in part])
    objects = {part: [step.output for step in each] for part, each in steps.items()}

    core = _linked(pool, armnn.LIBRARY, objects["library"], exports)
    on_core = f"{runner.generated({armnn.LIBRARY: core.image})}/{armnn.LIBRARY}"
    libraries = {armnn.LIBRARY: core}
    for part, name, functions in (
        ("plugin", armnn.PLUGIN, _PLUGIN),
        ("sample", armnn.SAMPLE_BACKEND, _BACKEND),
    ):
        if part in objects:
            libraries[name] = _linked(pool, name, [*objects[part], on_core], functions)

    headers = _headers(pool)
    programs = {armnn.PROBE: [_probe(pool, headers), on_core]}
    if "tests" in objects:
        # They catch Arm NN's exceptions, and so have it inside. Its optimised copies come first.
        programs[armnn.UNIT_TESTS] = objects["library"] + objects["tests"]
    links = {name: link.program(pool, name, each, cxx=True) for name, each in programs.items()}
    runner.run([*links.values()])
    images = {name: runner.path(step).read_bytes() for name, step in links.items()}
    return Extras(libraries, headers, images)


@cache
def _table() -> _Table:
    return documents.bundled("armnn.toml", _Table)


def _recipe() -> recipe.Recipe:
    """The runtime's, with these profiles too."""
    profiles: dict[str, Profile] = {}
    for name, own in _table().profile.items():
        base = profiles[own.extends] if own.extends else Profile(())
        profiles[name] = Profile(
            includes=base.includes + own.includes,
            flags={
                trait: base.flags.get(trait, ()) + own.flags.get(trait, ())
                for trait in base.flags | own.flags
            },
            cxx_flags={"all": _table().cxx_flags},
            precompiled=own.precompiled,
            tensorflow_version=base.tensorflow_version or own.tensorflow_version,
        )
    return msgspec.structs.replace(recipe.load(), profile=recipe.load().profile | profiles)


def _files(pool: Pool) -> list[File]:
    @cache
    def names(source: str) -> list[str]:
        root = pool.trees[source].path
        if source != _COMPUTE_LIBRARY:
            return files.walk(root)
        return compute_library.sources(root, pool.target.features, _table().compute_library_kernels)

    found = [
        File(group.source, name, group)
        for group in _table().group
        if recipe.applies(group.when, pool.target) and recipe.select(group.files, pool.target)
        for name in recipe.matching(group.files, pool.target, names(group.source))
    ]
    return list(dict.fromkeys(found))  # A file belongs to the first group that has it.


def _step(pool: Pool, file: File) -> Step:
    extra: list[str] = []
    if file.source == _COMPUTE_LIBRARY:
        root = pool.trees[file.source].path
        extra += compute_library.version(root)
        if embedded := compute_library.embedded(root, pool.read(file)):
            extra.append(f"-I{pool.runner.generated(embedded)}")
    is_test = file.group.part == "tests"
    if is_test and not {*armnn.ACCELERATED}.isdisjoint(pool.target.features):
        includes = _table().profile["armnn-accelerated"].includes
        extra = [f"-I{pool.location(name)}" for name in includes]
    # Tests take far longer to compile than to run.
    optimise = "-O2" if file.group.speed else "-O0" if is_test else "-Os"
    path = pool.location(f"{file.source}/{file.name}")
    return pool.compile(path, file.group.profile, extra, optimise)


def _glue(pool: Pool, name: str, profile: str) -> Step:
    return pool.compile(f"{pool.glue([f'armnn/{name}'])}/armnn/{name}", profile)


def _linked(pool: Pool, name: str, inputs: Sequence[str], exports: tuple[str, ...]) -> Library:
    public = Interface((), {}, tuple(sorted(exports)))
    step = link.library(pool, inputs, public, name, finds_others=name != armnn.LIBRARY)
    pool.runner.run([step])
    return Library(pool.runner.path(step).read_bytes(), public.functions, pool.target.minimum_os)


def _headers(pool: Pool) -> dict[str, bytes]:
    root = pool.trees["armnn"].path
    names = recipe.matching(_table().headers, pool.target, files.walk(root))
    return {name.removeprefix("include/"): (root / name).read_bytes() for name in names}


def _probe(pool: Pool, headers: Mapping[str, bytes]) -> str:
    """Compiled against the headers that ship, as a user's program would be."""
    source = (resources.TOOLCHAINS / "armnn_probe.cc").read_bytes()
    folder = pool.runner.generated({"probe.cc": source, **headers})
    flags = [f"-I{folder}", "-fvisibility=default", *_table().cxx_flags]
    step = pool.compile(f"{folder}/probe.cc", "plain", flags)
    pool.runner.run([step])
    return step.output
