"""The CPUs that a build can be limited to, from `toolchains/cpus.toml`."""

import re
from collections.abc import Iterable, Mapping
from functools import cache

import msgspec

from litesmith.core.targets import Arch, EmulatedCpu, Slice
from litesmith.system import documents, resources
from litesmith.system.documents import Record
from litesmith.system.errors import InputError


class Cpu(Record, frozen=True):
    """One level of a CPU family."""

    name: str
    arch: Arch
    features: tuple[str, ...]
    emulated: EmulatedCpu
    baseline: bool = False
    newest: bool = False


class KernelFamily(Record, frozen=True):
    """The kernels that XNNPACK chooses on one generation of CPUs."""

    name: str
    arches: tuple[Arch, ...] = ()
    feature: str = ""
    words: frozenset[str] = frozenset()
    emulated: EmulatedCpu | None = None


class _Table(Record, frozen=True):
    cpu: tuple[Cpu, ...]
    family: tuple[KernelFamily, ...]


@cache
def _table() -> _Table:
    return documents.read_data(resources.TOOLCHAINS / "cpus.toml", _Table)


def known() -> Mapping[str, Cpu]:
    return {cpu.name: cpu for cpu in _table().cpu}


def families(target: Slice) -> list[KernelFamily]:
    """The families of kernels that a slice may have, the oldest first."""
    return [item for item in _table().family if not item.arches or target.arch in item.arches]


def emulated_families(target: Slice) -> list[KernelFamily]:
    """Those whose CPU can also run the system's own C library."""
    own = families(target)
    return own[[item.name for item in own].index(target.oldest_kernels) :]


def families_in(file_names: Iterable[str], target: Slice, oldest: Iterable[str]) -> tuple[str, ...]:
    """The names of the families that a library with these microkernel files chooses among."""
    words = {word for name in file_names for word in re.split(r"\W", name)}
    present = [item for item in families(target) if not item.words or item.words & words]
    cpu = for_slice(oldest, target)
    # Of those that even its oldest CPU can run, only the newest is ever chosen.
    on_every_cpu = [item for item in present if cpu and item.feature in cpu.features]
    first = present.index(on_every_cpu[-1]) if on_every_cpu else 0
    return tuple(item.name for item in present[first:])


def named(name: str) -> Cpu:
    """The CPU of this name. Raises, with a suggestion, if there is none."""
    cpu = known().get(name.strip().lower().replace("_", "-"))
    if cpu is None:
        raise InputError(f"Unknown CPU {name!r}.", documents.suggest(name, known()))
    return cpu


def for_slice(names: Iterable[str], target: Slice) -> Cpu | None:
    """The one of some CPUs that is of a slice's family, if any is."""
    return next((cpu for cpu in map(named, names) if cpu.arch == target.arch), None)


def baseline(target: Slice) -> Cpu | None:
    return for_slice((cpu.name for cpu in known().values() if cpu.baseline), target)


def newest(target: Slice) -> Cpu | None:
    return for_slice((cpu.name for cpu in known().values() if cpu.newest), target)


def as_built(target: Slice, oldest: Iterable[str]) -> Slice:
    """A slice whose oldest emulated CPU is the one that it was built for."""
    cpu = for_slice(oldest, target)
    if cpu is None or not target.cpus:
        return target
    return msgspec.structs.replace(target, cpus=(cpu.emulated, *target.cpus[1:]))
