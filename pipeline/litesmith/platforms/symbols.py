"""The symbols that an object file of any format defines and needs."""

from contextlib import suppress
from pathlib import Path

import msgspec

from litesmith.platforms import formats
from litesmith.platforms.formats.records import Symbols
from litesmith.system import files
from litesmith.system.errors import BuildError


def of_object(path: Path) -> Symbols:
    """Returns an object file's symbols. They are read once, and then kept beside it."""
    note = path.with_suffix(".json")
    with suppress(FileNotFoundError, msgspec.DecodeError):
        if note.stat().st_mtime_ns >= path.stat().st_mtime_ns:
            return msgspec.json.decode(note.read_bytes(), type=Symbols)
    found = of_image(path.read_bytes())
    files.write(note, msgspec.json.encode(found))
    return found


def of_image(image: bytes) -> Symbols:
    """Returns the symbols of an object file that is in memory."""
    for binary_format in formats.REGISTRY:
        if found := binary_format.object_symbols(image):
            return found
    raise BuildError("A file in the cache is no object file.", "Run `litesmith cache --clear`.")
