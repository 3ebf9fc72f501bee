"""Times each case of the conformance suite, at a realistic size, beside `ai-edge-litert`.

python -m tests.benchmarks.ops LIBRARY [PATTERN]
"""

import importlib
import multiprocessing
import re
import sys
import tomllib
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from litesmith.bench import timing
from litesmith.core import catalog, opset
from litesmith.system import console, files
from litesmith.verify.conformance import Suite, table
from litesmith.verify.conformance.generator import Generator
from tests.benchmarks import method

ENTRIES = tomllib.loads(Path(__file__).with_name("sizes.toml").read_text())["entry"]
ROUNDS = 5
SECONDS_PER_TURN = 0.002


@dataclass(frozen=True)
class Row:
    case: str
    ours: float
    peer: float


def enlarged(node):
    shapes = [list(spec.shape) for spec in (*node.input_specs(), *node.output_specs())]
    for entry in ENTRIES:
        if (
            re.fullmatch(entry.get("ops", ".*"), node.op)
            and entry.get("shape", shapes[0]) in shapes
        ):
            return resized(node, entry.get("sizes", {}), entry.get("values", {}))
    return node


def resized(node, sizes, values):
    def larger(specs):
        for spec in specs:
            is_indices = spec.type == "int32" and spec.shape == (2,) and "UPDATE" in node.op
            shape = tuple(sizes.get(str(size), size) for size in spec.shape)
            yield replace(spec, shape=spec.shape if is_indices else shape, times=1)

    inputs = list(larger(node.input_specs()))
    for position, new in values.items():
        inputs[int(position)] = replace(inputs[int(position)], values=new)
    return replace(
        node,
        inputs=tuple(inputs),
        outputs=tuple(larger(node.output_specs())),
        intermediates=tuple(larger(table.expand_specs(node.intermediates))),
        before=tuple(resized(earlier, sizes, {}) for earlier in node.before),
    )


def cases(pattern=""):
    """Yields each case's name, its model and its inputs."""
    known = catalog.pinned()
    for key, (node, kind) in Suite(opset.runtime_ops(known), known, xnnpack=True).cases.items():
        if re.search(pattern, key):
            generator = Generator(known)
            generator.add(key, enlarged(node), kind)
            yield key, generator.content(), list(generator.calls[0].tensors.values())


def time_case(key, content, inputs, library):
    with files.temporary_folder() as folder:
        (model := folder / "model.tflite").write_bytes(content)
        runs = [timing.load(name, str(model), inputs, 1) for name in (library, timing.PEER)]
        return Row(key, *method.least_seconds(runs, ROUNDS, SECONDS_PER_TURN))


def measure(library, pattern):
    importlib.import_module(f"{timing.PEER_MODULE}.interpreter")  # Once, and not in each process.
    for key, content, inputs in cases(pattern):
        # In a process of its own, since the peer crashes on some.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            try:
                yield process.submit(time_case, key, content, inputs, library).result()
            except (BrokenExecutor, RuntimeError, SystemExit, ValueError) as error:
                console.status(f"{key} was not timed: {str(error).splitlines()[0][:90]}")


def against_float(rows):
    """Each 8-bit case's time over that of the same op's first case in floats."""
    seconds = {row.case: row.ours for row in rows}
    for row in rows:
        op, kind, *number = row.case.split()
        if kind in ("int8", "uint8") and not number and f"{op} float32" in seconds:
            yield row.case, row.ours / seconds[f"{op} float32"]


def main(library, pattern=""):
    rows = sorted(measure(str(Path(library).resolve()), pattern), key=lambda r: -r.ours / r.peer)
    slower = dict(against_float(rows))
    console.table(
        ("Case", "Ratio", "Ours", "Peer", "Against float"),
        (
            (
                row.case,
                f"{row.ours / row.peer:.2f}",
                f"{row.ours * 1e3:.3f} ms",
                f"{row.peer * 1e3:.3f} ms",
                f"{slower[row.case]:.1f}" if row.case in slower else "",
            )
            for row in rows
        ),
    )
    mean = np.exp(np.mean([np.log(row.ours / row.peer) for row in rows]))
    console.result(f"The geometric mean of the {len(rows)} ratios is {mean:.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
