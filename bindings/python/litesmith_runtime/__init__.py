"""The TensorFlow Lite (LiteRT) runtime. Its API is in `interpreter` and `compiled_model`."""

# Packing the wheel replaces this line.
__version__ = "0.0.0"
