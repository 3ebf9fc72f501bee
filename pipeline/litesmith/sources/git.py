"""Sources from their upstream repositories: one commit each, and only the files that we keep."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from litesmith.sources import checkout
from litesmith.sources.pins import Pin, SourceFile
from litesmith.system import console, files, process
from litesmith.system.errors import BuildError, InputError, MissingToolError

_SETTINGS = ("core.sparseCheckout=true", "core.autocrlf=false", "core.longpaths=true")


@dataclass(frozen=True)
class Git:
    """The route through each source's own repository."""

    downloads: Path
    name = "git"

    def read(self, pins: Sequence[Pin]) -> Iterator[SourceFile]:
        for pin in pins:
            with files.scratch_folder(self.downloads / pin.name) as folder:
                _fetch(pin, folder)
                yield from checkout.read_folder(pin, folder)


def fetch_whole_tree(pin: Pin, path: Path) -> Path:
    """Every file of the pinned commit, fetched once."""
    if not path.exists():
        with files.replacing_folder(path) as folder:
            _fetch(msgspec.structs.replace(pin, keep=("/*",)), folder)
    return path


def commit_of(pin: Pin, revision: str) -> str:
    """The commit that a revision names.

    A tag or a branch may move, so the repository is asked each time.
    """
    if re.fullmatch("[0-9a-fA-F]{40}", revision):
        return revision.lower()
    # The first is the commit behind an annotated tag.
    names = (f"refs/tags/{revision}^{{}}", f"refs/tags/{revision}", f"refs/heads/{revision}")
    listing = _git(pin, None, "ls-remote", pin.repository, *names)
    commits = {name: commit for commit, name in map(str.split, listing.splitlines())}
    for name in names:
        if name in commits:
            return commits[name]
    raise InputError(
        f"{pin.repository} has no tag or branch {revision}.",
        "Name one, or a commit by all its 40 digits.",
    )


def _fetch(pin: Pin, folder: Path) -> None:
    console.status(f"Fetching {pin.name} at {pin.commit[:12]}")
    git = partial(_git, pin, folder)
    git("init", "--quiet")
    files.put(folder / ".git" / "info" / "sparse-checkout", "\n".join(pin.keep).encode())
    git("remote", "add", "origin", pin.repository)
    git("fetch", "--quiet", "--depth=1", "--filter=blob:none", "--no-tags", "origin", pin.commit)
    git("checkout", "--quiet", "--detach", pin.commit)


def _git(pin: Pin, folder: Path | None, *arguments: str) -> str:
    if not shutil.which("git"):
        raise MissingToolError(
            "git is needed to fetch the sources, and is not installed.",
            "Install git, or pass `--sources BUNDLE` with a bundle made on another machine.",
        )
    # Inside a git hook, these would point at the user's own repository.
    env = {"GIT_DIR": ".git", "GIT_WORK_TREE": ".", "GIT_INDEX_FILE": f".git{os.sep}index"}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    result = process.run(
        ["git", *settings, *arguments], cwd=folder, env={**env, "GIT_TERMINAL_PROMPT": "0"}
    )
    if result.code:
        raise BuildError(
            f"git could not get {pin.name} from {pin.repository}:\n{result.complaint(3)}",
            "Check the connection, or pass `--sources BUNDLE` to build offline.",
        )
    return result.stdout
