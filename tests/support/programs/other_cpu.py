"""Loads the library, and has it believe that the CPU has other features than it does.

Reads a job as JSON, and prints the microkernels that XNNPACK chooses, or else runs a model.
"""

import ctypes
import json
import re
import sys
from pathlib import Path

job = json.load(sys.stdin)
library = ctypes.CDLL(job["library"])
symbols = job["symbols"]  # Each has a name, an offset and a size.
offsets = {name: offset for name, offset, _ in symbols}
base = ctypes.cast(library.TfLiteVersion, ctypes.c_void_p).value - offsets["TfLiteVersion"]


def call(name, *arguments):
    pointers = [ctypes.c_void_p] * (1 + len(arguments))
    return ctypes.CFUNCTYPE(*pointers)(base + offsets[name])(*arguments)


def chosen_kernels():
    for name in offsets:
        if re.fullmatch(r"xnn_init_\w+_config", name):
            call(name)
    names = {base + offset: name for name, offset, _ in symbols}
    return {
        names[pointer]
        for name, offset, size in symbols
        if name.endswith("_config") and not name.startswith(("xnn_", "init_"))
        for pointer in (ctypes.c_uint64 * (size // 8)).from_address(base + offset)
        if pointer in names
    }


def run(model, given, answer):
    interpreter = call("TfLiteInterpreterCreate", call("TfLiteModelCreateFromFile", model), None)
    assert not call("TfLiteInterpreterAllocateTensors", interpreter)
    tensor = call("TfLiteInterpreterGetInputTensor", interpreter, 0)
    assert not call("TfLiteTensorCopyFromBuffer", tensor, given, len(given))
    assert not call("TfLiteInterpreterInvoke", interpreter)
    tensor = call("TfLiteInterpreterGetOutputTensor", interpreter, 0)
    size = call("TfLiteTensorByteSize", tensor)
    answer.write_bytes(ctypes.string_at(call("TfLiteTensorData", tensor), size))


call("cpuinfo_initialize")
features = (ctypes.c_bool * len(job["features"])).from_address(base + offsets["cpuinfo_isa"])
for at, wanted in enumerate(job["features"]):
    features[at] = wanted and (features[at] or not job["models"])  # A model needs the real thing.

for name in job["models"]:
    run(f"{name}.tflite".encode(), Path(f"{name}.in").read_bytes(), Path(f"{name}.out"))
if not job["models"]:
    sys.stdout.write(" ".join(chosen_kernels()))
