"""What a set of models needs from a runtime. A tailored library depends on nothing else."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from litesmith.core.catalog import Catalog, Kernel

FLEX_PREFIX = "Flex"


@dataclass(frozen=True)
class OpUse:
    """How models use one op."""

    version: int
    """The highest version used."""
    types: frozenset[str]
    """The type of every tensor that the op reads or writes, weights included."""

    def __or__(self, other: "OpUse") -> "OpUse":
        return OpUse(max(self.version, other.version), self.types | other.types)


@dataclass(frozen=True)
class OpSet:
    """The ops that some models use, by name."""

    builtin: Mapping[str, OpUse] = field(default_factory=dict)
    custom: Mapping[str, OpUse] = field(default_factory=dict)
    """Flex ops are here too: to the runtime they are custom ops named `Flex...`."""
    float16_inference: bool = False
    """Whether a model's metadata lets XNNPACK compute in half precision where the CPU can."""


class RegisteredOp(msgspec.Struct, frozen=True):
    """The versions and types of one op that a runtime has."""

    min_version: int
    max_version: int
    types: tuple[str, ...] | None = None
    """None for every type that the kernel has."""


class RuntimeOps(msgspec.Struct, frozen=True):
    """What a runtime can run."""

    tensorflow: str
    tailored: bool
    builtin: dict[str, RegisteredOp]
    custom: dict[str, RegisteredOp]
    float16_inference: bool
    external: dict[str, str] = {}
    """For each custom op that only a vendor's delegate runs, that delegate's library."""


class _Description(msgspec.Struct, frozen=True):
    litesmith_runtime: int
    """The format. Its key is what marks the text in a library."""
    version: str
    ops: RuntimeOps


def describe(version: str, ops: RuntimeOps) -> str:
    """The JSON that a library holds about itself."""
    return msgspec.json.encode(_Description(1, version, ops)).decode()


def described_in(library: bytes) -> list[RuntimeOps]:
    """The ops that each slice of a library says that it has. None of them, if it does not say."""
    texts = re.findall(rb'\{"litesmith_runtime":1,[^\0]*', library)
    with suppress(msgspec.DecodeError):
        return [msgspec.json.decode(text, type=_Description).ops for text in texts]
    return []


def runtime_ops(catalog: Catalog, ops: OpSet | None = None) -> RuntimeOps:
    """What the runtime that is tailored to `ops` can run, or without them the full one."""

    def registered(
        kernels: Mapping[str, Kernel], uses: Mapping[str, OpUse] | None
    ) -> dict[str, RegisteredOp]:
        return {
            name: RegisteredOp(
                kernel.min_version,
                kernel.max_version,
                None if uses is None else tuple(sorted(uses[name].types)),
            )
            for name, kernel in kernels.items()
            if uses is None or name in uses
        }

    return RuntimeOps(
        tensorflow=catalog.tensorflow,
        tailored=ops is not None,
        builtin=registered(catalog.builtin, ops.builtin if ops else None),
        custom=registered(catalog.custom, ops.custom if ops else None),
        float16_inference=ops is None or ops.float16_inference,
        external=catalog.external,
    )


def merge(opsets: Iterable[OpSet]) -> OpSet:
    parts = list(opsets)
    return OpSet(
        builtin=merge_uses(item for part in parts for item in part.builtin.items()),
        custom=merge_uses(item for part in parts for item in part.custom.items()),
        float16_inference=any(part.float16_inference for part in parts),
    )


def merge_uses(uses: Iterable[tuple[str, OpUse]]) -> dict[str, OpUse]:
    """One entry for each op, sorted by name."""
    merged: dict[str, OpUse] = {}
    for name, use in uses:
        merged[name] = merged[name] | use if name in merged else use
    return dict(sorted(merged.items()))
