"""Which kernels a `CompiledModel` uses on the CPU."""

import enum


class CpuKernelMode(enum.IntEnum):
    """The last two go without XNNPACK. This runtime has no reference kernels."""

    DELEGATE = 0
    XNNPACK = 0
    REFERENCE = 1
    BUILTIN = 2
