"""The wheel as a package: installed, renamed, and built the way that cibuildwheel builds it."""

import importlib.resources
import json
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from litesmith.core import targets
from litesmith.system import resources
from tests.support import binaries, builds, ios, mobile, wheels

SETTINGS = tomllib.loads((resources.BINDINGS / "python" / "pyproject.toml").read_text())
CIBUILDWHEEL = SETTINGS["tool"]["cibuildwheel"]


@pytest.fixture
def project(cli, example):
    assert cli("package", "wheel", "--out", example, "--project", "project").code == 0
    return Path("project").resolve()


def passes_the_test_command(python, project):
    words = [word.format(project=project) for word in shlex.split(CIBUILDWHEEL["test-command"])]
    done = subprocess.run([python, *words[1:]], capture_output=True, text=True, check=False)
    return done.stdout == "Ran 1 models, and 1 were compared.\n"


def test_the_full_wheel_is_publishable(wheel):
    wheels.assert_publishable(wheel, targets.host().name)
    assert wheels.pip_selects(wheel, wheels.PLATFORMS[targets.host().name][0], "3.14")
    members = zipfile.ZipFile(wheel).infolist()
    assert {member.date_time for member in members} == {(1980, 1, 1, 0, 0, 0)}
    names = [member.filename for member in members]
    assert "litesmith_runtime-0.0.0.dist-info/licenses/NOTICES.txt" in names
    assert not any(name.endswith((".tflite", ".h")) for name in names)


def test_cibuildwheels_build_and_test_commands(cli, example, project):
    """What it runs inside its containers, run here directly."""
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", "built", project], check=True
    )
    (built,) = Path("built").resolve().iterdir()
    builds.copy(example, Path("dist"))
    assert cli("package", "wheel").code == 0
    assert Path("dist", "packages", built.name).read_bytes() == built.read_bytes()
    assert cli("inspect", resources.EXAMPLE_MODEL, "--against", built).code == 0

    python = wheels.clean_environment(sys.executable, built)
    assert passes_the_test_command(python, project)
    stored = project / "checks" / "1.npz"
    with np.load(stored) as opened:
        arrays = dict(opened)
    arrays["out probabilities"] = arrays["out probabilities"].astype(int) + 13
    np.savez(stored, **arrays)
    assert not passes_the_test_command(python, project)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("version", "numpy"), [("3.9", "==1.19.3"), ("3.9", ">=2"), ("3.14", ">=2")]
)
def test_on_the_oldest_and_newest_python(need, wheel, project, version, numpy):
    create = [need("micromamba"), "create", "--yes", "--quiet", "--channel", "conda-forge"]
    subprocess.run([*create, "--prefix", Path("conda").resolve(), f"python={version}"], check=True)
    python = wheels.clean_environment(Path("conda/bin/python").resolve(), wheel, f"numpy{numpy}")
    assert passes_the_test_command(python, project)


def test_cibuildwheels_settings_are_valid():
    schema = importlib.resources.files("cibuildwheel") / "resources" / "cibuildwheel.schema.json"
    validator = jsonschema.Draft7Validator(json.loads(schema.read_text()))
    assert [error.message for error in validator.iter_errors(CIBUILDWHEEL)] == []
    assert not validator.is_valid(CIBUILDWHEEL | {"test-comand": ""})


@pytest.mark.parametrize(
    ("system", "machines"),
    [
        (
            "linux",
            "manylinux_x86_64 manylinux_aarch64 manylinux_armv7l "
            "musllinux_x86_64 musllinux_aarch64",
        ),
        ("macos", "macosx_x86_64 macosx_arm64 macosx_universal2"),
        ("windows", "win_amd64 win_arm64"),
    ],
)
def test_cibuildwheel_covers_every_target(project, system, machines):
    listed = wheels.module(
        "cibuildwheel", "--print-build-identifiers", "--platform", system, project
    )
    expected = {
        f"{python}-{machine}" for python in ("cp39", "cp314") for machine in machines.split()
    }
    assert {*listed.stdout.split()} == expected


@pytest.mark.parametrize("system", ["android", "ios"])
def test_cibuildwheel_builds_what_the_mobile_jobs_ask_for(project, system):
    listed = wheels.module(
        "cibuildwheel", "--print-build-identifiers", "--platform", system, project
    )
    jobs = (target.ci for target in targets.known().values())
    asked = {f"cp314-{system}_{job.cibw_archs}" for job in jobs if job.cibw_platform == system}
    assert {*listed.stdout.split()} == asked != set()


@pytest.mark.parametrize("system", ["android", "ios"])
def test_the_test_command_in_an_app(project, wheel, system):
    """An iOS app's build moves each `*.so` away, and leaves a `.fwork` file that ctypes follows."""
    for name in CIBUILDWHEEL[system]["test-sources"]:
        shutil.move(project / name, Path(name))
    zipfile.ZipFile(wheel).extractall()
    if system == "ios":
        (library,) = Path("litesmith_runtime/lib").iterdir()
        library.rename(library.with_suffix(".fwork"))
    command = [sys.executable, *shlex.split(CIBUILDWHEEL[system]["test-command"])[1:]]
    assert subprocess.check_output(command, text=True) == "Ran 1 models, and 1 were compared.\n"


@pytest.mark.parametrize("name", [n for n, t in targets.known().items() if t.os.is_mobile])
def test_a_mobile_wheel_has_the_tag_that_pip_looks_for(cli, example, name):
    code = f"{binaries.C_API}void TfLiteSmithCreate(void) {{}}"
    if name.startswith("ios"):
        ios.build(example, "dist", name, code)
    else:
        mobile.android(example, "dist", name.removeprefix("android-"), code)
    assert cli("package", "wheel").code == 0
    (built,) = Path("dist/packages").iterdir()
    assert built.name.endswith(f"-py3-none-{wheels.PLATFORMS[name][0]}.whl")
    assert wheels.pip_selects(built, wheels.PLATFORMS[name][-1], "3.14")
    suffixes = {Path(n).suffix for n in zipfile.ZipFile(built).namelist() if "/lib/" in n}
    assert suffixes == ({".so", ".xcprivacy"} if name == "ios-arm64" else {".so"})


@pytest.mark.parametrize(
    ("platform", "libc", "bits", "target"),
    [
        ("android-24-arm64_v8a", "", 64, "android-arm64-v8a"),
        ("android-24-x86_64", "", 64, "android-x86_64"),
        ("ios-13.0-arm64-iphoneos", "", 64, "ios-arm64"),
        ("ios-17.0-x86_64-iphonesimulator", "", 64, "ios-simulator-x86_64"),
        ("linux-x86_64", "", 64, "musllinux-x86_64"),
        ("linux-aarch64", "glibc", 64, "linux-aarch64"),
        ("linux-aarch64", "glibc", 32, "linux-armv7"),
        ("linux-armv8l", "glibc", 32, "linux-armv7"),
        ("macosx-11.0-arm64", "", 64, "macos-arm64"),
        ("macosx-10.9-universal2", "", 64, "macos-universal2"),
        ("win-amd64", "", 64, "windows-x86_64"),
        ("win-arm64", "", 64, "windows-arm64"),
    ],
)
def test_the_backend_knows_which_runtime_a_python_needs(monkeypatch, platform, libc, bits, target):
    backend = runpy.run_path(str(resources.BINDINGS / "python" / "backend.py"))
    with monkeypatch.context() as patch:
        patch.setattr("sysconfig.get_platform", lambda: platform)
        patch.setattr("platform.libc_ver", lambda: (libc, ""))
        patch.setattr("sys.maxsize", 2 ** (bits - 1) - 1)
        assert backend["this_target"]() == target


def test_the_backend_follows_cibuildwheel_across_windows_cpus(monkeypatch):
    backend = runpy.run_path(str(resources.BINDINGS / "python" / "backend.py"))
    monkeypatch.setenv("CIBUILDWHEEL_BUILD_IDENTIFIER", "cp39-win_arm64")
    assert backend["this_target"]() == "windows-arm64"
    with pytest.raises(backend["UnsupportedOperation"]):
        backend["build_sdist"](".")


def test_the_test_command_survives_a_space_in_the_path():
    assert len(shlex.split(CIBUILDWHEEL["test-command"].format(project="/a b"))) == 4


def test_it_can_take_the_place_of_tflite_runtime(cli):
    Path("litesmith.toml").write_text(
        'version = "2.22.0-rc.1"\n[package.wheel]\nname = "Acme.TFLite"\nmodule = "tflite_runtime"'
    )
    builds.build("dist", resources.EXAMPLE_MODEL)
    assert cli("package", "wheel").code == 0
    (built,) = Path("dist/packages").resolve().glob("acme_tflite-2.22.0rc1-py3-none-*.whl")
    program = (
        "import sys, tflite_runtime, tflite_runtime.interpreter as tflite;"
        "print(tflite_runtime.__version__, *tflite.Interpreter(sys.argv[1]).get_signature_list())"
    )
    command = [
        wheels.clean_environment(sys.executable, built),
        "-c",
        program,
        resources.EXAMPLE_MODEL,
    ]
    assert subprocess.check_output(command, text=True) == "2.22.0rc1 classify\n"


def test_a_name_that_cannot_be_imported_and_a_folder_in_use_are_refused(cli, example):
    Path("mine").mkdir()
    Path("mine/notes.txt").touch()
    assert "has other files" in cli("package", "wheel", "--out", example, "--project", "mine").err
    builds.copy(example, Path("dist"))
    Path("litesmith.toml").write_text('package.wheel.name = "3d"')
    assert "Set package.wheel.module" in cli("package", "wheel").err


def test_bench_times_the_wheel(cli, example):
    options = ["--out", example, "--wheel", "--rounds", "3", "--json"]
    ours, peer = cli("bench", resources.EXAMPLE_MODEL, *options).json()["measurements"]
    assert ours["runtime"].endswith("MB wheel)")
    assert builds.library(example).stat().st_size < ours["size"] < peer["size"]
