"""Generates the C++ header of a FlatBuffers schema, with a tool built from the pinned source."""

from pathlib import PurePosixPath

from litesmith.compile.linking import link
from litesmith.compile.objects.compiler import Compiler
from litesmith.system import files, process, resources, seals
from litesmith.system.errors import BuildError
from litesmith.toolchain.ninja import Step

_TOOL = "generate_schema.cc"


def tool_steps(host: Compiler) -> list[Step]:
    """The steps that compile the tool which generates the header.

    It runs once, for a millisecond, so it is compiled in the quickest way.
    """
    ninja = host.ninja
    main = ninja.generated({_TOOL: (resources.TOOLCHAINS / _TOOL).read_bytes()})
    parts = sorted(host.trees["flatbuffers"].path.glob("src/*.cpp"))
    include = f"-I{host.location('flatbuffers')}"
    return [
        host.compile(path, "plain", [include], "-O0")
        for path in (f"{main}/{_TOOL}", *map(ninja.relative, parts))
    ]


def include_folder(host: Compiler, schema: str) -> str:
    """A folder that has the header where `schema` is in TensorFlow's tree."""
    ninja = host.ninja
    source = host.trees["tensorflow"].path / schema
    steps = tool_steps(host)
    tool = link.program(host, "generate_schema", [step.output for step in steps], cxx=True)
    path = ninja.cache.area("generated") / files.short_digest(files.sha256(source), tool.output)
    if not seals.is_intact(path):
        ninja.run(steps)
        ninja.link(tool)
        with files.replacing_folder(path) as folder:
            beside = PurePosixPath(ninja.relative(folder), schema).parent
            (ninja.cache.root / beside).mkdir(parents=True)
            command = [str(ninja.path(tool)), ninja.relative(source), str(beside)]
            result = process.run(command, cwd=ninja.cache.root)
            if result.code:
                raise BuildError(f"Could not generate a header for {schema}:\n{result.complaint()}")
        seals.seal(path)
    return ninja.relative(path)
