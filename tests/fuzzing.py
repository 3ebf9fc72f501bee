"""Holds a full build to arithmetic on seeded random graphs, with XNNPACK and without.

`python -m tests.fuzzing BUILD COUNT [FIRST_SEED]` prints each graph that disagrees.
"""

import ctypes
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from litesmith.core import catalog
from litesmith.models import fields, reader
from litesmith.models.flatbuffer import Buffer
from litesmith.verify import compare
from litesmith.verify.arithmetic import Arithmetic
from tests.support import builds
from tests.support.random_graphs import RandomGraph

WITHOUT_XNNPACK = 1
SEEDS_IN_A_PROCESS = 5000


class RefusedError(Exception):
    pass


class Runtime:
    """A build's library, in this process."""

    def __init__(self, built):
        self.c = ctypes.CDLL(str(builds.library(built).resolve()))
        for name in ("TfLiteSmithCreate", "TfLiteSmithTensor"):
            getattr(self.c, name).restype = ctypes.c_void_p
        self.c.TfLiteSmithTakeError.restype = ctypes.c_char_p

    def run(self, data, graph, outputs, flags, threads):
        """The arrays of some outputs of a model, by their indices."""
        c = self.c
        session = c.TfLiteSmithCreate(None, data, ctypes.c_size_t(len(data)), threads, flags)
        session = ctypes.c_void_p(session)

        def check(status):
            if status:
                raise RefusedError(c.TfLiteSmithTakeError(session).decode())

        def copy(function, index, array):
            tensor = ctypes.c_void_p(c.TfLiteSmithTensor(session, 0, index))
            check(
                function(tensor, ctypes.c_void_p(array.ctypes.data), ctypes.c_size_t(array.nbytes))
            )
            return array

        try:
            check(not c.TfLiteSmithSubgraphCount(session) or c.TfLiteSmithAllocate(session, None))
            for index, array in graph.given.items():
                copy(c.TfLiteTensorCopyFromBuffer, index, array)
            check(c.TfLiteSmithInvoke(session, 0) & 1)
            empty = {i: np.empty(graph.graph.tensors[i].shape, graph.type) for i in outputs}
            return {i: copy(c.TfLiteTensorCopyToBuffer, i, array) for i, array in empty.items()}
        finally:
            c.TfLiteSmithDelete(session)


def whole_and_exposed(graph):
    """A graph's file, and one in which every result is an output. It is packed only once."""
    outputs = graph.graph.outputs
    graph.graph.outputs = [*outputs, *(index for index in graph.results if index not in outputs)]
    exposed = graph.bytes()
    graph.graph.outputs, whole = outputs, bytearray(exposed)
    subgraph = next(Buffer(memoryview(exposed)).root().tables(fields.Model.SUBGRAPHS))
    struct.pack_into("<I", whole, subgraph.span(fields.SubGraph.OUTPUTS, 4)[0] - 4, len(outputs))
    return bytes(whole), exposed


def fault(runtime, graph):
    """Says how the runtime is wrong on a graph, or returns None if no kernel runs it."""
    whole, exposed = whole_and_exposed(graph)
    model = reader.parse("random", memoryview(exposed), catalog.pinned())
    arithmetic, has_run = Arithmetic(model), False
    for flags, where in ((WITHOUT_XNNPACK, "without XNNPACK"), (0, "with XNNPACK")):
        try:
            chain = graph.given | runtime.run(exposed, graph, graph.results, flags, 1)
            outputs = runtime.run(whole, graph, graph.graph.outputs, flags, graph.threads)
        except RefusedError as error:
            if has_run:
                return f"{where}, it is refused: {error}"
            continue
        has_run = True
        for node in model.nodes():
            got = chain[node.outputs[0].index]
            exact = arithmetic.evaluate(node, chain, got.shape)
            if exact and (mismatch := exact.mismatch(got)):
                return f"{where}, {node.code.name} {mismatch}"
        if not all(np.isfinite(array).all() for array in chain.values()):
            continue  # What becomes of a NaN depends on how ops are fused.
        for index, array in outputs.items():
            if mismatch := compare.Expected(chain[index], compare.EXACT).mismatch(array):
                return f"{where}, as a whole, tensor {index} {mismatch}"
    return "" if has_run else None


def check(built, seeds):
    """Yields a line for each graph: "agrees", "refused", or its seed and its fault."""
    runtime = Runtime(built)
    for seed in seeds:
        graph = RandomGraph(seed)
        found = fault(runtime, graph)
        if found:
            yield f"seed {seed}, {graph.kind}: {' '.join(found.split())}"
        else:
            yield "refused" if found is None else "agrees"


def in_processes(built, seeds):
    """The same, where a crash is only one more fault."""
    while seeds:
        some = seeds[:SEEDS_IN_A_PROCESS]
        command = [sys.executable, "-m", "tests.fuzzing", "--child", built, some.start, some.stop]
        root = Path(__file__).parents[1]
        child = subprocess.run([*map(str, command)], capture_output=True, text=True, cwd=root)
        lines = child.stdout.splitlines()
        if child.returncode:
            said = child.stderr.strip().rpartition("\n")[2]
            lines.append(f"seed {some.start + len(lines)}: exit code {child.returncode}. {said}")
        yield from lines
        seeds = seeds[len(lines) :]


def main(built, count, first=0):
    counts = Counter()
    for line in in_processes(Path(built).resolve(), range(int(first), int(first) + int(count))):
        is_fault = line.startswith("seed")
        counts["disagree" if is_fault else line] += 1
        if is_fault:
            sys.stdout.write(f"{line}\n")
            sys.stdout.flush()
    sys.stdout.write(f"{dict(counts)}\n")
    return bool(counts["disagree"])


if __name__ == "__main__":
    if sys.argv[1] != "--child":
        sys.exit(main(*sys.argv[1:]))
    for result in check(Path(sys.argv[2]), range(int(sys.argv[3]), int(sys.argv[4]))):
        sys.stdout.write(f"{result}\n")
        sys.stdout.flush()
