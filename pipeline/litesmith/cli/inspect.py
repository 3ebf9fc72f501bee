"""`litesmith inspect`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from litesmith import delegates
from litesmith.cli import flags
from litesmith.core import opfile, opset
from litesmith.core.catalog import Catalog
from litesmith.core.graph import Model, Tensor
from litesmith.core.opset import FLEX_PREFIX, OpSet, RuntimeOps
from litesmith.delegates.protocol import Prediction
from litesmith.models import attachments, check, locate
from litesmith.stages import configure, inspection, trials
from litesmith.system import console, documents
from litesmith.system.errors import InputError
from litesmith.verify import reference
from litesmith.verify.trial import Trial

_SIZES = {
    "common": "It fits a runtime that is tailored to it, the `common` op set, or the full one.",
    "full": "It needs a runtime that is tailored to it, or the full one: `common` is not enough.",
    "tailored": "It needs a runtime that is built for it: the full one lacks some of its ops.",
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=flags.name,
        metavar="MODEL",
        help=flags.MODEL_HELP + ", or an op file (default: those in the settings)",
    )
    runtime = parser.add_mutually_exclusive_group()
    runtime.add_argument(
        "--run",
        dest="builds",
        action="store_true",
        help="compile a runtime here, and run them on it",
    )
    runtime.add_argument(
        "--against", type=flags.path, metavar="PATH", help="a folder, manifest, package or library"
    )
    parser.add_argument("--write-ops", type=flags.path, metavar="FILE", help="save an op file")
    flags.add_config(parser)
    flags.add_json(parser)


def run(options: Namespace) -> int:
    pinned = options.catalog
    if options.against:
        runtimes = inspection.runtimes_in(options.against)
    else:
        runtimes = [opset.runtime_ops(configure.load(options.config, {}).extend(pinned))]
    model_names, op_names = _names(options)
    op_files = opfile.load(op_names, pinned)
    models = locate.load(model_names, pinned)
    subjects: list[tuple[str, OpSet, Model | None]] = [(m.path, m.ops(), m) for m in models]
    subjects += ((path, ops, None) for path, ops in op_files.items())

    problems = [_problems(ops, model, runtimes) for _, ops, model in subjects]
    plugins = [check.external_libraries(ops, runtimes[0]) for _, ops, _ in subjects]
    hindered = zip(models, problems, plugins, strict=False)
    sound = [model for model, found, needed in hindered if not (found or needed)]
    tried = dict(zip(map(id, sound), _trials(options, sound), strict=True))

    general = _general_runtimes(pinned, runtimes[0].external)
    reports = []
    for (path, ops, model), found, needed in zip(subjects, problems, plugins, strict=True):
        trial = tried.get(id(model))
        if trial and trial.failure and trial.is_certain:
            found.append(f"{trial.runtime} does not run it: {trial.failure}")
        ran_on = trial.runtime if trial and not trial.failure else None
        size = None if found else _smallest_size(ops, general)
        verdict = {"problems": found, "ran_on": ran_on, "external_delegates": needed, "size": size}
        reports.append(_report(path, ops, model) | verdict)
        if not options.json:
            _show(path, ops, model, found)
            for library in needed:
                console.result(f"  It needs the delegate in {library}.")
            if size:
                console.result(f"  {_SIZES[size]}")
            subject = str(options.against or f"TensorFlow {pinned.tensorflow}")
            console.result(f"  {_conclusion(subject, bool(found), trial)}")
    if options.json:
        console.data(documents.to_json({"models": reports}))
    if options.write_ops:
        opfile.write(options.write_ops, opset.merge(ops for _, ops, _ in subjects), pinned)
        console.status(f"Wrote {options.write_ops}")
    return int(any(report["problems"] for report in reports))


def _names(options: Namespace) -> tuple[Sequence[str], Sequence[str]]:
    """The models and the op files to inspect."""
    if options.paths:
        op_names = [name for name in options.paths if _is_op_file(name)]
        return [name for name in options.paths if name not in op_names], op_names
    settings = configure.load(options.config, {})
    if not (settings.models or settings.ops):
        raise InputError(
            "There is no model to inspect.", "Name one, or set `models` in the settings."
        )
    return settings.models, settings.ops


def _is_op_file(name: str) -> bool:
    return name.lower().endswith(".toml") or opfile.is_common(name)


def _general_runtimes(catalog: Catalog, external: dict[str, str]) -> dict[str, RuntimeOps]:
    """The runtimes that are built for no model, by their keys in `_SIZES`, the smallest first."""
    return {
        size: msgspec.structs.replace(opset.runtime_ops(catalog, ops), external=external)
        for size, ops in (("common", opfile.common(catalog)), ("full", None))
    }


def _smallest_size(ops: OpSet, general: dict[str, RuntimeOps]) -> str:
    """The first key of `_SIZES` that would run some ops."""
    for size, runtime in general.items():
        if not any(check.problems(ops, runtime)):
            return size
    return "tailored"


def _problems(ops: OpSet, model: Model | None, runtimes: Sequence[RuntimeOps]) -> list[str]:
    """What can be told against a model or an op file without running anything."""
    found = (
        check.model_problems(model, runtime) if model else check.problems(ops, runtime)
        for runtime in runtimes
    )
    return [*dict.fromkeys(text for texts in found for text in texts)]


def _trials(options: Namespace, models: Sequence[Model]) -> Sequence[Trial | None]:
    if options.against:
        return trials.on_builds(options.against, models)
    if options.builds:
        return trials.on_new_build(configure.load(options.config, {}), models)
    return trials.on_reference(models)


def _conclusion(subject: str, has_problems: bool, trial: Trial | None) -> str:
    """The last line about a model. It says "Runs" only of a runtime that has run it."""
    if has_problems and trial and trial.runtime == reference.name():
        return f"Does not run on {trial.runtime}. To try it on {subject}, add --run."
    if has_problems:
        return f"Does not run on {subject}."
    has_ops = f"{subject} has its ops"
    if trial is None:
        return f"{has_ops}. Nothing was run."
    if trial.failure:
        return f"{has_ops}. With made-up inputs, it failed on {trial.runtime}: {trial.failure}"
    if trial.runtime == reference.name():
        return f"It ran on {trial.runtime}, and {has_ops}. To run it on that, add --run."
    return f"Runs on {trial.runtime}."


def _report(path: str, ops: OpSet, model: Model | None) -> dict[str, Any]:
    report: dict[str, Any] = {
        "path": path,
        "builtin_ops": {name: use.version for name, use in ops.builtin.items()},
        "custom_ops": [name for name in ops.custom if not name.startswith(FLEX_PREFIX)],
        "flex_ops": [name for name in ops.custom if name.startswith(FLEX_PREFIX)],
        "types": {name: sorted(use.types) for name, use in {**ops.builtin, **ops.custom}.items()},
    }
    if model is None:
        return report
    for name, prediction in _predictions(model).items():
        taken, left = prediction.taken, prediction.left
        report[name] = {"nodes": len(taken), "ops": sorted({*taken}), "cpu_ops": sorted({*left})}
    return report | {
        "unused_operator_codes": [code.name for code in model.unused_codes()],
        "metadata": attachments.metadata(model),
        "attached_files": attachments.attached_files(model),
        "subgraph_count": len(model.subgraphs),
        "signatures": [
            {"key": s.key, "subgraph": s.subgraph, "inputs": [*s.inputs], "outputs": [*s.outputs]}
            for s in model.signatures
        ],
        "inputs": [*map(_tensor_report, model.subgraphs[0].inputs)],
        "outputs": [*map(_tensor_report, model.subgraphs[0].outputs)],
    }


def _predictions(model: Model) -> dict[str, Prediction]:
    """What each delegate would take of a model, for those that can tell, by name."""
    asked = {delegate.name: delegate.predict(model) for delegate in delegates.REGISTRY}
    return {name: prediction for name, prediction in asked.items() if prediction}


def _tensor_report(tensor: Tensor) -> dict[str, Any]:
    report: dict[str, Any] = {"name": tensor.name, "shape": tensor.shape, "dtype": tensor.type}
    if tensor.shape_signature not in ((), tensor.shape):
        report["shape_signature"] = tensor.shape_signature
    if tensor.quantization:
        report["quantization"] = tensor.quantization
    return report


def _show(path: str, ops: OpSet, model: Model | None, problems: list[str]) -> None:
    console.result(path)
    rows = [(name, "", use) for name, use in ops.builtin.items()]
    rows += (
        (n, " (Flex)" if n.startswith(FLEX_PREFIX) else " (custom)", u)
        for n, u in ops.custom.items()
    )
    console.table(
        ("Op", "Version", "Types"),
        ((name + kind, str(use.version), ", ".join(sorted(use.types))) for name, kind, use in rows),
        indent=2,
    )
    if model:
        if unused := model.unused_codes():
            names = ", ".join(f"{code.name} {code.version}" for code in unused)
            console.result(f"  Declared but unused, and so not needed: {names}")
        for signature in model.signatures:
            console.result(f"  Signature {signature.key}")
            _show_tensors(signature.inputs.items(), signature.outputs.items())
        if not model.signatures:
            console.result("  Main graph")
            graph = model.subgraphs[0]
            _show_tensors(((t.name, t) for t in graph.inputs), ((t.name, t) for t in graph.outputs))
        _show_attachments(model)
        for prediction in _predictions(model).values():
            _show_prediction(prediction)
    for problem in problems:
        console.result(f"  Problem: {problem}")


def _show_attachments(model: Model) -> None:
    sizes = {name: console.size(size) for name, size in attachments.attached_files(model).items()}
    for title, rows in (("Metadata", attachments.metadata(model)), ("Attached files", sizes)):
        if rows:
            console.result(f"  {title}")
            console.table((), rows.items(), indent=4)


def _show_prediction(prediction: Prediction) -> None:
    taken, left = prediction.taken, prediction.left
    line = f"  {prediction.subject} can take {len(taken)} of {len(taken) + len(left)} nodes."
    if taken and left:
        line += f" These stay on the CPU: {', '.join(sorted({*left}))}."
    console.result(line)


def _show_tensors(
    inputs: Iterable[tuple[str, Tensor]], outputs: Iterable[tuple[str, Tensor]]
) -> None:
    rows = (
        (
            side,
            name,
            f"{tensor.type}{list(tensor.shape_signature or tensor.shape)}",
            "scale {:.6g}, zero point {}".format(*tensor.quantization)
            if tensor.quantization
            else "",
        )
        for side, tensors in (("in", inputs), ("out", outputs))
        for name, tensor in tensors
    )
    console.table((), rows, indent=4)
