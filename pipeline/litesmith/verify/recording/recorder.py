"""Records a case: chooses a model's inputs, and saves what the reference makes of them."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from litesmith.core import targets
from litesmith.core.graph import Model
from litesmith.core.opset import FLEX_PREFIX
from litesmith.system import files
from litesmith.system.errors import InputError
from litesmith.system.process import Result
from litesmith.verify import compare, inputs, reference, tensor_file
from litesmith.verify.arithmetic.definitions import DEFINITIONS
from litesmith.verify.cases import Case
from litesmith.verify.inputs import EntryPoints
from litesmith.verify.judging import detector, tracing
from litesmith.verify.judging.bounds import Bounds
from litesmith.verify.judging.op_by_op import Findings
from litesmith.verify.judging.pieces import Pieces
from litesmith.verify.judging.tracing import NoReferenceError, Reference, Step
from litesmith.verify.recording import resizing, self_contradiction
from litesmith.verify.recording.samples import Given
from litesmith.verify.tensor_file import Call

MAX_STORED_TRACE_BYTES = 32 << 20
"""A larger trace is made again by each proof, which then needs the reference."""

_QUANTIZED = {"int2", "int4", "int8", "uint8", "int16"}
_LARGEST_HALF = 65504


@dataclass(frozen=True)
class _TraceSummary:
    """What the reference's trace of some calls shows."""

    blind_ops: int
    overflowing_calls: set[int]
    """The positions of those that would overflow half precision."""
    trace: list[Call] | None
    """None if it is too large to store."""
    outputs: list[Call]
    """Those of the model's outputs that it has."""


@dataclass
class Recorder:
    """Saves one model in `folder`, with inputs and the reference's outputs for them."""

    folder: Path
    model: Model
    case: Case
    """The case so far. Each step adds what it has found."""
    xnnpack: bool
    given: Given = field(default_factory=Given)
    custom_ops: Path | None = None
    """A plug-in that gives the reference the ops that it lacks."""

    def record(self) -> Case:
        if any(name.startswith(FLEX_PREFIX) for name in self.model.ops().custom):
            return self._update_case(runnable=False, note="the proof cannot load the Flex delegate")
        entries = self.given.apply_shapes(inputs.entry_points(self.model))
        try:
            calls = self._calls(entries)
        except inputs.UnsupportedError as error:
            return self._update_case(runnable=False, note=f"no inputs can be made: {error}")
        self._path("tflite").write_bytes(self.model.data)
        if reference.name() is None:
            tensor_file.write(self._path("inputs"), calls)
            return self._update_case(note=f"{reference.PACKAGE} is not installed")

        found = resizing.search(
            self._path("tflite"), entries, xnnpack=self.xnnpack, custom_ops=self.custom_ops
        )
        entries |= {k: own.working[0] for k, own in found.items() if k not in self.given.shapes}
        calls, result = self._first_calls_that_run(entries)
        if result.code and self.xnnpack and "xnnpack" in result.complaint(1).lower():
            fault = f"with XNNPACK, it does not run the model: {result.complaint(1)[:200]}"
            self.xnnpack = False
            calls, result = self._first_calls_that_run(entries)
            self._update_case(reference_faults=(fault,))
        if result.code:
            return self._record_refusal(
                result, calls, no_size_works=resizing.needs_sizes(entries) and not found
            )
        if reference.is_random(result):
            return self._record_without_reference(
                "the reference's own outputs change from run to run"
            )
        self._record_reference_details(result)
        self._save_trace(entries, calls)
        if found:
            self._save_resized(resizing.calls(found))
        return self.case

    def _calls(self, entries: EntryPoints) -> list[Call]:
        return [*inputs.calls(entries, inputs.usual_styles(self.model)), *self.given.samples]

    def _first_calls_that_run(self, entries: EntryPoints) -> tuple[list[Call], Result]:
        """Runs the seeded inputs and the samples or, if that fails, the samples alone."""
        calls = self._calls(entries)
        result = self._run(self.case, calls)
        if result.code and self.given.samples:  # It may want indices that noise does not give.
            calls = list(self.given.samples)
            result = self._run(self.case, calls)
        return calls, result

    def _record_refusal(
        self, result: Result, calls: Sequence[Call], *, no_size_works: bool
    ) -> Case:
        """The case of a model that the reference has not run."""
        reason = result.complaint(1)[:200]
        if reference.was_killed(result):
            return self._update_case(was_killed=True, note="the reference was killed")
        if self.given.shapes and (self.custom_ops or not self.model.ops().custom):
            raise InputError(
                f"The reference cannot run {self.case.model} on {calls[0].describe()}: {reason}",
                "Check the samples and shapes that the proof is given for it.",
            )
        if no_size_works:
            note = f"the reference refuses each size that was tried, as {calls[0].describe()}"
            return self._update_case(runnable=False, note=f"{note}: {reason}")
        return self._record_without_reference(f"the reference cannot run it: {reason}")

    def _record_without_reference(self, note: str) -> Case:
        """The case of a model that only arithmetic could judge."""
        if all(node.code.name in DEFINITIONS for node in self.model.nodes()):
            self._update_case(by_arithmetic=True, reference_faults=(note,))
        return self._update_case(note=note)

    def _record_reference_details(self, result: Result) -> None:
        ops, name = self.model.ops(), reference.name()
        self._update_case(
            reference=f"{name} and this build's custom ops" if self.custom_ops else name,
            reference_arch=targets.host_arch(),
            rounds=ops.float16_inference or any(u.types & _QUANTIZED for u in ops.builtin.values()),
            float16_inference=ops.float16_inference,
            ranked=detector.ranked_outputs(self.model),
            reference_has_xnnpack=self.xnnpack,
            expects_xnnpack=reference.nodes_delegated(result) is not None,
            xnnpack_nodes=reference.nodes_delegated(result) or 0,
        )

    def _save_trace(self, entries: EntryPoints, calls: list[Call]) -> None:
        """Traces the model, after adding any inputs that let more ops' comparisons fail."""
        usual = self._trace_reference(calls)
        if usual is None:
            self._update_case(note="the reference does not give its inner tensors")
            return
        best, chosen = usual, calls
        for seed, style in enumerate(inputs.further_styles(self.model), 1):
            if not best.blind_ops:
                break
            more = [*chosen, *inputs.calls(entries, [style], seed)]
            longer = self._trace_reference(more)
            fits_float16 = longer and all(at < len(chosen) for at in longer.overflowing_calls)
            if longer and fits_float16 and longer.blind_ops < best.blind_ops:
                best, chosen = longer, more
        if chosen is not calls and self._run(self.case, chosen).code:
            self._run(self.case, calls)
            best = usual
        self._store_trace(self.case, best)
        faults = (*self.case.reference_faults, *self._contradictions(best))
        self._update_case(has_trace=True, reference_faults=faults)

    def _contradictions(self, summary: _TraceSummary) -> Iterator[str]:
        """Where the reference's outputs are not its own ops', or change with its threads."""
        pieces, whole = Pieces(self.model), tensor_file.read(self._path("expected"))
        bound = compare.ROUNDING if self.case.rounds else compare.EXACT
        pairs = zip(whole, summary.outputs, strict=True)
        chained = [replace(call, tensors=call.tensors | own.tensors) for call, own in pairs]
        yield from self_contradiction.find(pieces, whole, chained, bound, "in the whole model")
        with files.temporary_folder() as folder:
            paths = self._path("tflite"), self._path("inputs"), folder / "outputs"
            result = reference.run(
                *paths, xnnpack=self.xnnpack, custom_ops=self.custom_ops, runs=1, threads=2
            )
            if not result.code:
                threaded = tensor_file.read(paths[2])
                yield from self_contradiction.find(pieces, threaded, whole, bound, "on 2 threads")

    def _save_resized(self, calls: Sequence[Call]) -> None:
        # The search ran each size on a new interpreter. The reference may fail on them in a row.
        if self._run(self.case.resized(), calls).code:
            return
        self._update_case(has_resized_calls=True)
        if summary := self._trace_reference(calls):
            self._store_trace(self.case.resized(), summary)

    def _store_trace(self, case: Case, summary: _TraceSummary) -> None:
        """Saves a trace or, if it is too large, what the reference needs to make it again."""
        if summary.trace is not None:
            tensor_file.write(self.folder / case.file("trace"), summary.trace)
        elif self.custom_ops:
            shutil.copyfile(self.custom_ops, self.folder / case.file("ops"))

    def _trace_reference(self, calls: Sequence[Call]) -> _TraceSummary | None:
        """Traces some calls on the reference. Returns None if it cannot."""
        pieces = Pieces(self.model)
        ops = Findings(pieces, Bounds(compare.EXACT))
        overflowing_calls: set[int] = set()
        whole: list[Call] | None = pieces.start_trace(calls)
        outputs = [Call(call.signature, {}, call.refused) for call in calls]
        try:
            for step in tracing.run(pieces, calls, Reference(self.xnnpack, self.custom_ops)):
                ops.add(step, step.trace, step.trace)
                numbered = enumerate(step.trace, step.first_call)
                overflowing_calls.update(at for at, call in numbered if not _fits_float16(call))
                whole = _extend_trace(whole, step)
                tracing.copy_model_outputs(self.model, step, outputs)
        except NoReferenceError as error:
            self._update_case(was_killed=self.case.was_killed or error.was_killed)
            return None
        return _TraceSummary(len(ops.blind_ops()), overflowing_calls, whole, outputs)

    def _run(self, case: Case, calls: Sequence[Call]) -> Result:
        """Saves a case's calls, and the reference's answers."""
        paths = [self.folder / case.file(kind) for kind in ("tflite", "inputs", "expected")]
        tensor_file.write(paths[1], calls)
        return reference.run(*paths, xnnpack=self.xnnpack, custom_ops=self.custom_ops)

    def _path(self, kind: str) -> Path:
        return self.folder / self.case.file(kind)

    def _update_case(self, **changes: object) -> Case:
        self.case = msgspec.structs.replace(self.case, **changes)
        return self.case


def _extend_trace(trace: list[Call] | None, step: Step) -> list[Call] | None:
    """A trace with one more step's tensors, or None once it is too large to store."""
    if trace is None:
        return None
    first, end = step.first_call, step.first_call + len(step.trace)
    longer = [*trace[:first], *tracing.merge_traces(trace[first:end], step.trace), *trace[end:]]
    size = sum(array.nbytes for call in longer for array in call.tensors.values())
    return longer if size <= MAX_STORED_TRACE_BYTES else None


def _fits_float16(call: Call) -> bool:
    """Whether half precision can hold a call's tensors. Wild inputs must not overflow it."""
    floats = (array for array in call.tensors.values() if array.dtype.kind == "f")
    return all(abs(array).max(initial=0) < _LARGEST_HALF for array in floats)
