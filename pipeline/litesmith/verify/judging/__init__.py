"""Decides whether a library's outputs are right: op by op, and as a whole model."""
