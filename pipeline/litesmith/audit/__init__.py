"""Finds the faults that runtimes ship with: facts, a policy, and a verdict from the two."""
