"""A vendor's delegate, and a model that needs it."""

import subprocess
from pathlib import Path

from tests.support import graphs

OP = "toy-npu-op"
SOURCE = Path(__file__).parents[1] / "e2e" / "external" / "accelerator.c"


def compile_accelerator(need, include, out):
    """It may leave no symbol undefined, and so calls no function of the runtime."""
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-Wl,--no-undefined"]
    subprocess.run([need("cc"), *flags, "-I", include, SOURCE, "-o", out], check=True)
    return out


def model(*, compiled):
    """Gives 2x(2x + 1) before and after the vendor's compiler, which also drops the signature."""
    graph, schema = graphs.Graph(), graphs.schema
    x, doubled = graph.input(), graph.tensor()
    if compiled:
        graph.op(OP, [x], doubled, custom=True)
    else:
        graph.op("ADD", [x, x], doubled)
    more = graph.op("ADD", [doubled, graph.constant([1])], graph.tensor())
    y = graph.op("MUL", [doubled, more], graph.output())
    if not compiled:
        names = [schema.TensorMapT("x", x)], [schema.TensorMapT("y", y)]
        graph.model.signatureDefs = [schema.SignatureDefT(*names, "main", 0)]
    return graph
