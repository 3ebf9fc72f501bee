"""The proof finds sizes for dynamic axes, and holds the library to the reference's refusals."""

import sys
from pathlib import Path

import numpy as np
import pytest

from litesmith.verify import tensor_file
from litesmith.verify.tensor_file import Call
from tests.support import builds, graphs
from tests.support.nets import Net


def audio_model(window=8):
    """Its stored length is 1, which its convolution cannot run on."""
    net = Net("float32")
    clip = net.input((1, 1, 1, 1), shapeSignature=[-1, 1, -1, 1])
    net.graph.outputs = [net.conv(clip, (1, window), (1, 1, 1, 16), channels=1)]
    return net.save(Path("audio.tflite"))


@pytest.fixture
def recorded():
    return builds.record(Path("cases").resolve(), audio_model())


def proved(built, recorded):
    (run,) = builds.run(built, recorded, resize=True)
    return run


def shapes(calls):
    return [(call.tensors["0"].shape, call.refused) for call in calls]


def test_sizes_that_work_are_found_and_several_are_compared(full, recorded):
    assert shapes(tensor_file.read(recorded / "1.inputs")) == [((1, 1, 8, 1), False)] * 2
    resized = shapes(tensor_file.read(recorded / "1.resized_inputs"))
    assert [shape for shape, refused in resized if not refused] == [
        (1, 1, 8, 1),
        (2, 1, 8, 1),
        (1, 1, 16, 1),
    ]
    run = proved(full, recorded)
    assert (run.outcome, run.delegated) == ("agrees", 1)
    assert run.detail.endswith("resized: 3 calls agree, 2 refused")


def test_running_on_what_the_reference_refuses_is_a_failure(full, recorded):
    inputs, expected = (recorded / f"1.resized_{kind}" for kind in ("inputs", "expected"))
    tensor_file.write(inputs, [Call("", tensor_file.read(inputs)[0].tensors, refused=True)])
    tensor_file.write(expected, [Call("", {}, refused=True)])
    run = proved(full, recorded)
    assert run.outcome == "failed"
    assert run.detail.startswith("it ran on '0' [1, 1, 8, 1], which the reference refuses")


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in runner is a script")
def test_a_crash_is_reported_with_its_shape_and_what_the_reference_did(full, recorded):
    built = builds.copy(full, Path("dist"))
    Path("real").write_bytes(builds.replace_runner(built, ""))
    Path("real").chmod(0o755)
    crash = "echo call 1; echo call 2; kill -SEGV $$"
    real = f"LD_LIBRARY_PATH=. exec '{Path('real').resolve()}' \"$@\""
    builds.replace_runner(built, f"case $2 in *resized*) {crash};; *) {real};; esac")
    detail = proved(built, recorded).detail
    assert detail.startswith("with the inputs '0' [1, 1, 1, 2], which the reference refuses:")
    assert detail.endswith("Ended by signal 11.")


def test_a_model_for_which_no_size_is_found_is_not_run_and_says_why(full):
    run = proved(full, builds.record(Path("cases").resolve(), audio_model(window=50_000)))
    assert run.outcome == "not run"
    assert "the reference refuses each size that was tried, as '0' [1, 1, 1, 1]" in run.detail


def test_the_runner_writes_to_no_output_that_a_resize_has_left_behind(full):
    graph = graphs.Graph()
    given, where = graph.input((1,), shapeSignature=[-1]), graph.output((1, 1), "int64")
    graph.op("WHERE", [given], where)  # Its size is known only in a run, and so is what follows.
    graph.op("SIGN", [given], graph.output((1,)))
    calls = [Call("", {"0": np.zeros(size, "float32")}) for size in (1 << 20, 1 << 23, 1 << 20)]
    with builds.program(full, Path()) as program:
        result, _ = program.execute_copy(graph.save, calls, ())
    assert result.code == 0, result.complaint()
