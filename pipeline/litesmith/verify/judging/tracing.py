"""Traces a model one segment at a time, so that its size does not matter. See `pieces.py`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from litesmith.core.graph import Model
from litesmith.system import files
from litesmith.system.process import Result
from litesmith.verify import inputs, reference, tensor_file
from litesmith.verify.cases import Case
from litesmith.verify.judging.pieces import ModelCopy, Pieces, Segment
from litesmith.verify.tensor_file import Call

Runtime = Callable[[ModelCopy, Sequence[Call]], list[Call]]
"""Runs a copy of a model on a trace, and returns the trace of what it has computed."""


class NoReferenceError(Exception):
    """The reference is not installed, or has not run a copy of the model."""

    def __init__(self, reason: str, result: Result | None = None) -> None:
        super().__init__(reason)
        self.was_killed = bool(result and reference.was_killed(result))


@dataclass(frozen=True)
class Step:
    """One segment, and a trace with all that its ops read and write in some calls."""

    segment: Segment
    trace: Sequence[Call]
    first_call: int = 0
    """The position of the trace's first call among all those that are not refused."""


@dataclass(frozen=True)
class Reference:
    """The reference as a `Runtime`."""

    xnnpack: bool
    custom_ops: Path | None = None

    def __call__(self, copy: ModelCopy, trace: Sequence[Call]) -> list[Call]:
        if reference.name() is None:
            raise NoReferenceError(f"{reference.PACKAGE} is not installed here")
        with files.temporary_folder() as folder:
            paths = [(folder / name) for name in ("model", "inputs", "outputs")]
            copy.write(paths[0])
            tensor_file.write(paths[1], copy.inputs(trace))
            result = reference.run(*paths, xnnpack=self.xnnpack, custom_ops=self.custom_ops, runs=1)
            if result.code:
                raise NoReferenceError(f"the reference failed: {result.complaint(1)[:200]}", result)
            return copy.trace(trace, tensor_file.read(paths[2]))


def reference_for(case: Case, folder: Path) -> Reference:
    """The reference, set up as it was when a case was recorded in a folder."""
    plugin = folder / case.file("ops")
    xnnpack = case.reference_has_xnnpack or case.expects_xnnpack
    return Reference(xnnpack, plugin.resolve() if plugin.exists() else None)


def run(pieces: Pieces, calls: Sequence[Call], runtime: Runtime) -> Iterator[Step]:
    """Runs a model's ops one after another, with none fused and no memory shared between them."""
    first_call = 0
    for batch in pieces.split_calls(pieces.start_trace(calls)):
        trace, segments = batch, pieces.split_ops(batch)
        for position, segment in enumerate(segments):
            if not segment:
                continue
            trace = pieces.drop_unneeded_tensors(trace, segments[position:])
            trace = merge_traces(trace, runtime(pieces.exposed_copy(segment, trace), trace))
            yield Step(segment, trace, first_call)
        first_call += len(batch)


def read_stored_trace(pieces: Pieces, case: Case, folder: Path) -> list[Call]:
    """The reference's trace of a case, if its folder has all of it. Otherwise no calls."""
    path = folder / case.file("trace")
    if not path.exists():
        return []
    trace, calls = tensor_file.read(path), tensor_file.read(folder / case.file("inputs"))
    is_whole = len(trace) == len(pieces.start_trace(calls)) and pieces.is_complete(trace)
    return trace if is_whole else []


def trace_reference(pieces: Pieces, case: Case, folder: Path) -> Iterator[Step]:
    """The reference's trace of a case: the one in its folder, or else one that is made now."""
    if trace := read_stored_trace(pieces, case, folder):
        yield Step(pieces.whole_segment(trace), trace)
    else:
        calls = tensor_file.read(folder / case.file("inputs"))
        yield from run(pieces, calls, reference_for(case, folder))


def copy_model_outputs(model: Model, step: Step, answers: Sequence[Call]) -> None:
    """Puts those of a model's outputs that a step has among the answers to its calls."""
    outputs = inputs.entry_outputs(model)
    answered = [call for call in answers if not call.refused][step.first_call :]
    for answer, own in zip(answered, step.trace, strict=False):
        for name, tensor in outputs[answer.signature].items():
            if str(tensor.index) in own.tensors:
                answer.tensors[name] = own.tensors[str(tensor.index)]


def merge_traces(trace: Sequence[Call], more: Sequence[Call]) -> list[Call]:
    """One trace with the tensors of two that have the same calls."""
    return [replace(a, tensors=a.tensors | b.tensors) for a, b in zip(trace, more, strict=True)]
