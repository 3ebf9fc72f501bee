"""Gets the sources in the way that the settings choose."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from litesmith import plan
from litesmith.config import Settings
from litesmith.sources import git, pins, store
from litesmith.workspace import Cache, Trees


def prepare(settings: Settings, cache: Cache, features: Collection[str] = ()) -> Trees:
    tensorflow = {"tensorflow": Path(settings.tfpath)} if settings.tfpath else {}
    own = store.Own(tensorflow | settings.armnn.checkouts(), settings.armnn.revisions())
    with cache.locked():
        return store.prepare(cache, settings.sources, own, features)


def write_bundle(settings: Settings, cache: Cache, path: Path) -> None:
    with cache.locked():
        store.write_bundle(cache, path, settings.sources, features_of(settings))


def features_of(settings: Settings) -> set[str]:
    """Those of every build that the settings name, for a release or not."""
    names = (*settings.targets, *settings.release.targets)
    return plan.features(plan.builds(msgspec.structs.replace(settings, targets=names)))


def whole_tensorflow(settings: Settings, cache: Cache) -> Path:
    """The caller holds the cache's lock."""
    if settings.tfpath:
        return Path(settings.tfpath)
    pin = next(pin for pin in pins.load().source if pin.name == "tensorflow")
    return git.whole(pin, cache.area("bazel") / pin.commit)
