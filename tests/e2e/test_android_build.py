"""Real builds for Android. They also run, given the folders of Android's own C library."""

import os
from pathlib import Path

import pytest

from litesmith import toolchain
from litesmith.core import manifest, targets
from litesmith.core.settings import Settings
from litesmith.packages.android import aar
from litesmith.platforms import drivers, facts
from litesmith.platforms.drivers import bionic
from litesmith.run import launch, qemu
from litesmith.system import files, resources
from litesmith.system.cache import Cache
from litesmith.system.errors import MissingToolError
from litesmith.toolchain.ninja import Ninja
from tests.support import binaries, builds

ARM64 = "android-arm64-v8a"
OP = """
#include "tensorflow/lite/c/common.h"
%s
TfLiteRegistration* register_mine(void) {
  static TfLiteRegistration kernel;
  %s;
  return &kernel;
}
"""
SETTINGS = f"""
targets = ["{ARM64}"]
models = ['{resources.EXAMPLE_MODEL}']
ops = ["ops.toml"]
custom-ops.Mine = {{ sources = ["op.c"], function = "register_mine" }}
"""
PROGRAM = r"""
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <stdexcept>
#include <thread>

extern "C" char* __cxa_demangle() { return nullptr; }  // As the runtime does.

thread_local std::string word = "main";

__attribute__((noinline)) void Smash(volatile char* text, int size) {
  for (int at = 0; at < size; ++at) text[at] = 1;
}

__attribute__((noinline)) void Overflow(char how, int size) {
  char text[16];
  if (how == 'f') std::memset(text, 1, size);
  Smash(text, how == 's' ? size : 0);
}

int main(int, char** words) {
  Overflow(words[1][0], std::atoi(words[2]));
  std::ostringstream said;
  std::thread([&] {
    try {
      throw std::runtime_error(word = "thread");
    } catch (const std::exception& error) {
      said << error.what() << ' ' << 1.5;
    }
  }).join();
  std::fprintf(stdout, "%s %s", said.str().c_str(), word.c_str());
}
"""

on_bionic = pytest.mark.skipif(
    qemu.ANDROID_SYSTEMS not in os.environ,
    reason=f"{qemu.ANDROID_SYSTEMS} names no copy of Android's C library, which no registry has",
)


def no_jdk():
    raise MissingToolError("There is no JDK.", "Install one.")


def test_a_library_is_built_with_pip_alone_and_packed_with_a_jdk(cli, need, monkeypatch):
    need("javac")
    build = ["build", "--target", ARM64, "--model", resources.EXAMPLE_MODEL, "--android-api", "24"]
    with monkeypatch.context() as patch:
        patch.delenv(qemu.ANDROID_SYSTEMS, raising=False)
        patch.setattr(toolchain, "find_jdk", no_jdk)
        refused = cli(*build, "--package", "android")
        assert (refused.code, Path("dist").exists()) == (3, False)
        result = cli(*build)
        assert result.code == 0, result.err
        assert result.err.startswith("warning: There is no JDK. Only packing needs it.")

    built = manifest.read(Path("dist", ARM64))
    assert (built.evidence, built.minimum_os) == ("inspected", "Android API 24")
    assert built.toolchain.keys() == {"zig", "ninja"}
    (library,) = facts.read(Path("dist", ARM64, "lib", targets.JNI_LIBRARY).read_bytes())
    assert (library.minimum_os, library.page_size, library.unhardened) == ((24,), 16384, ())
    allowed = {name for item in bionic.table().imports for name in item.names()}
    assert {"__stack_chk_fail", "__vsnprintf_chk", "memcpy"} <= library.imports <= allowed
    assert cli("package", "android", "c").code == 0
    assert cli("audit", "--json").json()["findings"] == []


@pytest.mark.parametrize(
    ("include", "statement", "name"),
    [
        ("#include <pwd.h>", "", "pwd.h"),
        ("#include <unistd.h>", "sysconf(_SC_ARG_MAX)", "_SC_ARG_MAX"),
        pytest.param("#include <stdlib.h>", "system(0)", "symbol: system", marks=pytest.mark.slow),
    ],
)
def test_an_op_that_needs_more_of_the_c_library_is_sent_to_the_ndk(cli, include, statement, name):
    Path("op.c").write_text(OP % (include, statement))
    Path("ops.toml").write_text("format = 1\ncustom.Mine = { version = 1, types = [] }")
    Path("litesmith.toml").write_text(SETTINGS)
    result = cli("build")
    assert (result.code, name in result.err, "--ndk" in result.err) == (1, True, True), result.err


@pytest.mark.parametrize(
    ("present", "cause"),
    [([], "has no bin/linker64"), (["bin/linker64", "lib64/x"], "lacks libc.so")],
)
def test_a_folder_that_is_no_android_system_is_refused(cli, monkeypatch, present, cause):
    for name in present:
        files.put(Path("phone", name), b"")
    monkeypatch.setenv(qemu.ANDROID_SYSTEMS, "phone")
    result = cli("targets")
    assert (result.code, cause in result.err) == (2, True)


def test_a_32_bit_system_is_not_started_where_its_process_ids_would_not_fit(need, monkeypatch):
    need("qemu-i386")
    image = binaries.library("x86-linux-android", binaries.C_API)
    for name in ("bin/linker", "lib/libc.so", "lib/libdl.so", "lib/liblog.so", "lib/libm.so"):
        files.put(Path("phone", name), image)
    monkeypatch.setenv(qemu.ANDROID_SYSTEMS, "phone")
    monkeypatch.setattr(qemu, "_PID_MAX", Path("pid_max"))
    (target,) = targets.named("android-x86").slices
    Path("pid_max").write_text("65536\n")
    assert launch.find(target).available
    Path("pid_max").write_text("4194304\n")
    found = launch.find(target)
    assert (found.available, "kernel.pid_max" in found.advice) == ([], True)


@pytest.mark.slow
@on_bionic
@pytest.mark.parametrize("name", aar.TARGETS)
def test_bionic_runs_our_cxx_library_and_stops_overflows(name, tmp_path):
    (target,), tools, cache = targets.named(name).slices, toolchain.find(), Cache.default()
    driver = drivers.find(target, tools, Settings(), cache)
    ninja = Ninja(cache, tools, 2, tmp_path / "log", lambda *_: None)
    with cache.locked():
        source = f"{ninja.generated({'main.cc': PROGRAM})}/main.cc"
        flags = [*bionic.table().support_flags.split(), "-c", source]
        step = ninja.step(target, "main-{}.o", [*driver.command(ninja, cxx=True), *flags])
        ninja.run([step])
        linked = driver.link(ninja, "main", ["-Wl,--gc-sections"], [step.output], cxx=True)
        ninja.link(linked)
        files.put(tmp_path / "main", ninja.path(linked).read_bytes())
    (tmp_path / "main").chmod(0o755)
    launchers = launch.find(target).available
    assert launchers
    for launcher in launchers:
        assert launcher.run(tmp_path / "main", [], ["f", "16"]).stdout == "thread 1.5 main"
        for how, said in (("fortified", "prevented"), ("stack protector", "stack corruption")):
            stopped = launcher.run(tmp_path / "main", [], [how, "24"])
            assert (stopped.code != 0, stopped.stdout) == (True, "")
            assert said in stopped.stderr or "API 23" in launcher.cpu  # That one only logs it.


@pytest.mark.slow
@on_bionic
@pytest.mark.parametrize("name", aar.TARGETS)
def test_the_public_models_agree_on_bionic(name, runnable):
    built = builds.build("dist", *runnable.values(), flags=["--static"], target=name)
    assert (manifest.read(built).evidence, builds.outcomes(built)) == ("emulated", {"agrees"})


@pytest.mark.slow
def test_the_delegates_compile_link_and_pack(cli, need):
    need("javac")
    flags = ["--delegate", "gpu", "--delegate", "nnapi"]
    built = builds.build("dist", resources.DENSE_EXAMPLE_MODEL, flags=flags, target=ARM64)
    assert "TfLiteNnapiDelegateCreate" in builds.exports(built)
    assert cli("package", "android", "unity").code == 0
    assert Path("dist/packages/tensorflow-lite-gpu.aar").exists()
