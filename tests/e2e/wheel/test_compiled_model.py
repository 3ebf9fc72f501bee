"""`CompiledModel` and `TensorBuffer`, held to Google's wheel in results and in errors."""

import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest

from litesmith.system import resources
from tests.support import graphs

DIGITS = str(resources.EXAMPLE_MODEL)

# Each line is evaluated in turn on both wheels. `setting()` has the names.
CALLS = """
C.from_buffer(b"abc")
C.from_file("absent.tflite")
C.from_file(DIGITS, H.NPU)
C.from_file(DIGITS, H(0))
C.from_file(DIGITS, H.CPU, options=options.Options())
C.from_file(DIGITS, H.NPU | H.CPU).is_fully_accelerated()
[model.is_fully_accelerated() for model in (digits, signed)]
[model.get_signature_list() for model in (digits, signed, unsigned, two)]
[model.get_signature_by_index(0) for model in (signed, unsigned)]
[model.get_num_signatures() for model in (unsigned, two)]
[two.get_signature_index(key) for key in ("square", "absent", "")]
digits.get_input_tensor_details("classify"), digits.get_output_tensor_details("classify")
unsigned.get_input_tensor_details("<placeholder signature>")
digits.get_input_tensor_details("absent")
digits.get_input_buffer_requirements(0), digits.get_output_buffer_requirements(0)
digits.get_input_buffer_requirements(3)
digits.get_input_buffer_requirements(0, 3)
digits.get_output_buffer_requirements(3)
digits.create_input_buffer_by_name("classify", "absent")
digits.create_input_buffer_by_name("absent", "image")
digits.create_output_buffer_by_name("classify", "probabilities").get_tensor_details()
digits.create_input_buffers(4)
image.get_tensor_details()
image.write(np.zeros(65, "int8"))
image.write(np.zeros(64, "float32"))
image.write(np.zeros(4))
image.write([1, 2])
image.write(np.arange(16, dtype="float32")[::-1]), image.read(2, "float32")
image.write(np.int8([1, 2, 3])), image.read(5, np.int8), image.read(0, "int8")
image.read(65, "int8")
image.read(1, "text")
digits.run_by_index(0, [image], [scores]), scores.read(10, "int8")
digits.run_by_index(3, [image], [scores])
digits.run_by_index(0, [], [scores])
digits.run_by_index(0, [image], [])
digits.run_by_index(0, [scores], [image])
digits.run_by_name("absent", {}, {})
digits.run_by_name("classify", {"image": image}, {})
digits.run_by_name("classify", {"image": image, "more": image}, {"probabilities": scores})
host(np.zeros((2, 3), "float32")).get_tensor_details()
host(np.zeros((4, 4), "float32")[:, ::2])
digits.run_by_index(0, [host(np.zeros(64, "int8"))], [scores])
digits.run_by_index(0, [image], [host(np.zeros(3, "int8"))])
digits.run_by_index(0, [image], [roomy]), roomy.read(12, "int8")
digits.resize_input_tensor(0, [2, 8, 8, 1])
digits.resize_input_tensor(5, [2])
digits.resize_input_tensor(0, [2], 7)
digits.resize_input_tensor_by_name("absent", "image", [2])
digits.resize_input_tensor_by_name("classify", "absent", [2])
two.resize_input_tensor(0, [3, 5])
two.resize_input_tensor(0, [3])
two.resize_input_tensor(0, [-3, 4])
two.resize_input_tensor(0, [])
two.resize_input_tensor_by_name("double", "x", [3, 4]), two.get_output_tensor_details("double")
run(two, 0)
run(two, 1)
run(two, 1, like=0)
run(signed, 0), run(unsigned, 0)
digits.resize_input_tensor(0, [2, 8, 8, 1], strict=False), run(digits, 0)
run(C.from_buffer(graphs.one_op("Unknown", custom=True).bytes()), 0)
run(C.from_file(DIGITS, options=options.Options(cpu_options=options.CpuOptions(2))), 0)
image.destroy(), image.destroy()
image.read(1, "int8")
image.get_tensor_details()
digits.run_by_index(0, [image], [scores])
"""


@pytest.fixture(scope="module")
def wheels(ours):
    """The names of our package and of Google's."""
    return ours.__package__, "ai_edge_litert"


def run(model, signature, like=None):
    """Runs a signature on seeded inputs, in its own buffers or in those of another."""
    like = signature if like is None else like
    inputs, outputs = model.create_input_buffers(like), model.create_output_buffers(like)
    random = np.random.default_rng(5)
    for buffer in inputs:
        details = buffer.get_tensor_details()
        buffer.write(random.uniform(0, 2, details["shape"]).astype(details["dtype"]))
    model.run_by_index(signature, inputs, outputs)
    described = [buffer.get_tensor_details() for buffer in outputs]
    return [
        buffer.read(int(np.prod(details["shape"])), details["dtype"]).reshape(details["shape"])
        for buffer, details in zip(outputs, described, strict=True)
    ]


def setting(package):
    module = importlib.import_module(f"{package}.compiled_model")
    compiled, host = module.CompiledModel, module.TensorBuffer.create_from_host_memory
    digits = compiled.from_file(DIGITS)
    return globals() | {
        "C": compiled,
        "H": module.HardwareAccelerator,
        "host": host,
        "options": importlib.import_module(f"{package}.options"),
        "digits": digits,
        "signed": compiled.from_buffer(graphs.with_three_orders(signed=True).bytes()),
        "unsigned": compiled.from_buffer(graphs.with_three_orders(signed=False).bytes()),
        "two": compiled.from_buffer(graphs.two_signatures().bytes()),
        "image": digits.create_input_buffers(0)[0],
        "scores": digits.create_output_buffers(0)[0],
        "roomy": host(np.zeros(30, "int8")),
    }


def outcome(call, names):
    """A result or, of an error, its class and its code. Google's messages quote its sources."""
    try:
        return repr(eval(call, names))
    except (RuntimeError, ValueError) as error:
        return type(error).__name__, re.findall(r"code=\d+", str(error))[:1]


def test_right_and_wrong_calls_end_as_googles_do(wheels):
    calls = CALLS.strip().splitlines()
    ours, theirs = (
        {call: outcome(call, names) for call in calls} for names in map(setting, wheels)
    )
    assert ours == theirs


def test_it_has_googles_members_and_parameters(wheels):
    for module, name in (("compiled_model", "CompiledModel"), ("tensor_buffer", "TensorBuffer")):
        ours, theirs = (
            {
                member: [*inspect.signature(function).parameters]
                for member, function in inspect.getmembers(kind, inspect.isroutine)
                if not member.startswith("_")
            }
            for kind in (getattr(importlib.import_module(f"{p}.{module}"), name) for p in wheels)
        )
        assert ours == theirs


def test_the_public_models_give_googles_outputs(wheels, runnable):
    classes, compared = [setting(package)["C"] for package in wheels], 0
    for path in runnable.values():
        ours = classes[0].from_file(str(path))
        try:
            theirs = classes[1].from_file(str(path))
            expected = run(theirs, 0)
        except (RuntimeError, ValueError, TypeError):
            continue  # It takes no variable tensors, no strings and no int16.
        assert ours.get_signature_list() == theirs.get_signature_list()
        for got, right in zip(run(ours, 0), expected, strict=True):
            atol = 1e-4 * abs(right).max() if right.dtype.kind == "f" else 0
            np.testing.assert_allclose(got, right, atol=atol, rtol=0, err_msg=path.name)
        compared += 1
    assert compared > len(runnable) / 2


def test_where_googles_would_abort_or_misread_ours_raises(wheels):
    names = setting(wheels[0])
    with pytest.raises(RuntimeError, match="out of range"):
        names["digits"].get_signature_by_index(5)
    graph = graphs.Graph()
    graph.op("NEG", [graph.input((4,))], graph.output((4,)))
    model, given = names["C"].from_buffer(graph.bytes()), np.float32([1, 2, 3, 4])
    with pytest.raises(RuntimeError, match="takes float32, and was given int32"):
        model.run_by_index(0, [names["host"](np.int32(given))], model.create_output_buffers(0))
    model.run_by_index(0, [names["host"](given)], [names["host"](given)])
    assert given.tolist() == [-1, -2, -3, -4]


def test_the_options_take_effect(wheels):
    names = setting(wheels[0])
    compiled, options, accelerator = names["C"], names["options"], names["H"]
    chosen = options.Options.create()
    chosen.cpu_options.xnnpack_weight_cache_path = "weights"
    assert repr(run(compiled.from_file(DIGITS, options=chosen), 0)) == repr(run(names["digits"], 0))
    assert [*Path("weights.d").glob("*.xnnpack")]
    chosen.cpu_options.kernel_mode = options.CpuKernelMode.BUILTIN
    assert not compiled.from_buffer(graphs.dense().bytes(), options=chosen).is_fully_accelerated()
    with pytest.raises(RuntimeError, match="This wheel has no GPU delegate"):
        compiled.from_file(DIGITS, accelerator.GPU)
    assert run(compiled.from_file(DIGITS, accelerator.GPU | accelerator.CPU), 0)
