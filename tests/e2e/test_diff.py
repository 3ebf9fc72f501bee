from pathlib import Path

import msgspec
import pytest

from litesmith.core import manifest
from litesmith.core.opset import RegisteredOp
from litesmith.system import resources
from tests.support import builds, graphs

replace = msgspec.structs.replace


@pytest.fixture
def changed(example):
    """The manifest of a build that has lost an op and a type, and gained an op."""
    old = manifest.read(example)
    ops = {**old.ops.builtin, "TANH": RegisteredOp(1, 3, ("float32",))}
    del ops["SOFTMAX"]
    ops["CONV_2D"] = replace(ops["CONV_2D"], types=("int32",))
    sizes = {old.target: {**old.sizes[old.target], "op TANH": 1200}}
    own = {
        "exports": old.exports[1:],
        "evidence": "inspected",
        "minimum_os": "glibc 9",
        "sizes": sizes,
    }
    manifest.write(Path("new"), replace(old, ops=replace(old.ops, builtin=ops), **own))
    return Path("new")


def test_it_shows_each_kind_of_change(cli, example, changed):
    result = cli("diff", example, changed)
    lines = {" ".join(line.split()) for line in result.out.splitlines()}
    assert result.code == 0
    assert {
        "ops added TANH",
        "ops removed CONV_2D for int8, SOFTMAX",
        "evidence ran -> inspected",
        f"minimum os {manifest.read(example).minimum_os} -> glibc 9",
        f"exports removed {manifest.read(example).exports[0]}",
        "op TANH 0.0 -> 1.2 kB (+1,200 bytes)",
    } <= lines


def test_it_can_fail_for_any_loss_or_for_a_models(cli, example, changed):
    assert cli("diff", example, changed, "--check").code == 1
    assert (
        "It needs SOFTMAX" in cli("diff", example, changed, "--model", resources.EXAMPLE_MODEL).err
    )
    never_ran = graphs.one_op("NEG").save(Path("neg.tflite"))
    assert cli("diff", example, changed, "--model", never_ran).code == 0
    assert len(cli("diff", example, changed, "--json").json()["losses"]) == 2


def test_a_package_is_the_same_as_its_build(cli, example):
    builds.copy(example, Path("dist"))
    assert cli("package", "c").code == 0
    result = cli("diff", example, next(Path("dist/packages").iterdir()), "--check")
    assert (result.code, result.out) == (0, f"{example.name}: no difference\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (resources.EXAMPLE_MODEL.read_bytes(), "is a model, and not a"),
        (b"\x89PNG\0", "not a build"),
    ],
    ids=["model", "picture"],
)
def test_what_is_no_build_is_called_what_it_is(cli, example, content, message):
    Path("file.bytes").write_bytes(content)
    result = cli("diff", "file.bytes", example)
    assert (result.code, message in result.err) == (2, True)
