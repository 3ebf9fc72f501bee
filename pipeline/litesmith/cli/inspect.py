"""`litesmith inspect`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

from litesmith import delegates
from litesmith.cli import flags
from litesmith.core import catalog, opfile, opset
from litesmith.core.graph import Model, Tensor
from litesmith.core.opset import FLEX_PREFIX, OpSet
from litesmith.delegates.protocol import Prediction
from litesmith.models import attachments, check, locate
from litesmith.stages import configure, inspection
from litesmith.system import console, documents
from litesmith.system.errors import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=flags.name,
        metavar="MODEL",
        help=flags.MODEL_HELP + ", or an op file (default: those in the settings)",
    )
    parser.add_argument(
        "--against", type=flags.path, metavar="PATH", help="a folder, manifest, package or library"
    )
    parser.add_argument("--write-ops", type=flags.path, metavar="FILE", help="save an op file")
    flags.add_config(parser)
    flags.add_json(parser)


def run(options: Namespace) -> int:
    pinned = catalog.pinned()
    if options.against:
        runtimes = inspection.runtimes_in(options.against)
    else:
        runtimes = [opset.runtime_ops(configure.load(options.config, {}).extend(pinned))]
    op_names = [name for name in options.paths if name.lower().endswith(".toml")]
    model_names = [name for name in options.paths if name not in op_names]
    if not options.paths:
        settings = configure.load(options.config, {})
        model_names, op_names = list(settings.models), list(settings.ops)
    if not (model_names or op_names):
        raise InputError(
            "There is no model to inspect.", "Name one, or set `models` in the settings."
        )
    op_files = opfile.load(op_names, pinned)
    models = locate.load(model_names, pinned)
    subjects: list[tuple[str, OpSet, Model | None]] = [(m.path, m.ops(), m) for m in models]
    subjects += ((path, ops, None) for path, ops in op_files.items())

    reports = []
    for path, ops, model in subjects:
        found = (
            check.model_problems(model, runtime) if model else check.problems(ops, runtime)
            for runtime in runtimes
        )
        problems = [*dict.fromkeys(text for texts in found for text in texts)]
        reports.append(_report(path, ops, model) | {"problems": problems})
        if not options.json:
            _show(path, ops, model, problems, options.against or f"TensorFlow {pinned.tensorflow}")
    if options.json:
        console.data(documents.to_json({"models": reports}))
    if options.write_ops:
        opfile.write(options.write_ops, opset.merge(ops for _, ops, _ in subjects), pinned)
        console.status(f"Wrote {options.write_ops}")
    return int(any(report["problems"] for report in reports))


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


def _show(path: str, ops: OpSet, model: Model | None, problems: list[str], on: object) -> None:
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
    console.result(f"  {'Does not run' if problems else 'Runs'} on {on}.")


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
