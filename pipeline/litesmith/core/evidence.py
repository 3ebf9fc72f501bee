"""What a build's proofs add up to, and which of them outlast another build or proof."""

import filecmp
from collections.abc import Sequence
from pathlib import Path

import msgspec

from litesmith.core import manifest, output_folder
from litesmith.core.manifest import Manifest, Proof
from litesmith.core.plan import Build
from litesmith.system import files


def with_proofs(stored: Manifest, fresh: Sequence[Proof]) -> Manifest:
    """A manifest with more proofs, each in place of any earlier one of the same thing."""
    # Two phones may have the same chip, and one's pass must not hide the other's failure.
    latest = {
        (p.subject(), p.cpu, p.device and (p.device.model, p.device.system)): p
        for p in (*stored.proofs, *fresh)
    }
    ran = {proof.subject() for proof in latest.values() if proof.cpu}
    proofs = tuple(p for p in latest.values() if p.cpu or p.subject() not in ran)
    # A failure takes back what the slice's other runs had shown.
    evidence = "inspected" if manifest.failures(proofs) else manifest.weakest_slice(proofs)
    have_run = {(proof.slice, family) for proof in proofs for family in proof.kernel_families}
    unrun = {
        name: tuple(family for family in families if (name, family) not in have_run)
        for name, families in stored.kernel_families.items()
    }
    return msgspec.structs.replace(stored, proofs=proofs, evidence=evidence, unrun_kernels=unrun)


def proofs_still_true(build: Build, folder: Path) -> tuple[Proof, ...]:
    """The last build's proofs, if its library, runner, models and expected outputs are these."""
    previous = build.folder
    same = all(
        (previous / name).is_file() and filecmp.cmp(previous / name, folder / name, shallow=False)
        for name in files.walk(folder)
    )
    last = output_folder.last_manifest(previous)
    if not same or not last or manifest.failures(last.proofs):
        return ()
    names, options = build.features.delegate_names(), build.features.delegate_options()
    changed = {
        name
        for name in last.delegates
        if name not in names or last.delegate_options.get(name) != options.get(name)
    }
    return tuple(proof for proof in last.proofs if proof.delegate not in changed)
