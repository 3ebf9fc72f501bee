"""Rules for any library, wherever it is found."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import PurePosixPath

from litesmith.audit.contents import Contents, basename, facts_expected, parents
from litesmith.audit.policy import Container, Policy
from litesmith.audit.rules import Faults, some
from litesmith.binaries.versions import Version, version
from litesmith.platforms import facts
from litesmith.platforms.formats.records import Binary
from litesmith.system import archive

_MAX_LINK_BYTES = 256
# Not the headers in someone's source code, which get the rest from elsewhere.
_PUBLIC_HEADER = re.compile(r"(?i)/(include|headers|tensorflow|tflite)/.*\.h$")
_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include +"((?:tensorflow|tflite)/[^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class _Peers:
    """The libraries that a binary may be loaded with."""

    names: frozenset[str]
    exports: frozenset[str]


def check(contents: Contents, policy: Policy) -> Faults:
    yield from _files(contents, policy)
    yield from _headers(contents)
    if policy.required_exports:
        yield from _required_exports(contents, policy)
    peers_of = cache(partial(_peers, contents))
    for name, binary in contents.slices():
        # A package must stand alone. Loose files may depend on each other.
        package = next((p for p in parents(name) if p in contents.files), "")
        peers = peers_of(package, binary.format, binary.arch)
        yield from _linkage(name, binary, package, peers, policy)
        yield from _exports(name, binary, contents, policy)
        yield from _protections(name, binary)
        if open_to := [s for s in binary.interposable if re.match(policy.runtime_symbols, s)]:
            cause = f"Its own calls to {some(open_to)} can go to another library in the process."
            yield "interposable-symbols", name, cause


def oldest_system(binary: Binary, policy: Policy) -> Version:
    """The oldest version of its system that a binary runs on."""
    return glibc_floor(binary, policy) if binary.uses_glibc else binary.minimum_os


def glibc_floor(binary: Binary, policy: Policy) -> Version:
    """The oldest manylinux whose C and C++ libraries have every symbol version that it needs."""
    needs = [name.partition("_")[::2] for name in binary.symbol_versions]
    needs = [(library, number) for library, number in needs if number[:1].isdigit()]
    for glibc, others in policy.manylinux.items():
        newest = others | {"GLIBC": glibc}
        if all(
            version(number) <= version(newest.get(library, number)) for library, number in needs
        ):
            return version(glibc)
    return max([version(glibc), *(version(number) for lib, number in needs if lib == "GLIBC")])


def _files(contents: Contents, policy: Policy) -> Faults:
    for name, data in contents.files.items():
        if data.startswith(b"version https://git-lfs"):
            yield "lfs-pointer", name, "It is a Git LFS pointer, not the file."
        elif name in contents.binaries:
            if not contents.binaries[name]:
                yield "unreadable-binary", name, "It is cut off or damaged."
            elif policy.size_budget is not None and len(data) > policy.size_budget:
                yield "size-budget", name, f"It has {len(data)} bytes, over {policy.size_budget}."
        elif facts_expected(name) and not name.endswith(".meta") and not _is_harmless(data):
            yield "unreadable-binary", name, "It is not what its name says."


def _is_harmless(data: bytes) -> bool:
    # A zip stores a symbolic link as a file that holds the target's name.
    is_link = len(data) < _MAX_LINK_BYTES and re.fullmatch(rb"[\w./+-]+", data)
    return bool(is_link) or archive.is_archive(data) or facts.is_static_library(data)


def _headers(contents: Contents) -> Faults:
    for name, data in contents.files.items():
        if _PUBLIC_HEADER.search(name):
            absent = {
                wanted
                for wanted in (match.decode(errors="replace") for match in _INCLUDE.findall(data))
                if not any(f"{folder}/{wanted}" in contents.files for folder in parents(name))
            }
            if absent:
                yield "incomplete-headers", name, f"It includes {some(absent)}, which is not there."


def _peers(contents: Contents, package: str, kind: str, arch: str) -> _Peers:
    others = [*contents.slices(package)]
    others += ((path, item) for path, items in contents.neighbours.items() for item in items)
    alike = [(path, other) for path, other in others if (other.format, other.arch) == (kind, arch)]
    return _Peers(
        frozenset(basename(path).lower() for path, _ in alike),
        frozenset(symbol for _, other in alike for symbol in other.exports),
    )


def _linkage(name: str, binary: Binary, package: str, peers: _Peers, policy: Policy) -> Faults:
    """Finds the libraries and symbols that a binary needs and may not get."""
    container = policy.containers.get(PurePosixPath(package).suffix, Container())
    provided = container.libraries
    for key in (container.system or binary.system, binary.format):
        provided += policy.system_libraries.get(key, ())
    absent = [
        library
        for library in binary.needed
        if basename(library).lower() not in peers.names
        and not any(fnmatchcase(library.lower(), pattern) for pattern in provided)
    ]
    if absent:
        yield "missing-dependency", name, f"It needs {some(absent)}, which systems may not have."
        return  # The missing library may define any symbol.

    # Where imports from system libraries all carry a version or a library's name, one that is
    # left over is certainly undefined. Elsewhere we know only that no system has the runtime's.
    certain = binary.bound_libraries is not None and all(
        library.lower() in peers.names or library in binary.bound_libraries
        for library in binary.needed
    )
    undefined = {
        symbol
        for symbol in binary.unbound - peers.exports
        if re.match(policy.runtime_symbols, symbol)
        or (certain and not re.match(policy.python_symbols, symbol))
    }
    if undefined:
        yield "undefined-symbol", name, f"Nothing that it links defines {some(undefined)}."


def _exports(name: str, binary: Binary, contents: Contents, policy: Policy) -> Faults:
    """Compares a library's exports with what its manifest or its name promises."""
    stem = basename(name).partition(".")[0].removeprefix("lib")
    if promises := contents.promises(name):
        exports = {symbol for _, promise in promises for symbol in promise.exports}
        # A C++ API is promised by a pattern.
        patterns = {name for name in exports if "*" in name}
        matched = {
            pattern: {n for n in binary.exports if fnmatchcase(n, pattern)} for pattern in patterns
        }
        missing = {name for name in exports - binary.exports if not matched.get(name)}
        leaked = binary.exports.difference(exports, *matched.values())
    elif stem in policy.runtime_names:
        missing = {*policy.runtime_exports} - binary.exports
        leaked = frozenset(n for n in binary.exports if not re.match(policy.public_symbols, n))
    else:
        return
    if missing:
        yield "missing-exports", name, f"It does not export {some(missing)}."
    if leaked:
        yield "leaked-exports", name, f"It also exports {some(leaked)}."


def _required_exports(contents: Contents, policy: Policy) -> Faults:
    """Holds each runtime to the user's list. A delegate's library beside it may supply some."""
    slices = [*contents.slices()]
    runtimes = {name for name, binary in slices if binary.exports & {*policy.runtime_exports}}
    for name, binary in slices:
        if runtimes and name not in runtimes:
            continue
        beside = (
            other.exports
            for path, other in slices
            if path not in runtimes
            and (other.format, other.arch) == (binary.format, binary.arch)
            and PurePosixPath(path).parent == PurePosixPath(name).parent
        )
        exports = binary.exports.union(*beside)
        missing = [
            wanted
            for wanted in policy.required_exports
            if not any(fnmatchcase(symbol, wanted) for symbol in exports)
        ]
        if missing:
            yield "missing-exports", name, f"It does not export {some(missing)}, which you require."


def _protections(name: str, binary: Binary) -> Faults:
    if binary.executable_stack:
        yield "executable-stack", name, "It asks for an executable stack."
    if binary.unhardened:
        yield "hardening", name, f"It lacks {' and '.join(binary.unhardened)}."
    if absolute := [path for path in binary.run_paths if path.startswith("/")]:
        yield "absolute-run-path", name, f"It names {some(absolute)} on the machine that built it."
    unsigned = binary.signature == "missing" and binary.needs_signature
    if unsigned or binary.signature == "broken":
        yield "signature", name, f"The signature of its {binary.arch} code is {binary.signature}."
