"""The ways in which this machine can run a slice's programs."""

import os
import platform
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from litesmith.core import targets
from litesmith.core.manifest import Evidence
from litesmith.core.targets import EmulatedCpu, Slice, Target
from litesmith.run import adb, board, remote
from litesmith.run.remote import RemoteFolder
from litesmith.system import files, process
from litesmith.system.cache import Cache, note_use

_TIMEOUT_SECONDS = 1800
_ARM_PROCESSOR = """\
processor\t: {number}
CPU implementer\t: 0x41
CPU architecture: {architecture}
CPU variant\t: 0x1
CPU part\t: {part}
CPU revision\t: 1

"""


@dataclass(frozen=True)
class Launcher:
    """One way to run a slice's programs: natively, under an emulator or on a device."""

    evidence: Evidence
    cpu: str
    prefix: tuple[str, ...] = ()
    """Goes before the program, which is started in its own folder."""
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """Files to write in that folder first, as text by name."""
    keeps_folder: bool = True
    remote_folder: Callable[[], AbstractContextManager[RemoteFolder]] | None = None
    """Gives the folder to run in, if that is on another machine."""
    threads: int = 1
    runs_unit_tests: bool = False

    def run(self, program: Path, names: Sequence[str], options: Sequence[str]) -> process.Result:
        """Runs a program in its folder. `names` are files there, of which it writes the last."""
        folder = program.parent
        for name, text in self.files.items():
            files.put(folder / name, text.encode())
        if self.remote_folder:
            with self.remote_folder() as there:
                return there.run(program, [*names, *options], names[-1:], self.env)
        arguments = names if self.keeps_folder else [str(folder / name) for name in names]
        command = [*self.prefix, str(program), *arguments, *options]
        return process.run(command, cwd=folder, env=self.env, timeout=_TIMEOUT_SECONDS)


@dataclass(frozen=True)
class Launchers:
    """The launchers that this machine has for a slice."""

    available: Sequence[Launcher]
    advice: str = ""
    """How to get any that are missing."""
    has_qemu: bool = False
    """Whether `under_qemu` can add other CPUs."""


def find(target: Slice) -> Launchers:
    """Finds the ways in which this machine can run a slice's programs, the most real first."""
    if target.needs_signed_app:
        return Launchers([], "A library for iPhones runs only inside a signed app.")
    ways = target.os.launch
    for name in (*ways.get(targets.host_system(), ()), *ways.get("any", ())):
        if found := WAYS[name](target):
            return found
    return Launchers([], f"To prove it, {_elsewhere(target)}.")


def best_evidence(target: Target) -> Evidence:
    """The evidence that a proof on this machine can give for a target."""
    kinds = [{launcher.evidence for launcher in find(item).available} for item in target.slices]
    if not all(kinds):
        return "inspected"
    return "ran" if all("ran" in kind for kind in kinds) else "emulated"


def under_qemu(target: Slice, cpu: EmulatedCpu) -> Launcher:
    """A launcher that runs a slice's programs on an emulated CPU."""
    proc = {}
    if cpu.part:
        # cpuinfo would read the host's /proc/cpuinfo, and crash. qemu looks under -L first.
        architecture = 8 if cpu.part.startswith("0xd") else 7  # Linux says 7 of an ARM11 too.
        proc["proc/cpuinfo"] = "".join(
            _ARM_PROCESSOR.format(number=number, architecture=architecture, part=cpu.part)
            for number in range(os.cpu_count() or 1)
        )
    qemu = [target.qemu, "-cpu", cpu.name]
    if proc:
        qemu += ["-L", "."]
    return Launcher("emulated", f"qemu {cpu.name}", (*qemu, *(_loader(target) or ())), files=proc)


def _elsewhere(target: Slice) -> str:
    return f"run `litesmith verify` on {target.name}"


def _with_qemu(target: Slice) -> Launchers:
    loader, elsewhere = _loader(target), _elsewhere(target)
    if loader is None:
        return Launchers(
            [], f"To prove it, install qemu-user and {target.libc_package}, or {elsewhere}."
        )
    native = [_native(loader)] if target.arch == targets.host_arch() else []
    if not shutil.which(target.qemu):
        if native:
            return Launchers(native, "To prove it on the oldest CPU too, install qemu-user.")
        return Launchers([], f"To prove it, install qemu-user, or {elsewhere}.")
    # Where there is a real CPU, it stands in for the newest.
    cpus = target.cpus[:1] if native else target.cpus
    emulated = [under_qemu(target, cpu) for cpu in cpus]
    if not loader and process.run([*emulated[0].prefix, "/bin/true"]).code:
        return Launchers(
            native, "This machine's C library does not run on the target's oldest CPU."
        )
    return Launchers(native + emulated, has_qemu=True)


def _loader(target: Slice) -> tuple[str, ...] | None:
    """What starts a program with the slice's C library, or None if that is not installed."""
    if target.name == targets.host().name:
        return ()
    path = Path(target.loader)
    return (str(path), "--library-path", f".:{path.parent}") if path.exists() else None


def _native(prefix: tuple[str, ...] = ()) -> Launcher:
    return Launcher("ran", _cpu_name(), prefix)


def _natively(target: Slice) -> Launchers | None:
    return Launchers([_native()]) if target.arch == targets.host_arch() else None


def _is_translated(target: Slice) -> bool:
    return (targets.host_arch(), target.arch) == ("aarch64", "x86_64")


def _with_x64_emulation(target: Slice) -> Launchers | None:
    if not _is_translated(target):
        return None
    return Launchers([Launcher("emulated", "Windows x64 emulation")])


def _with_rosetta(target: Slice) -> Launchers | None:
    if not _is_translated(target):
        return None
    rosetta = ("arch", "-x86_64")
    if process.run([*rosetta, "/usr/bin/true"]).code:
        return Launchers([], "To prove it, run `softwareupdate --install-rosetta`.")
    return Launchers([Launcher("emulated", "Rosetta 2", rosetta)])


def _with_adb(target: Slice) -> Launchers:
    # Only a device that the user has named: a build must not reach for any phone that is attached.
    serial = os.environ.get("ANDROID_SERIAL")
    if not serial or not shutil.which("adb"):
        return Launchers([], "To prove it, connect a phone and run `litesmith device`.")
    connection = adb.choose(serial)
    found = board.identify(connection)
    if not found.runs(target):
        return Launchers(
            [],
            f"To prove it, use a device that runs {target.abi}, with {target.minimum_os} or later.",
        )
    there = partial(remote.temporary_folder, connection)
    return Launchers([Launcher(found.evidence(target), found.name, remote_folder=there)])


def _with_simulator(target: Slice) -> Launchers:
    if shutil.which("xcrun") and target.arch == targets.host_arch():
        booted = process.run(["xcrun", "simctl", "list", "devices", "booted"]).stdout
        if found := re.search(r"-- (iOS [\d.]+) --\n.*\(([0-9A-F-]{36})\) \(Booted\)", booted):
            spawn = ("xcrun", "simctl", "spawn", found[2])
            return Launchers(
                [Launcher("emulated", f"{found[1]} simulator", spawn, keeps_folder=False)]
            )
    return Launchers(
        [], f"To prove it, boot an iOS simulator on a Mac with {target.arch}, and run `verify`."
    )


def _with_wine(target: Slice) -> Launchers | None:
    if target.arch != targets.host_arch():
        return None
    if not shutil.which("wine"):
        return Launchers([], f"To prove it, install wine and wine64, or {_elsewhere(target)}.")
    env = {
        "WINEPREFIX": str(note_use(Cache.default().area("wine"))),  # Not the user's ~/.wine.
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # No downloads or menu entries.
    }
    return Launchers([Launcher("emulated", f"Wine, {_cpu_name()}", ("wine",), env)])


@cache
def _cpu_name() -> str:
    with suppress(OSError):
        if name := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return name[1].strip()
    return platform.processor() or platform.machine()


WAYS: dict[str, Callable[[Slice], Launchers | None]] = {
    "native": _natively,
    "qemu": _with_qemu,
    "wine": _with_wine,
    "rosetta": _with_rosetta,
    "x64-emulation": _with_x64_emulation,
    "adb": _with_adb,
    "simulator": _with_simulator,
}
"""What a system's `launch` table may name. Each gives None for a slice that is not for it."""
