"""Trains the example model, a small int8 convolutional digit classifier, with NumPy alone.

    pip install scikit-learn ai-edge-litert
    python examples/make_digits.py

The data is the test set of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, CC BY 4.0), which scikit-learn ships.
The model takes an 8x8 image, ink from 0 to 1, and gives the probability of each digit.
"""

from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.datasets import load_digits

Array = NDArray[Any]

FILTERS = 12
TRAINING_IMAGES = 1500
INT8_ZERO = -128  # The zero point of values that are never negative.


def patches(images: Array) -> Array:
    """Every 3x3 window of each image, so that a convolution is one matrix product."""
    return sliding_window_view(images, (3, 3), axis=(1, 2)).reshape(len(images), 36, 9)


def forward(weights: list[Array], images: Array) -> tuple[Array, Array]:
    filters, filter_bias, dense, dense_bias = weights
    features = np.maximum(patches(images) @ filters.T + filter_bias, 0).reshape(len(images), -1)
    return features, features @ dense.T + dense_bias


def train(images: Array, labels: Array, random: np.random.Generator) -> list[Array]:
    weights = [
        random.normal(0, 0.5, (FILTERS, 9)),
        np.zeros(FILTERS),
        random.normal(0, 0.05, (10, 36 * FILTERS)),
        np.zeros(10),
    ]
    for _ in range(4000):
        batch = random.choice(len(images), 32)
        features, logits = forward(weights, images[batch])
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        error = (odds / odds.sum(axis=1, keepdims=True) - np.eye(10)[labels[batch]]) / len(batch)
        inner = (error @ weights[2] * (features > 0)).reshape(-1, FILTERS)
        gradients = (
            inner.T @ patches(images[batch]).reshape(-1, 9),
            inner.sum(axis=0),
            error.T @ features,
            error.sum(axis=0),
        )
        for weight, gradient in zip(weights, gradients, strict=True):
            weight -= 0.1 * gradient
    return weights


class Graph:
    """Collects the tensors and operators of a quantized model."""

    def __init__(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )

    def activation(self, name: str, shape: list[int], scale: float, zero: int) -> int:
        quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[zero])
        self.graph.tensors.append(
            schema.TensorT(shape, schema.TensorType.INT8, name=name, quantization=quantization)
        )
        return len(self.graph.tensors) - 1

    def layer(self, name: str, weight: Array, bias: Array, input_scale: float) -> list[int]:
        """Weights with one scale for each output channel, and the bias that goes with them."""
        scales = np.abs(weight).reshape(len(weight), -1).max(axis=1) / 127
        return [
            self._constant(f"{name}/weights", weight, scales, "int8"),
            self._constant(f"{name}/bias", bias, scales * input_scale, "int32"),
        ]

    def operator(
        self, name: str, version: int, inputs: list[int], output: int, options: Any
    ) -> None:
        code = getattr(schema.BuiltinOperator, name)
        self.model.operatorCodes.append(schema.OperatorCodeT(code, None, version, code))
        kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        index = len(self.model.operatorCodes) - 1
        self.graph.operators.append(schema.OperatorT(index, inputs, [output], kind, options))

    def finish(self, image: int, result: int) -> bytes:
        self.graph.inputs, self.graph.outputs = [image], [result]
        ends = [schema.TensorMapT("image", image)], [schema.TensorMapT("probabilities", result)]
        self.model.signatureDefs = [schema.SignatureDefT(*ends, "classify")]
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def _constant(self, name: str, values: Array, scales: Array, kind: str) -> int:
        data = np.round(values.T / scales).T.astype(kind)
        self.model.buffers.append(schema.BufferT(np.frombuffer(data.tobytes(), np.uint8)))
        self.graph.tensors.append(
            schema.TensorT(
                list(data.shape),
                getattr(schema.TensorType, kind.upper()),
                len(self.model.buffers) - 1,
                name,
                schema.QuantizationParametersT(scale=list(scales), zeroPoint=[0] * len(scales)),
            )
        )
        return len(self.graph.tensors) - 1


def quantize(weights: list[Array], images: Array) -> bytes:
    features, logits = forward(weights, images)
    image_scale, feature_scale = 1 / 255, features.max() / 255
    graph = Graph()
    image = graph.activation("image", [1, 8, 8, 1], image_scale, INT8_ZERO)
    hidden = graph.activation("features", [1, 6, 6, FILTERS], feature_scale, INT8_ZERO)
    scores = graph.activation("logits", [1, 10], np.abs(logits).max() / 127, 0)
    result = graph.activation("probabilities", [1, 10], 1 / 256, INT8_ZERO)
    convolution = graph.layer("conv", weights[0].reshape(-1, 3, 3, 1), weights[1], image_scale)
    dense = graph.layer("dense", weights[2], weights[3], feature_scale)
    options = schema.Conv2DOptionsT(schema.Padding.VALID, 1, 1, schema.ActivationFunctionType.RELU)
    graph.operator("CONV_2D", 3, [image, *convolution], hidden, options)
    graph.operator("FULLY_CONNECTED", 4, [hidden, *dense], scores, schema.FullyConnectedOptionsT())
    graph.operator("SOFTMAX", 2, [scores], result, schema.SoftmaxOptionsT(1.0))
    return graph.finish(image, result)


def accuracy(model: bytes, images: Array, labels: Array) -> float:
    classify = Interpreter(model_content=model).get_signature_runner()
    inputs = np.round(images * 255 + INT8_ZERO).astype(np.int8).reshape(-1, 1, 8, 8, 1)
    answers = [classify(image=image)["probabilities"].argmax() for image in inputs]
    return float(np.mean(answers == labels))


def main() -> None:
    digits = load_digits()
    images, labels = digits.images / 16, digits.target
    weights = train(images[:TRAINING_IMAGES], labels[:TRAINING_IMAGES], np.random.default_rng(0))
    model = quantize(weights, images[:TRAINING_IMAGES])
    Path(__file__).with_name("digits.tflite").write_bytes(model)
    right = accuracy(model, images[TRAINING_IMAGES:], labels[TRAINING_IMAGES:])
    print(f"{len(model)} bytes, right on {right:.1%} of the images held out")


if __name__ == "__main__":
    main()
