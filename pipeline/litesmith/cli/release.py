"""`litesmith release`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from litesmith.cli import flags
from litesmith.core import manifest
from litesmith.core.settings import Settings
from litesmith.publish import repository
from litesmith.publish.release import tag_of
from litesmith.stages import configure, optional, release, summary
from litesmith.system import console
from litesmith.system.errors import BuildError, InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("step", choices=["tag", "attach", "summary", "check", "prepare", "publish"])
    parser.add_argument("--dry-run", action="store_true", help="show the plan, and change nothing")
    parser.add_argument(
        "--before-tag",
        action="store_true",
        help="for check and prepare: only warn of the tag, the version and missing credentials",
    )
    parser.add_argument(
        "--from",
        dest="source",
        type=flags.path,
        metavar="DIR",
        help="the optional builds for attach, or the failed jobs' logs for summary",
    )
    flags.add_config_and_out(parser)


def run(options: Namespace) -> None:
    settings = configure.load(options.config, vars(options))
    if options.before_tag and options.step not in ("check", "prepare"):
        raise InputError("--before-tag is only for `check` and `prepare`.", "Leave it out.")
    if options.dry_run and options.step == "attach":
        raise InputError("`attach` has no dry run.", "Leave out --dry-run.")
    if options.step == "tag":
        _tag(settings, dry_run=options.dry_run)
    elif options.step == "attach":
        for sentence in optional.attach(settings, options.source or Path("optional")):
            console.result(sentence)
    elif options.step == "summary":
        _summarise(settings, options.source or Path("logs"))
    else:
        _release(settings, options.step, dry_run=options.dry_run, before_tag=options.before_tag)


def _tag(settings: Settings, *, dry_run: bool) -> None:
    settings.python_version()
    remote = settings.release.remote
    repository.tag(settings.version, remote, dry_run=dry_run)
    console.result(
        f"{'Would push' if dry_run else 'Pushed'} {tag_of(settings.version)} to {remote}."
    )


def _summarise(settings: Settings, logs: Path) -> None:
    outcomes = summary.outcomes(settings, logs)
    console.table(("Target", "Evidence"), ((o.target, o.evidence or "failed") for o in outcomes))
    if failures := [outcome.failure for outcome in outcomes if outcome.failure]:
        raise BuildError(
            "\n".join([f"{len(failures)} of {len(outcomes)} targets failed.", *failures]),
            "Nothing is published. Mend them, or re-run the failed jobs.",
        )
    built = map(manifest.read, manifest.built_folders(Path(settings.out)))
    for part in optional.absent(settings, built):
        console.status(f"warning: {part} did not build. The release goes on without it.")


def _release(settings: Settings, step: str, *, dry_run: bool, before_tag: bool) -> None:
    tag, needs_credentials = tag_of(settings.version), step != "prepare" and not dry_run
    checked = release.check(settings, credentials=needs_credentials, before_tag=before_tag)
    _show_files(settings, checked)
    ready = "can be tagged once any warning is mended" if before_tag else "is ready to publish"
    if step == "check" and not dry_run:
        for remark in release.survey(settings, checked, before_tag=before_tag):
            console.result(remark)
    if step == "check" or dry_run:
        console.result(f"{tag} {ready}. Nothing has been changed.")
    elif step == "prepare":
        release.prepare(settings, checked)
        console.result(f"{tag} {ready}, and every file of it is in {settings.out}.")
    else:
        release.run(settings, checked)
        console.result(f"{tag} is published in {settings.release.repository_name()}.")


def _show_files(settings: Settings, checked: release.Checked) -> None:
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


def _destinations(file_name: str, settings: Settings) -> str:
    return " and ".join(channel.title for channel in release.channels_for(file_name, settings))
