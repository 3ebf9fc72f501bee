"""Runs models on a built library, and compares the outputs with Google's runtime."""
