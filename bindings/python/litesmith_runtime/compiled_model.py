"""Runs TensorFlow Lite models, with the API of `ai_edge_litert.compiled_model`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from . import _native
from ._entry_points import (
    INVALID_ARGUMENT,
    NOT_FOUND,
    OUT_OF_RANGE,
    EntryPoint,
    entry_points,
    error,
)
from ._native import INPUTS, OUTPUTS
from ._session import Session
from .environment import Environment, EnvironmentOptions
from .interpreter import load_gpu_delegate
from .options import CpuKernelMode, CpuOptions, GpuOptions, HardwareAccelerator, Options
from .tensor_buffer import TensorBuffer

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

__all__ = [
    "CompiledModel",
    "CpuKernelMode",
    "CpuOptions",
    "Environment",
    "EnvironmentOptions",
    "GpuOptions",
    "HardwareAccelerator",
    "Options",
    "TensorBuffer",
]

_HOST_MEMORY = 1


class CompiledModel:
    """A model that is ready to run. Make one with `from_file` or `from_buffer`."""

    def __init__(self, session: Session, environment: Environment | None) -> None:
        self.environment = environment or Environment.create()
        self._entry_points: list[EntryPoint] | None = entry_points(session)

    @classmethod
    def from_file(
        cls,
        model_path: str | os.PathLike[str],
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> CompiledModel:
        chosen = _options(hardware_accel, options)
        return cls(_load(os.fspath(model_path), None, chosen), environment)

    @classmethod
    def from_buffer(
        cls,
        model_data: bytes,
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> CompiledModel:
        chosen = _options(hardware_accel, options)
        return cls(_load(None, bytes(memoryview(model_data)), chosen), environment)

    def close(self) -> None:
        self._entry_points = None

    def __enter__(self) -> CompiledModel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def is_fully_accelerated(self) -> bool:
        """Whether delegates, XNNPACK among them, run every node of the main graph."""
        self._at(0).allocate()
        return self._at(0).session.is_fully_delegated()

    def get_num_signatures(self) -> int:
        return len(self._all())

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        return {entry.key: entry.names() for entry in self._all()}

    def get_signature_by_index(self, index: int) -> dict[str, Any]:
        return {"key": self._at(index).key, **self._at(index).names()}

    def get_signature_index(self, key: str) -> int:
        """Gives -1 if there is no such signature. An empty key stands for the first."""
        keys = [entry.key for entry in self._all()]
        if key in keys:
            return keys.index(key)
        return -1 if key else 0

    def get_input_tensor_details(self, signature_key: str) -> dict[str, Any]:
        return self._named(signature_key).details(INPUTS)

    def get_output_tensor_details(self, signature_key: str) -> dict[str, Any]:
        return self._named(signature_key).details(OUTPUTS)

    def get_input_buffer_requirements(
        self, input_index: int, signature_index: int = 0
    ) -> dict[str, Any]:
        return _requirements(self._at(signature_index), INPUTS, input_index)

    def get_output_buffer_requirements(
        self, output_index: int, signature_index: int = 0
    ) -> dict[str, Any]:
        return _requirements(self._at(signature_index), OUTPUTS, output_index)

    def create_input_buffer_by_name(self, signature_key: str, input_name: str) -> TensorBuffer:
        return TensorBuffer(self._named(signature_key).zeros(INPUTS, input_name))

    def create_output_buffer_by_name(self, signature_key: str, output_name: str) -> TensorBuffer:
        return TensorBuffer(self._named(signature_key).zeros(OUTPUTS, output_name))

    def create_input_buffers(self, signature_index: int) -> list[TensorBuffer]:
        entry = self._at(signature_index)
        return [TensorBuffer(entry.zeros(INPUTS, name)) for name in entry.tensors[INPUTS]]

    def create_output_buffers(self, signature_index: int) -> list[TensorBuffer]:
        entry = self._at(signature_index)
        return [TensorBuffer(entry.zeros(OUTPUTS, name)) for name in entry.tensors[OUTPUTS]]

    def resize_input_tensor(
        self, input_index: int, dims: Sequence[int], signature_index: int = 0, strict: bool = True
    ) -> None:
        """With `strict`, only the axes that the model leaves open can change."""
        entry, sizes = self._at(signature_index), tuple(dims)
        name = entry.name_at(INPUTS, input_index)
        if not sizes:
            raise error(INVALID_ARGUMENT, "New shape must not be empty.")
        entry.resize(name, sizes, strict=strict)

    def resize_input_tensor_by_name(
        self, signature_key: str, input_name: str, dims: Sequence[int], strict: bool = True
    ) -> None:
        if signature_key not in self.get_signature_list():
            raise ValueError(f"Unknown signature: {signature_key}")
        names = list(self._named(signature_key).tensors[INPUTS])
        if input_name not in names:
            raise ValueError(f"Unknown input '{input_name}' for signature '{signature_key}'")
        position = self.get_signature_index(signature_key)
        self.resize_input_tensor(names.index(input_name), dims, position, strict)

    def run_by_index(
        self,
        signature_index: int,
        input_buffers: Sequence[TensorBuffer],
        output_buffers: Sequence[TensorBuffer],
    ) -> None:
        entry = self._at(signature_index)
        entry.run(entry.by_name(INPUTS, input_buffers), entry.by_name(OUTPUTS, output_buffers))

    def run_by_name(
        self,
        signature_key: str,
        input_map: Mapping[str, TensorBuffer],
        output_map: Mapping[str, TensorBuffer],
    ) -> None:
        """An input that is left out keeps its last value."""
        entry = self._named(signature_key)
        if not entry.tensors[OUTPUTS].keys() <= output_map.keys():
            raise error(NOT_FOUND, "The given map is missing some output TensorBuffers")
        entry.run(input_map, output_map)

    def _all(self) -> list[EntryPoint]:
        if self._entry_points is None:
            raise ValueError("This CompiledModel has been closed.")
        return self._entry_points

    def _at(self, index: int) -> EntryPoint:
        if not 0 <= index < len(self._all()):
            raise error(OUT_OF_RANGE, "Signature index is out of range of signature keys")
        return self._all()[index]

    def _named(self, key: str) -> EntryPoint:
        index = self.get_signature_index(key)
        if index < 0:
            raise error(NOT_FOUND, f"Signature not found: {key}")
        return self._all()[index]


def _requirements(entry: EntryPoint, side: int, position: int) -> dict[str, Any]:
    array = entry.zeros(side, entry.name_at(side, position))
    return {"buffer_size": array.nbytes, "supported_types": [_HOST_MEMORY]}


def _options(accelerators: HardwareAccelerator | None, options: Options | None) -> Options:
    if accelerators is None:
        return options or Options()
    if options is not None:
        raise ValueError("Pass either options or hardware_accel, not both.")
    return Options(accelerators)


def _load(path: str | None, content: bytes | None, options: Options) -> Session:
    """Loads a model, and applies the delegates that the options ask for."""
    accelerators, cpu = options.hardware_accelerators, options.cpu_options
    if not accelerators:
        raise RuntimeError("No acceleration provided.")
    on_cpu = accelerators & HardwareAccelerator.CPU
    with_xnnpack = on_cpu and cpu.kernel_mode in (None, CpuKernelMode.XNNPACK)
    cache = cpu.xnnpack_weight_cache_path if with_xnnpack else ""
    flags = 0 if with_xnnpack and not cache else _native.WITHOUT_DEFAULT_DELEGATES
    try:
        session = Session(path, content, max(cpu.num_threads, 1), flags)
    except ValueError as cause:
        source = "buffer" if path is None else "file"
        raise RuntimeError(f"Failed to load model from {source}: {cause}") from None
    if cache:
        session.use_weight_cache(f"{cache}.d")
    why_not = ""
    if accelerators & HardwareAccelerator.GPU:
        why_not = _apply_gpu_delegate(session, options.gpu_options)
    if not on_cpu and not session.is_fully_delegated():
        raise RuntimeError(
            f"Some ops are not accelerated. Add HardwareAccelerator.CPU, to run those. {why_not}"
        )
    return session


def _apply_gpu_delegate(session: Session, options: GpuOptions) -> str:
    """Returns why it could not be applied, or nothing. The session can then still run."""
    try:
        delegate = load_gpu_delegate(precision_loss=not options.enforce_f32)
        session.add_delegate(delegate, delegate._get_native_delegate_pointer() or 0)
    except (ValueError, RuntimeError) as cause:
        return str(cause)
    return ""
