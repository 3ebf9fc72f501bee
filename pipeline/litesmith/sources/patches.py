"""Applies our unified diffs, on machines that have neither `patch` nor git.

A hunk applies where its context matches exactly, at any line. It is never fuzzed.
"""

import re
from pathlib import Path

from litesmith.system import archive, files, resources
from litesmith.system.errors import BuildError

_FILE = re.compile(r"^--- (\S+).*\n\+\+\+ (\S+).*\n", re.MULTILINE)
_HUNK = re.compile(r"^@@ -(\d+).*\n", re.MULTILINE)
_NO_FILE = "/dev/null"


def for_source(name: str) -> list[Path]:
    """A source's hooks, fixes and speed-ups, in the order of their numbers."""
    return sorted((resources.PATCHES / name).glob("*/*.patch"), key=lambda path: path.name)


def apply(patch: Path, root: Path) -> None:
    """Applies one patch file to the tree at `root`, in place. It may add and delete files."""
    title = "/".join(["patches", *patch.parts[-3:]])
    _reason, *sections = _FILE.split(patch.read_text(encoding="utf-8"))
    if not sections:
        raise BuildError(f"{title} changes no file.", "Write it as `git diff` does.")
    for old, new, hunks in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        name = new.removeprefix("b/") if old == _NO_FILE else old.removeprefix("a/")
        path = root / archive.safe_name(name, title)
        if old == _NO_FILE:
            text = None if path.exists() else _apply_hunks("", hunks)
        else:
            text = _apply_hunks(path.read_text(encoding="utf-8"), hunks) if path.is_file() else None
        if text is None:
            raise BuildError(
                f"{title} does not apply to {name}.",
                "Update the patch.",
            )
        if new == _NO_FILE:
            path.unlink()
        else:
            files.put(path, text.encode())


def _apply_hunks(text: str, hunks: str) -> str | None:
    """The text with the hunks applied, or None if one does not fit."""
    lines = text.split("\n")
    _, *parts = _HUNK.split(hunks)
    shift = 0
    for number, body in zip(parts[::2], parts[1::2], strict=True):
        # Editors strip the lone space that marks an empty line of context.
        rows = [row or " " for row in body.removesuffix("\n").split("\n")]
        old = [row[1:] for row in rows if row[0] in " -"]
        new = [row[1:] for row in rows if row[0] in " +"]
        places = [at for at in range(len(lines)) if lines[at : at + len(old)] == old]
        if not places:
            return None
        expected = int(number) - 1 + shift
        place = min((abs(at - expected), at) for at in places)[1]
        lines[place : place + len(old)] = new
        shift += place - expected + len(new) - len(old)
    return "\n".join(lines)
