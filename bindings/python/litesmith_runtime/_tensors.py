"""Moves data and descriptions between the runtime's tensors and NumPy."""

from __future__ import annotations

import ctypes
import math
import struct
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Callable

import numpy as np

from . import _native
from ._native import TfLiteTensor, library

if TYPE_CHECKING:
    Array = np.ndarray[Any, np.dtype[Any]]

# By the runtime's name for each type. Those narrower than a byte are shown as bytes.
_TYPES: dict[str, type] = {
    "BOOL": np.bool_,
    "COMPLEX64": np.complex64,
    "COMPLEX128": np.complex128,
    "FLOAT16": np.float16,
    "FLOAT32": np.float32,
    "FLOAT64": np.float64,
    "INT2": np.int8,
    "INT4": np.int8,
    "INT8": np.int8,
    "INT16": np.int16,
    "INT32": np.int32,
    "INT64": np.int64,
    "RESOURCE": np.object_,
    "STRING": np.bytes_,
    "UINT4": np.uint8,
    "UINT8": np.uint8,
    "UINT16": np.uint16,
    "UINT32": np.uint32,
    "UINT64": np.uint64,
    "VARIANT": np.object_,
}
_PACKED_BITS = {"INT2": 2, "INT4": 4, "UINT4": 4}
_NOT_NUMBERS = ("STRING", "RESOURCE", "VARIANT")


def type_name(tensor: TfLiteTensor) -> str:
    return str(library.TfLiteTypeGetName(tensor.type).decode())


def numpy_type(tensor: TfLiteTensor) -> type:
    name = type_name(tensor)
    if name in _TYPES:
        return _TYPES[name]
    if name != "BFLOAT16":
        raise ValueError("Tensor with no type found.")
    try:
        return __import__("ml_dtypes").bfloat16  # type: ignore[no-any-return]
    except ImportError:
        raise ValueError("NumPy has no bfloat16. Install ml_dtypes to use this tensor.") from None


def shape(tensor: TfLiteTensor) -> tuple[int, ...]:
    return tuple(_vector(tensor.dims).tolist())


def is_viewable(tensor: TfLiteTensor) -> bool:
    """Whether its memory is laid out as NumPy would."""
    name = type_name(tensor)
    return name not in _NOT_NUMBERS and name not in _PACKED_BITS


def view(tensor: TfLiteTensor, keep_alive: object = None) -> Array:
    """The tensor's own memory. A sparse tensor's stored values are given flat."""
    if not is_viewable(tensor):
        raise ValueError(f"A {type_name(tensor)} tensor can only be copied: use get_tensor().")
    values: Array = _memory(tensor, keep_alive).view(numpy_type(tensor))
    return values if tensor.sparsity else values.reshape(shape(tensor))


def read(tensor: TfLiteTensor) -> Any:
    name = type_name(tensor)
    if name == "STRING":
        return _read_strings(tensor)
    if name in _NOT_NUMBERS:
        raise ValueError(f"A {name} tensor has no value that Python can hold.")
    if name in _PACKED_BITS:
        bits = _PACKED_BITS[name]
        # Each value is moved to the top of a byte, so that shifting it down extends its sign.
        raised = _memory(tensor)[:, None] << np.arange(8 - bits, -1, -bits, dtype=np.uint8)
        values = raised.view(_TYPES[name]).ravel() >> (8 - bits)
        return values[: math.prod(shape(tensor))].reshape(shape(tensor))
    return view(tensor).copy()[()]  # A scalar, where it has no axes.


def write(tensor: TfLiteTensor, index: int, value: object) -> None:
    name, wanted = type_name(tensor), shape(tensor)
    try:
        array = np.asarray(value)
        # As fixed-width strings, Python's own would lose the NULs at their ends.
        if array.dtype.kind in "SU" and not isinstance(value, np.ndarray):
            array = np.array(value, object)
    except (TypeError, ValueError):
        raise ValueError("Failed to convert value into readable tensor.") from None
    given = "STRING" if array.dtype.kind in "OSU" else array.dtype.name.upper()
    if given != (np.dtype(_TYPES[name]).name.upper() if name in _PACKED_BITS else name):
        raise ValueError(
            f"Cannot set tensor: Got value of type {given} but expected type {name} "
            f"for input {index}, name: {_name(tensor)} "
        )
    _check_shape(array.shape, wanted, index)
    if tensor.allocation_type == _native.READ_ONLY:
        raise ValueError(f"Cannot set tensor: {index} is a constant of the model.")
    if name == "STRING":
        # NumPy takes the NULs at the end of a fixed-width string for padding. A lone one has none.
        is_lone = array.dtype.kind == "S" and not array.ndim
        _write_strings(tensor, [array.tobytes()] if is_lone else array.ravel().tolist())
    elif not tensor.data and tensor.bytes:
        raise ValueError(
            "Cannot set tensor: Tensor is unallocated. Try calling allocate_tensors() first"
        )
    elif name in _PACKED_BITS:
        bits = _PACKED_BITS[name]
        values = np.zeros(tensor.bytes * 8 // bits, np.uint8)
        values[: array.size] = array.ravel().view(np.uint8) & (2**bits - 1)
        shifts = np.arange(0, 8, bits, dtype=np.uint8)
        _memory(tensor)[:] = (values.reshape(-1, len(shifts)) << shifts).sum(1, dtype=np.uint8)
    else:
        view(tensor)[...] = array


def details(
    tensor: TfLiteTensor, index: int, sibling: Callable[[int], TfLiteTensor]
) -> dict[str, Any]:
    if not tensor.dims:
        raise ValueError("Tensor with no shape found.")
    signature = _vector(tensor.dims_signature)
    return {
        "name": _name(tensor),
        "index": index,
        "shape": _vector(tensor.dims),
        "shape_signature": signature if signature.size else _vector(tensor.dims),
        "dtype": numpy_type(tensor),
        "quantization": (tensor.params.scale, tensor.params.zero_point),
        "quantization_parameters": _quantization(tensor.quantization, sibling),
        "sparsity_parameters": _sparsity(tensor.sparsity.contents) if tensor.sparsity else {},
    }


def _check_shape(given: tuple[int, ...], wanted: tuple[int, ...], index: int) -> None:
    start = "Cannot set tensor: Dimension mismatch. Got"
    if len(given) != len(wanted):
        raise ValueError(f"{start} {len(given)} but expected {len(wanted)} for input {index}.")
    for axis, (size, right) in enumerate(zip(given, wanted)):
        if size != right:
            raise ValueError(
                f"{start} {size} but expected {right} for dimension {axis} of input {index}."
            )


def _name(tensor: TfLiteTensor) -> str:
    return str((tensor.name or b"").decode(errors="replace"))


def _vector(address: int | None, kind: type = np.int32) -> Array:
    """A copy of a TfLiteIntArray or TfLiteFloatArray: a count, and then the values."""
    if not address:
        return np.empty(0, kind)
    count = ctypes.c_int.from_address(address).value
    return np.frombuffer(ctypes.string_at(address + 4, 4 * count), kind).copy()


class _Memory:
    """The base of an array. It lives as long as any view of that array does."""

    def __init__(self, tensor: TfLiteTensor, keep_alive: object) -> None:
        self.keep_alive = keep_alive
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (tensor.bytes,),
            "data": (tensor.data, tensor.allocation_type == _native.READ_ONLY),
        }


def _memory(tensor: TfLiteTensor, keep_alive: object = None) -> Array:
    if not tensor.bytes:
        return np.empty(0, np.uint8)
    if not tensor.data:
        raise ValueError("Tensor data is null. Run allocate_tensors() first")
    return np.asarray(_Memory(tensor, keep_alive))


def _read_strings(tensor: TfLiteTensor) -> Array:
    """They are kept as a count, where each starts and the last ends, and then the text."""
    data = _memory(tensor).tobytes()
    strings = np.empty(shape(tensor), object)
    count = min(struct.unpack_from("=i", data)[0], strings.size) if data else 0
    offsets = struct.unpack_from(f"={count + 1}i", data, 4) if count else ()
    strings.reshape(-1)[:count] = [data[offsets[at] : offsets[at + 1]] for at in range(count)]
    return strings


def _write_strings(tensor: TfLiteTensor, items: list[object]) -> None:
    strings = [item.encode() if isinstance(item, str) else item for item in items]
    encoded = [item for item in strings if isinstance(item, bytes)]
    if len(encoded) < len(items):
        raise ValueError("PyBytes_AsStringAndSize() failed.")
    offsets = list(accumulate(map(len, encoded), initial=4 * (len(encoded) + 2)))
    if offsets[-1] >= 2**31 or library.TfLiteTensorRealloc(offsets[-1], ctypes.byref(tensor)):
        raise ValueError("Cannot set tensor: The strings are too long.")
    if tensor.bytes != offsets[-1]:
        raise ValueError("Cannot set tensor: Its size is fixed.")
    data = struct.pack(f"={len(offsets) + 1}i", len(encoded), *offsets) + b"".join(encoded)
    _memory(tensor)[:] = np.frombuffer(data, np.uint8)


def _quantization(
    quantization: _native.TfLiteQuantization, sibling: Callable[[int], TfLiteTensor]
) -> dict[str, Any]:
    scales, zero_points, axis, block_size = _vector(None, np.float32), _vector(None), 0, 0
    if quantization.type == _native.AFFINE and quantization.params:
        affine = _native.TfLiteAffineQuantization.from_address(quantization.params)
        scales, zero_points = _vector(affine.scale, np.float32), _vector(affine.zero_point)
        axis = affine.quantized_dimension
    elif quantization.type == _native.BLOCKWISE and quantization.params:
        blocks = _native.TfLiteBlockwiseQuantization.from_address(quantization.params)
        scales = _memory(sibling(blocks.scale)).view(np.float16).copy()
        if blocks.zero_point != -1:
            zero_points = _memory(sibling(blocks.zero_point)).view(np.int32).copy()
        axis, block_size = blocks.quantized_dimension, blocks.blocksize
    return {
        "scales": scales,
        "zero_points": zero_points,
        "quantized_dimension": axis,
        "block_size": block_size,
    }


def _sparsity(sparsity: _native.TfLiteSparsity) -> dict[str, Any]:
    result: dict[str, Any] = {"traversal_order": _vector(sparsity.traversal_order)}
    if sparsity.block_map:
        result["block_map"] = _vector(sparsity.block_map)
    result["dim_metadata"] = [
        {
            "format": 1,
            "array_segments": _vector(axis.array_segments),
            "array_indices": _vector(axis.array_indices),
        }
        if axis.format
        else {"format": 0, "dense_size": axis.dense_size}
        for axis in sparsity.dim_metadata[: sparsity.dim_metadata_size]
    ]
    return result
