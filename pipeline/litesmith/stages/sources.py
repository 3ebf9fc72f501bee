"""Gets the sources in the way that the settings choose."""

from pathlib import Path

from litesmith.config import Settings
from litesmith.sources import store
from litesmith.workspace import Cache, Trees


def prepare(settings: Settings, cache: Cache) -> Trees:
    tfpath = Path(settings.tfpath) if settings.tfpath else None
    with cache.locked():
        return store.prepare(cache, settings.sources, tfpath)


def write_bundle(settings: Settings, cache: Cache, path: Path) -> None:
    with cache.locked():
        store.write_bundle(cache, path, settings.sources)
