"""Reads TOML and JSON files into typed records, with errors that name the file and the key."""

import difflib
import json
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from litesmith.system.errors import InputError

MAX_BYTES = 4 * 1024 * 1024

_PLAIN_NAME = "a plain name or version, in ASCII and without spaces - at"

T = TypeVar("T")

_UNITS = {
    "": 1,
    "b": 1,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
}


class Record(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A table of a TOML file."""


R = TypeVar("R", bound=Record)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(read_text(path))
        _check_integers(document)
        return document
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}.",
            "Correct that line. Text needs straight quotes, and Windows paths need 'single' ones.",
        ) from None
    except ValueError:  # Python itself refuses to read a number of thousands of digits.
        raise InputError(f"{path} has a number that is too large.", "Correct it.") from None


def _check_integers(value: object) -> None:
    """Holds a document to TOML's 64-bit integers, which tomllib does not."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_integers(item)
    elif isinstance(value, int) and value.bit_length() > 63:
        raise ValueError


def has_control_characters(text: str) -> bool:
    """Whether a text has a tab or the like, as when TOML has read a backslash as an escape."""
    return any(unicodedata.category(character) in ("Cc", "Cs") for character in text)


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), str(path))


def parse_json(content: str | bytes, origin: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid JSON: {error}.", "Make the file again.") from None


def convert(
    data: object,
    kind: type[T],
    origin: object,
    remedy: str = "Correct the value.",
    table: Sequence[str] = (),
) -> T:
    """Checks `data` against a type and returns it as one. `table` is where `origin` holds it."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        cause = re.sub(r"`str` matching regex .* - at", _PLAIN_NAME, str(error))
        if table and "`$" not in cause:
            cause += f" - at `{'.'.join(table)}`"
        cause = cause.replace("`$.", "`" + "".join(f"{name}." for name in table))
        raise InputError(f"{origin}: {cause}.", remedy) from None


def check_format(document: Mapping[str, Any], newest: int, origin: object) -> None:
    """Refuses a document that a later release has written in a format of its own."""
    found = document.get("format")
    if isinstance(found, int) and found > newest:
        raise InputError(f"{origin} has format {found}.", "Upgrade Litesmith to read it.")


def read_data(path: Path, kind: type[T]) -> T:
    """Reads one of the TOML files that ship with the tool."""
    return convert(read_toml(path), kind, path)


def to_json(value: object) -> str:
    return json.dumps(msgspec.to_builtins(value, enc_hook=str), indent=2) + "\n"


def toml_string(text: str) -> str:
    # JSON's escapes are valid TOML, which also forbids a bare DEL.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def record(
    table: Mapping[str, Any], kind: type[R], origin: object, remedy: str = "Correct the value."
) -> R:
    """Converts a table that a person wrote, however they spelt its keys."""
    return convert(known_keys(table, kind.__struct_encode_fields__, origin), kind, origin, remedy)


def known_keys(table: Mapping[str, Any], known: Iterable[str], origin: object) -> dict[str, Any]:
    """Respells keys as in `known`, whatever their case, spaces, hyphens and underscores."""
    spellings = {fold(key): key for key in known}
    result: dict[str, Any] = {}
    for key, value in table.items():
        name = spellings.get(fold(key))
        if name is None:
            raise InputError(f"{origin}: unknown key {key!r}.", suggest(key, spellings.values()))
        if name in result:
            raise InputError(f"{origin}: {name!r} is given twice.", "Remove one of them.")
        result[name] = value
    return result


def parse_size(text: str, subject: str) -> int:
    """The bytes in a size such as `1.5 MB`. `subject` says in errors what it is the size of."""
    size = re.fullmatch(r"(\d{1,12}(?:\.\d+)?) *([a-z]*)", text.strip().lower())
    if size is None or size[2] not in _UNITS:
        raise InputError(
            f"{subject} {text!r} is not a size.", 'Write it like "1.5 MB", "900 kB" or "2 GiB".'
        )
    return round(float(size[1]) * _UNITS[size[2]])


def suggest(word: str, choices: Iterable[str]) -> str:
    """The remedy for a misspelt name."""
    names = {fold(choice): choice for choice in choices}
    if close := difflib.get_close_matches(fold(word), names, n=1):
        return f"Did you mean {names[close[0]]!r}?"
    return f"Choose from: {', '.join(names.values())}." if len(names) <= 30 else "Check the name."


def fold(key: str) -> str:
    """A key in lower case, with hyphens for its spaces and underscores."""
    return re.sub(r"[\s_-]+", "-", key.strip().lower())


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB.", "Check that it is the file.")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
