"""A library whose invoke does nothing passes no proof, under anyone's bounds."""

from pathlib import Path

import pytest

from litesmith.core import catalog
from litesmith.delegates.armnn import proof as armnn
from litesmith.delegates.gpu import proof as gpu
from litesmith.stages import prove
from litesmith.verify import cases, compare
from litesmith.verify.judging.bounds import Bounds
from litesmith.verify.judging.judge import Judge
from tests.support import builds, faults, graphs

INVOKE = "TfLiteStatus Subgraph::Invoke() {"
BOUNDS = {
    "CPU": Bounds(compare.EXACT),
    "another CPU": Bounds(compare.ROUNDING),
    "GPU at fp16": gpu.HALF_PRECISION,
    "CpuAcc": Bounds(armnn.COMPUTE_LIBRARY_ROUNDING, armnn.ONE_OP),
}


@pytest.fixture(scope="module")
def idle(full, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        faults.seed(patch, "subgraph.cc", INVOKE, f"{INVOKE} return kTfLiteOk;")
        patch.setattr(
            prove, "check", lambda folder, stored, *_, **__: (prove.record(folder, stored, []), [])
        )
        return builds.build(tmp_path_factory.mktemp("idle"))


def outcomes(built, recorded):
    """What becomes of each model under each kind of bounds."""
    found = {}
    with builds.program(built, recorded) as program:
        for case in cases.read(recorded):
            assert program.execute(case).code == 0
            for name, bounds in BOUNDS.items():
                judge = Judge(program, case, catalog.pinned(), bounds)
                found[case.model, name] = judge.judgement().outcome
    return found


def constant_model(value):
    graph = graphs.Graph()
    zeros = graph.op("MUL", [graph.input(), graph.constant([0])], graph.tensor())
    graph.op("ADD", [zeros, graph.constant([value])], graph.output())
    return graph.save(Path(f"always {value}.tflite"))


@pytest.mark.slow
def test_it_fails_every_public_model(idle, recorded):
    assert {
        key for key, outcome in outcomes(idle, recorded).items() if outcome != "failed"
    } == set()


@pytest.mark.slow
def test_it_fails_a_model_whose_output_is_constant(idle):
    recorded = builds.record(Path("cases").resolve(), constant_model(0), constant_model(1))
    assert set(outcomes(idle, recorded).values()) == {"failed"}


def test_a_right_library_is_not_said_to_agree_on_a_constant_model(full):
    (run,) = builds.run(full, builds.record(Path("cases").resolve(), constant_model(0)))
    assert run.outcome == "not compared"
    assert "Build with --sample" in run.detail
