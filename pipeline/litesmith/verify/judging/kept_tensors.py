"""Compares the inner tensors that a build keeps, read as an app would, with the reference's."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from litesmith.core.catalog import Catalog
from litesmith.core.graph import Model
from litesmith.models import locate
from litesmith.verify import compare, runner
from litesmith.verify.cases import Case
from litesmith.verify.compare import Expected
from litesmith.verify.judging import tracing
from litesmith.verify.judging.pieces import Pieces
from litesmith.verify.runner import Judgement, Runner
from litesmith.verify.tensor_file import Array

# The reference's come from a run with nothing fused, after the rounding of every op before them.
_FLOAT_BOUND = compare.Bound(steps=1, relative=1e-3)


def indices(model: Model, names: Collection[str]) -> dict[str, int]:
    """Those of the names that the main graph computes, each with its tensor's index."""
    computed = (tensor for node in model.subgraphs[0].nodes for tensor in node.outputs if tensor)
    return {tensor.name: tensor.index for tensor in computed if tensor.name in names}


def judge(case: Case, program: Runner, catalog: Catalog, so_far: Judgement) -> Judgement:
    """A judgement that has agreed so far, with each of the case's kept tensors compared too."""
    theirs = _reference_tensors(case, program.cases_folder, catalog)
    bound = compare.ROUNDING if case.rounds else _FLOAT_BOUND
    compared = set()
    for name, index in case.kept.items():
        env = {**program.launcher.env, "LITESMITH_TENSOR": str(index)}
        reading = replace(program, launcher=replace(program.launcher, env=env))
        if (result := reading.execute(case)).code:
            return Judgement("failed", program.explain_failure(case, result))
        try:
            calls = reading.outputs(case)
        except runner.MalformedOutputError:
            return Judgement("failed", f"the kept tensor {name!r} has no data")
        for position, ours in enumerate(calls):
            if (position, index) not in theirs:
                continue
            expected = Expected(theirs[position, index], bound)
            if mismatch := expected.mismatch(ours.tensors[str(index)]):
                return Judgement("failed", f"the kept tensor {name!r} {mismatch}")
            compared.add(name)
    detail = f"{so_far.detail}; {len(compared)} of {len(case.kept)} kept tensors compared"
    return replace(so_far, detail=detail)


def _reference_tensors(case: Case, folder: Path, catalog: Catalog) -> dict[tuple[int, int], Array]:
    """The kept tensors that the reference gives here, by their call's position and their index."""
    found: dict[tuple[int, int], Array] = {}
    if not case.has_trace:
        return found
    (model,) = locate.load([folder / case.file("tflite")], catalog)
    with suppress(tracing.NoReferenceError):
        for step in tracing.trace_reference(Pieces(model), case, folder):
            for position, call in enumerate(step.trace, step.first_call):
                for index in case.kept.values():
                    if call.signature in case.main_signatures and str(index) in call.tensors:
                        found[position, index] = call.tensors[str(index)]
    return found
