"""Runs a model on a build's library inside the test's own process, which takes no time to start."""

import ctypes
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_size_t, c_void_p

import numpy as np

from tests.support import builds

WITHOUT_DEFAULT_DELEGATES = 1
# By their numbers in TfLiteType.
TYPES = {1: "float32", 2: "int32", 3: "uint8", 4: "int64", 6: "bool", 7: "int16", 9: "int8"}


class RefusedError(Exception):
    """The runtime did not load or run the model."""


class Session:
    def __init__(self, library, handle, graph):
        self.library, self.handle, self.main = library, handle, graph.model.subgraphs[0]

    def check(self, failed):
        if failed:
            raise RefusedError(self.library.TfLiteSmithTakeError(self.handle).decode())

    def set_threads(self, threads):
        self.check(self.library.TfLiteSmithSetThreads(self.handle, threads))

    def run(self, inputs):
        for index, array in zip(self.main.inputs, inputs, strict=True):
            data = array.tobytes()
            copy = self.library.TfLiteTensorCopyFromBuffer
            self.check(copy(self._tensor(index), data, c_size_t(len(data))))
        self.check(self.library.TfLiteSmithInvoke(self.handle, 0) & 1)
        return [self._read(self._tensor(index)) for index in self.main.outputs]

    def _tensor(self, index):
        return c_void_p(self.library.TfLiteSmithTensor(self.handle, 0, int(index)))

    def _read(self, tensor):
        library = self.library
        axes = range(library.TfLiteTensorNumDims(tensor))
        shape = [library.TfLiteTensorDim(tensor, axis) for axis in axes]
        array = np.empty(shape, TYPES[library.TfLiteTensorType(tensor)])
        address = c_void_p(array.ctypes.data)
        self.check(library.TfLiteTensorCopyToBuffer(tensor, address, c_size_t(array.nbytes)))
        return array


@contextmanager
def session(built, graph, *, threads=1, xnnpack=False):
    library, data = ctypes.CDLL(str(builds.library(built))), graph.bytes()
    library.TfLiteSmithCreate.argtypes = [c_char_p, c_char_p, c_size_t, c_int, c_int]
    library.TfLiteSmithCreate.restype = library.TfLiteSmithTensor.restype = c_void_p
    library.TfLiteSmithTakeError.restype = c_char_p
    flags = 0 if xnnpack else WITHOUT_DEFAULT_DELEGATES
    handle = c_void_p(library.TfLiteSmithCreate(None, data, len(data), threads, flags))
    try:
        made = Session(library, handle, graph)
        made.check(not library.TfLiteSmithSubgraphCount(handle))
        made.check(library.TfLiteSmithAllocate(handle, None))
        yield made
    finally:
        library.TfLiteSmithDelete(handle)


def run(built, graph, inputs, **settings):
    """The outputs of one inference."""
    with session(built, graph, **settings) as made:
        return made.run(inputs)
