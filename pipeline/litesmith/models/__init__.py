"""Reads models and says what they need, with no TensorFlow, compiler or sources."""
