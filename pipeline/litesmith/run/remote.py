"""Runs programs on another machine, in a folder that is made for them and then removed."""

import re
import secrets
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from litesmith.system import console, files
from litesmith.system.errors import BuildError, InputError
from litesmith.system.process import Result

SECONDS_TO_COPY = 1800
_SECONDS_FOR_A_PROGRAM = 2 * 3600
_SECONDS_FOR_A_QUESTION = 60
_CANNOT_EXECUTE, _KILLED = 126, 137
# A login may print a greeting with no end of line. Errors are recognised by their English.
_OPENING = "echo; export LC_ALL=C"
_UNFIT = re.compile(r"not executable|Exec format error|GLIBC_[\d.]+' not found")
_FULL = re.compile(r"No space left|quota exceeded", re.IGNORECASE)
_PID = "running.pid"
_ELSEWHERE = "name another folder with --remote-dir"
_FIRST_WRITABLE = (
    'for d in /data/local/tmp "$TMPDIR" /tmp; do [ -d "$d" ] && [ -w "$d" ] && break; done'
)


class Connection(Protocol):
    """A connection to a machine that has a POSIX shell."""

    @property
    def kind(self) -> Literal["adb", "ssh"]: ...

    @property
    def name(self) -> str: ...

    def shell(self, script: str, timeout: float) -> Result: ...

    def send(self, source: Path, destination: str) -> Result: ...

    def fetch(self, source: str, destination: Path) -> Result: ...

    def trouble(self, result: Result) -> BuildError:
        """Why a script did not run to its end."""


def run(connection: Connection, script: str, timeout: float = _SECONDS_FOR_A_QUESTION) -> Result:
    """Runs a shell script on the other machine, and has it print its own exit code.

    Before Android 7, adb gives 0 whatever happens. And both adb and ssh report a lost connection
    with a code that a program could have given.
    """
    mark = f"litesmith-exit-{secrets.token_hex(4)}"
    try:
        result = connection.shell(f'{_OPENING}; ({script}); echo "{mark} $?"', timeout)
    except BuildError:
        raise BuildError(
            f"{connection.name} has not answered for {timeout:.0f} s.", "Restart it, and try again."
        ) from None
    if not (end := re.search(rf"{mark} (\d+)\s", result.stdout)):
        raise connection.trouble(result)
    return Result(int(end[1]), result.stdout[: end.start()], result.stderr)


@dataclass
class RemoteFolder:
    """A folder of ours on another machine."""

    connection: Connection
    folder: str
    _sent: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that is there."""

    def run(
        self,
        program: Path,
        arguments: Sequence[str],
        outputs: Sequence[str],
        env: Mapping[str, str],
    ) -> Result:
        """Runs a program among copies of the files beside it, and brings `outputs` back."""
        for name in files.walk(program.parent):
            self._send(program.with_name(name))
        settings = [f"{name}={shlex.quote(value)}" for name, value in env.items()]
        # Our libraries come first, and a board may need its own to find its GPU's driver.
        settings += ['LD_LIBRARY_PATH=".${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"', 'TMPDIR="$PWD"']
        command = " ".join([*settings, shlex.join([f"./{program.name}", *arguments])])
        script = (
            f"cd {shlex.quote(self.folder)} && chmod 755 {shlex.quote(program.name)} || exit; "
            f"{command} & echo $! > {_PID}; wait $!; code=$?; rm {_PID}; exit $code"
        )
        result = run(self.connection, script, _SECONDS_FOR_A_PROGRAM)
        if result.code:
            self._blame_the_machine(result)
            return result
        for name in outputs:
            self._copied(
                self.connection.fetch(f"{self.folder}/{name}", program.with_name(name)), name
            )
            self._sent[name] = files.sha256(program.with_name(name))
        return result

    def _send(self, path: Path) -> None:
        if self._sent.get(path.name) != (digest := files.sha256(path)):
            self._copied(self.connection.send(path, f"{self.folder}/{path.name}"), path.name)
            self._sent[path.name] = digest

    def _copied(self, result: Result, name: str) -> None:
        if result.code:
            _refuse_if_full(self.connection, result)
            self._refuse_if_full_now()  # A lost connection shows here too.
            raise BuildError(
                f"{name} could not be copied to or from {self.connection.name}:\n"
                f"{result.complaint(2)}",
                "Check the connection, and run the command again.",
            )

    def _blame_the_machine(self, result: Result) -> None:
        """Raises if a failure is the machine's, which must not be recorded as the build's."""
        if result.code == _CANNOT_EXECUTE:
            raise BuildError(
                f"{self.connection.name} will not run programs in {self.folder}:\n"
                f"{result.complaint(1)}",
                f"If that file system is mounted noexec, {_ELSEWHERE}.",
            )
        if result.code == _KILLED:
            raise BuildError(
                f"{self.connection.name} killed the program (exit code {_KILLED}).",
                "It has probably run out of memory. Free some, or use a smaller model.",
            )
        if _UNFIT.search(result.stdout + result.stderr):
            raise BuildError(
                f"{self.connection.name} cannot run this build:\n{result.complaint(1)}",
                "Check the target's minimum OS and CPU against it.",
            )
        self._refuse_if_full_now()

    def _refuse_if_full_now(self) -> None:
        probe = shlex.quote(f"{self.folder}/room")
        _refuse_if_full(
            self.connection, run(self.connection, f"dd if=/dev/zero of={probe} bs=1024 count=64")
        )


@contextmanager
def temporary_folder(connection: Connection, parent: str | None = None) -> Iterator[RemoteFolder]:
    """Makes a folder on the other machine, and removes it afterwards."""
    name = f"litesmith-{secrets.token_hex(8)}"
    choose = f"d={shlex.quote(parent)}" if parent else _FIRST_WRITABLE
    # Without -p, mkdir fails rather than give us a folder that is someone else's.
    made = run(connection, f'{choose}; umask 077; cd -- "$d" && mkdir {name} && cd {name} && pwd')
    # The user's shell may have printed a greeting first.
    found = re.search(rf"(?m)^/(.*/)?{name}$", made.stdout)
    if made.code or not found:
        _refuse_if_full(connection, made)
        raise InputError(
            f"No folder could be made on {connection.name}: {made.complaint(1)}",
            f"Make {parent or '/tmp'} writable, or {_ELSEWHERE}.",
        )
    try:
        yield RemoteFolder(connection, found[0])
    finally:
        _remove(connection, found[0])


def _remove(connection: Connection, folder: str) -> None:
    # After Ctrl-C, sshd leaves our program running.
    pid, quoted = shlex.quote(f"{folder}/{_PID}"), shlex.quote(folder)
    script = f'[ -f {pid} ] && read pid < {pid} && kill -9 "$pid"; rm -rf {quoted}'
    try:
        removed = not run(connection, script).code
    except BuildError:
        removed = False
    if not removed:
        console.status(f"warning: {folder} is left on {connection.name}, and can be deleted.")


def _refuse_if_full(connection: Connection, result: Result) -> None:
    if result.code and _FULL.search(result.stdout + result.stderr):
        raise BuildError(f"{connection.name} is full.", f"Free some space on it, or {_ELSEWHERE}.")
