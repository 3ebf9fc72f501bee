"""Builds the core runtime for one slice: its libraries, headers, and the runners that prove it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from litesmith.compile import custom, interface, library
from litesmith.compile.interface import PLUGIN_FUNCTIONS, Interface
from litesmith.compile.linking import link, sizes, static
from litesmith.compile.objects.compiler import Compiler, CompileRequest
from litesmith.compile.objects.recipe import MICROKERNELS
from litesmith.compile.results import CompiledSlice, Library
from litesmith.compile.tailoring import resolver
from litesmith.core import cpus, targets
from litesmith.system import resources
from litesmith.toolchain.ninja import Step


def build(request: CompileRequest) -> CompiledSlice:
    """Compiles and links the C library, and the JNI library if the request has it."""
    compiler, core = Compiler(request), request.target.library
    public = library.runtime_interface(compiler, xnnpack=request.xnnpack)
    interfaces = {core: public}
    if request.features.jni:
        functions = (*library.native_methods(compiler, "JNI"), *public.functions)
        interfaces[targets.JNI_LIBRARY] = replace(public, functions=functions)
    op_table, users = _op_table(compiler, "tailoring/resolver.cc")

    libraries, report, archive = {}, {}, None
    families: tuple[str, ...] = ()
    for name, exported in interfaces.items():
        objects = library.objects(compiler, exported, [op_table], users)
        step = link.library(compiler, list(objects), exported, name)
        libraries[name] = library.finished(compiler, step, exported)
        if name == core:
            report = sizes.report(compiler, step, objects, libraries[name])
            families = _kernel_families(request, objects)
            if request.features.static or compiler.driver.always_makes_static_library:
                archive = static.library(compiler, list(objects), public, step)
    if request.target.os.is_loaded_by_host:
        runners = {core: resources.WASM_RUNNER.read_bytes()}
        return CompiledSlice(
            libraries, runners, None, public.headers, report, kernel_families=families
        )
    compiled = _with_runners(compiler, libraries, public, report, archive)
    cxx = interface.cxx_headers(compiler.recipe.cxx_headers)
    return replace(compiled, headers={**compiled.headers, **cxx}, kernel_families=families)


def adopt(request: CompileRequest, made: Mapping[str, Library]) -> CompiledSlice:
    """Adds headers and runners to the libraries that upstream's own build has made."""
    compiler = Compiler(request)
    headers = [name for name in compiler.recipe.headers if not name.startswith(interface.OURS)]
    public = interface.read([request.trees["tensorflow"].path], headers)
    exports = made[request.target.library].exports
    return _with_runners(compiler, made, replace(public, functions=exports), {})


def build_reference_ops(request: CompileRequest) -> Path:
    """Builds the plug-in that gives the request's custom ops to the reference runtime."""
    only_custom = msgspec.structs.replace(request.ops, builtin={})
    compiler = Compiler(replace(request, ops=only_custom, xnnpack=False))
    public = Interface((), {}, PLUGIN_FUNCTIONS)
    op_table, users = _op_table(compiler, "proof/reference_ops.cc")
    objects = library.objects(compiler, public, [op_table], users)
    step = link.library(compiler, list(objects), public, request.target.library)
    request.ninja.link(step)
    return request.ninja.path(step)


def _kernel_families(request: CompileRequest, objects: Mapping[str, str]) -> tuple[str, ...]:
    """The families of the microkernels among some objects, which are named after their sources."""
    if not request.xnnpack:
        return ()
    names = (Path(path).name for path, part in objects.items() if part == MICROKERNELS)
    return cpus.families_in(names, request.target, request.features.kernels.oldest_cpus)


def _op_table(compiler: Compiler, main: str) -> tuple[Step, Sequence[str]]:
    """The step that compiles the table of ops into `main`, and the objects of the user's ops."""
    request = compiler.request
    catalog, users = custom.build(compiler, request.catalog, request.ops.custom)
    folder = compiler.ninja.generated({"selected_ops.inc": resolver.source(catalog, request)})
    return compiler.binding(main, "tflite", [f"-I{folder}"]), users


def _with_runners(
    compiler: Compiler,
    libraries: Mapping[str, Library],
    public: Interface,
    report: dict[str, int],
    archive: Step | None = None,
) -> CompiledSlice:
    """Links a runner to each library.

    It is compiled against the headers that ship and no others, which shows that they are complete.
    """
    ninja = compiler.ninja
    source = (resources.BINDINGS / "c" / "proof" / "runner.c").read_bytes()
    folder = ninja.generated({"runner.c": source, **public.headers})
    code = compiler.compile(f"{folder}/runner.c", "plain", [f"-I{folder}"], warn=True)
    imports = compiler.format.import_library(ninja, compiler.target, public.functions)
    ninja.run([code, imports] if imports else [code])
    programs = {}
    for name, made in libraries.items():
        linked = imports.output if imports else f"{ninja.generated({name: made.image})}/{name}"
        programs[name] = link.program(compiler, "runner", [code.output, linked])
    if archive:
        own = compiler.compile(f"{folder}/runner.c", "plain", [f"-I{folder}", static.DEFINITION])
        ninja.run([own])
        inputs, cxx = [own.output, archive.output], compiler.driver.uses_system_cxx_library
        programs[targets.STATIC_LIBRARY] = link.program(compiler, "runner", inputs, cxx=cxx)
    for step in programs.values():
        ninja.link(step)
    return CompiledSlice(
        libraries=libraries,
        runners={name: ninja.path(step).read_bytes() for name, step in programs.items()},
        import_library=ninja.path(imports).read_bytes() if imports else None,
        headers=public.headers,
        sizes=report,
        static_library=ninja.path(archive).read_bytes() if archive else None,
    )
