"""Everything that reaches the terminal. Results go to stdout, and progress and errors to stderr."""

import errno
import os
import re
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

SECONDS_BETWEEN_PLAIN_LINES = 10

Progress = Callable[[int, int], None]
"""Takes the steps done and the steps known so far."""


Verbosity = Literal["quiet", "normal", "verbose"]


@dataclass
class _Command:
    """How the running command reports."""

    verbosity: Verbosity = "normal"
    messages: list[str] = field(default_factory=list)
    """Its results and errors so far."""


_running = [_Command()]


@contextmanager
def reporting(verbosity: Verbosity, summary_title: str = "") -> Iterator[None]:
    """Sets how much a command says. With a title, GitHub's job summary gets its results."""
    _running.append(_Command(verbosity))
    try:
        yield
    finally:
        messages, summary = _running.pop().messages, os.environ.get("GITHUB_STEP_SUMMARY")
        if summary and summary_title and messages:
            # Indented, no name in it can be taken for Markdown.
            lines = (f"    {line}" for text in messages for line in text.split("\n"))
            with Path(summary).open("a", encoding="utf-8") as stream:
                stream.write(_printable("\n".join([f"### {summary_title}\n", *lines, "\n"]), None))


def result(text: str = "") -> None:
    """Prints a line to stdout, unless the command is quiet."""
    _running[-1].messages.append(text)
    if _running[-1].verbosity != "quiet":
        data(text)


def data(text: str) -> None:
    """Prints to stdout what a program reads. The work goes on if that has left, as `head` does."""
    try:
        sys.stdout.write(_printable(text.removesuffix("\n"), sys.stdout.encoding) + "\n")
        sys.stdout.flush()
    except OSError as failure:
        if failure.errno not in (errno.EPIPE, errno.EINVAL):  # The second is how Windows says it.
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def status(text: str) -> None:
    """Prints a line to stderr, unless the command is quiet."""
    if _running[-1].verbosity == "quiet":
        return
    if _is_in_actions() and text.startswith("warning: "):
        _workflow_command("warning", text.removeprefix("warning: "))
    else:
        _to_stderr(_printable(text, sys.stderr.encoding))


def error(cause: str, remedy: str = "") -> None:
    text = f"{cause}\n{remedy}" if remedy else cause
    _running[-1].messages.append(f"error: {text}")
    if _is_in_actions():
        _workflow_command("error", text)
    else:
        _to_stderr(_printable(f"error: {text}", sys.stderr.encoding))


def last_error(log: str) -> str:
    """The last error in the log of a workflow's step, or else the log's last lines."""
    if reported := re.findall(r"(?m)^::error::(.*)", log):
        return str(reported[-1]).replace("%0A", "\n").replace("%25", "%")
    return "\n".join(log.strip().splitlines()[-10:])


def command(words: Iterable[object]) -> None:
    """Shows a program that is about to run, if the command is verbose."""
    if _running[-1].verbosity == "verbose":
        status(f"$ {shlex.join(map(str, words))}")


@contextmanager
def group(title: str) -> Iterator[None]:
    """Folds what is printed meanwhile, in the log of GitHub Actions."""
    if not _is_in_actions() or _running[-1].verbosity == "quiet":
        yield
        return
    _workflow_command("group", title)
    try:
        yield
    finally:
        _workflow_command("endgroup", "")


def table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: int = 0) -> None:
    """Prints aligned columns that never wrap, so that they can be searched and pasted."""
    lines = [header, *rows] if header else list(rows)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell.ljust(width) for cell, width in zip(line, widths, strict=True))
        result(" " * indent + "  ".join(cells).rstrip())


def size(count: float) -> str:
    """A number of bytes as text, in kB, MB or GB."""
    if count >= 1e9:
        return f"{count / 1e9:.2f} GB"
    return f"{count / 1e6:.2f} MB" if count >= 1e5 else f"{count / 1e3:.1f} kB"


@contextmanager
def progress(label: str) -> Iterator[Progress]:
    """Yields a function that shows progress: a bar on a terminal, or else a line now and then."""
    if sys.stderr.isatty() and not os.environ.get("CI") and _running[-1].verbosity == "normal":
        with _bar(label) as report:
            yield report
        return
    last = -float("inf")

    def line(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= SECONDS_BETWEEN_PLAIN_LINES:
            last = time.monotonic()
            status(f"{label}: {done}/{total}")

    yield line


@contextmanager
def _bar(label: str) -> Iterator[Progress]:
    # Imported late: rich would add a third to the time that quick commands take.
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn(label, markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _is_in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def _workflow_command(name: str, text: str) -> None:
    escaped = _printable(text, sys.stderr.encoding).replace("%", "%25").replace("\n", "%0A")
    _to_stderr(f"::{name}::{escaped}")


def _to_stderr(line: str) -> None:
    sys.stderr.write(line + "\n")
    sys.stderr.flush()


def _printable(text: str, encoding: str | None) -> str:
    """Escapes what a terminal cannot safely show.

    Names come from users' files: they must not steer the terminal or break its encoding.
    """
    shown = "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)
    if _is_in_actions():  # Nor may they pass for a workflow command.
        shown = re.sub(r"(?m)^(\s*):(?=:)", r"\1\\:", shown).replace("##[", "##\\[")
    return shown.encode(encoding or "utf-8", "backslashreplace").decode(encoding or "utf-8")
