"""A library that is tailored to one op in one type is as good as the full runtime."""

import dataclasses
from pathlib import Path

import pytest

from litesmith.compile.tailoring import pruning
from litesmith.core import catalog, manifest, opset, targets
from litesmith.run import launch
from litesmith.verify import cases, conformance, runner
from litesmith.verify.conformance import table
from tests.support import builds


def every_op_and_type():
    """The types that each op must have, by the op and the type of some conformance cases."""
    full = conformance.Suite(opset.runtime_ops(catalog.pinned()), catalog.pinned(), xnnpack=True)
    found = {}
    for node, kind in full.cases.values():
        needed = found.setdefault(f"{node.op} {kind}", {})
        for op, types in table.load().types_by_op(node, kind).items():
            needed.setdefault(op, set()).update(types)
    return found


OPS = every_op_and_type()


def op_file(types_by_op):
    lines = ["format = 1"]
    for op, types in types_by_op.items():
        section = "custom" if op in catalog.pinned().custom else "builtin"
        version = getattr(catalog.pinned(), section)[op].min_version
        lines.append(f'{section}."{op}" = {{ version = {version}, types = {sorted(types)} }}')
    Path("ops.toml").write_text("\n".join(lines))
    return "ops.toml"


def suite_on(built, recorded):
    """The bytes of a suite's outputs on a build, and the nodes that XNNPACK took."""
    suite = cases.suite(recorded)
    with builds.program(built, recorded) as program:
        result = program.execute(suite)
        assert (result.code, runner.missing_config_message(result)) == (0, ""), result.stderr
        return program.outputs_digest(suite), runner.nodes_taken_by(runner.XNNPACK_KERNEL, result)


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=() if n == "SUB int8" else pytest.mark.each_op) for n in sorted(OPS)],
)
def test_it_has_the_full_librarys_bits_and_delegated_nodes(full, name):
    built = builds.build("dist", flags=["--ops", op_file(OPS[name]), "--require-run"])
    op, kind = name.split()
    assert kind in manifest.read(built).conformance.covered[op]
    assert suite_on(built, built / "proof") == suite_on(full, built / "proof")


def test_a_config_that_is_cut_and_wanted_is_named_and_fails_the_build(cli, monkeypatch):
    rules = pruning.rules()
    monkeypatch.setitem(rules.families, "SUB", rules.families["SUB"] - {"vadd"})
    native = dataclasses.replace(launch.find(targets.host()), emulating=None)
    monkeypatch.setattr(launch, "find", lambda target: native)
    result = cli("build", "--ops", op_file(OPS["SUB int8"]))
    assert result.code == 1
    assert "XNNPACK needs its qs8_vadd kernels, which tailoring has cut" in result.err
