"""The command line: parse, call, print. Errors become exit codes here and nowhere else.

Each command is a module here, with `add_arguments(parser)` and `run(options)`. Beside its flags,
the options have the pinned `catalog`, to pass down.
"""

import importlib
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Sequence

from litesmith import __version__
from litesmith.core import catalog
from litesmith.system import console, process
from litesmith.system.errors import InputError, LitesmithError

__all__ = ["main"]

_COMMANDS = {
    "build": "Build the runtime, full or tailored, and prove it.",
    "verify": "Prove a build again, on this machine.",
    "device": "Prove and time a build on a phone or board.",
    "package": "Pack what has been built.",
    "audit": "Look for faults in any library or package.",
    "release": "Tag, check or publish a release.",
    "inspect": "Say what models need, and if they will run.",
    "flex-ops": "List Flex ops and their kernel classes.",
    "prepare-quantization": "Give fused LSTM ops the intermediate tensors that calibration needs.",
    "bench": "Time a build and ai-edge-litert side by side.",
    "size": "Show which ops and parts a build's bytes went to.",
    "diff": "Compare two builds or packages.",
    "plan": "Show what `build` would do.",
    "sources": "Get the pinned sources into the cache.",
    "init": "Write a litesmith.toml for the models in this folder.",
    "targets": "List the targets.",
    "doctor": "Check that this machine can build and prove.",
    "cache": "Show what the cache holds, or prune it.",
    "completion": "Print the script that completes these commands in a shell.",
}

_WITH_JOB_SUMMARY = ("build", "verify", "device", "package", "audit", "release", "bench", "diff")
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command as the `litesmith` program would, and returns its exit code."""
    if "_ARGCOMPLETE" in os.environ:  # A shell is asking, as `litesmith completion` told it to.
        import argcomplete

        argcomplete.autocomplete(_parser(os.environ["COMP_LINE"].split()))
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        options, unknown = _parser(words).parse_known_args(words)
        if unknown:  # argparse itself would show the usage of `litesmith`, and not the command's.
            options.parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    except SystemExit as stop:
        return int(stop.code or 0)
    title = f"litesmith {options.command}" if options.command in _WITH_JOB_SUMMARY else ""
    with console.reporting(getattr(options, "verbosity", "normal"), title):
        return _run(options)


def _run(options: Namespace) -> int:
    try:
        with process.unwinding_on_sigterm():
            return int(options.run(options) or 0)
    except LitesmithError as error:
        console.error(error.cause, error.remedy)
        return error.exit_code
    except OSError as error:
        console.error(str(error), "Check the path, its permissions and the free space.")
        return InputError.exit_code
    except KeyboardInterrupt:
        console.status("Interrupted. Run the command again to continue from here.")
        return _INTERRUPTED


def _parser(words: Sequence[str]) -> ArgumentParser:
    """The parser for one command line. Only a command that it names is loaded, to start quickly."""
    parser = ArgumentParser(
        prog="litesmith",
        description="Builds the TensorFlow Lite runtime for your models, and proves it on them.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"litesmith {__version__}")
    _add_verbosity(parser)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    chosen = next((word for word in words if word in _COMMANDS), None)
    for name, summary in _COMMANDS.items():
        # With no abbreviations, a new flag can never break a script.
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
            module.add_arguments(command)
            _add_verbosity(command)
            command.set_defaults(run=module.run, parser=command, catalog=catalog.pinned())
    return parser


def _add_verbosity(parser: ArgumentParser) -> None:
    for level, summary in (
        ("verbose", "show the programs that run"),
        ("quiet", "show only errors"),
    ):
        parser.add_argument(
            f"-{level[0]}",
            f"--{level}",
            dest="verbosity",
            action="store_const",
            const=level,
            default=SUPPRESS,
            help=summary,
        )
