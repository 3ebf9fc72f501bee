"""Runs a model on a library's C API from Python, for the processes that measure it."""

import ctypes
import sys
from collections.abc import Callable, Sequence
from functools import partial

from litesmith.verify import tensor_file
from litesmith.verify.tensor_file import Array

SEPARATOR = "|"
THREAD_COUNT = "<threads>"
"""Stands for the number of threads, as the value of a delegate's option."""

Invoke = Callable[[], object]


def load(
    runtime: str,
    model: str,
    inputs: Sequence[Array],
    threads: int,
    profiler: ctypes.Structure | None = None,
) -> Invoke:
    """Loads a library and a model, runs it once, and returns what runs it again.

    `runtime` is the library's path, which may be followed by `|<delegate's path>|<key>|<value>...`.
    """
    path, *delegate = runtime.split(SEPARATOR)
    library = ctypes.CDLL(path)
    options = _create(library, "TfLiteInterpreterOptionsCreate")
    library.TfLiteInterpreterOptionsSetNumThreads(options, threads)
    if delegate:
        delegate = [str(threads) if word == THREAD_COUNT else word for word in delegate]
        library.TfLiteInterpreterOptionsAddDelegate(options, _delegate(*delegate))
    if profiler:
        library.TfLiteInterpreterOptionsSetTelemetryProfiler(options, ctypes.byref(profiler))
    loaded = _create(library, "TfLiteModelCreateFromFile", model.encode())
    interpreter = _create(library, "TfLiteInterpreterCreate", loaded, options)
    failed = 0
    for index, array in enumerate(inputs):
        shape = (ctypes.c_int * array.ndim)(*array.shape)
        failed |= library.TfLiteInterpreterResizeInputTensor(interpreter, index, shape, array.ndim)
    if failed or library.TfLiteInterpreterAllocateTensors(interpreter):
        sys.exit("The model does not take these inputs.")
    for index, array in enumerate(inputs):
        tensor = _create(library, "TfLiteInterpreterGetInputTensor", interpreter, index)
        data = tensor_file.to_bytes(array)
        library.TfLiteTensorRealloc(ctypes.c_size_t(len(data)), tensor)  # Affects only strings.
        failed |= library.TfLiteTensorCopyFromBuffer(tensor, data, ctypes.c_size_t(len(data)))
    if failed or library.TfLiteInterpreterInvoke(interpreter):
        sys.exit("The model failed.")
    return partial(library.TfLiteInterpreterInvoke, interpreter)


def _delegate(path: str, *options: str) -> ctypes.c_void_p:
    """Makes an external delegate. `options` are keys and values in turn."""
    words, count = [word.encode() for word in options], len(options) // 2
    keys, values = ((ctypes.c_char_p * count)(*words[side::2]) for side in (0, 1))
    arguments = (keys, values, ctypes.c_size_t(count), None)
    return _create(ctypes.CDLL(path), "tflite_plugin_create_delegate", *arguments)


def _create(library: ctypes.CDLL, name: str, *arguments: object) -> ctypes.c_void_p:
    function = library[name]
    function.restype = ctypes.c_void_p
    if not (address := function(*arguments)):
        sys.exit(f"{name} failed")
    return ctypes.c_void_p(address)
