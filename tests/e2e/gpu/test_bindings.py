"""The delegate from C, Python, C# and Java."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from litesmith.cli import main
from litesmith.core import manifest
from tests.support import builds, mobile, sources, unity, wheels

pytestmark = pytest.mark.slow

FROM_CACHE = "from serialized data"
PYTHON = """
import ast, sys, numpy
from litesmith_runtime.interpreter import Interpreter, load_gpu_delegate
delegate = load_gpu_delegate(**ast.literal_eval(sys.argv[2]))
model = Interpreter(sys.argv[1], experimental_delegates=[delegate])
model.allocate_tensors()
assert [op["op_name"] for op in model._get_ops_details()][-1] == "DELEGATE"
model.set_tensor(model.get_input_details()[0]["index"], numpy.load("input.npy"))
model.invoke()
numpy.save("output.npy", model.get_tensor(model.get_output_details()[0]["index"]))
"""


@pytest.fixture(scope="module")
def packages(built):
    assert main(["package", "wheel", "unity", "--out", str(built.parent)]) == 0
    return built.parent / "packages"


@pytest.fixture
def python(packages, given_and_expected):
    return python_with(packages, given_and_expected[0])


def python_with(packages, given):
    shutil.unpack_archive(next(packages.glob("*.whl")), "site", "zip")
    np.save("input.npy", given)

    def run(model, **options):
        command, environment = (
            [sys.executable, "-c", PYTHON, model, repr(options)],
            {**os.environ, "PYTHONPATH": "site"},
        )
        return subprocess.run(command, env=environment, capture_output=True, text=True).stderr

    return run


@pytest.mark.parametrize(("enforce_f32", "bound"), [(True, 1e-5), (False, 0.05)])
def test_a_compiled_model_runs_on_the_gpu_alone(
    packages, resnet, given_and_expected, enforce_f32, bound
):
    given, expected = given_and_expected
    python_with(packages, given)
    program = f"""
import sys, numpy
from litesmith_runtime.compiled_model import CompiledModel, GpuOptions, HardwareAccelerator, Options
options = Options(HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32={enforce_f32}))
model = CompiledModel.from_file(sys.argv[1], options=options)
inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
inputs[0].write(numpy.load("input.npy"))
model.run_by_index(0, inputs, outputs)
assert model.is_fully_accelerated()
numpy.save("output.npy", outputs[0].read({expected.size}, "float32"))
"""
    environment = {**os.environ, "PYTHONPATH": "site"}
    subprocess.run([sys.executable, "-c", program, resnet], env=environment, check=True)
    np.testing.assert_allclose(np.load("output.npy"), expected.ravel(), atol=bound)


def test_the_wheel_stays_manylinux(packages):
    wheels.assert_publishable(next(packages.glob("*.whl")), "linux-x86_64")


def test_the_cache_is_used_and_is_rebuilt_when_damaged_or_stale(python, resnet, given_and_expected):
    def start(model=resnet):
        Path("output.npy").unlink(missing_ok=True)
        said = python(model, cache="kernels é", priority="memory", backend="opencl")
        assert "OpenCL-based" in said, said
        return FROM_CACHE in said, np.allclose(
            np.load("output.npy"), given_and_expected[1], atol=1e-4
        )

    assert [start(), start()] == [(False, True), (True, True)]
    (file,) = Path("kernels é").iterdir()
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert [start(), start()] == [(False, True), (True, True)]

    # The same shapes, with other weights.
    retrained = bytearray(resnet.read_bytes())
    retrained[100_000:120_000] = bytes(20_000)
    Path("retrained.tflite").write_bytes(retrained)
    assert start("retrained.tflite") == (False, False)


def test_python_says_what_is_wrong(python, resnet, no_device):
    assert "has no option priority=speed" in python(resnet, priority="speed")
    assert "ValueError: Failed to load delegate" in (said := python(resnet))
    assert "There is no GPU device" in said


def dhwc4(array):
    _, *plane, channels = array.shape if array.ndim == 4 else (1, 1, 1, array.size)
    padded = np.pad(array.reshape(*plane, channels), [(0, 0), (0, 0), (0, -channels % 4)])
    return padded.reshape(*plane, -1, 4).transpose(2, 0, 1, 3)


@pytest.fixture(scope="module")
def gl_options(built):
    khronos = sources.trees("gpu")["khronos"].path / "include"
    options = [Path(__file__).with_name("buffers.c"), f"-I{khronos}", f"-I{built / 'include'}"]
    options += [
        f"-L{built / 'lib'}",
        f"-Wl,-rpath,{built / 'lib'}",
        "-DEGL_NO_PLATFORM_SPECIFIC_TYPES",
    ]
    return [
        *options,
        "-ltensorflowlite_c",
        "-ltensorflowlite_gpu_delegate",
        "-l:libEGL.so.1",
        "-l:libGLESv2.so.2",
    ]


@pytest.mark.parametrize("layout", [0, 1], ids=["BHWC", "DHWC4"])
def test_c_binds_gl_buffers(gl_options, resnet, given_and_expected, need, layout):
    """In fp32 only: Oclgrind stops at a half-precision value, with "Unsupported float size"."""
    subprocess.run([need("gcc"), *gl_options, "-o", "buffers"], check=True)
    given, expected = given_and_expected
    Path("input").write_bytes((dhwc4(given) if layout else given).tobytes())
    for _ in range(2):  # The second run reads the first's cache.
        Path("output").write_bytes(bytes((dhwc4(expected) if layout else expected).nbytes))
        command = ["./buffers", resnet, "input", "output", "1", str(layout), "cache"]
        subprocess.run(command, check=True)
        # What DHWC4 pads the end with is undefined.
        assert np.abs(np.fromfile("output", "f4")[: expected.size] - expected).max() < 1e-4


def test_csharp_uses_the_cache_and_binds_gl_buffers(
    packages, gl_options, resnet, given_and_expected, need
):
    package = unity.unpack(packages.parent)
    library = package / "Plugins/Linux/x86_64/libbuffers.so"
    subprocess.run([need("gcc"), "-shared", "-fPIC", *gl_options, "-o", library], check=True)
    game = unity.compile_game(need, package, ["UNITY_STANDALONE_LINUX"], Path("game.exe"))
    given, expected = given_and_expected
    Path("input").write_bytes(given.tobytes())
    for command, *kind in (["OnGpu"], ["InGlBuffers", "Api"], ["InGlBuffers", "V2"]):
        Path("output").write_bytes(bytes(expected.nbytes))
        unity.play(game, package, command, resnet, "input", "output", *kind)
        assert np.abs(np.fromfile("output", "f4") - expected.ravel()).max() < 1e-4
    assert len([*Path("kernels").iterdir()]) == 1


def test_the_gpu_aars_classes_run_on_the_jvm(built, resnet, given_and_expected, need):
    mobile.android(built, "dist", "x86", extra=["libtensorflowlite_gpu_jni.so"])
    assert main(["package", "android"]) == 0
    for aar in Path("dist/packages").glob("*.aar"):
        shutil.unpack_archive(aar, aar.stem, "zip")
    Path("input").write_bytes(given_and_expected[0].tobytes())
    jars = os.pathsep.join(map(str, Path().glob("*/classes.jar")))
    command = [need("java"), f"-Djava.library.path={built / 'lib'}", "-cp", jars]
    command += [Path(__file__).with_name("RunOnGpu.java"), resnet, "input", "output"]
    assert (
        "Created 1 GPU delegate" in subprocess.run(command, capture_output=True, text=True).stderr
    )
    assert np.abs(np.fromfile("output", "f4") - given_and_expected[1].ravel()).max() < 0.02


def test_a_larger_model_runs_on_opencl_from_c_and_from_the_wheel(models):
    model = models / "mobilenet_v1_025_224_float.tflite"
    folder = builds.build("dist", model, flags=["--delegate", "gpu"])
    (opencl,) = (p for p in manifest.read(folder).proofs if "OpenCL" in (p.cpu or ""))
    assert [(run.outcome, run.delegated) for run in opencl.runs] == [("agrees", 29)] * 2
    assert main(["package", "wheel"]) == 0
    given, expected = builds.first_case(folder)
    said = python_with(Path("dist/packages"), given)(model, backend="opencl")
    assert "OpenCL-based" in said, said
    assert np.allclose(np.load("output.npy"), expected, atol=1e-4)
