"""Finds the data that ships with the tool, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent.parent

TOOLCHAINS = _ROOT / "toolchains"
PATCHES = _ROOT / "patches"
BINDINGS = _ROOT / "bindings"
WASM_RUNNER = BINDINGS / "web" / "proof" / "runner.py"
EXAMPLE_MODEL = _ROOT / "examples" / "digits.tflite"
DENSE_EXAMPLE_MODEL = _ROOT / "examples" / "dense.tflite"
"""One layer with random weights. The GPU delegate and Arm NN cannot take all of the other."""
