"""XNNPACK's weight cache for one model."""

import contextlib
import os
import sys

from ._native import library


class WeightCache:
    """Owns the cache's delegate, and so must outlive the session."""

    handle = None

    def __init__(self, model: int, folder: str, threads: int) -> None:
        self._close = library.TfLiteSmithWeightCacheClose
        with contextlib.suppress(OSError):  # The delegate then works without a cache.
            os.makedirs(folder, exist_ok=True)
        encoded = (
            folder.encode("mbcs", "replace") if sys.platform == "win32" else os.fsencode(folder)
        )
        self.handle = library.TfLiteSmithWeightCacheOpen(model, encoded, threads)

    def __del__(self) -> None:
        if self.handle:
            self._close(self.handle)
