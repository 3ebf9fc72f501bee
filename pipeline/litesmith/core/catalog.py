"""What a TensorFlow tree can run: its op names, tensor types and kernels."""

from functools import cache

import msgspec

from litesmith.system import resources

FILE = resources.TOOLCHAINS / "catalog.json"


class Kernel(msgspec.Struct, frozen=True, omit_defaults=True):
    """The code that runs one op, and the op's versions that it takes."""

    function: str
    """The C++ function that returns the op's registration, with its namespace."""
    min_version: int = 1
    max_version: int = 1
    sources: tuple[str, ...] = ()
    """Only users' own ops have these, and the two fields after them."""
    includes: tuple[str, ...] = ()
    c_linkage: bool = False


class Catalog(msgspec.Struct, frozen=True, omit_defaults=True):
    """The ops and tensor types of one TensorFlow version, with each op's kernel."""

    tensorflow: str
    op_names: dict[int, str]
    type_names: dict[int, str]
    builtin: dict[str, Kernel]
    custom: dict[str, Kernel]
    external: dict[str, str] = {}
    """The library of each op that only a vendor's delegate runs. Only the settings add these."""


@cache
def pinned() -> Catalog:
    """Reads the pinned tree's catalog, which is committed so that checks need no sources."""
    return msgspec.json.decode(FILE.read_bytes(), type=Catalog)
