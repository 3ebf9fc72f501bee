"""What a phone or a board is, and which slices it can run."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from litesmith.core import targets
from litesmith.core.manifest import Builds, Device, Evidence
from litesmith.core.targets import Slice
from litesmith.run import remote
from litesmith.run.remote import Connection
from litesmith.system.errors import InputError

# A machine answers those that it can.
_QUESTIONS = {
    "system": "uname -s",
    "kernel": "uname -r",
    "machine": "uname -m",
    "abis": "getprop ro.product.cpu.abilist",
    "api": "getprop ro.build.version.sdk",
    "qemu": "getprop ro.kernel.qemu; getprop ro.boot.qemu",
    "model": "getprop ro.product.model || tr -d '\\000' < /proc/device-tree/model"
    " || sysctl -n hw.model || grep -m 1 '^model name' /proc/cpuinfo | cut -d : -f 2",
    "release": '[ -f /etc/os-release ] && . /etc/os-release && echo "$PRETTY_NAME"',
    "macos": "sw_vers -productVersion",
    "loaders": "for f in /lib/ld-* /lib64/ld-*; do [ -x $f ] && echo $f; done",
}
_ANSWER = re.compile(r"(?m)^litesmith-(\w+)=(.*)")
_RUNS_ON = {
    "x86_64": ("x86_64",),
    "aarch64": ("aarch64", "armv7", "armv6"),
    "arm64": ("aarch64",),
    "armv8l": ("armv7", "armv6"),
    "armv7l": ("armv7", "armv6"),
    "armv6l": ("armv6",),
    "riscv64": ("riscv64",),
}
_QEMU_BOARD = "linux,dummy-virt"


@dataclass(frozen=True)
class Board:
    """A phone or a board, as it describes itself."""

    device: Device
    virtual: bool
    slices: tuple[str, ...]
    """The names of those that it runs, the best first."""
    api: int = 0

    @property
    def name(self) -> str:
        return f"{self.device.model}, {self.device.system}"

    def evidence(self, target: Slice) -> Evidence:
        """The evidence that running a slice here gives.

        Android on x86 may run Arm code by translating it.
        """
        translated = ("x86" in target.name) != ("x86" in self.slices[0])
        return "emulated" if self.virtual or translated else "ran"

    def runs(self, target: Slice) -> bool:
        return target.name in self.slices and self.api >= target.api_level

    def best_build(self, builds: Builds) -> tuple[Path, Slice]:
        """The build and slice that suit it best. Raises if it runs none of them."""
        slices = [
            (folder, msgspec.structs.replace(item, minimum_os=built.minimum_os))
            for folder, built in builds.items()
            for item in targets.named(built.target).slices
        ]
        if able := [(folder, item) for folder, item in slices if self.runs(item)]:
            return min(able, key=lambda pair: self.slices.index(pair[1].name))
        offered = ", ".join(f"{item.name} ({item.minimum_os})" for _, item in slices)
        remedy = f"Litesmith has no target for its {self.device.cpu} CPU and its system."
        if wanted := [name for name in self.slices if name in targets.known()]:
            api = f" --android-api {self.api}" if wanted[0] in {s.name for _, s in slices} else ""
            remedy = f"Build with --target {wanted[0]}{api}."
        raise InputError(f"{self.name} runs none of the builds: {offered}.", remedy)


def identify(connection: Connection) -> Board:
    """Asks a machine for its model, its system and the slices that it runs."""
    script = "; ".join(
        f"a=$( ({question}) 2>/dev/null); set -f; echo litesmith-{key}=$a; set +f"
        for key, question in _QUESTIONS.items()
    )
    said = dict.fromkeys(_QUESTIONS, "")
    said |= {
        key: text.strip() for key, text in _ANSWER.findall(remote.run(connection, script).stdout)
    }
    api = int(said["api"]) if said["api"].isdecimal() else 0
    if abis := said["abis"]:
        system, slices = f"API {api}", tuple(f"android-{abi}" for abi in abis.split(","))
    else:
        system = f"macOS {said['macos']}" if said["macos"] else said["release"] or said["system"]
        slices = _desktop_slices(said["system"], said["machine"], said["loaders"].split())
    cpu = said["machine"] or abis.partition(",")[0]  # Android 5 has no uname.
    virtual = "1" in said["qemu"].split() or said["model"] == _QEMU_BOARD
    device = Device(said["model"] or cpu, system, said["kernel"], cpu, connection.kind)
    return Board(device, virtual, slices, api)


def _desktop_slices(system: str, machine: str, loaders: list[str]) -> tuple[str, ...]:
    """The Linux or macOS slices that a machine runs, the best first.

    A 64-bit kernel may have only a 32-bit system on it, so Linux's loaders decide.
    """
    names = {PurePosixPath(path).name for path in loaders}

    def fits(item: Slice) -> bool:
        has_loader = not item.loader or PurePosixPath(item.loader).name in names
        return bool(system) and item.os.uname == system and has_loader

    known = dict.fromkeys(item for target in targets.known().values() for item in target.slices)
    arches = _RUNS_ON.get(machine, ())
    return tuple(item.name for arch in arches for item in known if item.arch == arch and fits(item))
