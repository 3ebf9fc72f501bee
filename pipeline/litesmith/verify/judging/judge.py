"""Decides whether a library has run a case rightly: op by op, and as a whole model.

It is right if each op is, and if the whole model gives what those ops give one after another. That
*chain* cannot fuse ops or share their memory, so a fault in either shows, even where the reference
has it too.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from litesmith.core.catalog import Catalog
from litesmith.models import locate
from litesmith.verify import compare, inputs, runner, tensor_file
from litesmith.verify.arithmetic import Arithmetic
from litesmith.verify.cases import Case
from litesmith.verify.compare import Bound, Expected, Verdict
from litesmith.verify.judging import detector, tracing
from litesmith.verify.judging.bounds import Bounds
from litesmith.verify.judging.op_by_op import Findings
from litesmith.verify.judging.pieces import ModelCopy, Pieces
from litesmith.verify.judging.tracing import NoReferenceError, Step
from litesmith.verify.runner import Judgement, Runner
from litesmith.verify.tensor_file import Call

_CANNOT_FAIL = (
    "zeros or another input's outputs would pass as well, so this shows nothing. "
    "Build with --sample, to give it real inputs"
)
_NOT_ITS_OPS = "compared with its own ops run one at a time"


class _NotRunError(Exception):
    """A copy of the model did not run as it had to."""


@dataclass
class Judge:
    """Judges a case that has just run. It runs the model again, in pieces."""

    program: Runner
    case: Case
    catalog: Catalog
    bounds: Bounds
    delegate: Sequence[str] = ()
    """The delegate's library and options, as `Runner.execute` was given them."""
    kernel: str = ""
    """The name of that delegate's kernel."""
    thread_counts: Sequence[int] = ()
    """The whole model is also run on so many threads."""
    _nodes_taken: int = field(default=0, init=False)
    _why_no_reference: str = field(default="", init=False)

    def judgement(self) -> Judgement:
        if self.case.reference is None and not self.case.by_arithmetic:
            return Judgement("not compared", self.case.note)
        try:
            judgement = self._compare_case()
        except runner.MalformedOutputError as error:
            return Judgement("failed", str(error))
        if judgement.outcome == "failed" and self.case.accepted:
            detail = f"{judgement.detail}, which is accepted: {self.case.accepted}"
            return Judgement("not compared", detail, accepted=self.case.accepted)
        return judgement

    def _compare_case(self) -> Judgement:
        whole = Verdict(False, self.case.note)
        if self.case.reference:
            whole = self._compare(self._actual, self._expected)
        # The ops have been compared in one size. In others they only explain a difference.
        if self.case.is_resized and whole.agrees:
            return Judgement("agrees", whole.detail)
        if not self.case.has_trace and not self.case.by_arithmetic:
            return self._judge_outputs_only(whole, self.case.note)
        try:
            return self._judge_on_delegate(whole) if self.delegate else self._judge_on_cpu(whole)
        except _NotRunError as error:
            if not self.delegate:
                return Judgement("failed", str(error))
            # A delegate may take a model, and yet refuse its ops when they stand side by side.
            return self._judge_outputs_only(whole, "the delegate does not run its ops one by one")

    def _judge_on_cpu(self, whole: Verdict) -> Judgement:
        ops, chained = self._judge_ops_on_library_trace()
        needs_stored_trace = ops.left_out and not ops.first_mismatch and self._why_no_reference
        if needs_stored_trace and self._stored_trace:
            ops = self._judge_ops_on_reference_trace()
        if ops.first_mismatch:
            return Judgement("failed", ops.first_mismatch)
        if not (verdict := self._compare(self._actual, chained)).agrees:
            return Judgement("failed", f"{verdict.detail}, {_NOT_ITS_OPS}")
        for count in self.thread_counts:
            if not (verdict := self._compare(self._run_on_threads(count), chained)).agrees:
                return Judgement("failed", f"on {count} threads, {verdict.detail}, {_NOT_ITS_OPS}")
        return self._conclude(whole, ops)

    def _judge_on_delegate(self, whole: Verdict) -> Judgement:
        """A delegate rewrites a graph as it likes, so its chain only explains a difference."""
        if self.case.reference is None:
            return Judgement("not compared", self.case.note)
        try:
            ops = self._judge_ops_on_reference_trace()
        except NoReferenceError as error:
            self._why_no_reference = str(error)
            return self._conclude_with_unjudged_ops(whole, "no op was compared alone")
        if not self._nodes_taken:
            raise _NotRunError
        if ops.first_mismatch:
            return Judgement("failed", ops.first_mismatch)
        if not whole.agrees and not ops.left_out:
            chained = self._start_chain()
            for step in self._trace_library():
                tracing.copy_model_outputs(self._pieces.model, step, chained)
            if not (verdict := self._compare(self._actual, chained)).agrees:
                return Judgement("failed", f"{verdict.detail}, {_NOT_ITS_OPS}")
        return self._conclude(whole, ops)

    def _conclude(self, whole: Verdict, ops: Findings) -> Judgement:
        """The judgement when no op is wrong, and neither is the way in which they are joined."""
        faults = (
            *self.case.reference_faults,
            *(": ".join(f) for f in ops.reference_faults.items()),
        )
        detail = whole.detail
        if not whole.agrees:
            if ops.left_out:  # A fault in those would look just like rounding that adds up.
                unseen = f"{len(ops.left_out)} of its ops could not be compared one by one"
                return self._conclude_with_unjudged_ops(whole, unseen, is_excused=bool(faults))
            if faults or self.case.reference is None:
                detail = "the outputs are those of its own ops"
            elif ops.largest.is_by_arithmetic and not self._is_near_the_reference():
                return Judgement("failed", whole.detail)
            elif ops.largest.is_zero() and not self._why_no_reference:
                # The same ops give the same outputs, so the stored ones cannot be trusted.
                return Judgement("failed", f"{whole.detail}, though its ops agree one by one")
            else:
                detail = "the outputs differ only as the ops' own rounding adds up"
        if not any(ops.can_fail.values()) and not (whole.agrees and self._outputs_can_fail()):
            return Judgement("not compared", _CANNOT_FAIL)
        detail, count = f"{detail}; {ops.describe()}", len(ops.can_fail)
        return Judgement("agrees", detail, count, ops.blind_ops(), reference_faults=faults)

    def _conclude_with_unjudged_ops(
        self, whole: Verdict, what: str, *, is_excused: bool = False
    ) -> Judgement:
        """The judgement when some ops had no judge, or no bound."""
        if not self._why_no_reference:
            return Judgement("failed", f"{whole.detail}, and {what}")
        reason = f"{what}, as {self._why_no_reference}"
        if whole.agrees:
            return self._judge_outputs_only(whole, reason)
        # Only those ops could tell a fault from rounding that adds up.
        is_excused = is_excused or self.case.reference is None
        if is_excused or self._is_near_the_reference():
            return Judgement("not compared", f"{whole.detail}; {reason}")
        return Judgement("failed", whole.detail)

    def _is_near_the_reference(self) -> bool:
        return self._compare(self._actual, self._expected, compare.ROUNDING).agrees

    def _judge_outputs_only(self, whole: Verdict, reason: str) -> Judgement:
        if not whole.agrees:
            return Judgement("failed", whole.detail)
        if not self._outputs_can_fail():
            return Judgement("not compared", _CANNOT_FAIL)
        return Judgement("agrees", f"{whole.detail}; {reason}" if reason else whole.detail)

    def _judge_ops_on_library_trace(self) -> tuple[Findings, list[Call]]:
        """Runs the library's chain, and judges each op on the inputs that it had there."""
        ops, chained = self._new_findings(), self._start_chain()
        for step in self._trace_library():
            ops.add(step, self._run_reference(step), step.trace)
            if ops.first_mismatch:
                break
            tracing.copy_model_outputs(self._pieces.model, step, chained)
        return ops, chained

    def _judge_ops_on_reference_trace(self) -> Findings:
        """Feeds each of the library's ops the inputs that it had in the reference's chain."""
        ops = self._new_findings()
        steps = tracing.trace_reference(self._pieces, self.case, self.program.cases_folder)
        for step in self._with_progress(steps):
            cut = self._pieces.cut_copy(step.segment, step.trace)
            ops.add(step, step.trace, self._run(cut, step.trace))
            if ops.first_mismatch:
                break
        return ops

    def _run_reference(self, step: Step) -> Sequence[Call] | None:
        """What the reference makes of each op's inputs in a step, or None if it cannot say."""
        if self.case.reference is None:
            self._why_no_reference = self.case.note
            return None
        stored = self._stored_trace[step.first_call : step.first_call + len(step.trace)]
        if tensor_file.is_part_of(step.trace, stored):
            return stored
        reference = tracing.reference_for(self.case, self.program.cases_folder)
        try:
            return reference(self._pieces.cut_copy(step.segment, step.trace), step.trace)
        except NoReferenceError as error:
            self._why_no_reference = str(error)
            return None

    def _new_findings(self) -> Findings:
        # At half precision, neither runtime is meant to be as close as arithmetic demands.
        arithmetic = None if self.case.float16_inference else Arithmetic(self._pieces.model)
        return Findings(self._pieces, self.bounds, arithmetic, has_own_rounding=bool(self.delegate))

    def _start_chain(self) -> list[Call]:
        """Answers for a chain to fill in. An output that no op computes stays the reference's."""
        answers = self._expected if self.case.reference else self._actual
        return [replace(call, tensors=dict(call.tensors)) for call in answers]

    def _trace_library(self) -> Iterator[Step]:
        return self._with_progress(tracing.run(self._pieces, self._input_calls, self._run))

    def _with_progress(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            yield step
            if step.segment:
                self.program.progress(step.segment[-1].number + 1, self.case.nodes)

    def _run(self, copy: ModelCopy, trace: Sequence[Call]) -> list[Call]:
        """Runs a copy of the model on the library. It is a `tracing.Runtime`."""
        result, answers = self.program.execute_copy(copy.write, copy.inputs(trace), self.delegate)
        if result.code:
            raise _NotRunError(f"with its ops run one by one:\n{result.complaint()}")
        self._nodes_taken += runner.nodes_taken_by(self.kernel, result)
        return copy.trace(trace, answers)

    def _run_on_threads(self, count: int) -> list[Call]:
        write = partial(shutil.copyfile, self.program.cases_folder / self.case.file("tflite"))
        result, answers = self.program.execute_copy(write, self._input_calls, (), count)
        if result.code:
            raise _NotRunError(f"on {count} threads:\n{result.complaint()}")
        return answers

    def _compare(
        self, actual: Sequence[Call], expected: Sequence[Call], bound: Bound | None = None
    ) -> Verdict:
        actual, expected = self._zero_unused_rows(actual), self._zero_unused_rows(expected)
        bound = bound or self.bounds.model
        if self.case.is_resized:
            return compare.compare_resized(
                self._input_calls, actual, expected, bound, self._shape_only
            )
        return compare.compare(actual, expected, bound, self._shape_only)

    def _outputs_can_fail(self) -> bool:
        """Whether the model's own outputs can tell right from wrong, in any of its entry points."""
        runs: dict[str, list[list[Expected]]] = {}
        for call in self._zero_unused_rows(self._expected):
            names = sorted(call.tensors.keys() - self._shape_only)
            run = [Expected(call.tensors[name], self.bounds.model) for name in names]
            runs.setdefault(call.signature, []).append(run)
        entries = inputs.entry_points(self._pieces.model)
        return any(
            compare.can_fail(own, has_inputs=bool(entries[key])) for key, own in runs.items()
        )

    def _zero_unused_rows(self, calls: Sequence[Call]) -> Sequence[Call]:
        if not self.case.ranked:
            return calls
        return detector.zero_unused_output_rows(self._pieces.model, calls)

    @property
    def _shape_only(self) -> Sequence[str]:
        return () if self.bounds.model == compare.EXACT else self.case.ranked

    @cached_property
    def _input_calls(self) -> list[Call]:
        return self.program.read_calls(self.case, "inputs")

    @cached_property
    def _actual(self) -> list[Call]:
        return self.program.outputs(self.case)

    @cached_property
    def _expected(self) -> list[Call]:
        return self.program.read_calls(self.case, "expected")

    @cached_property
    def _stored_trace(self) -> list[Call]:
        return tracing.read_stored_trace(self._pieces, self.case, self.program.cases_folder)

    @cached_property
    def _pieces(self) -> Pieces:
        (model,) = locate.load([self.program.cases_folder / self.case.file("tflite")], self.catalog)
        return Pieces(model)
