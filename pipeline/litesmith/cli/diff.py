"""`litesmith diff`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from litesmith.cli import flags
from litesmith.core import difference
from litesmith.core.difference import Difference
from litesmith.core.graph import Model
from litesmith.core.manifest import Manifest
from litesmith.models import check, locate
from litesmith.stages import inspection
from litesmith.system import console, documents
from litesmith.system.errors import BuildError


def add_arguments(parser: ArgumentParser) -> None:
    for name in ("old", "new"):
        parser.add_argument(
            name, type=flags.path, metavar=name.upper(), help="a folder, manifest or package"
        )
    parser.add_argument(
        "--check", action="store_true", help="fail if a model that ran on OLD might not on NEW"
    )
    parser.add_argument(
        "--model",
        dest="models",
        type=flags.name,
        action="append",
        default=[],
        metavar="PATH",
        help="check for these models only; repeat it for more",
    )
    flags.add_json(parser)


def run(options: Namespace) -> None:
    old, new = (
        {built.target: built for built in inspection.manifests_in(path)}
        for path in (options.old, options.new)
    )
    models = locate.load(options.models, options.catalog)
    differences = [difference.between(old[name], new[name]) for name in old if name in new]
    added, removed = sorted(new.keys() - old.keys()), sorted(old.keys() - new.keys())
    losses = [f"{name} is no longer built." for name in removed]
    for each in differences:
        losses += _losses(each, old[each.target], new[each.target], models)

    if options.json:
        report = {"targets": differences, "added_targets": added, "removed_targets": removed}
        console.data(documents.to_json(report | {"losses": losses}))
    else:
        for each in differences:
            _show(each)
        for name in (*added, *removed):
            console.result(f"{name}: only in {options.new if name in added else options.old}")
    if losses and (options.check or models):
        raise BuildError(
            "\n".join([f"{options.new} cannot run all that {options.old} can:", *losses]),
            "Keep the earlier models, or their op file, in the settings.",
        )


def _losses(
    each: Difference, old: Manifest, new: Manifest, models: Sequence[Model]
) -> Iterator[str]:
    if not models:
        yield from (f"{each.target} has lost {name}." for name in each.ops.removed)
    for model in models:
        if not check.model_problems(model, old.ops):
            problems = check.model_problems(model, new.ops)
            yield from (f"{model.path} on {each.target}: {text}" for text in problems)


def _show(each: Difference) -> None:
    rows = [(name.replace("_", " "), f"{old} -> {new}") for name, (old, new) in each.facts.items()]
    for subject, names in (("ops", each.ops), ("exports", each.exports)):
        if names.added:
            rows.append((f"{subject} added", ", ".join(names.added)))
        if names.removed:
            rows.append((f"{subject} removed", ", ".join(names.removed)))
    parts = {f"  {name}": sizes for name, sizes in each.part_sizes.items()}
    for name, (old, new) in (each.file_sizes | parts).items():
        rows.append((name, f"{old / 1e3:.1f} -> {new / 1e3:.1f} kB ({new - old:+,} bytes)"))
    console.result(f"{each.target}:" if rows else f"{each.target}: no difference")
    console.table((), rows, indent=2)
