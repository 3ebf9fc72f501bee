"""AARs, each with its POM. The first has the JNI runtime, the Java API and Prefab's files."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated
from xml.etree import ElementTree

import msgspec

from litesmith import delegates, toolchain
from litesmith.core import manifest, targets
from litesmith.core.manifest import Builds, Manifest
from litesmith.core.settings import Settings
from litesmith.core.targets import Target
from litesmith.delegates.protocol import JavaLibrary
from litesmith.packages import notices
from litesmith.packages.android import java
from litesmith.packages.protocol import FileName, PackageSettings
from litesmith.platforms.drivers import ndk
from litesmith.sources.store import SourceStore
from litesmith.system import archive, documents

_ANDROID = "http://schemas.android.com/apk/res/android"
_MODULE = "prefab/modules/tensorflowlite_jni"

# The native code finds these classes and their members by name.
_PROGUARD = "-keep class {namespace}.** {{ *; }}\n"


TARGETS = tuple(name for name, target in targets.known().items() if target.slices[0].abi)
CORE = JavaLibrary("", "org.tensorflow.lite", targets.JNI_LIBRARY, ("java",))


class AndroidSettings(PackageSettings, frozen=True):
    """The `[package.android]` table."""

    TABLE = ("package", "android")

    name: FileName = "tensorflow-lite"
    group: Annotated[str, msgspec.Meta(pattern=r"(?a)^[\w-]+(\.[\w-]+)*\Z")] = "litesmith"


def planned(builds: Builds) -> dict[JavaLibrary, Builds]:
    """The AARs that these builds make, each with the builds that have its library."""
    aars = [CORE, *(d.packaging.java for d in delegates.REGISTRY if d.packaging.java)]
    android = {f: b for f, b in builds.items() if abi_of(b)}
    holders = {
        aar: {f: b for f, b in android.items() if aar.library in b.companions} for aar in aars
    }
    return {aar: own for aar, own in holders.items() if own}


def check_jdk(chosen: Iterable[Target]) -> None:
    """Raises if there is an AAR to pack, and no JDK to compile its classes."""
    if any(target.name in TARGETS for target in chosen):
        toolchain.find_jdk()


def abi_of(built: Manifest) -> str:
    """Android's name for a build's target, or nothing if it is for another system."""
    return targets.named(built.target).slices[0].abi


def stem(aar: JavaLibrary, settings: Settings) -> str:
    """An AAR's file name without its suffix, which is also its Maven artifact ID."""
    return settings.section(AndroidSettings).name + aar.suffix


def pack(aar: JavaLibrary, builds: Builds, sources: SourceStore) -> bytes:
    """The content of one AAR, with a library for each build's ABI."""
    members = {
        "AndroidManifest.xml": _android_manifest(aar, max(map(_api, builds.values()))),
        "classes.jar": java.classes_jar(aar, CORE, sources),
        "R.txt": b"",
        "proguard.txt": _PROGUARD.format(namespace=aar.namespace).encode(),
        manifest.NOTICES: notices.joined(builds),
    }
    for folder, built in builds.items():
        abi = abi_of(built)
        names = (aar.library, *aar.needed_libraries)
        libraries = {f"jni/{abi}/{name}": (folder / "lib" / name).read_bytes() for name in names}
        members |= libraries
        described = built.packed({f"../../{name}": data for name, data in libraries.items()})
        members[f"litesmith/{abi}/{manifest.NAME}"] = manifest.encode(described)
        if aar is CORE:
            image = libraries[f"jni/{abi}/{aar.library}"]
            # With `none`, apps may use any C++ library: ours is linked in, and hidden.
            # Prefab wants the version of an NDK. zig stands in for the pinned one.
            major = int(built.toolchain.get("ndk", ndk.pinned().revision).partition(".")[0])
            about = {"abi": abi, "api": _api(built), "ndk": major, "stl": "none", "static": False}
            members[f"{_MODULE}/libs/android.{abi}/abi.json"] = documents.to_json(about).encode()
            members[f"{_MODULE}/libs/android.{abi}/{aar.library}"] = image
    if aar is CORE:
        members |= _prefab(*next(iter(builds.items())))
    return archive.zipped(members)


def pom(aar: JavaLibrary, settings: Settings) -> bytes:
    """The content of an AAR's POM."""

    def coordinates(parent: ElementTree.Element, of: JavaLibrary, kind: str) -> None:
        values = (
            settings.section(AndroidSettings).group,
            stem(of, settings),
            settings.version,
            "aar",
        )
        for name, value in zip(("groupId", "artifactId", "version", kind), values, strict=True):
            ElementTree.SubElement(parent, name).text = value

    project = ElementTree.Element("project", xmlns="http://maven.apache.org/POM/4.0.0")
    ElementTree.SubElement(project, "modelVersion").text = "4.0.0"
    coordinates(project, aar, "packaging")
    licence = ElementTree.SubElement(ElementTree.SubElement(project, "licenses"), "license")
    ElementTree.SubElement(licence, "name").text = "Apache-2.0"
    ElementTree.SubElement(licence, "comments").text = f"See {manifest.NOTICES} for other parts."
    if aar is not CORE:
        dependencies = ElementTree.SubElement(project, "dependencies")
        coordinates(ElementTree.SubElement(dependencies, "dependency"), CORE, "type")
    return _xml(project)


def _prefab(folder: Path, built: Manifest) -> Mapping[str, bytes]:
    package = {
        "schema_version": 2,
        "name": "tensorflow-lite",
        "version": built.numeric_version(4),
        "dependencies": [],
    }
    headers = (file.path for file in built.files if file.path.startswith("include/"))
    return {
        "prefab/prefab.json": documents.to_json(package).encode(),
        f"{_MODULE}/module.json": documents.to_json({"export_libraries": []}).encode(),
        **{f"{_MODULE}/{name}": (folder / name).read_bytes() for name in headers},
    }


def _android_manifest(aar: JavaLibrary, api: int) -> bytes:
    root = ElementTree.Element("manifest", {"xmlns:android": _ANDROID, "package": aar.namespace})
    ElementTree.SubElement(root, "uses-sdk", {"android:minSdkVersion": str(api)})
    application = ElementTree.SubElement(root, "application")
    for name in aar.vendor_libraries:
        optional = {"android:name": name, "android:required": "false"}
        ElementTree.SubElement(application, "uses-native-library", optional)
    return _xml(root)


def _api(built: Manifest) -> int:
    return int(built.minimum_os.split()[-1])


def _xml(root: ElementTree.Element) -> bytes:
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True)) + b"\n"
