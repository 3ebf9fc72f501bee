"""Benchmarks against other runtimes. docs/performance.md has their method and their results."""
