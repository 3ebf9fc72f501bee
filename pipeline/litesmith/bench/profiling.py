"""Times each op of a model, in a process of its own. `bench --ops` starts it and reads its JSON.

python -m litesmith.bench.profiling MODEL INPUTS THREADS ROUNDS LIBRARY
"""

import ctypes
import statistics
import sys
import time
from ctypes import CFUNCTYPE, c_char_p, c_int64, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path

import msgspec

from litesmith.bench import c_api
from litesmith.verify import tensor_file


class OpTime(msgspec.Struct, frozen=True):
    """How long one op takes in each inference."""

    op: str
    """The op's name or, for what XNNPACK runs, the name of its own operator."""
    subgraph: int
    node: int | None
    """None in XNNPACK, which fuses and reorders nodes."""
    median_ms: float


_Event = CFUNCTYPE(None, c_void_p, c_char_p, c_uint64)
_OpEvent = CFUNCTYPE(None, c_void_p, c_char_p, c_int64, c_int64, c_uint64)
_Settings = CFUNCTYPE(None, c_void_p, c_char_p, c_void_p)
_Begin = CFUNCTYPE(c_uint32, c_void_p, c_char_p, c_int64, c_int64)
_End = CFUNCTYPE(None, c_void_p, c_uint32)
_Timed = CFUNCTYPE(None, c_void_p, c_char_p, c_uint64, c_int64, c_int64)


class _Profiler(ctypes.Structure):
    """`TfLiteTelemetryProfilerStruct`."""

    _fields_ = (
        ("data", c_void_p),
        ("event", _Event),
        ("op_event", _OpEvent),
        ("settings", _Settings),
        ("begin", _Begin),
        ("end", _End),
        ("timed", _Timed),
    )


@dataclass(frozen=True)
class _Op:
    name: str
    subgraph: int
    node: int | None
    place: tuple[int, ...] = ()
    """XNNPACK numbers the operators of each partition from 0, so this has the node before too."""


class _OpClock:
    """Adds up each op's own seconds. Those of a loop's body are not counted for the loop."""

    def __init__(self) -> None:
        self.seconds: dict[_Op, float] = {}
        self._running: list[tuple[_Op, float]] = []
        self._last_node: dict[int, int] = {}

    def begin(self, _: int, name: bytes, node: int, subgraph: int) -> int:
        self._last_node[subgraph] = node
        self._running.append((_Op(name.decode(), subgraph, node), time.perf_counter()))
        return 0

    def end(self, _: int, __: int) -> None:
        now = time.perf_counter()
        op, start = self._running.pop()
        self._add(op, now - start)

    def timed(self, _: int, name: bytes, microseconds: int, index: int, subgraph: int) -> None:
        place = (self._last_node.get(subgraph, -1), index)
        self._add(_Op(name.decode(), subgraph, None, place), microseconds / 1e6)

    def restart(self) -> None:
        self.seconds = {}
        self._last_node = {}

    def _add(self, op: _Op, seconds: float) -> None:
        self.seconds[op] = self.seconds.get(op, 0) + seconds
        if self._running:
            outer = self._running[-1][0]
            self.seconds[outer] = self.seconds.get(outer, 0) - seconds


def _ignore(*_: object) -> None:
    return


def _main(model: str, inputs_file: str, threads: str, rounds: str, library: str) -> list[OpTime]:
    inputs = list(tensor_file.read(Path(inputs_file))[0].tensors.values())
    watch = _OpClock()
    unused = (_Event(_ignore), _OpEvent(_ignore), _Settings(_ignore))
    profiler = _Profiler(None, *unused, _Begin(watch.begin), _End(watch.end), _Timed(watch.timed))
    invoke = c_api.load(library, model, inputs, int(threads), profiler)
    runs = []
    for _ in range(int(rounds)):
        watch.restart()
        invoke()
        runs.append(watch.seconds)
    ops = dict.fromkeys(op for run in runs for op in run)
    medians = {op: statistics.median(run.get(op, 0) for run in runs) for op in ops}
    return [OpTime(op.name, op.subgraph, op.node, max(s, 0) * 1e3) for op, s in medians.items()]


if __name__ == "__main__":
    sys.stdout.write(msgspec.json.encode(_main(*sys.argv[1:])).decode() + "\n")
