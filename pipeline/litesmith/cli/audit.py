"""`litesmith audit`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from litesmith.audit import contents
from litesmith.audit.rules.binaries import oldest_system
from litesmith.binaries.versions import dotted
from litesmith.cli import flags
from litesmith.stages import audit, configure
from litesmith.system import console, documents


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", type=flags.path, metavar="PATH", help="default: the output folder"
    )
    flags.add_config_and_out(parser)
    flags.add_size_budget(parser)
    parser.add_argument(
        "--require-export",
        dest="required_exports",
        type=flags.name,
        action="append",
        metavar="NAME",
        help="fail a runtime that lacks this function; repeat it for more",
    )
    flags.add_json(parser)


def run(options: Namespace) -> int:
    settings = configure.load(options.config, vars(options))
    read = contents.load(options.paths or [Path(settings.out)])
    findings = audit.findings(read, settings)
    policy, binaries = audit.policy_for(settings), []
    for name, binary in read.slices():
        needs = oldest_system(binary, policy)
        minimum = dotted(needs) if needs else None
        binaries.append(
            {"path": name, "system": binary.system, "arch": binary.arch, "minimum_os": minimum}
        )
    errors = sum(finding.severity == "error" for finding in findings)
    if options.json:
        console.data(documents.to_json({"findings": findings, "binaries": binaries}))
    else:
        console.table((), ([value or "" for value in entry.values()] for entry in binaries))
        for finding in findings:
            console.result(
                f"{finding.severity} [{finding.rule}] {finding.path}\n  {finding.message}"
            )
        console.result(f"Errors: {errors}. Warnings: {len(findings) - errors}.")
    return int(errors > 0)
