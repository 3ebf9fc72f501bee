"""The memory of a `CompiledModel`'s inputs and outputs, as in `ai_edge_litert.tensor_buffer`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._tensors import Array

__all__ = ["TensorBuffer"]

# Programs match on messages, so these are worded as in ai-edge-litert.
_TOO_MUCH_TO_WRITE = "WriteTensorBuffer: source buffer is larger than the tensor buffer"
_TOO_MUCH_TO_READ = "ReadTensorToBuffer: destination buffer is larger than the tensor buffer"


class TensorBuffer:
    """A tensor in the CPU's memory. Reading and writing copy bytes, and convert nothing."""

    def __init__(self, array: Array) -> None:
        self._array: Array | None = array

    @classmethod
    def create_from_host_memory(cls, data_array: Array) -> TensorBuffer:
        """A buffer of one axis, which shares an array's memory."""
        _check_array(data_array)
        if not data_array.flags.c_contiguous:
            raise ValueError("data_array must be C-contiguous for zero-copy host-memory binding")
        return cls(data_array.reshape(-1))

    def write(self, data_array: Array) -> None:
        """Copies an array to the start of the buffer."""
        _check_array(data_array)
        given, own = _bytes(data_array), _bytes(self._contents("WriteTensorBuffer"))
        if given.size > own.size:
            raise RuntimeError(_TOO_MUCH_TO_WRITE)
        own[: given.size] = given

    def read(self, num_elements: int, output_dtype: Any) -> Array:
        """A flat copy of the buffer's first elements."""
        result: Array = np.empty(num_elements, _numeric_type(output_dtype))
        own = _bytes(self._contents("ReadTensorToBuffer"))
        if result.nbytes > own.size:
            raise RuntimeError(_TOO_MUCH_TO_READ)
        _bytes(result)[:] = own[: result.nbytes]
        return result

    def get_tensor_details(self) -> dict[str, Any]:
        array = self._contents("GetTensorDetails")
        return {"dtype": array.dtype.name, "shape": list(array.shape)}

    def destroy(self) -> None:
        self._array = None

    def _contents(self, caller: str) -> Array:
        if self._array is None:
            raise RuntimeError(f"{caller}: invalid capsule. The TensorBuffer has been destroyed.")
        return self._array


def _bytes(array: Array) -> Array:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _check_array(value: object) -> None:
    if not isinstance(value, np.ndarray):
        raise ValueError("data_array must be a NumPy array")
    _numeric_type(value.dtype)


def _numeric_type(given: Any) -> np.dtype[Any]:
    """Refuses float64 too: no converter writes it, and NumPy's default would be read as garbage."""
    try:
        dtype: np.dtype[Any] = np.dtype(given)
    except TypeError:
        raise ValueError(f"Unsupported dtype: {given}") from None
    is_number = dtype.kind in "biuf" or "float" in dtype.name  # The latter are from ml_dtypes.
    if not is_number or not dtype.isnative or dtype == np.float64:
        raise ValueError(f"Unsupported dtype: {given}")
    return dtype
