"""The layout of dynamic libraries for iOS, and the symbols of static frameworks."""

import plistlib
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from litesmith.binaries import macho
from litesmith.packages.apple import layout
from litesmith.packages.apple.rules import POLICY
from tests.support import binaries, ios

HAS_DATA = "int count = 1, zeros[9000]; int next(int at) { return zeros[at] += count++; }"
PAGE = 16384
LC_CODE_SIGNATURE = 0x1D


def differences(found):
    return " ".join(layout.differences(found, is_encrypted=True))


@pytest.mark.parametrize("name", ios.TARGETS)
def test_zigs_own_layout_is_reported_and_the_one_that_ships_is_not(audit, name):
    with ios.tools(name) as tools:
        assert audit({"a.dylib": tools.library(HAS_DATA).read_bytes()}) == {
            "dylib-layout": "warning"
        }
    assert audit({"a.dylib": ios.dylib(name, HAS_DATA)}) == {}


def test_each_difference_is_reported():
    good = macho.layout(ios.dylib("ios-arm64", HAS_DATA))
    text, *others = good.segments
    short, long = text._replace(file_size=PAGE + 8), text._replace(memory_size=9 * PAGE)
    assert differences(good) == ""
    assert "LC_LOAD_DYLINKER" in differences(good._replace(names_loader=True))
    assert "__TEXT is not a whole" in differences(good._replace(segments=[short, *others]))
    assert "where __TEXT ends" in differences(good._replace(segments=[long, *others]))
    assert "no LC_ENCRYPTION_INFO_64" in differences(good._replace(encrypted=None))
    assert "encrypt is not a whole" in differences(good._replace(encrypted=range(PAGE, PAGE + 8)))
    assert "its header" in differences(good._replace(encrypted=range(PAGE)))
    assert "more than its code" in differences(good._replace(encrypted=range(PAGE, 9 * PAGE)))


@pytest.mark.parametrize(
    "platform", ["arm64_iphoneos", "arm64_iphonesimulator", "x86_64_iphonesimulator"]
)
def test_libraries_of_apples_linker_keep_the_rule_and_need_no_change(cli, platform):
    options = ["--no-deps", "--only-binary=:all:", "--python-version=3.13"]
    options += [f"--platform=ios_13_0_{platform}", "pillow==13.0.0"]
    subprocess.run([sys.executable, "-m", "pip", "download", "--quiet", *options], check=True)
    (wheel,) = Path().glob("*.whl")
    with zipfile.ZipFile(wheel) as packed:
        images = [packed.read(name) for name in packed.namelist() if name.endswith(".so")]
    assert len(images) > 5
    assert all(macho.is_library(image) for image in images)
    assert all(macho.with_apples_layout(image) == image for image in images)
    assert "dylib-layout" not in {
        f["rule"] for f in cli("audit", "--json", wheel).json()["findings"]
    }

    # Ours has the same kinds of load command, but for its ad hoc signature.
    name = (
        "ios-arm64" if platform.endswith("os") else f"ios-simulator-{platform.rpartition('_')[0]}"
    )
    theirs = {kind for image in images for kind in commands(image)}
    assert commands(ios.dylib(name, HAS_DATA)) | {LC_CODE_SIGNATURE} == theirs | {LC_CODE_SIGNATURE}


def commands(image):
    return {kind for kind, _ in macho._load_commands(image)}


def framework(content):
    info = dict.fromkeys(POLICY.framework_keys, "1") | {"MinimumOSVersion": "100.0"}
    return {
        "TensorFlowLiteC.framework/TensorFlowLiteC": content,
        "TensorFlowLiteC.framework/Info.plist": plistlib.dumps(info),
    }


def test_a_static_runtime_must_define_the_api_and_all_of_its_own_that_it_calls(audit):
    calls = binaries.C_API + "void xnn_run(void); void TfLiteRun(void) { xnn_run(); }"
    hidden = '__attribute__((visibility("hidden"))) void xnn_run(void) {}'
    assert audit(framework(ios.archive("ios-arm64", calls, hidden))) == {}
    assert audit(framework(ios.archive("ios-arm64", calls))) == {"undefined-symbol": "error"}
    assert audit(framework(ios.archive("ios-arm64", hidden))) == {"missing-exports": "error"}


def test_a_static_framework_must_be_what_its_xcframework_says(audit):
    entry = {"LibraryIdentifier": "slice", "LibraryPath": "TensorFlowLiteC.framework"}
    entry |= {"SupportedArchitectures": ["arm64"], "SupportedPlatform": "ios"}

    def findings(name):
        inner = framework(ios.archive(name, binaries.C_API))
        members = {f"A.xcframework/slice/{path}": data for path, data in inner.items()}
        info = plistlib.dumps({"AvailableLibraries": [entry]})
        return audit(members | {"A.xcframework/Info.plist": info}).keys()

    assert findings("ios-arm64") == set()
    assert findings("ios-simulator-arm64") == {"wrong-architecture"}
    assert findings("ios-simulator-x86_64") == {"wrong-architecture", "missing-slice"}
