"""What is packed of iOS builds that were made without Xcode."""

import plistlib
import shutil
from pathlib import Path

import pytest

from litesmith.core import manifest, targets
from litesmith.packages.unity import refresh
from litesmith.platforms import facts
from litesmith.platforms.drivers import xcode, zig_ios
from litesmith.platforms.formats.macho import static_facts
from litesmith.system import archive, files, resources
from tests.support import binaries, builds, graphs, ios, mobile, unity

ZIP = Path("dist/packages/TensorFlowLiteC.xcframework.zip")
FOLDERS = {
    "ios-arm64": "ios-arm64",
    "ios-simulator-arm64": "ios-arm64_x86_64-simulator",
    "ios-simulator-x86_64": "ios-arm64_x86_64-simulator",
}
USES_STAT = binaries.C_API + "int fstat(int, void*); int TfLiteSize(void) { return fstat(0, 0); }"
PROGRAM = """
#include <TensorFlowLiteC/TensorFlowLiteC.h>
int main(void) {
  return TfLiteInterpreterInvoke(TfLiteInterpreterCreate(TfLiteModelCreate(0, 0), 0));
}
"""
CUSTOM_OP = """
#include <pwd.h>
#include "tensorflow/lite/c/common.h"
static TfLiteStatus invoke(TfLiteContext* context, TfLiteNode* node) { return !getpwnam("a"); }
TfLiteRegistration* register_user(void) {
  static TfLiteRegistration kernel = {.invoke = invoke};
  return &kernel;
}
"""


@pytest.fixture
def without_xcode(monkeypatch):
    monkeypatch.setattr(xcode.Xcode, "is_chosen", lambda *_: False)


def framework(name):
    return Path(ZIP.stem, FOLDERS[name], "TensorFlowLiteC.framework").absolute()


def assert_a_program_links(name):
    with ios.tools(name) as tools:
        search = f"-F{framework(name).parent}"
        main = tools.compile(PROGRAM, search)
        program = tools.link([main], search, "-framework", "TensorFlowLiteC", cxx=True)
        (binary,) = facts.read(program.read_bytes())
    assert binary.system == targets.named(name).slices[0].platform
    assert all(library.startswith("/usr/lib/") for library in binary.needed)
    assert "TfLiteInterpreterInvoke" in binary.exports


def test_the_ios_frameworks_are_static_and_the_macs_stays_dynamic(example, cli):
    for name in ios.TARGETS:
        ios.build(example, "dist", name, USES_STAT)
    mobile.apple(example, "dist", "macos-arm64")
    assert cli("package", "apple").code == 0
    assert cli("audit", "--json", ZIP).json()["findings"] == []
    archive.unpack_trusted_zip(ZIP, Path())
    for name in ios.TARGETS:
        assert_a_program_links(name)
        info = plistlib.loads((framework(name) / "Info.plist").read_bytes())
        assert info["MinimumOSVersion"] == "100.0"
        assert 'link "c++"' in (framework(name) / "Modules/module.modulemap").read_text()
        privacy = (framework(name) / "PrivacyInfo.xcprivacy").read_text()
        assert ("FileTimestamp" in privacy, "SystemBootTime" in privacy) == (True, False)
    (mac,) = Path(ZIP.stem).glob("macos-*/*/Versions/A/TensorFlowLiteC")
    assert facts.read(mac.read_bytes())[0].signature == "valid"
    assert '[.iOS("13.0"), .macOS("11.0")]' in ZIP.with_name("Package.swift").read_text()


@pytest.mark.parametrize(
    ("code", "rule"),
    [(binaries.C_API, "missing-exports"), (USES_STAT + "int xnn_count = 1;", "leaked-exports")],
)
def test_an_archive_that_is_not_what_its_manifest_says_is_not_packed(example, cli, code, rule):
    built = ios.build(example, "dist", "ios-arm64", USES_STAT)
    builds.replace_file(built, f"lib/{targets.STATIC_LIBRARY}", ios.archive("ios-arm64", code))
    assert f"[{rule}]" in cli("package", "apple").err


def test_a_dylib_of_ours_with_zigs_layout_is_not_packed(example, cli):
    built = ios.build(example, "dist", "ios-arm64")
    with ios.tools("ios-arm64") as tools:
        raw = tools.library(binaries.C_API).read_bytes()
    builds.replace_file(built, "lib/libtensorflowlite_c.dylib", raw)
    result = cli("package", "c")
    assert (result.code, "[dylib-layout]" in result.err) == (1, True)


def test_builds_with_xcode_and_without_do_not_share_a_framework(example, cli):
    ios.build(example, "dist", "ios-arm64")
    mobile.apple(example, "dist", "ios-simulator-arm64")
    result = cli("package", "apple")
    assert (result.code, "ios-arm64 was built without Xcode" in result.err) == (1, True)


def test_unity_does_not_embed_it_and_the_audit_reads_what_it_defines(example, cli):
    ios.build(example, "dist", "ios-arm64")
    assert cli("package", "unity").code == 0
    package = unity.unpack(Path("dist"))
    plugin = package / "Plugins/iOS/TensorFlowLiteC.framework"
    assert facts.is_static_library((plugin / "TensorFlowLiteC").read_bytes())
    assert "AddToEmbeddedBinaries: false" in Path(f"{plugin}.meta").read_text()
    with (package / "Runtime/Interpreter.cs").open("a") as script:
        script.write('[DllImport("__Internal")] static extern void TfLiteAbsent();')
    (finding,) = cli("audit", "--json", package).json()["findings"]
    assert "On ios, its plug-in lacks TfLiteAbsent" in finding["message"]


def test_a_refresh_says_when_the_framework_changes_its_kind(example):
    static = ios.build(example, "zig", "ios-arm64")
    dynamic = mobile.apple(example, "xcode", "ios-arm64")

    def warnings(built):
        return " ".join(refresh.update(Path("Plugins"), {built: manifest.read(built)}, None)[1])

    assert warnings(dynamic) == ""
    assert "is static: in Unity, untick" in warnings(static)
    shutil.rmtree("Plugins")
    assert warnings(static) == ""
    assert "is dynamic: in Unity, tick" in warnings(dynamic)


@pytest.mark.slow
def test_the_real_runtime(cli, without_xcode):
    models = (resources.EXAMPLE_MODEL, resources.EXAMPLE_MODEL.with_name("dense.tflite"))
    listed = {*zig_ios.sdk().c_library.symbols(), *zig_ios.sdk().cxx_library.symbols()}
    for name in ios.TARGETS:
        built = builds.build("dist", *models, target=name)
        assert "zig-ios" in manifest.read(built).toolchain
        (static,) = static_facts((built / "lib" / targets.STATIC_LIBRARY).read_bytes())
        assert {f"_{symbol}" for symbol in static.imports} - listed == set()
        assert {"memcpy", "expf", "_Znwm"} <= static.imports
    assert cli("package", "apple", "unity", "c").code == 0
    assert cli("audit", "--json", "dist").json()["findings"] == []
    archive.unpack_trusted_zip(ZIP, Path())
    for name in ios.TARGETS:
        assert_a_program_links(name)


@pytest.mark.slow
def test_a_custom_op_that_needs_another_import_is_sent_to_xcode(cli, without_xcode):
    files.put(Path("user.c"), CUSTOM_OP.encode())
    Path("litesmith.toml").write_text(
        '[custom-ops.User]\nsources = ["user.c"]\nfunction = "register_user"'
    )
    graph = graphs.Graph()
    graph.op("User", [graph.input()], graph.output(), custom=True)
    graph.save(Path("m.tflite"))
    result = cli("build", "--target", "ios-arm64", "--model", "m.tflite")
    assert (result.code, "undefined symbol: _getpwnam" in result.err) == (1, True)
    assert "a Mac with Xcode" in result.err
