"""The ways in which this machine can run a slice's programs."""

import os
import platform
import re
import shutil
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import metadata
from pathlib import Path

from litesmith.core import targets
from litesmith.core.manifest import Evidence
from litesmith.core.targets import Slice, Target
from litesmith.run import adb, board, qemu, remote
from litesmith.run.launcher import Launcher, Launchers
from litesmith.system import process
from litesmith.system.cache import Cache, note_use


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


def _elsewhere(target: Slice) -> str:
    return f"run `litesmith verify` on {target.name}"


def _with_qemu(target: Slice) -> Launchers:
    loader, elsewhere = qemu.loader(target), _elsewhere(target)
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
    emulated = [qemu.launcher(target, cpu) for cpu in cpus]
    if not loader and process.run([*emulated[0].prefix, "/bin/true"]).code:
        return Launchers(
            native, "This machine's C library does not run on the target's oldest CPU."
        )
    return Launchers(native + emulated, emulating=partial(qemu.launcher, target))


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


def _with_bionic(target: Slice) -> Launchers | None:
    # A device that the user has named is better evidence.
    return None if os.environ.get("ANDROID_SERIAL") else qemu.with_bionic(target)


def _with_adb(target: Slice) -> Launchers:
    # Only a device that the user has named: a build must not reach for any phone that is attached.
    serial = os.environ.get("ANDROID_SERIAL")
    if not serial or not shutil.which("adb"):
        return Launchers(
            [], f"To prove it, run `litesmith device` with a phone, or set {qemu.ANDROID_SYSTEMS}."
        )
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


def _with_wasmtime(target: Slice) -> Launchers:
    try:
        version = metadata.version("wasmtime")
    except metadata.PackageNotFoundError:
        return Launchers([], f"To prove it, install wasmtime with pip, or {_elsewhere(target)}.")
    # An engine is all the machine that WebAssembly ever has, so this is no emulation.
    return Launchers([Launcher("ran", f"wasmtime {version}", (sys.executable,))])


@cache
def _cpu_name() -> str:
    with suppress(OSError):
        if name := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.M):
            return name[1].strip()
    return platform.processor() or platform.machine()


WAYS: dict[str, Callable[[Slice], Launchers | None]] = {
    "native": _natively,
    "qemu": _with_qemu,
    "bionic": _with_bionic,
    "wine": _with_wine,
    "rosetta": _with_rosetta,
    "x64-emulation": _with_x64_emulation,
    "wasmtime": _with_wasmtime,
    "adb": _with_adb,
    "simulator": _with_simulator,
}
"""What a system's `launch` table may name. Each gives None for a slice that is not for it."""
