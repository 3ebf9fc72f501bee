"""Proves a build folder, as part of a build or later on another machine."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from litesmith import manifest, targets
from litesmith.errors import BuildError
from litesmith.manifest import Manifest, Proof
from litesmith.targets import Slice
from litesmith.verify import armnn, gpu, launch, prove
from litesmith.verify.launch import Ways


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


def check(
    folder: Path, stored: Manifest, *, require_run: bool, trust: bool = False
) -> tuple[Manifest, list[str]]:
    """Runs what this machine can, and records it beside earlier proofs. Returns what failed.

    With `trust`, what has a proof is not run again.
    """
    known = stored.proofs if trust else ()
    fresh = [
        proof
        for item in targets.named(stored.target).slices
        for proof in of_slice(folder, stored, item, launch.find(item), known)
    ]
    result = record(folder, stored, fresh)
    return result, manifest.failures(result.proofs) + (not_run(fresh) if require_run else [])


def of_slice(
    folder: Path, stored: Manifest, target: Slice, ways: Ways, known: Sequence[Proof] = ()
) -> list[Proof]:
    """The core library's proofs, and then the delegates'."""
    found = prove.prove(folder, target, ways, xnnpack=stored.xnnpack, known=known)
    if gpu.DELEGATE in stored.delegates:
        ran = [p for p in known if p.delegate == gpu.DELEGATE and p.cpu and not p.device]
        found += ran or gpu.proofs(folder, target, ways)
    if stored.armnn:
        found += armnn.proofs(folder, target, ways, stored.armnn, known)
    return found


def record(folder: Path, stored: Manifest, fresh: Sequence[Proof]) -> Manifest:
    # Two phones may have the same GPU, and one's pass must not hide the other's failure.
    latest = {
        (p.subject(), p.cpu, p.device and (p.device.model, p.device.system)): p
        for p in (*stored.proofs, *fresh)
    }
    ran = {proof.subject() for proof in latest.values() if proof.cpu}
    proofs = tuple(p for p in latest.values() if p.cpu or p.subject() not in ran)
    # A failure takes back what the slice's other runs had shown.
    evidence = "inspected" if manifest.failures(proofs) else manifest.weakest_slice(proofs)
    result = msgspec.structs.replace(stored, proofs=proofs, evidence=evidence)
    manifest.write(folder, result)
    return result


def not_run(proofs: Sequence[Proof]) -> list[str]:
    def subject(proof: Proof) -> str:
        return f"{proof.slice} on a GPU" if proof.delegate == gpu.DELEGATE else proof.title()

    return [f"{subject(p)} was not run. {p.note}" for p in proofs if p.evidence == "inspected"]
