"""Finds the models that a user names: files, folders, globs and bundles."""

import mmap
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path, PurePath

from litesmith.core import manifest
from litesmith.core.catalog import Catalog
from litesmith.core.graph import Model
from litesmith.models import litertlm, reader
from litesmith.system import archive, console, files
from litesmith.system.errors import Guard, InputError

SUFFIXES = (".tflite", ".task", ".litertlm")

# A mapped file stays open, and macOS allows 256. Past this many, the smaller ones are read.
_MOST_MAPPED = 64


def load(names: Iterable[str | Path], catalog: Catalog, guard: Guard = nullcontext) -> list[Model]:
    """Reads each model that these files, folders and globs name, once.

    Each name and file is read inside `guard`, and is skipped if that suppresses its error.
    """
    paths: dict[Path, Path] = {}
    for name in names:
        with guard():
            paths |= {path.resolve(): path for path in expand(Path(name))}
    sizes = {path: path.stat().st_size for path in paths.values() if path.is_file()}
    mapped = {*sorted(sizes, key=sizes.__getitem__)[-_MOST_MAPPED:]}
    models = []
    for path in paths.values():
        with guard():
            models += [
                reader.parse(name, data if path in mapped else memoryview(bytes(data)), catalog)
                for name, data in _open(path)
            ]
    return models


def snapshot_models(models: Iterable[Model], folder: Path) -> tuple[Model, ...]:
    """The models with their bytes copied to a folder, so that the user may go on saving theirs."""
    kept = []
    for number, model in enumerate(models):
        if isinstance(model.data.obj, mmap.mmap):
            (folder / str(number)).write_bytes(model.data)
            kept.append(replace(model, data=map_file(folder / str(number))))
        else:
            kept.append(model)
    return tuple(kept)


def map_file(path: Path) -> memoryview:
    """Maps a file into memory.

    Only the pages that are looked at are read, so the size of the weights does not matter.
    """
    try:
        if path.is_symlink() and not path.exists():
            raise InputError(
                f"{path} is a link to {path.readlink()}, which does not exist.",
                "Mend the link, or delete it.",
            )
        if not path.is_file():
            raise InputError(f"There is no model at {path}.", "Check the path.")
        with path.open("rb") as stream:
            if not path.stat().st_size:
                return memoryview(b"")
            return memoryview(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None


def expand(path: Path) -> list[Path]:
    """The model files that one name stands for."""
    if path.is_dir():
        found = _in_folder(path)
        if not found:
            raise InputError(
                f"{path} has no .tflite, .task or .litertlm file.", "Check the folder."
            )
        return found
    if not files.is_pattern(path):
        return [path]
    found = []
    for match in files.matching(path):
        if _is_a_builds_proof(match) or _is_a_builds_proof(match.parent):
            continue
        if match.is_dir():
            found += _in_folder(match)
        # A pattern that names a suffix means each such file, even one that is damaged.
        elif (match.suffix and match.suffix == path.suffix) or _is_model(match):
            found.append(match)
    if not found:
        raise InputError(f"No model matches {path}.", "Check the pattern.")
    return found


def _in_folder(folder: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """The models under a folder, through links too. `above` are the folders that led here."""
    if folder.resolve() in above or (above and _is_a_builds_proof(folder)):
        return []
    found = []
    for path in sorted(folder.iterdir()):
        if path.is_dir():
            found += _in_folder(path, (*above, folder.resolve()))
        elif _is_model(path):
            found.append(path)
    return found


def _is_a_builds_proof(folder: Path) -> bool:
    """Whether a folder holds a build's copies of the models, which may be out of date."""
    return folder.name == manifest.PROOF_FOLDER and (folder / manifest.PROOF_LISTING).is_file()


def _is_model(path: Path) -> bool:
    """Whether a file is a model by its name or, like Unity's `.bytes` files, by its content."""
    # macOS leaves a "._" file beside each one that it copies to a foreign disk.
    if path.name.startswith("._"):
        return False
    if path.suffix.lower() in SUFFIXES:
        return True
    if path.is_symlink() and not path.exists():
        console.status(f"warning: {path} is a link to nothing, so no model is taken from it.")
    return path.is_file() and is_model_or_bundle(map_file(path))


def is_model_or_bundle(start: bytes | memoryview) -> bool:
    """Whether a file starts as a model or a LiteRT-LM bundle does."""
    return _has_identifier(start) or start[: len(litertlm.MAGIC)] == litertlm.MAGIC


def _has_identifier(data: bytes | memoryview) -> bool:
    return data[4:8] == reader.IDENTIFIER


def _open(path: Path) -> Iterator[tuple[str, memoryview]]:
    data = map_file(path)
    if data[: len(litertlm.MAGIC)] == litertlm.MAGIC:
        for name, section in litertlm.models(str(path), data).items():
            yield f"{path}/{name}", section
        return
    if _has_identifier(data) or not archive.is_archive(bytes(data[:512])):
        yield str(path), data
        return
    # The models in MediaPipe's LLM bundles have no suffix.
    candidates = archive.walk(path, lambda name: PurePath(name).suffix.lower() in (".tflite", ""))
    members = {
        name: content
        for name, content in candidates.items()
        if PurePath(name).suffix or _has_identifier(content)
    }
    if not members:
        raise InputError(
            f"{path} is an archive with no .tflite model in it, as Keras and PyTorch files are.",
            "Convert it to .tflite first.",
        )
    for name, content in members.items():
        yield f"{path}/{name}", memoryview(content)
