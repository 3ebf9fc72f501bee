import io
import itertools
import zipfile
from pathlib import Path

import pytest

from tests.support import graphs
from tests.support.graphs import schema

PEEPHOLE, PROJECTION, LAYER_NORM = 11, 16, 21


def prepare(cli, data, *flags):
    Path("in.tflite").write_bytes(data)
    assert cli("prepare-quantization", "in.tflite", "out.tflite", *flags).code == 0
    assert Path("in.tflite").read_bytes() == data
    return Path("out.tflite").read_bytes()


def added(data):
    graph = graphs.unpack(data).subgraphs[-1]
    return [graph.tensors[index] for index in graph.operators[1].intermediates]


@pytest.mark.parametrize("op", ["LSTM", "UNIDIRECTIONAL_SEQUENCE_LSTM"])
@pytest.mark.parametrize(
    "without", [*itertools.product((PEEPHOLE, -1), (PROJECTION, -1), (LAYER_NORM, -1))]
)
def test_each_variant_gets_five(cli, op, without):
    tensors = added(prepare(cli, graphs.lstm(op, without=without).bytes()))
    assert [tensor.name.decode() for tensor in tensors] == [f"intermediate_1_{n}" for n in range(5)]
    assert {(t.type, *t.shape, t.buffer, t.quantization) for t in tensors} == {(0, 0, 0, None)}


def test_custom_lstm_gives_twelve(cli):
    assert len(added(prepare(cli, graphs.lstm(inputs=20).bytes(), "--custom-lstm"))) == 12


def test_models_that_need_nothing_are_copied_unchanged(cli):
    basic, empty = graphs.lstm("LSTM", inputs=5).bytes(), graphs.Graph().bytes()
    for data in (basic, empty, prepare(cli, graphs.lstm().bytes())):
        assert prepare(cli, data) == data


def test_everything_else_survives(cli):
    graph = graphs.lstm()
    graph.model.subgraphs.insert(0, graphs.one_op("TANH").graph)
    graph.graph.name, graph.graph.debugMetadataIndex, graph.model.description = "main", 0, "about"
    graph.graph.operators[1].builtinOptionsType = schema.BuiltinOptions.LSTMOptions
    graph.graph.operators[1].builtinOptions = schema.LSTMOptionsT(cellClip=3.0)
    graph.model.signatureDefs = [schema.SignatureDefT([schema.TensorMapT("x", 0)], [], "key", 1)]
    graph.metadata("note", b"kept")
    before = graph.bytes()
    graph.model = graphs.unpack(prepare(cli, before))
    del graph.model.subgraphs[1].tensors[-5:]
    graph.model.subgraphs[1].operators[1].intermediates = None
    assert graph.bytes() == before


def test_data_after_the_flatbuffer_survives_with_its_alignment(cli):
    graph = graphs.lstm()
    graph.model.buffers.append(schema.BufferT(offset=4096, size=7))
    graph.op("X", [], 0, custom=True, largeCustomOptionsOffset=4103, largeCustomOptionsSize=7)
    stream = io.BytesIO(graph.bytes().ljust(4096, b"\0") + b"weightsoptions")
    with zipfile.ZipFile(stream, "a") as appended:
        appended.writestr("labels.txt", "cat")
    data = prepare(cli, stream.getvalue())

    model = graphs.unpack(data)
    weights = model.buffers[-1].offset
    options = model.subgraphs[0].operators[-1].largeCustomOptionsOffset
    assert (data[weights:][:7], data[options:][:7], weights % 64) == (b"weights", b"options", 0)
    assert zipfile.ZipFile(io.BytesIO(data)).read("labels.txt") == b"cat"
    # Python forgives stale offsets. Other readers follow them as they are.
    directory = int.from_bytes(data[-6:-2], "little")
    entry = int.from_bytes(data[directory + 42 : directory + 46], "little")
    assert (data[directory:][:4], data[entry:][:4]) == (b"PK\1\2", b"PK\3\4")


def test_the_input_is_never_the_output(cli, tmp_path):
    data = graphs.lstm().save(Path("in.tflite")).read_bytes()
    result = cli("prepare-quantization", "in.tflite", tmp_path / "in.tflite")
    assert (result.code, Path("in.tflite").read_bytes()) == (2, data)
