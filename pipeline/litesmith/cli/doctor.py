"""`litesmith doctor`."""

import platform
import shutil
from argparse import ArgumentParser, Namespace

from litesmith import toolchain
from litesmith.cli import flags
from litesmith.core import targets
from litesmith.run import launch
from litesmith.stages import configure, sources
from litesmith.system import console, process
from litesmith.system.errors import MissingToolError
from litesmith.verify import reference

_BYTES_FOR_A_FIRST_BUILD = 2 * 10**9
_CAN_BE = {
    "ran": "can be run here.",
    "emulated": "can be emulated here.",
    "inspected": "can only be inspected here.",
}


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_config(parser)


def run(options: Namespace) -> None:
    settings = configure.load(options.config, {})
    store, tools = sources.store_for(settings), toolchain.find()
    for name, command in (("zig", [tools.zig, "version"]), ("Ninja", [tools.ninja, "--version"])):
        if (result := process.run([str(word) for word in command])).code:
            raise MissingToolError(f"{name} does not run: {result.complaint()}", "Reinstall it.")
    place, route, absent = store.cache, store.chosen_route(), store.missing()
    free = shutil.disk_usage(next(p for p in (place.root, *place.root.parents) if p.exists())).free
    warning = ": too little for a first build" if free < _BYTES_FOR_A_FIRST_BUILD else ""
    rows = [
        ("Host", f"{targets.host().name}, Python {platform.python_version()}"),
        ("Toolchain", ", ".join(f"{name} {number}" for name, number in tools.versions.items())),
        ("Jobs", str(settings.jobs or toolchain.default_jobs())),
        ("Cache", f"{place.root}, {free / 1e9:.0f} GB free{warning}"),
        ("Sources", f"{len(absent)} to get, by {route}" if absent else "all in the cache"),
        ("Reference", reference.name() or "none for this machine, so builds compare nothing"),
    ]
    for target in map(targets.named, settings.targets or [targets.host().name]):
        advice = " ".join(dict.fromkeys(launch.find(item).advice for item in target.slices))
        rows.append((target.name, f"{_CAN_BE[launch.best_evidence(target)]} {advice}"))
    console.table((), rows)
    if absent and route == "git" and not shutil.which("git"):
        raise MissingToolError("git is needed to get the sources.", "Install it, or use a bundle.")
