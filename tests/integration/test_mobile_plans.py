"""Android and iOS cannot be built here, so their plans are held to those of Linux and macOS."""

import subprocess
import sys

import pytest

from litesmith import toolchain
from litesmith.compile.interface import Interface
from litesmith.compile.linking import link
from litesmith.compile.objects import closure
from litesmith.compile.objects.compiler import Compiler, CompileRequest
from litesmith.core import catalog, kernel_sets, opset, targets
from litesmith.core.settings import Settings
from litesmith.platforms import drivers
from litesmith.stages import plan
from litesmith.system.cache import Cache
from litesmith.toolchain.ninja import Ninja
from tests.support import sdks, sources

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The stand-ins are scripts")

NEAREST = {
    "android-arm64-v8a": "linux-aarch64",
    "android-armeabi-v7a": "linux-armv7",
    "android-x86": "linux-x86_64",
    "android-x86_64": "linux-x86_64",
    "ios-arm64": "macos-arm64",
    "ios-simulator-arm64": "macos-arm64",
    "ios-simulator-x86_64": "macos-x86_64",
}
HARDENING = {"-fstack-protector-strong", "-D_FORTIFY_SOURCE=2", "-D__BIONIC_NO_PAGE_SIZE_MACRO"}
HARDENING |= {"-funwind-tables", "-fasynchronous-unwind-tables"}
OWN_LIBCXX = {"-fvisibility-global-new-delete=force-hidden"}  # iOS uses the system's instead.


@pytest.fixture
def compiler_for(tmp_path, monkeypatch):
    cache = Cache.default()
    sdks.xcode(tmp_path / "xcode", monkeypatch)
    tools, settings = toolchain.find(), Settings(ndk=str(sdks.android_ndk(tmp_path / "ndk")))
    ninja = Ninja(cache, tools, 1, tmp_path / "log", lambda *_: None)
    trees, known = sources.trees("jni"), catalog.pinned()

    def make(name):
        (build,) = plan.builds(Settings(targets=(name,), jni=name.startswith("linux")))
        target, ops = build.target.slices[0], opset.runtime_ops(known)
        found = {target: drivers.find(target, tools, settings, cache)}
        return Compiler(
            CompileRequest(target, build.features, known, ops, True, trees, ninja, found)
        )

    with cache.locked():
        yield make


def options(compiler, file):
    """Without the compiler's own way to name the target and the CPU."""
    words = compiler.step(file).arguments
    return {
        *words[
            len(compiler.driver.command(compiler.ninja, cxx=True, cpu=compiler.cpu_flags(file))) :
        ]
    }


@pytest.mark.parametrize("name", NEAREST)
def test_the_plan_differs_from_the_nearest_working_one_only_so(name, compiler_for):
    mobile, desktop = compiler_for(name), compiler_for(NEAREST[name])
    target = mobile.target
    assert all(
        (mobile.ninja.cache.root / mobile.location(f"{f.source}/{f.name}")).is_file()
        for f in mobile.files
    )

    # Each logs to its system's log, and on Android cpuinfo reads the chip's name from properties.
    added = {f"tensorflow/lite/minimal_logging_{target.system}.cc"}
    if target.system == "ios":
        added.add("stubs/no_signposts.cc")  # In place of the runtime's only Objective-C.
    if target.system == "android" and "x86" not in target.arch:
        added.add("src/arm/android/properties.c")
    assert {file.name for file in mobile.files.keys() - desktop.files.keys()} == added
    removed = {file.name for file in desktop.files.keys() - mobile.files.keys()}
    our_kernels = {n for s in kernel_sets.known() if s.arch == "x86_64" for n in s.files}
    only_64_bit = our_kernels if target.arch == "x86" else set()
    assert removed == {"tensorflow/lite/minimal_logging_default.cc", *only_64_bit}

    more, fewer = set(), set()
    for file in mobile.files.keys() & desktop.files.keys():
        assert mobile.cpu_flags(file) == desktop.cpu_flags(file)
        more |= options(mobile, file) - options(desktop, file)
        fewer |= options(desktop, file) - options(mobile, file)
    # XNNPACK has these for 64-bit x86 only.
    narrow = ["AVX512AMX", "ASSEMBLY"] if target.arch == "x86" else []
    assert more == (HARDENING if target.system == "android" else set()) | {
        f"-DXNN_ENABLE_{n}=0" for n in narrow
    }
    assert fewer == (OWN_LIBCXX if target.system == "ios" else set()) | {
        "-Werror",  # Only zig's version is pinned.
        *(f"-DXNN_ENABLE_{n}=1" for n in narrow),
    }


@pytest.mark.parametrize("name", NEAREST)
def test_a_real_clang_takes_its_commands(name, compiler_for):
    compiler = compiler_for(name)
    ninja, zig = compiler.ninja, toolchain.find().zig
    library = link.library(
        compiler, [], Interface((), {}, ("TfLiteVersion",)), compiler.target.library
    )
    said = subprocess.run(
        [zig, "clang", "-###", *library.arguments],
        cwd=ninja.cache.root,
        capture_output=True,
        text=True,
    )
    assert said.returncode == 0, said.stderr
    assert ("max-page-size=16384" in said.stderr) == (compiler.target.system == "android")
    platform_files = [
        f for f in compiler.files if f.source == "cpuinfo" and f.name.endswith("init.c")
    ]
    ninja.run([compiler.step(file) for file in platform_files], again=True)


def test_the_profiler_that_ios_asks_for_is_defined(compiler_for):
    compiler = compiler_for("ios-arm64")
    wanted = "_ZN6tflite9profiling27MaybeCreatePlatformProfilerEv"
    objects = closure.resolve(compiler, [], [wanted], compiler.step)
    assert "stubs/no_signposts.cc" in {item.file.name for item in objects}


def test_every_mobile_target_is_covered():
    assert NEAREST.keys() == {
        name for name, target in targets.known().items() if target.os.is_mobile
    }


@pytest.mark.parametrize(
    ("target", "cause"), [("linux-x86_64", "--engine bazel"), ("windows-x86_64", "cannot be built")]
)
def test_flex_is_planned_only_where_it_can_work(cli, target, cause):
    result = cli("plan", "--target", target, "--delegate", "flex")
    assert (result.code, cause in result.err) == (2, True)
