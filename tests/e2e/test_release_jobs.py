"""The steps between a workflow's jobs: attaching optional delegates, and the summary."""

from pathlib import Path

import msgspec
import pytest

from litesmith.core import manifest
from litesmith.system import files
from tests.support import builds, ios, mobile

METAL = "libtensorflowlite_metal_delegate.dylib"
HEADER = "include/tensorflow/lite/delegates/gpu/metal_delegate.h"
CODE = "void TFLGpuDelegateCreate(void) {}"
SETTINGS = """
[release]
targets = ["macos-arm64", "ios-arm64", "linux-x86_64"]
never-run = ["ios-arm64"]
optional-delegates = ["metal", "coreml"]
"""


@pytest.fixture(autouse=True)
def settings():
    Path("litesmith.toml").write_text(SETTINGS)


@pytest.fixture
def with_metal(example):
    """What the job that runs Bazel leaves. Its runtime is not the release's."""
    extra = {METAL: mobile.dylib("macos-arm64", CODE)}
    other = f"{mobile.binaries.C_API}int TfLiteOther;"
    folder = mobile.apple(example, "optional/metal", "macos-arm64", other, extra)
    files.put(folder / HEADER, b"// Metal")
    with (folder / manifest.NOTICES).open("a") as notices:
        notices.write(f"\n{manifest.NOTICES_RULE}\nbazel/zed\n\nZed's licence\n")
    stored = manifest.read(folder)
    listed = [manifest.describe(folder, name) for name in (HEADER, *(f.path for f in stored.files))]
    zed = manifest.Source("bazel/zed", "", "", "", "bazel", "", pinned=False)
    changes = {"files": listed, "sources": (*stored.sources, zed), "delegates": ("metal",)}
    manifest.write(folder, msgspec.structs.replace(stored, **changes))
    return folder


def test_each_optional_delegate_gets_a_job_and_the_releases_own_builds_need_no_bazel(cli):
    plan = cli("plan", "--release", "--json").json()
    assert {(b["builder"], *b["delegates"]) for b in plan["builds"]} == {("ubuntu-24.04",)}
    assert [(b["target"], *b["delegates"], b["builder"]) for b in plan["optional"]] == [
        ("macos-arm64", "metal", "macos-15"),
        ("ios-arm64", "metal", "macos-15"),
        ("ios-arm64", "coreml", "macos-15"),
    ]
    Path("litesmith.toml").write_text(SETTINGS.replace("coreml", "gpu"))
    refused = cli("plan", "--release", "--json")
    assert (refused.code, "cannot be optional" in refused.err) == (2, True)


def test_only_the_delegate_is_attached(cli, example, with_metal):
    built = mobile.apple(example, "dist", "macos-arm64")
    ios.build(example, "dist", "ios-arm64")
    runtime = builds.library(built).read_bytes()
    for _ in range(2):
        assert cli("release", "attach").out == "Attached the Metal delegate for macos-arm64.\n"
    stored = manifest.read(built)
    assert builds.library(built).read_bytes() == runtime
    assert (stored.delegates, [*stored.companions]) == (("metal",), [METAL])
    assert stored.sources[-1].name == "bazel/zed"
    assert (built / manifest.NOTICES).read_text(encoding="utf-8").count("Zed's licence") == 1
    assert cli("package", "c", "apple").code == 0


@pytest.mark.parametrize("fault", ["damaged", "for another CPU"])
def test_a_bad_delegate_is_left_out_and_stops_nothing(cli, example, with_metal, fault):
    built = mobile.apple(example, "dist", "macos-arm64")
    before = manifest.read(built)
    if fault == "damaged":
        (with_metal / "lib" / METAL).write_bytes(b"")
    else:
        builds.replace_file(with_metal, f"lib/{METAL}", mobile.dylib("macos-x86_64", CODE))
    outcome = cli("release", "attach")
    assert (outcome.code, "for macos-arm64 is left out" in outcome.err) == (0, True)
    assert (manifest.read(built), (built / "lib" / METAL).exists()) == (before, False)


def test_the_summary_names_every_failure_with_its_cause(cli, example):
    files.put(Path("logs/macos-arm64.build.log"), b"Compiling\n::error::No space%0AFree 5%25.\nnox")
    files.put(Path("logs/ios-arm64.build.log"), b"::error::Of an earlier attempt")
    files.put(Path("logs/ios-arm64.prove.log"), b"cibuildwheel: \xff broke\n")
    outcome = cli("release", "summary")
    assert outcome.code == 1
    assert outcome.err.splitlines()[:-1] == [
        "error: 3 of 3 targets failed.",
        "macos-arm64 did not build:",
        "    No space",
        "    Free 5%.",
        "ios-arm64 was built, and failed its proof or its wheel:",
        "    cibuildwheel: \ufffd broke",
        "linux-x86_64 is missing, and left no log. See its jobs.",
    ]
    Path("litesmith.toml").write_text(SETTINGS.replace(', "linux-x86_64"', ""))
    mobile.apple(example, "dist", "macos-arm64")
    ios.build(example, "dist", "ios-arm64")
    outcome = cli("release", "summary")
    assert (outcome.code, outcome.err.count("The release goes on without it")) == (0, 3)
