"""What has changed between two builds of one target."""

from collections import Counter
from collections.abc import Collection

import msgspec

from litesmith.core.manifest import Manifest
from litesmith.core.opset import RegisteredOp, RuntimeOps


class Names(msgspec.Struct, frozen=True):
    """What only the new build has, and what only the old one had."""

    added: tuple[str, ...]
    removed: tuple[str, ...]


class Difference(msgspec.Struct, frozen=True):
    """Pairs are of the old value and the new, and are there only where those differ."""

    target: str
    facts: dict[str, tuple[str, str]]
    ops: Names
    exports: Names
    file_sizes: dict[str, tuple[int, int]]
    part_sizes: dict[str, tuple[int, int]]


def between(old: Manifest, new: Manifest) -> Difference:
    before, after = _facts(old), _facts(new)
    return Difference(
        new.target,
        {name: (before[name], after[name]) for name in before if before[name] != after[name]},
        Names(_only_in(new.ops, old.ops), _only_in(old.ops, new.ops)),
        Names(_missing(new.exports, old.exports), _missing(old.exports, new.exports)),
        _changed_sizes(_library_sizes(old), _library_sizes(new)),
        _changed_sizes(_part_sizes(old), _part_sizes(new)),
    )


def _facts(built: Manifest) -> dict[str, str]:
    return {
        "version": built.version,
        "tensorflow": built.tensorflow,
        "minimum_os": built.minimum_os,
        "cpu": ", ".join(built.cpu) or "any",
        "xnnpack": "on" if built.xnnpack else "off",
        "delegates": ", ".join(built.delegates) or "none",
        "evidence": built.evidence,
    }


def _only_in(one: RuntimeOps, other: RuntimeOps) -> tuple[str, ...]:
    """Each op, type and version that one runtime has and the other lacks."""
    found, others = [], other.builtin | other.custom
    for name, op in (one.builtin | one.custom).items():
        found += _op_only_in(name, op, others.get(name))
    return tuple(found)


def _op_only_in(name: str, op: RegisteredOp, other: RegisteredOp | None) -> list[str]:
    if other is None:
        return [name]
    versions = range(op.min_version, op.max_version + 1)
    found = [
        f"{name} version {n}" for n in versions if not other.min_version <= n <= other.max_version
    ]
    if other.types is None:
        return found
    if op.types is None:
        return [*found, f"{name} for types other than {', '.join(other.types)}"]
    return [*found, *(f"{name} for {kind}" for kind in _missing(op.types, other.types))]


def _missing(names: Collection[str], others: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted({*names} - {*others}))


def _library_sizes(built: Manifest) -> Counter[str]:
    sizes = {file.path.rpartition("/")[2]: file.size for file in built.files}
    return Counter({name: size for name, size in sizes.items() if not name.endswith(".h")})


def _part_sizes(built: Manifest) -> Counter[str]:
    return sum(map(Counter, built.sizes.values()), Counter[str]())


def _changed_sizes(old: Counter[str], new: Counter[str]) -> dict[str, tuple[int, int]]:
    """The sizes that differ, the largest change first."""
    names = sorted({*old, *new}, key=lambda name: (-abs(new[name] - old[name]), name))
    return {name: (old[name], new[name]) for name in names if old[name] != new[name]}
