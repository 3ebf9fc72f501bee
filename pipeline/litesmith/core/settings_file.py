"""Reads `litesmith.toml`, or `[tool.litesmith]` in `pyproject.toml`. A flag overrides the file."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import msgspec.inspect

from litesmith.core import opfile
from litesmith.core.settings import (
    ADDRESSES,
    SOURCE_ROUTES,
    CustomOp,
    ExternalDelegate,
    ModelProof,
    ReleaseSettings,
    Section,
    Settings,
)
from litesmith.system import documents
from litesmith.system.errors import InputError

NAME = "litesmith.toml"
_PYPROJECT = "pyproject.toml"
_NAMED_TABLES: dict[str, type[Section]] = {
    "custom-ops": CustomOp,
    "external-delegates": ExternalDelegate,
}

Table = dict[str, Any]


def load(path: Path | None, flags: Mapping[str, Any], kinds: Sequence[type[Section]]) -> Settings:
    """Reads `path`, or else the settings in the current folder.

    `kinds` are the sections that plug-ins add. A flag that is None was not given.
    """
    kinds = [Settings, ReleaseSettings, *kinds]
    origin, top = _find(path, kinds)
    values = dict(_split(top, (), kinds, origin))
    _normalise_top(values[Settings], origin)
    if flags.get("targets") and values[Settings].get("targets"):
        # A job builds one target of the file's, whose other settings may be meant for the rest.
        release = values[ReleaseSettings]
        release["targets"] = release.get("targets") or values[Settings]["targets"]
    for kind, given in values.items():
        if not kind.TABLE:
            given |= _overrides(kind, flags)
    settings = documents.convert(values.pop(Settings), Settings, origin)
    settings.size_budget_bytes()  # A typing mistake should not wait for the end of a build.
    sections = tuple(
        documents.convert(given, kind, origin, table=kind.TABLE)
        for kind, given in values.items()
        if given
    )
    return msgspec.structs.replace(settings, sections=sections)


def fields(kind: type[Section]) -> dict[str, msgspec.inspect.Field]:
    """A section's fields, by the keys that the file has for them."""
    described = msgspec.inspect.type_info(kind)
    assert isinstance(described, msgspec.inspect.StructType)
    return {field.encode_name: field for field in described.fields if field.name != "sections"}


def _find(path: Path | None, kinds: Sequence[type[Section]]) -> tuple[Path, Table]:
    """The settings file, and the table in it that is ours."""
    path = path or _in_this_folder(NAME) or _in_this_folder(_PYPROJECT)
    if path is None:
        return Path(NAME), {}
    document = documents.read_toml(path)
    tools = _pop(document, "tool", path)
    ours = _pop(tools, "litesmith", path) if isinstance(tools, dict) else None
    if ours is None:
        return path, {} if path.name.lower() == _PYPROJECT else document
    if not isinstance(ours, dict):
        raise InputError(f"{path}: tool.litesmith is not a table.", "Write it as [tool.litesmith].")
    if path.name.lower() != _PYPROJECT:
        keys = {key for kind in kinds for key in kind.TABLE[:1] or fields(kind)}
        if outside := [key for key in document if documents.fold(key) in keys]:
            raise InputError(
                f"{path} has [tool.litesmith], and the setting {outside[0]!r} outside it.",
                "Put all the settings in one of the two places.",
            )
    return path, ours


def _in_this_folder(name: str) -> Path | None:
    """The file of this name, in any letter case."""
    found = sorted(
        path for path in Path().iterdir() if path.name.lower() == name and path.is_file()
    )
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} are here.", "Remove one of them.")
    return found[0] if found else None


def _pop(table: Table, name: str, origin: Path) -> Any:
    """Takes out the value of a key in any letter case, or returns None."""
    keys = [key for key in table if key.strip().lower() == name]
    if len(keys) > 1:
        raise InputError(f"{origin}: {name!r} is given twice.", "Remove one of them.")
    return table.pop(keys[0]) if keys else None


def _split(
    table: Table, at: tuple[str, ...], kinds: Sequence[type[Section]], origin: Path
) -> Iterator[tuple[type[Section], Table]]:
    """Shares out the table named `at`, and the tables in it, among the sections that own them."""
    owners = [kind for kind in kinds if at == kind.TABLE]
    inner = [kind.TABLE for kind in kinds if kind not in owners and kind.TABLE[: len(at)] == at]
    table_names = list(dict.fromkeys(name[len(at)] for name in inner))
    keys = [key for kind in owners for key in fields(kind)]
    table = documents.known_keys(table, [*keys, *table_names], origin)
    for kind in owners:
        yield kind, _normalise(table, kind, origin)
    for name in table_names:
        content = documents.convert(table.get(name, {}), Table, origin, table=(*at, name))
        yield from _split(content, (*at, name), kinds, origin)


def _overrides(kind: type[Section], flags: Mapping[str, Any]) -> Table:
    return {
        key: flags[field.name]
        for key, field in fields(kind).items()
        if flags.get(field.name) is not None
    }


def _normalise_top(table: Table, origin: Path) -> None:
    """Normalises the few top-level settings that are more than plain text or a path."""
    table.setdefault("out", str(origin.parent / "dist"))
    route = table.get("sources")
    if isinstance(route, str) and not route.lower().startswith(ADDRESSES):
        is_bundle = route.lower() not in SOURCE_ROUTES
        table["sources"] = _normalise_text(route, origin.parent) if is_bundle else route.lower()
    for key, kind in _NAMED_TABLES.items():
        entries = table.get(key)
        if isinstance(entries, dict):
            for name, entry in entries.items():
                entries[name] = _normalise_inner(entry, kind, origin)
    proofs = table.get("proof")
    if isinstance(proofs, dict):  # Written as [proof], where [[proof]] was meant.
        proofs = [proofs]
    if isinstance(proofs, list):
        table["proof"] = [_normalise_inner(entry, ModelProof, origin) for entry in proofs]


def _normalise_inner(value: Any, kind: type[Section], origin: Path) -> Any:
    """Normalises a table that is the value of a setting. Anything else is left to be refused."""
    if not isinstance(value, dict):
        return value
    return _normalise(documents.known_keys(value, fields(kind), origin), kind, origin)


def _normalise(table: Table, kind: type[Section], origin: Path) -> Table:
    """A section's keys of a table, with one text taken for a list and paths made relative."""
    normalised = {}
    for key, field in fields(kind).items():
        if key not in table:
            continue
        value = table[key]
        if isinstance(value, str) and isinstance(field.type, msgspec.inspect.VarTupleType):
            value = [value]
        if isinstance(value, str) and isinstance(field.type, msgspec.inspect.LiteralType):
            value = value.lower()
        folder = origin.parent if key in kind.PATHS else None
        if kind is Settings and key == "ops" and isinstance(value, list):
            normalised[key] = [_normalise_op_file(name, origin.parent) for name in value]
        else:
            normalised[key] = _normalise_text(value, folder)
    return normalised


def _normalise_op_file(name: Any, folder: Path) -> Any:
    if isinstance(name, str) and opfile.is_common(name, folder):
        return opfile.COMMON
    return _normalise_text(name, folder)


def _normalise_text(value: Any, folder: Path | None) -> Any:
    """Strips the spaces around text. With a `folder`, the text is a path from there."""
    if isinstance(value, list):
        return [_normalise_text(item, folder) for item in value]
    if not isinstance(value, str):
        return value
    if folder is None:
        return value.strip()
    if not value.strip() or documents.has_control_characters(value.strip()):
        raise InputError(
            f"The settings have the path {value!r}.",
            "Give a path, with forward slashes or in 'single quotes'.",
        )
    # Settings are shared between systems, so a Windows path must work on the others.
    return str(folder / os.path.expanduser(value.strip().replace("\\", "/")))  # noqa: PTH111
