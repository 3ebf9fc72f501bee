"""Decides whether a library has run a case rightly: op by op, and as a whole model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from litesmith.core.catalog import Catalog
from litesmith.models import locate
from litesmith.verify import compare, detector, inputs, reference, runner, tracing
from litesmith.verify.bounds import Bounds
from litesmith.verify.cases import Case
from litesmith.verify.compare import Bound, Expected, Verdict
from litesmith.verify.op_by_op import Findings
from litesmith.verify.pieces import Copy, Pieces
from litesmith.verify.runner import Judgement, Runner
from litesmith.verify.tensor_file import Call
from litesmith.verify.tracing import NoReferenceError, Step

_BLIND = (
    "zeros or another input's outputs would pass as well, so this shows nothing. "
    "Build with --sample, to give it real inputs"
)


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
    _nodes_taken: int = field(default=0, init=False)

    def judgement(self) -> Judgement:
        if self.case.reference is None:
            return Judgement("not compared", self.case.note)
        try:
            judgement = self._compared()
        except runner.MalformedOutputError as error:
            return Judgement("failed", str(error))
        if judgement.outcome == "failed" and self.case.accepted:
            detail = f"{judgement.detail}, which is accepted: {self.case.accepted}"
            return Judgement("not compared", detail, accepted=self.case.accepted)
        return judgement

    def _compared(self) -> Judgement:
        whole = self._compare_outputs(self._expected)
        # The ops have been compared in one size. In others they only explain a difference.
        if self.case.is_resized and whole.agrees:
            return Judgement("agrees", whole.detail)
        if not self.case.has_trace:
            return self._without_ops(whole, self.case.note)
        try:
            return self._with_ops(whole)
        except NoReferenceError as error:
            return self._without_reference(whole, f"no op was compared alone, as {error}")
        except _NotRunError as error:
            if not self.delegate:
                return Judgement("failed", str(error))
            # A delegate may take a model, and yet refuse its ops when they stand side by side.
            return self._without_ops(whole, "the delegate does not run its ops one by one")

    def _without_ops(self, whole: Verdict, reason: str) -> Judgement:
        if not whole.agrees:
            return Judgement("failed", whole.detail)
        if not self._outputs_can_fail():
            return Judgement("not compared", _BLIND)
        return Judgement("agrees", f"{whole.detail}; {reason}" if reason else whole.detail)

    def _without_reference(self, whole: Verdict, reason: str) -> Judgement:
        """Judges a model whose trace was too large to store, where no new one can be made."""
        if not whole.agrees and self._compare_outputs(self._expected, compare.ROUNDING).agrees:
            # Only the ops could tell a fault from rounding that adds up.
            return Judgement("not compared", f"{whole.detail}; {reason}")
        return self._without_ops(whole, reason)

    def _with_ops(self, whole: Verdict) -> Judgement:
        ops, chained = self._compare_ops(needs_chain=not whole.agrees)
        if self.kernel and not self._nodes_taken:
            raise _NotRunError
        if ops.wrong:
            return Judgement("failed", ops.wrong)
        detail = whole.detail
        if not whole.agrees:
            if ops.left_out:  # A fault in those would look just like rounding that adds up.
                unseen = f"{len(ops.left_out)} of its ops could not be compared one by one"
                return Judgement("failed", f"{whole.detail}, and {unseen}")
            # The exposed copy cannot fuse ops or reuse their memory, so a fault in either shows.
            if ops.largest.is_zero() or not self._compare_outputs(chained or self._chain()).agrees:
                return Judgement("failed", f"{whole.detail}, though its ops agree one by one")
            detail = "the outputs differ only as the ops' own rounding adds up"
        if not any(ops.can_fail.values()) and not (whole.agrees and self._outputs_can_fail()):
            return Judgement("not compared", _BLIND)
        return Judgement("agrees", f"{detail}; {ops.describe()}", len(ops.can_fail), ops.blind())

    def _compare_ops(self, *, needs_chain: bool) -> tuple[Findings, list[Call] | None]:
        """Compares each op. With `needs_chain`, also tries to give what `_chain` would.

        The library then goes first and the reference follows, which spares it a run of every op.
        """
        if needs_chain and reference.name() and not self.delegate:
            with suppress(NoReferenceError):
                return self._with_library_first()
        ops = Findings(self._pieces, self.bounds)
        steps = tracing.of_reference(self._pieces, self.case, self.program.cases_folder)
        for step in self._with_progress(steps):
            ops.add(step, step.trace, self._run(self._cut(step), step.trace))
            if ops.wrong:
                break
        return ops, None

    def _with_library_first(self) -> tuple[Findings, list[Call]]:
        theirs = tracing.reference_for(self.case, self.program.cases_folder)
        ops, chained = Findings(self._pieces, self.bounds), self._copy_of_expected()
        for step in self._own_steps():
            ops.add(step, theirs(self._cut(step), step.trace), step.trace)
            if ops.wrong:
                break
            self._take_outputs(step, chained)
        return ops, chained

    def _chain(self) -> list[Call]:
        """The model's outputs as the library's own ops give them, one after another."""
        chained = self._copy_of_expected()
        for step in self._own_steps():
            self._take_outputs(step, chained)
        return chained

    def _copy_of_expected(self) -> list[Call]:
        """Where a chain starts from. An output that no op computes stays the reference's."""
        return [replace(call, tensors=dict(call.tensors)) for call in self._expected]

    def _take_outputs(self, step: Step, answers: Sequence[Call]) -> None:
        """Puts those of the model's outputs that a step has among the answers."""
        outputs = inputs.entry_outputs(self._pieces.model)
        answered = [call for call in answers if not call.refused][step.first_call :]
        for answer, own in zip(answered, step.trace, strict=False):
            for name, tensor in outputs[answer.signature].items():
                if str(tensor.index) in own.tensors:
                    answer.tensors[name] = own.tensors[str(tensor.index)]

    def _own_steps(self) -> Iterator[Step]:
        calls = self.program.stored(self.case, "inputs")
        return self._with_progress(tracing.run(self._pieces, calls, self._run))

    def _with_progress(self, steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            yield step
            if step.segment:
                self.program.progress(step.segment[-1].number + 1, self.case.nodes)

    def _cut(self, step: Step) -> Copy:
        return self._pieces.cut(step.segment, step.trace)

    def _run(self, copy: Copy, trace: Sequence[Call]) -> list[Call]:
        """Runs a copy of the model on the library. It is a `tracing.Runtime`."""
        result, answers = self.program.execute_copy(copy.write, copy.inputs(trace), self.delegate)
        if result.code:
            raise _NotRunError(f"with its ops run one by one:\n{result.complaint()}")
        self._nodes_taken += runner.nodes_taken_by(self.kernel, result)
        return copy.trace(trace, answers)

    def _compare_outputs(self, expected: Sequence[Call], bound: Bound | None = None) -> Verdict:
        actual, expected = self._blanked(self.program.outputs(self.case)), self._blanked(expected)
        bound = bound or self.bounds.model
        if self.case.is_resized:
            given = self.program.stored(self.case, "inputs")
            return compare.compare_resized(given, actual, expected, bound, self._shape_only)
        return compare.compare(actual, expected, bound, self._shape_only)

    def _outputs_can_fail(self) -> bool:
        """Whether the model's own outputs can tell right from wrong, in any of its entry points."""
        runs: dict[str, list[list[Expected]]] = {}
        for call in self._blanked(self._expected):
            names = sorted(call.tensors.keys() - self._shape_only)
            run = [Expected(call.tensors[name], self.bounds.model) for name in names]
            runs.setdefault(call.signature, []).append(run)
        entries = inputs.entry_points(self._pieces.model)
        return any(
            compare.can_fail(own, has_inputs=bool(entries[key])) for key, own in runs.items()
        )

    def _blanked(self, calls: Sequence[Call]) -> Sequence[Call]:
        if not self.case.ranked:
            return calls
        nodes, outputs = [*self._pieces.model.nodes()], inputs.entry_outputs(self._pieces.model)
        return [
            replace(call, tensors=detector.blanked(nodes, outputs[call.signature], call.tensors))
            for call in calls
        ]

    @property
    def _shape_only(self) -> Sequence[str]:
        return () if self.bounds.model == compare.EXACT else self.case.ranked

    @cached_property
    def _expected(self) -> list[Call]:
        return self.program.stored(self.case, "expected")

    @cached_property
    def _pieces(self) -> Pieces:
        (model,) = locate.load([self.program.cases_folder / self.case.file("tflite")], self.catalog)
        return Pieces(model)
