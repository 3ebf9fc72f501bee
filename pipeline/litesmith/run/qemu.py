"""Runs Linux and Android programs under qemu's emulation of a CPU."""

import os
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

from litesmith.core import targets
from litesmith.core.targets import EmulatedCpu, Slice
from litesmith.platforms import facts
from litesmith.run.launcher import Launcher, Launchers
from litesmith.system import files
from litesmith.system.errors import InputError

ANDROID_SYSTEMS = "LITESMITH_ANDROID_SYSTEMS"
"""The variable that names folders with Android's linker and libraries, separated as in PATH."""

_ANDROID_LIBRARIES = ("libc.so", "libdl.so", "liblog.so", "libm.so")
_PID_MAX = Path("/proc/sys/kernel/pid_max")
_MOST_32_BIT_PIDS = 65536  # A mutex has 16 bits for its owner.
_ARM_PROCESSOR = """\
processor\t: {number}
CPU implementer\t: 0x41
CPU architecture: {architecture}
CPU variant\t: 0x1
CPU part\t: {part}
CPU revision\t: 1

"""


def launcher(target: Slice, cpu: EmulatedCpu) -> Launcher:
    """A launcher that runs a slice's programs on an emulated CPU."""
    proc = {}
    if cpu.part:
        # cpuinfo would read the host's /proc/cpuinfo, and crash. qemu looks under -L first.
        architecture = 8 if cpu.part.startswith("0xd") else 7  # Linux says 7 of an ARM11 too.
        proc["proc/cpuinfo"] = "".join(
            _ARM_PROCESSOR.format(number=number, architecture=architecture, part=cpu.part)
            for number in range(os.cpu_count() or 1)
        )
    qemu = (target.qemu, "-cpu", cpu.name, "-L", ".")
    return Launcher("emulated", f"qemu {cpu.name}", (*qemu, *(loader(target) or ())), files=proc)


def loader(target: Slice) -> tuple[str, ...] | None:
    """What starts a program with the slice's C library, or None if that is not installed."""
    if target.name == targets.host().name or not target.loader:
        return ()
    path = Path(target.loader)
    return (str(path), "--library-path", f".:{path.parent}") if path.exists() else None


def with_bionic(target: Slice) -> Launchers | None:
    """Launchers for each Android system that the user has named and that has a slice's ABI."""
    named = filter(None, os.environ.get(ANDROID_SYSTEMS, "").split(os.pathsep))
    systems = [system for system in map(_android_system, named) if _runs(system, target)]
    if not systems:
        return None
    if not shutil.which(target.qemu):
        return Launchers([], "To prove it, install qemu-user.")
    if "64" not in target.arch and int(_PID_MAX.read_text(encoding="ascii")) > _MOST_32_BIT_PIDS:
        return Launchers(
            [],
            "Android's 32-bit C library needs small process ids. To prove it, run "
            f"`sudo sysctl kernel.pid_max={_MOST_32_BIT_PIDS}`.",
        )
    # The kernels depend on the CPU and not on the system, so only one system needs every CPU.
    found = [_on_android(system, target, target.cpus[-1]) for system in systems]
    found += (_on_android(systems[0], target, cpu) for cpu in target.cpus[:-1])
    return Launchers(found, emulating=partial(_on_android, systems[0], target))


def _android_system(name: str) -> Path:
    """A phone's `system` folder, by its own name or by its parent's."""
    for folder in (Path(name), Path(name, "system")):
        if any(folder.glob("bin/linker*")):
            return folder.resolve()
    raise InputError(
        f"{ANDROID_SYSTEMS} names {name}, which has no bin/linker64 or bin/linker.",
        "Name a copy of a phone's /system. docs/mobile.md lists the files that it needs.",
    )


def _libraries(system: Path, target: Slice) -> Path:
    return system / ("lib64" if "64" in target.arch else "lib")


def _runs(system: Path, target: Slice) -> bool:
    folder = _libraries(system, target)
    if not folder.is_dir():
        return False
    if absent := [name for name in _ANDROID_LIBRARIES if not (folder / name).is_file()]:
        raise InputError(
            f"{folder} lacks {absent[0]}.", "Copy the file itself there, and not a link to it."
        )
    return any(item.arch == target.arch for item in facts.read((folder / "libc.so").read_bytes()))


def _on_android(system: Path, target: Slice, cpu: EmulatedCpu) -> Launcher:
    libc = _libraries(system, target) / "libc.so"
    (binary,) = facts.read(libc.read_bytes())
    # The folder's name may be private, and manifests get published.
    version = f"API {binary.minimum_os[0]}" if any(binary.minimum_os) else files.sha256(libc)[:8]
    plain = launcher(target, cpu)
    return replace(
        plain,
        cpu=f"{plain.cpu}, bionic {version}",
        # Before API 24, the linker ignores a program's own path to its libraries.
        prefix=(*plain.prefix, "-E", "LD_LIBRARY_PATH=."),
        links={"system": system},
    )
