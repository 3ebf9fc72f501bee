"""Builds with the real NDK, which is downloaded. `.ci/start-device` gives them a system."""

import pytest

from litesmith.core import manifest
from litesmith.packages.android import aar
from litesmith.system import resources
from litesmith.verify import cases, tensor_file
from tests.support import builds

pytestmark = pytest.mark.ndk

MODELS = (resources.EXAMPLE_MODEL, resources.DENSE_EXAMPLE_MODEL)


def integer_outputs(built, recorded):
    """Floats may differ, since two compilers may fuse other operations."""
    with builds.program(built, recorded) as running:
        (case, _) = cases.read(recorded)
        assert running.execute(case).code == 0
        calls = tensor_file.read(running.program.with_name(case.file("outputs")))
    return [array.tolist() for call in calls for array in call.tensors.values()]


@pytest.mark.parametrize("name", aar.TARGETS)
def test_the_ndk_gives_zigs_outputs(name, tmp_path):
    flags = ["--download-ndk", "--accept-ndk-licence", "--require-run"]
    with_ndk = builds.build("ndk", *MODELS, flags=flags, target=name)
    with_zig = builds.build("zig", *MODELS, flags=flags[-1:], target=name)
    assert "ndk" in manifest.read(with_ndk).toolchain.keys() - manifest.read(with_zig).toolchain
    assert manifest.read(with_ndk).exports == manifest.read(with_zig).exports
    recorded = builds.record(tmp_path / "recorded", *MODELS)
    assert integer_outputs(with_ndk, recorded) == integer_outputs(with_zig, recorded) != []
