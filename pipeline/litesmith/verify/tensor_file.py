"""The file format that carries inputs and outputs to and from `bindings/c/proof/runner.c`.

file   = count call*          count = uint32, little-endian like every target
call   = blob count tensor*   the blob is the signature's key, or empty for the main graph
tensor = blob blob blob blob  name, type name, int32 shape, data
blob   = count byte*

The top bit of a call's count is set if `refused` is.
"""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from litesmith.system import files
from litesmith.system.errors import InputError

NUMERIC_TYPES = frozenset(
    [
        *("bool", "float16", "float32", "float64", "complex64", "complex128"),
        *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    ]
)

_REFUSED = 1 << 31

Array = NDArray[Any]


@dataclass(frozen=True)
class Call:
    """The inputs or the outputs of one run of a signature."""

    signature: str
    tensors: dict[str, Array]
    """Strings are arrays of `bytes` objects. Types that NumPy lacks are flat arrays of void."""
    refused: bool = False
    """Among inputs, that a runtime may refuse them. Among outputs, that it did."""

    def describe(self) -> str:
        """The shapes of its tensors, and its signature, for a message."""
        shapes = ", ".join(f"{name!r} {list(array.shape)}" for name, array in self.tensors.items())
        return f"{shapes} of {self.signature!r}" if self.signature else shapes


def is_part_of(calls: Sequence[Call], others: Sequence[Call]) -> bool:
    """Whether each tensor of some calls is also in as many others, with the same values."""
    return len(calls) == len(others) and all(
        name in other.tensors and np.array_equal(array, other.tensors[name])
        for call, other in zip(calls, others, strict=True)
        for name, array in call.tensors.items()
    )


def write(path: Path, calls: Sequence[Call]) -> None:
    parts: list[bytes | memoryview] = [struct.pack("<I", len(calls))]
    for call in calls:
        count = len(call.tensors) | (_REFUSED if call.refused else 0)
        parts += [_blob(call.signature.encode()), struct.pack("<I", count)]
        for name, array in call.tensors.items():
            is_text = array.dtype.kind in "OS"
            data = memoryview(to_bytes(array)) if is_text else np.ravel(array).view(np.uint8).data
            parts += [
                _blob(name.encode()),
                _blob(b"string" if is_text else array.dtype.name.encode()),
                _blob(struct.pack(f"<{array.ndim}i", *array.shape)),
                struct.pack("<I", len(data)),
                data,
            ]
    with files.replacing(path) as temporary, temporary.open("wb") as stream:
        stream.writelines(parts)


def read(path: Path) -> list[Call]:
    with path.open("rb") as stream:
        try:
            return _read(stream)
        except (struct.error, ValueError):
            raise InputError(f"{path} is damaged.", "Build again.") from None


def _read(stream: BinaryIO) -> list[Call]:
    def count() -> int:
        return int(struct.unpack("<I", stream.read(4))[0])

    def blob() -> bytes:
        return stream.read(count())

    def tensor() -> tuple[str, Array]:
        name, kind, shape, data = blob(), blob().decode().lower(), blob(), blob()
        return name.decode(), _array(kind, np.frombuffer(shape, "<i4").tolist(), data)

    def call() -> Call:
        signature, marked = blob().decode(), count()
        tensors = dict(tensor() for _ in range(marked & ~_REFUSED))
        return Call(signature, tensors, refused=marked >= _REFUSED)

    return [call() for _ in range(count())]


def to_bytes(array: Array) -> bytes:
    """An array as the runtime keeps it."""
    return _pack_strings(array.ravel().tolist()) if array.dtype.kind in "OS" else array.tobytes()


def unpack_strings(data: bytes | memoryview) -> list[bytes]:
    """The strings in a tensor's data."""
    count = int.from_bytes(data[:4], "little")
    offsets = np.frombuffer(data[4 : 8 + 4 * count], "<i4")
    return [bytes(data[start:end]) for start, end in pairwise(offsets)]


def _blob(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def _pack_strings(strings: Sequence[bytes]) -> bytes:
    """As the runtime keeps them: a count, where each starts and the last ends, then the text."""
    offsets = accumulate(map(len, strings), initial=4 * (len(strings) + 2))
    return struct.pack(f"<{len(strings) + 2}i", len(strings), *offsets) + b"".join(strings)


def _array(kind: str, shape: list[int], data: bytes) -> Array:
    if kind == "string":
        return np.array(unpack_strings(data), dtype=object).reshape(shape)
    if kind in NUMERIC_TYPES:
        return np.frombuffer(data, kind).reshape(shape)
    return np.frombuffer(data, "V1")
