"""The Android NDK's clang. On request, the pinned NDK is downloaded."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from litesmith.core import targets
from litesmith.core.settings import Settings
from litesmith.core.targets import Slice
from litesmith.platforms.drivers.protocol import Driver
from litesmith.system import archive, documents, download, files, resources
from litesmith.system.cache import Cache, note_use
from litesmith.system.documents import Record
from litesmith.system.errors import BuildError, InputError, MissingToolError
from litesmith.toolchain import Tool, Toolchain
from litesmith.toolchain.ninja import Ninja


class Host(Record, frozen=True):
    """The NDK's download for one host system."""

    name: str
    tag: str
    size: int
    sha1: str


class Pin(Record, frozen=True):
    """The pinned NDK, from `toolchains/ndk.toml`."""

    release: str
    revision: str
    repository: str
    terms: str
    api_levels: tuple[int, int]
    hosts: dict[str, Host]


@cache
def pinned() -> Pin:
    return documents.read_data(resources.TOOLCHAINS / "ndk.toml", Pin)


class Ndk(Driver):
    """The NDK that the settings name, or else the pinned one."""

    name = "ndk"
    uses_system_cxx_library = True

    @classmethod
    def is_chosen(cls, target: Slice, settings: Settings) -> bool:
        return bool(settings.ndk or settings.download_ndk)

    def __init__(self, target: Slice, tools: Toolchain, settings: Settings, cache: Cache) -> None:
        pin, root = pinned(), find(pinned(), settings, cache)
        host = root / "toolchains" / "llvm" / "prebuilt" / pin.hosts[targets.host_system()].tag
        clang, revision = host / "bin" / targets.host().program("clang"), _revision(root)
        if revision is None or not clang.is_file():
            raise MissingToolError(
                f"{root} is not an NDK for this machine.", "Name the folder with source.properties."
            )
        self.target = target
        self.compiler = Tool(clang, revision)
        self.root = root
        self.versions = {self.name: revision}
        self.licences = {
            "Android NDK (libc++, libc++abi, libunwind and compiler-rt)": host / "NOTICE"
        }

    def command(self, ninja: Ninja, *, cxx: bool, cpu: Sequence[str] = ()) -> list[str]:
        mode = "g++" if cxx else "gcc"
        return [f"--driver-mode={mode}", *self.target.clang, *cpu]

    def bazel_environment(self) -> dict[str, str]:
        return {
            "ANDROID_NDK_HOME": str(self.root),
            "ANDROID_NDK_VERSION": self.compiler.version.partition(".")[0],
            "ANDROID_NDK_API_LEVEL": str(self.target.api_level),
        }


def check_api_level(settings: Settings) -> None:
    """Refuses an API level that the pinned NDK lacks, unless the settings name a newer one."""
    lowest, highest = pinned().api_levels
    if settings.android_api < lowest or (settings.android_api > highest and not settings.ndk):
        raise InputError(
            f"The NDK has no API level {settings.android_api}.", f"Choose {lowest} to {highest}."
        )


def find(pin: Pin, settings: Settings, cache: Cache) -> Path:
    """The NDK's folder. The pinned one is downloaded, if the settings allow it."""
    if settings.ndk:
        return Path(settings.ndk).resolve()
    if targets.host_system() == "linux" and targets.host_arch() != "x86_64":
        raise MissingToolError("Google has no NDK for this machine.", "Build on x86-64, or a Mac.")
    downloaded = note_use(cache.area("ndk") / pin.revision)
    for root in (*_installed(pin), downloaded):
        if _revision(root) == pin.revision:
            return root.resolve()
    if not settings.download_ndk:
        raise MissingToolError(
            f"This build needs NDK {pin.release} ({pin.revision}), which was not found.",
            f'Run `sdkmanager "ndk;{pin.revision}"` and set ANDROID_HOME, name another with --ndk, '
            "or pass --download-ndk --accept-ndk-licence.",
        )
    if not settings.accept_ndk_licence:
        raise InputError(
            f"The NDK comes under Google's terms, which are at {pin.terms}",
            "If you accept them, add --accept-ndk-licence.",
        )
    with cache.locked():
        if not downloaded.exists():
            _download(pin, settings.ndk_mirror or pin.repository, downloaded, cache)
    return downloaded


def _installed(pin: Pin) -> Iterator[Path]:
    for name in ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT"):
        if os.environ.get(name):
            yield Path(os.environ[name])
    for name in ("ANDROID_HOME", "ANDROID_SDK_ROOT"):
        if os.environ.get(name):
            yield Path(os.environ[name], "ndk", pin.revision)


def _revision(root: Path) -> str | None:
    path = root / "source.properties"
    text = documents.read_text(path) if path.is_file() else ""
    found = re.search(r"(?m)^Pkg\.Revision *= *(\d[\w.-]*)", text)
    return found[1] if found else None


def _download(pin: Pin, repository: str, destination: Path, cache: Cache) -> None:
    host = pin.hosts[targets.host_system()]
    address = f"{repository.rstrip('/')}/android-ndk-{pin.release}-{host.name}.zip"
    remedy = "Try again, or check ndk-mirror."
    with files.scratch_folder(cache.area("downloads") / "ndk") as scratch:
        download.save(address, scratch / "ndk.zip", f"NDK {pin.release}", host.size, remedy)
        with (scratch / "ndk.zip").open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha1")
        if digest.hexdigest() != host.sha1:
            raise BuildError(
                f"{address} does not have the checksum that Google publishes, and was deleted.",
                remedy,
            )
        archive.unpack_trusted_zip(scratch / "ndk.zip", scratch)
        destination.parent.mkdir(exist_ok=True)
        (scratch / f"android-ndk-{pin.release}").rename(destination)
