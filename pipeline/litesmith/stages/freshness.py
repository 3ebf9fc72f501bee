"""Checks that builds can still run the models that the settings name today."""

from collections.abc import Iterator
from contextlib import contextmanager

from litesmith.core import opfile
from litesmith.core.graph import Model
from litesmith.core.manifest import Builds
from litesmith.core.opset import OpSet
from litesmith.core.settings import Settings
from litesmith.models import check as model_check
from litesmith.models import locate
from litesmith.stages import plan, sources
from litesmith.system import console
from litesmith.system.errors import BuildError, InputError

_REMEDY = "Run `litesmith build`, or delete that folder."


def check(builds: Builds, settings: Settings) -> None:
    """Refuses a build that lacks an op of today's models or op files, or a tensor to keep."""
    for folder, built in builds.items():
        if names := [name for name in settings.keep_tensors if name not in built.kept_tensors]:
            raise BuildError(f"{folder} does not keep the tensor {names[0]!r}.", _REMEDY)
    if not (settings.models or settings.ops):
        return
    models: list[Model] = []
    op_files: dict[str, OpSet] = {}
    with _warning_if_unreadable():
        known = plan.catalog_for(settings, sources.store_for(settings))
        op_files = opfile.load(settings.ops, known, _warning_if_unreadable)
        models = locate.load(settings.models, settings.extend(known), _warning_if_unreadable)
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
