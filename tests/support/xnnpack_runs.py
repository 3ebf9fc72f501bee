"""Runs a graph on a build, natively or on an emulated CPU, and holds it to its right outputs."""

from contextlib import contextmanager
from pathlib import Path

import numpy as np

from litesmith.core import targets
from litesmith.verify import runner
from litesmith.verify.tensor_file import Call
from tests.support import builds, resizes


class Runs:
    def __init__(self, program, prefix=()):
        self.program, self.prefix = program, prefix

    def on(self, cpu):
        return Runs(self.program, ("qemu-x86_64", "-cpu", cpu))

    def outputs(self, graph, inputs):
        """The outputs, and how many nodes XNNPACK took."""
        call = Call("", {str(at): array for at, array in enumerate(inputs)})
        model = graph.save(Path("model.tflite"))
        (answer,), taken = resizes.answers(self.program, model, [call], self.prefix)
        return [*answer.tensors.values()], taken

    def check(self, graph, inputs, rights, tolerance=1e-5):
        """Returns how many nodes XNNPACK took. Integers must be exact, and NaN must match."""
        found, taken = self.outputs(graph, inputs)
        for number, (array, right) in enumerate(zip(found, rights, strict=True)):
            assert array.shape == right.shape
            np.testing.assert_allclose(
                array, right, tolerance, tolerance, err_msg=f"output {number}"
            )
        return taken


@contextmanager
def of(built):
    original = built / "proof" / runner.file_name(targets.host())
    with runner.temporary_copy(original, [builds.library(built)]) as program:
        yield Runs(program)
