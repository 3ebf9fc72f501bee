"""A `CompiledModel`'s options for the CPU."""

from __future__ import annotations

from dataclasses import dataclass

from .cpu_kernel_mode import CpuKernelMode

__all__ = ["CpuKernelMode", "CpuOptions"]


@dataclass
class CpuOptions:
    """`enable_ynnpack` and `xnnpack_flags` are ignored."""

    num_threads: int = 0
    kernel_mode: CpuKernelMode | None = None
    enable_ynnpack: bool = False
    xnnpack_flags: int | None = None
    xnnpack_weight_cache_path: str = ""
    """The cache is a folder, whose name is this with `.d` added."""
