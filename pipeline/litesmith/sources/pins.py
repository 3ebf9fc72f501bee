"""The pins, from `toolchains/sources.toml`."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Protocol

import pathspec

from litesmith.system import documents, files, resources
from litesmith.system.documents import Record


class Pin(Record, frozen=True):
    """One source at one commit, and which of its files we keep."""

    name: str
    repository: str
    commit: str
    licence: str
    licence_file: str
    keep: tuple[str, ...]
    debian_folder: str
    debian_span: tuple[int, int]
    unused_lists: str = ""
    debian: str = "chromium"
    needed_for: tuple[str, ...] = ()
    other_licences: tuple[str, ...] = ()
    marker: str = ""
    optional_patches: bool = False
    version: str = ""
    sha256: tuple[str, ...] = ()
    """The digests that its files may have. A revision that the user has chosen has none."""

    @property
    def key(self) -> str:
        """A name for the pin, which changes whenever the files that it stands for do."""
        digest = files.short_digest(self.repository, self.commit, self.unused_lists, *self.keep)
        return f"{self.name}-{digest}"

    def file_filter(self) -> Callable[[str], bool]:
        """A function that says whether the pin keeps a file."""
        return pathspec.GitIgnoreSpec.from_lines(self.keep).match_file

    def listed_files(self) -> set[str] | None:
        """The only files that its digest covers, if it has such a list."""
        path = resources.TOOLCHAINS / "source-files" / f"{self.name}.txt"
        if not self.sha256 or not path.exists():
            return None
        return set(path.read_text(encoding="utf-8").splitlines())

    def unused_files(self, content: Mapping[str, bytes]) -> set[str]:
        """The files that the source's own CMake lists mark as never shipped."""
        if not self.unused_lists:
            return set()
        pattern = re.compile(rf"SET\({self.unused_lists}\w*\s([^)]*)\)")
        scripts = (text.decode() for name, text in content.items() if name.endswith(".cmake"))
        return {name for text in scripts for body in pattern.findall(text) for name in body.split()}


class DebianPackage(Record, frozen=True):
    """A Debian source package that holds some of the pinned sources."""

    name: str
    suite: str
    file: str
    sha256: str
    root: str
    version: str = ""


class Pins(Record, frozen=True):
    """The content of `toolchains/sources.toml`."""

    mirror_suites: tuple[str, ...]
    debian: tuple[DebianPackage, ...]
    source: tuple[Pin, ...]

    def needed_for(self, traits: Collection[str]) -> list[Pin]:
        """The pins that every build needs, and those that a build with these traits does."""
        return [pin for pin in self.source if not pin.needed_for or {*pin.needed_for} & {*traits}]


SourceFile = tuple[Pin, str, bytes]
"""A file that a pin keeps: its name within the source, and its content."""


class Origin(Protocol):
    """One route by which sources arrive."""

    @property
    def name(self) -> str: ...

    def read(self, pins: Sequence[Pin]) -> Iterator[SourceFile]: ...


@cache
def load() -> Pins:
    return documents.read_data(resources.TOOLCHAINS / "sources.toml", Pins)
