"""Keeps each source twice: as it was fetched, and patched in a folder named after its content."""

import hashlib
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from litesmith.core.settings import ADDRESSES
from litesmith.sources import bundle, debian, git, patches
from litesmith.sources.checkout import Checkout, checkout_remedy
from litesmith.sources.pins import Origin, Pin, Pins, SourceFile
from litesmith.sources.tree import Tree
from litesmith.system import console, files, seals
from litesmith.system.cache import Cache, note_use
from litesmith.system.errors import BuildError, InputError

_DIGEST_LENGTH = 64
_RECEIPT = ".receipt.json"
_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".S")
_INCLUDED_SOURCE = re.compile(rb'#\s*include\s*["<](?:[^">\n]*/)?([^">/\n]+\.(?:c|cc|cpp|S))[">]')

Files = dict[str, bytes]


class _Receipt(msgspec.Struct, frozen=True):
    origin: str
    sha256: str


@dataclass(frozen=True)
class Overrides:
    """What the user has chosen in place of pins, by the name of each source."""

    checkouts: Mapping[str, Path] = field(default_factory=dict)
    revisions: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class SourceStore:
    """The sources of some pins, in a cache. Each method takes the traits that need them."""

    cache: Cache
    pins: Pins
    route: str = "auto"
    """auto, apt, git or the path or address of a source bundle."""
    overrides: Overrides = field(default_factory=Overrides)

    def prepare(self, traits: Collection[str] = ()) -> dict[str, Tree]:
        """Fetches and patches what the cache lacks, and returns the trees, ready to compile."""
        with self.cache.locked():
            pins = [self._at_chosen_revision(pin) for pin in self.pins.needed_for(traits)]
            ready = dict(self._from_checkouts(pins))
            others = [pin for pin in pins if pin.name not in ready]
            self._fetch_missing(others)
            for pin in others:
                folder = _unpatched_folder(self.cache, pin)
                receipt = msgspec.json.decode((folder / _RECEIPT).read_bytes(), type=_Receipt)
                patched = _patched_tree(self.cache, pin, receipt, partial(_load, folder))
                ready[pin.name] = patched, receipt
            return {pin.name: _describe_tree(pin, ready, pin in self.pins.source) for pin in pins}

    def write_bundle(self, path: Path, traits: Collection[str] = ()) -> None:
        """Saves the pinned sources, unpatched, as one file."""
        pins = self.pins.needed_for(traits)
        with self.cache.locked():
            self._fetch_missing(pins)
            contents = ((pin, _load(_unpatched_folder(self.cache, pin))) for pin in pins)
            bundle.write(path, ((pin, *item) for pin, own in contents for item in own.items()))

    def whole_checkout(self, name: str) -> Path:
        """Every file of a source, and not just those that we compile. The caller holds the lock."""
        if name in self.overrides.checkouts:
            return self.overrides.checkouts[name]
        pin = next(pin for pin in self.pins.source if pin.name == name)
        return git.fetch_whole_tree(pin, note_use(self.cache.area("bazel")) / pin.commit)

    def missing(self, traits: Collection[str] = ()) -> list[Pin]:
        """The pins whose sources have yet to be fetched."""
        return self._not_fetched(self.pins.needed_for(traits))

    def chosen_route(self) -> str:
        """The route, with `auto` decided for this machine."""
        if self.route != "auto":
            return self.route
        return "apt" if debian.mirror(self.pins.mirror_suites) else "git"

    def _from_checkouts(self, pins: Sequence[Pin]) -> Iterator[tuple[str, tuple[Path, _Receipt]]]:
        for main in pins:
            if main.name not in self.overrides.checkouts:
                continue
            checkout = Checkout(self.overrides.checkouts[main.name])
            checkout.check(main)
            parts = [pin for pin in pins if pin.commit == main.commit]
            for pin, content in _group_by_pin(checkout.read(parts)):
                receipt = _Receipt(checkout.name, _digest(content))
                try:
                    patched = _patched_tree(self.cache, pin, receipt, content.copy)
                except BuildError as error:
                    cause = f"{checkout.root} cannot be built: {error.cause}"
                    raise BuildError(cause, checkout_remedy(main)) from None
                yield pin.name, (patched, receipt)

    def _at_chosen_revision(self, pin: Pin) -> Pin:
        revision = self.overrides.revisions.get(pin.name)
        if revision and (commit := git.commit_of(pin, revision)) != pin.commit:
            pin = msgspec.structs.replace(pin, commit=commit, sha256=())
            if self._not_fetched([pin]):
                _fetch(self.cache, [pin], self._origin("git"))
        return pin

    def _fetch_missing(self, pins: Sequence[Pin]) -> None:
        for pin in pins:
            _discard_if_damaged(_unpatched_folder(self.cache, pin))
        wanted = self._not_fetched(pins)
        if not wanted:
            return
        origin, batch = self._origin(self.chosen_route()), wanted
        if isinstance(origin, debian.Apt):
            # While a large package is at hand, take what a later build would download it again for.
            packages = {pin.debian for pin in wanted}
            batch = [pin for pin in self._not_fetched(self.pins.source) if pin.debian in packages]
        try:
            _fetch(self.cache, batch, origin)
        except debian.NotOfferedError as error:
            if self.route != "auto":
                raise
            console.status(f"{error.cause}\nFetching with git instead.")
            _fetch(self.cache, self._not_fetched(wanted), self._origin("git"))

    def _not_fetched(self, pins: Sequence[Pin]) -> list[Pin]:
        return [pin for pin in pins if not _unpatched_folder(self.cache, pin).exists()]

    def _origin(self, route: str) -> Origin:
        if route == "apt":
            return debian.Apt(self.pins, self.cache.area("downloads"))
        if route == "git":
            return git.Git(self.cache.area("downloads"))
        if route.lower().startswith(ADDRESSES):
            return bundle.Download(route, self.cache.area("downloads"))
        if not Path(route).is_file():
            raise InputError(
                f"There is no source bundle at {route}.", "Name a bundle, apt, git or auto."
            )
        return bundle.Bundle(Path(route))


def _fetch(cache: Cache, pins: Sequence[Pin], origin: Origin) -> None:
    for pin, content in _group_by_pin(origin.read(pins)):
        if listed := pin.listed_files():
            content = {name: content[name] for name in content.keys() & listed}
        receipt = _Receipt(origin.name, _digest(content))
        if pin.sha256 and receipt.sha256 not in pin.sha256:
            raise InputError(
                f"The files that {origin.name} gave for {pin.name} are not the pinned ones: "
                f"their digest is {receipt.sha256}.",
                "Get them another way with --sources, or write the bundle again with this version.",
            )
        with files.replacing_folder(_unpatched_folder(cache, pin)) as folder:
            _save(content, folder)
            files.put(folder / _RECEIPT, msgspec.json.encode(receipt))
        seals.seal(_unpatched_folder(cache, pin))
    if empty := [pin.name for pin in pins if not _unpatched_folder(cache, pin).exists()]:
        raise BuildError(
            f"{origin.name} gave no files for {', '.join(empty)}.",
            "Check those entries of toolchains/sources.toml.",
        )


def _discard_if_damaged(folder: Path) -> None:
    """Removes a fetched source that has lost something, so that it is fetched again."""
    if not folder.exists() or seals.is_intact(folder):
        return
    with suppress(FileNotFoundError, msgspec.DecodeError):  # Only its seal may be at fault.
        receipt = msgspec.json.decode((folder / _RECEIPT).read_bytes(), type=_Receipt)
        if receipt.sha256 == _digest(_load(folder)):
            seals.seal(folder)
            return
    console.status(f"{folder} is damaged, and will be fetched again.")
    files.remove_tree(folder)


def _patched_tree(cache: Cache, pin: Pin, receipt: _Receipt, content: Callable[[], Files]) -> Path:
    series = patches.for_source(pin.name)
    key = files.short_digest(receipt.sha256, *map(files.sha256, series))
    path = cache.area("sources") / f"{pin.name}-{key}"
    if not seals.is_intact(path):
        with files.replacing_folder(path) as folder:
            _save(content(), folder)
            for patch in series:
                _apply(pin, patch, folder)
        seals.seal(path)
    return path


def _apply(pin: Pin, patch: Path, folder: Path) -> None:
    try:
        patches.apply(patch, folder)
    except BuildError as error:
        if not pin.optional_patches:
            raise
        console.status(f"warning: {error.cause} It is left out.")


def _describe_tree(pin: Pin, ready: dict[str, tuple[Path, _Receipt]], pinned: bool) -> Tree:
    path, receipt = ready[pin.name]
    holder, _, licence_file = pin.licence_file.partition("/")
    licences = [ready[holder][0] / licence_file, *(path / name for name in pin.other_licences)]
    return Tree(
        name=pin.name,
        path=path,
        sha256=receipt.sha256,
        headers_digest=_headers_digest(path),
        origin=receipt.origin,
        repository=pin.repository,
        commit="" if receipt.origin == Checkout.name else pin.commit,
        licence=pin.licence,
        licence_files=tuple(filter(Path.is_file, licences)) or (licences[0],),
        pinned=pinned and receipt.origin != Checkout.name,
    )


def _headers_digest(tree: Path) -> str:
    """A digest of every file that a compile may read, other than the one that it compiles."""
    note = tree.with_name(f"{tree.name}.headers")
    if not note.exists() or note.stat().st_size != _DIGEST_LENGTH:
        content = _load(tree)
        included = {name for data in content.values() for name in _INCLUDED_SOURCE.findall(data)}
        headers = {
            name: data
            for name, data in content.items()
            if not name.endswith(_SOURCE_SUFFIXES) or name.rpartition("/")[2].encode() in included
        }
        files.write(note, _digest(headers))
    return note.read_text(encoding="utf-8")


def _unpatched_folder(cache: Cache, pin: Pin) -> Path:
    return cache.area("sources") / f"pristine-{pin.key}"


def _group_by_pin(sources: Iterable[SourceFile]) -> Iterator[tuple[Pin, Files]]:
    for pin, group in itertools.groupby(sources, key=lambda item: item[0]):
        # A checkout made on Windows then gives the same tree, and our patches fit it.
        content = {name: data.replace(b"\r\n", b"\n") for _, name, data in group}
        yield pin, {name: content[name] for name in content.keys() - pin.unused_files(content)}


def _digest(content: Files) -> str:
    lines = (f"{hashlib.sha256(content[name]).hexdigest()} {name}\n" for name in sorted(content))
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _save(content: Files, folder: Path) -> None:
    for name, data in content.items():
        files.put(folder / name, data)


def _load(folder: Path) -> Files:
    return {name: (folder / name).read_bytes() for name in files.walk(folder) if name != _RECEIPT}
