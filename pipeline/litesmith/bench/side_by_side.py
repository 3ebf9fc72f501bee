"""Measures libraries and `ai-edge-litert` side by side. docs/performance.md has the method."""

import importlib.metadata
import json
import statistics
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from types import ModuleType
from typing import Any

import msgspec
import numpy as np

from litesmith.bench import profiling, timing
from litesmith.bench.profiling import OpTime
from litesmith.core.graph import Model
from litesmith.system import console, files, process
from litesmith.system.errors import BuildError
from litesmith.verify import inputs, reference, tensor_file
from litesmith.verify.tensor_file import Call

THREADS = (1, 2)

_NEW_PROCESSES = 5
_FILES = ("model.tflite", "inputs")
_OPENVINO_LIBRARIES = ("_cpu_plugin", "_tensorflow_lite_frontend")


@dataclass(frozen=True)
class Method:
    """How often to time each model, and on how many threads."""

    rounds: int
    threads: Sequence[int] = THREADS


class Latency(msgspec.Struct, frozen=True):
    """How long one inference took, and how that compares with the peer."""

    median_ms: float
    spread_ms: float
    """The interquartile range."""
    ratio: float
    """To the peer: the median of the rounds' ratios."""


class Measurement(msgspec.Struct, frozen=True):
    """The speed, size and memory of one runtime on one model."""

    model: str
    runtime: str
    size: int
    latency: dict[int, Latency]
    """Its latency, by the number of threads."""
    first_result_ms: float
    peak_memory: int


class Profile(msgspec.Struct, frozen=True):
    """Where one runtime spends its time on one model, in the order in which the ops run."""

    model: str
    runtime: str
    threads: int
    ops: tuple[OpTime, ...]


class Contender(msgspec.Struct, frozen=True):
    """One runtime to time."""

    label: str
    size: int
    runtime: str
    """What to load, as `timing` names it."""


def peer(*, as_package: bool) -> Contender:
    """The runtime that ours are compared with: `ai-edge-litert`."""
    if as_package:
        installed = (Path(f.locate()) for f in importlib.metadata.files(reference.PACKAGE) or ())
        size = sum(path.stat().st_size for path in installed if path.is_file())
        return Contender(str(reference.name()), size, timing.PACKAGE + timing.PEER_MODULE)
    size = _linked_size(reference.PACKAGE, ["interpreter_wrapper"])  # Its package has much more.
    return Contender(str(reference.name()), size, timing.PEER)


def openvino() -> Contender | None:
    """OpenVINO, if it is installed."""
    try:
        version = importlib.metadata.version(timing.OPENVINO)
    except importlib.metadata.PackageNotFoundError:
        return None
    size = _linked_size(timing.OPENVINO, _OPENVINO_LIBRARIES)
    return Contender(f"OpenVINO {version}", size, timing.OPENVINO)


def measure(
    model: Model, call: Call, contenders: Sequence[Contender], method: Method
) -> list[Measurement]:
    """Times a model, and returns a measurement for each contender. The last is the peer."""
    with _module_runner(model, call) as run_module:
        contenders = [item for item in contenders if _has_valid_outputs(item, model, run_module)]
        runtimes = [contender.runtime for contender in contenders]
        timings = {
            n: np.array(run_module(timing, "latency", *_FILES, n, method.rounds, *runtimes))
            for n in method.threads
        }
        starts = [
            [run_module(timing, "first", *_FILES, name) for name in runtimes]
            for _ in range(_NEW_PROCESSES)
        ]
    firsts = np.median(starts, axis=0)
    return [
        Measurement(
            model=PurePath(model.path).name,
            runtime=contender.label,
            size=contender.size,
            latency={n: _latency(samples[at], samples[-1]) for n, samples in timings.items()},
            first_result_ms=float(firsts[at][0] * 1e3),
            peak_memory=int(firsts[at][1]),
        )
        for at, contender in enumerate(contenders)
    ]


def profile(model: Model, call: Call, library: Contender, method: Method) -> Profile:
    """Times each op of a model on one of our libraries, with the first number of threads."""
    threads = method.threads[0]
    with _module_runner(model, call) as run_module:
        answer = run_module(profiling, *_FILES, threads, method.rounds, library.runtime)
    ops = msgspec.convert(answer, tuple[OpTime, ...])
    return Profile(PurePath(model.path).name, library.label, threads, ops)


def mean_ratios(measurements: list[Measurement], runtime: str) -> dict[int, float]:
    """The geometric mean over the models, by the number of threads."""
    own = [item for item in measurements if item.runtime == runtime]
    return {
        n: statistics.geometric_mean(item.latency[n].ratio for item in own) for n in own[0].latency
    }


def inputs_for(model: Model, shapes: Mapping[str, tuple[int, ...]]) -> Call:
    """Seeded inputs for a model's main graph. Those that `shapes` names have those shapes."""
    tensors = inputs.entry_points(model, main_graph=True)[""]
    resized = {
        key: replace(tensor, shape=shapes.get(tensor.name, tensor.shape))
        for key, tensor in tensors.items()
    }
    try:
        return inputs.calls({"": resized})[0]
    except inputs.UnsupportedError as error:
        raise BuildError(f"{model.path} cannot be timed: {error}.") from None


@contextmanager
def _module_runner(model: Model, call: Call) -> Iterator[Callable[..., Any]]:
    """Yields a function that runs a module as a program, beside `_FILES`, and returns its JSON."""
    with files.temporary_folder() as folder:
        (folder / _FILES[0]).write_bytes(model.data)
        tensor_file.write((folder / _FILES[1]), [call])

        def run_module(module: ModuleType, *arguments: object) -> Any:
            result = process.run_module(module.__name__, *arguments, cwd=folder)
            if result.code:
                raise BuildError(f"{model.path} could not be timed:\n{result.complaint(2)}")
            return json.loads(result.stdout.splitlines()[-1])

        yield run_module


def _has_valid_outputs(contender: Contender, model: Model, run_module: Callable[..., Any]) -> bool:
    """Whether a contender's time would mean anything. Ours have been proved, and OpenVINO not."""
    if contender.runtime != timing.OPENVINO:
        return True
    try:
        mismatch = run_module(timing, "check", *_FILES)
    except BuildError:
        mismatch = "It cannot run that model."
    if mismatch:
        console.status(f"{contender.label} is not timed on {model.path}. {mismatch}")
    return not mismatch


def _latency(seconds: tensor_file.Array, theirs: tensor_file.Array) -> Latency:
    low, median, high = np.percentile(seconds * 1e3, [25, 50, 75]).tolist()
    return Latency(median, high - low, float(np.median(seconds / theirs)))


def _linked_size(package: str, parts: Sequence[str]) -> int:
    """The bytes of a package's libraries whose names have these parts, and of those they link."""
    libraries = {
        file.name: Path(file.locate())
        for file in importlib.metadata.files(package) or ()
        if {".so", ".pyd", ".dll", ".dylib"}.intersection(file.suffixes)
    }
    names = [name for name in libraries if any(part in name for part in parts)]
    for name in names:  # Grows as dependencies are found.
        content = libraries[name].read_bytes()
        names += [n for n in libraries if n not in names and n.encode() + b"\0" in content]
    return sum(libraries[name].stat().st_size for name in names)
