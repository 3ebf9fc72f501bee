"""Networks of the kinds that people convert today, with seeded weights and the real converter.

python -m tests.benchmarks.networks FOLDER
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

FORMS = ("float", "dynamic", "int8", "int16")


def yolo():
    """The backbone, neck and heads of a nano YOLO, at 320 pixels."""

    def convolve(x, width, size=1, stride=1):
        x = layers.Conv2D(width, size, stride, "same")(x)
        return x * keras.ops.sigmoid(x)

    def stage(x, width, depth, residual=True):
        parts = keras.ops.split(convolve(x, width), 2, axis=-1)
        for _ in range(depth):
            deeper = convolve(convolve(parts[-1], width // 2, 3), width // 2, 3)
            parts.append(parts[-1] + deeper if residual else deeper)
        return convolve(layers.Concatenate()(parts), width)

    def joined(a, b, width):
        return stage(layers.Concatenate()([a, b]), width, 1, residual=False)

    image = keras.Input((320, 320, 3), batch_size=1)
    x, levels = convolve(image, 16, 3, 2), []
    for width, depth in ((32, 1), (64, 2), (128, 2), (256, 1)):
        x = stage(convolve(x, width, 3, 2), width, depth)
        levels.append(x)
    pooled = [convolve(x, 128)]
    for _ in range(3):
        pooled.append(layers.MaxPooling2D(5, 1, "same")(pooled[-1]))
    coarse = convolve(layers.Concatenate()(pooled), 256)
    middle = joined(layers.UpSampling2D()(coarse), levels[2], 128)
    fine = joined(layers.UpSampling2D()(middle), levels[1], 64)
    middle = joined(convolve(fine, 64, 3, 2), middle, 128)
    coarse = joined(convolve(middle, 128, 3, 2), coarse, 256)
    heads = [
        layers.Conv2D(outputs, 1)(convolve(convolve(level, outputs, 3), outputs, 3))
        for level in (fine, middle, coarse)
        for outputs in (64, 80)
    ]
    return keras.Model(image, heads)


def resnet():
    """Three stages of two basic blocks, at 160 pixels."""
    image = keras.Input((160, 160, 3), batch_size=1)
    x = layers.Conv2D(32, 3, 2, "same", activation="relu")(image)
    for width, stride in ((32, 1), (32, 1), (64, 2), (64, 1), (128, 2), (128, 1)):
        shortcut = layers.Conv2D(width, 1, stride)(x) if stride > 1 else x
        x = layers.Conv2D(width, 3, stride, "same", activation="relu")(x)
        x = layers.ReLU()(layers.Conv2D(width, 3, 1, "same")(x) + shortcut)
    return keras.Model(image, layers.Dense(100)(layers.GlobalAveragePooling2D()(x)))


def mobilenet_v3():
    """MobileNetV3 Large, as Keras has it."""
    image = keras.Input((224, 224, 3), batch_size=1)
    model = keras.applications.MobileNetV3Large(
        input_tensor=image, weights=None, include_preprocessing=False, classifier_activation=None
    )
    return with_statistics(model)


def encoder():
    """Two layers of MiniLM's shape, on 128 tokens that are already embedded."""
    tokens = keras.Input((128, 384), batch_size=1)

    def by_head(x, order):
        return keras.ops.transpose(layers.Reshape((128, 12, 32))(layers.Dense(384)(x)), order)

    x = tokens
    for _ in range(2):
        scores = by_head(x, (0, 2, 1, 3)) @ by_head(x, (0, 2, 3, 1)) * 32**-0.5
        attended = keras.ops.softmax(scores) @ by_head(x, (0, 2, 1, 3))
        attended = layers.Reshape((128, 384))(keras.ops.transpose(attended, (0, 2, 1, 3)))
        x = layers.LayerNormalization()(x + layers.Dense(384)(attended))
        x = layers.LayerNormalization()(x + layers.Dense(384)(layers.Dense(1536, "gelu")(x)))
    return keras.Model(tokens, x)


def upscaler():
    """Eight 3x3 layers of 32 channels, which double an image of 128 pixels."""
    image = keras.Input((128, 128, 3), batch_size=1)
    x = image
    for _ in range(8):
        x = layers.Conv2D(32, 3, padding="same", activation="relu")(x)
    x = layers.Conv2D(12, 3, padding="same")(x)
    larger = layers.Lambda(lambda x: tf.nn.depth_to_space(x, 2), (256, 256, 3))(x)
    return keras.Model(image, larger)


def mobilenet_v1():
    """MobileNetV1, which is half depthwise convolutions."""
    image = keras.Input((224, 224, 3), batch_size=1)
    model = keras.applications.MobileNet(
        input_tensor=image, weights=None, classifier_activation=None
    )
    return with_statistics(model)


def with_statistics(model):
    """Untrained, a deep model's activations would fade to nothing. This normalises each layer."""
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(samples(model)[0], training=True)
    return model


def samples(model):
    return np.random.default_rng(0).uniform(-1, 1, (2, *model.input_shape)).astype("float32")


def convert(model, form):
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    if form != "float":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if form in ("int8", "int16"):
        converter.representative_dataset = lambda: ([sample] for sample in samples(model))
    sets = tf.lite.OpsSet
    if form == "int8":
        converter.inference_input_type = converter.inference_output_type = tf.int8
        converter.target_spec.supported_ops = [sets.TFLITE_BUILTINS_INT8]
    if form == "int16":  # An op that has no such form stays in floats.
        wide = sets.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
        converter.target_spec.supported_ops = [wide, sets.TFLITE_BUILTINS]
    return converter.convert()


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for make in (yolo, resnet, mobilenet_v1, mobilenet_v3, encoder, upscaler):
        paths = {form: folder / f"{make.__name__}_{form}.tflite" for form in FORMS}
        if all(path.exists() for path in paths.values()):
            continue
        keras.utils.set_random_seed(0)
        model = make()
        for layer in model.layers:  # With biases of zero, the converter would leave some out.
            if getattr(layer, "bias", None) is not None:
                layer.bias.assign(keras.random.uniform(layer.bias.shape, -0.1, 0.1))
        for form, path in paths.items():
            path.write_bytes(convert(model, form))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
