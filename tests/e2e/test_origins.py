"""A real build from each way to get sources, and from each way to install the tool."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from litesmith.core import manifest
from litesmith.sources import pins
from litesmith.system import files, resources
from litesmith.system.cache import OWN_FOLDER, Cache
from tests.support import builds, origins, sources

ROOT = Path(__file__).parents[2]
EXAMPLE = resources.EXAMPLE_MODEL


def origins_of(built):
    return {source.name: source.origin for source in manifest.read(built).sources}


def test_the_default_way_is_this_machines(example):
    assert {*origins_of(example).values()} <= {sources.store().chosen_route(), "bundle"}


@pytest.fixture
def without_sources(example, tmp_path, monkeypatch):
    """Moves to a cache that has the objects but no sources, and returns the old one.

    Objects are found by their sources' content, so a way that gives other files would compile
    them afresh. Copying them only saves time when it gives the same.
    """
    old = Cache.default()
    skipped = shutil.ignore_patterns("*.pch*", "link-*")
    with old.locked():  # Another test may be building.
        for name in ("objects/" + example.name, "zig", "generated"):
            shutil.copytree(old.root / name, tmp_path / "cache" / OWN_FOLDER / name, ignore=skipped)
    yield old, lambda: monkeypatch.setenv("LITESMITH_CACHE", str(tmp_path / "cache"))
    files.remove_tree(tmp_path / "cache")


def test_from_a_bundle(cli, example, without_sources):
    assert cli("sources", "--write-bundle", "slim.tar.gz").code == 0
    assert Path("slim.tar.gz").stat().st_size < 10_000_000
    without_sources[1]()
    built = builds.build("dist", EXAMPLE, flags=["--sources", "slim.tar.gz"])
    assert {*origins_of(built).values()} == {"bundle"}
    assert builds.library(built).read_bytes() == builds.library(example).read_bytes()


@pytest.mark.slow
def test_from_git(need, example, without_sources, tmp_path, monkeypatch):
    need("git")
    old, switch = without_sources
    local = [
        origins.repository(pin, origins.unpatched_copy(old, pin.name, tmp_path / "git" / pin.name))
        for pin in pins.load().needed_for(())
    ]
    origins.pin_to(monkeypatch, *local)
    switch()
    built = builds.build("dist", EXAMPLE, flags=["--sources", "git"])
    assert {*origins_of(built).values()} == {"git"}
    assert builds.library(built).read_bytes() == builds.library(example).read_bytes()


@pytest.mark.slow
def test_from_a_checkout_with_its_own_changes(example, tmp_path):
    checkout = origins.unpatched_copy(Cache.default(), "tensorflow", tmp_path / "my tensorflow")
    version = checkout / "tensorflow" / "tf_version.bzl"
    version.write_bytes(version.read_bytes().replace(b"2.22.0", b"2.21.3").replace(b"\n", b"\r\n"))
    before = {name: files.sha256(checkout / name) for name in files.walk(checkout)}
    built = builds.build("dist", EXAMPLE, flags=["--tfpath", checkout])
    assert {name: files.sha256(checkout / name) for name in files.walk(checkout)} == before
    assert (manifest.read(built).tensorflow, origins_of(built)["tensorflow"]) == (
        "2.21.3",
        "checkout",
    )
    assert [s.name for s in manifest.read(built).sources if not s.pinned] == ["tensorflow"]
    assert "from a local checkout" in (built / manifest.NOTICES).read_text(encoding="utf-8")
    assert b"2.21.3" in builds.library(built).read_bytes()
    assert builds.outcomes(built) == {"agrees"}


@pytest.mark.parametrize("way", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_the_installed_tool_does_the_same_job(need, example, tmp_path, way):
    need("git")
    clone = tmp_path / "clone"
    for name in origins.git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").split(
        "\n"
    ):
        if (ROOT / name).is_file():
            files.put(clone / name, (ROOT / name).read_bytes())
    if way == "wheel":  # By way of the sdist, as a release is made.
        subprocess.run([sys.executable, "-m", "build", "--outdir", "wheels", clone], check=True)
        address = next((tmp_path / "wheels").glob("*.whl")).as_uri()
    else:
        origins.commit_all(clone)
        address = f"git+{clone.as_uri()}"
    venv.create("env")
    scripts = Path("env", "Scripts" if sys.platform == "win32" else "bin").resolve()
    install = ["pip", "install", "--quiet", "--python", shutil.which("python", path=scripts)]
    subprocess.run([sys.executable, "-m", "uv", *install, f"litesmith @ {address}"], check=True)
    files.remove_tree(clone)

    shutil.copy(EXAMPLE, "mine.tflite")
    subprocess.run([scripts / "litesmith", "build", "--model", "mine.tflite"], check=True)
    built = Path("dist", example.name)
    assert builds.outcomes(built) == {"agrees"}
    assert builds.library(built).read_bytes() == builds.library(example).read_bytes()
    assert next(Path("env").rglob("litesmith/_data/examples/digits.tflite")).is_file()
    files.remove_tree(Path("env"))
