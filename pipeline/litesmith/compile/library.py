"""Builds one slice: the library, its headers, and the program that proves it."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from litesmith import resources, targets
from litesmith.catalog import Catalog
from litesmith.compile import (
    builtins,
    closure,
    custom,
    interface,
    link,
    macho,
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


@dataclass(frozen=True)
class Request:
    target: Slice
    catalog: Catalog
    ops: Support
    xnnpack: bool


@dataclass(frozen=True)
class Built:
    library: bytes
    import_library: bytes | None
    prover: bytes
    interface: Interface
    sizes: dict[str, int]


def build(request: Request, trees: Trees, runner: Runner) -> Built:
    rules = recipe.load()
    pool = Pool(runner, trees, request.target, request.catalog.tensorflow)
    entry_points = rules.headers + (rules.xnnpack_headers if request.xnnpack else ())
    public = interface.read(trees["tensorflow"].path, entry_points)
    objects = _objects(pool, request, "resolver.cc", public)
    library = link.library(pool, list(objects), public)
    imports = link.import_library(pool, public) if pool.target.system == "windows" else None
    runner.run([library, imports] if imports else [library])
    image = runner.path(library).read_bytes()
    if pool.target.system == "macos":
        image = macho.signed(macho.repaired(image), pool.target.library)
    return Built(
        library=image,
        import_library=runner.path(imports).read_bytes() if imports else None,
        prover=_prover(pool, imports or library, public).read_bytes(),
        interface=public,
        sizes=sizes.by_part(sizes.by_object(runner.printed(library)), objects, len(image)),
    )


def build_lender(request: Request, trees: Trees, runner: Runner) -> Path:
    """A plug-in that gives the reference runtime the request's custom ops."""
    request = replace(request, ops=msgspec.structs.replace(request.ops, builtin={}), xnnpack=False)
    pool = Pool(runner, trees, request.target, request.catalog.tensorflow)
    public = Interface((), {}, ("tflite_plugin_create_delegate", "tflite_plugin_destroy_delegate"))
    objects = _objects(pool, request, "lender.cc", public)
    library = link.library(pool, list(objects), public)
    runner.run([library])
    return runner.path(library)


def _objects(pool: Pool, request: Request, main: str, public: Interface) -> dict[str, str]:
    """The objects in link order, each with its line in the size report."""
    rules, runner = recipe.load(), pool.runner
    catalog, users = custom.build(pool, request.catalog, request.ops.custom)
    table = {"selected_ops.inc": resolver.source(catalog, request.ops, xnnpack=request.xnnpack)}
    glue = [
        pool.compile(f"{pool.glue([main, 'op_table.h'], table)}/{main}", "tflite"),
        *(
            pool.compile(f"{pool.glue([name])}/{name}", "plain")
            for name in recipe.select(rules.replacements, pool.target)
        ),
    ]
    host = Pool(runner, pool.trees, targets.host(), request.catalog.tensorflow)
    # The schema tool is not needed yet, but other cores are idle while headers are precompiled.
    support = builtins.step(pool)
    runner.run([*glue, support] + (schema.tool_steps(host) if request.xnnpack else []))
    # The same header with XNNPACK and without, so that both kinds of build share their objects.
    every = interface.read(pool.trees["tensorflow"].path, rules.headers + rules.xnnpack_headers)
    visibility = runner.generated(every.visibility_files())

    tailor = Tailor(pool, request.catalog, request.ops)

    def step_for(file: File) -> Step:
        extra = []
        if file.group.exports:
            extra += [f"-I{visibility}", "-include", "visibility.h"]
        if file.group.schema:
            extra.append(f"-I{schema.include_folder(host, rules.xnnpack_schema)}")
        return pool.step(file, extra, tailor.text(file))

    roots = [*(step.output for step in glue), *users]
    objects = closure.resolve(pool, roots, public.functions, step_for)
    parts = {item.path: _part(item.file, tailor) for item in objects}
    return parts | {support.output: sizes.LANGUAGE_RUNTIME}


def _part(file: File | None, tailor: Tailor) -> str:
    if file is None:
        return "op table and your own ops"
    return f"op {', '.join(ops)}" if (ops := tailor.ops_in(file)) else file.group.part


def _prover(pool: Pool, library: Step, public: Interface) -> Path:
    """Compiled against the headers that ship and no others, which shows that they are complete."""
    runner = pool.runner
    source = (resources.TOOLCHAINS / "runner.c").read_bytes()
    folder = runner.generated({"runner.c": source, **public.headers})
    code = pool.compile(f"{folder}/runner.c", "plain", [f"-I{folder}"])
    runner.run([code])
    program = link.program(pool, "runner", [code.output, library.output])
    runner.run([program])
    return runner.path(program)
