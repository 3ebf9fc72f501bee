"""`litesmith release`."""

from argparse import ArgumentParser, Namespace

from litesmith.cli import flags
from litesmith.core.settings import Settings
from litesmith.publish import repository
from litesmith.publish.release import tag_of
from litesmith.stages import configure, release
from litesmith.system import console


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("step", choices=["tag", "check", "prepare", "publish"])
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")
    flags.add_config_and_out(parser)


def run(options: Namespace) -> None:
    settings = configure.load(options.config, vars(options))
    tag, where = tag_of(settings.version), settings.release
    if options.step == "tag":
        settings.python_version()
        repository.tag(settings.version, where.remote, dry_run=options.dry_run)
        console.result(f"{'Would push' if options.dry_run else 'Pushed'} {tag} to {where.remote}.")
        return
    checked = release.check(settings, credentials=options.step != "prepare" and not options.dry_run)
    rows = [
        (
            asset.name,
            console.size(asset.path.stat().st_size),
            asset.evidence or "",
            _destinations(asset.name, settings),
        )
        for asset in checked.packages
    ]
    for name in release.generated_names(settings, checked):
        rows.append((name, "", "", _destinations(name, settings)))
    console.table(("File", "Size", "Evidence", "Goes to"), rows)
    if options.step == "check" or options.dry_run:
        console.result(f"{tag} is ready to publish. Nothing has been changed.")
        return
    if options.step == "prepare":
        release.prepare(settings, checked)
        console.result(f"{tag} is ready to publish, and every file of it is in {settings.out}.")
        return
    release.run(settings, checked)
    console.result(f"{tag} is published in {where.repository_name()}.")


def _destinations(file_name: str, settings: Settings) -> str:
    return " and ".join(channel.title for channel in release.channels_for(file_name, settings))
