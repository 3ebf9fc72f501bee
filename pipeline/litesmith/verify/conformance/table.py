"""The conformance suite's cases, from `toolchains/conformance.toml`, which describes each key."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec

from litesmith.system import documents, resources
from litesmith.system.documents import Record

FILE = resources.TOOLCHAINS / "conformance.toml"


class Encoding(Record, frozen=True):
    """How a tensor of some role is stored, in a case of some type."""

    type: str = ""
    scale: float = 0
    zero: int = 0
    per_channel: bool = False


class TensorSpec(Record, frozen=True):
    """One input or output of a node."""

    shape: tuple[int, ...] = ()
    role: str = "data"
    type: str = ""
    range: tuple[float, float] = (-4, 4)
    values: Any = None
    constant: bool = False
    variable: bool = False
    absent: bool = False
    name: str = ""
    times: int = 1
    channels: int | None = None


class NodeSpec(Record, frozen=True):
    """One node. A tensor that is only a shape has the case's own type."""

    op: str = ""
    inputs: tuple[tuple[int, ...] | TensorSpec, ...] = ()
    outputs: tuple[tuple[int, ...] | TensorSpec, ...] | None = None
    intermediates: tuple[TensorSpec, ...] = ()
    options: dict[str, dict[str, Any]] = {}
    custom_options: dict[str, Any] | tuple[int, ...] | None = None
    subgraphs: dict[str, "NodeSpec"] = {}
    before: tuple["NodeSpec", ...] = ()

    def input_specs(self) -> list[TensorSpec]:
        return expand_specs(self.inputs)

    def output_specs(self) -> list[TensorSpec]:
        if self.outputs is None:
            return [TensorSpec(next(spec.shape for spec in self.input_specs() if spec.shape))]
        return expand_specs(self.outputs)


class CaseSpec(NodeSpec, frozen=True):
    """A node that is tested for each of some ops, in each of their types."""

    ops: dict[str, str] = {}


class Table(Record, frozen=True):
    """The content of the file."""

    roles: dict[str, dict[str, Encoding]]
    case: tuple[CaseSpec, ...]
    only_xnnpack: tuple[str, ...]

    def needs_xnnpack(self, op: str, kind: str) -> bool:
        return not {op, kind, f"{op} {kind}"}.isdisjoint(self.only_xnnpack)

    def encoding(self, spec: TensorSpec, kind: str) -> Encoding:
        """How a tensor is stored in a case of some type."""
        kind = spec.type or kind
        encoding = self.roles[spec.role].get(kind, Encoding())
        return msgspec.structs.replace(encoding, type=encoding.type or kind)

    def types_by_op(self, node: NodeSpec, kind: str) -> dict[str, set[str]]:
        """The types of the tensors that each op of a case reads or writes."""
        found: dict[str, set[str]] = {}
        named: dict[str, TensorSpec] = {}
        for each in (*node.before, node):
            types = found.setdefault(each.op, set())
            for spec in (*each.input_specs(), *each.output_specs()):
                first = named.setdefault(spec.name, spec) if spec.name else spec
                if not spec.absent:
                    types.add(self.encoding(first, kind).type)
            for body in each.subgraphs.values():
                for op, more in self.types_by_op(body, kind).items():
                    found.setdefault(op, set()).update(more)
        return found


@cache
def load() -> Table:
    return documents.read_data(FILE, Table)


def expand_specs(specs: Sequence[tuple[int, ...] | TensorSpec]) -> list[TensorSpec]:
    """One whole entry for each of the tensors that a list stands for."""
    whole = (spec if isinstance(spec, TensorSpec) else TensorSpec(spec) for spec in specs)
    return [spec for spec in whole for _ in range(spec.times)]
