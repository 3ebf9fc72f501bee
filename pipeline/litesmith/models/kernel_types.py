"""The types that each op's kernel refuses, from `toolchains/refused-types.toml`."""

from collections.abc import Iterator
from functools import cache

from litesmith.core.graph import Model, Node
from litesmith.core.opset import RuntimeOps
from litesmith.system import documents, resources
from litesmith.system.documents import Record

FILE = resources.TOOLCHAINS / "refused-types.toml"


class Table(Record, frozen=True):
    """The content of the file."""

    tensorflow: str
    refused: dict[str, tuple[str, ...]]


@cache
def load() -> Table:
    return documents.read_data(FILE, Table)


def describe_types(node: Node) -> str:
    """The types of a node's tensors as the table has them, each once, in their order."""
    tensors = (tensor for tensor in (*node.inputs, *node.outputs) if tensor)
    names = (
        f"quantized {t.type}" if t.quantization and "int" in t.type else t.type for t in tensors
    )
    return ", ".join(dict.fromkeys(names))


def problems(model: Model, runtime: RuntimeOps) -> Iterator[str]:
    """Yields a message for each op that a model uses on types which its kernel refuses."""
    table = load()
    if runtime.tensorflow != table.tensorflow:
        return
    uses = ((n.code.name, describe_types(n)) for n in model.nodes() if not n.code.custom)
    for name, types in dict.fromkeys(uses):
        if types in table.refused.get(name, ()):
            yield (
                f"It needs {name} for {types}, which TensorFlow {table.tensorflow} has no kernel "
                "for. Cast to another type in the model, and convert it again."
            )
