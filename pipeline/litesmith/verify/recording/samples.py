"""What the user gives the proof for a model: samples, sizes, and leave to differ."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np

from litesmith.core.graph import Model, Tensor
from litesmith.core.settings import ModelProof
from litesmith.system import archive, documents, files
from litesmith.system.errors import InputError
from litesmith.verify import inputs, tensor_file
from litesmith.verify.inputs import EntryPoints
from litesmith.verify.tensor_file import Array, Call

MAX_BYTES = 256 << 20
"""Of all the samples of one model."""

_SUFFIXES = (".npy", ".npz")

Inputs = Mapping[str, Tensor]


@dataclass
class Given:
    """What the settings say about one model's proof."""

    samples: list[Call] = field(default_factory=list)
    shapes: dict[str, dict[str, tuple[int, ...]]] = field(default_factory=dict)
    """The shapes for seeded inputs, by signature and input. By default, the first sample's."""
    accepted: str = ""
    original: str = ""
    """The path of the model that a vendor's compiler made this one from."""

    def apply_shapes(self, entries: EntryPoints) -> EntryPoints:
        """Some entry points, with these shapes in place of the model's own."""
        return {
            key: {
                name: replace(tensor, shape=self.shapes.get(key, {}).get(name, tensor.shape))
                for name, tensor in tensors.items()
            }
            for key, tensors in entries.items()
        }

    def content(self) -> bytes:
        """Bytes that differ whenever the samples or the shapes do."""
        parts = [repr(self.shapes).encode()]
        for call in self.samples:
            parts += [call.describe().encode(), *map(tensor_file.to_bytes, call.tensors.values())]
        return b"\0".join(parts)


def load(entries: Sequence[ModelProof], models: Sequence[Model]) -> list[Given]:
    """Reads and checks what the settings give, and returns it for each model."""
    given = {model.path: Given() for model in models}
    for entry in entries:
        model, signature = _model_and_signature(entry, models)
        own = given[model.path]
        own.accepted = entry.accept_difference or own.accepted
        own.original = entry.original or own.original
        if entry.samples or entry.shapes:
            _add_samples_and_shapes(own, entry, model, _signature_key(model, signature))
    return list(given.values())


def matching(name: str, models: Sequence[Model]) -> list[Model]:
    """The models whose paths end in a name, in any letter case."""
    wanted = _parts(name)
    return [model for model in models if _parts(model.path)[-len(wanted) :] == wanted]


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.strip().replace("\\", "/").lower()).parts


def _model_and_signature(entry: ModelProof, models: Sequence[Model]) -> tuple[Model, str]:
    found, signature = matching(entry.model, models), entry.signature
    if not found and ":" in entry.model and not signature:
        name, _, signature = entry.model.rpartition(":")
        found = matching(name, models)
    if not found:
        raise InputError(
            f"The proof's settings name {entry.model}, which is not a model of this build.",
            documents.suggest(entry.model, [Path(model.path).name for model in models]),
        )
    if len(found) > 1:
        raise InputError(
            f"The proof's settings name {entry.model}, "
            f"which is both {found[0].path} and {found[1].path}.",
            "Give more of its path.",
        )
    return found[0], signature


def _signature_key(model: Model, signature: str) -> str:
    """The key of the entry point that is named, or of the only one."""
    keys = list(inputs.entry_points(model))
    if signature in keys:
        return signature
    if not signature and len(keys) == 1:
        return keys[0]
    if not model.signatures:
        raise InputError(f"{model.path} has no signatures.", f"Leave out {signature!r}.")
    cause = f"no signature {signature!r}" if signature else "several signatures"
    raise InputError(f"{model.path} has {cause}.", f"Name one of: {', '.join(keys)}.")


def _add_samples_and_shapes(given: Given, entry: ModelProof, model: Model, key: str) -> None:
    tensors = inputs.entry_points(model)[key]
    shapes = given.shapes.setdefault(key, {})
    for written, shape in entry.shapes.items():
        name = _input_named(written, tensors, model.path)
        _check_shape(shape, tensors[name], f"The shape for {written!r} of {model.path}")
        shapes[name] = shape
    size = sum(array.nbytes for call in given.samples for array in call.tensors.values())
    for path in (path for name in entry.samples for path in _expand(Path(name))):
        arrays = _read_sample(path, tensors, MAX_BYTES - size)
        size += sum(array.nbytes for array in arrays.values())
        given.samples.append(Call(key, arrays))
        for name, array in arrays.items():
            shapes.setdefault(name, array.shape)


def _expand(path: Path) -> list[Path]:
    """The sample files that a file, a folder or a glob stands for."""
    if not path.is_dir() and not files.is_pattern(path):
        return [path]
    candidates = sorted(path.iterdir()) if path.is_dir() else files.matching(path)
    found = [p for p in candidates if p.suffix.lower() in _SUFFIXES and not p.name.startswith("._")]
    if not found:
        raise InputError(f"There is no .npy or .npz file in {path}.", "Check the path.")
    return found


def _read_sample(path: Path, tensors: Inputs, room: int) -> dict[str, Array]:
    """Reads one file, as the inputs of one call in the model's own order."""
    loaded = _read(path, room)
    if not isinstance(loaded, dict):
        if len(tensors) != 1:
            raise InputError(
                f"{path} has one array, and the model has {len(tensors)} inputs.",
                f"Save them with numpy.savez, by name: {_describe_inputs(tensors)}.",
            )
        loaded = {next(iter(tensors)): loaded}
    arrays = {_input_named(name, tensors, str(path)): array for name, array in loaded.items()}
    if missing := {name: tensor for name, tensor in tensors.items() if name not in arrays}:
        raise InputError(f"{path} lacks an input.", f"Add {_describe_inputs(missing)}.")
    return {
        name: _convert_for_input(arrays[name], tensor, path) for name, tensor in tensors.items()
    }


def _read(path: Path, room: int) -> Array | dict[str, Array]:
    if not path.is_file():
        raise InputError(f"There is no sample at {path}.", "Check the path.")
    too_large = InputError(
        f"With {path}, a model's samples are over {MAX_BYTES >> 20} MiB.", "Give it fewer."
    )
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            if loaded.nbytes > room:
                raise too_large
            return np.array(loaded)
        with loaded:
            if sum(member.file_size for member in loaded.zip.infolist()) > room:
                raise too_large
            return {name: np.asarray(loaded[name]) for name in loaded.files}
    except (MemoryError, *archive.READ_ERRORS):
        raise InputError(
            f"{path} is not a whole .npy or .npz file of numbers or text.",
            "Save it with numpy.save or numpy.savez. Arrays of Python objects are not read.",
        ) from None


def _input_named(name: str, tensors: Inputs, origin: str) -> str:
    """The key of an input, given that key or its tensor's own name."""
    keys = {tensor.name: key for key, tensor in tensors.items()} | {key: key for key in tensors}
    if name not in keys:
        raise InputError(
            f"{origin}: the model has no input {name!r}.", f"It has {_describe_inputs(tensors)}."
        )
    return keys[name]


def _convert_for_input(array: Array, tensor: Tensor, path: Path) -> Array:
    """An array as the runtime takes it, if it suits an input."""
    subject = f"{path}: the array for {tensor.name!r}"
    _check_shape(array.shape, tensor, subject)
    if tensor.type == "string" and array.dtype.kind in "US":
        return (np.char.encode(array) if array.dtype.kind == "U" else array).astype(object)
    if array.dtype.name != tensor.type:
        remedy = f"Convert it to {tensor.type}."
        if tensor.quantization and array.dtype.kind == "f":
            remedy = "Quantize it, with the scale {:g} and the zero point {}.".format(
                *tensor.quantization
            )
        raise InputError(
            f"{subject} is {array.dtype.name}, and the model takes {tensor.type}.", remedy
        )
    return array.astype(tensor.type)  # It may have been saved big-endian.


def _check_shape(shape: Sequence[int], tensor: Tensor, subject: str) -> None:
    stated = tensor.shape_signature or tensor.shape
    if not tensor.can_have(shape):
        raise InputError(
            f"{subject} is {list(shape)}, and the model takes {list(stated)}.",
            "Correct it. An axis of -1 may have any size.",
        )
    if math.prod(shape) > inputs.MAX_ELEMENTS:
        raise InputError(
            f"{subject} has over {inputs.MAX_ELEMENTS:,} elements.", "Make it smaller."
        )


def _describe_inputs(tensors: Inputs) -> str:
    return ", ".join(
        # Without a signature, the keys are only positions.
        f"{tensor.name if key.isdecimal() else key!r} "
        f"{tensor.type}{list(tensor.shape_signature or tensor.shape)}"
        for key, tensor in tensors.items()
    )
