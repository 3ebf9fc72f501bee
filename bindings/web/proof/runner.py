"""Runs a model on the WebAssembly library beside this file, through wasmtime.

    python runner.py MODEL INPUTS OUTPUTS [THREADS]

It reads, writes and prints what `bindings/c/proof/runner.c` does, and always uses one thread.
"""

import os
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import wasmtime

ENGINE = wasmtime.Engine()
LIBRARY = Path(__file__).with_name("libtensorflowlite_c.wasm")
REFUSAL = 1 << 31
INPUTS, OUTPUTS = 0, 1
FILLER = b"\x3c"  # In every type, this gives an ordinary number.
ROUND_SECONDS = 0.005


class Input(NamedTuple):
    name: bytes
    shape: bytes
    data: bytes


class RefusedError(Exception):
    """The runtime has not loaded or run the model."""


class Library:
    """An instance of the library. Its attributes are the exports, less their `TfLite`."""

    def __init__(self, module: wasmtime.Module) -> None:
        self._store, linker = wasmtime.Store(ENGINE), wasmtime.Linker(ENGINE)
        wasi = wasmtime.WasiConfig()
        wasi.inherit_stderr()
        self._store.set_wasi(wasi)
        linker.define_wasi()
        instance: Any = linker.instantiate(self._store, module)
        self._exports = instance.exports(self._store)
        self._memory: Any = self._exports["memory"]
        self._exports["_initialize"](self._store)

    def __getattr__(self, name: str) -> Callable[..., int]:
        return partial(self._exports[f"TfLite{name}"], self._store)

    def read(self, address: int, size: int) -> bytes:
        start = address % 2**32
        return bytes(self._memory.read(self._store, start, start + size)) if address else b""

    def write(self, address: int, data: bytes) -> None:
        if data:
            self._memory.write(self._store, bytearray(data), address % 2**32)

    def integer(self, address: int) -> int:
        return int.from_bytes(self.read(address, 4), "little", signed=True)

    def text(self, address: int) -> bytes:
        # The library's allocator leaves room after its last block.
        return self.read(address, 32768).partition(b"\0")[0]

    def copy_in(self, data: bytes) -> int:
        """The address of a copy, which ends in an extra zero."""
        address = self.SmithAllocateBytes(len(data) + 1)
        if not address:
            raise RefusedError("Out of memory.")
        self.write(address, data + b"\0")
        return address


def compiled(library: Path) -> wasmtime.Module:
    return wasmtime.Module.from_file(ENGINE, library)


def _compiled_once() -> wasmtime.Module:
    """A proof starts this program many times in one temporary folder, so the code is kept there."""
    kept = LIBRARY.with_suffix(".compiled")
    with suppress(wasmtime.WasmtimeError):
        return wasmtime.Module.deserialize_file(ENGINE, str(kept))
    module = compiled(LIBRARY)
    kept.write_bytes(module.serialize())
    return module


class Session:
    """A loaded model."""

    def __init__(self, module: wasmtime.Module, model: bytes) -> None:
        self.c = c = Library(module)
        self.handle = c.SmithCreate(0, c.copy_in(model), len(model), 1, 0)
        self.result = c.copy_in(bytes(4))  # Where a function puts a second result.
        self.has_refused = False
        self.check(not c.SmithSubgraphCount(self.handle), "The runtime refused the model.")
        self.subgraphs = {b"": 0}
        while key := c.SmithSignature(self.handle, len(self.subgraphs) - 1, self.result):
            self.subgraphs[c.text(key)] = c.integer(self.result)

    def check(self, failed: object, cause: str) -> None:
        sys.stderr.buffer.write(self.c.text(self.c.SmithTakeError(self.handle)))
        if failed:
            self.has_refused = True
            raise RefusedError(cause)

    def indices(self, key: int, side: int) -> dict[bytes, int]:
        """A signature's tensors by name, or with no key the main graph's by position."""
        c, found = self.c, dict[bytes, int]()
        if not key:
            count = c.SmithGraphTensors(self.handle, 0, side, self.result)
            first = c.integer(self.result)
            return {b"%d" % at: c.integer(first + 4 * at) for at in range(count)}
        while name := c.SmithSignatureTensor(self.handle, key, side, len(found), self.result):
            found[c.text(name)] = c.integer(self.result)
        return found

    def shape(self, tensor: int) -> bytes:
        sizes = [self.c.TensorDim(tensor, axis) for axis in range(self.c.TensorNumDims(tensor))]
        return struct.pack(f"<{len(sizes)}i", *sizes)

    def run(self, signature: bytes, inputs: list[Input]) -> dict[bytes, int]:
        """Runs a call, and returns the addresses of its output tensors."""
        c, subgraph = self.c, self.subgraphs[signature]
        key = c.copy_in(signature) if signature else 0
        tensor = partial(c.SmithTensor, self.handle, subgraph)
        known = self.indices(key, INPUTS)
        indices = [known[given.name] for given in inputs] if key else list(known.values())
        has_resized = False
        for index, given in zip(indices, inputs, strict=True):
            if self.shape(tensor(index)) != given.shape:
                has_resized = True
                sizes, rank = c.copy_in(given.shape), len(given.shape) // 4
                failed = c.SmithResize(self.handle, subgraph, index, sizes, rank, 0)
                self.check(failed, "The model's tensors could not be allocated.")
        self.check(c.SmithAllocate(self.handle, key), "The model's tensors could not be allocated.")
        outputs = self.indices(key, OUTPUTS)
        # An output that the runtime never writes must not pass for zeros, or for the last call's.
        if not has_resized and not self.has_refused:
            for planned in filter(c.SmithTensorIsPlanned, map(tensor, outputs.values())):
                c.write(c.TensorData(planned), FILLER * c.TensorByteSize(planned))
        for address, given in zip(map(tensor, indices), inputs, strict=True):
            if self.type_name(address) == b"STRING":
                self.check(c.TensorRealloc(len(given.data), address), "Out of memory.")
            self.check(c.TensorByteSize(address) != len(given.data), "An input has the wrong size.")
            c.write(c.TensorData(address), given.data)
        self.invoke(subgraph)
        if inner := os.environ.get("LITESMITH_TENSOR"):
            return {inner.encode(): tensor(int(inner))}
        return {name: tensor(index) for name, index in outputs.items()}

    def invoke(self, subgraph: int) -> None:
        self.check(self.c.SmithInvoke(self.handle, subgraph) & 1, "The model failed while running.")

    def type_name(self, tensor: int) -> bytes:
        return self.c.text(self.c.TypeGetName(self.c.TensorType(tensor)))

    def time(self, signature: bytes) -> float:
        """The milliseconds of one more run, measured over enough of them to outlast the clock."""
        start, count = time.perf_counter(), 0
        while (spent := time.perf_counter() - start) < ROUND_SECONDS:
            self.invoke(self.subgraphs[signature])
            count += 1
        return 1000 * spent / count


def _read_number(stream: BinaryIO) -> int:
    return int.from_bytes(stream.read(4), "little")


def _read_blob(stream: BinaryIO) -> bytes:
    return stream.read(_read_number(stream))


def _blob(data: bytes) -> bytes:
    return struct.pack("<I", len(data)) + data


def _run_call(session: Session, inputs: BinaryIO, outputs: BinaryIO) -> bytes:
    """Reads a call, runs it, writes its answer, and returns its signature."""
    signature, marked_count, given = _read_blob(inputs), _read_number(inputs), []
    for _ in range(marked_count & ~REFUSAL):
        name, _type, shape, data = (_read_blob(inputs) for _ in range(4))
        given.append(Input(name, shape, data))
    outputs.write(_blob(signature))
    try:
        tensors = session.run(signature, given)
    except RefusedError:
        if not marked_count & REFUSAL:
            raise
        outputs.write(struct.pack("<I", REFUSAL))
        return signature
    outputs.write(struct.pack("<I", len(tensors)))
    for name, tensor in tensors.items():
        data = session.c.read(session.c.TensorData(tensor), session.c.TensorByteSize(tensor))
        outputs.writelines(
            map(_blob, (name, session.type_name(tensor), session.shape(tensor), data))
        )
    return signature


def main(model: str, inputs_name: str, outputs_name: str, *_threads: str) -> None:
    session, signature = Session(_compiled_once(), Path(model).read_bytes()), b""
    print("family baseline")
    with Path(inputs_name).open("rb") as inputs, Path(outputs_name).open("wb") as outputs:
        calls = _read_number(inputs)
        outputs.write(struct.pack("<I", calls))
        for call in range(1, calls + 1):
            print("call", call, flush=True)  # After a crash, this says which call it was.
            signature = _run_call(session, inputs, outputs)
    for _ in range(int(os.environ.get("LITESMITH_ROUNDS", 0))):
        print(f"milliseconds {session.time(signature):.6f}")
    print("delegated", session.c.SmithDelegatedNodes(session.handle), "TfLiteXNNPackDelegate")


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (RefusedError, wasmtime.Trap, wasmtime.WasmtimeError) as error:
        sys.exit(f"\n{error}")
