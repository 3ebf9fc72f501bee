"""Other people's tools, as judges of our wheels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

# What pip calls a machine of each target, at the target's minimum OS.
PLATFORMS = {
    "linux-x86_64": ["manylinux2014_x86_64"],
    "linux-aarch64": ["manylinux2014_aarch64"],
    "linux-armv7": ["manylinux2014_armv7l"],
    "linux-armv6": ["linux_armv6l"],
    "linux-riscv64": ["manylinux_2_31_riscv64"],
    "musllinux-x86_64": ["musllinux_1_2_x86_64"],
    "musllinux-aarch64": ["musllinux_1_2_aarch64"],
    "windows-x86_64": ["win_amd64"],
    "windows-arm64": ["win_arm64"],
    "macos-x86_64": ["macosx_11_0_x86_64"],
    "macos-arm64": ["macosx_11_0_arm64"],
    "macos-universal2": ["macosx_11_0_x86_64", "macosx_11_0_arm64"],
    "android-arm64-v8a": ["android_21_arm64_v8a", "android_24_arm64_v8a"],
    "android-armeabi-v7a": ["android_21_armeabi_v7a"],
    "android-x86": ["android_21_x86"],
    "android-x86_64": ["android_21_x86_64"],
    "ios-arm64": ["ios_13_0_arm64_iphoneos", "ios_17_0_arm64_iphoneos"],
    "ios-simulator-arm64": ["ios_14_0_arm64_iphonesimulator"],
    "ios-simulator-x86_64": ["ios_13_0_x86_64_iphonesimulator"],
}


def module(name, *arguments):
    command = [sys.executable, "-m", name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def pip_selects(wheel, platform, python="3.9"):
    options = ["--no-index", "--no-deps", "--only-binary=:all:", "--find-links", wheel.parent]
    options += [f"--platform={platform}", f"--python-version={python}", "--dest", "selected"]
    return wheel.name in module("pip", "download", *options, "litesmith-runtime").stdout


def assert_publishable(wheel, target):
    for check in (
        module("twine", "check", "--strict", wheel),
        module("check_wheel_contents", "--ignore=W004", wheel),
    ):
        assert check.returncode == 0, check.stdout + check.stderr
    # W004 is for modules that cannot be imported. PyInstaller demands such a name of its hook.
    unimportable = module("check_wheel_contents", "--select=W004", wheel).stdout.splitlines()[1:]
    assert [Path(line).name for line in unimportable] == ["hook-litesmith_runtime.py"]
    if PLATFORMS[target][0].startswith("manylinux") and sys.platform == "linux":
        tag = PLATFORMS[target][0].replace("2014", "_2_17")
        shown = " ".join(module("auditwheel", "show", wheel).stdout.split())
        assert f'is consistent with the following platform tag: "{tag}"' in shown
    assert all(pip_selects(wheel, platform) for platform in PLATFORMS[target])
    assert not pip_selects(wheel, "manylinux2014_s390x")


def clean_environment(python, *requirements):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", python, "env"], check=True)
    program = shutil.which(
        "python", path=Path("env", "Scripts" if os.name == "nt" else "bin").resolve()
    )
    subprocess.run([*uv, "pip", "install", "--python", program, *requirements], check=True)
    return program
