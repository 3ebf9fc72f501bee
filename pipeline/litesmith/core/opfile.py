"""Op files: what models need, without the models. docs/formats.md describes the format."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import msgspec

from litesmith.core import opset
from litesmith.core.catalog import Catalog
from litesmith.core.opset import OpSet, OpUse
from litesmith.system import documents, files, resources
from litesmith.system.documents import Record
from litesmith.system.errors import Guard, InputError

FORMAT = 1
COMMON = "common"
"""The name of the built-in op file, which has what most public models need."""

_HEADING = """\
# The ops that some models need, for `litesmith build --ops`. It holds nothing else about them.
# Each op is one line: its highest version, and the types of the tensors that it reads and writes.
"""
_REMEDY = "Correct it, or write the file again with `litesmith inspect --write-ops`."


class _Use(Record, frozen=True):
    version: Annotated[int, msgspec.Meta(ge=1)]
    types: tuple[str, ...]


class _File(Record, frozen=True):
    format: Annotated[int, msgspec.Meta(ge=1)]
    float16_inference: bool = False
    builtin: dict[str, dict[str, Any]] = {}
    custom: dict[str, dict[str, Any]] = {}


def load(names: Iterable[str], catalog: Catalog, guard: Guard = nullcontext) -> dict[str, OpSet]:
    """The ops of each file that these paths and globs name, by its path.

    Each name and file is read inside `guard`, and is skipped if that suppresses its error.
    """
    paths, found = [], {}
    for name in names:
        if is_common(name):
            found[COMMON] = common(catalog)
            continue
        with guard():
            paths += _expand(name)
    for path in paths:
        with guard():
            found[str(path)] = read(path, catalog)
    return found


def common(catalog: Catalog) -> OpSet:
    return read(resources.TOOLCHAINS / "common-ops.toml", catalog)


def is_common(name: str, folder: Path = Path()) -> bool:
    """Whether a name stands for the built-in op file. The user's own, in `folder`, comes first."""
    return name.strip().lower() == COMMON and not (folder / name.strip()).is_file()


def _expand(name: str) -> list[Path]:
    """The op files that a path or a glob stands for."""
    path = Path(name)
    if not files.is_pattern(path):
        return [path]
    suffixes = (".toml", path.suffix.lower())
    found = [
        match
        for match in files.matching(path)
        if match.is_file() and match.suffix.lower() in suffixes
    ]
    if not found:
        raise InputError(f"No op file matches {name}.", "Check the pattern.")
    return found


def read(path: Path, catalog: Catalog) -> OpSet:
    table = documents.read_toml(path)
    documents.check_format(table, FORMAT, path)
    stored = documents.record(table, _File, path, _REMEDY)

    def use(name: str, entry: Mapping[str, Any]) -> OpUse:
        parsed = documents.record(entry, _Use, f"{path}: {name}", _REMEDY)
        types = (_respell(kind, str.lower, catalog.type_names, path) for kind in parsed.types)
        return OpUse(parsed.version, frozenset(types))

    return OpSet(
        builtin=opset.merge_uses(
            (_respell(name, str.upper, catalog.op_names, path), use(name, entry))
            for name, entry in stored.builtin.items()
        ),
        # The runtime matches custom ops' names exactly, so they are left as they are.
        custom=opset.merge_uses((name, use(name, entry)) for name, entry in stored.custom.items()),
        float16_inference=stored.float16_inference,
    )


def write(path: Path, ops: OpSet, catalog: Catalog) -> None:
    """Writes an op file. It refuses to overwrite any other kind of file."""
    if path.exists() and path.stat().st_size:
        try:
            read(path, catalog)
        except InputError:
            raise InputError(
                f"{path} exists and is not an op file.", "Choose another name, or delete it."
            ) from None
    lines = [_HEADING + f"format = {FORMAT}"]
    if ops.float16_inference:
        lines.append("float16-inference = true")
    for title, uses in (("builtin", ops.builtin), ("custom", ops.custom)):
        lines.append(f"\n[{title}]")
        for name, use in uses.items():
            key = name if re.fullmatch(r"[A-Za-z0-9_]+", name) else documents.toml_string(name)
            types = ", ".join(map(documents.toml_string, sorted(use.types)))
            lines.append(f"{key} = {{ version = {use.version}, types = [{types}] }}")
    files.write(path, "\n".join(lines) + "\n")


def _respell(name: str, case: Callable[[str], str], known: Mapping[int, str], path: Path) -> str:
    """A name as the catalog spells it, or the number that stands for one it does not have."""
    canonical = case(name.strip())
    if canonical not in known.values() and not re.fullmatch(r"(BUILTIN|type)_-?\d+", canonical):
        raise InputError(f"{path}: {name!r} is unknown.", documents.suggest(name, known.values()))
    return canonical
