"""Which builds go where under `Plugins/`. The layout is that of com.github.asus4.tflite."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from litesmith import delegates
from litesmith.binaries import macho
from litesmith.core import targets
from litesmith.core.manifest import Builds, Manifest
from litesmith.packages.android import aar
from litesmith.packages.apple import frameworks
from litesmith.packages.unity.policy import POLICY
from litesmith.sources.store import SourceStore
from litesmith.system import console

# By target, its folder and Unity's name for its CPU.
_DESKTOPS = {
    "linux-x86_64": ("Linux/x86_64", "x86_64"),
    "linux-aarch64": ("Linux/arm64", "ARM64"),
    "windows-x86_64": ("Windows", "x86_64"),
    "windows-arm64": ("Windows/arm64", "ARM64"),
}
_CPUS = {"x86_64": "x86_64", "aarch64": "ARM64", "armv7": "ARMv7", "x86": "X86"}


@dataclass(frozen=True)
class Plugin:
    """One asset under `Plugins/`: a library, an AAR or a framework."""

    path: str
    system: str
    cpu: str
    members: Mapping[str, bytes]
    """By path under `Plugins/`. A framework has many."""
    builds: Builds
    library: str
    """The library's file name in the builds that it comes from."""
    described: str = ""
    """The member that their manifests should list. An AAR holds its own."""

    def exports(self, function: str) -> bool:
        return all(function in _exports(built, self.library) for built in self.builds.values())

    @property
    def is_preloaded(self) -> bool:
        """Whether Unity must load it at start-up, because no `DllImport` names it."""
        stems = [s for d in delegates.REGISTRY if d.packaging.preload for s in d.packaging.csharp]
        return any(stem in self.library for stem in stems)

    @property
    def is_framework(self) -> bool:
        return POLICY.systems[self.system].form == "framework"

    @property
    def is_embedded(self) -> bool:
        """Whether it is a dynamic framework, which must be copied into the app."""
        name = Path(self.path).stem
        return self.is_framework and not frameworks.is_static(name, self.builds)

    @property
    def import_name(self) -> str:
        """The name that `DllImport` gives for it."""
        return "__Internal" if self.is_framework else Path(self.library).stem


def eligible(builds: Builds, *, simulators: bool = False) -> Builds:
    """The builds for whose targets Unity has a player."""
    phones = {**_with_form("aar", builds), **_with_form("framework", builds)}
    taken = {*_mac_builds(builds)}
    taken.update(folder for folder, built in builds.items() if built.target in _DESKTOPS)
    taken.update(
        folder for folder, built in phones.items() if simulators or not _is_simulator(built)
    )
    return {folder: built for folder, built in builds.items() if folder in taken}


def lay_out(builds: Builds, sources: SourceStore) -> list[Plugin]:
    """The plug-ins that these builds make. The core library comes first on each system."""
    return [
        *_on_linux_and_windows(builds),
        *_on_macos(_mac_builds(builds)),
        *_on_ios(_with_form("framework", builds)),
        *_on_android(builds, sources),
    ]


def _with_form(form: str, builds: Builds) -> Builds:
    """The builds whose plug-ins ship in this form."""
    system = POLICY.system_with(form)
    return {f: built for f, built in builds.items() if targets.named(built.target).system == system}


def _mac_builds(builds: Builds) -> Builds:
    """Those that one library joins. A universal build replaces its halves."""
    return frameworks.by_platform(builds).get(POLICY.system_with("universal library"), {})


def _is_simulator(built: Manifest) -> bool:
    return bool(targets.named(built.target).slices[0].variant)


def _on_linux_and_windows(builds: Builds) -> Iterator[Plugin]:
    for folder, built in builds.items():
        if built.target in _DESKTOPS:
            place, cpu = _DESKTOPS[built.target]
            for name in _libraries(built):
                yield _file(place, cpu, name, {folder: built})


def _on_macos(builds: Builds) -> Iterator[Plugin]:
    for name in dict.fromkeys(name for built in builds.values() for name in _libraries(built)):
        own = {folder: built for folder, built in builds.items() if name in _libraries(built)}
        arches = [item.arch for b in own.values() for item in targets.named(b.target).slices]
        yield _file("macOS", "AnyCPU" if len(arches) > 1 else _CPUS[arches[0]], name, own)


def _on_ios(builds: Builds) -> Iterator[Plugin]:
    for name, own in frameworks.planned(builds).items():
        library = targets.named("ios-arm64").library if name == frameworks.CORE else name
        if any(map(_is_simulator, builds.values())):
            whole, _ = frameworks.xcframework_files(name, own)
            members = {f"iOS/{member}": data for member, data in whole.items()}
            yield Plugin(f"iOS/{name}.xcframework", "ios", "AnyCPU", members, own, library)
            continue
        path, made = f"iOS/{name}.framework", frameworks.framework(name, own)
        members = {f"{path}/{member}": data for member, data in made.members.items()}
        yield Plugin(path, "ios", "AnyCPU", members, own, library, f"{path}/{made.binary}")


def _on_android(builds: Builds, sources: SourceStore) -> Iterator[Plugin]:
    # On Android the C API does not look for a library that has been loaded beforehand.
    unreachable = [item.packaging.java for item in delegates.REGISTRY if item.packaging.preload]
    for library, own in aar.planned(builds).items():
        if library in unreachable:
            console.status(f"warning: C# cannot use {library.library}, so Unity does not get it.")
            continue
        path = f"Android/tensorflow-lite{library.suffix}.aar"
        members = {path: aar.pack(library, own, sources)}
        yield Plugin(path, "android", "AnyCPU", members, own, library.library)
    loose = [stem for item in delegates.REGISTRY for stem in item.packaging.csharp_on_android]
    for folder, built in builds.items():
        target = targets.named(built.target).slices[0]
        for name in map(target.shared, loose):
            if target.abi and name in built.companions:
                yield _file(f"Android/{target.abi}", _CPUS[target.arch], name, {folder: built})


def _file(place: str, cpu: str, name: str, builds: Builds) -> Plugin:
    system = targets.named(next(iter(builds.values())).target).system
    image = macho.joined([(folder / "lib" / name).read_bytes() for folder in builds])
    path = f"{place}/{name}"
    return Plugin(path, system, cpu, {path: image}, builds, name, path)


def _libraries(built: Manifest) -> list[str]:
    """The libraries of a desktop build that C# needs."""
    target = targets.named(built.target).slices[0]
    wanted = (target.shared(stem) for item in delegates.REGISTRY for stem in item.packaging.csharp)
    return [target.library, *(name for name in wanted if name in built.companions)]


def _exports(built: Manifest, library: str) -> tuple[str, ...]:
    return built.companions[library].exports if library in built.companions else built.exports
