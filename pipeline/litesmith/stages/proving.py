"""Proves a build folder, as part of a build or later on another machine."""

from pathlib import Path

import msgspec

from litesmith import manifest, targets
from litesmith.errors import BuildError, InputError
from litesmith.manifest import Manifest, Proof
from litesmith.verify import prove


def built_folders(out: Path) -> list[Path]:
    """The builds in an output folder, or that folder itself if it is one."""
    candidates = [out, *sorted(out.glob("[!.]*"))]
    folders = [path for path in candidates if (path / manifest.NAME).is_file()]
    if not folders:
        raise InputError(f"There is no build in {out}.", "Run `litesmith build`, or pass --out.")
    return folders


def intact(folder: Path) -> Manifest:
    """A build's manifest, once its files have been checked against it."""
    stored = manifest.read(folder)
    for file in stored.files:
        if not (folder / file.path).is_file() or manifest.describe(folder, file.path) != file:
            raise BuildError(
                f"{folder / file.path} is missing, or is not the file in the manifest.",
                "Copy the folder again, or build again.",
            )
    return stored


def check(folder: Path, stored: Manifest, *, require_run: bool) -> tuple[Manifest, list[str]]:
    """Runs what this machine can, and records it beside earlier proofs. Returns what failed."""
    fresh = [
        proof
        for item in targets.named(stored.target).slices
        for proof in prove.prove(folder, item, xnnpack=stored.xnnpack)
    ]
    proofs = _merged(stored.proofs, fresh)
    complaints = prove.failures(fresh)
    # A failure takes back what the slice's other runs had shown.
    evidence = "inspected" if prove.failures(proofs) else manifest.weakest_slice(proofs)
    result = msgspec.structs.replace(stored, proofs=proofs, evidence=evidence)
    manifest.write(folder, result)
    if require_run:
        complaints += (f"{p.slice} was not run. {p.note}" for p in fresh if p.cpu is None)
    return result, complaints


def _merged(earlier: tuple[Proof, ...], fresh: list[Proof]) -> tuple[Proof, ...]:
    latest = {(proof.slice, proof.delegate, proof.cpu): proof for proof in (*earlier, *fresh)}
    ran = {proof.slice for proof in latest.values() if proof.cpu}
    return tuple(proof for proof in latest.values() if proof.cpu or proof.slice not in ran)
