"""Prints proofs."""

from collections.abc import Iterable

from litesmith import console
from litesmith.manifest import Proof, Run


def show(proofs: Iterable[Proof]) -> None:
    for proof in proofs:
        where = f"{proof.evidence} on {proof.cpu}" if proof.cpu else "inspected only"
        console.result(f"  {proof.title()}, {where}. {proof.note}".rstrip())
        if proof.cpu:
            console.table((), (_row(run, proof) for run in proof.runs), indent=4)
        checks = (
            (check.name, f"{'passed' if check.passed else 'failed'} ({_last_line(check.detail)})")
            for check in proof.checks
        )
        console.table((), checks, indent=4)


def _row(run: Run, proof: Proof) -> tuple[str, str, str, str]:
    outcome = f"agrees with {run.reference}" if run.outcome == "agrees" else run.outcome
    nodes = time = ""
    if proof.delegate and run.outcome != "not run":
        nodes = (
            f"{proof.backend or proof.delegate.upper()} took {run.delegated} of {run.nodes} nodes"
        )
        nodes += f", and left {', '.join(run.on_cpu)}" * bool(run.on_cpu)
    if run.latency:
        time = f"{run.latency.median_ms:.4g} +/- {run.latency.spread_ms / 2:.2g} ms"
    model = f"{run.model} ({run.precision})" if run.precision else run.model
    return model, f"{outcome} ({_last_line(run.detail)})", nodes, time


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2]
