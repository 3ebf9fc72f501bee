"""`litesmith targets`."""

from argparse import ArgumentParser, Namespace

from litesmith.cli import flags
from litesmith.core import targets
from litesmith.run import launch
from litesmith.system import console, documents


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_json(parser)


def run(options: Namespace) -> None:
    described = [
        {
            "name": target.name,
            "minimum_os": target.slices[0].minimum_os,
            "minimum_cpu": "; ".join(item.minimum_cpu for item in target.slices),
            "evidence_here": launch.best_evidence(target),
        }
        for target in targets.known().values()
    ]
    if options.json:
        console.data(documents.to_json({"targets": described}))
    else:
        header = ("Target", "Minimum OS", "Minimum CPU", "Proof on this machine")
        console.table(header, ([*entry.values()] for entry in described))
