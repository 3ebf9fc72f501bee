"""Answers imports of Google's runtime modules with ours. The swap wheel's .pth file calls it.

No file of Google's is touched, and the rest of its packages stays as it is.
"""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # This runs as every Python starts, and `typing` is slow to import.
if TYPE_CHECKING:
    from types import ModuleType

_MODULES = {
    "tflite_runtime": ("interpreter",),
    "ai_edge_litert": (
        "compiled_model",
        "cpu_kernel_mode",
        "cpu_options",
        "environment",
        "gpu_options",
        "hardware_accelerator",
        "interpreter",
        "options",
        "tensor_buffer",
    ),
}


class _Importer:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.partition(".")
        if package not in _MODULES or module not in ("", *_MODULES[package]):
            return None
        if not module and PathFinder.find_spec(package):
            return None
        return ModuleSpec(name, self, origin=__file__, is_package=not module)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if name := module.__name__.partition(".")[2]:
            ours = vars(importlib.import_module(f"{__package__}.{name}"))
            vars(module).update({k: v for k, v in ours.items() if k not in vars(module)})
        else:
            vars(module)["__version__"] = sys.modules[str(__package__)].__version__


def install() -> None:
    if os.environ.get("LITESMITH_SWAP") != "0":
        sys.meta_path.insert(0, _Importer())
