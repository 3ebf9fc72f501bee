"""Runs other programs, never through a shell."""

import os
import shlex
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from litesmith.system import console
from litesmith.system.errors import BuildError, MissingToolError

Command = Sequence[str | Path]

_FIRST_WINDOWS_CRASH = 0xC0000000


@dataclass(frozen=True)
class Result:
    """A finished program's exit code and output."""

    code: int
    stdout: str
    stderr: str

    def complaint(self, lines: int = 6) -> str:
        """The end of what a failed program said, and the signal that ended it, if one did."""
        said = (self.stderr.strip() or self.stdout.strip()).splitlines()[-lines:]
        if self.code < 0:
            said.append(f"Ended by signal {-self.code}.")
        elif self.code >= _FIRST_WINDOWS_CRASH:
            said.append(f"Crashed with status {self.code:#010x}.")
        return "\n".join(said) or f"Exit code {self.code}."


class TimedOutError(BuildError):
    """A program has been stopped for taking too long."""


class _Terminated(KeyboardInterrupt):
    """SIGTERM has arrived, as when a CI job is cancelled."""


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Delays SIGTERM until child programs are stopped and temporary files removed."""
    if threading.current_thread() is not threading.main_thread():  # Only that may handle signals.
        yield
        return

    def unwind(*_: object) -> None:
        raise _Terminated

    previous = signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.signal(signal.SIGTERM, previous)
        signal.raise_signal(signal.SIGTERM)
        raise
    finally:
        signal.signal(signal.SIGTERM, previous)


def run(
    command: Command,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str | None] | None = None,
    timeout: float | None = None,
    stdin: BinaryIO | None = None,
    stdout: BinaryIO | None = None,
) -> Result:
    """Runs a program to its end. `env` adds to this process's environment, or with None removes."""
    console.command(command)
    # On Windows a child Python would otherwise write in the system's code page.
    merged = {**os.environ, "PYTHONIOENCODING": "utf-8", **(env or {})}
    try:
        done = subprocess.run(
            command,
            cwd=cwd,
            env={name: value for name, value in merged.items() if value is not None},
            stdin=stdin or subprocess.DEVNULL,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
        )
    except FileNotFoundError:
        raise MissingToolError(f"{command[0]} was not found.", "Install it.") from None
    except subprocess.TimeoutExpired:
        raise TimedOutError(f"{command[0]} was stopped after {timeout:.0f} s.") from None
    return Result(done.returncode, done.stdout or "", done.stderr)


def run_module(name: str, *arguments: object, **options: Any) -> Result:
    """Runs a Python module in a process of its own. `options` are those of `run`."""
    # With -P, no file in the current folder can take the place of a module.
    return run([sys.executable, "-P", "-m", name, *map(str, arguments)], **options)


def stream(
    command: Command, on_line: Callable[[str], None], *, cwd: Path, env: Mapping[str, str]
) -> int:
    """Runs to the end, passing on each line of output as it comes. Returns the exit code."""
    console.command(command)
    with subprocess.Popen(
        command,
        cwd=cwd,
        env={**os.environ, **env},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as child:
        try:
            for line in child.stdout or ():
                on_line(line.rstrip("\n"))
        except BaseException:
            # The caller's lock must outlive the child, which could otherwise still be writing.
            child.terminate()
            child.communicate()  # With a full pipe, it would never end.
            raise
    return child.returncode


def quote(command: Sequence[str]) -> str:
    """One command line, as this system's way of starting programs will split it."""
    return subprocess.list2cmdline(command) if sys.platform == "win32" else shlex.join(command)
