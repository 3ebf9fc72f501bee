"""Local stand-ins for where sources come from, made from the real unpacked trees."""

import shutil
import subprocess

import msgspec

from litesmith.sources import pins
from litesmith.system.cache import Cache


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    options = [*identity, "-c", "commit.gpgsign=false", "-c", "core.autocrlf=false"]
    done = subprocess.run(
        ["git", *options, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def commit_all(folder):
    git(folder, "init", "--quiet")
    git(folder, "add", "--all", "--force")
    git(folder, "commit", "--quiet", "--message", "Import")
    return git(folder, "rev-parse", "HEAD")


def pristine(cache: Cache, name):
    """The folder of a source that the cache has, as it is before our patches."""
    (pin,) = (pin for pin in pins.load().source if pin.name == name)
    return cache.area("sources") / f"pristine-{pin.key}"


def unpatched_copy(cache: Cache, name, folder):
    source = pristine(cache, name)
    return shutil.copytree(source, folder, ignore=shutil.ignore_patterns(".receipt.json"))


def repository(pin, folder):
    """Commits a folder, adds a later commit, and returns the pin for the first."""
    (folder / "unwanted").mkdir()
    (folder / "unwanted" / "large.bin").write_bytes(bytes(1000))
    commit = commit_all(folder)
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "Later")
    git(folder, "config", "uploadpack.allowFilter", "true")
    git(folder, "config", "uploadpack.allowAnySHA1InWant", "true")
    return msgspec.structs.replace(pin, repository=folder.as_uri(), commit=commit)


def pin_to(monkeypatch, *sources):
    table = msgspec.structs.replace(pins.load(), source=sources)
    monkeypatch.setattr(pins, "load", lambda: table)
