import sys
from pathlib import Path

import pytest

from tests.support import builds


@pytest.fixture(autouse=True)
def on_linux():
    if sys.platform != "linux":
        pytest.skip("the devices here run this machine's programs, and must be Linux")


@pytest.fixture
def built(example):
    return builds.copy(example, Path("dist"))
