"""What Unity expects of plug-ins, from `policy.toml`, which explains each field."""

from pathlib import Path
from typing import Literal

from litesmith.audit.policy import Rule
from litesmith.system import documents
from litesmith.system.documents import Record


class Cpu(Record, frozen=True):
    """What is different about a system's plug-ins for one CPU."""

    constraint: str = ""
    only_player: str = ""


class System(Record, frozen=True):
    """How Unity takes the plug-ins of one system."""

    player: str
    format: str
    form: Literal["library", "universal library", "aar", "framework"]
    defines: tuple[tuple[str, ...], ...]
    editor: str = ""
    cpus: dict[str, Cpu] = {}


class UnityPolicy(Record, frozen=True):
    """The whole file."""

    rules: dict[str, Rule]
    cpu_folders_since: dict[str, str]
    systems: dict[str, System]
    binaries: dict[str, str]

    def system_with(self, form: str) -> str:
        """The name of the system whose plug-ins ship in this form."""
        return next(name for name, system in self.systems.items() if system.form == form)


POLICY = documents.read_data(Path(__file__).with_name("policy.toml"), UnityPolicy)
