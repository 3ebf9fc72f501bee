"""The command line: parse, call, print. Errors become exit codes here and nowhere else."""

import importlib
import os
import sys
from collections.abc import Sequence

from litesmith import console
from litesmith.cli import parser
from litesmith.errors import InputError, LitesmithError

__all__ = ["main"]

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command as the `litesmith` program would, and returns its exit code."""
    try:
        options = parser.make().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    # Each command imports only what it needs, which keeps the quick ones quick.
    module, _, function = options.handler.partition(":")
    try:
        return int(getattr(importlib.import_module(f"{__name__}.{module}"), function)(options) or 0)
    except LitesmithError as error:
        console.error(error.cause, error.remedy)
        return error.exit_code
    except BrokenPipeError:  # As with `| head`. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return LitesmithError.exit_code
    except OSError as error:
        console.error(str(error), "Check the path, its permissions and the free space.")
        return InputError.exit_code
    except KeyboardInterrupt:
        console.status("Interrupted. Run the command again to continue from here.")
        return _INTERRUPTED
