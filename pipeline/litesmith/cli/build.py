"""`litesmith build`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from litesmith import packages
from litesmith.cli import flags, printing, request
from litesmith.cli.package import format_name, show
from litesmith.core.plan import Plan
from litesmith.core.settings import ModelProof, Settings
from litesmith.packages.unity import refresh
from litesmith.stages import build, package, plan, sources
from litesmith.system import console
from litesmith.system.errors import MissingToolError
from litesmith.verify.recording import samples


def add_arguments(parser: ArgumentParser) -> None:
    request.add_arguments(parser)
    parser.add_argument(
        "--jobs", type=flags.positive, metavar="N", help="default: fitted to the machine"
    )
    parser.add_argument("--ndk", metavar="DIR", help="build with this NDK, and not with zig")
    for flag, summary in (
        ("--download-ndk", "build with the pinned NDK, and get it if it is missing"),
        ("--accept-ndk-licence", "accept Google's terms for that download"),
    ):
        parser.add_argument(flag, action="store_const", const=True, help=summary)
    parser.add_argument(
        "--package",
        dest="formats",
        type=format_name,
        action="append",
        default=[],
        metavar="FORMAT",
        help="pack the builds too; with no target, build all that it usually has",
    )
    parser.add_argument("--unity-plugins", metavar="DIR", help="update this Plugins folder")
    parser.add_argument(
        "--sample",
        dest="samples",
        nargs=2,
        type=flags.name,
        action="append",
        default=[],
        metavar=("MODEL[:SIGNATURE]", "PATH"),
        help="prove a model on these .npy or .npz inputs too; repeat it for more",
    )
    parser.add_argument(
        "--shape",
        dest="shapes",
        nargs=2,
        type=flags.name,
        action="append",
        default=[],
        metavar=("MODEL[:SIGNATURE]", "INPUT=SIZES"),
        help="prove a model with these sizes for an input, as in audio=1,16000",
    )
    flags.add_require_run(parser)
    flags.add_size_budget(parser)


def run(options: Namespace) -> None:
    settings = request.settings(options)
    if not settings.targets:
        usual = (t for name in options.formats for t in packages.by_name()[name].usual_targets)
        settings = msgspec.structs.replace(settings, targets=tuple(usual))
    store = sources.store_for(settings)
    planned = plan.make(settings, store)
    planned = replace(planned, settings=_with_proof_flags(planned, options))
    plugins = settings.section(refresh.RefreshSettings).unity_plugins
    if plugins:
        refresh.check(Path(plugins), planned)
    _check_packing_tools(planned, options.formats)
    builds = {}
    for item, result in build.run(planned, store):
        printing.show_build(item.folder, result)
        builds[item.folder] = result
    if plugins:
        updated, warnings = refresh.update(Path(plugins), builds, store)
        for path in updated:
            console.result(f"Updated {path}")
        for warning in warnings:
            console.status(f"warning: {warning}")
    if options.formats:
        show(package.run(options.formats, settings))
    printing.show_uncompared(builds)


def _check_packing_tools(planned: Plan, formats: Sequence[str]) -> None:
    """Says what packing will lack, before anything is compiled."""
    chosen = [item.target for item in planned.builds]
    package.check_tools(formats, chosen)
    try:
        package.check_tools(packages.by_name(), chosen)
    except MissingToolError as error:
        console.status(f"warning: {error.cause} Only packing needs it. {error.remedy}")


def _with_proof_flags(planned: Plan, options: Namespace) -> Settings:
    """The plan's settings, with --sample and --shape in place of the file's samples and shapes."""
    entries = list(planned.settings.proof)
    if options.models or options.full:  # The file may speak of models that these flags leave out.
        entries = [entry for entry in entries if samples.matching(entry.model, planned.models)]
    if options.samples:
        entries = [msgspec.structs.replace(entry, samples=()) for entry in entries]
        entries += (ModelProof(model, samples=(path,)) for model, path in options.samples)
    if options.shapes:
        entries = [msgspec.structs.replace(entry, shapes={}) for entry in entries]
        entries += (
            ModelProof(model, shapes=dict([flags.shape(text)])) for model, text in options.shapes
        )
    return msgspec.structs.replace(planned.settings, proof=tuple(entries))
