"""Builds one slice: the library, its headers, and the program that proves it."""

from dataclasses import dataclass
from pathlib import Path

from litesmith import resources, targets
from litesmith.catalog import Catalog
from litesmith.compile import closure, interface, link, recipe, resolver, schema, sizes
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
    library: Path
    prover: Path
    interface: Interface
    sizes: dict[str, int]


def build(request: Request, trees: Trees, runner: Runner) -> Built:
    rules = recipe.load()
    pool = Pool(runner, trees, request.target, request.catalog.tensorflow)
    entry_points = rules.headers + (rules.xnnpack_headers if request.xnnpack else ())
    public = interface.read(trees["tensorflow"].path, entry_points)

    # The same header with XNNPACK and without, so that both kinds of build share their objects.
    everything = interface.read(trees["tensorflow"].path, rules.headers + rules.xnnpack_headers)
    visibility = runner.generated({"visibility.h": everything.visibility_header()})

    tailor = Tailor(pool, request.catalog, request.ops)

    def step_for(file: File) -> Step:
        extra = []
        if file.group.exports:
            extra += ["-include", f"{visibility}/visibility.h"]
        if file.group.schema:
            host = Pool(runner, trees, targets.host(), request.catalog.tensorflow)
            extra.append(f"-I{schema.include_folder(host, rules.xnnpack_schema)}")
        return pool.step(file, extra, tailor.text(file))

    objects = closure.resolve(pool, _glue(pool, request), public.functions, step_for)
    parts = {item.step.output: _part(item.file, tailor) for item in objects}
    library = link.library(pool, list(parts), public)
    runner.run([library])
    shipped = sizes.by_object(runner.printed(library))
    report = sizes.by_part(shipped, parts, runner.path(library).stat().st_size)
    return Built(runner.path(library), _prover(pool, library, public), public, report)


def _part(file: File | None, tailor: Tailor) -> str:
    if file is None:
        return "interpreter"
    return f"op {', '.join(ops)}" if (ops := tailor.ops_in(file)) else file.group.part


def _glue(pool: Pool, request: Request) -> list[Step]:
    def path(name: str, generated: dict[str, str] | None = None) -> str:
        return f"{pool.glue([name], generated)}/{name}"

    table = resolver.source(request.catalog, request.ops, xnnpack=request.xnnpack)
    return [
        pool.compile(path("resolver.cc", {"selected_ops.inc": table}), "tflite"),
        pool.compile(path("gemv.cc"), "cpuinfo", optimise="-O2"),
        pool.compile(path("no_demangler.c"), "plain"),
    ]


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
