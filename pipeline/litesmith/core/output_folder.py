"""Tells our files in an output folder from the user's, since a build replaces all of it."""

import re
from collections.abc import Iterable
from pathlib import Path

from litesmith.core import manifest
from litesmith.core.manifest import PROOF_FOLDER, SYMBOLS_FOLDER, Manifest
from litesmith.system import documents, files
from litesmith.system.errors import InputError

# A proof's files, and what a file manager leaves behind.
_DISPOSABLE = re.compile(
    rf"{PROOF_FOLDER}/(\d+\.\w+|cases\.json|runner-[\w.-]+)"
    r"|(.*/)?(\.DS_Store|\._.*|Thumbs\.db)"
)
_USUAL_FILE = re.compile(
    rf"{manifest.NOTICES}|include/(tensorflow|litesmith|armnn\w*)/.*"
    rf"|(lib|{SYMBOLS_FOLDER})/(lib)?(tensorflowlite|armnn|Arm_).*"
)


def check_replaceable(folder: Path, proof_programs: Iterable[str]) -> None:
    """Refuses a folder that holds a file of the user's. Delegates add `proof_programs`."""
    if not folder.exists():
        return
    ours = {manifest.NAME, *(f"{PROOF_FOLDER}/{name}" for name in proof_programs)}
    names = files.walk(folder) if folder.is_dir() else [folder.name]
    if last := last_manifest(folder):
        ours |= {*(file.path for file in last.files), *last.symbols}
    elif manifest.NAME in names:  # It is damaged, so only a name can tell whose a file is.
        ours |= set(filter(_USUAL_FILE.fullmatch, names))
    for name in names:
        if name not in ours and not _DISPOSABLE.fullmatch(name):
            raise InputError(
                f"{folder} holds {name}, which Litesmith did not make and a build would delete.",
                "Move it, or choose another --out.",
            )


def last_manifest(folder: Path) -> Manifest | None:
    """The manifest of the build that is in a folder, unless there is none or it is not JSON."""
    try:
        data = documents.read_json(folder / manifest.NAME)
    except InputError:
        return None
    return manifest.parse(data, str(folder / manifest.NAME))
