import importlib.metadata
import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from litesmith import delegates, packages
from litesmith.compile import bazel
from litesmith.core import targets
from litesmith.system import files
from tests.support import sdks
from tests.support.origins import commit_all

ROOT = Path(__file__).parents[2]
WITHOUT_A_REFERENCE = ("macos-15-intel", "windows-11-arm")  # Google has no wheel for these.


@pytest.fixture
def workflows(cli):
    """Ours, and the one that an app team gets."""
    shutil.copytree(ROOT / ".github", ".github")
    assert cli("init", "--github").code == 0
    commit_all(".")
    return sorted(Path(".github/workflows").iterdir())


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr
    return done.stdout


def test_the_linters_pass(workflows, need):
    run(need("actionlint"), *workflows)
    run(Path(sysconfig.get_path("scripts"), "zizmor"), "--offline", ".github")


def test_every_session_that_a_workflow_names_exists(workflows):
    listed = run(Path(sysconfig.get_path("scripts"), "nox"), "--list", cwd=ROOT)
    named = {name for path in workflows for name in re.findall(r" -s ([\w-]+)", path.read_text())}
    assert named
    assert named <= set(re.findall(r"(?m)^[*-] (\S+)", listed))


def test_the_plan_has_what_the_matrix_reads(workflows, cli):
    read = {
        key for path in workflows for key in re.findall(r"matrix\.build\.(\w+)", path.read_text())
    }
    plan = cli("plan", "--release", "--json", "--config", ROOT / "litesmith.toml").json()
    assert len(plan["builds"]) > 1
    assert all(read <= build.keys() for build in plan["builds"])
    assert all(yaml.safe_load(path.read_text())["permissions"] == {} for path in workflows)


COMMIT = "c" * 40


@pytest.mark.parametrize(
    ("origin", "address"),
    [
        (
            {"url": "https://me:secret@host.test/a.git", "vcs_info": {"commit_id": COMMIT}},
            f"git+https://host.test/a.git@{COMMIT}",
        ),
        (
            {"url": "ssh://git@host.test/a/b.git", "vcs_info": {"commit_id": COMMIT}},
            f"git+https://host.test/a/b.git@{COMMIT}",
        ),
        (
            {"url": "https://host.test/a.whl", "archive_info": {"hashes": {"sha256": "ab"}}},
            "https://host.test/a.whl#sha256=ab",
        ),
        ({"url": "file:///no/clone", "dir_info": {}}, ""),
        ({}, ""),  # From an index.
    ],
)
def test_the_workflow_gets_the_tool_where_the_user_did(cli, monkeypatch, origin, address):
    recorded = SimpleNamespace(read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr(importlib.metadata, "distribution", lambda _: recorded)
    outcome = cli("init", "--github")
    workflow = yaml.safe_load(Path(".github/workflows/litesmith.yml").read_text())
    assert workflow["env"]["LITESMITH"] == address
    assert ("Put its address in LITESMITH" in outcome.err) == (not address)
    runs = [step.get("run", "") for job in workflow["jobs"].values() for step in job["steps"]]
    assert all(" @ ${LITESMITH:?" in run for run in runs if "pip install" in run)


@given(
    chosen=st.sets(st.sampled_from(sorted(targets.known())), min_size=1, max_size=4),
    names=st.sets(st.sampled_from(sorted(delegates.by_name())), max_size=2),
    formats=st.sets(st.sampled_from(sorted(packages.by_name())), min_size=1),
    jni=st.booleans(),
    engine=st.sampled_from(["ninja", "ninja", "bazel"]),
    in_release=st.booleans(),
)
@example({"linux-x86_64", "macos-arm64"}, {"gpu"}, {"c"}, False, "ninja", False)
@example({"linux-x86_64", "windows-x86_64"}, set(), {"android"}, True, "ninja", False)
@example({"ios-arm64"}, set(), {"c"}, False, "bazel", False)
@example({"macos-x86_64"}, {"metal"}, {"c"}, False, "ninja", True)
@example({"macos-arm64"}, {"metal"}, {"unity"}, False, "ninja", True)
def test_each_job_can_build_what_the_plan_accepts(
    cli, chosen, names, formats, jni, engine, in_release
):
    own = f"targets = {sorted(chosen)}\ndelegates = {sorted(names)}\n"
    top = f'jni = {str(jni).lower()}\nengine = "{engine}"\n'
    release = f"[release]\npackages = {sorted(formats)}\nnever-run = ['ios-arm64']\n"
    Path("litesmith.toml").write_text(top + (release + own if in_release else own + release))
    whole = cli("plan", "--release", "--json")
    if whole.code:
        assert whole.code == 2
        return
    for build in whole.json()["builds"]:
        alone = cli("plan", "--release", "--json", "--target", build["target"])
        assert alone.json()["builds"] == [build]
        assert build["builder"] not in WITHOUT_A_REFERENCE
        for item in targets.named(build["target"]).slices:
            products = (delegates.by_name()[name].bazel_products for name in build["delegates"])
            needs_bazel = engine == "bazel" or any(products)
            if engine == "bazel":
                assert bazel.core_products(targets.named(build["target"]))
            if needs_bazel:
                assert item.name in bazel.table().slices
            if needs_bazel and item.system in ("ios", "macos", "windows"):
                assert build["builder"].startswith(item.system.replace("ios", "macos"))


def test_a_target_with_no_runner_is_proved_where_it_is_built(cli):
    Path("litesmith.toml").write_text(
        'targets = "linux-aarch64"\nrelease.no-runner = "Linux-aarch64"'
    )
    (build,) = cli("plan", "--release", "--json").json()["builds"]
    assert (build["runner"], build["cibw_archs"]) == (build["builder"], "")
    assert "qemu-user" in build["runner_packages"]


def test_a_release_that_needs_an_iphone_is_refused_before_anything_is_built(cli):
    Path("litesmith.toml").write_text('targets = ["ios-arm64", "ios-simulator-arm64"]')
    assert cli("plan").code == 0
    refused = cli("plan", "--release")
    assert (refused.code, 'Add "ios-arm64" to release.never-run' in refused.err) == (2, True)
    for excuse in ('never-run = "ios-arm64"', 'evidence = "inspected"'):
        Path("litesmith.toml").write_text(f'targets = "ios-arm64"\nrelease.{excuse}')
        assert cli("plan", "--release").code == 0


@pytest.mark.parametrize(("package", "archs"), [("wheel", "x86_64"), ("c", "")])
def test_cibuildwheel_runs_only_for_a_release_with_wheels(package, archs):
    for name in ("noxfile.py", "pyproject.toml"):
        shutil.copy(ROOT / name, name)
    Path("litesmith.toml").write_text(f'targets = "linux-x86_64"\nrelease.packages = "{package}"')
    scripts = sysconfig.get_path("scripts")
    env = {"GITHUB_OUTPUT": "outputs", "PATH": os.pathsep.join([scripts, os.environ["PATH"]])}
    run(Path(scripts, "nox"), "--no-venv", "--no-install", "-s", "ci-matrix", env=os.environ | env)
    outputs = dict(line.split("=", 1) for line in Path("outputs").read_text().splitlines())
    (build,) = json.loads(outputs["builds"])
    assert (build["cibw_archs"], outputs["optional"]) == (archs, "[]")


def test_our_release_has_every_delegate_that_the_unity_package_had(cli):
    plan = cli("plan", "--release", "--json", "--config", ROOT / "litesmith.toml").json()
    has = {build["target"]: {*build["delegates"]} for build in plan["builds"]}
    assert has["linux-x86_64"] == has["windows-x86_64"] == {"gpu"}
    assert has["android-arm64-v8a"] == {"gpu", "nnapi", "armnn"}
    assert (has["macos-arm64"], has["ios-arm64"]) == (set(), set())  # Bazel cannot block it.
    optional = {(build["target"], *build["delegates"]) for build in plan["optional"]}
    assert {("macos-arm64", "metal"), ("ios-arm64", "metal"), ("ios-arm64", "coreml")} < optional
    plain = cli("plan", "--json", "--config", ROOT / "litesmith.toml").json()
    assert plain["builds"][0]["delegates"] == []


@pytest.mark.parametrize(("abi", "bits"), [("arm64-v8a", "64"), ("armeabi-v7a", "")])
def test_an_arm_target_gets_its_c_library_from_a_system_image(need, tmp_path, abi, bits):
    names = [f"bin/linker{bits}", *(f"lib{bits}/lib{n}.so" for n in ("c", "c++", "dl", "log", "m"))]
    for name in names:
        files.put(Path("root", name), name.encode())
    image = Path(f"sdk/system-images/android-24/default/{abi}/system.img")
    image.parent.mkdir(parents=True)
    run(need("mke2fs"), "-t", "ext4", "-d", "root", image, "2M")
    for program in ("sdk/cmdline-tools/latest/bin/sdkmanager", "bin/sudo"):
        sdks.program(Path(program), "")
    env = {"ANDROID_HOME": "sdk", "RUNNER_TEMP": "temp", "GITHUB_ENV": "env"}
    env["PATH"] = os.pathsep.join([str(tmp_path / "bin"), os.environ["PATH"]])
    run(ROOT / ".ci/start-device", f"android-{abi}", env=env)
    assert Path("env").read_text() == "LITESMITH_ANDROID_SYSTEMS=temp/system\n"
    assert [Path("temp/system", name).read_text() for name in names] == names
