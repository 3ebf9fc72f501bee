"""Says how far each target of a release got, from what a workflow's jobs have left."""

from dataclasses import dataclass
from pathlib import Path

from litesmith.core import manifest
from litesmith.core.settings import Settings
from litesmith.stages import plan
from litesmith.system import console

# The later job first: if both have a log, the earlier one is of an attempt that was run again.
_FAILED_JOBS = {"prove": "was built, and failed its proof or its wheel", "build": "did not build"}


@dataclass(frozen=True)
class Outcome:
    """What became of one target."""

    target: str
    evidence: str = ""
    failure: str = ""


def outcomes(settings: Settings, logs: Path) -> list[Outcome]:
    """One for each target. `logs` has `<target>.build.log` or `.prove.log` of a job that failed."""
    found = []
    for build in plan.builds(settings.for_release()):
        name = build.target.name
        if (build.folder / manifest.NAME).is_file():
            found.append(Outcome(name, evidence=manifest.read(build.folder).evidence))
        else:
            found.append(Outcome(name, failure=_failure(name, logs)))
    return found


def _failure(target: str, logs: Path) -> str:
    for job, what in _FAILED_JOBS.items():
        log = logs / f"{target}.{job}.log"
        if log.is_file():
            cause = console.last_error(log.read_text(encoding="utf-8", errors="replace"))
            return "\n    ".join([f"{target} {what}:", *cause.splitlines()])
    return f"{target} is missing, and left no log. See its jobs."
