"""What a binary of any format says about itself. Nothing here judges it."""

from litesmith.binaries import ar
from litesmith.platforms import formats
from litesmith.platforms.formats.records import Binary


def looks_binary(data: bytes) -> bool:
    return formats.of_file(data) is not None


def is_static_library(data: bytes) -> bool:
    first = int.from_bytes(data[16:20]) if data[:4] == b"\xca\xfe\xba\xbe" else 0
    return data[first : first + 8] == ar.MAGIC


def read(data: bytes) -> list[Binary]:
    """Returns the facts of each slice of a file, or none if it is cut off or damaged."""
    binary_format = formats.of_file(data)
    try:
        return binary_format.facts(data) if binary_format else []
    except UnicodeDecodeError:  # LIEF decodes some names strictly.
        return []
