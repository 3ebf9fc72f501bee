"""Frameworks, XCFrameworks and `Package.swift`, made on any host."""

import plistlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from litesmith import archive, documents, macho, manifest, targets
from litesmith.bundle import notices
from litesmith.config import Settings
from litesmith.manifest import Builds, Manifest

CORE = "TensorFlowLiteC"
PACKAGE_SWIFT = "Package.swift"

# Each framework's headers. Only the core's is dynamic: the others come from Bazel, for iOS.
_DELEGATE_HEADERS = {
    f"{CORE}Metal": ["metal_delegate.h"],
    f"{CORE}CoreML": ["coreml_delegate.h"],
    "TensorFlowLiteSelectTfOps": [],
}
SYSTEM_FRAMEWORKS = {f"{CORE}Metal": ["Metal"], f"{CORE}CoreML": ["CoreML"]}
_SUPPORTED_PLATFORM = {"macos": "MacOSX", "ios": "iPhoneOS", "ios-simulator": "iPhoneSimulator"}
_INCLUDE = re.compile(rb'(?m)^(#\s*include )"([^"]+)"')

Reasons = Callable[[bytes], Mapping[str, str]]
"""From a binary, the categories of required-reason API that it uses, each with Apple's code."""


@dataclass(frozen=True)
class Framework:
    members: dict[str, bytes]
    links: dict[str, str]
    binary: str
    """Its name among the members."""


def by_platform(builds: Builds) -> dict[str, Builds]:
    """The builds that one framework would join. A universal build replaces its halves."""
    universal = any(built.target == "macos-universal2" for built in builds.values())
    groups: dict[str, dict[Path, Manifest]] = {}
    for folder, built in builds.items():
        target = targets.named(built.target)
        half = universal and target.system == "macos" and len(target.slices) == 1
        if target.slices[0].family == "apple" and not half:
            groups.setdefault(target.slices[0].platform, {})[folder] = built
    return {**groups}


def planned(builds: Builds) -> dict[str, Builds]:
    """By the framework's name."""
    apple = {f: b for group in by_platform(builds).values() for f, b in group.items()}
    holders = {n: {f: b for f, b in apple.items() if n in b.companions} for n in _DELEGATE_HEADERS}
    return {name: own for name, own in {CORE: apple, **holders}.items() if own}


def file_name(name: str, settings: Settings) -> str:
    own = settings.package.apple.name
    stem = own if name == CORE else name if own == CORE else f"{own}-{name}"
    return f"{stem}.xcframework.zip"


def xcframework(name: str, builds: Builds, reasons: Reasons) -> bytes:
    root = f"{name}.xcframework"
    members: dict[str, bytes] = {}
    links: dict[str, str] = {}
    libraries = []
    for platform, own in by_platform(builds).items():
        system, _, variant = platform.partition("-")
        slices = [item for built in own.values() for item in targets.named(built.target).slices]
        arches = sorted(item.arch.replace("aarch64", "arm64") for item in slices)
        identifier = "-".join(filter(None, (system, "_".join(arches), variant)))
        made, inner = framework(name, own, reasons), f"{identifier}/{name}.framework"
        members |= {f"{root}/{inner}/{path}": data for path, data in made.members.items()}
        links |= {f"{root}/{inner}/{path}": to for path, to in made.links.items()}
        for built in own.values():
            described = built.packed({f"../../{inner}/{made.binary}": made.members[made.binary]})
            path = f"{root}/litesmith/{built.target}/{manifest.NAME}"
            members[path] = documents.to_json(described).encode()
        library = {
            "LibraryIdentifier": identifier,
            "LibraryPath": f"{name}.framework",
            "BinaryPath": f"{name}.framework/{made.binary}",
            "SupportedArchitectures": arches,
            "SupportedPlatform": system,
        }
        libraries.append(library | ({"SupportedPlatformVariant": variant} if variant else {}))
    info = {
        "AvailableLibraries": libraries,
        "CFBundlePackageType": "XFWK",
        "XCFrameworkFormatVersion": "1.0",
    }
    members[f"{root}/Info.plist"] = plistlib.dumps(info)
    members[f"{root}/{manifest.NOTICES}"] = notices.joined(builds)
    return archive.zipped(members, links)


def framework(name: str, builds: Builds, reasons: Reasons) -> Framework:
    """For builds of one platform. macOS wants the files under Versions/A, with links to them."""
    folder, first = next(iter(builds.items()))
    target = targets.named(first.target)
    content, resources = (
        ("Versions/A/", "Versions/A/Resources/") if target.system == "macos" else ("", "")
    )
    file = target.library if name == CORE else name
    images = [part for each in builds for part in macho.slices((each / "lib" / file).read_bytes())]
    if name == CORE:
        install_name = f"@rpath/{name}.framework/{content}{name}"
        images = [macho.signed(macho.renamed(image, install_name), name) for image in images]
    binary = macho.joined(images)
    members = {
        f"{content}{name}": binary,
        f"{content}Modules/module.modulemap": _module_map(name),
        **{f"{content}Headers/{n}": text for n, text in _headers(name, folder, first).items()},
        f"{resources}Info.plist": _info(name, builds.values()),
        f"{resources}PrivacyInfo.xcprivacy": _privacy(reasons(binary)),
    }
    links = {"Versions/Current": "A"}
    links |= {n: f"Versions/Current/{n}" for n in (name, "Headers", "Modules", "Resources")}
    return Framework(members, links if content else {}, f"{content}{name}")


def package_swift(settings: Settings, builds: Builds, checksums: Mapping[str, str]) -> str:
    """`checksums` has the SHA-256 of each framework's zip, which is what SwiftPM checks."""
    base = settings.package.apple.url.rstrip("/")
    if not base and (repository := settings.release.repository_name()):
        base = f"https://github.com/{repository}/releases/download/v{settings.version}"
    platforms = {
        system: f'.{system}("{minimum}")'
        for own in by_platform(builds).values()
        for system, minimum in [_minimum_os(own.values()).split()]
    }
    lines = [
        "// swift-tools-version:5.6",
        "import PackageDescription",
        "",
        "let package = Package(",
        f'  name: "{settings.package.apple.name}",',
        f"  platforms: [{', '.join(platforms.values())}],",
        "  products: [",
        *(f'    .library(name: "{name}", targets: ["{name}"]),' for name in checksums),
        "  ],",
        "  targets: [",
    ]
    for name, checksum in checksums.items():
        file, check = file_name(name, settings), f'checksum: "{checksum}"'
        remote = f'url: "{base}/{file}", {check}),'
        local = f'path: "{file}"),  // With a URL instead, {check}'
        lines.append(f'    .binaryTarget(name: "{name}", {remote if base else local}')
    return "\n".join([*lines, "  ]", ")", ""])


def _headers(name: str, folder: Path, built: Manifest) -> dict[str, bytes]:
    """The include tree; and as upstream's users expect, each public header under its bare name."""
    paths = [file.path for file in built.files if file.path.startswith("include/")]
    delegates = {header: owner for owner, own in _DELEGATE_HEADERS.items() for header in own}
    tree = {
        path.removeprefix("include/"): _INCLUDE.sub(
            rb"\1<%s/\2>" % CORE.encode(), (folder / path).read_bytes()
        )
        for path in paths
        if delegates.get(Path(path).name, CORE) == name
    }
    # Where two have one name, the shorter path is the public one, and includes the other.
    public = {Path(path).name: path for path in sorted(tree, key=len, reverse=True)}
    bare = {short: f"#include <{name}/{path}>\n".encode() for short, path in public.items()}
    umbrella = "".join(f"#include <{name}/{path}>\n" for path in sorted([*tree, *bare]))
    return {**tree, **bare, f"{name}.h": umbrella.encode()}


def _module_map(name: str) -> bytes:
    lines = [f'umbrella header "{name}.h"', "export *"]
    lines += [] if name == CORE else ['link "c++"']
    lines += (f'link framework "{other}"' for other in SYSTEM_FRAMEWORKS.get(name, ()))
    return "".join([f"framework module {name} {{\n", *(f"  {x}\n" for x in lines), "}\n"]).encode()


def _info(name: str, builds: Iterable[Manifest]) -> bytes:
    builds = [*builds]
    platform = targets.named(builds[0].target).slices[0].platform
    version = builds[0].numeric_version(3)  # The App Store takes nothing else.
    minimum = "LSMinimumSystemVersion" if platform == "macos" else "MinimumOSVersion"
    info = {
        "CFBundleExecutable": name,
        "CFBundleIdentifier": f"org.tensorflow.{name}",
        "CFBundleInfoDictionaryVersion": "6.0",
        "CFBundleName": name,
        "CFBundlePackageType": "FMWK",
        "CFBundleShortVersionString": version,
        "CFBundleSupportedPlatforms": [_SUPPORTED_PLATFORM[platform]],
        "CFBundleVersion": version,
        minimum: _minimum_os(builds).split()[-1],
    }
    return plistlib.dumps(info)


def _minimum_os(builds: Iterable[Manifest]) -> str:
    """The lowest: only the arm64 simulator needs more, because it began with iOS 14."""
    stated = (b.minimum_os or targets.named(b.target).slices[0].minimum_os for b in builds)
    return min(stated, key=lambda text: [*map(int, re.findall(r"\d+", text))])


def _privacy(reasons: Mapping[str, str]) -> bytes:
    accessed = [
        {"NSPrivacyAccessedAPIType": category, "NSPrivacyAccessedAPITypeReasons": [code]}
        for category, code in reasons.items()
    ]
    nothing: dict[str, object] = {"NSPrivacyCollectedDataTypes": [], "NSPrivacyTrackingDomains": []}
    return plistlib.dumps(
        {**nothing, "NSPrivacyTracking": False, "NSPrivacyAccessedAPITypes": accessed}
    )
