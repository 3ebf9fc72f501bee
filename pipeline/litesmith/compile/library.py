"""Builds one slice: its libraries, their headers, and the programs that prove them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from litesmith import macho, resources, targets
from litesmith.catalog import Catalog
from litesmith.compile import (
    builtins,
    closure,
    custom,
    interface,
    link,
    opengl,
    recipe,
    resolver,
    schema,
    sizes,
)
from litesmith.compile.interface import Interface
from litesmith.compile.ninja import Runner, Step
from litesmith.compile.pool import File, Pool
from litesmith.compile.tailor import Tailor
from litesmith.opset import Support
from litesmith.targets import Slice
from litesmith.workspace import Trees

_NATIVE_METHOD = re.compile(r"\b(Java_\w+)\(")


@dataclass(frozen=True)
class Request:
    target: Slice
    catalog: Catalog
    ops: Support
    xnnpack: bool


@dataclass(frozen=True)
class Library:
    image: bytes
    exports: tuple[str, ...]
    minimum_os: str


@dataclass(frozen=True)
class Extras:
    """What a delegate adds to a build, each by its file name."""

    libraries: Mapping[str, Library]
    headers: Mapping[str, bytes]
    programs: Mapping[str, bytes] = field(default_factory=dict)
    """For the proof."""


@dataclass(frozen=True)
class Built:
    libraries: Mapping[str, Library]
    """By file name."""
    provers: Mapping[str, bytes]
    """By the name of the library that each runs."""
    import_library: bytes | None
    headers: Mapping[str, bytes]
    sizes: dict[str, int]
    tools: dict[str, str] = field(default_factory=dict)
    """The versions of any that are not the toolchain's."""
    programs: Mapping[str, bytes] = field(default_factory=dict)

    def including(self, extras: Extras) -> "Built":
        return replace(
            self,
            libraries={**self.libraries, **extras.libraries},
            headers={**self.headers, **extras.headers},
            programs={**self.programs, **extras.programs},
        )


def build(request: Request, trees: Trees, runner: Runner) -> Built:
    target = request.target
    # Without the GPU delegate's files, the core is the same library whether it is built or not.
    core = msgspec.structs.replace(target, features=tuple(f for f in target.features if f != "gpu"))
    pool = Pool(runner, trees, core, request.catalog.tensorflow)
    public = _interface(pool, xnnpack=request.xnnpack)
    interfaces = {target.library: public}
    if "jni" in target.features:
        functions = (*_native_methods(pool, "JNI"), *public.functions)
        interfaces[targets.JNI_LIBRARY] = replace(public, functions=functions)
    glue, users = _op_table(pool, request, "resolver.cc")
    objects = {
        name: _closure(pool, request, [glue], users, each) for name, each in interfaces.items()
    }
    links = {name: link.library(pool, [*objects[name]], interfaces[name], name) for name in objects}
    runner.run([*links.values()])
    libraries = {
        name: Library(_finished(pool, step, name), interfaces[name].functions, target.minimum_os)
        for name, step in links.items()
    }
    by_object = sizes.by_object(runner.printed(links[target.library]))
    parts = sizes.by_part(by_object, objects[target.library], len(libraries[target.library].image))
    return _with_provers(pool, libraries, public, parts)


def adopt(request: Request, trees: Trees, runner: Runner, made: Mapping[str, Library]) -> Built:
    """Gives upstream's build of the runtime its headers and provers."""
    pool = Pool(runner, trees, request.target, request.catalog.tensorflow)
    headers = [name for name in recipe.load().headers if not name.startswith(interface.OURS)]
    public = interface.read([trees["tensorflow"].path], headers)
    exports = made[request.target.library].exports
    return _with_provers(pool, made, replace(public, functions=exports), {})


def build_lender(request: Request, trees: Trees, runner: Runner) -> Path:
    """A plug-in that gives the reference runtime the request's custom ops."""
    request = replace(request, ops=msgspec.structs.replace(request.ops, builtin={}), xnnpack=False)
    pool = Pool(runner, trees, request.target, request.catalog.tensorflow)
    public = Interface((), {}, ("tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"))
    glue, users = _op_table(pool, request, "lender.cc")
    objects = _closure(pool, request, [glue], users, public)
    library = link.library(pool, list(objects), public, pool.target.library)
    runner.run([library])
    return runner.path(library)


def companions(request: Request, trees: Trees, runner: Runner) -> Extras:
    """The recipe's other libraries."""
    target = request.target
    pool = Pool(runner, trees, target, request.catalog.tensorflow)
    libraries: dict[str, Library] = {}
    headers: dict[str, bytes] = {}
    for item in (item for item in recipe.load().companion if recipe.applies(item.when, target)):
        exports = [
            *recipe.select(item.exports, target),
            *_native_methods(pool, item.native_methods),
        ]
        exports += libraries[target.shared(item.extends)].exports if item.extends else ()
        roots = [trees[name].path for name in ("tensorflow-extras", "tensorflow")]
        public = interface.read(roots, recipe.select(item.headers, target))
        public, name = replace(public, functions=tuple(sorted(exports))), target.shared(item.stem)
        glue = [opengl.loader(pool)] if target.family == "linux" else []
        step = link.library(pool, [*_closure(pool, request, glue, [], public)], public, name)
        runner.run([step])
        libraries[name] = Library(_finished(pool, step, name), public.functions, target.minimum_os)
        headers |= public.headers
    return Extras(libraries, headers)


def _native_methods(pool: Pool, part: str) -> list[str]:
    sources = (pool.read(file) for file in pool.files if file.group.part == part)
    return sorted({name for text in sources for name in _NATIVE_METHOD.findall(text)})


def _interface(pool: Pool, *, xnnpack: bool) -> Interface:
    rules = recipe.load()
    names = [*rules.headers, *(rules.xnnpack_headers if xnnpack else ())]
    names += recipe.select(rules.feature_headers, pool.target)
    return interface.read([pool.trees["tensorflow"].path], names)


def _op_table(pool: Pool, request: Request, main: str) -> tuple[Step, Sequence[str]]:
    """The step that compiles it into `main`, and the objects of the user's own ops."""
    catalog, users = custom.build(pool, request.catalog, request.ops.custom)
    table = {"selected_ops.inc": resolver.source(catalog, request.ops, xnnpack=request.xnnpack)}
    glue = pool.compile(f"{pool.glue([main, 'op_table.h'], table)}/{main}", "tflite")
    return glue, users


def _closure(
    pool: Pool, request: Request, glue: list[Step], users: Sequence[str], public: Interface
) -> dict[str, str]:
    """The objects in link order, each with its line in the size report."""
    rules, runner = recipe.load(), pool.runner
    replacements = recipe.select(rules.replacements, pool.target)
    glue = [*glue, *(pool.compile(f"{pool.glue([name])}/{name}", "plain") for name in replacements)]
    glue += (pool.step(file) for file in pool.files if file.group.always)
    host = Pool(runner, pool.trees, targets.host(), request.catalog.tensorflow)
    # The schema tool is not needed yet, but other cores are idle while headers are precompiled.
    support = [] if pool.target.sdk else [builtins.step(pool)]
    runner.run([*glue, *support] + (schema.tool_steps(host) if request.xnnpack else []))
    # The same header with XNNPACK and without, so that both kinds of build share their objects.
    visibility = runner.generated(_interface(pool, xnnpack=True).visibility_files())

    tailor = Tailor(pool, request.catalog, request.ops)

    def step_for(file: File) -> Step:
        extra = []
        if file.group.exports:
            extra += [f"-I{visibility}", "-include", "visibility.h"]
        if file.group.schema:
            extra.append(f"-I{schema.include_folder(host, rules.xnnpack_schema)}")
        if file.group.jni:
            extra += _jni_includes(pool)
        return pool.step(file, extra, tailor.text(file))

    roots = [*(step.output for step in glue), *users]
    objects = closure.resolve(pool, roots, public.functions, step_for)
    parts = {item.path: _part(item.file, tailor) for item in objects}
    return parts | {step.output: sizes.LANGUAGE_RUNTIME for step in support}


def _jni_includes(pool: Pool) -> Sequence[str]:
    folders = [pool.location("tensorflow-extras")]
    if not pool.target.sdk and (jdk := pool.runner.toolchain.jdk):  # The NDK has its own jni.h.
        folders += [str(path.parent) for path in sorted(jdk.glob("include/**/jni*.h"))]
    return [f"-I{folder}" for folder in dict.fromkeys(folders)]


def _part(file: File | None, tailor: Tailor) -> str:
    if file is None:
        return "op table and your own ops"
    return f"op {', '.join(ops)}" if (ops := tailor.ops_in(file)) else file.group.part


def _finished(pool: Pool, step: Step, name: str) -> bytes:
    image = pool.runner.path(step).read_bytes()
    if pool.target.system == "macos":
        image = macho.repaired(image)
    return macho.signed(image, name) if pool.target.family == "apple" else image


def _with_provers(
    pool: Pool, libraries: Mapping[str, Library], public: Interface, parts: dict[str, int]
) -> Built:
    """Compiled against the headers that ship and no others, which shows that they are complete."""
    runner = pool.runner
    source = (resources.TOOLCHAINS / "runner.c").read_bytes()
    folder = runner.generated({"runner.c": source, **public.headers})
    code = pool.compile(f"{folder}/runner.c", "plain", [f"-I{folder}"])
    imports = link.import_library(pool, public) if pool.target.system == "windows" else None
    runner.run([code, imports] if imports else [code])
    programs = {}
    for name, library in libraries.items():
        linked = imports.output if imports else f"{runner.generated({name: library.image})}/{name}"
        programs[name] = link.program(pool, "runner", [code.output, linked])
    runner.run([*programs.values()])
    return Built(
        libraries=libraries,
        provers={name: runner.path(step).read_bytes() for name, step in programs.items()},
        import_library=runner.path(imports).read_bytes() if imports else None,
        headers=public.headers,
        sizes=parts,
    )
