"""The software bill of materials of a release. The same files always give the same text."""

import uuid
from collections.abc import Iterator, Sequence

from cyclonedx.model import ExternalReference, ExternalReferenceType, HashAlgorithm, HashType, XsUri
from cyclonedx.model.bom import Bom
from cyclonedx.model.component import Component, ComponentType
from cyclonedx.model.license import LicenseExpression
from cyclonedx.output.json import JsonV1Dot6

from litesmith.core.manifest import Manifest, Source
from litesmith.platforms import drivers
from litesmith.publish import notes
from litesmith.publish.release import Asset

# What each toolchain links into a library, and under which licences.
_LINKED = {
    "zig": (
        "Its compiler runtime, and its copies of libc++, libc++abi and libunwind",
        "MIT AND Apache-2.0 WITH LLVM-exception",
    ),
    "zig-ios": ("The inline code of its libc++ headers", "Apache-2.0 WITH LLVM-exception"),
    "ndk": (
        "The Android NDK's libc++, libc++abi, libunwind and compiler-rt",
        "Apache-2.0 WITH LLVM-exception",
    ),
}


def text(name: str, version: str, assets: Sequence[Asset], builds: Sequence[Manifest]) -> str:
    """A CycloneDX 1.6 bill of materials: the packages, and the sources that are in them."""
    parts: dict[tuple[str, str | None], Component] = {}
    for built in builds:
        for part in (*map(_source, built.sources), *_toolchain(built)):
            if (part.name, part.version) not in parts:
                # Two builds may have different versions of one source.
                is_first = all(other != part.name for other, _ in parts)
                part.bom_ref.value = part.name if is_first else f"{part.name}@{part.version}"
                parts[part.name, part.version] = part
    packages = [
        Component(
            name=asset.name,
            type=ComponentType.FILE,
            bom_ref=asset.name,
            hashes=[HashType(alg=HashAlgorithm.SHA_256, content=asset.sha256)],
        )
        for asset in assets
    ]
    components = [*packages, *parts.values()]
    serial = uuid.uuid5(uuid.NAMESPACE_OID, notes.checksums(assets))
    bom = Bom(components=components, serial_number=serial)
    bom.metadata.timestamp = None  # type: ignore[assignment]
    bom.metadata.component = Component(name=name, version=version, bom_ref=f"{name}@{version}")
    bom.register_dependency(bom.metadata.component, components)
    return JsonV1Dot6(bom).output_as_string(indent=2) + "\n"


def _source(source: Source) -> Component:
    component = Component(name=source.name, version=source.commit or None)
    if source.sha256 and not source.commit:
        component.version = f"sha256:{source.sha256}"
    if not source.pinned:
        component.description = f"Not one of Litesmith's pins: {source.describe()}"
    if source.licence:
        component.licenses.add(LicenseExpression(source.licence))
    if source.repository:
        is_archive = source.origin == "bazel"
        kind = ExternalReferenceType.DISTRIBUTION if is_archive else ExternalReferenceType.VCS
        component.external_references.add(
            ExternalReference(type=kind, url=XsUri(source.repository))
        )
    return component


def _toolchain(built: Manifest) -> Iterator[Component]:
    """Yields the compiler of a build, and Bazel if that made any of it."""
    for name in (drivers.compiler_among(built.toolchain), "bazel"):
        if name in built.toolchain:
            component = Component(name=name, version=built.toolchain[name])
            if name in _LINKED:
                component.description, licence = _LINKED[name]
                component.licenses.add(LicenseExpression(licence))
            yield component
