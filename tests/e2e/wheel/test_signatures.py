"""A signature call remembers where its tensors are. They move, and it must notice."""

import numpy as np

from tests.support import graphs
from tests.support.graphs import schema


def two_signatures():
    """`double` adds its input to itself, and `square` multiplies it."""
    graph = graphs.Graph()
    graph.model.signatureDefs = []
    for number, (key, op) in enumerate({"double": "ADD", "square": "MUL"}.items()):
        if number:
            graph.new_subgraph()
        given = graph.input(shapeSignature=[-1, 4])
        made = graph.op(op, [given, given], graph.output(shapeSignature=[-1, 4]))
        names = [schema.TensorMapT("x", given)], [schema.TensorMapT("y", made)]
        graph.model.signatureDefs.append(schema.SignatureDefT(*names, key, number))
    return graph.bytes()


def test_calls_in_any_order_and_of_any_size(ours):
    interpreter, random = ours.Interpreter(model_content=two_signatures()), np.random.default_rng(0)
    runners = {key: interpreter.get_signature_runner(key) for key in ("double", "square")}
    kept = []
    for _ in range(200):
        key = random.choice(list(runners))
        x = random.normal(size=(random.choice([1, 1, 1, 3, 5000]), 4)).astype("float32")
        kept.append((runners[key](x=x)["y"], x + x if key == "double" else x * x))
        if random.random() < 0.1:
            interpreter.resize_tensor_input(0, [random.integers(1, 9000), 4])
            interpreter.allocate_tensors()
    for found, right in kept:
        np.testing.assert_array_equal(found, right)
