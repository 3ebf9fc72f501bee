"""Vendors' delegates, which an app loads from a plug-in: proves them wherever they load."""

from collections.abc import Sequence

import msgspec

from litesmith.core.manifest import EXTERNAL, PROOF_FOLDER, Evidence, Proof, Run
from litesmith.system.process import Result
from litesmith.verify import cases, compare, runner
from litesmith.verify.cases import Case
from litesmith.verify.judging.bounds import ONE_OP_AT_HALF_PRECISION, Bounds
from litesmith.verify.judging.judge import Judge
from litesmith.verify.prove import ProofRequest
from litesmith.verify.runner import Judgement, Runner

BOUNDS = Bounds(compare.ROUNDING, ONE_OP_AT_HALF_PRECISION)
"""An accelerator rounds in its own way, and may compute floats in half precision."""

_NO_DELEGATE = 4
# A vendor names its kernel as it likes, so this pattern stands for any but ours.
_KERNEL = f"(?!{runner.XNNPACK_KERNEL})"
_ON_A_BOARD = "Run `litesmith device` on a board that has it."


def prove(request: ProofRequest) -> list[Proof]:
    """Returns one proof for each external delegate that has a model to run."""
    stored = cases.read_all(request.folder / PROOF_FOLDER)
    names = dict.fromkeys(name for case in stored for name in case.external_delegates)
    return [
        _prove(request, name, [case for case in stored if name in case.external_delegates])
        for name in names
    ]


def _prove(request: ProofRequest, name: str, stored: Sequence[Case]) -> Proof:
    target, delegate = request.target, stored[0].external_delegates[name]

    def not_run(reason: str) -> Proof:
        note = f"Not run: {', '.join(case.model for case in stored)}. {reason}"
        runs = tuple(map(runner.not_run, stored))
        return Proof(target.name, EXTERNAL, None, "inspected", note, runs, backend=name)

    if not any(case.runnable for case in stored):
        return not_run(f"The cause: {stored[0].note}.")
    if not request.launchers.available or target.os.is_loaded_by_host:
        return not_run(f"{delegate[0]} cannot be loaded here. {_ON_A_BOARD}")
    launcher, runs = request.launchers.available[0], []
    with runner.of_build(request.folder, target, launcher, [target.library]) as program:
        for case in stored:
            if not case.runnable:
                runs.append(runner.not_run(case))
                continue
            result = program.execute(case, delegate)
            if result.code == _NO_DELEGATE:
                said = " ".join(result.complaint(2).split())
                return not_run(f"{delegate[0]} gives no delegate here ({said}). {_ON_A_BOARD}")
            runs.append(_judged(request, program, case, delegate, result))
    has_compared = any(run.outcome in ("agrees", "failed") for run in runs)
    evidence: Evidence = launcher.evidence if has_compared else "inspected"
    return Proof(target.name, EXTERNAL, launcher.cpu, evidence, "", tuple(runs), backend=name)


def _judged(
    request: ProofRequest, program: Runner, case: Case, delegate: Sequence[str], result: Result
) -> Run:
    """Decides the outcome of one case that has run with a plug-in."""
    taken = runner.nodes_taken_by(_KERNEL, result)
    if result.code:
        judgement = Judgement("failed", program.explain_failure(case, result))
    elif not taken:  # The CPU's outputs would agree, and show nothing.
        judgement = Judgement("not run", "the delegate takes none of its ops")
    else:
        judgement = Judge(program, case, request.catalog, BOUNDS, delegate, _KERNEL).judgement()
    on_cpu = runner.ops_left_on_cpu(result, request.catalog)
    return msgspec.structs.replace(program.record(case, result, judgement, taken), on_cpu=on_cpu)
