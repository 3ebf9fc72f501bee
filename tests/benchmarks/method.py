"""How the benchmarks here time a call."""

import ctypes

from litesmith.bench import timing


def least_seconds(runs, rounds, seconds_per_turn):
    """Each run's least time, over turns that alternate. Noise only ever adds to a time."""
    return [min(samples) for samples in timing.latency(runs, rounds, seconds_per_turn)]


def output_bytes(library, run):
    """The outputs of the last inference, for a run that `timing.load` made of our library."""
    loaded, (interpreter,) = ctypes.CDLL(library), run.args
    loaded.TfLiteInterpreterGetOutputTensor.restype = ctypes.c_void_p
    loaded.TfLiteTensorData.restype = ctypes.c_void_p
    for position in range(loaded.TfLiteInterpreterGetOutputTensorCount(interpreter)):
        tensor = ctypes.c_void_p(loaded.TfLiteInterpreterGetOutputTensor(interpreter, position))
        yield ctypes.string_at(loaded.TfLiteTensorData(tensor), loaded.TfLiteTensorByteSize(tensor))
