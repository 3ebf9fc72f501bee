"""Runs the build's models on the installed wheel. It is cibuildwheel's test command.

python -I check_wheel.py [PROJECT]
"""

from __future__ import annotations

import importlib
import json
import sys
from pathlib import Path

import numpy as np


def main(folder: Path) -> None:
    project = json.loads((folder / "project.json").read_text(encoding="utf-8"))
    runtime = importlib.import_module(f"{project['module']}.interpreter")
    for check in project["checks"]:
        interpreter = runtime.Interpreter(model_path=folder / check["model"])
        arrays = np.load(folder / check["arrays"])
        inputs = {name: arrays[f"in {name}"] for name in check["inputs"]}
        if check["signature"]:
            outputs = interpreter.get_signature_runner(check["signature"])(**inputs)
        else:
            indices = [details["index"] for details in interpreter.get_input_details()]
            for position, index in enumerate(indices):
                interpreter.resize_tensor_input(index, inputs[str(position)].shape)
            interpreter.allocate_tensors()
            for position, index in enumerate(indices):
                interpreter.set_tensor(index, inputs[str(position)])
            interpreter.invoke()
            found = enumerate(interpreter.get_output_details())
            outputs = {str(at): interpreter.get_tensor(details["index"]) for at, details in found}
        for name, tolerance in check["tolerances"].items():
            actual, expected = outputs[name].astype(complex), arrays[f"out {name}"].astype(complex)
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)
    compared = sum(bool(check["tolerances"]) for check in project["checks"])
    sys.stdout.write(f"Ran {len(project['checks'])} models, and {compared} were compared.\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
