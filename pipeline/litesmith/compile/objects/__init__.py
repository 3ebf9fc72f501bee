"""Chooses the source files that a library needs, and compiles each to an object."""
