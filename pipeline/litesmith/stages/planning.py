"""Reads what the settings name, and makes the plan."""

from litesmith import catalog, plan
from litesmith.config import Settings
from litesmith.models import locate
from litesmith.plan import Plan
from litesmith.sources import registrations
from litesmith.stages import sources
from litesmith.workspace import Cache


def make(settings: Settings, cache: Cache) -> Plan:
    runtime = catalog.pinned()
    if settings.tfpath:  # Its ops and versions may not be the pin's.
        runtime = registrations.derive(sources.prepare(settings, cache))
    return plan.make(settings, runtime, locate.load(settings.models, runtime), {})
