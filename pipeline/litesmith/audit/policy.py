"""The policy, from `toolchains/audit.toml`."""

from functools import cache
from typing import Literal

from litesmith.system import documents, resources
from litesmith.system.documents import Record


class Rule(Record, frozen=True):
    """How bad one kind of fault is, and how to mend it."""

    severity: Literal["error", "ours", "warning"]
    """`ours` is an error in Litesmith's own files, and a warning in other people's."""
    fix: str


class Container(Record, frozen=True):
    """What a kind of package tells about the libraries in it."""

    system: str = ""
    """The system that they will run on, whatever they say themselves."""
    libraries: tuple[str, ...] = ()
    """Libraries that will be there beside the system's own."""


class Policy(Record, frozen=True):
    """What files are held to. The data file explains each field."""

    runtime_names: tuple[str, ...]
    runtime_exports: tuple[str, ...]
    public_symbols: str
    runtime_symbols: str
    python_symbols: str
    rules: dict[str, Rule]
    system_libraries: dict[str, tuple[str, ...]]
    containers: dict[str, Container]
    manylinux: dict[str, dict[str, str]]
    architectures: dict[str, tuple[str, ...]]
    size_budget: int | None = None
    required_exports: tuple[str, ...] = ()
    """The names, or patterns of them, that the user's bindings import."""

    def arch(self, name: str) -> str | None:
        """The CPU family behind one of its many names."""
        return next((a for a, names in self.architectures.items() if name.lower() in names), None)


@cache
def load() -> Policy:
    return documents.read_data(resources.TOOLCHAINS / "audit.toml", Policy)
