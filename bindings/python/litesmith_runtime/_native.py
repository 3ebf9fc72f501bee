"""The runtime library, and the C structures that are read from it."""

from __future__ import annotations

import ctypes
import os
import sys
from ctypes import POINTER, Structure, c_bool, c_char_p, c_float, c_int, c_size_t, c_void_p

# From litesmith/session.h.
WITHOUT_DEFAULT_DELEGATES, PRESERVE_ALL_TENSORS, NO_CLUSTERING, COMPRESS_ZERO_POINTS = 1, 2, 4, 8
INPUTS, OUTPUTS = 0, 1
FAILED, MOVED = 1, 2

# From tensorflow/lite/core/c/common.h.
READ_ONLY, DYNAMIC = 1, 4
AFFINE, BLOCKWISE = 1, 2


class TfLiteQuantizationParams(Structure):
    _fields_ = (("scale", c_float), ("zero_point", c_int))


class TfLiteQuantization(Structure):
    _fields_ = (("type", c_int), ("params", c_void_p))


class TfLiteAffineQuantization(Structure):
    _fields_ = (("scale", c_void_p), ("zero_point", c_void_p), ("quantized_dimension", c_int))


class TfLiteBlockwiseQuantization(Structure):
    _fields_ = (
        ("scale", c_int),
        ("zero_point", c_int),
        ("blocksize", c_int),
        ("quantized_dimension", c_int),
    )


class TfLiteDimensionMetadata(Structure):
    _fields_ = (
        ("format", c_int),
        ("dense_size", c_int),
        ("array_segments", c_void_p),
        ("array_indices", c_void_p),
    )


class TfLiteSparsity(Structure):
    _fields_ = (
        ("traversal_order", c_void_p),
        ("block_map", c_void_p),
        ("dim_metadata", POINTER(TfLiteDimensionMetadata)),
        ("dim_metadata_size", c_int),
    )


class TfLiteTensor(Structure):
    _fields_ = (
        ("type", c_int),
        ("data", c_void_p),
        ("dims", c_void_p),
        ("params", TfLiteQuantizationParams),
        ("allocation_type", c_int),
        ("bytes", c_size_t),
        ("allocation", c_void_p),
        ("name", c_char_p),
        ("delegate", c_void_p),
        ("buffer_handle", c_int),
        ("data_is_stale", c_bool),
        ("is_variable", c_bool),
        ("quantization", TfLiteQuantization),
        ("sparsity", POINTER(TfLiteSparsity)),
        ("dims_signature", c_void_p),
    )


class TfLiteSmithCustomOp(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("registration", c_void_p),
        ("min_version", c_int),
        ("max_version", c_int),
    )


_SESSION, _INTS, _CUSTOM_OPS = c_void_p, POINTER(c_int), POINTER(TfLiteSmithCustomOp)
_MODEL_AND_OPTIONS = (c_char_p, c_char_p, c_size_t, c_int, c_int)
_PROTOTYPES: dict[str, tuple[type | None, tuple[type, ...] | None]] = {
    "TfLiteSmithCreate": (_SESSION, _MODEL_AND_OPTIONS),
    "TfLiteSmithCreateWithOps": (_SESSION, (*_MODEL_AND_OPTIONS, _CUSTOM_OPS, c_int)),
    "TfLiteSmithDelete": (None, (_SESSION,)),
    "TfLiteSmithTakeError": (c_char_p, (_SESSION,)),
    "TfLiteSmithSubgraphCount": (c_int, (_SESSION,)),
    "TfLiteSmithTensorCount": (c_int, (_SESSION, c_int)),
    "TfLiteSmithTensor": (POINTER(TfLiteTensor), (_SESSION, c_int, c_int)),
    "TfLiteSmithNodeName": (c_char_p, (_SESSION, c_int)),
    "TfLiteSmithTensorIndices": (c_int, (_SESSION, c_int, c_int, POINTER(_INTS))),
    "TfLiteSmithGraphTensors": (c_int, (_SESSION, c_int, c_int, POINTER(_INTS))),
    "TfLiteSmithExecutionPlan": (c_int, (_SESSION, POINTER(_INTS))),
    "TfLiteSmithSignature": (c_char_p, (_SESSION, c_int, _INTS)),
    "TfLiteSmithSignatureTensor": (c_char_p, (_SESSION, c_char_p, c_int, c_int, _INTS)),
    "TfLiteSmithAddDelegate": (c_int, (_SESSION, c_void_p)),
    "TfLiteSmithResize": (c_int, (_SESSION, c_int, c_int, _INTS, c_int, c_int)),
    "TfLiteSmithAllocate": (c_int, (_SESSION, c_char_p)),
    "TfLiteSmithResetVariables": (c_int, (_SESSION,)),
    "TfLiteSmithInvoke": (c_int, None),  # Checking its arguments would take as long as a small op.
    "TfLiteTensorRealloc": (c_int, (c_size_t, POINTER(TfLiteTensor))),
    "TfLiteTypeGetName": (c_char_p, (c_int,)),
    "TfLiteSmithModel": (c_void_p, (_SESSION,)),
    "TfLiteSmithKeepTensor": (c_int, (_SESSION, c_int)),
    "TfLiteSmithSetThreads": (c_int, (_SESSION, c_int)),
    "TfLiteSmithWeightCacheOpen": (c_void_p, (c_void_p, c_char_p, c_int)),
    "TfLiteSmithWeightCacheDelegate": (c_void_p, (c_void_p,)),
    "TfLiteSmithWeightCacheSave": (None, (c_void_p,)),
    "TfLiteSmithWeightCacheClose": (None, (c_void_p,)),
    "TfLiteSmithVersion": (c_char_p, ()),
    "TfLiteSmithDescription": (c_char_p, ()),
    "TfLiteSmithCheckModel": (c_int, (c_char_p, c_size_t, c_char_p, c_size_t)),
}


def path_of(stem: str) -> str | None:
    """Finds one of this wheel's libraries, whose file names start with the package's."""
    suffix = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")
    # An iOS app has moved each library into a framework. ctypes follows the file that is left.
    endings = (f"_{stem}.{suffix}", f"_{stem}.fwork")
    # Not pathlib, whose import would take longer than everything else here.
    folder = os.path.join(os.path.dirname(os.path.abspath(__file__)), "lib")
    for name in os.listdir(folder):
        if name.startswith("lib") and name.endswith(endings):
            return os.path.join(folder, name)
    return None


def _load() -> ctypes.CDLL:
    path = path_of("tensorflowlite_c")
    if path is None:
        raise ImportError(f"{__package__} has lost its runtime library. Install it again.")
    # A CDLL, unlike a PyDLL, releases the GIL for each call.
    loaded = ctypes.CDLL(path)
    for name, (result, arguments) in _PROTOTYPES.items():
        if function := getattr(loaded, name, None):  # Only XNNPACK brings the weight cache's.
            function.restype, function.argtypes = result, arguments
    return loaded


library = _load()
