"""Makes small models with Google's own schema bindings, independently of our reader."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


class Graph:
    def __init__(self):
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()], metadata=[]
        )
        self.new_subgraph()

    def new_subgraph(self):
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def buffer(self, data):
        self.model.buffers.append(schema.BufferT(np.frombuffer(data, np.uint8)))
        return len(self.model.buffers) - 1

    def tensor(self, shape=(1, 4), kind="float32", data=None, scale=None, zero=0, **fields):
        scales = None if scale is None else np.atleast_1d(scale).tolist()
        self.graph.tensors.append(
            schema.TensorT(
                shape=list(shape),
                type=getattr(schema.TensorType, kind.upper()),
                buffer=0 if data is None else self.buffer(data.tobytes()),
                name=f"t{len(self.graph.tensors)}",
                quantization=scales
                and schema.QuantizationParametersT(scale=scales, zeroPoint=[zero] * len(scales)),
                **fields,
            )
        )
        return len(self.graph.tensors) - 1

    def constant(self, values, kind="float32", **fields):
        data = np.asarray(values).astype(kind)
        return self.tensor(data.shape, kind, data, **fields)

    def input(self, *arguments, **fields):
        self.graph.inputs.append(self.tensor(*arguments, **fields))
        return self.graph.inputs[-1]

    def output(self, *arguments, **fields):
        self.graph.outputs.append(self.tensor(*arguments, **fields))
        return self.graph.outputs[-1]

    def declare(self, name, version=1, custom=False):
        code = getattr(schema.BuiltinOperator, "CUSTOM" if custom else name)
        self.model.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), name if custom else None, version, code)
        )
        return len(self.model.operatorCodes) - 1

    def op(self, name, inputs, output, options=None, *, version=1, custom=False, **fields):
        kind = type(options).__name__.removesuffix("T")
        self.graph.operators.append(
            schema.OperatorT(
                self.declare(name, version, custom),
                list(inputs),
                output if isinstance(output, list) else [output],
                getattr(schema.BuiltinOptions, kind) if options else 0,
                options,
                **fields,
            )
        )
        return output

    def metadata(self, name, value):
        self.model.metadata.append(schema.MetadataT(name, self.buffer(value)))

    def bytes(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.bytes())
        return path


def one_op(name, kind="float32", arity=1, **details):
    graph = Graph()
    graph.op(
        name, [graph.input(kind=kind) for _ in range(arity)], graph.output(kind=kind), **details
    )
    return graph


def dense(weights="float32", inputs=32, outputs=16, batch=3):
    """A fully connected layer on floats, with float32, float16, int8 or int4 weights."""
    graph, random = Graph(), np.random.default_rng(1)
    shape = (outputs, inputs)
    bias = graph.constant(
        random.normal(size=outputs), "float16" if weights == "float16" else "float32"
    )
    if weights == "float32":
        matrix = graph.constant(random.normal(size=shape))
    elif weights == "float16":
        half = graph.constant(random.normal(size=shape), "float16")
        matrix = graph.op("DEQUANTIZE", [half], graph.tensor(shape), version=3)
        bias = graph.op("DEQUANTIZE", [bias], graph.tensor((outputs,)), version=3)
    else:
        count = outputs * inputs // (2 if weights == "int4" else 1)
        data = random.integers(-127, 127, count, "int8")
        matrix = graph.tensor(shape, weights, data, scale=[0.01] * outputs)
    graph.op(
        "FULLY_CONNECTED",
        [graph.input((batch, inputs)), matrix, bias],
        graph.output((batch, outputs)),
        schema.FullyConnectedOptionsT(),
        version=1 if weights.startswith("float") else 12,
    )
    return graph


def two_signatures():
    """`double` adds its input to itself, and `square` multiplies it."""
    graph = Graph()
    graph.model.signatureDefs = []
    for number, (key, op) in enumerate({"double": "ADD", "square": "MUL"}.items()):
        if number:
            graph.new_subgraph()
        given = graph.input(shapeSignature=[-1, 4])
        made = graph.op(op, [given, given], graph.output(shapeSignature=[-1, 4]))
        names = [schema.TensorMapT("x", given)], [schema.TensorMapT("y", made)]
        graph.model.signatureDefs.append(schema.SignatureDefT(*names, key, number))
    return graph


def with_three_orders(*, signed):
    """The graph, its signature and the alphabet each put the tensors in another order."""
    graph = Graph()
    a, b, c = (graph.input() for _ in range(3))
    x, y, z = (graph.op("ADD", pair, graph.output()) for pair in ([a, b], [b, c], [c, c]))
    if signed:
        sides = ({"z": b, "d": c, "k": a}, {"q": y, "e": z, "m": x})
        named = ([schema.TensorMapT(*item) for item in side.items()] for side in sides)
        graph.model.signatureDefs = [schema.SignatureDefT(*named, "main", 0)]
    return graph


def lstm(name="UNIDIRECTIONAL_SEQUENCE_LSTM", *, inputs=24, without=()):
    """Has the structure of a fused LSTM, but does not run."""
    graph = Graph()
    graph.op("RELU", [graph.input()], graph.tensor())
    graph.op(name, [-1 if i in without else graph.tensor() for i in range(inputs)], graph.output())
    return graph


def unpack(data):
    return schema.ModelT.InitFromPackedBuf(data, 0)
