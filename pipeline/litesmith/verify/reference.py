"""Runs calls on Google's `ai-edge-litert`, in a process of its own: a model can crash it."""

import importlib.metadata
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from litesmith.system import files, process
from litesmith.verify import tensor_file
from litesmith.verify.tensor_file import Array, Call

PACKAGE = "ai-edge-litert"
TIMEOUT_SECONDS = 600

_ABSENT = -1  # In place of a tensor: an optional input, or an output that nothing reads.
_KILLED = (-9, -15)  # By SIGKILL, as when memory runs out, or by SIGTERM.


def name() -> str | None:
    """The reference and its version, if it is installed."""
    try:
        return f"{PACKAGE} {importlib.metadata.version(PACKAGE)}"
    except importlib.metadata.PackageNotFoundError:
        return None


def run(
    model: Path,
    inputs: Path,
    outputs: Path,
    *,
    xnnpack: bool,
    custom_ops: Path | None = None,
    runs: int = 2,
    threads: int = 1,
) -> process.Result:
    """Runs a model on the calls in `inputs`, and writes its answers to `outputs`.

    It does so `runs` times, each on a new interpreter, which shows whether they are random.
    """
    arguments = (model, inputs, outputs, int(xnnpack), custom_ops or "", runs, threads)
    return process.run_module(__name__, *arguments, timeout=TIMEOUT_SECONDS)


def is_random(result: process.Result) -> bool:
    """Whether the runs gave different answers."""
    return "random" in result.stdout.split()


def was_killed(result: process.Result) -> bool:
    """Whether something outside ended the reference, rather than a fault of its own."""
    return result.code in _KILLED


def nodes_delegated(result: process.Result) -> int | None:
    """How many of the main graph's nodes XNNPACK took at least, or None if it took none."""
    found = re.search(r"(?m)^delegated (\d+)", result.stdout)
    return int(found[1]) if found else None


def load(model: Path, xnnpack: bool, custom_ops: str, threads: int = 1) -> Any:
    """Makes the reference's interpreter. Only for a process that may crash."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType, load_delegate

    resolver = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(
        model_content=model.read_bytes(),
        num_threads=threads,
        experimental_delegates=[load_delegate(custom_ops)] if custom_ops else None,
        experimental_op_resolver_type=resolver,
    )
    # It would list every signature again for each call, which takes minutes if there are thousands.
    interpreter._get_full_signature_list = cache(interpreter._get_full_signature_list)
    return interpreter


def run_call(interpreter: Any, call: Call) -> Call:
    """Resizes the inputs to a call's shapes, and runs it. One marked as refused is not tried."""
    if call.refused:
        return Call(call.signature, {}, refused=True)
    tensors = {name: _as_input(array) for name, array in call.tensors.items()}
    if call.signature:
        return Call(call.signature, interpreter.get_signature_runner(call.signature)(**tensors))
    indices = (details["index"] for details in interpreter.get_input_details())
    given = list(zip(indices, tensors.values(), strict=True))
    for index, array in given:
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in given:
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    outputs = enumerate(interpreter.get_output_details())
    return Call("", {str(at): np.asarray(interpreter.get_tensor(d["index"])) for at, d in outputs})


def _as_input(array: Array) -> Array:
    """Of a lone string, the reference takes the array's own bytes, which must not be a pointer."""
    if array.dtype.kind == "O" and not array.ndim:
        return np.ndarray((), f"S{len(array.item())}", array.item())
    return array


def _count_replaced(nodes: list[dict[str, Any]], delegate: dict[str, Any]) -> int:
    """Counts the nodes between a delegate node's inputs and outputs. Python cannot list them."""
    producers = {
        t: node for node in nodes if node["op_name"] != "DELEGATE" for t in node["outputs"]
    }
    found, waiting, outside = set(), [*delegate["outputs"]], {*delegate["inputs"], _ABSENT}
    while waiting:
        tensor = waiting.pop()
        if (
            tensor in producers
            and tensor not in outside
            and producers[tensor]["index"] not in found
        ):
            found.add(producers[tensor]["index"])
            waiting.extend(producers[tensor]["inputs"])
    return len(found)


def _main(
    model: str, inputs: str, outputs: str, xnnpack: str, custom_ops: str, runs: str, threads: str
) -> None:
    calls = tensor_file.read(Path(inputs))
    written = set()
    for _ in range(int(runs)):
        interpreter = load(Path(model), xnnpack == "1", custom_ops, int(threads))
        tensor_file.write(Path(outputs), [run_call(interpreter, call) for call in calls])
        written.add(files.sha256(Path(outputs)))
    nodes = interpreter._get_ops_details()
    if delegates := [node for node in nodes if node["op_name"] == "DELEGATE"]:
        sys.stdout.write(f"delegated {sum(_count_replaced(nodes, node) for node in delegates)}\n")
    if len(written) > 1:
        sys.stdout.write("random\n")


if __name__ == "__main__":
    _main(*sys.argv[1:])
