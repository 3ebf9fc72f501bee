"""Compiles only what a library needs: the file behind each missing symbol, until none is left."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from litesmith.compile.objects.compiler import Compiler, File
from litesmith.platforms import symbols
from litesmith.platforms.formats.records import Symbols
from litesmith.toolchain.ninja import Step


@dataclass(frozen=True)
class Object:
    """A compiled object file, with its symbols and the source that it came from."""

    path: str
    symbols: Symbols
    file: File | None = None
    """Its source file, or None for our own glue and users' ops."""


def resolve(
    compiler: Compiler,
    roots: Sequence[str],
    wanted: Iterable[str],
    step_for: Callable[[File], Step],
) -> list[Object]:
    """The compiled `roots`, and what they and the `wanted` symbols need, in link order."""
    ninja = compiler.ninja
    linked = [Object(path, symbols.of_object(ninja.cache.root / path)) for path in roots]
    compiled: dict[File, Object] = {}
    needed = {*wanted}
    while True:
        missing = _link_in(linked, needed, compiled)
        guesses = _next_guesses(compiler, missing, compiled)
        if not guesses:
            break  # What is still missing is the C library's, or the linker will name it.
        steps = {file: step_for(file) for file in guesses}
        ninja.run(list(steps.values()))
        for file, step in steps.items():
            compiled[file] = Object(step.output, symbols.of_object(ninja.path(step)), file)
    # The linker keeps the first copy of an inline function. It must not be one built for AVX-512.
    found = sorted((bool(compiler.cpu_flags(o.file)), o.file) for o in linked if o.file)
    return [*linked[: len(roots)], *(compiled[file] for _, file in found)]


def _link_in(linked: list[Object], needed: set[str], compiled: dict[File, Object]) -> set[str]:
    """Adds to `linked` each compiled object that it needs. Returns the symbols still missing."""
    while True:
        missing = needed.union(*(item.symbols.needed for item in linked))
        missing.difference_update(*(item.symbols.defined for item in linked))
        before = len(linked)
        for file in sorted(compiled):
            if not missing.isdisjoint(compiled[file].symbols.defined):
                linked.append(compiled[file])
                missing -= compiled[file].symbols.defined
        if len(linked) == before:
            return missing


def _next_guesses(compiler: Compiler, missing: set[str], tried: dict[File, Object]) -> list[File]:
    """For each missing symbol, the likeliest file that has not been compiled yet."""
    for search in (compiler.finder.candidates, compiler.finder.mentions):
        untried = ((file for file in search(name) if file not in tried) for name in missing)
        if guesses := {file for files in untried if (file := next(files, None))}:
            return sorted(guesses)
    return []
