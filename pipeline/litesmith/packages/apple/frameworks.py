"""Frameworks and XCFrameworks, made on any host."""

import plistlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from litesmith import delegates
from litesmith.binaries import macho
from litesmith.compile import interface
from litesmith.core import manifest, targets
from litesmith.core.manifest import Builds, Manifest
from litesmith.delegates.protocol import StaticFramework
from litesmith.packages import notices
from litesmith.packages.apple.rules import POLICY
from litesmith.platforms import facts
from litesmith.platforms.formats.macho import static_facts
from litesmith.system import archive
from litesmith.system.errors import BuildError

CORE = "TensorFlowLiteC"

_INCLUDE = re.compile(rb'(?m)^(#\s*include )"([^"]+)"')


@dataclass(frozen=True)
class Framework:
    """The files and symbolic links of one framework, by their paths in it."""

    members: dict[str, bytes]
    links: dict[str, str]
    binary: str
    """Its name among the members."""


def by_platform(builds: Builds) -> dict[str, Builds]:
    """The builds that one framework would join. A universal build replaces its halves."""
    every = [{*targets.named(built.target).slices} for built in builds.values()]
    groups: dict[str, dict[Path, Manifest]] = {}
    for folder, built in builds.items():
        target = targets.named(built.target)
        is_half = any({*target.slices} < slices for slices in every)
        if target.slices[0].platform in POLICY.platforms and not is_half:
            groups.setdefault(target.slices[0].platform, {})[folder] = built
    return {**groups}


def of_delegates() -> dict[str, StaticFramework]:
    """The delegates' frameworks, by name. They are always static."""
    declared = (delegate.packaging.framework for delegate in delegates.REGISTRY)
    return {item.name: item for item in declared if item}


def is_static(name: str, builds: Builds) -> bool:
    """Whether a framework of these builds is static."""
    return name != CORE or any(map(_ships_static, builds.values()))


def _ships_static(built: Manifest) -> bool:
    return any(driver in built.toolchain for driver in POLICY.static_drivers)


def _check_linked_alike(builds: Builds) -> None:
    """An app links and embeds a framework in one way, for the device and the simulator alike."""
    mobile = [built for built in builds.values() if targets.named(built.target).os.is_mobile]
    static = [built.target for built in mobile if _ships_static(built)]
    dynamic = [built.target for built in mobile if not _ships_static(built)]
    if static and dynamic:
        raise BuildError(
            f"{static[0]} was built without Xcode and {dynamic[0]} with it, so one framework "
            "would be static and the other dynamic.",
            "Build them all on one machine, or delete one of them.",
        )


def system_frameworks(name: str) -> tuple[str, ...]:
    """Apple's frameworks that an app must link along with one of ours."""
    return () if name == CORE else of_delegates()[name].system_frameworks


def planned(builds: Builds) -> dict[str, Builds]:
    """The frameworks that these builds make, by name, each with the builds that go into it."""
    apple = {f: b for group in by_platform(builds).values() for f, b in group.items()}
    _check_linked_alike(apple)
    holders = {n: {f: b for f, b in apple.items() if n in b.companions} for n in of_delegates()}
    return {name: own for name, own in {CORE: apple, **holders}.items() if own}


def xcframework(name: str, builds: Builds) -> bytes:
    """The zip of an XCFramework, with one framework for each platform of the builds."""
    return archive.zipped(*xcframework_files(name, builds))


def xcframework_files(name: str, builds: Builds) -> tuple[dict[str, bytes], dict[str, str]]:
    """The files and the symbolic links of an XCFramework, by their paths."""
    root = f"{name}.xcframework"
    members: dict[str, bytes] = {}
    links: dict[str, str] = {}
    libraries = []
    for platform, own in by_platform(builds).items():
        system, _, variant = platform.partition("-")
        slices = [item for built in own.values() for item in targets.named(built.target).slices]
        arches = sorted(item.arch.replace("aarch64", "arm64") for item in slices)
        identifier = "-".join(filter(None, (system, "_".join(arches), variant)))
        made, inner = framework(name, own), f"{identifier}/{name}.framework"
        members |= {f"{root}/{inner}/{path}": data for path, data in made.members.items()}
        links |= {f"{root}/{inner}/{path}": to for path, to in made.links.items()}
        for built in own.values():
            described = built.packed({f"../../{inner}/{made.binary}": made.members[made.binary]})
            path = f"{root}/litesmith/{built.target}/{manifest.NAME}"
            members[path] = manifest.encode(described)
        library = {
            "LibraryIdentifier": identifier,
            "LibraryPath": f"{name}.framework",
            "BinaryPath": f"{name}.framework/{made.binary}",
            "SupportedArchitectures": arches,
            "SupportedPlatform": system,
        }
        if variant:
            library["SupportedPlatformVariant"] = variant
        libraries.append(library)
    info = {
        "AvailableLibraries": libraries,
        "CFBundlePackageType": "XFWK",
        "XCFrameworkFormatVersion": "1.0",
    }
    members[f"{root}/Info.plist"] = plistlib.dumps(info)
    members[f"{root}/{manifest.NOTICES}"] = notices.joined(builds)
    return members, links


def framework(name: str, builds: Builds) -> Framework:
    """Makes a framework of one platform's builds."""
    folder, first = next(iter(builds.items()))
    target = targets.named(first.target)
    content = resources = ""
    if POLICY.platforms[target.slices[0].platform].is_versioned:
        content, resources = "Versions/A/", "Versions/A/Resources/"
    static, file = is_static(name, builds), name
    if name == CORE:
        file = targets.STATIC_LIBRARY if static else target.library
    images = [part for each in builds for part in macho.slices((each / "lib" / file).read_bytes())]
    if not static:
        install_name = f"@rpath/{name}.framework/{content}{name}"
        images = [macho.signed(macho.renamed(image, install_name), name) for image in images]
    binary = macho.joined(images)
    members = {
        f"{content}{name}": binary,
        f"{content}Modules/module.modulemap": _module_map(name, static=static),
        **{f"{content}Headers/{n}": text for n, text in _headers(name, folder, first).items()},
        f"{resources}Info.plist": _info(name, builds.values(), static=static),
        f"{resources}PrivacyInfo.xcprivacy": privacy_manifest(name, binary),
    }
    links = {"Versions/Current": "A"}
    links |= {n: f"Versions/Current/{n}" for n in (name, "Headers", "Modules", "Resources")}
    return Framework(members, links if content else {}, f"{content}{name}")


def _headers(name: str, folder: Path, built: Manifest) -> dict[str, bytes]:
    """The include tree; and as upstream's users expect, each public header under its bare name."""
    paths = [file.path for file in built.files if file.path.startswith("include/")]
    # Swift imports every header of a framework, as C.
    paths = [path for path in paths if not interface.is_cxx((folder / path).read_bytes())]
    owners = {header: item.name for item in of_delegates().values() for header in item.headers}
    tree = {
        path.removeprefix("include/"): _INCLUDE.sub(
            rb"\1<%s/\2>" % CORE.encode(), (folder / path).read_bytes()
        )
        for path in paths
        if owners.get(Path(path).name, CORE) == name
    }
    # Where two have one name, the shorter path is the public one, and includes the other.
    public = {Path(path).name: path for path in sorted(tree, key=len, reverse=True)}
    bare = {short: f"#include <{name}/{path}>\n".encode() for short, path in public.items()}
    umbrella = "".join(f"#include <{name}/{path}>\n" for path in sorted([*tree, *bare]))
    return {**tree, **bare, f"{name}.h": umbrella.encode()}


def _module_map(name: str, *, static: bool) -> bytes:
    lines = [f'umbrella header "{name}.h"', "export *"]
    if static:
        lines.append('link "c++"')
    lines += (f'link framework "{other}"' for other in system_frameworks(name))
    return "".join([f"framework module {name} {{\n", *(f"  {x}\n" for x in lines), "}\n"]).encode()


def _info(name: str, builds: Iterable[Manifest], *, static: bool) -> bytes:
    builds = [*builds]
    platform = POLICY.platforms[targets.named(builds[0].target).slices[0].platform]
    version = builds[0].numeric_version(3)  # The App Store takes nothing else.
    minimum = POLICY.static_minimum if static else minimum_os(builds).split()[-1]
    info = {
        "CFBundleExecutable": name,
        "CFBundleIdentifier": f"org.tensorflow.{name}",
        "CFBundleInfoDictionaryVersion": "6.0",
        "CFBundleName": name,
        "CFBundlePackageType": "FMWK",
        "CFBundleShortVersionString": version,
        "CFBundleSupportedPlatforms": [platform.name],
        "CFBundleVersion": version,
        platform.minimum_key: minimum,
    }
    return plistlib.dumps(info)


def minimum_os(builds: Iterable[Manifest]) -> str:
    """The builds' lowest minimum OS. Only the arm64 simulator needs more: it began with iOS 14."""
    stated = (built.minimum_os for built in builds)
    return min(stated, key=lambda text: [*map(int, re.findall(r"\d+", text))])


def privacy_manifest(name: str, binary: bytes) -> bytes:
    """The privacy manifest, which gives a reason for each sensitive API that a binary uses."""
    reasons = POLICY.reason_codes
    is_archive = facts.is_static_library(binary)
    # One that Bazel has made may hold bitcode, so it declares all that TensorFlow may use.
    if name == CORE or not is_archive:
        parts = static_facts(binary) if is_archive else facts.read(binary)
        imports = {n.removesuffix("$INODE64") for part in parts for n in part.imports}
        reasons = {
            category: code
            for category, code in reasons.items()
            if not imports.isdisjoint(POLICY.required_reasons[category])
        }
    accessed = [
        {"NSPrivacyAccessedAPIType": category, "NSPrivacyAccessedAPITypeReasons": [code]}
        for category, code in reasons.items()
    ]
    nothing: dict[str, object] = {"NSPrivacyCollectedDataTypes": [], "NSPrivacyTrackingDomains": []}
    return plistlib.dumps(
        {**nothing, "NSPrivacyTracking": False, "NSPrivacyAccessedAPITypes": accessed}
    )
