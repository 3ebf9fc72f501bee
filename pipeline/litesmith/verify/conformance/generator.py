"""Makes a model of the suite's cases, each a signature, with the reference's schema bindings."""

import struct
from typing import Any

import flatbuffers
import numpy as np
from flatbuffers import flexbuffers

from litesmith.core.catalog import Catalog
from litesmith.models import reader
from litesmith.verify import inputs, tensor_file
from litesmith.verify.conformance import table
from litesmith.verify.conformance.table import Encoding, NodeSpec, TensorSpec
from litesmith.verify.tensor_file import Array, Call

CALLS_FOR_EACH_CASE = 3

_WORDS = np.array([b"a", b"the cat sat", b"on the mat again", b"caf\xc3\xa9"], dtype=object)
_SCHEMA_VERSION = 3
_LAST_OLD_CODE = 127


class Generator:
    """A model that grows by one case at a time, and the calls that test it."""

    def __init__(self, catalog: Catalog) -> None:
        from ai_edge_litert import schema_py_generated  # Late, because it is optional.

        self.schema: Any = schema_py_generated
        self.calls: list[Call] = []
        self.catalog = catalog
        self.random = np.random.default_rng(inputs.SEED)
        self.model = self.schema.ModelT(
            _SCHEMA_VERSION, [], [], buffers=[self.schema.BufferT()], signatureDefs=[]
        )
        self._codes: dict[str, int] = {}

    def add(self, key: str, node: NodeSpec, kind: str) -> None:
        """Adds a signature that runs a node on tensors of one type."""
        # Each case has its own seed, so that a change to one leaves the others as they are.
        self.random = np.random.default_rng([inputs.SEED, *key.encode()])
        graph = _Graph(self, kind, node)
        ends = (
            [self.schema.TensorMapT(str(at), index) for at, index in enumerate(indices)]
            for indices in (graph.subgraph.inputs, graph.subgraph.outputs)
        )
        self.model.signatureDefs.append(self.schema.SignatureDefT(*ends, key, graph.number))
        for _ in range(CALLS_FOR_EACH_CASE):
            arrays = {str(at): graph.values(spec) for at, spec in enumerate(graph.inputs)}
            self.calls.append(Call(key, arrays))

    def code(self, op: str) -> int:
        """The position of an op's code in the model."""
        if op not in self._codes:
            is_custom = op in self.catalog.custom
            number = getattr(self.schema.BuiltinOperator, "CUSTOM" if is_custom else op)
            version = (self.catalog.custom if is_custom else self.catalog.builtin)[op].min_version
            self._codes[op] = len(self._codes)
            self.model.operatorCodes.append(
                self.schema.OperatorCodeT(
                    min(number, _LAST_OLD_CODE), op if is_custom else None, version, number
                )
            )
        return self._codes[op]

    def content(self) -> bytes:
        """The model's file."""
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), reader.IDENTIFIER)
        return bytes(builder.Output())


class _Graph:
    """One subgraph of the model, made from a node and those that come before it."""

    def __init__(self, generator: Generator, kind: str, node: NodeSpec) -> None:
        self._generator, self._schema, self._kind = generator, generator.schema, kind
        self._named: dict[str, int] = {}
        self.inputs: list[TensorSpec] = []
        self.number = len(generator.model.subgraphs)
        self.subgraph = self._schema.SubGraphT([], [], [], [])
        generator.model.subgraphs.append(self.subgraph)
        for each in (*node.before, node):
            self._add_node(each)

    def values(self, spec: TensorSpec) -> Array:
        """The values that a tensor lists, or else seeded ones in its range."""
        encoding, random = self._encoding(spec), self._generator.random
        if encoding.type == "string":
            if spec.values is not None:
                return np.char.encode(spec.values).astype(object)
            return np.array(_WORDS[random.integers(len(_WORDS), size=spec.shape)], object)
        kind, (low, high) = np.dtype(encoding.type), spec.range
        if spec.values is not None:
            values = np.array(spec.values)
        elif kind.kind == "b":
            values = random.integers(0, 2, spec.shape)
        elif kind.kind in "iu" and not encoding.scale:
            low = max(low, 0) if kind.kind == "u" else low
            values = random.integers(int(np.ceil(low)), int(high), spec.shape, endpoint=True)
        else:
            values = random.uniform(low, high, spec.shape)
        if kind.kind == "c":
            values = values + 1j * random.uniform(low, high, values.shape)
        if encoding.scale:
            limits = np.iinfo(kind)
            values = np.clip(
                np.round(values / encoding.scale) + encoding.zero, limits.min, limits.max
            )
        return np.asarray(values).astype(kind)

    def _add_node(self, node: NodeSpec) -> None:
        operator = self._schema.OperatorT(
            self._generator.code(node.op),
            [self._input(spec) for spec in node.input_specs()],
            [self._output(spec) for spec in node.output_specs()],
            intermediates=[self._tensor(spec) for spec in table.expand_specs(node.intermediates)],
        )
        for name, fields in node.options.items():
            options = getattr(self._schema, f"{name}T")(**fields, **self._subgraphs(node))
            if hasattr(self._schema.BuiltinOptions, name):
                operator.builtinOptionsType = getattr(self._schema.BuiltinOptions, name)
                operator.builtinOptions = options
            else:
                operator.builtinOptions2Type = getattr(self._schema.BuiltinOptions2, name)
                operator.builtinOptions2 = options
        if isinstance(node.custom_options, dict):
            operator.customOptions = list(flexbuffers.Dumps(node.custom_options))
        elif node.custom_options:
            operator.customOptions = list(
                struct.pack(f"<{len(node.custom_options)}i", *node.custom_options)
            )
        self.subgraph.operators.append(operator)

    def _subgraphs(self, node: NodeSpec) -> dict[str, int]:
        """Adds the subgraphs that a node runs. Returns the options that give their numbers."""
        return {
            option: _Graph(self._generator, self._kind, body).number
            for option, body in node.subgraphs.items()
        }

    def _input(self, spec: TensorSpec) -> int:
        if spec.absent:
            return -1
        if spec.name in self._named:
            return self._named[spec.name]
        index = self._tensor(spec)
        if not _is_constant(spec) and not spec.variable:
            self.subgraph.inputs.append(index)
            self.inputs.append(spec)
        return index

    def _output(self, spec: TensorSpec) -> int:
        index = self._tensor(spec)
        if not spec.name:
            self.subgraph.outputs.append(index)
        return index

    def _tensor(self, spec: TensorSpec) -> int:
        index, encoding = len(self.subgraph.tensors), self._encoding(spec)
        kind = getattr(self._schema.TensorType, encoding.type.upper())
        tensor = self._schema.TensorT(
            list(spec.shape), kind, name=str(index), isVariable=spec.variable
        )
        if encoding.scale:
            tensor.quantization = self._quantization(spec, encoding)
        if _is_constant(spec):
            values, buffers = self.values(spec), self._generator.model.buffers
            tensor.shape, tensor.buffer = list(values.shape), len(buffers)
            data = np.frombuffer(tensor_file.to_bytes(values), np.uint8)
            buffers.append(self._schema.BufferT(data))
        if spec.name:
            self._named[spec.name] = index
        self.subgraph.tensors.append(tensor)
        return index

    def _quantization(self, spec: TensorSpec, encoding: Encoding) -> Any:
        count, axis = 1, 0
        if encoding.per_channel and spec.channels is not None:
            count, axis = spec.shape[spec.channels], spec.channels
        scales = [encoding.scale * (1 - channel % 7 / 20) for channel in range(count)]
        return self._schema.QuantizationParametersT(
            scale=scales, zeroPoint=[encoding.zero] * count, quantizedDimension=axis
        )

    def _encoding(self, spec: TensorSpec) -> Encoding:
        return table.load().encoding(spec, self._kind)


def _is_constant(spec: TensorSpec) -> bool:
    return spec.constant or spec.values is not None
