"""A `CompiledModel`'s signatures: their tensors in order, and how buffers are run through them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._native import INPUTS, OUTPUTS

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from ._session import Session
    from ._tensors import Array
    from .tensor_buffer import TensorBuffer

# LiteRT's status codes, which its messages quote.
INVALID_ARGUMENT, RUNTIME_FAILURE, NOT_FOUND, OUT_OF_RANGE = 1, 3, 6, 1000

_PLACEHOLDER = "<placeholder signature>"
_SIDES = {INPUTS: "Input", OUTPUTS: "Output"}


def error(code: int, message: str) -> RuntimeError:
    return RuntimeError(f"CompiledModel error: code={code}, message={message}")


def entry_points(session: Session) -> list[EntryPoint]:
    """One for each signature or, for a model that has none, one for its main graph."""
    return [EntryPoint(session, key) for key in session.signatures] or [EntryPoint(session, None)]


class EntryPoint:
    """One signature, or the main graph. `side` is always INPUTS or OUTPUTS."""

    def __init__(self, session: Session, signature: str | None) -> None:
        self.session, self._signature = session, signature
        self.key = _PLACEHOLDER if signature is None else signature
        self._subgraph = 0 if signature is None else session.signatures[signature].subgraph
        self.tensors = {side: self._in_graph_order(side) for side in _SIDES}
        """The index of each tensor by its name, for each side."""
        self._is_allocated = False
        # What each input was last found to take. Asking the runtime on each run would be slow.
        self._accepted: dict[str, tuple[tuple[int, ...], np.dtype[Any]]] = {}

    def names(self) -> dict[str, list[str]]:
        return {"inputs": list(self.tensors[INPUTS]), "outputs": list(self.tensors[OUTPUTS])}

    def name_at(self, side: int, position: int) -> str:
        if not 0 <= position < len(self.tensors[side]):
            raise error(OUT_OF_RANGE, f"{_SIDES[side]} index out of range")
        return list(self.tensors[side])[position]

    def by_name(self, side: int, buffers: Sequence[TensorBuffer]) -> dict[str, TensorBuffer]:
        names = self.tensors[side]
        if len(buffers) != len(names):
            counts = f"it takes {len(names)}, and was given {len(buffers)}"
            raise error(RUNTIME_FAILURE, f"{_SIDES[side]} buffer size mismatch: {counts}")
        return dict(zip(names, buffers))

    def details(self, side: int) -> dict[str, Any]:
        described = {name: self._describe(side, name) for name in self.tensors[side]}
        return {
            name: {
                "name": tensor["name"],
                "index": tensor["index"],
                "dtype": np.dtype(tensor["dtype"]).name,
                "shape": tensor["shape"].tolist(),
            }
            for name, tensor in described.items()
        }

    def zeros(self, side: int, name: str) -> Array:
        """An array with a tensor's type and present shape."""
        tensor = self._describe(side, name)
        if np.dtype(tensor["dtype"]).kind in "OS":
            raise error(INVALID_ARGUMENT, f"No buffer can hold {name}. Use an Interpreter.")
        return np.zeros(tensor["shape"], tensor["dtype"])

    def resize(
        self, name: str, shape: tuple[int, ...], *, strict: bool, code: int = INVALID_ARGUMENT
    ) -> None:
        self._accepted.pop(name, None)
        self._is_allocated = False
        try:
            self.session.resize(self._subgraph, self.tensors[INPUTS][name], shape, strict)
        except RuntimeError as cause:
            what = f"New shape is not compatible with current shape. {name} cannot be {[*shape]}"
            raise error(code, f"{what}: {cause}") from None

    def allocate(self) -> None:
        if self._is_allocated:
            return
        try:
            self.session.allocate(self._signature)
        except RuntimeError as cause:
            raise error(RUNTIME_FAILURE, f"Failed to allocate tensors: {cause}") from None
        self._is_allocated = True

    def run(self, inputs: Mapping[str, TensorBuffer], outputs: Mapping[str, TensorBuffer]) -> None:
        """Copies the inputs in, runs the graph, and copies the outputs out."""
        session, indices = self.session, self.tensors[INPUTS]
        arrays = {name: _contents(inputs[name]) for name in indices if name in inputs}
        with session.lock:
            for name, array in arrays.items():
                if self._accepted.get(name) != (array.shape, array.dtype):
                    self._fit_input(name, array)
            self.allocate()
            for name, array in arrays.items():
                session.set(self._subgraph, indices[name], array)
            try:
                session.invoke(self._subgraph)
            except RuntimeError as cause:
                raise error(RUNTIME_FAILURE, f"Failed to invoke: {cause}") from None
            for name, index in self.tensors[OUTPUTS].items():
                result = np.asarray(session.get(self._subgraph, index))
                room = _contents(outputs[name])
                if result.dtype != room.dtype or result.size > room.size:
                    what = f"{result.dtype}{[*result.shape]}"
                    raise error(RUNTIME_FAILURE, f"The buffer for {name} cannot hold {what}.")
                room.reshape(-1)[: result.size] = result.reshape(-1)

    def _fit_input(self, name: str, array: Array) -> None:
        """Resizes an input to an array, if the model leaves those axes open."""
        tensor = self._describe(INPUTS, name)
        if array.shape != tuple(tensor["shape"]):
            self.resize(name, array.shape, strict=True, code=RUNTIME_FAILURE)
        if array.dtype != tensor["dtype"]:
            wanted = np.dtype(tensor["dtype"])
            raise error(RUNTIME_FAILURE, f"{name} takes {wanted}, and was given {array.dtype}.")
        self._accepted[name] = array.shape, array.dtype

    def _describe(self, side: int, name: str) -> dict[str, Any]:
        if name not in self.tensors[side]:
            raise error(NOT_FOUND, f"{_SIDES[side]} tensor not found: {name}")
        if side == OUTPUTS:  # Their shapes follow from the inputs'.
            self.allocate()
        return self.session.details(self._subgraph, self.tensors[side][name])

    def _in_graph_order(self, side: int) -> dict[str, int]:
        order = self.session.graph_tensors(self._subgraph, side)
        if self._signature is not None:
            signature = self.session.signatures[self._signature]
            named = signature.inputs if side == INPUTS else signature.outputs
            positions = {index: position for position, index in enumerate(order)}
            return dict(sorted(named.items(), key=lambda item: positions.get(item[1], -1)))
        tensors: dict[str, int] = {}
        for position, index in enumerate(order):
            name = self.session.details(0, index)["name"]
            is_usable = name and name not in tensors
            tensors[name if is_usable else f"{_SIDES[side].lower()}{position}"] = index
        return tensors


def _contents(buffer: TensorBuffer) -> Array:
    if buffer._array is None:
        raise ValueError("TensorBuffer has been destroyed")
    return buffer._array
