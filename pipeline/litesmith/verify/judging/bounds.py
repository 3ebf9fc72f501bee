"""The bounds of a whole model and of each op in it, for one way of computing."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache

from litesmith.core.graph import Node
from litesmith.system import documents, resources
from litesmith.system.documents import Record
from litesmith.verify import compare
from litesmith.verify.compare import Bound
from litesmith.verify.tensor_file import Array

FILE = resources.TOOLCHAINS / "proof.toml"

ONE_OP = Bound(steps=1, relative=1e-4, floor=0.01, rounds_to_nearest=True)
ONE_OP_AT_HALF_PRECISION = Bound(steps=2, relative=0.02, floor=0.01)

_QUANTIZED_WEIGHTS = {"int2", "int4", "int8", "uint8"}
_SHARE_OF_INPUT = 0.05
_NEARLY_WHOLE = 0.002


class _Policy(Record, frozen=True):
    """The content of `toolchains/proof.toml`."""

    sums: frozenset[str]
    rounds_to_nearest: frozenset[str]
    additions: frozenset[str]
    approximations: frozenset[str]
    quantizes_inputs: frozenset[str]
    runs_subgraphs: frozenset[str]
    jumps: frozenset[str]


@cache
def policy() -> _Policy:
    return documents.read_data(FILE, _Policy)


@dataclass(frozen=True)
class Bounds:
    """What one runtime or delegate is allowed."""

    model: Bound
    op: Bound = ONE_OP

    def compares(self, node: Node) -> bool:
        """Whether a node's outputs can be held to a bound at all."""
        return self.op != ONE_OP_AT_HALF_PRECISION or node.code.name not in policy().jumps

    def for_node(self, node: Node, inputs: Iterable[Array]) -> Bound:
        """The bound for a node's outputs, when it is fed these inputs."""
        name, table = node.code.name, policy()
        has_few_ties = name in table.rounds_to_nearest or (
            name in table.additions and not _has_scale_that_ties(node)
        )
        bound = replace(self.op, rounds_to_nearest=self.op.rounds_to_nearest and has_few_ties)
        if name in table.runs_subgraphs:
            return replace(self.model, floor=bound.floor)
        if not any(tensor and tensor.quantization for tensor in node.outputs):
            bound = replace(bound, steps=0)  # Its integers are counts or indices.
        elif name in table.approximations:
            bound = replace(bound, steps=bound.steps + 1)
        floats = [array for array in inputs if array.dtype.kind == "f"]
        if floats and name in table.sums:
            largest = max(map(compare.magnitude, floats))
            bound = replace(bound, floor=max(bound.floor, _SHARE_OF_INPUT * largest))
        types = {tensor.type for tensor in node.inputs if tensor}
        if floats and name in table.quantizes_inputs and types & _QUANTIZED_WEIGHTS:
            bound = replace(bound, relative=max(bound.relative, compare.ROUNDING.relative))
        return bound


def _has_scale_that_ties(node: Node) -> bool:
    tensors = (*node.inputs, *node.outputs)
    scales = [tensor.quantization[0] for tensor in tensors if tensor and tensor.quantization]
    if len(scales) < len(tensors) or not scales[-1] > 0:
        return True
    halves = (2 * scale / scales[-1] for scale in scales[:-1])
    return any(abs(math.remainder(count, 1)) < _NEARLY_WHOLE for count in halves)
