"""The Android build, from plan to AAR, with a stand-in for the NDK."""

from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.core import manifest, targets
from litesmith.system import resources
from tests.support import builds, sdks

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("abi", ["x86_64", "arm64-v8a", "x86", "armeabi-v7a"])
def test_each_abi_compiles_links_and_packs(abi, cli, need, adb, tmp_path, monkeypatch):
    need("javac")
    ndk = sdks.android_ndk(tmp_path / "ndk é", toolchain.find_jdk())
    device = adb.plug("emulator-5554").storage
    if abi != "x86":  # The stand-in would offer to run it, and has no 32-bit C library.
        monkeypatch.setenv("ANDROID_SERIAL", "emulator-5554")
    flags = ["--ndk", ndk, "--android-api", "24", "--delegate", "nnapi"]
    folder = builds.build("dist", resources.EXAMPLE_MODEL, flags=flags, target=f"android-{abi}")
    built = manifest.read(folder)
    assert built.minimum_os == "Android API 24"
    assert {"TfLiteNnapiDelegateCreate", *built.exports} < {
        *built.companions[targets.JNI_LIBRARY].exports
    }
    if abi == "x86_64":
        assert [run.outcome for run in built.proofs[0].runs] == ["agrees", "agrees"]
        assert (built.evidence, [*device.iterdir()]) == ("emulated", [])
    else:
        assert built.evidence == "inspected"
    assert cli("package", "android", "c").code == 0
    assert Path("dist/packages/tensorflow-lite.aar").exists()


def test_the_gpu_libraries_compile_link_and_pack(cli, need, tmp_path):
    need("javac")
    flags = ["--ndk", sdks.android_ndk(tmp_path / "ndk", toolchain.find_jdk()), "--delegate", "gpu"]
    flags += ["--android-api", "24", "--delegate", "nnapi"]
    builds.build("dist", resources.DENSE_EXAMPLE_MODEL, flags=flags, target="android-x86_64")
    assert cli("package", "android", "unity").code == 0
    assert Path("dist/packages/tensorflow-lite-gpu.aar").exists()
