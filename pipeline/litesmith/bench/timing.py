"""Times runtimes, in a new process for each measurement. `bench` starts it and reads its JSON.

    python -m litesmith.bench.timing first MODEL INPUTS RUNTIME
    python -m litesmith.bench.timing latency MODEL INPUTS THREADS ROUNDS RUNTIME...
    python -m litesmith.bench.timing check MODEL INPUTS

A runtime is the path of a library, or `peer`. Both kinds are called from this same Python, through
one foreign call for each inference, so that neither has an overhead that the other lacks. Or it is
`package:<name>`, or `package:<folder>/<name>`, whose public API sets, invokes and gets. One
of ours may be followed by `|<folder>`, for its weight cache.
Or it is `openvino`, and then `check` must first have found its outputs to be the peer's.
"""

import importlib
import json
import re
import runpy
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from litesmith.bench import c_api
from litesmith.bench.c_api import Invoke
from litesmith.system import resources
from litesmith.verify import compare, tensor_file
from litesmith.verify.tensor_file import Array

PEER = "peer"
PEER_MODULE = "ai_edge_litert"
PACKAGE = "package:"
OPENVINO = "openvino"
# OpenVINO computes some quantized ops in floats.
_OPENVINO_BOUND = compare.Bound(steps=32, relative=0.1)


def load_package(
    path: Path, model: str, inputs: Sequence[Array], threads: int, **options: str
) -> tuple[Any, Invoke]:
    sys.path.append(str(path.parent))
    interpreter = importlib.import_module(f"{path.name}.interpreter").Interpreter(
        model_path=model, num_threads=threads, **options
    )
    given = [(d["index"], a) for d, a in zip(interpreter.get_input_details(), inputs, strict=True)]
    for index, array in given:
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    outputs = [details["index"] for details in interpreter.get_output_details()]

    def round_trip() -> None:
        for index, array in given:
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        for index in outputs:
            interpreter.get_tensor(index)

    round_trip()
    return interpreter, round_trip


def load_openvino(model: str, inputs: Sequence[Array], threads: int) -> Any:
    """Returns OpenVINO's request for a model, which has run once."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment] # It would report the import.
    core = importlib.import_module(OPENVINO).Core()
    graph = core.read_model(model)
    graph.reshape({at: list(array.shape) for at, array in enumerate(inputs)})
    # Left to itself, it computes in bfloat16 where it can, and ties its threads to cores.
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    request.infer(list(inputs))
    return request


def _openvino_mismatch(model: str, inputs: Sequence[Array]) -> str:
    """How OpenVINO's outputs differ from the peer's, if they do."""
    peer, _ = load_package(Path(PEER_MODULE), model, inputs, 1)
    request = load_openvino(model, inputs, 1)
    for at, details in enumerate(peer.get_output_details()):
        expected = compare.Expected(peer.get_tensor(details["index"]), _OPENVINO_BOUND)
        if mismatch := expected.mismatch(request.get_output_tensor(at).data):
            return f"Its output {at} {mismatch}."
    return ""


def load(runtime: str, model: str, inputs: Sequence[Array], threads: int) -> Invoke:
    """Loads the runtime and the model, and runs it once."""
    if runtime == PEER:
        interpreter, _ = load_package(Path(PEER_MODULE), model, inputs, threads)
        return partial(interpreter._interpreter.Invoke)  # Below the checks in its Python wrapper.
    if runtime.startswith(PACKAGE):
        path, _, cache = runtime.removeprefix(PACKAGE).partition(c_api.SEPARATOR)
        options = {"weight_cache": cache} if cache else {}
        return load_package(Path(path), model, inputs, threads, **options)[1]
    if runtime == OPENVINO:
        request = load_openvino(model, inputs, threads)
        below = importlib.import_module(f"{OPENVINO}._pyopenvino").InferRequest.infer
        return partial(below, request, {}, share_outputs=True, decode_strings=False)
    if runtime.endswith(".wasm"):
        return _load_webassembly(Path(runtime), model, inputs)
    return c_api.load(runtime, model, inputs, threads)


def _load_webassembly(library: Path, model: str, inputs: Sequence[Array]) -> Invoke:
    """Through wasmtime and the proof's runner, always on one thread."""
    runner = runpy.run_path(str(resources.WASM_RUNNER))
    session = runner["Session"](runner["compiled"](library), Path(model).read_bytes())
    shapes = (np.array(array.shape, "<i4").tobytes() for array in inputs)
    session.run(
        b"", [*map(partial(runner["Input"], b""), shapes, map(tensor_file.to_bytes, inputs))]
    )
    return partial(session.c.SmithInvoke, session.handle, 0)


def _seconds_each(invoke: Invoke, count: int) -> float:
    start = time.perf_counter()
    for _ in range(count):
        invoke()
    return (time.perf_counter() - start) / count


def latency(
    runtimes: Sequence[Invoke], rounds: int, seconds_per_turn: float = 0.02
) -> list[list[float]]:
    """The seconds of one call in each round, for each runtime. They take turns."""
    counts = [max(1, int(seconds_per_turn / _seconds_each(invoke, 1))) for invoke in runtimes]
    samples: list[list[float]] = [[] for _ in runtimes]
    for turn in range(rounds * len(runtimes)):
        # Each round starts with another runtime, so that none always follows the same one.
        at = (turn + turn // len(runtimes)) % len(runtimes)
        runtimes[at]()  # The last runtime has emptied the CPU's caches.
        samples[at].append(_seconds_each(runtimes[at], counts[at]))
    return samples


def _peak_memory() -> int:
    if sys.platform == "linux":  # getrusage would report the parent's peak, if that is higher.
        status = Path("/proc/self/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _main(mode: str, model: str, inputs_file: str, *rest: str) -> object:
    inputs = list(tensor_file.read(Path(inputs_file))[0].tensors.values())
    if mode == "check":
        return _openvino_mismatch(model, inputs)
    if mode == "first":
        before, start = _peak_memory(), time.perf_counter()
        load(rest[0], model, inputs, 1)
        return time.perf_counter() - start, _peak_memory() - before
    threads, rounds, *runtimes = rest
    return latency([load(name, model, inputs, int(threads)) for name in runtimes], int(rounds))


if __name__ == "__main__":
    sys.stdout.write(json.dumps(_main(*sys.argv[1:])) + "\n")
