"""Calls the registerers of `InterpreterWithCustomOps`."""

from __future__ import annotations

import ctypes
import sys
import types
import warnings
from typing import TYPE_CHECKING, Any

from ._native import TfLiteSmithCustomOp

if TYPE_CHECKING:
    from collections.abc import Sequence


class OpResolver:
    """What a registerer is called with."""

    def __init__(self) -> None:
        self.ops: list[TfLiteSmithCustomOp] = []
        self.taken_for_address = False

    def __index__(self) -> int:
        """Extension modules call this, since TensorFlow gives a registerer an address."""
        self.taken_for_address = True
        raise TypeError("This resolver is not the address of a C++ one.")

    @property
    def _as_parameter_(self) -> int:
        """The same for ctypes."""
        return self.__index__()

    def add_custom_op(
        self, name: str, registration: int, min_version: int = 1, max_version: int = 1
    ) -> None:
        """Adds an op, given the address of its `TfLiteRegistration`."""
        if not registration or not 1 <= min_version <= max_version <= 1000:
            raise ValueError(f"The custom op {name} needs a registration, and versions from 1.")
        self.ops.append(TfLiteSmithCustomOp(name.encode(), registration, min_version, max_version))


def collect_ops(registerers: Sequence[Any]) -> list[TfLiteSmithCustomOp]:
    """The ops that some registerers add.

    One that wants TensorFlow's C++ resolver is passed over, since its ops may have been built in.
    """
    ops = []
    for registerer in registerers:
        if isinstance(registerer, str):
            _check_symbol(registerer)
            _warn(registerer)
            continue
        resolver = OpResolver()
        try:
            registerer(resolver)
        except (TypeError, ctypes.ArgumentError) as error:
            if not _wants_address(registerer, resolver, error):
                raise
            _warn(registerer)
        ops += resolver.ops
    return ops


def _wants_address(registerer: object, resolver: OpResolver, error: Exception) -> bool:
    """Whether a registerer failed for lack of a C++ resolver, and not by a mistake of its own."""
    return (
        resolver.taken_for_address
        or isinstance(registerer, types.BuiltinFunctionType)
        or "cannot be converted to pointer" in str(error)  # From `ctypes.c_void_p(resolver)`.
    )


def _check_symbol(name: str) -> None:
    if sys.platform != "win32":
        try:
            ctypes.CDLL(None)[name]
        except AttributeError as error:
            raise ValueError(f"Looking up symbol '{name}' failed with error '{error}'.") from None


def _warn(registerer: object) -> None:
    warnings.warn(
        f"The registerer {registerer!r} needs TensorFlow's C++ ABI, and was passed over. "
        "If its ops are missing, build them in with Litesmith's [custom-ops] setting.",
        stacklevel=5,
    )
