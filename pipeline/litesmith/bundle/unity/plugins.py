"""Which builds go where under `Plugins/`. The layout is that of com.github.asus4.tflite."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from litesmith import armnn, macho, targets
from litesmith.bundle import android, apple
from litesmith.manifest import Builds, Manifest

# By target, its folder and Unity's name for its CPU.
_DESKTOPS = {
    "linux-x86_64": ("Linux/x86_64", "x86_64"),
    "linux-aarch64": ("Linux/arm64", "ARM64"),
    "windows-x86_64": ("Windows", "x86_64"),
    "windows-arm64": ("Windows/arm64", "ARM64"),
}
_CPUS = {"x86_64": "x86_64", "aarch64": "ARM64", "armv7": "ARMv7", "x86": "X86"}
_NOT_FOR_UNITY = (targets.JNI_LIBRARY, *armnn.LIBRARIES)
_LOOSE_ON_ANDROID = "libtensorflowlite_gpu_gl.so"


@dataclass(frozen=True)
class Plugin:
    path: str
    system: str
    cpu: str
    members: Mapping[str, bytes]
    """By path under `Plugins/`. A framework has many."""
    builds: Builds
    library: str
    """Its name in those builds."""
    described: str = ""
    """The member that their manifests should list. An AAR holds its own."""

    def exports(self, function: str) -> bool:
        return all(function in _exports(built, self.library) for built in self.builds.values())

    @property
    def import_name(self) -> str:
        return "__Internal" if self.system == "ios" else Path(self.library).stem


@dataclass(frozen=True)
class Packers:
    aar: Callable[[android.Aar, Builds], bytes]
    privacy: apple.Reasons


def eligible(builds: Builds) -> Builds:
    """Unity has no player for the other targets."""
    macs = apple.by_platform(builds).get("macos", {})
    return {
        folder: built
        for folder, built in builds.items()
        if folder in macs or built.target.startswith((*_DESKTOPS, "android-", "ios-arm64"))
    }


def lay_out(builds: Builds, packers: Packers) -> Iterator[Plugin]:
    """The core library comes first on each system."""
    for folder, built in builds.items():
        if built.target in _DESKTOPS:
            place, cpu = _DESKTOPS[built.target]
            for name in _libraries(built):
                yield _file(place, cpu, name, {folder: built})

    groups = apple.by_platform(builds)
    macs = groups.get("macos", {})
    for name in dict.fromkeys(name for built in macs.values() for name in _libraries(built)):
        own: Builds = {folder: built for folder, built in macs.items() if name in _libraries(built)}
        arches = [item.arch for b in own.values() for item in targets.named(b.target).slices]
        yield _file("macOS", "AnyCPU" if arches[1:] else _CPUS[arches[0]], name, own)
    for name, own in apple.planned(groups.get("ios", {})).items():
        path, made = f"iOS/{name}.framework", apple.framework(name, own, packers.privacy)
        members = {f"{path}/{member}": data for member, data in made.members.items()}
        library = targets.named("ios-arm64").library if name == apple.CORE else name
        yield Plugin(path, "ios", "AnyCPU", members, own, library, f"{path}/{made.binary}")

    for aar, own in android.planned(builds).items():
        path = f"Android/tensorflow-lite{aar.suffix}.aar"
        yield Plugin(path, "android", "AnyCPU", {path: packers.aar(aar, own)}, own, aar.library)
    for folder, built in builds.items():
        if _LOOSE_ON_ANDROID in built.companions:
            place = built.target.replace("android-", "Android/")
            cpu = _CPUS[targets.named(built.target).slices[0].arch]
            yield _file(place, cpu, _LOOSE_ON_ANDROID, {folder: built})


def _file(place: str, cpu: str, name: str, builds: Builds) -> Plugin:
    system = targets.named(next(iter(builds.values())).target).system
    image = macho.joined([(folder / "lib" / name).read_bytes() for folder in builds])
    path = f"{place}/{name}"
    return Plugin(path, system, cpu, {path: image}, builds, name, path)


def _libraries(built: Manifest) -> list[str]:
    companions = (name for name in built.companions if name not in _NOT_FOR_UNITY)
    return [targets.named(built.target).library, *companions]


def _exports(built: Manifest, library: str) -> tuple[str, ...]:
    return built.companions[library].exports if library in built.companions else built.exports
