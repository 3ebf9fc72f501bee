"""Finds sizes for a model's dynamic axes that the reference runs, and shapes that it refuses.

A model stores 1 for each dynamic axis, which is often too small for its own convolutions.
"""

import math
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from litesmith.core.graph import Tensor
from litesmith.system import files, process
from litesmith.verify import inputs, reference
from litesmith.verify.inputs import EntryPoints
from litesmith.verify.tensor_file import Call

_DYNAMIC = -1
# Small ones first, and then those that image and audio models are usually made for.
_SIZES = (2, 3, 5, 8, 16, 32, 64, 100, 128, 160, 224, 256, 512, 1024, 4096, 16000, 48000)
_MOST_ELEMENTS = 4_000_000
_WORKING_WANTED, _REFUSED_WANTED = 3, 2
_MOST_CRASHES = 4

Inputs = dict[str, Tensor]


class _Trial(msgspec.Struct, frozen=True):
    signature: str
    inputs: Inputs
    is_meant_to_work: bool


@dataclass
class SearchResult:
    """What the reference made of one entry point's inputs, in the order of trying."""

    working: list[Inputs] = field(default_factory=list)
    refused: list[Inputs] = field(default_factory=list)


def needs_sizes(entries: EntryPoints) -> bool:
    """Whether an axis other than the batch is dynamic, so that its stored size means nothing."""
    return any(_with_sizes(own, 1, 2) != _with_sizes(own, 1, 3) for own in entries.values())


def search(
    model: Path, entries: EntryPoints, *, xnnpack: bool, custom_ops: Path | None
) -> dict[str, SearchResult]:
    """Tries shapes on the reference. Returns the entry points with a dynamic size that works."""
    trials = [trial for key, own in entries.items() for trial in _trials(key, own)]
    found = {key: SearchResult() for key in entries}
    for trial, verdict in _run_trials(model, trials, xnnpack, custom_ops):
        own = found[trial.signature]
        if verdict == "works" and trial.is_meant_to_work:
            own.working.append(trial.inputs)
        elif verdict == "refused" and len(own.refused) < _REFUSED_WANTED:
            own.refused.append(trial.inputs)
    return {key: own for key, own in found.items() if own.working}


def calls(found: dict[str, SearchResult]) -> list[Call]:
    """A call for each shape. The refused ones come after a working one, and before another."""
    made = []
    for key, own in found.items():
        first, *others = (_call(key, tensors) for tensors in own.working)
        refused = (replace(_call(key, tensors), refused=True) for tensors in own.refused)
        made += [first, *refused, *(others or [first])]
    return made


def _call(key: str, tensors: Inputs) -> Call:
    return inputs.calls({key: tensors})[0]


def _trials(key: str, tensors: Inputs) -> Iterator[_Trial]:
    """The shapes to try for one entry point: none, unless it has a dynamic axis."""
    if not any(_DYNAMIC in tensor.shape_signature for tensor in tensors.values()):
        return
    yield from (_Trial(key, wrong, is_meant_to_work=False) for wrong in _wrong_shapes(tensors))
    sizes = [(batch, size) for size in _SIZES for batch in (1, 2)] + [(3, _SIZES[0])]
    tried = [tensors]
    for candidate in (_with_sizes(tensors, batch, size) for batch, size in sizes):
        is_small = all(math.prod(item.shape) <= _MOST_ELEMENTS for item in candidate.values())
        if is_small and candidate not in tried:
            tried.append(candidate)
    yield from (_Trial(key, candidate, is_meant_to_work=True) for candidate in tried)


def _with_sizes(tensors: Inputs, batch: int, other: int) -> Inputs:
    """The inputs with each dynamic axis set. The first of several axes is taken for the batch."""
    resized = {}
    for name, tensor in tensors.items():
        shape = list(tensor.shape)
        for axis, stated in enumerate(tensor.shape_signature[: len(shape)]):
            if stated == _DYNAMIC:
                shape[axis] = batch if axis == 0 and len(shape) > 1 else other
        resized[name] = replace(tensor, shape=tuple(shape))
    return resized


def _wrong_shapes(tensors: Inputs) -> Iterator[Inputs]:
    """Mistakes that programs make with the first input: a short clip, and one channel too many."""
    name, tensor = next(iter(tensors.items()))
    if not tensor.shape:
        return
    short = list(tensor.shape)
    short[short.index(max(short))] = max(short) * 2 // 3 or 1
    wide = [*tensor.shape[:-1], tensor.shape[-1] + 1]
    for shape in map(tuple, (short, wide)):
        if shape != tensor.shape:
            yield tensors | {name: replace(tensor, shape=shape)}


def _run_trials(
    model: Path, trials: list[_Trial], xnnpack: bool, custom_ops: Path | None
) -> list[tuple[_Trial, str]]:
    """Runs `_main` in a process of its own, and again without any trial that crashes it."""
    trials = list(trials)
    verdicts: dict[int, str] = {}
    with files.temporary_folder() as folder:
        path = folder / "trials.json"
        for _ in range(_MOST_CRASHES):
            if not trials:
                return []
            path.write_bytes(msgspec.json.encode(trials))
            arguments = (model, path, int(xnnpack), custom_ops or "")
            result = process.run_module(__name__, *arguments, timeout=reference.TIMEOUT_SECONDS)
            rows = (
                line.split() for line in result.stdout.splitlines() if line.startswith("trial ")
            )
            verdicts = {int(number): verdict for _, number, verdict in rows}
            if not result.code or not verdicts:
                break
            crashed = max(verdicts)
            del trials[crashed], verdicts[crashed]
    return [(trials[number], verdict) for number, verdict in verdicts.items()]


def _try_shape(model: Path, call: Call, xnnpack: bool, custom_ops: str) -> str:
    """Only the builtin kernels can refuse a shape: XNNPACK may crash on it, or accept it."""
    try:
        outputs = reference.run_call(reference.load(model, False, custom_ops), call)
    except (RuntimeError, ValueError):
        return "refused"
    if not all(array.size for array in outputs.tensors.values()):
        return "unusable"
    if xnnpack:
        try:
            reference.run_call(reference.load(model, True, custom_ops), call)
        except (RuntimeError, ValueError):
            return "unusable"
    return "works"


def _main(model: str, trials_file: str, xnnpack: str, custom_ops: str) -> None:
    working: Counter[str] = Counter()
    trials = msgspec.json.decode(Path(trials_file).read_bytes(), type=list[_Trial])
    for number, trial in enumerate(trials):
        if working[trial.signature] == _WORKING_WANTED:
            continue
        sys.stdout.write(f"trial {number} started\n")
        sys.stdout.flush()
        call = _call(trial.signature, trial.inputs)
        verdict = _try_shape(Path(model), call, xnnpack == "1", custom_ops)
        sys.stdout.write(f"trial {number} {verdict}\n")
        if verdict == "works" and trial.is_meant_to_work:
            working[trial.signature] += 1


if __name__ == "__main__":
    _main(*sys.argv[1:])
