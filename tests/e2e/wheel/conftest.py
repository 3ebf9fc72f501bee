import importlib
import sys
import zipfile

import pytest

from litesmith.cli import main


@pytest.fixture(scope="session")
def wheel(full):
    assert main(["package", "wheel", "--out", str(full)]) == 0
    return next((full.parent / "packages").glob("*.whl"))


@pytest.fixture(scope="session")
def ours(wheel, tmp_path_factory):
    """`litesmith_runtime.interpreter`, from the full runtime's wheel."""
    folder = tmp_path_factory.mktemp("site é")
    with zipfile.ZipFile(wheel) as packed:
        packed.extractall(folder)
    sys.path.append(str(folder))
    yield importlib.import_module("litesmith_runtime.interpreter")
    sys.path.remove(str(folder))


@pytest.fixture(scope="session")
def theirs():
    return importlib.import_module("ai_edge_litert.interpreter")
