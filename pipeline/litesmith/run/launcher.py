"""One way to run a slice's programs: natively, under an emulator or on a device."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from litesmith.core.manifest import Evidence
from litesmith.core.targets import EmulatedCpu
from litesmith.run.remote import RemoteFolder
from litesmith.system import files, process

_TIMEOUT_SECONDS = 1800


@dataclass(frozen=True)
class Launcher:
    """How a program is started, and the evidence that its run gives."""

    evidence: Evidence
    cpu: str
    prefix: tuple[str, ...] = ()
    """Goes before the program, which is started in its own folder."""
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """Files to write in that folder first, as text by name."""
    links: Mapping[str, Path] = field(default_factory=dict)
    """Symbolic links to make there, which only qemu needs."""
    keeps_folder: bool = True
    remote_folder: Callable[[], AbstractContextManager[RemoteFolder]] | None = None
    """Gives the folder to run in, if that is on another machine."""
    threads: int = 1
    runs_unit_tests: bool = False

    def run(self, program: Path, names: Sequence[str], options: Sequence[str]) -> process.Result:
        """Runs a program in its folder. `names` are files there, of which it writes the last."""
        folder = program.parent
        for name, text in self.files.items():
            files.put(folder / name, text.encode())
        for name, destination in self.links.items():
            (folder / name).unlink(missing_ok=True)
            (folder / name).symlink_to(destination)
        if self.remote_folder:
            with self.remote_folder() as there:
                return there.run(program, [*names, *options], names[-1:], self.env)
        arguments = names if self.keeps_folder else [str(folder / name) for name in names]
        command = [*self.prefix, str(program), *arguments, *options]
        return process.run(command, cwd=folder, env=self.env, timeout=_TIMEOUT_SECONDS)


@dataclass(frozen=True)
class Launchers:
    """The launchers that this machine has for a slice."""

    available: Sequence[Launcher]
    advice: str = ""
    """How to get any that are missing."""
    emulating: Callable[[EmulatedCpu], Launcher] | None = None
    """Makes a launcher for any other CPU, where qemu can."""
