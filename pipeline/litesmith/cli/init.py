"""`litesmith init`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path

from litesmith.cli import flags
from litesmith.core import settings_file, targets
from litesmith.models import locate
from litesmith.system import console, documents, files, installation, resources
from litesmith.system.errors import InputError

_WORKFLOW = Path(".github", "workflows", "litesmith.yml")
_SEARCH_DEPTH = 4
_NOT_SEARCHED = {"build", "dist", "Library", "node_modules", "site-packages", "venv"}

_TEMPLATE = """\
# The version of what you release.
version = "0.1.0"

# Files, folders or globs. With none, the full runtime is built.
models = {models}

# `litesmith targets` lists them.
targets = {targets}
"""


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_models_and_targets(parser)
    parser.add_argument("--github", action="store_true", help="write a release workflow too")


def run(options: Namespace) -> None:
    path = Path(settings_file.NAME)
    # A project that already has its settings can still ask for the workflow.
    only_workflow = options.github and path.exists() and not (options.models or options.targets)
    if options.github:
        _refuse_to_overwrite(_WORKFLOW)
    if not only_workflow:
        _refuse_to_overwrite(path)
        _write_settings(path, options)
    if options.github:
        _write_workflow()
        console.result(f"Wrote {_WORKFLOW}. Name your packages in {path} before the first release.")


def _write_workflow() -> None:
    # Never by name from an index, where that name may be a stranger's.
    address = installation.pinned_address() or ""
    if not address or "${{" in address:
        address = ""
        console.status(
            "warning: It is not known where others can get this copy of Litesmith. "
            "Put its address in LITESMITH, at the top of the workflow."
        )
    template = (resources.TOOLCHAINS / "app-workflow.yml").read_text(encoding="utf-8")
    files.write(_WORKFLOW, template.replace("@SOURCE@", json.dumps(address)))


def _refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists.", "Edit it, or delete it first.")


def _write_settings(path: Path, options: Namespace) -> None:
    locate.load(options.models or (), options.catalog)
    models = [Path(name).as_posix() for name in options.models or _nearby(Path(), _SEARCH_DEPTH)]
    if odd := [name for name in models if documents.has_control_characters(name)]:
        raise InputError(f"Settings cannot hold the name {odd[0]!r}.", "Rename that file.")
    names = [targets.named(name).name for name in options.targets or [targets.host().name]]
    files.write(path, _TEMPLATE.format(models=_array(models), targets=_array(names)))
    console.result(f"Wrote {path} with {len(models)} models. Next, run `litesmith build`.")


def _nearby(folder: Path, depth: int) -> Iterable[Path]:
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file() and path.suffix.lower() in locate.SUFFIXES:
            yield path
        elif depth and path.is_dir() and path.name not in _NOT_SEARCHED:
            yield from _nearby(path, depth - 1)


def _array(items: list[str]) -> str:
    lines = "".join(f"  {documents.toml_string(item)},\n" for item in items)
    return f"[\n{lines}]" if items else "[]"
