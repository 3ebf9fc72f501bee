"""Checks the names of the inner tensors that a build is to keep."""

from collections.abc import Sequence

from litesmith.core.graph import Model, Subgraph, Tensor
from litesmith.core.settings import Settings
from litesmith.system import documents
from litesmith.system.errors import InputError


def check(settings: Settings, models: Sequence[Model]) -> None:
    """Refuses a name that none of the models has, unless the build is for others too."""
    if not settings.keep_tensors or not models or settings.ops:
        return
    nodes = (node for model in models for node in model.subgraphs[0].nodes)
    names = {tensor.name for node in nodes for tensor in node.outputs if tensor}
    unpacked = {item.name for model in models for item in _unpacked_weights(model.subgraphs[0])}
    for name in settings.keep_tensors:
        if name not in names:
            cause = f"keep-tensors has {name!r}, which no model's main graph computes."
            raise InputError(cause, documents.suggest(name, names))
        if settings.xnnpack and name in unpacked:
            raise InputError(
                f"keep-tensors has {name!r}, a weight that XNNPACK unpacks into memory of its own.",
                "Leave it out, or build with --no-xnnpack.",
            )


def _unpacked_weights(graph: Subgraph) -> list[Tensor]:
    """The tensors that DEQUANTIZE and DENSIFY make out of constants."""
    found: dict[int, Tensor] = {}
    for node in graph.nodes:
        if node.code.custom or node.code.name not in ("DEQUANTIZE", "DENSIFY"):
            continue
        if all(item.data[1] or item.index in found for item in node.inputs if item):
            found |= {item.index: item for item in node.outputs if item}
    return list(found.values())
