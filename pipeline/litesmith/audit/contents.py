"""Everything under the paths being audited, in memory. Nothing is unpacked to disk."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from litesmith.core import manifest
from litesmith.core.manifest import Companion, File, Manifest
from litesmith.platforms import facts
from litesmith.platforms.formats.records import Binary
from litesmith.sources import bundle
from litesmith.system import archive, documents
from litesmith.system.errors import InputError


@dataclass(frozen=True)
class Contents:
    """The files being audited, with the binaries and manifests among them.

    A file inside an archive is named as if the archive were a folder.
    """

    files: Mapping[str, bytes]
    binaries: Mapping[str, list[Binary]]
    manifests: Mapping[str, Manifest]
    """Our manifests, by the folder that holds each."""
    neighbours: Mapping[str, list[Binary]] = field(default_factory=dict)
    """Libraries beside a file that was named alone. It may depend on them."""

    def under(self, folder: str) -> dict[str, bytes]:
        """The files in a folder, by their names within it."""
        return {name[len(folder) + 1 :]: self.files[name] for name in self._within.get(folder, ())}

    def slices(self, folder: str = "") -> Iterator[tuple[str, Binary]]:
        """Yields each native slice with its file's name, from one folder or from all."""
        for name in (folder, *self._within.get(folder, ())) if folder else self.binaries:
            binaries = self.binaries.get(name, ())
            yield from ((name, binary) for binary in binaries if not binary.is_managed)

    def containers(self, *suffixes: str) -> list[str]:
        """The folders and archives whose names end like this."""
        return sorted(name for name in self._within if name.lower().endswith(suffixes))

    def promises(self, name: str) -> list[tuple[Manifest, Companion]]:
        """What manifests say of a file, which they list where it lies or else by its content.

        A package may join the slices of several builds into one file.
        """
        if not self.manifests:
            return []
        digest = hashlib.sha256(self.files.get(name, b"")).hexdigest()
        promised = []
        for built, file in self._listed.get(name) or self._listed.get(digest, []):
            core = Companion(built.exports, built.minimum_os)
            promised.append((built, built.companions.get(basename(file.path), core)))
        return promised

    def builds(self, name: str) -> list[Manifest]:
        """Our manifests that a path holds, or is listed by."""
        held = [built for at, built in self.manifests.items() if f"{at}/".startswith(f"{name}/")]
        return held + [built for built, _ in self.promises(name)]

    @cached_property
    def _within(self) -> dict[str, list[str]]:
        """The names of the files at any depth under each folder."""
        found = defaultdict(list)
        for name in self.files:
            for parent in parents(name):
                found[parent].append(name)
        return dict(found)

    @cached_property
    def _listed(self) -> dict[str, list[tuple[Manifest, File]]]:
        """The manifests' entries, by where each should lie and by its digest."""
        found = defaultdict(list)
        for at, built in self.manifests.items():
            for file in built.files:
                found[located(at, file)].append((built, file))
                found[file.sha256].append((built, file))
        return dict(found)


def located(folder: str, file: File) -> str:
    """The name of a file in the manifest in `folder`. In a package its path may start with `..`."""
    path = file.path
    while path.startswith("../"):
        folder, path = folder.rpartition("/")[0], path.removeprefix("../")
    return f"{folder}/{path}"


def parents(name: str) -> Iterator[str]:
    """Yields the folders that hold a name, the nearest first."""
    while "/" in name:
        name = name.rpartition("/")[0]
        yield name


def basename(name: str) -> str:
    return name.rpartition("/")[2]


def load(paths: Iterable[Path]) -> Contents:
    """Reads files, folders and archives into memory."""
    files: dict[str, bytes] = {}
    beside: dict[str, bytes] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist.", "Check the path.")
        found = dict(_read(path))
        binaries = _binaries(found)
        if path.is_file() and path.as_posix() in binaries:
            beside |= _beside(path, binaries[path.as_posix()])
        elif not found or (path.is_file() and len(found) == 1 and not facts_expected(path.name)):
            raise InputError(
                f"{path} is neither a library nor an archive, and holds none.", "Check the path."
            )
        files |= found
    manifests = dict(_manifests(beside | files))
    return Contents(files, _binaries(files), manifests, _binaries(beside))


def facts_expected(name: str) -> bool:
    """Whether a file's name promises a library or a package."""
    name = name.lower()
    return (
        name.endswith((".so", ".dll", ".dylib", ".pyd", ".wasm", *archive.SUFFIXES))
        or ".so." in name
    )


def _read(path: Path) -> Iterator[tuple[str, bytes]]:
    total = count = 0
    for file in _walk(path) if path.is_dir() else [path]:
        total, count = total + file.stat().st_size, count + 1
        if total > archive.MAX_EXPANDED_BYTES or count > archive.MAX_MEMBERS:
            raise InputError(
                f"{path} is too large to audit at once.", "Name the files that matter."
            )
        name, data = file.as_posix(), file.read_bytes()
        if path == Path():
            name = f"./{name}"
        yield name, data
        if (file == path or file.name.lower().endswith(archive.SUFFIXES)) and archive.is_archive(
            data
        ):
            members = _shipped(archive.walk(file))
            total += sum(map(len, members.values()))
            yield from ((f"{name}/{member}", content) for member, content in members.items())


def _shipped(members: dict[str, bytes]) -> dict[str, bytes]:
    """Those of an archive's members that can end up in an app. A source bundle has none."""
    if b'"pins":' in members.get(bundle.LISTING, b""):
        return {}
    return {name: data for name, data in members.items() if not _is_symbol_file(name)}


def _is_symbol_file(name: str) -> bool:
    """Whether a file has a library's format, but is only ever read by a debugger."""
    return name.endswith((".so.debug", ".debug.wasm")) or ".dSYM/" in name


def _walk(root: Path) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root):
        # A build's proof and symbols do not ship, and neither does anything hidden.
        skipped = (manifest.PROOF_FOLDER, manifest.SYMBOLS_FOLDER) if manifest.NAME in names else ()
        subfolders[:] = sorted(n for n in subfolders if n not in skipped and n[0] != ".")
        paths = (Path(folder, name) for name in sorted(names))
        for path in paths:
            is_symbol_file = _is_symbol_file(path.relative_to(root).as_posix())
            if path.is_file() and not path.is_symlink() and not is_symbol_file:
                yield path


def _beside(path: Path, binaries: list[Binary]) -> dict[str, bytes]:
    """What gives a lone library its context: those that it needs, and its build's manifest."""
    wanted = [path.with_name(basename(n) or "_") for binary in binaries for n in binary.needed]
    wanted.append(path.absolute().parent.parent / manifest.NAME)
    return {item.as_posix(): item.read_bytes() for item in wanted if item.is_file()}


def _binaries(files: Mapping[str, bytes]) -> dict[str, list[Binary]]:
    return {
        name: facts.read(data)
        for name, data in files.items()
        if facts.looks_binary(data) and not facts.is_static_library(data)
    }


def _manifests(files: Mapping[str, bytes]) -> Iterator[tuple[str, Manifest]]:
    for name, data in files.items():
        # Other tools have files of this name too.
        if basename(name) == manifest.NAME and b'"litesmith":' in data:
            yield name.rpartition("/")[0], manifest.parse(documents.parse_json(data, name), name)
