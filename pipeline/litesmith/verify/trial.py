"""Runs models once each on a real runtime, to learn whether they run. Nothing is compared."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from litesmith.core.graph import Model
from litesmith.system import files, process
from litesmith.verify import inputs, reference, tensor_file
from litesmith.verify.recording import resizing
from litesmith.verify.runner import Runner
from litesmith.verify.tensor_file import Call

_NOT_LOADED = "The runtime refused the model."  # As the proof's runner says it.
_NOT_FOR_USERS = ("INFO: ", "WARNING: ", _NOT_LOADED)


@dataclass(frozen=True)
class Trial:
    """What became of one model on one runtime."""

    runtime: str
    failure: str = ""
    """Why it did not run. Empty if it did."""
    is_certain: bool = False
    """The failure is the model's, and not that of the inputs which were made up for it."""


def on_library(model: Model, program: Runner, runtime: str) -> Trial:
    """Runs a model through a build's runner."""
    try:
        calls = _calls(model)
    except inputs.UnsupportedError as error:
        return Trial(runtime, f"no inputs can be made: {error}")
    result, _ = program.execute_copy(lambda path: path.write_bytes(model.data), calls, ())
    if not result.code:
        return Trial(runtime)
    lines = (
        line for line in result.complaint().splitlines() if not line.startswith(_NOT_FOR_USERS)
    )
    failure = " ".join(line.removeprefix("ERROR: ") for line in lines) or _NOT_LOADED
    return Trial(runtime, failure, _NOT_LOADED in result.stderr or _takes_any_input(model))


def on_reference(models: Sequence[Model]) -> Iterator[Trial]:
    """Runs models on the reference, all in one process unless one of them ends it."""
    runtime = str(reference.name())
    with files.temporary_folder() as folder:
        unsupported = {}
        for number, model in enumerate(models):
            try:
                tensor_file.write(folder / f"{number}.inputs", _calls(model))
                (folder / f"{number}.tflite").write_bytes(model.data)
            except inputs.UnsupportedError as error:
                unsupported[number] = f"no inputs can be made: {error}"
        answers = _run_on_reference(folder, [n for n in range(len(models)) if n not in unsupported])
        for number, model in enumerate(models):
            if number in unsupported:
                yield Trial(runtime, unsupported[number])
                continue
            failure, has_loaded = next(answers)
            # It lacks most of the custom ops that a build can have.
            is_certain = (not has_loaded or _takes_any_input(model)) and not model.ops().custom
            yield Trial(runtime, failure, is_certain)


def _run_on_reference(folder: Path, numbers: Sequence[int]) -> Iterator[tuple[str, bool]]:
    """For each of the models in a folder, how it failed and whether it had loaded."""
    while numbers:
        listing = folder / "numbers.json"
        listing.write_bytes(msgspec.json.encode(numbers))
        timeout = reference.TIMEOUT_SECONDS * len(numbers)
        result = process.run_module(__name__, listing, timeout=timeout)
        lines = [line for line in result.stdout.splitlines() if line.startswith('["')]
        yield from (msgspec.json.decode(line, type=tuple[str, bool]) for line in lines)
        if len(lines) < len(numbers):
            yield result.complaint(1).replace("\n", " "), True
        numbers = numbers[len(lines) + 1 :]


def _calls(model: Model) -> list[Call]:
    return inputs.calls(inputs.entry_points(model), [inputs.Style()])


def _takes_any_input(model: Model) -> bool:
    """Whether a model has no sizes to choose, and no indices or texts among its inputs."""
    entries = inputs.entry_points(model)
    tensors = (tensor for own in entries.values() for tensor in own.values())
    return not resizing.needs_sizes(entries) and all(
        tensor.quantization or "float" in tensor.type for tensor in tensors
    )


def _try_on_reference(model: Path) -> tuple[str, bool]:
    # Where its XNNPACK claims a node that it cannot run, ours leaves that to the builtin kernel.
    for xnnpack in (True, False):
        has_loaded = False
        try:
            interpreter = reference.load(model, xnnpack, "")
            has_loaded = True
            for call in tensor_file.read(model.with_suffix(".inputs")):
                reference.run_call(interpreter, call)
        except (ValueError, RuntimeError) as error:
            failure = " ".join(str(error).split())[:300] or "it failed"
        else:
            return "", True
    return failure, has_loaded


def _main(listing: Path) -> None:
    for number in msgspec.json.decode(listing.read_bytes()):
        answer = _try_on_reference(listing.with_name(f"{number}.tflite"))
        sys.stdout.write(f"{msgspec.json.encode(answer).decode()}\n")
        sys.stdout.flush()


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
