"""Calls every exported function with each argument wrong in turn, and the others valid.

The functions and their parameters come from the shipped headers. A new one is therefore swept with
no change here, unless it has a new type of parameter, which needs a valid value in `VALID`.
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from litesmith.compile import interface
from litesmith.core import manifest
from tests.support import builds, graphs, plugins

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It forks, and limits its memory")

# In these tables `%` stands for any text, since `*` is C's. The first match counts.

# A valid argument for each "Function type name", in C, from what sweep.c has made.
VALID = {
    "TfLiteSmithCreate% char* path": "NULL",  # So that `data` is used.
    "% char* lib_path": '"./libplugin.so"',
    "% char* %path": "path",
    "% char* %key": '"main"',
    "% char* input_name": '"x"',
    "% char* output_name": '"y"',
    "% char* folder": '"."',
    "% char* reasons": "scratch",
    "% char* %": '"name"',
    "% char** str_array": '(const char*[]){"a"}',
    "% void* model%": "file",
    "TfLiteSmithCreate% void* data": "file",
    "% size_t model_size": "file_size",
    "TfLiteSmith% size_t size": "file_size",
    "% size_t %": "4",
    "% int* input_dims": "(int[]){1, 4}",
    "% int* shape": "(int[]){1, 4}",
    "% int* %": "(int[]){1}",
    "% int32_t input_dims_size": "2",
    "% int rank": "2",
    "% int %version": "1",
    "% int32_t %version": "1",
    "% int %threads": "1",
    "% int %len": "1",
    "% int %size": "1",
    "% int op_count": "1",
    "% int num_temporaries": "1",
    "%Skippable int subgraph_index": "1",
    "% int %": "0",
    "% int32_t %": "0",
    "% int64_t %": "0",
    "% uint64_t %": "0",
    "% bool %": "true",
    "% va_list %": "no_arguments",
    "% callback %": "NULL",
    "% TfLiteModel* %": "model",
    "% TfLiteInterpreterOptions* %": "options",
    "%KeepTensor TfLiteInterpreter* %": "TfLiteInterpreterCreate(model, NULL)",
    "%KeepTensor TfLiteSmithSession* %": "TfLiteSmithCreate(path, NULL, 0, 1, 0)",
    "% TfLiteInterpreter* %": "interpreter",
    "% TfLiteSignatureRunner* %": "runner",
    "% TfLiteSmithSession* %": "session",
    "% TfLiteSmithCustomOp* %": '&(TfLiteSmithCustomOp){"Answer", &registration, 1, 1}',
    "% TfLiteSmithWeightCache* %": 'TfLiteSmithWeightCacheOpen(model, ".", 1)',
    "%String% TfLiteOpaqueTensor* %": "(void*)text",
    "%ResizeTensor TfLiteOpaqueTensor* %": "TfLiteOpaqueContextGetOpaqueTensor(context, 0)",
    "% TfLiteOpaqueTensor* %": "(void*)input",
    "TfLiteTensorRe% TfLiteTensor* %": "LooseTensor()",
    "% TfLiteTensor* dst": "LooseTensor()",
    "% TfLiteTensor* %": "input",
    "% TfLiteTensor %": "*input",
    "%Replace% TfLiteOperator* %": "Operator()",  # It takes ownership.
    "% TfLiteOperator* %": "op",
    "% TfLiteRegistration* %": "&registration",
    "% TfLiteOpaqueTensorBuilder* %": "builder",
    "% TfLiteOpaqueContext* %": "context",
    "% TfLiteContext* %": "(void*)context",
    "% TfLiteOpaqueNode* %": "node",
    "% TfLiteOpaqueDelegate* %": "own_delegate",
    "% TfLiteOpaqueDelegateBuilder* %": "(void*)scratch",
    "% TfLiteExternalDelegateOptions* %": '&(TfLiteExternalDelegateOptions){"./libplugin.so"}',
    "% TfLiteDelegate* %": "xnnpack",
    "% TfLiteXNNPackDelegateOptions* %": "(void*)scratch",
    "% TfLiteXNNPackDelegateWeightsCache* %": "TfLiteXNNPackDelegateWeightsCacheCreate()",
    "% TfLiteIntArray* nodes_to_replace": "Array(1, 0)",
    "% TfLiteIntArray* %": "Array(1, 1)",
    "% TfLiteFloatArray* %": "TfLiteFloatArrayCreate(1)",
    "% TfLiteCustomAllocation* %": "&(TfLiteCustomAllocation){scratch, sizeof scratch}",
    "% TfLiteQuantization* %": "(void*)scratch",
    "% TfLiteQuantization %": "(TfLiteQuantization){0}",
    "% TfLiteQuantizationParams %": "(TfLiteQuantizationParams){0}",
    "% TfLiteSparsity* %": "calloc(1, sizeof(TfLiteSparsity))",
    "% TfLiteTelemetry%* %": "(void*)scratch",  # Zeros are empty settings.
    "% TfLiteType %": "kTfLiteInt8",
    "% TfLiteAllocationType %": "kTfLiteArenaRw",
    "% TfLiteBuiltinOperator %": "kTfLiteBuiltinCustom",
    "% TfLiteBufferHandle %": "0",
    "% TfLiteExternalContextType %": "kTfLiteCpuBackendContext",
    "% TfLiteSmithSide %": "kTfLiteSmithInputs",
    # Places for results.
    "% %** %": "(void*)scratch",
    "% void* %": "scratch",
    "% int32_t* %": "(void*)scratch",
    "% int64_t* %": "(void*)scratch",
    "% size_t* %": "(void*)scratch",
    "% TfLiteBufferHandle* %": "(void*)scratch",
}

# The first index that is out of range, in `model()`.
COUNTS = {
    "%Interpreter% % input_index": 2,
    "%SignatureRunner% % input_index": 1,
    "% % output_index": 1,
    "% % variable_index": 1,
    "% % signature_index": 1,
    "% % dim_index": 2,
    "% % subgraph%": 2,
    "% % tensor_index": 6,
    "TfLiteSmithSetCustomAllocation % index": 6,
    "%GetOpaqueTensor % index": "TfLiteOpaqueContextGetNumTensors(context)",
    "%GetString % index": 1,
    "%NodeGetInput% % index%": 3,
    "%NodeGetOutput% % index%": 1,
}

# Calls that may succeed, as "Function parameter=value". They must still not crash.
ALLOWED = [
    # Null means none, or the default.
    "% %user_data=NULL",
    "TfLiteInterpreterCreate% %options=NULL",
    "TfLiteInterpreterGetSignatureRunner signature_key=NULL",
    "TfLiteSmithAllocate key=NULL",
    "TfLiteSmithCheckModel reasons=NULL",
    "TfLiteSmithWeightCacheOpen %",
    "TfLiteXNNPackDelegateCreate% %=NULL",
    "TfLiteOperatorCreate %",
    "TfLiteOpaqueTensorBuilderSetData data=NULL",
    "TfLiteOpaqueContextAddTensor new_tensor_index=NULL",
    "TfLiteOpaqueContextGetSizeOfType context=NULL",
    "TfLiteTensorCopy %=NULL",
    "TfLiteExternalDelegateOptionsDefault lib_path=NULL",
    # So does -1.
    "% %threads=-1",
    "TfLiteSmithTensorIndices node=-1",
    # Flags, and numbers that are only stored or named.
    "% flags=%",
    "% strict=%",
    "TfLiteInterpreterSetBufferHandle buffer_handle=%",
    "TfLiteOpaqueTensorBuilderSet% %type=%",
    "TfLiteOpaqueContextGetExternalContext type=%",
    "TfLiteTypeGetName type=%",
    "TfLiteSmithCheckModel capacity=%",
    # There is no interpreter, but there is an error.
    "TfLiteSmithTakeError session=failed_session",
]

# Functions whose valid call gives what a failure would, or that need a state that the sweep lacks.
NEVER_SUCCEED = [
    "TfLiteTelemetry%",
    "TfLiteInterpreterCreateWithSelectedOps",
    "TfLiteOpaqueNodeGetUserData",
    "TfLiteOpaqueTensorIsVariable",
    "TfLiteOperatorGetBuiltInCode",
    "TfLiteSmithTakeError",
    "TfLiteXNNPackDelegateGetThreadPool",
]

# How a function's result shows a failure, as a C condition on `result`, by "Function type".
FAILURES = {
    "% TfLiteStatus": "result != kTfLiteOk",
    "TfLiteSmithCreate% %": "result && !TfLiteSmithSubgraphCount((void*)result)",
    "TfLiteSmithTakeError %": "!*result",
    "TfLiteSmithInvoke %": "result == kTfLiteSmithFailed",
    "TfLiteSmithCheckModel %": "result > 0",
    "TfLiteOperatorGetBuiltInCode %": "result == kTfLiteBuiltinCustom",
    "%TensorIndex %": "result == -1",
    "%TensorDim %": "result == -1",
    "%TensorNumDims %": "result == -1",
    "%GetVersion %": "result == -1",
    "% TfLiteQuantizationParams": "!result.scale",
    "% TfLiteQuantization": "!result.params",
    "% TfLiteTensor": "!result.dims",
    "% TfLiteExternalDelegateOptions": "!result.insert",
    "% %": "!result",
}

NUMBERS = re.compile(
    r"int|int\d+_t|uint64_t|TfLite(\w*Type|BuiltinOperator|BufferHandle|SmithSide)"
)
_DECLARED = re.compile(r"(?m)^(\w[\w\s*]*?)\b(TfLite\w+)\((?!\*)([^;{}&]*)\)\s*;")
_NOISE = r"\b(TFL_CAPI_EXPORT|extern|const|struct)\b"


@dataclass
class Call:
    label: str
    code: str
    expected: set


def matches(pattern, text):
    return re.fullmatch(re.escape(pattern).replace("%", ".*"), text)


def first(table, text):
    return next((value for pattern, value in table.items() if matches(pattern, text)), None)


def among(patterns, text):
    return any(matches(pattern, text) for pattern in patterns)


def declaration(declared, function):
    """Its result's type, and the type and name of each parameter."""
    result, listed = (re.sub(_NOISE, "", part) for part in declared[function])
    listed = re.sub(r"[^,(]*\(\*(\w+)\)\s*\([^)]*\)", r"callback \1", listed)
    listed = re.sub(r"(\w+)\[\]", r"* \1", listed)
    parameters = re.findall(r"(\w+[\s*]+)(\w+)\s*(?:,|$)", listed)
    assert parameters or listed.strip() in ("", "void"), function
    return "".join(result.split()), [("".join(kind.split()), name) for kind, name in parameters]


def bad_values(function, kind, name):
    if kind == "TfLiteSmithSession*":
        return ["NULL", "failed_session"]
    if kind.endswith("*"):
        return ["NULL"]
    if kind == "size_t":
        # A size that could be true is the caller's word for its own buffer.
        is_callers = name in ("model_size", "capacity") or function.startswith("TfLiteSmith")
        return ["SIZE_MAX", "SIZE_MAX/2+1", *([] if is_callers else ["SIZE_MAX/4"])]
    if NUMBERS.fullmatch(kind):
        count = first(COUNTS, f"{function} {kind} {name}")
        return ["-1", "INT_MIN", "INT_MAX", *([str(count)] if count else [])]
    return []


def calls_of(declared, function):
    """A valid call, and then one for each bad value of each parameter."""
    result, parameters = declaration(declared, function)
    valid = [first(VALID, f"{function} {kind} {name}") for kind, name in parameters]
    assert None not in valid, f"VALID lacks a value for {function}{parameters}"

    def call(label, arguments, expected, then=""):
        made = f"{function}({', '.join(arguments)})"
        if result == "void":
            return Call(label, f'{made}; printf("returned"); {then}', {"returned"})
        failed = first(FAILURES, f"{function} {result}")
        shown = f'printf({failed} ? "failed" : "succeeded");'
        return Call(label, f"__auto_type result = {made}; {shown} {then}", expected)

    either = {"failed", "succeeded"}
    if parameters:
        expected = either if among(NEVER_SUCCEED, function) else {"succeeded"}
        yield call(function, valid, expected, then="_exit(0);")  # It may have deleted something.
    for at, (kind, name) in enumerate(parameters):
        for value in bad_values(function, kind, name):
            label = f"{function} {name}={value}"
            if value != valid[at]:
                expected = either if among(ALLOWED, label) else {"failed"}
                deletes = label == "TfLiteSmithDelete session=failed_session"
                arguments = [*valid[:at], value, *valid[at + 1 :]]
                yield call(label, arguments, expected, then="_exit(0);" if deletes else "")


def model():
    """It has one of all that the API can name, and only an op that the example build has."""
    graph, schema = graphs.Graph(), graphs.schema
    x = graph.input((1, 4), "int8", scale=1.0)
    weights = graph.constant(np.eye(4), "int8", scale=1.0)
    bias = graph.constant([0] * 4, "int32", scale=1.0)
    y = graph.output((1, 4), "int8", scale=1.0)
    graph.op("FULLY_CONNECTED", [x, weights, bias], y, schema.FullyConnectedOptionsT(), version=4)
    graph.input((1,), "string")
    graph.tensor(isVariable=True)
    graph.graph.name = "main"
    graph.metadata("name", b"value")
    names = [schema.TensorMapT("x", x)], [schema.TensorMapT("y", y)]
    graph.model.signatureDefs = [schema.SignatureDefT(*names, "main", 0)]
    graph.new_subgraph()
    graph.graph.outputs.append(graph.input())
    return graph


def test_no_exported_function_crashes_or_succeeds_on_a_bad_argument(need, example):
    include = example / "include"
    paths = [path for path in include.rglob("*.h") if not interface.is_cxx(path.read_bytes())]
    headers = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", "", "".join(path.read_text() for path in paths))
    declared = {name: (result, listed) for result, name, listed in _DECLARED.findall(headers)}
    calls = [call for name in manifest.read(example).exports for call in calls_of(declared, name)]

    cases = "".join(f"case {at}: {{ {call.code} }} break;\n" for at, call in enumerate(calls))
    Path("calls.inc").write_text(
        f"enum {{ kCalls = {len(calls)} }};\nvoid Call(int at) {{ switch (at) {{\n{cases}}} }}\n"
    )
    entries = [
        path
        for path in paths
        if not re.search("/(core|compiler)/", f"/{path.relative_to(include)}")
    ]
    Path("headers.inc").write_text("".join(f'#include "{path}"\n' for path in entries))
    library, source = builds.library(example), Path(__file__).with_name("sweep.c")
    command = [need("cc"), "-w", source, "-I.", "-I", include, library]
    subprocess.run([*command, f"-Wl,-rpath,{library.parent}"], check=True)
    plugins.compile_accelerator(need, include, Path("libplugin.so"))
    done = subprocess.run(
        ["./a.out", model().save(Path("model.tflite"))], capture_output=True, check=True
    )

    wrong = []
    for call, line in zip(calls, done.stdout.decode().splitlines(), strict=True):
        outcome, status = line.split("; ")
        if status != "0":
            wrong.append(f"{call.label}: ended by signal {int(status) & 127}")
        elif outcome not in call.expected:
            wrong.append(f"{call.label}: {outcome}")
    assert not wrong, "\n".join([f"{len(wrong)} of {len(calls)} calls went wrong:", *wrong])
