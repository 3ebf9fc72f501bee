"""Generates the C++ header of a FlatBuffers schema, with a tool built from the pinned source."""

from pathlib import PurePosixPath

from litesmith import files, process, resources
from litesmith.compile import link
from litesmith.compile.ninja import Step
from litesmith.compile.pool import Pool
from litesmith.errors import BuildError

_TOOL = "generate_schema.cc"


def tool_steps(host: Pool) -> list[Step]:
    """It runs once, for a millisecond, so it is compiled in the quickest way."""
    runner = host.runner
    main = runner.generated({_TOOL: (resources.TOOLCHAINS / _TOOL).read_bytes()})
    parts = sorted(host.trees["flatbuffers"].path.glob("src/*.cpp"))
    include = f"-I{host.location('flatbuffers')}"
    return [
        host.compile(path, "plain", [include], "-O0")
        for path in (f"{main}/{_TOOL}", *map(runner.relative, parts))
    ]


def include_folder(host: Pool, schema: str) -> str:
    """A folder that has the header where `schema` is in TensorFlow's tree."""
    runner = host.runner
    source = host.trees["tensorflow"].path / schema
    steps = tool_steps(host)
    tool = link.program(host, "generate_schema", [step.output for step in steps], cxx=True)
    path = runner.cache.area("generated") / files.short_digest(files.sha256(source), tool.output)
    if not path.exists():
        runner.run(steps)
        runner.run([tool])
        with files.replacing_folder(path) as folder:
            beside = PurePosixPath(runner.relative(folder), schema).parent
            (runner.cache.root / beside).mkdir(parents=True)
            command = [str(runner.path(tool)), runner.relative(source), str(beside)]
            result = process.run(command, cwd=runner.cache.root)
            if result.code:
                raise BuildError(f"Could not generate a header for {schema}:\n{result.complaint()}")
    return runner.relative(path)
