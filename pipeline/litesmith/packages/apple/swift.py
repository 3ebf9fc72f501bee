"""The names of the XCFrameworks' zips, and the `Package.swift` that points to them."""

import json
from collections.abc import Mapping
from typing import Annotated

import msgspec

from litesmith.core.manifest import Builds
from litesmith.core.settings import Settings
from litesmith.packages.apple.frameworks import CORE, by_platform, minimum_os
from litesmith.packages.protocol import FileName, PackageSettings


class AppleSettings(PackageSettings, frozen=True):
    """The `[package.apple]` table."""

    TABLE = ("package", "apple")

    name: FileName = CORE
    url: Annotated[str, msgspec.Meta(pattern=r"(?a)^(https://[\w.:/%~+@=-]+)?\Z")] = ""


def zip_name(framework: str, settings: Settings) -> str:
    """The file name of a framework's zip. A name that the user chose goes into each."""
    chosen = settings.section(AppleSettings).name
    if framework == CORE:
        return f"{chosen}.xcframework.zip"
    if chosen == CORE:
        return f"{framework}.xcframework.zip"
    return f"{chosen}-{framework}.xcframework.zip"


def package_swift(settings: Settings, builds: Builds, checksums: Mapping[str, str]) -> str:
    """The text of `Package.swift`. `checksums` has the SHA-256 of each framework's zip."""
    base = settings.section(AppleSettings).url.rstrip("/")
    if not base and settings.repository_url():
        base = f"{settings.repository_url()}/releases/download/v{settings.version}"
    platforms: dict[str, str] = {}
    for _, own in sorted(by_platform(builds).items()):  # A device comes before its simulator.
        system, minimum = minimum_os(own.values()).split()
        platforms.setdefault(system, f'.{system}("{minimum}")')
    # A delegate's headers include the core's.
    products = {name: json.dumps([*dict.fromkeys((name, CORE))]) for name in checksums}
    lines = [
        "// swift-tools-version:5.6",
        "import PackageDescription",
        "",
        "let package = Package(",
        f'  name: "{settings.section(AppleSettings).name}",',
        f"  platforms: [{', '.join(platforms.values())}],",
        "  products: [",
        *(f'    .library(name: "{name}", targets: {own}),' for name, own in products.items()),
        "  ],",
        "  targets: [",
    ]
    for name, checksum in checksums.items():
        file, check = zip_name(name, settings), f'checksum: "{checksum}"'
        remote = f'url: "{base}/{file}", {check}),'
        local = f'path: "{file}"),  // With a URL instead, {check}'
        lines.append(f'    .binaryTarget(name: "{name}", {remote if base else local}')
    return "\n".join([*lines, "  ]", ")", ""])
