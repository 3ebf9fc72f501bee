"""The TensorFlow Lite (LiteRT) runtime. Its API is in the module `interpreter`."""

# Packing the wheel replaces this line.
__version__ = "0.0.0"
