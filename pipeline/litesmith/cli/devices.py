"""`device`."""

import os
from argparse import Namespace
from pathlib import Path

from litesmith import config, console, manifest
from litesmith.cli import proofs as printing
from litesmith.errors import BuildError, InputError
from litesmith.stages import device as stage
from litesmith.stages import proving
from litesmith.verify.devices import adb, ssh
from litesmith.verify.devices.remote import Link


def device(options: Namespace) -> int:
    """Returns the exit code of the first program that failed there."""
    settings = config.load(options.config, vars(options))
    folders = manifest.built_folders(Path(settings.out))
    request = stage.Request(folders, options.remote_dir, options.rounds, options.threads)
    proofs = stage.run(_link(options), request)
    printing.show(proofs)
    if not any(run.latency or run.outcome == "failed" for proof in proofs for run in proof.runs):
        console.status("Nothing was timed: this build's runner cannot do that. Build it again.")
    complaints = manifest.failures(proofs) + (
        proving.not_run(proofs) if settings.require_run else []
    )
    if not complaints:
        return 0
    console.error("\n".join(["The proof failed:", *complaints]), "Do not ship this build.")
    codes = [run.exit_code for proof in proofs for run in proof.runs if run.outcome == "failed"]
    codes += (check.exit_code for proof in proofs for check in proof.checks)
    return next(filter(None, codes), BuildError.exit_code)


def _link(options: Namespace) -> Link:
    if options.ssh is not None:
        return ssh.connect(options.ssh, options.ssh_option)
    if options.ssh_option:
        raise InputError("--ssh-option needs --ssh.", "Name the board with --ssh HOST.")
    return adb.choose(options.serial or os.environ.get("ANDROID_SERIAL"))
