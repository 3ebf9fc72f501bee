"""Says why a model will not run on a runtime, before anything is built."""

from collections.abc import Iterable, Iterator, Mapping

from litesmith.core.graph import Model
from litesmith.core.opset import FLEX_PREFIX, OpSet, RuntimeOps
from litesmith.models import kernel_types

_EDGE_TPU_OP = "edgetpu-custom-op"


def refusals(
    models: Iterable[Model], op_files: Mapping[str, OpSet], runtime: RuntimeOps
) -> list[str]:
    """Each reason why a model or an op file will not run on a runtime, after that file's path."""
    found = [f"{model.path}: {text}" for model in models for text in model_problems(model, runtime)]
    for path, ops in op_files.items():
        found += (f"{path}: {text}" for text in problems(ops, runtime))
    return found


def model_problems(model: Model, runtime: RuntimeOps) -> list[str]:
    """The reasons why a model will not run on a runtime: its defects, and then its ops."""
    defects = [f"No runtime loads it: {defect}. Convert it again." for defect in model.defects]
    return [*defects, *problems(model.ops(), runtime), *kernel_types.problems(model, runtime)]


def problems(ops: OpSet, runtime: RuntimeOps) -> Iterator[str]:
    """Yields a message for each need that a runtime lacks, with the op and the remedy."""
    flex = [name for name in ops.custom if name.startswith(FLEX_PREFIX)]
    if missing := [name for name in flex if name not in runtime.custom]:
        yield (
            f"It needs Flex (Select TF) ops, which this runtime lacks: {', '.join(missing)}. "
            "Convert it with TFLITE_BUILTINS only, or build every target with `--delegate flex`."
        )
    for custom, uses, available in (
        (False, ops.builtin, runtime.builtin),
        (True, ops.custom, runtime.custom),
    ):
        for name, use in uses.items():
            registered = available.get(name)
            if registered is None:
                if name not in flex and not (custom and name in runtime.external):
                    yield _missing_op_message(name, custom, runtime)
            elif not registered.min_version <= use.version <= registered.max_version:
                yield (
                    f"It needs version {use.version} of {name}, and TensorFlow "
                    f"{runtime.tensorflow} has {registered.min_version} to "
                    f"{registered.max_version}. "
                    "Convert it with that TensorFlow, or build a newer one with --tfpath."
                )
            elif registered.types is not None and (absent := use.types - {*registered.types}):
                yield (
                    f"It needs {name} for {', '.join(sorted(absent))}, which this build left out. "
                    "Build again with this model."
                )


def external_libraries(ops: OpSet, runtime: RuntimeOps) -> list[str]:
    """The plug-ins without which a runtime does not run these ops."""
    return sorted({runtime.external[name] for name in ops.custom if name in runtime.external})


def _missing_op_message(name: str, custom: bool, runtime: RuntimeOps) -> str:
    if name == _EDGE_TPU_OP:
        return (
            "It is compiled for the Edge TPU, and runs only with Coral's delegate. "
            "Name that under [external-delegates], or use the model from before `edgetpu_compiler`."
        )
    if runtime.tailored:
        return f"It needs {name}, which this build left out. Build again with this model."
    if custom:
        return (
            f"It needs the custom op {name}, which Litesmith has no source for. "
            "In litesmith.toml, name its source under [custom-ops], or the vendor's delegate "
            "that runs it under [external-delegates]."
        )
    return (
        f"It needs {name}, which TensorFlow {runtime.tensorflow} has no kernel for. "
        "Convert it with that TensorFlow, or build a newer one with --tfpath."
    )
