"""Seeded inputs for every signature of a model."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from litesmith.core.graph import Model, Tensor
from litesmith.verify import tensor_file
from litesmith.verify.tensor_file import NUMERIC_TYPES, Array, Call

SEED = 20_26
MAX_ELEMENTS = 100_000_000

_WORDS = (b"a", b"the", b"cat", b"hello", b"two words", "caf\u00e9".encode(), b"")
_MOST_WORDS = 32

EntryPoints = dict[str, dict[str, Tensor]]
"""Tensors by name, by their signature's key. The main graph has an empty key."""


class UnsupportedError(Exception):
    """No inputs can be made up for this model."""


@dataclass(frozen=True)
class Style:
    """How to draw the values of one call's inputs."""

    patches: int | None = None
    """How many flat patches there are along each axis. None gives noise."""
    floats: tuple[float, float] = (-1, 1)
    share_of_steps: float = 1
    """The part of a quantized type's range to use, around its zero point."""
    indices: int = 2
    """Other integers are below this. They are mostly indices and masks, which have a range."""
    words: tuple[bytes, ...] = _WORDS


# Noise alone averages out, leaving a classifier's outputs nearly flat.
_USUAL = (Style(), Style(patches=6))


def keeps_state(model: Model) -> bool:
    """Whether a model has variables or tables, which outlast a call."""
    tensors = (tensor for node in model.nodes() for tensor in node.inputs if tensor)
    return any(tensor.is_variable or tensor.type == "resource" for tensor in tensors)


def usual_styles(model: Model) -> Sequence[Style]:
    """The styles of a model's first calls. One that keeps state gets more, to show that it does."""
    return (*_USUAL, *_USUAL) if keeps_state(model) else _USUAL


def further_styles(model: Model) -> Sequence[Style]:
    """Styles to try when the usual ones leave some ops' outputs flat."""
    words = _strings_in_constants(model) or _WORDS
    return (
        Style(patches=2, floats=(0, 1), share_of_steps=0.1, indices=4, words=words),
        Style(patches=12, floats=(0, 255), share_of_steps=0.4, indices=10, words=words),
        Style(floats=(-20, 20), share_of_steps=0.02, indices=100, words=words),
    )


def entry_points(model: Model, *, main_graph: bool = False) -> EntryPoints:
    """The inputs of the model's signatures or, if it has none or on request, of its main graph."""
    if main_graph or not model.signatures:
        return {"": {str(at): tensor for at, tensor in enumerate(model.subgraphs[0].inputs)}}
    return {signature.key: signature.inputs for signature in model.signatures}


def entry_outputs(model: Model) -> EntryPoints:
    """The outputs of the model's signatures or, if it has none, of its main graph."""
    if not model.signatures:
        return {"": {str(at): tensor for at, tensor in enumerate(model.subgraphs[0].outputs)}}
    return {signature.key: signature.outputs for signature in model.signatures}


def calls(entries: EntryPoints, styles: Sequence[Style] = _USUAL, seed: int = 0) -> list[Call]:
    """Makes the same calls each time: one in each style for each entry point."""
    random = np.random.default_rng(SEED + seed)
    return [
        Call(key, {name: _values(tensor, style, random) for name, tensor in tensors.items()})
        for style in styles
        for key, tensors in entries.items()
    ]


def _strings_in_constants(model: Model) -> tuple[bytes, ...]:
    """Some of the strings among a model's constants, such as the keys of its tables."""
    words: list[bytes] = []
    for tensor in (t for node in model.nodes() for t in node.inputs if t and t.type == "string"):
        start, size = tensor.data
        with suppress(ValueError):
            words += tensor_file.unpack_strings(model.data[start : start + size])[:_MOST_WORDS]
    return tuple(words)


def _values(tensor: Tensor, style: Style, random: np.random.Generator) -> Array:
    if min(tensor.shape, default=0) < 0:
        raise UnsupportedError(f"input {tensor.name!r} has the shape {list(tensor.shape)}")
    if math.prod(tensor.shape) > MAX_ELEMENTS:
        raise UnsupportedError(f"input {tensor.name!r} has over {MAX_ELEMENTS:,} elements")
    coarse = tuple(min(size, style.patches or size) for size in tensor.shape)
    values = np.asarray(_random_values(tensor, coarse, style, random))
    for axis, size in enumerate(tensor.shape):
        values = values.take(np.arange(size) * coarse[axis] // max(size, 1), axis)
    return values


def _random_values(
    tensor: Tensor, shape: tuple[int, ...], style: Style, random: np.random.Generator
) -> Array:
    if tensor.type == "string":
        words = np.array(style.words, dtype=object)
        return np.array(words[random.integers(len(words), size=shape)], object)
    if tensor.type not in NUMERIC_TYPES:
        raise UnsupportedError(f"input {tensor.name!r} has the type {tensor.type}")
    kind = np.dtype(tensor.type)
    if kind.kind in "fc":
        return random.uniform(*style.floats, shape).astype(kind)
    if kind.kind == "b":
        return random.integers(0, 2, shape).astype(kind)
    if not tensor.quantization and kind.itemsize > 1:
        return random.integers(0, style.indices, shape).astype(kind)
    limits = np.iinfo(kind)
    low, high = limits.min, limits.max
    if style.share_of_steps < 1:
        zero = min(max(tensor.quantization[1] if tensor.quantization else 0, low), high)
        low, high = (zero + int((end - zero) * style.share_of_steps) for end in (low, high))
    return random.integers(low, high, shape, kind, endpoint=True)
