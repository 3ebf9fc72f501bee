"""Generates the C++ header of a FlatBuffers schema, with a tool built from the pinned source."""

from pathlib import PurePosixPath

from litesmith import files, process, resources
from litesmith.compile import closure, link
from litesmith.compile.pool import Pool
from litesmith.errors import BuildError

_TOOL = "generate_schema.cc"


def include_folder(host: Pool, schema: str) -> str:
    """A folder that has the header where `schema` is in TensorFlow's tree."""
    runner = host.runner
    source = host.trees["tensorflow"].path / schema
    tool_folder = runner.generated({_TOOL: (resources.TOOLCHAINS / _TOOL).read_bytes()})
    key = files.short_digest(files.sha256(source), host.location("flatbuffers"), tool_folder)
    path = runner.cache.area("generated") / key
    if not path.exists():
        tool = _build_tool(host, f"{tool_folder}/{_TOOL}")
        with files.replacing_folder(path) as folder:
            beside = PurePosixPath(runner.relative(folder), schema).parent
            (runner.cache.root / beside).mkdir(parents=True)
            command = [str(runner.cache.root / tool), runner.relative(source), str(beside)]
            result = process.run(command, cwd=runner.cache.root)
            if result.code:
                raise BuildError(f"Could not generate a header for {schema}:\n{result.complaint()}")
    return runner.relative(path)


def _build_tool(host: Pool, main: str) -> str:
    # It runs once, for a millisecond, so it is compiled in the quickest way.
    root = host.compile(main, "plain", [f"-I{host.location('flatbuffers')}"], "-O0")
    objects = closure.resolve(
        host,
        [root],
        [],
        lambda file: host.compile(host.location(f"{file.source}/{file.name}"), "plain", (), "-O0"),
    )
    step = link.program(host, "generate_schema", [item.step.output for item in objects], cxx=True)
    host.runner.run([step])
    return step.output
