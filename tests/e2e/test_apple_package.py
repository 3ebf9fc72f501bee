import hashlib
import plistlib
import stat
import subprocess
import zipfile
from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.platforms import facts
from litesmith.system import archive, resources
from tests.support import binaries, builds, mobile

ZIP = Path("dist/packages/TensorFlowLiteC.xcframework.zip")
ROOT = Path("TensorFlowLiteC.xcframework")
USES_STAT = binaries.C_API + "int fstat(int, void*); int TfLiteSize(void) { return fstat(0, 0); }"
PROGRAM = """
#include <TensorFlowLiteC/TensorFlowLiteC.h>
#include <TensorFlowLiteC/c_api.h>
int main(void) { return !TfLiteModelCreate(0, 0); }
"""


def unpack(path=ZIP):
    archive.unpack_trusted_zip(path, Path())
    libraries = plistlib.loads(Path(path.stem, "Info.plist").read_bytes())["AvailableLibraries"]
    return {library["LibraryIdentifier"]: library for library in libraries}


def assert_a_mac_program_links(folder):
    Path("main.c").write_text(PROGRAM)
    for target in (binaries.MAC_ARM, binaries.MAC_INTEL):
        command = [toolchain.find().zig, "cc", "-target", target, f"-F{folder}", "main.c"]
        command += ["-Os", "-s"]  # For a debug build, zig would first compile its sanitizer.
        subprocess.run([*command, "-framework", "TensorFlowLiteC", "-o", "main"], check=True)
        needed = facts.read(Path("main").read_bytes())[0].needed
        assert "@rpath/TensorFlowLiteC.framework/Versions/A/TensorFlowLiteC" in needed


def test_every_slice_goes_into_the_framework_for_its_platform(example, cli):
    Path("litesmith.toml").write_text('version = "1.2.0-rc.1"\nrelease.repository = "acme/app"')
    for name in (
        "ios-arm64",
        "ios-simulator-arm64",
        "ios-simulator-x86_64",
        "macos-arm64",
        "macos-x86_64",
    ):
        mobile.apple(example, "dist", name, USES_STAT, version="1.2.0-rc.1")
    assert cli("package", "apple").code == 0
    libraries = unpack()
    assert libraries.keys() == {"ios-arm64", "ios-arm64_x86_64-simulator", "macos-arm64_x86_64"}
    assert all((ROOT / name / item["BinaryPath"]).is_file() for name, item in libraries.items())

    phone = ROOT / "ios-arm64" / "TensorFlowLiteC.framework"
    info = plistlib.loads((phone / "Info.plist").read_bytes())
    assert (info["MinimumOSVersion"], info["CFBundleShortVersionString"]) == ("13.0", "1.2.0")
    assert b"C617.1" in (phone / "PrivacyInfo.xcprivacy").read_bytes()
    link = zipfile.ZipFile(ZIP).getinfo(f"{ROOT}/macos-arm64_x86_64/{phone.name}/Versions/Current")
    assert stat.S_ISLNK(link.external_attr >> 16)
    assert_a_mac_program_links(ROOT / "macos-arm64_x86_64")

    # Swift imports it as clang does, through the module map.
    Path("import.m").write_text(
        "@import TensorFlowLiteC;\nvoid* f(void) { return TfLiteModelCreate; }"
    )
    options = [
        "-target",
        binaries.MAC_ARM,
        "-fmodules",
        "-fmodules-cache-path=modules",
        f"-F{phone.parent}",
    ]
    subprocess.run([toolchain.find().zig, "cc", *options, "-c", "import.m"], check=True)

    swift = ZIP.with_name("Package.swift").read_text()
    url = f"https://github.com/acme/app/releases/download/v1.2.0-rc.1/{ZIP.name}"
    assert f'url: "{url}", checksum: "{hashlib.sha256(ZIP.read_bytes()).hexdigest()}"' in swift
    assert '[.iOS("13.0"), .macOS("11.0")]' in swift


def test_a_delegate_gets_an_xcframework_of_its_own(example, cli):
    metal = binaries.library(binaries.IOS, "void TFLGpuDelegateCreate(void) {}")
    mobile.apple(example, "dist", "ios-arm64", extra={"TensorFlowLiteCMetal": metal})
    assert cli("package", "apple").code == 0
    assert unpack(ZIP.with_name("TensorFlowLiteCMetal.xcframework.zip")).keys() == {"ios-arm64"}
    swift = ZIP.with_name("Package.swift").read_text()
    assert swift.count(".binaryTarget") == 2
    assert 'targets: ["TensorFlowLiteCMetal", "TensorFlowLiteC"]' in swift
    (info,) = Path().glob("*Metal.xcframework/*/*.framework/Info.plist")
    assert plistlib.loads(info.read_bytes())["MinimumOSVersion"] == "100.0"


def test_package_swift_has_the_devices_minimum_and_the_settings_host(example, cli):
    release = 'repository = "acme/app"\ngithub-api-url = "https://git.acme.test/api/v3"'
    Path("litesmith.toml").write_text(f"[release]\n{release}")
    for name in ("ios-arm64", "ios-simulator-arm64"):
        mobile.apple(example, "dist", name)
    assert cli("package", "apple").code == 0
    swift = ZIP.with_name("Package.swift").read_text()
    assert '[.iOS("13.0")]' in swift
    assert 'url: "https://git.acme.test/acme/app/releases/download/' in swift


def test_a_simulator_slice_without_arm64_is_not_packed(example, cli):
    mobile.apple(example, "dist", "ios-simulator-x86_64")
    assert "[missing-slice]" in cli("package", "apple").err
    assert not ZIP.exists()


@pytest.mark.slow
def test_the_real_macos_runtime(cli):
    builds.build("dist", resources.EXAMPLE_MODEL, target="macos-universal2")
    assert cli("package", "apple").code == 0
    assert cli("audit", ZIP, "--json").json()["findings"] == []
    unpack()
    assert_a_mac_program_links(ROOT / "macos-arm64_x86_64")
