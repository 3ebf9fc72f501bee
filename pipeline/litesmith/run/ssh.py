"""Boards that the ssh program reaches. Files go through `cat`, since many have no SFTP server."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from litesmith.run.remote import SECONDS_TO_COPY
from litesmith.system import process
from litesmith.system.errors import BuildError, InputError, MissingToolError
from litesmith.system.process import Result

_SSH_FAILED = 255
# Never wait for a password, and notice within half a minute a board that has gone.
_OPTIONS = ("BatchMode=yes", "ConnectTimeout=15", "ServerAliveInterval=5", "ServerAliveCountMax=6")
_REFUSALS = {
    "Permission denied (": ("has not authorised this user", "Give it your key with ssh-copy-id."),
    "Host key verification failed": (
        "has a host key that is unknown or has changed",
        "Connect once with ssh itself, and check the key.",
    ),
    "Could not resolve": ("was not found", "Check its name."),
    "connect to host": ("is offline", "Check its power, its network and its ssh server."),
}
_START = "litesmith-file-starts"


@dataclass(frozen=True)
class Ssh:
    """A connection to one machine over ssh."""

    name: str
    options: tuple[str, ...]
    kind: Literal["ssh"] = "ssh"

    def shell(self, script: str, timeout: float) -> Result:
        return process.run(self._command(script), timeout=timeout)

    def send(self, source: Path, destination: str) -> Result:
        command = self._command(f"cat > {shlex.quote(destination)}")
        with source.open("rb") as content:
            return process.run(command, stdin=content, timeout=SECONDS_TO_COPY)

    def fetch(self, source: str, destination: Path) -> Result:
        command = self._command(f"echo {_START} && cat {shlex.quote(source)}")
        with destination.open("wb") as content:
            result = process.run(command, stdout=content, timeout=SECONDS_TO_COPY)
        # The user's shell may have printed a greeting first.
        destination.write_bytes(destination.read_bytes().partition(f"{_START}\n".encode())[2])
        return result

    def trouble(self, result: Result) -> BuildError:
        said = result.stderr.strip().rpartition("\n")[2]
        if result.code != _SSH_FAILED:
            return BuildError(
                f"The shell on {self.name} did not finish the command. {said}".strip(),
                "It must be a Linux, Android or macOS machine, with memory to spare.",
            )
        for sign, (problem, remedy) in _REFUSALS.items():
            if sign in result.stderr:
                return BuildError(f"{self.name} {problem}. {said}", remedy)
        return BuildError(
            f"The connection to {self.name} was lost. {said}".strip(),
            "Check its network and its power, and run the command again.",
        )

    def _command(self, script: str) -> list[str]:
        # ssh keeps an option's first value, so the user's win. Their login shell may not be POSIX.
        options = (f"-o{option}" for option in (*self.options, *_OPTIONS))
        return ["ssh", "-T", *options, "--", self.name, f"sh -c {shlex.quote(script)}"]


def connect(destination: str, options: Sequence[str]) -> Ssh:
    """Checks that ssh accepts a destination and options, and returns the connection."""
    if not shutil.which("ssh"):
        raise MissingToolError("ssh is not installed.", "Install OpenSSH's client.")
    # -G only reads the options.
    if (result := process.run(["ssh", "-G", *(f"-o{o}" for o in options), "--", destination])).code:
        raise InputError(
            f"ssh cannot use {destination!r}: {result.stderr.strip().splitlines()[0]}",
            "Check --ssh and --ssh-option.",
        )
    return Ssh(destination, tuple(options))
