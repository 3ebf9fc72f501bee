"""Rules for frameworks and XCFrameworks."""

import plistlib
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from litesmith.audit.contents import Contents, basename
from litesmith.audit.policy import Policy, Rule
from litesmith.audit.rules import Faults, some
from litesmith.binaries import macho
from litesmith.binaries.versions import dotted, version
from litesmith.packages.apple import layout
from litesmith.platforms import facts
from litesmith.platforms.formats import prefixing
from litesmith.platforms.formats.macho import static_facts
from litesmith.platforms.formats.records import Binary
from litesmith.system import documents
from litesmith.system.documents import Record


class Platform(Record, frozen=True):
    """What frameworks are like on one platform."""

    name: str = ""
    minimum_key: str = ""
    is_versioned: bool = False
    is_mobile: bool = False
    is_simulator: bool = False


class ApplePolicy(Record, frozen=True):
    """`policy.toml`, which explains each field."""

    rules: dict[str, Rule]
    framework_keys: tuple[str, ...]
    static_minimum: str
    format: str
    static_drivers: tuple[str, ...]
    platforms: dict[str, Platform]
    required_reasons: dict[str, tuple[str, ...]]
    reason_codes: dict[str, str]

    def platform(self, name: str) -> Platform:
        """The platform of this name, or a plain one if it is unknown."""
        return self.platforms.get(name, Platform())


POLICY = documents.read_data(Path(__file__).with_name("policy.toml"), ApplePolicy)


def check(contents: Contents, policy: Policy) -> Faults:
    for folder in contents.containers(".xcframework"):
        yield from _slices(folder, contents, policy)
    for folder in contents.containers(".framework"):
        yield from _framework(folder, contents)
        yield from _static_symbols(folder, contents, policy)
    yield from _layouts(contents)


def _static_slices(folder: str, contents: Contents) -> Iterator[tuple[str, Binary]]:
    """Yields each slice of the Mach-O static libraries in a folder, with its file's name."""
    for name, data in contents.under(folder).items():
        if facts.is_static_library(data):
            yield from ((f"{folder}/{name}", binary) for binary in static_facts(data))


def _slices(folder: str, contents: Contents, policy: Policy) -> Faults:
    """Compares the libraries that an XCFramework lists with those that it holds."""
    libraries = _tables(_plist(contents.files.get(f"{folder}/Info.plist")), "AvailableLibraries")
    if not libraries:
        yield "missing-slice", folder, "Its Info.plist is missing, damaged or lists no library."
    simulators: set[str | None] = set()
    for library in libraries:
        path = f"{folder}/{library.get('LibraryIdentifier')}/{library.get('LibraryPath')}"
        variant = library.get("SupportedPlatformVariant")
        platform = f"{library.get('SupportedPlatform')}{f'-{variant}' if variant else ''}"
        platform = platform.replace("ios-maccatalyst", "maccatalyst")
        listed = library.get("SupportedArchitectures")
        arches = {policy.arch(str(name)) for name in (listed if isinstance(listed, list) else ())}
        if POLICY.platform(platform).is_simulator:
            simulators |= arches
        binaries = [b for _, b in (*contents.slices(path), *_static_slices(path, contents))]
        if path not in contents.files and not contents.under(path):
            yield "missing-slice", path, "Info.plist lists it, but it is not there."
        elif binaries and (absent := arches - {None, *(binary.arch for binary in binaries)}):
            yield "missing-slice", path, f"It has no code for {some([*map(str, absent)])}."
        if others := {binary.system for binary in binaries} - {platform, "apple", ""}:
            yield "wrong-architecture", path, f"It is for {some(others)}, but listed as {platform}."
    if simulators and "aarch64" not in simulators:
        yield "missing-slice", folder, "It has no arm64 simulator slice, for Apple silicon Macs."


def _framework(folder: str, contents: Contents) -> Faults:
    """Checks a framework's Info.plist and privacy manifest against its code."""
    members = contents.under(folder)
    binaries = [binary for _, binary in contents.slices(folder) if binary.format == POLICY.format]
    binaries += (binary for _, binary in _static_slices(folder, contents))
    on_ios = [binary for binary in binaries if POLICY.platform(binary.system).is_mobile]

    def plist(file: str) -> dict[str, Any]:
        names = sorted((name for name in members if basename(name) == file), key=len)
        return next(filter(None, (_plist(members[name]) for name in names)), {})

    info = plist("Info.plist")
    required = list(POLICY.framework_keys)
    if on_ios:
        required.append("MinimumOSVersion")
    if absent := [key for key in required if key not in info]:
        yield "framework-plist", folder, f"Its Info.plist lacks {some(absent)}."
    stated = info.get("MinimumOSVersion", info.get("LSMinimumSystemVersion"))
    # The linker raises an arm64 simulator slice to iOS 14, where simulators of that CPU began.
    on_devices = (item for item in binaries if not POLICY.platform(item.system).is_simulator)
    needs = max((binary.minimum_os for binary in on_devices), default=())
    if stated is not None and needs > version(stated):
        yield "minimum-os", folder, f"Its code needs {dotted(needs)}, and Info.plist says {stated}."
    is_static = on_ios and not any(binary.signature for binary in binaries)  # Objects have none.
    in_package = ".xcframework/" in folder
    if is_static and in_package and stated and version(stated) < version(POLICY.static_minimum):
        yield "static-minimum", folder, f"It is static, and its MinimumOSVersion is {stated}."

    declared = {
        str(entry.get("NSPrivacyAccessedAPIType"))
        for entry in _tables(plist("PrivacyInfo.xcprivacy"), "NSPrivacyAccessedAPITypes")
    }
    imports = {name.removesuffix("$INODE64") for binary in on_ios for name in binary.imports}
    for category, functions in POLICY.required_reasons.items():
        if category not in declared and (used := imports & {*functions}):
            yield "privacy-manifest", folder, f"It uses {some(used)} without declaring {category}."


def _static_symbols(folder: str, contents: Contents, policy: Policy) -> Faults:
    """Holds a static runtime to what its manifest or its name promises. It must stand alone."""
    for name, binary in _static_slices(folder, contents):
        if basename(name) not in policy.runtime_names:
            continue
        promised = {symbol for _, promise in contents.promises(name) for symbol in promise.exports}
        if missing := (promised or {*policy.runtime_exports}) - binary.exports:
            yield "missing-exports", name, f"It does not define {some(missing)}."
        others = [s for s in binary.exports - promised if not s.startswith(prefixing.PREFIX)]
        if promised and others:
            yield "leaked-exports", name, f"It also defines {some(others)}."
        own = f"{policy.runtime_symbols}|{prefixing.PREFIX}"
        if undefined := [symbol for symbol in binary.imports if re.match(own, symbol)]:
            yield "undefined-symbol", name, f"None of its objects defines {some(undefined)}."


def _layouts(contents: Contents) -> Faults:
    """Compares each dynamic library for iOS, in a framework or not, with what Apple links."""
    for name, binaries in contents.binaries.items():
        if not any(POLICY.platform(binary.system).is_mobile for binary in binaries):
            continue
        for binary, image in zip(binaries, macho.slices(contents.files[name]), strict=False):
            platform = POLICY.platform(binary.system)
            if not (platform.is_mobile and macho.is_library(image)):
                continue
            try:
                found = macho.layout(image)
            except struct.error:
                yield "unreadable-binary", name, "Its load commands are damaged."
                continue
            for cause in layout.differences(found, is_encrypted=not platform.is_simulator):
                yield "dylib-layout", name, cause


def _plist(data: bytes | None) -> dict[str, Any]:
    try:
        value = plistlib.loads(data or b"")
    except (ValueError, LookupError, TypeError, AttributeError, ExpatError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _tables(plist: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = plist.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
