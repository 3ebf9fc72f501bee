"""The NDK and Xcode cannot be installed here, so their commands are held to those of zig."""

import subprocess
import sys

import pytest

from litesmith import toolchain
from litesmith.compile.interface import Interface
from litesmith.compile.linking import link
from litesmith.compile.objects.compiler import Compiler, CompileRequest
from litesmith.core import catalog, opset, targets
from litesmith.core.settings import Settings
from litesmith.platforms import drivers
from litesmith.stages import plan
from litesmith.system.cache import Cache
from litesmith.toolchain.ninja import Ninja
from tests.support import sdks, sources

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The stand-ins are scripts")

MOBILE = [name for name, target in targets.known().items() if target.os.is_mobile]


@pytest.fixture
def compilers(tmp_path, monkeypatch):
    """Gives a target's compiler with its SDK, and the one with zig."""
    cache = Cache.default()
    sdks.xcode(tmp_path / "xcode", monkeypatch)
    tools, settings = toolchain.find(), Settings(ndk=str(sdks.android_ndk(tmp_path / "ndk")))
    ninja = Ninja(cache, tools, 1, tmp_path / "log", lambda *_: None)
    trees, known = sources.trees("jni"), catalog.pinned()

    def make(name):
        (build,) = plan.builds(Settings(targets=(name,)))
        target, ops = build.target.slices[0], opset.runtime_ops(known)
        for driver in target.os.drivers:
            found = {target: drivers.by_name()[driver](target, tools, settings, cache)}
            yield Compiler(
                CompileRequest(target, build.features, known, ops, True, trees, ninja, found)
            )

    with cache.locked():
        yield make


def options(compiler, file):
    """A file's options, without the compiler's own way to name the system and the CPU."""
    start = compiler.driver.command(
        compiler.ninja, cxx=not file.name.endswith((".c", ".S")), cpu=compiler.cpu_flags(file)
    )
    return {*compiler.step(file).arguments[len(start) :]}


@pytest.mark.parametrize("name", MOBILE)
def test_an_sdk_compiles_the_files_that_zig_does_with_the_same_flags(name, compilers):
    sdk, zig = compilers(name)
    assert sdk.files.keys() == zig.files.keys()
    assert f"tensorflow/lite/minimal_logging_{sdk.target.system}.cc" in {f.name for f in sdk.files}
    different = set()
    for file in sdk.files:
        different |= options(sdk, file) ^ options(zig, file)
    assert different - {"-Wno-#warnings"} == {"-Werror"}  # Only zig's version is pinned.


@pytest.mark.parametrize("name", MOBILE)
def test_a_real_clang_takes_an_sdks_link_command(name, compilers):
    sdk, _ = compilers(name)
    library = link.library(sdk, [], Interface((), {}, ("TfLiteVersion",)), sdk.target.library)
    command = [toolchain.find().zig, "clang", "-###", *library.arguments]
    said = subprocess.run(command, cwd=sdk.ninja.cache.root, capture_output=True, text=True)
    assert said.returncode == 0, said.stderr
    assert ("max-page-size=16384" in said.stderr) == (sdk.target.system == "android")


def test_no_armv7_file_is_compiled_for_a_cpu_without_neon(compilers):
    sdk, _ = compilers("android-armeabi-v7a")
    flags = {flag for file in sdk.files for flag in sdk.cpu_flags(file)}
    assert "-munaligned-access" in flags  # Upstream gives it to the kernels for Armv6.
    assert not {"-march=armv6", "-mfpu=vfp"} & flags


@pytest.mark.parametrize(
    ("target", "cause"), [("linux-x86_64", "--engine bazel"), ("windows-x86_64", "cannot be built")]
)
def test_flex_is_planned_only_where_it_can_work(cli, target, cause):
    result = cli("plan", "--target", target, "--delegate", "flex")
    assert (result.code, cause in result.err) == (2, True)
