"""Times whole models beside `ai-edge-litert`, OpenVINO and MNN, whose outputs are checked first.

python -m tests.benchmarks.zoo LIBRARY MODEL... [--threads N] [--only-avx2] [--no-others]
    [--chart FILE]
"""

import argparse
import ctypes
import importlib
import importlib.util
import multiprocessing
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from litesmith import toolchain
from litesmith.bench import side_by_side, timing
from litesmith.core import catalog
from litesmith.models import locate
from litesmith.system import console, files
from litesmith.verify import compare
from tests.benchmarks import chart, method

ROUNDS = 7
SECONDS_PER_TURN = 0.05
# Other runtimes compute some quantized ops in floats.
BOUND = compare.Bound(steps=32, relative=0.1)
COLUMNS = ("Litesmith", "OpenVINO", "MNN")


def hide_newer_features(folder):
    source, library = Path(__file__).with_name("only_avx2.c"), folder / "only_avx2.so"
    subprocess.run([toolchain.find().zig, "cc", "-shared", source, "-o", library], check=True)
    if ctypes.CDLL(str(library)).hide_features():
        raise SystemExit("This machine cannot hide its CPU's features.")


def load_openvino(model, inputs, threads):
    request = timing.load_openvino(model, inputs, threads)
    outputs = [tensor.data.copy() for tensor in request.output_tensors]
    return timing.load(timing.OPENVINO, model, inputs, threads), outputs


def load_mnn(model, inputs, threads):
    """For float models of one input. Its converter's Python wrapper would report each use."""
    converted = str(Path(model).with_suffix(".mnn"))
    arguments = ["", "-f", "TFLITE", "--modelFile", model, "--MNNModel", converted]
    importlib.import_module("_tools").mnnconvert(arguments)
    if not Path(converted).exists():
        return None, []
    mnn = importlib.import_module("MNN")
    interpreter = mnn.Interpreter(converted)
    session = interpreter.createSession({"numThread": threads, "precision": "high"})
    order, kind = mnn.Tensor_DimensionType_Tensorflow, mnn.Halide_Type_Float
    interpreter.getSessionInput(session).copyFrom(
        mnn.Tensor(inputs[0].shape, kind, inputs[0], order)
    )
    interpreter.runSession(session)
    outputs = []
    for tensor in interpreter.getSessionOutputAll(session).values():
        shape = tensor.getShape()
        outputs.append(mnn.Tensor(shape, kind, np.zeros(shape, "float32"), order))
        tensor.copyToHostTensor(outputs[-1])
    return lambda: interpreter.runSession(session), [np.array(o.getNumpyData()) for o in outputs]


def agrees(outputs, expected):
    """Whether each expected output is among these. Runtimes differ in their order."""
    return all(
        any(
            one.size == wanted.size
            and not compare.Expected(wanted, BOUND).mismatch(one.reshape(wanted.shape))
            for one in outputs
        )
        for wanted in expected
    )


def measure(path, options):
    """The peer's seconds, and each other runtime's ratio to them or why it has none."""
    with files.temporary_folder() as folder:
        if options.only_avx2:
            hide_newer_features(folder)
        (model,) = locate.load([path], catalog.pinned())
        files.put(copy := folder / "model.tflite", bytes(model.data))
        inputs = list(side_by_side.inputs_for(model, {}).tensors.values())
        job = (str(copy), inputs, options.threads)
        peer = timing.load_package(Path(timing.PEER_MODULE), *job)[0]
        expected = [peer.get_tensor(details["index"]) for details in peer.get_output_details()]
        ours = timing.load(options.library, *job)
        raw = zip(method.output_bytes(options.library, ours), expected, strict=True)
        loaded = {"Litesmith": (ours, [np.frombuffer(data, like.dtype) for data, like in raw])}
        if options.others and importlib.util.find_spec("openvino"):
            loaded["OpenVINO"] = load_openvino(*job)
        if options.others and importlib.util.find_spec("MNN") and path.endswith("_float.tflite"):
            loaded["MNN"] = load_mnn(*job)
        runs = {name: run for name, (run, outputs) in loaded.items() if agrees(outputs, expected)}
        every = [timing.load(timing.PEER, *job), *runs.values()]
        base, *seconds = method.least_seconds(every, ROUNDS, SECONDS_PER_TURN)
        ratios = {name: f"{own / base:.2f}" for name, own in zip(runs, seconds, strict=True)}
        excuses = {name: "differs" if run else "refused" for name, (run, _) in loaded.items()}
        return base, excuses | ratios


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("library", type=lambda name: str(Path(name).resolve()))
    parser.add_argument("models", nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only-avx2", action="store_true", help="hide AVX-512, VNNI and AMX")
    parser.add_argument("--others", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--chart", type=Path, help="draw Litesmith's column in this SVG file")
    options, rows = parser.parse_args(), []
    for path in options.models:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            try:
                seconds, ratios = process.submit(measure, path, options).result()
            except RuntimeError as error:
                console.status(f"{Path(path).stem} was not timed: {str(error).splitlines()[0]}")
                continue
        rows.append(
            (Path(path).stem, *(ratios.get(n, "") for n in COLUMNS), f"{seconds * 1e3:.1f} ms")
        )
    rows.sort(key=lambda row: row[1], reverse=True)
    console.table(("Model", *COLUMNS, "LiteRT"), rows)
    if options.chart:
        ratios = {model: float(ratio) for model, ratio, *_ in rows}
        options.chart.write_text(chart.svg("Time for one inference. Shorter is faster.", ratios))


if __name__ == "__main__":
    main()
