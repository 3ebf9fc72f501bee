"""Stand-ins for the NDK and Xcode, which cannot be installed where the tests run.

Each has only the layout by which it is found. Nothing is compiled with them.
"""

import os
import sys
from pathlib import Path

from litesmith.core import targets
from litesmith.platforms.drivers import ndk
from litesmith.system import files


def program(path, source):
    files.put(path, f"#!{sys.executable} -S\n{source}".encode())
    path.chmod(0o755)


def on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", str(Path(folder).resolve()), prepend=os.pathsep)


def android_ndk(root):
    """Laid out as the NDK's "Build System Maintainers Guide" describes."""
    pin = ndk.pinned()
    host = root / "toolchains/llvm/prebuilt" / pin.hosts[targets.host_system()].tag
    files.put(root / "source.properties", f"Pkg.Revision = {pin.revision}\n".encode())
    files.put(host / "NOTICE", b"The stand-in's notice")
    program(host / "bin/clang", "raise SystemExit(1)")
    return root


def xcode(folder, monkeypatch):
    answers = {
        "--show-sdk-path": str(folder),
        "--show-sdk-version": "18.0",
        "--show-sdk-build-version": "22A",
        "--find": str(folder / "clang"),
    }
    program(folder / "clang", "raise SystemExit(1)")
    program(folder / "xcrun", f"import sys\nprint({answers!r}.get(sys.argv[3], ''))")
    on_path(monkeypatch, folder)
