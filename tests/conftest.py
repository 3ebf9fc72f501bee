import contextlib
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from litesmith.cli import main
from litesmith.system import console
from litesmith.system.cache import Cache
from tests.support import sources

END_TO_END = Path(__file__).with_name("e2e")
LOCKING_FIXTURES = {"trees", "compiler_for"}

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.option.loadscopereorder = False  # xdist would sort the files by their count of tests.


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Starts with a file that needs the full runtime, and then those that need no cache.

    One process holds the cache's lock for minutes while it downloads and compiles that runtime.
    The other would only wait if it needed the lock too.
    """
    first = next((item.path for item in items if "full" in item.fixturenames), None)
    locking = {
        item.path
        for item in items
        if item.path.is_relative_to(END_TO_END) or LOCKING_FIXTURES & {*item.fixturenames}
    }
    items.sort(key=lambda item: (item.path != first, item.path in locking))


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session", autouse=True)
def outside_the_checkout(tmp_path_factory):
    """Shared fixtures must not see the settings of the folder that pytest was started in."""
    with (
        contextlib.chdir(tmp_path_factory.mktemp("session")),
        pytest.MonkeyPatch.context() as patch,
    ):
        # Nor report to the job that runs them.
        for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory):
    """The machine's cache, from which this process takes no sign of what another is doing.

    Sources and objects are named after their content, and can be shared. A log or a rejected build
    is named after its target, so another's next build would replace it: those are kept here.
    """
    shared, own = Cache.default(), tmp_path_factory.mktemp("reports")
    real_area, real_status = Cache.area, console.status

    def area(cache, name):
        is_own = cache == shared and name in ("logs", "rejected")
        return own / name if is_own else real_area(cache, name)

    def status(text):
        if text != f"Waiting for another Litesmith that is using {shared.root}":
            real_status(text)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Cache, "area", area)
        patch.setattr(console, "status", status)
        yield shared


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LITESMITH_CACHE", str(tmp_path / "cache"))
    return Cache.default()


@pytest.fixture(scope="session")
def trees():
    """The real pinned sources, in the machine's own cache."""
    return sources.trees()


@pytest.fixture(scope="session")
def models():
    folder = os.environ.get("LITESMITH_TEST_MODELS")
    if not folder:
        pytest.skip("LITESMITH_TEST_MODELS does not name the folder of public models")
    return Path(folder)


@pytest.fixture(scope="session")
def listed(models):
    """What is known about each public model, by its name."""
    entries = json.loads((models / "manifest.json").read_text(encoding="utf-8"))["models"]
    return {entry["file"].removesuffix(".tflite"): entry for entry in entries}


@pytest.fixture(scope="session")
def need():
    """Finds a program. A missing one is a skip, except where .ci/run has installed them all."""

    def find(program):
        path = shutil.which(program)
        if path is None:
            required = os.environ.get("CI") and sys.platform == "linux"
            (pytest.fail if required else pytest.skip)(f"{program} is not installed")
        return path

    return find
