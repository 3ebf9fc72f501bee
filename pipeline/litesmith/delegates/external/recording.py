"""Prepares the proof of a model that an external delegate runs, in whole or in part."""

from dataclasses import replace
from itertools import chain

import msgspec

from litesmith.core.catalog import Catalog
from litesmith.core.graph import Model
from litesmith.core.settings import Settings
from litesmith.models import fields, locate, reader, rewiring
from litesmith.models.editing import Editor
from litesmith.system import files
from litesmith.system.errors import InputError
from litesmith.verify import inputs, tensor_file
from litesmith.verify.cases import Case
from litesmith.verify.recording.recorder import Recorder

_NO_ORIGINAL = "name the model that it was compiled from as `original` in a [[proof]] table"


def delegates_for(model: Model, settings: Settings, catalog: Catalog) -> dict[str, tuple[str, ...]]:
    """The external delegates to prove a model on, as `Case.external_delegates` has them.

    They are those that have all the ops which the runtime lacks. If it lacks none, they are those
    that name no ops, and so take builtin ones.
    """
    needed = model.ops().custom.keys() & catalog.external.keys()
    found = {
        name: (delegate.library, *chain.from_iterable(delegate.options.items()))
        for name, delegate in settings.external_delegates.items()
        if needed <= {*delegate.ops} and (needed or not delegate.ops)
    }
    if needed and not found:
        raise InputError(
            f"{model.path} needs several external delegates, for {', '.join(sorted(needed))}.",
            "The proof loads one at a time. Build from an op file in place of this model.",
        )
    return found


def record(recorder: Recorder, catalog: Catalog) -> Case:
    """Records a model that the reference cannot run, with the outputs of its original if any."""
    model, folder, case = recorder.model, recorder.folder, recorder.case
    if recorder.given.original:
        original = _original(recorder.given.original, model, catalog)
        case = replace(recorder, model=original).record()
        # Its inner tensors are not the compiled model's, so only the outputs can be compared.
        case = msgspec.structs.replace(case, has_trace=False, by_arithmetic=False, ranked=())
        (folder / case.file("trace")).unlink(missing_ok=True)
    else:
        case = _record_inputs(recorder)
    (folder / case.file("tflite")).write_bytes(model.data)
    return msgspec.structs.replace(case, needs_external_delegate=True)


def remainder(model: Model, catalog: Catalog) -> Model | None:
    """A copy without the external delegate's nodes, whose outputs become inputs of the copy.

    Returns None if no node is left, or if the model has more than one graph.
    """
    graph = model.subgraphs[0]
    kept = {
        at: node for at, node in enumerate(graph.nodes) if node.code.name not in catalog.external
    }
    if not kept or len(model.subgraphs) > 1:
        return None
    cut = [node for at, node in enumerate(graph.nodes) if at not in kept]
    given = {t.index for t in chain(graph.inputs, *(node.outputs for node in cut)) if t}
    wanted = {t.index for t in chain(graph.outputs, *(node.inputs for node in cut)) if t}
    read = {t.index for node in kept.values() for t in node.inputs if t}
    written = {t.index for node in kept.values() for t in node.outputs if t}
    wiring = rewiring.Wiring([*kept], sorted(given & read), sorted(wanted & written))
    with files.temporary_folder() as folder:
        rewiring.write(model, {0: wiring}, folder / "copy")
        return reader.parse(model.path, memoryview((folder / "copy").read_bytes()), catalog)


def _record_inputs(recorder: Recorder) -> Case:
    model, given, case = recorder.model, recorder.given, recorder.case
    entries = given.apply_shapes(inputs.entry_points(model))
    try:
        calls = [*inputs.calls(entries, inputs.usual_styles(model)), *given.samples]
    except inputs.UnsupportedError as error:
        return msgspec.structs.replace(case, runnable=False, note=f"no inputs can be made: {error}")
    tensor_file.write(recorder.folder / case.file("inputs"), calls)
    return msgspec.structs.replace(case, note=_NO_ORIGINAL)


def _original(path: str, compiled: Model, catalog: Catalog) -> Model:
    """The model that `compiled` was made from, with the same entry points as that."""
    original, *others = locate.load([path], catalog)
    if original.signatures and not compiled.signatures:  # Vendors' compilers drop them.
        with files.temporary_folder() as folder:
            editor = Editor(original)
            editor.save(folder / "copy", {fields.Model.SIGNATURE_DEFS: editor.tables([])})
            original = reader.parse(path, memoryview((folder / "copy").read_bytes()), catalog)
    if others or _interface(original) != _interface(compiled):
        raise InputError(
            f"{path} is not one model with the inputs and outputs of {compiled.path}.",
            "As `original`, name the very model that the vendor's compiler was given.",
        )
    return original


def _interface(model: Model) -> dict[tuple[int, str, str], object]:
    """The type and shape of each input and output, by its side, its signature and its name."""
    sides = inputs.entry_points(model), inputs.entry_outputs(model)
    return {
        (side, key, name): (tensor.type, tensor.shape)
        for side, entries in enumerate(sides)
        for key, tensors in entries.items()
        for name, tensor in tensors.items()
    }
