"""Takes a case from the last build's proof, if recording it again would give the same."""

import hashlib
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec

from litesmith.core import targets
from litesmith.system import files
from litesmith.system.errors import InputError
from litesmith.verify import cases, reference
from litesmith.verify.cases import Case
from litesmith.verify.judging import bounds


def key(*parts: object) -> str:
    """A digest of these parts, of the reference, and of the code that records cases."""
    return files.short_digest(*map(str, parts), str(reference.name()), targets.host_arch(), _code())


def digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()


def stamped(case: Case, folder: Path, made_from: str) -> Case:
    """A case that has just been recorded, marked so that a later build can take it."""
    if case.reference is None or case.was_killed:  # Whatever stopped the reference may have passed.
        return case
    return msgspec.structs.replace(case, made_from=made_from, digest=_files_digest(case, folder))


def take(made_from: str, earlier: Sequence[Path], folder: Path) -> Case | None:
    """Copies the case with this key from one of the `earlier` proof folders, if it is whole."""
    for source in earlier:
        try:
            stored = cases.read_all(source)
        except InputError:
            continue
        for case in stored:
            if case.made_from == made_from and case.digest == _files_digest(case, source):
                for path in case.files_in(source):
                    shutil.copyfile(path, folder / path.name)
                return case
    return None


def _files_digest(case: Case, folder: Path) -> str:
    return files.short_digest(*(f"{p.name} {files.sha256(p)}" for p in case.files_in(folder)))


@cache
def _code() -> str:
    paths = [bounds.FILE, *sorted(Path(__file__).parents[1].rglob("*.py"))]
    return files.short_digest(*map(files.sha256, paths))
