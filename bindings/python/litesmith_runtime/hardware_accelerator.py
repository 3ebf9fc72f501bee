"""What a `CompiledModel` may run on."""

import enum


class HardwareAccelerator(enum.IntFlag):
    """Join them with `|`. Without `CPU`, the others must take every op. `NPU` takes none."""

    CPU = 1
    GPU = 2
    NPU = 4
