"""The static library links beside a program's own C++ libraries."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cmake
import pytest

from litesmith import toolchain
from litesmith.binaries import ar
from litesmith.cli import main
from litesmith.core import manifest, targets
from litesmith.platforms import symbols
from litesmith.run import launch
from litesmith.system import resources
from tests.support import builds

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the commands are for Linux")

EXAMPLE = Path(__file__).parents[2] / "examples" / "classify.cc"
# A program's own abseil and exceptions, and functions with the names of some inside the archive.
OWN_CODE = """
#include <stdexcept>
#include <string>
#include "absl/strings/str_cat.h"
extern "C" int xnn_initialize(void*) { __builtin_trap(); }
extern "C" int cpuinfo_initialize() { __builtin_trap(); }
static const std::string caught = [] {
  try { throw std::runtime_error(absl::StrCat("a", 1)); }
  catch (const std::exception& error) { return std::string(error.what()); }
}();
"""
PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(consumer CXX)
find_package(tensorflowlite_c QUIET COMPONENTS tensorflow-99.0)
if(tensorflowlite_c_FOUND)
  message(FATAL_ERROR "It was taken for TensorFlow 99")
endif()
find_package(tensorflowlite_c REQUIRED COMPONENTS tensorflow-2.16)
add_executable(classify "{EXAMPLE.as_posix()}")
target_link_libraries(classify PRIVATE tensorflowlite_c::static)
"""


def unpacked(out, model, target=None):
    built = builds.build(out, model, flags=["--static"], target=target)
    assert main(["package", "c", "--out", str(out)]) == 0
    shutil.unpack_archive(next(Path(out, "packages").iterdir()), Path(out, ".unpacked"))
    return built, next(Path(out, ".unpacked").iterdir()).resolve()


def options(need, prefix, *others):
    env = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    command = [need("pkg-config"), "--cflags", "--libs", "tensorflowlite_c_static", *others]
    return shlex.split(subprocess.check_output(command, env=env, text=True))


def cross_compiled(target, flags):
    command = [toolchain.find().zig, "c++", "-target", target.triple, "-Os", "-w", EXAMPLE]
    program = Path(target.program("classify")).resolve()
    subprocess.run([*command, *flags, "-o", program], check=True)
    return program


def visible(built):
    members = ar.members((built / "lib" / targets.STATIC_LIBRARY).read_bytes())
    return {name for member in members for name in symbols.of_image(member).defined}


def expected_class(built):
    given, scores = builds.first_case(built)
    Path("pixels").write_bytes(given.tobytes())
    return int(scores.argmax())


@pytest.fixture(scope="module")
def digits(example, tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("static"), resources.EXAMPLE_MODEL)


def test_it_is_proved_and_shows_only_the_c_api(digits):
    stored = manifest.read(digits[0])
    assert visible(digits[0]) == {*stored.exports}
    runs = {(run.model, run.outcome) for proof in stored.proofs for run in proof.runs}
    assert ("digits.tflite (static)", "agrees") in runs


def test_cmake_links_it_and_can_ask_for_a_tensorflow(need, digits):
    need("g++")
    Path("CMakeLists.txt").write_text(PROJECT)
    program = Path(cmake.CMAKE_BIN_DIR, "cmake")
    subprocess.run([program, "-B", "out", f"-DCMAKE_PREFIX_PATH={digits[1]}"], check=True)
    subprocess.run([program, "--build", "out"], check=True)
    wanted = expected_class(digits[0])
    assert (
        int(subprocess.check_output(["out/classify", resources.EXAMPLE_MODEL, "pixels"])) == wanted
    )


@pytest.mark.slow
def test_a_program_with_libstdcxx_and_abseil_classifies_the_photo(need, models):
    model = models / "mobilenet_v2_224_int8.tflite"
    _, prefix = unpacked("dist", model)
    Path("own.cc").write_text(OWN_CODE)
    command = [need("g++"), EXAMPLE, "own.cc", *options(need, prefix, "absl_strings")]
    subprocess.run([*command, "-static-libstdc++"], check=True)
    photo = models / "inputs" / "grace_hopper_224x224x3.u8"
    assert subprocess.check_output(["./a.out", model, photo]) == b"653\n"


@pytest.mark.slow
def test_a_windows_program_classifies_the_photo(need, models):
    need("wine")
    model = models / "mobilenet_v2_224_int8.tflite"
    _, prefix = unpacked("dist", model, "windows-x86_64")
    (target,) = targets.named("windows-x86_64").slices
    program = cross_compiled(target, options(need, prefix))
    shutil.copy(model, "model")
    shutil.copy(models / "inputs" / "grace_hopper_224x224x3.u8", "photo")
    wine = launch.find(target).available[0]
    assert int(wine.run(program, ["model", "photo"], []).stdout) == 653


@pytest.mark.slow
@pytest.mark.parametrize("name", ["windows-x86_64", "macos-arm64", "macos-x86_64"])
def test_a_cxx_program_links_it_on_another_system(need, name):
    built, prefix = unpacked("dist", resources.EXAMPLE_MODEL, name)
    public = {each for each in visible(built) if not each.startswith("litesmith_private_")}
    assert public == {*manifest.read(built).exports}
    (target,) = targets.named(name).slices
    program = cross_compiled(target, options(need, prefix))
    if target.system == "windows":
        need("wine")
        wine, wanted = launch.find(target).available[0], expected_class(built)
        shutil.copy(resources.EXAMPLE_MODEL, "model")
        assert int(wine.run(program, ["model", "pixels"], []).stdout) == wanted
        # And the same program, on the DLL.
        shutil.copy(builds.library(built), ".")
        shared = ["-I", prefix / "include", prefix / "lib" / targets.IMPORT_LIBRARY]
        program = cross_compiled(target, shared)
        assert int(wine.run(program, ["model", "pixels"], []).stdout) == wanted
