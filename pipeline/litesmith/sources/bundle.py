"""Sources as one slim file, for offline machines and CI jobs.

A bundle is a .tar.gz of the unpatched trees, with a `bundle.json` that has each pin's key and
each file's SHA-256. Those only find damage. What vouches for a tree is its pin's own digest.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from litesmith.sources.pins import Pin, SourceFile
from litesmith.system import archive, documents, download, files
from litesmith.system.errors import InputError

LISTING = "bundle.json"
_MAX_BYTES = 256 * 1024**2
_REMAKE = "Write it again with this version's `litesmith sources --write-bundle FILE`."


class _Listing(msgspec.Struct):
    pins: list[str]
    files: dict[str, str]
    format: int = 1


def write(path: Path, sources: Iterable[SourceFile]) -> None:
    members, keys = {}, set()
    for pin, name, content in sources:
        members[f"{pin.name}/{name}"] = content
        keys.add(pin.key)
    listing = _Listing(sorted(keys), _checksums(members))
    archive.write_tar_gz(path, {**members, LISTING: documents.to_json(listing).encode()})


@dataclass(frozen=True)
class Bundle:
    """The route through a source bundle."""

    path: Path
    name = "bundle"

    def read(self, pins: Sequence[Pin]) -> Iterator[SourceFile]:
        members = dict(archive.read_tar(archive.read_chunks(self.path), str(self.path)))
        if LISTING not in members:
            raise InputError(f"{self.path} is not a source bundle: it has no {LISTING}.", _REMAKE)
        parsed = documents.parse_json(members.pop(LISTING), f"{self.path}/{LISTING}")
        listing = documents.convert(parsed, _Listing, self.path, _REMAKE)
        if wrong := _checksums(members).items() ^ listing.files.items():
            raise InputError(f"{self.path} is damaged: {min(wrong)[0]} fails its check.", _REMAKE)
        present = {name.partition("/")[0] for name in members}
        if absent := [pin.name for pin in pins if pin.name not in present]:
            raise InputError(f"{self.path} lacks {', '.join(absent)}.", _REMAKE)
        for pin in pins:
            for name, content in members.items():
                if name.startswith(f"{pin.name}/"):
                    yield pin, name.partition("/")[2], content


@dataclass(frozen=True)
class Download:
    """The route through a source bundle at an address, such as the one in a release."""

    address: str
    downloads: Path
    name = Bundle.name

    def read(self, pins: Sequence[Pin]) -> Iterator[SourceFile]:
        with files.scratch_folder(self.downloads / "bundle") as folder:
            path = folder / "sources.tar.gz"
            remedy = "Check the address, or use `--sources git`."
            try:
                download.save(self.address, path, "the source bundle", _MAX_BYTES, remedy)
            except download.TooLargeError as error:
                raise InputError(error.cause, error.remedy) from None
            yield from Bundle(path).read(pins)


def _checksums(members: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(members[name]).hexdigest() for name in sorted(members)}
