"""Prints builds and their proofs."""

from collections.abc import Iterable
from pathlib import Path

from litesmith import delegates
from litesmith.core import targets
from litesmith.core.manifest import Builds, Manifest, Proof, Run
from litesmith.system import console


def show_build(folder: Path, result: Manifest) -> None:
    """Prints each library's size, and the proofs."""
    name = f"lib/{targets.named(result.target).library}"
    size = next(file.size for file in result.files if file.path == name)
    scope = "" if result.ops.tailored else "all "
    count = len(result.ops.builtin) + len(result.ops.custom)
    console.result(
        f"{folder / name}: {console.size(size)}, {scope}{count} ops, "
        f"{'with' if result.xnnpack else 'no'} XNNPACK, evidence: {result.evidence}"
    )
    if result.cpu:
        console.result(f"  It needs {' or '.join(result.cpu)}, or a newer CPU.")
    if result.unrun_ops:
        console.result(f"  No model ran these, from an op file: {', '.join(result.unrun_ops)}.")
    for file in result.files:
        if Path(file.path).name in (*result.companions, targets.STATIC_LIBRARY):
            console.result(f"{folder / file.path}: {console.size(file.size)}")
    show_proofs(result.proofs)
    for name, families in result.unrun_kernels.items():
        if families and any(proof.slice == name and proof.cpu for proof in result.proofs):
            console.result(f"  No CPU has run the kernels of {name} for {', '.join(families)}.")


def show_uncompared(builds: Builds) -> None:
    """Says which builds have had no output compared. It is a command's last line."""
    if names := [built.target for built in builds.values() if built.evidence == "inspected"]:
        console.result(
            f"Not proved: nothing was compared with the reference on {', '.join(names)}."
        )


def show_proofs(proofs: Iterable[Proof]) -> None:
    """Prints each proof, with a row for each model and each check."""
    for proof in proofs:
        where = f"{proof.evidence} on {proof.cpu}" if proof.cpu else "inspected only"
        console.result(f"  {delegates.title_of(proof)}, {where}. {proof.note}".rstrip())
        if proof.cpu:
            console.table((), (_row(run, proof) for run in proof.runs), indent=4)
        for run in (run for run in proof.runs if run.reference_faults):
            more = len(run.reference_faults) - 1
            console.result(
                f"    {run.reference or 'The reference'} is wrong on {run.model}. "
                + run.reference_faults[0]
                + (f". The manifest has {more} more." if more else ".")
            )
        checks = (
            (check.name, f"{'passed' if check.passed else 'failed'} ({_last_line(check.detail)})")
            for check in proof.checks
        )
        console.table((), checks, indent=4)


def _row(run: Run, proof: Proof) -> tuple[str, str, str, str]:
    judge = "arithmetic" if run.reference_faults else run.reference
    outcome = f"agrees with {judge}" if run.outcome == "agrees" else run.outcome
    nodes = time = ""
    if proof.delegate and run.outcome != "not run":
        nodes = (
            f"{proof.backend or proof.delegate.upper()} took {run.delegated} of {run.nodes} nodes"
        )
        if run.delegated < run.reference_delegated:
            nodes += f" ({run.reference_delegated} in the reference)"
        if run.on_cpu:
            nodes += f", and left {', '.join(run.on_cpu)}"
    if run.latency:
        time = f"{run.latency.median_ms:.4g} +/- {run.latency.spread_ms / 2:.2g} ms"
    model = f"{run.model} ({run.precision})" if run.precision else run.model
    return model, f"{outcome} ({_last_line(run.detail)})", nodes, time


def _last_line(text: str) -> str:
    return text.rpartition("\n")[2]
