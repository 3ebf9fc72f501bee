"""Finds zig, Ninja and the JDK, and decides how many compilers this machine can run at once."""

import importlib.metadata
import importlib.util
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from litesmith.core import targets
from litesmith.system import process
from litesmith.system.errors import MissingToolError

BYTES_PER_JOB = 1200 * 1024**2
_CGROUP_MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")
_APPLES_FINDER = "/usr/libexec/java_home"
_REINSTALL = "Reinstall Litesmith with pip, which brings it."


@dataclass(frozen=True)
class Tool:
    """A program that steps run. Its version goes into the names of what it makes."""

    path: Path
    version: str


@dataclass(frozen=True)
class Toolchain:
    """The tools that every build runs, with their versions."""

    zig: Path
    ninja: Path
    versions: dict[str, str]


def find() -> Toolchain:
    """Finds the zig and the Ninja that pip installed."""
    host = targets.host()
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise MissingToolError("The compiler, ziglang, is not installed.", _REINSTALL)
    try:
        from ninja import BIN_DIR
    except ImportError:
        raise MissingToolError("Ninja is not installed.", _REINSTALL) from None
    return Toolchain(
        # The binary itself: `python -m ziglang` would start an interpreter for every file.
        zig=Path(package.origin).with_name(host.program("zig")),
        ninja=Path(BIN_DIR, host.program("ninja")),
        versions={
            "zig": importlib.metadata.version("ziglang"),
            "ninja": importlib.metadata.version("ninja"),
        },
    )


def find_jdk() -> Path:
    """Finds the JDK's home folder, from JAVA_HOME or else from the `javac` on the path."""
    javac = targets.host().program("javac")
    on_path = shutil.which("javac")
    homes = []
    if java_home := os.environ.get("JAVA_HOME"):
        homes.append(Path(java_home))
    if on_path:
        homes.append(Path(on_path).resolve().parents[1])
    if Path(_APPLES_FINDER).exists():
        homes.append(Path(process.run([_APPLES_FINDER]).stdout.strip()))
    for home in homes:
        # Every Mac has a /usr/bin/javac, which only offers to install a JDK.
        if (home / "bin" / javac).is_file() and (home / "include" / "jni.h").is_file():
            return home
    raise MissingToolError(
        "An AAR's Java classes need a JDK, 11 or later.", "Install one, and set JAVA_HOME."
    )


def default_jobs() -> int:
    """How many compilers to run at once, given this machine's cores and free memory."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    memory = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # No container, or one with no limit.
        memory = min(memory, int(_CGROUP_MEMORY_LIMIT.read_text()))
    return fit_jobs(cores, memory)


def fit_jobs(cores: int, memory: int) -> int:
    return max(1, min(cores, memory // BYTES_PER_JOB))
