"""`litesmith device`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from litesmith.cli import flags, printing
from litesmith.core import manifest
from litesmith.run import adb, ssh
from litesmith.run.remote import Connection
from litesmith.stages import configure, device, prove
from litesmith.system import console
from litesmith.system.errors import BuildError, InputError


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_config_and_out(parser)
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--serial", metavar="ID", help="as adb lists it; default: the only one")
    where.add_argument("--ssh", metavar="HOST", help="[USER@]HOST, or ssh://[USER@]HOST:PORT")
    parser.add_argument(
        "--ssh-option", action="append", default=[], metavar="KEY=VALUE", help="as with ssh -o"
    )
    parser.add_argument("--remote-dir", metavar="DIR", help="where to make its folder there")
    flags.add_rounds(parser)
    parser.add_argument("--threads", type=flags.positive, default=1, metavar="N", help="default: 1")
    flags.add_require_run(parser)


def run(options: Namespace) -> int:
    """Proves a build on a device. Returns the exit code of the first program that failed there."""
    settings = configure.load(options.config, vars(options))
    folders = manifest.built_folders(Path(settings.out))
    wanted = device.DeviceRequest(
        folders, options.remote_dir, options.rounds, options.threads, options.catalog
    )
    proofs = device.run(_connect(options), wanted)
    printing.show_proofs(proofs)
    runs = [run for proof in proofs for run in proof.runs]
    complaints = manifest.failures(proofs)
    if settings.require_run:
        complaints += prove.not_run(proofs)
    if not complaints:
        return 0
    console.error("\n".join(["The proof failed:", *complaints]), "Do not ship this build.")
    codes = [run.exit_code for run in runs if run.outcome == "failed"]
    codes += (check.exit_code for proof in proofs for check in proof.checks)
    return next(filter(None, codes), BuildError.exit_code)


def _connect(options: Namespace) -> Connection:
    if options.ssh is not None:
        return ssh.connect(options.ssh, options.ssh_option)
    if options.ssh_option:
        raise InputError("--ssh-option needs --ssh.", "Name the board with --ssh HOST.")
    return adb.choose(options.serial or os.environ.get("ANDROID_SERIAL"))
