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

from litesmith import files, process, targets
from litesmith.manifest import Evidence
from litesmith.targets import EmulatedCpu, Slice
from litesmith.verify.devices import adb, board, remote
from litesmith.verify.devices.remote import Visit
from litesmith.workspace import Cache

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
    evidence: Evidence
    cpu: str
    prefix: tuple[str, ...] = ()
    """Goes before the program, which is started in its own folder."""
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """Must be in that folder first."""
    keeps_folder: bool = True
    visit: Callable[[], AbstractContextManager[Visit]] | None = None
    """Gives the folder to run in, if that is on another machine."""
    threads: int = 1
    runs_unit_tests: bool = False

    def run(self, program: Path, names: Sequence[str], options: Sequence[str]) -> process.Result:
        """`names` are files beside the program, and it writes the last of any."""
        folder = program.parent
        for name, text in self.files.items():
            files.put(folder / name, text.encode())
        if self.visit:
            with self.visit() as visit:
                return visit.run(program, [*names, *options], names[-1:], self.env)
        arguments = names if self.keeps_folder else [str(folder / name) for name in names]
        command = [*self.prefix, str(program), *arguments, *options]
        return process.run(command, cwd=folder, env=self.env, timeout=_TIMEOUT_SECONDS)


Ways = tuple[list[Launcher], str]
"""Launchers, and how to get any that are missing."""


def find(target: Slice) -> Ways:
    if target.sdk:
        return _android(target) if target.system == "android" else _simulator(target)
    host = targets.host()
    elsewhere = f"run `litesmith verify` on {target.name}"
    if host.system == target.system == "linux":
        return _on_linux(target, elsewhere)
    if target == host:
        return [_native()], ""
    if (host.system, host.arch, target.arch) == (target.system, "aarch64", "x86_64"):
        return _translated(target)
    if (host.system, host.arch, target.system) == ("linux", target.arch, "windows"):
        return _wine(elsewhere)
    return [], f"To prove it, {elsewhere}."


def under_qemu(target: Slice, cpu: EmulatedCpu) -> Launcher:
    proc = {}
    if cpu.part:
        # cpuinfo would read the host's /proc/cpuinfo, and crash. qemu looks under -L first.
        architecture = 7 if cpu.part.startswith("0xc") else 8
        proc["proc/cpuinfo"] = "".join(
            _ARM_PROCESSOR.format(number=number, architecture=architecture, part=cpu.part)
            for number in range(os.cpu_count() or 1)
        )
    qemu = (target.qemu, "-cpu", cpu.name, *(("-L", ".") if proc else ()))
    return Launcher("emulated", f"qemu {cpu.name}", (*qemu, *(_loader(target) or ())), files=proc)


def _on_linux(target: Slice, elsewhere: str) -> Ways:
    loader = _loader(target)
    if loader is None:
        return [], f"To prove it, install qemu-user and {target.libc_package}, or {elsewhere}."
    native = [_native(loader)] if target.arch == targets.host_arch() else []
    if not shutil.which(target.qemu):
        if native:
            return native, "To prove it on the oldest CPU too, install qemu-user."
        return [], f"To prove it, install qemu-user, or {elsewhere}."
    # Where there is a real CPU, it stands in for the newest.
    emulated = [under_qemu(target, cpu) for cpu in target.cpus[: 1 if native else None]]
    if not loader and process.run([*emulated[0].prefix, "/bin/true"]).code:
        return native, "This machine's C library does not run on the target's oldest CPU."
    return native + emulated, ""


def _loader(target: Slice) -> tuple[str, ...] | None:
    """What starts a program with the slice's C library, or None if that is not installed."""
    if target == targets.host():
        return ()
    path = Path(target.loader)
    return (str(path), "--library-path", f".:{path.parent}") if path.exists() else None


def _native(prefix: tuple[str, ...] = ()) -> Launcher:
    return Launcher("ran", _cpu_name(), prefix)


def _translated(target: Slice) -> Ways:
    if target.system == "windows":
        return [Launcher("emulated", "Windows x64 emulation")], ""
    rosetta = ("arch", "-x86_64")
    if process.run([*rosetta, "/usr/bin/true"]).code:
        return [], "To prove it, run `softwareupdate --install-rosetta`."
    return [Launcher("emulated", "Rosetta 2", rosetta)], ""


def _android(target: Slice) -> Ways:
    # Only a device that the user has named: a build must not reach for any phone that is attached.
    serial = os.environ.get("ANDROID_SERIAL")
    if not serial or not shutil.which("adb"):
        return [], "To prove it, connect a phone and run `litesmith device`."
    link = adb.choose(serial)
    found = board.identify(link)
    if not found.runs(target):
        abi = target.name.removeprefix("android-")
        return [], f"To prove it, use a device that runs {abi}, with {target.minimum_os} or later."
    return [Launcher(found.evidence(target), found.name, visit=partial(remote.visit, link))], ""


def _simulator(target: Slice) -> Ways:
    if target.platform != "ios-simulator":
        return [], "A library for iPhones runs only inside a signed app."
    if shutil.which("xcrun") and target.arch == targets.host_arch():
        booted = process.run(["xcrun", "simctl", "list", "devices", "booted"]).stdout
        if found := re.search(r"-- (iOS [\d.]+) --\n.*\(([0-9A-F-]{36})\) \(Booted\)", booted):
            spawn = ("xcrun", "simctl", "spawn", found[2])
            return [Launcher("emulated", f"{found[1]} simulator", spawn, keeps_folder=False)], ""
    return [], f"To prove it, boot an iOS simulator on a Mac with {target.arch}, and run `verify`."


def _wine(elsewhere: str) -> Ways:
    if not shutil.which("wine"):
        return [], f"To prove it, install wine and wine64, or {elsewhere}."
    env = {
        "WINEPREFIX": str(Cache.default().area("wine")),  # Not the user's own ~/.wine.
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe=",  # No downloads or menu entries.
    }
    return [Launcher("emulated", f"Wine, {_cpu_name()}", ("wine",), env)], ""


@cache
def _cpu_name() -> str:
    with suppress(OSError):
        if name := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return name[1].strip()
    return platform.processor() or platform.machine()
