"""Checks that builds can still run the models that the settings name today."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

from litesmith.core import opfile
from litesmith.core.graph import Model
from litesmith.core.manifest import Builds
from litesmith.core.opset import OpSet
from litesmith.core.settings import Settings
from litesmith.models import check as model_check
from litesmith.models import locate
from litesmith.stages import sources
from litesmith.system import console, files
from litesmith.system.errors import BuildError, Guard, InputError

_REMEDY = "Run `litesmith build`, or delete that folder."


def digests(settings: Settings) -> tuple[str, ...]:
    """What a manifest keeps of the names of its models and op files, which may be private."""
    return tuple(map(_digest, (*settings.models, *settings.ops)))


def check(builds: Builds, settings: Settings, *, to_ship: bool) -> None:
    """Refuses a build that lacks an op of today's models or op files, or a tensor to keep.

    With `to_ship`, a name that cannot be read is excused only if the builds were made from it.
    """
    for folder, built in builds.items():
        if names := [name for name in settings.keep_tensors if name not in built.kept_tensors]:
            raise BuildError(f"{folder} does not keep the tensor {names[0]!r}.", _REMEDY)
    if not (settings.models or settings.ops):
        return
    known = sources.catalog_for(settings, sources.store_for(settings), _warning_if_unreadable)

    def guard(name: str) -> Guard:
        made_from = (built.made_from for built in builds.values() if built.ops.tailored)
        is_new = any(names is not None and _digest(name) not in names for names in made_from)
        return _refusing_if_unreadable if to_ship and is_new else _warning_if_unreadable

    models: list[Model] = []
    op_files: dict[str, OpSet] = {}
    for name in settings.ops:
        op_files |= opfile.load([name], known, guard(name))
    with _warning_if_unreadable():  # The sources of custom ops may be absent too.
        known = settings.extend(known)
    for name in settings.models:
        models += locate.load([name], known, guard(name))
    for folder, built in builds.items():
        if lacks := model_check.refusals(models, op_files, built.ops):
            cause = f"{folder} cannot run the models that the settings name:"
            raise BuildError("\n".join([cause, *lacks]), _REMEDY)


@contextmanager
def _warning_if_unreadable() -> Iterator[None]:
    """A machine that only verifies or packs may have been given the builds and not the models."""
    try:
        yield
    except InputError as error:
        console.status(f"warning: {error.cause} The builds were not checked against it.")


@contextmanager
def _refusing_if_unreadable() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{error.cause} The settings name it, and the builds were not made from that name.",
            "Correct the settings, or run `litesmith build`.",
        ) from None


def _digest(name: str) -> str:
    return files.short_digest(PurePath(name).as_posix())
