"""Opens the store of sources, with the pins and with what the settings choose in their place."""

from contextlib import nullcontext
from pathlib import Path

from litesmith import delegates
from litesmith.core import catalog
from litesmith.core.catalog import Catalog
from litesmith.core.settings import Settings
from litesmith.sources import pins, registrations
from litesmith.sources.store import Overrides, SourceStore
from litesmith.system.cache import Cache
from litesmith.system.errors import Guard


def store_for(settings: Settings) -> SourceStore:
    """The store in this machine's cache. Nothing is fetched until it is asked for."""
    checkouts = {"tensorflow": Path(settings.tfpath)} if settings.tfpath else {}
    revisions: dict[str, str] = {}
    for delegate in delegates.REGISTRY:
        chosen = delegate.source_overrides(settings)
        checkouts.update(chosen.checkouts)
        revisions.update(chosen.revisions)
    overrides = Overrides(checkouts, revisions)
    return SourceStore(Cache.default(), pins.load(), settings.sources, overrides)


def catalog_for(settings: Settings, store: SourceStore, guard: Guard = nullcontext) -> Catalog:
    """The ops of the TensorFlow that the settings build. `guard` may excuse a missing checkout."""
    if settings.tfpath:  # Its ops and versions may not be the pin's.
        with guard():
            return registrations.derive(store.prepare())
    return catalog.pinned()
