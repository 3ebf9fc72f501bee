"""The package's C#, on the real Linux plug-in."""

import base64
import re
import subprocess
import sys
from pathlib import Path

import pytest

from litesmith.cli import main
from litesmith.packages.unity.rules import POLICY
from litesmith.system import resources
from tests.support import builds, graphs, mobile, plugins, sources, unity

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It runs the Linux plug-in")

LINUX = ["UNITY_STANDALONE_LINUX"]
DIGITS = resources.EXAMPLE_MODEL
# Each struct of ours, with the header and the name that it has in C.
MIRRORS = {
    "Interpreter+QuantizationParams": (
        "../compiler/mlir/lite/core/c/tflite_types.h",
        "TfLiteQuantizationParams",
    ),
    "XNNPackDelegate+Options": (
        "delegates/xnnpack/xnnpack_delegate.h",
        "TfLiteXNNPackDelegateOptions",
    ),
    "ExternalDelegate+Options": (
        "delegates/external/external_delegate.h",
        "TfLiteExternalDelegateOptions",
    ),
    "GpuDelegateV2+Options": ("delegates/gpu/delegate_options.h", "TfLiteGpuDelegateOptionsV2"),
    "GpuApiDelegate+NativeOptions": (
        "delegates/gpu/cl/gpu_api_delegate.h",
        "TfLiteGpuDelegateOptions_New",
    ),
    "GpuApiDelegate+CompileOptions": (
        "delegates/gpu/cl/gpu_api_delegate.h",
        "TfLiteGpuCompileOptions_New",
    ),
    "GlDelegate+Options": ("delegates/gpu/gl_delegate.h", "TfLiteGpuDelegateOptions"),
    "GlDelegate+CompileOptions": ("delegates/gpu/gl_delegate.h", "TfLiteGlCompileOptions"),
    "MetalDelegate+Options": ("delegates/gpu/metal_delegate.h", "TFLGpuDelegateOptions"),
    "CoreMLDelegate+Options": ("delegates/coreml/coreml_delegate.h", "TfLiteCoreMlDelegateOptions"),
    "NNAPIDelegate+Options": (
        "delegates/nnapi/nnapi_delegate_c_api.h",
        "TfLiteNnapiDelegateOptions",
    ),
}
SYSTEM_HEADERS = {
    "absl/base/macros.h": "#define ABSL_DEPRECATED(...)",
    "Metal/Metal.h": "struct MTLBuffer; template <class> using id = void*;",
    "EGL/egl.h": "typedef void *EGLDisplay, *EGLContext;",
    "GLES3/gl31.h": "typedef unsigned GLuint;",
}


@pytest.fixture(scope="module")
def package(example, need, tmp_path_factory):
    """With the real plug-in for Linux, and others that have every function."""
    need("javac")
    out = tmp_path_factory.mktemp("unity")
    builds.copy(example, out)
    wanted = re.findall(
        r"extern .* (\w+)\(", (resources.BINDINGS / "unity/Runtime/Native.cs").read_text()
    )
    code = "".join(f"void {name}(void) {{}}" for name in wanted)
    mobile.android(example, out, "arm64-v8a", code)
    for name in ("ios-arm64", "macos-arm64"):
        mobile.apple(example, out, name, code)
    assert main(["package", "unity", "--out", str(out)]) == 0
    return unity.unpack(out)


@pytest.fixture(scope="module")
def game(package, need):
    return unity.compile_game(need, package, LINUX, package.parent / "game.exe")


@pytest.mark.parametrize(
    "defines",
    [*(own.defines[-1] for own in POLICY.systems.values()), ["UNITY_WEBGL"]],
    ids="+".join,
)
def test_it_compiles_for_each_platform(package, need, defines):
    program = unity.compile_game(need, package, defines, Path("game.exe")).read_bytes()
    assert (b"__Internal" in program) == (defines[0] == "UNITY_IOS")
    assert (b"libtensorflowlite_jni" in program) == (defines[0] == "UNITY_ANDROID")


def test_every_kind_of_memory_gives_the_answer_and_allocates_nothing(game, package, example):
    given, expected = builds.first_case(example)
    Path("input").write_bytes(given.tobytes())
    said = unity.play(game, package, "Frames", DIGITS, "input", str(expected.nbytes))
    assert said == [base64.b64encode(expected.tobytes()).decode()] * 4 + ["0"]


def test_mistakes_raise_exceptions_that_say_what_is_wrong(game, package):
    other = graphs.one_op("TANH").save(Path("tanh.tflite"))
    expected = [
        "TensorFlowLiteException: The runtime refused the model.*TANH",
        "TensorFlowLiteException: The model could not be read.*[Ff]latbuffer",
        "ArgumentException: The data has 12 bytes",
        "ArgumentOutOfRangeException: There are 1",
        "TensorFlowLiteException: The input could not be resized.*none is negative",
        "ArgumentException: 'absent' is not among",
        "NotSupportedException: This package was made without the NNAPI delegate",
        "Warning: This package was made without the GPU delegate.*on the CPU",
        "ObjectDisposedException",
    ]
    for line, pattern in zip(
        unity.play(game, package, "Mistakes", DIGITS, other), expected, strict=True
    ):
        assert re.match(pattern, line)


def test_a_string_input_that_was_not_set_raises(game, package):
    model = graphs.one_op("Answer", "string", custom=True).save(Path("text.tflite"))
    (said,) = unity.play(game, package, "UnsetString", model)
    assert "Input 0 has not been set" in said


def test_a_vendors_delegate_runs_its_op(game, package, need, example):
    plugin = plugins.compile_accelerator(need, example / "include", Path("npu é.so").resolve())
    model = graphs.one_op(plugins.OP, custom=True).save(Path("npu.tflite"))
    assert unity.play(game, package, "Accelerate", model, plugin) == [
        "3 5 7 9",
        "absent.so gives no delegate on this device. The log says why.",
    ]


def test_a_custom_op_the_weight_cache_and_what_the_runtime_says_of_itself(game, package):
    Path("weights").mkdir()
    custom = graphs.one_op("Answer", custom=True).save(Path("custom.tflite"))
    assert unity.play(game, package, "Additions", DIGITS, custom) == [
        "0.0.0 CONV_2D,FULLY_CONNECTED,SOFTMAX",
        "It needs Answer, which this runtime lacks.",
        "42",
    ]
    assert len([*Path("weights").glob("*.xnnpack")]) == 1


def test_it_has_every_member_of_the_package_that_it_replaces(game, package):
    listed = Path(__file__).with_name("asus4-members.txt").read_text().splitlines()
    theirs = {line for line in listed if not line.startswith("#")}
    assert len(theirs) > 400
    # Each of these takes the same source code, and Game.cs has a use of it.
    assert theirs - {*unity.play(game, package, "Members")} == {
        "GpuDelegateV2..ctor(Boolean useAsync)",
        "SignatureRunner.GetSignatureInputCount() UInt64",
        "SignatureRunner.GetSignatureOutputCount() UInt64",
    }


def test_the_sample_runs(game, package):
    assert unity.play(game, package, "Sample", DIGITS) == ["Start", "Update", "OnDestroy"]


def test_it_classifies_the_photo(game, models):
    model = models / "mobilenet_v2_224_int8.tflite"
    builds.build("dist", model)
    assert main(["package", "unity"]) == 0
    photo = models / "inputs" / "grace_hopper_224x224x3.u8"
    assert unity.play(game, unity.unpack(Path("dist")), "Classify", model, photo) == ["653"]


def fields(text, name):
    """The names of a C struct's fields, in order."""
    text = re.sub(
        r"//[^\n]*|/\*.*?\*/|#ifdef TFLITE_.*?#endif|enum \w+ \{.*?\}", "", text, flags=re.S
    )
    text = re.sub(r"\(\*(\w+)\)\([^)]*\)|\[\w+\]", lambda found: found[1] or "", text)
    return re.findall(r"(\w+);", re.search(rf"\{{([^{{}}]*)\}} {name};", text)[1])


def test_every_struct_has_the_layout_of_its_header(game, package, need):
    trees = sources.trees("jni")
    roots = [trees[name].path for name in ("tensorflow", "tensorflow-extras")]
    for name, text in SYSTEM_HEADERS.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    includes, lines = [], []
    for ours, (header, name) in MIRRORS.items():
        path = next(p for root in roots if (p := root / "tensorflow/lite" / header).exists())
        includes.append(f'#include "{path}"')
        offsets = (
            f' << " " << offsetof({name}, {field})' for field in fields(path.read_text(), name)
        )
        lines.append(f'std::cout << "{ours} " << sizeof({name}){"".join(offsets)} << "\\n";')
    Path("main.cc").write_text(
        "\n".join(["#include <iostream>", *includes, "int main() {", *lines, "}"])
    )
    subprocess.run(
        [need("g++"), "-w", "-I.", *(f"-I{root}" for root in roots), "main.cc"], check=True
    )
    in_c = subprocess.check_output(["./a.out"], text=True).splitlines()
    assert sorted(unity.play(game, package, "Layouts")) == sorted(in_c)
