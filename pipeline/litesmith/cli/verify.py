"""`litesmith verify`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from litesmith.cli import flags, printing
from litesmith.core import manifest
from litesmith.stages import configure, freshness, prove
from litesmith.system.errors import BuildError


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_config_and_out(parser)
    flags.add_require_run(parser)
    parser.add_argument(
        "--release",
        dest="for_release",
        action="store_true",
        help="fail if nothing runs here on a target that the release needs evidence for",
    )


def run(options: Namespace) -> None:
    settings = configure.load(options.config, vars(options))
    complaints = []
    builds = {path: prove.intact(path) for path in manifest.built_folders(Path(settings.out))}
    freshness.check(builds, settings, to_ship=False)
    for folder, stored in builds.items():
        is_needed = options.for_release and settings.needs_evidence(stored.target)
        result, own = prove.check(
            folder,
            stored,
            options.catalog,
            require_run=settings.require_run,
            require_core=is_needed,
        )
        printing.show_build(folder, result)
        builds[folder] = result
        complaints += own
    if complaints:
        raise BuildError("\n".join(["The proof failed:", *complaints]), "Do not ship this build.")
    printing.show_uncompared(builds)
