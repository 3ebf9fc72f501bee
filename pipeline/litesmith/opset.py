"""What a set of models needs from a runtime. A tailored library depends on nothing else."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import msgspec

from litesmith.catalog import Catalog, Kernel

FLEX_PREFIX = "Flex"


@dataclass(frozen=True)
class OpUse:
    version: int
    """The highest version used."""
    types: frozenset[str]
    """The type of every tensor that the op reads or writes, weights included."""

    def __or__(self, other: "OpUse") -> "OpUse":
        return OpUse(max(self.version, other.version), self.types | other.types)


@dataclass(frozen=True)
class OpSet:
    builtin: Mapping[str, OpUse] = field(default_factory=dict)
    custom: Mapping[str, OpUse] = field(default_factory=dict)
    """Flex ops are here too: to the runtime they are custom ops named `Flex...`."""
    float16_inference: bool = False
    """Whether a model's metadata lets XNNPACK compute in half precision where the CPU can."""


class Offer(msgspec.Struct, frozen=True):
    min_version: int
    max_version: int
    types: tuple[str, ...] | None = None
    """None for every type that the kernel has."""


class Support(msgspec.Struct, frozen=True):
    """What a runtime can run."""

    tensorflow: str
    tailored: bool
    builtin: dict[str, Offer]
    custom: dict[str, Offer]
    float16_inference: bool


def support(catalog: Catalog, ops: OpSet | None = None) -> Support:
    """What the runtime that is tailored to `ops` can run, or without them the full one."""

    def offers(kernels: Mapping[str, Kernel], uses: Mapping[str, OpUse] | None) -> dict[str, Offer]:
        return {
            name: Offer(
                kernel.min_version,
                kernel.max_version,
                None if uses is None else tuple(sorted(uses[name].types)),
            )
            for name, kernel in kernels.items()
            if uses is None or name in uses
        }

    return Support(
        tensorflow=catalog.tensorflow,
        tailored=ops is not None,
        builtin=offers(catalog.builtin, ops.builtin if ops else None),
        custom=offers(catalog.custom, ops.custom if ops else None),
        float16_inference=ops is None or ops.float16_inference,
    )


def merge(opsets: Iterable[OpSet]) -> OpSet:
    parts = list(opsets)
    return OpSet(
        builtin=collect(item for part in parts for item in part.builtin.items()),
        custom=collect(item for part in parts for item in part.custom.items()),
        float16_inference=any(part.float16_inference for part in parts),
    )


def collect(uses: Iterable[tuple[str, OpUse]]) -> dict[str, OpUse]:
    """One entry for each op, sorted by name."""
    merged: dict[str, OpUse] = {}
    for name, use in uses:
        merged[name] = merged[name] | use if name in merged else use
    return dict(sorted(merged.items()))
