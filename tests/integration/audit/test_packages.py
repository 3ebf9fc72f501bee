"""The rules for wheels, Android and Apple packages and Unity's, on real binaries."""

import io
import json
import plistlib
import zipfile
from pathlib import Path

import pytest

from litesmith.binaries import macho
from litesmith.sources import bundle, pins
from tests.support import ios
from tests.support.archives import zipped
from tests.support.binaries import (
    ANDROID,
    ANDROID_NOTE,
    C_API,
    IOS,
    LINUX,
    MAC_ARM,
    MAC_INTEL,
    PLAIN,
    SIMULATOR,
    USES_LIBC,
    WINDOWS,
    library,
    needing,
)

ALIGNED = "-Wl,-z,max-page-size=16384"
NEW_GLIBC = (
    "x86_64-linux-gnu.2.34",
    "int pthread_create(); int f(void) { return pthread_create(); }",
)


def wheel(tags, content, requires="numpy"):
    members = {"p/lib.so": content, "p-1.dist-info/METADATA": f"Requires-Dist: {requires}\n"}
    return {f"p-1-{tags}.whl": zipped(members)}


@pytest.mark.parametrize(
    ("platform", "source", "expected"),
    [
        ("manylinux_2_17_x86_64.manylinux2014_x86_64", (LINUX, USES_LIBC), {}),
        ("manylinux_2_34_x86_64", NEW_GLIBC, {}),
        ("manylinux2014_x86_64", NEW_GLIBC, {"minimum-os": "error"}),
        ("manylinux2014_aarch64", (LINUX, USES_LIBC), {"wrong-architecture": "error"}),
        ("musllinux_1_2_x86_64", (LINUX, USES_LIBC), {"wrong-architecture": "error"}),
        ("linux_x86_64", (LINUX, USES_LIBC), {"wheel-tag": "error"}),
        ("any", (LINUX, USES_LIBC), {"wheel-tag": "error"}),
        ("win_amd64", (WINDOWS, USES_LIBC), {}),
        ("win32", (WINDOWS, USES_LIBC), {"wrong-architecture": "error"}),
        ("macosx_11_0_arm64", (MAC_ARM, USES_LIBC), {}),
        ("macosx_10_15_x86_64", (MAC_INTEL, USES_LIBC), {"minimum-os": "error"}),
        ("macosx_11_0_universal2", (MAC_ARM, USES_LIBC), {"wrong-architecture": "error"}),
    ],
)
def test_a_wheels_tag_must_be_true(audit, platform, source, expected):
    assert audit(wheel(f"py3-none-{platform}", library(*source))) == expected


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("android_24_arm64_v8a", {}),
        ("android_21_arm64_v8a", {"minimum-os": "error"}),
        ("android_24_x86_64", {"wrong-architecture": "error"}),
    ],
)
def test_an_android_wheels_tag_must_be_true(audit, platform, expected):
    image = library(ANDROID, PLAIN + ANDROID_NOTE % 24, ALIGNED)
    assert audit(wheel(f"py3-none-{platform}", image)) == expected


@pytest.mark.parametrize(
    ("platform", "name", "expected"),
    [
        ("ios_13_0_arm64_iphoneos", "lib.so", {}),
        ("ios_12_0_arm64_iphoneos", "lib.so", {"minimum-os": "error"}),
        ("ios_14_0_arm64_iphonesimulator", "lib.so", {"wrong-architecture": "error"}),
        ("ios_13_0_arm64_iphoneos", "lib.dylib", {"unsigned-library": "warning"}),
    ],
)
def test_an_ios_wheels_tag_must_be_true(audit, platform, name, expected):
    members = {f"p/{name}": ios.dylib("ios-arm64", PLAIN)}
    assert audit({f"p-1-py3-none-{platform}.whl": zipped(members)}) == expected


def test_a_wheel_for_newer_cpus_is_named(audit):
    stored = json.loads((Path(__file__).parents[2] / "data/manifest-format-1.json").read_text())
    stored |= {"files": [], "cpu": ["x86-64-v3"]}
    members = {"p/lib.so": library(), "p/manifest.json": json.dumps(stored)}
    assert audit({"p-1-py3-none-manylinux2014_x86_64.whl": zipped(members)}) == {
        "newer-cpu": "warning"
    }


def test_python_and_numpy_abis(audit):
    assert audit(wheel("cp311-cp311-manylinux2014_x86_64", library())) == {"python-abi": "warning"}
    old = library(LINUX, 'const char name[] = "numpy.core._multiarray_umath";')
    assert audit(wheel("py3-none-manylinux2014_x86_64", old)) == {"numpy-abi": "error"}
    assert audit(wheel("py3-none-manylinux2014_x86_64", old, "numpy<2")) == {}
    assert audit(wheel("cp37-cp37m-manylinux2014_x86_64", old)) == {"python-abi": "warning"}


def aar(content, abi="arm64-v8a", extra="", api=21, **members):
    xml = f'<manifest package="a.b"><uses-sdk android:minSdkVersion="{api}"/>{extra}</manifest>'
    return zipped({"AndroidManifest.xml": xml, f"jni/{abi}/liba.so": content, **members})


def test_64_bit_android_libraries_need_16_kb_pages_however_deep_they_lie(audit):
    small = "-Wl,-z,max-page-size=4096"
    assert audit({"a.aar": aar(library(ANDROID, PLAIN, ALIGNED))}) == {}
    assert (
        audit({"a.aar": aar(library("arm-linux-androideabi", PLAIN, small), "armeabi-v7a")}) == {}
    )
    nested = zipped({"libs/a.aar": aar(library(ANDROID, PLAIN, small))})
    assert audit({"all.zip": nested}) == {"page-size": "error"}
    apk = zipped(
        {"AndroidManifest.xml": b"\3\0\x08\0", "lib/arm64-v8a/a.so": library(ANDROID, PLAIN, small)}
    )
    assert audit({"app.apk": apk}) == {"page-size": "error"}


def test_an_android_library_must_fit_its_folder(audit):
    assert audit({"a.aar": aar(library(ANDROID, PLAIN, ALIGNED), "x86_64")}) == {
        "wrong-architecture": "error"
    }


def test_android_api_levels_must_agree(audit):
    noted = library(ANDROID, PLAIN + ANDROID_NOTE % 26, ALIGNED)
    for content in (noted, needing(ANDROID, "libnativewindow.so", ALIGNED)):
        assert audit({"a.aar": aar(content, api=26)}) == {}
        assert audit({"a.aar": aar(content, api=24)}) == {"android-api": "error"}
    prefab = "prefab/modules/a/libs/android.arm64-v8a"
    members = {f"{prefab}/abi.json": '{"api": 24}', f"{prefab}/liba.so": noted}
    assert audit({"a.aar": aar(noted, api=26, **members)}) == {"android-api": "error"}


def test_two_aars_may_not_share_a_namespace(audit):
    content = aar(library(ANDROID, PLAIN, ALIGNED))
    other = aar(library(ANDROID, PLAIN, ALIGNED)).replace(b"liba.so", b"libb.so")
    assert audit({"a.aar": content, "b.aar": other}) == {"duplicate-namespace": "error"}


def test_two_aars_may_not_hold_one_library(audit):
    members = {"jni/arm64-v8a/liba.so": library(ANDROID, PLAIN, ALIGNED)}
    assert audit({"a.aar": zipped(members), "b.aar": zipped(members)}) == {
        "duplicate-library": "error"
    }


@pytest.mark.parametrize(("offset", "findings"), [(4096, {"zip-alignment": "error"}), (16384, {})])
def test_a_library_that_an_apk_stores_starts_on_a_page(audit, offset, findings):
    stream, entry = io.BytesIO(), zipfile.ZipInfo("lib/arm64-v8a/a.so")
    entry.extra = bytes(offset - 30 - len(entry.filename))  # As zipalign pads it.
    with zipfile.ZipFile(stream, "w") as apk:
        apk.writestr(entry, library(ANDROID, PLAIN, ALIGNED))
    assert audit({"app.apk": stream.getvalue()}) == findings


@pytest.mark.parametrize(
    ("code", "level"),
    [
        ("int getrandom(); int f(void) { return getrandom(); }", 28),
        ("__thread int own; int f(void) { return ++own; }", 29),
    ],
)
def test_a_new_import_or_native_tls_needs_its_api_level(audit, code, level):
    def built(api):
        return library(
            "aarch64-linux-android.29", code + ANDROID_NOTE % api, ALIGNED, "-fno-emulated-tls"
        )

    assert audit({"a.aar": aar(built(21), api=21)}) == {"android-api": "error"}
    assert audit({"liba.so": built(level - 1)}) == {"android-api": "error"}
    assert audit({"a.aar": aar(built(level), api=level)}) == {}


def test_a_weak_import_may_be_of_any_level(audit):
    code = "__attribute__((weak)) int getrandom(); int f(void) { return getrandom && getrandom(); }"
    assert audit({"a.aar": aar(library(ANDROID, code, ALIGNED))}) == {}


def test_opencl_must_be_declared(audit):
    gpu = library(ANDROID, 'const char name[] = "libOpenCL.so";', ALIGNED)
    declared = '<uses-native-library android:name="libOpenCL.so" android:required="false"/>'
    assert audit({"a.aar": aar(gpu, extra=declared)}) == {}
    assert audit({"a.aar": aar(gpu, extra=f"<!-- {declared} -->")}) == {
        "undeclared-opencl": "error"
    }


def framework(content, without=None, minimum="13.0", reasons=()):
    keys = (
        "CFBundleExecutable",
        "CFBundleIdentifier",
        "CFBundleShortVersionString",
        "CFBundleVersion",
    )
    info = dict.fromkeys(keys, "1") | {"MinimumOSVersion": minimum}
    privacy = {"NSPrivacyAccessedAPITypes": [{"NSPrivacyAccessedAPIType": r} for r in reasons]}
    return {
        "A.framework/A": content,
        "A.framework/Info.plist": plistlib.dumps({k: v for k, v in info.items() if k != without}),
        "A.framework/PrivacyInfo.xcprivacy": plistlib.dumps(privacy, fmt=plistlib.FMT_BINARY),
    }


def xcframework(content, arches=("arm64",), platform="ios", minimum="100.0", **variant):
    entry = {"LibraryIdentifier": "slice", "LibraryPath": "A.framework", **variant}
    entry |= {"SupportedArchitectures": [*arches], "SupportedPlatform": platform}
    inner = framework(content, minimum=minimum) if content else {}
    members = {f"slice/{name}": data for name, data in inner.items()}
    members["Info.plist"] = plistlib.dumps({"AvailableLibraries": [entry]})
    return {"A.xcframework.zip": zipped({f"A.xcframework/{n}": d for n, d in members.items()})}


def test_every_promised_slice_exists_and_is_for_its_platform(audit):
    simulator = {"SupportedPlatformVariant": "simulator"}
    both = macho.joined([library(MAC_INTEL), library(MAC_ARM)])
    assert audit(xcframework(library(IOS))) == {}
    assert audit(xcframework(library(SIMULATOR), **simulator)) == {}
    assert audit(xcframework(both, ["arm64", "x86_64"], "macos")) == {}
    assert audit(xcframework(None)) == {"missing-slice": "error"}
    assert audit(xcframework(library(MAC_ARM), ["arm64", "x86_64"], "macos")) == {
        "missing-slice": "error"
    }
    intel = library("x86_64-ios.13.0-simulator")
    assert audit(xcframework(intel, ["x86_64"], **simulator)) == {"missing-slice": "error"}
    assert audit(xcframework(library(IOS), **simulator)) == {"wrong-architecture": "error"}


def test_a_frameworks_plist(audit):
    assert audit(framework(library(IOS), "MinimumOSVersion")) == {"framework-plist": "error"}
    assert audit(framework(library(IOS), minimum="12.0")) == {"minimum-os": "error"}
    assert audit(framework(library(IOS)) | {"A.framework/Info.plist": "<plist"}) == {
        "framework-plist": "error"
    }


def test_a_static_framework_must_not_state_a_minimum_below_the_apps(audit):
    assert audit(xcframework(library(IOS), minimum="13.0")) == {"static-minimum": "warning"}


def test_the_rules_look_inside_an_archive(audit):
    member = library(IOS, "int fstat(); int f(void) { return fstat(); }")
    content = b"!<arch>\n" + f"{'#1/4':48}{len(member) + 4:<10}`\na.o\0".encode() + member
    findings = {"privacy-manifest": "error", "framework-plist": "error"}
    assert audit(framework(content, "MinimumOSVersion")) == findings


def test_required_reason_apis_must_be_declared(audit):
    content = library(IOS, "int fstat(); int f(void) { return fstat(); }")
    assert audit(framework(content)) == {"privacy-manifest": "error"}
    assert audit(framework(content, reasons=["NSPrivacyAccessedAPICategoryFileTimestamp"])) == {}


PLUGIN = "Plugins/Linux/libtensorflowlite_c.so"
IMPORT = "[DllImport(Name)] private static extern void {}(IntPtr model);"


def unity(**changes):
    members = {
        "package.json": '{"unity": "2022.3"}',
        PLUGIN: library(LINUX, C_API),
        "Api.cs": IMPORT.format("TfLiteModelCreate"),
    }
    for number, name in enumerate([*members, "Plugins", "Plugins/Linux"]):
        members[f"{name}.meta"] = f"fileFormatVersion: 2\nguid: {number:032x}\n"
    members |= {"Samples~/Demo.cs": "", **changes}
    return {"p.zip": zipped({f"package/{n}": d for n, d in members.items() if d is not None})}


def test_unity_needs_one_meta_for_everything_each_with_its_own_guid(audit):
    assert audit(unity()) == {}
    for change in ({"Plugins.meta": None}, {"Api.cs": None}, {"Api.cs.meta": "guid: ?"}):
        assert audit(unity(**change)) == {"unity-meta": "error"}
    assert audit(unity(**{"Api.cs.meta": f"guid: {0:032x}"})) == {"duplicate-guid": "error"}


def test_a_unity_plugin_must_match_its_folder_and_meta(audit):
    assert audit(unity(**{PLUGIN: library(MAC_INTEL, C_API)})) == {"wrong-architecture": "error"}
    meta = f"guid: {9:032x}\n    second:\n      enabled: 1\n      settings:\n        CPU: ARM64\n"
    assert audit(unity(**{f"{PLUGIN}.meta": meta})) == {"wrong-architecture": "error"}
    assert audit(unity(**{f"{PLUGIN}.meta": meta.replace("ARM64", "x86_64")})) == {}


def enabled(guid, player, cpu, more=""):
    entry = (
        f"Standalone: {player}\n    second:\n      enabled: 1\n      settings:\n        CPU: {cpu}"
    )
    return f"guid: {guid:032x}\n{more}  - first:\n      {entry}\n"


def test_a_mac_plugin_for_any_cpu_has_both(audit):
    def package(image):
        return unity(
            **{"a.dylib": image, "a.dylib.meta": enabled(9, "OSXUniversal", "AnyCPU"), "Api.cs": ""}
        )

    assert audit(package(library(MAC_ARM))) == {"wrong-architecture": "error"}
    assert audit(package(macho.joined([library(MAC_INTEL), library(MAC_ARM)]))) == {}


def test_two_plugins_may_not_end_at_one_path(audit):
    def package(more=""):
        arm = "libtensorflowlite_c.so"
        return unity(
            **{
                f"{PLUGIN}.meta": enabled(8, "Linux64", "x86_64"),
                arm: library("aarch64-linux-gnu.2.17", C_API),
                f"{arm}.meta": enabled(9, "Linux64", "ARM64", more),
            }
        )

    assert audit(package()) == {"plugin-collision": "error"}
    assert audit(package("  defineConstraints:\n  - UNITY_6000_5_OR_NEWER\n")) == {}


def test_a_dllimport_must_name_something(audit):
    assert audit(unity(**{"Api.cs": IMPORT.format("TfLiteNothing")})) == {"missing-import": "error"}
    assert audit(unity(**{"Api.cs": "// " + IMPORT.format("TfLiteNothing")})) == {}


BY_PLATFORM = """
#if {}
const string Name = "libtensorflowlite_c";
#elif !UNITY_EDITOR
const string Name = "another";
#else
const string Name = Other.Name;
#endif
"""


@pytest.mark.parametrize(
    ("condition", "findings"),
    [
        ("UNITY_STANDALONE_LINUX || UNITY_EDITOR", {}),
        ("!(UNITY_IOS && !UNITY_EDITOR) == true", {}),
        ("UNITY_EDITOR || UNITY_STANDALONE_WIN", {"missing-import": "error"}),
        ("UNITY_STANDALONE_LINUX", {"missing-import": "error"}),
    ],
)
def test_a_dllimport_is_followed_to_each_platforms_library(audit, condition, findings):
    code = BY_PLATFORM.format(condition) + IMPORT.format("TfLiteModelCreate")
    other = {"Samples~/Other.cs": 'public const string Name = "absent.so";'}
    assert audit(unity(**{"Api.cs": code}, **other)) == findings


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("name", ["a.so.debug", "a.debug.wasm", "a.dSYM/Contents/DWARF/a.dylib"])
def test_symbol_files_are_not_held_to_the_rules_for_libraries(audit, name, is_zipped):
    def findings(member):
        members = {member: library(LINUX, USES_LIBC)[:100], "README": b"Symbols"}
        return audit({"symbols.zip": zipped(members)} if is_zipped else members)

    assert findings(name) == {}
    assert findings("a.so") == {"unreadable-binary": "error"}


def test_a_source_bundle_is_not_taken_for_a_package(audit):
    header = {"tensorflow/lite/c/c_api.h": b'#include "tensorflow/lite/absent.h"\n'}
    pin = pins.load().source[0]
    bundle.write(Path("b.tar.gz"), [(pin, name, content) for name, content in header.items()])
    assert audit({"b.tar.gz": Path("b.tar.gz").read_bytes()}) == {}
    assert audit({"b.zip": zipped(header)}) == {"incomplete-headers": "error"}
