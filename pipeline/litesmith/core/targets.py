"""The target table, from `toolchains/targets.toml`."""

import difflib
import platform
import re
import sys
from collections.abc import Mapping
from functools import cache
from typing import Literal

import msgspec

from litesmith.system import documents, resources
from litesmith.system.documents import Record
from litesmith.system.errors import InputError

Arch = Literal["x86_64", "x86", "aarch64", "armv7", "armv6", "riscv64", "wasm32"]

IMPORT_LIBRARY = "tensorflowlite_c.lib"
JNI_LIBRARY = "libtensorflowlite_jni.so"
STATIC_LIBRARY = "libtensorflowlite_c_static.a"

_HOST_SYSTEMS = {"win32": "windows", "darwin": "macos"}
_HOST_LIBCS = {"glibc": "glibc"}  # Python recognises no other.
_ARCH_ALIASES = {
    "amd64": "x86_64",
    "arm64": "aarch64",
    "armv7l": "armv7",
    "armv8l": "armv7",
    "armv6l": "armv6",
}


class System(Record, frozen=True):
    """What all targets of one operating system have in common."""

    family: str
    """The trait by which recipes name it together with the systems that have its kernel."""
    format: str
    """The name of its binary format, in `platforms.formats`."""
    drivers: tuple[str, ...]
    """The drivers in `platforms.drivers` that can compile for it, in order of preference."""
    launch: dict[str, tuple[str, ...]]
    """The ways in `run/launch.py` to start its programs, by the host's system or `any`."""
    library_suffix: str
    program_suffix: str = ""
    archive_suffix: str = ".tar.gz"
    uname: str = ""
    """What `uname -s` prints on a board that runs it."""
    is_mobile: bool = False
    is_loaded_by_host: bool = False
    """Whether no program links its libraries, so that there is no static one and no C archive."""
    jni: Literal["never", "optional", "always"] = "never"
    has_line_numbers: bool = True
    always_unwinds: bool = False
    """Whether its libraries have unwind tables, whatever the settings say."""
    system_libraries: str = ""
    """What a program links beside the static library."""
    bazel_runner: str = ""
    """GitHub's machine for a build with Bazel, where that cannot cross from Linux."""


class EmulatedCpu(Record, frozen=True):
    """A CPU that qemu emulates for a slice's proof."""

    name: str
    part: str = ""


class Slice(Record, frozen=True):
    """What one run of the compiler produces: code for one system and one CPU family."""

    name: str
    system: str
    arch: Arch
    triple: str
    cpu: str
    minimum_os: str
    minimum_cpu: str
    libc: Literal["glibc", "musl", ""] = ""
    qemu: str = ""
    cpus: tuple[EmulatedCpu, ...] = ()
    oldest_kernels: str = "baseline"
    loader: str = ""
    libc_package: str = ""
    clang: tuple[str, ...] = ()
    variant: str = ""
    abi: str = ""
    """Android's name for it."""
    needs_signed_app: bool = False
    """Whether its code runs only inside an app that a developer has signed."""

    @property
    def os(self) -> System:
        return _table().system[self.system]

    @property
    def platform(self) -> str:
        """The system and its variant, as binaries tell them apart."""
        if self.variant:
            return f"{self.system}-{self.variant}"
        return self.libc or self.system

    @property
    def api_level(self) -> int:
        """The oldest API level of an Android slice, or 0 for any other."""
        return int(self.minimum_os.split()[-1]) if self.abi else 0

    @property
    def library(self) -> str:
        """The core library's file name."""
        return self.shared("tensorflowlite_c")

    def shared(self, stem: str) -> str:
        """The file name of a shared library on this system."""
        return f"lib{stem}{self.os.library_suffix}"

    def at_api(self, level: int) -> "Slice":
        """This slice at another API level, if it has one. Its triples and minimum OS end in it."""
        if not self.api_level:
            return self
        names = (self.triple, self.minimum_os, self.clang[0])
        triple, minimum, first = (re.sub(r"\d+$", str(level), name) for name in names)
        clang = (first, *self.clang[1:])
        return msgspec.structs.replace(self, triple=triple, minimum_os=minimum, clang=clang)

    def program(self, stem: str) -> str:
        """The file name of a program on this system."""
        return stem + self.os.program_suffix


class Ci(Record, frozen=True):
    """Where GitHub Actions builds and proves a target."""

    runner: str
    builder: str = "ubuntu-24.04"
    builder_packages: str = ""
    runner_packages: str = ""
    needs_device: bool = False
    """Whether the runner must first get an emulator, a simulator or a system image."""
    cibw_platform: str = "auto"
    cibw_archs: str = ""
    cibw_skip: str = ""


class Target(Record, frozen=True):
    """What a user asks for: one output folder, holding one slice or several joined."""

    name: str
    slices: tuple[Slice, ...]
    ci: Ci

    @property
    def library(self) -> str:
        return self.slices[0].library

    @property
    def system(self) -> str:
        return self.slices[0].system

    @property
    def os(self) -> System:
        return self.slices[0].os


class _Table(Record, frozen=True):
    system: dict[str, System]
    slice: tuple[Slice, ...]
    ci: dict[str, Ci]
    suggestions: dict[str, str]
    universal: dict[str, tuple[str, ...]] = {}


@cache
def _table() -> _Table:
    return documents.read_data(resources.TOOLCHAINS / "targets.toml", _Table)


@cache
def known() -> Mapping[str, Target]:
    """Every target, by name."""
    table = _table()
    slices = {item.name: item for item in table.slice}
    members = {name: (name,) for name in slices} | table.universal
    return {
        name: Target(name, tuple(slices[part] for part in parts), table.ci[name])
        for name, parts in members.items()
    }


def named(name: str) -> Target:
    """The target of this name. Raises, with a suggestion, if there is none."""
    target = known().get(name.strip().lower())
    if target is None:
        raise InputError(f"Unknown target {name!r}.", _suggestion(name))
    return target


def _suggestion(text: str) -> str:
    """The remedy for an unknown target. It never guesses at the CPU."""
    text = documents.fold(text)
    for name, pattern in _table().suggestions.items():
        if re.search(pattern, text) and not re.search("musl|android", text):
            return f"Did you mean {name!r}?"
    system, _, cpu = text.partition("-")
    systems = {name.partition("-")[0] for name in known()}
    for close in difflib.get_close_matches(system, systems):
        for name in known():
            if documents.fold(name) == f"{close}-{cpu}":
                return f"Did you mean {name!r}?"
    return f"Choose from: {', '.join(known())}."


def host_system() -> str:
    return _HOST_SYSTEMS.get(sys.platform, sys.platform)


def host_arch() -> str:
    machine = platform.machine().lower()
    arch = _ARCH_ALIASES.get(machine, machine)
    # Raspberry Pi OS runs 32-bit programs on a 64-bit kernel.
    return "armv7" if arch == "aarch64" and sys.maxsize < 2**32 else arch


@cache
def host() -> Slice:
    """The slice that this machine runs natively."""
    libc = _HOST_LIBCS.get(platform.libc_ver()[0], "musl")
    for target in known().values():
        item = target.slices[0]
        if (item.system, item.arch) == (host_system(), host_arch()) and item.libc in ("", libc):
            return item
    raise InputError(
        f"This machine ({host_system()} on {host_arch()}) is not one of the targets.",
        "Run Litesmith on one that `litesmith targets` lists.",
    )
