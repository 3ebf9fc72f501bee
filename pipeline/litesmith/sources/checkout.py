"""A source from the user's own checkout, which is only ever read."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from litesmith.sources.pins import Pin, SourceFile
from litesmith.system.errors import InputError

MAX_MINOR_VERSIONS_APART = 1


@dataclass(frozen=True)
class Checkout:
    """The route through a folder of the user's."""

    root: Path
    name = "checkout"

    def check(self, pin: Pin) -> None:
        """Refuses a folder that is not a usable checkout of the pin's source."""
        if pin.name == "tensorflow":
            self._check_tensorflow(pin)
        elif not (self.root / pin.marker).is_file():
            raise InputError(
                f"{self.root} is not a checkout of {pin.name}: it has no {pin.marker}.",
                "Name the root of the checkout.",
            )

    def _check_tensorflow(self, pin: Pin) -> None:
        """Refuses a tree that the pinned dependencies and our patches cannot be expected to fit."""
        found, pinned = tensorflow_version(self.root), pin.version
        (major, minor), (pinned_major, pinned_minor) = (
            map(int, version.split(".")[:2]) for version in (found, pinned)
        )
        if major != pinned_major or abs(minor - pinned_minor) > MAX_MINOR_VERSIONS_APART:
            raise InputError(
                f"{self.root} is TensorFlow {found}, too far from the pinned {pinned}.",
                checkout_remedy(pin),
            )

    def read(self, pins: Sequence[Pin]) -> Iterator[SourceFile]:
        for pin in pins:
            yield from read_folder(pin, self.root)


def checkout_remedy(pin: Pin) -> str:
    """The remedy for a checkout that cannot be built."""
    version = f", a development commit of {pin.version}" if pin.version else ""
    return (
        f"What is known to work is {pin.commit}{version}, with or without changes of your own. "
        "Commits near it work if the patches apply. Check that out, or leave out --tfpath."
    )


def tensorflow_version(root: Path) -> str:
    # Older trees have no tf_version.bzl, and are read only to say which version they are.
    for name in ("tensorflow/tf_version.bzl", "tensorflow/tensorflow.bzl"):
        if (root / name).is_file():
            text = (root / name).read_text(encoding="utf-8", errors="replace")
            if match := re.search(r'^(?:TF_)?VERSION = "(\d+\.\d+\.\d+)', text, re.MULTILINE):
                return match[1]
    raise InputError(
        f"{root} is not a TensorFlow checkout: it has no tensorflow/tf_version.bzl.",
        "Give --tfpath the root of the checkout.",
    )


def read_folder(pin: Pin, root: Path) -> Iterator[SourceFile]:
    """Yields the files under `root` that a pin keeps."""
    keeps = pin.file_filter()
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if name != ".git"]
        for path in (Path(folder, name) for name in names):
            name = path.relative_to(root).as_posix()
            if keeps(name) and path.is_file():
                yield pin, name, path.read_bytes()
