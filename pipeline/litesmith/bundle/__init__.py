"""Packs builds for those who will use them."""
