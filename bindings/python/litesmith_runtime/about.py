"""What this runtime is, and which models it can run."""

from __future__ import annotations

import ctypes
import json
import os
from typing import Any

from ._native import library

__all__ = ["check_model", "ops", "version"]

_MOST_TEXT = 1 << 17


def version() -> str:
    """The version of the release that the library was built for."""
    return str(library.TfLiteSmithVersion().decode())


def ops() -> dict[str, dict[str, Any]]:
    """Each op's `min_version`, `max_version` and `types`, by its name. None is every type."""
    described = json.loads(library.TfLiteSmithDescription())["ops"]
    return {**described["builtin"], **described["custom"]}


def check_model(model: str | os.PathLike[str] | bytes) -> list[str]:
    """Every reason why this runtime cannot run a model, given as its path or its bytes."""
    if not isinstance(model, bytes):
        with open(model, "rb") as stream:
            model = stream.read()
    reasons = ctypes.create_string_buffer(_MOST_TEXT)
    library.TfLiteSmithCheckModel(model, len(model), reasons, _MOST_TEXT)
    return reasons.value.decode(errors="replace").splitlines()
