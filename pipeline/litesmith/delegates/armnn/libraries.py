"""Builds Arm NN for one slice, by `recipe.toml`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from litesmith.compile import library
from litesmith.compile.interface import PLUGIN_FUNCTIONS, Interface
from litesmith.compile.linking import link
from litesmith.compile.objects import recipe
from litesmith.compile.objects.compiler import Compiler, CompileRequest, File
from litesmith.compile.objects.recipe import ByTrait, Group, Profile
from litesmith.compile.results import DelegateFiles, Library
from litesmith.delegates.armnn import compute_library, parts
from litesmith.delegates.armnn.parts import Parts
from litesmith.system import documents, files, resources
from litesmith.system.documents import Record
from litesmith.toolchain.ninja import Step

_COMPUTE_LIBRARY = "compute-library"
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


def build(request: CompileRequest, chosen: Parts) -> DelegateFiles:
    """Compiles and links the chosen parts, and the programs that prove them."""
    ninja = request.ninja
    compiler = Compiler(request, _recipe())
    steps: dict[str, list[Step]] = defaultdict(list)
    for file in _files(compiler, chosen):
        steps[file.group.part].append(_step(compiler, file, chosen))
    exports = _table().exports
    if chosen.delegate:
        steps["library"].append(compiler.binding("armnn/delegate.cc", "armnn-tflite"))
        steps["plugin"].append(compiler.binding("armnn/plugin.c", "plain"))
        exports += _BEHIND_PLUGIN
    steps["library"] += compiler.driver.support(ninja)
    ninja.run([step for part in steps.values() for step in part])
    objects = {part: [step.output for step in each] for part, each in steps.items()}

    core = _linked(compiler, parts.LIBRARY, objects["library"], exports)
    on_core = f"{ninja.generated({parts.LIBRARY: core.image})}/{parts.LIBRARY}"
    libraries = {parts.LIBRARY: core}
    for part, name, functions in (
        ("plugin", parts.PLUGIN, PLUGIN_FUNCTIONS),
        ("sample", parts.SAMPLE_BACKEND, _BACKEND),
    ):
        if part in objects:
            libraries[name] = _linked(compiler, name, [*objects[part], on_core], functions)

    headers = _headers(compiler)
    programs = {parts.PROBE: [_probe(compiler, headers), on_core]}
    if "tests" in objects:
        # They catch Arm NN's exceptions, and so have it inside. Its optimised copies come first.
        programs[parts.UNIT_TESTS] = objects["library"] + objects["tests"]
    links = {name: link.program(compiler, name, each, cxx=True) for name, each in programs.items()}
    ninja.run([*links.values()])
    images = {name: ninja.path(step).read_bytes() for name, step in links.items()}
    return DelegateFiles(libraries, headers, images)


@cache
def _table() -> _Table:
    return documents.read_data(Path(__file__).with_name("recipe.toml"), _Table)


def _recipe() -> recipe.Recipe:
    """The runtime's recipe, with Arm NN's profiles too."""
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
    return recipe.load().extended(profiles)


def _files(compiler: Compiler, chosen: Parts) -> list[File]:
    @cache
    def names(source: str) -> list[str]:
        root = compiler.trees[source].path
        if source != _COMPUTE_LIBRARY:
            return files.walk(root)
        return compute_library.sources(root, chosen.backends, _table().compute_library_kernels)

    found = [
        File(group.source, name, group)
        for group in _table().group
        if compiler.has(group.when) and compiler.select(group.files)
        for name in recipe.matching(group.files, compiler.traits, names(group.source))
    ]
    return list(dict.fromkeys(found))  # A file belongs to the first group that has it.


def _step(compiler: Compiler, file: File, chosen: Parts) -> Step:
    extra: list[str] = []
    if file.source == _COMPUTE_LIBRARY:
        root = compiler.trees[file.source].path
        extra += compute_library.version(root)
        if embedded := compute_library.embedded(root, compiler.read(file)):
            extra.append(f"-I{compiler.ninja.generated(embedded)}")
    is_test = file.group.part == "tests"
    if is_test and not {*parts.ACCELERATED}.isdisjoint(chosen.backends):
        includes = _table().profile["armnn-accelerated"].includes
        extra = [f"-I{compiler.location(name)}" for name in includes]
    optimise = "-Os"
    if file.group.optimise == "O2":
        optimise = "-O2"
    elif is_test:
        optimise = "-O0"  # Tests take far longer to compile than to run.
    path = compiler.location(f"{file.source}/{file.name}")
    return compiler.compile(path, file.group.profile, extra, optimise)


def _linked(
    compiler: Compiler, name: str, inputs: Sequence[str], exports: tuple[str, ...]
) -> Library:
    public, is_core = Interface((), {}, tuple(sorted(exports))), name == parts.LIBRARY
    step = link.library(
        compiler, inputs, public, name, finds_others=not is_core, has_cxx_api=is_core
    )
    return library.finished(compiler, step, public)


def _headers(compiler: Compiler) -> dict[str, bytes]:
    root = compiler.trees["armnn"].path
    names = recipe.matching(_table().headers, compiler.traits, files.walk(root))
    return {name.removeprefix("include/"): (root / name).read_bytes() for name in names}


def _probe(compiler: Compiler, headers: Mapping[str, bytes]) -> str:
    """Compiles the probe against the headers that ship, as a user's program would be."""
    source = (resources.BINDINGS / "c" / "armnn" / "probe.cc").read_bytes()
    folder = compiler.ninja.generated({"probe.cc": source, **headers})
    flags = [f"-I{folder}", "-fvisibility=default", *_table().cxx_flags]
    step = compiler.compile(f"{folder}/probe.cc", "plain", flags, warn=True)
    compiler.ninja.run([step])
    return step.output
