"""The PEP 517 backend that packs a built runtime as a wheel, for Litesmith and for cibuildwheel.

It reads `project.json` and `runtimes/<target>/`, and imports nothing of Litesmith's.
"""

from __future__ import annotations

import json
import os
import platform
import sys
import sysconfig
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipInfo

from wheel.wheelfile import WheelFile  # type: ignore[import-untyped]

_HERE = Path(__file__).resolve().parent
_SOURCES = "litesmith_runtime"

_METADATA = """\
Metadata-Version: 2.4
Name: {name}
Version: {version}
Summary: The TensorFlow Lite (LiteRT) {tensorflow} runtime{needs}
{about}License-File: NOTICES.txt
Classifier: Programming Language :: Python :: 3 :: Only
Classifier: Topic :: Scientific/Engineering :: Artificial Intelligence
Classifier: Typing :: Typed
Requires-Python: >=3.9
Requires-Dist: numpy>=1.19.3
Description-Content-Type: text/markdown

The TensorFlow Lite (LiteRT) runtime, with the API of `ai-edge-litert` and `tflite-runtime`.

```python
from {module}.interpreter import Interpreter
```
"""

# PyInstaller follows imports, and so would not find libraries that ctypes loads.
_PYINSTALLER_HOOK = """\
from PyInstaller.utils.hooks import collect_dynamic_libs

binaries = collect_dynamic_libs("{module}")
"""
_ENTRY_POINTS = """\
[pyinstaller40]
hook-dirs = {module}._pyinstaller:get_hook_dirs
"""


class UnsupportedOperation(Exception):  # noqa: N818
    """What PEP 517 has a backend raise, by this name, when it cannot make an sdist."""


class _ReproducibleWheel(WheelFile):  # type: ignore[misc]
    """Gives each member a fixed date, system and mode. RECORD would have the clock's and host's."""

    def writestr(self, name: str, data: bytes | str) -> None:
        entry = ZipInfo(name)  # Its date is fixed by default.
        entry.create_system, entry.external_attr = 3, 0o100644 << 16
        super().writestr(entry, data, ZIP_DEFLATED)


def this_target() -> str:
    """The target of the Python that is running, or that cibuildwheel has told it to build for."""
    # For Windows on Arm, it may run this in a Python for x86-64.
    _, _, windows_cpu = os.environ.get("CIBUILDWHEEL_BUILD_IDENTIFIER", "").partition("-win_")
    name = f"win-{windows_cpu}" if windows_cpu else sysconfig.get_platform()
    system, *_, cpu = name.replace("win32", "win-x86").split("-")
    if system == "android":
        return "android-" + cpu.replace("_v", "-v")
    if system == "ios":
        cpu, sdk = name.split("-")[-2:]
        return f"ios-simulator-{cpu}" if sdk == "iphonesimulator" else f"ios-{cpu}"
    if system != "linux":
        return f"{'macos' if system == 'macosx' else 'windows'}-{cpu.replace('amd64', 'x86_64')}"
    if cpu.startswith(("arm", "aarch64")) and sys.maxsize < 2**32:
        cpu = "armv6" if cpu == "armv6l" else "armv7"
    return f"{'linux' if platform.libc_ver()[0] == 'glibc' else 'musllinux'}-{cpu}"


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    project = json.loads((_HERE / "project.json").read_text(encoding="utf-8"))
    target = (config_settings or {}).get("target") or this_target()
    if target not in project["tags"]:
        raise SystemExit(f"There is no runtime for {target}. Build that target first.")
    module, version, platforms = project["module"], project["version"], project["tags"][target]
    stem = project["stem"]

    members = {
        f"{module}/{path.relative_to(folder).as_posix()}": path.read_bytes()
        for folder in (_HERE / _SOURCES, _HERE / "runtimes" / target)
        for path in folder.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    members[f"{module}/_pyinstaller/hook-{module}.py"] = _PYINSTALLER_HOOK.format(
        **project
    ).encode()
    members = dict(sorted(members.items()))
    first = f"{module}/__init__.py"
    members[first] = members[first].replace(b'"0.0.0"', json.dumps(version).encode())
    info = f"{stem}.dist-info"
    members[f"{info}/licenses/NOTICES.txt"] = members.pop(f"{module}/NOTICES.txt")
    cpus = project["cpus"][target]
    needs = f", for {' or '.join(cpus)} CPUs and newer" if cpus else ""
    members[f"{info}/METADATA"] = _METADATA.format(**project, needs=needs).encode()
    members[f"{info}/entry_points.txt"] = _ENTRY_POINTS.format(**project).encode()
    return write_wheel(wheel_directory, stem, platforms, members)


def write_wheel(folder: str, stem: str, platforms: list[str], files: dict[str, bytes]) -> str:
    """Writes a wheel of these files and its own two, and returns its name."""
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in platforms)
    is_pure = "true" if platforms == ["any"] else "false"
    about = f"Wheel-Version: 1.0\nGenerator: litesmith\nRoot-Is-Purelib: {is_pure}\n{tags}"
    name = f"{stem}-py3-none-{'.'.join(platforms)}.whl"
    with _ReproducibleWheel(Path(folder, name), "w") as wheel:
        for member, data in files.items():
            wheel.writestr(member, data)
        wheel.writestr(f"{stem}.dist-info/WHEEL", about)
    return name


def build_sdist(sdist_directory: str, config_settings: dict[str, Any] | None = None) -> str:
    raise UnsupportedOperation("The runtime has no sdist. Its source is built by Litesmith.")
