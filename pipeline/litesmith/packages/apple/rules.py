"""Rules for frameworks and XCFrameworks."""

import plistlib
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from litesmith.audit.contents import Contents, basename
from litesmith.audit.policy import Policy, Rule
from litesmith.audit.rules import Faults, some
from litesmith.binaries import ar, macho
from litesmith.binaries.versions import dotted, version
from litesmith.platforms import facts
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
        binaries = [binary for _, binary in contents.slices(path)]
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
    for data in filter(facts.is_static_library, members.values()):
        objects = (item for part in macho.slices(data) for item in ar.members(part))
        binaries += (b for item in filter(facts.looks_binary, objects) for b in facts.read(item))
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


def _plist(data: bytes | None) -> dict[str, Any]:
    try:
        value = plistlib.loads(data or b"")
    except (ValueError, LookupError, TypeError, AttributeError, ExpatError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _tables(plist: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = plist.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
