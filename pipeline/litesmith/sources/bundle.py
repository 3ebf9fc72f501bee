"""Sources as one slim file, for offline machines and CI jobs.

A bundle is a .tar.gz of the unpatched trees, with a `bundle.json` that has each pin's key and
each file's SHA-256.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from litesmith import archive, documents
from litesmith.errors import InputError
from litesmith.sources.pins import Pin, SourceFile

_INDEX = "bundle.json"
_REMAKE = "Write it again with this version's `litesmith sources --write-bundle FILE`."


class _Index(msgspec.Struct):
    pins: list[str]
    files: dict[str, str]
    format: int = 1


def write(path: Path, sources: Iterable[SourceFile]) -> None:
    members, keys = {}, set()
    for pin, name, content in sources:
        members[f"{pin.name}/{name}"] = content
        keys.add(pin.key)
    index = _Index(sorted(keys), _checksums(members))
    archive.write_tar_gz(path, {**members, _INDEX: documents.to_json(index).encode()})


@dataclass(frozen=True)
class Bundle:
    path: Path
    name = "bundle"

    def read(self, pins: Sequence[Pin]) -> Iterator[SourceFile]:
        members = dict(archive.read_tar(archive.read_chunks(self.path), str(self.path)))
        if _INDEX not in members:
            raise InputError(f"{self.path} is not a source bundle: it has no {_INDEX}.", _REMAKE)
        listing = documents.parse_json(members.pop(_INDEX), f"{self.path}/{_INDEX}")
        index = documents.convert(listing, _Index, self.path, _REMAKE)
        if wrong := _checksums(members).items() ^ index.files.items():
            raise InputError(f"{self.path} is damaged: {min(wrong)[0]} fails its check.", _REMAKE)
        if stale := [pin.name for pin in pins if pin.key not in index.pins]:
            raise InputError(f"{self.path} has other pins for {', '.join(stale)}.", _REMAKE)
        for pin in pins:
            for name, content in members.items():
                if name.startswith(f"{pin.name}/"):
                    yield pin, name.partition("/")[2], content


def _checksums(members: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(members[name]).hexdigest() for name in sorted(members)}
