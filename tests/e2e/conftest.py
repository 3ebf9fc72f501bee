import shutil

import filelock
import pytest

from litesmith.core import targets
from litesmith.system import resources
from tests.support import adb as fake_adb
from tests.support import builds, ssh


@pytest.fixture(scope="session")
def made_once(request, tmp_path_factory):
    """Has one of pytest's processes fill a folder, and gives each of them a copy of its own."""
    base = tmp_path_factory.getbasetemp()
    common = base.parent if hasattr(request.config, "workerinput") else base

    def copy_of(name, fill):
        original, done = common / name, common / f"{name}.done"
        with filelock.FileLock(common / f"{name}.lock"):
            if not done.exists():
                fill(original)
                done.touch()
        return shutil.copytree(original, tmp_path_factory.mktemp("copy") / name)

    return copy_of


@pytest.fixture(scope="session")
def example(made_once):
    """The README's build."""
    out = made_once("dist é", lambda out: builds.build(out, resources.EXAMPLE_MODEL))
    return out / targets.host().name


@pytest.fixture(scope="session")
def runnable(models, listed):
    names = (name for name, known in listed.items() if known["runs_on_ai_edge_litert_2_4_1"])
    return {name: models / f"{name}.tflite" for name in names}


@pytest.fixture(scope="session")
def recorded(runnable, made_once):
    """The reference's outputs for every public model that it can run."""
    return made_once("recorded", lambda folder: builds.record(folder, *runnable.values()))


@pytest.fixture(scope="session")
def full(made_once):
    return made_once("full", builds.build) / targets.host().name


@pytest.fixture
def adb(need, tmp_path, monkeypatch):
    with fake_adb.server(need("adb"), tmp_path / "phones", monkeypatch) as server:
        yield server


@pytest.fixture
def board(need):
    need("ssh")
    with ssh.board(shutil.which("sshd", path="/usr/sbin") or need("sshd")) as running:
        yield running
