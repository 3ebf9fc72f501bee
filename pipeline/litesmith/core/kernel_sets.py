"""Our microkernels, from `toolchains/kernels.toml`."""

from collections import defaultdict
from functools import cache

from litesmith.core.targets import Arch, Slice
from litesmith.system import documents, resources
from litesmith.system.documents import Record


class KernelSet(Record, frozen=True):
    """The kernels for one instruction set. The table describes the fields."""

    name: str
    configs: tuple[str, ...]
    files: tuple[str, ...]
    arch: Arch | None = None
    feature: str = ""
    flags: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    yields_to: dict[str, str] = {}


class _Table(Record, frozen=True):
    set: tuple[KernelSet, ...]


@cache
def known() -> tuple[KernelSet, ...]:
    return documents.read_data(resources.TOOLCHAINS / "kernels.toml", _Table).set


def by_config(target: Slice) -> dict[str, list[KernelSet]]:
    """A slice's sets for each config that has any, the best first."""
    found: dict[str, list[KernelSet]] = defaultdict(list)
    for item in known():
        if item.arch in (None, target.arch):
            for config in item.configs:
                found[config].append(item)
    return dict(found)
