"""A model's structure, without its weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from litesmith.core import opset
from litesmith.core.opset import OpSet, OpUse


@dataclass(frozen=True)
class Tensor:
    """A tensor's name, type and shape, without its data."""

    name: str
    type: str
    shape: tuple[int, ...]
    shape_signature: tuple[int, ...] = ()
    """Has -1 where the size can be changed."""
    quantization: tuple[float, int] | None = None
    """Scale and zero point, where the whole tensor has one of each."""
    index: int = 0
    """Its number in its subgraph."""
    is_variable: bool = False
    """An op keeps its state in it, from one run to the next."""
    data: tuple[int, int] = (0, 0)
    """The position and size of a constant's bytes in the file."""
    table: int = field(default=0, compare=False)
    """The position of its table in the file."""

    def can_have(self, shape: Sequence[int]) -> bool:
        """Whether a shape is its own, but for the axes whose size can be changed."""
        stated = self.shape_signature or self.shape
        return len(shape) == len(stated) and all(
            own in (size, -1) for size, own in zip(shape, stated, strict=True)
        )


@dataclass(frozen=True)
class OpCode:
    """An op at one version, as a model declares it."""

    name: str
    version: int
    custom: bool


@dataclass(frozen=True)
class Node:
    """One use of an op in a graph."""

    code: OpCode
    inputs: tuple[Tensor | None, ...]
    """None for an optional input that is left out."""
    outputs: tuple[Tensor | None, ...]
    options: tuple[int, int] = (0, 0)
    """The position and size of a custom op's options in the file."""
    builtin_options: int = field(default=0, compare=False)
    """The position of a builtin op's table of options in the file, or 0 if it has none."""


@dataclass(frozen=True)
class Subgraph:
    """One graph of a model. The first is the main one."""

    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    nodes: tuple[Node, ...]


@dataclass(frozen=True)
class Signature:
    """A named entry point of a model, with its inputs and outputs by name."""

    key: str
    subgraph: int
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]


@dataclass(frozen=True)
class Model:
    """One .tflite model: its bytes, and the structure that was read from them."""

    path: str
    """For a model inside a bundle, the bundle's path and then the name within it."""
    data: memoryview = field(repr=False, compare=False)
    codes: tuple[OpCode, ...]
    subgraphs: tuple[Subgraph, ...]
    signatures: tuple[Signature, ...]
    float16_inference: bool
    defects: tuple[str, ...]
    """Reasons why no runtime will load it."""
    metadata: dict[str, tuple[int, int]] = field(default_factory=dict)
    """The position and size of each entry's bytes in the file, by its name."""

    def nodes(self) -> Iterator[Node]:
        for subgraph in self.subgraphs:
            yield from subgraph.nodes

    def ops(self) -> OpSet:
        """The ops that its nodes use, with their versions and types."""

        def uses(custom: bool) -> Iterator[tuple[str, OpUse]]:
            for node in self.nodes():
                if node.code.custom == custom:
                    types = frozenset(t.type for t in (*node.inputs, *node.outputs) if t)
                    yield node.code.name, OpUse(node.code.version, types)

        builtin, custom = opset.merge_uses(uses(False)), opset.merge_uses(uses(True))
        return OpSet(builtin, custom, self.float16_inference)

    def unused_codes(self) -> list[OpCode]:
        used = {node.code for node in self.nodes()}
        return [code for code in self.codes if code not in used]
