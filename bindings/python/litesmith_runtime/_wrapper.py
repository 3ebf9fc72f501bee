"""What `Interpreter._interpreter` is in ai-edge-litert, for programs that reach below its API."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native

if TYPE_CHECKING:
    from ._session import Session
    from ._tensors import Array

# ruff: noqa: N802


class InterpreterWrapper:
    def __init__(self, session: Session) -> None:
        self._session = session

    def AllocateTensors(self, subgraph_index: int = -1) -> None:
        signatures = self._session.signatures.items()
        keys = (key for key, signature in signatures if signature.subgraph == subgraph_index)
        self._session.allocate(next(keys, None))

    def Invoke(self, subgraph_index: int = 0) -> None:
        self._session.tensor_count(subgraph_index)  # Refuses one that is out of range.
        self._session.invoke(int(subgraph_index))

    def InputIndices(self) -> Array:
        return np.array(self._session.inputs, np.int32)

    def OutputIndices(self) -> Array:
        return np.array(self._session.outputs, np.int32)

    def ResizeInputTensor(
        self, i: int, value: object, strict: bool, subgraph_index: int = 0
    ) -> None:
        self._session.tensor_count(subgraph_index)
        self._session.resize(subgraph_index, i, value, strict)

    def SetTensor(self, i: int, value: object, subgraph_index: int = 0) -> None:
        self._session.set(subgraph_index, i, value)

    def GetTensor(self, tensor_index: int, subgraph_index: int = 0) -> Any:
        return self._session.get(subgraph_index, tensor_index)

    def tensor(self, base_object: object, tensor_index: int, subgraph_index: int = 0) -> Array:
        return self._session.lease_view(tensor_index, subgraph_index)

    def ResetVariableTensors(self) -> None:
        self._session.reset_variables()

    def SetNumThreads(self, num_threads: int) -> None:
        self._session.set_threads(num_threads)

    def ModifyGraphWithDelegate(self, pointer: int) -> None:
        self._session.add_delegate(None, pointer)

    def NumSubgraphs(self) -> int:
        return self._session.subgraphs

    def NumTensors(self, subgraph_index: int) -> int:
        return self._session.tensor_count(subgraph_index)

    def NumNodes(self) -> int:
        return len(self._session.node_names())

    def NodeName(self, node: int) -> str:
        return self._session.node_name(node)

    def NodeInputs(self, node: int) -> Array:
        self._session.node_name(node)  # Refuses one that is out of range.
        return np.array(self._session.indices(node, _native.INPUTS), np.int32)

    def NodeOutputs(self, node: int) -> Array:
        self._session.node_name(node)
        return np.array(self._session.indices(node, _native.OUTPUTS), np.int32)

    def TensorName(self, tensor_index: int, subgraph_index: int) -> Any:
        if not 0 <= tensor_index < self.NumTensors(subgraph_index):
            return ""
        return self._session.details(subgraph_index, tensor_index)["name"]

    def TensorType(self, tensor_index: int, subgraph_index: int) -> Any:
        return self._session.details(subgraph_index, tensor_index)["dtype"]

    def TensorSize(self, tensor_index: int, subgraph_index: int) -> Any:
        return self._session.details(subgraph_index, tensor_index)["shape"]

    def TensorSizeSignature(self, tensor_index: int, subgraph_index: int) -> Any:
        return self._session.details(subgraph_index, tensor_index)["shape_signature"]

    def TensorQuantization(self, tensor_index: int, subgraph_index: int) -> Any:
        return self._session.details(subgraph_index, tensor_index)["quantization"]

    def TensorQuantizationParameters(self, tensor_index: int, subgraph_index: int) -> Any:
        details = self._session.details(subgraph_index, tensor_index)
        return tuple(details["quantization_parameters"].values())

    def TensorSparsityParameters(self, tensor_index: int, subgraph_index: int) -> Any:
        return self._session.details(subgraph_index, tensor_index)["sparsity_parameters"]

    def GetSignatureDefs(self) -> dict[str, dict[str, dict[str, int]]]:
        return {
            key: {"inputs": dict(signature.inputs), "outputs": dict(signature.outputs)}
            for key, signature in self._session.signatures.items()
        }

    def GetSubgraphIndexFromSignature(self, signature_key: str) -> int:
        if signature_key not in self._session.signatures:
            raise ValueError("No matching signature.")
        return self._session.signatures[signature_key].subgraph

    def interpreter(self) -> int:
        raise NotImplementedError(
            "This would be the address of a C++ tflite::Interpreter, and this runtime has a C ABI."
        )
