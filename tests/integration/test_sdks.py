import functools
import hashlib
import http.server
import subprocess
import sys
import threading
from pathlib import Path

import msgspec
import pytest

from litesmith import toolchain
from litesmith.core import targets
from litesmith.core.settings import Settings
from litesmith.platforms.drivers import ndk
from litesmith.system import archive, files
from litesmith.system.errors import BuildError, MissingToolError
from tests.support import sdks

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The stand-ins are scripts")


def driver(settings, cache):
    return ndk.Ndk(*targets.named("android-x86").slices, toolchain.find(), settings, cache)


@pytest.fixture(autouse=True)
def with_no_ndk(monkeypatch):
    for name in ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "ANDROID_HOME", "ANDROID_SDK_ROOT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def download(tmp_path, monkeypatch):
    """Settings for a mirror on loopback, whose zip is the pinned one."""
    pin, system = ndk.pinned(), targets.host_system()
    host = pin.hosts[system]
    binaries = f"android-ndk-{pin.release}/toolchains/llvm/prebuilt/{host.tag}/bin"
    members = {
        f"android-ndk-{pin.release}/source.properties": f"Pkg.Revision = {pin.revision}".encode(),
        f"{binaries}/clang-18": b"#!/bin/sh\necho clang",
    }
    # As in Google's, clang is a link to a program.
    content = archive.zipped(members, {f"{binaries}/clang": "clang-18"})
    content = content.replace(
        (0o100644 << 16).to_bytes(4, "little"), (0o100755 << 16).to_bytes(4, "little")
    )
    files.put(tmp_path / "mirror" / f"android-ndk-{pin.release}-{host.name}.zip", content)
    host = msgspec.structs.replace(host, sha1=hashlib.sha1(content).hexdigest(), size=len(content))
    monkeypatch.setattr(ndk, "pinned", lambda: msgspec.structs.replace(pin, hosts={system: host}))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        mirror = f"http://127.0.0.1:{server.server_port}"
        yield Settings(download_ndk=True, accept_ndk_licence=True, ndk_mirror=mirror)
        server.shutdown()


@pytest.mark.parametrize(
    ("flags", "code", "advice"),
    [
        (["--target", "android-x86", "--delegate", "flex"], 3, "sdkmanager"),
        (["--target", "android-x86", "--ndk", "."], 3, "is not an NDK"),
        (["--target", "android-x86", "--download-ndk"], 2, "--accept-ndk-licence"),
        (["--target", "android-x86", "--android-api", "19"], 2, "Choose 21 to"),
        (["--target", "ios-arm64", "--delegate", "coreml"], 3, "install Xcode"),
        (["--target", "macos-arm64", "--delegate", "metal"], 3, "install Xcode"),
        (["--target", "linux-x86_64", "--engine", "bazel"], 3, "Install Bazelisk"),
        (["--target", "musllinux-x86_64", "--engine", "bazel"], 2, "Leave out --engine"),
        (["--target", "linux-x86_64", "--delegate", "coreml"], 2, "It is for ios-arm64"),
    ],
)
def test_what_is_missing_is_reported_before_any_download(
    flags, code, advice, cli, empty_cache, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    outcome = cli("build", *flags)
    assert (outcome.code, advice in outcome.err) == (code, True), outcome.err
    assert files.walk(empty_cache.root) == []


def test_only_the_pinned_ndk_is_taken_from_the_environment(tmp_path, empty_cache, monkeypatch):
    root = sdks.android_ndk(tmp_path / "sdk" / "ndk" / ndk.pinned().revision)
    monkeypatch.setenv("ANDROID_HOME", str(tmp_path / "sdk"))
    assert ndk.find(ndk.pinned(), Settings(), empty_cache) == root
    (root / "source.properties").write_text("Pkg.Revision = 29.0.1")
    with pytest.raises(MissingToolError):
        ndk.find(ndk.pinned(), Settings(), empty_cache)
    assert driver(Settings(ndk=str(root)), empty_cache).versions == {"ndk": "29.0.1"}


def test_the_download_is_unpacked_with_its_links_and_found_again(download, empty_cache):
    found = driver(download, empty_cache)
    assert subprocess.check_output([found.compiler.path]) == b"clang\n"
    assert ndk.find(ndk.pinned(), Settings(), empty_cache) == found.root


def test_a_download_with_another_checksum_leaves_nothing(download, empty_cache):
    next(Path("mirror").iterdir()).write_bytes(b"other")
    with pytest.raises(BuildError, match="checksum"):
        ndk.find(ndk.pinned(), download, empty_cache)
    assert files.walk(empty_cache.root) in ([], ["lock"])
