"""Settings: `litesmith.toml`, or `[tool.litesmith]` in `pyproject.toml`. A flag overrides them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec

from litesmith import documents
from litesmith.documents import Record
from litesmith.errors import InputError

FILE = "litesmith.toml"
SOURCE_WAYS = ("auto", "apt", "git")

_LISTS = ("models", "ops", "targets", "delegates")
_PATHS = ("models", "ops", "out", "tfpath")


class Settings(Record, frozen=True):
    version: Annotated[str, msgspec.Meta(pattern=r"^[0-9][0-9A-Za-z.+-]{0,63}\Z")] = "0.0.0"
    models: tuple[str, ...] = ()
    ops: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    delegates: tuple[str, ...] = ()
    xnnpack: bool = True
    out: str = "dist"
    sources: str = "auto"
    tfpath: str | None = None
    jobs: Annotated[int, msgspec.Meta(ge=1)] | None = None
    require_run: bool = False


def load(path: Path | None, flags: Mapping[str, Any]) -> Settings:
    """Reads `path`, or else the settings in the current folder. Flags that are None are unset."""
    origin, table = _find(path)
    stored = documents.convert(_tidy(table, origin), Settings, origin)
    given = {name: flags[name] for name in stored.__struct_fields__ if flags.get(name) is not None}
    lists = {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
    return msgspec.structs.replace(stored, **given | lists)


def _find(path: Path | None) -> tuple[Path, dict[str, Any]]:
    if path is None:
        path = next((p for p in (Path(FILE), Path("pyproject.toml")) if p.is_file()), None)
        if path is None:
            return Path(FILE), {}
    table = documents.read_toml(path)
    if path.name == "pyproject.toml" or "tool" in table:
        tools = table.get("tool", {})
        table = tools.get("litesmith", {}) if isinstance(tools, dict) else tools
    if not isinstance(table, dict):
        raise InputError(f"{path}: tool.litesmith is not a table.", "Write it as [tool.litesmith].")
    return path, table


def _tidy(table: Mapping[str, Any], origin: Path) -> dict[str, Any]:
    """Accepts what people type, and makes paths relative to the file that names them."""
    tidy = documents.known_keys(table, Settings.__struct_encode_fields__, origin)
    for key, value in tidy.items():
        is_bundle = key == "sources" and str(value).strip().lower() not in SOURCE_WAYS
        folder = origin.parent if key in _PATHS or is_bundle else None
        tidy[key] = _tidy_text(
            [value] if key in _LISTS and isinstance(value, str) else value, folder
        )
        if key == "sources" and not is_bundle:
            tidy[key] = tidy[key].lower()
    return {"out": str(origin.parent / "dist"), **tidy}


def _tidy_text(value: Any, folder: Path | None) -> Any:
    if isinstance(value, list):
        return [_tidy_text(item, folder) for item in value]
    if not isinstance(value, str):
        return value
    if folder is None:
        return value.strip()
    if not value.strip() or not value.strip().isprintable():
        raise InputError(
            f"The settings have the path {value!r}.",
            "Give a path, with forward slashes or in 'single quotes'.",
        )
    # Settings are shared between systems, so a Windows path must work on the others.
    return str(folder / Path(value.strip().replace("\\", "/")).expanduser())
