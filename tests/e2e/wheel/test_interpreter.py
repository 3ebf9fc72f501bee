"""What cannot be compared with `ai-edge-litert`, mostly because it would crash."""

import copy
import ctypes
import gc
import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from litesmith import toolchain
from litesmith.core import targets
from litesmith.platforms.drivers import zig
from litesmith.system import resources
from tests.support import binaries, graphs

DELEGATE = """
#include <stdlib.h>
#include <string.h>
#include "tensorflow/lite/c/common.h"
#define EXPORT __attribute__((visibility("default")))

EXPORT int destroyed;
EXPORT int (*probe)(void);

static TfLiteStatus invoke(TfLiteContext* context, TfLiteNode* node) {
  context->tensors[node->outputs->data[0]].data.f[0] = probe ? probe() : 42;
  return kTfLiteOk;
}

static TfLiteStatus take_everything(TfLiteContext* context, TfLiteDelegate* self) {
  static const TfLiteRegistration kernel = {.invoke = invoke, .custom_name = "Test"};
  static int first_node[] = {1, 0};
  return context->ReplaceNodeSubsetsWithDelegateKernels(
      context, kernel, (TfLiteIntArray*)first_node, self);
}

EXPORT TfLiteRegistration answer = {.invoke = invoke};

EXPORT TfLiteDelegate* tflite_plugin_create_delegate(char** keys, char** values, size_t count,
                                                     void (*report)(const char*)) {
  if (count && !strcmp(keys[0], "fail")) return report(values[0]), NULL;
  TfLiteDelegate* delegate = calloc(1, sizeof *delegate);
  delegate->Prepare = take_everything;
  return delegate;
}

EXPORT void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  ++destroyed;
  free(delegate);
}
"""


def allocated(ours, graph=None, **options):
    content = graph.bytes() if graph else resources.EXAMPLE_MODEL.read_bytes()
    interpreter = ours.Interpreter(model_content=content, **options)
    interpreter.allocate_tensors()
    return interpreter


@pytest.fixture
def plugin(full):
    path = Path(targets.host().library).resolve()
    path.write_bytes(binaries.library(targets.host().triple, DELEGATE, f"-I{full / 'include'}"))
    return path


def test_mirrored_structures_match_the_c_headers(ours, full):
    native = importlib.import_module("litesmith_runtime._native")
    lines = ['#include <stddef.h>\n#include "litesmith/session.h"']
    for kind in vars(native).values():
        if isinstance(kind, type) and kind.__name__.startswith("TfLite"):
            lines.append(f"_Static_assert(sizeof({kind.__name__}) == {ctypes.sizeof(kind)});")
            for name, _ in kind._fields_:
                offset = getattr(kind, name).offset
                lines.append(f"_Static_assert(offsetof({kind.__name__}, {name}) == {offset});")
    constants = {"MmapRo": native.READ_ONLY, "Dynamic": native.DYNAMIC, "SmithMoved": native.MOVED}
    lines += (f"_Static_assert(kTfLite{name} == {value});" for name, value in constants.items())
    assert len(lines) > 40
    Path("layout.c").write_text("\n".join(lines))
    command = [toolchain.find().zig, "cc", *zig.target_options(targets.host()), "-std=c23", "-c"]
    subprocess.run([*command, "-I", full / "include", "layout.c"], check=True)


def test_an_external_delegate_runs_and_outlives_its_interpreter(ours, plugin):
    destroyed = ctypes.c_int.in_dll(ctypes.CDLL(str(plugin)), "destroyed")
    with pytest.raises(ValueError, match=r"Failed to load delegate from .*\nno device"):
        ours.load_delegate(plugin, {"fail": "no device"})
    interpreter = allocated(
        ours, graphs.one_op("TANH"), experimental_delegates=[ours.load_delegate(plugin)]
    )
    interpreter.invoke()
    assert (interpreter.get_tensor(1)[0, 0], destroyed.value) == (42, 0)
    cycle = [interpreter]
    cycle.append(cycle)
    del interpreter, cycle
    gc.collect()
    assert destroyed.value == 1


def test_a_registerer_adds_an_op_unless_it_wants_the_cxx_resolver(ours, plugin):
    address = ctypes.addressof(ctypes.c_char.in_dll(ctypes.CDLL(str(plugin)), "answer"))
    registerers = [lambda resolver: resolver.add_custom_op("Answer", address), hex]
    with pytest.warns(UserWarning, match="hex.*custom-ops"):
        interpreter = ours.InterpreterWithCustomOps(
            registerers, model_content=graphs.one_op("Answer", custom=True).bytes()
        )
    interpreter.allocate_tensors()
    interpreter.invoke()
    assert interpreter.get_tensor(1)[0, 0] == 42


@pytest.mark.parametrize(
    "use", [hex, ctypes.c_void_p, ctypes.c_size_t, ctypes.pythonapi.PyLong_FromVoidPtr]
)
def test_a_registerer_that_hands_the_resolver_to_native_code_is_passed_over(ours, use):
    def registerer(resolver):
        use(resolver)

    with pytest.warns(UserWarning, match="passed over"):
        ours.InterpreterWithCustomOps([registerer], model_path=resources.EXAMPLE_MODEL)


@pytest.mark.parametrize(
    "registerer",
    [lambda resolver: len(5), lambda resolver: resolver.add_custom_op("Answer"), lambda: None, 5],
)
def test_a_registerers_own_mistake_is_raised(ours, registerer):
    with pytest.raises(TypeError):
        ours.InterpreterWithCustomOps([registerer], model_path=resources.EXAMPLE_MODEL)


@pytest.mark.skipif(sys.platform != "linux", reason="It counts threads in /proc")
def test_threads_that_are_set_after_a_weight_cache_are_used(ours):
    interpreter = ours.Interpreter(model_path=resources.EXAMPLE_MODEL, weight_cache="cache")
    before = {*Path("/proc/self/task").iterdir()}
    interpreter._interpreter.SetNumThreads(4)
    interpreter.allocate_tensors()
    assert len({*Path("/proc/self/task").iterdir()} - before) == 3
    assert len([*Path("cache").glob("*.xnnpack")]) == 1


def test_a_program_may_destroy_a_delegate_itself(ours, plugin):
    delegate = ours.load_delegate(plugin)
    destroyed = ctypes.c_int.in_dll(delegate._library, "destroyed")
    delegate.__del__()
    del delegate
    assert destroyed.value == 1


def test_invoke_releases_the_gil(ours, plugin):
    holds_the_gil = ctypes.pythonapi.PyGILState_Check
    address = ctypes.cast(holds_the_gil, ctypes.c_void_p).value
    ctypes.c_void_p.in_dll(ctypes.CDLL(str(plugin)), "probe").value = address
    interpreter = allocated(
        ours, graphs.one_op("TANH"), experimental_delegates=[ours.load_delegate(plugin)]
    )
    interpreter.invoke()
    assert (holds_the_gil(), interpreter.get_tensor(1)[0, 0]) == (1, 0)


def test_threads_that_share_an_interpreter_take_turns(ours):
    runner = allocated(ours).get_signature_runner()
    images = np.random.default_rng(0).integers(-128, 127, (40, 1, 8, 8, 1), np.int8)
    batches = [np.repeat(image, 1 + at % 5, 0) for at, image in enumerate(images)]

    def classify(batch):
        return runner(image=batch)["probabilities"].tolist()

    with ThreadPoolExecutor(4) as compiler:
        assert list(compiler.map(classify, batches)) == list(map(classify, batches))


def test_an_array_keeps_its_memory_alive(ours):
    view = allocated(ours).tensor(0)()
    gc.collect()
    others = [allocated(ours) for _ in range(5)]
    for other in others:
        other.tensor(0)()[...] = 1
    view[...] = 7
    assert [other.get_tensor(0).max() for other in others] == [1] * 5


def test_an_output_that_changes_its_size_is_never_stale(ours):
    graph = graphs.Graph()
    found = graph.op("WHERE", [graph.input((64,), "bool")], graph.tensor((1, 1), "int64"))
    result = graph.op("NEG", [found], graph.output((1, 1), "int64"))
    interpreter = allocated(ours, graph)
    for count in (1, 64, 0, 3):
        interpreter.set_tensor(0, np.arange(64) < count)
        interpreter.invoke()
        assert interpreter.get_tensor(result).ravel().tolist() == [-n for n in range(count)]


def test_wrong_use_raises(ours):
    interpreter = ours.Interpreter(model_path=resources.EXAMPLE_MODEL)
    interpreter.allocate_tensors()
    weights = next(d["index"] for d in interpreter.get_tensor_details() if "weights" in d["name"])
    with pytest.raises(ValueError, match="constant"):
        interpreter.set_tensor(weights, interpreter.get_tensor(weights))
    with pytest.raises(ValueError, match="read-only"):
        interpreter.tensor(weights)()[...] = 0
    for shape, message in (([1, -8, 8, 1], "none is negative"), ([2**30] * 4, "Cannot resize")):
        with pytest.raises(RuntimeError, match=message):
            interpreter.resize_tensor_input(0, shape)
    with pytest.raises(RuntimeError):
        interpreter.resize_tensor_input(weights, [1])
    with pytest.raises(TypeError, match="cannot be copied"):
        copy.deepcopy(interpreter)
    held = interpreter.tensor(0)()
    with pytest.raises(RuntimeError, match="reference to internal data"):
        interpreter.get_signature_runner()(image=np.repeat(held, 9, 0))
    with pytest.raises(ValueError, match="only be copied"):
        ours.Interpreter(model_content=graphs.one_op("SHAPE", "string").bytes()).tensor(0)()
    with pytest.raises(ValueError, match="Looking up symbol 'register' failed"):
        ours.InterpreterWithCustomOps(["register"], model_path=resources.EXAMPLE_MODEL)
    with pytest.warns(UserWarning, match="no reference kernels"):
        allocated(ours, experimental_op_resolver_type=ours.OpResolverType.BUILTIN_REF)


def test_more_axes_than_xnnpack_takes_are_refused(ours):
    interpreter = allocated(ours, graphs.one_op("ABS"))
    interpreter.resize_tensor_input(0, [1] * 8)
    with pytest.raises(RuntimeError, match="has 8 axes"):
        interpreter.allocate_tensors()


def test_errors_carry_the_runtimes_message(ours):
    with pytest.raises(RuntimeError, match="unresolved custom op: Mystery"):
        allocated(ours, graphs.one_op("Mystery", custom=True))
    interpreter = allocated(ours)
    interpreter.resize_tensor_input(0, [1, 8])
    with pytest.raises(RuntimeError, match="failed to prepare"):
        interpreter.allocate_tensors()
    with pytest.raises(RuntimeError):
        interpreter.invoke()


def test_the_remedy_for_an_unallocated_tensor_works_inside_the_handler(ours):
    interpreter = ours.Interpreter(model_path=resources.EXAMPLE_MODEL)
    with pytest.raises(ValueError, match="allocate_tensors") as caught:
        interpreter.tensor(0)()
    interpreter.allocate_tensors()
    assert caught.traceback


def test_a_string_input_must_be_set_before_invoke(ours):
    graph = graphs.Graph()
    given = graph.input((1,), "string")
    graph.op("GATHER", [given, graph.constant([0], "int32")], graph.output((1,), "string"))
    interpreter = allocated(ours, graph)
    for size in (1, 50):
        interpreter.resize_tensor_input(given, [size])
        interpreter.allocate_tensors()
        with pytest.raises(RuntimeError, match="has not been set"):
            interpreter.invoke()
        interpreter.set_tensor(given, np.array(["a"] * size))
        interpreter.invoke()
