import contextlib
import json
import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from litesmith.cli import main
from litesmith.system.cache import Cache
from tests.support import sources

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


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
        for name in (
            "GITHUB_ACTIONS",
            "GITHUB_STEP_SUMMARY",
        ):  # Nor report to the job that runs them.
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        # Whether a command had to wait depends on what other tests were doing.
        return Outcome(code, out, re.sub(r"Waiting for another Litesmith.*\n", "", err))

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
