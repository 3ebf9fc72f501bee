"""What is peculiar to the outputs of TensorFlow Lite's own detector op."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from litesmith.core.graph import Model, Node, Tensor
from litesmith.verify import inputs
from litesmith.verify.tensor_file import Array, Call

_OP = "TFLite_Detection_PostProcess"


def ranked_outputs(model: Model) -> tuple[str, ...]:
    """Names a model's boxes and classes. Its scores and their count are still compared."""
    ranked = [tensor for node in _detectors(model) for tensor in node.outputs[:2]]
    return tuple(
        name
        for outputs in inputs.entry_outputs(model).values()
        for name, tensor in outputs.items()
        if any(tensor is other for other in ranked)
    )


def zero_unused_rows(
    nodes: Sequence[Node], tensors: Mapping[str, Tensor], arrays: Mapping[str, Array]
) -> dict[str, Array]:
    """The arrays of some named tensors, with zeros in the rows past each detector's count.

    The op never writes those rows, so they hold whatever was in memory.
    """
    result = dict(arrays)
    for node in (node for node in nodes if node.code.name == _OP):
        names = [next((n for n, t in tensors.items() if t is own), "") for own in node.outputs]
        *lists, count = names
        if count not in arrays or not 0 <= (found := arrays[count].item(0)) < float("inf"):
            continue
        for name in arrays.keys() & lists:
            result[name] = arrays[name].copy()
            result[name][:, int(found) :] = 0
    return result


def zero_unused_output_rows(model: Model, answers: Sequence[Call]) -> list[Call]:
    """A whole model's answers, with zeros in the rows past each detector's count."""
    nodes, outputs = [*_detectors(model)], inputs.entry_outputs(model)
    return [
        replace(call, tensors=zero_unused_rows(nodes, outputs[call.signature], call.tensors))
        for call in answers
    ]


def _detectors(model: Model) -> Iterator[Node]:
    return (node for node in model.nodes() if node.code.name == _OP)
