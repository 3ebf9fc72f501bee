"""Devices that the adb program lists."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from litesmith.run.remote import SECONDS_TO_COPY
from litesmith.system import process
from litesmith.system.errors import BuildError, InputError, MissingToolError
from litesmith.system.process import Result

_SECONDS_TO_LIST = 60
_READY = "device"
_STATES = {
    "unauthorized": ("is unauthorised", "Unlock it, and allow USB debugging from this computer."),
    "offline": ("is offline", "Plug it in again, or run `adb reconnect offline`."),
    "no permissions": ("may not be opened by this user", "Add a udev rule for it, and replug it."),
}


@dataclass(frozen=True)
class Adb:
    """A connection to one Android device, by its serial number."""

    name: str
    kind: Literal["adb"] = "adb"

    def shell(self, script: str, timeout: float) -> Result:
        return self._run("shell", script, timeout=timeout)

    def send(self, source: Path, destination: str) -> Result:
        return self._run("push", source, destination)

    def fetch(self, source: str, destination: Path) -> Result:
        return self._run("pull", source, destination)

    def trouble(self, result: Result) -> BuildError:
        state = _states().get(self.name, _READY)
        if state != _READY:
            return _not_ready(self.name, state)
        return BuildError(
            f"The connection to {self.name} was lost. {result.stderr.strip()[-200:]}".strip(),
            "Check its cable and its power, and run the command again.",
        )

    def _run(self, *arguments: str | Path, timeout: float = SECONDS_TO_COPY) -> Result:
        return process.run(["adb", "-s", self.name, *arguments], timeout=timeout)


def choose(serial: str | None) -> Adb:
    """The device that is named, or else the only one."""
    if not shutil.which("adb"):
        raise MissingToolError(
            "adb is not installed.", "Install Android's platform tools, or use --ssh."
        )
    states = _states()
    listed = ", ".join(n if state == _READY else f"{n} ({state})" for n, state in states.items())
    if serial and serial not in states:
        raise InputError(
            f"adb has no device {serial}.", f"It lists {listed}." if states else "Plug it in."
        )
    if not states:
        raise InputError(
            "adb lists no device.", "Plug one in, with USB debugging on, or use --ssh."
        )
    if not serial and len(states) > 1:
        raise InputError(f"There are several devices: {listed}.", "Choose one with --serial.")
    serial = serial or next(iter(states))
    if states[serial] != _READY:
        raise _not_ready(serial, states[serial])
    return Adb(serial)


def _states() -> dict[str, str]:
    result = process.run(["adb", "devices"], timeout=_SECONDS_TO_LIST)
    if result.code:
        raise BuildError(f"adb cannot list devices:\n{result.complaint(2)}", "Restart its server.")
    rows = (line.partition("\t") for line in result.stdout.splitlines())
    # Advice follows some states in brackets, or after a semicolon.
    return {name: state.split(";")[0].split("(")[0].strip() for name, tab, state in rows if tab}


def _not_ready(serial: str, state: str) -> BuildError:
    problem, remedy = _STATES.get(state, (f"is not ready ({state})", "Wait until it has started."))
    return BuildError(f"{serial} {problem}.", remedy)
