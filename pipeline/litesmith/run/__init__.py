"""Runs a program on a target: natively, under an emulator, or on a phone or a board."""
