"""The Bazel engine, with real Bazel, on a small workspace that has upstream's labels."""

import shutil
from pathlib import Path

import lief
import pytest

from litesmith import delegates, toolchain
from litesmith.binaries import macho
from litesmith.compile import bazel
from litesmith.core import manifest, targets
from litesmith.core.settings import Settings
from litesmith.platforms import facts
from litesmith.platforms.drivers import ndk
from litesmith.system import archive, files, resources
from litesmith.system.cache import Cache
from litesmith.system.errors import BuildError
from tests.support import archives, binaries, builds, mobile, origins, sdks

pytestmark = pytest.mark.slow

# It needs none of Bazel's own rule sets, so that Bazel downloads nothing.
RULE = """
def _copy(context):
    output = context.actions.declare_file("made/" + context.attr.output)
    source = context.file.source if "cpu" not in context.var else [
        file for file in context.files.sources if file.basename == context.var["cpu"]][0]
    context.actions.run_shell(
        inputs = [source], outputs = [output], arguments = [source.path, output.path],
        command = 'test -s "$1" && cp "$1" "$2"')
    return DefaultInfo(files = depset([output]))

copy = rule(_copy, attrs = {
    "output": attr.string(),
    "source": attr.label(allow_single_file = True),
    "sources": attr.label_list(allow_files = True),
})
"""
FLEX_MACRO = """
load("//:copy.bzl", "copy")
def tflite_flex_jni_library(name, models):
    name = "libtensorflowlite_flex_jni.so"
    copy(name = name, output = name, source = models[-1])
"""
# Bazel finds the archive in --distdir.
WORKSPACE = """
load("@bazel_tools//tools/build_defs/repo:http.bzl", "http_archive")
local_repository(name = "build_bazel_apple_support", path = "apple")
http_archive(name = "zed", urls = ["https://127.0.0.1:1/zed.tar.gz"], sha256 = "{sha256}")
"""
SETTINGS = """
common --noenable_bzlmod --repository_disable_download
common:monolithic --define monolithic=1
common:android_arm64 --define android=1
common:ios_arm64 --define ios=1
common:macos --define cpu=intel
common:macos_arm64 --define cpu=arm
"""


@pytest.fixture
def checkout(need, tmp_path, monkeypatch):
    if (java := Path(need("bazel")).parents[1] / "lib" / "jvm").is_dir():
        monkeypatch.setenv("JAVA_HOME", str(java))  # conda-forge's needs the JDK beside it.
    root = Path(origins.unpatched_copy(Cache.default(), "tensorflow", tmp_path / "tensor flow"))
    files.put(root / "apple/WORKSPACE", b"")
    files.put(root / "apple/platforms/BUILD", b'platform(name = "darwin_x86_64")')
    dependency = {"BUILD": b'exports_files(["z.h"])', "z.h": b"", "COPYING": b"Zed's licence"}
    archive.write_tar_gz(tmp_path / "zed.tar.gz", dependency)
    (root / "WORKSPACE").write_text(WORKSPACE.format(sha256=files.sha256(tmp_path / "zed.tar.gz")))
    (root / "BUILD").touch()
    (root / "copy.bzl").write_text(RULE)
    (root / ".bazelrc").write_text(f"{SETTINGS}common --distdir={tmp_path}")
    return root


def provide(root, label, output, build="BUILD", **contents):
    package, _, name = label.removeprefix("//").partition(":")
    for file, content in contents.items():
        files.put(root / package / file, content)
    inputs = f"source = {next(iter(contents))!r}, sources = {[*contents, '@zed//:z.h']!r}"
    text = f'load("//:copy.bzl", "copy")\ncopy(name = {name!r}, output = {output!r}, {inputs})'
    files.put(root / package / build, text.encode())


def state(root):
    return {path: path.is_file() and files.sha256(path) for path in root.rglob("*")}


def test_the_core_is_proved_audited_and_packed_and_the_checkout_is_untouched(checkout, cli):
    ours = builds.library(builds.build("ours", resources.EXAMPLE_MODEL, flags=["--no-xnnpack"]))
    label = "//tensorflow/lite/c:tensorflowlite_c"
    provide(checkout, label, ours.name, library=ours.read_bytes())
    before = state(checkout)
    built = builds.build("dist", flags=["--engine", "bazel", "--tfpath", checkout])
    assert builds.library(built).read_bytes() == ours.read_bytes()
    assert (builds.outcomes(built), "bazel" in manifest.read(built).toolchain) == ({"agrees"}, True)
    (zed,) = (source for source in manifest.read(built).sources if source.origin == "bazel")
    assert (zed.name, zed.repository) == ("bazel/zed", "https://127.0.0.1:1/zed.tar.gz")
    assert "Zed's licence" in (built / manifest.NOTICES).read_text(encoding="utf-8")
    assert cli("package", "c").code == 0
    assert state(checkout) == before

    provide(checkout, label, ours.name, library=b"")
    before = state(checkout)
    failed = cli("build", "--engine", "bazel", "--delegate", "flex", "--tfpath", checkout)
    assert (failed.code, "Bazel failed" in failed.err) == (1, True)
    assert "flex" not in failed.err  # It stopped at the first failure.
    assert state(checkout) == before
    assert builds.library(built).read_bytes() == ours.read_bytes()


def test_metal_joins_a_universal_build(checkout, cli, tmp_path, monkeypatch):
    sdks.xcode(tmp_path / "xcode", monkeypatch)
    code = "void TFLGpuDelegateCreate(void) {}"
    images = {"intel": mobile.dylib("macos-x86_64", code), "arm": mobile.dylib("macos-arm64", code)}
    provide(
        checkout, "//tensorflow/lite/delegates/gpu:tensorflow_lite_gpu_dylib", "gpu.dylib", **images
    )
    (checkout / "tensorflow/lite/delegates/gpu/metal_delegate.h").write_text("// Metal")
    flags = ["--delegate", "metal", "--tfpath", checkout]
    built = builds.build("dist", resources.EXAMPLE_MODEL, flags=flags, target="macos-universal2")
    name = "libtensorflowlite_metal_delegate.dylib"
    joined = built / "lib" / name
    actual, expected = (
        lief.MachO.parse(joined),
        lief.MachO.parse(list(macho.joined([*images.values()]))),
    )
    for shipped, original in zip(actual, expected, strict=True):
        assert shipped.get_section("__text").content == original.get_section("__text").content
        assert shipped.get(lief.MachO.LoadCommand.TYPE.ID_DYLIB).name == f"@rpath/{name}"
    assert [binary.signature for binary in facts.read(joined.read_bytes())] == ["valid", "valid"]
    assert manifest.read(built).companions[name].exports == ("TFLGpuDelegateCreate",)
    assert cli("package", "c", "apple").code == 0


def test_a_framework_is_taken_from_its_zip_and_flex_gets_the_models(
    checkout, empty_cache, tmp_path
):
    image = binaries.library(binaries.IOS)
    packed = archives.zipped({"TensorFlowLiteCCoreML.framework/TensorFlowLiteCCoreML": image})
    provide(
        checkout,
        "//tensorflow/lite/ios:TensorFlowLiteCCoreML_framework",
        "a.zip",
        "BUILD.apple",
        zip=packed,
    )
    files.put(checkout / "tensorflow/lite/delegates/flex/BUILD", b"")
    files.put(checkout / "tensorflow/lite/delegates/flex/build_def.bzl", FLEX_MACRO.encode())
    settings = Settings(ndk=str(sdks.android_ndk(tmp_path / "ndk")))
    sdk = ndk.Ndk(
        *targets.named("android-arm64-v8a").slices, toolchain.find(), settings, empty_cache
    )
    made = {}
    with bazel.workspace(shutil.which("bazel"), checkout, empty_cache) as workspace:
        for part, name in (("coreml", "ios-arm64"), ("flex", "android-arm64-v8a")):
            (target,) = targets.named(name).slices
            products = delegates.by_name()[part].bazel_products
            (product,) = (product for product in products if target.system in product.systems)
            made[part] = workspace.build(product, target, sdk, [b"first", b"second"])[1]
    assert made == {"coreml": image, "flex": b"second"}


def test_the_copy_is_patched_and_only_the_pin_must_fit(need, empty_cache, tmp_path, monkeypatch):
    patch = "Why.\n\n--- a/a.cc\n+++ b/a.cc\n@@ -1 +1 @@\n-resize\n+Resize\n"
    files.put(tmp_path / "patches/tensorflow-bazel/fixes/0001-mend.patch", patch.encode())
    monkeypatch.setattr(resources, "PATCHES", tmp_path / "patches")
    files.put(Path("checkout/a.cc"), b"resize\n")
    for _ in range(2):
        with bazel.workspace(need("true"), Path("checkout"), empty_cache, is_pinned=True) as made:
            assert (made.root / "a.cc").read_text() == "Resize\n"
    assert Path("checkout/a.cc").read_text() == "resize\n"
    files.put(Path("checkout/a.cc"), b"mended upstream\n")
    with bazel.workspace(need("true"), Path("checkout"), empty_cache) as made:
        assert (made.root / "a.cc").read_text() == "mended upstream\n"
    with pytest.raises(BuildError, match="does not apply"):
        bazel.workspace(need("true"), Path("checkout"), empty_cache, is_pinned=True).__enter__()
