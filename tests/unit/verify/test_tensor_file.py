from pathlib import Path

import numpy as np
import pytest

from litesmith.core import catalog
from litesmith.models import reader
from litesmith.system.errors import InputError
from litesmith.verify import inputs, tensor_file
from tests.support import graphs


def seeded(graph):
    model = reader.parse("m", memoryview(graph.bytes()), catalog.pinned())
    return inputs.calls(inputs.entry_points(model))


@pytest.mark.parametrize("kind", [*sorted(tensor_file.NUMERIC_TYPES), "string"])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 13)])
def test_seeded_inputs_of_every_type_make_the_round_trip(kind, shape):
    graph = graphs.Graph()
    graph.input(shape, kind)
    tensor_file.write(Path("calls"), seeded(graph))
    for stored, fresh in zip(tensor_file.read(Path("calls")), seeded(graph), strict=True):
        assert stored.tensors["0"].shape == shape
        np.testing.assert_array_equal(stored.tensors["0"], fresh.tensors["0"], strict=True)


def test_every_signature_is_called_twice():
    graph = graphs.one_op("TANH")
    ends = [graphs.schema.TensorMapT("x", 0)], []
    graph.model.signatureDefs = [graphs.schema.SignatureDefT(*ends, key) for key in "ab"]
    assert [(call.signature, *call.tensors) for call in seeded(graph)] == [(k, "x") for k in "abab"]


@pytest.mark.parametrize(("shape", "kind"), [((2**20, 2**20), "int8"), ((1,), "resource")])
def test_inputs_that_cannot_be_made_are_refused(shape, kind):
    graph = graphs.Graph()
    graph.input(shape, kind)
    with pytest.raises(inputs.UnsupportedError):
        seeded(graph)


def test_a_cut_off_file_is_an_error():
    tensor_file.write(Path("calls"), seeded(graphs.one_op("TANH")))
    Path("calls").write_bytes(Path("calls").read_bytes()[:-3])
    with pytest.raises(InputError, match="damaged"):
        tensor_file.read(Path("calls"))
