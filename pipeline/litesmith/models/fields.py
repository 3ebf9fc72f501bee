"""Field numbers in TFLite's schema.fbs. The format only ever appends fields, so they are fixed."""

from collections.abc import Mapping
from enum import IntEnum


class Model(IntEnum):
    VERSION = 0
    OPERATOR_CODES = 1
    SUBGRAPHS = 2
    BUFFERS = 4
    METADATA = 6
    SIGNATURE_DEFS = 7


class OperatorCode(IntEnum):
    DEPRECATED_BUILTIN_CODE = 0
    CUSTOM_CODE = 1
    VERSION = 2
    BUILTIN_CODE = 3


class SubGraph(IntEnum):
    TENSORS = 0
    INPUTS = 1
    OUTPUTS = 2
    OPERATORS = 3


class Tensor(IntEnum):
    SHAPE = 0
    TYPE = 1
    BUFFER = 2
    NAME = 3
    QUANTIZATION = 4
    IS_VARIABLE = 5
    SPARSITY = 6
    SHAPE_SIGNATURE = 7


class QuantizationParameters(IntEnum):
    SCALE = 2
    ZERO_POINT = 3
    DETAILS = 5
    QUANTIZED_DIMENSION = 6


class SparsityParameters(IntEnum):
    TRAVERSAL_ORDER = 0
    BLOCK_MAP = 1
    DIM_METADATA = 2


class DimensionMetadata(IntEnum):
    FORMAT = 0
    DENSE_SIZE = 1
    ARRAY_SEGMENTS = 3
    ARRAY_INDICES = 5


class Operator(IntEnum):
    OPCODE_INDEX = 0
    INPUTS = 1
    OUTPUTS = 2
    BUILTIN_OPTIONS = 4
    CUSTOM_OPTIONS = 5
    INTERMEDIATES = 8
    LARGE_CUSTOM_OPTIONS_OFFSET = 9
    LARGE_CUSTOM_OPTIONS_SIZE = 10


class Buffer(IntEnum):
    DATA = 0
    OFFSET = 1
    SIZE = 2


class Metadata(IntEnum):
    NAME = 0
    BUFFER = 1


class SignatureDef(IntEnum):
    INPUTS = 0
    OUTPUTS = 1
    SIGNATURE_KEY = 2
    SUBGRAPH_INDEX = 4


class TensorMap(IntEnum):
    NAME = 0
    TENSOR_INDEX = 1


_WINDOW = {"padding": (0, "b", 0), "stride_w": (1, "i", 0), "stride_h": (2, "i", 0)}
_POOL = _WINDOW | {"filter_w": (3, "i", 0), "filter_h": (4, "i", 0), "activation": (5, "b", 0)}

OPTIONS: dict[str, Mapping[str, tuple[int, str, int]]] = {
    "CONV_2D": _WINDOW
    | {"activation": (3, "b", 0), "dilation_w": (4, "i", 1), "dilation_h": (5, "i", 1)},
    "DEPTHWISE_CONV_2D": _WINDOW
    | {"activation": (4, "b", 0), "dilation_w": (5, "i", 1), "dilation_h": (6, "i", 1)},
    "TRANSPOSE_CONV": _WINDOW | {"activation": (3, "b", 0)},
    "FULLY_CONNECTED": {
        "activation": (0, "b", 0),
        "weights_format": (1, "b", 0),
        "keep_dims": (2, "?", 0),
    },
    "BATCH_MATMUL": {"adj_x": (0, "?", 0), "adj_y": (1, "?", 0)},
    "CONCATENATION": {"axis": (0, "i", 0), "activation": (1, "b", 0)},
    "GELU": {"approximate": (0, "?", 0)},
    "LEAKY_RELU": {"alpha": (0, "f", 0)},
    "SOFTMAX": {"beta": (0, "f", 0)},
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D"), _POOL),
    **{op: {"activation": (0, "b", 0)} for op in ("ADD", "SUB", "MUL", "DIV")},
    **{op: {"keep_dims": (0, "?", 0)} for op in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")},
}
"""The options of the ops that the proof computes, each with its field, struct code and default."""
