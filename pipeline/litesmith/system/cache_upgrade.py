"""Moves a cache that lies directly in the user's folder into the one that is Litesmith's alone."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

_DIGEST = "[0-9a-f]" * 16


class _Receipt(msgspec.Struct, forbid_unknown_fields=True):
    sizes: dict[str, int]
    printed: str


def move(outer: Path, root: Path) -> None:
    """Takes what has a seal or a receipt of Litesmith's. All else may be the user's, and stays."""
    for path in [*_sealed_entries(outer), *_compiled_objects(outer)]:
        destination = root / path.relative_to(outer)
        if path.exists() and not destination.exists():
            destination.parent.mkdir(parents=True, exist_ok=True)
            path.rename(destination)


def _sealed_entries(outer: Path) -> Iterator[Path]:
    for seal in (*outer.glob(f"sources/*-{_DIGEST}.seal"), *outer.glob("zig/global/[oh].seal")):
        with suppress(msgspec.DecodeError):
            msgspec.json.decode(seal.read_bytes(), type=dict[str, int])
            yield from (seal.with_suffix(""), seal.with_suffix(".headers"), seal)


def _compiled_objects(outer: Path) -> Iterator[Path]:
    for receipt in outer.glob(f"objects/*/*-{_DIGEST}*.done"):
        with suppress(msgspec.DecodeError):
            msgspec.json.decode(receipt.read_bytes(), type=_Receipt)
            output = receipt.with_suffix("")
            yield from (output, output.with_suffix(".json"), receipt)
    for receipt in outer.glob(f"objects/*/*-{_DIGEST}/*.done"):  # A link has a folder of its own.
        with suppress(msgspec.DecodeError):
            msgspec.json.decode(receipt.read_bytes(), type=_Receipt)
            yield receipt.parent
