"""Cuts the runtime's source down to some ops, types and CPUs."""
