"""Proves and times a build on a phone or a board, and records that in its manifest."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import msgspec

from litesmith.core import manifest
from litesmith.core.catalog import Catalog
from litesmith.core.manifest import PROOF_FOLDER, Proof
from litesmith.run import board, remote
from litesmith.run.launcher import Launcher, Launchers
from litesmith.run.remote import Connection
from litesmith.stages import prove
from litesmith.system import console
from litesmith.system.errors import InputError
from litesmith.verify import cases, runner
from litesmith.verify.prove import ProofRequest


@dataclass(frozen=True)
class DeviceRequest:
    """What `litesmith device` is asked to run, and how."""

    folders: Sequence[Path]
    """The builds to choose from."""
    remote_dir: str | None
    rounds: int
    threads: int
    catalog: Catalog


def run(connection: Connection, request: DeviceRequest) -> list[Proof]:
    """Proves the build that suits a device. Its manifest changes only once all has run."""
    found = board.identify(connection)
    folder, target = found.best_build({folder: manifest.read(folder) for folder in request.folders})
    stored = prove.intact(folder)
    recorded = cases.read_all(folder / PROOF_FOLDER)
    recorded = [case for case in recorded if case.number != cases.SUITE_NUMBER] or recorded
    if not any(case.runnable for case in recorded):
        raise InputError(f"{folder} has no model that can be run.", "Build it with --model.")
    console.status(f"Running {folder} on {found.name}")
    with remote.temporary_folder(connection, request.remote_dir) as there:
        launcher = Launcher(
            found.evidence(target),
            found.name,
            env={runner.ROUNDS_VARIABLE: str(request.rounds)},
            remote_folder=lambda: nullcontext(there),
            threads=request.threads,
            runs_unit_tests=True,
        )
        proofs = prove.of_slice(
            ProofRequest(folder, stored, target, Launchers([launcher]), request.catalog)
        )
    proofs = [msgspec.structs.replace(p, device=found.device if p.cpu else None) for p in proofs]
    # Read again, since another board's run may have ended meanwhile.
    if (latest := prove.intact(folder)).files != stored.files:
        raise InputError(f"{folder} was built again during the run.", "Run the command again.")
    prove.record(folder, latest, proofs)
    return proofs
