"""Reads what the settings name, and makes the plan."""

from pathlib import Path

from litesmith import catalog, opfile, plan
from litesmith.config import Settings
from litesmith.models import locate
from litesmith.plan import Plan
from litesmith.sources import registrations
from litesmith.stages import sources
from litesmith.workspace import Cache


def make(settings: Settings, cache: Cache) -> Plan:
    known = catalog.pinned()
    if settings.tfpath:  # Its ops and versions may not be the pin's.
        known = registrations.derive(sources.prepare(settings, cache))
    op_files = {path: opfile.read(Path(path), known) for path in settings.ops}
    return plan.make(
        settings, settings.extend(known), locate.load(settings.models, known), op_files
    )
