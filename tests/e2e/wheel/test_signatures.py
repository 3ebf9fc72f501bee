"""A signature call remembers where its tensors are. They move, and it must notice."""

import numpy as np

from tests.support import graphs


def test_calls_in_any_order_and_of_any_size(ours):
    interpreter, random = (
        ours.Interpreter(model_content=graphs.two_signatures().bytes()),
        np.random.default_rng(0),
    )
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
