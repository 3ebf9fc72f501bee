"""Proves a build folder, as part of a build or later on another machine."""

import os
from collections.abc import Sequence
from pathlib import Path

from litesmith import delegates
from litesmith.core import cpus, evidence, manifest, targets
from litesmith.core.catalog import Catalog
from litesmith.core.manifest import Manifest, Proof
from litesmith.delegates import external
from litesmith.run import launch
from litesmith.system.errors import BuildError, InputError
from litesmith.verify import prove
from litesmith.verify.prove import ProofRequest


def intact(folder: Path) -> Manifest:
    """Reads a build's manifest, and checks its files against it."""
    stored = manifest.read(folder)
    for file in stored.files:
        if not (folder / file.path).is_file() or manifest.describe(folder, file.path) != file:
            raise BuildError(
                f"{folder / file.path} is missing, or is not the file in the manifest.",
                "Copy the folder again, or build again.",
            )
    return stored


def check(
    folder: Path,
    stored: Manifest,
    catalog: Catalog,
    *,
    require_run: bool,
    require_core: bool = False,
    reuse_proofs: bool = False,
) -> tuple[Manifest, list[str]]:
    """Runs what this machine can, and records it beside earlier proofs. Returns what failed.

    `require_core` is `require_run` for the core library alone. With `reuse_proofs`, what has a
    proof is not run again.
    """
    known = stored.proofs if reuse_proofs else ()
    before = folder.stat()
    fresh = []
    for item in targets.named(stored.target).slices:
        launchers = launch.find(cpus.as_built(item, stored.cpu))
        fresh += of_slice(ProofRequest(folder, stored, item, launchers, catalog, known))
    if not os.path.samestat(before, folder.stat()):  # A build replaces the whole folder.
        raise InputError(f"{folder} was built again during the proof.", "Run the command again.")
    result = record(folder, stored, fresh)
    complaints = manifest.failures(result.proofs)
    if require_run:
        complaints += not_run(fresh)
    elif require_core:
        complaints += not_run([proof for proof in fresh if proof.delegate in (None, "xnnpack")])
    return result, complaints


def of_slice(request: ProofRequest) -> list[Proof]:
    """Proves one slice: the core library, and then each delegate, ours and vendors'."""
    proofs = prove.prove(request)
    for delegate in delegates.of_build(request.manifest):
        proofs += delegate.prove(request)
    return proofs + external.prove(request)


def record(folder: Path, stored: Manifest, fresh: Sequence[Proof]) -> Manifest:
    """Adds proofs to a build's manifest, and saves it."""
    result = evidence.with_proofs(stored, fresh)
    manifest.write(folder, result)
    return result


def not_run(proofs: Sequence[Proof]) -> list[str]:
    """A complaint for each proof that ran nothing, or compared nothing."""
    inspected = (
        proof for proof in proofs if proof.evidence == "inspected" and not proof.is_uncompared()
    )
    complaints = [f"{delegates.title_of(proof)} was not run. {proof.note}" for proof in inspected]
    return complaints + not_compared(proofs)


def not_compared(proofs: Sequence[Proof]) -> list[str]:
    """A complaint for each library whose outputs were never compared with the reference's."""
    complaints = {}
    for proof in filter(Proof.is_uncompared, proofs):
        reason = next(run.detail for run in proof.runs if run.outcome == "not compared")
        complaints[proof.subject()] = (
            f"{delegates.title_of(proof)} ran, but no output was compared ({reason})."
        )
    return list(complaints.values())
